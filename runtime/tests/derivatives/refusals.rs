//! Each panic, its words and its place.

use crate::support::*;
use shapewise::prelude::*;
use std::sync::mpsc;

axes! { B, C = 1 }

fn marked() -> Vector {
    vector(&[1.0, 2.0]).requires_grad()
}

fn longer() -> Vector {
    vector(&[1.0, 2.0, 3.0])
}

fn hidden_rule(x: &Vector) -> Vector {
    x.square().with_vjp(x, |grad| vector(&grad.to_vec()))
}

fn one_time_rule(x: &Vector) -> Vector {
    x.round().with_gradient(x, |grad| grad)
}

/// A loss whose function does `second` when it is called again.
fn fickle(second: fn(&Vector, &Vector) -> Vector) -> Scalar {
    let (w, mut is_first) = (marked(), true);
    recompute(&marked(), move |x| if std::mem::take(&mut is_first) { x * &w } else { second(x, &w) }).sum(N)
}

/// The words of a message, and a mistake that leads to it.
type Refusal = (&'static [&'static str], fn());

const REFUSALS: &[Refusal] = &[
    (&["`grad`", "has no graph"], || drop(longer().sum(N).grad(&marked()))),
    (&["`grad`", "no gradient for [N=3]", "not marked"], || drop(marked().sum(N).grad(&longer()))),
    (&["`grad`", "[N=2]", "does not depend on it"], || drop(marked().sum(N).grad(&marked()))),
    (&["`grad`", "[N=2]", "only through `detach`"], || {
        let (x, y) = (marked(), marked());
        drop((x.detach() * &y).sum(N).grad((&y, &x)));
    }),
    (&["`grad`", "frozen"], || {
        let mut w = marked();
        w.freeze();
        drop((&w * marked()).sum(N).grad(&w));
    }),
    (&["`grad`", "already run through this graph"], || {
        let x = marked();
        let y = x.square().sum(N);
        drop((y.backward(), y.grad(&x)));
    }),
    (&["`backward`", "already run through this graph"], || {
        let x = marked();
        let y = x.exp().sum(N);
        let penalty = y.grad(&x).sum(N);
        drop((y.backward(), penalty.backward()));
    }),
    (&["`jvp`", "[N=2]", "[N=3]"], || drop(jvp(|x| x.sum(N), &marked(), &longer()))),
    (&["`vjp`", "[N=2]", "[N=3]"], || {
        drop(vjp(|x| (x.sum(N), x.exp()), &marked(), (&scalar(1.0), &longer())))
    }),
    (&["`jvp`", "already run through this graph"], || {
        let spent = |x: &Scalar| {
            let y = x.square();
            drop(y.backward());
            y
        };
        drop(jvp(spent, &scalar(1.0), &scalar(1.0)));
    }),
    (&["`jacobian_each`", "[N=3]", "[N=2]"], || drop(jacobian_each(|x| x.slice(N, 1..), &longer(), N))),
    (&["`jacobian_each`", "mixes the samples along `B`", "`Mode::eval()`"], || {
        let (norm, rng) = (nn::BatchNorm::new(C), &mut seeded(0));
        drop(jacobian_each(|x| norm.forward(x, Mode::train(rng)).sum(C), &arange((B::of(3), C)), B));
    }),
    (&["`backward`", "`recompute`", "run again"], || drop(fickle(|x, w| (x * w).slice(N, 1..)).backward())),
    (&["`backward`", "`recompute`", "run again"], || drop(fickle(|x, _| x.square()).backward())),
    (&["`backward`", "defined at", file!(), "is [N=3] on cpu, but its input is [N=2] on cpu"], || {
        let x = marked();
        drop(x.sum(N).with_gradient(&x, |_| longer()).backward());
    }),
    (&["`grad`", file!(), "[N=3]", "[N=2]"], || {
        let x = marked();
        drop(x.map_gradient(|_| longer()).sum(N).grad(&x));
    }),
    (&["`backward`", file!(), "runs only once", "`with_vjp`"], || {
        let x = marked();
        let y = one_time_rule(&x).sum(N);
        drop((y.grad(&x), y.backward()));
    }),
    (&["`jacobian`", "runs only once"], || drop(jacobian(|x| one_time_rule(x).twin(N), &marked()))),
    (&["`jvp`", file!(), "no other derivative"], || drop(jvp(hidden_rule, &marked(), &marked()))),
    (&["`hessian`", "no other derivative"], || drop(hessian(|x| hidden_rule(x).sum(N), &marked()))),
    (&["`backward`", "no other derivative"], || {
        let x = marked();
        drop(hidden_rule(&x).sum(N).grad(&x).sum(N).backward());
    }),
    (&["`set`", "[N=3]", "not marked"], || marked().sum(N).backward().set(&longer(), &longer())),
    (&["`set`", "computed from a marked"], || marked().sum(N).backward().set(&marked().exp(), &marked())),
    (&["`set`", "[N=2]", "[N=3]"], || marked().sum(N).backward().set(&marked(), &longer())),
];

#[test]
fn each_mistake_is_named_and_leaves_the_thread_as_it_was() {
    for (words, mistake) in REFUSALS {
        assert_panics(words, mistake);
        let (x, rng) = (marked(), &mut seeded(0));
        assert_eq!(x.square().sum(N).grad(&x).to_vec(), [2.0, 4.0]);
        assert_ne!(rng.next_u64(), rng.next_u64());
    }
}

#[test]
fn each_mistake_is_reported_at_the_users_line() {
    alone(|| {
        let (sender, files) = mpsc::channel();
        std::panic::set_hook(Box::new(move |panic| {
            sender.send(panic.location().unwrap().file().to_owned()).unwrap()
        }));
        REFUSALS.iter().for_each(|(_, mistake)| drop(std::panic::catch_unwind(mistake)));
        drop(std::panic::take_hook());
        assert_eq!(Vec::from_iter(files), vec![file!(); REFUSALS.len()]);
    });
}

#[test]
fn a_panic_in_the_second_call_leaves_statistics_moving() {
    assert_panics(&["second call"], || fickle(|_, _| panic!("second call")).backward());
    let norm = nn::BatchNorm::new(C);
    let _: Tensor![B, C] = norm.forward(&tensor!([B, C] = [[10.0], [30.0]]), Mode::train(&mut seeded(0)));
    assert_near(&norm.running_mean(), [2.0], 1e-6);
}
