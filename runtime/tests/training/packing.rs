//! Modules whose weights are packed, and modules that are built from a file.

use crate::support::{assert_panics, assert_says, names, scratch};
use shapewise::ErrorKind;
use shapewise::prelude::*;

axes! { T, Vocab = 40, D = 32, Ff = 64, Odd = 48 }

#[derive(Clone, Debug, Module)]
struct Net {
    embedding: nn::Embedding<Vocab, D>,
    block: nn::TransformerBlock<D, Ff>,
    head: nn::Linear<D, Vocab>,
}

impl Net {
    fn new(rng: &mut Rng) -> Self {
        let embedding = nn::Embedding::new(Vocab, D, rng);
        let head = nn::Linear::from_weights(&embedding.weight(), None);
        Self { embedding, block: nn::TransformerBlock::new(D, 2, Ff, rng), head }
    }

    fn packed(packing: Packing) -> Self {
        let mut net = Self::new(&mut seeded(0));
        net.pack(packing).unwrap();
        net
    }

    fn logits(&self) -> Tensor![T, Vocab] {
        let x = self.embedding.forward(&tensor!([T; i64] = [3, 39, 0, 7]));
        self.head.forward(&self.block.forward(&x, T, Mode::eval()))
    }
}

#[test]
fn a_packed_model_computes_nearly_the_same_and_trains_only_what_is_left() {
    let expected = Net::new(&mut seeded(0)).logits();
    for (packing, allowed) in [(Packing::F32, 1e-4), (Packing::F16, 0.03), (Packing::Q8_0, 0.4)] {
        let net = Net::packed(packing);
        assert_close!(net.logits(), expected, atol = allowed);
        let matrices = net.parameters().into_iter().chain(net.buffers()).filter(|it| it.rank() > 1);
        assert_eq!(names(&Vec::from_iter(matrices)), ["block.self_attn.in_proj_weight"]);
        assert_says(format!("{net:?}"), &[&format!("[Vocab=40, D=32] packed {packing}")]);
    }
    let mut half = nn::Linear::new(D, Ff, &mut seeded(0)).cast::<bf16>();
    let (x, before) = (ones(D).cast::<bf16>(), half.forward(&ones(D).cast::<bf16>()));
    half.pack(Packing::Q8_0).unwrap();
    assert_close!(half.forward(&x), before, atol = 0.03);
}

#[test]
fn a_tied_weight_is_packed_once_and_stays_tied() {
    let (mut net, mut asked) = (Net::new(&mut seeded(0)), Vec::new());
    let only_the_table = |name: &str, sizes| {
        asked.push(name.to_owned());
        (sizes == [40, 32]).then_some(Packing::Q4_0)
    };
    net.pack_with(only_the_table).unwrap();
    assert_eq!(
        asked,
        [
            "embedding.weight",
            "block.self_attn.out_proj.weight",
            "block.linear1.weight",
            "block.linear2.weight"
        ]
    );
    assert_eq!([net.head.packing(), net.block.linear1().packing()], [Some(Packing::Q4_0), None]);
    net.pack_with(|name, _| (name == "embedding.weight").then_some(Packing::Q8_0)).unwrap();
    assert_eq!(net.head.packing(), Some(Packing::Q8_0));
}

#[test]
fn what_cannot_be_packed_is_named_and_nothing_changes() {
    let rng = &mut seeded(0);
    let fine = nn::Linear::new(D, Ff, rng);
    let refused = |mut pair: (nn::Linear<D, Ff>, Box<dyn Module>)| {
        let error = pair.pack(Packing::Q4_0).unwrap_err();
        assert_eq!((error.kind(), pair.0.packing()), (ErrorKind::Value, None));
        error
    };
    assert_says(
        refused((fine.clone(), Box::new(nn::Linear::new(Odd, D, rng)))),
        &["`1.weight` [D=32, Odd=48]", "blocks of 32"],
    );
    assert_says(refused((fine.clone(), Box::new(fine.weight()))), &["`0.weight`", "tied to `1`"]);
    for bad in [f32::NAN, f32::INFINITY, 1e9] {
        let weight = tensor!(index(Ff).eq(37).if_else(bad, ones((Ff, D))));
        assert_says(refused((fine.clone(), Box::new(nn::Linear::from_weights(&weight, None)))), &["row 37"]);
    }
}

