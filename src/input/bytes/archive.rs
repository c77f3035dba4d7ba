//! Compressed input, which is recognised by its first bytes.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

use super::reader::{Bytes, peek};
use crate::base::error::{Error, Result};

/// How many bytes tell the kind of an archive.
const MAGIC_LENGTH: u64 = 10;

/// The window of `zstd --long=31`, the largest that zstd writes on this kind of machine.
const LARGEST_WINDOW_LOG: u32 = if usize::BITS == 64 { 31 } else { 30 };

#[derive(Clone, Copy, PartialEq, Eq)]
enum Compression {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

fn compression_of(magic: &[u8]) -> Option<Compression> {
    match magic {
        [0x1F, 0x8B, ..] => Some(Compression::Gzip),
        [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => {
            Some(Compression::Zstd)
        }
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(Compression::Bzip2),
        [0xFD, b'7', b'z', b'X', b'Z', ..] => Some(Compression::Xz),
        _ => None,
    }
}

/// Whether unpacking a second time would cost more than keeping a copy.
pub fn is_slow_to_unpack(raw: impl Read) -> Result<bool> {
    let (magic, _) = peek(raw, MAGIC_LENGTH)?;
    Ok(compression_of(&magic).is_some_and(|compression| compression != Compression::Zstd))
}

/// The content of a stream, compressed or not.
pub fn unpack<'a>(raw: impl Read + 'a) -> Result<Bytes<'a>> {
    let (magic, raw) = peek(raw, MAGIC_LENGTH)?;
    let decoder: Bytes = match compression_of(&magic) {
        None => return Ok(raw),
        Some(Compression::Gzip) => Box::new(GzipMembers(Some(GzDecoder::new(
            BufReader::with_capacity(32 << 10, raw),
        )))),
        Some(Compression::Zstd) => {
            let mut decoder = zstd::Decoder::new(raw)?;
            decoder.window_log_max(LARGEST_WINDOW_LOG)?;
            Box::new(decoder)
        }
        Some(Compression::Bzip2) => Box::new(bzip2::read::MultiBzDecoder::new(raw)),
        Some(Compression::Xz) => Box::new(liblzma::read::XzDecoder::new_multi_decoder(raw)),
    };
    Ok(Box::new(Archive(decoder)))
}

/// Says in the user's terms why a decompressor failed.
pub(super) struct Archive<R>(pub R);

impl<R: Read> Read for Archive<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => io::Error::other(damaged(error)),
        })
    }
}

pub(super) fn damaged(error: io::Error) -> Error {
    error.downcast::<Error>().unwrap_or_else(|error| {
        Error::input(format!("the archive is cut off or damaged ({error})")).caused_by(error)
    })
}

/// Every member of a gzip file. Tapes and `dd` pad one with zeros, which flate2's own reader refuses.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let length = member.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let has_more = skip_zeros(member.get_mut())?;
            let finished = self.0.take();
            if has_more {
                self.0 = finished.map(|member| GzDecoder::new(member.into_inner()));
            }
        }
        Ok(0)
    }
}

/// Returns whether anything follows the zeros.
fn skip_zeros(reader: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let bytes = reader.fill_buf()?;
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        if zeros == 0 {
            return Ok(!bytes.is_empty());
        }
        reader.consume(zeros);
    }
}
