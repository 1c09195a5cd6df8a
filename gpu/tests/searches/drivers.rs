//! What is particular to each driver. `gpu/tests/run` starts each ignored test with its rig.
#![cfg(any(feature = "wgpu", feature = "cuda", feature = "hip"))]

use spectile::reduce::Sum;
use spectile::{Device, Fault};
use spectile_gpu::{Gpu, Options};

use crate::faults::fault;

#[cfg(feature = "wgpu")]
#[test]
#[ignore = "needs a wgpu adapter"]
fn wgpu_works_on_an_applications_device_until_it_is_lost() {
    use spectile_gpu::wgpu::{self, BufferUsages, util::DeviceExt};
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    // With WebGPU's default limits, and the default handler, which panics.
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    let gpu = Gpu::from_wgpu(&device, &queue, Options::new()).unwrap();
    let samples = crate::signals::Shape::Tones.signal(1 << 16, 1).to::<f32>();
    let contents = bytemuck::cast_slice(&samples);
    let buffer =
        |usage| device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage });
    let tensor = gpu.wrap_wgpu::<f32>(&buffer(BufferUsages::STORAGE), &[1 << 16]).unwrap();
    crate::oracle::assert_bins(&samples, 50, &gpu.bins(&tensor, 50).unwrap(), "an application's buffer");
    assert!(tensor.download().unwrap_err().to_string().contains("COPY_SRC"));
    assert!(gpu.wrap_wgpu::<f32>(&buffer(BufferUsages::STORAGE), &[(1 << 16) + 1]).is_err());
    assert!(gpu.wrap_wgpu::<f32>(&buffer(BufferUsages::VERTEX), &[1]).is_err());
    assert_eq!(fault(gpu.all(&[1.0f64], Sum)), Fault::NoDoublePrecision);

    assert_eq!(gpu.all(&[1.0f32; 8192], Sum), Ok(8192.0));
    device.destroy();
    assert_eq!(fault(gpu.all(&[1.0f32; 8192], Sum)), Fault::Lost);
    assert_eq!(fault(gpu.bins(&tensor, 50)), Fault::Lost);
}

