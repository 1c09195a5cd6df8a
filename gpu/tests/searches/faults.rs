//! A fault is an error, at whatever step it comes, and never a wrong answer or a panic.

use std::sync::atomic::Ordering::Relaxed;

use spectile::reduce::Sum;
use spectile::{Api, Complex, Device, Error, Fault};
use spectile_gpu::{AsyncGpu, Gpu, Options};

use crate::cases::TONES;
use crate::common::faulty::Script;
use crate::common::{device, gpu, hobbled};
use crate::need;
use crate::oracle::{CLEAN, assert_bins, assert_peaks};
use crate::signals::Signal;

pub fn fault<T: std::fmt::Debug>(outcome: Result<T, Error>) -> Fault {
    match outcome {
        Err(Error::Gpu { fault, .. }) => fault,
        other => panic!("{other:?} is no fault"),
    }
}

#[test]
fn a_fault_at_any_step_is_an_error() {
    let (real, samples) = (need!(gpu()), Signal::tones(1 << 15, &TONES).to::<f32>());
    let job = |gpu: &Gpu| gpu.all(&samples, Sum).and_then(|_| gpu.bins(&samples, 10));
    let (gpu, driver) = hobbled(real, Options::new(), Script::SOUND);
    job(&gpu).unwrap();
    let faults = [Fault::Lost, Fault::Hung, Fault::OutOfMemory, Fault::Compile];
    for (step, injected) in (0..driver.calls.load(Relaxed)).zip(faults.into_iter().cycle()) {
        let (gpu, driver) =
            hobbled(real, Options::new(), Script { fails: Some((step, injected)), ..Script::SOUND });
        assert_eq!(fault(job(&gpu)), injected, "step {step}");
        assert!(gpu.last_fault().is_some());
        // Only a device that is lost or hung stays so.
        driver.script.lock().unwrap().fails = None;
        match injected {
            Fault::Lost | Fault::Hung => assert_eq!(fault(job(&gpu)), injected),
            _ if step % 8 < 4 => assert_bins(&samples, 10, &job(&gpu).unwrap(), "after a fault"),
            _ => {}
        }
    }
}

#[test]
fn a_device_that_computes_nothing_fails_its_check() {
    let real = need!(gpu());
    let idle = || hobbled(real, Options::new(), Script { skips_kernels: true, ..Script::SOUND }).0;
    assert_eq!(fault(idle().all(&[1.0f32], Sum)), Fault::WrongAnswer);
    assert_eq!(fault(idle().bins(&[1.0f32], 1)), Fault::WrongAnswer);
}

#[test]
fn an_absent_device_is_an_error() {
    let Device::Gpu(api, _) = need!(device()) else { panic!("the CPU is no GPU") };
    assert_eq!(fault(Gpu::open(Device::Gpu(api, 15), Options::new())), Fault::NoDevice);
    if spectile_gpu::discover().cards().next().is_none() {
        assert_ne!(fault(Gpu::best()), Fault::NoLibrary, "the device under test has its library");
    }
    assert!(Gpu::open(Device::Cpu, Options::new()).is_err());
    assert_eq!("CUDA".parse(), Ok(Device::Gpu(Api::Cuda, 0)));
    assert!(["cuda:16", "cuda:", "gpu", "cpu:1"].iter().all(|id| id.parse::<Device>().is_err()));
}

#[test]
fn async_calls_give_the_same_answers() {
    fn run<F: Future + Send>(future: F) -> F::Output {
        pollster::block_on(future)
    }
    let gpu = run(AsyncGpu::open(need!(device()), Options::new())).unwrap();
    let samples = Signal::tones(1 << 15, &TONES).to::<Complex<f32>>();
    let tensor = gpu.upload(&samples).unwrap();
    let before = gpu.usage().launches;
    assert_peaks(1 << 15, &TONES, &run(gpu.peaks(&tensor, 5)).unwrap(), CLEAN, "async");
    assert!(gpu.usage().launches - before < 40, "a replay does not repeat the device's work");
    assert_eq!(*run(tensor.download_async()).unwrap(), samples);
    assert_eq!(run(gpu.all(&[1.0f32; 8192], Sum)), Ok(8192.0));
}
