// Scans opened rows, `p.row_threads` threads to a row. If LISTS, it lists the bins that reach the level.
// If not, it deals them into piles and finds the greatest power in each.
//
// A signal's part of `found` is the count, the level, the bound on the rows that were not kept and the number
// that were, and then for each bin its bucket, its place and its value.

#buffer rows C
#buffer buckets u32
#buffer gates u32
#buffer found atomic<u32> write
#if !LISTS
#buffer piles atomic<u32> write
#end

fn list(signal: u32, bucket: u32, place: u32, z: C) {
    let number = atomicAdd(&found[signal * p.found_len], 1u);
    if number < p.capacity {
        let at = signal * p.found_len + 4u + number * (4u + 2u * DOUBLE);
        atomicStore(&found[at], bucket);
        atomicStore(&found[at + 1u], place);
#if DOUBLE
        atomicStore(&found[at + 2u], low_word(z.x));
        atomicStore(&found[at + 3u], high_word(z.x));
        atomicStore(&found[at + 4u], low_word(z.y));
        atomicStore(&found[at + 5u], high_word(z.y));
#else
        atomicStore(&found[at + 2u], high_word(z.x));
        atomicStore(&found[at + 3u], high_word(z.y));
#end
    }
}

fn run(thread: u32, group: u32) {
    let index = group * THREADS + thread;
    let slot = index / p.row_threads;
    if slot >= p.all_slots { return; }
    let bucket = buckets[slot];
    if bucket == NONE { return; }
    let signal = slot / p.slots;
    let first = index % p.row_threads;
    let len = select(select(p.row_len, p.middle_len, 2u * bucket == p.rows), p.first_len, bucket == 0u);
#if LISTS
    if first == 0u { atomicAdd(&found[signal * p.found_len + 3u], 1u); }
    let level = max(p.floor, atomicLoad(&found[signal * p.found_len + 1u]));
#else
    let level = p.floor;
#end

    var greatest = 0u;
    for (var start = first; start < len; start += 4u * p.row_threads) {
#for i 4
        let place$i = start + $iu * p.row_threads;
        let z$i = rows[slot * p.row_len + min(place$i, len - 1u)];
#end
#for i 4
        let key$i = size_key(power(z$i));
        if (place$i < len) & (key$i >= level) {
            if key$i >= gates[place$i * p.is_gated] {
#if LISTS
                list(signal, bucket, place$i, z$i);
#else
                greatest = max(greatest, key$i);
#end
            }
        }
#end
    }
#if !LISTS
    // Neighbouring threads take neighbouring piles, and the same place in other rows takes other piles.
    let pile = (first + first / p.piles * 97u + ((slot % p.slots * 0x9e3779b1u) >> 16u)) % p.piles;
    if greatest > 0u { atomicMax(&piles[signal * p.piles + pile], greatest); }
#end
}
