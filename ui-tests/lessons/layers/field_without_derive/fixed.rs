use shapewise::prelude::*;

axes! { D = 2 }

#[derive(Module)]
struct Block {
    norm: nn::LayerNorm<D>,
}

#[derive(Module)]
struct Net {
    block: Block,
}

pub fn main() {
    let net = Net { block: Block { norm: nn::LayerNorm::new(D) } };
    assert_eq!(net.parameters()[0].name(), "block.norm.weight");
}
