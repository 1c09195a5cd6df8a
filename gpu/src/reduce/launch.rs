//! Lays a workgroup's threads over one piece, and launches `reduce.wgsl`.

use spectile_core::{Error, MAX_RANK};

use super::pieces::{Loop, Piece};
use super::record::{Recipe, Scale};
use crate::context::Context;
use crate::kernels::{Launch, THREADS};
use crate::pool::Buffer;

/// Several times what the largest GPU runs at once, so that the last ones to finish are a small share.
const ENOUGH_GROUPS: usize = 8192;
/// A workgroup reads at least this many blocks a thread before it merges its threads' totals.
const LEAST_ROUNDS: usize = 4;

const STILL: Loop = Loop { len: 1, strides: [0; 2], step: 0, is_kept: false };

/// Where a piece's results go.
#[derive(Clone, Copy)]
pub enum Output<'a> {
    Records(&'a Buffer),
    /// The results themselves, with sums divided by `divisor`, and a word that is set if any is in doubt.
    Finished {
        results: &'a Buffer,
        doubt: &'a Buffer,
        divisor: usize,
    },
}

/// How a piece is read.
struct Walk {
    first: [isize; 2],
    /// The shortest stride first. Steps count only the piece's own results and elements.
    kept: Vec<Loop>,
    outer: Vec<Loop>,
    /// The loop that blocks lie along. Its length, like all strides and offsets, counts packs.
    run: Loop,
    /// The elements in a pack, and the packs in a block.
    packed: usize,
    loads: usize,
    /// The threads along the run, across results and across blocks.
    lanes: [usize; 3],
    are_results_nearest: bool,
}

impl Walk {
    /// `unit` is an element's size, or none for the records of a first launch.
    fn new(piece: &Piece, operands: usize, unit: Option<usize>) -> Self {
        let [mut reduced, mut kept] = [false, true].map(|is_kept| {
            let mut loops: Vec<_> =
                piece.loops.iter().rev().filter(|each| each.is_kept == is_kept).copied().collect();
            (0..loops.len()).for_each(|index| loops[index].step = count(&loops[..index]));
            loops.sort_by_key(nearness);
            loops
        });
        let are_results_nearest =
            kept.first().is_some_and(|kept| reduced.first().is_none_or(|run| nearness(kept) < nearness(run)));
        let longest = (0..reduced.len()).rev().max_by_key(|&index| reduced[index].len);
        let mut run = match longest {
            Some(_) if !are_results_nearest && reduced[0].len >= 8 => reduced.remove(0),
            Some(longest) => reduced.remove(longest),
            None => STILL,
        };

        let block = match unit {
            _ if run.len <= 4 => 4,
            Some(..=4) => 16,
            _ => 8,
        };
        let full = unit.map_or(1, |bytes| 16 / bytes);
        let others = kept.iter().chain(&reduced).map(|each| each.strides).chain([piece.first]);
        let is_aligned = run.len.is_multiple_of(full)
            && run.strides[..operands].iter().all(|&stride| stride == 1)
            && others
                .flat_map(|offsets| offsets.into_iter().take(operands))
                .all(|offset| offset % full as isize == 0);
        let packed = if is_aligned { full } else { 1 };
        let in_packs = |offsets: [isize; 2]| offsets.map(|offset| offset / packed as isize);
        kept.iter_mut().chain(&mut reduced).for_each(|each| each.strides = in_packs(each.strides));
        run.len /= packed;
        let loads = block / packed;

        let results = piece.count(true);
        let along = run.len.div_ceil(loads).next_power_of_two();
        let useful = along * count(&reduced).next_power_of_two();
        let side_by_side = match unit {
            _ if !are_results_nearest => {
                if results >= ENOUGH_GROUPS {
                    8
                } else {
                    1
                }
            }
            _ if results >= THREADS * ENOUGH_GROUPS / 16 => THREADS,
            // A cache line's worth.
            Some(bytes) => (128 / bytes).max(32),
            None => {
                if results >= ENOUGH_GROUPS / 2 {
                    32
                } else {
                    4
                }
            }
        };
        let each = useful.min(THREADS / side_by_side.min(results.next_power_of_two()));
        let lanes = [along.min(each), THREADS / each, each / along.min(each)];
        Self {
            first: in_packs(piece.first),
            kept,
            outer: reduced,
            run,
            packed,
            loads,
            lanes,
            are_results_nearest,
        }
    }

    fn run_blocks(&self) -> usize {
        self.run.len.div_ceil(self.loads * self.lanes[0])
    }

    fn blocks(&self) -> usize {
        self.run_blocks() * count(&self.outer)
    }

    fn result_groups(&self) -> usize {
        count(&self.kept).div_ceil(self.lanes[1])
    }

