//! A cap is never exceeded, and running a plan allocates nothing. A counting allocator is the judge.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use spectile::reduce::{self, AllStats};
use spectile::{Axis, Bins, Complex, Cpu, Job, Peaks, Sample, Threads, View};

struct Counting;

thread_local! {
    /// Allocations made, and bytes held now and at most, by this thread.
    static USE: Cell<(usize, isize, isize)> = const { Cell::new((0, 0, 0)) };
}

fn count(bytes: isize) {
    let (calls, held, most) = USE.get();
    USE.set((calls + usize::from(bytes > 0), held + bytes, most.max(held + bytes)));
}

// SAFETY: every request goes to the system allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: as above.
        unsafe { System.dealloc(address, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn check<S: Sample>(samples: &[S], job: impl Job) {
    let cpu = Cpu::new().threads(Threads::AtMost(1));
    let plan = cpu.plan::<S, _>(samples.len(), job).unwrap();
    let (least, ample) = (plan.least_scratch_bytes(), plan.ample_scratch_bytes());
    // The least cap takes thousands of passes over a long signal.
    let tight = if samples.len() < 5000 { least } else { least + (ample - least) / 16 };
    for cap in [tight, tight.midpoint(ample), ample] {
        USE.set((0, 0, 0));
        let mut plan = cpu.clone().max_memory(cap).plan(samples.len(), job).unwrap();
        let (calls, _, most) = USE.get();
        let case = format!("{job:?} with {plan:?}");
        // The shared tables have a few words of bookkeeping.
        assert!(
            most as usize <= plan.scratch_bytes() + 64 && plan.scratch_bytes() <= cap,
            "{case} held {most}"
        );
        let calls = calls.max(USE.get().0);
        let passes = plan.run(samples).unwrap().report.passes;
        assert_eq!(USE.get().0, calls, "{case} allocated");
        assert!(cap < ample || passes <= 2, "{case} took {passes} passes");
    }
}

#[test]
fn plans_keep_within_their_caps_and_runs_allocate_nothing() {
    let awkward = [1009, 1031, 2053, 4099, 11 * 13 * 17, 37 * 41, 65_537, 66_047, 108_420, 192_801];
    for len in (1..130).chain([1000, 4096, 3125, 7 * 7 * 7 * 7, 1 << 16, 100_000]).chain(awkward) {
        let noise = |t: usize| ((t * t * 7919 % 10_007) as f64).sin() + (0.3 * t as f64).cos();
        let real: Vec<f32> = (0..len).map(|t| noise(t) as f32).collect();
        let complex: Vec<_> = (0..len).map(|t| Complex::new(noise(t), noise(t + len))).collect();
        check(&real, Bins::top(10));
        check(&complex, Bins::top(len / 8));
        check(&real, Peaks::top(10));
        check(&complex, Peaks::top(3));
    }
}

#[test]
fn a_hundred_thousand_calls_leave_nothing_behind() {
    let samples: Vec<f32> = (0..400).map(|t| (0.3 * t as f32).sin()).collect();
    let call = |turn: usize| {
        let samples = &samples[..64 + turn % 331];
        match turn % 4 {
            0 => assert_eq!(spectile::bins(samples, 3).unwrap().len(), 3),
            1 => assert_eq!(spectile::peaks(samples, 1).unwrap().len(), 1),
            2 => assert!(reduce::axes(View::from(samples), &[Axis(0)], AllStats).is_ok()),
            _ => assert!(spectile::peaks(samples, Peaks::top(1).rate(-1.0)).is_err()),
        }
    };
    (0..2000).for_each(call);
    let (_, held, most) = USE.get();
    (0..100_000).for_each(call);
    assert_eq!((USE.get().1, USE.get().2), (held, most));
}
