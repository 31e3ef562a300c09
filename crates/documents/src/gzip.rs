//! Reading a gzip file, which may be several streams and then padding.

use std::io::{Read, Result};

use flate2::bufread::GzDecoder;

/// flate2's own reader of several streams fails at the zeros with which tar programs fill a last block.
pub(crate) struct Gzip<'a>(GzDecoder<&'a [u8]>);

impl<'a> Gzip<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(GzDecoder::new(bytes))
    }
}

impl Read for Gzip<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        loop {
            let length = self.0.read(buffer)?;
            let rest = *self.0.get_ref();
            if length > 0 || buffer.is_empty() || rest.iter().all(|&byte| byte == 0) {
                return Ok(length);
            }
            self.0 = GzDecoder::new(rest);
        }
    }
}
