use shapewise::prelude::*;

// ANCHOR: step
axes! { #[independent] B, In = 4, Class = 3, T = 3 }

fn predict(layer: &nn::Linear<In, Class>, x: &Tensor![B, In]) -> Tensor![B, Class] {
    layer.forward(x).softmax(Class)
}

pub fn main() {
    let (rng, batch) = (&mut seeded(0), B::of(8));
    let layer = nn::Linear::new(In, Class, rng);
    let (x, labels, prices) = (randn((batch, In), rng), randint(batch, 0..3, rng), rand((batch, T), rng));

    let (_, report) = audit(|| {
        let predicted = predict(&layer, &x);
        let paid = tensor!(prices.take(T, predicted.argmax(Class)));
        (paid, predicted.cross_entropy(&labels, Class).backward())
    });
    // ANCHOR_END: step
    let said = report
        .findings()
        .iter()
        .map(|finding| format!("findings.rs:{}: {}\n", finding.location().line(), finding.message()));
    let said = String::from_iter(said);
    assert_eq!(said, include_str!("findings.txt"));
}
