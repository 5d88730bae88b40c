//! Each layer's result, gradients and buffers against PyTorch's, in `f64`.

use crate::support::{assert_agree, assert_panics, elements, fixture, load};
use shapewise::Extent;
use shapewise::prelude::*;
use std::sync::LazyLock;

axes! { B, T, S, In, Out }

static FILE: LazyLock<Archive> = LazyLock::new(|| fixture!("layers"));
static BLOCKS: LazyLock<Archive> = LazyLock::new(|| fixture!("blocks"));

type Gradient = Box<dyn Fn(&Gradients) -> Vec<f64>>;

struct Case {
    file: &'static Archive,
    key: String,
    input: Extent<In>,
    output: Extent<Out>,
    marked: Vec<(&'static str, Gradient)>,
}

fn cases(name: &str) -> [Case; 2] {
    [("different", 6), ("equal", 4)].map(|(variant, output)| Case {
        file: if BLOCKS.get_any(&format!("{name}.{variant}.y")).is_ok() { &BLOCKS } else { &FILE },
        key: format!("{name}.{variant}"),
        input: In::of(4),
        output: Out::of(output),
        marked: Vec::new(),
    })
}

impl Case {
    fn get<X: Shape, E: Element>(&self, name: &str) -> Tensor<X, E> {
        self.file.get(&format!("{}.{name}", self.key)).unwrap()
    }

    fn mark<X: Shape>(&mut self, name: &'static str) -> Tensor<X, f64> {
        let x = self.get::<X, f64>(name).requires_grad();
        let clone = x.clone();
        self.marked.push((name, Box::new(move |grads| grads.of(&clone).to_vec())));
        x
    }

