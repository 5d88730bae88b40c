//! The shape rules that many operations share, one trait each. With those in the folders of `ops`, they are the only statement of the rules: the macro has no checker of its own.
//!
//! Every `I` or `J` parameter is a position that the compiler infers. Inference also works on generic axes, so
//! users' functions need no where-clauses.
//!
//! A signature shows none of this. It has one bound for each argument that can be wrong, which is a trait on the page
//! `shapewise::rules`, and that trait's one impl lists the checks. Their positions go into one parameter, `At`, as
//! `(name, found, the rest)`, so that the checks of later arguments can wait for it: see [`Settled`].
//!
//! The impl has `cfg(not(doc))`, since rustdoc would list it, hidden or not, on the page of every type.
//!
//! One mistake gives one error if a rule follows three habits:
//!
//! 1. Its result is an inferred parameter. As a projection in the return type, or in an impl's header, it would fail
//!    a second time on another span.
//! 2. Each later check waits, through `After` or `Shape::Then`, for a parameter that only the earlier one can infer,
//!    such as its position. The result will not do: an annotation can supply that.
//! 3. A check's blanket impl has `do_not_recommend`, so that the check's own message is the one shown. A rule of several
//!    checks has none, and is a trait of the tensor: where a rule and its failed check have the same `Self`, rustc shows
//!    the rule's message.
//!
//! rustc blames the argument whose type is the method's first parameter to appear in the bound, and failing that the
//! receiver, which in a chain may be lines away. So a rule's first parameter is its axis argument.
//!
//! A bound that infers nothing can still be waited for, through a [`prerequisite`].

mod align;
mod arguments;
mod edit;
mod lookup;
mod prerequisite;
mod signature;
mod sizes;
mod union;

pub use align::{ByRank, Covers, EqualOrScalar, IsScalar, NoStretch, Reorder, SameAxes, UnlessStretched};
pub use arguments::{
    AllSizes, GivesAxes, GivesAxis, GivesMatrix, GivesShape, MayMix, NamesAxes, NamesAxesToMix, NamesAxis,
    NamesAxisToMix, TwoAxes,
};
pub use edit::{Becomes, Drops, Extends, Folds, Merge, Replace, Unfolds};
pub use lookup::{AllFound, At, Has, Without};
pub(crate) use prerequisite::prerequisite;
pub use prerequisite::{Decoy, Never};
pub(crate) use signature::sealed;
pub use signature::{HasShape, Seal, Settled, TakesAxes, TakesAxis};
pub use sizes::{HasPart, HasSizes, Joins, Resizable, SameSize, Splits, Squeezable, Unsqueezable};
pub use union::{Combines, UnionIs};
