//! Follows the strongest tones in a stream of any length. `tracker.mjs` calls it.

use spectile::{FixedPlan, Level, Peak, Peaks, Ring};

/// The most samples in one push.
const CHUNK: usize = 4096;
const SCRATCH_CAP: usize = 32 << 20;

#[link(wasm_import_module = "tracker")]
unsafe extern "C" {
    /// Takes a frame's first sample, and its peaks, each of which is four `f64`s.
    fn report(start: f64, peaks: *const Peak, count: usize);
}

/// A plan, and the stream's latest samples.
pub struct Tracker {
    plan: FixedPlan<f32, Peaks>,
    scratch: Vec<u8>,
    ring: Ring<f32, Vec<f32>>,
    chunk: Vec<f32>,
}

/// A tracker of `k` tones in frames that overlap by half, or null if the settings are out of range.
#[unsafe(no_mangle)]
pub extern "C" fn tracker_new(rate: f64, frame_len: usize, k: usize) -> Option<Box<Tracker>> {
    let plan = FixedPlan::peaks(frame_len, Peaks::top(k).rate(rate), SCRATCH_CAP)
        .ok()
        .filter(|_| frame_len <= 1 << 22)?;
    let ring = Ring::new(vec![0.0; frame_len + CHUNK], frame_len, frame_len / 2).ok()?;
    Some(Box::new(Tracker { plan, scratch: vec![0; plan.scratch_bytes()], ring, chunk: vec![0.0; CHUNK] }))
}

/// Where the next samples go.
#[unsafe(no_mangle)]
pub extern "C" fn tracker_chunk(tracker: &mut Tracker) -> *mut f32 {
    tracker.chunk.as_mut_ptr()
}

/// Takes the chunk's first `len` samples, and reports each frame that they complete.
/// False if there were too many, or a frame had a sample that is not finite.
#[unsafe(no_mangle)]
pub extern "C" fn tracker_push(tracker: &mut Tracker, len: usize) -> bool {
    let Tracker { plan, scratch, ring, chunk } = tracker;
    let mut is_fine = chunk.get(..len).is_some_and(|chunk| ring.push(chunk).is_ok());
    while let Some(frame) = ring.next_frame() {
        match plan.run(frame.samples, scratch) {
            // SAFETY: it only reads the peaks.
            Ok(peaks) => unsafe { report(frame.start as f64, peaks.as_ptr(), peaks.len()) },
            Err(_) => is_fine = false,
        }
    }
    is_fine
}

/// How many samples one instruction works on: 4 with wasm SIMD.
#[unsafe(no_mangle)]
pub extern "C" fn lanes() -> usize {
    Level::baseline().lanes(size_of::<f32>())
}
