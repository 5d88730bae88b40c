//! Turns a fixture's arrays into typed tensors in a chosen layout, and a result back into an array.

use crate::DEVICE;
use crate::fixtures::{Data, weights};
use shapewise::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Contiguous,
    /// The last axis is the slowest in memory.
    Permuted,
    /// The elements start past the beginning of their storage.
    Offset,
    /// Along every axis, only each second element belongs to the tensor.
    Stepped,
    /// The first axis has stride 0; the elements must be equal along it.
    Repeated,
    /// Likewise the last axis.
    RepeatedLast,
}

/// An element type, with what the tests need of it.
pub trait Tested: Element {
    const KIND: &'static str;
    fn of(value: f64) -> Self;
    fn value(self) -> f64;

    /// Marks a floating-point tensor.
    fn mark<S: Shape>(_: &mut Tensor<S, Self>) {}

    /// Runs the backward pass from `result`, whose own gradient is given.
    fn pull<S: Shape>(_result: &Tensor<S, Self>, _gradient: Tensor<S, Self>) -> Gradients {
        unreachable!("only floating-point results are tracked")
    }

    /// `loss.grad(x)`.
    fn slope<S: Shape>(_loss: &Scalar, _x: &Tensor<S, Self>) -> Tensor<S, f64> {
        unreachable!("only floating-point inputs are marked")
    }
}

macro_rules! floats {
    ($($E:ty: $of:expr),*) => {$(
        impl Tested for $E {
            const KIND: &'static str = "float";
            fn of(value: f64) -> Self {
                $of(value)
            }
            fn value(self) -> f64 {
                self.into()
            }
            fn mark<S: Shape>(x: &mut Tensor<S, Self>) {
                *x = x.clone().requires_grad();
            }
            fn pull<S: Shape>(result: &Tensor<S, Self>, gradient: Tensor<S, Self>) -> Gradients {
                // This hands the gradient over in its layout, where a product with it would copy it.
                result.new_zeros(()).with_gradient(result, move |_| gradient).backward()
            }
            fn slope<S: Shape>(loss: &Scalar, x: &Tensor<S, Self>) -> Tensor<S, f64> {
                loss.grad(x).cast()
            }
        }
    )*};
}
floats!(f64: f64::from, f32: |value| value as f32, f16: f16::from_f64, bf16: bf16::from_f64);

macro_rules! others {
    ($($E:ty: $kind:literal, $of:expr),*) => {$(
        impl Tested for $E {
            const KIND: &'static str = $kind;
            fn of(value: f64) -> Self {
                $of(value)
            }
            fn value(self) -> f64 {
                i64::from(self) as f64
            }
        }
    )*};
}
others!(i32: "int", |value| value as i32, i64: "int", |value| value as i64, u8: "byte", |value| value as u8, bool: "bool", |value| value != 0.0);

axes! { P, Q, R, S, U }

/// The sizes and the elements of the storage that `layout` views. What lies outside the view is poison.
fn storage(data: &Data, layout: Layout) -> ([usize; 5], Vec<f64>) {
    let (rank, mut sizes) = (data.sizes.len(), [1; 5]);
    sizes[..rank].copy_from_slice(&data.sizes);
    let place = |mut at: [usize; 5], are_sizes: bool| {
        match layout {
            Layout::Contiguous => {}
            Layout::Permuted => at.reverse(),
            Layout::Offset => at[0] += 1,
            Layout::Stepped => at = at.map(|at| 2 * at),
            Layout::Repeated => at[0] = are_sizes.into(),
            Layout::RepeatedLast => at[rank.max(1) - 1] = are_sizes.into(),
        }
        at
    };
    let stored = place(sizes, true);
    let mut elements = vec![if data.kind == "float" { f64::NAN } else { 99.0 }; stored.iter().product()];
    for (mut flat, &value) in data.values.iter().enumerate() {
        let mut at = [0; 5];
        for (at, size) in at.iter_mut().zip(sizes).rev() {
            (*at, flat) = (flat % size, flat / size);
        }
        elements[place(at, false).iter().zip(stored).fold(0, |flat, (at, size)| flat * size + at)] = value;
    }
    (stored, elements)
}

