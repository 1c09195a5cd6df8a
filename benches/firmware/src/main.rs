//! One job, chosen at compile time, so that the program's size is that job's.
//! It reads signals from the console, and for each writes the cost and the result.

#![no_std]
#![no_main]

mod ours;
mod peers;

use core::hint::black_box;

use spectile_board::{entry, exit, measure, read, send};

const fn setting(text: Option<&str>, default: usize) -> usize {
    let Some(text) = text else { return default };
    let Ok(value) = usize::from_str_radix(text, 10) else { panic!("a setting is not a number") };
    value
}

const JOB: &str = match option_env!("JOB") {
    Some(job) => job,
    None => "nothing",
};
const LEN: usize = setting(option_env!("LEN"), 4096);
const CAP: usize = setting(option_env!("CAP"), 5120);
const LEAST_AMPLITUDE: usize = setting(option_env!("LEAST"), 0);

/// Takes the result as `f32`s, outside the count: frequencies and amplitudes, or statistics.
type Report<'a> = &'a mut [f32; 10];

/// What a job says of itself.
struct Outcome {
    cost: spectile_board::Cost,
    buffer_bytes: usize,
    passes: usize,
}

#[entry]
fn main() -> ! {
    let job: fn(&[i16; LEN], Report<'_>) -> Outcome = const {
        match JOB.as_bytes() {
            b"floats" => ours::floats,
            b"fixed-point" => ours::fixed_point,
            b"source" => ours::source,
            b"stats" => ours::stats,
            b"stats-f32" => ours::float_stats,
            b"microfft" => peers::microfft,
            b"cmsis" => peers::cmsis,
            b"cmsis-q15" => peers::cmsis_q15,
            b"cmsis-stats" => peers::cmsis_stats,
            b"cmsis-stats-f32" => peers::cmsis_float_stats,
            _ => |_, _| Outcome { cost: measure(&mut || ()), buffer_bytes: 0, passes: 0 },
        }
    };
    // A long signal is beyond the memory map, in RAM that the M4F board has.
    let address = if LEN > 4096 { 0x2100_0000 } else { 0x2008_0000 };
    // SAFETY: nothing else uses that memory.
    let samples = unsafe { &mut *(address as *mut [i16; LEN]) };
    loop {
        read(bytemuck::must_cast_slice_mut(samples));
        let mut report = [0.0; 10];
        let outcome = job(black_box(samples), &mut report);
        send(outcome.cost);
        send([outcome.buffer_bytes as u32, outcome.passes as u32]);
        send(report);
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    exit(101)
}
