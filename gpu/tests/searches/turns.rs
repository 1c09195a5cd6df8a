//! Jobs that share a cap neither fail each other nor deadlock.

use std::task::{Context, Waker};

use rayon::prelude::*;
use spectile::reduce::Sum;
use spectile_gpu::{AsyncGpu, Devices, Options, Settings, Split};

use crate::cases::TONES;
use crate::common::faulty::Script;
use crate::common::{device, gpu, hobbled};
use crate::need;
use crate::oracle::assert_bins;
use crate::signals::Signal;

#[test]
fn threads_and_splits_share_a_cap() {
    let (gpu, _) = hobbled(need!(gpu()), Options::new().max_memory(700_000), Script::SOUND);
    let devices = Devices::from_gpus([gpu.clone()], true, Settings::default().split(Split::Equal)).unwrap();
    let (samples, ones) = (Signal::tones(48_000, &TONES).to::<f32>(), vec![1.0f32; 48_000]);
    let job = |number: usize| match number % 5 {
        0 => assert_bins(&samples, 5, &gpu.bins(&samples, 5).unwrap(), "a shared cap"),
        1 => assert_bins(&samples, 5, &devices.bins(&samples, 5).unwrap(), "a split under a shared cap"),
        2 => assert_eq!(gpu.all(&ones, Sum), Ok(48_000.0)),
        3 => assert_eq!(devices.all(&ones[..], Sum).unwrap().value, 48_000.0),
        _ => {
            assert_eq!(gpu.bins_batch(spectile::View::new(&ones, &[750, 64]).unwrap(), 1).unwrap().len(), 750)
        }
    };
    // Rayon's threads, since they take up other tasks while they wait for one.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    pool.install(|| (0..20).into_par_iter().with_max_len(1).for_each(job));
}

#[test]
fn a_dropped_call_gives_up_its_turn() {
    let gpu =
        pollster::block_on(AsyncGpu::open(need!(device()), Options::new().max_memory(1 << 20))).unwrap();
    let ones = vec![1.0f32; 8192];
    let mut calls = [(); 3].map(|()| Box::pin(gpu.all(&ones, Sum)));
    let early = calls.each_mut().map(|call| call.as_mut().poll(&mut Context::from_waker(Waker::noop())));
    // It must not wait for a call that only this thread can finish.
    gpu.upload(&ones).unwrap();
    let [first, second, last] = calls;
    drop((second, first));
    let sum = match early[2] {
        std::task::Poll::Ready(sum) => sum,
        std::task::Poll::Pending => pollster::block_on(last),
    };
    assert_eq!(sum, Ok(8192.0));
}
