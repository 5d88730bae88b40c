//! Scatters and writes against plain loops, at sizes that reach the kernels' vectors, tiles and threads.

use crate::call::Tested;
use crate::ordering::numbers;
use crate::{DEVICE, assert_panics};
use shapewise::prelude::*;

axes! { Row, Edge, F, G, New, Three = 3 }

fn matrix<A: Axis, C: Axis, E: Tested>(
    elements: &[i64],
    a: Extent<A>,
    c: Extent<C>,
    turned: bool,
) -> Tensor![A, C; E] {
    let elements = elements.iter().map(|&element| E::of(element as f64)).collect();
    let x = Tensor::from_vec((a, c), elements).unwrap().to(&*DEVICE);
    if turned { tensor!(x.reorder([C, A]).contiguous().reorder([A, C])) } else { x }
}

fn check<E: Tested + Arithmetic>() {
    for (rows, edges, width, turned) in [(90, 1100, 37, false), (5, 300, 130, true), (70, 3000, 1, false)] {
        let signed =
            |count, seed| Vec::from_iter(numbers(count, 200, seed).iter().map(|number| number - 100));
        let (start, values) = (signed(rows * width, 0), signed(edges * width, 1));
        let (row, edge, f) = (Row::of(rows), Edge::of(edges), F::of(width));
        let (x, y) = (matrix::<_, _, E>(&start, row, f, turned), matrix::<_, _, E>(&values, edge, f, turned));
        // The last row is never met.
        let (shared, each) = (numbers(edges, rows as i64 - 1, 2), numbers(edges * width, rows as i64 - 1, 3));
        let spread = Vec::from_iter((0..edges * width).map(|at| shared[at / width]));
        let shared = matrix::<_, _, i32>(&shared, edge, G::of(1), false).select(G, 0);
        let plainly = |ids: &[i64], include_self: bool, keep: fn(i64, i64) -> i64| {
            let (mut result, mut counts) = (start.clone(), vec![include_self; start.len()]);
            for (at, (&id, &value)) in ids.iter().zip(&values).enumerate() {
                let to = id as usize * width + at % width;
                result[to] =
                    if std::mem::replace(&mut counts[to], true) { keep(result[to], value) } else { value };
            }
            result
        };
        let whole = |x: Tensor![Row, F; E]| x.cast::<i64>().to_vec();
        let (max, min, ids) =
            (ScatterBy::max(), ScatterBy::min(), matrix::<_, _, i64>(&each, edge, f, turned));
        for (own, max, min) in [(true, max, min), (false, max.exclude_self(), min.exclude_self())] {
            assert_eq!(whole(x.scatter_reduce(Row, &shared, &y, max)), plainly(&spread, own, i64::max));
            assert_eq!(whole(x.scatter_reduce(Row, &ids, &y, min)), plainly(&each, own, i64::min));
        }
        let (mut by_row, mut by_element) = (x.clone(), x.clone());
        by_row.assign_at(Row, &shared, &y);
        by_element.assign_at(Row, &ids, &y);
        assert_eq!(whole(by_row), plainly(&spread, true, |_, last| last));
        assert_eq!(whole(by_element), plainly(&each, true, |_, last| last));
    }
}

#[test]
fn scatters_match_plain_loops() {
    check::<f32>();
    check::<f16>();
    check::<i64>();
}

#[test]
fn the_last_write_goes_by_the_order_of_the_indices() {
    let ids = tensor!([F, G; i64] = [[1, 0], [0, 1]]).to(&*DEVICE);
    let values = tensor!([G, F] = [[1.0, 2.0], [3.0, 4.0]]).to(&*DEVICE).requires_grad();
    let mut x = DEVICE.zeros(Three);
    x.assign_at(Three, &ids, &values);
    assert_eq!(x.to_vec(), [2.0, 4.0, 0.0]);
    assert_eq!(x.sum(Three).backward().of(&values).to_vec(), [0.0, 1.0, 0.0, 1.0]);
}

#[test]
fn writes_to_an_unshared_buffer_do_not_copy_it() {
    let ids = tensor!([Edge; i64] = [900, 3]);
    for values in [ones((Edge::of(2), Three)), ones((Edge::of(2), Three)).requires_grad()] {
        let mut buffer = zeros((Row::of(1000), Three));
        let address = |buffer: &Tensor![Row, Three]| buffer.as_slice().unwrap().as_ptr();
        let before = address(&buffer);
        tensor! {
            buffer.assign_at(Row, ids, values);
            buffer.view_mut().slice(Row, 10..).assign_at(Row, ids, values * 2.0);
            buffer.view_mut().select(Three, 1).fill_at(Row, ids + 1, 5.0);
        }
        assert_eq!((address(&buffer), buffer.sum_all().item()), (before, 28.0));
        let kept = buffer.clone();
        buffer.fill_at(Row, &ids, 0.0);
        assert_eq!((kept.sum_all().item(), buffer.sum_all().item()), (28.0, 22.0));
    }
}