#[test]
fn a_packed_model_is_saved_and_loads_packed_or_expanded() {
    let (saved, path) = (Net::packed(Packing::Q5_1), scratch("packed"));
    saved.save(&path).unwrap();
    let (file, options) = (Archive::open(&path).unwrap(), nn::LoadOptions::new());
    let loaded =
        |mut net: Net, options: &nn::LoadOptions| net.load_from(&file, options).map(|_| net).unwrap();
    let (plain, other) = (|| Net::new(&mut seeded(1)), || Net::packed(Packing::BF16));
    let built = Net::from_archive(&file, &options, Net::new).unwrap();
    for net in [
        loaded(plain(), &options),
        loaded(other(), &options),
        loaded(other(), &options.clone().cast().packed()),
        built,
    ] {
        assert_eq!(
            (net.head.packing(), net.logits().to_vec()),
            (Some(Packing::Q5_1), saved.logits().to_vec())
        );
    }
    let expanded = loaded(plain(), &options.clone().cast());
    assert_eq!(
        (expanded.head.packing(), expanded.head.weight().to_vec()),
        (None, saved.head.weight().to_vec())
    );
    assert_eq!(expanded.parameter_count(), plain().parameter_count());
    assert_eq!(loaded(other(), &options.cast()).head.packing(), Some(Packing::BF16));
}

#[test]
fn packed_fields_are_saved_checkpointed_and_copied() {
    let make = |seed, packing| {
        let rng = &mut seeded(seed);
        (Packed::new(&randn((Ff, D), rng), D, packing).unwrap(), nn::Linear::new(Ff, D, rng))
    };
    let (mut saved, mut resumed, path) =
        (make(0, Packing::Q4_0), make(1, Packing::Q8_0), scratch("packed-checkpoint"));
    let mut optimizer = optim::Adam::new(0.1);
    let grads = saved.1.forward(&tensor!(ones(D).dot(saved.0, D))).sum(D).backward();
    optimizer.step(&mut saved, &grads);
    optim::checkpoint(&saved, [&optimizer], &seeded(0)).unwrap().save(&path).unwrap();

    let product = |packed: &Packed<Ff, D>| tensor!(ones(D).dot(packed, D)).to_vec();
    assert_ne!(product(&resumed.0), product(&saved.0));
    assert_panics(&["packed as Q8_0 in the target", "Q4_0 in the source"], || resumed.copy_from(&saved));
    optim::resume(&Archive::open(&path).unwrap(), &mut resumed, [&mut optim::Adam::new(0.1)], &mut seeded(1))
        .unwrap();
    let mut follower = make(2, Packing::Q4_0);
    follower.lerp_from(&saved, 0.5);
    for found in [resumed.0, follower.0, saved.duplicate().0] {
        assert_eq!(product(&found), product(&saved.0));
        assert_eq!((found.packing(), found.unpack().to_vec()), (Packing::Q4_0, saved.0.unpack().to_vec()));
    }
}

#[test]
fn a_model_is_built_from_a_file_with_no_weights_of_its_own() {
    let (saved, path) = (Net::new(&mut seeded(0)), scratch("built"));
    saved.save(&path).unwrap();
    let (file, options) = (Archive::open(&path).unwrap(), nn::LoadOptions::new());
    let mut kept = None;
    let built = Net::from_archive(&file, &options, |rng| {
        assert_eq!(nn::Linear::new(D, Ff, rng).cast::<bf16>().weight().strides(), [0, 0]);
        assert_ne!(nn::Linear::new(D, Ff, &mut seeded(0)).weight().abs().max((Ff, D)).item(), 0.0);
        kept = Some(rng.clone());
        Net::new(rng)
    });
    let built = built.unwrap();
    assert_eq!(
        (built.logits().to_vec(), built.parameter_count()),
        (saved.logits().to_vec(), saved.parameter_count())
    );
    assert!(built.logits().is_tracked());
    assert_ne!(nn::Linear::new(D, Ff, &mut kept.unwrap()).weight().abs().max((Ff, D)).item(), 0.0);

    let more = |rng: &mut Rng| nn::Linear::new(D, Vocab, rng);
    assert_says(
        Module::from_archive(&file, &options.prefix("head").allow_missing(), more).unwrap_err(),
        &["missing", "`head.bias`"],
    );
}

#[test]
fn half_precision_is_packed_as_it_is_and_names_can_differ() {
    let (path, weight) = (scratch("renamed"), randn((Ff, D), &mut seeded(0)).cast::<bf16>());
    let mut writer = ArchiveWriter::new();
    writer
        .add("blk.0.up.weight", &weight)
        .add("blk.10.up.weight", &weight)
        .add("blk.0.up.inv_freq", &ones(D));
    writer.save(&path).unwrap();
    let file = Archive::open(&path).unwrap();
    let build = |rng: &mut Rng| [0, 10].map(|_| nn::Linear::new(D, Ff, rng).without_bias());
    let options =
        nn::LoadOptions::new().prefix("blk").rename("1", "10").rename("weight", "up.weight").rename("b", "x");
    assert_says(
        Module::from_archive(&file, &options, build).unwrap_err(),
        &["`blk.0.up.inv_freq`", "`LoadOptions::packed`"],
    );
    assert!(Module::from_archive(&file, &options.clone().packed().ignore("freq"), build).is_err());
    for layer in Module::from_archive(&file, &options.packed().ignore("up.inv_freq"), build).unwrap() {
        assert_eq!(
            (layer.packing(), layer.weight().to_vec()),
            (Some(Packing::BF16), weight.cast::<f32>().to_vec())
        );
    }
}
