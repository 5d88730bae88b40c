//! A generic axis needs the bound `Axis`, in a module as in a function.
use shapewise::prelude::*;

axes! { D = 4, Class = 2 }

#[derive(Module)]
struct Head<In> {
    out: nn::Linear<In, Class>,
}

fn main() {}
