//! Turns a template into WGSL, which cannot itself unroll a loop or leave out a declaration.
//!
//! | line | meaning |
//! | --- | --- |
//! | `#if A`, `#if !A`, `#if A > 1`, `#if A < 4`, `#elif`, `#else`, `#end` | `A` is a constant or a number |
//! | `#for i A` … `#end` | Repeats, with `$i` replaced by each number below `A` |
//! | `#include name` | Another template |
//! | `#buffer name Type [write]` | The next binding: an array of that type |
//! | `#dft A` | Transforms the first `A` values of the array `v` |

use std::collections::BTreeMap;

use super::{Name, Source, THREADS, dft};

fn lines(template: &str) -> Vec<String> {
    macro_rules! templates {
        ($($name:literal)*) => {
            match template {
                $($name => include_str!(concat!($name, ".wgsl")),)*
                _ => unreachable!("there is no template {template}"),
            }
        };
    }
    let text = templates!(
        "block" "common" "energies" "float_terms" "gather" "input" "integer_terms" "open" "rank"
        "reduce" "select" "stages" "sweep" "tile" "total"
    );
    text.lines().map(str::trim).filter(|line| !line.starts_with("//")).map(String::from).collect()
}

pub fn expand(name: &'static str, constants: &[(Name, u32)], parameters: &[Name]) -> Source {
    let mut constants: BTreeMap<_, _> =
        constants.iter().map(|(name, value)| (name.to_string(), *value)).collect();
    let threads = *constants.entry("THREADS".into()).or_insert(THREADS as u32) as usize;
    let mut wgsl = String::from(if constants.get("DOUBLE") == Some(&1) { "enable wgpu_f64;\n" } else { "" });
    wgsl.extend(constants.iter().map(|(name, value)| format!("const {name} = {value}u;\n")));
    let fields: String = parameters.iter().map(|name| format!("{name}: u32, ")).collect();
    wgsl += &format!("struct Parameters {{ {fields}}}\n@group(0) @binding(0) var<uniform> p: Parameters;\n");
    let mut expansion = Expansion { constants, source: Source { name, wgsl, writes: Vec::new(), threads } };
    expansion.add(&lines("common"));
    expansion.add(&lines(name));
    expansion.source
}

struct Expansion {
    constants: BTreeMap<String, u32>,
    source: Source,
}

impl Expansion {
    fn number(&self, word: &str) -> u32 {
        let number = word.parse().ok().or_else(|| self.constants.get(word).copied());
        number.unwrap_or_else(|| unreachable!("{} has no constant {word}", self.source.name))
    }

    fn holds(&self, header: &str) -> bool {
        match *header.split(' ').skip(1).collect::<Vec<_>>() {
            [] => true,
            [left, ">", right] => self.number(left) > self.number(right),
            [left, "<", right] => self.number(left) < self.number(right),
            [word, ..] => word.starts_with('!') == (self.number(word.trim_start_matches('!')) == 0),
        }
    }

    fn add(&mut self, mut rest: &[String]) {
        while let Some(line) = rest.first() {
            let mut taken = 1;
            match *line.split(' ').collect::<Vec<_>>() {
                ["#if", ..] => {
                    let branches = branches(rest);
                    taken += branches.iter().map(|branch| branch.len()).sum::<usize>();
                    if let Some(branch) = branches.into_iter().find(|branch| self.holds(&branch[0])) {
                        self.add(&branch[1..]);
                    }
                }
                ["#for", variable, count] => {
                    let (body, variable) = (&branches(rest)[0][1..], format!("${variable}"));
                    taken += 1 + body.len();
                    for number in (0..self.number(count)).map(|number| number.to_string()) {
                        self.add(
                            &body.iter().map(|line| line.replace(&variable, &number)).collect::<Vec<_>>(),
                        );
                    }
                }
                ["#include", name] => self.add(&lines(name)),
                ["#buffer", name, element, ref access @ ..] => {
                    self.source.writes.push(!access.is_empty());
                    let binding = self.source.writes.len();
                    let access = if access.is_empty() { "read" } else { "read_write" };
                    self.source.wgsl += &format!(
                        "@group(0) @binding({binding}) var<storage, {access}> {name}: array<{element}>;\n"
                    );
                }
                ["#dft", len] => self.source.wgsl += &dft::statements(self.number(len) as usize),
                _ => self.source.wgsl.extend([line, "\n"]),
            }
            rest = &rest[taken..];
        }
    }
}

/// The branches of the block that `lines` starts with, each with its own first line, up to the `#end`.
fn branches(lines: &[String]) -> Vec<&[String]> {
    let (mut branches, mut start, mut depth) = (Vec::new(), 0, 0);
    for (number, line) in lines.iter().enumerate().skip(1) {
        match line.split(' ').next() {
            Some("#if" | "#for") => depth += 1,
            Some("#end") if depth > 0 => depth -= 1,
            Some(word @ ("#elif" | "#else" | "#end")) if depth == 0 => {
                branches.push(&lines[std::mem::replace(&mut start, number)..number]);
                if word == "#end" {
                    break;
                }
            }
            _ => {}
        }
    }
    branches
}
