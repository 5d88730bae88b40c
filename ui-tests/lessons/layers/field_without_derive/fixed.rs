use shapewise::prelude::*;

axes! { D = 2 }

#[derive(Module)]
struct Block {
    norm: nn::LayerNorm<D>,
}

#[derive(Module)]
struct Net {
    first: Block,
    second: Block,
}

pub fn main() {
    let block = || Block { norm: nn::LayerNorm::new(D) };
    let net = Net { first: block(), second: block() };
    assert_eq!(net.parameters()[2].name(), "second.norm.weight");
}
