//! Node's standard input and output, as `wasm.mjs` lends them.

#[link(wasm_import_module = "console")]
unsafe extern "C" {
    #[link_name = "read"]
    fn read_bytes(first: *mut u8, len: usize);
    #[link_name = "write"]
    fn write_bytes(first: *const u8, len: usize);
    #[link_name = "exit"]
    safe fn exit_with(status: i32) -> !;
}

pub fn exit(status: i32) -> ! {
    exit_with(status)
}

/// Fills `bytes`, or exits at the end of the input.
pub fn read(bytes: &mut [u8]) {
    // SAFETY: it writes only those bytes.
    unsafe { read_bytes(bytes.as_mut_ptr(), bytes.len()) }
}

pub fn write(bytes: &[u8]) {
    // SAFETY: it reads only those bytes.
    unsafe { write_bytes(bytes.as_ptr(), bytes.len()) }
}
