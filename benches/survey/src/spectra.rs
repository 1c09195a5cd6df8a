//! The sampled mode, cuts, batches, N-D bins and models.

use spectile::{Axis, Bins, Complex, Model, Peaks, View};

use crate::dense::Dense;
use crate::signals::floats;
use crate::vector::TopK;
use crate::{Survey, cpu};

pub fn run(survey: &mut Survey) {
    for len in [48_000, 480_000, 4_800_000] {
        let samples = floats(len);
        let (mut plain, mut windowed) = (Dense::new(len, 1, false, 8), Dense::new(len, 1, true, 8));
        let mut plan = cpu().sampled_plan(len, Bins::top(8), 1).expect("a plan");
        survey.row(
            &format!("sampled bins {len}"),
            || plan.run(&samples).expect("bins").len(),
            || plain.run_on(&samples),
        );
        let sampled = || cpu().sampled_peaks(&samples, 8, 1).expect("peaks");
        survey.row(&format!("sampled peaks {len} one line"), sampled, || {
            Dense::new(len, 1, true, 8).run_on(&samples)
        });
        let (mut plan, mut many) = (
            cpu().plan(len, Bins::top(1000).above_floor()).expect("a plan"),
            Dense::new(len, 1, false, 1000),
        );
        survey.row(
            &format!("bins {len} above the floor"),
            || plan.run(&samples).expect("bins").len(),
            || many.run_on(&samples),
        );

        // A model's peers are one transform, forwards or backwards.
        let model = Model::real(len, 1.0).with_peaks(&spectile::peaks(&samples, 8).expect("peaks"));
        survey.row(&format!("model {len} rebuild"), || model.rebuild::<f32>(), || plain.run_on(&samples));
        survey.row(
            &format!("model {len} unexplained"),
            || model.unexplained(&samples),
            || windowed.run_on(&samples),
        );
        survey.row(&format!("model {len} spectrum"), || model.spectrum(), || plain.run_on(&samples));
    }
    for (count, len) in [(5000, 300), (600, 2048), (6, 240_000)] {
        let samples = floats(count * len);
        let rows = View::new(&samples, &[count, len]).expect("a view");
        let (mut batch, mut peer) =
            (cpu().batch(len, Bins::top(8)).expect("a plan"), Dense::new(len, 1, false, 8));
        let each =
            |peer: &mut Dense<f32>| samples.chunks(len).map(|row| peer.run_on(row)).collect::<Vec<_>>();
        survey.row(
            &format!("batch bins {count} rows of {len}"),
            || batch.run(rows, Axis(1)),
            || each(&mut peer),
        );

        let mut turned = vec![0.0; samples.len()];
        rows.transpose().copy_to(&mut turned).expect("the same length");
        let columns = View::new(&turned, &[len, count]).expect("a view");
        let column = |first: usize| {
            peer.run(|out| {
                out.iter_mut().zip(turned[first..].iter().step_by(count)).for_each(|(to, from)| *to = *from)
            })
        };
        let mut column = column;
        survey.row(
            &format!("batch bins {count} columns of {len}"),
            || batch.run(columns, Axis(0)),
            || (0..count).map(&mut column).collect::<Vec<_>>(),
        );

        let (mut batch, mut peer) =
            (cpu().batch(len, Peaks::top(8)).expect("a plan"), Dense::new(len, 1, true, 8));
        survey.row(
            &format!("batch peaks {count} rows of {len}"),
            || batch.run(rows, Axis(1)),
            || each(&mut peer),
        );
    }
    for (height, width) in [(60, 80), (480, 640), (1080, 1920), (479, 641)] {
        let pixels = floats(height * width);
        let (image, mut plan) = (
            View::new(&pixels, &[height, width]).expect("a view"),
            cpu().plan_nd(&[height, width], 8).expect("a plan"),
        );
        survey.row(
            &format!("2-D bins {height}x{width}"),
            || plan.run(image).expect("bins").len(),
            dense_image(&pixels, width),
        );
    }
}

/// Transforms the rows, transposes them, and transforms the columns.
fn dense_image(pixels: &[f32], width: usize) -> impl FnMut() -> usize {
    let (height, half) = (pixels.len() / width, width / 2 + 1);
    let across = realfft::RealFftPlanner::new().plan_fft_forward(width);
    let down = rustfft::FftPlanner::new().plan_fft_forward(height);
    let (mut row, mut top) = (across.make_input_vec(), TopK::new(8));
    let [mut rows, mut columns, mut scratch] =
        [(); 3].map(|()| vec![Complex::ZERO; (height * half).max(8 * width)]);
    move || {
        for (pixels, bins) in pixels.chunks(width).zip(rows.chunks_mut(half)) {
            row.copy_from_slice(pixels);
            across.process_with_scratch(&mut row, bins, &mut scratch).expect("lengths fit");
        }
        for first in (0..height).step_by(8) {
            for (x, column) in columns.chunks_exact_mut(height).take(half).enumerate() {
                (first..height.min(first + 8)).for_each(|y| column[y] = rows[y * half + x]);
            }
        }
        down.process_with_scratch(&mut columns[..height * half], &mut scratch);
        top.run(&columns[..height * half]);
        top.found[0].0
    }
}
