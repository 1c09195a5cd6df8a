//! What a search asks of one device, as plain data, and how the device answers.

use spectile_core::{Complex, Error, Real};

use super::feed::{Input, gather, gather_chunked};
use super::select::{List, Selection};
use super::sweep::{Keep, Loading, Rows, Sweeper};
use crate::data::Operand;
use crate::kind::Kind;

pub enum Question {
    Probe(Loading),
    /// Keeps and opens these buckets' rows. The answer is the energies, if they are wanted.
    Sweep(Loading, Vec<u32>, bool),
    /// With the keys of the gates, if any.
    Select(Selection, Option<Vec<u32>>),
    /// This many bins from this place on, of each of these slots.
    Bins {
        slots: Vec<u32>,
        first: usize,
        len: usize,
    },
    /// Of a signal that only the device has. The answer is an `f64`.
    Largest,
    Samples(Vec<usize>),
}

/// A signal's rows on a device.
pub struct Answerer<'a> {
    pub sweeper: Sweeper<'a>,
    pub input: Input<'a>,
    /// The signal, if only the device has it.
    pub resident: Option<(Operand<'a>, Kind)>,
    pub rows: Option<Rows>,
}

impl Answerer<'_> {
    pub async fn answer(&mut self, question: Question) -> Result<Vec<u32>, Error> {
        let (sweeper, Sweeper { context, layout, .. }) = (self.sweeper, self.sweeper);
        let (energy_words, bin_words) =
            (layout.geometry.buckets() * layout.real_bytes() / 4, layout.complex_bytes() / 4);
        match (question, &self.rows, self.resident) {
            (Question::Probe(loading), ..) => {
                context.read(&sweeper.sweep(self.input, loading, Keep::Probe)?, energy_words).await
            }
            (Question::Sweep(loading, keep, wants_energies), ..) => {
                self.rows = None;
                let mut rows = sweeper.rows_for(&keep)?;
                let energies = sweeper.sweep(self.input, loading, Keep::Rows(&rows, None))?;
                // Nearly all that are kept will be wanted, and a round trip costs more than the others.
                sweeper.open(&mut rows)?;
                self.rows = Some(rows);
                if wants_energies { context.read(&energies, energy_words).await } else { Ok(Vec::new()) }
            }
            (Question::Select(selection, gates), Some(rows), _) => {
                let (lists, gates) =
                    (sweeper.lists(selection)?, gates.map(|gates| context.holding(&gates)).transpose()?);
                sweeper.clear(&lists)?;
                sweeper.select(rows, gates.as_ref(), &lists)?;
                let words: Vec<u32> = context.read(&lists.found, lists.words.min(1 << 14)).await?;
                let (count, needed) =
                    (List(&words).count(), Selection::words(List(&words).count(), layout.is_double()));
                if count <= selection.capacity && needed > words.len() {
                    context.read(&lists.found, needed).await
                } else {
                    Ok(words)
                }
            }
            (Question::Bins { slots, first, len }, Some(rows), _) => {
                let start = |slot: u32| slot as usize * layout.row_len() + first;
                let mut words = crate::zeroed::<u32>(slots.len() * len * bin_words)?;
                if let [slot] = *slots {
                    context
                        .read_into(
                            &rows.values,
                            4 * bin_words * start(slot),
                            bytemuck::cast_slice_mut(&mut words),
                        )
                        .await?;
                } else {
                    let runs: Vec<_> = (0..)
                        .zip(slots)
                        .map(|(place, slot)| [start(slot), len, place * len].map(|n| n as u32))
                        .collect();
                    let gathered = context.allocate(4 * words.len())?;
                    gather(context, (&rows.values, Kind::float(layout.is_double(), 2)), 1, &runs, &gathered)?;
                    context.read_into(&gathered, 0, bytemuck::cast_slice_mut(&mut words)).await?;
                }
                Ok(words)
            }
            (Question::Largest, _, Some((signal, kind))) => {
                Ok(bytemuck::cast_slice(&[crate::reduce::largest(context, signal, kind).await?]).to_vec())
            }
            (Question::Samples(indices), _, Some((signal, kind))) => samples(signal, kind, &indices).await,
            _ => Err(Error::BadSetting { name: "search", expected: "one that sweeps before it reads" }),
        }
    }
}

/// The samples at `indices` of a signal on a device, as the floats that it is transformed in.
pub async fn samples(signal: Operand<'_>, kind: Kind, indices: &[usize]) -> Result<Vec<u32>, Error> {
    let (crate::data::Place::Device(storage), &[(len, sample)]) = (signal.place, &*signal.axes()) else {
        return Err(Error::BadSetting { name: "signal", expected: "a tensor of one axis" });
    };
    if let Some(&index) = indices.iter().find(|&&index| index >= len) {
        return Err(spectile_core::ShapeError::BadIndex { axis: 0, index, len }.into());
    }
    let (context, strides) =
        (&storage.context, super::feed::Strides { kind, first: signal.first, sample, signal: 0 });
    let (words, mut samples) = (Kind::float(kind.transforms_in_double(), kind.width).bytes() / 4, Vec::new());
    for indices in indices.chunks((context.room().min(context.limits.binding_bytes) / 64).clamp(1, 1 << 22)) {
        let gathered = context.allocate(4 * words * indices.len())?;
        gather_chunked((storage, strides), indices.iter().map(|&index| (index, 1)), &gathered)?;
        samples.extend(context.read::<u32>(&gathered, words * indices.len()).await?);
    }
    Ok(samples)
}

/// A sample from its one or two parts.
pub fn sample_of<T: Real>(parts: &[T]) -> Complex<T> {
    Complex::new(parts[0], parts.get(1).copied().unwrap_or(T::zero()))
}
