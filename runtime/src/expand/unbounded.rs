//! Tensors whose generic axis, element type or device lacks its bound, as in `fn unit<F>(x: &Tensor![B, F])`.
//!
//! Such a tensor has none of its methods, and rustc would say so at each use, in terms of our internals. These stand in
//! for them, and ask for the bound. The tensor's own method always wins where it exists.

use super::habits::Tensors;
use super::lazy::Lazy;
use super::leaf::Place;
use super::refused;
use crate::shape::After;
use crate::shape::rules::{Decoy, Never};
use crate::{Arithmetic, Element, Float, Placement, Shape, Tensor};

#[diagnostic::on_unimplemented(
    message = "`{S}` is not a shape: a generic axis needs the bound `Axis`",
    label = "this tensor has no methods until `{S}` is a tuple of axes",
    note = "write `fn f<N: Axis>(x: &Tensor![B, N])`; a whole generic shape needs the bound `Shape`",
    note = "error index: not-an-axis"
)]
pub trait Bounded<S, Checked> {}
#[diagnostic::do_not_recommend]
impl<S: Shape> Bounded<S, S> for Tensors {}
#[diagnostic::do_not_recommend]
impl<S: Never> Bounded<S, (Decoy, S)> for Tensors {}

/// The shape waits for the arguments, of which an axis with no bound has had its error, and the rest waits for the shape.
// rustc quotes the bound and the call of the macro, so each is one line.
macro_rules! stand_ins {
    ($Class:ident $arguments:tt: $($method:ident)*) => { $(stand_ins!(@ $Class $arguments $method);)* };
    (@ $Class:ident ($($A:ident)*) $method:ident) => {
        #[doc(hidden)]
        fn $method<$($A),*>(&self $(, _: $A)*) -> Out where after!(Tensors; $($A)*): Bounded<S, K>, After<K, E>: $Class, After<K, D>: Placement {
            refused()
        }
    };
}
macro_rules! after {
    ($Type:ty;) => { $Type };
    ($Type:ty; $First:ident $($Rest:ident)*) => { After<$First, after!($Type; $($Rest)*)> };
}

/// Nothing infers `Out`, so no second error follows.
#[doc(hidden)]
pub trait Unbounded<S, E, D, K, Out> {
    stand_ins!(Element (A): eq ge gt le lt ne);
    stand_ins!(Arithmetic (): abs relu sign square);
    stand_ins!(Arithmetic (A): maximum minimum);
    stand_ins!(Float (): acos asin atan ceil cos cosh erf exp exp_m1 floor gelu gelu_tanh is_finite is_nan);
    stand_ins!(Float (): ln ln_1p log2 recip round rsqrt sigmoid silu sin sinh softplus sqrt tan tanh);
    stand_ins!(Float (A): atan2 pow);
    stand_ins!(Float (): acosh asinh atanh cbrt hard_swish log10 mish nan_to_num);
    stand_ins!(Float (A): elu leaky_relu);
    stand_ins!(Float (A B): lerp);
    stand_ins!(Float (A B C): nan_to_num_with);

