// Copies evenly spaced runs of samples, as floats. A run is its first sample, its length, and where it goes.

#include input
#buffer runs u32
#buffer gathered F write

fn run(thread: u32, group: u32) {
    let index = group * THREADS + thread;
    let number = index / p.longest;
    let place = index % p.longest;
    if number >= p.runs { return; }
    if place >= runs[3u * number + 1u] { return; }
    let pack = load0(runs[3u * number] + place * p.stride);
#for i PACK
    gathered[(runs[3u * number + 2u] + place) * PACK + $iu] = value(part(pack, $iu));
#end
}
