//! A narrow ResNet against plain loops, and the preparation of its input.

use serde_json::{Value, json};
use shapewise::prelude::*;
use shapewise_pretrained::resnet::{C, Preparation, ResNet, X, Y};

use crate::support::*;

const CLASSES: usize = 7;

/// Channels, rows, columns.
type Image = Vec<Vec<Vec<f64>>>;

fn tabulate(sizes: [usize; 3], value: impl Fn(usize, usize, usize) -> f64) -> Image {
    (0..sizes[0])
        .map(|c| (0..sizes[1]).map(|y| (0..sizes[2]).map(|x| value(c, y, x)).collect()).collect())
        .collect()
}

fn sizes(x: &Image) -> [usize; 3] {
    [x.len(), x[0].len(), x[0][0].len()]
}

/// The pixels under a kernel of side `k`, each with its place in the kernel. Padding has none.
fn window(plane: &[Vec<f64>], y: usize, x: usize, k: usize) -> impl Iterator<Item = (usize, f64)> {
    (0..k * k).filter_map(move |i| {
        Some((i, *plane.get((y + i / k).checked_sub(k / 2)?)?.get((x + i % k).checked_sub(k / 2)?)?))
    })
}

fn relu(x: &Image) -> Image {
    tabulate(sizes(x), |c, i, j| x[c][i][j].max(0.0))
}

/// Draws the weights of a convolution and its batch norm, and applies them.
fn conv(
    weights: &mut Checkpoint,
    [name, norm]: [String; 2],
    x: &Image,
    out: usize,
    k: usize,
    stride: usize,
) -> Image {
    let [channels, height, width] = sizes(x);
    weights.draw(&format!("{name}.weight"), &[out, channels, k, k]).iter_mut().for_each(|w| *w /= k as f32);
    let w = weights.get(&format!("{name}.weight"));
    let [gain, shift, mean, variance] = ["weight", "bias", "running_mean", "running_var"].map(|part| {
        let positive = matches!(part, "weight" | "running_var");
        weights
            .draw(&format!("{norm}.{part}"), &[out])
            .iter_mut()
            .filter(|_| positive)
            .for_each(|v| *v = v.exp());
        weights.get(&format!("{norm}.{part}"))
    });
    tabulate([out, height.div_ceil(stride), width.div_ceil(stride)], |o, i, j| {
        let terms = |c: usize| {
            window(&x[c], i * stride, j * stride, k)
                .map(|(at, v)| v * w[(o * channels + c) * k * k + at])
                .sum::<f64>()
        };
        ((0..channels).map(terms).sum::<f64>() - mean[o]) / (variance[o] + 1e-5).sqrt() * gain[o] + shift[o]
    })
}

fn plain_resnet18(weights: &mut Checkpoint, image: &Image) -> Vec<f64> {
    let stem = relu(&conv(weights, ["conv1".into(), "bn1".into()], image, 4, 7, 2));
    let [channels, height, width] = sizes(&stem);
    let largest = |c: usize, i, j| window(&stem[c], 2 * i, 2 * j, 3).map(|(_, v)| v).fold(f64::MIN, f64::max);
    let mut x = tabulate([channels, height.div_ceil(2), width.div_ceil(2)], largest);
    for (stage, block) in (1..=4).flat_map(|stage| [(stage, 0), (stage, 1)]) {
        let names = |parts: [&str; 2]| parts.map(|part| format!("layer{stage}.{block}.{part}"));
        let (out, stride) = (3 + stage, if stage > 1 && block == 0 { 2 } else { 1 });
        let y = relu(&conv(weights, names(["conv1", "bn1"]), &x, out, 3, stride));
        let y = conv(weights, names(["conv2", "bn2"]), &y, out, 3, 1);
        if stride > 1 {
            x = conv(weights, names(["downsample.0", "downsample.1"]), &x, out, 1, stride);
        }
        x = relu(&tabulate(sizes(&y), |c, i, j| x[c][i][j] + y[c][i][j]));
    }
    let means: Vec<f64> =
        x.iter().map(|plane| plane.concat()).map(|all| all.iter().sum::<f64>() / all.len() as f64).collect();
    weights.draw("fc.weight", &[CLASSES, means.len()]);
    weights.draw("fc.bias", &[CLASSES]);
    let (w, bias) = (weights.get("fc.weight"), weights.get("fc.bias"));
    w.chunks(means.len())
        .zip(bias)
        .map(|(row, b)| b + row.iter().zip(&means).map(|(w, m)| w * m).sum::<f64>())
        .collect()
}

fn config() -> Value {
    json!({ "architecture": "resnet18", "num_classes": CLASSES,
            "pretrained_cfg": { "input_size": [3, 4, 4], "crop_pct": 0.5, "mean": [0, 0.2, 0], "std": [1, 1, 0.5] } })
}

#[test]
fn logits_match_plain_loops() {
    let folder = scratch("resnet");
    for (height, width) in [(37, 70), (40, 40)] {
        let input = randn((C::of(3), Y::of(height), X::of(width)), &mut seeded(9));
        let (values, mut weights) = (input.to_vec(), Checkpoint::default());
        let image = tabulate([3, height, width], |c, y, x| values[(c * height + y) * width + x].into());
        let expected = plain_resnet18(&mut weights, &image);
        weights.save(&folder, "", &config());
        let (logits, report) = audit(|| ResNet::load(&folder, device()).unwrap().forward(&input));
        assert_close(&logits.to_vec(), &expected);
        assert_eq!(report.findings(), []);

        weights.draw("layer2.1.conv1.weight", &[5, 4, 3, 3]);
        weights.save(&folder, "", &config());
        assert_refused(
            ResNet::load(&folder, Device::cpu()),
            &["`layer2.1.conv1.weight`", "C=5", "found [5, 4, 3, 3]"],
        );
        weights.draw("layer1.2.conv1.weight", &[1]);
        weights.save(&folder, "", &config());
        assert_refused(ResNet::load(&folder, Device::cpu()), &["`layer1.2`", "deeper than config.json"]);
    }
}

#[test]
fn a_ramp_is_halved_cropped_and_normalised() {
    let folder = scratch("preparation");
    Checkpoint::default().save(&folder, "", &config());
    // A symmetric filter leaves a ramp as it is, so each new pixel has the ramp's value at its centre.
    let (height, width) = (16, 24);
    let rgb = (0..height).flat_map(|y| (0..width).flat_map(move |x| [10 * y, 10 * x, 51])).collect();
    let input = Preparation::load(&folder).unwrap().apply(height.into(), width.into(), rgb).unwrap();
    let ramp = |margin: usize, i: usize| 10.0 * (2.0 * (margin + i) as f64 + 0.5) / 255.0;
    let expected = tabulate([3, 4, 4], |c, y, x| [ramp(2, y), ramp(4, x) - 0.2, 0.4][c]);
    assert_close(&input.to_vec(), &expected.concat().concat());
}

#[test]
fn a_preparation_that_cannot_work_is_refused() {
    let folder = scratch("bad-preparation");
    for (field, value) in [("std", json!([1, 0, 1])), ("input_size", json!([3, 4_000_000_000u32, 4]))] {
        let mut config = config();
        config["pretrained_cfg"][field] = value;
        Checkpoint::default().save(&folder, "", &config);
        assert_refused(Preparation::load(&folder), &["config.json", field]);
    }
}
