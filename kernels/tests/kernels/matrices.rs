//! Determinants, triangular systems, exponentials and orthogonal factors, against plain loops and their definitions.

use fastrand::Rng;
use shapewise_kernels::{
    Array, DType, Decomposition, Determinant, Error, MatrixHalf, Parts, Scalar, cholesky, cross, decompose,
    determinant, matrix_exp, solve, solve_triangular,
};

use crate::support::{array, array_in, axes_last, floats, for_cases, layout, offsets, pick};

const TYPES: [DType; 2] = [DType::F32, DType::F64];

#[derive(Clone, Debug)]
struct Matrix {
    size: [usize; 2],
    entries: Vec<f64>,
}

impl Matrix {
    fn new(size @ [rows, columns]: [usize; 2], mut entry: impl FnMut(usize, usize) -> f64) -> Self {
        Self { size, entries: (0..rows * columns).map(|at| entry(at / columns, at % columns)).collect() }
    }

    /// Its entries are exact in `f32`.
    fn random(rng: &mut Rng, size: [usize; 2]) -> Self {
        Self::new(size, |_, _| f64::from(rng.i16(-512..=512)) / 512.0)
    }

    fn identity(n: usize) -> Self {
        Self::new([n, n], |i, j| f64::from(i == j))
    }

    fn all_of(array: &Array) -> Vec<Self> {
        let size: [usize; 2] = *array.dims().last_chunk().unwrap();
        floats(array)
            .chunks(size[0] * size[1])
            .map(|entries| Self { size, entries: entries.into() })
            .collect()
    }

    fn at(&self, row: usize, column: usize) -> f64 {
        self.entries[row * self.size[1] + column]
    }

    fn map(&self, mut f: impl FnMut(usize, usize, f64) -> f64) -> Self {
        Self::new(self.size, |i, j| f(i, j, self.at(i, j)))
    }

    fn transposed(&self) -> Self {
        Self::new([self.size[1], self.size[0]], |i, j| self.at(j, i))
    }

    fn times(&self, other: &Self) -> Self {
        let mut product = Self::new([self.size[0], other.size[1]], |_, _| 0.0);
        let (factors, rows) = (&self.entries[..], &other.entries[..]);
        let (k, n, sums) = (self.size[1], other.size[1], &mut product.entries[..]);
        // With no iterator in the inner loop, a debug build is quick enough.
        for (at, factor) in factors.iter().enumerate() {
            let (row, from, mut column) = (at / k * n, at % k * n, 0);
            while column < n {
                sums[row + column] += factor * rows[from + column];
                column += 1;
            }
        }
        product
    }

    /// The error may be this many roundings of the largest entry expected.
    #[track_caller]
    fn assert_near(&self, expected: &Self, dtype: DType, roundings: f64) {
        let epsilon = if dtype == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
        let limit = roundings * epsilon * expected.entries.iter().fold(0.0, |most, x| x.abs().max(most));
        assert_eq!(self.size, expected.size);
        for (found, expected) in self.entries.iter().zip(&expected.entries) {
            assert!(
                (found - expected).abs() <= limit,
                "{found} is not {expected}, in {:?} of {dtype}",
                self.size
            );
        }
    }
}

/// A batch in a random layout.
fn batch(rng: &mut Rng, matrices: &[Matrix], dtype: DType) -> Array {
    let layout = layout(rng, &[matrices.len(), matrices[0].size[0], matrices[0].size[1]], false);
    let mut buffer = vec![f64::NAN; layout.end()];
    let entries = matrices.iter().flat_map(|matrix| &matrix.entries);
    offsets(&layout).into_iter().zip(entries).for_each(|(offset, &entry)| buffer[offset] = entry);
    let mut buffer = buffer.into_iter();
    array_in(layout, dtype, || Scalar::Float(buffer.next().unwrap()))
}

