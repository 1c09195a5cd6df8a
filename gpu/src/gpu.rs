//! One open GPU, and its calls. They are written once, as `async`, and [`Gpu`] waits for them.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use spectile_core::reduce::{Dot, Element, Reduction};
use spectile_core::{Axis, Bin, Bins, Complex, Device, Error, Fault, Found, Peak, Peaks, Sample, View};
use spectile_std::devices::DeviceInfo;
use spectile_std::reduce::Tensor;

use crate::check::{self, Family};
use crate::context::{Context, fault_of};
use crate::driver::{self, Driver};
use crate::fft::{self, bins_of_all, search_all};
use crate::kind::Kind;
use crate::reduce::{Grouping, checked, reduce_on_device};
use crate::{Data, GpuTensor, Options, Usage};

/// An open GPU. Its calls return when their results are ready. A clone is the same device, and threads may share it.
///
/// After [`Fault::Lost`], [`Fault::Hung`] or [`Fault::WrongAnswer`], every call fails: open the device again.
#[derive(Clone)]
pub struct Gpu(pub(crate) Arc<Context>);

/// A [`Gpu`] whose calls are `async`, as a browser needs. Under wgpu they leave the thread free while the device works.
#[derive(Clone)]
pub struct AsyncGpu(pub(crate) Arc<Context>);

async fn open(device: Device, options: Options, blocks: bool) -> Result<Arc<Context>, Error> {
    let Device::Gpu(api, index) = device else {
        return Err(Error::BadSetting { name: "device", expected: "one GPU" });
    };
    let setup = options.setup(blocks);
    let (driver, info) =
        driver::open(api, index.into(), setup).await.map_err(|failure| fault_of(device, failure.fault))?;
    Context::new(driver.into(), info, options, setup)
}

/// The card to use when none is named: a discrete one before an integrated one, under its maker's own interface.
async fn open_best(blocks: bool) -> Result<Arc<Context>, Error> {
    let mut error = None;
    for api in spectile_core::Api::ALL {
        let listed = driver::list(api).await;
        match listed.as_deref().map(|devices| devices.iter().find(|device| !device.is_software)) {
            Ok(Some(card)) => match open(card.id, Options::new(), blocks).await {
                Err(failed) => error = Some(failed),
                opened => return opened,
            },
            Err(failure) if failure.fault == Fault::FeatureOff => {}
            absent => {
                let fault = absent.map_or_else(|failure| failure.fault, |_| Fault::NoDevice);
                // A back end that is installed says more than one that is not.
                let has_news = fault != Fault::NoLibrary;
                error
                    .take_if(|error| has_news && matches!(error, Error::Gpu { fault: Fault::NoLibrary, .. }));
                error.get_or_insert(fault_of(Device::Gpu(api, 0), fault));
            }
        }
    }
    Err(error.unwrap_or(fault_of(Device::Cpu, Fault::FeatureOff)))
}

