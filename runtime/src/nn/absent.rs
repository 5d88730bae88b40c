//! The names of PyTorch's layers and losses that are methods here, or do not exist. Each is a type with no values,
//! so that its `new` can [say what to write](crate::training_habits).

use super::field::Field;

macro_rules! absent {
    ($($name:ident)*) => {$(
        #[doc(hidden)]
        #[derive(Clone, Debug)]
        #[allow(clippy::upper_case_acronyms)]
        pub enum $name {}

        // The error is at `new`, and a field of this type adds no second one.
        #[diagnostic::do_not_recommend]
        impl Field for $name {}
    )*};
}
absent! {
    CrossEntropyLoss MSELoss BCELoss BCEWithLogitsLoss NLLLoss L1Loss HuberLoss SmoothL1Loss
    AdaptiveAvgPool1d AdaptiveAvgPool2d AdaptiveAvgPool3d AdaptiveMaxPool1d AdaptiveMaxPool2d AdaptiveMaxPool3d
    MaxPool1d MaxPool2d MaxPool3d AvgPool1d AvgPool2d AvgPool3d Flatten Softmax LogSoftmax
    ModuleList ModuleDict GRU LSTM RNN GRUCell LSTMCell RNNCell
}
