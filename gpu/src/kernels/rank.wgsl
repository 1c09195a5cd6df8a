// Ranks a short list for each signal by counting, `p.lanes` threads to an entry.
// If CHOOSES, the list is estimated energies, and the strongest buckets get the slots.
// If not, it is the piles' maxima, of which the `p.wanted`th is a power that so many bins reach.

#if CHOOSES
#buffer energies F
#buffer slots u32 write
#buffer buckets u32 write
#buffer piles u32 write
fn key(at: u32) -> u32 { return size_key(energies[at]); }
#else
#buffer piles u32
fn key(at: u32) -> u32 { return piles[at]; }
#end
#buffer found u32 write

var<workgroup> counts: array<u32, THREADS>;

fn run(thread: u32, group: u32) {
    let width = THREADS / p.lanes;
    let index = group * width + thread % width;
    let signal = index / p.len;
    let entry = index % p.len;
    // The low half counts the entries ahead of this one, and the high half those that are far ahead.
    var count = 0u;
    var own = 0u;
    if signal < p.signals {
        own = key(index);
#if CHOOSES
        let far = size_key(energies[index] * F(2.5));
#else
        let far = NONE;
#end
        for (var other = thread / width; other < p.compared; other += p.lanes) {
            let theirs = key(signal * p.len + other);
            count += u32(theirs + u32(other < entry) > own) + (u32(theirs > far) << 16u);
        }
    }
    counts[thread] = count;
    workgroupBarrier();
    if (thread < width) & (signal < p.signals) {
        for (var lane = 1u; lane < p.lanes; lane++) {
            count += counts[thread + lane * width];
        }
#if CHOOSES
        let rank = select(count & 0xffffu, entry, p.compared == 0u);
        let is_kept = (rank < p.slots) & ((count >> 16u) < p.wanted);
        slots[index] = select(NONE, rank, is_kept);
        if rank < p.slots { buckets[signal * p.slots + rank] = select(NONE, entry, is_kept); }
        for (var pile = entry; pile < p.piles; pile += p.len) { piles[signal * p.piles + pile] = 0u; }
        for (var word = entry; word < 4u; word += p.len) { found[signal * p.found_len + word] = 0u; }
#else
        // A little lower, as the host may round a power otherwise.
        if count + 1u == p.wanted { found[signal * p.found_len + 1u] = max(own, 16u) - 16u; }
#end
    }
}
