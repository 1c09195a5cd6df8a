//! Reductions on one thread, beside ndarray, trueno, NumPy and one plain read.

mod limit;
mod numpy;
mod peers;
mod rows;

use std::hint::black_box;
use std::sync::LazyLock;

use numpy::NumPy;
use peers::Peer;
use rand::distr::{Distribution, StandardUniform};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rows::{Form, Op, Over, Row, Type};
use spectile::reduce::{self, Element, Host, Reduction};
use spectile::{Axis, Threads, View};

use crate::report::{self, Report};
use crate::timing::{Contender, mean_over, race};

/// The bytes of noise of each type, which is as many as the largest row reads.
const NOISE_BYTES: usize = 256 << 20;
/// Results larger than this may come from fresh pages, which no plain read has to pay for.
const LARGE_RESULTS: usize = 1 << 20;
const MEAN_NAME: &str = "geometric mean of the reductions";

pub fn run(report: &mut Report) {
    report.table(&["of limit", "GB/s", "the peer"]);
    let mut numpy = None;
    let mut logs = Vec::new();
    let rows = rows::rows();
    for row in &rows {
        let name = row.to_string();
        if report.wants(&name) {
            let (ours, peer) = compare(report, row, &name, numpy.get_or_insert_with(NumPy::start));
            logs.push([ours.ln(), peer.ln()]);
        }
    }
    if logs.len() == rows.len() {
        let [ours, peer] =
            [0, 1].map(|side| (logs.iter().map(|log| log[side]).sum::<f64>() / logs.len() as f64).exp());
        report.row(&report::Row {
            name: MEAN_NAME,
            ours,
            peer,
            target: 2.0,
            further: &[const { String::new() }; 3],
        });
    }
}

/// Reports one row, and gives our time and the fastest peer's.
fn compare(report: &mut Report, row: &Row, name: &str, numpy: &mut NumPy) -> (f64, f64) {
    let Entries { ours, bytes, peers } = entries(row);
    // Only the fastest of the Rust peers runs the whole race.
    let trial = |(name, mut call): Peer<'static>| {
        (mean_over(&mut call, 2e-3).min(mean_over(&mut call, 2e-3)), name, call)
    };
    let fastest = peers.into_iter().flatten().map(trial).min_by(|a, b| a.0.total_cmp(&b.0));
    let (peer_name, peer_call) = fastest.map(|(_, name, call)| (name, call)).unzip();

    let reuses = ours.reusing.is_some();
    let mut contenders: Vec<_> = limit::reads(bytes)
        .into_iter()
        .chain([ours.allocating])
        .chain(ours.reusing)
        .chain(peer_call)
        .collect();
    let all_times = race(&mut contenders);
    let (reads, times) = all_times.split_at(limit::READS);
    let read = reads.iter().copied().fold(f64::INFINITY, f64::min);

    let rust_peer = peer_name.map(|name| (name, times[times.len() - 1]));
    let numpy = ("NumPy", numpy.time(row));
    let (peer_name, peer) = rust_peer.filter(|rust| rust.1 < numpy.1).unwrap_or(numpy);
    let (moved, unpaged) = ((bytes.len() + ours.result_bytes) as f64, times[usize::from(reuses)]);
    let of_limit = read * moved / bytes.len() as f64 / unpaged;
    let further =
        [format!("{:.0}%", 100.0 * of_limit), format!("{:.0}", moved / unpaged / 1e9), peer_name.into()];
    let (ours, target) = (times[0], row.target());
    report.judged(name, [ours, peer], &target.to_string(), target.is_met(peer / ours, of_limit), &further);
    (ours, peer)
}

/// Our calls for one row.
struct Ours {
    /// Returns new results, as the peers do.
    allocating: Contender<'static>,
    /// Writes large results to memory that it has written before.
    reusing: Option<Contender<'static>>,
    result_bytes: usize,
}

/// Everything that is timed in this process for one row.
struct Entries {
    ours: Ours,
    /// The memory that the row reads.
    bytes: &'static [u8],
    peers: Vec<Option<Peer<'static>>>,
}

fn noise<T>() -> Vec<T>
where
    StandardUniform: Distribution<T>,
{
    SmallRng::seed_from_u64(3).random_iter().take(NOISE_BYTES / size_of::<T>()).collect()
}

