//! Gives a record its inputs from a file, and turns its call into a job that can be repeated.

use std::hint::black_box;

use shapewise::Archive;
use shapewise::prelude::*;

/// An element type, with what the table and the sweep need of it.
pub trait Tested: Element {
    const KIND: &'static str = "";
    fn of(value: f64) -> Self;

    /// Marks a floating-point tensor, and says whether it did.
    fn mark<S: Shape>(_: &mut Tensor<S, Self>) -> bool {
        false
    }

    /// Runs the backward pass from `result`, whose own gradient is given.
    fn pull<S: Shape>(_result: &Tensor<S, Self>, _gradient: Tensor<S, Self>) -> Gradients {
        unreachable!("only floating-point results are tracked")
    }
}

macro_rules! tested {
    (floats $($F:ty: $float_of:expr),*; others $($E:ty: $of:expr),*) => {
        $(impl Tested for $F {
            fn of(value: f64) -> Self {
                $float_of(value)
            }
            fn mark<S: Shape>(x: &mut Tensor<S, Self>) -> bool {
                *x = x.clone().requires_grad();
                true
            }
            fn pull<S: Shape>(result: &Tensor<S, Self>, gradient: Tensor<S, Self>) -> Gradients {
                result.new_zeros(()).with_gradient(result, move |_| gradient).backward()
            }
        })*
        $(impl Tested for $E {
            fn of(value: f64) -> Self {
                $of(value)
            }
        })*
    };
}
tested! {
    floats f64: f64::from, f32: |x| x as f32, f16: f16::from_f64, bf16: bf16::from_f64;
    others i64: |x| x as i64, i32: |x| x as i32, u8: |x| x as u8, bool: |x| x != 0.0
}

/// A shape of up to four axes.
pub trait Loaded: Shape {
    /// The tensor that is stored with its axes in reverse.
    fn reversed<E: Element>(file: &Archive, name: &str) -> Tensor<Self, E>;
}

macro_rules! loaded {
    ($([$($A:ident)*] [$($R:ident)*])*) => {$(
        impl<$($A: Axis),*> Loaded for ($($A,)*) {
            fn reversed<E: Element>(file: &Archive, name: &str) -> Tensor<Self, E> {
                load::<($($R,)*), E>(file, name).reorder(($($A::AXIS,)*))
            }
        }
    )*};
}
loaded!([A] [A] [A B] [B A] [A B C] [C B A] [A B C D] [D C B A] [A B C D F] [F D C B A]);

fn load<S: Shape, E: Element>(file: &Archive, name: &str) -> Tensor<S, E> {
    file.get(name).unwrap_or_else(|why| panic!("{why}"))
}

/// Whether a result is row-major, and some of its elements, evenly spaced.
pub struct Sample {
    pub is_contiguous: bool,
    pub values: Vec<f64>,
}

/// Where a job leaves a sample of each result, if they are wanted.
pub type Samples<'a> = Option<&'a mut Vec<Sample>>;

#[inline(never)]
fn sample<S: Shape, E: Element>(x: &Tensor<S, E>, samples: &mut Vec<Sample>) {
    let values = x.detach().cast::<f64>().to_vec();
    let values = values.iter().copied().step_by((values.len() / 200) | 1).collect();
    samples.push(Sample { is_contiguous: x.is_contiguous(), values });
}

/// One call of a record. Its results are the operation's, or the gradient of each floating-point input.
pub type Outcome = Box<dyn Fn(Samples<'_>)>;

/// Reads one input's gradient.
type Leaf = Box<dyn Fn(&Gradients, Samples<'_>)>;

/// What a record takes its inputs from. The file names them by position, and has an `upstream` for a backward pass.
pub struct Call<'a> {
    file: &'a Archive,
    reversed: bool,
    backward: bool,
    inputs: usize,
    leaves: Vec<Leaf>,
}

impl<'a> Call<'a> {
    pub fn new(file: &'a Archive, reversed: bool, backward: bool) -> Self {
        Self { file, reversed, backward, inputs: 0, leaves: Vec::new() }
    }

    /// The next input.
    #[inline(never)]
    pub fn input<S: Loaded, E: Tested>(&mut self) -> Tensor<S, E> {
        let name = self.inputs.to_string();
        self.inputs += 1;
        let mut x = if self.reversed { S::reversed(self.file, &name) } else { load(self.file, &name) };
        if self.backward && E::mark(&mut x) {
            let leaf = x.clone();
            self.leaves.push(Box::new(move |gradients, samples| keep(gradients.of(&leaf), samples)));
        }
        x
    }

    pub fn finish<S: Shape, E: Tested>(self, operation: impl Fn() -> Tensor<S, E> + 'static) -> Outcome {
        self.job(Box::new(operation))
    }

    /// This is compiled once for each type of result, and not for each record.
    #[inline(never)]
    fn job<S: Shape, E: Tested>(self, operation: Box<dyn Fn() -> Tensor<S, E>>) -> Outcome {
        if !self.backward {
            return Box::new(move |samples| keep(operation(), samples));
        }
        let (upstream, leaves) = (load::<S, E>(self.file, "upstream"), self.leaves);
        Box::new(move |mut samples| {
            let gradients = E::pull(&operation(), upstream.clone());
            leaves.iter().for_each(|leaf| leaf(&gradients, samples.as_deref_mut()));
        })
    }
}

fn keep<S: Shape, E: Element>(result: Tensor<S, E>, samples: Samples<'_>) {
    if let Some(samples) = samples {
        sample(&result, samples);
    }
    drop(black_box(result));
}
