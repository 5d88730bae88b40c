//! What a user's operations get beside their values: fusion, errors, the audit and the check of their rules.

use crate::custom::{Crossed, Cube, Echo, Mirror, SumOfSquares, TimesCube};
use crate::{DEVICE, assert_panics};
use shapewise::custom::{Along, AlongAxis, ElementWise, Formula, Rows};
use shapewise::prelude::*;
use shapewise::{ErrorKind, check_gradients};

axes! { B, T, Three = 3, Six = 6 }

fn sample() -> Tensor![B, T; f64] {
    tensor!([B, T; f64] = [[0.5, -1.25, 2.0], [1.5, 0.75, -0.25]]).to(&*DEVICE)
}

/// It has neither slopes nor CUDA code.
struct Bare;

impl ElementWise for Bare {
    const NAME: &str = "bare";

    fn value(&self, [x]: [f64; 1]) -> f64 {
        assert!(x != 13.0, "thirteen");
        x + 1.0
    }
}

impl AlongAxis for Bare {
    const NAME: &str = "bare";

    fn row(&self, [x]: [&[f64]; 1], out: &mut [f64]) {
        assert!(!x.contains(&13.0), "thirteen");
        out.copy_from_slice(x);
    }
}

/// The sum of `x.sin(k * x)` for `k` up to `TERMS`, whose slope takes five steps for each.
struct Series<const TERMS: u32>;

impl<const TERMS: u32> ElementWise for Series<TERMS> {
    const NAME: &str = "series";

    fn value(&self, [x]: [f64; 1]) -> f64 {
        (1..=TERMS).map(|k| (f64::from(k) * x).sin()).sum()
    }

    fn slopes<'a>(&self, [x]: [Formula<'a>; 1], _: Formula<'a>) -> Option<[Formula<'a>; 1]> {
        Some([(1..=TERMS).map(f64::from).fold(x.constant(0.0), |total, k| total + k * (k * x).cos())])
    }
}

/// `a` where it is positive, and `a * b` elsewhere.
struct Leaky;

impl ElementWise<2> for Leaky {
    const NAME: &str = "leaky";

    fn value(&self, [a, b]: [f64; 2]) -> f64 {
        if a > 0.0 { a } else { a * b }
    }

    fn slopes<'a>(&self, [a, b]: [Formula<'a>; 2], _: Formula<'a>) -> Option<[Formula<'a>; 2]> {
        Some([a.gt(0.0).if_else(1.0, b), (!a.gt(0.0) & b.is_finite()).if_else(a, 0.0)])
    }
}

/// Doubles a row, with a rule that has this fault.
enum Faulty {
    Value,
    Size,
    OutsideTheGraph,
    Forward,
    ForwardSize,
}

impl AlongAxis for Faulty {
    const NAME: &str = "faulty";

    fn row(&self, [x]: [&[f64]; 1], out: &mut [f64]) {
        out.iter_mut().zip(x).for_each(|(out, x)| *out = 2.0 * x);
    }

    fn vjp<E: Float>(&self, _: [&Rows<E>; 1], _: &Rows<E>, gradient: &Rows<E>) -> Option<[Rows<E>; 1]> {
        Some([match self {
            Self::Value => gradient.flip(Along) * 2.0,
            Self::Size => gradient.slice(Along, 1..),
            Self::OutsideTheGraph => gradient.detach() * 2.0,
            Self::Forward | Self::ForwardSize => gradient * 2.0,
        }])
    }

    fn jvp<E: Float>(&self, _: [&Rows<E>; 1], _: &Rows<E>, [tangent]: [&Rows<E>; 1]) -> Option<Rows<E>> {
        match self {
            Self::Forward => Some(tangent * 3.0),
            Self::ForwardSize => Some(tangent.slice(Along, 1..)),
            _ => None,
        }
    }
}

#[test]
fn a_function_fuses_and_the_audit_names_it() {
    fn generic<W: ElementWise, A: Axis, E: Float>(x: &Tensor![A; E], function: W) -> Tensor![A; E] {
        tensor!((x * 2.0).map_elements(function) + 1.0)
    }
    let (x, w) = (sample(), sample().select(B, 0));
    let names = |audit: shapewise::Audit| {
        Vec::from_iter(audit.steps().iter().map(|step| step.operation().to_owned()))
    };
    let (y, steps) = audit(|| tensor!((x + 1.0).zip_elements(w * 2.0, TimesCube).map_elements(Cube)));
    assert_close!(y, tensor!(((x + 1.0) * (w * 2.0).pow(3.0)).pow(3.0)));
    assert_eq!(names(steps), ["cube"]);
    let (y, steps) = audit(|| generic(&w, Cube));
    assert_eq!((y.to_vec(), names(steps)), (vec![2.0, -14.625, 65.0], vec!["+".into()]));
    assert_eq!(names(audit(|| x.map_axis(T, Echo(0.5))).1), ["echo"]);
    assert_eq!(tensor!(2.0.zip_elements(w, TimesCube)).to_vec(), [0.25, -3.90625, 16.0]);
    assert_eq!(w.zip_elements(2.0, TimesCube).to_vec(), [4.0, -10.0, 16.0]);
}