/// `data` with size-1 axes added to make five. Only the library's views shape it.
fn view<E: Tested>(data: &Data, layout: Layout) -> Tensor![P, Q, R, S, U; E] {
    assert_eq!(data.kind, E::KIND, "the record and its fixture differ in an input's element type");
    let ([p, q, r, s, u], elements) = storage(data, layout);
    let elements = elements.into_iter().map(E::of).collect();
    let x =
        Tensor::from_vec((P::of(p), Q::of(q), R::of(r), S::of(s), U::of(u)), elements).unwrap().to(&*DEVICE);
    let repeated = if layout == Layout::Repeated { 0 } else { data.sizes.len().max(1) - 1 };
    let len = data.sizes.get(repeated).copied().unwrap_or(1);
    match (layout, repeated) {
        (Layout::Contiguous, _) => x,
        (Layout::Permuted, _) => {
            axes! { W, X }
            let turned = x.rename(P, W).rename(Q, X).rename(S, Q).rename(U, P);
            turned.rename(W, U).rename(X, S).reorder((P, Q, R, S, U))
        }
        (Layout::Offset, _) => x.slice(P, 1..),
        (Layout::Stepped, _) => x.step_by(P, 2).step_by(Q, 2).step_by(R, 2).step_by(S, 2).step_by(U, 2),
        (_, 0) => x.select(P, 0).expand(P::of(len)),
        (_, 1) => x.select(Q, 0).expand(Q::of(len)).reorder((P, Q, R, S, U)),
        (_, 2) => x.select(R, 0).expand(R::of(len)).reorder((P, Q, R, S, U)),
        (_, 3) => x.select(S, 0).expand(S::of(len)).reorder((P, Q, R, S, U)),
        _ => x.select(U, 0).expand(U::of(len)).reorder((P, Q, R, S, U)),
    }
}

/// A shape of up to five axes.
pub trait Loaded: Shape {
    fn load<E: Tested>(data: &Data, layout: Layout) -> Tensor<Self, E>;
}

macro_rules! loaded {
    ($([$($A:ident $own:ident),*] [$($spare:ident)*])*) => {$(
        impl<$($A: Axis),*> Loaded for ($($A,)*) {
            fn load<E: Tested>(data: &Data, layout: Layout) -> Tensor<Self, E> {
                assert_eq!(data.sizes.len(), Self::RANK, "the record and its fixture differ in rank");
                view(data, layout)$(.select($spare, 0))*$(.rename($own, $A::AXIS))*
            }
        }
    )*};
}
loaded!([] [P Q R S U] [A P] [Q R S U] [A P, B Q] [R S U] [A P, B Q, C R] [S U] [A P, B Q, C R, D S] [U]);
loaded!([A P, B Q, C R, D S, F U] []);

fn unload<S: Shape, E: Tested>(x: &Tensor<S, E>) -> Data {
    assert_eq!(x.device(), *DEVICE);
    Data { kind: E::KIND, sizes: x.sizes().to_vec(), values: x.to_vec().into_iter().map(E::value).collect() }
}

pub type Scalar = Tensor<(), f64>;

/// A marked input.
pub struct Leaf {
    pub gradient: Box<dyn Fn(&Gradients) -> Data>,
    /// A loss's slope along the input's [`direction`], from `grad`.
    pub slope: Box<dyn Fn(&Scalar) -> Scalar>,
}

/// The way in which the input at this position is moved, for a directional derivative. It is exact in every type.
pub fn direction(input: usize, like: &Data) -> Data {
    let values = (0..like.values.len()).map(|at| ((at * at + 5 * at + 7 * input) % 13) as f64 / 8.0 - 0.6875);
    Data { values: values.collect(), ..like.clone() }
}

