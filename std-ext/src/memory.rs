//! A plan's own memory.

use std::ops::{Deref, DerefMut};

use spectile_core::Error;

/// Zeroed bytes. The system commits a large block's pages only as they are first used.
pub(crate) struct Memory(Box<[u8]>);

impl Memory {
    pub fn new(bytes: usize) -> Result<Self, Error> {
        bytemuck::try_zeroed_slice_box(bytes).map(Self).map_err(|()| Error::OutOfMemory { bytes })
    }

    #[cfg(target_os = "linux")]
    pub fn with_huge_pages(mut self) -> Self {
        crate::reduce::ask_for_huge_pages(&mut self.0);
        self
    }
}

impl Deref for Memory {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Memory {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}
