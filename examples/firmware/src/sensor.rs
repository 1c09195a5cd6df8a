//! A synthetic signal, since an emulator has no accelerometer. On a board, put your ADC's DMA here.

use micromath::F32Ext;

pub const RATE: f64 = 2000.0;
/// The samples in one DMA transfer.
pub const CHUNK: usize = 128;

/// A 12-bit ADC on a pump: a shaft at 24.7 Hz, its second harmonic, and later a worn bearing.
pub struct Sensor {
    time: u32,
    noise: u32,
}

impl Sensor {
    pub fn new() -> Self {
        Self { time: 0, noise: 1 }
    }

    /// Fills `chunk`, and says how many samples were lost before it.
    pub fn read(&mut self, chunk: &mut [u16; CHUNK]) -> Option<u64> {
        // The bearing fails while a few transfers are lost.
        let lost = if self.time == 1536 { 3 * CHUNK as u32 } else { 0 };
        self.time += lost;
        for sample in chunk {
            let tone =
                |hz: f32| (core::f32::consts::TAU * (hz / RATE as f32 * self.time as f32).fract()).sin();
            let bearing = if self.time > 1536 { 150.0 } else { 20.0 };
            self.noise = self.noise.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            *sample = (2016.0 + 600.0 * tone(24.7) + 200.0 * tone(49.4) + bearing * tone(173.5)) as u16
                + (self.noise >> 26) as u16;
            self.time += 1;
        }
        (self.time <= 3456).then_some(lost.into())
    }
}
