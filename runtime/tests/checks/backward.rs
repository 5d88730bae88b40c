//! What the audit sees of backward passes.

use crate::findings::{finds, is_clean};
use shapewise::FindingKind::{ConstantGradient, ProbabilitiesAsLogits};
use shapewise::prelude::*;

axes! { B = 4, In = 3, Class = 2, Term = 2 }

fn setting() -> (nn::Linear<In, Class>, Tensor![B, In], Tensor![B; i64]) {
    let rng = &mut seeded(0);
    (nn::Linear::new(In, Class, rng), randn((B, In), rng).requires_grad(), randint(B, 0..2, rng))
}

#[test]
fn a_penalty_on_a_constant_gradient_is_found() {
    let (critic, x, _) = setting();
    let score = || critic.forward(&x).tanh().sum_all();
    type Penalty = fn(&Tensor![B, In], Tensor![]) -> Tensor![];
    let penalties: [Penalty; 5] = [
        |slope, loss| tensor!(loss + (slope.norm(In) - 1.0).square().mean(B)),
        |slope, loss| loss + slope.cast::<f64>().select(B, 0).square().sum(In).cast::<f32>(),
        |slope, loss| tensor!(loss + ones([B, In]).mse(slope) + ones(In).dot(slope, In).sum(B)),
        |slope, loss| stack([loss, slope.abs().sum_all()], Term).sum(Term),
        |slope, mut loss| {
            loss += slope.square().sum_all();
            loss
        },
    ];
    for penalty in penalties {
        finds(ConstantGradient, &["y.grad(&x)"], || penalty(&score().backward().of(&x), score()).backward());
        finds(ConstantGradient, &["`grad`"], || {
            let y = score();
            penalty(&no_grad(|| y.grad(&x)), score()).grad(&x)
        });
        is_clean(|| penalty(&score().grad(&x), score()).backward());
        is_clean(|| penalty(&score().backward().of(&x).detach(), score()).backward());
    }
}

#[test]
fn training_and_adversarial_examples_are_right() {
    let (mut model, x, labels) = setting();
    is_clean(|| {
        let mut optimizer = optim::Adam::new(1e-2);
        for _ in 0..3 {
            let grads = model.forward(&x).cross_entropy(&labels, Class).backward();
            let slope = grads.of(&x);
            for attack in
                [tensor!(x + 0.1 * slope.sign()), tensor!(x.detach() + 0.1 * slope / slope.norm(In))]
            {
                let grads = model.forward(&attack).cross_entropy(&labels, Class).backward();
                optimizer.step(&mut model, &grads);
            }
        }
    });
    for steps in [1, 3] {
        is_clean(|| {
            let (mut w, mut velocity) = (zeros(In).requires_grad(), zeros(In));
            for _ in 0..steps {
                let grads = tensor!((x.dot(w, In) - 1.0).square().mean(B)).backward();
                tensor!(velocity = 0.9 * velocity + grads.of(&w));
                no_grad(|| tensor!(w -= 0.1 * velocity));
            }
        });
    }
}

#[test]
fn each_derivative_is_a_constant_under_no_grad() {
    let (critic, x, _) = setting();
    let score = |x: &Tensor![B, In]| critic.forward(x).tanh();
    let penalties: [&dyn Fn() -> Tensor![]; 3] = [
        &|| no_grad(|| jacobian_each(score, &x, B)).square().sum_all(),
        &|| no_grad(|| vjp(score, &x, &ones((B, Class))).1).square().sum_all(),
        &|| no_grad(|| jvp(score, &x, &x).1).square().sum_all(),
    ];
    for penalty in penalties {
        let report = audit(|| (score(&x).sum_all() + penalty()).backward()).1;
        assert_eq!(Vec::from_iter(report.findings().iter().map(|it| it.kind())), [ConstantGradient]);
    }
    is_clean(|| (score(&x).sum_all() + jacobian_each(score, &x, B).square().sum_all()).backward());
}

#[test]
fn a_gradient_may_be_the_data_or_the_coefficient_of_weights() {
    let (model, x, labels) = setting();
    let (w, data) = (model.weight(), x.detach());
    let loss =
        |x: &Tensor![B, In], w: &Tensor![Class, In]| tensor!(x.dot(w, In).cross_entropy(labels, Class));
    let grads = loss(&x, &w).backward();
    is_clean(|| model.forward(&(&x + grads.of(&x) * 0.1)).sum_all().backward());
    is_clean(|| loss(&(&x + grads.of(&x) * 0.1), &w).backward());
    is_clean(|| tensor!((grads.of(&w).square() * (w - 1.0).square()).sum_all()).backward());
    is_clean(|| {
        (grads.of(&w).zeros_like() + grads.of(&w).randn_like(&mut seeded(0)) + &w).sum_all().backward()
    });

    is_clean(|| loss(&data, &(&w - loss(&data, &w).grad(&w) * 0.1)).backward());
    finds(ConstantGradient, &[], || loss(&data, &(&w - grads.of(&w) * 0.1)).backward());
    finds(ConstantGradient, &[], || (grads.of(&x) - x.tanh()).square().mean_all().backward());
}

#[test]
fn the_last_update_is_no_lost_write_while_an_average_shares_the_weights() {
    is_clean(|| {
        let mut w = ones(In).requires_grad();
        let (average, grads) = (w.detach(), w.square().sum(In).backward());
        let step = grads.of(&w) * 0.1;
        no_grad(|| w -= step);
        average
    });
}

#[test]
fn a_nan_that_arises_in_the_backward_pass_is_traced_to_its_line() {
    let x = tensor!([In] = [0.0, 1.0, 4.0]).requires_grad();
    let line = line!() + 3;
    let loss = || {
        let doubled = &x * 2.0;
        let roots = doubled.sqrt();
        roots.cumsum(In).sum(In)
    };
    for report in [audit(|| loss().backward()).1, audit(|| loss().grad(&x)).1] {
        let backward = report.steps().iter().filter(|step| step.is_backward());
        let names = Vec::from_iter(backward.map(|step| step.operation()));
        assert_eq!(names, ["backward of sum", "backward of cumsum", "backward of sqrt", "backward of *"]);
        let first = report.first_non_finite().unwrap();
        assert_eq!((first.operation(), first.location().line(), first.shape()), (names[2], line, "[In=3]"));
    }
    let earlier = loss();
    let (report, line) = (audit(|| earlier.backward()).1, line!());
    let [step] = report.steps() else { panic!("{report}") };
    assert_eq!((step.operation(), step.location().line(), step.is_finite()), ("backward", line, false));
}

#[test]
fn a_layer_is_one_backward_step_and_a_rule_is_audited() {
    let (model, x, labels) = setting();
    let report = audit(|| model.forward(&x).cross_entropy(&labels, Class).backward()).1;
    let names = Vec::from_iter(report.steps().iter().map(|step| step.operation()));
    assert_eq!(names, ["Linear", "cross_entropy", "backward of cross_entropy", "backward of Linear"]);
    finds(ProbabilitiesAsLogits, &[], || {
        x.map_gradient(|grad| grad.sigmoid().sigmoid()).sum_all().backward()
    });
}
