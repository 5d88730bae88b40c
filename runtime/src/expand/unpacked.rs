//! Packed weights that are taken for a tensor.
//!
//! They dereference to one with no shape, whose stand-ins would speak of a generic axis. These come first.

use super::refused;
use crate::Packed;

#[diagnostic::on_unimplemented(
    message = "packed weights are no tensor, and have only `dot` and `take` of its operations",
    label = "`{Self}` has no views and no arithmetic",
    note = "`unpack` them into a tensor first",
    note = "error index: packed-axis"
)]
pub trait IsTensor<Out> {}

macro_rules! stand_ins {
    ($arguments:tt: $($method:ident)*) => { $(stand_ins!(@ $arguments $method);)* };
    (@ ($($A:ident)*) $method:ident) => {
        #[doc(hidden)]
        fn $method<Out, $($A),*>(&self $(, _: $A)*) -> Out where Self: IsTensor<Out> {
            refused()
        }
    };
}

#[doc(hidden)]
pub trait Unpacked {
    stand_ins!((): abs cast contiguous describe detach exp is_finite is_nan item iter mean_all relu requires_grad);
    stand_ins!((): sizes sqrt square sum_all tanh to_vec);
    stand_ins!((A): argmax argmin axis expand max mean min norm pow reorder softmax std sum twin var);
    stand_ins!((A B): clamp concat merge rename select slice split swap top_k);
}
impl<Out, In> Unpacked for Packed<Out, In> {}
