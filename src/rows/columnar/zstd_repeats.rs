//! Has zstd compress bytes whose repeats are known. That spares its search for them, which is most of its time.

use std::ptr::NonNull;

use zstd::zstd_safe::zstd_sys::{
    self, ZSTD_CCtx, ZSTD_ParamSwitch_e, ZSTD_Sequence, ZSTD_cParameter,
};
use zstd::zstd_safe::{compress_bound, get_error_name};

use crate::base::error::{Error, Result};

/// `ZSTD_c_validateSequences`.
const CHECKS_REPEATS: ZSTD_cParameter = ZSTD_cParameter::ZSTD_c_experimentalParam12;
/// `ZSTD_c_repcodeResolution`, by which a distance that stays the same takes no room.
const REUSES_DISTANCES: ZSTD_cParameter = ZSTD_cParameter::ZSTD_c_experimentalParam19;

/// The shortest repeat that zstd takes.
pub const SHORTEST_REPEAT: usize = 4;

/// Some new bytes, and then a stretch that equals the one `distance` bytes earlier.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Repeat(ZSTD_Sequence);

impl Repeat {
    #[inline]
    pub fn new(new_bytes: usize, length: usize, distance: usize) -> Self {
        Self(ZSTD_Sequence {
            litLength: new_bytes as u32,
            matchLength: length as u32,
            offset: distance as u32,
            rep: 0,
        })
    }
}

pub struct RepeatCompressor(NonNull<ZSTD_CCtx>);

impl RepeatCompressor {
    pub fn new() -> Result<Self> {
        // SAFETY: it takes no arguments, and `drop` frees what it gives.
        let context = NonNull::new(unsafe { zstd_sys::ZSTD_createCCtx() });
        let compressor = Self(context.ok_or_else(|| Error::internal("zstd has no memory"))?);
        for (parameter, value) in [
            (ZSTD_cParameter::ZSTD_c_compressionLevel, 1),
            (ZSTD_cParameter::ZSTD_c_minMatch, SHORTEST_REPEAT as i32),
            (CHECKS_REPEATS, 1),
            (REUSES_DISTANCES, ZSTD_ParamSwitch_e::ZSTD_ps_enable as i32),
        ] {
            let context = compressor.0.as_ptr();
            // SAFETY: the context is alive.
            checked(unsafe { zstd_sys::ZSTD_CCtx_setParameter(context, parameter, value) })?;
        }
        Ok(compressor)
    }

    /// An ordinary frame. What follows the last repeat is new. zstd checks that the repeats lie within the bytes, but
    /// not that they are true.
    pub fn compress(&mut self, bytes: &[u8], repeats: &[Repeat]) -> Result<Vec<u8>> {
        let mut frame = Vec::<u8>::with_capacity(compress_bound(bytes.len()));
        // SAFETY: each pointer comes with its own length, a `Repeat` is laid out as a sequence, and those are checked.
        // zstd has written as many bytes as it says.
        unsafe {
            let length = checked(zstd_sys::ZSTD_compressSequences(
                self.0.as_ptr(),
                frame.as_mut_ptr().cast(),
                frame.capacity(),
                repeats.as_ptr().cast(),
                repeats.len(),
                bytes.as_ptr().cast(),
                bytes.len(),
            ))?;
            frame.set_len(length);
        }
        Ok(frame)
    }
}

impl Drop for RepeatCompressor {
    fn drop(&mut self) {
        // SAFETY: the context is alive, and is not used again.
        unsafe { zstd_sys::ZSTD_freeCCtx(self.0.as_ptr()) };
    }
}

fn checked(code: usize) -> Result<usize> {
    // SAFETY: it only looks at the number.
    match unsafe { zstd_sys::ZSTD_isError(code) } {
        0 => Ok(code),
        _ => Err(Error::internal(get_error_name(code))),
    }
}
