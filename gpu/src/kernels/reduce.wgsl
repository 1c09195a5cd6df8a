// Reduces a strided box. The host lays a group's threads along a run, across results and across blocks,
// so that neighbouring threads read neighbouring memory, and cuts long reductions into `p.parts` parts.
// If MERGES, the elements are the totals of those parts.

#include input
#include total

#if MERGES
#buffer partial Total

fn of_block(at0: u32, at1: u32, first: u32, position: u32) -> Total {
    var total = nothing();
#for l LOADS
    let place$l = first + $lu * p.along_lanes;
    let part$l = partial[at0 + min(place$l, p.run_len - 1u) * p.run_stride0];
#end
#for l LOADS
    if place$l < p.run_len { total = merge(total, part$l); }
#end
    return total;
}
#else
#include block
#end

#if FINISHES
// The results themselves, and a flag for any that the host must redo as it may have left its range.
#buffer results u32 write
#buffer doubt atomic<u32> write

fn store_bits(at: u32, low: u32, high: u32) {
#if BYTES > 4
    results[2u * at] = low;
    results[2u * at + 1u] = high;
#else
    results[at] = high;
#end
}

fn store(at: u32, total: Total) {
#if ADDS
    let divisor = F(p.divisor);
    var is_sure = (high(total.peak) >= p.least_peak) | !is_above(total.peak, Bits());
#for c SUMS
    // Some devices divide roughly, and one step of Newton's method puts that right.
    let rough$c = total.sum$c.high / divisor;
    let result$c = rough$c + (fma(-rough$c, divisor, total.sum$c.high) + total.sum$c.low) / divisor;
    is_sure &= size_key(result$c) < INFINITE;
    store_bits(at * SUMS + $cu, low_word(result$c), high_word(result$c));
#end
    if !is_sure | (high(total.peak) >= INFINITE) { atomicMax(&doubt[0], 1u); }
#elif POSITIONS
    results[at * p.position_words + p.position_words - 1u] = 0u;
    results[at * p.position_words] = total.position0;
#elif FLOAT
    let flip = select(NONE, 0u, (high(total.key0) ^ INVERT0) >= SIGN);
    store_bits(at, low(total.key0) ^ INVERT0 ^ flip, high(total.key0) ^ INVERT0 ^ (flip | SIGN));
#else
    store_bits(at, 0u, total.key0 ^ INVERT0 ^ SIGN);
#end
}
#else
#buffer results Total write

fn store(at: u32, total: Total) { results[at] = total; }
#end

var<workgroup> totals: array<Total, THREADS>;

fn run(thread: u32, group: u32) {
    let along = (thread >> p.along_shift) & (p.along_lanes - 1u);
    let result = group % p.result_groups * p.result_lanes + ((thread >> p.result_shift) & (p.result_lanes - 1u));
    let part = group / p.result_groups;
    let block_lanes = THREADS >> p.block_shift;

    var total = nothing();
    var place = part * p.results;
    if result < p.results {
        var first0 = p.first0;
        var first1 = p.first1;
        var rest = result;
#for d KEPT
        first0 += rest % p.kept_len$d * p.kept_first$d;
        first1 += rest % p.kept_len$d * p.kept_second$d;
        place += rest % p.kept_len$d * p.kept_step$d;
        rest /= p.kept_len$d;
#end
        for (var block = part * block_lanes + (thread >> p.block_shift); block < p.blocks; block += p.parts * block_lanes) {
            var at0 = first0;
            var at1 = first1;
            var position = 0u;
#if OUTER
            let first = block % p.run_blocks * p.along_lanes * LOADS + along;
            var run = block / p.run_blocks;
#else
            let first = block * p.along_lanes * LOADS + along;
#end
#for d OUTER
            at0 += run % p.outer_len$d * p.outer_first$d;
            at1 += run % p.outer_len$d * p.outer_second$d;
            position += run % p.outer_len$d * p.outer_step$d;
            run /= p.outer_len$d;
#end
            if first < p.run_len { total = merge(total, of_block(at0, at1, first, position)); }
        }
    }

    // Each round merges the threads that differ in one bit of `p.merged_bits`.
    totals[thread] = total;
    var done = 0u;
    while done != p.merged_bits {
        workgroupBarrier();
        let left = p.merged_bits ^ done;
        let bit = left & (0u - left);
        done |= bit;
        if (thread & done) == 0u { totals[thread] = merge(totals[thread], totals[thread + bit]); }
    }
    if (result < p.results) & ((thread & done) == 0u) { store(place, totals[thread]); }
}
