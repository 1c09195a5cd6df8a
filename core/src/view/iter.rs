//! Walks over a view's elements in row-major order.

use core::iter::FusedIterator;
use core::marker::PhantomData;

use super::{Layout, MAX_RANK};

/// Each offset that a layout names, once.
#[derive(Clone, Debug)]
pub(super) struct Offsets {
    /// Lengths and strides, the last axis first. Axes that continue one another are joined.
    axes: [(usize, isize); MAX_RANK],
    index: [usize; MAX_RANK],
    offset: isize,
    left: usize,
}

impl Offsets {
    #[inline]
    pub(super) fn new(layout: &Layout) -> Self {
        let mut axes = [(1, 0); MAX_RANK];
        let mut source = layout.axes().rev().filter(|&(len, _)| len > 1).peekable();
        for slot in &mut axes {
            let Some((mut len, stride)) = source.next() else { break };
            while let Some(next) = source.next_if(|next| stride.checked_mul(len as isize) == Some(next.1)) {
                len *= next.0;
            }
            *slot = (len, stride);
        }
        Self { axes, index: [0; MAX_RANK], offset: 0, left: layout.shape().len() }
    }

    /// Calls `row(offset, len, stride)` for each evenly spaced stretch of what is left.
    #[inline]
    pub(super) fn for_each_row(self, mut row: impl FnMut(isize, usize, isize)) {
        self.fold_rows((), |(), offset, len, stride| row(offset, len, stride));
    }

    #[inline]
    fn fold_rows<B>(mut self, mut state: B, mut row: impl FnMut(B, isize, usize, isize) -> B) -> B {
        let (row_len, stride) = self.axes[0];
        while self.left > 0 {
            let len = row_len - self.index[0];
            state = row(state, self.offset, len, stride);
            self.offset += (len - 1) as isize * stride;
            self.index[0] = row_len - 1;
            self.left -= len;
            self.advance();
        }
        state
    }

    #[inline]
    fn advance(&mut self) {
        for (index, &(len, stride)) in self.index.iter_mut().zip(&self.axes) {
            if *index + 1 < len {
                *index += 1;
                self.offset += stride;
                return;
            }
            self.offset -= *index as isize * stride;
            *index = 0;
        }
    }

    #[inline]
    fn next(&mut self) -> Option<isize> {
        self.left = self.left.checked_sub(1)?;
        let offset = self.offset;
        self.advance();
        Some(offset)
    }
}

/// The elements of a [`View`](super::View), in row-major order.
#[derive(Debug)]
pub struct Iter<'a, T> {
    pub(super) first: *const T,
    pub(super) offsets: Offsets,
    pub(super) borrow: PhantomData<&'a T>,
}

/// The elements of a [`ViewMut`](super::ViewMut), in row-major order.
#[derive(Debug)]
pub struct IterMut<'a, T> {
    pub(super) first: *mut T,
    pub(super) offsets: Offsets,
    pub(super) borrow: PhantomData<&'a mut T>,
}

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        Self { offsets: self.offsets.clone(), ..*self }
    }
}

macro_rules! element_iterator {
    ($name:ident, $to_send:ident $(, $mutable:tt)?) => {
        // SAFETY: the iterator is a set of the references that it yields.
        unsafe impl<T: $to_send> Send for $name<'_, T> {}
        // SAFETY: a shared reference to the iterator gives no more than shared references.
        unsafe impl<T: Sync> Sync for $name<'_, T> {}

        impl<'a, T> Iterator for $name<'a, T> {
            type Item = &'a $($mutable)? T;

            #[inline]
            fn next(&mut self) -> Option<Self::Item> {
                // SAFETY: the view's layout names the offset, and gives it only once.
                self.offsets.next().map(|offset| unsafe { &$($mutable)? *self.first.offset(offset) })
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                (self.offsets.left, Some(self.offsets.left))
            }

            #[inline]
            fn fold<B, F: FnMut(B, Self::Item) -> B>(self, state: B, mut each: F) -> B {
                self.offsets.fold_rows(state, |state, offset, len, stride| {
                    (0..len as isize).fold(state, |state, at| {
                        // SAFETY: as in `next`.
                        each(state, unsafe { &$($mutable)? *self.first.offset(offset + at * stride) })
                    })
                })
            }
        }

        impl<T> ExactSizeIterator for $name<'_, T> {}
        impl<T> FusedIterator for $name<'_, T> {}
    };
}

element_iterator!(Iter, Sync);
element_iterator!(IterMut, Send, mut);
