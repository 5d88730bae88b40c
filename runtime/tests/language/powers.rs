//! Whole numbers as exponents.

use shapewise::prelude::*;

axes! { N }

#[test]
fn floats_take_a_whole_exponent_of_any_type() {
    let x = tensor!([N] = [1.0, -2.0, 4.0]);
    assert_eq!(tensor!(x.pow(2)).to_vec(), [1.0, 4.0, 16.0]);
    assert_eq!(tensor!((x - 1.0).pow(3).sum(N)).item(), 0.0);
    assert_eq!(x.pow(-1).sum(N).item(), 0.75);
    assert_eq!(x.pow(0).to_vec(), [1.0; 3]);
    let (size, wide) = (5_usize, 5_i64);
    for fifth in [x.pow(size), x.pow(wide), x.pow(5_u32), tensor!(x.pow(size)), tensor!(x.pow(wide + 0))] {
        assert_eq!(fifth.to_vec(), [1.0, -32.0, 1024.0]);
    }
    let moments = [1, 2].iter().map(|order| tensor!(x.pow(order).sum(N)).item());
    assert_eq!(Vec::from_iter(moments), [3.0, 21.0]);
}

#[test]
fn a_negative_base_keeps_its_sign_in_values_and_gradients() {
    fn check<E: Float>() {
        let x = tensor!([N] = [-2.0, 0.5]).cast::<E>().requires_grad();
        for n in -3..=6_i32 {
            let (value, slope) = (|x: f32| x.powi(n), |x: f32| n as f32 * x.powi(n - 1));
            for y in [x.pow(n), tensor!(x.pow(n))] {
                assert_eq!(y.cast::<f32>().to_vec(), [-2.0, 0.5].map(value), "{n}");
                assert_eq!(y.sum(N).grad(&x).cast::<f32>().to_vec(), [-2.0, 0.5].map(slope), "{n}");
            }
        }
    }
    check::<f32>();
    check::<f64>();
    check::<f16>();
    check::<bf16>();
}

#[test]
fn a_large_odd_exponent_stays_odd_in_half_precision() {
    let x = tensor!([N; bf16] = [-1.0]);
    assert_eq!(x.pow(257).cast::<f32>().to_vec(), [-1.0]);
}

#[test]
fn other_exponents_keep_their_meaning() {
    fn raised<E: Arithmetic, R: shapewise::Operand<(N,), E, Device, Shape = (N,)>>(
        x: &Tensor![N; E],
        to: R,
    ) -> Tensor![N; E] {
        x.pow(to)
    }
    fn raised_inside<E: Arithmetic>(x: &Tensor![N; E], to: E) -> Tensor![N; E] {
        tensor!(x.pow(to))
    }
    let (wide, narrow) = (tensor!([N; i64] = [3, -2]), tensor!([N; i32] = [3, -2]));
    for cube in
        [wide.pow(3), tensor!(wide.pow(3)), raised(&wide, 3), raised_inside(&wide, 3), narrow.pow(3).cast()]
    {
        assert_eq!(cube.to_vec(), [27, -8]);
    }
    let x = tensor!([N] = [4.0, 1.0]);
    assert_eq!(tensor!(x.pow(0.5) + 2.0.pow(x) + x.pow(x)).to_vec(), [274.0, 4.0]);
    assert_eq!(tensor!(3_i32.pow(2)), 9);
}
