//! A `Vec` of layers is a module already.
use shapewise::prelude::*;

axes! { D = 2 }

fn main() {
    let norms = vec![nn::LayerNorm::new(D), nn::LayerNorm::new(D)];
    let norms = nn::ModuleList::new(norms);
}
