//! Products and factorisations.

use shapewise_kernels::*;

use crate::support::*;

pub fn matrices(rng: &mut Rng, batch: &[usize], size: [usize; 2], dtype: DType) -> Array {
    array(rng, &[batch, &size].concat(), dtype)
}

/// The product by three loops, in `f64` or in wrapping `i64`.
pub fn product(a: &Array, b: &Array) -> Vec<Scalar> {
    fn of<T: Element>(a: &Array, b: &Array, add_product: fn(T, T, T) -> T) -> Vec<Scalar> {
        let rank = a.dims().len();
        let (count, m) = (a.dims()[..rank - 2].iter().product(), a.dims()[rank - 2]);
        let (k, n) = (b.dims()[rank - 2], b.dims()[rank - 1]);
        let [a, b] = [a, b].map(|x| read(x).into_iter().map(T::from_scalar).collect::<Vec<_>>());
        let mut sums = Vec::new();
        for batch in 0..count {
            for (i, j) in (0..m).flat_map(|i| (0..n).map(move |j| (i, j))) {
                let add = |sum, p| add_product(sum, a[(batch * m + i) * k + p], b[(batch * k + p) * n + j]);
                sums.push((0..k).fold(T::default(), add).to_scalar());
            }
        }
        sums
    }
    match a.dtype().is_float() {
        true => of::<f64>(a, b, |sum, a, b| sum + a * b),
        false => of::<i64>(a, b, |sum, a, b| sum.wrapping_add(a.wrapping_mul(b))),
    }
}

fn check_product(rng: &mut Rng, batch: &[usize], [m, k, n]: [usize; 3], dtype: DType) {
    let (a, b) = (matrices(rng, batch, [m, k], dtype), matrices(rng, batch, [k, n], dtype));
    let found = matmul(&a, &b).unwrap();
    assert_eq!(found.dims(), [batch, &[m, n]].concat());
    // Strides of 0 make every term of a sum the same, and so their rounding errors add up.
    assert_close(&found, &product(&a, &b), k as f64 * (k as f64 / 16.0).clamp(1.0, 16.0));
}

#[test]
fn products() {
    for_cases(200, |rng| {
        let (batch, sizes, dtype) = (dims(rng, 0..=2, 6), dims(rng, 3..=3, 30_000), numeric(rng));
        check_product(rng, &batch, [sizes[0], sizes[1], sizes[2]], dtype);
    });
}

#[test]
fn products_that_span_several_blocks() {
    for_cases(1, |rng| {
        for sizes in [
            [14, 400, 330],
            [110, 30, 70],
            [1, 9000, 270],
            [1, 40, 9000],
            [300, 4500, 1],
            [100, 64, 32],
            [1, 700, 801],
            [7, 1024, 530],
            [300, 390, 140],
            [5, 70, 1100],
        ] {
            check_product(rng, &[], sizes, DType::F32);
        }
    });
}

/// Matrices whose rows are slices, or whose columns are, with or without a gap after each.
fn in_slices(rng: &mut Rng, count: usize, [rows, columns]: [usize; 2], by_rows: bool, dtype: DType) -> Array {
    let gap = rng.usize(..2);
    let strides = if by_rows { [columns + gap, 1] } else { [1, rows + gap] };
    let layout =
        Layout::new(&[count, rows, columns], &[(rows + gap) * (columns + gap), strides[0], strides[1]], gap);
    array_in(layout, dtype, || value(rng, dtype))
}

/// Checks a product in this type, with each operand lying each way.
fn check_each_way(rng: &mut Rng, [count, m, k, n]: [usize; 4], dtype: DType) {
    let by_rows = rng.bool();
    for [left, right] in [[by_rows, true], [!by_rows, false]] {
        let (a, b) =
            (in_slices(rng, count, [m, k], left, dtype), in_slices(rng, count, [k, n], right, dtype));
        assert_close(&matmul(&a, &b).unwrap(), &product(&a, &b), k as f64);
    }
}

#[test]
fn products_of_half_precision_into_f32() {
    for_cases(1, |rng| {
        for [count, m, k, n] in [
            [1, 1, 300, 1],
            [50, 3, 4, 5],
            [1, 3, 130, 70],
            [1, 70, 130, 2],
            [2, 33, 47, 65],
            [1, 64, 1100, 40],
            [1, 300, 40, 290],
            [1, 4, 0, 4],
        ] {
            for dtype in [DType::F16, DType::BF16] {
                let by_rows = [rng.bool(), rng.bool()];
                let a = in_slices(rng, count, [m, k], by_rows[0], dtype);
                let b = in_slices(rng, count, [k, n], by_rows[1], dtype);
                let found = matmul_as(&a, &b, DType::F32).unwrap();
                assert_eq!(found.dtype(), DType::F32);
                assert_close(&found, &product(&a, &b), k as f64);
            }
        }
    });
}

