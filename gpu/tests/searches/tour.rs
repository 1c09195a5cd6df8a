//! Small jobs that between them run every kernel, for the race checker and for the vendors' compilers.

use std::collections::BTreeSet;

use spectile::reduce::{AllStats, ArgMax, NormL1, SkipNan, Sum, Variance};
use spectile::{Axis, Complex, Peaks, View, Window};
use spectile_gpu::driver::Source;
use spectile_gpu::{Devices, Gpu, Options, Settings, Split};

use crate::cases::TONES;
use crate::common::faulty::Script;
use crate::common::{gpu, hobbled};
use crate::need;
use crate::oracle::{assert_bins, assert_peaks};
use crate::signals::{Shape, Signal};

fn tour(gpu: &Gpu) -> Vec<Source> {
    // As much shared memory as CUDA has, so that the tiles are the ones that a large card gets.
    let (gpu, driver) =
        hobbled(gpu, Options::new().prune_from(1024), Script { shared_bytes: 48 << 10, ..Script::SOUND });
    let samples = Shape::Tones.signal(1 << 14, 1).to::<Complex<f32>>();
    for k in [10, 50] {
        assert_bins(&samples, k, &gpu.bins(&samples, k).unwrap(), "the tour");
    }
    let counts = gpu.upload(&Signal::tones(17_000, &TONES).scaled(9000.0).to::<i16>()).unwrap();
    let found = gpu.peaks(&counts, Peaks::top(3).window(Window::Blackman)).unwrap();
    assert_peaks(
        17_000,
        &TONES.map(|(cycles, size, phase)| (cycles, 9000.0 * size, phase)),
        &found,
        (2e-3, 2e-3, 1e-2),
        "the tour",
    );
    let faint = Shape::Tones.signal(3360, 1).scaled(1e-140).to::<f64>();
    assert_bins(&faint, 5, &gpu.bins(&gpu.upload(&faint).unwrap(), 5).unwrap(), "the tour");
    let devices = Devices::from_gpus([gpu.clone()], true, Settings::default().split(Split::Equal)).unwrap();
    assert_bins(&samples, 10, &devices.bins(&samples, 10).unwrap(), "the tour");

    let ramp: Vec<f32> = (0..1 << 15).map(|index| index as f32).collect();
    let square = gpu.upload(View::new(&ramp, &[1024, 32]).unwrap()).unwrap();
    assert_eq!(gpu.all(&square, AllStats).unwrap().argmax, (1 << 15) - 1);
    assert_eq!(gpu.axes_on_device(&square, &[Axis(0)], ArgMax).unwrap().download().unwrap()[31], 1023);
    assert_eq!(gpu.axes_on_device(&square, &[Axis(1)], Sum).unwrap().download().unwrap()[0], 496.0);
    assert_eq!(
        gpu.all(&[Complex::new(1.0, 1.0), Complex::new(-1.0, 1.0)], SkipNan(Variance)),
        Ok(Some(1.0f64))
    );
    assert_eq!(gpu.all(&[Complex::new(3.0f32, 4.0)], NormL1), Ok(5.0));
    assert_eq!(gpu.dot(&[-2i32; 9], &[3; 9], &[Axis(0)]).unwrap()[0], -54);
    assert_eq!(
        gpu.tiles(View::new(&[2u8; 32 * 32], &[32, 32]).unwrap(), &[16, 16], AllStats).unwrap()[3].sum,
        512
    );

    let sources = driver.sources.lock().unwrap().clone();
    let names: BTreeSet<_> = sources.iter().map(|source| source.name).collect();
    assert!(names.into_iter().eq(["energies", "gather", "open", "rank", "reduce", "select", "sweep"]));
    sources
}

#[test]
fn every_kernel_gives_the_right_answer() {
    tour(need!(gpu()));
}

/// With `--nocapture` it prints each kernel's registers. The machine code is left in `target/tmp`.
#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_kernel_with_no_spills() {
    use spectile_gpu::driver::{Dialect, rtc::Compiler, translate};
    let mut spilled = Vec::new();
    for (number, source) in tour(need!(gpu())).into_iter().enumerate() {
        for card in [75, 90] {
            let mut compiler = Compiler::nvidia(card, 13).unwrap();
            compiler.options.extend([c"--ptxas-options=-v".into(), c"-w".into()]);
            let (image, log) = compiler.compile(&translate(&source, Dialect::Cuda).unwrap()).unwrap();
            let shape = source.wgsl.lines().filter(|line| {
                ["DOUBLE", "ROWS", "WINDOWED", "SPREAD"]
                    .iter()
                    .any(|name| line.starts_with(&format!("const {name} ")))
            });
            let used = log.lines().find(|line| line.contains("Used")).unwrap();
            println!("sm_{card} {} {}: {used}", source.name, shape.collect::<String>().replace("const", ""));
            std::fs::write(
                format!("{}/{number}-{}-sm_{card}.cubin", env!("CARGO_TARGET_TMPDIR"), source.name),
                &image,
            )
            .unwrap();
            assert!(image.starts_with(b"\x7fELF"));
            if !log.contains(" 0 bytes stack frame, 0 bytes spill stores") {
                spilled.push(log);
            }
        }
    }
    assert!(spilled.is_empty(), "{spilled:#?}");
}

#[cfg(feature = "hip")]
#[test]
#[ignore = "needs hiprtc"]
fn hiprtc_compiles_every_kernel() {
    use spectile_gpu::driver::{Dialect, rtc::Compiler, translate};
    let cards = [c"--offload-arch=gfx90a", c"--offload-arch=gfx942", c"--offload-arch=gfx1100"];
    for (source, card) in tour(need!(gpu())).into_iter().zip(cards.into_iter().cycle()) {
        let mut compiler = Compiler::amd().unwrap();
        compiler.options.push(card.into());
        assert!(
            compiler.compile(&translate(&source, Dialect::Cuda).unwrap()).unwrap().0.starts_with(b"\x7fELF")
        );
    }
}

#[cfg(feature = "c")]
#[test]
fn the_emitter_refuses_what_it_does_not_know() {
    use spectile_gpu::driver::{Dialect, translate};
    let source = |body: &str| {
        let head = "@group(0) @binding(0) var<storage, read_write> x: array<f32>; @compute @workgroup_size(1) fn main()";
        Source { name: "test", wgsl: format!("{head} {{ {body} }}"), writes: vec![true], threads: 1 }
    };
    assert!(translate(&source("x[0] = abs(x[1]);"), Dialect::OpenCl).is_ok());
    for body in [
        "x[0] = sin(x[1]);",
        "x[0] = f32(u32(x[1]));",
        "x[0] = x[1] % x[2];",
        "storageBarrier();",
        "loop { continue; }",
        "x[0] =",
    ] {
        assert!(translate(&source(body), Dialect::OpenCl).is_err(), "{body}");
    }
}
