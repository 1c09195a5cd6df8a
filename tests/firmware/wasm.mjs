// Runs a WebAssembly program, with standard input and output as its console.
import { readFileSync, readSync, writeSync } from "node:fs";

const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), {
  console: {
    /** @param {number} first @param {number} length */
    read(first, length) {
      for (let done = 0; done < length; ) {
        const count = readSync(0, memory(), first + done, length - done, null);
        if (count === 0) process.exit(0);
        done += count;
      }
    },
    /** @param {number} first @param {number} length */
    write(first, length) {
      for (let done = 0; done < length; ) done += writeSync(1, memory(), first + done, length - done);
    },
    exit: process.exit,
  },
});

/** @returns {Uint8Array} */
function memory() {
  return new Uint8Array(/** @type {WebAssembly.Memory} */ (instance.exports.memory).buffer);
}

/** @type {() => void} */ (instance.exports.main)();
