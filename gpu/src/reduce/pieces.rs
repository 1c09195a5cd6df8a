//! A reduction as strided boxes, cut until each fits one launch.

use spectile_core::{Axis, Error, Shape, Tiling};

use crate::data::{Operand, span};

/// One loop of a reduction.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub len: usize,
    /// In each operand.
    pub strides: [isize; 2],
    /// Among the results if it is kept, and otherwise among the elements of one result.
    pub step: usize,
    pub is_kept: bool,
}

/// A box of elements. Its loops are in logical order, the outermost first.
#[derive(Clone, Debug)]
pub struct Piece {
    /// Its first element's offset in each operand, the result that it belongs to, and its position there.
    pub first: [isize; 2],
    pub result: usize,
    pub position: usize,
    pub loops: Vec<Loop>,
    /// Whether it has all the elements of its results.
    pub is_whole: bool,
}

/// Which elements make one result.
#[derive(Clone, Copy, Debug)]
pub enum Grouping<'a> {
    All,
    Axes(&'a [Axis]),
    /// The size of a tile along each axis.
    Tiles(&'a [usize]),
}

impl Grouping<'_> {
    /// The shape of the results.
    pub fn results(self, shape: &Shape) -> Result<Shape, Error> {
        match self {
            Self::All => Ok(Shape::SCALAR),
            Self::Axes(axes) => shape.without(axes),
            Self::Tiles(tile) => Ok(*Tiling::new(*shape, tile)?.counts()),
        }
    }

    /// How many elements of an axis go to each result. An axis that is reduced is one tile, and one that is
    /// kept has tiles of 1.
    pub fn side(self, axis: usize, len: usize) -> usize {
        match self {
            Self::Axes(axes) if !axes.contains(&Axis(axis)) => 1,
            Self::Tiles(tile) => tile[axis].min(len),
            _ => len,
        }
    }

    /// The boxes of operands that are not empty: one, and more for the tiles at the edges.
    pub fn pieces(self, [x, y]: [&Operand<'_>; 2]) -> Vec<Piece> {
        let mut pieces =
            vec![Piece { first: [x.first, y.first], result: 0, position: 0, loops: vec![], is_whole: true }];
        let mut step = 1;
        for (axis, &len) in x.layout.shape().dims().iter().enumerate().rev() {
            let (side, strides) =
                (self.side(axis, len), [x, y].map(|operand| operand.layout.strides()[axis]));
            let extended = |piece: &Piece, (first, tiles, len): (usize, usize, usize)| {
                let across = strides.map(|stride| stride.wrapping_mul(side as isize));
                let mut piece = piece.clone();
                piece.wrap(Loop { len, strides, step: piece.count(false), is_kept: false });
                piece.wrap(Loop { len: tiles, strides: across, step, is_kept: true });
                piece.advance(&Loop { len: tiles, strides: across, step, is_kept: true }, first);
                piece
            };
            let stretches = [(0, len / side, side), (len / side, 1, len % side)]
                .into_iter()
                .filter(|stretch| stretch.2 > 0);
            pieces = stretches
                .flat_map(|stretch| pieces.iter().map(move |piece| extended(piece, stretch)))
                .collect();
            step *= len.div_ceil(side);
        }
        pieces
    }
}

impl Piece {
    /// Adds an outermost loop, as part of the last of its kind if it goes on where that ends.
    fn wrap(&mut self, outer: Loop) {
        let continues = |inner: &&mut Loop| {
            inner.step * inner.len == outer.step
                && inner.strides.map(|stride| stride.wrapping_mul(inner.len as isize)) == outer.strides
        };
        match self.loops.iter_mut().find(|inner| inner.is_kept == outer.is_kept).filter(continues) {
            Some(inner) => inner.len *= outer.len,
            None if outer.len > 1 => self.loops.insert(0, outer),
            None => {}
        }
    }

    fn advance(&mut self, along: &Loop, by: usize) {
        self.first = [0, 1].map(|operand| self.first[operand] + by as isize * along.strides[operand]);
        *if along.is_kept { &mut self.result } else { &mut self.position } += by * along.step;
    }

    /// Its results, or the elements that it has of each.
    pub fn count(&self, is_kept: bool) -> usize {
        self.loops.iter().filter(|each| each.is_kept == is_kept).map(|each| each.len).product()
    }

    pub fn len(&self) -> usize {
        self.count(true) * self.count(false)
    }

    /// The result, or the position, that is at row-major place `local` among the piece's own.
    pub fn global(&self, is_kept: bool, mut local: usize) -> usize {
        let mut global = if is_kept { self.result } else { self.position };
        for each in self.loops.iter().rev().filter(|each| each.is_kept == is_kept) {
            (global, local) = (global + local % each.len * each.step, local / each.len);
        }
        global
    }

    fn span(&self, operand: usize, without: Option<usize>) -> [usize; 2] {
        let loops = self.loops.iter().enumerate().filter(|&(index, _)| Some(index) != without);
        span(self.first[operand], loops.map(|(_, each)| (each.len, each.strides[operand])))
    }

    /// The loop with the longest stride. Cutting it leaves memory in long runs.
    fn widest(&self, operand: usize, only_kept: bool) -> Option<usize> {
        let loops =
            self.loops.iter().enumerate().filter(|(_, each)| each.len > 1 && (each.is_kept || !only_kept));
        loops.max_by_key(|(_, each)| each.strides[operand].unsigned_abs()).map(|(index, _)| index)
    }

    /// Which loop to cut and where, unless the piece is within `bounds`.
    fn cut(&self, bounds: &Bounds) -> Option<(usize, usize)> {
        for (operand, &chunk_len) in bounds.chunk_lens.iter().enumerate() {
            let Some(chunk_len) = chunk_len else { continue };
            let [low, high] = self.span(operand, None);
            if low / chunk_len != high / chunk_len {
                // As many slabs as lie in the first one's chunk, or that one alone if it lies in two.
                let index = self.widest(operand, false)?;
                let ([low, high], stride) =
                    (self.span(operand, Some(index)), self.loops[index].strides[operand]);
                let free = if stride > 0 { chunk_len - 1 - high % chunk_len } else { low % chunk_len };
                let further =
                    if low / chunk_len == high / chunk_len { free / stride.unsigned_abs() } else { 0 };
                return Some((index, 1 + further));
            }
        }
        let (only_kept, count, most) = match self.count(true) {
            _ if self.len() > bounds.elements => (false, self.len(), bounds.elements),
            results if results > bounds.results => (true, results, bounds.results),
            _ => return None,
        };
        let index = self.widest(0, only_kept)?;
        Some((index, (most / (count / self.loops[index].len)).max(1)))
    }
}

/// What one piece may have.
pub struct Bounds {
    pub elements: usize,
    pub results: usize,
    /// For each operand on a device. A piece lies in one chunk.
    pub chunk_lens: [Option<usize>; 2],
}

impl Bounds {
    /// The next of `pieces`, cut to fit. What is cut off goes back.
    pub fn next(&self, pieces: &mut Vec<Piece>) -> Option<Piece> {
        let mut piece = pieces.pop()?;
        while let Some((index, len)) = piece.cut(self) {
            piece.is_whole &= piece.loops[index].is_kept;
            let mut rest = piece.clone();
            rest.advance(&piece.loops[index], len);
            rest.loops[index].len -= len;
            piece.loops[index].len = len;
            pieces.push(rest);
        }
        piece.loops.retain(|each| each.len > 1);
        Some(piece)
    }
}
