//! Messages for the methods that PyTorch's modules and optimisers have, and ours lack.
//!
//! Each method belongs to a trait whose impls need a *refusal*, which nothing implements. So no call ever resolves to
//! one, and a user's own method of that name is never in its way. rustc shows the refusal's message, whatever the
//! arguments are, provided that it is the only bound that fails and is about the receiver's own type. For a
//! receiver that is a reference it shows only the refusal's name, so that says the fix too.

use crate::nn::{self, Module, Parameter};
use crate::optim::{Optimizer, Schedule};
use crate::{Axis, Gradients};

/// A module, its listed parameters, an optimiser or gradients, or a reference to one. `How` keeps the impls apart.
pub trait PartOfTraining<How> {}
impl<M: Module + ?Sized> PartOfTraining<[(); 0]> for M {}
impl<O: Optimizer + ?Sized> PartOfTraining<[(); 1]> for O {}
impl PartOfTraining<[(); 2]> for Gradients {}
impl PartOfTraining<[(); 3]> for Vec<Parameter> {}
impl PartOfTraining<[(); 3]> for [Parameter] {}
impl<T: PartOfTraining<How> + ?Sized, How> PartOfTraining<(How,)> for &T {}
impl<T: PartOfTraining<How> + ?Sized, How> PartOfTraining<(How,)> for &mut T {}

macro_rules! habits {
    ($($Habit:ident [$($method:ident)*] for $receivers:tt: $Refusal:ident;)*) => {
        $(
            #[doc(hidden)]
            #[allow(clippy::new_ret_no_self, clippy::wrong_self_convention, reason = "no call resolves to these")]
            pub trait $Habit<How> {
                $(#[doc(hidden)] fn $method(&self) {})*
            }
            habits!(@impls $Habit $Refusal $receivers);
        )*

        /// For the prelude.
        pub mod in_scope {
            pub use super::SquareWeight as _;
            $(pub use super::$Habit as _;)*
        }
    };
    (@impls $Habit:ident $Refusal:ident any) => {
        impl<T: PartOfTraining<How> + $Refusal + ?Sized, How> $Habit<How> for T {}
    };
    (@impls $Habit:ident $Refusal:ident [$($receiver:ty),*]) => {$(
        // Without the `for`, a bound that can never hold is an error here.
        impl $Habit<()> for $receiver where for<'a> Self: $Refusal {}
    )*};
}

habits! {
    ZeroGrad [zero_grad] for any: GradientsNeedNoZeroing;
    Switch [eval train] for any: PassAModeToForwardInstead;
    Transfer [to to_device cuda cpu] for any: CallMoveToInstead;
    StateDict [state_dict load_state_dict] for any: CallSaveOrLoadInstead;
    Named [named_parameters named_buffers named_modules named_children] for any: CallParametersInstead;
    Register [register_buffer register_parameter add_module] for any: DeclareAFieldInstead;
    ClipModel [clip_grad_norm clip_grad_norm_ clip_grad_value clip_grad_value_] for any: CallClipNormOnTheGradientsInstead;
    Rate [lr set_lr get_lr param_groups add_param_group] for any: CallSetLearningRateInstead;
    Advance [step get_last_lr] for [Schedule]: TheOptimizerCountsTheSteps;
    Freeze [requires_grad requires_grad_ set_requires_grad] for [Parameter]: FreezeTheLayerInstead;
    Inspect [numel size shape dim grad data] for [Parameter]: CallElementCountSizesOrFlatInstead;
    Activate [forward] for [nn::Relu, nn::Gelu, nn::Silu, nn::Tanh, nn::Sigmoid]: CallTheMethodOfTheTensorInstead;
    Criterion [new] for [
        nn::CrossEntropyLoss, nn::MSELoss, nn::BCELoss, nn::BCEWithLogitsLoss, nn::NLLLoss, nn::L1Loss, nn::HuberLoss,
        nn::SmoothL1Loss
    ]: ALossIsAMethod;
    Stateless [new] for [
        nn::MaxPool1d, nn::MaxPool2d, nn::MaxPool3d, nn::AvgPool1d, nn::AvgPool2d, nn::AvgPool3d, nn::Flatten,
        nn::Softmax, nn::LogSoftmax
    ]: ThisLayerIsAMethod;
    Adaptive [new] for [
        nn::AdaptiveAvgPool1d, nn::AdaptiveAvgPool2d, nn::AdaptiveAvgPool3d, nn::AdaptiveMaxPool1d,
        nn::AdaptiveMaxPool2d, nn::AdaptiveMaxPool3d
    ]: AdaptivePoolingIsAMethod;
    Wrap [new] for [Parameter]: MarkATensorInstead;
    List [new] for [nn::ModuleList, nn::ModuleDict]: HoldLayersInAVecInstead;
    Recurrent [new] for [nn::GRU, nn::LSTM, nn::RNN, nn::GRUCell, nn::LSTMCell, nn::RNNCell]: UseLstmOrGruInstead;
}

// The refusals stand outside the macro, which a compile error would otherwise quote.

#[diagnostic::on_unimplemented(
    message = "there is no `zero_grad`: `backward` returns new gradients each time",
    label = "leave this call out",
    note = "a whole step is `optimizer.step(&mut model, &loss.backward())`",
    note = "error index: pytorch-training"
)]
pub trait GradientsNeedNoZeroing {}

