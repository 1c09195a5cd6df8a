// Adds up the columns of a matrix for each signal: the sweep's partial energies or, if SQUARES, the powers
// of half-opened rows. `p.lanes` threads share each column.

#if SQUARES
#buffer partial C
fn term(at: u32) -> F { return power(partial[at]); }
#else
#buffer partial F
fn term(at: u32) -> F { return partial[at]; }
#end
#buffer energies F write
#if JUDGES
#buffer slots u32
#buffer found atomic<u32> write
#end

var<workgroup> sums: array<F, THREADS>;

fn run(thread: u32, group: u32) {
    let width = THREADS / p.lanes;
    let index = group * width + thread % width;
    let signal = index / p.buckets;
    let bucket = index % p.buckets;
    var sum = F(0);
    if signal < p.signals {
        for (var part = thread / width; part < p.parts; part += p.lanes) {
            let start = (signal * p.parts + part) * p.rows;
            sum += term(start + bucket);
            if p.is_paired > 0u { sum += term(start + (p.rows - bucket) % p.rows); }
        }
    }
    sums[thread] = sum;
    workgroupBarrier();
    if (thread < width) & (signal < p.signals) {
        for (var lane = 1u; lane < p.lanes; lane++) {
            sum += sums[thread + lane * width];
        }
        sum *= float_of(p.factor0, p.factor1);
        if p.adds > 0u { sum += energies[index]; }
        energies[index] = sum;
#if JUDGES
        // No bin outside the kept rows has more power than this.
        if slots[index] == NONE { atomicMax(&found[signal * p.found_len + 2u], size_key(sum) + 1u); }
#end
    }
}
