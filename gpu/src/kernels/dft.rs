//! Straight-line WGSL for a short DFT, with its twiddles as literals.

use std::f64::consts::TAU;

/// A block that transforms the first `len` values of the array `v` in place.
pub fn statements(len: usize) -> String {
    let mut code = Code::default();
    let inputs: Vec<_> = (0..len).map(|index| code.name(format!("v[{index}]"))).collect();
    let outputs = code.transform(&inputs);
    let stores: String =
        outputs.iter().enumerate().map(|(index, name)| format!("v[{index}] = {name};\n")).collect();
    format!("{{\n{}{stores}}}\n", code.text)
}

#[derive(Default)]
struct Code {
    text: String,
    names: usize,
}

impl Code {
    fn name(&mut self, expression: String) -> String {
        self.names += 1;
        self.text += &format!("let t{} = {expression};\n", self.names);
        format!("t{}", self.names)
    }

    /// `value` times `e^(−2πi·step/len)`.
    fn turn(&mut self, value: &str, step: usize, len: usize) -> String {
        let (sin, cos) = (-TAU * step as f64 / len as f64).sin_cos();
        self.name(match (4 * step).is_multiple_of(len).then_some(4 * step / len) {
            Some(0) => return value.into(),
            Some(1) => format!("C({value}.y, -{value}.x)"),
            Some(2) => format!("-{value}"),
            _ => format!("times({value}, C({cos:e}, {sin:e}))"),
        })
    }

    fn transform(&mut self, x: &[String]) -> Vec<String> {
        let len = x.len();
        let Some(factor) = [4, 2, 3].into_iter().find(|&factor| len > factor && len.is_multiple_of(factor))
        else {
            return self.transform_prime(x);
        };
        let rest = len / factor;
        let parts: Vec<_> = (0..factor)
            .map(|first| self.transform(&x[first..].iter().step_by(factor).cloned().collect::<Vec<_>>()))
            .collect();
        let mut outputs = x.to_vec();
        for bin in 0..rest {
            let turned: Vec<_> =
                (0..factor).map(|part| self.turn(&parts[part][bin], part * bin, len)).collect();
            for (step, name) in self.transform(&turned).into_iter().enumerate() {
                outputs[bin + rest * step] = name;
            }
        }
        outputs
    }

    /// Opposite inputs are paired, and so are opposite outputs.
    fn transform_prime(&mut self, x: &[String]) -> Vec<String> {
        let len = x.len();
        if len == 2 {
            return ["+", "-"].map(|sign| self.name(format!("{} {sign} {}", x[0], x[1]))).into();
        }
        let mut paired = |sign| -> Vec<_> {
            (1..=len / 2).map(|index| self.name(format!("{} {sign} {}", x[index], x[len - index]))).collect()
        };
        let (sums, differences) = (paired("+"), paired("-"));
        let mut outputs = x.to_vec();
        outputs[0] = self.name([&x[..1], &sums].concat().join(" + "));
        for bin in 1..=len / 2 {
            let weighted = |names: &[String], weight: fn(f64) -> f64| {
                let term = |(name, index)| {
                    format!("{name} * F({:e})", weight(TAU * (index * bin % len) as f64 / len as f64))
                };
                names.iter().zip(1..).map(term).collect::<Vec<_>>().join(" + ")
            };
            let even = self.name(format!("{} + {}", x[0], weighted(&sums, f64::cos)));
            let odd = self.name(weighted(&differences, f64::sin));
            let odd = self.turn(&odd, 1, 4);
            outputs[bin] = self.name(format!("{even} + {odd}"));
            outputs[len - bin] = self.name(format!("{even} - {odd}"));
        }
        outputs
    }
}
