//! Derivatives inside `tensor!`, and in generic functions.

use crate::support::*;
use shapewise::prelude::*;

axes! { B = 2, F = 2, Out = 1 }

#[test]
fn every_feature_can_be_written_inside_the_macro() {
    tensor! {
        let x: [B, F] = [[1.0, 2.0], [3.0, 4.0]];
        let w: [F] = [1.0, 10.0];
        let x = x.requires_grad();
        let score = (x.square() * w).sum([B, F]);
        let slope = score.grad(&x) * 0.5;
        let (_, rate) = jvp(|w| (x * w).sum(F), &w, &w);
        let (_, pulled) = vjp(|w| (x * w).sum(B), &w, &w);
        let whole: [B, F] = jacobian(|w| (x * w.square()).sum(F), &w);
        let each: [B, F] = jacobian_each(|x| (x.square() * w).sum(F), &x, B);
        let curvature: [F, Twin<F>] = hessian(|w| w.prod(F) * 2.0, &w);
        let hooked = x.map_gradient(|grad| grad * 2.0).with_vjp(&x, |grad| grad * 3.0);
        let again = recompute(&hooked, |x| (x * x).sum([B, F]));
    }
    assert_eq!(slope.to_vec(), [1.0, 20.0, 3.0, 40.0]);
    assert_eq!((rate.to_vec(), pulled.to_vec()), (vec![21.0, 43.0], vec![4.0, 60.0]));
    assert_eq!([whole.to_vec(), each.to_vec()], [[2.0, 40.0, 6.0, 80.0]; 2]);
    assert_eq!(curvature.to_vec(), [0.0, 2.0, 2.0, 0.0]);
    assert_eq!(again.grad(&x).to_vec(), [6.0, 12.0, 18.0, 24.0]);
}

fn newton_step<A: Axis, E: Float>(
    f: impl Fn(&Tensor![A; E]) -> Tensor![; E],
    x: &Tensor![A; E],
) -> Tensor![A; E] {
    tensor! {
        let slope: [A] = jacobian(&f, x);
        let curvature: [A, Twin<A>] = hessian(&f, x);
        x - curvature.solve(slope.twin(A), Twin<A>, A).unwrap()
    }
}

fn slopes<Batch: Axis, X: Axis, Y: Axis, E: Float, D: Placement>(
    f: impl FnOnce(&Tensor![Batch, X; E, D]) -> Tensor![Batch, Y; E, D],
    x: &Tensor![Batch, X; E, D],
) -> Tensor![Batch, Y, X; E, D] {
    jacobian_each(f, x, Batch::AXIS)
}

fn curvature_along<S: Shape, E: Float, D: Placement>(
    x: &Tensor<S, E, D>,
    v: &Tensor<S, E, D>,
) -> Tensor<S, E, D> {
    jvp(|x| recompute(x, |x| x.pow(3.0).sum_all()).grad(x), x, v).1
}

#[test]
fn generic_functions_need_no_further_bounds() {
    let bowl = |x: &Vector| (x - 3.0).square().sum(N) + x.prod(N);
    assert_near(&newton_step(bowl, &vector(&[7.0, -1.0])), [2.0, 2.0], EXACT);
    let x = arange((B, F));
    assert_eq!(slopes(|x| tensor!([B, Out] = x.prod(F).unsqueeze(Out)), &x).to_vec(), [1.0, 0.0, 3.0, 2.0]);
    assert_eq!(curvature_along(&x, &x).to_vec(), [0.0, 6.0, 24.0, 54.0]);
    let pinned: Tensor![B, F; f32, Cpu] = Cpu.ones((B, F));
    assert_eq!(curvature_along(&pinned, &pinned).to_vec(), [6.0; 4]);
}
