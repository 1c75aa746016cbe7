//! Bindings to libdeflate, which works only on whole buffers and is 1.5 times as fast as zlib-rs.
//!
//! Each context is owned by one value, and each call passes the true sizes of its slices, beyond
//! which libdeflate neither reads nor writes. zlib-rs is the safe equivalent: it takes over
//! whenever this module fails, and the tests compare the two. The `gzip` fuzz target runs both this
//! module and libdeflate under AddressSanitizer.

#![allow(unsafe_code, reason = "the safe wrapper crate does not tell where a stream ends")]

use core::ptr::NonNull;

use libdeflate_sys as sys;

pub(super) struct Inflater(NonNull<sys::libdeflate_decompressor>);

impl Inflater {
    pub(super) fn new() -> Option<Self> {
        // SAFETY: the function has no arguments, and returns a new context or null.
        NonNull::new(unsafe { sys::libdeflate_alloc_decompressor() }).map(Self)
    }

    /// Decompresses `stream`. Returns whether it is exactly one deflate stream that exactly fills
    /// `output`.
    pub(super) fn inflate_exactly(&mut self, stream: &[u8], output: &mut [u8]) -> bool {
        let (mut read, mut written) = (0, 0);
        // SAFETY: the context is alive and borrowed uniquely, and the sizes are those of the slices.
        let result = unsafe {
            sys::libdeflate_deflate_decompress_ex(
                self.0.as_ptr(),
                stream.as_ptr().cast(),
                stream.len(),
                output.as_mut_ptr().cast(),
                output.len(),
                &mut read,
                &mut written,
            )
        };
        result == sys::libdeflate_result_LIBDEFLATE_SUCCESS
            && (read, written) == (stream.len(), output.len())
    }
}

impl Drop for Inflater {
    fn drop(&mut self) {
        // SAFETY: this value owns the context, and is not used again.
        unsafe { sys::libdeflate_free_decompressor(self.0.as_ptr()) }
    }
}

pub(super) struct Deflater(NonNull<sys::libdeflate_compressor>);

impl Deflater {
    pub(super) fn new(level: i32) -> Option<Self> {
        // SAFETY: the function returns a new context, or null for a bad level or a lack of memory.
        NonNull::new(unsafe { sys::libdeflate_alloc_compressor(level) }).map(Self)
    }

    /// Compresses `plain`. Returns the size of the stream, or `None` if it does not fit in
    /// `output`.
    pub(super) fn deflate(&mut self, plain: &[u8], output: &mut [u8]) -> Option<usize> {
        // SAFETY: the context is alive and borrowed uniquely, and the sizes are those of the slices.
        let size = unsafe {
            sys::libdeflate_deflate_compress(
                self.0.as_ptr(),
                plain.as_ptr().cast(),
                plain.len(),
                output.as_mut_ptr().cast(),
                output.len(),
            )
        };
        (size > 0).then_some(size)
    }
}

impl Drop for Deflater {
    fn drop(&mut self) {
        // SAFETY: this value owns the context, and is not used again.
        unsafe { sys::libdeflate_free_compressor(self.0.as_ptr()) }
    }
}

// SAFETY: a context is plain heap memory that is tied to no thread, and every use takes `&mut self`.
unsafe impl Send for Inflater {}
// SAFETY: as above.
unsafe impl Sync for Inflater {}
// SAFETY: as above.
unsafe impl Send for Deflater {}
// SAFETY: as above.
unsafe impl Sync for Deflater {}
