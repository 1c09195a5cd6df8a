//! Each setting of the configuration has its effect, and each preset its settings.

use spectile::files::Progress;
use spectile::{Api, Backend, Config, Device, Error, Mode, Verify};

use crate::made::{bytes_of, file, tones};

#[test]
fn presets_set_the_mode_the_cap_and_the_checks() {
    let bytes = bytes_of(&tones(1 << 16));
    let path = file("presets.f32", &bytes);
    // The mode, and how many times the file was read.
    let observe = |config: Config| {
        let progress = Progress::new();
        let recording = config.loader().progress(&progress).open(&path).unwrap();
        let found = config.bins(&recording, 1).unwrap();
        assert_eq!((found[0].index, found.report.device), (6554, Device::Cpu));
        (recording.mode(), progress.bytes_read() as usize / bytes.len() - found.report.passes)
    };
    assert_eq!(observe(Config::new()), (Mode::Eager, 0));
    assert_eq!(observe(Config::server()), (Mode::Lazy, 0));
    assert_eq!(observe(Config::wasm()), (Mode::Streaming, 0));
    assert_eq!(observe(Config::embedded(128 << 10)), (Mode::Lazy, 1));
    assert_eq!(observe(Config::server().verify(Verify::Paranoid)), (Mode::Lazy, 1));

    // A prime length needs scratch in proportion to it.
    let prime = file("prime.s8", []);
    std::fs::File::options().write(true).open(&prime).unwrap().set_len(16_777_259).unwrap();
    for (config, cap) in
        [(Config::server(), 1 << 30), (Config::wasm(), 64 << 20), (Config::embedded(5000), 5000)]
    {
        let error = config.bins(&config.open(&prime).unwrap(), 1).unwrap_err().job_error();
        assert!(matches!(error, Some(Error::TooLittleMemory { given, .. }) if given == cap), "{error:?}");
    }
}

#[test]
fn the_ring_size_sets_what_a_stream_keeps() {
    let is_spooled = |ring| {
        let loader = Config::wasm().ring_size(ring).loader().format("s8".parse().unwrap());
        loader.read(&[0; 5000][..], "pipe").unwrap().is_spooled()
    };
    assert_eq!([4999, 5000].map(is_spooled), [true, false]);
}

#[test]
fn a_back_end_is_used_or_is_an_error() {
    let recording = spectile::open(file("backend.f32", bytes_of(&tones(4096)))).unwrap();
    let device = |config: Config| {
        config.peaks(&recording, 1).map(|found| found.report.device).map_err(|error| error.job_error())
    };
    assert_eq!(device(Config::gpu().backend(Backend::Cpu)), Ok(Device::Cpu));
    assert!(matches!(device(Config::gpu()), Ok(Device::Gpu(..)) | Err(Some(Error::Gpu { .. }))));
    assert!(matches!(
        device(Config::cuda()),
        Ok(Device::Gpu(Api::Cuda, 0)) | Err(Some(Error::Gpu { api: Api::Cuda, .. }))
    ));
    let absent = Config::new().backend("opencl:15".parse().unwrap());
    assert!(matches!(device(absent), Err(Some(Error::Gpu { api: Api::OpenCl, index: 15, .. }))));
}
