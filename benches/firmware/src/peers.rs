//! The same jobs on CMSIS-DSP and microfft, written for speed: the mean and the window are applied in one
//! loop, and the search for maxima looks twice only at a bin that beats the fifth best.
//! They do less than Spectile: they give no phase or noise level, and cannot tell a tone from noise.

use core::ffi::c_void;
use core::mem::MaybeUninit;

use microfft::Complex32;
use spectile_board::measure;

use crate::{LEN, Outcome, Report};

/// Their windows are tables, so they are built only for the lengths that they take.
const HALF: usize = LEN / 2;
static HANN: [f32; HALF] = include!(concat!(env!("OUT_DIR"), "/hann.rs"));
static HANN_Q15: [i16; HALF] = {
    let (mut weights, mut t) = ([0; HALF], 0);
    while t < HALF && LEN <= 4096 {
        weights[t] = (HANN[t] * 32_767.0 + 0.5) as i16;
        t += 1;
    }
    weights
};

unsafe extern "C" {
    fn arm_rfft_fast_init_256_f32(instance: *mut c_void);
    fn arm_rfft_fast_init_1024_f32(instance: *mut c_void);
    fn arm_rfft_fast_init_4096_f32(instance: *mut c_void);
    fn arm_rfft_fast_f32(instance: *const c_void, input: *mut f32, output: *mut f32, inverse: u8);
    fn arm_rfft_init_1024_q15(instance: *mut c_void, inverse: u32, reverse_bits: u32);
    fn arm_rfft_q15(instance: *const c_void, input: *mut i16, output: *mut i16);
    fn arm_mean_q15(input: *const i16, len: u32, out: &mut i16);
    fn arm_std_q15(input: *const i16, len: u32, out: &mut i16);
    fn arm_rms_q15(input: *const i16, len: u32, out: &mut i16);
    fn arm_min_q15(input: *const i16, len: u32, out: &mut i16, index: &mut u32);
    fn arm_max_q15(input: *const i16, len: u32, out: &mut i16, index: &mut u32);
    fn arm_mean_f32(input: *const f32, len: u32, out: &mut f32);
    fn arm_std_f32(input: *const f32, len: u32, out: &mut f32);
    fn arm_rms_f32(input: *const f32, len: u32, out: &mut f32);
    fn arm_min_f32(input: *const f32, len: u32, out: &mut f32, index: &mut u32);
    fn arm_max_f32(input: *const f32, len: u32, out: &mut f32, index: &mut u32);
}

/// Room for any of CMSIS-DSP's instances.
type Instance = MaybeUninit<[usize; 8]>;

#[inline(always)]
fn load<W: Copy, T>(
    samples: &[i16; LEN],
    window: &[W; HALF],
    out: &mut [T; LEN],
    weigh: impl Fn(i32, W) -> T,
) {
    let mean = samples.iter().map(|&sample| i32::from(sample)).sum::<i32>() / LEN as i32;
    for (t, &weight) in window.iter().enumerate() {
        for t in [t, LEN - 1 - t] {
            out[t] = weigh(i32::from(samples[t]) - mean, weight);
        }
    }
}

/// The five strongest maxima.
#[inline(always)]
fn maxima<P: Copy + PartialOrd + Default>(power: impl Fn(usize) -> P) -> [(P, usize); 5] {
    let mut best = [(P::default(), 1); 5];
    let mut least = P::default();
    for bin in 2..HALF - 1 {
        let here = power(bin);
        if here > least && here > power(bin - 1) && here >= power(bin + 1) {
            let mut place = 4;
            while place > 0 && best[place - 1].0 < here {
                best[place] = best[place - 1];
                place -= 1;
            }
            best[place] = (here, bin);
            least = best[4].0;
        }
    }
    best
}

#[inline(always)]
fn read_peaks(bins: &[Complex32], report: Report<'_>) {
    let bins = &bins[..HALF];
    // A rough root, and one of Newton's steps.
    let size = |bin: usize| {
        let (power, rough) = (bins[bin].norm_sqr(), micromath::F32Ext::sqrt(bins[bin].norm_sqr()));
        0.5 * (rough + power / rough)
    };
    for (pair, (_, bin)) in report.as_chunks_mut().0.iter_mut().zip(maxima(|bin| bins[bin].norm_sqr())) {
        let (below, middle, above) = (size(bin - 1), size(bin), size(bin + 1));
        let offset = 2.0 * (above - below) / (below + 2.0 * middle + above);
        *pair =
            [(bin as f32 + offset) / LEN as f32, middle * (1.0 + 0.7 * offset * offset) * (4.0 / LEN as f32)];
    }
}

