//! The macro's warnings leave right code alone, and each can be allowed at its line. `ui-tests` pins their text.
#![deny(deprecated, unfulfilled_lint_expectations)]

use shapewise::prelude::*;

axes! { B = 2, Class = 2, Row = 2, Col = 1, ByRow = Row * Col, ByCol = Col * Row, Alike = Row * Col }
axes! { Left = Row + Col, Right = Col + Row, Other = 2 }

#[test]
fn every_write_to_a_temporary_is_suspected() {
    let (x, ids) = (ones((B, Class)), index(Other));
    tensor! {
        #[expect(deprecated)]
        x.take(B, ids).fill(0.0);
        #[expect(deprecated)]
        x.clone().assign(x * 2.0);
        #[expect(deprecated)]
        x.select(B, 0) += 1.0;
        #[expect(deprecated)]
        x.detach().view_mut().select(B, 0).fill(0.0);
        #[expect(deprecated)]
        (x * 2.0).fill(0.0);
    }
    assert_eq!(x.to_vec(), [1.0; 4]);
}

#[test]
fn a_write_through_a_view_or_a_reference_is_not() {
    let (mut x, mut list, mut bytes) = (zeros((B, Class)), vec![zeros(Class)], vec![0_u8; 2]);
    tensor! {
        x.view_mut().select(B, 0).fill(1.0);
        x.try_view_mut().unwrap().select(B, 1).assign(list[0] + 2.0);
        list.last_mut().unwrap().fill(3.0);
        *list.first_mut().unwrap() += 1.0;
        bytes.as_mut_slice().fill(5);
    }
    assert_eq!((x.to_vec(), list[0].to_vec(), bytes), (vec![1.0, 1.0, 2.0, 2.0], vec![4.0; 2], vec![5; 2]));
}

#[test]
fn probabilities_are_followed_through_variables_and_views() {
    let (logits, labels) = (zeros((B, Class)), index(B));
    tensor! {
        let p: [Class, B] = logits.softmax(Class);
        #[expect(deprecated)]
        let twice = p.clone().cross_entropy(labels, Class);
        #[expect(deprecated)]
        let again = p.log_softmax(Class).mean_all();
        let other_axis = p.log_softmax(B).mean_all();
        let in_a_closure = [logits.clone()].map(|p| p.cross_entropy(labels, Class).item())[0];
        let p = p.ln();
        let logarithms = p.cross_entropy(labels, Class);
    }
    let divergence = tensor!(
        #[expect(deprecated)]
        logits.softmax(Class).kl_div(logits.softmax(Class), Class)
    );
    assert!((divergence.item() + 2_f32.ln() + 0.5).abs() < 1e-6);
    let binary = tensor!(
        #[expect(deprecated)]
        logits.sigmoid().bce_with_logits(logits)
    );
    for loss in [twice.item(), -again.item(), -other_axis.item(), in_a_closure, logarithms.item()] {
        assert!((loss - 2_f32.ln()).abs() < 1e-6);
    }
    assert!((binary.item() - 0.5_f32.exp().ln_1p()).abs() < 1e-6);
}

#[test]
fn a_mean_loss_may_be_scaled_but_not_masked() {
    let (x, target, rate) = (zeros(B), full(B, 2.0), 0.5);
    tensor! {
        let loss = x.mse(target);
        let scaled = rate * loss * loss.detach() * 2.0;
        #[expect(deprecated)]
        let weighed = target * loss;
        #[expect(deprecated)]
        let masked = (x == 0.0).if_else(x.l1(target), 0.0);
    }
    assert_eq!((scaled.item(), weighed.to_vec(), masked.to_vec()), (16.0, vec![8.0; 2], vec![2.0; 2]));
}

#[test]
fn only_the_same_parts_in_another_order_are_suspected() {
    fn generic<A: Axis + SameSize<C>, C: Axis>(x: &Tensor![A]) -> Tensor![C] {
        tensor!(x.rename(A, C))
    }
    let (flat, joined) = (arange(ByRow), arange(Left));
    tensor! {
        #[expect(deprecated)]
        let product = flat.rename(ByRow, ByCol);
        #[expect(deprecated)]
        let sum = joined.rename(Left, Right);
        let alike = flat.rename(ByRow, Alike).rename(Alike, Other).rename(Other, ByCol);
    }
    assert_eq!(sum.to_vec(), [0.0, 1.0, 2.0]);
    for same in [product, alike, generic::<ByRow, ByCol>(&flat)] {
        assert_eq!(same.to_vec(), [0.0, 1.0]);
    }
}

#[test]
fn a_statement_keeps_its_attributes() {
    let mut x = zeros(B);
    tensor! {
        #[cfg(false)]
        x.fill(5.0);
        #[cfg(true)]
        x += 1.0;
    }
    assert_eq!(x.to_vec(), [1.0; 2]);
}