    fn check<M: Module, Y: Shape>(self, mut layer: M, forward: impl FnOnce(&M) -> Tensor<Y, f64>) {
        let (key, file) = (&self.key, self.file);
        load(&mut layer, file, &format!("{key}.before"));
        let (y, upstream) = (forward(&layer), self.get::<Y, f64>("upstream"));
        assert_agree(&y.to_vec(), file, &format!("{key}.y"));
        let grads = (y * upstream).sum_all().backward();
        for (name, gradient) in &self.marked {
            assert_agree(&gradient(&grads), file, &format!("{key}.grad.{name}"));
        }
        for parameter in layer.parameters() {
            let gradient = parameter.flat_gradient(&grads).unwrap();
            assert_agree(&gradient.to_vec(), file, &format!("{key}.grad.{}", parameter.name()));
        }
        for buffer in layer.buffers() {
            assert_agree(&elements(&buffer), file, &format!("{key}.after.{}", buffer.name()));
        }
    }
}

#[test]
fn linear_and_embedding() {
    let rng = &mut seeded(0);
    for mut case in cases("linear") {
        let (x, layer) = (case.mark::<(B, In, T)>("x"), nn::Linear::new(case.input, case.output, rng));
        case.check(layer.cast::<f64>(), |layer| -> Tensor![B, Out, T; f64] { layer.forward(&x) });
    }
    for mut case in cases("square") {
        let (x, layer) =
            (case.mark::<(In,)>("x"), nn::Linear::new(case.input, case.input, rng).without_bias());
        case.check(layer.cast::<f64>(), |layer| layer.forward(&layer.forward(&x)));
    }
    for case in cases("embedding") {
        let (ids, layer) = (case.get::<(B, T), i64>("x"), nn::Embedding::new(case.input, case.output, rng));
        case.check(layer.cast::<f64>(), |layer| -> Tensor![B, T, Out; f64] { layer.forward(&ids) });
    }
}

#[test]
fn norms() {
    for mut case in cases("layer_norm") {
        let (x, layer) = (case.mark::<(B, In, T)>("x"), nn::LayerNorm::new(case.input));
        case.check(layer.cast::<f64>(), |layer| layer.forward(&x));
    }
    for mut case in cases("rms_norm") {
        let (x, layer) = (case.mark::<(B, T, In)>("x"), nn::RmsNorm::new(case.input).eps(1e-3));
        case.check(layer.cast::<f64>(), |layer| layer.forward(&x));
    }
    for mut case in cases("batch_norm") {
        let (x, layer) = (case.mark::<(B, T, In)>("x"), nn::BatchNorm::new(case.input).momentum(0.3));
        case.check(layer.cast::<f64>(), |layer| layer.forward(&x, Mode::train(&mut seeded(0))));
    }
    for mut case in cases("batch_norm_eval") {
        let (x, layer) = (case.mark::<(B, In, T, S)>("x"), nn::BatchNorm::new(case.input));
        case.check(layer.cast::<f64>(), |layer| layer.forward(&x, Mode::eval()));
    }
}

#[test]
fn convolutions() {
    let (rng, same) = (&mut seeded(0), Conv::new().padding::<1>());
    for mut case in cases("conv1d") {
        let x = case.mark::<(B, T, In)>("x");
        let layer = nn::Conv1d::new(case.input, case.output, T, 2, same.dilation::<2>(), rng).output_as(S);
        case.check(layer.cast::<f64>(), |layer| -> Tensor![B, S, Out; f64] { layer.forward(&x) });
    }
    for mut case in cases("conv2d") {
        let (x, settings) =
            (case.mark::<(B, In, T, S)>("x"), RunTimeConv::new().stride([2, 1]).padding([1, 0]));
        let layer = nn::Conv2d::new(case.input, case.output, (T, S), [3, 2], settings.groups(2), rng);
        case.check(layer.cast::<f64>(), |layer| -> Tensor![B, Out, T, S; f64] { layer.forward(&x) });
    }
    for mut case in cases("conv2d_square") {
        let x = case.mark::<(S, In, T)>("x");
        let layer = nn::Conv2d::new(case.input, case.input, (T, S), 3, same, rng).without_bias();
        case.check(layer.cast::<f64>(), |layer| layer.forward(&x));
    }
}

#[test]
fn gru_cell() {
    let rng = &mut seeded(0);
    for mut case in cases("gru") {
        let (x, state) = (case.mark::<(B, In)>("x"), case.mark::<(Out, B)>("state"));
        let cell = nn::GruCell::new(case.input, case.output, rng);
        case.check(cell.cast::<f64>(), |cell| cell.forward(&x, &cell.forward(&x, &state)));
    }
    for mut case in cases("gru_square") {
        let (x, cell) = (case.mark::<(In,)>("x"), nn::GruCell::new(case.input, case.input, rng));
        case.check(cell.cast::<f64>(), |cell| cell.forward(&cell.forward(&x, &cell.initial_state(&x)), &x));
    }
}

#[test]
fn multi_head_attention() {
    let layer = || nn::MultiHeadAttention::new(In::of(4), 2, &mut seeded(0)).cast::<f64>();
    for mut case in cases("attention") {
        let x = case.mark::<(B, T, In)>("x");
        case.check(layer(), |layer| layer.forward(&x, T));
    }
    for mut case in cases("attention_causal") {
        let x = case.mark::<(In, T)>("x");
        case.check(layer().without_bias(), |layer| layer.forward_causal(&x, T));
    }
    for mut case in cases("attention_cross") {
        // The memory's axis has the name of the queries', and another size.
        let (x, memory) = (case.mark::<(B, T, In)>("x"), case.mark::<(T, In)>("memory"));
        case.check(layer(), |layer| layer.forward_cross(&x, &memory, T));
    }
    for mut case in cases("attention_masked") {
        let (x, memory) = (case.mark::<(B, T, In)>("x"), case.mark::<(B, S, In)>("memory"));
        let visible = case.get::<(S, B), bool>("visible");
        case.check(layer(), |layer| layer.forward_masked(&x, &memory, S, &visible));
    }
    for mut case in cases("attention_causal") {
        let x = case.mark::<(In, T)>("x");
        let visible = causal_mask((x.axis(T), Twin::<T>::of(x.len(T))));
        case.check(layer().without_bias(), |layer| layer.forward_masked(&x, &x.twin(T), Twin::<T>, &visible));
    }
}

#[test]
fn multi_head_attention_with_settings() {
    for mut case in cases("attention_biased") {
        let (x, memory) = (case.mark::<(B, T, In)>("x"), case.mark::<(S, In)>("memory"));
        let bias = case.mark::<(S, nn::Heads, T)>("bias");
        let layer = nn::MultiHeadAttention::new(case.input, 2, &mut seeded(0)).cast::<f64>();
        case.check(layer, |layer| {
            layer.forward_cross_with(&x, &memory, T, S, Attend::new().causal().window(2).bias(&bias))
        });
    }
}

#[test]
fn transformer_block() {
    let block =
        |case: &Case| nn::TransformerBlock::new(case.input, 2, case.output, &mut seeded(0)).cast::<f64>();
    for mut case in cases("block") {
        let (x, block) = (case.mark::<(T, B, In)>("x"), block(&case));
        case.check(block, |block| block.forward(&x, T, Mode::eval()));
    }
    for mut case in cases("block_causal") {
        let x = case.mark::<(In, T)>("x");
        let block = block(&case).gelu().eps(0.01).norm_first().without_bias().dropout(0.0);
        case.check(block, |block| block.forward_causal(&x, T, Mode::train(&mut seeded(0))));
    }
    for mut case in cases("block_padded") {
        let (x, real) = (case.mark::<(B, T, In)>("x"), case.get::<(B, T), bool>("real").twin(T));
        let block = block(&case).norm_first();
        case.check(block, |block| {
            block.forward_with(&x, T, Attend::new().causal().visible(&real), Mode::eval())
        });
    }
}

#[test]
fn a_block_drops_in_four_places_as_its_parts_would() {
    let rng = &mut seeded(0);
    let (block, x) = (
        nn::TransformerBlock::new(In::of(4), 2, Out::of(6), rng),
        randn((B::of(2), T::of(5), In::of(4)), rng),
    );
    let (mut first, mut second) = (seeded(1), seeded(1));
    let (y, mode) = (block.forward(&x, T, Mode::train(&mut first)), Mode::train(&mut second));
    let dropout = nn::Dropout::new(0.1);
    let mixed = block.self_attn().forward_with(&x, T, Attend::new().dropout(0.1, mode));
    let middle = block.norm1().forward(&(&x + dropout.forward(&mixed, mode)));
    let hidden = dropout.forward(&block.linear1().forward(&middle).relu(), mode);
    assert_close!(
        y,
        block.norm2().forward(&(&middle + dropout.forward(&block.linear2().forward(&hidden), mode)))
    );
    assert_ne!(y.to_vec(), block.forward(&x, T, Mode::eval()).to_vec());

    let (grads, attention) = (y.select(In, 0).sum_all().backward(), block.self_attn());
    assert_eq!(grads.of(&attention.in_proj_weight()).sizes(), [12, 4]);
    assert_eq!(grads.of(&attention.in_proj_bias().unwrap()).sizes(), [12]);
    assert_eq!(grads.of(&attention.out_proj().twin_weight()).sizes(), [4, 4]);
}

#[test]
fn a_layers_mask_may_have_part_of_the_batch_and_must_fit() {
    let rng = &mut seeded(0);
    let (layer, x) = (
        nn::MultiHeadAttention::new(In::of(4), 2, rng),
        randn((S::of(3), T::of(3), B::of(3), In::of(4)), rng),
    );
    let real = tensor!([Twin<T>, B; bool] = [[true, true, false], [true, false, true], [false, true, true]]);
    let y = layer.forward_with(&x, T, Attend::new().visible(&real));
    let (one, real) = (x.select(S, 1).select(B, 2), real.select(B, 2));
    assert_close!(y.select(S, 1).select(B, 2), layer.forward_masked(&one, &one.twin(T), Twin::<T>, &real));

    let bias = |heads, keys| ones((nn::Heads::of(heads), Twin::<T>::of(keys)));
    assert_panics(&["size 2 for the heads", "Heads=3"], || {
        layer.forward_with(&x, T, Attend::new().bias(&bias(3, 3)))
    });
    assert_panics(&["size 3 for the keys", "Twin<T>=1"], || {
        layer.forward_with(&x, T, Attend::new().bias(&bias(2, 1)))
    });
    assert_panics(&["`TransformerBlock`", "3 heads"], || {
        nn::TransformerBlock::new(In::of(4), 3, Out::of(2), rng)
    });
}

#[test]
fn sequential() {
    let rng = &mut seeded(0);
    for mut case in cases("sequential") {
        let (x, Case { input, output, .. }) = (case.mark::<(B, In)>("x"), &case);
        let net = nn::Sequential((
            nn::Linear::new(*input, *output, rng).cast::<f64>(),
            nn::Relu,
            nn::Dropout::new(0.5),
            nn::LayerNorm::new(*output).cast::<f64>(),
            nn::Silu,
            nn::Linear::new(*output, *input, rng).cast::<f64>(),
        ));
        case.check(net, |net| net.forward(&x, Mode::eval()));
    }
}

#[test]
fn dropout_keeps_the_mean_and_passes_gradients_only_through_what_it_kept() {
    let (dropout, x) = (nn::Dropout::new(0.2), ones(B::of(40_000)).requires_grad());
    let (mut rng, mut again) = (seeded(3), seeded(3));
    let mode = Mode::train(&mut rng);
    let (y, second) = (dropout.forward(&x, mode), dropout.forward(&x, mode));
    assert!(y.iter().all(|value| value == 0.0 || value == 1.25));
    // Four standard deviations.
    assert!((y.mean(B).item() - 1.0).abs() < 0.01);
    assert_eq!(y.sum(B).backward().of(&x).to_vec(), y.to_vec());
    assert_ne!(y.to_vec(), second.to_vec());
    assert_eq!(y.to_vec(), dropout.forward(&x, Mode::train(&mut again)).to_vec());
    assert!(dropout.forward(&x, Mode::eval()).shares_storage(&x));
    assert_eq!(nn::Dropout::new(1.0).forward(&x, mode).max(B).item(), 0.0);
}

#[test]
fn losses_on_logits_stay_exact_for_confident_answers() {
    let logits = tensor!([B] = [-1000.0, 1000.0, 30.0]).requires_grad();
    let each = logits.bce_with_logits_each(&tensor!([B] = [1.0, 1.0, 1.0]));
    assert_close!(each, tensor!([B] = [1000.0, 0.0, { (-30f32).exp() }]), rtol = 1e-5, atol = 0.0);
    assert_close!(each.sum(B).backward().of(&logits), tensor!([B] = [-1.0, 0.0, 0.0]));

    let logits = tensor!([Out] = [1000.0, { f32::NEG_INFINITY }, -1000.0]).requires_grad();
    let loss = logits.cross_entropy(&tensor!([; i64] = 2), Out);
    assert_eq!((loss.item(), loss.backward().of(&logits).to_vec()), (2000.0, vec![1.0, 0.0, -1.0]));
}
