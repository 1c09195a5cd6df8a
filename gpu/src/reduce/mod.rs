//! Reductions on a device. It measures tallies, and core merges and finishes them.

mod job;
mod launch;
mod pieces;
mod record;

use std::any::TypeId;
use std::sync::Arc;

use bytemuck::Pod;
use job::Job;
pub use pieces::Grouping;
use record::Recipe;
use spectile_core::reduce::tally::{Needs, Tally, check_paired};
use spectile_core::reduce::{ArgMax, ArgMin, Element, Max, Mean, Min, Partial, Reduction, Sum};
use spectile_core::{Error, Shape};
use spectile_std::reduce::Tensor;

use crate::check::{self, Family};
use crate::context::Context;
use crate::data::{Data, Operand};
use crate::kind::Kind;
use crate::tensor::GpuTensor;

/// An error if the device cannot do such a reduction.
pub fn check_ability(context: &Context, is_double: bool, needs: Needs) -> Result<(), Error> {
    if needs.has(Needs::CUSTOM) {
        return Err(Error::BadSetting { name: "reduction on a GPU", expected: "a built-in one" });
    }
    context.ensure_precision(is_double)
}

/// Checks a job, and gives its recipe and the shape of its results.
fn prepare(
    context: &Context,
    kind: Kind,
    needs: Needs,
    [x, y]: &[Operand<'_>; 2],
    grouping: Grouping<'_>,
) -> Result<(Recipe, Shape), Error> {
    check_ability(context, kind.is_double(), needs)?;
    let shape = grouping.results(x.layout.shape())?;
    check_paired(x.layout.shape(), y.layout.shape())?;
    [x, y].into_iter().try_for_each(|operand| operand.ensure_reachable(context))?;
    Ok((Recipe { kind, needs, by_size: false }, shape))
}

/// Reduces `x`. The second operand of a paired reduction is `y`, or else the reduction's own.
pub async fn reduce<T: Element, R: Reduction<T>>(
    context: &Context,
    (x, y): (Data<'_, T>, Option<Data<'_, T>>),
    grouping: Grouping<'_>,
    reduction: R,
) -> Result<Tensor<R::Output>, Error> {
    let operands = [x.0, y.or(reduction.other().map(|&view| view.into())).unwrap_or(x).0];
    let (recipe, shape) = prepare(context, Kind::of::<T>()?, Needs::of::<T, R>(), &operands, grouping)?;
    let len = shape.len();
    if x.shape().is_empty() {
        let results =
            if len == 0 { Vec::new() } else { crate::filled(len, Partial::new(reduction).finish()?)? };
        return Tensor::new(results, shape.dims());
    }
    let results = context.within_room(|room| async move {
        // Most results come from one piece, and need no partial.
        let (mut results, mut partials) = (Vec::new(), Vec::new());
        let mut put = |place: usize, partial: &Partial<T, R>| {
            let result = partial.finish()?;
            if results.is_empty() {
                results = crate::filled(len, result)?;
            }
            results[place] = result;
            Ok(())
        };
        let mut sink = |place: usize, tally: &Tally, is_whole: bool| {
            let mut whole = Partial::new(reduction);
            if !is_whole && partials.is_empty() {
                partials = crate::filled(len, whole)?;
            }
            if is_whole { &mut whole } else { &mut partials[place] }.add_tally(tally);
            if is_whole { put(place, &whole) } else { Ok(()) }
        };
        Job::new(context, recipe, operands, grouping, room)?.run(&mut sink).await?;
        let mut begun = partials.iter().enumerate().filter(|(_, partial)| partial.count() > 0);
        begun.try_for_each(|(place, partial)| put(place, partial)).map(|()| results)
    });
    Tensor::new(results.await?, shape.dims())
}

/// As [`reduce`], once the device has passed its check.
pub async fn checked<T: Element, R: Reduction<T>>(
    context: &Context,
    operands: (Data<'_, T>, Option<Data<'_, T>>),
    grouping: Grouping<'_>,
    reduction: R,
) -> Result<Tensor<R::Output>, Error> {
    check::ensure(context, Family::Reductions).await?;
    reduce(context, operands, grouping, reduction).await
}

/// As [`checked`], leaving the results on the device. The plain reductions are finished there too.
pub async fn reduce_on_device<T: Element, R: Reduction<T, Output: Pod + Sync> + 'static>(
    context: &Arc<Context>,
    x: Data<'_, T>,
    grouping: Grouping<'_>,
    reduction: R,
) -> Result<GpuTensor<R::Output>, Error> {
    check::ensure(context, Family::Reductions).await?;
    let (kind, operands, id) = (Kind::of::<T>()?, [x.0; 2], TypeId::of::<R>());
    let (recipe, shape) = prepare(context, kind, Needs::of::<T, R>(), &operands, grouping)?;
    let is_plain = [TypeId::of::<ArgMin>(), TypeId::of::<ArgMax>()].contains(&id)
        || ([TypeId::of::<Min>(), TypeId::of::<Max>()].contains(&id) && kind.bytes() >= 4)
        || ([TypeId::of::<Sum>(), TypeId::of::<Mean>()].contains(&id) && kind.is_float);
    let bytes = shape.len().saturating_mul(size_of::<R::Output>());
    if is_plain && !x.shape().is_empty() && bytes <= context.limits.binding_bytes {
        let results = context.allocate(bytes)?;
        let job = Job::new(context, recipe, operands, grouping, context.room())?;
        if job.finish_into(&results, id == TypeId::of::<Mean>()).await? {
            return Ok(GpuTensor::new(context, vec![results], shape));
        }
    }
    GpuTensor::upload(context, reduce(context, (x, None), grouping, reduction).await?.view().into())
}

/// The greatest magnitude of a part of a signal, or the error that names the first sample that is not finite.
pub async fn largest(context: &Context, signal: Operand<'_>, kind: Kind) -> Result<f64, Error> {
    let recipe = Recipe { kind, needs: Needs::GREATEST.and(Needs::POSITIONS), by_size: true };
    let mut best = (0.0, 0);
    let mut sink = |_, tally: &Tally, _| {
        let found = tally.extremes[1].unwrap_or_default();
        best = if found.0 > best.0 || (found.0 == best.0 && found.1 < best.1) { found } else { best };
        Ok(())
    };
    Job::new(context, recipe, [signal; 2], Grouping::All, context.room())?.run(&mut sink).await?;
    if best.0.is_finite() { Ok(best.0) } else { Err(Error::NotFinite { index: best.1 }) }
}
