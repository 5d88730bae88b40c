use shapewise::prelude::*;

axes! { #[independent] B, Digit = 3, Row = 2, Col = 3 }

fn read(reader: &Reader, pictures: &Tensor![B, Row, Col]) -> Tensor![B; i64] {
    let logits = no_grad(|| reader.forward(pictures));
    tensor!(logits.argmax(Digit))
}

struct Reader;

impl Reader {
    fn forward(&self, pictures: &Tensor![B, Row, Col]) -> Tensor![B, Digit] {
        tensor!(pictures.sum(Row).rename(Col, Digit))
    }
}

pub fn main() {
    let result = read(&Reader, &arange((B::of(2), Row, Col)));
    assert_eq!(result.to_vec(), [2, 2]);
}
