#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| spectile_fuzz::stream("npy", bytes));
