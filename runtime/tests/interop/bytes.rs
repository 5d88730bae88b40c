//! Bytes and mutable slices.

use shapewise::ErrorKind;
use shapewise::prelude::*;

use crate::{Col, M, N, Row, assert_refused};

#[test]
fn every_element_type_goes_through_its_bytes() {
    macro_rules! check {
        ($($element:ty: $values:expr;)*) => {$({
            let values: [$element; 3] = $values;
            let bytes = Vec::from_iter(values.iter().flat_map(|value| value.to_ne_bytes()));
            let x: Tensor![Col; $element] = Tensor::from_slice(Col, &values).unwrap();
            assert_eq!((x.as_bytes(), x.to_bytes()), (Some(&bytes[..]), bytes.clone()));
            // A message's header leaves the elements at any address.
            let message = [&[0xff], &bytes[..]].concat();
            assert_eq!(Tensor::<_, $element>::from_bytes(Col, &message[1..]).unwrap().to_vec(), values);
        })*};
    }
    check! {
        f16: [0.5, -2.0, 65504.0].map(f16::from_f32);
        bf16: [0.5, -2.0, 1e30].map(bf16::from_f32);
        f32: [0.1, f32::MIN, f32::INFINITY];
        f64: [0.1, f64::MAX, -0.0];
        i32: [i32::MIN, -1, 7];
        i64: [i64::MAX, -1, 7];
        u8: [0, 128, 255];
    }
    let flags: Tensor![Col; bool] = Tensor::from_bytes(Col, &[0, 1, 200]).unwrap();
    assert_eq!((flags.to_vec(), flags.to_bytes()), (vec![false, true, true], vec![0, 1, 1]));
}

#[test]
fn bytes_are_in_the_order_of_the_type() {
    let x: Tensor![Row, Col; u8] = Tensor::from_bytes((Row, Col), &[1, 2, 3, 4, 5, 6]).unwrap();
    let transposed = tensor!([Col, Row] = x);
    assert_eq!((transposed.as_bytes(), transposed.to_bytes()), (None, vec![1, 4, 2, 5, 3, 6]));
    assert_eq!(x.select(Row, 1).as_bytes(), Some(&[4, 5, 6][..]));
    assert_eq!(x.select(Row, 1).select(Col, 0).expand(N::of(2)).to_bytes(), [4, 4]);
    assert_eq!(Tensor::<_, f32>::from_bytes((N::of(0), Col), &[]).unwrap().to_bytes(), [0u8; 0]);
}

#[test]
fn the_wrong_number_of_bytes_is_refused() {
    for given in [0, 8, 11, 13, 16] {
        let result = Tensor::<_, f32>::from_bytes(Col, &vec![0; given]);
        assert_refused(
            result,
            ErrorKind::Shape,
            &["[Col=3]", "12 bytes of f32", &format!("{given} were given")],
        );
    }
    assert_refused(Tensor::<_, f64>::from_bytes(N::of(1 << 62), &[]), ErrorKind::Shape, &["0 were given"]);
    assert_refused(Tensor::<_, u8>::from_bytes((N::of(1 << 62), M::of(8)), &[]), ErrorKind::Memory, &["N="]);
}

#[test]
fn a_mutable_slice_writes_this_tensor_alone() {
    let source = arange((Row, Col));
    let (mut clone, mut transposed, mut row) =
        (source.clone(), tensor!([Col, Row] = source), source.select(Row, 1));
    let mut repeated = arange(Col).expand(Row);
    for slice in
        [clone.as_mut_slice(), transposed.as_mut_slice(), row.as_mut_slice(), repeated.as_mut_slice()]
    {
        slice.unwrap()[1] = 9.0;
    }
    assert_eq!(source.to_vec(), [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
    assert_eq!(clone.to_vec(), [0.0, 9.0, 2.0, 3.0, 4.0, 5.0]);
    assert_eq!(transposed.to_vec(), [0.0, 9.0, 1.0, 4.0, 2.0, 5.0]);
    assert_eq!(row.to_vec(), [3.0, 9.0, 5.0]);
    assert_eq!(repeated.to_vec(), [0.0, 9.0, 2.0, 0.0, 1.0, 2.0]);
    assert!(zeros((N::of(2), M::of(0))).select(N, 1).as_mut_slice().unwrap().is_empty());
}

#[test]
fn a_sole_owner_is_written_in_place() {
    let mut row = arange((Row, Col)).select(Row, 1);
    let address = row.as_slice().unwrap().as_ptr();
    let allocations =
        allocation_counter::measure(|| assert_eq!(row.as_mut_slice().unwrap().as_ptr(), address));
    assert_eq!(allocations.count_total, 0);
}

#[test]
fn a_mutable_slice_never_spoils_a_gradient() {
    let mut weight = arange(Col).requires_grad();
    assert_refused(weight.as_mut_slice(), ErrorKind::Gradient, &["[Col=3]", "no_grad"]);

    let mut x = ones(Col);
    let loss = tensor!((weight * weight * x).sum(Col));
    x.as_mut_slice().unwrap().fill(100.0);
    no_grad(|| weight.as_mut_slice().unwrap().fill(7.0));
    assert_eq!(loss.backward().of(&weight).to_vec(), [0.0, 2.0, 4.0]);
    assert_eq!(weight.to_vec(), [7.0; 3]);
}

#[test]
fn a_part_of_a_sharded_axis_has_no_slice() {
    let mut x = arange(N::of(4)).shard(N);
    assert_eq!(x.as_bytes(), None);
    assert_refused(x.as_mut_slice(), ErrorKind::Shape, &["Shard<N>", "all_gather"]);
}
