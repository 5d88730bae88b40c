//! A part that is not a module would never be trained, saved or moved.
use shapewise::prelude::*;

axes! { D = 2 }

struct Block {
    norm: nn::LayerNorm<D>,
}

#[derive(Module)]
struct Net {
    first: Block,
    second: Block,
}

fn main() {}
