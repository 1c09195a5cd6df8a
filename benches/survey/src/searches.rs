//! `bins` and `peaks`: by length, interface, sample type, stride, window and cap.

use spectile::{Axis, Bins, Complex, FixedPlan, Job, Peaks, Sample, View, Window};

use crate::dense::Dense;
use crate::signals::{floats, note, real};
use crate::vector::Value;
use crate::{Survey, cpu};

const K: usize = 8;

pub fn run(survey: &mut Survey) {
    for len in [120, 999, 2048, 2400, 11_025, 48_000, 123_457, 480_000, 4_800_000] {
        interfaces(survey, "bins", Bins::top(K), len);
        interfaces(survey, "peaks", Peaks::top(K), len);
    }
    for len in [2048, 480_000] {
        inputs(survey, "bins", Bins::top(K), len);
        inputs(survey, "peaks", Peaks::top(K), len);
        let (samples, mut peer) = (floats(len), Dense::new(len, 1, true, K));
        let windows = [
            Window::Rectangular,
            Window::Hamming,
            Window::Blackman,
            Window::FlatTop,
            Window::Kaiser { beta: 8.6 },
        ];
        let jobs = windows.map(|window| (window.to_string(), Peaks::top(K).window(window)));
        for (name, job) in jobs
            .into_iter()
            .chain([("k=30".into(), Peaks::top(30)), ("band".into(), Peaks::top(K).band(0.1, 0.2))])
        {
            let mut plan = cpu().plan(len, job).expect("a plan");
            survey.row(
                &format!("peaks {len} {name}"),
                || plan.run(&samples).expect("peaks").len(),
                || peer.run_on(&samples),
            );
        }
    }
}

fn interfaces<J: Job>(survey: &mut Survey, name: &str, job: J, len: usize) {
    let samples = floats(len);
    let dense = || Dense::new(len, 1, name == "peaks", K);
    let (mut plan, mut peer) = (cpu().plan(len, job).expect("a plan"), dense());
    survey.row(
        &format!("{name} {len} plan"),
        || plan.run(&samples).expect("a result").len(),
        || peer.run_on(&samples),
    );
    let one_line = || match name {
        "bins" => cpu().bins(&samples, K).expect("bins").len(),
        _ => cpu().peaks(&samples, K).expect("peaks").len(),
    };
    survey.row(&format!("{name} {len} one line"), one_line, || dense().run_on(&samples));

    fn fixed<J: Job + 'static>(
        plan: Result<FixedPlan<f32, J>, spectile::Error>,
        samples: &[f32],
    ) -> Option<Box<dyn FnMut() -> usize>> {
        let (plan, samples) = (plan.ok()?, samples.to_vec());
        let mut scratch = vec![0; plan.scratch_bytes()];
        Some(Box::new(move || plan.run(&samples, &mut scratch).expect("a result").len()))
    }
    let run = match name {
        "bins" => fixed(FixedPlan::bins(len, Bins::top(K), usize::MAX), &samples),
        _ => fixed(FixedPlan::peaks(len, Peaks::top(K), usize::MAX), &samples),
    };
    if let Some(run) = run {
        survey.row(&format!("{name} {len} no_std"), run, || peer.run_on(&samples));
    }
    if len >= 480_000 {
        let mut plan = cpu().max_memory(len / 2).plan(len, job).expect("a plan");
        survey.row(
            &format!("{name} {len} cap of 1/8"),
            || plan.run(&samples).expect("a result").len(),
            || peer.run_on(&samples),
        );
    }
}

fn inputs<J: Job>(survey: &mut Survey, name: &str, job: J, len: usize) {
    let name = format!("{name} {len}");
    let mut row = Row { survey, name: &name, job, len };
    row.converted("f64", &real(len, |x| x), |&x| [x]);
    row.converted("i16", &real(len, |x| (200.0 * x) as i16), |&x| [f32::from(x)]);
    row.converted("u8", &real(len, |x| (x + 128.0) as u8), |&x| [f32::from(x)]);
    row.converted("i32", &real(len, |x| (1e6 * x) as i32), |&x| [f64::from(x)]);
    let iq: Vec<_> = note(len).iter().map(|z| Complex::new(z.re as i8, z.im as i8)).collect();
    row.converted("complex i8", &iq, |z| [f32::from(z.re), f32::from(z.im)]);
    let iq: Vec<_> = note(len).iter().map(|z| Complex::new(z.re as f32, z.im as f32)).collect();
    row.converted("complex f32", &iq, |z| [z.re, z.im]);

    let samples = floats(len);
    let shifted = [&[0.0], &samples[..]].concat();
    row.time("unaligned", View::from(&shifted[1..]), 1, |peer| peer.run_on(&shifted[1..]));
    let backwards = View::from(&samples[..]).step(Axis(0), -1).expect("a view");
    row.time("reversed", backwards, 1, |peer| {
        peer.run(|out| out.iter_mut().zip(samples.iter().rev()).for_each(|(to, from)| *to = *from))
    });
    row.channel::<2>(&samples);
    row.channel::<6>(&samples);
}

struct Row<'a, J> {
    survey: &'a mut Survey,
    name: &'a str,
    job: J,
    len: usize,
}

impl<J: Job> Row<'_, J> {
    fn time<S: Sample<Real: Value>>(
        &mut self,
        input: &str,
        view: View<'_, S>,
        width: usize,
        mut run: impl FnMut(&mut Dense<S::Real>) -> usize,
    ) {
        let mut peer = Dense::new(self.len, width, self.name.starts_with("peaks"), K);
        let mut plan = cpu().plan(self.len, self.job).expect("a plan");
        self.survey.row(
            &format!("{} {input}", self.name),
            || plan.run(&view).expect("a result").len(),
            || run(&mut peer),
        );
    }

    fn converted<S: Sample<Real: Value>, const WIDTH: usize>(
        &mut self,
        input: &str,
        samples: &[S],
        convert: impl Fn(&S) -> [S::Real; WIDTH],
    ) {
        self.time(input, samples.into(), WIDTH, |peer| {
            peer.run(|out| {
                out.as_chunks_mut().0.iter_mut().zip(samples).for_each(|(to, from)| *to = convert(from))
            })
        });
    }

    fn channel<const CHANNELS: usize>(&mut self, samples: &[f32]) {
        let frames: Vec<_> = samples.iter().map(|&sample| [sample; CHANNELS]).collect();
        let view = View::from(frames.as_flattened()).step(Axis(0), CHANNELS as isize).expect("a view");
        self.time(&format!("1 of {CHANNELS} channels"), view, 1, |peer| {
            peer.run(|out| out.iter_mut().zip(&frames).for_each(|(to, from)| *to = from[0]))
        });
    }
}
