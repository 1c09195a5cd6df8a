//! What each reduction must give for a job, on any device.

use std::fmt::Debug;

use spectile::reduce::*;
use spectile::{Error, View};

use crate::jobs::Job;
use crate::oracle::{self, Exact, Sample, Wide, assert_close, samples};

/// A job with its data.
pub struct Trial<'a, T> {
    pub job: &'a Job,
    pub view: View<'a, T>,
    groups: Vec<Vec<Wide>>,
}

/// Checking a result takes far longer than finding it, so a job with too many is left out.
pub fn try_job<T: Sample>(job: &Job, most_results: usize, test: fn(&Trial<'_, T>)) {
    let data = samples::<T>(job.stored_len(), job.seed);
    let view = job.view(&data);
    let groups: Vec<Vec<_>> =
        job.groups(view).iter().map(|group| group.iter().map(|x| x.exact()).collect()).collect();
    if groups.len() <= most_results {
        test(&Trial { job, view, groups });
    }
}

impl<T: Sample> Trial<'_, T> {
    /// Gives `check` each result with its elements. An empty group must be an error if `needs_some`.
    pub fn check<R: Reduction<T, Output: Debug>>(
        &self,
        reduction: R,
        needs_some: bool,
        check: impl Fn(R::Output, &[Wide]),
    ) {
        let results = self.job.run(self.view, reduction);
        if needs_some && self.groups.iter().any(Vec::is_empty) {
            return assert_eq!(results.err(), Some(Error::Empty));
        }
        let results = results.unwrap();
        assert_eq!(results.len(), self.groups.len());
        results.into_iter().zip(&self.groups).for_each(|(result, group)| check(result, group));
    }

    /// As `check`, for a reduction that skips NaN and gives `None` where nothing is left.
    fn check_numbers<O: Debug, R: Reduction<T, Output = Option<O>>>(
        &self,
        reduction: R,
        check: impl Fn(O, &[Wide], &[usize]),
    ) {
        self.check(reduction, false, |result, x| {
            let (places, numbers): (Vec<_>, Vec<_>) =
                x.iter().copied().enumerate().filter(|(_, x)| !x.is_nan()).unzip();
            assert_eq!(result.is_some(), !numbers.is_empty());
            result.into_iter().for_each(|result| check(result, &numbers, &places));
        });
    }
}

fn numbers(x: &[Wide]) -> Vec<Wide> {
    x.iter().copied().filter(|x| !x.is_nan()).collect()
}

/// The true value of each figure, and the error that it is allowed.
pub struct Truth<T>(T);

impl<T: Sample> Truth<T> {
    #[track_caller]
    fn close(name: &str, got: impl Exact, truth: impl Into<Wide>, error: f64) {
        assert_close(name, size_of::<T::Real>() == 4, got, truth.into(), error);
    }
    pub fn sum(got: T::Sum, x: &[Wide]) {
        // An integer sum is exact, and so is the oracle's at these lengths.
        let is_integer = T::from_unit(f64::NAN, 0.0).exact().is_finite();
        let error = if is_integer { 0.0 } else { T::SUM_ERROR * oracle::finite_size(x) };
        Self::close("sum", got, oracle::sum(x, &|x| x), error);
    }
    fn mean(got: T::Mean, x: &[Wide]) {
        let count = x.len() as f64;
        Self::close(
            "mean",
            got,
            oracle::sum(x, &|x| x) / count,
            T::SUM_ERROR * oracle::finite_size(x) / count,
        );
    }
    fn relative(name: &str, got: T::Real, truth: f64, error: f64) {
        Self::close(name, got, truth, error * truth);
    }
    pub fn variance(got: T::Real, x: &[Wide]) {
        Self::relative("variance", got, oracle::variance(x), T::VARIANCE_ERROR);
    }
    fn std_dev(got: T::Real, x: &[Wide]) {
        Self::relative("std dev", got, oracle::variance(x).sqrt(), T::VARIANCE_ERROR);
    }
    fn rms(got: T::Real, x: &[Wide], error: f64) {
        Self::relative("rms", got, (oracle::energy(x) / x.len() as f64).sqrt(), error);
    }
    fn norm_l1(got: T::Real, x: &[Wide]) {
        Self::relative("L1", got, oracle::norm_l1(x), T::SUM_ERROR);
    }
    fn norm_l2(got: T::Real, x: &[Wide]) {
        Self::relative("L2", got, oracle::energy(x).sqrt(), T::SUM_ERROR);
    }
    fn norm_max(got: T::Real, x: &[Wide]) {
        let truth = x.get(oracle::position(x, oracle::abs)).map_or(0.0, |&x| oracle::abs(x));
        Self::relative("max norm", got, truth, T::SUM_ERROR / 10.0);
    }
    fn extreme(got: T, x: &[Wide], sign: f64) {
        Self::close("extreme", got, x[position(x, sign)], 0.0);
    }
    /// `place` turns a position in `x` into the one that a result should name.
    pub fn stats(got: Stats<T>, x: &[Wide], place: impl Fn(usize) -> usize) {
        assert_eq!(
            (got.count, got.argmin, got.argmax),
            (x.len(), place(position(x, -1.0)), place(position(x, 1.0)))
        );
        Self::sum(got.sum, x);
        Self::mean(got.mean, x);
        Self::variance(got.variance, x);
        Self::std_dev(got.std_dev, x);
        Self::rms(got.rms, x, T::VARIANCE_ERROR);
        Self::extreme(got.min, x, -1.0);
        Self::extreme(got.max, x, 1.0);
    }
}

