//! Links only if no firmware entry point can panic: the panic handler calls a function that does not
//! exist. There is no allocator either, so a path that allocated would not compile.

#![cfg_attr(target_os = "none", no_std, no_main)]
#![cfg(target_os = "none")]

use core::hint::black_box;

use spectile::reduce::Element;
use spectile::reduce::{AllStats, ArgMax, Dot, Max, Mean, Reducer, Reduction, Rms, SkipNan, StdDev, Sum};
use spectile::{Axis, Bins, Complex, FixedPlan, Peaks, Ring, Sample, SampleSource, SourcePlan, View, Window};
use spectile::{Job, const_plan, heapless};

/// Nothing is known of it, not even its length.
fn unknown<'a, T>() -> &'a mut [T] {
    black_box(&mut [])
}

struct Card;

impl SampleSource for Card {
    type Sample = u16;
    type Error = u8;

    fn samples(&self) -> usize {
        black_box(0)
    }

    fn read(&mut self, start: usize, out: &mut [u16]) -> Result<(), u8> {
        black_box((Ok(()), start, out)).0
    }
}

fn run<S: Sample, J: Job>(plan: &FixedPlan<S, J>) {
    black_box(black_box(plan).run(unknown::<S>(), unknown()).map(|found| found.to_heapless::<5>())).ok();
}

fn reduce<T: Element, R: Reduction<T>>(reduction: R) {
    let (reducer, mut results) = (Reducer::new(), heapless::Vec::<_, 8>::new());
    black_box(reducer.all(&*unknown::<T>(), reduction)).ok();
    if let Ok(view) = View::new(unknown::<T>(), &black_box([0, 0])) {
        black_box(reducer.all(view, reduction)).ok();
        black_box(reducer.axes_into_heapless(view, &[Axis(black_box(0))], reduction, &mut results)).ok();
        if let Ok(tiles) = view.partition(&black_box([0, 0])) {
            black_box(reducer.tiles_into_heapless(&tiles, reduction, &mut results)).ok();
        }
    }
    black_box(results);
}

#[spectile_board::entry]
fn main() -> ! {
    const PEAKS: FixedPlan<i16, Peaks> = const_plan!(FixedPlan::peaks(4096, Peaks::top(5), 4096));
    const BINS: FixedPlan<u16, Bins> = const_plan!(FixedPlan::bins(8 * 9 * 5 * 7 * 4, Bins::top(5), 8192));
    const JOB: Peaks = Peaks::top(3).window(Window::Kaiser { beta: 6.0 }).rate(1e3).band(5.0, 50.0);
    const SOURCE: SourcePlan<u16, Peaks> = const_plan!(SourcePlan::peaks(1 << 20, JOB, 60_000));
    run(&PEAKS);
    run(&const { PEAKS.fixed_point() });
    run(&BINS);
    run(&const { BINS.fixed_point() });
    run::<Complex<f32>, _>(&const_plan!(FixedPlan::peaks(1000, JOB, 16_384)));
    run::<f64, _>(&const_plan!(FixedPlan::peaks(300, JOB, 16_384)));
    run::<i32, _>(&const_plan!(FixedPlan::bins(256, Bins::top(5), 16_384)));
    black_box(black_box(&SOURCE).run(&mut Card, unknown())).ok();

    if let Ok(mut ring) = Ring::new(unknown::<i16>(), black_box(0), black_box(0)) {
        let ring = black_box(&mut ring);
        black_box(ring.push(unknown())).ok();
        black_box(ring.next_frame());
        ring.gap(black_box(0));
    }

    reduce::<i16, _>(AllStats);
    reduce::<u16, _>(AllStats);
    reduce::<f32, _>(AllStats);
    reduce::<i16, _>(Sum);
    reduce::<u16, _>(Mean);
    reduce::<u8, _>(Max);
    reduce::<i16, _>(Rms);
    reduce::<i32, _>(ArgMax);
    reduce::<f32, _>(SkipNan(StdDev));
    reduce::<i16, _>(Dot(&View::from(&*unknown())));

    // The script checks that the link does fail when there is a path.
    if option_env!("WITH_PANIC").is_some() {
        black_box(unknown::<u8>()[3]);
    }
    spectile_board::exit(0)
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        safe fn a_panic_is_reachable() -> !;
    }
    a_panic_is_reachable()
}