#[test]
fn a_start_that_is_left_out_takes_no_share_of_a_tie() {
    let (x, values) = (DEVICE.zeros(Row::of(2)).requires_grad(), DEVICE.zeros(Edge::of(2)).requires_grad());
    let y = x.scatter_reduce(Row, &values.cast::<i64>(), &values, ScatterBy::max().exclude_self());
    let gradients = y.sum(Row).backward();
    assert_eq!((gradients.of(&x).to_vec(), gradients.of(&values).to_vec()), (vec![0.0, 1.0], vec![0.5, 0.5]));
}

#[test]
fn triangles_take_their_axes_anywhere_and_any_offset() {
    let x = DEVICE.full((Row::of(40), Three, F::of(70)), f32::NAN);
    for offset in [isize::MIN, -70, -5, 0, 39, 40, isize::MAX] {
        let side = |at: usize| ((at / 210) as i128 - (at % 70) as i128).cmp(&(offset as i128));
        let holds = |y: Tensor![Row, Three, F], is_kept: fn(std::cmp::Ordering) -> bool| {
            y.iter().enumerate().all(|(at, y)| if is_kept(side(at)) { y.is_nan() } else { y == 0.0 })
        };
        assert!(holds(x.tril(F, Row, offset), std::cmp::Ordering::is_le), "{offset}");
        assert!(holds(x.triu(F, Row, offset), std::cmp::Ordering::is_ge), "{offset}");
        let turned = x.reorder((F, Three, Row)).contiguous();
        for x in [turned.reorder((Row, Three, F)), x.select(Three, 0).expand(Three).reorder((Row, Three, F))]
        {
            assert!(holds(x.tril(F, Row, offset), std::cmp::Ordering::is_le), "{offset}");
        }
        assert!(
            holds(turned.tril(F, Row, offset).reorder((Row, Three, F)), std::cmp::Ordering::is_le),
            "{offset}"
        );
        assert!(
            holds(turned.triu(F, Row, offset).reorder((Row, Three, F)), std::cmp::Ordering::is_ge),
            "{offset}"
        );
    }
}

#[test]
fn counts_of_any_size_repeat_their_positions() {
    let counts = numbers(200, 9, 0);
    let plainly = Vec::from_iter((0..).zip(&counts).flat_map(|(at, &count)| vec![at; count as usize]));
    let counts = matrix::<_, _, i32>(&counts, Row::of(200), G::of(1), false).select(G, 0);
    assert_eq!(tensor!(counts.index(Row).repeat_interleave(Row, counts)).to_vec(), plainly);
    let none = 0;
    assert_eq!(tensor!(counts.repeat_interleave(Row, none)).len(Row), 0);
}

#[test]
fn bad_positions_and_sizes_are_refused() {
    let (mut x, y) = (DEVICE.zeros((Row::of(4), F::of(2))), DEVICE.ones((Edge::of(2), F::of(2))));
    for index in [-1, 4] {
        let ids = tensor!([Edge; i64] = [0, index]).to(&*DEVICE);
        let message = |op| format!("`{op}`: index {index} does not lie on axis `Row` in [Row=4, F=2]");
        for by in [ScatterBy::max(), ScatterBy::mean(), ScatterBy::min().exclude_self()] {
            assert_panics(&message("scatter_reduce"), || x.scatter_reduce(Row, &ids, &y, by).to_vec());
        }
        assert_panics(&message("assign_at"), || (x.assign_at(Row, &ids, &y), x.to_vec()));
        assert_panics(&message("fill_at"), || (x.fill_at(Row, &ids, 1.0), x.to_vec()));
        assert_eq!(x.to_vec(), [0.0; 8]);
        assert_panics("`assign_at`: axis `Edge` has size 2", || x.assign_at(Row, &ids, &y.slice(Edge, 1..)));
    }
    let (mask, counts) = (DEVICE.ones(Row::of(3)).gt(0.0), tensor!([F; i64] = [1, -2]).to(&*DEVICE));
    assert_panics("`fill_where`: axis `Row` has size 4", || x.fill_where(&mask, 1.0));
    assert_panics("`take_where`: axis `Row` has size 4", || x.take_where(&mask, New));
    assert_panics("axis `F` in [Row=4, F=2] cannot be repeated -2 times", || x.repeat_interleave(F, &counts));
    assert_panics("`repeat_interleave`: axis `F` has size 2", || {
        x.repeat_interleave(F, &counts.slice(F, ..1))
    });
    assert_panics("`repeat_interleave_as`: axis `Three` has size 3", || x.repeat_interleave_as(F, 2, Three));
    assert_panics("`repeat_interleave`: the tensor is too large", || x.repeat_interleave(F, usize::MAX / 2));
}