pub fn position(x: &[Wide], sign: f64) -> usize {
    oracle::position(x, |x| x.re * sign)
}

pub fn sums<T: Sample>(trial: &Trial<'_, T>) {
    trial.check(Sum, false, Truth::<T>::sum);
    trial.check(Mean, true, Truth::<T>::mean);
    trial.check(Variance, true, Truth::<T>::variance);
    trial.check(StdDev, true, Truth::<T>::std_dev);
}

pub fn norms<T: Sample>(trial: &Trial<'_, T>) {
    trial.check(Rms, true, |got, x| Truth::<T>::rms(got, x, T::SUM_ERROR));
    trial.check(NormL1, false, Truth::<T>::norm_l1);
    trial.check(NormL2, false, Truth::<T>::norm_l2);
    trial.check(NormMax, false, Truth::<T>::norm_max);
}

pub fn extremes<T: Sample + OrderedElement>(trial: &Trial<'_, T>) {
    trial.check(Min, true, |got, x| Truth::extreme(got, x, -1.0));
    trial.check(Max, true, |got, x| Truth::extreme(got, x, 1.0));
    trial.check(ArgMin, true, |got, x| assert_eq!(got, position(x, -1.0)));
    trial.check(ArgMax, true, |got, x| assert_eq!(got, position(x, 1.0)));
}

pub fn stats<T: Sample + OrderedElement>(trial: &Trial<'_, T>) {
    trial.check(AllStats, true, |got, x| Truth::stats(got, x, |at| at));
}

/// The second view is row-major, or laid out as the first is.
pub fn dots<T: Sample>(trial: &Trial<'_, T>) {
    let Trial { job, view, groups } = trial;
    let data = samples::<T>(job.stored_len().max(view.len()), 15 << 40);
    let other = match job.seed & 4 {
        0 => View::new(&data[..view.len()], view.shape().dims()).unwrap(),
        _ => job.view(&data[..job.stored_len()]),
    };
    let products: Vec<Vec<_>> = (groups.iter().zip(job.groups(other)))
        .map(|(x, y)| {
            x.iter()
                .zip(y)
                .map(|(x, y)| if y.exact().im == 0.0 { (x.re * y.exact().re).into() } else { x * y.exact() })
                .collect()
        })
        .collect();
    match job.run(*view, Dot(&other)) {
        Ok(results) => results.into_iter().zip(&products).for_each(|(got, x)| {
            let error = T::SUM_ERROR * oracle::finite_size(x);
            Truth::<T>::close("dot", got, oracle::sum(x, &|x| x), error);
        }),
        Err(error) => {
            assert_eq!((error, size_of::<T>()), (Error::Overflow, size_of::<i32>()));
            assert!(products.iter().any(|x| oracle::sum(x, &|x| x).re.abs() >= i64::MAX as f64));
        }
    }
}

pub fn skipping_sums<T: Sample>(trial: &Trial<'_, T>) {
    trial.check(SkipNan(Sum), false, |got, x| Truth::<T>::sum(got, &numbers(x)));
    trial.check_numbers(SkipNan(Mean), |got, x, _| Truth::<T>::mean(got, x));
}

pub fn skipping_stats<T: Sample + OrderedElement>(trial: &Trial<'_, T>) {
    trial.check_numbers(SkipNan(AllStats), |got, x, places| Truth::stats(got, x, |at| places[at]));
}

pub fn skipping_others(trial: &Trial<'_, f32>) {
    trial.check(SkipNan(NormL1), false, |got, x| Truth::<f32>::norm_l1(got, &numbers(x)));
    trial.check(SkipNan(NormL2), false, |got, x| Truth::<f32>::norm_l2(got, &numbers(x)));
    trial.check(SkipNan(NormMax), false, |got, x| Truth::<f32>::norm_max(got, &numbers(x)));
    trial.check_numbers(SkipNan(Rms), |got, x, _| Truth::<f32>::rms(got, x, 1e-6));
    trial.check_numbers(SkipNan(Variance), |got, x, _| Truth::<f32>::variance(got, x));
    trial.check_numbers(SkipNan(Min), |got, x, _| Truth::extreme(got, x, -1.0));
    trial.check_numbers(SkipNan(ArgMax), |got, x, places| assert_eq!(got, places[position(x, 1.0)]));
}
