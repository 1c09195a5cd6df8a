//! HIP, from ROCm 6 on, whose numbers for attributes are the ones here.

use std::ffi::c_int;
use std::sync::{Arc, LazyLock};

use spectile_core::{Api, Device, Fault};
use spectile_std::devices::DeviceInfo;

use super::library::{functions, load};
use super::rtc::{self, Compiler};
use super::streams::{self, Attributes, Calls, Streams, check, output};
use super::{Driver, Failure, Outcome, Setup, nth};

pub(super) const ROOTS: &[&str] = &["ROCM_PATH", "HIP_PATH", "/opt/rocm"];

const ATTRIBUTES: Attributes = Attributes { threads: 56, shared_bytes: 74, units: 63, major: 23, minor: 61 };

functions!(OwnCalls {
    set_device = "hipSetDevice": fn(c_int) -> c_int;
});

fn driver() -> Outcome<&'static (Calls, OwnCalls, c_int)> {
    static DRIVER: LazyLock<Outcome<(Calls, OwnCalls, c_int)>> = LazyLock::new(|| {
        let library =
            load(&["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"], ROOTS, Fault::NoLibrary)?;
        let calls = Calls::load(library, 1)?;
        // SAFETY: the call is given a place for its answer.
        match output(|version| unsafe { (calls.version)(version) })? {
            version @ 60_000_000.. => Ok((calls, OwnCalls::load(library, 0)?, version)),
            version => Err(Failure::new(Fault::DriverTooOld, format!("it is {}, not 6", named(version)))),
        }
    });
    DRIVER.as_ref().map_err(Failure::clone)
}

fn named(version: c_int) -> String {
    format!("HIP {}.{}", version / 10_000_000, version / 100_000 % 100)
}

pub(super) fn list() -> Outcome<Vec<DeviceInfo>> {
    let (calls, _, version) = driver()?;
    // With no card, the runtime refuses to start with more than one kind of error.
    let count = calls.start().map_err(|failure| Failure { fault: Fault::NoDevice, ..failure })?;
    Compiler::amd()?;
    let describe = |ordinal| {
        let mut info = calls.describe(Device::Gpu(Api::Hip, ordinal as u8), ordinal, &ATTRIBUTES)?;
        info.driver = Some(named(*version));
        Ok(info)
    };
    (0..count).map(describe).collect()
}

pub(super) fn open(index: usize, setup: Setup) -> Outcome<(Box<dyn Driver>, DeviceInfo)> {
    let ((calls, own, _), mut info) = (driver()?, nth(list()?, index)?);
    // SAFETY: the device exists.
    let enter = Arc::new(move || check(unsafe { (own.set_device)(index as c_int) }));
    Ok((Box::new(Streams::driver((calls, enter, Compiler::amd()?), None, &mut info, setup)?), info))
}

/// The functions that are used, with their arguments' types, for tests to check against AMD's headers.
pub fn functions() -> Vec<(&'static str, Vec<&'static str>)> {
    [Calls::declarations(1), OwnCalls::declarations(0), rtc::amd_declarations()].concat()
}

/// The same for the constants.
pub fn constants() -> [(&'static str, c_int); 11] {
    [
        ("hipDeviceAttributeMaxThreadsPerBlock", ATTRIBUTES.threads),
        ("hipDeviceAttributeMaxSharedMemoryPerBlock", ATTRIBUTES.shared_bytes),
        ("hipDeviceAttributeMultiprocessorCount", ATTRIBUTES.units),
        ("hipDeviceAttributeComputeCapabilityMajor", ATTRIBUTES.major),
        ("hipDeviceAttributeComputeCapabilityMinor", ATTRIBUTES.minor),
        ("hipErrorOutOfMemory", streams::OUT_OF_MEMORY),
        ("hipErrorInsufficientDriver", streams::INSUFFICIENT_DRIVER),
        ("hipErrorNoDevice", streams::NO_DEVICE),
        ("hipErrorNotReady", streams::NOT_READY),
        ("hipStreamNonBlocking", streams::STREAM_NON_BLOCKING as c_int),
        ("hipEventDisableTiming", streams::EVENT_DISABLE_TIMING as c_int),
    ]
}
