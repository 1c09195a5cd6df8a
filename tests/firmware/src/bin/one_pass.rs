//! Streams windows of 2^20 samples through the one-pass mode, and checks its answers.
//! Its scratch and its stack together must fit in 16 KB.

#![cfg_attr(target_os = "none", no_std, no_main)]
#![cfg(target_os = "none")]

use spectile::{OnePass, OnePassError, Peaks, Scratch, const_plan};

const LEN: usize = 1 << 20;
const PLAN: OnePass<i16, Peaks> = const_plan!(OnePass::peaks(LEN, Peaks::top(5), 9 * 1024));
static mut SCRATCH: Scratch<{ PLAN.scratch_bytes() }> = Scratch::new();

/// Each tone's step, in 2^-32 turn a sample, and its amplitude.
const TONES: [(u32, i32); 3] = [(53_687_091, 900), (901_234_567, 400), (1_717_986_918, 100)];

/// A sine of amplitude 2^14, to a part in 5000, with no floating point.
fn sine(phase: u32) -> i32 {
    let folded = if (phase ^ phase << 1) >> 31 == 0 { phase } else { (1_u32 << 31).wrapping_sub(phase) };
    let x = folded as i32 >> 16;
    let square = (x * x) >> 14;
    (x * (25_728 - ((square * (10_518 - ((square * 1177) >> 14))) >> 14))) >> 14
}

/// The tones on an offset, in noise.
fn sample(time: u32, noise: &mut u32) -> i16 {
    *noise = noise.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
    let tones: i32 = TONES.iter().map(|&(step, amplitude)| amplitude * sine(step.wrapping_mul(time))).sum();
    (2048 + (tones >> 14) + (*noise >> 28) as i32) as i16
}

fn window(scratch: &mut [u8], burst: core::ops::Range<u32>) -> Result<(), OnePassError> {
    let (mut listener, mut noise) = (PLAN.start(1, scratch)?, 0);
    let mut pushing = 0;
    for first in (0..LEN as u32).step_by(64) {
        let block: [i16; 64] = core::array::from_fn(|at| match first + at as u32 {
            time if burst.contains(&time) => i16::MAX,
            time => sample(time, &mut noise),
        });
        // Measuring is slow, so one block stands for many.
        if first % (64 * 127) == 0 {
            pushing += u64::from(spectile_board::measure(&mut || _ = listener.push(&block)).ticks) * 127;
        } else {
            listener.push(&block);
        }
    }
    let (mut listener, mut outcome) = (Some(listener), Err(OnePassError::NotSparse));
    let cost = spectile_board::measure(&mut || outcome = listener.take().expect("it runs once").finish());
    let (ticks, bytes) = ([pushing, cost.ticks.into()], [PLAN.scratch_bytes(), cost.stack_bytes as usize]);
    semihosting::println!("ticks to push and to finish: {ticks:?}; bytes of scratch and stack: {bytes:?}");
    assert!(bytes[0] + bytes[1] <= 16 * 1024);
    let found = outcome?;
    assert_eq!(found.len(), TONES.len());
    for (peak, (step, amplitude)) in found.iter().zip(TONES) {
        assert!((peak.frequency - f64::from(step) / 4_294_967_296.0).abs() <= peak.bound.frequency);
        assert!((peak.amplitude - f64::from(amplitude)).abs() <= peak.bound.amplitude);
        assert!(peak.bound.amplitude < 5.0 && peak.bound.frequency * (LEN as f64) < 0.1);
    }
    Ok(())
}

#[spectile_board::entry]
fn main() -> ! {
    // SAFETY: nothing else refers to it.
    let scratch = unsafe { &mut *(&raw mut SCRATCH).cast::<[u8; PLAN.scratch_bytes()]>() };
    assert_eq!(window(scratch, 0..0), Ok(()));
    assert_eq!(window(scratch, 700_000..700_020), Err(OnePassError::NotSparse));
    semihosting::println!("one pass: three tones found, and a burst refused");
    spectile_board::exit(0)
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    semihosting::eprintln!("{info}");
    spectile_board::exit(101)
}
