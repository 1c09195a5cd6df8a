//! What is timed, and what each row must reach.

use std::fmt;

/// Data larger than this does not fit the last cache of the machines that the targets are set for.
const CACHE_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Sum,
    Min,
    Max,
    ArgMax,
    Variance,
    NormL2,
    Dot,
    Stats,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    F32,
    F64,
    I16,
    U8,
}

/// How the view lies in its row-major buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Dense,
    Transposed,
    /// Every second element of the last axis.
    Stepped,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Over {
    All,
    Axes(&'static [usize]),
    /// Square tiles of this side.
    Tiles(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub op: Op,
    pub element: Type,
    /// The buffer's shape.
    pub dims: &'static [usize],
    pub form: Form,
    pub over: Over,
}

/// A least speed, beside the fastest peer or as a share of the limit.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    Limit(f64),
    Peer(f64),
    Both { peer: f64, limit: f64 },
    Either { peer: f64, limit: f64 },
}

impl Row {
    pub fn len(&self) -> usize {
        self.dims.iter().product()
    }

    pub fn target(&self) -> Target {
        let element_bytes = match self.element {
            Type::F64 => 8,
            Type::F32 => 4,
            Type::I16 => 2,
            Type::U8 => 1,
        };
        let is_large = self.len() * element_bytes > CACHE_BYTES;
        let is_dense = self.form != Form::Stepped;
        let is_narrow = self.dims.len() == 2 && self.dims[1] <= 4 && self.over != Over::All;
        match (self.op, self.over) {
            _ if self.len() <= 256 => Target::Either { peer: 0.9, limit: 0.9 },
            (_, Over::Tiles(_)) => Target::Peer(2.0),
            (Op::Stats, _) if is_large && is_dense => Target::Both { peer: 4.0, limit: 0.7 },
            (Op::Sum | Op::Min | Op::Max | Op::ArgMax, _) if is_large && is_dense && is_narrow => {
                Target::Both { peer: 2.0, limit: 0.85 }
            }
            (Op::Sum | Op::Min | Op::Max | Op::ArgMax, _) if is_large && is_dense => Target::Limit(0.85),
            _ if is_narrow => Target::Peer(2.0),
            (Op::Sum | Op::Variance, _) if !is_large && is_dense => Target::Peer(2.0),
            _ => Target::Either { peer: 0.9, limit: 0.9 },
        }
    }
}

impl Target {
    pub fn is_met(self, over_peer: f64, of_limit: f64) -> bool {
        match self {
            Self::Limit(limit) => of_limit >= limit,
            Self::Peer(peer) => over_peer >= peer,
            Self::Both { peer, limit } => over_peer >= peer && of_limit >= limit,
            Self::Either { peer, limit } => over_peer >= peer || of_limit >= limit,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Limit(limit) => write!(f, "{:.0}%", limit * 100.0),
            Self::Peer(peer) => write!(f, "{peer}×"),
            Self::Both { peer, limit } => write!(f, "{} & {}", Self::Peer(peer), Self::Limit(limit)),
            Self::Either { peer, limit } => write!(f, "{} or {}", Self::Peer(peer), Self::Limit(limit)),
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let form = match self.form {
            Form::Dense => "",
            Form::Transposed => " transposed",
            Form::Stepped => " stepped",
        };
        let over = match self.over {
            Over::All => "all".into(),
            Over::Axes(axes) => format!("axis {}", joined(axes, ",")),
            Over::Tiles(side) => format!("tiles of {side}"),
        };
        f.pad(
            &format!("{:?} {:?} {}{form} {over}", self.op, self.element, joined(self.dims, "x"))
                .to_lowercase(),
        )
    }
}

pub fn joined(numbers: &[usize], between: &str) -> String {
    numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(between)
}

pub fn rows() -> Vec<Row> {
    use {Form::*, Op::*, Type::*};
    const EACH: &[Over] = &[Over::All, Over::Axes(&[0]), Over::Axes(&[1])];
    const AXES: &[Over] = &[Over::Axes(&[0]), Over::Axes(&[1])];
    const ALL: &[Over] = &[Over::All];
    const CHANNELS: &[Over] = &[Over::Axes(&[0, 2, 3])];
    type Group = (Type, &'static [usize], Form, &'static [Over], &'static [Op]);
    let groups: &[Group] = &[
        (F32, &[4, 4], Dense, EACH, &[Sum, Max]),
        (F32, &[16, 16], Dense, EACH, &[Sum, Max]),
        (F32, &[64, 64], Dense, EACH, &[Sum, Variance, Max]),
        (F32, &[256, 256], Dense, EACH, &[Sum, Variance, Max, ArgMax]),
        (F32, &[256, 256], Dense, ALL, &[NormL2, Dot, Stats]),
        (F32, &[300, 100], Dense, AXES, &[Sum, Variance]),
        (F32, &[1000, 1000], Dense, EACH, &[Sum, Variance, ArgMax]),
        (F32, &[8192, 8192], Dense, EACH, &[Sum, Min, Max, ArgMax, Stats]),
        (F32, &[8192, 8192], Transposed, EACH, &[Sum, ArgMax]),
        (F32, &[1 << 20, 3], Dense, AXES, &[Sum, Max, ArgMax, Variance]),
        (F32, &[1 << 24, 3], Dense, AXES, &[Sum, Max]),
        (F32, &[3, 1 << 24], Dense, AXES, &[Sum, Max]),
        (F32, &[3_000_000, 21], Dense, AXES, &[Sum, ArgMax]),
        (F32, &[200_000, 300], Dense, AXES, &[Sum, ArgMax]),
        (F32, &[64, 64, 112, 112], Dense, CHANNELS, &[Sum, Max, Variance, Stats]),
        (F32, &[32, 512, 7, 7], Dense, CHANNELS, &[Sum, Variance]),
        (F32, &[2048, 2048], Stepped, EACH, &[Sum, Max]),
        (F32, &[1024, 1024], Dense, &[Over::Tiles(2), Over::Tiles(16)], &[Sum, Max]),
        (F32, &[4096, 4096], Dense, &[Over::Tiles(16)], &[Sum, Variance]),
        (F64, &[256, 256], Dense, EACH, &[Sum]),
        (F64, &[4096, 8192], Dense, EACH, &[Sum, ArgMax]),
        (I16, &[1 << 26, 2], Dense, &[Over::Axes(&[0])], &[Sum, Max, Stats]),
        (U8, &[1080, 1920], Dense, EACH, &[Sum, Max]),
        (U8, &[1080, 1920], Dense, &[Over::Tiles(2), Over::Tiles(8)], &[Max]),
        (U8, &[16_384, 16_384], Dense, EACH, &[Sum, Max, ArgMax]),
    ];
    let mut rows = Vec::new();
    for &(element, dims, form, overs, ops) in groups {
        for &op in ops {
            rows.extend(overs.iter().map(|&over| Row { op, element, dims, form, over }));
        }
    }
    rows
}