#[test]
#[ignore = "needs a device, and the process to itself"]
fn a_device_that_is_opened_and_dropped_leaves_nothing_behind() {
    let cycle = || {
        let gpu = Gpu::open(crate::common::device().unwrap(), Options::new()).unwrap();
        assert_eq!(gpu.all(&gpu.upload(&vec![1.0f32; 1 << 21]).unwrap(), Sum), Ok(2_097_152.0));
    };
    let held = || {
        let pages = std::fs::read_to_string("/proc/self/statm").unwrap();
        let [files, threads] =
            ["fd", "task"].map(|kind| std::fs::read_dir(format!("/proc/self/{kind}")).unwrap().count());
        (files, threads, pages.split(' ').nth(1).unwrap().parse::<usize>().unwrap() / 256)
    };
    (0..5).for_each(|_| cycle());
    let before = held();
    (0..25).for_each(|_| cycle());
    let after = held();
    // One tensor a cycle would be 200 MiB.
    assert!(
        after.0 <= before.0 && after.1 <= before.1 && after.2 < before.2 + 60,
        "{before:?}, then {after:?}"
    );
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs CUDA or its double"]
fn cuda_works_in_an_applications_stream() {
    use std::sync::Arc;
    let stream = spectile_gpu::cudarc::driver::CudaContext::new(0).unwrap().new_stream().unwrap();
    let gpu = Gpu::from_cuda(&stream, Options::new()).unwrap();
    let mut slice = Arc::new(stream.clone_htod(&[0.5f32; 8192]).unwrap());
    let tensor = gpu.wrap_cuda::<f32, _>(&slice, &[8192]).unwrap();
    assert_eq!(std::thread::scope(|scope| scope.spawn(|| gpu.all(&tensor, Sum)).join().unwrap()), Ok(4096.0));
    assert!(gpu.wrap_cuda::<f32, _>(&slice, &[8193]).is_err());
    drop(tensor);
    assert!(Arc::get_mut(&mut slice).is_some(), "the application has its slice back");
}

/// `SPECTILE_DOUBLE` says how the driver misbehaves, or that it or its compiler is missing.
#[test]
#[ignore = "needs a double of the driver"]
fn a_bad_driver_gives_a_reason() {
    let (device, mode) = (crate::need!(crate::common::device()), std::env::var("SPECTILE_DOUBLE").unwrap());
    let Device::Gpu(api, _) = device else { panic!("the CPU has no driver") };
    let gpu = Gpu::open(device, Options::new().timeout(std::time::Duration::from_millis(200)));
    let found = fault(gpu.clone().and_then(|gpu| gpu.all(&[1.0f32], Sum)));
    let expected = match mode.as_str() {
        "missing" => Fault::NoLibrary,
        "no-compiler" => Fault::NoCompiler,
        "old" => Fault::DriverTooOld,
        "empty" => Fault::NoDevice,
        "hang" => Fault::Hung,
        "fault" => Fault::Lost,
        _ => Fault::Compile,
    };
    assert_eq!(found, expected);
    match gpu {
        Ok(gpu) => assert_eq!(gpu.last_fault().unwrap().contains("rejects"), mode == "reject"),
        Err(_) => assert!(
            spectile_gpu::discover()
                .unavailable
                .iter()
                .any(|missing| (missing.api, missing.fault) == (api, expected))
        ),
    }
}

#[cfg(all(feature = "cuda", feature = "hip"))]
#[test]
#[ignore = "needs both doubles"]
fn a_card_under_two_interfaces_is_one_device() {
    use spectile::devices::Workload;
    let inventory = spectile_gpu::discover();
    let cards: Vec<_> = inventory.cards().map(|card| format!("{} {}", card.id, card.aliases[0])).collect();
    assert_eq!(cards, ["cuda:0 hip:0", "cuda:1 hip:1"]);
    let card = inventory.get("hip:1".parse().unwrap()).unwrap();
    assert_eq!(
        (card.memory_bytes, card.compute_capability, card.tensor_cores),
        (Some(1 << 30), Some((9, 0)), Some(true))
    );
    assert_eq!(Gpu::best().unwrap().info().id.to_string(), "cuda:0");
    let readiness = spectile_gpu::Readiness::measure(&spectile::Cpu::new());
    let advice = readiness.advise(&Workload::search::<f32>(1 << 20));
    assert!(advice.recommended == Device::Cpu && advice.candidates.len() == 3, "{advice:?}");
    assert!(readiness.to_string().contains("cuda:1, also hip:1: Test double"), "{readiness}");
}

/// Each argument must be as wide as the header's, and a pointer to a number must point to one as wide.
#[cfg(feature = "hip")]
#[test]
#[ignore = "needs AMD's headers"]
fn hip_declarations_match_the_headers() {
    use spectile_gpu::driver::hip;
    let mut code = String::from(include_str!("../double/declarations.h"));
    for (name, arguments) in hip::functions() {
        let width = |ty: &str| if ["c_int", "c_uint"].contains(&ty) { 4 } else { 8 };
        let shape = |ty: &&str| match ty.strip_prefix("*mut ") {
            Some(pointee @ ("c_int" | "usize")) => format!("Out<{}>", width(pointee)),
            _ => format!("In<{}>", width(ty)),
        };
        code += &format!(
            "static_assert(Takes<{}>::matches({name}), \"{name}\");\n",
            arguments.iter().map(shape).collect::<Vec<_>>().join(", ")
        );
    }
    code.extend(
        hip::constants().map(|(name, value)| format!("static_assert({name} == {value}, \"{name}\");\n")),
    );
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/declarations.cpp");
    std::fs::write(path, code).unwrap();
    let headers = std::env::var("SPECTILE_HIP_HEADERS").unwrap();
    assert!(
        std::process::Command::new("g++")
            .args(["-std=c++17", "-fsyntax-only", "-I", &headers, path])
            .status()
            .unwrap()
            .success()
    );
}

/// With no wrapper between, so that the driver's own small blocks of staging memory go round many times.
#[test]
#[ignore = "needs a double of the driver, which runs its queues out of step"]
fn staging_is_reused_only_when_the_device_has_finished_with_it() {
    let gpu = Gpu::open(crate::need!(crate::common::device()), Options::new().max_memory(700 << 10)).unwrap();
    let samples = crate::signals::Shape::Tones.signal(1 << 18, 1).to::<f32>();
    crate::oracle::assert_bins(&samples, 10, &gpu.bins(&samples, 10).unwrap(), "streamed");
    let ramp: Vec<f32> = (0..1 << 18).map(|index| (index / 8192) as f32).collect();
    assert_eq!(gpu.all(&ramp, Sum), Ok(8192.0 * 496.0));
    assert_eq!(*gpu.upload(&ramp[..100_001]).unwrap().download().unwrap(), ramp[..100_001]);
}
