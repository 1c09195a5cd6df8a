// What the two kernels that include `stages` declare.

#buffer roots C

var<workgroup> tile: array<C, (ROWS + ROWS / LAST) * COLUMNS>;

// The first row that a butterfly of the last stage gives: its number, with the digits reversed.
fn row_of(butterfly: u32) -> u32 {
    var row = 0u;
#for s STAGES
#if STRIDE$s > 1
    row += butterfly / (STRIDE$s / LAST) % RADIX$s * (ROWS / (STRIDE$s * RADIX$s));
#end
#end
    return row;
}

fn butterfly_of(row: u32) -> u32 {
    var butterfly = 0u;
#for s STAGES
#if STRIDE$s > 1
    butterfly += row / (ROWS / (STRIDE$s * RADIX$s)) % RADIX$s * (STRIDE$s / LAST);
#end
#end
    return butterfly;
}
