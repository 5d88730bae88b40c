//! Gives each process its part of a fixture's arrays, and gathers the results.

use crate::fixtures::{Data, weights};
use shapewise::prelude::*;

type Scalar = Tensor<(), f64>;

pub trait Tested: Element {
    const KIND: &'static str;
    fn of(value: f64) -> Self;
}

macro_rules! tested {
    ($($E:ty: $kind:literal, $of:expr;)*) => {$(
        impl Tested for $E {
            const KIND: &'static str = $kind;
            fn of(value: f64) -> Self {
                $of(value)
            }
        }
    )*};
}
tested! {
    f64: "float", f64::from;
    f32: "float", |value| value as f32;
    i64: "int", |value| value as i64;
    i32: "int", |value| value as i32;
    bool: "bool", |value| value != 0.0;
}

/// A shape of up to five axes.
pub trait Loaded: Shape {
    fn load(data: &Data) -> Tensor<Self, f64>;
    /// These values, cut as `x` is.
    fn like(x: &Tensor<Self, f64>, values: Vec<f64>) -> Tensor<Self, f64>;
    fn whole_sizes(x: &Tensor<Self, f64>) -> Vec<usize>;
}

macro_rules! loaded {
    ($([$($A:ident $at:literal),*])*) => {$(
        #[allow(unused_variables, reason = "a scalar has no axes")]
        impl<$($A: Axis),*> Loaded for ($($A,)*) {
            fn load(data: &Data) -> Tensor<Self, f64> {
                Tensor::from_slice(($($A::of(data.sizes[$at]),)*), &data.values).unwrap()
            }
            fn like(x: &Tensor<Self, f64>, values: Vec<f64>) -> Tensor<Self, f64> {
                Tensor::from_vec(($(x.axis($A::AXIS),)*), values).unwrap()
            }
            fn whole_sizes(x: &Tensor<Self, f64>) -> Vec<usize> {
                vec![$(x.len($A::AXIS)),*]
            }
        }
    )*};
}
loaded!([] [A 0] [A 0, B 1] [A 0, B 1, C 2] [A 0, B 1, C 2, D 3] [A 0, B 1, C 2, D 3, F 4]);

fn unload<S: Loaded>(x: &Tensor<S, f64>) -> Data {
    let values = x.detach().parameters()[0].flat::<f64>().unwrap().to_vec();
    Data { kind: "float", sizes: S::whole_sizes(x), values }
}

pub fn number(x: &Scalar) -> Data {
    Data { kind: "float", sizes: Vec::new(), values: vec![x.item()] }
}

/// A marked input.
struct Leaf {
    gradient: Box<dyn Fn(&Gradients) -> Data>,
    /// A loss's slope along a fixed direction, from `grad`.
    slope: Box<dyn Fn(&Scalar) -> Scalar>,
}

/// One run of a record.
pub struct Call<'a> {
    inputs: std::slice::Iter<'a, Data>,
    leaves: Vec<Leaf>,
    order: Order,
}

/// Which derivatives a run takes.
pub enum Order {
    First,
    Second,
    /// The inputs are moved this far along a fixed direction, and the outcome has a loss.
    Moved(Scalar),
}

pub struct Outcome {
    pub result: Data,
    pub gradients: Vec<Data>,
    /// The slope of a loss that is not linear, and the gradients of that slope.
    pub higher: Vec<Data>,
    pub loss: Option<Scalar>,
}

impl<'a> Call<'a> {
    pub fn new(inputs: &'a [Data], order: Order) -> Self {
        Self { inputs: inputs.iter(), leaves: Vec::new(), order }
    }

    /// The next input.
    pub fn input<S: Loaded, E: Tested>(&mut self) -> Tensor<S, E> {
        let data = self.inputs.next().expect("the fixture has too few inputs");
        self.marked::<S>(data).cast()
    }

    fn marked<S: Loaded>(&mut self, data: &Data) -> Tensor<S, f64> {
        let x = S::load(data);
        if data.kind != "float" {
            return x;
        }
        let direction = S::load(&weights(&data.sizes));
        if let Order::Moved(shift) = &self.order {
            return x + direction * shift;
        }
        let x = x.requires_grad();
        let (leaf, again) = (x.clone(), x.clone());
        self.leaves.push(Leaf {
            gradient: Box::new(move |gradients| {
                unload(&gradients.try_of(&leaf).unwrap_or_else(|_| leaf.zeros_like()))
            }),
            slope: Box::new(move |loss| (loss.grad(&again) * &direction).sum_all()),
        });
        x
    }

    pub fn finish<S: Loaded, E: Tested>(self, operation: impl Fn() -> Tensor<S, E>) -> Outcome {
        self.outcome(&|| operation().cast())
    }

    fn outcome<S: Loaded>(self, operation: &dyn Fn() -> Tensor<S, f64>) -> Outcome {
        let (y, plain) = (operation(), unload(&no_grad(operation)));
        let mut outcome =
            Outcome { result: unload(&y), gradients: Vec::new(), higher: vec![plain], loss: None };
        if y.is_tracked() {
            let weights = S::like(&y, weights(&outcome.result.sizes).values);
            let loss = (y * &weights).sum_all();
            if let Order::Moved(_) = self.order {
                return Outcome { loss: Some(loss), ..outcome };
            }
            outcome.gradients = self.gradients(&loss);
            if let Order::First = self.order {
                return outcome;
            }
            // It bends after the sum too, so that a tracked gradient reaches the operation from all processes together.
            let bowl = (operation().square() * weights).sum_all().asinh();
            let slope = self.leaves.iter().map(|leaf| (leaf.slope)(&bowl)).reduce(|a, b| a + b).unwrap();
            outcome.higher.push(number(&slope));
            outcome.higher.extend(self.gradients(&slope));
        }
        outcome
    }

    fn gradients(&self, loss: &Scalar) -> Vec<Data> {
        let gradients = loss.backward();
        self.leaves.iter().map(|leaf| (leaf.gradient)(&gradients)).collect()
    }
}
