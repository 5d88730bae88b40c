//! Kernels that work along one axis.

use gpu_test::test;
use shapewise_kernels::{Array, DType, Place, arg_reduce, argsort, cumsum, normalize, softmax};

use crate::support::{FLOATS, Storage, agree, array, numbers};

/// Makes an input at a place.
type Input<'a> = &'a dyn Fn(Place) -> Array;

/// Calls `check(case, input, axis)`. The `f32` rows take from one lane to more than a block's registers.
fn for_each_case(types: impl IntoIterator<Item = DType>, check: &dyn Fn(&str, Input, usize)) {
    let sampled = |dims: &[usize], dtype, layout: Storage, axis| {
        let case = format!("axis {axis} of {dims:?}, {dtype}, {layout:?}");
        check(&case, &|place| layout.sample(dims, dtype, place), axis);
    };
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    let edges = [
        [-inf; 4],
        [1.0, nan, 3.0, nan],
        [0.0, -0.0, 0.0, -inf],
        [inf, 1.0, inf, -1.0],
        [200.0, 201.0, 200.0, 199.0],
    ];
    for dtype in types {
        (0..2).for_each(|axis| sampled(&[5, 70], dtype, Storage::RowMajor, axis));
        check(&format!("edges, {dtype}"), &|place| array(&[5, 4], edges.as_flattened(), dtype, place), 1);
    }
    for layout in Storage::ALL {
        (0..3).for_each(|axis| sampled(&[3, 9, 21], DType::F32, layout, axis));
        sampled(&[4, 4, 4], DType::F32, layout, 1);
    }
    for (dims, axis) in [
        ([1, 1], 1),
        ([3, 1000], 1),
        ([1, 8300], 1),
        ([300, 35], 0),
        ([100, 3], 0),
        ([256, 5], 0),
        ([0, 3], 1),
    ] {
        sampled(&dims, DType::F32, Storage::RowMajor, axis);
    }
}

#[test]
fn softmax_and_its_logarithm() {
    let gpu = gpu!();
    for log in [false, true] {
        for_each_case(FLOATS, &|case, x, axis| {
            agree(gpu, (case, log), |place| softmax(&x(place), axis, log))
        });
    }
}

#[test]
fn layer_norm_and_rms_norm() {
    let gpu = gpu!();
    for (centre, gain, bias) in [(true, true, true), (false, true, false), (true, false, false)] {
        for_each_case(FLOATS, &|case, x, axis| {
            agree(gpu, (case, centre, gain, bias), |place| {
                let x = x(place);
                let weights = |layout: Storage| layout.sample(&[x.dims()[axis]], x.dtype(), place);
                let (gain, bias) =
                    (gain.then(|| weights(Storage::RowMajor)), bias.then(|| weights(Storage::Stepped)));
                normalize(&x, axis, centre, 1e-5, gain.as_ref(), bias.as_ref())
            });
        });
    }
}

#[test]
fn the_position_of_the_first_extreme() {
    let gpu = gpu!();
    for max in [false, true] {
        for_each_case(DType::ALL, &|case, x, axis| {
            agree(gpu, (case, max), |place| arg_reduce(&x(place), axis, max))
        });
    }
}

#[test]
fn running_sums_from_either_end() {
    let gpu = gpu!();
    for reverse in [false, true] {
        for_each_case(numbers(), &|case, x, axis| {
            agree(gpu, (case, reverse), |place| cumsum(&x(place), axis, reverse))
        });
    }
}

#[test]
fn sorting_is_stable_in_both_directions() {
    let gpu = gpu!();
    for down in [false, true] {
        for_each_case(DType::ALL, &|case, x, axis| {
            agree(gpu, (case, down), |place| argsort(&x(place), axis, down))
        });
    }
}
