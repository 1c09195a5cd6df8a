// The column pass: reads each sample once, adds up each row's energy in registers, and stores only the
// rows that have a slot. If PAIRED, two real columns are transformed as one complex one.

#include input
#include tile
#buffer slots u32
#buffer rows C write
#buffer partial F write
#if WINDOWED
// Three terms for each row, the polynomial, and two terms for each column.
#buffer window F

fn weight(row: u32, column: u32) -> F {
    let at = 3u * ROWS + TERMS + 2u * (p.first_column + column);
    let base = window[3u * row] + window[3u * row + 1u] * window[at] + window[3u * row + 2u] * window[at + 1u];
#if TERMS
    var sum = F(0);
#for term TERMS
    sum = sum * base + window[3u * ROWS + $termu];
#end
    return sum;
#else
    return base;
#end
}
#end

struct Column {
    // In samples.
    index: u32,
    // Where its first row is, in packs.
    first: u32,
}

fn load(column: Column, row: u32) -> C {
    var at = column.first + row * p.row_stride;
    var next = at + p.stride;
#if WINDOWED
    let sample = row * p.columns + column.index;
    let has_first = sample < p.len;
    let has_second = sample + PAIRED < p.len;
    at = select(p.first, at, has_first);
    next = select(at, next, has_second);
#end
    let pack = load0(at);
#if PACK > 1
    let z = C(value(part(pack, 0u)), value(part(pack, 1u)));
#elif PAIRED
    let z = C(value(part(pack, 0u)), value(part(load0(next), 0u)));
#else
    let z = C(value(part(pack, 0u)), 0);
#end
#if WINDOWED
    let centred = z - C(float_of(p.offset_re0, p.offset_re1), float_of(p.offset_im0, p.offset_im1));
    return C(
        select(F(0), centred.x * weight(row, column.index), has_first),
        select(F(0), centred.y * weight(row, column.index + PAIRED), has_second),
    );
#else
    return z;
#end
}

// A real signal's later rows mirror the earlier ones. A pair of columns needs both to be parted.
fn bucket_of(row: u32) -> u32 {
    return select(row, ROWS - row, (PAIRED > 0u) & (2u * row > ROWS));
}

fn keep(signal: u32, row: u32, column: u32, z: C) {
    let bucket = bucket_of(row);
    let slot = signal * p.slots + slots[signal * p.buckets + bucket];
    let at = slot * p.row_len + p.first_column + column;
    rows[at + u32(row != bucket)] = z;
#if PAIRED
    if (row == 0u) | (2u * row == ROWS) { rows[at + 1u] = z; }
#end
}

fn run(thread: u32, group: u32) {
    let column_lane = thread % COLUMNS;
    let lane = thread / COLUMNS;
    let last_butterfly = lane;
    let first_row = row_of(lane);
    let signal = group / p.groups;

    var kept = 0u;
    if p.slots > 0u {
#for q LAST
        let bucket$q = bucket_of(first_row + $qu * LANES);
        let slot$q = slots[signal * p.buckets + min(bucket$q, p.buckets - 1u)];
        kept |= u32((bucket$q < p.buckets) & (slot$q != NONE)) << $qu;
#end
    }

    var v: array<C, LAST>;
    var energies: array<F, LAST>;
    // Groups that run together take neighbouring tiles, and so read neighbouring memory.
    for (var number = group % p.groups; number < p.tiles; number += p.groups) {
        let index = (number * p.tile_step * COLUMNS + column_lane) << PAIRED;
        let is_inside = index < p.columns;
        let inside = select(0u, index, is_inside);
        let column = Column(inside, p.first + signal * p.signal_stride + (inside >> PACKED_PAIRS) * p.stride);
#if RECOMPUTES
        // What depends only on the lane would be kept across tiles, in more registers than there are.
        let lane = lane + (number & p.zero);
        let last_butterfly = lane;
#end
#include stages
        if is_inside {
#for q LAST
            energies[$q] += power(v[$q]);
#end
            if kept != 0u {
#for q LAST
                if (kept & (1u << $qu)) != 0u { keep(signal, first_row + $qu * LANES, index, v[$q]); }
#end
            }
        }
    }

#for q LAST
    tile[(first_row + $qu * LANES) * COLUMNS + column_lane] = C(energies[$q], 0);
#end
    workgroupBarrier();
    for (var row = thread; row < ROWS; row += THREADS) {
        var sum = F(0);
        for (var i = 0u; i < COLUMNS; i++) {
            sum += tile[row * COLUMNS + (i + row) % COLUMNS].x;
        }
        partial[group * ROWS + row] = sum;
    }
}