/// Rounds to multiples of a step within a range, and lets the gradient pass there.
#[derive(Clone, Copy)]
struct Quantize {
    step: f64,
    limit: f64,
}

impl ElementWise for Quantize {
    const NAME: &str = "quantize";
    const CUDA: Option<&str> =
        Some("return fmax(-fmax(-rint(x / constant[0]) * constant[0], -constant[1]), -constant[1]);");

    fn value(&self, [x]: [f64; 1]) -> f64 {
        ((x / self.step).round_ties_even() * self.step).clamp(-self.limit, self.limit)
    }

    fn constants(&self) -> Vec<f64> {
        vec![self.step, self.limit]
    }

    fn slopes<'a>(&self, [x]: [Formula<'a>; 1], _: Formula<'a>) -> Option<[Formula<'a>; 1]> {
        Some([x.abs().le(self.limit).if_else(1.0, 0.0)])
    }
}

#[test]
fn each_use_of_a_function_has_its_own_settings() {
    let x = sample().cast::<f32>().requires_grad();
    let (coarse, fine) = (Quantize { step: 1.0, limit: 1.0 }, Quantize { step: 0.5, limit: 1.5 });
    let y = tensor!(x.map_elements(Cube) * 0.0 + x.map_elements(coarse) + x.map_elements(fine) * 10.0);
    assert_eq!(y.to_vec(), [5.0, -11.0, 16.0, 16.0, 11.0, 0.0]);
    assert_eq!(y.sum_all().grad(&x).to_vec(), [11.0, 10.0, 0.0, 10.0, 11.0, 11.0]);
    assert_eq!(y.sum_all().backward().of(&x).to_vec(), [11.0, 10.0, 0.0, 10.0, 11.0, 11.0]);
    assert_eq!(tensor!((x.map_elements(fine) - x.map_elements(coarse)).mean(B)).to_vec(), [0.5, 0.0, 0.25]);
}

#[test]
fn methods_of_the_same_names_on_other_types_are_left_alone() {
    struct Grid(Vec<String>);
    impl Grid {
        fn map_elements(self, f: impl Fn(&str) -> usize) -> usize {
            self.0.iter().map(|cell| f(cell)).sum()
        }

        fn grad(&mut self) -> Option<String> {
            self.0.pop()
        }
    }
    let [first, mut second] = [(); 2].map(|()| Grid(vec!["ab".into(), "c".into()]));
    assert_eq!(tensor!(first.map_elements(|cell| cell.len())), 3);
    assert_eq!(tensor!(second.grad()).unwrap(), "c");
    assert_eq!(tensor!(second.map_elements(str::len)), 2);
}

#[test]
fn a_missing_rule_is_refused_only_where_it_is_needed() {
    let (x, w) = (sample().requires_grad(), sample().requires_grad());
    let y = tensor!((x.map_elements(Bare) * w).sum_all());
    assert_close!(y.grad(&w), &x + 1.0);
    assert_panics("`bare` has no derivative; give it `slopes`", || y.grad(&x));
    assert_panics("`bare` has no derivative; give it `slopes`", || jvp(|x| x.map_elements(Bare), &x, &w));
    assert_panics("`bare` has no derivative; give it a `vjp`", || x.map_axis(T, Bare).sum_all().backward());
    assert_panics("`bare` has no derivative; give it a `vjp`", || jvp(|x| x.map_axis(T, Bare), &x, &w));
    let masked = tensor!((x.map_elements(Bare) > 1.0).if_else(x, 0.0).sum_all());
    assert_eq!(masked.grad(&x).to_vec(), [1.0, 0.0, 1.0, 1.0, 1.0, 0.0]);
}

#[test]
fn slopes_of_any_length_work_in_any_chain() {
    let x = sample();
    check_gradients(|x| tensor!(x.gelu().map_elements(Series::<3>).atan2(x) * x), &x).unwrap();
    check_gradients(|x| tensor!(x.gelu().map_elements(Series::<39>).map_elements(Series::<1>).atan2(x)), &x)
        .unwrap();
    check_gradients(|w| tensor!(x.map_elements(Series::<99>) * w), &x).unwrap();
    check_gradients(|x| x.map_elements(Series::<20>).sum_all().grad(x), &x).unwrap();
    check_gradients(|(x, b)| tensor!(x.zip_elements(b, Leaky)), (&x, &x.select(B, 1))).unwrap();
    check_gradients(|x| x.zip_elements(x, Leaky), &x).unwrap();
    assert_panics("the slopes of `series` take more than 200 steps", || {
        x.requires_grad().map_elements(Series::<99>)
    });
}

