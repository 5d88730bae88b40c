//! `take` puts the batch where the digits were, which is not where the signature has it.
use shapewise::prelude::*;

axes! { #[independent] B, Digit = 10, Row = 5, Col = 3 }

// ANCHOR: wrong
fn photograph(
    font: &Tensor![Row, Digit, Col],
    digits: &Tensor![B; i64],
    rng: &mut Rng,
) -> Tensor![B, Row, Col] {
    tensor! {
        let clean = font.take(Digit, digits);
        clean + 0.3 * clean.randn_like(rng)
    }
}
// ANCHOR_END: wrong

fn main() {
    let result = photograph(&ones((Row, Digit, Col)), &tensor!([B; i64] = [4, 2]), &mut seeded(0));
    println!("{result}");
}
