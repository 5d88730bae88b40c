//! Each layer gives the same results, gradients and statistics with its batch or its features sharded.

use crate::*;
use shapewise::Attend;

/// Builds a model and runs it twice, with whole axes and with sharded ones, from the same seeds.
macro_rules! same {
    ($name:ident, |$rng:ident, $heads:ident| $make:expr, |$model:ident, $x:ident, $mode:ident| $run:expr) => {
        #[test]
        fn $name() {
            #[allow(clippy::extra_unused_type_parameters)]
            fn run<N: Axis, W: Axis>(batch: usize, $heads: bool) -> Vec<(String, Vec<f32>)> {
                let (device, $rng, _) = (device(), &mut seeded(0), $heads);
                let mut $model = $make;
                $model.move_to(&device);
                let leaf = device.randn((N::of(batch), T::of(4), D), $rng).requires_grad();
                let ($x, $mode) = (&leaf, Mode::train($rng));
                let (y, _) = ($run, $mode);
                let loss = (y.randn_like($rng) * y).sin().sum_all();
                // Its gradient makes the backward pass a part of the graph.
                let all = (loss.grad(&leaf).tanh().square().sum_all() * 0.01 + &loss).backward();
                [
                    vec![("loss".into(), vec![loss.item()])],
                    whole(&$model),
                    gradients(&$model, &all),
                    gradients(&leaf, &all),
                ]
                .concat()
            }
            for batch in [5, 1] {
                assert_near(&run::<Batch, Hidden>(batch, true), &run::<B, F>(batch, false));
            }
        }
    };
}

fn attention(heads: usize, sharded: bool, rng: &mut Rng) -> nn::MultiHeadAttention<D> {
    let mut layer = nn::MultiHeadAttention::new(D, heads, rng);
    layer.set_parameters(|old| {
        Some(old.flat::<f32>().unwrap() + randn(Rest::of(old.element_count()), rng) * 0.1)
    });
    if sharded { layer.shard_heads(Inner) } else { layer }
}

same!(
    hidden_units,
    |rng, heads| nn::Sequential((
        nn::Linear::new(D, W::of(7), rng),
        nn::LayerNorm::new(W::of(7)),
        nn::Dropout::new(0.3),
        nn::BatchNorm::new(W::of(7)),
        nn::RmsNorm::new(W::of(7)),
        nn::Linear::new(W::of(7), D, rng),
    )),
    |model, x, mode| model.forward(x, mode)
);

same!(
    fewer_hidden_units_than_processes,
    |rng, heads| nn::Recomputed(nn::Sequential((
        nn::Linear::new(D, W::of(1), rng),
        nn::Dropout::new(0.2),
        nn::Linear::new(W::of(1), D, rng)
    ))),
    |model, x, mode| model.forward(x, mode)
);

same!(
    a_sharded_vocabulary,
    |rng, heads| (nn::Embedding::new(W::of(7), D, rng), nn::Embedding::new(Class::of(7), W::of(3), rng)),
    |model, x, mode| {
        let ids = tensor!((x.abs().sum(D) * 3.0).cast::<i64>() % 7);
        let logits =
            nn::Linear::from_weights(&model.0.weight(), None).forward(&tensor!(model.0.forward(&ids) + x));
        tensor!(logits.cross_entropy_each(ids, W) + model.1.forward(&ids).sum(W))
    }
);

same!(
    convolutions_and_their_norms,
    |rng, heads| (
        nn::ConvTranspose1d::new(D, Class::of(4), T, 2, Conv::new(), rng),
        nn::GroupNorm::new(Class::of(4), 2, T),
        nn::Conv1d::new(Class::of(4), W::of(3), T, 3, Conv::new(), rng),
        nn::BatchNorm::new(W::of(3)),
    ),
    |model, x, mode| model.3.forward(&model.2.forward(&model.1.forward(&model.0.forward(x))), mode)
);

