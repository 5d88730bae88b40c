//! Fourier transforms are behind a cargo feature.
use shapewise::prelude::*;

axes! { T = 4, Freq = 3, Part = 2 }

fn main() {
    let power = tensor!(ones(T).rfft(T, Freq, Part).square().sum(Part));
    println!("{power}");
}