/// A loss that is not linear in the result: the weighted sum of `(y - centre)² + tilt * y`.
pub struct Bowl<'a> {
    pub centre: &'a Data,
    pub tilt: f64,
}

/// One run of a record.
pub struct Call<'a> {
    inputs: std::slice::Iter<'a, Data>,
    layout: Layout,
    tracked: bool,
    leaves: Vec<Leaf>,
    /// How far each input is moved along its [`direction`].
    shift: Option<Scalar>,
    /// With this, the outcome has a loss in place of gradients.
    bowl: Option<&'a Bowl<'a>>,
    /// Which elements of the result count towards the loss; by default, all.
    kept: &'a [bool],
}

pub struct Outcome {
    pub result: Data,
    pub gradients: Vec<Data>,
    pub loss: Option<Scalar>,
    pub leaves: Vec<Leaf>,
}

impl<'a> Call<'a> {
    pub fn new(inputs: &'a [Data], layout: Layout, tracked: bool) -> Self {
        Self {
            inputs: inputs.iter(),
            layout,
            tracked,
            leaves: Vec::new(),
            shift: None,
            bowl: None,
            kept: &[],
        }
    }

    pub fn with_loss(self, bowl: &'a Bowl<'a>, shift: Option<Scalar>) -> Self {
        Self { bowl: Some(bowl), shift, ..self }
    }

    pub fn keeping(self, kept: &'a [bool]) -> Self {
        Self { kept, ..self }
    }

    /// The next input.
    pub fn input<S: Loaded, E: Tested>(&mut self) -> Tensor<S, E> {
        let data = self.inputs.next().expect("the fixture has too few inputs");
        let mut x = S::load(data, self.layout);
        if E::KIND != "float" {
            return x;
        }
        let direction = direction(self.inputs.len(), data);
        if let Some(shift) = &self.shift {
            x = (x.cast::<f64>() + S::load::<f64>(&direction, Layout::Contiguous) * shift).cast();
        }
        if self.tracked {
            E::mark(&mut x);
            let (leaf, again) = (x.clone(), x.clone());
            let slope = move |loss: &Scalar| {
                (E::slope(loss, &again) * S::load::<f64>(&direction, Layout::Contiguous)).sum_all()
            };
            self.leaves.push(Leaf {
                gradient: Box::new(move |gradients| unload(&gradients.of(&leaf))),
                slope: Box::new(slope),
            });
        }
        x
    }

    pub fn finish<S: Loaded, E: Tested>(self, operation: impl Fn() -> Tensor<S, E>) -> Outcome {
        self.outcome(&operation())
    }

    fn outcome<S: Loaded, E: Tested>(self, result: &Tensor<S, E>) -> Outcome {
        assert_eq!(self.inputs.len(), 0, "the fixture has too many inputs");
        let mut outcome =
            Outcome { result: unload(result), gradients: Vec::new(), loss: None, leaves: self.leaves };
        if let Some(Bowl { centre, tilt }) = self.bowl {
            let [centre, weights] =
                [*centre, &weights(result.sizes())].map(|data| S::load::<f64>(data, Layout::Contiguous));
            let y = result.cast::<f64>();
            outcome.loss = Some((((&y - centre).square() + y * *tilt) * weights).sum_all());
        } else if result.is_tracked() {
            let repeats = matches!(self.layout, Layout::Repeated | Layout::RepeatedLast);
            let layout = if repeats { Layout::Contiguous } else { self.layout };
            let mut weights = weights(result.sizes());
            weights.values.iter_mut().zip(self.kept).for_each(|(weight, &kept)| *weight *= f64::from(kept));
            let gradients = E::pull(result, S::load(&weights, layout));
            outcome.gradients = outcome.leaves.iter().map(|leaf| (leaf.gradient)(&gradients)).collect();
        }
        outcome
    }
}
