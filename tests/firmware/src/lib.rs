//! What a test or a benchmark needs of an emulated target: a console, and a measure of cost.

#![cfg_attr(target_os = "none", no_std)]

#[cfg_attr(target_os = "none", path = "console/board.rs")]
#[cfg_attr(target_os = "linux", path = "console/linux.rs")]
#[cfg_attr(target_arch = "wasm32", path = "console/wasm.rs")]
mod console;
#[cfg(target_os = "none")]
mod cost;
pub mod protocol;

pub use console::{exit, read, write};
#[cfg(target_arch = "arm")]
pub use cortex_m_rt::entry;
#[cfg(target_os = "none")]
pub use cost::{Cost, measure};
#[cfg(target_arch = "riscv32")]
pub use riscv_rt::entry;

/// Reads a value from the console, and exits if there is none.
pub fn receive<T: bytemuck::Pod>() -> T {
    let mut value = T::zeroed();
    read(bytemuck::bytes_of_mut(&mut value));
    value
}

/// Writes a value to the console.
pub fn send<T: bytemuck::Pod>(value: T) {
    write(bytemuck::bytes_of(&value));
}
