//! `jvp` and second derivatives of the random programs, against finite differences of the plain loops.

use shapewise_kernels::{AxisSet, DType, Result, Unary};

use super::plain::Dual;
use super::{Run, Value, for_each_seed, read};
use crate::autograd::{Raw, Recording, no_grad};
use crate::fuse::Expr;

/// The tangent of each result of a call, as its one input grows at a rate of 1.
fn tangents(call: &Recording, one: &Raw) -> Result<Vec<Raw>> {
    call.push(&call.path()?, std::slice::from_ref(one))
}

fn gradient(y: &Raw, x: &Raw) -> Result<Raw> {
    let found = if y.is_tracked() { y.gradients_by(&[x])?.remove(0) } else { None };
    found.map_or_else(|| x.zeros_like(), Ok)
}

impl Run {
    /// A sum of squares of all values, so that every rule gets a gradient that moves too. It comes with its terms.
    fn loss(&mut self) -> Result<(Raw, Vec<Dual>)> {
        let (mut loss, mut terms) = (Expr::leaf(&self.constants(&[]).raw), Vec::new());
        for Value { raw, plain } in self.values.clone() {
            let centre = self.constants(&plain.dims);
            terms.extend(plain.zip(&centre.plain, |x, centre| (x - centre) * (x - centre)).elements);
            let squares = (Expr::leaf(&raw) - Expr::leaf(&centre.raw)).unary(Unary::Square);
            loss = loss + Expr::leaf(&squares.sum(AxisSet::all(raw.rank()))?);
        }
        Ok((loss.eval()?, terms))
    }

    /// Compares one derivative of the sum of `terms`, which may cancel.
    fn compare(&self, what: &str, got: f64, terms: &[Dual], order: usize) {
        let want: f64 = terms.iter().map(|term| term.differences()[order - 1]).sum();
        let size = |term: &Dual| {
            term.differences()[..order].iter().fold(1.0 + term.value.abs(), |size, x| size + x.abs())
        };
        // A second difference divides the reference's own rounding errors by the square of the step.
        let tolerance = if self.dtype == DType::F64 { [1e-6, 2e-5][order - 1] } else { self.tolerance };
        let allowed = tolerance * terms.iter().map(size).sum::<f64>();
        assert!((got - want).abs() <= allowed, "{what} gives {got}, not {want}");
    }

    fn compare_values(&self, what: &str, derivatives: &[Raw], order: usize) {
        for (got, Value { raw, plain }) in derivatives.iter().zip(&self.values) {
            assert!(got.outline() == raw.outline(), "{what} has other sizes or another type than its value");
            read(got)
                .into_iter()
                .zip(&plain.elements)
                .for_each(|(got, &want)| self.compare(what, got, &[want], order));
        }
    }
}

fn check(seed: u64) -> Result<bool> {
    let (mut run, mut terms) = (Run { marks: true, ..Run::new(seed) }, Vec::new());
    let zero = run.constants(&[]).raw.zeros_like()?.requires_grad();
    let one = zero.outline().full(1.0)?;
    // The tangent of each value, and then the slope of the loss, found forwards and found backwards.
    let first = Recording::new(std::slice::from_ref(&zero), |shift| {
        let program = Recording::new(shift, |shift| {
            run.shift = Some(shift[0].clone());
            run.steps();
            let loss;
            (loss, terms) = run.loss()?;
            Ok(run.values.iter().map(|x| x.raw.clone()).chain([loss]).collect())
        })?;
        // A pass that is not recorded takes other kernels, and writes in place.
        run.compare_values("jvp under no_grad", &no_grad(|| tangents(&program, &one))?, 1);
        let backwards = gradient(&program.results[run.values.len()], &shift[0])?;
        Ok([tangents(&program, &one)?, vec![backwards]].concat())
    })?;
    let second = no_grad(|| tangents(&first, &one))?;
    run.compare_values("jvp", &first.results, 1);
    run.compare_values("jvp of jvp", &second, 2);

    let compare = |what: &str, got: &Raw, order| run.compare(what, read(got)[0], &terms, order);
    for (at, inner) in (run.values.len()..).zip(["jvp", "grad"]) {
        compare(inner, &first.results[at], 1);
        compare(&format!("jvp of {inner}"), &second[at], 2);
        compare(&format!("grad of {inner}"), &gradient(&first.results[at], &zero)?, 2);
    }
    let slope = first.results.last().expect("the loss has a slope");
    if slope.is_tracked() {
        compare("backward of grad", &slope.backward()?.get(&zero).unwrap(), 2);
    }
    Ok(terms.iter().any(|term| term.slope != 0.0))
}

#[test]
fn random_programs_have_the_higher_derivatives_of_finite_differences() {
    for_each_seed("0..300", |seed| check(seed).unwrap());
}
