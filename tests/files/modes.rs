//! Each loading mode and each level of verification does what it says.

use std::io::Read;

use spectile::files::{Channel, Progress, Visitor};
use spectile::{
    Bin, Complex, Config, Error, Loader, Mode, Peak, Peaks, Sample, SampleSource, Verify, Window,
};

use crate::made::{MODES, assert_fails, bytes_of, file, reals, tones, wav};

/// Gives the address of the first sample, if the samples can be had as a view.
struct Address;

impl Visitor<'_> for Address {
    type Output = Option<usize>;

    fn visit<S: Sample>(self, mut samples: Channel<'_, S>) -> Option<usize> {
        samples.read(samples.samples() - 1, &mut [S::zeroed()]).unwrap();
        Some(std::ptr::from_ref(samples.as_view()?.get(&[0])?).addr())
    }
}

#[test]
fn every_mode_and_cap_gives_the_same_answers() {
    let bytes = bytes_of(&tones(300_000));
    let path = file("same.f32", &bytes);
    let eager = Loader::new().mode(Mode::Eager).open(&path).unwrap();
    let (peaks, bins) = (spectile::peaks(&eager, 5).unwrap(), spectile::bins(&eager, 40).unwrap());
    assert_eq!(peaks.len(), 3);
    for mode in MODES {
        for config in
            [Config::new().mode(mode), Config::new().mode(mode).max_memory(200 << 10).ring_size(1000)]
        {
            let piped = config.loader().format("f32".parse().unwrap()).read(&bytes[..], "pipe");
            for recording in [config.open(&path).unwrap(), piped.unwrap()] {
                let same = |(a, b): (&Peak, &Peak)| {
                    (a.frequency - b.frequency).abs() < 1e-9 && (a.amplitude - b.amplitude).abs() < 1e-6
                };
                let found = config.peaks(&recording, 5).unwrap();
                assert!(found.len() == 3 && found.iter().zip(&peaks).all(same), "{config:?}");
                let same =
                    |(a, b): (&Bin<f64>, &Bin<f64>)| a.index == b.index && (a.value - b.value).norm() < 0.05;
                assert!(config.bins(&recording, 40).unwrap().iter().zip(&bins).all(same), "{config:?}");
            }
        }
    }
}

#[test]
fn the_default_mode_follows_the_size_and_the_cap() {
    let (small, large) = (vec![0; 4000], vec![0; 5 << 20]);
    let raw = Loader::new().format("f32".parse().unwrap());
    let capped = raw.clone().max_memory(8000);
    let mode = |loader: &Loader, bytes: &[u8]| loader.open(file("size.bin", bytes)).unwrap().mode();
    assert_eq!(
        [mode(&raw, &small), mode(&raw, &large), mode(&capped, &small)],
        [Mode::Eager, Mode::Lazy, Mode::Lazy]
    );
    let is_spooled = |loader: &Loader| loader.read(&small[..], "pipe").unwrap().is_spooled();
    assert_eq!([&raw, &capped, &capped.clone().mode(Mode::Eager)].map(is_spooled), [false, true, false]);
}

#[test]
fn the_cap_that_an_error_names_is_enough() {
    for len in [100, 1000, 30_000] {
        let path = file("least.f32", bytes_of(&tones(len)));
        let bins = |cap| Config::new().bins(&Loader::new().max_memory(cap).open(&path)?, 3);
        let Some(Error::TooLittleMemory { needed, given: 64 }) = bins(64).unwrap_err().job_error() else {
            panic!()
        };
        assert!(bins(needed).is_ok() && bins(needed / 2).is_err(), "{len}");
    }
}

#[test]
fn eager_copies_and_the_others_do_not() {
    for (mode, is_copy) in
        [(Mode::Eager, true), (Mode::Mapped, false), (Mode::Lazy, false), (Mode::Streaming, false)]
    {
        let path = file("copy.s8", [64; 4]);
        let recording = Loader::new().mode(mode).open(&path).unwrap();
        std::io::Write::write_all(&mut std::fs::File::options().write(true).open(&path).unwrap(), &[32])
            .unwrap();
        assert_eq!((recording.mode(), reals(&recording, 0)[0]), (mode, if is_copy { 0.5 } else { 0.25 }));
        assert_eq!(recording.visit(Address).is_some(), matches!(mode, Mode::Eager | Mode::Mapped));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_mapped_view_lies_in_the_file() {
    let recording = Loader::new().mode(Mode::Mapped).open(file("view.wav", wav(1, 4, &[1, 2]))).unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let start =
        maps.lines().find(|line| line.ends_with("files-view.wav")).unwrap().split('-').next().unwrap();
    assert_eq!(recording.visit(Address), Some(usize::from_str_radix(start, 16).unwrap() + 44));
}

#[test]
fn lazy_reads_only_what_is_asked_for() {
    let progress = Progress::new();
    let recording =
        Loader::new().mode(Mode::Lazy).progress(&progress).open(file("part.cf32", vec![0; 1 << 20])).unwrap();
    let opening = progress.bytes_read();
    recording.read(70_000, &mut [Complex::ZERO; 100]).unwrap();
    assert!(opening <= 4096 && progress.bytes_read() == opening + 800);
    spectile::bins(&recording, 1).unwrap();
    assert!(progress.pass().is_some() && progress.bytes_read() > 1 << 20);
}

/// Notes its longest read, and how much it has given.
struct Watched<'a>(&'a [u8], &'a std::cell::Cell<(usize, usize)>);

impl Read for Watched<'_> {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        let (longest, given) = self.1.get();
        self.0.read(out).inspect(|count| self.1.set((longest.max(out.len()), given + count)))
    }
}

