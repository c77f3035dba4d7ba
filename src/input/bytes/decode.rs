//! From any encoding to UTF-8.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use super::reader::{Bytes, peek};
use crate::error::{Error, Result};
use crate::json::foreign_format;

/// The text in a stream. Invalid bytes stay invalid, so that the parser names their place.
pub fn decode<'a>(plain: Bytes<'a>, encoding: Option<&str>) -> Result<Bytes<'a>> {
    let (head, mut plain) = peek(plain, 512)?;
    if let Some(what) = foreign_format(&head) {
        return Err(Error::input(what));
    }
    let named = encoding.map_or(Ok(UTF_8), |label| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::usage(format!(
                "--encoding {label} is unknown; try windows-1252, utf-16le or shift_jis"
            ))
        })
    })?;
    let (encoding, mark_length) = Encoding::for_bom(&head).unwrap_or((named, 0));
    plain.read_exact(&mut vec![0; mark_length])?;
    if encoding == UTF_8 {
        return Ok(plain);
    }
    let decoder = Some(encoding.new_decoder_without_bom_handling());
    Ok(Box::new(Decoded {
        source: BufReader::new(plain),
        decoder,
        ready: Cursor::default(),
    }))
}

/// Transcodes to UTF-8. The ready-made adapters put U+FFFD for bad bytes, which would lose data silently.
struct Decoded<R> {
    source: R,
    decoder: Option<Decoder>,
    ready: Cursor<Vec<u8>>,
}

impl<R: BufRead> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.ready.read(buffer)?;
            let Some(decoder) = self.decoder.as_mut().filter(|_| length == 0) else {
                return Ok(length);
            };
            let bytes = self.source.fill_buf()?;
            let is_last = bytes.is_empty();
            let mut text = vec![0; bytes.len() * 3 + 16];
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut text, is_last);
            self.source.consume(read);
            text.truncate(written);
            if matches!(result, DecoderResult::Malformed(..)) {
                text.push(0xFF);
            } else if is_last {
                self.decoder = None;
            }
            self.ready = Cursor::new(text);
        }
    }
}
