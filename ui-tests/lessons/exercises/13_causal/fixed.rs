use shapewise::prelude::*;

axes! { T = 4, S = 4, D = 3 }

fn attend(x: &Tensor![T, D]) -> Tensor![T, D] {
    tensor! {
        let keys = x.rename(T, S);
        let visible = causal_mask([T, S]);
        let scores: [T, S] = x.dot(keys, D);
        visible.if_else(scores, f32::NEG_INFINITY).softmax(S).dot(keys, S)
    }
}

pub fn main() {
    let x = randn((T, D), &mut seeded(0));
    assert_causal(attend, &x, T);
    assert_close!(attend(&x).select(T, 0), x.select(T, 0));
}
