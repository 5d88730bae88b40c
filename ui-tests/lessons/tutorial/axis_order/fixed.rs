use shapewise::prelude::*;

axes! { #[independent] B, Digit = 10, Row = 5, Col = 3 }

fn photograph(
    font: &Tensor![Row, Digit, Col],
    digits: &Tensor![B; i64],
    rng: &mut Rng,
) -> Tensor![B, Row, Col] {
    tensor! {
        let clean = font.take(Digit, digits);
        [B, Row, Col] = clean + 0.3 * clean.randn_like(rng)
    }
}

pub fn main() {
    let result = photograph(&ones((Row, Digit, Col)), &tensor!([B; i64] = [4, 2]), &mut seeded(0));
    assert_eq!(result.sizes(), [2, 5, 3]);
}
