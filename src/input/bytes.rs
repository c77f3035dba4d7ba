//! From raw bytes to UTF-8: decompressing and decoding.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use crate::error::{Error, Result};
use crate::json::foreign_format;
use crate::monitor::Monitor;

pub type Bytes<'a> = Box<dyn Read + 'a>;

/// The first bytes of a stream, and the stream whole again.
pub fn peek<'a>(mut reader: impl Read + 'a, length: u64) -> io::Result<(Vec<u8>, Bytes<'a>)> {
    let mut head = Vec::new();
    reader.by_ref().take(length).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(reader))))
}

/// The text in a stream. Invalid bytes stay invalid, so that the parser names their place.
pub fn text_of<'a>(raw: impl Read + 'a, encoding: Option<&str>, monitor: &Monitor) -> Result<Bytes<'a>> {
    let (magic, raw) = peek(Metered { inner: raw, monitor: monitor.clone() }, 10)?;
    let plain: Bytes = match magic.as_slice() {
        [0x1F, 0x8B, ..] => Box::new(Archive(flate2::read::MultiGzDecoder::new(raw))),
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
            Box::new(Archive(zstd::Decoder::new(raw)?))
        }
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Box::new(Archive(bzip2::read::MultiBzDecoder::new(raw))),
        [0xFD, b'7', b'z', b'X', b'Z', ..] => Box::new(Archive(liblzma::read::XzDecoder::new_multi_decoder(raw))),
        _ => raw,
    };
    let (head, mut plain) = peek(plain, 512)?;
    if let Some(what) = foreign_format(&head) {
        return Err(Error::input(what));
    }
    let named = encoding.map_or(Ok(UTF_8), |label| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::usage(format!("--encoding {label} is unknown; try windows-1252, utf-16le or shift_jis"))
        })
    })?;
    let (encoding, mark_length) = Encoding::for_bom(&head).unwrap_or((named, 0));
    plain.read_exact(&mut vec![0; mark_length])?;
    if encoding == UTF_8 {
        return Ok(plain);
    }
    let decoder = Some(encoding.new_decoder_without_bom_handling());
    Ok(Box::new(Decoded { source: BufReader::new(plain), decoder, ready: Cursor::default() }))
}

struct Metered<R> {
    inner: R,
    monitor: Monitor,
}

impl<R: Read> Read for Metered<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.monitor.check().map_err(io::Error::other)?;
        self.inner.read(buffer).inspect(|&length| self.monitor.advance(length as u64))
    }
}

/// Says in the user's terms why a decompressor failed.
struct Archive<R>(R);

impl<R: Read> Read for Archive<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.downcast::<Error>() {
            Ok(ours) => io::Error::other(ours),
            Err(error) => io::Error::other(Error::input(format!("the archive is cut off or damaged ({error})"))),
        })
    }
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
            let Some(decoder) = self.decoder.as_mut().filter(|_| length == 0) else { return Ok(length) };
            let bytes = self.source.fill_buf()?;
            let is_last = bytes.is_empty();
            let mut text = vec![0; bytes.len() * 3 + 16];
            let (result, read, written) = decoder.decode_to_utf8_without_replacement(bytes, &mut text, is_last);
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

/// Tells a reader that nobody wants the rest.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    pub fn set(&self) {
        self.0.store(true, Relaxed);
    }
}

/// Reads a pipe through a thread of its own, so that a stalled writer cannot hold up a rollback.
pub struct Pipe {
    chunks: Receiver<io::Result<Vec<u8>>>,
    ready: Cursor<Vec<u8>>,
    stop: Stop,
    monitor: Monitor,
}

impl Pipe {
    pub fn new<R: Read>(open: impl FnOnce() -> io::Result<R> + Send + 'static, stop: Stop, monitor: Monitor) -> Self {
        let (sender, chunks) = sync_channel(8);
        std::thread::spawn(move || {
            let mut pipe = match open() {
                Ok(pipe) => BufReader::with_capacity(1 << 16, pipe),
                Err(error) => return drop(sender.send(Err(error))),
            };
            loop {
                let chunk = pipe.fill_buf().map(<[u8]>::to_vec);
                let length = chunk.as_ref().map_or(0, Vec::len);
                pipe.consume(length);
                if sender.send(chunk).is_err() || length == 0 {
                    return;
                }
            }
        });
        Self { chunks, ready: Cursor::default(), stop, monitor }
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty() {
            if self.stop.0.load(Relaxed) || self.monitor.is_cancelled() {
                return Err(io::Error::other(Error::interrupted()));
            }
            match self.chunks.recv_timeout(Duration::from_millis(50)) {
                Ok(chunk) => self.ready = Cursor::new(chunk?),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            }
        }
        self.ready.read(buffer)
    }
}
