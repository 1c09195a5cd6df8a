//! The known answers that a device must give before its first job of each kind.

use std::sync::atomic::Ordering::Relaxed;

use spectile_core::reduce::Sum;
use spectile_core::{Bins, Complex, Error, Fault};

use crate::context::Context;
use crate::driver::Failure;
use crate::fft::{root, search_all};
use crate::reduce::{Grouping, reduce};

#[derive(Clone, Copy, Debug)]
pub enum Family {
    Reductions,
    Searches,
}

pub async fn ensure(context: &Context, family: Family) -> Result<(), Error> {
    if context.checked[family as usize].load(Relaxed) {
        return Ok(());
    }
    match is_right(context, family).await {
        Ok(true) => context.checked[family as usize].store(true, Relaxed),
        Ok(false) => {
            return Err(
                context.fail(Failure::new(Fault::WrongAnswer, format!("the check of {family:?} failed")))
            );
        }
        // No job works in less than its check, and the job will name what it needs itself.
        Err(Error::TooLittleMemory { .. }) => {}
        Err(error) => return Err(error),
    }
    Ok(())
}

async fn is_right(context: &Context, family: Family) -> Result<bool, Error> {
    Ok(match family {
        Family::Reductions => {
            // Two rounds of a whole workgroup, and every partial sum exact.
            let values: Vec<f32> = (0..8192u16).map(|index| f32::from(index % 1024)).collect();
            reduce(context, ((&values).into(), None), Grouping::All, Sum).await?[0] == 4096.0 * 1023.0
        }
        Family::Searches => {
            const LEN: usize = 512;
            let sample =
                |time: usize| root(LEN - 37 * time % LEN, LEN) + root(LEN - 300 * time % LEN, LEN) * 0.5;
            let samples: Vec<_> =
                (0..LEN).map(sample).map(|z| Complex::new(z.re as f32, z.im as f32)).collect();
            let found = search_all(context, ((&samples).into(), 1), Bins::top(2), None).await;
            let found = match found {
                // The samples are finite.
                Err(Error::NotFinite { .. } | Error::Overflow) => Vec::new(),
                found => found?.remove(0).list,
            };
            let mut pairs = found.iter().zip([(37, 512.0), (300, 256.0)]);
            found.len() == 2
                && pairs.all(|(bin, (index, value))| bin.index == index && (bin.value - value).norm() < 1e-3)
        }
    })
}