/// A random matrix, and those that trouble an iteration. Each is symmetric if it is square and that is asked for.
fn awkward(rng: &mut Rng, size @ [m, n]: [usize; 2], is_symmetric: bool, dtype: DType) -> Vec<Matrix> {
    let (plain, far) = (Matrix::random(rng, size), if dtype == DType::F64 { 1e300 } else { 2f64.powi(120) });
    let thin = Matrix::random(rng, [m, 2]);
    let mut all = vec![
        thin.times(&if is_symmetric { thin.transposed() } else { Matrix::random(rng, [2, n]) }),
        plain.map(|_, _, x| x * far),
        plain.map(|_, _, x| x / far * 1024.0),
        plain.map(|i, j, x| x * 0.5f64.powi((3 * (i + j)).min(100) as i32)),
        plain.map(|i, j, x| if i % 3 == 0 || j % 3 == 0 { 0.0 } else { x }),
        plain.map(|i, j, _| f64::from(i == j + 1 || j == i + 1)),
        plain.map(|i, j, _| -f64::from(i == j)),
        plain.map(|_, _, _| 3.0),
        plain.map(|_, _, _| 0.0),
    ];
    rng.shuffle(&mut all);
    all.truncate(if m * n > 2000 { 1 } else { 9 });
    all.push(plain);
    all.iter().map(|a| a.map(|i, j, x| if is_symmetric && i < j { a.at(j, i) } else { x })).collect()
}

/// Checks all that [`Decomposition`] promises of the factors of each matrix.
fn check_factors(matrices: &[Matrix], parts: &Parts, method: Decomposition, dtype: DType) {
    let (lefts, values) = (Matrix::all_of(parts.left.as_ref().unwrap()), parts.values.as_ref().map(floats));
    let rights = parts.right.as_ref().map(Matrix::all_of);
    for (index, (a, left)) in matrices.iter().zip(&lefts).enumerate() {
        let (k, roundings) = (left.size[1], 16.0 + 4.0 * a.size[0].max(a.size[1]) as f64);
        let right = rights.as_ref().map_or_else(|| left.transposed(), |rights| rights[index].clone());
        left.transposed().times(left).assert_near(&Matrix::identity(k), dtype, roundings);
        let Some(values) = values.as_ref().map(|values| &values[index * k..][..k]) else {
            assert!((0..k).all(|i| right.at(i, i) >= 0.0 && (0..i).all(|j| right.at(i, j) == 0.0)));
            left.times(&right).assert_near(a, dtype, roundings);
            continue;
        };
        left.map(|_, j, x| x * values[j]).times(&right).assert_near(a, dtype, 2.0 * roundings);
        if method == Decomposition::Svd {
            right.times(&right.transposed()).assert_near(&Matrix::identity(k), dtype, roundings);
            assert!(values.is_sorted_by(|a, b| a >= b) && values[k - 1] >= 0.0, "{values:?}");
        } else {
            assert!(values.is_sorted(), "{values:?}");
        }
        for vector in left.transposed().entries.chunks(left.size[0]) {
            let largest = vector.iter().fold(0.0, |most, x| x.abs().max(most));
            assert!(vector.iter().find(|x| x.abs() >= 0.999 * largest) > Some(&0.0), "{vector:?}");
        }
    }
}

fn check_decompositions(rng: &mut Rng, size: [usize; 2], dtype: DType) {
    use Decomposition::{Eigenvalues, Eigh, Qr, SingularValues, Svd};
    for (method, alone) in [(Qr, None), (Svd, Some(SingularValues)), (Eigh, Some(Eigenvalues))] {
        if method == Eigh && size[0] != size[1] {
            continue;
        }
        let matrices = awkward(rng, size, method == Eigh, dtype);
        let hidden = |a: &Matrix| a.map(|i, j, x| if method == Eigh && i < j { f64::NAN } else { x });
        let a = batch(rng, &Vec::from_iter(matrices.iter().map(hidden)), dtype);
        let parts = decompose(&a, method).unwrap();
        check_factors(&matrices, &parts, method, dtype);
        if let Some(alone) = alone {
            let rows =
                |parts: Parts| parts.values.map(|all| Matrix::all_of(&all.view(all.layout().insert(1, 1))));
            for (found, expected) in
                rows(decompose(&a, alone).unwrap()).unwrap().iter().zip(rows(parts).unwrap())
            {
                found.assert_near(&expected, dtype, 4.0 * size[0].max(size[1]) as f64);
            }
        }
    }
}

