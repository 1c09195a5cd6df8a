// Reads numbers of any type, PACK of them in one load. A part is a real number, or half of a complex one.

#if WORDS > 2
alias Pack = vec4<u32>;
fn word(pack: Pack, i: u32) -> u32 {
    return select(select(pack.x, pack.y, i == 1u), select(pack.z, pack.w, i == 3u), i > 1u);
}
#elif WORDS > 1
alias Pack = vec2<u32>;
fn word(pack: Pack, i: u32) -> u32 { return select(pack.x, pack.y, i == 1u); }
#else
alias Pack = u32;
fn word(pack: Pack, i: u32) -> u32 { return pack; }
#end

#for o OPERANDS
#buffer x$o Pack
#if WORDS > 0
fn load$o(at: u32) -> Pack { return x$o[at]; }
#else
fn load$o(at: u32) -> Pack { return x$o[at / (4u / (PACK * BYTES))] >> (at * PACK * BYTES % 4u * 8u); }
#end
#end

// A part as it is stored. An integer is extended to 32 bits.
#if BYTES > 4
alias Bits = vec2<u32>;
fn part(pack: Pack, i: u32) -> Bits { return Bits(word(pack, 2u * i), word(pack, 2u * i + 1u)); }
fn bits_of(low: u32, high: u32) -> Bits { return Bits(low, high); }
fn low(bits: Bits) -> u32 { return bits.x; }
fn high(bits: Bits) -> u32 { return bits.y; }
#else
alias Bits = u32;
fn part(pack: Pack, i: u32) -> Bits {
    let top = word(pack, i * BYTES / 4u) << (32u - 8u * BYTES - i * BYTES % 4u * 8u);
#if SIGNED
    return bitcast<u32>(bitcast<i32>(top) >> (32u - 8u * BYTES));
#else
    return top >> (32u - 8u * BYTES);
#end
}
fn bits_of(low: u32, high: u32) -> Bits { return high; }
fn low(bits: Bits) -> u32 { return 0u; }
fn high(bits: Bits) -> u32 { return bits; }
#end

fn value(bits: Bits) -> F {
#if FLOAT
    let plain = float_of(low(bits), high(bits));
#else
    let plain = F(bitcast<i32>(bits));
#end
#if SCALED
#if FLOAT
    // Many devices take subnormal numbers for zero, so these are rebuilt from their digits.
    if (high(bits) & INFINITE) == 0u {
        let digits = F(high(bits) & ~SIGN) * F(select(1.0, 4294967296.0, BYTES > 4u)) + F(low(bits));
        return select(digits, -digits, high(bits) >= SIGN) * float_of(p.least0, p.least1);
    }
#end
    return plain * float_of(p.scale0, p.scale1);
#else
    return plain;
#end
}
