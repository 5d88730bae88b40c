//! Extremes, sorting, selection and reversal, on lines that are long, many or awkward.

use shapewise_kernels::*;

use crate::reference::compare;
use crate::support::*;

/// Sizes and an axis: anything small, or a few long lines, or many lines of two or three axes.
pub fn lines(rng: &mut Rng) -> (Vec<usize>, usize) {
    let (long, few) = (rng.usize(17_000..50_000), rng.usize(1..4));
    match rng.u8(..8) {
        0 => (vec![few, long], 1),
        1 => (vec![long, few], rng.usize(..2)),
        2 => (vec![rng.usize(30..70), rng.usize(1000..1200)], rng.usize(..2)),
        3 => (vec![rng.usize(8..70), rng.usize(2..9), rng.usize(8..300)], rng.usize(..3)),
        _ => {
            let dims = dims(rng, 1..=4, 9000);
            (dims.clone(), rng.usize(..dims.len()))
        }
    }
}

/// Values that are spread out, tied, rising, falling, or alike in all but their last bits.
fn operand(rng: &mut Rng) -> (Array, usize) {
    let ((dims, axis), dtype) = (lines(rng), pick(rng, &DType::ALL));
    let (layout, kind, mut count) = (layout(rng, &dims, true), rng.u8(..6), 0);
    let edges = [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e-40, -1e-40, 255.0];
    let next = || {
        count += 1;
        match kind {
            0 => value(rng, dtype),
            1 => awkward_value(rng, dtype, 8 * dims[axis] + 1),
            2 => Scalar::Int(count / 3),
            3 => Scalar::Int(-count / 3),
            4 => Scalar::Float(pick(rng, &edges)),
            _ if dtype.is_float() => {
                Scalar::Float(pick(rng, &[-3.0, 1.0]) + f64::from(rng.u16(..3000)) * 1e-15)
            }
            _ => Scalar::Int(pick(rng, &[i64::MIN, 0, i64::MAX - 3000]) + rng.i64(0..=3000)),
        }
    };
    (array_in(layout, dtype, next), axis)
}

fn is_nan(value: Scalar) -> bool {
    compare(value, value).is_none()
}

fn sorted(line: &[Scalar], descending: bool) -> Vec<f64> {
    let mut order: Vec<_> = (0..line.len()).collect();
    order.sort_by(|&a, &b| {
        let rising = compare(line[a], line[b]).unwrap_or_else(|| is_nan(line[a]).cmp(&is_nan(line[b])));
        if descending { rising.reverse() } else { rising }
    });
    order.into_iter().map(|at| at as f64).collect()
}

#[test]
fn extremes_sorting_and_selection_agree_with_a_stable_sort() {
    for_cases(120, |rng| {
        let ((x, axis), descending) = (operand(rng), rng.bool());
        let (len, elements) = (x.dims()[axis], read(&axes_last(&x, &[axis])));
        let orders = Vec::from_iter(elements.chunks(len.max(1)).map(|line| sorted(line, descending)));
        let by_lines = |found: &Array| floats(&axes_last(found, &[axis]));
        assert!(by_lines(&argsort(&x, axis, descending).unwrap()) == orders.concat(), "argsort of {x:?}");
        if let Some(sorted) = sort_bytes(&x, axis, descending).unwrap() {
            let lines = elements.chunks(len).zip(&orders);
            let expected = lines.flat_map(|(line, order)| order.iter().map(|&at| line[at as usize]));
            assert!(read(&axes_last(&sorted, &[axis])).into_iter().eq(expected), "the sorted {x:?}");
        }
        if len > 0 {
            let first = |(line, order): (&[Scalar], &Vec<f64>)| {
                line.iter().position(|&value| is_nan(value)).map_or(order[0], |at| at as f64)
            };
            let expected = Vec::from_iter(elements.chunks(len).zip(&orders).map(first));
            assert!(floats(&arg_reduce(&x, axis, descending).unwrap()) == expected, "the extreme of {x:?}");
        }
        for k in
            [len.min(1), rng.usize(..=len / 70), rng.usize(..=len), len].into_iter().filter(|_| descending)
        {
            let expected = Vec::from_iter(orders.iter().flat_map(|order| order[..k].iter().copied()));
            assert!(by_lines(&top_positions(&x, axis, k).unwrap().unwrap()) == expected, "{k} of {x:?}");
        }
        assert!(top_positions(&x, axis, len + 1).is_err());
    });
}

