//! Tensors in the idioms of Rust's standard library.

use crate::panic_message;
use shapewise::prelude::*;

axes! { B, T, F = 2 }

#[test]
fn equality_looks_at_sizes_and_elements_alone() {
    let x = tensor!([B, F] = [[1.0, 2.0], [3.0, 4.0]]);
    assert_eq!(x, tensor!([F, B] = [[1.0, 3.0], [2.0, 4.0]]).reorder((B, F)));
    assert_eq!(x, x.to(&Cpu));
    assert_eq!(x, x.clone().requires_grad());
    assert_eq!(ones(F).expand(B::of(3)), ones((B::of(3), F)));
    assert_ne!(x, tensor!(x * 2.0));
    assert_ne!(x, x.slice(B, 0..1));
    assert_ne!(zeros((B::of(2), T::of(3))), zeros((B::of(3), T::of(2))));
    assert_ne!(zeros((B::of(0), T::of(3))), zeros((B::of(0), T::of(2))));
    let nan = full(F, f32::NAN);
    assert_ne!(nan, nan.clone());
    assert_eq!(zeros(F), -zeros(F));
}

#[test]
fn equality_passes_through_references_and_derives() {
    #[derive(Clone, Debug, Default, PartialEq, Eq)]
    struct Sample {
        tokens: Tensor![T; i64],
    }
    let sample = Sample { tokens: index(T::of(2)) };
    assert_eq!(sample, sample.clone());
    assert_ne!(sample, Sample::default());
    let (owned, borrowed) = (index(T::of(2)), &sample.tokens);
    assert_eq!(owned, borrowed);
    assert_eq!(borrowed, owned);
    assert!([owned].contains(borrowed));
}

#[test]
fn masks_are_still_masks() {
    let mut x = arange(F);
    assert_eq!(tensor!(x == x).to_vec(), [true, true]);
    assert_eq!(x.eq(ones(F)).to_vec(), [false, true]);
    let unique = &mut x;
    assert_eq!((unique.eq(1.0).to_vec(), unique.ne(1.0).to_vec()), (vec![false, true], vec![true, false]));
    let (twice, shared) = (&&x, std::rc::Rc::new(x.clone()));
    assert_eq!(tensor!(twice.eq(1.0) & shared.ne(0.0) & (twice == shared)).to_vec(), [false, true]);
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
    assert_eq!(rows.unstack(B).iter().collect::<Tensor![B, F]>(), rows);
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
    assert_eq!(run_time, <Tensor![T; i64]>::from([1, 2, 3]));
    assert_eq!(run_time, <Tensor![T; i64]>::from(&[0, 1, 2, 3][1..]));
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
    assert_eq!(weights.into_iter().product::<Tensor![F]>(), product);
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
