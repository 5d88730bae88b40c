//! Conversions to and from `ndarray` keep every layout's values, and its buffer where they can.

use ndarray::{Array3, s};
use shapewise::ErrorKind;
use shapewise::prelude::*;

use crate::{Col, M, N, Row, assert_refused};

axes! { K }

fn cube() -> Array3<f32> {
    Array3::from_shape_fn((2, 3, 4), |(i, j, k)| (100 * i + 10 * j + k) as f32)
}

#[test]
fn every_layout_goes_there_and_back() {
    // With whether the buffer is kept on the way there, and on the way back.
    for (array, taken, returned) in [
        (cube(), true, true),
        (cube().permuted_axes([1, 2, 0]), true, true),
        (cube().slice_move(s![1.., .., 1..;2]), true, false),
        (cube().slice_move(s![.., ..;-1, ..]), false, false),
        (cube().slice_move(s![.., 3.., ..]), false, false),
    ] {
        let (expected, address) = (array.clone().into_dyn(), array.as_ptr());
        let x: Tensor![N, M, K] = Tensor::from_ndarray(array).unwrap();
        assert_eq!(x.to_vec(), expected.iter().copied().collect::<Vec<_>>());
        let view = x.as_ndarray().unwrap();
        assert_eq!(view, expected);
        assert!(!taken || view.as_ptr() == address);
        let back = x.into_ndarray();
        assert_eq!(back, expected);
        assert!(!returned || back.as_ptr() == address);
    }
}

#[test]
fn broadcasts_and_scalars_convert() {
    let row = ndarray::array![0.0f32, 1.0, 2.0];
    let expected = row.broadcast((2, 3)).unwrap().into_dyn();
    let expanded = arange(Col).expand(Row);
    assert_eq!(expanded.as_ndarray().unwrap(), expected);
    assert_eq!(expanded.into_ndarray(), expected);
    assert_eq!(
        Tensor::<(Row, Col)>::from_ndarray(expected).unwrap().to_vec(),
        [0.0, 1.0, 2.0, 0.0, 1.0, 2.0]
    );
    assert_eq!(
        Tensor::<(), i64>::from_ndarray(ndarray::arr0(7)).unwrap().into_ndarray(),
        ndarray::arr0(7).into_dyn()
    );
}

#[test]
fn rank_and_fixed_sizes_are_checked() {
    assert_refused(Tensor::<(N, M)>::from_ndarray(cube()), ErrorKind::Shape, &["[N, M]", "[2, 3, 4]"]);
    assert_refused(Tensor::<(N, Row, M)>::from_ndarray(cube()), ErrorKind::Shape, &["`Row` is 3, not 2"]);
}
