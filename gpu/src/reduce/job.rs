//! One reduction on one device: its pieces are sent if need be, reduced, and read back as tallies.

use spectile_core::Error;
use spectile_core::reduce::tally::Tally;

use super::launch::{Output, launch};
use super::pieces::{Bounds, Grouping, Piece};
use super::record::{Recipe, Scale};
use crate::context::Context;
use crate::data::{Operand, Place};
use crate::pool::{Buffer, GRAIN};

/// Positions and counts within a piece fit a word, and its exact sums of squares 96 bits.
const MOST_ELEMENTS: usize = 1 << 30;
/// Long enough that a copy runs at full speed, and short enough that there is another to overlap.
const TILE_BYTES: usize = 32 << 20;
const MOST_RECORD_BYTES: usize = 32 << 20;
const LEAST_ROOM: usize = 32 * GRAIN;

/// Takes the tally of some of a result's elements, and whether that is all of them.
pub type Sink<'a> = dyn FnMut(usize, &Tally, bool) -> Result<(), Error> + Send + 'a;

pub struct Job<'a> {
    context: &'a Context,
    recipe: Recipe,
    /// The second is the first again, unless the reduction is paired.
    operands: [Operand<'a>; 2],
    bounds: Bounds,
    pieces: Vec<Piece>,
}

/// A piece with its elements on the device.
struct Ready<'a> {
    piece: Piece,
    /// The same box within `inputs`.
    local: Piece,
    inputs: Vec<Result<&'a Buffer, Buffer>>,
}

impl<'a> Job<'a> {
    /// A job on operands that are not empty.
    pub fn new(
        context: &'a Context,
        recipe: Recipe,
        operands: [Operand<'a>; 2],
        grouping: Grouping<'_>,
        room: usize,
    ) -> Result<Self, Error> {
        if room < LEAST_ROOM {
            return Err(context.too_little(LEAST_ROOM));
        }
        // Of eight shares, two tiles of two operands take four, the results one and the partial results one.
        let share = (room / 8).min(context.limits.binding_bytes);
        let results = share.min(MOST_RECORD_BYTES) / (4 * recipe.words());
        let chunk_lens = operands.map(|operand| match operand.place {
            Place::Device(storage) => Some(storage.chunk_len),
            Place::Host(_) => None,
        });
        let tile = if chunk_lens.contains(&None) {
            share.min(TILE_BYTES) / recipe.kind.bytes()
        } else {
            MOST_ELEMENTS
        };
        // With few partial results, a longer piece would keep each thread adding for too long.
        let bounds = Bounds { elements: tile.min(results.saturating_mul(1 << 15)), results, chunk_lens };
        Ok(Self { context, recipe, operands, bounds, pieces: grouping.pieces([&operands[0], &operands[1]]) })
    }

    fn next(&mut self) -> Result<Option<Ready<'a>>, Error> {
        let Some(piece) = self.bounds.next(&mut self.pieces) else { return Ok(None) };
        let (mut local, mut inputs) = (piece.clone(), Vec::new());
        for (number, operand) in self.operands.iter().enumerate().take(self.recipe.operands()) {
            inputs.push(match operand.place {
                Place::Device(storage) => {
                    local.first[number] = (piece.first[number] as usize % storage.chunk_len) as isize;
                    Ok(&storage.chunks[piece.first[number] as usize / storage.chunk_len])
                }
                Place::Host(host) => {
                    // The tile is packed in the order of the host's memory.
                    let mut order: Vec<_> = (0..piece.loops.len()).collect();
                    order.sort_by_key(|&index| {
                        std::cmp::Reverse(piece.loops[index].strides[number].unsigned_abs())
                    });
                    let axes: Vec<_> = order
                        .iter()
                        .map(|&index| (piece.loops[index].len, piece.loops[index].strides[number]))
                        .collect();
                    for (place, &index) in order.iter().enumerate() {
                        local.loops[index].strides[number] =
                            axes[place + 1..].iter().map(|axis| axis.0 as isize).product();
                    }
                    local.first[number] = 0;
                    let bytes = piece.len() * self.recipe.kind.bytes();
                    let tile = self.context.allocate(bytes)?;
                    // SAFETY: a piece is a box within its operands.
                    self.context.fill(&tile, bytes, &mut |start, out| unsafe {
                        host.copy(piece.first[number], &axes, start, out)
                    })?;
                    Err(tile)
                }
            });
        }
        Ok(Some(Ready { piece, local, inputs }))
    }

    fn launch(&self, ready: &Ready<'_>, scale: Scale, output: Output<'_>) -> Result<(), Error> {
        let inputs: Vec<_> =
            ready.inputs.iter().map(|input| input.as_ref().map_or_else(|own| own, |&chunk| chunk)).collect();
        launch(self.context, (&self.recipe, scale), (&ready.local, &inputs), output, self.bounds.results)
    }

    pub async fn run(mut self, sink: &mut Sink<'_>) -> Result<(), Error> {
        let (recipe, words) = (self.recipe, self.recipe.words());
        let mut next = self.next()?;
        while let Some(ready) = next {
            let (piece, results, count) = (&ready.piece, ready.piece.count(true), ready.piece.count(false));
            let buffer = self.context.allocate(4 * words * results)?;
            self.launch(&ready, Scale::One, Output::Records(&buffer))?;
            // The next tile is sent while this one is reduced.
            next = self.next()?;
            let records: Vec<u32> = self.context.read(&buffer, words * results).await?;
            let mut second_passes: [Option<Vec<u32>>; 2] = [None, None];
            for result in 0..results {
                let (mut tally, doubt) = recipe.read(&records[result * words..], count, Scale::One);
                if doubt != Scale::One {
                    let pass = &mut second_passes[usize::from(doubt == Scale::Up)];
                    if pass.is_none() {
                        self.launch(&ready, doubt, Output::Records(&buffer))?;
                        *pass = Some(self.context.read(&buffer, words * results).await?);
                    }
                    let (again, still) =
                        recipe.read(&pass.as_deref().unwrap_or_default()[result * words..], count, doubt);
                    // What overflows once it is scaled up was not faint after all.
                    tally = if (doubt, still) == (Scale::Up, Scale::Down) { tally } else { again };
                }
                tally
                    .extremes
                    .iter_mut()
                    .flatten()
                    .for_each(|(_, position)| *position = piece.global(false, *position));
                sink(piece.global(true, result), &tally, piece.is_whole)?;
            }
        }
        Ok(())
    }

    /// Writes the results themselves, if the job is one piece and none of them is in doubt, and says so.
    pub async fn finish_into(mut self, results: &Buffer, is_mean: bool) -> Result<bool, Error> {
        // No records are read back, so there may be any number of results.
        let partial_results = std::mem::replace(&mut self.bounds.results, usize::MAX);
        let Some(ready) = self.next()?.filter(|_| self.pieces.is_empty()) else { return Ok(false) };
        self.bounds.results = partial_results;
        let (doubt, divisor) =
            (self.context.holding(&[0u32])?, if is_mean { ready.piece.count(false) } else { 1 });
        self.launch(&ready, Scale::One, Output::Finished { results, doubt: &doubt, divisor })?;
        Ok(self.context.read::<u32>(&doubt, 1).await? == [0])
    }
}
