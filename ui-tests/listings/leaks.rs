use shapewise::prelude::*;

// ANCHOR: model
axes! { #[independent] B, T, S, D = 4 }

fn block(x: &Tensor![B, T, D]) -> Tensor![B, T, D] {
    let keys = x.rename(T, S);
    tensor!(x + x.causal_attention(keys, keys, D, T, S).standardize(D, 1e-5))
}

fn leaky_block(x: &Tensor![B, T, D]) -> Tensor![B, T, D] {
    block(&x.standardize(T, 1e-5)) // the mask is right, but the norm sees the future
}
// ANCHOR_END: model

pub fn main() {
    // ANCHOR: passes
    let x = randn((B::of(3), T::of(5), D), &mut seeded(0));
    assert_independent(block, &x, B);
    assert_causal(block, &x, T);
    // ANCHOR_END: passes

    let failure = std::panic::catch_unwind(|| {
        // ANCHOR: fails
        assert_causal(leaky_block, &x, T);
        // ANCHOR_END: fails
    });
    let said: String = *failure.unwrap_err().downcast().unwrap();
    // The last digits of the two values depend on the processor.
    let words = |text: &str| {
        Vec::from_iter(text.split_whitespace().filter(|word| word.parse::<f32>().is_err()).map(String::from))
    };
    assert_eq!(words(&said), words(include_str!("leaks.txt")));

    // ANCHOR: padding
    let pool = |x: &Tensor![B, T, D], is_real: &Tensor![B, T; bool]| {
        tensor!(is_real.if_else(block(x), 0.0).sum(T) / is_real.cast::<f32>().sum(T))
    };
    let lengths = tensor!([B; i64] = [5, 2, 3]);
    let is_real = tensor!(x.index(T).expand(x.axis(B)) < lengths);
    assert_ignores_padding(pool, &x, &is_real, T);
    // ANCHOR_END: padding
}
