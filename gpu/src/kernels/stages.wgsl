// Transforms a tile of COLUMNS columns, LANES threads to a column, in place and by decimation in frequency.
// It reads the rows with `load`, and leaves row `first_row + q * LANES` in `v[q]`.
// A row of padding after every LAST rows keeps the last stage's reads in different banks.
#for s STAGES
#for turn TURNS$s
{
#if STRIDE$s > 1
    let butterfly = lane + $turnu * LANES;
#else
    let butterfly = last_butterfly;
#end
    if (ROWS / RADIX$s % LANES == 0u) | (butterfly < ROWS / RADIX$s) {
        let within = butterfly % STRIDE$s;
        let row = (butterfly - within) * RADIX$s + within;
        let at = (row + row / LAST) * COLUMNS + column_lane;
        const step = (STRIDE$s + STRIDE$s / LAST) * COLUMNS;
#for q RADIX$s
#if $s
        v[$q] = tile[at + $qu * step];
#else
        v[$q] = load(column, row + $qu * STRIDE$s);
#end
#end
#dft RADIX$s
#if STRIDE$s > 1
#for q RADIX$s
#if $q
        v[$q] = times(v[$q], roots[within * ($qu * ROWS / (STRIDE$s * RADIX$s))]);
#end
        tile[at + $qu * step] = v[$q];
#end
#end
    }
}
#end
#if STAGES > 1
workgroupBarrier();
#end
#end
