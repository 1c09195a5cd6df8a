// One of the Stockham passes that turn kept rows into bins. The sweep was the first pass of the same
// transform, so a bucket's twiddle is part of each pass's own.

#buffer rows C
#include tile
// The roots of unity of the whole length: FINE_ROOTS in single steps, then the rest in steps of that many.
#buffer turns C
#buffer buckets u32
#buffer opened C write

struct Column {
    first: u32,
    // Row r is turned by this many roots times r.
    turn: u32,
}

fn load(column: Column, row: u32) -> C {
    let at = column.first + row * p.columns;
#if PAIRED
    // The slot holds this bucket's row and its mirror image's, of two real columns taken as one.
    let own = rows[at & ~1u];
    let mirror = rows[at | 1u];
    let even = C(own.x + mirror.x, own.y - mirror.y);
    let z = select(even, C(own.y + mirror.y, mirror.x - own.x), (at & 1u) == 1u) * F(0.5);
#else
    let z = rows[at];
#end
    let turn = row * column.turn;
    let fine = 1u << p.fine_bits;
    return times(z, times(turns[turn & (fine - 1u)], turns[fine + (turn >> p.fine_bits)]));
}

fn run(thread: u32, group: u32) {
    let column_lane = thread % COLUMNS;
    // Neighbouring lanes end with neighbouring rows, which the first pass stores side by side.
    let lane = thread / COLUMNS;
    let last_butterfly = butterfly_of(lane);

    // Each signal fills its slots from the first.
    let first_slot = group * COLUMNS / p.columns;
    let last_slot = min((group * COLUMNS + COLUMNS - 1u) / p.columns, p.all_slots - 1u);
    if (buckets[first_slot] == NONE) & (first_slot / p.slots == last_slot / p.slots) { return; }

    let index = group * COLUMNS + column_lane;
    let slot = min(index / p.columns, last_slot);
    let bucket = buckets[slot];
    let is_used = (index / p.columns == slot) & (bucket != NONE);
    let place = index % p.columns;
    let within = place % p.done;
    let start = slot * p.columns * ROWS;
    let column = Column(start + place, select(0u, (bucket + p.rows * within) * p.turn_step, is_used));

    var v: array<C, LAST>;
#include stages
    if is_used {
        let at = start + (place - within) * ROWS + within;
#for q LAST
        opened[at + (lane + $qu * LANES) * p.done] = v[$q];
#end
    }
}
