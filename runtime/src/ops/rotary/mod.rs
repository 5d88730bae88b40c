//! Rotary positions.

mod op;
pub(crate) mod rules;
pub(crate) mod settings;

use crate::autograd::Raw;
use crate::named::Named;
use crate::ops::index::rules::Indices;
use crate::shape::axis::Axes;
use crate::tensor::device::SameDevice;
use crate::tensor::rules::MixesAxis;
use crate::{Float, Placement, Shape, Tensor};
use op::Pairing;
use rules::PlacedBy;
use settings::{RotarySettings, Speeds};
use shapewise_kernels::{AxisSet, Dims};

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// Rotary position embedding: takes the `features` in pairs, as points of a plane, and turns each point by its
    /// position times the pair's frequency. A product of a query and a key then depends only on how far apart they are.
    ///
    /// `positions` holds integers, and has any of the other axes: `x.index(T) + start` follows a cache, and each sample
    /// may have its own. The angles are found in `f64`, so they are as precise far into a sequence as at its start.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { H = 1, T, Dh = 2 }
    /// let q = tensor!([H, T, Dh] = [[[1.0, 0.0], [1.0, 0.0]]]);
    /// let turned: Tensor![H, T, Dh] = tensor!(q.rotary(Dh, q.index(T), RotarySettings::new()));
    /// assert_close!(turned, tensor!([H, T, Dh] = [[[1.0, 0.0], [{ 1f32.cos() }, { 1f32.sin() }]]]));
    /// ```
    ///
    /// # Panics
    ///
    /// If the features to turn are odd in number or more than there are, or the frequencies are not one to a pair.
    #[doc(alias = "rope", alias = "apply_rotary_pos_emb", alias = "rotary_embedding")]
    #[track_caller]
    pub fn rotary<A, R: Shape, At, PositionsAt>(
        &self,
        features: A,
        positions: &Tensor<R, impl Indices<At>, impl SameDevice<D>>,
        settings: RotarySettings<'_>,
    ) -> Self
    where
        Self: MixesAxis<A, At> + PlacedBy<R, At, PositionsAt>,
    {
        let x = self.named("rotary");
        x.gives(x.rotary(Axes::of(features), positions.named(x.op), settings))
    }
}

impl Named<'_> {
    #[track_caller]
    fn rotary(self, features: Axes, positions: Named<'_>, settings: RotarySettings<'_>) -> Raw {
        let (axis, sizes) = (self.position(features), self.sizes());
        self.meet(positions, AxisSet::EMPTY);
        let (name, len) = (self.axes[axis], self.raw.dims()[axis]);
        let turned = settings.features.unwrap_or(len);
        if settings.features.is_none() && !len.is_multiple_of(2) {
            self.fail(format_args!(
                "features turn in pairs, but axis `{name}` has an odd size in {sizes}: say how many turn, with `features`"
            ));
        }
        if turned > len || !turned.is_multiple_of(2) {
            self.fail(format_args!(
                "cannot turn {turned} features of axis `{name}` in {sizes}: `features` must be even, and at most its size"
            ));
        }
        let (pairs, RotarySettings { interleaved, speeds, .. }) = (turned / 2, settings);
        if let Speeds::Given(given) = speeds
            && given.len() != pairs
        {
            self.fail(format_args!(
                "there are {} `frequencies` for the {pairs} pairs that turn on axis `{name}` in {sizes}",
                given.len()
            ));
        }
        let places: Dims = positions.axes.iter().map(|&axis| sizes.at(axis)).collect();
        self.check(self.raw.rotary(axis, positions.raw, &places, Pairing { pairs, interleaved, speeds }))
    }
}
