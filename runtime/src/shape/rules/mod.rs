//! The shape rules that many operations share, one trait each. With those in the folders of `ops`, they are the only statement of the rules: the macro has no checker of its own.
//!
//! Every `I` or `J` parameter is a position that the compiler infers. Inference also works on generic axes, so
//! users' functions need no where-clauses.
//!
//! One mistake gives one error if a method follows three habits:
//!
//! 1. Its result is an inferred parameter. As a projection in the return type, or in an impl's header, it would fail
//!    a second time on another span.
//! 2. Each later check waits, through `After` or `Shape::Then`, for a parameter that only the earlier one can infer,
//!    such as its position. The result will not do: an annotation can supply that.
//! 3. The rule's blanket impl has `do_not_recommend`, so that the rule's own message is the one shown.
//!
//! rustc blames the argument whose type is the method's first parameter to appear in the bound, and failing that the
//! receiver, which in a chain may be lines away. So a rule starts with its axis argument: `After<A, S>: Replace<..>`.
//!
//! A bound that infers nothing can still be waited for, through a [`prerequisite`].

mod align;
mod edit;
mod lookup;
mod prerequisite;
mod sizes;
mod union;

pub use align::{ByRank, Covers, EqualOrScalar, IsScalar, NoStretch, Reorder, UnlessStretched};
pub use edit::{Becomes, Drops, Extends, Folds, Merge, Replace, Unfolds};
pub use lookup::{AllFound, At, Has, Without};
pub(crate) use prerequisite::prerequisite;
pub use prerequisite::{Decoy, Never};
pub use sizes::{HasPart, HasSizes, Joins, Resizable, SameSize, Splits, Squeezable, Unsqueezable};
pub use union::UnionIs;
