//! Pooling over bins that differ in size.

use crate::support::*;
use shapewise_kernels::{Array, Bins, Cut, DType, Element, Layout, Reduce, Scalar, Sliding, set_threads};

/// The positions of each bin on an axis of `len`, and what its sum is divided by.
fn listed(cut: Cut, len: usize) -> Vec<(Vec<usize>, usize)> {
    match cut {
        Cut::Even(count) => Vec::from_iter((0..count).map(|bin| {
            let [start, end] = [bin, bin + 1].map(|at| (at * len) as f64 / count as f64);
            let positions = Vec::from_iter(start.floor() as usize..end.ceil() as usize);
            (positions.clone(), positions.len())
        })),
        Cut::Windows { sliding: Sliding { size, stride, padding: [before, after], .. }, counted } => {
            Vec::from_iter((0..=before + len + after - size).step_by(stride).map(|start| {
                let within = |[early, late]: [usize; 2]| {
                    (start..start + size).filter(move |at| (before - early..before + len + late).contains(at))
                };
                (within([0; 2]).map(|at| at - before).collect(), within(counted).count())
            }))
        }
    }
}

/// The elements of one bin in row-major order, each with its position along the bins' axes, and the bin's divisor.
type Members = (Vec<(usize, usize)>, usize);

/// Bins along axes in any order, the sizes of the input and of the result, and the members of each bin.
fn case(rng: &mut Rng) -> (Bins, [Vec<usize>; 2], Vec<Members>) {
    let (space, batch) = (rng.usize(1..=3), rng.usize(..=2));
    let mut order = Vec::from_iter(0..batch + space);
    match rng.u8(..4) {
        0 => rng.shuffle(&mut order),
        1 => order.rotate_right(1),
        _ => {}
    }
    let (mut dims, mut limit) = (vec![0; order.len()], pick(rng, &[2_000, 60_000]));
    for &axis in &order[..batch] {
        dims[axis] = pick(rng, &[1, 2, 3, 7, 16, 35]);
        limit /= dims[axis];
    }
    let mut bins = Bins { axes: order[batch..].into(), along: [Cut::Even(1); 3] };
    for (&axis, cut) in order[batch..].iter().zip(&mut bins.along) {
        let most = (limit as f64).powf(1.0 / space as f64) as usize + 1;
        let (len, size) = (rng.usize(1..=most), rng.usize(1..5));
        let padding = [(); 2].map(|()| rng.usize(..size));
        let sliding = Sliding { size, stride: rng.usize(size / 2..6).max(1), padding, dilation: 1 };
        (dims[axis], *cut) = match rng.u8(..3) {
            0 => (len, Cut::Even(rng.usize(1..=most))),
            1 => (len, Cut::Even(rng.usize(1..8))),
            _ => (len.max(size), Cut::Windows { sliding, counted: padding.map(|len| rng.usize(..=len)) }),
        };
    }
    let lists = Vec::from_iter(bins.axes.iter().zip(bins.along).map(|(&axis, cut)| listed(cut, dims[axis])));
    let (input, mut pooled) = (Layout::contiguous(&dims).unwrap(), dims.clone());
    bins.axes.iter().zip(&lists).for_each(|(&axis, list)| pooled[axis] = list.len());
    let members = (0..pooled.iter().product()).map(|mut rest: usize| {
        let mut at = [0; 5];
        for axis in (0..dims.len()).rev() {
            (rest, at[axis]) = (rest / pooled[axis], rest % pooled[axis]);
        }
        let first = order[..batch].iter().map(|&axis| at[axis] * input.strides()[axis]).sum();
        bins.axes.iter().zip(&lists).fold((vec![(first, 0)], 1), |(all, divisor), (&axis, list)| {
            let ((positions, factor), stride, len) = (&list[at[axis]], input.strides()[axis], dims[axis]);
            let further = |&(element, place): &(usize, usize)| {
                positions.iter().map(move |at| (element + at * stride, place * len + at))
            };
            (all.iter().flat_map(further).collect(), divisor * factor)
        })
    });
    let members = members.collect();
    (bins, [dims, pooled], members)
}

