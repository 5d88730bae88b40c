//! The best digit for each picture is found along `Digit`, and not along the batch.
use shapewise::prelude::*;

axes! { #[independent] B, Digit = 3, Row = 2, Col = 3 }

// ANCHOR: wrong
fn read(reader: &Reader, pictures: &Tensor![B, Row, Col]) -> Tensor![B; i64] {
    let logits = no_grad(|| reader.forward(pictures));
    tensor!(logits.argmax(B))
}
// ANCHOR_END: wrong

struct Reader;

impl Reader {
    fn forward(&self, pictures: &Tensor![B, Row, Col]) -> Tensor![B, Digit] {
        tensor!(pictures.sum(Row).rename(Col, Digit))
    }
}

fn main() {
    let result = read(&Reader, &arange((B::of(2), Row, Col)));
    println!("{result}");
}
