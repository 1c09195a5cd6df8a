//! Stops the build when a constant plan cannot be made, and says why.

use crate::Error;

/// Makes a [`FixedPlan`](crate::FixedPlan) or a [`SourcePlan`](crate::SourcePlan) at compile time.
/// If that fails, the program does not compile, and the message says why.
///
/// ```compile_fail,E0080
/// use spectile_core::{FixedPlan, Peaks, const_plan};
///
/// // error: the plan is over its cap: it needs at least … bytes
/// const PLAN: FixedPlan<i16, Peaks> = const_plan!(FixedPlan::peaks(4096, Peaks::top(5), 1000));
/// ```
#[macro_export]
macro_rules! const_plan {
    ($plan:expr) => {
        const {
            match $plan {
                ::core::result::Result::Ok(plan) => plan,
                ::core::result::Result::Err(error) => ::core::panic!("{}", $crate::refusal(error).text()),
            }
        }
    };
}

/// A message that is put together at compile time, where there is no formatting.
pub struct Message {
    bytes: [u8; 128],
    len: usize,
}

#[doc(hidden)]
pub const fn refusal(error: Error) -> Message {
    let message = Message { bytes: [0; _], len: 0 };
    match error {
        Error::TooLittleMemory { needed, .. } => {
            message.and("the plan is over its cap: it needs at least ").number(needed).and(" bytes")
        }
        Error::BadSetting { name, expected } => message.and("the ").and(name).and(" must be ").and(expected),
        Error::TooLong { limit } => message.and("the length is over the limit of ").number(limit),
        Error::UnsupportedLength { .. } => {
            message.and("`bins` takes lengths made of the factors 2, 3, 5 and 7")
        }
        _ => message.and("the length is 0"),
    }
}

impl Message {
    const fn and(mut self, text: &str) -> Self {
        self.bytes.split_at_mut(self.len).1.split_at_mut(text.len()).0.copy_from_slice(text.as_bytes());
        self.len += text.len();
        self
    }

    const fn number(self, value: usize) -> Self {
        let message = if value < 10 { self } else { self.number(value / 10) };
        message.and("0123456789".split_at(value % 10).1.split_at(1).0)
    }

    pub const fn text(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => text,
            Err(_) => "",
        }
    }
}

#[test]
fn a_refusal_names_the_bytes_needed() {
    let message = refusal(Error::TooLittleMemory { needed: 3050, given: 7 });
    assert_eq!(message.text(), "the plan is over its cap: it needs at least 3050 bytes");
}
