//! Random views and groupings, with the groups worked out one element at a time.

use std::fmt::Debug;

use proptest::prelude::*;
use spectile::reduce::{Element, Reduction};
use spectile::{Axis, Error, View};

/// How one axis is cut from a dense tensor, and what is done with it.
#[derive(Clone, Debug)]
struct AxisPlan {
    len: usize,
    margin: usize,
    /// 0 broadcasts.
    step: isize,
    is_reduced: bool,
    tile: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Grouping {
    All,
    Axes,
    Tiles,
}

/// A view of some dense tensor, and a way to group its elements.
#[derive(Clone, Debug)]
pub struct Job {
    axes: Vec<AxisPlan>,
    order: Vec<usize>,
    grouping: Grouping,
    pub seed: u64,
}

/// Jobs of at most `most` elements, with lengths on both sides of each kernel's thresholds.
pub fn jobs(most: usize) -> impl Strategy<Value = Job> {
    let len = prop_oneof![1 => Just(0usize), 40 => 1..10usize, 20 => 10..70usize, 20 => 70..600usize, 10 => 600..most];
    let margin = prop_oneof![4 => Just(0usize), 1 => 1..3usize];
    let step = prop_oneof![3 => Just(1isize), 1 => -2..6isize];
    let tile = prop_oneof![3 => 1..5usize, 2 => 5..20usize, 1 => 20..300usize];
    let axis = (len, margin, step, any::<bool>(), tile)
        .prop_map(|(len, margin, step, is_reduced, tile)| AxisPlan { len, margin, step, is_reduced, tile });
    let axes =
        prop_oneof![8 => prop::collection::vec(axis.clone(), 1..4), 1 => prop::collection::vec(axis, 0..7)];
    let grouping =
        prop_oneof![1 => Just(Grouping::All), 3 => Just(Grouping::Axes), 2 => Just(Grouping::Tiles)];
    (axes, grouping, any::<u64>()).prop_map(move |(mut axes, grouping, seed)| {
        let stored = |axes: &[AxisPlan]| {
            axes.iter().map(|axis| axis.stored().max(axis.len).max(1) as f64).product::<f64>()
        };
        while stored(&axes) > most as f64 {
            let longest = axes.iter_mut().max_by_key(|axis| axis.stored().max(axis.len)).unwrap();
            (longest.len, longest.margin) = (longest.len * 2 / 3, longest.margin.min(longest.len / 3));
        }
        let mut order: Vec<_> = (0..axes.len()).collect();
        if seed % 2 == 0 {
            (1..axes.len()).for_each(|at| order.swap(at, (seed >> (4 * at)) as usize % (at + 1)));
        }
        Job { axes, order, grouping, seed }
    })
}

impl AxisPlan {
    fn stored(&self) -> usize {
        self.margin + if self.step == 0 { 1 } else { self.len * self.step.unsigned_abs() }
    }
}

impl Job {
    /// A row-major matrix, reduced along `axis` or else in square tiles.
    pub fn matrix(dims: [usize; 2], axis: Option<usize>, tile: usize) -> Self {
        let plan = |at| AxisPlan { len: dims[at], margin: 0, step: 1, is_reduced: axis == Some(at), tile };
        let grouping = if axis.is_some() { Grouping::Axes } else { Grouping::Tiles };
        Self { axes: vec![plan(0), plan(1)], order: vec![0, 1], grouping, seed: 15 << 40 }
    }

    /// The number of elements in the dense tensor.
    pub fn stored_len(&self) -> usize {
        self.axes.iter().map(AxisPlan::stored).product()
    }

    pub fn view<'a, T>(&self, data: &'a [T]) -> View<'a, T> {
        let mut view = View::new(data, &self.axes.iter().map(AxisPlan::stored).collect::<Vec<_>>()).unwrap();
        for (at, axis) in self.axes.iter().enumerate() {
            let step = if axis.step == 0 { 1 } else { axis.step };
            view = view.slice(Axis(at), axis.margin..).unwrap().step(Axis(at), step).unwrap();
        }
        let dims: Vec<_> = self.axes.iter().map(|axis| axis.len).collect();
        view.broadcast(&dims).unwrap().permute(&self.order).unwrap()
    }

    fn axes(&self) -> impl DoubleEndedIterator<Item = &AxisPlan> {
        self.order.iter().map(|&at| &self.axes[at])
    }

    /// The elements of each result, in row-major order.
    pub fn groups<T: Copy>(&self, view: View<'_, T>) -> Vec<Vec<T>> {
        // For each axis from the last: its length, and the length and the number of its groups.
        let cuts: Vec<_> = (self.axes().rev())
            .map(|axis| match self.grouping {
                Grouping::Tiles => (axis.len, axis.tile, axis.len.div_ceil(axis.tile)),
                Grouping::Axes if !axis.is_reduced => (axis.len, 1, axis.len),
                _ => (axis.len, usize::MAX, 1),
            })
            .collect();
        let mut groups = vec![Vec::new(); cuts.iter().map(|cut| cut.2).product()];
        for (mut position, &element) in view.iter().enumerate() {
            let (mut group, mut weight) = (0, 1);
            for &(len, side, count) in &cuts {
                group += position % len / side * weight;
                (position, weight) = (position / len, weight * count);
            }
            groups[group].push(element);
        }
        groups
    }

    /// The results, from the device under test.
    pub fn run<T: Element, R: Reduction<T, Output: Debug>>(
        &self,
        view: View<'_, T>,
        reduction: R,
    ) -> Result<Vec<R::Output>, Error> {
        let reduced: Vec<_> =
            self.axes().enumerate().filter(|(_, axis)| axis.is_reduced).map(|(at, _)| Axis(at)).collect();
        let tile: Vec<_> = self.axes().map(|axis| axis.tile).collect();
        crate::rig::run(view, (self.grouping, &reduced, &tile), reduction)
    }
}
