//! Indices past 2^32. The samples overlap or are made as they are read, so they take little memory.

use std::convert::Infallible;
use std::f64::consts::TAU;

use spectile::reduce::{self, ArgMax, Sum};
use spectile::{Bins, Complex, Cpu, Error, SourceError, View};

#[test]
fn reductions_count_past_four_billion() {
    let mut data = vec![1_u8; 70_000 + 65_535];
    *data.last_mut().unwrap() = 9;
    let view = View::with_strides(&data, &[70_000, 65_536], &[1, 1]).unwrap();
    assert_eq!(reduce::all(view, ArgMax), Ok(70_000 * 65_536 - 1));
    assert_eq!(reduce::all(view, Sum), Ok(70_000 * 65_536 + 8));
}

#[test]
fn a_search_counts_past_four_billion() {
    const LEN: usize = 9 << 29;
    // A tone that makes whole turns in this many samples is copied from a table.
    const PERIOD: usize = 9 << 9;
    let table: Vec<Complex<f32>> = (0..2 * PERIOD)
        .map(|t| Complex::cis(-TAU * (7 * t % PERIOD) as f64 / PERIOD as f64))
        .map(|value| Complex::new(value.re as f32, value.im as f32))
        .collect();
    let read = |start: usize, out: &mut [Complex<f32>]| {
        out.chunks_mut(PERIOD).for_each(|out| out.copy_from_slice(&table[start % PERIOD..][..out.len()]));
        Ok::<_, Infallible>(())
    };
    let mut plan = Cpu::new().max_memory(256 << 20).plan_source(LEN, Bins::top(1)).unwrap();
    let bin = plan.run_with(read).unwrap()[0];
    assert_eq!(bin.index, LEN - 7 * (LEN / PERIOD));
    assert!((bin.value / LEN as f32 - 1.0).norm() < 2e-6, "{bin}");

    let index = LEN - 5;
    let spoilt = plan.run_with(|start, out| {
        read(start, out)
            .map(|()| out.get_mut(index.wrapping_sub(start)).into_iter().for_each(|x| x.re = f32::NAN))
    });
    assert_eq!(spoilt.unwrap_err(), SourceError::Job(Error::NotFinite { index }));
}