same!(
    recurrent_layers,
    |rng, heads| (nn::Lstm::stacked(D, H::of(3), T, 2, rng).dropout(0.3), nn::GruCell::new(D, H::of(3), rng)),
    |model, x, mode| {
        let (cell, first) = (&model.1, x.select(T, 0));
        let state = x.unstack(T).iter().fold(cell.initial_state(&first), |state, x| cell.forward(x, &state));
        let outputs = model.0.forward(x, mode).0;
        tensor!(outputs + state)
    }
);

same!(
    heads_with_a_bias_a_mask_and_dropout,
    |rng, heads| (
        attention(3, heads, rng),
        randn((nn::Heads::of(3), T::of(4), Twin::<T>::of(4)), rng).requires_grad()
    ),
    |model, x, mode| {
        let visible = tensor!((x.sum(D) > -1.0) | (x.index(T) == 0).expand(x.axis(N))).twin(T);
        model.0.forward_with(x, T, Attend::new().bias(&model.1).visible(&visible).dropout(0.3, mode))
    }
);

same!(
    one_head_and_a_memory_that_all_share,
    |rng, heads| (attention(1, heads, rng), randn((H::of(3), D), rng).requires_grad()),
    |model, x, mode| model.0.forward_cross_with(x, &model.1, T, H, Attend::new().dropout(0.3, mode))
);

same!(
    transformer_blocks,
    |rng, heads| {
        let blocks = [
            nn::TransformerBlock::new(D, 3, W::of(5), rng),
            nn::TransformerBlock::new(D, 2, W::of(5), rng).norm_first(),
        ];
        blocks.map(|block| if heads { block.shard_heads(Inner) } else { block })
    },
    |model, x, mode| model[1].forward_causal(&model[0].forward(x, T, mode), T, mode)
);

same!(
    heads_by_name,
    |rng, heads| randn((W::of(3), Class::of(2), D), rng).requires_grad(),
    |model, x, mode| tensor! {
        let q = x.dot(model, D);
        q.attention_with(q, q.cos(), Class, T, T, Attend::new().causal().dropout(0.4, mode)).dot(model, [W, Class])
    }
);

#[test]
fn sharded_heads_show_whole_weights_and_hold_only_their_own() {
    device();
    let (plain, sharded) = (attention(3, false, &mut seeded(0)), attention(3, true, &mut seeded(0)));
    let copy = sharded.duplicate().cast::<f64>().cast::<f32>();
    assert_eq!(copy.in_proj_weight().to_vec(), plain.in_proj_weight().to_vec());
    assert_eq!(copy.out_proj().twin_weight().to_vec(), plain.out_proj().twin_weight().to_vec());
    assert_eq!(copy.parameter_count(), plain.parameter_count());
    let own = device().zeros(Shard::<H, Inner>::of(3)).sizes()[0];
    assert_eq!(copy.parameters()[0].sizes(), [3 * 2 * own, 6]);
    assert!(copy.parameters()[0].get::<(H, D), f32>().is_err());
    assert_panics("sharded already", || sharded.shard_heads(Inner));
}

#[test]
fn what_a_layer_cannot_shard_is_refused() {
    let (x, rng) = (device().zeros((Shard::<T>::of(4), D)), &mut seeded(0));
    let (time, wide) = (Shard::<T>::AXIS, Shard::<F>::of(4));
    assert_panics("needs all of `T`", || {
        nn::Gru::new(D, H::of(2), time, rng).forward(&x.to(&Cpu).to(&Device::cpu()), Mode::eval())
    });
    assert_panics("needs all of `F`", || nn::GruCell::new(D, wide, rng));
    assert_panics("across the same processes", || nn::Linear::new(wide, wide, rng));
    let mut layer = nn::MultiHeadAttention::new(D, 2, rng);
    layer.move_to(&device());
    assert_panics("needs all of `T`", || layer.forward(&x, time));
    let error = nn::Linear::new(D, wide, rng).pack(Packing::F32).unwrap_err();
    assert!(error.to_string().contains("it is sharded"), "{error}");
}
