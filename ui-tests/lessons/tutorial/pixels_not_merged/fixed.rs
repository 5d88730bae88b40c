use shapewise::prelude::*;

axes! { #[independent] B, Digit = 10, Row = 5, Col = 3 }

axes! { Pixel = Row * Col, Hidden = 32 }

#[derive(Module)]
struct Reader {
    hidden: nn::Linear<Pixel, Hidden>,
    output: nn::Linear<Hidden, Digit>,
}

impl Reader {
    fn new(rng: &mut Rng) -> Self {
        Self { hidden: nn::Linear::new(Pixel, Hidden, rng), output: nn::Linear::new(Hidden, Digit, rng) }
    }

    fn forward(&self, pictures: &Tensor![B, Row, Col]) -> Tensor![B, Digit] {
        tensor! {
            let pixels: [B, Pixel] = pictures.merge([Row, Col], Pixel);
            let features = self.hidden.forward(&pixels).relu();
            self.output.forward(&features)
        }
    }
}

pub fn main() {
    let result = Reader::new(&mut seeded(0)).forward(&ones((B::of(2), Row, Col)));
    assert_eq!(result.sizes(), [2, 10]);
}
