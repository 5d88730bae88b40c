//! Seeded random programs of views, fused chains, reductions, products, writes and gradients, against plain loops.
//!
//! Each result is compared as it is made. At the end every value is compared again, which shows a write that reached
//! another value, and the backward pass is compared with the derivatives that the reference carried forward.
//! `higher.rs` compares `jvp` and second derivatives with finite differences.
//! `SHAPEWISE_PROGRAMS` sets the seeds, as in `0..100000`, and `SHAPEWISE_TEST_DEVICE` the device.

mod chains;
mod higher;
mod plain;
mod views;

use fastrand::Rng;
use shapewise_kernels::{Array, AxisSet, DType, Place, Reduce};

use crate::autograd::Raw;
use crate::fuse::Expr;
use crate::named::Sources;
use crate::tensor::device::{Device, Located};
use chains::{ARITHMETIC, Term};
use plain::{Dual, Plain};
use views::{View, order, some_axes};

#[derive(Clone)]
struct Value {
    raw: Raw,
    plain: Plain,
}

impl Value {
    fn view(&self, view: &View) -> Self {
        Self { raw: view.of(&self.raw), plain: view.of_plain(&self.plain) }
    }
}

fn place() -> Place {
    std::env::var("SHAPEWISE_TEST_DEVICE").map_or(Device::cpu(), |name| name.parse().unwrap()).place()
}

fn read(x: &Raw) -> Vec<f64> {
    match x.dtype() {
        DType::F32 => x.array.to_vec::<f32>().unwrap().into_iter().map(f64::from).collect(),
        _ => x.array.to_vec().unwrap(),
    }
}

struct Run {
    rng: Rng,
    dtype: DType,
    tolerance: f64,
    /// Without gradients, values soon have one owner, and writes happen in place.
    marks: bool,
    values: Vec<Value>,
    /// The marked inputs. Each has storage of its own here, so that it shares none with a value.
    marked: Vec<Value>,
    /// A scalar of 0 that, in place of marks, moves the inputs along their directions.
    shift: Option<Raw>,
}

impl Run {
    fn new(seed: u64) -> Self {
        let (dtype, tolerance) =
            if seed.is_multiple_of(2) { (DType::F64, 1e-11) } else { (DType::F32, 2e-4) };
        let (rng, marks) = (Rng::with_seed(seed), !seed.is_multiple_of(3));
        Self { rng, dtype, tolerance, marks, values: Vec::new(), marked: Vec::new(), shift: None }
    }

    fn steps(&mut self) {
        let dims = self.sizes();
        self.values = vec![self.input(&dims)];
        (0..self.rng.usize(4..20)).for_each(|_| self.step());
    }

    fn pick(&mut self) -> &Value {
        &self.values[self.rng.usize(..self.values.len())]
    }

    /// One of the values, which stays in the program half of the time.
    fn take(&mut self) -> Value {
        let at = self.rng.usize(..self.values.len());
        if self.values.len() > 1 && self.rng.bool() {
            self.values.remove(at)
        } else {
            self.values[at].clone()
        }
    }

    /// Mostly tiny sizes, and at times enough for vectors, for several blocks, or for a second thread.
    fn sizes(&mut self) -> Vec<usize> {
        let size = |rng: &mut Rng| if rng.u8(..50) == 0 { 0 } else { rng.usize(1..5) };
        let mut dims: Vec<usize> = (0..self.rng.usize(..4)).map(|_| size(&mut self.rng)).collect();
        let count = match self.rng.u16(..1000) {
            0 => 40_000,
            1..10 => 3_000,
            10..150 => 100,
            _ => return dims,
        };
        let len = self.rng.usize(count / 2..count) / dims.iter().product::<usize>().max(1);
        dims.insert(self.rng.usize(..=dims.len()), len.max(1));
        dims
    }

    /// Sixteenths, which every type holds exactly, and which are often equal.
    fn constants(&mut self, dims: &[usize]) -> Value {
        let plain = Plain::from_fn(dims, |_| Dual::constant(f64::from(self.rng.i8(-24..25)) / 16.0));
        Value { raw: self.stored_from(&plain, |x| x.value), plain }
    }

    fn stored_from(&self, plain: &Plain, part: fn(&Dual) -> f64) -> Raw {
        let raw = Raw::from(Array::from_vec(&plain.dims, plain.elements.iter().map(part).collect()).unwrap());
        raw.to(place()).unwrap().cast(self.dtype).unwrap()
    }

    fn input(&mut self, dims: &[usize]) -> Value {
        let mut x = self.constants(dims);
        if self.marks && self.rng.u8(..4) > 0 {
            x.plain.elements.iter_mut().for_each(|x| *x = Dual::moving(x.value, self.rng.f64() * 2.0 - 1.0));
            if let Some(shift) = &self.shift {
                let direction = self.stored_from(&x.plain, |x| x.slope);
                let moved =
                    Expr::leaf(&x.raw) + Expr::leaf(&direction) * Expr::leaf(shift).broadcast(dims, &[]);
                return Value { raw: moved.eval().unwrap(), ..x };
            }
            x.raw = x.raw.requires_grad();
            self.marked.push(Value { raw: x.raw.with_array(x.raw.array.copy().unwrap()), ..x.clone() });
        }
        x
    }