#[test]
fn factors_of_every_kind_of_matrix_keep_their_promises() {
    for_cases(1, |rng| {
        let small = [[1, 1], [2, 2], [3, 3], [6, 7], [12, 12], [5, 1], [1, 4], [40, 3]];
        for size in small.into_iter().chain([[13, 13], [70, 1], [2, 90], [18, 35], [37, 37], [70, 67]]) {
            let dtype = pick(rng, &TYPES);
            check_decompositions(rng, size, dtype);
        }
    });
}

#[test]
#[cfg_attr(not(feature = "faer"), ignore = "needs the feature `faer`")]
fn factors_from_faer_keep_their_promises() {
    let (_turn, mut rng) = (crate::support::exclusive(), Rng::with_seed(1));
    for (size, dtype) in [([257, 257], DType::F32), ([256, 256], DType::F64), ([256, 300], DType::F32)] {
        check_decompositions(&mut rng, size, dtype);
    }
}

/// The results of everything that takes one square matrix and never refuses it, for each matrix.
fn all_results(a: &Array) -> Vec<Vec<u64>> {
    use Decomposition::{Eigh, Qr, Svd};
    let parts = [Qr, Svd, Eigh].map(|method| decompose(a, method).unwrap());
    let arrays = parts.into_iter().flat_map(|Parts { left, values, right }| [left, values, right]).flatten();
    let mut results = vec![Vec::new(); a.dims()[0]];
    for array in arrays.chain([matrix_exp(a).unwrap()]) {
        let entries = floats(&array);
        for (all, own) in results.iter_mut().zip(entries.chunks(entries.len() / a.dims()[0])) {
            all.extend(own.iter().map(|x| if x.is_nan() { u64::MAX } else { x.to_bits() }));
        }
    }
    results
}

#[test]
fn a_matrix_has_the_same_results_alone_and_a_fault_spoils_only_its_own() {
    for_cases(1, |rng| {
        for n in [2, 5, 26] {
            let dtype = pick(rng, &TYPES);
            let mut matrices = awkward(rng, [n, n], false, dtype);
            matrices.retain(|a| n < 10 || a.entries.iter().all(|x| x.abs() < 10.0));
            for (at, fault) in [(1, f64::NAN), (4, f64::NEG_INFINITY)] {
                matrices[at].entries[n] = fault;
            }
            let a = batch(rng, &matrices, dtype);
            for (at, together) in all_results(&a).into_iter().enumerate() {
                assert_eq!(together.iter().all(|&bits| bits == u64::MAX), at == 1 || at == 4);
                assert!(
                    together == all_results(&a.view(a.layout().slice(0, at, 1, 1)))[0],
                    "{at} of size {n}"
                );
            }
        }
    });
}

