//! Fourier transforms.

use gpu_test::test;
use shapewise_kernels::{DType, Fourier, Transform, fourier};

use crate::support::{FLOATS, Storage, agree};

const TRANSFORMS: [Transform; 4] =
    [Transform::FromReal, Transform::ToReal, Transform::Forward, Transform::Inverse];

/// Transforms rows of `len` samples, which stand at `axis` among the `others`, with the parts at `parts`.
fn check(
    transform: Transform,
    len: usize,
    others: &[usize],
    [axis, parts]: [usize; 2],
    storage: Storage,
    dtype: DType,
) {
    let mut dims = others.to_vec();
    dims.insert(axis, if transform == Transform::ToReal { len / 2 + 1 } else { len });
    if transform != Transform::FromReal {
        dims.insert(parts, 2);
    }
    let task =
        Fourier { transform, len, axis, parts, scale: (len as f64).sqrt().recip() / 4.0, mirrored: 0.5 };
    agree(gpu!(), (task, storage, dtype), |place| {
        fourier(&storage.sample(&dims, dtype, place), &task, dtype)
    });
}

#[test]
fn transforms_in_every_type_and_layout() {
    for (transform, dtype) in
        TRANSFORMS.into_iter().flat_map(|transform| FLOATS.map(|dtype| (transform, dtype)))
    {
        for (storage, places) in Storage::ALL.into_iter().zip([[2, 3], [1, 3], [0, 0], [1, 2], [2, 1]]) {
            check(transform, 12, &[2, 3], places, storage, dtype);
        }
    }
}

#[test]
fn transforms_of_every_kind_of_length() {
    for transform in TRANSFORMS {
        // Tiny, with several groups of butterflies, with the largest direct prime, and by a chirp.
        for (len, rows) in [(1, 3), (2, 1), (7, 2), (400, 6), (122, 2), (67, 3), (134, 1), (5, 0)] {
            check(transform, len, &[rows], [1, 2], Storage::RowMajor, DType::F32);
        }
    }
}

#[test]
fn transforms_that_take_several_passes() {
    for transform in TRANSFORMS {
        check(transform, 2100, &[2], [0, 2], Storage::RowMajor, DType::F32);
        check(transform, 521, &[1], [1, 2], Storage::Padded, DType::F64);
    }
    check(Transform::Forward, 17 * 19 * 23, &[], [0, 1], Storage::RowMajor, DType::F64);
}
