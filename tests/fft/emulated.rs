//! The conformance suite on another target, which `tests/run firmware` and `tests/run wasm` emulate.
//! The target runs the jobs, and the oracle stays here.

#[path = "../firmware/src/protocol.rs"]
mod protocol;

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use bytemuck::Pod;
use protocol::{Reply, Request};
use spectile::{Bin, Complex, Error, Found, Peak, Peaks, Report, Sample};

use crate::compact::{Core, assert_fixed_point_bins, check_fixed_point_peaks, is_smooth};
use crate::conformance::{Rig, run_suite};
use crate::oracle::assert_peaks;
use crate::signals::{Shape, Signal, TestSample};
use crate::with_sample_types;

/// The most stack that docs/firmware.md allows a run: in `f32` or fixed point, in `f64`, and a reduction.
const STACK_BYTES: [u32; 3] = [2900, 4400, 2000];

struct Target {
    child: RefCell<Child>,
    longest: usize,
    lanes: u32,
    /// The cap, as a multiple of the least, or 0 for an ample one.
    cap: Cell<u32>,
    stack_bytes: Cell<[u32; 3]>,
}

impl Target {
    /// `SPECTILE_TARGET` holds the longest signal, the lanes that a vector must have, and a command.
    fn start() -> Self {
        let setting = std::env::var("SPECTILE_TARGET").expect("SPECTILE_TARGET must be set");
        let words: Vec<_> = setting.lines().collect();
        let child = Command::new(words[2])
            .args(&words[3..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (longest, lanes) = (words[0].parse().unwrap(), words[1].parse().unwrap());
        Self { child: child.into(), longest, lanes, cap: 0.into(), stack_bytes: Cell::default() }
    }

    fn ask<S: Sample, Item: Pod>(&self, request: Request, samples: &[S]) -> Result<Found<Vec<Item>>, Error> {
        macro_rules! ids {
            ($($sample:ty),*) => { [$(TypeId::of::<$sample>()),*] };
        }
        let sample_type =
            with_sample_types!(ids).iter().position(|&id| id == TypeId::of::<S>()).unwrap() as u32;
        let request = Request { sample_type, len: samples.len() as u32, cap: self.cap.get(), ..request };
        let (Child { stdin: Some(input), stdout: Some(output), .. }, mut reply) =
            (&mut *self.child.borrow_mut(), Reply::default())
        else {
            unreachable!()
        };
        input.write_all(&[bytemuck::bytes_of(&request), bytemuck::cast_slice(samples)].concat()).unwrap();
        output
            .read_exact(bytemuck::bytes_of_mut(&mut reply))
            .unwrap_or_else(|_| panic!("no reply to {request:?}"));
        assert_eq!(reply.lanes, self.lanes);

        let kind = if request.job == protocol::REDUCTIONS { 2 } else { size_of::<S::Real>() / 8 };
        let mut most = self.stack_bytes.get();
        most[kind] = most[kind].max(reply.stack_bytes);
        self.stack_bytes.set(most);
        let count = reply.count as usize;
        match reply.status {
            protocol::DONE => (),
            protocol::EMPTY => return Err(Error::Empty),
            protocol::NOT_FINITE => return Err(Error::NotFinite { index: count }),
            protocol::UNSUPPORTED_LENGTH => return Err(Error::UnsupportedLength { len: count }),
            status => panic!("{status} is no status"),
        }
        let mut list = vec![Item::zeroed(); count];
        output.read_exact(bytemuck::cast_slice_mut(&mut list)).unwrap();
        // A report cannot be made from outside, so one is borrowed.
        let mut report: Report = Core::Whole.bins(&[0.0_f32], 0)?.report;
        report.samples_read = reply.samples_read as usize;
        Ok(Found { list, report })
    }

    /// Jobs have no public fields, so the request is found by trying.
    fn peaks_as<S: Sample>(&self, kind: u32, samples: &[S], job: Peaks) -> Result<Found<Vec<Peak>>, Error> {
        let settings =
            (0..=10).flat_map(|k| (0..6).flat_map(move |window| [0, 1000].map(|rate| (k, window, rate))));
        let mut requests =
            settings.map(|(k, window, rate)| Request { job: kind, k, window, rate, ..Request::default() });
        self.ask(requests.find(|request| request.peaks() == job).unwrap(), samples)
    }

    /// The limit of a 32-bit target. The boards have too little memory for it.
    fn check_the_longest_signal(&self) {
        const LEN: usize = 1 << 24;
        let tones = [(8_000_001.0, 100.0, 1.0)];
        let samples = Signal::tones(LEN, &tones).to::<i8>();
        self.cap.set(8);
        let bin = self.bins(&samples, 1).unwrap()[0];
        assert!(bin.index == 8_000_001 && (bin.value.norm() / LEN as f32 - 50.0).abs() < 0.1, "{bin}");
        assert_peaks(LEN, &tones, &self.peaks(&samples, Peaks::top(1)).unwrap(), (0.01, 0.002, 0.02), "");
    }

    fn check_reductions<S: TestSample>(&self, scale: f64, offset: f64) {
        for (rows, columns) in [(1, 1), (3, 7), (100, 3), (64, 64), (97, 101)] {
            let signal = Shape::Tones.signal(rows * columns, 5).scaled(scale).plus(|_| offset.into());
            let samples = signal.to::<S>();
            let found = self
                .ask::<S, f64>(
                    Request { job: protocol::REDUCTIONS, k: rows as u32, ..Request::default() },
                    &samples,
                )
                .unwrap();
            let x: Vec<f64> = samples.iter().map(|sample| sample.exact().re).collect();
            let (n, sum, size) =
                (x.len() as f64, x.iter().sum::<f64>(), x.iter().map(|x| x.abs()).sum::<f64>());
            let variance = x.iter().map(|x| (x - sum / n).powi(2)).sum::<f64>() / n;
            let rms = (x.iter().map(|x| x * x).sum::<f64>() / n).sqrt();
            let first = |x: &[f64], sign: f64| {
                (0..x.len())
                    .rev()
                    .max_by(|&a, &b| (sign * x[a]).partial_cmp(&(sign * x[b])).unwrap())
                    .unwrap()
            };
            let (argmin, argmax) = (first(&x, -1.0), first(&x, 1.0));
            let mut expected = vec![
                (sum, 1e-6 * size),
                (sum / n, 1e-6 * size / n),
                (variance, 1e-4 * variance),
                (rms, 1e-5 * rms),
            ];
            expected.extend([x[argmin], x[argmax], argmin as f64, argmax as f64].map(|value| (value, 0.0)));
            let column = |column: usize| x.iter().skip(column).step_by(columns);
            expected.extend(
                (0..columns).map(|c| (column(c).sum(), 1e-6 * column(c).map(|x| x.abs()).sum::<f64>())),
            );
            expected.extend(x.chunks(columns).map(|row| (first(row, 1.0) as f64, 0.0)));
            assert_eq!(found.len(), expected.len());
            for (place, (found, (value, error))) in found.iter().zip(expected).enumerate() {
                assert!(
                    (found - value).abs() <= error,
                    "result {place} of {rows} × {columns} is {found}, not {value}"
                );
            }
        }
    }
}

impl Rig for Target {
    fn takes_bins(&self, len: usize) -> bool {
        is_smooth(len)
    }

    fn longest(&self) -> usize {
        self.longest
    }

    fn bins<S: Sample>(&self, samples: &[S], k: usize) -> Result<Found<Vec<Bin<S::Real>>>, Error> {
        self.ask(
            Request { job: protocol::BINS, k: k.try_into().unwrap_or(u32::MAX), ..Request::default() },
            samples,
        )
    }

    fn peaks<S: Sample>(&self, samples: &[S], job: Peaks) -> Result<Found<Vec<Peak>>, Error> {
        self.peaks_as(protocol::PEAKS, samples, job)
    }
}

#[test]
#[ignore = "it needs an emulator: tests/run firmware and tests/run wasm start it"]
fn an_emulated_target_conforms() {
    let target = Target::start();
    for cap in [0, 2] {
        target.cap.set(cap);
        run_suite(&target);
        check_fixed_point_peaks(|samples, job| {
            target.peaks_as(protocol::FIXED_POINT_PEAKS, samples, job).unwrap().list
        });
        for (shape, len) in Shape::ALL.into_iter().zip([1024, 1000, 4096].into_iter().cycle()) {
            let (samples, job) =
                (shape.signal(len, 9).scaled(3000.0).to::<i16>(), protocol::FIXED_POINT_BINS);
            assert_fixed_point_bins(
                &samples,
                10,
                &target.ask(Request { job, k: 10, ..Request::default() }, &samples).unwrap(),
            );
        }
    }
    if target.longest > 1 << 16 {
        target.check_the_longest_signal();
    }
    target.check_reductions::<i16>(9000.0, 0.0);
    target.check_reductions::<u16>(9000.0, 50_000.0);
    target.check_reductions::<u8>(3.0, 128.0);
    target.check_reductions::<f32>(0.5, 10_000.0);
    target.check_reductions::<f32>(1e-3, 0.0);

    let (used, mut child) = (target.stack_bytes.get(), target.child.into_inner());
    drop(child.stdin.take());
    assert!(child.wait().unwrap().success());
    println!("most stack, in bytes: {used:?}");
    assert!(used.iter().zip(STACK_BYTES).all(|(&used, stated)| used <= stated), "{used:?}");
}