#[test]
fn products_with_few_rows_or_columns() {
    for_cases(60, |rng| {
        let (few, dtype) = (pick(rng, &[1, 1, 2, 3, 4, 5, 7, 8, 13]), pick(rng, &DType::ALL[..7]));
        let (k, len) = pick(rng, &[(5, 70), (33, 9), (128, 128), (101, 171), (20, 900), (803, 21)]);
        let (m, n) = if rng.bool() { (few, len) } else { (len, few) };
        let count = rng.usize(1..3);
        check_each_way(rng, [count, m, k, n], dtype);
    });
}

#[test]
fn products_with_long_sums() {
    for_cases(1, |rng| {
        for sizes in [
            [1, 1, 70_001, 5],
            [1, 3, 4100, 67],
            [1, 19, 2900, 21],
            [1, 1, 520, 530],
            [2, 1, 4200, 19],
            [1, 20, 1100, 33],
        ] {
            let dtype = pick(rng, &FLOATS);
            check_each_way(rng, sizes, dtype);
        }
    });
}

#[test]
fn products_of_two_vectors() {
    for_cases(2, |rng| {
        for k in [1, 7, 33, 100, 8193, 20_011, 140_003] {
            let dtype = pick(rng, &DType::ALL[..7]);
            let (a, b) = (in_slices(rng, 1, [1, k], true, dtype), in_slices(rng, 1, [k, 1], false, dtype));
            assert_close(&matmul(&a, &b).unwrap(), &product(&a, &b), (k as f64).sqrt() * 8.0);
        }
    });
}

#[test]
fn batches_of_small_products() {
    for_cases(80, |rng| {
        let [m, k, n] = [(); 3].map(|()| pick(rng, &[1, 2, 3, 3, 4, 7, 8, 9, 17]));
        let (count, m) = if rng.u8(..8) == 0 {
            (rng.usize(1..3), 700)
        } else {
            (rng.usize(1..2 + 12_000 / (m * k * n).max(60)), m)
        };
        let dtype = pick(rng, &DType::ALL[..7]);
        check_each_way(rng, [count, m, k, n], dtype);
        check_product(rng, &[2, count.min(20)], [m.min(17), k, n], dtype);
    });
}

#[test]
fn narrow_products_are_rounded_once() {
    for_cases(1, |rng| {
        for sizes in [[1, 300, 390, 35], [1, 100, 40, 530], [1, 70, 1, 1100], [1, 1, 27, 8300]] {
            for dtype in [DType::F16, DType::BF16, DType::U8] {
                check_each_way(rng, sizes, dtype);
            }
        }
        // The partial sums have too many digits for the type, until the last terms cancel them.
        for (dtype, [m, n]) in
            [DType::F16, DType::BF16].into_iter().flat_map(|d| [[1, 20], [4, 70], [50, 50]].map(|s| (d, s)))
        {
            let (k, mut at) = (6001, 0);
            let a = array_in(Layout::new(&[m, k], &[0, 1], 0), dtype, || {
                at += 1;
                Scalar::Int(if at <= 3001 { 1 } else { -1 })
            });
            let b = Array::full(&[k, n], Scalar::Int(1), dtype, Place::Cpu).unwrap();
            assert_eq!(floats(&matmul(&a, &b).unwrap()), vec![1.0; m * n]);
        }
    });
}

#[test]
fn plain_products_sum_over_either_axis() {
    for_cases(60, |rng| {
        let (dtype, k) = (dtype_in(rng, &FLOATS), rng.usize(1..70));
        // An operand, the axis to sum over, and the same elements as a matrix with that axis last.
        let [(a, a_axis, rows), (b, b_axis, columns)] = [(); 2].map(|()| {
            let len = rng.usize(1..40);
            let matrix = array(rng, &[len, k], dtype);
            match rng.u8(..3) {
                0 => (matrix.clone(), 1, matrix),
                1 => (axes_last(&matrix, &[0]), 0, matrix),
                _ => (
                    matrix.view(matrix.layout().select(0, 0)),
                    0,
                    matrix.view(matrix.layout().slice(0, 0, 1, 1)),
                ),
            }
        });
        let found = plain_product(&a, a_axis, &b, b_axis).unwrap().unwrap();
        assert_eq!(found.dims().len(), a.dims().len() + b.dims().len() - 2);
        assert_close(&found, &product(&rows, &axes_last(&columns, &[0])), 4.0 * k as f64);
        assert!(plain_product(&a, 2, &b, b_axis).is_none());
    });
}

