//! The tables that kernels read. They are computed on the host in `f64`, and cached on the device.

use std::f64::consts::TAU;

use spectile_core::backend::Geometry;
use spectile_core::{Complex, Window};

use super::feed::Panel;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Table {
    /// One word, 0, for a binding that a launch does not use.
    Zero,
    /// Every root of unity of this order.
    Roots { order: usize, is_double: bool },
    /// The same in two short tables: see `open.wgsl`.
    Turns { order: usize, is_double: bool },
    /// A window over a whole signal, for the columns that are in `panel`: see `sweep.wgsl`.
    Window { window: Window, geometry: Geometry, panel: Panel, is_double: bool },
}

/// `e^(−2πi·step/order)`, exact at the quarter turns.
pub fn root(step: usize, order: usize) -> Complex<f64> {
    let quarters = 4 * (step % order) as u64;
    let within = Complex::cis(-TAU / 4.0 * (quarters % order as u64) as f64 / order as f64);
    within * [Complex::ONE, -Complex::I, -Complex::ONE, Complex::I][(quarters / order as u64) as usize]
}

pub fn fine_bits(order: usize) -> u32 {
    order.ilog2().div_ceil(2)
}

impl Table {
    pub fn contents(&self) -> Vec<u8> {
        let roots = |order, steps: &mut dyn Iterator<Item = usize>| {
            steps.map(|step| root(step, order)).flat_map(|root| [root.re, root.im]).collect()
        };
        let (values, is_double): (Vec<f64>, _) = match *self {
            Self::Zero => (vec![0.0], false),
            Self::Roots { order, is_double } => (roots(order, &mut (0..order)), is_double),
            Self::Turns { order, is_double } => {
                let fine = 1 << fine_bits(order);
                (roots(order, &mut (0..fine).chain((0..order).step_by(fine))), is_double)
            }
            Self::Window { window, geometry, panel, is_double } => {
                (window_terms(window, &geometry, &panel), is_double)
            }
        };
        if is_double {
            values.into_iter().flat_map(f64::to_ne_bytes).collect()
        } else {
            values.into_iter().flat_map(|value| (value as f32).to_ne_bytes()).collect()
        }
    }
}

/// Three terms for each row, the polynomial, and two terms for each of the panel's columns.
pub fn window_terms(window: Window, geometry: &Geometry, panel: &Panel) -> Vec<f64> {
    let rows = (0..geometry.rows).flat_map(|row| window.row_terms(row * geometry.columns, geometry.len));
    let mut polynomial = vec![0.0; window.polynomial_len()];
    window.polynomial(&mut polynomial);
    let columns = (0..panel.within(geometry.columns))
        .flat_map(|column| window.column_terms(panel.global(column), geometry.len));
    rows.chain(polynomial).chain(columns).collect()
}