#[test]
fn means_of_bins_and_their_gradient_match_plain_loops() {
    for_cases(120, |rng| {
        let ((bins, [dims, pooled], members), dtype) = (case(rng), dtype_in(rng, &FLOATS));
        let [x, upstream] = [&dims, &pooled].map(|dims| array(rng, dims, dtype));
        let [xs, gs] = [&x, &upstream].map(floats);
        let (mut dx, mut y) = (vec![0.0; xs.len()], vec![0.0; gs.len()]);
        for (bin, (elements, divisor)) in members.iter().enumerate() {
            for &(at, _) in elements {
                y[bin] += xs[at] / *divisor as f64;
                dx[at] += gs[bin] / *divisor as f64;
            }
        }
        assert_close(&bins.means(&x).unwrap(), &scalars(y), 16.0);
        assert_close(&bins.means_gradient(&upstream, &dims).unwrap(), &scalars(dx), 16.0);
    });
}

#[test]
fn each_bin_finds_its_first_maximum() {
    for_cases(120, |rng| {
        let ((bins, [dims, _], members), dtype) = (case(rng), dtype_in(rng, &DType::ALL));
        let (rarity, is_bleak) = (pick(rng, &[3, 1000]), rng.u8(..4) == 0);
        let x = array_in(layout(rng, &dims, true), dtype, || match is_bleak && rng.u8(..20) > 0 {
            true => Reduce::Max.identity(dtype),
            false => awkward_value(rng, dtype, rarity),
        });
        let xs = read(&x);
        let beats = |at: usize, best: usize| match (xs[at], xs[best]) {
            (Scalar::Float(a), Scalar::Float(b)) => a > b || (a.is_nan() && !b.is_nan()),
            (a, b) => i64::from_scalar(a) > i64::from_scalar(b),
        };
        let first = |(elements, _): Members| {
            elements.into_iter().reduce(|best, next| if beats(next.0, best.0) { next } else { best }).unwrap()
        };
        let chosen = Vec::from_iter(members.into_iter().map(first));
        assert_close(&bins.maxima(&x).unwrap(), &Vec::from_iter(chosen.iter().map(|&(at, _)| xs[at])), 0.0);
        if dtype.is_float() {
            let places = Vec::from_iter(chosen.iter().map(|&(_, place)| place as f64));
            assert_eq!(floats(&bins.positions_of_maxima(&x).unwrap()), places);
        }
    });
}

#[test]
fn bins_give_the_same_bits_on_any_number_of_threads() {
    for_cases(1, |rng| {
        for dims in [[1, 300, 350], [40, 50, 45]] {
            let bins = Bins { axes: [1, 2].into(), along: [Cut::Even(7); 3] };
            let x = array(rng, &dims, DType::F32);
            let results = |threads: usize| {
                set_threads(threads);
                let y = bins.means(&x).unwrap();
                [bins.means_gradient(&y, &dims).unwrap(), y].map(|array| array.as_bytes().unwrap().to_vec())
            };
            let expected = results(1);
            assert!([3, 7, 0].into_iter().all(|threads| results(threads) == expected), "{dims:?}");
        }
    });
}

#[test]
fn bins_refuse_operands_that_do_not_fit() {
    let x = Array::from_vec(&[4, 5], vec![0f32; 20]).unwrap();
    let bins = |axes: &[usize], count| Bins { axes: axes.into(), along: [Cut::Even(count); 3] };
    assert_eq!(bins(&[1], 3).means(&x).unwrap().dims(), [4, 3]);
    for wrong in [bins(&[1], 0), bins(&[1], usize::MAX), bins(&[2], 3), bins(&[1, 1], 3), bins(&[], 3)] {
        assert!(!wrong.has_kernels(&x) && wrong.maxima(&x).is_err());
    }
    assert!(bins(&[1], 3).means_gradient(&x, x.dims()).is_err());
    assert!(bins(&[1], 3).means(&Array::from_vec(&[4, 5], vec![0i32; 20]).unwrap()).is_err());
}
