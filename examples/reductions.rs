//! A walk through views, tiles and reductions: `cargo run --example reductions`.

use spectile::reduce::{
    self, AllStats, ArgMax, Custom, Max, Mean, Partial, SkipNan, Sum, Unfinished, Variance,
};
use spectile::{Axis, Error, View, ViewMut};

const SIDE: usize = 100;

fn main() -> Result<(), Error> {
    // A thermal frame: 20 °C at the left, warmer to the right, and one hot pixel.
    let mut pixels: Vec<f32> = (0..SIDE * SIDE).map(|at| 20.0 + 0.05 * (at % SIDE) as f32).collect();
    pixels[37 * SIDE + 81] = 90.0;

    // A view borrows the data. Slicing, stepping and transposing change only its strides.
    let frame = View::new(&pixels, &[SIDE, SIDE])?;
    let mirrored_top = frame.slice(Axis(0), ..50)?.step(Axis(1), -2)?;
    println!("frame: {}, strides {:?}", frame.shape(), frame.strides());
    println!("mirrored top half: {}, strides {:?}", mirrored_top.shape(), mirrored_top.strides());

    // The whole view, with every statistic from one pass.
    let stats = reduce::all(frame, AllStats)?;
    let [row, column, ..] = frame.shape().unravel(stats.argmax).expect("an argmax is inside its view");
    println!(
        "mean {:.2} ± {:.2}; the hottest is {} at ({row}, {column})",
        stats.mean, stats.std_dev, stats.max
    );

    // Some of the axes. The result has the others.
    let columns = reduce::axes(frame, &[Axis(0)], Mean)?;
    println!("column means run from {:.2} to {:.2}", columns[0], columns[SIDE - 1]);

    // Tile by tile, and then the tile that stands out.
    let tiles = frame.tiles();
    let pooled = reduce::tiles(&tiles, Max)?;
    let hottest = tiles.iter().nth(reduce::all(pooled.view(), ArgMax)?).expect("one result for each tile");
    println!(
        "of {} tiles, the hottest is {:?}, from {:?} on",
        tiles.counts(),
        hottest.index(),
        hottest.origin()
    );

    // An operation of your own is an identity and a merge.
    let over_24 = Custom::mapped(0, |celsius: f32| u32::from(celsius > 24.0), |a, b| a + b);
    println!("{} pixels are over 24", reduce::all(frame, over_24)?);

    // A stream is reduced chunk by chunk.
    let mut stream = Partial::new(Variance);
    for chunk in pixels.chunks(3000) {
        stream.merge(&reduce::all(chunk, Unfinished(Variance))?);
    }
    println!("variance {:.4} in chunks, {:.4} at once", stream.finish()?, stats.variance);

    // Mutable tiles are disjoint, so threads can take one each. These mask the edge tiles.
    let tiles = ViewMut::new(&mut pixels, &[SIDE, SIDE])?.tiles();
    std::thread::scope(|scope| {
        for mut tile in tiles.into_iter().filter(|tile| tile.is_edge()) {
            scope.spawn(move || tile.view.fill(f32::NAN));
        }
    });
    let (all, numbers) = (reduce::all(&pixels[..], Sum)?, reduce::all(&pixels[..], SkipNan(Sum))?);
    println!("with the edges masked the sum is {all}, or {numbers:.0} if NaN is skipped");
    Ok(())
}
