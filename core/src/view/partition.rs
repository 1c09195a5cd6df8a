//! Views cut into tiles.

use core::iter::FusedIterator;
use core::ops::Range;

use super::{MAX_RANK, Shape, ShapeError, View, ViewMut};
use crate::Error;

/// The side of a tile, unless another is asked for.
const STANDARD_SIDE: usize = 16;

/// How a shape is cut into tiles, with no data. Tiles are numbered in row-major order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tiling {
    shape: Shape,
    /// No entry is 0.
    tile: [usize; MAX_RANK],
    counts: Shape,
}

impl Tiling {
    /// Cuts `shape` into tiles of shape `tile`. The last tile along an axis may be shorter.
    pub fn new(shape: Shape, tile: &[usize]) -> Result<Self, Error> {
        shape.expect_rank("tile sizes", tile.len())?;
        match tile.iter().position(|&len| len == 0) {
            Some(axis) => Err(ShapeError::EmptyTile { axis }.into()),
            None => Ok(Self::with_sides(shape, |axis| tile.get(axis).copied().unwrap_or(1))),
        }
    }

    /// Cuts the last two axes into tiles of 16 × 16. Along any other axis a tile is 1 long.
    pub fn standard(shape: Shape) -> Self {
        Self::with_sides(shape, |axis| {
            if axis < shape.rank() && axis + 2 >= shape.rank() { STANDARD_SIDE } else { 1 }
        })
    }

    fn with_sides(shape: Shape, side: impl FnMut(usize) -> usize) -> Self {
        let tile = core::array::from_fn(side);
        let counts =
            Shape::within(shape.dims().iter().zip(tile).map(|(len, side)| len.div_ceil(side.max(1))));
        Self { shape, tile, counts }
    }

    /// The shape that is cut.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The size of a full tile along each axis.
    pub fn tile_size(&self) -> &[usize] {
        &self.tile[..self.shape.rank()]
    }

    /// The number of tiles along each axis. Its `len` is their total.
    pub fn counts(&self) -> &Shape {
        &self.counts
    }

    /// The place of the tile at `index`, which counts tiles along each axis.
    pub fn tile(&self, index: &[usize]) -> Option<Tile<()>> {
        let counts = self.counts.dims();
        if index.len() != counts.len() || index.iter().zip(counts).any(|(at, count)| at >= count) {
            return None;
        }
        let index: [usize; MAX_RANK] = core::array::from_fn(|axis| index.get(axis).copied().unwrap_or(0));
        let origin = core::array::from_fn(|axis| index[axis] * self.tile[axis]);
        let room = self.shape.dims().iter().zip(origin).map(|(len, start)| len - start);
        let size = Shape::within(room.zip(self.tile).map(|(room, side)| room.min(side)));
        Some(Tile { index, origin, size, is_edge: size.dims() != self.tile_size(), view: () })
    }

    fn numbered(&self, number: usize) -> Option<Tile<()>> {
        self.tile(&self.counts.unravel(number)?[..self.counts.rank()])
    }
}

/// One tile: its place, and a [`View`] or [`ViewMut`] of its elements.
#[derive(Clone, Copy, Debug)]
pub struct Tile<V> {
    index: [usize; MAX_RANK],
    origin: [usize; MAX_RANK],
    size: Shape,
    is_edge: bool,
    /// The tile's elements.
    pub view: V,
}

impl<V> Tile<V> {
    /// How many tiles come before this one along each axis.
    pub fn index(&self) -> &[usize] {
        &self.index[..self.size.rank()]
    }

    /// The index of the tile's first element in the whole view.
    pub fn origin(&self) -> &[usize] {
        &self.origin[..self.size.rank()]
    }

    /// The tile's length along each axis.
    pub fn size(&self) -> &[usize] {
        self.size.dims()
    }

    /// Whether the end of an axis cuts this tile short.
    pub fn is_edge(&self) -> bool {
        self.is_edge
    }