#[test]
fn frames_stream_through_a_ring_of_the_chosen_size() {
    let values: Vec<_> = (0..20_000).collect();
    let bytes = wav(2, u32::MAX, &values);
    for (len, hop) in [(100, 100), (100, 7), (100, 333), (1, 5000)] {
        let reads = std::cell::Cell::new((0, 0));
        let loader = Loader::new().mode(Mode::Streaming).ring_size(256);
        let live = loader.stream(Watched(&bytes, &reads), "pipe").unwrap().into_frames(1, len, hop).unwrap();
        let loaded =
            Loader::new().open_stream(file("frames.wav", &bytes)).unwrap().into_frames(1, len, hop).unwrap();
        let mut count = 0;
        for (live, loaded) in live.zip(loaded) {
            let start = count * hop;
            for frame in [live.unwrap(), loaded.unwrap()] {
                assert_eq!((frame.start(), frame.rate()), (start as u64, Some(8000.0)));
                assert!(
                    reals(&frame, 0)
                        .into_iter()
                        .eq((start..start + len).map(|t| (2 * t + 1) as f64 / 32768.0))
                );
            }
            assert!(reads.get().0 <= 256 && reads.get().1 <= 44 + 4 * (start + len) + 512);
            count += 1;
        }
        assert_eq!(count, (10_000 - len) / hop + 1);
    }
    let frames = |loader: Loader| loader.stream(&bytes[..], "pipe").unwrap().into_frames(0, 200, 1);
    assert_fails(frames(Loader::new().ring_size(256)), &["a frame takes 400 bytes"]);
    assert_fails(frames(Loader::new().max_memory(500)), &["at least 1200 bytes"]);
}

#[test]
fn a_file_cut_short_while_it_is_read_gives_an_error() {
    let path = file("cut.f32", bytes_of(&tones(1 << 21)));
    let recording = spectile::open(&path).unwrap();
    std::fs::File::options().write(true).open(&path).unwrap().set_len(5_000_000).unwrap();
    assert_fails(Config::new().peaks(&recording, 3), &["cut.f32", "cut short at byte 5000000"]);
    assert!(matches!(spectile::bins(&recording, 3), Err(Error::Unreadable { .. })));
}

#[test]
fn a_bad_sample_is_named_by_its_byte() {
    let mut samples = tones(10_000);
    samples[7777] = f32::INFINITY;
    let path = file("infinite.f32", bytes_of(&samples));
    for config in MODES.map(|mode| Config::new().mode(mode)) {
        assert_fails(config.peaks(&config.open(&path).unwrap(), 3), &["byte 31108", "sample 7777"]);
    }
}

#[test]
fn each_level_checks_what_it_says() {
    let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let (short, abc) = (file("short.wav", wav(1, 100, &[1, 2])), file("abc.s8", "abc"));
    for mode in MODES {
        let passes = |verify| {
            let loader = Loader::new().mode(mode).verify(verify);
            let with = |digest: &str| loader.clone().checksum(digest.parse().unwrap()).open(&abc).is_ok();
            let short = loader
                .open(&short)
                .is_ok_and(|part| part.frames() == 2 && part.header().warnings().len() == 1);
            [
                with(sha256) && with("MD5:900150983cd24fb0d6963f7d28e17f72"),
                with(&sha256.replace('b', "c")),
                short,
            ]
        };
        assert_eq!(passes(Verify::Skip), [true, true, true]);
        assert_eq!(passes(Verify::Checksum), [true, false, true]);
        assert_eq!(passes(Verify::Standard), [true, false, false]);
    }
}

#[test]
fn a_digest_shares_the_pass_that_loads_the_file() {
    let (progress, digest) =
        (Progress::new(), "c036cbb7553a909f8b8877d4461924307f27ecb66cff928eeeafd569c3887e29");
    let loader = Loader::new().mode(Mode::Eager).checksum(digest.parse().unwrap()).progress(&progress);
    loader.open(file("once.s16", vec![0; 5 << 20])).unwrap();
    assert_eq!(progress.bytes_read(), 5 << 20);
}

#[test]
fn confirmation_passes_true_results_and_refuses_false_ones() {
    let recording = spectile::open(file("confirm.f32", bytes_of(&tones(10_001)))).unwrap();
    for k in [3, 200] {
        let mut bins = spectile::bins(&recording, k).unwrap().list;
        recording.confirm_bins(&bins, 0.0).unwrap();
        bins[2].value *= 1.0001;
        assert_eq!(
            recording.confirm_bins(&bins, 0.0).unwrap_err().job_error(),
            Some(Error::Unconfirmed { place: 2 })
        );
    }
    for window in ["hann", "rectangular", "hamming", "blackman", "flat-top", "kaiser"]
        .map(|name| name.parse::<Window>().unwrap())
    {
        let peaks = spectile::peaks(&recording, Peaks::top(3).window(window).rate(100.0)).unwrap().list;
        let confirm = |peak| recording.confirm_peaks(&[peaks[0], peak], window, Some(100.0), 0.0);
        let peak = peaks[1];
        confirm(peak).unwrap();
        let (amplitude, phase, frequency) = (1.2 * peak.amplitude, peak.phase + 0.2, peak.frequency + 0.0015);
        for wrong in [Peak { amplitude, ..peak }, Peak { phase, ..peak }, Peak { frequency, ..peak }] {
            assert_fails(confirm(wrong), &["could not be confirmed"]);
        }
    }
}
