//! Runs a job on the device, by one of the ways that data can get there.

use std::cell::Cell;
use std::sync::LazyLock;

use spectile::reduce::{Element, Reduction};
use spectile::{Axis, Error, View};
use spectile_gpu::{Data, Gpu, GpuTensor, Options};

use crate::common::faulty::Script;
use crate::common::{CRAMPED, gpu, hobbled};
use crate::jobs::Grouping;

#[derive(Clone, Copy, Debug)]
pub enum Way {
    FromHost,
    /// From the host, in tiles of a few kilobytes.
    Streamed,
    Resident,
    /// On the device, in chunks of a few kilobytes.
    Chunked,
}

thread_local! {
    pub static WAY: Cell<Way> = const { Cell::new(Way::FromHost) };
}

/// A tensor with the same gaps, reversals, repeats and order of axes as `view`, or as near as its methods allow.
fn laid_out_like<T: Element>(gpu: &Gpu, view: View<'_, T>) -> Result<GpuTensor<T>, Error> {
    let mut order: Vec<_> = (0..view.rank()).collect();
    order.sort_by_key(|&axis| std::cmp::Reverse(view.strides()[axis].abs()));
    let (mut stored, mut steps) = (view.permute(&order)?, Vec::new());
    let dims = *stored.shape();
    for axis in (0..view.rank()).map(Axis).filter(|_| !view.is_empty()) {
        let stride = stored.strides()[axis.0];
        stored = if stride == 0 { stored.slice(axis, ..1)? } else { stored.step(axis, stride.signum())? };
        steps.push((axis, if stride < 0 { -1 } else { 1 }));
    }
    // A gap after each element if the view has one, and an odd element before them all.
    let gap = 1 + usize::from(stored.strides().last().is_some_and(|&stride| stride > 1));
    let skipped = view.len() % 2;
    let mut values = vec![<T as bytemuck::Zeroable>::zeroed(); skipped];
    values.extend(stored.iter().flat_map(|&value| std::iter::repeat_n(value, gap)));
    let tensor = gpu.upload(&values)?.slice(Axis(0), skipped..)?.step(Axis(0), gap as isize)?;
    let tensor = steps
        .into_iter()
        .try_fold(tensor.reshape(stored.shape().dims())?, |tensor, (axis, step)| tensor.step(axis, step))?;
    let inverse: Vec<_> =
        (0..order.len()).flat_map(|axis| order.iter().position(|&from| from == axis)).collect();
    tensor.broadcast(dims.dims())?.permute(&inverse)
}

pub fn run<T: Element, R: Reduction<T>>(
    view: View<'_, T>,
    (grouping, reduced, tile): (Grouping, &[Axis], &[usize]),
    reduction: R,
) -> Result<Vec<R::Output>, Error> {
    static GPUS: LazyLock<[Gpu; 3]> = LazyLock::new(|| {
        let tight = (Options::new().max_memory(64 << 10), Script::SOUND);
        let chunked = (Options::new(), Script { binding_bytes: 6 << 10, ..CRAMPED });
        [(Options::new(), Script::SOUND), tight, chunked]
            .map(|(options, script)| hobbled(gpu().unwrap(), options, script).0)
    });
    let (gpu, is_resident) = match WAY.get() {
        Way::FromHost => (&GPUS[0], false),
        Way::Streamed => (&GPUS[1], false),
        Way::Resident => (&GPUS[0], true),
        Way::Chunked => (&GPUS[2], true),
    };
    let tensor = is_resident.then(|| laid_out_like(gpu, view).unwrap());
    let data = tensor.as_ref().map_or(view.into(), Data::from);
    match grouping {
        Grouping::All => gpu.all(data, reduction).map(|result| vec![result]),
        Grouping::Axes => gpu.axes(data, reduced, reduction).map(|results| results.into_vec()),
        Grouping::Tiles => gpu.tiles(data, tile, reduction).map(|results| results.into_vec()),
    }
}
