//! Finding and opening wgpu's adapters.

use spectile_core::{Api, Device, Fault};
use spectile_std::devices::DeviceInfo;
use wgpu::{Backends, DeviceType, Features};

use super::Wgpu;
use crate::driver::{Driver, Failure, Outcome, Setup, nth};

/// WGSL reaches the bits of an `f64` only through a `u64`.
const DOUBLE: Features = Features::SHADER_F64.union(Features::SHADER_INT64);

/// The adapters that can compute, the discrete ones first. A card shows once for each of wgpu's back ends,
/// so only the first back end that has a card is used. `WGPU_BACKEND` narrows the choice.
async fn adapters() -> Vec<wgpu::Adapter> {
    let mut software = Vec::new();
    for backends in
        [Backends::BROWSER_WEBGPU, Backends::METAL, Backends::VULKAN, Backends::DX12, Backends::GL]
    {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        descriptor.flags = wgpu::InstanceFlags::empty();
        descriptor = descriptor.with_env();
        descriptor.backends &= backends & wgpu::Instance::enabled_backend_features();
        if descriptor.backends.is_empty() {
            continue;
        }
        let mut found = wgpu::Instance::new(descriptor).enumerate_adapters(backends).await;
        found.retain(|adapter| {
            adapter.get_downlevel_capabilities().flags.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS)
        });
        found.sort_by_key(|adapter| {
            let kind = adapter.get_info().device_type;
            (kind == DeviceType::Cpu, kind != DeviceType::DiscreteGpu)
        });
        if found.first().is_some_and(|adapter| adapter.get_info().device_type != DeviceType::Cpu) {
            return found;
        }
        if software.is_empty() {
            software = found;
        }
    }
    software
}

pub fn describe(
    index: usize,
    adapter: wgpu::AdapterInfo,
    features: Features,
    limits: &wgpu::Limits,
) -> DeviceInfo {
    let mut info = DeviceInfo::new(Device::Gpu(Api::Wgpu, index as u8), adapter.name);
    info.is_software = adapter.device_type == DeviceType::Cpu;
    info.driver =
        Some(format!("{:?} {} {}", adapter.backend, adapter.driver, adapter.driver_info).trim().into());
    info.bus_address = Some(adapter.device_pci_bus_id.to_lowercase()).filter(|address| !address.is_empty());
    info.workgroup_threads =
        Some(limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x));
    info.workgroup_bytes = Some(limits.max_compute_workgroup_storage_size);
    (info.f16, info.f64) = (Some(features.contains(Features::SHADER_F16)), Some(features.contains(DOUBLE)));
    info
}

pub async fn list() -> Outcome<Vec<DeviceInfo>> {
    let describe = |(index, adapter): (_, wgpu::Adapter)| {
        describe(index, adapter.get_info(), adapter.features(), &adapter.limits())
    };
    Ok(adapters().await.into_iter().enumerate().map(describe).collect())
}

pub async fn open(index: usize, setup: Setup) -> Outcome<(Box<dyn Driver>, DeviceInfo)> {
    let adapter = nth(adapters().await, index)?;
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("spectile"),
        required_features: adapter.features() & DOUBLE,
        required_limits: adapter.limits(),
        memory_hints: wgpu::MemoryHints::MemoryUsage,
        ..Default::default()
    };
    let (device, queue) =
        adapter.request_device(&descriptor).await.map_err(|error| Failure::new(Fault::Lost, error))?;
    // The default handler panics. What no scope catches also fails the next read.
    device.on_uncaptured_error(std::sync::Arc::new(drop));
    let info = describe(index, adapter.get_info(), adapter.features(), &adapter.limits());
    Ok((Box::new(Wgpu::new(device, queue, setup)?), info))
}