/// Defines each call on both types. `$context` is the device's.
macro_rules! calls {
    ($(
        $(#[$doc:meta])*
        fn $name:ident[$($generics:tt)*]($context:ident $(, $argument:ident: $type:ty)*) -> $output:ty $body:block
    )*) => {
        impl AsyncGpu {$(
            #[doc = concat!("As [`Gpu::", stringify!($name), "`].")]
            pub async fn $name<$($generics)*>(&self $(, $argument: $type)*) -> Result<$output, Error> {
                let $context = &self.0;
                let _turn = $context.turn().await;
                $body
            }
        )*}

        impl Gpu {$(
            $(#[$doc])*
            pub fn $name<$($generics)*>(&self $(, $argument: $type)*) -> Result<$output, Error> {
                pollster::block_on(AsyncGpu(Arc::clone(&self.0)).$name($($argument),*))
            }
        )*}
    };
}

calls! {
    /// The largest bins of a signal's DFT, as [`spectile_std::bins`] gives them.
    ///
    /// # Errors
    /// As on the CPU, and if the length has a factor above 7, the device lacks the precision, or it fails.
    fn bins['a, S: Sample](
        context, signal: impl Into<Data<'a, S>>, job: impl Into<Bins>
    ) -> Found<Vec<Bin<S::Real>>> {
        check::ensure(context, Family::Searches).await?;
        Ok(bins_of_all(context, (signal.into(), 1), job.into()).await?.remove(0))
    }

    /// [`Gpu::bins`] of each row of signals × samples. An error's index counts the samples of the earlier rows.
    fn bins_batch['a, S: Sample](
        context, signals: impl Into<Data<'a, S>>, job: impl Into<Bins>
    ) -> Vec<Found<Vec<Bin<S::Real>>>> {
        check::ensure(context, Family::Searches).await?;
        bins_of_all(context, (signals.into(), 2), job.into()).await
    }

    /// A signal's strongest tones, as [`spectile_std::peaks`] gives them, at any length.
    fn peaks['a, S: Sample](
        context, signal: impl Into<Data<'a, S>>, job: impl Into<Peaks>
    ) -> Found<Vec<Peak>> {
        check::ensure(context, Family::Searches).await?;
        Ok(search_all(context, (signal.into(), 1), job.into(), None).await?.remove(0))
    }

    /// [`Gpu::peaks`] of each row of signals × samples, one after another.
    fn peaks_batch['a, S: Sample](
        context, signals: impl Into<Data<'a, S>>, job: impl Into<Peaks>
    ) -> Vec<Found<Vec<Peak>>> {
        check::ensure(context, Family::Searches).await?;
        search_all(context, (signals.into(), 2), job.into(), None).await
    }

    /// The samples of a signal at `indices`, in the type that it is transformed in.
    fn gather[S: Sample](context, signal: &GpuTensor<S>, indices: &[usize]) -> Vec<Complex<S::Real>> {
        let (signal, kind) = (Data::from(signal).0, Kind::of::<S>()?);
        signal.ensure_reachable(context)?;
        context.ensure_precision(kind.transforms_in_double())?;
        let values: Vec<S::Real> = bytemuck::pod_collect_to_vec(&fft::samples(signal, kind, indices).await?);
        Ok(values.chunks_exact(kind.width).map(fft::sample_of).collect())
    }

    /// Reduces all of `data` to one result, as [`spectile_std::reduce::all`] does.
    ///
    /// # Errors
    /// As on the CPU, and if the reduction is a `Custom` one, the device lacks the precision, or it fails.
    fn all['a, T: Element, R: Reduction<T>](
        context, data: impl Into<Data<'a, T>>, reduction: R
    ) -> R::Output {
        Ok(checked(context, (data.into(), None), Grouping::All, reduction).await?[0])
    }

    /// Reduces `axes`. The results, on the host, have the other axes.
    fn axes['a, T: Element, R: Reduction<T>](
        context, data: impl Into<Data<'a, T>>, axes: &[Axis], reduction: R
    ) -> Tensor<R::Output> {
        checked(context, (data.into(), None), Grouping::Axes(axes), reduction).await
    }

    /// Reduces each tile of this size. The results, on the host, have the shape of the tile counts.
    fn tiles['a, T: Element, R: Reduction<T>](
        context, data: impl Into<Data<'a, T>>, tile: &[usize], reduction: R
    ) -> Tensor<R::Output> {
        checked(context, (data.into(), None), Grouping::Tiles(tile), reduction).await
    }

    /// As [`Gpu::axes`], leaving the results on the device.
    fn axes_on_device['a, T: Element, R: Reduction<T, Output: Pod + Sync> + 'static](
        context, data: impl Into<Data<'a, T>>, axes: &[Axis], reduction: R
    ) -> GpuTensor<R::Output> {
        reduce_on_device(context, data.into(), Grouping::Axes(axes), reduction).await
    }

    /// As [`Gpu::tiles`], leaving the results on the device.
    fn tiles_on_device['a, T: Element, R: Reduction<T, Output: Pod + Sync> + 'static](
        context, data: impl Into<Data<'a, T>>, tile: &[usize], reduction: R
    ) -> GpuTensor<R::Output> {
        reduce_on_device(context, data.into(), Grouping::Tiles(tile), reduction).await
    }

    /// The [`Dot`] of two tensors of one shape over `axes`. Either may be on the device.
    fn dot['a, T: Element](
        context, x: impl Into<Data<'a, T>>, y: impl Into<Data<'a, T>>, axes: &[Axis]
    ) -> Tensor<T::Sum> {
        checked(context, (x.into(), Some(y.into())), Grouping::Axes(axes), Dot(&View::from(&[]))).await
    }
}

/// The calls that never wait for a result, and so are the same on both types.
macro_rules! common_calls {
    ($($gpu:ident)*) => {$(
        impl $gpu {
            /// What its driver says of it.
            pub fn info(&self) -> &DeviceInfo {
                &self.0.info
            }

            /// The memory that it holds, and the work that it has been given.
            pub fn usage(&self) -> Usage {
                self.0.usage()
            }

            /// The driver's own words on its last fault, such as a compiler's log.
            pub fn last_fault(&self) -> Option<String> {
                self.0.last_failure().map(|failure| failure.message)
            }

            /// Frees the buffers and tables that are kept for later jobs.
            pub fn trim(&self) {
                self.0.trim();
            }

            /// Copies a view, a slice or a `Vec` to the device, in row-major order.
            ///
            /// # Errors
            /// If it is a tensor already, it does not fit the cap or the device, or the device fails.
            pub fn upload<'a, T: Pod + Sync>(&self, data: impl Into<Data<'a, T>>) -> Result<GpuTensor<T>, Error> {
                // An async job may have its turn on this very thread, so only a `Gpu` can wait for one.
                let _turn = self.0.blocks.then(|| pollster::block_on(self.0.turn()));
                GpuTensor::upload(&self.0, data.into())
            }

            /// The same device behind another driver, with nothing cached. For tests, which inject faults.
            #[doc(hidden)]
            pub fn wrapped(
                &self,
                options: Options,
                wrap: impl FnOnce(Arc<dyn Driver>) -> Arc<dyn Driver>,
            ) -> Result<Self, Error> {
                let (context, setup) = (&self.0, options.setup(self.0.blocks));
                Context::new(wrap(Arc::clone(&context.driver)), context.info.clone(), options, setup).map(Self)
            }
        }

        impl fmt::Debug for $gpu {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($gpu)).field(&self.0.info.id).field(&self.0.info.name).finish()
            }
        }
    )*};
}
common_calls!(Gpu AsyncGpu);

impl Gpu {
    /// Opens the first card of the first back end that has one, in the order CUDA, HIP, wgpu, OpenCL, SYCL.
    /// It is never a software adapter.
    ///
    /// # Errors
    /// If there is none. [`discover`](crate::discover) says why for each back end.
    pub fn best() -> Result<Self, Error> {
        crate::ensure_may_block()?;
        pollster::block_on(open_best(true)).map(Self)
    }

    /// Opens the device with this id, such as `"cuda:1".parse()?`.
    ///
    /// # Errors
    /// If it is absent.
    pub fn open(device: Device, options: Options) -> Result<Self, Error> {
        crate::ensure_may_block()?;
        pollster::block_on(open(device, options, true)).map(Self)
    }
}

impl AsyncGpu {
    /// As [`Gpu::best`].
    pub async fn best() -> Result<Self, Error> {
        open_best(false).await.map(Self)
    }

    /// As [`Gpu::open`].
    pub async fn open(device: Device, options: Options) -> Result<Self, Error> {
        open(device, options, false).await.map(Self)
    }
}
