//! A parameter needs no wrapper.
use shapewise::prelude::*;

axes! { D = 2 }

fn main() {
    let y = nn::Parameter::new(zeros(D));
    println!("{y:?}");
}
