use shapewise::prelude::*;

axes! { In = 4, Out = 2 }

pub fn main() {
    let mut model = nn::Linear::new(In, Out, &mut seeded(0));
    let mut optimizer = optim::Adam::new(0.01);
    let loss = model.forward(&ones(In)).sum(Out);
    optimizer.step(&mut model, &loss.backward());
    assert_eq!(optimizer.steps(), 1);
}
