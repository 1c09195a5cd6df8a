//! Caps the module's memory, so that it cannot grow past 64 MiB.

fn main() {
    println!("cargo::rustc-link-arg=--max-memory={}", 64 << 20);
}
