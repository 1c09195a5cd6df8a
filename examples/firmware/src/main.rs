//! A vibration monitor. It takes an accelerometer's samples as DMA delivers them, and for each frame
//! logs the level and the strongest tones. It raises an alarm when a bearing's tone grows.

#![no_std]
#![no_main]

mod sensor;

use defmt::{info, warn};
use defmt_semihosting as _;
use sensor::{CHUNK, RATE, Sensor};
use spectile::reduce::{AllStats, Reducer};
use spectile::{Error, FixedPlan, Frame, Peaks, Ring, Scratch, const_plan};
#[cfg(target_arch = "arm")]
use {cortex_m as _, cortex_m_rt::entry};
#[cfg(target_arch = "riscv32")]
use {riscv as _, riscv_rt::entry};

const FRAME: usize = 1024;
const HOP: usize = FRAME / 2;
/// Where this machine's bearing sings, in Hz, and how many counts of it are too many.
const BEARING: core::ops::Range<f64> = 165.0..180.0;
const ALARM_COUNTS: f64 = 100.0;

/// Over its cap, this would not compile.
const FLOATS: FixedPlan<u16, Peaks> =
    const_plan!(FixedPlan::peaks(FRAME, Peaks::top(3).rate(RATE).min_amplitude(10.0), 6 * 1024));
const PLAN: FixedPlan<u16, Peaks> = if cfg!(target_abi = "eabihf") { FLOATS } else { FLOATS.fixed_point() };

#[entry]
fn main() -> ! {
    let (mut sensor, mut chunk) = (Sensor::new(), [0; CHUNK]);
    let (mut storage, mut scratch) = ([0; FRAME + CHUNK], Scratch::<{ PLAN.scratch_bytes() }>::new());
    let mut ring = defmt::unwrap!(Ring::new(&mut storage, FRAME, HOP));
    info!("{} bytes of scratch; passes a frame, at most: {}", scratch.len(), PLAN.most_passes());

    while let Some(lost) = sensor.read(&mut chunk) {
        if lost > 0 {
            warn!("the sensor lost {} samples", lost);
            ring.gap(lost);
        }
        if let Err(overrun) = ring.push(&chunk) {
            warn!("{}", overrun);
        }
        while let Some(frame) = ring.next_frame() {
            defmt::unwrap!(inspect(frame, &mut scratch));
        }
    }
    semihosting::process::exit(0)
}

fn inspect(frame: Frame<'_, u16>, scratch: &mut [u8]) -> Result<(), Error> {
    let stats = Reducer::new().all(frame.samples, AllStats)?;
    info!(
        "from sample {}: {} counts RMS, {} peak to peak",
        frame.start,
        stats.std_dev as f32,
        stats.max - stats.min
    );
    for peak in &PLAN.run(frame.samples, scratch)?.to_heapless::<3>() {
        let (hz, counts) = (peak.frequency as f32, peak.amplitude as f32);
        if BEARING.contains(&peak.frequency) && peak.amplitude > ALARM_COUNTS {
            warn!("  ALARM: {} Hz, {} counts", hz, counts);
        } else {
            info!("  {} Hz, {} counts", hz, counts);
        }
    }
    Ok(())
}
