//! The layers of convolution against the operations, which the operation table compares with PyTorch's.

use crate::support::assert_panics;
use shapewise::Border;
use shapewise::prelude::*;

axes! { B, In = 4, Out = 6, Half = 3, Z, H, W, K, Eight = 8, Unit = 1 }

fn tensors(layer: &impl Module) -> Vec<(String, Vec<usize>)> {
    let sized = |it: nn::Parameter| (it.name().to_owned(), it.sizes().to_vec());
    layer.parameters().into_iter().map(sized).collect()
}

#[test]
fn a_transposed_layer_adds_its_bias_everywhere() {
    // With a stride of 3, some positions meet no tap. A stride of 5,000 leaves the kernels for views.
    for stride in [3, 5000] {
        let (rng, settings) =
            (&mut seeded(0), RunTimeConv::new().stride([1, stride]).padding([1, 0]).groups(2));
        let layer = nn::ConvTranspose2d::new(In, Out, (H, W), [3, 2], settings, rng).cast::<f64>();
        assert_eq!(tensors(&layer), [("weight".into(), vec![4, 3, 3, 2]), ("bias".into(), vec![6])]);
        let x = randn((B::of(2), H::of(3), W::of(2), In), rng).cast::<f64>().requires_grad();
        let (weight, bias) = (layer.grouped_weight(), layer.bias().unwrap());
        let y: Tensor![B, H, W, Out; f64] = layer.forward(&x);
        let expected = tensor!(x.conv_transpose_as(weight, [In, H, W], settings, [Out, H, W]) + bias);
        assert_close!(y, expected);
        let [found, expected] = [y, expected].map(|y| y.square().sum_all().backward());
        assert_close!(found.of(&x), expected.of(&x));
        assert_close!(found.of(&weight), expected.of(&weight));
        assert_close!(found.of(&bias), expected.of(&bias));
    }
}

#[test]
fn layers_along_three_axes_match_the_operations() {
    let (rng, settings) = (&mut seeded(0), RunTimeConv::new().stride([1, 2, 1]).padding([1, 0, 1]));
    let x = randn((In, Z::of(3), H::of(4), W::of(5)), rng);
    let down = nn::Conv3d::new(In, Out, (Z, H, W), [1, 2, 3], settings.border(Border::Repeat), rng);
    assert_eq!(tensors(&down), [("weight".into(), vec![6, 4, 1, 2, 3]), ("bias".into(), vec![6])]);
    let padded = x.pad_with(Z, 1, 1, Border::Repeat).pad_with(W, 1, 1, Border::Repeat);
    let y = down.forward(&x);
    let (weight, bias) = (down.weight(), down.bias().unwrap());
    assert_close!(y, tensor!(padded.conv(weight, [In, Z, H, W], settings.padding(0)) + bias));

    let up = nn::ConvTranspose3d::new(Out, Out, (Z, H, W), [1, 2, 3], settings, rng).without_bias();
    assert_close!(up.forward(&y), y.conv_transpose(&up.twin_weight(), (Out, Z, H, W), settings));
    assert!(up.bias().is_none());
}

#[test]
fn layers_are_made_from_weights_and_tie_them() {
    let (rng, plain) = (&mut seeded(0), Conv::new());
    let x = randn((In, W::of(5)), rng);
    let encoder = nn::Conv1d::new(In, Out, W, 2, plain, rng);
    let again = nn::Conv1d::from_weights(&encoder.weight(), encoder.bias().as_ref(), W, plain);
    assert_eq!(again.forward(&x).to_vec(), encoder.forward(&x).to_vec());
    let decoder = nn::ConvTranspose1d::from_weights(&encoder.weight(), None, W, plain);
    let back: Tensor![In, W] = decoder.forward(&encoder.forward(&x));
    assert_eq!((back.len(W), (encoder, again, decoder).parameter_count()), (5, 6 * 4 * 2 + 6));

    let weight = randn((In, Twin::<In>, K::of(3)), rng);
    let square = nn::Conv1d::from_twin_weights(&weight, None, W, plain);
    assert_eq!(square.forward(&x).to_vec(), x.conv(&weight, (In, W), plain).to_vec());
    assert_eq!(square.twin_weight().to_vec(), weight.to_vec());

    let weight = randn((In, Unit, K::of(3)), rng);
    let depthwise: nn::Conv1d<In, In, W> =
        nn::Conv1d::from_grouped_weights(&weight, None, W, plain.groups(4));
    assert_eq!(depthwise.forward(&x).to_vec(), x.conv(&weight, (In, W), plain.groups(4)).to_vec());
    assert_eq!(depthwise.grouped_weight().len(nn::PerGroup), 1);
}

#[test]
fn layers_refuse_weights_that_do_not_fit() {
    let (rng, plain) = (&mut seeded(0), Conv::new());
    let grouped = nn::Conv1d::new(In, Out, W, 2, plain.groups(2), rng);
    assert_panics(&["`weight`", "`In` has size 4", "`grouped_weight()`"], || grouped.weight());
    let weight = ones((Out, In, K::of(2)));
    assert_panics(&["`from_weights`", "8 channels in 2 groups", "`In` has size 4"], || {
        nn::Conv1d::from_weights(&weight, None, W, plain.groups(2))
    });
    assert_panics(&["does not divide into 4 groups"], || {
        nn::Conv1d::from_weights(&weight, None, W, plain.groups(4))
    });
    assert_panics(&["at least 1", "K=0"], || nn::Conv1d::from_weights(&weight.slice(K, ..0), None, W, plain));
    assert_panics(&["gives 6 channels, but the bias is [B=3]"], || {
        let weight = ones((In, Half, K::of(2)));
        nn::ConvTranspose1d::from_grouped_weights(&weight, Some(&ones(B::of(3))), W, plain.groups(2))
    });
    assert_panics(&["`ConvTranspose1d`", "`In=4` and `Out=6` do not divide into 4 groups"], || {
        nn::ConvTranspose1d::new(In, Out, W, 2, plain.groups(4), rng)
    });
    let x = ones((In, Eight));
    let longer = nn::ConvTranspose1d::new(In, Out, Eight, 3, plain, rng);
    assert_panics(&["over 10 positions", "`output_as`", "a padding of 1"], || longer.forward(&x));
    let even = nn::Conv1d::new(In, Out, Eight, 4, plain, rng);
    assert_panics(&["an uneven padding of 1 and 2"], || even.forward(&x));
}