    fn holding<W>(self, view: W) -> Tile<W> {
        Tile { index: self.index, origin: self.origin, size: self.size, is_edge: self.is_edge, view }
    }
}

/// A [`View`] or [`ViewMut`] cut into tiles.
///
/// The tiles of a mutable view are disjoint, so each can go to a thread of its own.
///
/// ```
/// use spectile_core::View;
///
/// let image = [0u8; 100 * 100];
/// let tiles = View::new(&image, &[100, 100])?.tiles();
/// assert_eq!(tiles.counts().dims(), [7, 7]);
/// let corner = tiles.tile(&[6, 6]).unwrap();
/// assert!(corner.is_edge() && corner.origin() == [96, 96] && corner.size() == [4, 4]);
/// # Ok::<(), spectile_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Partition<V> {
    view: V,
    tiling: Tiling,
}

impl<V> Partition<V> {
    pub(super) fn new(view: V, tiling: Tiling) -> Self {
        Self { view, tiling }
    }

    /// The whole view.
    pub fn view(&self) -> &V {
        &self.view
    }

    /// The cut, without the data.
    pub fn tiling(&self) -> &Tiling {
        &self.tiling
    }

    /// The number of tiles along each axis.
    pub fn counts(&self) -> &Shape {
        self.tiling.counts()
    }

    /// The number of tiles.
    pub fn len(&self) -> usize {
        self.counts().len()
    }

    /// Whether there are no tiles.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<'a, T> Partition<View<'a, T>> {
    /// The tile at `index`, which counts tiles along each axis.
    pub fn tile(&self, index: &[usize]) -> Option<Tile<View<'a, T>>> {
        Some(self.cut(self.tiling.tile(index)?))
    }

    /// The tiles in row-major order.
    pub fn iter(&self) -> Tiles<View<'a, T>> {
        self.into_iter()
    }
}

impl<T> Partition<ViewMut<'_, T>> {
    /// The tile at `index`, which counts tiles along each axis.
    pub fn tile_mut(&mut self, index: &[usize]) -> Option<Tile<ViewMut<'_, T>>> {
        Some(self.cut(self.tiling.tile(index)?))
    }

    /// The tiles in row-major order. All of them can be held at one time.
    pub fn iter_mut(&mut self) -> Tiles<ViewMut<'_, T>> {
        Partition::new(self.view.reborrow(), self.tiling).into_iter()
    }
}

/// The tiles of a [`Partition`], in row-major order.
#[derive(Clone, Debug)]
pub struct Tiles<V> {
    partition: Partition<V>,
    /// Each number is given out once, which keeps mutable tiles apart.
    numbers: Range<usize>,
}

macro_rules! tile_iterator {
    ($view:ident) => {
        impl<'a, T> Partition<$view<'a, T>> {
            fn cut(&self, place: Tile<()>) -> Tile<$view<'a, T>> {
                let (offset, layout) = self.view.layout().block(place.origin(), place.size);
                place.holding(self.view.narrowed(offset, layout))
            }
        }

        impl<'a, T> IntoIterator for Partition<$view<'a, T>> {
            type Item = Tile<$view<'a, T>>;
            type IntoIter = Tiles<$view<'a, T>>;

            fn into_iter(self) -> Self::IntoIter {
                Tiles { numbers: 0..self.len(), partition: self }
            }
        }

        impl<'a, T> Iterator for Tiles<$view<'a, T>> {
            type Item = Tile<$view<'a, T>>;

            fn next(&mut self) -> Option<Self::Item> {
                self.nth(0)
            }

            fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
                Some(self.partition.cut(self.partition.tiling.numbered(self.numbers.nth(skipped)?)?))
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                self.numbers.size_hint()
            }
        }

        impl<T> ExactSizeIterator for Tiles<$view<'_, T>> {}
        impl<T> FusedIterator for Tiles<$view<'_, T>> {}
    };
}

tile_iterator!(View);
tile_iterator!(ViewMut);