#[test]
fn an_extreme_is_the_first_of_all_the_pieces_that_threads_search() {
    for_cases(6, |rng| {
        let (len, lines) = pick(rng, &[(300_001, 1), (100_003, 3), (9001, 20)]);
        let (first, dtype) = (rng.usize(..len), pick(rng, &DType::ALL));
        let mut places = 0..;
        let x = array_in(Layout::contiguous(&[len, lines]).unwrap(), dtype, || {
            let at = places.next().unwrap() / lines;
            Scalar::Bool(at >= first && (at - first) % 1000 == 0)
        });
        set_threads(3);
        let found = arg_reduce(&x, 0, true);
        set_threads(0);
        assert_eq!(floats(&found.unwrap()), vec![first as f64; lines]);
    });
}

#[test]
fn reversal() {
    for_cases(150, |rng| {
        let ((dims, axis), dtype) = (lines(rng), pick(rng, &DType::ALL));
        let x = array(rng, &dims, dtype);
        let mut expected = read(&axes_last(&x, &[axis]));
        expected.chunks_mut(dims[axis].max(1)).for_each(<[Scalar]>::reverse);
        assert!(read(&axes_last(&flip(&x, axis).unwrap().unwrap(), &[axis])) == expected, "{x:?}");
    });
}

#[test]
fn margins_copy_the_positions_that_they_name() {
    for_cases(60, |rng| {
        let ((dims, axis), dtype) = (lines(rng), pick(rng, &DType::ALL));
        let (x, len) = (array(rng, &dims, dtype), dims[axis]);
        let margins = [(); 2].map(|()| {
            let (count, step) = (size(rng, len), rng.i8(-1..=1));
            let lowest = rng.usize(..=len - count);
            Margin {
                len: count,
                first: if step < 0 { (lowest + count).saturating_sub(1) } else { lowest },
                step,
            }
        });
        let [before, after] = margins.map(|Margin { len, first, step }| {
            (0..len as isize).map(move |at| first.strict_add_signed(at * isize::from(step)))
        });
        let (sources, elements) = (before.chain(0..len).chain(after), read(&axes_last(&x, &[axis])));
        let expected = elements.chunks(len.max(1)).flat_map(|line| sources.clone().map(|at| line[at]));
        let found = extend(&x, axis, margins).unwrap().unwrap();
        assert!(read(&axes_last(&found, &[axis])).into_iter().eq(expected), "{x:?} with {margins:?}");
        for (first, step) in [(len, 0), (len.saturating_sub(1), 1), (0, -1)] {
            assert!(extend(&x, axis, [Margin { len: 2, first, step }; 2]).is_err());
        }
    });
}

#[test]
fn rotation_of_short_stretches() {
    for_cases(100, |rng| {
        let (mut dims, dtype) = (dims(rng, 1..=2, 1000), pick(rng, &DType::ALL));
        dims.insert(0, size(rng, 150));
        let x = array_in(Layout::contiguous(&dims).unwrap(), dtype, || value(rng, dtype));
        let axis = rng.usize(1..dims.len());
        let (mut expected, shift) = (read(&axes_last(&x, &[axis])), rng.usize(..=dims[axis]));
        expected.chunks_mut(dims[axis].max(1)).for_each(|line| line.rotate_right(shift));
        let found = roll(&x, axis, shift).unwrap().unwrap();
        assert!(read(&axes_last(&found, &[axis])) == expected, "{x:?} by {shift}");
    });
    let x = Array::iota(6, Place::Cpu).unwrap();
    assert!(roll(&x.view(x.layout().slice(0, 0, 3, 2)), 0, 1).unwrap().is_none());
    assert!(roll(&x, 0, 7).is_err());
}
