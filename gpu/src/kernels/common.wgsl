// What every kernel has: the float that it works in, and its entry point.

const NONE = 0xffffffffu;
const SIGN = 0x80000000u;

#if DOUBLE
alias F = f64;
const INFINITE = 0x7ff00000u;
fn float_of(low: u32, high: u32) -> F { return bitcast<f64>((u64(high) << 32u) | u64(low)); }
fn low_word(x: F) -> u32 { return u32(bitcast<u64>(x)); }
fn high_word(x: F) -> u32 { return u32(bitcast<u64>(x) >> 32u); }
#else
alias F = f32;
const INFINITE = 0x7f800000u;
fn float_of(low: u32, high: u32) -> F { return bitcast<f32>(high); }
fn low_word(x: F) -> u32 { return 0u; }
fn high_word(x: F) -> u32 { return bitcast<u32>(x); }
#end
alias C = vec2<F>;

// Orders magnitudes as integers, with NaN last. Shader compilers may assume that no float is NaN.
fn size_key(x: F) -> u32 { return high_word(x) & ~SIGN; }

fn times(a: C, b: C) -> C { return C(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

fn power(a: C) -> F { return a.x * a.x + a.y * a.y; }

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32, @builtin(workgroup_id) group: vec3<u32>) {
    run(thread, p.first_group + group.x);
}
