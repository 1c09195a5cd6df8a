//! The ring buffer, against the stream that was pushed into it.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use spectile::{Error, Ring};

#[derive(Clone, Debug)]
enum Step {
    Push(usize),
    Take(usize),
    Gap(u64),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![8 => (0..40usize).prop_map(Step::Push), 6 => (0..9usize).prop_map(Step::Take), 1 => (0..50u64).prop_map(Step::Gap)];
    prop::collection::vec(step, 0..60)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(2027), failure_persistence: None, cases: 2000, ..Config::default() })]

    /// Each sample is its own place in the stream, so a splice would show.
    #[test]
    fn every_frame_is_given_whole_or_reported_lost(frame_len in 1..20usize, hop in 1..30usize, spare in 0..50usize, steps in steps()) {
        let mut ring = Ring::new(vec![u64::MAX; frame_len + spare], frame_len, hop).unwrap();
        let (mut pushed, mut next_start) = (0_u64, 0);
        for step in steps {
            match step {
                Step::Push(len) => {
                    let fits = pushed + len as u64 <= next_start + (frame_len + spare) as u64;
                    prop_assert_eq!(ring.room() >= len, fits);
                    let outcome = ring.push(&(pushed..).take(len).collect::<Vec<_>>());
                    prop_assert_eq!(outcome.is_ok(), fits);
                    pushed += len as u64;
                    if let Err(overrun) = outcome {
                        next_start += (overrun.frames * hop) as u64;
                        prop_assert!(pushed + hop as u64 > next_start + (frame_len + spare) as u64, "it dropped more than it had to");
                    }
                }
                Step::Take(count) => for _ in 0..count {
                    let is_due = next_start + frame_len as u64 <= pushed;
                    let expected = is_due.then(|| (next_start, (next_start..).take(frame_len).collect::<Vec<_>>()));
                    prop_assert_eq!(ring.next_frame().map(|frame| (frame.start, frame.samples.to_vec())), expected);
                    next_start += if is_due { hop as u64 } else { 0 };
                },
                Step::Gap(lost) => {
                    ring.gap(lost);
                    pushed += lost;
                    next_start = pushed;
                }
            }
        }
    }
}

#[test]
fn bad_settings_are_errors() {
    assert!(matches!(Ring::new([0_u8; 4], 0, 1), Err(Error::BadSetting { .. })));
    assert!(matches!(Ring::new([0_u8; 4], 1, 0), Err(Error::BadSetting { .. })));
    assert_eq!(Ring::new([0_i16; 4], 5, 1).unwrap_err(), Error::TooLittleMemory { needed: 10, given: 8 });
}
