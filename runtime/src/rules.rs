//! The shape rules, as signatures state them.
//!
//! A method's where-clause is its rule, with one bound for each argument that can be wrong:
//!
//! ```text
//! pub fn mean<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
//! where
//!     Self: ReducesAxes<L, Out, At>,
//!     E: Float,
//! ```
//!
//! This says that the tensor has the axes `over`, that the result has the others, and that the elements are floats.
//! The same names recur in every signature:
//!
//! | Name | Stands for |
//! |---|---|
//! | `S`, `E`, `D` | the receiver's shape, elements and device |
//! | `A`, `L` | an argument that names one axis, or a list of axes |
//! | `R` | the shape of a second operand |
//! | `Out` | the shape of the result |
//! | `At`, and names that end in it | the positions at which the compiler found the axes |
//! | `Earlier`, `Checked` | what lets one check wait for another, so that one mistake gives one error |
//!
//! The compiler infers all of them, for generic axes too, so your own functions need none of these bounds:
//!
//! ```
//! # use shapewise::prelude::*;
//! fn row_means<Row: Axis, Column: Axis>(x: &Tensor![Row, Column]) -> Tensor![Row] {
//!     tensor!(x.mean(Column))
//! }
//! ```
//!
//! These traits are here to be read. Only the library implements them, and their parameters may change in any release.

pub use crate::batches::{BatchSize, CutsAlong};
pub use crate::custom::along_axis::RowOperation;
pub use crate::custom::element_wise::Zips;
pub use crate::derivatives::jacobian::PairsSamples;
pub use crate::nn::arguments::{LayerAxis, SlidingAxes, SpannedAxes};
pub use crate::nn::attention::rules::{AttendsToItselfBy, AttendsToMemoryBy, QueriesMemoryAlong};
pub use crate::nn::recurrent::rules::{LengthsFor, Unrolls};
pub use crate::nn::rules::{Caches, Feeds, FeedsEach, MasksMemory, MemoryFor, StateFor};
pub use crate::ops::attention::rules::{AttendsBy, KeysFor, QueriesAlong, ValuesFor, VisibleBy};
pub use crate::ops::convolution::rules::{
    ConvolvesAxes, FiltersWith, PoolsAxes, PoolsBy, SlidesBy, SpreadsBy, SpreadsWith,
};
pub use crate::ops::counting::rules::{FindsDistinct, GroupsAxes};
pub use crate::ops::cross::CrossesWith;
pub use crate::ops::dot::factor::Factor;
pub use crate::ops::dot::rules::ContractsWith;
pub use crate::ops::elementwise::operators::{FirstChoice, FirstOperand, NextOperand};
pub use crate::ops::fourier::rules::{
    FftFeature, FrameWindow, GivesSpectrum, MapsComplex, ReadsFrames, ReadsSpectrum,
};
pub use crate::ops::grid_sample::rules::{GridFor, SamplesAxes};
pub use crate::ops::index::rules::{
    AppendsAxis, CountsAlong, IndexedAlong, Indices, PicksWhere, TakesValues,
};
pub use crate::ops::join::rules::{BorrowsTensor, JoinsAxes, JoinsWith, StacksAlong};
pub use crate::ops::linalg::rules::{FactorsAlong, HasMatrix, InvertsAxes, SolvesFor};
pub use crate::ops::loss::rules::{
    ClassWeights, Labels, Logits, PositiveWeights, Predicts, TargetElements, Targets,
};
pub use crate::ops::packed::rules::{BlocksAlong, MultipliesBlocks, NamesRows};
pub use crate::ops::ranks::rules::SummarisesAxes;
pub use crate::ops::ranks::settings::Quantiles;
pub use crate::ops::reduce::ComparesAlong;
pub use crate::ops::repeat::rules::Repetitions;
pub use crate::ops::resize::rules::ResizesAxes;
pub use crate::ops::rotary::rules::PlacedBy;
pub use crate::ops::shard::rules::{GathersAxis, ShardsAxis};
pub use crate::ops::statistics::{Normalizes, NormalizesGroups};
pub use crate::ops::triangle::rules::HasTwoAxes;
pub use crate::ops::view::rules::{
    ExpandsBy, FoldsAround, HasSquare, KeepsDiagonal, Lifted, MergesAxes, NarrowsToPart, RenamesAxis,
    ReordersTo, SplitsAxis, SqueezesAxis, TwinsAxis, UnsqueezesAxis, WindowsAxis,
};
pub use crate::shape::rules::{
    Combines, GivesAxes, GivesAxis, GivesMatrix, GivesShape, NamesAxes, NamesAxesToMix, NamesAxis,
    NamesAxisToMix, SameAxes, Unfolds,
};
pub use crate::tensor::device::SameDevice;
pub use crate::tensor::element::{Bits, Integral, Mask, SameElement};
pub use crate::tensor::rules::{
    Broadcasts, DropsAxis, HasAxes, HasAxis, MapsAxis, MixesAxes, MixesAxis, ReducesAxes, ReducesAxis,
    ReducesSquare, ReplacesAxis, ResizesAxis,
};