fn entries(row: &Row) -> Entries {
    static F32: LazyLock<Vec<f32>> = LazyLock::new(noise);
    static F64: LazyLock<Vec<f64>> = LazyLock::new(noise);
    static U8: LazyLock<Vec<u8>> = LazyLock::new(noise);
    /// Only the reductions that a type has rows for are compiled.
    macro_rules! ours {
        ($view:expr, $($op:ident => $reduction:expr),*) => {
            match row.op {
                $(Op::$op => ours(row, $view, $reduction),)*
                #[allow(unreachable_patterns)]
                _ => unreachable!("no reduction is compiled for {row}"),
            }
        };
    }
    use reduce::{AllStats, ArgMax, Dot, Max, Min, NormL2, Sum, Variance};
    let len = row.len();
    let (ours, bytes, peers) = match row.element {
        Type::F32 => {
            let inputs = &F32[..if row.op == Op::Dot { 2 * len } else { len }];
            let (data, other_data) = (&inputs[..len], &inputs[inputs.len() - len..]);
            let (x, y) = (view(row, data), &*Box::leak(Box::new(view(row, other_data))));
            let ours = ours!(x, Sum => Sum, Min => Min, Max => Max, ArgMax => ArgMax, Variance => Variance,
                NormL2 => NormL2, Dot => Dot(y), Stats => AllStats);
            let peers = vec![
                peers::ndarray_extremes(row, x),
                peers::ndarray_floats(row, x, *y),
                peers::trueno(row, data, other_data),
            ];
            (ours, bytemuck::cast_slice(inputs), peers)
        }
        Type::F64 => {
            let x = view(row, &F64);
            (
                ours!(x, Sum => Sum, ArgMax => ArgMax),
                bytemuck::cast_slice(&F64[..len]),
                vec![peers::ndarray_floats(row, x, x)],
            )
        }
        Type::I16 => {
            let x = view::<i16>(row, bytemuck::cast_slice(&U8));
            (
                ours!(x, Sum => Sum, Max => Max, Stats => AllStats),
                &U8[..2 * len],
                peers::ndarray_integers(row, x),
            )
        }
        Type::U8 => {
            let x = view(row, &U8);
            (ours!(x, Sum => Sum, Max => Max, ArgMax => ArgMax), &U8[..len], peers::ndarray_integers(row, x))
        }
    };
    Entries { ours, bytes, peers }
}

fn view<'a, T>(row: &Row, data: &'a [T]) -> View<'a, T> {
    let dense = View::new(&data[..row.len()], row.dims).expect("the shape fits");
    match row.form {
        Form::Dense => dense,
        Form::Transposed => dense.transpose(),
        Form::Stepped => dense.step(Axis(dense.rank() - 1), 2).expect("the axis exists"),
    }
}

fn ours<T: Element, R: Reduction<T> + 'static>(row: &Row, view: View<'static, T>, reduction: R) -> Ours {
    fn contender<I: 'static, O>(
        input: I,
        mut call: impl FnMut(&Host, &I) -> O + 'static,
    ) -> Contender<'static> {
        let host = spectile::Cpu::new().threads(Threads::AtMost(1)).reducer();
        Box::new(move || _ = black_box(&call(&host, black_box(&input))))
    }
    let host = spectile::Cpu::new().threads(Threads::AtMost(1)).reducer();
    match row.over {
        Over::All => {
            host.all(view, reduction).expect("the row is valid");
            Ours {
                allocating: contender(view, move |host, &x| host.all(x, reduction)),
                reusing: None,
                result_bytes: 0,
            }
        }
        Over::Axes(axes) => {
            let axes: &[Axis] = axes.iter().copied().map(Axis).collect::<Vec<_>>().leak();
            let mut results = host.axes(view, axes, reduction).expect("the row is valid");
            let result_bytes = size_of_val(&*results);
            let reusing = contender(view, move |host, &x| host.axes_into(x, axes, reduction, &mut results));
            let allocating = contender(view, move |host, &x| host.axes(x, axes, reduction));
            Ours { allocating, reusing: (result_bytes > LARGE_RESULTS).then_some(reusing), result_bytes }
        }
        Over::Tiles(side) => {
            let tiles = view.partition(&[side, side]).expect("the row is a matrix");
            let result_bytes = size_of_val(&*host.tiles(&tiles, reduction).expect("the row is valid"));
            Ours {
                allocating: contender(tiles, move |host, tiles| host.tiles(tiles, reduction)),
                reusing: None,
                result_bytes,
            }
        }
    }
}
