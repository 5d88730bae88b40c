//! An optimiser has one learning rate, and no parameter groups.
use shapewise::prelude::*;

fn main() {
    let mut optimizer = optim::Adam::new(0.1);
    optimizer.set_lr(0.01);
}
