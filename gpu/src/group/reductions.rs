//! A reduction split by tiles: each device takes a slab of one axis.

use spectile_core::reduce::tally::Needs;
use spectile_core::reduce::{Element, Partial, Reduction, Unfinished};
use spectile_core::{Axis, Error, View};
use spectile_std::devices::Workload;
use spectile_std::reduce::{AxesReducer, Done, Tensor};

use super::{Devices, Member, Work};
use crate::reduce::{Grouping, check_ability};

impl Devices {
    /// Reduces a whole view or slice. A `Dot` is not split, and a `Custom` reduction runs only on the CPU.
    ///
    /// # Errors
    /// As on the CPU, and if a device that was named cannot do it or every device fails.
    pub fn all<'a, T: Element, R: Reduction<T>>(
        &self,
        view: impl Into<View<'a, T>>,
        reduction: R,
    ) -> Result<Done<R::Output>, Error> {
        self.reduce(view.into(), Grouping::All, reduction)
            .map(|done| Done { value: done[0], device: done.device })
    }

    /// Reduces `axes`, as [`Devices::all`] does.
    pub fn axes<T: Element, R: Reduction<T>>(
        &self,
        view: View<'_, T>,
        axes: &[Axis],
        reduction: R,
    ) -> Result<Done<Tensor<R::Output>>, Error> {
        self.reduce(view, Grouping::Axes(axes), reduction)
    }

    /// Reduces each tile of this size, as [`Devices::all`] does.
    pub fn tiles<T: Element, R: Reduction<T>>(
        &self,
        view: View<'_, T>,
        tile: &[usize],
        reduction: R,
    ) -> Result<Done<Tensor<R::Output>>, Error> {
        self.reduce(view, Grouping::Tiles(tile), reduction)
    }

    fn reduce_on<T: Element, R: Reduction<T>>(
        &self,
        member: &Member,
        (view, grouping): (View<'_, T>, Grouping<'_>),
        reduction: R,
    ) -> Result<Vec<R::Output>, Error> {
        let host = self.settings.cpu.clone().reducer();
        let results = match (&member.gpu, grouping) {
            (None, Grouping::All) => return host.all(view, reduction).map(|result| vec![result]),
            (None, Grouping::Axes(axes)) => host.axes(view, axes, reduction),
            (None, Grouping::Tiles(tile)) => host.tiles(&view.partition(tile)?, reduction),
            (Some(gpu), _) => {
                let _turn = pollster::block_on(gpu.0.turn());
                pollster::block_on(crate::reduce::checked(&gpu.0, (view.into(), None), grouping, reduction))
            }
        };
        results.map(Tensor::into_vec)
    }

    fn reduce<T: Element, R: Reduction<T>>(
        &self,
        view: View<'_, T>,
        grouping: Grouping<'_>,
        reduction: R,
    ) -> Result<Done<Tensor<R::Output>>, Error> {
        let (shape, workload, needs) =
            (grouping.results(view.shape())?, Workload::reduction::<T>(view.len()), Needs::of::<T, R>());
        let mut crew =
            self.crew(Work::Reduction, &workload, |gpu| check_ability(&gpu.0, workload.needs_f64, needs))?;
        let slabs = Slabs::choose(&view, grouping).filter(|_| crew.is_split() && !needs.has(Needs::PRODUCTS));
        let Some(slabs) = slabs else {
            let mut tasks =
                crew.run(1, false, |member, _| self.reduce_on(member, (view, grouping), reduction))?;
            let device = self.finish((Work::Reduction, &workload), crew, &tasks);
            return Ok(Done {
                value: Tensor::new(tasks[0].state.take().unwrap_or_default(), shape.dims())?,
                device,
            });
        };
        let tasks = crew.run(slabs.units, true, |member, units| {
            let end = (units.end * slabs.side).min(view.shape().dims()[slabs.axis]);
            self.reduce_on(
                member,
                (view.slice(Axis(slabs.axis), units.start * slabs.side..end)?, grouping),
                Unfinished(reduction),
            )
        })?;
        let mut partials = crate::filled(shape.len(), Partial::new(reduction))?;
        for task in &tasks {
            let (first, count) =
                if slabs.has_own_results { (task.units.start, task.units.len()) } else { (0, 1) };
            let row_len = slabs.inner * if slabs.has_own_results { slabs.units } else { 1 };
            let rows = partials
                .chunks_exact_mut(row_len)
                .zip(task.state.iter().flat_map(|own| own.chunks_exact(count * slabs.inner)));
            rows.flat_map(|(row, own)| row[first * slabs.inner..].iter_mut().zip(own))
                .for_each(|(partial, later)| partial.merge(later));
        }
        let results = partials.iter().map(Partial::finish).collect::<Result<_, _>>()?;
        Ok(Done {
            value: Tensor::new(results, shape.dims())?,
            device: self.finish((Work::Reduction, &workload), crew, &tasks),
        })
    }
}

impl AxesReducer for Devices {
    fn reduce_axes<T: Element, R: Reduction<T>>(
        &self,
        view: View<'_, T>,
        axes: &[Axis],
        reduction: R,
    ) -> Result<Done<Tensor<R::Output>>, Error> {
        self.axes(view, axes, reduction)
    }
}

/// An axis cut into `units` of `side` elements.
struct Slabs {
    axis: usize,
    side: usize,
    units: usize,
    /// Whether a unit has results of its own. If not, it has the next elements of every result.
    has_own_results: bool,
    /// The results that the later axes make.
    inner: usize,
}

impl Slabs {
    fn choose<T>(view: &View<'_, T>, grouping: Grouping<'_>) -> Option<Self> {
        /// With this many units, any split can be met closely.
        const PLENTY: usize = 256;
        let dims = Some(view.shape().dims()).filter(|_| !view.is_empty())?;
        let side = |axis: usize| grouping.side(axis, dims[axis]);
        let results = |axis: usize| dims[axis].div_ceil(side(axis));
        // Partial results merge in order, so only the outermost of the reduced axes can be cut.
        let outermost = (0..dims.len()).find(|&axis| side(axis) > 1);
        let slabs =
            (0..dims.len()).filter(|&axis| results(axis) > 1 || Some(axis) == outermost).map(|axis| {
                let (has_own_results, inner) =
                    (results(axis) > 1, (axis + 1..dims.len()).map(results).product());
                let (side, units) =
                    if has_own_results { (side(axis), results(axis)) } else { (1, dims[axis]) };
                Self { axis, side, units, has_own_results, inner }
            });
        slabs.max_by_key(|slabs| (slabs.units.min(PLENTY), view.strides()[slabs.axis].unsigned_abs()))
    }
}
