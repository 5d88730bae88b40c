//! Tensors in the idioms of Rust's standard library.

use crate::panic_message;
use shapewise::prelude::*;

axes! { B, T, F = 2 }

/// If a tensor had `PartialEq` or `PartialOrd`, Rust would find those traits' methods first on each of these.
#[test]
fn comparisons_give_masks_through_any_pointer() {
    let mut x = arange(F);
    let (boxed, shared, twice) = (Box::new(x.clone()), std::rc::Rc::new(x.clone()), &&x);
    for mask in [boxed.eq(1.0), shared.ne(0.0), twice.eq(1.0), twice.gt(0.0), shared.ge(1.0)] {
        assert_eq!(mask.to_vec(), [false, true]);
    }
    let unique = &mut x;
    assert_eq!((unique.eq(1.0).to_vec(), unique.lt(1.0).to_vec()), (vec![false, true], vec![true, false]));
}

#[test]
fn numbers_and_rows_collect() {
    let tokens: Tensor![T; i64] = "abc".bytes().map(i64::from).collect();
    assert_eq!(tokens.to_vec(), [97, 98, 99]);
    let parsed: Tensor![F] = "1.5 2".split(' ').map(|word| word.parse().unwrap()).collect();
    assert_eq!(parsed.to_vec(), [1.5, 2.0]);
    assert_eq!(std::iter::empty().collect::<Tensor![T]>().len(T), 0);
    let rows: Tensor![B, F] = (0..3).map(|n| full(F, n as f32)).collect();
    assert_eq!(rows.to_vec(), [0.0, 0.0, 1.0, 1.0, 2.0, 2.0]);
    assert_eq!(rows.unstack(B).iter().collect::<Tensor![B, F]>().to_vec(), rows.to_vec());
    assert_eq!(
        panic_message(|| (0..3).collect::<Tensor![F; i32]>()),
        "`collect`: axis `F` has size 2, but 3 elements were given"
    );
}

#[test]
fn values_convert_both_ways() {
    let (scalar, run_time, fixed): (Tensor![], Tensor![T; i64], Tensor![F]) =
        (2.0.into(), vec![1, 2, 3].into(), [4.0, 5.0].into());
    assert_eq!(scalar.item(), 2.0);
    assert_eq!(<Tensor![T; i64]>::from([1, 2, 3]).to_vec(), [1, 2, 3]);
    assert_eq!(<Tensor![T; i64]>::from(&[0, 1, 2, 3][1..]).to_vec(), [1, 2, 3]);
    assert_eq!(Vec::from(fixed), [4.0, 5.0]);
    let mut seen = Vec::new();
    for token in &run_time.flip(T) {
        seen.push(token);
    }
    seen.extend(run_time);
    assert_eq!(seen, [3, 2, 1, 1, 2, 3]);
}

#[test]
fn the_default_is_zeros_or_empty() {
    assert_eq!(<Tensor![F; bool, Cpu]>::default().to_vec(), [false, false]);
    let mut history = ones((T::of(3), F));
    assert_eq!(std::mem::take(&mut history).sizes(), [3, 2]);
    assert_eq!(history.sizes(), [0, 2]);
}

#[test]
fn sums_and_products_keep_the_graph() {
    let weights = [tensor!([F] = [1.0, 2.0]).requires_grad(), tensor!([F] = [3.0, 4.0]).requires_grad()];
    let penalty: Tensor![] = weights.iter().map(|w| tensor!(w.square().sum(F))).sum();
    assert_eq!(penalty.item(), 30.0);
    assert_eq!(penalty.backward().of(&weights[1]).to_vec(), [6.0, 8.0]);
    let product: Tensor![F] = weights.iter().product();
    assert_eq!(product.to_vec(), [3.0, 8.0]);
    assert_eq!(product.sum(F).backward().of(&weights[0]).to_vec(), [3.0, 4.0]);
    assert_eq!(tensor!(weights.iter().sum::<Tensor![F]>() / 2.0).to_vec(), [2.0, 3.0]);
    assert_eq!(weights.into_iter().product::<Tensor![F]>().to_vec(), product.to_vec());
}

#[test]
fn no_tensors_sum_to_zeros_if_their_sizes_are_known() {
    assert_eq!(Vec::<Tensor![]>::new().iter().sum::<Tensor![]>().item(), 0.0);
    assert_eq!(Vec::<Tensor![F; i64]>::new().iter().product::<Tensor![F; i64]>().to_vec(), [1, 1]);
    assert_eq!(
        panic_message(|| Vec::<Tensor![F, T]>::new().iter().sum::<Tensor![F, T]>()),
        "`sum`: there are no tensors to take the size of `T` from; `fold` from one that has it"
    );
    assert!(
        panic_message(|| Vec::<Tensor![; f32, Cuda]>::new().iter().sum::<Tensor![; f32, Cuda]>())
            .contains("the device")
    );
    assert!(
        panic_message(|| [ones(T::of(1)), ones(T::of(2))].iter().sum::<Tensor![T]>()).contains("axis `T`")
    );
}

#[test]
fn operators_take_what_iterators_give() {
    let (x, mut y) = (arange(F), ones(F));
    let both = [&x, &y];
    let results = both.iter().zip(&[2.0, 3.0]).map(|(t, w)| (w * t + t * 2.0 - t + -t).to_vec());
    assert_eq!(Vec::from_iter(results), [[0.0, 2.0], [3.0, 3.0]]);
    assert_eq!((true ^ x.gt(0.0)).to_vec(), [true, false]);
    assert_eq!((&mut y * 2.0 + &mut y).to_vec(), [3.0, 3.0]);
}

#[test]
fn floats_print_in_scientific_notation() {
    assert_eq!(format!("{:.2e}", full((), 0.01234)), "[] f32 1.23e-2");
}

/// A dependency that compares numbers with a type of its own would leave each of these ambiguous.
#[cfg(not(feature = "pyo3"))] // That crate lets numbers be compared with Python's.
#[test]
#[allow(clippy::comparison_to_empty)]
fn linking_the_library_breaks_no_inference() {
    macro_rules! each {
        ($($number:ty)*) => { $(assert_eq!(Vec::<$number>::new(), []);)* };
    }
    each!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);
    assert!(zeros(B::of(0)).to_vec() == []);
    assert_eq!(3_usize, [1, 2].iter().sum());
}