    fn keep(&mut self, what: &str, raw: Raw, mut plain: Plain) {
        assert_eq!((raw.dims(), raw.dtype()), (&plain.dims[..], self.dtype), "{what}");
        for (got, want) in read(&raw).into_iter().zip(&mut plain.elements) {
            let allowed = self.tolerance * (1.0 + want.value.abs());
            assert!((got - want.value).abs() <= allowed, "{what} gave {got}, not {}", want.value);
            // From here on both have the same number, so that rounding cannot put them on two sides of a kink.
            want.value = got;
        }
        self.values.push(Value { raw, plain });
    }

    fn step(&mut self) {
        match self.rng.u8(..16) {
            0..4 => {
                let x = self.take();
                let view = View::any(&mut self.rng, &x.plain.dims);
                let Value { raw, plain } = x.view(&view);
                self.keep(&format!("{view:?}"), raw, plain);
            }
            4..6 => {
                let dims = self.pick().plain.dims.clone();
                let Term(chain, plain) = self.any_chain(&dims);
                self.keep("a chain", chain.eval().unwrap(), plain);
            }
            6..8 => self.reduce(),
            8..11 => self.write_region(),
            11 => self.write_whole(),
            12 => self.dot(),
            13 => self.rearrange(),
            14 => {
                let Value { raw, plain } = self.take();
                self.keep("detach", raw.detach(), plain.map(|x| Dual::constant(x.value)));
            }
            _ => {
                let dims = self.sizes();
                let x = self.input(&dims);
                self.values.push(x);
            }
        }
    }

    fn reduce(&mut self) {
        let x = self.take();
        let over = some_axes(&mut self.rng, x.raw.rank());
        let (set, len) =
            (over.iter().copied().collect::<AxisSet>(), over.iter().map(|&at| x.plain.dims[at]).product());
        if len > 0 && self.rng.u8(..4) == 0 {
            let raw = Expr::leaf(&x.raw).reduce(Reduce::Max, set).unwrap();
            return self.keep("a maximum", raw, x.plain.reduce(&over, Dual::max));
        }
        let Term(chain, plain) = self.any_chain(&x.plain.dims);
        let sums = plain.reduce(&over, Dual::sum);
        // A long sum would need a tolerance of its own.
        if (0..if self.rng.bool() { 100_usize } else { 1 }).contains(&len) {
            self.keep("a sum", chain.sum(set).unwrap(), sums);
        } else {
            let means = sums.map(|sum| sum / Dual::constant(len as f64));
            self.keep("a mean", chain.reduce(Reduce::Mean, set).unwrap(), means);
        }
    }

    /// One or two writes through one view, as `view_mut` allows. The new elements may be read from the target.
    fn write_region(&mut self) {
        let at = self.rng.usize(..self.values.len());
        let target = &mut self.values[at];
        target.raw.make_writable().unwrap();
        let mut numbers = 0..;
        let mut places = Plain::from_fn(&target.plain.dims, |_| numbers.next().unwrap());
        let mut part = target.raw.detach();
        for _ in 0..self.rng.usize(..3) {
            let view = View::narrowing(&mut self.rng, &places.dims);
            (part, places) = (view.of(&part), view.of_plain(&places));
        }
        let region = *part.into_array().layout();
        for _ in 0..self.rng.usize(1..3) {
            let (Term(chain, new), op) = (self.any_chain(&places.dims), ARITHMETIC.get(self.rng.usize(..5)));
            let Value { mut raw, mut plain } = self.values.remove(at);
            raw.write(&region, op.map(|op| op.0), chain).unwrap();
            for (&place, new) in places.elements.iter().zip(new.elements) {
                plain.elements[place] = op.map_or(new, |op| op.1(plain.elements[place], new));
            }
            self.keep("a write to a region", raw, plain);
            self.values[at..].rotate_right(1);
        }
    }

    fn write_whole(&mut self) {
        let at = self.rng.usize(..self.values.len());
        let Term(chain, new) = self.any_chain(&self.values[at].plain.dims.clone());
        let (Value { mut raw, plain }, op) = (self.values.remove(at), ARITHMETIC.get(self.rng.usize(..4)));
        raw.write_all(op.map(|op| op.0), chain).unwrap();
        self.keep("a write", raw, plain.zip(&new, |old, new| op.map_or(new, |op| op.1(old, new))));
    }

