//! What the layers over whole sequences share. Methods with shape rules stand outside the macro, in each layer's own
//! file, since a compile error would otherwise quote it.

use super::rules::Ways;
use super::stack::Stack;
use super::weights::StackWeights;
use super::{Below, Gru, GruCell, Lstm, LstmCell};
use crate::named::{Named, fail};
use crate::nn::Dropout;
use crate::{Axis, Float, Rng};
use shapewise_kernels::Cell;
use std::marker::PhantomData;

macro_rules! layer {
    ($Name:ident, $Cell:ident) => {
        impl<In: Axis, Hidden: Axis, T: Axis, W> $Name<In, Hidden, T, W> {
            #[track_caller]
            pub(super) fn made(sizes: [usize; 2], cells: [usize; 2], rng: &mut Rng) -> Self {
                let weights = StackWeights::new(stringify!($Name), Cell::$Name, sizes, cells, rng);
                Self { weights, dropout: Dropout::new(0.0), axes: PhantomData }
            }
        }

        impl<In: Axis, Hidden: Axis, T: Axis, W: Ways, E: Float> $Name<In, Hidden, T, W, E> {
            /// In training, drops the outputs of each layer but the last with this probability. So it does nothing to a
            /// single layer.
            ///
            /// # Panics
            ///
            /// If that is not between 0 and 1.
            #[must_use]
            #[track_caller]
            pub fn dropout(self, probability: f64) -> Self {
                if !(0.0..=1.0).contains(&probability) {
                    fail(
                        stringify!($Name),
                        format_args!("`dropout` lies between 0 and 1, not at {probability}"),
                    );
                }
                Self { dropout: Dropout::new(probability), ..self }
            }

            /// The layer with no biases.
            #[must_use]
            pub fn without_bias(mut self) -> Self {
                self.weights.drop_biases();
                self
            }

            /// A layer of another element type, with parameters of its own.
            #[must_use]
            #[track_caller]
            pub fn cast<F: Float>(&self) -> $Name<In, Hidden, T, W, F> {
                $Name { weights: self.weights.cast(), dropout: self.dropout, axes: PhantomData }
            }

            /// The number of layers.
            #[must_use]
            pub fn layer_count(&self) -> usize {
                self.weights.layers()
            }

            /// The cell of layer 0, which gives its weights. They are the parameters themselves. Direction 0 is forwards.
            ///
            /// # Panics
            ///
            /// If there is no such direction.
            #[must_use]
            #[track_caller]
            pub fn first_cell(&self, direction: usize) -> $Cell<In, Hidden, E> {
                $Cell { weights: self.weights.first(direction) }
            }

            /// As [`first_cell`](Self::first_cell), for a layer from 1 on.
            ///
            /// # Panics
            ///
            /// If there is no such layer or direction.
            #[must_use]
            #[track_caller]
            pub fn later_cell(&self, layer: usize, direction: usize) -> $Cell<Below, Hidden, E> {
                $Cell { weights: self.weights.later(layer, direction) }
            }

            #[track_caller]
            pub(super) fn stack<'a>(&'a self, x: Named<'a>) -> Stack<'a> {
                let maps = self.weights.maps();
                let (weight, time) = (maps[0][0].0, x.sizes().sized_at(x.op, T::INFO, None));
                let features = x.input::<In>(weight.dims()[1], weight);
                let others = (0..x.axes.len()).filter(|&at| at != time && at != features);
                let order = [time].into_iter().chain(others).chain([features]).collect();
                Stack { cell: Cell::$Name, maps, ways: self.weights.ways(), dropout: self.dropout, x, order }
            }
        }
    };
}
layer!(Lstm, LstmCell);
layer!(Gru, GruCell);