    stand_ins!(Element (): contiguous describe detach device element_count item iter ones_like sizes to_vec);
    stand_ins!(Element (): as_slice axis_names element_type is_contiguous is_empty is_tracked offset rank);
    stand_ins!(Element (): as_bytes strides to_bytes zeros_like);
    stand_ins!(Element (A): check_against check_sizes pin_memory shares_storage stride);
    stand_ins!(Element (): diagram evcxr_display storage_diagram);
    stand_ins!(Element (A): diagram_with);
    stand_ins!(Element (A): all any argmax argmin argsort argsort_descending axis expand flip full_like);
    stand_ins!(Element (A): index len max min new_eye new_ones new_zeros one_hot reorder sort);
    stand_ins!(Element (A): sort_descending squeeze to twin unsqueeze unstack);
    stand_ins!(Element (A B): clamp concat diagonal if_else lift merge new_full nonzero part rename roll);
    stand_ins!(Element (A B): select slice split step_by swap take top_k try_merge);
    stand_ins!(Element (A B C): join slice_as step_by_as);
    stand_ins!(Element (A): all_gather local_part shard);
    stand_ins!(Element (A B): as_shard shard_across);
    stand_ins!(Element (A B C): resize);
    stand_ins!(Float (A B C F G): grid_sample group_norm);
    stand_ins!(Element (A B C F): pad pad_with windows);
    stand_ins!(Element (A B C F G): pad_as pad_with_as);
    stand_ins!(Element (A): argcummax argcummin cummax cummin median);
    stand_ins!(Element (A B): bincount repeat_interleave searchsorted searchsorted_right take_where);
    stand_ins!(Element (A B): unique unique_counts unique_inverse);
    stand_ins!(Element (A B C): bincount_weighted repeat_interleave_as tril triu);
    stand_ins!(Arithmetic (A B C F): scatter_reduce);
    stand_ins!(Float (A B): quantile);
    stand_ins!(Arithmetic (): sum_all);
    stand_ins!(Arithmetic (A): cumprod cumsum prod remainder sum);
    stand_ins!(Arithmetic (A B): dot max_pool trace);
    stand_ins!(Arithmetic (A B C): max_pool_as scatter_add);
    stand_ins!(Float (): backward mean_all);
    stand_ins!(Float (A): bce_with_logits bce_with_logits_each l1 log_softmax logsumexp map_elements mean);
    stand_ins!(Float (A): mse norm rand_like randn_like softmax map_gradient);
    stand_ins!(Float (A B): with_gradient with_vjp);
    stand_ins!(Float (A B): bce_with_logits_with bce_with_logits_each_with);
    stand_ins!(Float (A B): kl_div kl_div_each);
    stand_ins!(Float (A B C): cross_entropy_with cross_entropy_each_with fft ifft irfft rfft);
    stand_ins!(Float (A B C F): fft_with ifft_with irfft_with rfft_with);
    stand_ins!(Float (A B C F G): istft stft);
    stand_ins!(Float (A B): avg_pool categorical cholesky cross_entropy cross_entropy_each huber huber_each);
    stand_ins!(Float (A B): map_axis new_rand new_randn reduce_axis standardize std var zip_elements);
    stand_ins!(Float (A B C): avg_pool_as conv map_axis_as rms_norm solve zip_axis);
    stand_ins!(Arithmetic (A B): cross);
    stand_ins!(Float (A B): det inverse matrix_exp pinv slogdet);
    stand_ins!(Float (A B C): eigh eigvalsh lstsq qr svd svdvals truncated_pinv);
    stand_ins!(Float (A B C F): solve_triangular);
    stand_ins!(Float (A B C F): attention conv_as layer_norm);
    stand_ins!(Element (A B): adaptive_max_pool);
    stand_ins!(Float (A B): adaptive_avg_pool);
    stand_ins!(Float (A B C): conv_transpose);
    stand_ins!(Float (A B C F): conv_transpose_as);
    stand_ins!(Float (A B C F G): causal_attention masked_attention);
    stand_ins!(Float (A B C F G H): attention_with);
    stand_ins!(Float (A B C): rotary);

    #[doc(hidden)]
    fn cast<To>(&self) -> Out
    where
        Tensors: Bounded<S, K>,
        After<K, E>: Element,
        After<K, D>: Placement,
    {
        refused()
    }
}
impl<S, E, D, K, Out> Unbounded<S, E, D, K, Out> for Tensor<S, E, D> {}

/// The shape of such a tensor in a chain. Whichever rule refuses it prints this name.
pub struct LacksTheBoundAxis<S>(S);

/// Lets such a tensor into a chain in silence, so that the chain reports it once.
///
/// Nothing infers `Unknown`. If no other error follows, that is one.
pub trait UnboundedOperand<S, E, D, Unknown> {
    fn operand(&self) -> Lazy<LacksTheBoundAxis<S>, E, D> {
        refused()
    }
    fn argument<'a, Out>(&self) -> &'a Tensor<Out, E, D>
    where
        Tensors: Bounded<S, Out>,
    {
        refused()
    }
}
impl<S, E, D, Unknown> UnboundedOperand<S, E, D, Unknown> for Place<'_, Tensor<S, E, D>> {}
impl<S, E, D, Unknown> UnboundedOperand<S, E, D, Unknown> for Place<'_, &Tensor<S, E, D>> {}