#[test]
fn a_right_operand_may_have_any_axes() {
    for_cases(40, |rng| {
        let (channels, side, size, step) =
            (rng.usize(1..60), rng.usize(3..20), rng.usize(1..4), rng.usize(1..3));
        let image = array(rng, &[channels, side, side + 1], DType::F32);
        let windows = image.layout().windows(2, size, step, 1).windows(1, size, step, 1);
        let b =
            image.view(windows.permute(pick(rng, &[&[0, 2, 4, 1, 3], &[0, 2, 4, 1, 3], &[1, 3, 0, 4, 2]])));
        let (m, k, n) = (rng.usize(4..15), b.dims()[..3].iter().product(), b.dims()[3..].iter().product());
        let (a, mut elements) = (array(rng, &[m, k], DType::F32), read(&b).into_iter());
        let matrix = array_in(Layout::contiguous(&[k, n]).unwrap(), DType::F32, || elements.next().unwrap());
        let found = product_with_axes(&a, &b, 3).unwrap().unwrap();
        assert_eq!(found.dims(), [m, n]);
        assert_close(&found, &product(&a, &matrix), 16.0 * k as f64);
    });
}

/// Batches of `g gᵀ + 1`, which are positive definite, and their size.
fn definite(rng: &mut Rng, batch: &[usize], dtype: DType) -> (Array, usize) {
    let n = size(rng, 12);
    let g = matrices(rng, batch, [n, n], dtype);
    let mut entries = product(&g, &axes_last(&g, &[batch.len()]))
        .into_iter()
        .enumerate()
        .map(|(at, entry)| Scalar::Float(f64::from_scalar(entry) + f64::from(at / n % n == at % n)));
    (array_in(Layout::contiguous(g.dims()).unwrap(), dtype, || entries.next().unwrap()), n)
}

#[test]
fn solutions_and_factors_multiply_back() {
    for_cases(30, |rng| {
        let (batch, dtype) = (dims(rng, 0..=2, 5), pick(rng, &[DType::F32, DType::F64]));
        let (a, n) = definite(rng, &batch, dtype);
        let columns = size(rng, 9);
        let (a, b) = (axes_last(&a, &[batch.len()]), matrices(rng, &batch, [n, columns], dtype));
        assert_close(&b, &product(&a, &solve(&a, &b).unwrap()), 50.0);
        let factor = cholesky(&a).unwrap();
        assert_close(&a, &product(&factor, &axes_last(&factor, &[batch.len()])), 50.0);
        assert!(floats(&factor).iter().enumerate().all(|(at, &entry)| at % n <= at / n % n || entry == 0.0));
    });
}

#[test]
fn elimination_pivots_and_bad_matrices_are_named() {
    let matrix = |entries: [f64; 4]| Array::from_slice(&[2, 2], &entries).unwrap();
    let b = matrix([1.0, 2.0, 3.0, 4.0]);
    assert_eq!(floats(&solve(&matrix([0.0, 1.0, 1.0, 0.0]), &b).unwrap()), [3.0, 4.0, 1.0, 2.0]);
    assert_eq!(solve(&matrix([1.0, 2.0, 2.0, 4.0]), &b).unwrap_err(), Error::Singular(0));
    assert_eq!(cholesky(&matrix([1.0, 2.0, 2.0, 1.0])).unwrap_err(), Error::NotPositiveDefinite(0));
}

/// Matrices with this diagonal, and random entries elsewhere if they are `kept`. They are far from singular if the
/// diagonal is large.
fn square(
    rng: &mut Rng,
    [count, n]: [usize; 2],
    dtype: DType,
    diagonal: f64,
    kept: fn(usize, usize) -> bool,
) -> Vec<f64> {
    let entry = |at: usize| match (at / n % n, at % n) {
        (i, j) if i == j => diagonal,
        (i, j) if kept(i, j) => f64::from_scalar(cast(value(rng, dtype), dtype)),
        _ => 0.0,
    };
    (0..count * n * n).map(entry).collect()
}

