//! Penalise a critic whose slope is not 1, so that its weight learns from the penalty. There are two mistakes.
//! Chapter: Catching what names let through.
use shapewise::prelude::*;

axes! { B = 2 }

fn loss(weight: &Tensor![], x: &Tensor![B]) -> Tensor![] {
    let scores = || tensor!(weight * x);
    let slope: Tensor![B] = scores().backward().of(x);
    tensor!(scores().mean(B) + (slope - 1.0).square().mean(B))
}

fn main() {
    let (weight, x) = (tensor!([] = 3.0).requires_grad(), arange(B).requires_grad());
    let (grads, report) = audit(|| loss(&weight, &x).backward());
    assert_eq!(report.findings(), []);
    assert_eq!(grads.of(&weight).item(), 4.5);
}
