//! From any encoding to UTF-8.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Encoding, UTF_8};

use super::charset::{Charset, INVALID};
use super::reader::{Bytes, peek};
use crate::base::error::{Error, Result};

/// The text in a stream. Invalid bytes stay invalid, so that the parser names their place.
pub fn decode<'a>(plain: Bytes<'a>, encoding: Option<&str>) -> Result<Bytes<'a>> {
    let (head, mut plain) = peek(plain, 512)?;
    if let Some(what) = foreign_format(&head) {
        return Err(Error::input(what));
    }
    let name = encoding.unwrap_or("utf-8");
    let mut charset = Charset::named(name).ok_or_else(|| {
        Error::usage(format!(
            "--encoding {name} is unknown; try windows-1252, latin-1, utf-16le or shift_jis"
        ))
    })?;
    if let Some((marked, mark_length)) = Encoding::for_bom(&head) {
        charset = Charset::of(marked);
        plain.read_exact(&mut vec![0; mark_length])?;
    }
    if matches!(&charset, Charset::Standard(decoder) if decoder.encoding() == UTF_8) {
        return Ok(plain);
    }
    Ok(Box::new(Decoded {
        source: BufReader::new(plain),
        decoder: Some(charset),
        ready: Cursor::default(),
    }))
}

/// Transcodes to UTF-8. The ready-made adapters put U+FFFD for bad bytes, which would lose data silently.
struct Decoded<R> {
    source: R,
    decoder: Option<Charset>,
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
            let (text, read) = decoder.decode(bytes);
            self.source.consume(read);
            if is_last && text.last() != Some(&INVALID) {
                self.decoder = None;
            }
            self.ready = Cursor::new(text);
        }
    }
}

/// Says what a file is, if its first bytes show that it is not text.
fn foreign_format(head: &[u8]) -> Option<&'static str> {
    Some(match head {
        [b'P', b'K', 3, 4, ..] => {
            "this is a zip archive or an Excel workbook; give an archive as a file whose name ends in .zip, \
            or save the sheet as CSV"
        }
        [0xD0, 0xCF, 0x11, 0xE0, ..] => "this is an Excel workbook; save the sheet as CSV",
        _ if head.starts_with(b"SQLite format 3\0") => {
            "this is a SQLite database; read its rows with --from-table or --query"
        }
        _ if head.get(257..262) == Some(b"ustar") && head.contains(&0) => {
            "this is a tar archive; give it as a file whose name ends in .tar, or in .tar.gz or the like"
        }
        _ => return None,
    })
}