#[test]
fn lengths_are_checked_against_the_axes() {
    let x = sample().rename(T, Three);
    assert_eq!(x.map_axis_as(Three, Mirror, Six).select(B, 0).to_vec(), [0.5, -1.25, 2.0, -0.5, 1.25, -2.0]);
    assert_eq!(x.map_axis(B, Mirror).len(B), 4);
    assert_panics(
        "`mirror`: axis `Three` has size 3, but from [B=2, Three=3] it would get 6; name a new",
        || x.map_axis(Three, Mirror),
    );
    assert_panics("axis `Six` has size 6, but from [B=2, Three=3] it would get 4", || {
        x.map_axis_as(B, Mirror, Six)
    });
    assert_panics("one element from each row along `B` in [B=2, Three=3], but `output_len` is 2", || {
        x.reduce_axis(B, Echo(0.5))
    });
    assert_panics("`crossed`: axis `B` has size 2 in [B=2, Three=3], but 1 in", || {
        x.zip_axis(&x.slice(B, ..1), Three, Crossed)
    });
    assert_panics("a derivative of `faulty` is [Rest=2, Along=2]", || {
        x.requires_grad().map_axis(Three, Faulty::Size).sum_all().backward()
    });
}

#[test]
fn wrong_rules_are_found_and_located() {
    let x = sample();
    let refusal =
        |fault: fn() -> Faulty| check_gradients(|x| x.map_axis(T, fault()), &x).unwrap_err().to_string();
    assert_eq!(
        refusal(|| Faulty::Value),
        "the backward derivative of the result at [B=0, T=0] by the input at [B=0, T=0] is 0.00000, but finite \
         differences give 2.00000"
    );
    assert!(refusal(|| Faulty::ForwardSize).contains("but its result is [Rest=2, Along=3]"));
    assert!(refusal(|| Faulty::Forward).starts_with("the forward derivative of the result at [B=0, T=0]"));
    assert!(
        check_gradients(|x| x.map_axis(T, Bare), &x).unwrap_err().to_string().contains("has no derivative")
    );
    let pair = check_gradients(|(x, y)| (x.sin(), x * y.detach()), (&x, &x)).unwrap_err();
    assert!(
        pair.to_string().contains("of result 1 at [B=0, T=0] by input 1 at [B=0, T=0] is 0.00000"),
        "{pair}"
    );
    let narrow = check_gradients(|x| x.sin(), &x.cast::<f32>()).unwrap_err();
    assert_eq!((pair.kind(), narrow.kind()), (ErrorKind::Gradient, ErrorKind::ElementType));

    check_gradients(|x| x.map_axis(T, Faulty::OutsideTheGraph), &x).unwrap();
    check_gradients(|x| x.reduce_axis(B, SumOfSquares).map_axis(T, Echo(0.9)), &x).unwrap();
    check_gradients(|x| x.sum(T), &x.slice(T, ..0)).unwrap();
    assert_panics("the rule of `faulty` is not computed from its argument by tensor operations", || {
        hessian(|x| x.map_axis(T, Faulty::OutsideTheGraph).square().sum_all(), &x)
    });
}

#[test]
fn a_panic_reaches_the_caller_and_spoils_nothing() {
    let count = if *DEVICE == Device::cpu() { 200_000 } else { 200 };
    let x = arange((B::of(count / 100), T::of(100))).flip(B).to(&*DEVICE);
    let mut target = x.zeros_like();
    assert_panics("thirteen", || x.map_axis(T, Bare));
    assert_panics("thirteen", || tensor!(target += x.map_elements(Bare)));
    assert_eq!(target.max((B, T)).item(), 0.0);
    assert_close!((&x + 20.0).map_elements(Bare), &x + 21.0);
}

#[test]
fn a_row_may_use_tensors_itself() {
    struct Total;
    impl AlongAxis for Total {
        const NAME: &str = "total";

        fn row(&self, [x]: [&[f64]; 1], out: &mut [f64]) {
            let row = Tensor::from_slice(T::of(x.len()), x).unwrap();
            out[0] = tensor!(row.expand(B::of(64)).exp().ln().sum_all()).item() / 64.0;
        }

        fn output_len(&self, _: usize) -> usize {
            1
        }
    }
    let x = rand((B::of(8), T::of(4096)), &mut seeded(0));
    assert_close!(x.reduce_axis(T, Total), x.sum(T));
}