/// These entries of a batch of square matrices, in a random layout.
fn laid_out(rng: &mut Rng, entries: &[f64], n: usize, dtype: DType) -> Array {
    let layout = layout(rng, &[entries.len() / (n * n), n, n], false);
    let mut buffer = vec![f64::NAN; layout.end()];
    offsets(&layout).into_iter().zip(entries).for_each(|(offset, &entry)| buffer[offset] = entry);
    let mut buffer = buffer.into_iter();
    array_in(layout, dtype, || Scalar::Float(buffer.next().unwrap()))
}

#[test]
fn large_systems_are_solved_with_and_without_kept_factors() {
    for_cases(1, |rng| {
        let sizes =
            [[3, 3, 2100], [3, 16, 16], [2, 17, 1], [2, 33, 5], [1, 70, 70], [1, 131, 3], [1, 259, 18]];
        for (case, [count, n, columns]) in sizes.into_iter().chain(sizes).enumerate() {
            let (dtype, is_full) = (pick(rng, &[DType::F32, DType::F64]), case < sizes.len());
            let kept =
                if is_full { |_, _| true } else { pick::<fn(_, _) -> _>(rng, &[|i, j| i < j, |i, j| i > j]) };
            let mut entries = square(rng, [count, n], dtype, 8.0 + n as f64 / 4.0, kept);
            if is_full {
                // Only pivoting finds the large entries again.
                let mut rows: Vec<_> = entries.chunks(n).collect();
                rows.chunks_mut(n).for_each(|matrix| rng.shuffle(matrix));
                entries = rows.concat();
            }
            let (a, b) = (laid_out(rng, &entries, n, dtype), matrices(rng, &[count], [n, columns], dtype));
            let x = solve(&a, &b).unwrap();
            assert_close(&b, &product(&a, &x), 10.0);
            let factors = factorize(&a).unwrap();
            assert_eq!(factors.is_some(), n > 16);
            if let Some(factors) = factors {
                assert_eq!(floats(&factors.solve(&b, false).unwrap()), floats(&x));
                assert_close(&b, &product(&axes_last(&a, &[1]), &factors.solve(&b, true).unwrap()), 10.0);
                assert!(factors.solve(&b.view(b.layout().slice(1, 0, n - 1, 1)), false).is_err());
            }
        }
    });
}

#[test]
fn large_factors_are_found_again_from_the_lower_triangle() {
    for_cases(1, |rng| {
        for [count, n] in [[3, 13], [3, 16], [3, 17], [2, 50], [1, 163]] {
            let dtype = pick(rng, &[DType::F32, DType::F64]);
            let factor = square(rng, [count, n], dtype, 16.0, |i, j| i > j);
            let l = laid_out(rng, &factor, n, DType::F64);
            let whole = product(&l, &axes_last(&l, &[1])).into_iter().enumerate();
            let lower =
                whole.map(|(at, x)| if at % n <= at / n % n { f64::from_scalar(x) } else { f64::NAN });
            let found = cholesky(&laid_out(rng, &lower.collect::<Vec<_>>(), n, dtype)).unwrap();
            assert!(
                floats(&found).iter().enumerate().all(|(at, &entry)| at % n <= at / n % n || entry == 0.0)
            );
            assert_close(&found, &scalars(factor), 4.0);
        }
    });
}

#[test]
fn large_bad_matrices_are_named() {
    for_cases(4, |rng| {
        let (n, dtype) = (rng.usize(17..60), pick(rng, &[DType::F32, DType::F64]));
        let (bad, b) = (rng.usize(..n), matrices(rng, &[2], [n, 2], dtype));
        for kept in [|_, _| true, |i, j| i < j, |i, j| i > j] {
            let mut entries = square(rng, [2, n], dtype, 200.0, kept);
            (0..n).for_each(|row| entries[(n + row) * n + bad] = 0.0);
            let a = laid_out(rng, &entries, n, dtype);
            assert_eq!(solve(&a, &b).unwrap_err(), Error::Singular(1));
            assert_eq!(cholesky(&a).unwrap_err(), Error::NotPositiveDefinite(1));
            // NaN is no zero, and spoils only its own matrix.
            entries[(n + bad) * n + bad] = f64::NAN;
            let x = floats(&solve(&laid_out(rng, &entries, n, dtype), &b).unwrap());
            assert!(x[..2 * n].iter().all(|x| x.is_finite()) && x[2 * (n + bad)].is_nan());
        }
    });
}
