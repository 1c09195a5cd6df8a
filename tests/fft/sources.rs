//! Signals that core reads from a `SampleSource`.

use spectile::{Bins, Error, Peaks, SampleSource, SourceError, SourcePlan};

use crate::compact::{Core, assert_same_peaks};
use crate::conformance::Rig;
use crate::oracle::{assert_bins, assert_peaks};
use crate::signals::{Shape, Signal, Tone};

/// Samples on a card that fails at one of its reads.
struct Card<'a> {
    samples: &'a [i16],
    reads: usize,
    samples_read: usize,
    fails_at: usize,
}

impl SampleSource for Card<'_> {
    type Sample = i16;
    type Error = &'static str;

    fn samples(&self) -> usize {
        self.samples.len()
    }

    fn read(&mut self, start: usize, out: &mut [i16]) -> Result<(), &'static str> {
        (self.reads, self.samples_read) = (self.reads + 1, self.samples_read + out.len());
        assert!(self.reads <= self.fails_at, "it was read after it failed");
        out.copy_from_slice(&self.samples[start..][..out.len()]);
        if self.reads == self.fails_at { Err("bad sector") } else { Ok(()) }
    }
}

#[test]
fn a_million_samples_give_their_peaks_in_64_kilobytes() {
    const LEN: usize = 1 << 20;
    const PLAN: SourcePlan<i16, Peaks> = spectile::const_plan!(SourcePlan::peaks(LEN, Peaks::top(5), 61_000));
    let tones: Vec<Tone> =
        (1..=5).map(f64::from).map(|i| (i * 91_234.56 - 7.0 * i * i, 6000.0 / i, i)).collect();
    let samples = Signal::tones(LEN, &tones).noisy(1000.0, 1).to();
    let (mut card, mut scratch) = (
        Card { samples: &samples, reads: 0, samples_read: 0, fails_at: usize::MAX },
        vec![0; PLAN.scratch_bytes()],
    );
    let found = PLAN.run(&mut card, &mut scratch).unwrap();
    println!("{:?}, {} reads, of at most {} passes", found.report, card.reads, PLAN.most_passes());
    assert_peaks(LEN, &tones, &found, (0.005, 0.005, 0.02), "");
    assert!(found.report.passes <= 6, "{:?}", found.report);
}

#[test]
fn a_source_gives_what_a_slice_gives_or_its_error() {
    for (len, times) in [(1, 1), (1000, 1), (4096, 2), (4096, 100), (6000, 1), (20_000, 3)] {
        let samples = Shape::Tones.signal(len, 2).scaled(1000.0).to::<i16>();
        let card = |fails_at| Card { samples: &samples, reads: 0, samples_read: 0, fails_at };
        let least = SourcePlan::<i16, _>::bins(len, Bins::top(7), usize::MAX).unwrap().least_scratch_bytes();
        let bins = SourcePlan::bins(len, Bins::top(7), least * times).unwrap();
        assert_bins(&samples, 7, &bins.run(&mut card(usize::MAX), &mut vec![0; least * times]).unwrap(), "");

        let least =
            SourcePlan::<i16, _>::peaks(len, Peaks::top(7), usize::MAX).unwrap().least_scratch_bytes();
        let (floats, scratch) =
            (SourcePlan::peaks(len, Peaks::top(7), least * times).unwrap(), &mut vec![0; least * times]);
        for plan in [floats, floats.fixed_point()] {
            let mut whole = card(usize::MAX);
            assert_same_peaks(
                len,
                &Core::Vectors.peaks(&samples, 7.into()).unwrap(),
                &plan.run(&mut whole, scratch).unwrap(),
                0.02,
            );
            assert!(whole.samples_read <= (plan.most_passes() + 1) * len);
            for fails_at in [1, whole.reads.div_ceil(2), whole.reads] {
                assert_eq!(
                    plan.run(&mut card(fails_at), scratch).unwrap_err(),
                    SourceError::Read("bad sector")
                );
            }
        }
        let error = SourceError::Job(Error::WrongLength { planned: len, given: 0 });
        assert_eq!(
            floats
                .run(&mut Card { samples: &[], reads: 0, samples_read: 0, fails_at: 0 }, scratch)
                .unwrap_err(),
            error
        );
    }
}
