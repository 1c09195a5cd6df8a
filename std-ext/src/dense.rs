//! rustfft as the dense transform of a host.

use std::any::Any;
use std::sync::Arc;

use rustfft::{Fft, FftNum, FftPlanner};
use spectile_core::backend::{Dense, DenseLibrary, Layout, Microfft};
use spectile_core::{Complex, Real};

struct Rustfft<T>(Arc<dyn Fft<T>>);

impl<T: Real + FftNum> Dense<T> for Rustfft<T> {
    fn scratch_len(&self) -> usize {
        self.0.get_inplace_scratch_len().max(self.0.get_immutable_scratch_len())
    }

    fn transform(&self, data: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        self.0.process_with_scratch(data, scratch);
    }

    fn transform_into(&self, input: &[Complex<T>], output: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        self.0.process_immutable_with_scratch(input, output, scratch);
    }
}

pub(crate) type SharedDense<T> = Arc<dyn Dense<T> + Send>;

/// Plans the transform that `layout` needs.
pub(crate) fn plan<T: Real>(layout: &Layout) -> SharedDense<T> {
    if layout.library() == DenseLibrary::Microfft {
        return Arc::new(Microfft);
    }
    of_len(layout.dense_len())
}

/// Plans a transform of any length.
pub(crate) fn of_len<T: Real>(len: usize) -> SharedDense<T> {
    let planned = plan_by_size(len, size_of::<T>());
    *planned.downcast().unwrap_or_else(|_| unreachable!("`Real` is f32 or f64"))
}

/// Not generic, so that rustfft is compiled here once, and not in every crate that makes a plan.
#[inline(never)]
fn plan_by_size(len: usize, value_bytes: usize) -> Box<dyn Any> {
    fn plan_as<T: Real + FftNum>(len: usize) -> Box<dyn Any> {
        let dense: SharedDense<T> = Arc::new(Rustfft(FftPlanner::new().plan_fft_forward(len)));
        Box::new(dense)
    }
    if value_bytes == size_of::<f32>() { plan_as::<f32>(len) } else { plan_as::<f64>(len) }
}