#[diagnostic::on_unimplemented(
    message = "a model has no `train` or `eval` switch: each forward pass takes a `Mode`",
    label = "leave this call out",
    note = "pass `Mode::eval()` or `Mode::train(&mut rng)` to `forward`, and on to dropout and batch norm",
    note = "error index: pytorch-training"
)]
pub trait PassAModeToForwardInstead {}

#[diagnostic::on_unimplemented(
    message = "a model moves to a device with `move_to`",
    label = "this is PyTorch's spelling",
    note = "write `model.move_to(&device);`, which works in place; an optimiser follows at its next step",
    note = "error index: pytorch-training"
)]
pub trait CallMoveToInstead {}

#[diagnostic::on_unimplemented(
    message = "there is no `state_dict` or `load_state_dict`: a model has `save` and `load`",
    label = "this is PyTorch's spelling",
    note = "write `model.save(path)?` or `model.load(path)?`; `optim::checkpoint` and `optim::resume` take optimisers too",
    note = "error index: pytorch-training"
)]
pub trait CallSaveOrLoadInstead {}

#[diagnostic::on_unimplemented(
    message = "`parameters()` and `buffers()` list a model's tensors, each with its name",
    label = "this is PyTorch's spelling",
    note = "write `for parameter in model.parameters()`, and ask `parameter.name()`",
    note = "error index: pytorch-training"
)]
pub trait CallParametersInstead {}

#[diagnostic::on_unimplemented(
    message = "a module's tensors are its fields, so there is nothing to register",
    label = "leave this call out",
    note = "a parameter is a field made with `.requires_grad()`, and a buffer is a field with `#[module(buffer)]`",
    note = "error index: pytorch-training"
)]
pub trait DeclareAFieldInstead {}

#[diagnostic::on_unimplemented(
    message = "gradients are clipped with `clip_norm` or `clip_value`, on the value that `backward` returns",
    label = "this is PyTorch's spelling",
    note = "write `let mut grads = loss.backward(); grads.clip_norm(1.0);`, and pass `&grads` to `step`",
    note = "error index: pytorch-training"
)]
pub trait CallClipNormOnTheGradientsInstead {}

#[diagnostic::on_unimplemented(
    message = "an optimiser has one rate, with `learning_rate` and `set_learning_rate`",
    label = "this is PyTorch's spelling",
    note = "for different rates, give each part of the model an optimiser",
    note = "error index: pytorch-training"
)]
pub trait CallSetLearningRateInstead {}

#[diagnostic::on_unimplemented(
    message = "a schedule has no `step`: the optimiser that is made from it counts the steps",
    label = "leave this call out",
    note = "write `optim::Adam::new(schedule)`, and read the rate with `optimizer.learning_rate()`",
    note = "error index: pytorch-training"
)]
pub trait TheOptimizerCountsTheSteps {}

#[diagnostic::on_unimplemented(
    message = "a listed parameter is a copy: to stop training it, `freeze` the layer that holds it",
    label = "this would not change the model",
    note = "write `model.encoder.freeze()`, and `unfreeze()` to undo that",
    note = "error index: pytorch-training"
)]
pub trait FreezeTheLayerInstead {}

