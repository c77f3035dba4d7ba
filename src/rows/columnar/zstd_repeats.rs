//! Has zstd compress bytes whose repeats are known. That spares its search for them, and they are never written out.

use std::ptr::NonNull;

use zstd::zstd_safe::zstd_sys::{
    self, ZSTD_CCtx, ZSTD_ParamSwitch_e, ZSTD_Sequence, ZSTD_cParameter,
};
use zstd::zstd_safe::{BLOCKSIZE_MAX, compress_bound, get_error_name};

use crate::base::error::{Error, Result};
use crate::base::value::append;

/// `ZSTD_c_blockDelimiters`, by which the caller says where a block ends.
const TAKES_BLOCKS: ZSTD_cParameter = ZSTD_cParameter::ZSTD_c_experimentalParam11;
/// `ZSTD_c_repcodeResolution`, by which a distance that stays the same takes no room.
const REUSES_DISTANCES: ZSTD_cParameter = ZSTD_cParameter::ZSTD_c_experimentalParam19;

const LEVEL: i32 = 1;
const SHORTEST_REPEAT: usize = 4;
/// zstd may read so far past the new bytes.
const SLACK: usize = 8;
/// zstd refuses a block that would grow, as a shorter one may.
const LEAST_BYTES: usize = 1024;

/// The most bytes of one frame, which is a single block.
pub const MOST_BYTES: usize = BLOCKSIZE_MAX as usize;

/// One frame at a time, from new bytes and repeats of earlier ones.
pub struct RepeatCompressor {
    context: NonNull<ZSTD_CCtx>,
    new_bytes: Vec<u8>,
    /// Each is some of `new_bytes`, and then a repeat.
    sequences: Vec<ZSTD_Sequence>,
    /// How many of `new_bytes` those have.
    taken: usize,
    length: usize,
}

impl RepeatCompressor {
    pub fn new() -> Result<Self> {
        // SAFETY: it takes no arguments, and `drop` frees what it gives.
        let context = NonNull::new(unsafe { zstd_sys::ZSTD_createCCtx() });
        let compressor = Self {
            context: context.ok_or_else(|| Error::internal("zstd has no memory"))?,
            new_bytes: Vec::new(),
            sequences: Vec::new(),
            taken: 0,
            length: 0,
        };
        for (parameter, value) in [
            (ZSTD_cParameter::ZSTD_c_compressionLevel, LEVEL),
            (ZSTD_cParameter::ZSTD_c_minMatch, SHORTEST_REPEAT as i32),
            (TAKES_BLOCKS, 1),
            (REUSES_DISTANCES, ZSTD_ParamSwitch_e::ZSTD_ps_enable as i32),
        ] {
            let context = compressor.context.as_ptr();
            // SAFETY: the context is alive.
            checked(unsafe { zstd_sys::ZSTD_CCtx_setParameter(context, parameter, value) })?;
        }
        Ok(compressor)
    }

    /// The bytes of the open frame, before compression.
    pub fn length(&self) -> usize {
        self.length
    }

    #[inline]
    pub fn add(&mut self, bytes: &[u8]) {
        append(&mut self.new_bytes, bytes);
        self.length += bytes.len();
    }

    /// Adds bytes that equal those `distance` before them.
    #[inline]
    pub fn repeat(&mut self, length: usize, distance: usize) {
        // zstd takes these on trust.
        assert!((1..=self.length).contains(&distance) && length >= SHORTEST_REPEAT);
        assert!(self.length + length <= MOST_BYTES);
        self.end_sequence(length, distance);
    }

    #[inline]
    fn end_sequence(&mut self, length: usize, distance: usize) {
        self.sequences.push(ZSTD_Sequence {
            litLength: (self.new_bytes.len() - self.taken) as u32,
            matchLength: length as u32,
            offset: distance as u32,
            rep: 0,
        });
        self.taken = self.new_bytes.len();
        self.length += length;
    }

    /// Gives an ordinary frame, and begins the next.
    pub fn finish_frame(&mut self) -> Result<Vec<u8>> {
        assert!(self.length <= MOST_BYTES);
        // A sequence with no repeat ends the block.
        self.end_sequence(0, 0);
        let frame = match self.length {
            ..LEAST_BYTES => zstd::bulk::compress(&self.written_out(), LEVEL)?,
            _ => self.compress_sequences()?,
        };
        self.new_bytes.clear();
        self.sequences.clear();
        (self.taken, self.length) = (0, 0);
        Ok(frame)
    }

    fn written_out(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut new_bytes = self.new_bytes.iter();
        for sequence in &self.sequences {
            bytes.extend(new_bytes.by_ref().take(sequence.litLength as usize));
            for _ in 0..sequence.matchLength {
                bytes.push(bytes[bytes.len() - sequence.offset as usize]);
            }
        }
        bytes
    }

    fn compress_sequences(&mut self) -> Result<Vec<u8>> {
        self.new_bytes.extend([0; SLACK]);
        let mut frame = Vec::<u8>::with_capacity(compress_bound(self.length));
        // SAFETY: each pointer comes with its own length, and `repeat` has checked the sequences. zstd has written as
        // many bytes as it says.
        unsafe {
            let length = checked(zstd_sys::ZSTD_compressSequencesAndLiterals(
                self.context.as_ptr(),
                frame.as_mut_ptr().cast(),
                frame.capacity(),
                self.sequences.as_ptr(),
                self.sequences.len(),
                self.new_bytes.as_ptr().cast(),
                self.taken,
                self.new_bytes.len(),
                self.length,
            ))?;
            frame.set_len(length);
        }
        Ok(frame)
    }
}

impl Drop for RepeatCompressor {
    fn drop(&mut self) {
        // SAFETY: the context is alive, and is not used again.
        unsafe { zstd_sys::ZSTD_freeCCtx(self.context.as_ptr()) };
    }
}

fn checked(code: usize) -> Result<usize> {
    // SAFETY: it only looks at the number.
    match unsafe { zstd_sys::ZSTD_isError(code) } {
        0 => Ok(code),
        _ => Err(Error::internal(get_error_name(code))),
    }
}
