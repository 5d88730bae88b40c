//! Recurrent layers: the cells, which take one step, and the layers that run over whole sequences.

mod cells;
mod gru;
mod lstm;
mod op;
pub(crate) mod rules;
mod sequences;
mod stack;
mod step;
mod weights;

pub use cells::{GruCell, LstmCell, LstmState};
pub use gru::Gru;
pub use lstm::Lstm;
pub use rules::{BothWays, OneWay, Ways};

crate::axes! {
    /// The rows of a recurrent layer's weights: all the hidden units of one gate, then those of the next.
    pub Gates,
    /// The layers of an [`Lstm`] or a [`Gru`], in its state. The one that reads the input comes first.
    pub Layers,
    /// The directions of a bidirectional [`Lstm`] or [`Gru`]: forwards, then backwards.
    pub Direction = 2,
    /// What a later layer of an [`Lstm`] or a [`Gru`] reads: the hidden units of the layer below, direction by direction.
    pub Below,
}
