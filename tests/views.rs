//! Views and partitions, against `ndarray`.

use ndarray::{ArrayD, ArrayViewD, IxDyn, ShapeBuilder, Slice};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spectile::{Axis, Error, MAX_RANK, Order, Shape, ShapeError, Tiling, View, ViewMut};

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Default::default()
    }
}

/// A change of view, and three numbers that are fitted to whatever shape it meets.
type Change = (u8, usize, usize, usize);

fn chains() -> impl Strategy<Value = (Vec<usize>, bool, Vec<Change>)> {
    let dims = prop::collection::vec(prop_oneof![1 => Just(0usize), 30 => 1..7usize], 0..5);
    (dims, any::<bool>(), prop::collection::vec((0..9u8, 0..720usize, 0..720usize, 0..720usize), 0..7))
}

/// Splits `len` into factors, as `seed` says.
fn factors(mut len: usize, mut seed: usize) -> Vec<usize> {
    let mut dims = Vec::new();
    for _ in 0..seed % 4 {
        let divisors: Vec<_> = (1..=len.max(1)).filter(|&by| len.is_multiple_of(by)).collect();
        seed = seed * 7 + 3;
        dims.push(divisors[seed / 5 % divisors.len()]);
        len /= dims[dims.len() - 1];
    }
    dims.push(len);
    dims
}

/// Whether some strides give `elements`, which are their own addresses, the shape `dims`.
fn has_strides(elements: &[i32], dims: &[usize]) -> bool {
    let array = ArrayViewD::from_shape(dims, elements).unwrap();
    (0..dims.len()).all(|axis| {
        let lanes = array.lanes(ndarray::Axis(axis)).into_iter();
        let gaps: Vec<_> =
            lanes.flat_map(|lane| (1..lane.len()).map(move |at| lane[at] - lane[at - 1])).collect();
        gaps.iter().all(|&gap| gap == gaps[0])
    })
}

/// Makes the same change to a view and to an array that holds its elements.
fn change<'a>(
    view: View<'a, i32>,
    mut array: ArrayD<i32>,
    (kind, a, b, c): Change,
) -> (View<'a, i32>, ArrayD<i32>) {
    let rank = view.rank();
    let axis = a % rank.max(1);
    let len = array.shape().get(axis).copied().unwrap_or(0);
    let (ours, theirs) = (Axis(axis), ndarray::Axis(axis));
    match kind {
        0 if rank > 0 => {
            let start = b % (len / 2 + 1);
            let end = len - c % ((len - start) / 2 + 1);
            (view.slice(ours, start..end).unwrap(), array.slice_axis_move(theirs, (start..end).into()))
        }
        1 if rank > 0 => {
            let step = [-3, -2, -1, 1, 2, 3, 100][b % 7];
            (view.step(ours, step).unwrap(), array.slice_axis_move(theirs, Slice::new(0, None, step)))
        }
        2 if len > 0 => (view.index_axis(ours, b % len).unwrap(), array.index_axis_move(theirs, b % len)),
        3 => (view.transpose(), array.reversed_axes()),
        4 => {
            let mut order: Vec<_> = (0..rank).collect();
            (1..rank).for_each(|at| order.swap(at, (b + c / at) % (at + 1)));
            (view.permute(&order).unwrap(), array.permuted_axes(order))
        }
        5 => (view.squeeze(), {
            while let Some(axis) = array.shape().iter().position(|&len| len == 1) {
                array = array.remove_axis(ndarray::Axis(axis));
            }
            array
        }),
        6 if rank < MAX_RANK => {
            let axis = a % (rank + 1);
            (view.unsqueeze(Axis(axis)).unwrap(), array.insert_axis(ndarray::Axis(axis)))
        }
        7 if rank < MAX_RANK => {
            let grown = array.shape().iter().map(|&len| if len == 1 { 1 + b % 3 } else { len });
            let dims: Vec<_> = (c % 2 == 0).then_some(2).into_iter().chain(grown).collect();
            (view.broadcast(&dims).unwrap(), array.broadcast(dims).unwrap().to_owned())
        }
        8 => {
            let (dims, elements) = (factors(view.len(), b), array.iter().copied().collect::<Vec<_>>());
            let reshaped = view.reshape(&dims);
            assert_eq!(reshaped.is_ok(), has_strides(&elements, &dims), "{view:?} to {dims:?}");
            reshaped.map_or((view, array), |view| (view, ArrayD::from_shape_vec(dims, elements).unwrap()))
        }
        _ => (view, array),
    }
}

