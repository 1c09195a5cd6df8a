//! The device under test, which `SPECTILE_TEST_DEVICE` names, and ways to hobble it.
#![allow(dead_code, reason = "each suite uses a part")]

pub mod faulty;

use std::sync::{Arc, LazyLock};

use faulty::{Faulty, Script};
use spectile::Device;
use spectile_gpu::{Gpu, Options};

/// The devices that a test has to have. With none, it says that it is skipped, except in CI.
pub fn named(variable: &str) -> Option<Vec<Device>> {
    let ids = std::env::var(variable).ok();
    if ids.is_none() {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{variable} is not set; gpu/tests/run sets it");
        eprintln!("skipped: {variable} is not set; gpu/tests/run sets it");
    }
    Some(ids?.split(',').map(|id| id.parse().unwrap()).collect())
}

pub fn device() -> Option<Device> {
    named("SPECTILE_TEST_DEVICE").map(|devices| devices[0])
}

/// Opened once, so that tests share its compiled kernels.
pub fn gpu() -> Option<&'static Gpu> {
    static GPU: LazyLock<Option<Gpu>> = LazyLock::new(|| Some(Gpu::open(device()?, Options::new()).unwrap()));
    GPU.as_ref()
}

/// `gpu` with other options and a pool of its own, behind a driver that follows `script`.
pub fn hobbled(gpu: &Gpu, options: Options, script: Script) -> (Gpu, Arc<Faulty>) {
    let mut faulty = None;
    let wrap = |driver| faulty.insert(Arc::new(Faulty::new(gpu.info().id, driver, script))).clone() as _;
    (gpu.wrapped(options, wrap).unwrap(), faulty.unwrap())
}

/// Limits so low that small data is past them.
pub const CRAMPED: Script = Script { binding_bytes: 96 << 10, groups: 5, ..Script::SOUND };

/// Leaves a test if there is no device.
#[macro_export]
macro_rules! need {
    ($rig:expr) => {
        match $rig {
            Some(rig) => rig,
            None => return,
        }
    };
}