#[test]
fn determinants_and_their_slopes_follow_from_known_factors() {
    for_cases(1, |rng| {
        for (n, zeros) in [1, 2, 3, 7, 16, 17, 40].into_iter().flat_map(|n| [(n, 0), (n, 1), (n, 2)]) {
            // Rows of an upper triangle are added to later ones, and then two are exchanged. All this is exact.
            let (dtype, random) = (pick(rng, &TYPES), Matrix::random(rng, [n, n]));
            let mut pivots = Vec::from_iter((0..n).map(|_| pick(rng, &[2.0, -4.0, 8.0])));
            pivots.iter_mut().skip(n / 2).take(zeros).for_each(|pivot| *pivot = 0.0);
            let upper = random.map(|i, j, x| if i == j { pivots[i] } else { x * f64::from(i < j) });
            let is_added = |i: usize, j: usize| i == j + 1 && pivots[j] != 0.0 && pivots[i] != 0.0;
            let mixed =
                random.map(|i, j, _| if is_added(i, j) { 0.5 } else { f64::from(i == j) }).times(&upper);
            let matrix =
                mixed.map(|i, j, x| if i % (n - 1).max(1) == 0 { mixed.at(n - 1 - i, j) } else { x });
            let det = pivots.iter().product::<f64>() * if n > 1 { -1.0 } else { 1.0 };
            let a = batch(rng, &vec![matrix.clone(); 3], dtype);
            let of = |wanted| determinant(&a, wanted).unwrap();

            let (values, logs) = (floats(&of(Determinant::Value)), floats(&of(Determinant::SignAndLog)));
            assert!(
                values.iter().all(|value| (value - det).abs() <= 1e-5 * det.abs()),
                "{values:?} are not {det}"
            );
            assert_eq!(logs[2], if det == 0.0 { 0.0 } else { det.signum() });
            assert!(logs[5] == det.abs().ln() || (logs[5] - det.abs().ln()).abs() < 1e-4);
            if det != 0.0 {
                let inverse = &Matrix::all_of(&of(Determinant::Inverse))[2];
                inverse.times(&matrix).assert_near(&Matrix::identity(n), dtype, 64.0);
            }
            // A determinant is linear in each element, and the slope is that element's cofactor.
            let (adjugate, column) = (&Matrix::all_of(&of(Determinant::Adjugate))[2], n / 2);
            let moved = (0..n).map(|row| matrix.map(|i, j, x| x + f64::from([i, j] == [row, column])));
            let moved = determinant(&batch(rng, &Vec::from_iter(moved), DType::F64), Determinant::Value);
            let moved = floats(&moved.unwrap());
            let largest = moved.iter().fold(det.abs(), |most, x| x.abs().max(most));
            assert!(
                (0..n).all(|row| (adjugate.at(column, row) - (moved[row] - det)).abs() <= 1e-5 * largest)
            );
        }
    });
}

#[test]
fn no_partial_product_of_a_determinant_overflows() {
    for n in [6, 20] {
        let matrix = Matrix::identity(n).map(|i, _, x| x * 2f64.powi(if 2 * i < n { 900 } else { -900 }));
        let a = Array::from_vec(&[n, n], matrix.entries).unwrap();
        assert_eq!(floats(&determinant(&a, Determinant::Value).unwrap()), [1.0]);
        let half = a.view(a.layout().slice(0, 0, n / 2, 1).slice(1, 0, n / 2, 1));
        let log = floats(&determinant(&half, Determinant::SignAndLog).unwrap())[1];
        assert!((log / (450.0 * n as f64 * 2f64.ln()) - 1.0).abs() < 1e-14);
    }
}

#[test]
fn a_triangular_system_reads_only_its_triangle() {
    for_cases(2, |rng| {
        for [n, columns] in [[1, 1], [4, 3], [16, 16], [3, 40], [17, 1], [45, 20]] {
            let (dtype, half) = (pick(rng, &TYPES), MatrixHalf { is_lower: rng.bool(), is_unit: rng.bool() });
            let is_read = |i: usize, j: usize| if i == j { !half.is_unit } else { (i > j) == half.is_lower };
            let full = Matrix::random(rng, [n, n]).map(|i, j, x| if i == j { 2.0 } else { x / 8.0 });
            let mut stored = full.map(|i, j, x| if is_read(i, j) { x } else { f64::NAN });
            let meant = full.map(|i, j, x| if is_read(i, j) { x } else { f64::from(i == j) });
            let mut sides = Vec::from_iter((0..5).map(|_| Matrix::random(rng, [n, columns])));
            let first = if half.is_lower { 0 } else { n - 1 };
            sides[4] = sides[4].map(|i, _, x| if i == first { 0.0 } else { x });
            // The last matrix has a NaN that meets only unknowns of 0.
            let mut matrices = vec![stored.clone(); 4];
            stored.entries[(n - 1 - first) * n + first] = f64::NAN;
            matrices.push(stored);
            let x =
                solve_triangular(&batch(rng, &matrices, dtype), &batch(rng, &sides, dtype), half).unwrap();
            Matrix::all_of(&x)
                .iter()
                .zip(&sides)
                .for_each(|(x, b)| meant.times(x).assert_near(b, dtype, 32.0));
        }
    });
}