    fn describe<'a>(&self, mut launch: Launch<'a>, parts: usize) -> Launch<'a> {
        let [along, across, _] = self.lanes;
        let (along_shift, result_shift) =
            if self.are_results_nearest { (across.ilog2(), 0) } else { (0, along.ilog2()) };
        let block = self.loads * self.packed;
        for level in 0..block.ilog2() as usize {
            launch = launch.constant(("PAIRS", level), block >> (level + 1));
        }
        let names = [
            ["kept_len", "kept_first", "kept_second", "kept_step"],
            ["outer_len", "outer_first", "outer_second", "outer_step"],
        ];
        // Few depths, so that few variants are compiled.
        let depth =
            [1, 2, MAX_RANK].into_iter().find(|&depth| depth >= self.kept.len().max(self.outer.len() + 1));
        let depth = depth.unwrap_or(MAX_RANK);
        for ([len, first, second, step], (loops, depth)) in
            names.into_iter().zip([(&self.kept, depth), (&self.outer, depth - 1)])
        {
            for (number, each) in loops.iter().chain(std::iter::repeat(&STILL)).take(depth).enumerate() {
                launch = launch.with((len, number), each.len).with((step, number), each.step);
                launch =
                    launch.with((first, number), each.strides[0]).with((second, number), each.strides[1]);
            }
        }
        launch
            .constant("KEPT", depth)
            .constant("OUTER", depth - 1)
            .constant("LOADS", self.loads)
            .constant("PACKED", self.packed)
            .constant("BLOCK", block)
            .constant("LEVELS", block.ilog2())
            .with("first0", self.first[0])
            .with("first1", self.first[1])
            .with("run_len", self.run.len)
            .with("run_stride0", self.run.strides[0])
            .with("run_stride1", self.run.strides[1])
            .with("run_step", self.run.step)
            .with("run_blocks", self.run_blocks())
            .with("blocks", self.blocks())
            .with("results", count(&self.kept))
            .with("result_groups", self.result_groups())
            .with("parts", parts)
            .with("along_lanes", along)
            .with("along_shift", along_shift)
            .with("result_lanes", across)
            .with("result_shift", result_shift)
            .with("block_shift", (along * across).ilog2())
            .with("merged_bits", (THREADS - 1) & !((across - 1) << result_shift))
    }
}

/// A loop that does not move comes last.
fn nearness(each: &Loop) -> usize {
    each.strides[0].unsigned_abs().wrapping_sub(1)
}

fn count(loops: &[Loop]) -> usize {
    loops.iter().map(|each| each.len).product()
}

/// Queues the reduction of a piece whose offsets are within `inputs`. It may hold `spare_records` partial results.
pub fn launch(
    context: &Context,
    (recipe, scale): (&Recipe, Scale),
    (piece, inputs): (&Piece, &[&Buffer]),
    output: Output<'_>,
    spare_records: usize,
) -> Result<(), Error> {
    let (kind, results) = (recipe.kind, piece.count(true));
    let stage = |walk: &Walk, inputs: &[&Buffer], merges: bool, parts: usize, output: Output<'_>| {
        let launch = Launch::new("reduce", kind.is_double()).constant("MERGES", merges);
        let launch = kind.input(launch, if merges { 0 } else { inputs.len() }, walk.packed * kind.width);
        let launch = recipe.constants(launch.scaled(if merges { 1.0 } else { recipe.factor(scale) }));
        let launch = walk.describe(launch, parts).buffers(inputs.iter().map(|&input| &**input));
        let launch = match output {
            Output::Records(records) => launch.constant("FINISHES", false).buffers([&**records]),
            Output::Finished { results, doubt, divisor } => launch
                .constant("FINISHES", true)
                .with("divisor", divisor)
                .with("position_words", size_of::<usize>() / 4)
                .with("least_peak", crate::fft::size_key(kind.is_double(), recipe.least_peak()))
                .buffers([&**results, &**doubt]),
        };
        let groups = walk.result_groups() * parts;
        context.launch(launch, groups, if merges { 0 } else { piece.len() / groups * kind.bytes() })
    };

    let walk = Walk::new(piece, inputs.len(), Some(kind.bytes()));
    let parts = (ENOUGH_GROUPS / walk.result_groups()).min(walk.blocks() / (LEAST_ROUNDS * walk.lanes[2]));
    let parts = parts.min(spare_records / results);
    if parts < 2 {
        return stage(&walk, inputs, false, 1, output);
    }
    let partial = context.allocate(parts * results * 4 * recipe.words())?;
    stage(&walk, inputs, false, parts, Output::Records(&partial))?;
    let loops = [(parts, results, false), (results, 1, true)].into_iter().filter(|each| each.0 > 1);
    let loops = loops
        .map(|(len, stride, is_kept)| Loop { len, strides: [stride as isize; 2], step: 0, is_kept })
        .collect();
    stage(&Walk::new(&Piece { first: [0; 2], loops, ..*piece }, 1, None), &[&partial], true, 1, output)
}
