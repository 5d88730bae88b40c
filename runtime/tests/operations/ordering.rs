//! Ranks, searches and counts against plain loops, at sizes that reach the kernels' vectors, tiles and threads.

use crate::call::Tested;
use crate::{DEVICE, assert_panics};
use shapewise::Quantile;
use shapewise::prelude::*;

axes! { B, N, M, Kind, Level, Three = 3 }

/// Whole numbers below `range`, from a seed.
pub fn numbers(count: usize, range: i64, seed: u64) -> Vec<i64> {
    randint(N::of(count), 0..range, &mut seeded(seed)).to_vec()
}

/// Rows along `N`, stored row after row and also column after column.
fn both_layouts<E: Tested>(elements: &[i64], len: usize) -> [Tensor![B, N; E]; 2] {
    let (rows, elements) = (elements.len() / len, elements.iter().map(|&element| E::of(element as f64)));
    let x = Tensor::from_vec((B::of(rows), N::of(len)), elements.collect()).unwrap().to(&*DEVICE);
    [x.clone(), x.reorder((N, B)).contiguous().reorder((B, N))]
}

fn whole<S: Shape, E: Element>(x: &Tensor<S, E>) -> Vec<i64> {
    x.cast::<i64>().to_vec()
}

fn check_rows<E: Tested>(range: i64) {
    for (rows, len) in [(1, 1), (700, 3), (37, 130), (2, 12_001)] {
        let elements = numbers(rows * len, range, len as u64);
        let (mut medians, mut highs, mut lows_at) = (Vec::new(), Vec::new(), Vec::new());
        let (wanted, mut lefts, mut rights) = (numbers(rows * 11, range, 1), Vec::new(), Vec::new());
        for (row, wanted) in elements.chunks(len).zip(wanted.chunks(11)) {
            let mut sorted = row.to_vec();
            sorted.sort_unstable();
            medians.push(sorted[(len - 1) / 2]);
            lefts.extend(wanted.iter().map(|value| sorted.partition_point(|met| met < value) as i64));
            rights.extend(wanted.iter().map(|value| sorted.partition_point(|met| met <= value) as i64));
            let (mut high, mut low_at) = (row[0], 0);
            for (at, &element) in row.iter().enumerate() {
                (high, low_at) = (high.max(element), if element <= row[low_at] { at } else { low_at });
                highs.push(high);
                lows_at.push(low_at as i64);
            }
        }
        for (x, wanted) in both_layouts::<E>(&elements, len).into_iter().zip(both_layouts::<E>(&wanted, 11)) {
            assert_eq!(whole(&x.median(N)), medians);
            assert_eq!((whole(&x.cummax(N)), x.argcummin(N).to_vec()), (highs.clone(), lows_at.clone()));
            let (sorted, wanted) =
                (x.sort(N).reorder((N, B)).contiguous().reorder((B, N)), wanted.rename(N, M));
            assert_eq!(tensor!(sorted.searchsorted(N, wanted)).to_vec(), lefts);
            assert_eq!(tensor!(sorted.searchsorted_right(N, wanted)).to_vec(), rights);
        }
    }
}

#[test]
fn ranks_scans_and_searches_match_plain_loops() {
    check_rows::<f32>(100_000);
    check_rows::<i64>(1000);
    check_rows::<bf16>(200);
    check_rows::<u8>(256);
}

fn check_unique<E: Tested>(range: i64) {
    let elements = numbers(3000, range, 2);
    let mut kinds = elements.clone();
    kinds.sort_unstable();
    kinds.dedup();
    let counts =
        Vec::from_iter(kinds.iter().map(|kind| elements.iter().filter(|&met| met == kind).count() as i64));
    for x in both_layouts::<E>(&elements, 100) {
        let (found, found_counts) = x.unique_counts((B, N), Kind);
        assert_eq!((whole(&found), found_counts.to_vec()), (kinds.clone(), counts.clone()));
        let (found, codes): (_, Tensor![N, B; i64]) = x.unique_inverse((N, B), Kind);
        assert_eq!(whole(&tensor!([B, N; E] = found.take(Kind, codes))), elements);
        assert_eq!(codes.bincount((B, N), found.axis(Kind)).to_vec(), counts);
    }
}

