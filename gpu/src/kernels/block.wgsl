// The total of one block: the LOADS packs that a thread reads at a time. A block is added pairwise in the
// elements' own type, and what is left of a short one counts as zeros.

#if FLOAT
fn magnitude(bits: Bits) -> Bits { return bits_of(low(bits), high(bits) & ~SIGN); }

fn is_nan(bits: Bits) -> bool { return is_above(magnitude(bits), bits_of(0u, INFINITE)); }

// Orders numbers as integers, with -0 equal to 0. `invert` is all ones for a minimum.
fn key_of(bits: Bits, invert: u32) -> Bits {
    let size = magnitude(bits);
#if SIZES
    return select(size, bits_of(0u, INFINITE), is_nan(bits));
#else
    let flip = select(0u, NONE, is_above(bits, bits_of(0u, SIGN))) ^ invert;
    return select(bits_of(low(size) ^ flip, (high(size) | SIGN) ^ flip), bits_of(NONE, NONE), is_nan(bits));
#end
}

// With no square that could leave the range.
fn modulus(z: C) -> F {
    let larger = max(abs(z.x), abs(z.y));
    let ratio = min(abs(z.x), abs(z.y)) / larger;
    return select(larger * sqrt(1 + ratio * ratio), larger, (larger == 0) | (size_key(larger) >= INFINITE));
}

#if PRODUCTS
// Beside an infinity only a number's sign counts, and scaling must not turn it into 0.
fn factor(bits: Bits, other: Bits) -> F {
#if SCALED
    let size = magnitude(bits);
    if (high(magnitude(other)) >= INFINITE) & (high(size) < INFINITE) & is_above(size, Bits()) {
        return 1 - 2 * F(high(bits) >> 31u);
    }
#end
    return value(bits);
}

fn product(x: Bits, y: Bits) -> F { return factor(x, y) * factor(y, x); }
#end
#else
fn magnitude(bits: Bits) -> Bits { return select(bits, 0u - bits, bits >= SIGN); }

fn is_nan(bits: Bits) -> bool { return false; }

fn key_of(bits: Bits, invert: u32) -> Bits {
#if SIZES
    return magnitude(bits);
#else
    return bits ^ SIGN ^ invert;
#end
}

fn widen(word: u32) -> Sum {
    let fill = select(0u, NONE, (SIGNED > 0u) & (word >= SIGN));
    return Sum(word, fill, fill);
}

fn product(x: u32, y: u32) -> Sum {
#if BYTES < 4
    return widen(x * y);
#else
    let inner = (x >> 16u) * (y & 0xffffu) + (((x & 0xffffu) * (y & 0xffffu)) >> 16u);
    let outer = (x & 0xffffu) * (y >> 16u) + (inner & 0xffffu);
    let unsigned = (x >> 16u) * (y >> 16u) + (inner >> 16u) + (outer >> 16u);
    let upper = widen(unsigned - select(0u, y, x >= SIGN) - select(0u, x, y >= SIGN));
    return Sum(x * y, upper.a, upper.b);
#end
}
#end

// The block starts at pack `first` of its run, which starts at `at0`, and at `position` among the elements.
fn of_block(at0: u32, at1: u32, first: u32, position: u32) -> Total {
    var total = nothing();
    var x: array<Bits, 2u * BLOCK>;
    var y: array<Bits, 2u * BLOCK>;
    var counts: array<bool, BLOCK>;
#for l LOADS
    let is_inside$l = first + $lu * p.along_lanes < p.run_len;
    let place$l = select(first, first + $lu * p.along_lanes, is_inside$l);
#for o OPERANDS
    let pack$o_$l = load$o(at$o + place$l * p.run_stride$o);
#end
#end
#for l LOADS
#for i PACKED
    {
        const n = $lu * PACKED + $iu;
        var is_counted = is_inside$l;
#if SKIPS
#for c WIDTH
        is_counted &= !is_nan(part(pack0_$l, $iu * WIDTH + $cu));
#end
#end
        counts[n] = is_counted;
        total.count += u32(is_counted);
#for c WIDTH
        x[2u * n + $cu] = select(Bits(), part(pack0_$l, $iu * WIDTH + $cu), is_counted);
#if PEAK
        total.peak = greater(total.peak, magnitude(x[2u * n + $cu]));
#end
#if OPERANDS > 1
        y[2u * n + $cu] = select(Bits(), part(pack1_$l, $iu * WIDTH + $cu), is_counted);
#if PEAK
        total.peak = greater(total.peak, magnitude(y[2u * n + $cu]));
#end
#end
#end
    }
#end
#end

    // Backwards, so that the first of equals wins.
#for e EXTREMES
#for back BLOCK
    {
        const n = BLOCK - 1u - $backu;
#if SIZES
        let key = greater(key_of(x[2u * n], 0u), key_of(x[2u * n + 1u], 0u));
#else
        let key = key_of(x[2u * n], INVERT$e);
#end
        let wins = counts[n] & !is_above(total.key$e, key);
        total.key$e = select(total.key$e, key, wins);
#if POSITIONS
        total.position$e = select(total.position$e, n, wins);
#end
    }
#end
#if POSITIONS
    if total.position$e != NONE {
        let n = total.position$e;
        total.position$e = position + ((first + n / PACKED * p.along_lanes) * PACKED + n % PACKED) * p.run_step;
    }
#end
#end

#if FLOAT
#include float_terms
#else
#include integer_terms
#end
    return total;
}