#[diagnostic::on_unimplemented(
    message = "a parameter has `element_count`, `sizes`, `rank`, `flat` and `flat_gradient`",
    label = "this is PyTorch's spelling",
    note = "`model.parameter_count()` counts all the elements, and `model.set_parameters(..)` gives new values",
    note = "error index: pytorch-training"
)]
pub trait CallElementCountSizesOrFlatInstead {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is only a step of a `Sequential`: elsewhere, an activation is a method of the tensor",
    label = "this has no `forward`",
    note = "write `x.relu()`, `x.gelu()`, `x.silu()`, `x.tanh()` or `x.sigmoid()`",
    note = "error index: pytorch-training"
)]
pub trait CallTheMethodOfTheTensorInstead {}

#[diagnostic::on_unimplemented(
    message = "there is no `{Self}`: a loss is a method of the prediction",
    label = "there is nothing to make",
    note = "write `logits.cross_entropy(&labels, Class)`, `logits.bce_with_logits(&targets)` or `y.mse(&target)`",
    note = "error index: pytorch-training"
)]
pub trait ALossIsAMethod {}

#[diagnostic::on_unimplemented(
    message = "there is no layer `{Self}`: call `max_pool`, `avg_pool`, `mean`, `merge` or `softmax` on the tensor",
    label = "what has no parameters is a method, and names its axes",
    note = "in a `Sequential`, write the call as a step: `nn::Function(|x: &Tensor![B, Class]| x.softmax(Class))`",
    note = "error index: pytorch-training"
)]
pub trait ThisLayerIsAMethod {}

#[diagnostic::on_unimplemented(
    message = "there is no layer `{Self}`: call `adaptive_avg_pool` or `adaptive_max_pool` on the tensor",
    label = "what has no parameters is a method, and names its axes",
    note = "write `x.adaptive_avg_pool((Row, Col), (Row::of(7), Col::of(7)))`; for a size of 1, `x.mean((Row, Col))` also drops the axes",
    note = "error index: pytorch-training"
)]
pub trait AdaptivePoolingIsAMethod {}

#[diagnostic::on_unimplemented(
    message = "a parameter is a tensor in a field, marked with `requires_grad`",
    label = "this is PyTorch's spelling",
    note = "give the field a tensor's type, and fill it with `x.requires_grad()`",
    note = "error index: pytorch-training"
)]
pub trait MarkATensorInstead {}

#[diagnostic::on_unimplemented(
    message = "there is no `{Self}`: a `Vec` or a `BTreeMap` of layers is a module already",
    label = "this is PyTorch's spelling",
    note = "declare the field as `blocks: Vec<Block>`, and fill it with `(0..n).map(|_| Block::new(rng)).collect()`",
    note = "error index: pytorch-training"
)]
pub trait HoldLayersInAVecInstead {}

#[diagnostic::on_unimplemented(
    message = "there is no `{Self}`: the recurrent layers are `Lstm`, `Gru`, `LstmCell` and `GruCell`",
    label = "this is PyTorch's name",
    note = "write `nn::Lstm::new(In, Hidden, T, rng)`, which runs along `T`; a cell takes one step, and a plain RNN is a loop over `Linear` layers",
    note = "error index: pytorch-training"
)]
pub trait UseLstmOrGruInstead {}

#[diagnostic::on_unimplemented(
    message = "the weight of this square layer would have the axis `{A}` twice",
    label = "a tensor has each axis once",
    note = "write `twin_weight()`, whose axes are `{A}` and `Twin<{A}>`",
    note = "error index: axis-twice"
)]
pub trait NotSquare<A, Out> {
    fn never() -> Out;
}

/// Moves the error of `weight` on a square layer from the build to the check. It takes `self`, which is tried before the
/// layer's own `&self`.
pub trait SquareWeight<A>: Sized {
    #[doc(hidden)]
    fn weight<Out>(self) -> Out
    where
        Self: NotSquare<A, Out>,
    {
        Self::never()
    }
}
impl<A: Axis, E> SquareWeight<A> for nn::Linear<A, A, E> {}
impl<A: Axis, E> SquareWeight<A> for nn::Embedding<A, A, E> {}

macro_rules! square_convolutions {
    ($($Layer:ident)*: $Axes:tt) => { $(square_convolutions!(@ $Layer $Axes);)* };
    (@ $Layer:ident [$($Along:ident)*]) => {
        impl<A: Axis, $($Along: Axis,)* E> SquareWeight<A> for nn::$Layer<A, A, $($Along,)* E> {}
    };
}
square_convolutions!(Conv1d ConvTranspose1d: [T NewT]);
square_convolutions!(Conv2d ConvTranspose2d: [H W NewH NewW]);
square_convolutions!(Conv3d ConvTranspose3d: [Depth H W NewDepth NewH NewW]);
