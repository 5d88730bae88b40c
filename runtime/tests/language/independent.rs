//! Axes marked `#[independent]`. What they refuse is in the slip test.

use shapewise::prelude::*;
use shapewise::{AxisArg, AxisList, AxisName, Measured};

mod declared {
    shapewise::axes! {
        /// The mark may stand beside other attributes.
        #[independent]
        #[cfg(test)]
        pub B,
        #[cfg(not(test))]
        #[independent]
        pub B = 7,
        #[independent] pub Env = 2,
        pub T, pub Token = B * T, pub Spare = 1, #[independent] pub All = Env + Spare,
    }
}
use declared::{All, B, Env, Spare, T, Token};

fn rewards() -> Tensor![B, T] {
    tensor!([B, T] = [[1.0, 2.0], [3.0, 6.0]])
}

#[test]
fn across_mixes_one_axis_or_a_list() {
    let x = rewards();
    assert_eq!(x.sum(across(B)).to_vec(), [4.0, 8.0]);
    assert_eq!(x.sum(across(T)).to_vec(), [3.0, 9.0]);
    assert_eq!(x.sum(across((B, T))).item(), 12.0);
    assert_eq!(tensor!((x * 2.0).max([across(B), T])).item(), 12.0);
    assert_eq!(tensor!(x.dot(x.twin(T), shapewise::across(B))).to_vec(), [10.0, 20.0, 20.0, 40.0]);
    assert_eq!(x.cumsum(across(B::of(2))).to_vec(), [1.0, 2.0, 4.0, 8.0]);
}

#[test]
fn a_marked_axis_has_its_size_and_its_name() {
    assert_eq!((Env::LEN, All::LEN), (2, 3));
    assert_eq!(zeros((Env, B::of(3))).sizes(), [2, 3]);
    assert_eq!(tensor!(zeros([Env, Spare])).axis_names(), ["Env", "Spare"]);
    assert_eq!(format!("{B:?} {:?}", rewards().axis(B)), "B B=2");
}

#[test]
fn a_marked_axis_is_a_part_or_a_whole() {
    let tokens = tensor!(rewards().merge([B, T], Token).cumsum(Token));
    assert_eq!(tensor!(tokens.split(Token, [B, T::of(2)]).select(B, 1)).to_vec(), [6.0, 12.0]);
    let all = tensor!(ones(Env).join(zeros(Spare), [Env, Spare], All));
    assert_eq!(all.part(All, Env).to_vec(), [1.0, 1.0]);
}

#[test]
fn generic_code_takes_a_marked_axis() {
    fn by_type<N: Axis>(x: &Tensor![N, T]) -> Tensor![T] {
        tensor!(x.sum(N) + x.sum(across(N)))
    }
    fn by_value<N: Axis>(x: &Tensor![N, T], axis: N) -> Tensor![T] {
        x.sum(axis)
    }
    fn mixing<N: Axis>(x: &Tensor![N, T], axis: impl AxisArg<Axis = N>) -> Tensor![N, T] {
        x.flip(axis).slice_as(axis, .., axis)
    }
    fn apart<N: Axis>(x: &Tensor![N, T], axis: impl AxisName<NamedAxis = N>) -> Tensor![T] {
        x.select(axis, 1)
    }
    fn made<L: AxisList + Measured>(shape: L) -> Tensor<<L as AxisList>::Shape> {
        ones::<L, _>(shape)
    }
    let x = rewards();
    assert_eq!(by_type(&x).to_vec(), [8.0, 16.0]);
    assert_eq!(by_value(&x, across(B)).to_vec(), [4.0, 8.0]);
    assert_eq!(mixing(&x, across(B)).to_vec(), [3.0, 6.0, 1.0, 2.0]);
    assert_eq!(apart(&x, B).to_vec(), [3.0, 6.0]);
    assert_eq!(made((across(Env), Spare)).sizes(), [2, 1]);
}

#[test]
fn elements_are_inferred_from_the_result() {
    let y: Tensor![Env; f64] = Tensor::from_vec(Env, vec![Default::default(); 2]).unwrap().exp();
    assert_eq!(y.to_vec(), [1.0, 1.0]);
}