    /// A contraction with an operand that has some of a value's axes, and perhaps one more.
    fn dot(&mut self) {
        let a = self.take();
        let (rank, mut dims) = (a.raw.rank(), a.plain.dims.clone());
        dims.push(if a.raw.count() < 100 { self.rng.usize(1..6) } else { 1 });
        let (b, positions) = self.operand(&dims);
        let (left, right) =
            (|axis| (axis < rank).then_some(axis), |axis| positions.iter().position(|&at| at == axis));
        let summed = |&axis: &usize| axis < rank && dims[axis] < 100 && self.rng.u8(..3) > 0;
        let over: Vec<usize> = positions.iter().copied().filter(summed).collect();
        dims.truncate(rank + usize::from(right(rank).is_some()));
        let kept: Vec<usize> = (0..dims.len()).filter(|axis| !over.contains(axis)).collect();
        if kept.len() > 5 {
            return;
        }
        let turn = order(&mut self.rng, kept.len());
        let pairs: Vec<_> = over.iter().map(|&axis| (axis, right(axis).unwrap())).collect();
        let raw = a.raw.dot(
            &b.raw,
            &pairs,
            &Sources::new(turn.iter().map(|&at| (left(kept[at]), right(kept[at])))),
        );
        let spread = a.plain.broadcast(&dims, &(0..rank).collect::<Vec<_>>());
        let sums = spread.zip(&b.plain.broadcast(&dims, &positions), |a, b| a * b).reduce(&over, Dual::sum);
        self.keep("a product", raw.unwrap(), View::Permute(turn).of_plain(&sums));
    }

    /// The copies that move elements along an axis.
    fn rearrange(&mut self) {
        let Value { raw, plain } = self.take();
        let Some(axis) = self.rng.choice(0..raw.rank()) else { return };
        let len = plain.dims[axis];
        let (what, raw, from): (_, _, Vec<usize>) = match self.rng.u8(..3) {
            0 => ("flip", raw.flip(axis), (0..len).rev().collect()),
            1 => {
                let cut = self.rng.usize(..=len.min(3));
                let parts = [raw.slice(axis, len - cut, cut, 1), raw];
                ("concat", Raw::concat(&parts, axis), (len - cut..len).chain(0..len).collect())
            }
            _ => {
                let from: Vec<usize> =
                    (0..len.min(self.rng.usize(..9))).map(|_| self.rng.usize(..len)).collect();
                let ids = Array::from_vec(&[from.len()], from.iter().map(|&at| at as i64).collect()).unwrap();
                ("take", raw.take_list(axis, &ids.to(place()).unwrap().into()), from)
            }
        };
        let mut dims = plain.dims.clone();
        dims[axis] = from.len();
        self.keep(what, raw.unwrap(), plain.rearranged(&dims, |at| at[axis] = from[at[axis]]));
    }

    /// Compares the gradient of a weighted sum of all values, and returns whether it had one that is not zero.
    fn finish(mut self) -> bool {
        let (mut loss, mut terms) = (Expr::leaf(&self.constants(&[]).raw), Vec::new());
        for Value { raw, plain } in std::mem::take(&mut self.values) {
            assert_eq!(
                read(&raw),
                plain.elements.iter().map(|x| x.value).collect::<Vec<_>>(),
                "a value changed"
            );
            let weights = self.constants(&plain.dims);
            terms.extend(plain.zip(&weights.plain, |x, weight| x * weight).elements.iter().map(|x| x.slope));
            let weighted = Expr::leaf(&raw) * Expr::leaf(&weights.raw);
            loss = loss + Expr::leaf(&weighted.sum(AxisSet::all(raw.rank())).unwrap());
        }
        let (loss, want) = (loss.eval().unwrap(), terms.iter().sum::<f64>());
        let grads = if loss.is_tracked() { loss.backward().unwrap() } else { Default::default() };
        let mut got = 0.0;
        for Value { raw, plain } in &self.marked {
            let Ok(gradient) = grads.get(raw) else { continue };
            assert_eq!((gradient.dims(), gradient.dtype()), (raw.dims(), raw.dtype()));
            got += read(&gradient).iter().zip(&plain.elements).map(|(g, x)| g * x.slope).sum::<f64>();
        }
        let allowed = self.tolerance * (1.0 + terms.iter().map(|term| term.abs()).sum::<f64>());
        assert!((got - want).abs() <= allowed, "the slope of the loss is {got}, not {want}");
        want != 0.0
    }
}

#[test]
fn random_programs_match_plain_loops() {
    for_each_seed("0..1000", |seed| {
        let mut run = Run::new(seed);
        run.steps();
        run.finish()
    });
}

/// `run` returns whether its program had a derivative that is not zero.
fn for_each_seed(usual: &str, run: fn(u64) -> bool) {
    let seeds = std::env::var("SHAPEWISE_PROGRAMS").unwrap_or_else(|_| usual.into());
    let (start, end) = seeds.split_once("..").expect("SHAPEWISE_PROGRAMS is a range, such as 0..1000");
    let outcomes: Vec<_> = (start.parse().unwrap()..end.parse().unwrap())
        .map(|seed| (seed, std::panic::catch_unwind(|| run(seed))))
        .collect();
    let failed: Vec<u64> =
        outcomes.iter().filter(|(_, outcome)| outcome.is_err()).map(|(seed, _)| *seed).collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    let sloped = outcomes.iter().filter(|(_, outcome)| matches!(outcome, Ok(true))).count();
    println!("{} programs, {sloped} of them with a gradient", outcomes.len());
    assert!(sloped >= outcomes.len() / 10 * 4, "too few programs have a gradient to compare");
}
