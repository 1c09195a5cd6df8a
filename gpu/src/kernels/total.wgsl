// The total of some elements, with only the fields that the reduction needs, and how two totals merge.
// `reduce/record.rs` reads these fields in this order.

#if FLOAT
// `low` collects what adding to `high` rounded away.
struct Sum { high: F, low: F }
#else
// An integer of 96 bits.
struct Sum { a: u32, b: u32, c: u32 }
#end

struct Total {
#if ADDS
#for c SUMS
    sum$c: Sum,
#end
#end
#if SPREAD
#if FLOAT
    // The mean is `pivot + excess`; apart, they keep its digits under a large offset.
#for c WIDTH
    pivot$c: F,
    excess$c: F,
#end
    deviations: F,
#else
    squares: Sum,
#end
#end
#if MODULUS
    modulus: F,
#end
#if PEAK
    // The greatest magnitude of any part.
    peak: Bits,
#end
    // An extreme is the greatest key: NaN beats all, and the keys of minima are inverted.
#for e EXTREMES
    key$e: Bits,
#end
#if POSITIONS
#for e EXTREMES
    position$e: u32,
#end
#end
    count: u32,
}

fn nothing() -> Total {
    var total = Total();
#if POSITIONS
#for e EXTREMES
    total.position$e = NONE;
#end
#end
    return total;
}

fn is_above(a: Bits, b: Bits) -> bool {
    return (high(a) > high(b)) | ((high(a) == high(b)) & (low(a) > low(b)));
}

fn greater(a: Bits, b: Bits) -> Bits { return select(a, b, is_above(b, a)); }

#if FLOAT
// Hides a value from the compiler, which would otherwise simplify the rounding errors away.
fn opaque(x: F) -> F {
#if DOUBLE
    return x;
#else
    return bitcast<f32>(bitcast<u32>(x) ^ p.zero);
#end
}

fn add(a: Sum, b: Sum) -> Sum {
    let sum = opaque(a.high + b.high);
    let taken = opaque(sum - a.high);
    let lost = opaque(a.high - opaque(sum - taken)) + opaque(b.high - taken);
    return Sum(sum, a.low + b.low + lost);
}
#else
fn add(x: Sum, y: Sum) -> Sum {
    let a = x.a + y.a;
    let partial = x.b + y.b;
    let b = partial + u32(a < x.a);
    return Sum(a, b, x.c + y.c + u32((partial < x.b) | (b < partial)));
}
#end

fn merge(a: Total, b: Total) -> Total {
    var total = a;
    total.count = a.count + b.count;
#if ADDS
#for c SUMS
    total.sum$c = add(a.sum$c, b.sum$c);
#end
#end
#if SPREAD
#if FLOAT
    // The rule of Chan, Golub and LeVeque.
    let has_both = (a.count > 0u) & (b.count > 0u);
    let share = F(b.count) / F(max(total.count, 1u));
    total.deviations += b.deviations;
#for c WIDTH
    let gap$c = select(F(0), opaque(b.pivot$c - a.pivot$c) + (b.excess$c - a.excess$c), has_both);
    total.pivot$c = select(b.pivot$c, a.pivot$c, a.count > 0u);
    total.excess$c = select(b.excess$c, a.excess$c + gap$c * share, a.count > 0u);
    total.deviations += gap$c * gap$c * (F(a.count) * share);
#end
#else
    total.squares = add(a.squares, b.squares);
#end
#end
#if MODULUS
    total.modulus = max(a.modulus, b.modulus);
#end
#if PEAK
    total.peak = greater(a.peak, b.peak);
#end
#for e EXTREMES
    total.key$e = greater(a.key$e, b.key$e);
#if POSITIONS
    let wins_tie$e = !is_above(a.key$e, b.key$e) & (b.position$e < a.position$e);
    total.position$e = select(a.position$e, b.position$e, is_above(b.key$e, a.key$e) | wins_tie$e);
#end
#end
    return total;
}
