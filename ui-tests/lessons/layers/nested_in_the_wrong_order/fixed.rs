use shapewise::prelude::*;

axes! { B, D = 4, P = 2 }

fn head(norm: &nn::LayerNorm<D>, project: &nn::Linear<D, P>, x: &Tensor![B, D]) -> Tensor![B, P] {
    tensor! {
        let y = project.forward(&norm.forward(x));
        y.relu()
    }
}

pub fn main() {
    let (norm, project) = (nn::LayerNorm::new(D), nn::Linear::new(D, P, &mut seeded(0)));
    assert_eq!(head(&norm, &project, &ones((B::of(3), D))).sizes(), [3, 2]);
}