fn assert_same(view: View<'_, i32>, array: &ArrayD<i32>) {
    let elements: Vec<_> = array.iter().copied().collect();
    assert_eq!(
        (view.shape().dims(), view.len(), view.iter().len()),
        (array.shape(), array.len(), array.len())
    );
    assert!(view.iter().eq(&elements));
    for (index, element) in array.indexed_iter() {
        assert_eq!(view.get(ndarray::Dimension::slice(&index)), Some(element));
    }
    let mut copy = vec![-1; view.len()];
    view.copy_to(&mut copy).unwrap();
    assert_eq!(copy, elements);

    let mut rest = view.iter();
    copy = rest.by_ref().take(3).copied().collect();
    rest.for_each(|&element| copy.push(element));
    assert_eq!(copy, elements);

    // Each element is its own address.
    let ascends = |view: View<'_, i32>| view.iter().zip(view.iter().skip(1)).all(|(a, b)| a + 1 == *b);
    let order = [(view, Order::RowMajor), (view.transpose(), Order::ColumnMajor)]
        .into_iter()
        .find(|pair| ascends(pair.0));
    assert_eq!(view.order(), order.map(|pair| pair.1));
    assert_eq!(view.as_slice(), ascends(view).then_some(&elements[..]));

    #[cfg(feature = "ndarray")]
    {
        let theirs = ArrayViewD::try_from(view).unwrap();
        assert_eq!(&theirs, array);
        let back = View::try_from(theirs).unwrap();
        assert!(back.iter().zip(view).all(|(a, b)| std::ptr::eq(a, b)) && back.shape() == view.shape());
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn chains_of_changes_match_ndarray((dims, is_fortran, changes) in chains()) {
        let data: Vec<i32> = (0..dims.iter().product::<usize>() as i32).collect();
        let order = if is_fortran { Order::ColumnMajor } else { Order::RowMajor };
        let mut view = View::with_order(&data, &dims, order).unwrap();
        let mut array = ArrayD::from_shape_vec(IxDyn(&dims).set_f(is_fortran), data.clone()).unwrap();
        assert_same(view, &array);
        for each in changes {
            (view, array) = change(view, array, each);
            assert_same(view, &array);
        }
    }

    #[test]
    fn explicit_strides_stay_inside_and_mutable_ones_apart(
        axes in prop::collection::vec((0..5usize, -9..10isize), 0..4),
        len in 0..40i32,
    ) {
        let (dims, strides): (Vec<_>, Vec<_>) = axes.iter().copied().unzip();
        let offset = |index: IxDyn| (0..dims.len()).map(|axis| index[axis] as isize * strides[axis]).sum::<isize>() as i32;
        let offsets = ArrayD::from_shape_fn(&dims[..], offset);
        let expected = &offsets - offsets.iter().copied().min().unwrap_or(0);
        let mut data: Vec<i32> = (0..len).collect();
        match View::with_strides(&data, &dims, &strides) {
            Ok(view) => assert_same(view, &expected),
            Err(_) => prop_assert!(expected.iter().any(|&offset| offset >= len)),
        }
        if let Ok(mut view) = ViewMut::with_strides(&mut data, &dims, &strides) {
            view.fill(-1);
            prop_assert_eq!(data.iter().filter(|&&element| element == -1).count(), expected.len());
        }
    }

    #[test]
    fn tiles_cover_a_view_once(axes in prop::collection::vec((0..9usize, 1..11usize), 0..4)) {
        let (dims, size): (Vec<_>, Vec<_>) = axes.iter().copied().unzip();
        let mut array = ArrayD::<usize>::zeros(&dims[..]);
        let mut tiles = ViewMut::new(array.as_slice_mut().unwrap(), &dims).unwrap().partition(&size).unwrap();
        let counts: Vec<_> = axes.iter().map(|&(len, side)| len.div_ceil(side)).collect();
        prop_assert_eq!(tiles.counts().dims(), &counts[..]);
        for (number, mut tile) in tiles.iter_mut().collect::<Vec<_>>().into_iter().enumerate() {
            prop_assert!(tile.origin().iter().copied().eq(tile.index().iter().zip(&size).map(|(at, side)| at * side)));
            prop_assert_eq!(tile.is_edge(), tile.size() != size);
            prop_assert_eq!(tile.size(), tile.view.shape().dims());
            tile.view.iter_mut().for_each(|element| *element += number + 1);
        }
        for (index, &mark) in array.indexed_iter() {
            let number = (0..dims.len()).fold(0, |number, axis| number * counts[axis] + index[axis] / size[axis]);
            prop_assert_eq!(mark, number + 1);
        }
    }
}

#[test]
fn a_hundred_square_has_seven_by_seven_tiles() {
    let data: Vec<u32> = (0..10_000).collect();
    let tiles = View::new(&data, &[100, 100]).unwrap().tiles();
    assert_eq!((tiles.counts().dims(), tiles.len()), (&[7, 7][..], 49));
    let corner = tiles.tile(&[6, 6]).unwrap();
    assert_eq!((corner.origin(), corner.size(), corner.is_edge()), (&[96, 96][..], &[4, 4][..], true));
    assert_eq!(corner.view.get(&[3, 3]), Some(&9999));
    assert_eq!(tiles.iter().filter(|tile| tile.is_edge()).count(), 13);
    assert!(tiles.tile(&[7, 0]).is_none() && tiles.tile(&[0]).is_none());
    assert_eq!(Tiling::standard(Shape::new(&[2, 3, 40, 50]).unwrap()).tile_size(), [1, 1, 16, 16]);
}

#[test]
fn threads_fill_mutable_tiles() {
    let mut data = [0; 20];
    let tiles = ViewMut::new(&mut data, &[4, 5]).unwrap().partition(&[2, 3]).unwrap();
    std::thread::scope(|scope| {
        for (number, mut tile) in tiles.into_iter().enumerate() {
            scope.spawn(move || tile.view.fill(number));
        }
    });
    assert_eq!(data, [0, 0, 0, 1, 1, 0, 0, 0, 1, 1, 2, 2, 2, 3, 3, 2, 2, 2, 3, 3]);
}

#[test]
fn slices_reshape_reverse_and_squeeze_as_in_numpy() -> Result<(), Error> {
    let data: Vec<i32> = (0..12).collect();
    let view = View::new(&data, &[3, 4])?;
    assert!(view.slice(Axis(0), 1..)?.reshape(&[4, 2])?.iter().eq(&data[4..]));
    assert!(view.step(Axis(1), 2)?.reshape(&[6])?.iter().eq(&[0, 2, 4, 6, 8, 10]));
    assert!(view.slice(Axis(1), 1..3)?.step(Axis(1), -1)?.iter().eq(&[2, 1, 6, 5, 10, 9]));
    assert_eq!(View::<i32>::new(&[], &[1, 0, 1, 3])?.squeeze().shape().dims(), [0, 3]);
    Ok(())
}

#[test]
fn each_error_names_what_is_wrong() {
    let (data, mut other) = ([0u8; 12], [0u8; 12]);
    let view = View::new(&data, &[3, 4]).unwrap();
    let half = 1 << (usize::BITS / 2);
    #[allow(clippy::reversed_empty_ranges)]
    let cases = [
        (View::new(&data, &[5, 3]).err(), "has 15 elements, but 12"),
        (View::new(&data, &[half, half]).err(), "overflows at axis 1"),
        (View::new(&data[..0], &[0, half, half]).err(), "overflows at axis 2"),
        (View::new(&data[..1], &[1; 7]).err(), "has 7 axes"),
        (View::with_strides(&data, &[3, 4], &[1]).err(), "2 axes, but 1 strides"),
        (View::with_strides(&data, &[3, 4], &[4, 2]).err(), "at least 15 elements, but the data has 12"),
        (View::with_strides(&data, &[3, 4], &[isize::MIN, 1]).err(), "but the data has 12"),
        (
            ViewMut::with_strides(&mut other, &[3, 4], &[2, 1]).err(),
            "could overlap, given the stride of axis 0",
        ),
        (view.slice(Axis(2), ..).err(), "no axis 2 in a shape of rank 2"),
        (view.slice(Axis(1), 2..5).err(), "axis 1 has no range 2..5"),
        (view.slice(Axis(1), 3..2).err(), "axis 1 has no range 3..2"),
        (view.index_axis(Axis(0), usize::MAX).err(), "axis 0 has length 3, so"),
        (view.index_axis(Axis(1), 4).err(), "axis 1 has length 4, so it has no index 4"),
        (view.step(Axis(1), 0).err(), "step along axis 1 is 0"),
        (view.permute(&[1, 1]).err(), "axis 1 is named twice"),
        (view.unsqueeze(Axis(3)).err(), "rank 2 takes a new axis at 0 to 2, not at 3"),
        (view.broadcast(&[3, 8]).err(), "axis 1 has length 4, which does not match 8"),
        (view.broadcast(&[4]).err(), "2 axes, but 1"),
        (view.reshape(&[5]).err(), "has 5 elements, but 12"),
        (view.transpose().reshape(&[12]).err(), "copy it first"),
        (view.partition(&[2, 0]).err(), "tile size along axis 1 is 0"),
        (view.partition(&[2]).err(), "2 axes, but 1 tile sizes"),
        (view.copy_to(&mut [0; 5]).err(), "has 12 elements, but 5"),
    ];
    for (error, expected) in cases {
        let message = error.map(|error| error.to_string()).unwrap_or_default();
        assert!(message.contains(expected), "`{message}` lacks `{expected}`");
    }
    assert_eq!(view.step(Axis(0), 0).err(), Some(Error::Shape(ShapeError::ZeroStep { axis: 0 })));
}

#[test]
fn extreme_strides_and_steps_of_one_element_are_harmless() -> Result<(), Error> {
    let view = View::with_strides(&[1, 2, 3], &[1, 3], &[isize::MIN, 1])?;
    assert!(view.step(Axis(0), isize::MIN)?.step(Axis(1), isize::MIN)?.iter().eq(&[3]));
    assert!(view.slice(Axis(0), 1..)?.is_empty());
    assert_eq!(view.partition(&[usize::MAX; 2])?.iter().map(|tile| tile.view.len()).sum::<usize>(), 3);
    Ok(())
}

#[cfg(feature = "ndarray")]
#[test]
fn mutable_views_cross_to_ndarray_and_back() -> Result<(), Error> {
    let mut array = ndarray::Array2::<i32>::zeros((2, 3));
    let backwards = ViewMut::try_from(array.view_mut())?.step(Axis(1), -2)?;
    ndarray::ArrayViewMut2::try_from(backwards)?.assign(&ndarray::array![[1, 2], [3, 4]]);
    assert_eq!(array, ndarray::array![[2, 0, 1], [4, 0, 3]]);
    assert!(ndarray::ArrayView3::try_from(View::try_from(array.view())?).is_err());
    assert!(View::try_from(ArrayD::<i32>::zeros(vec![1; 7]).view()).is_err());
    Ok(())
}
