//! Lanes of partial results, stored field by field so that a loop over the lanes vectorises.

use core::mem::MaybeUninit;

use num_complex::Complex;

/// A value that can be split into an array for each of its fields.
pub trait Fields: Copy + Send + Sync {
    /// Those arrays, for `N` values.
    type Arrays<const N: usize>;

    /// # Safety
    /// `lane` is below `N` and has been written.
    unsafe fn read<const N: usize>(arrays: *const Self::Arrays<N>, lane: usize) -> Self;

    /// # Safety
    /// `lane` is below `N`.
    unsafe fn write<const N: usize>(self, arrays: *mut Self::Arrays<N>, lane: usize);

    /// `a` if `take_a`, else `b`. Field by field it becomes a blend, where a plain `if` would branch.
    #[inline(always)]
    fn select(take_a: bool, a: Self, b: Self) -> Self {
        if take_a { a } else { b }
    }
}

/// Room for `N` values of `V`, none of them set at first.
pub struct Lanes<V: Fields, const N: usize>(MaybeUninit<V::Arrays<N>>);

impl<V: Fields, const N: usize> Lanes<V, N> {
    /// A constant, as an unoptimised build would copy what a function returns.
    pub const UNSET: Self = Self(MaybeUninit::uninit());

    /// # Safety
    /// `lane` is below `N` and has been set.
    #[inline(always)]
    pub unsafe fn get(&self, lane: usize) -> V {
        debug_assert!(lane < N);
        // SAFETY: the caller's promise.
        unsafe { V::read(self.0.as_ptr(), lane) }
    }

    /// # Safety
    /// `lane` is below `N`.
    #[inline(always)]
    pub unsafe fn set(&mut self, lane: usize, value: V) {
        debug_assert!(lane < N);
        // SAFETY: the caller's promise.
        unsafe { value.write(self.0.as_mut_ptr(), lane) }
    }

    /// Merges `new(at)` into lane `first + at` for each `at` below `count`, or puts it there if `is_first`.
    ///
    /// # Safety
    /// The lanes are below `N`, and have been set unless `is_first`.
    #[inline(always)]
    pub unsafe fn absorb(
        &mut self,
        first: usize,
        count: usize,
        is_first: bool,
        new: impl Fn(usize) -> V,
        merge: impl Fn(V, V) -> V,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            if is_first {
                for at in 0..count {
                    self.set(first + at, new(at));
                }
            } else {
                for at in 0..count {
                    self.set(first + at, merge(self.get(first + at), new(at)));
                }
            }
        }
    }
}

/// An array that starts on a cache line, where there are caches.
#[cfg_attr(not(target_os = "none"), repr(align(64)))]
pub struct Aligned<A>(pub A);

/// A value that is stored in one piece.
#[derive(Clone, Copy)]
pub struct Whole<A>(pub A);

macro_rules! one_field {
    ($($value:ty $(where $generic:ident)?),*) => {$(
        impl$(<$generic: Copy + Send + Sync>)? Fields for $value {
            type Arrays<const N: usize> = Aligned<[Self; N]>;

            #[inline(always)]
            unsafe fn read<const N: usize>(arrays: *const Self::Arrays<N>, lane: usize) -> Self {
                // SAFETY: the caller's promise.
                unsafe { (&raw const (*arrays).0).cast::<Self>().add(lane).read() }
            }

            #[inline(always)]
            unsafe fn write<const N: usize>(self, arrays: *mut Self::Arrays<N>, lane: usize) {
                // SAFETY: the caller's promise.
                unsafe { (&raw mut (*arrays).0).cast::<Self>().add(lane).write(self) }
            }
        }
    )*};
}

one_field!(Whole<A> where A, (), f32, f64, i8, u8, i16, u16, i32, u32, i64, u64, i128, u128, usize);

/// Implements [`Fields`] for a struct, given each field's position, name and type.
macro_rules! several_fields {
    ([$($generics:tt)*] $value:ty { $($position:tt $name:tt: $field:ty),* }) => {
        impl<$($generics)*> Fields for $value {
            type Arrays<const N: usize> = ($(<$field as Fields>::Arrays<N>,)*);

            #[inline(always)]
            unsafe fn read<const N: usize>(arrays: *const Self::Arrays<N>, lane: usize) -> Self {
                // SAFETY: the caller's promise covers each field.
                unsafe { Self { $($name: <$field>::read(&raw const (*arrays).$position, lane)),* } }
            }

            #[inline(always)]
            unsafe fn write<const N: usize>(self, arrays: *mut Self::Arrays<N>, lane: usize) {
                // SAFETY: the caller's promise covers each field.
                unsafe { $(self.$name.write(&raw mut (*arrays).$position, lane);)* }
            }

            #[inline(always)]
            fn select(take_a: bool, a: Self, b: Self) -> Self {
                Self { $($name: Fields::select(take_a, a.$name, b.$name)),* }
            }
        }
    };
}
pub(super) use several_fields;

/// Two values, or two folds that run in one pass.
#[derive(Clone, Copy, Default)]
pub struct Both<A, B>(pub A, pub B);

several_fields!([A: Fields, B: Fields] Both<A, B> { 0 0: A, 1 1: B });
several_fields!([A: Fields] Complex<A> { 0 re: A, 1 im: A });