#[test]
fn distinct_values_are_found_and_counted() {
    check_unique::<f32>(500);
    check_unique::<u8>(256);
    check_unique::<u8>(9);
    check_unique::<bool>(2);
    check_unique::<bool>(1);

    let x = tensor!([N, B; i32] = [[2, 1, 2, 1], [0, 5, 0, 4]]).to(&*DEVICE);
    let (columns, codes): (Tensor![N, Kind; i32], _) = x.unique_inverse(B, Kind);
    assert_eq!((columns.to_vec(), codes.to_vec()), (vec![1, 1, 2, 4, 5, 0], vec![2, 1, 2, 0]));
}

#[test]
fn quantiles_keep_their_axes_and_have_a_slope() {
    // A permutation of `0..1001`, whose quantile is its share of 1000.
    let x = DEVICE.randperm(N::of(1001), &mut seeded(0)).cast::<f64>();
    let q = DEVICE.rand((Level::of(20), Three), &mut seeded(1)).cast::<f64>().requires_grad();
    let found: Tensor![Level, Three, B; f64] = x.expand(B::of(2)).quantile(N, &q);
    assert!(found.is_contiguous());
    assert_close!(found.select(B, 1), &q * 1000.0);
    assert_close!(found.sum_all().backward().of(&q), q.full_like(2000.0));
    assert_close!(x.quantile(N, Quantile::new(&q).higher()), (&q * 1000.0).ceil());
    // As an `f64`, this share is a little more than 0.3.
    assert_eq!(x.quantile(N, Quantile::new(0.3f32).higher()).item(), 300.0);
}

#[test]
fn quantiles_have_their_limits() {
    let x = tensor!([N] = [f32::NEG_INFINITY, -3e38, 3e38, f32::INFINITY, f32::INFINITY]).to(&*DEVICE);
    let found = [0.0, 0.125, 0.375, 0.5, 0.625, 0.875].map(|q| x.quantile(N, q).item());
    assert_eq!(found, [f32::NEG_INFINITY, f32::NEG_INFINITY, 0.0, 3e38, f32::INFINITY, f32::INFINITY]);
}

#[test]
fn generic_axes_need_no_bounds() {
    fn spread<R: Axis, C: Axis, K: Axis + Resizable, E: Float>(
        x: &Tensor![R, C; E],
        q: f64,
    ) -> Tensor![R; E] {
        tensor! {
            let (kinds, codes) = x.tril(R, C, 1).cummax(C).unique_inverse([R, C], K);
            let counts: [R, K; i64] = codes.bincount(C, kinds.axis(K));
            let places: [R, C; i64] = kinds.searchsorted(K, x);
            assert_eq!(counts.sum_all().item() as usize, places.element_count());
            x.quantile(C, q) - x.median(C)
        }
    }
    assert_eq!(spread::<_, _, Kind, _>(&DEVICE.arange((B::of(2), Three)), 1.0).to_vec(), [1.0, 1.0]);
}

#[test]
fn bad_ranks_and_bins_are_refused() {
    let x = DEVICE.ones((B::of(2), N::of(4)));
    assert_panics("`median`: axis `N` is empty in [B=2, N=0]", || x.slice(N, ..0).median(N));
    assert_panics("`quantile`: axis `N` is empty", || x.slice(N, ..0).quantile(N, 0.5));
    assert_panics("`quantile`: a quantile must lie in `0..=1`, not 95", || x.quantile(N, 95.0));
    assert_panics("not -0.1", || x.quantile(N, -0.1f32));
    for bad in [1.5, f32::NAN] {
        assert_panics("`quantile`: a quantile must lie in `0..=1`", || {
            x.quantile(N, &DEVICE.full(Three, bad)).to_vec()
        });
    }
    assert_panics("`searchsorted`: axis `B` has size 2", || {
        tensor!(x.searchsorted(N, DEVICE.ones(B::of(3))))
    });
    assert_panics("`unique`: axis `Kind` has size 2", || x.unique((B, N), Kind::of(2)));
    for index in [-1, 3] {
        let ids = Tensor::full(N::of(2), index).to(&*DEVICE);
        let message = format!("`bincount`: index {index} does not lie on axis `Three`, which has size 3");
        assert_panics(&message, || ids.bincount(N, Three).to_vec());
        assert_panics("`bincount_weighted`: axis `N` has size 2", || {
            ids.bincount_weighted(N, Three, &x.sum(B))
        });
    }
}