#[test]
fn an_exponential_is_its_series() {
    for_cases(1, |rng| {
        for n in [1, 2, 3, 8, 24, 25, 33] {
            let (dtype, plain) = (pick(rng, &TYPES), Matrix::random(rng, [n, n]));
            let scales = [0.0, 1.0 / 64.0, 0.5, 0.25];
            let matrices =
                scales.map(|scale| plain.map(|_, _, x| x * scale * if n < 10 { 2.0 } else { 1.0 }));
            let found = Matrix::all_of(&matrix_exp(&batch(rng, &matrices, dtype)).unwrap());
            for (found, a) in found.iter().zip(&matrices) {
                let step = |sum: Matrix, term: u8| {
                    a.times(&sum).map(|i, j, x| x / f64::from(term) + f64::from(i == j))
                };
                found.assert_near(&(1..30).rev().fold(Matrix::identity(n), step), dtype, 64.0);
            }
        }
    });
}

#[test]
fn the_first_bad_matrix_of_a_batch_is_named() {
    for_cases(2, |rng| {
        for (n, count) in [(3, 21), (4, 1500), (36, 5)] {
            let (mut matrices, bad) = (vec![Matrix::identity(n); count], rng.usize(..count - 1));
            for at in [bad, rng.usize(bad..count)] {
                matrices[at].entries[n * n - 1] = 0.0;
            }
            let entries = Vec::from_iter(matrices.into_iter().flat_map(|matrix| matrix.entries));
            let a = Array::from_vec(&[count, n, n], entries).unwrap();
            assert_eq!(solve(&a, &a).unwrap_err(), Error::Singular(bad));
            assert_eq!(cholesky(&a).unwrap_err(), Error::NotPositiveDefinite(bad));
        }
    });
}

#[test]
fn cross_products_along_any_axis() {
    for_cases(8, |rng| {
        let mut dims = pick::<&[usize]>(rng, &[&[], &[700], &[2, 300], &[5, 2, 4]]).to_vec();
        let (axis, dtype) = (rng.usize(..=dims.len()), pick(rng, &TYPES));
        dims.insert(axis, 3);
        let (a, b) = (array(rng, &dims, dtype), array(rng, &dims, dtype));
        let gradient = pick(rng, &[None, Some(0), Some(1)]);
        let product = cross([&a, &b], axis, gradient).unwrap().unwrap();
        let [a, b, found] = [&a, &b, &product].map(|x| floats(&axes_last(x, &[axis])));
        for (at, found) in found.into_iter().enumerate() {
            let [next, last] = [1, 2].map(|step| at / 3 * 3 + (at + step) % 3);
            let terms = [a[next] * b[last], a[last] * b[next]];
            assert!((found - (terms[0] - terms[1])).abs() <= 2e-7 * (terms[0].abs() + terms[1].abs()));
        }
    });
}

#[test]
fn cross_products_of_small_whole_numbers_are_exact_in_every_type() {
    for_cases(24, |rng| {
        let mut dims = pick::<&[usize]>(rng, &[&[], &[700], &[2, 300], &[5, 2, 4]]).to_vec();
        let (axis, dtype) = (rng.usize(..=dims.len()), pick(rng, &DType::ALL[..7]));
        dims.insert(axis, 3);
        let [a, b] =
            [(); 2].map(|()| array_in(layout(rng, &dims, true), dtype, || Scalar::Int(rng.i64(0..12))));
        let product = cross([&a, &b], axis, pick(rng, &[None, Some(0), Some(1)])).unwrap().unwrap();
        let [a, b, found] = [&a, &b, &product].map(|x| floats(&axes_last(x, &[axis])));
        for (at, found) in found.into_iter().enumerate() {
            let [next, last] = [1, 2].map(|step| at / 3 * 3 + (at + step) % 3);
            let expected = a[next] * b[last] - a[last] * b[next];
            assert_eq!(found, if dtype == DType::U8 { expected.rem_euclid(256.0) } else { expected });
        }
    });
}
