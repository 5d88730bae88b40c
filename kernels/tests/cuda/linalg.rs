//! Products and factorisations.

use gpu_test::test;
use shapewise_kernels::{
    Array, DType, Decomposition, Determinant, Error, MatrixHalf, Parts, Place, cholesky, concat, decompose,
    determinant, matmul, matrix_exp, solve, solve_triangular,
};

use crate::support::{Storage, agree, array, numbers, sample};

#[test]
fn products_in_every_type() {
    let gpu = gpu!();
    for dtype in numbers() {
        for [batch, m, k, n] in
            [[2, 17, 33, 5], [4, 4, 4, 4], [1, 1, 9, 1], [3, 5, 1, 2], [2, 3, 0, 4], [0, 2, 2, 2]]
        {
            agree(gpu, (dtype, batch, m, k, n), |place| {
                matmul(&sample(&[batch, m, k], dtype, place), &sample(&[batch, k, n], dtype, place))
            });
        }
    }
}

#[test]
fn products_read_every_pair_of_layouts() {
    let gpu = gpu!();
    for batch in [&[][..], &[3], &[2, 3], &[5, 6]] {
        for (dtype, [m, k, n]) in [(DType::F32, [3, 7, 4]), (DType::F32, [1, 4, 4]), (DType::I64, [3, 2, 1])]
        {
            for (a, b) in Storage::ALL.into_iter().flat_map(|a| Storage::ALL.map(|b| (a, b))) {
                agree(gpu, (dtype, batch, m, k, n, a, b), |place| {
                    let a = a.sample(&[batch, &[m, k]].concat(), dtype, place);
                    matmul(&a, &b.sample(&[batch, &[k, n]].concat(), dtype, place))
                });
            }
        }
    }
}

#[test]
fn products_of_transposed_heads() {
    let gpu = gpu!();
    for batch in [2, 7] {
        agree(gpu, batch, |place| {
            let x = sample(&[batch, 5, 6, 8], DType::F32, place);
            matmul(&x.view(x.layout().permute(&[0, 2, 1, 3])), &x.view(x.layout().permute(&[0, 2, 3, 1])))
        });
    }
}

#[test]
fn a_product_of_more_than_65_535_matrices() {
    agree(gpu!(), "batch", |place| {
        matmul(&sample(&[70_000, 1, 2], DType::F32, place), &sample(&[70_000, 2, 2], DType::F32, place))
    });
}

#[test]
fn an_integer_product_of_more_tiles_than_blocks() {
    agree(gpu!(), "tiles", |place| {
        matmul(&sample(&[130, 2, 3], DType::I32, place), &sample(&[130, 3, 2], DType::I32, place))
    });
}

/// Three well-conditioned matrices, whose large entries lie `shift` rows below the diagonal.
fn dominant(n: usize, shift: usize, dtype: DType, place: Place) -> Array {
    let mut values = sample(&[3, n, n], DType::F64, Place::Cpu).to_vec::<f64>().unwrap();
    for (index, value) in values.iter_mut().enumerate() {
        if index / n % n == (index + shift) % n {
            *value += 4.0 * n as f64;
        }
    }
    array(&[3, n, n], &values, dtype, place)
}

#[test]
fn solving_and_factoring() {
    let gpu = gpu!();
    for (dtype, n) in [DType::F32, DType::F64].into_iter().flat_map(|dtype| [1, 4, 19].map(|n| (dtype, n))) {
        agree(gpu, ("solve", dtype, n), |place| {
            solve(&dominant(n, 1, dtype, place), &Storage::ColumnMajor.sample(&[3, n, 2], dtype, place))
        });
        agree(gpu, ("cholesky", dtype, n), |place| cholesky(&dominant(n, 0, dtype, place)));
    }
}

#[test]
fn one_bad_matrix_in_a_batch_is_an_error() {
    let gpu = gpu!();
    let a = array(&[2, 2, 2], &[2.0, 0.0, 0.0, 2.0, 1.0, 2.0, 2.0, 4.0], DType::F32, gpu);
    assert_eq!(solve(&a, &a).err(), Some(Error::Singular(1)));
    assert_eq!(cholesky(&a).err(), Some(Error::NotPositiveDefinite(1)));
}

/// Three matrices whose singular values and eigenvalues lie well apart, so that their vectors are well defined.
fn graded([m, n]: [usize; 2], dtype: DType, place: Place) -> Array {
    let mut values = sample(&[3, m, n], DType::F64, Place::Cpu).to_vec::<f64>().unwrap();
    for (index, value) in values.iter_mut().enumerate() {
        let (row, column) = (index / n % m, index % n);
        *value = (*value / 16.0 + if row == column { (row * 13 % m.min(n) + 1) as f64 } else { 0.0 }) / 8.0;
    }
    array(&[3, m, n], &values, dtype, place)
}

#[test]
fn determinants_triangles_and_exponentials() {
    use Determinant::{Adjugate, Inverse, SignAndLog, Value};
    let gpu = gpu!();
    for (dtype, n) in [(DType::F32, 1), (DType::F32, 4), (DType::F64, 3), (DType::F64, 19)] {
        let a = |place| graded([n, n], dtype, place);
        for wanted in [Value, SignAndLog, Adjugate, Inverse] {
            agree(gpu, (wanted, dtype, n), |place| determinant(&a(place), wanted));
        }
        agree(gpu, ("pivoting", dtype, n), |place| determinant(&dominant(n, 1, dtype, place), SignAndLog));
        agree(gpu, ("matrix_exp", dtype, n), |place| matrix_exp(&a(place)));
        for (is_lower, is_unit) in [(true, false), (false, false), (true, true)] {
            let b = |place| Storage::ColumnMajor.sample(&[3, n, 2], dtype, place);
            let half = MatrixHalf { is_lower, is_unit };
            agree(gpu, (half, dtype, n), |place| solve_triangular(&a(place), &b(place), half));
        }
    }
    let singular = |place| array(&[3, 3], &[0.0, 1.0, 2.0, 0.0, 3.0, 5.0, 0.0, 2.0, 7.0], DType::F64, place);
    agree(gpu, "singular", |place| determinant(&singular(place), Adjugate));
}

#[test]
fn orthogonal_factors_have_the_same_signs_and_order() {
    use Decomposition::{Eigenvalues, Eigh, Qr, SingularValues, Svd};
    let gpu = gpu!();
    let cases = [[1, 1], [3, 3], [7, 2], [6, 7]].map(|size| (DType::F32, size));
    for (dtype, size) in cases.into_iter().chain([[4, 4], [15, 15], [3, 140]].map(|size| (DType::F64, size)))
    {
        let methods = [Qr, Svd, SingularValues, Eigh, Eigenvalues];
        for method in methods.into_iter().filter(|method| size[0] == size[1] || !method.is_symmetric()) {
            agree(gpu, (method, dtype, size), |place| {
                let Parts { left, values, right } = decompose(&graded(size, dtype, place), method)?;
                let flat = |part: Array| part.view(part.layout().reshape(&[part.layout().count()]).unwrap());
                concat(Vec::from_iter([left, values, right].into_iter().flatten().map(flat)).iter(), 0)
            });
        }
    }
}