pub fn microfft(samples: &[i16; LEN], report: Report<'_>) -> Outcome {
    let mut buffer = [0.0; LEN];
    let cost = measure(&mut || {
        load(samples, &HANN, &mut buffer, |sample, weight| sample as f32 * weight);
        let buffer = buffer.as_mut_slice();
        match LEN {
            256 => read_peaks(microfft::real::rfft_256(buffer.try_into().unwrap()), report),
            1024 => read_peaks(microfft::real::rfft_1024(buffer.try_into().unwrap()), report),
            _ => read_peaks(microfft::real::rfft_4096(buffer.try_into().unwrap()), report),
        }
    });
    Outcome { cost, buffer_bytes: size_of_val(&buffer), passes: 1 }
}

pub fn cmsis(samples: &[i16; LEN], report: Report<'_>) -> Outcome {
    let (mut buffer, mut bins, mut instance) = ([0.0; LEN], [Complex32::ZERO; HALF], Instance::uninit());
    let instance = instance.as_mut_ptr().cast();
    // SAFETY: the instance has room, and the buffers have the instance's length.
    let cost = unsafe {
        match LEN {
            256 => arm_rfft_fast_init_256_f32(instance),
            1024 => arm_rfft_fast_init_1024_f32(instance),
            _ => arm_rfft_fast_init_4096_f32(instance),
        }
        measure(&mut || {
            load(samples, &HANN, &mut buffer, |sample, weight| sample as f32 * weight);
            arm_rfft_fast_f32(instance, buffer.as_mut_ptr(), bins.as_mut_ptr().cast(), 0);
            read_peaks(&bins, report);
        })
    };
    Outcome { cost, buffer_bytes: size_of_val(&buffer) + size_of_val(&bins), passes: 1 }
}

/// With no FPU, the peaks too are read in integers.
pub fn cmsis_q15(samples: &[i16; LEN], report: Report<'_>) -> Outcome {
    assert_eq!(LEN, 1024);
    let (mut buffer, mut bins, mut instance) = ([0; LEN], [[0_i16; 2]; LEN], Instance::uninit());
    let (instance, mut peaks) = (instance.as_mut_ptr().cast(), [[0; 2]; 5]);
    // SAFETY: as in `cmsis`. This transform writes both halves of the spectrum.
    let cost = unsafe {
        arm_rfft_init_1024_q15(instance, 0, 1);
        measure(&mut || {
            load(samples, &HANN_Q15, &mut buffer, |sample, weight| {
                ((sample * i32::from(weight)) >> 15) as i16
            });
            arm_rfft_q15(instance, buffer.as_mut_ptr(), bins.as_mut_ptr().cast());
            let power = |bin: usize| bins[bin].map(|part| i32::from(part).pow(2) as u32).iter().sum::<u32>();
            for (peak, (_, bin)) in peaks.iter_mut().zip(maxima(power)) {
                let [below, middle, above] = [bin - 1, bin, bin + 1].map(|bin| power(bin).isqrt() as i32);
                let offset = 512 * (above - below) / (below + 2 * middle + above).max(1);
                *peak = [256 * bin as i32 + offset, 4 * middle + ((middle * (offset * offset / 23)) >> 10)];
            }
        })
    };
    // Whole numbers as floats, with no library code that would count as the job's.
    let float = |value: i32, twos: u32| {
        (value as u32)
            .checked_ilog2()
            .map_or(0, |top| ((126 + top - twos) << 23) + ((value as u32) << (23 - top)))
    };
    for (pair, [position, amplitude]) in report.as_chunks_mut().0.iter_mut().zip(peaks) {
        *pair = [float(position, 18), float(amplitude, 0)].map(f32::from_bits);
    }
    Outcome { cost, buffer_bytes: size_of_val(&buffer) + size_of_val(&bins), passes: 1 }
}

macro_rules! stats {
    ($name:ident, $type:ty, $mean:ident, $std:ident, $rms:ident, $min:ident, $max:ident) => {
        /// The five calls from which every one of Spectile's statistics follows.
        pub fn $name(samples: &[i16; LEN], report: Report<'_>) -> Outcome {
            let (samples, len) = (samples.map(<$type>::from), LEN as u32);
            let ([mut mean, mut deviation, mut rms, mut min, mut max], [mut argmin, mut argmax]) =
                ([<$type>::default(); 5], [0; 2]);
            // SAFETY: there are `len` samples.
            let cost = measure(&mut || unsafe {
                $mean(samples.as_ptr(), len, &mut mean);
                $std(samples.as_ptr(), len, &mut deviation);
                $rms(samples.as_ptr(), len, &mut rms);
                $min(samples.as_ptr(), len, &mut min, &mut argmin);
                $max(samples.as_ptr(), len, &mut max, &mut argmax);
            });
            report[..5].copy_from_slice(&[
                mean.into(),
                deviation.into(),
                rms.into(),
                argmin as f32,
                argmax as f32,
            ]);
            Outcome { cost, buffer_bytes: 0, passes: 5 }
        }
    };
}

stats!(cmsis_stats, i16, arm_mean_q15, arm_std_q15, arm_rms_q15, arm_min_q15, arm_max_q15);
stats!(cmsis_float_stats, f32, arm_mean_f32, arm_std_f32, arm_rms_f32, arm_min_f32, arm_max_f32);
