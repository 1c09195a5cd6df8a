// Streams ten minutes of audio, 115 MB, through a WebAssembly module whose memory is capped at 64 MiB.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const [RATE, SECONDS, FRAME, CHUNK] = [48_000, 600, 65_536, 4096];

/**
 * A note that goes up a semitone each minute.
 * @param {number} sample
 * @returns {number} its frequency in Hz
 */
const note = (sample) => 440 * 2 ** (Math.floor(sample / RATE / 60) / 12);

let [frames, minute] = [0, -1];

/**
 * Checks a frame's peaks against what was played, and prints them once a minute.
 * @param {number} start @param {number} address @param {number} count
 */
function report(start, address, count) {
  const fields = new Float64Array(wasm.memory.buffer, address, 4 * count);
  const peaks = Array.from({ length: count }, (_, i) => ({ hz: fields[4 * i], amplitude: fields[4 * i + 1] }));
  frames += 1;
  if (note(start) !== note(start + FRAME)) return;
  assert(Math.abs(peaks[0].hz - note(start)) < 0.01 && Math.abs(peaks[1].hz - 50) < 0.05, JSON.stringify(peaks));
  if (Math.floor(start / RATE / 60) > minute) {
    minute += 1;
    console.log(`minute ${minute}:`, peaks.map((peak) => `${peak.hz.toFixed(2)} Hz at ${peak.amplitude.toFixed(3)}`).join(", "));
  }
}

const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), { tracker: { report } });
const wasm = /** @type {{ memory: WebAssembly.Memory } & Record<string, (...values: number[]) => number>} */ (instance.exports);
const tracker = wasm.tracker_new(RATE, FRAME, 2);
assert(tracker !== 0 && wasm.lanes() === 4);

let [first, milliseconds] = [0, 0];
for (; first < RATE * SECONDS; first += CHUNK) {
  const chunk = new Float32Array(wasm.memory.buffer, wasm.tracker_chunk(tracker), CHUNK);
  for (let i = 0; i < CHUNK; i++) {
    const turn = (2 * Math.PI * (first + i)) / RATE;
    chunk[i] = 0.5 * Math.sin(note(first + i) * turn) + 0.05 * Math.sin(50 * turn) + 0.1 * (Math.random() - 0.5);
  }
  const before = performance.now();
  assert(wasm.tracker_push(tracker, CHUNK));
  milliseconds += performance.now() - before;
}

assert.equal(frames, Math.floor((2 * first) / FRAME) - 1);
const mebibytes = wasm.memory.buffer.byteLength / 2 ** 20;
console.log(`${frames} frames in ${milliseconds.toFixed(0)} ms, with ${mebibytes.toFixed(1)} MiB of memory`);
