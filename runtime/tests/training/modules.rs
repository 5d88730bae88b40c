//! `#[derive(Module)]`: names, ties, freezing, saving and loading.

use crate::support::{assert_panics, assert_says, names, scratch, snapshot};
use shapewise::ErrorKind;
use shapewise::prelude::*;
use std::collections::BTreeMap;

axes! { B, Vocab = 5, D = 3, Hidden, Other }

#[derive(Clone, Module)]
struct Tied {
    embedding: nn::Embedding<Vocab, D>,
    middle: nn::Linear<D, D>,
    head: nn::Linear<D, Vocab>,
}

impl Tied {
    fn new(seed: u64) -> Self {
        let rng = &mut seeded(seed);
        let embedding = nn::Embedding::new(Vocab, D, rng);
        Self {
            head: nn::Linear::from_weights(&embedding.weight(), None),
            middle: nn::Linear::new(D, D, rng),
            embedding,
        }
    }

    fn loss(&self) -> Tensor![] {
        let ids = tensor!([B; i64] = [0, 4, 4]);
        self.head.forward(&self.middle.forward(&self.embedding.forward(&ids))).cross_entropy(&ids, Vocab)
    }

    fn train(&mut self) {
        let grads = self.loss().backward();
        optim::Sgd::new(0.5).step(self, &grads);
    }

    fn is_tied(&self) -> bool {
        self.embedding.weight().shares_storage(&self.head.weight())
    }
}

#[test]
fn names_follow_the_fields() {
    #[derive(Module)]
    enum Choice {
        Plain,
        Scaled { r#type: Tensor![] },
    }
    #[derive(Module)]
    struct Net {
        #[module(rename = "h")]
        blocks: Vec<Option<Box<nn::RmsNorm<D>>>>,
        #[module(flatten)]
        norm: nn::BatchNorm<D>,
        choices: [Choice; 2],
        heads: BTreeMap<&'static str, nn::RmsNorm<D>>,
        #[module(buffer)]
        centre: Tensor![D],
        order: Tensor![D; i64],
        #[module(skip)]
        _label: String,
    }
    let net = Net {
        blocks: vec![None, Some(Box::new(nn::RmsNorm::new(D)))],
        norm: nn::BatchNorm::new(D),
        choices: [Choice::Plain, Choice::Scaled { r#type: ones(()).requires_grad() }],
        heads: [("value", nn::RmsNorm::new(D))].into(),
        centre: zeros(D),
        order: index(D),
        _label: String::new(),
    };
    assert_eq!(
        names(&net.parameters()),
        ["h.1.weight", "weight", "bias", "choices.1.type", "heads.value.weight"]
    );
    assert_eq!(
        names(&net.buffers()),
        ["running_mean", "running_var", "num_batches_tracked", "centre", "order"]
    );
    assert_eq!(net.parameter_count(), 13);
}

#[test]
fn a_tied_weight_gets_the_sum_of_its_gradients_and_one_update() {
    let mut tied = Tied::new(0);
    let apart = Tied { head: tied.head.duplicate(), ..tied.clone() };
    let grads = apart.loss().backward();
    let sum = grads.of(&apart.embedding.weight()) + grads.of(&apart.head.weight());
    let expected = tied.head.weight().detach() - sum * 0.5;

    tied.train();
    assert_close!(tied.head.weight(), expected);
    assert!(tied.is_tied());
    assert_eq!((tied.parameter_count(), apart.parameter_count()), (27, 42));
}

#[test]
fn ties_last_through_loading_moving_setting_and_duplicating() {
    let (mut tied, source) = (Tied::new(0), Tied::new(1));
    source.save(scratch("tied")).unwrap();
    tied.load(scratch("tied")).unwrap();
    assert_eq!(snapshot(&tied), snapshot(&source));
    tied.move_to(&Cpu);
    tied.set_parameters(|old| Some(old.flat::<f32>().unwrap() * 2.0));
    assert_close!(tied.head.weight(), source.head.weight() * 2.0);

    let (mut copy, before) = (tied.duplicate(), snapshot(&tied));
    assert!(copy.loss().backward().try_of(&tied.head.weight()).is_err());
    copy.train();
    assert!(tied.is_tied() && copy.is_tied() && snapshot(&tied) == before && snapshot(&copy) != before);
}

#[test]
fn a_buffer_that_starts_as_a_clone_of_a_parameter_keeps_the_start() {
    #[derive(Module)]
    struct Anchored {
        #[module(buffer)]
        start: Tensor![],
        now: Tensor![],
    }
    let w = tensor!([] = 3.0).requires_grad();
    let (grads, mut net) = (w.backward(), Anchored { start: w.clone(), now: w });
    assert_eq!(names(&net.parameters()), ["now"]);
    optim::Sgd::new(1.0).step(&mut net, &grads);
    assert_eq!((net.start.item(), net.now.item()), (3.0, 2.0));
}

#[test]
fn a_file_whose_tied_weights_differ_is_refused() {
    let apart = Tied { head: Tied::new(2).head, ..Tied::new(1) };
    apart.save(scratch("apart")).unwrap();
    assert_says(
        Tied::new(0).load(scratch("apart")).unwrap_err(),
        &["`embedding.weight` and `head.weight` are tied"],
    );
}

#[test]
fn a_frozen_part_stays_as_it_is_and_still_passes_gradients_back() {
    let mut net = Tied::new(0);
    net.middle.freeze();
    let (middle, embedding) = (snapshot(&net.middle), snapshot(&net.embedding));
    let reference = Tied::new(0);
    let grads = net.loss().backward();
    assert_close!(grads.of(&net.head.weight()), reference.loss().backward().of(&reference.head.weight()));
    assert_says(grads.try_of(&net.middle.twin_weight()).unwrap_err(), &["frozen"]);
    net.train();
    assert!(snapshot(&net.middle) == middle && snapshot(&net.embedding) != embedding);

    net.save(scratch("frozen")).unwrap();
    net.load(scratch("frozen")).unwrap();
    assert!(net.middle.parameters().iter().all(nn::Parameter::is_frozen));
    net.unfreeze();
    net.train();
    assert_ne!(snapshot(&net.middle), middle);
}

#[test]
fn a_tie_cannot_come_apart_silently() {
    let mut net = Tied::new(0);
    net.embedding.freeze();
    assert_panics(&["`embedding.weight`", "`head.weight`", "only one is frozen"], || net.train());
    net.unfreeze();
    net.head.set_parameters(|old| Some(zeros(Rest::of(old.element_count()))));
    assert_panics(&["`embedding.weight`", "`head.weight`", "apart"], || net.train());
}

#[test]
fn a_tie_cannot_be_split_between_optimizers() {
    let (mut net, mut first, mut second) = (Tied::new(0), optim::Sgd::new(0.5), optim::Sgd::new(0.1));
    let mut train = || {
        let grads = net.loss().backward();
        first.step(&mut net.embedding, &grads);
        second.step(&mut (&mut net.middle, &mut net.head), &grads);
    };
    train();
    assert_panics(&["`weight` [Vocab=5, D=3]", "pass both ends to one `step`"], train);
}

#[test]
fn a_clone_that_missed_a_step_cannot_add_to_the_gradient_silently() {
    let (mut w, mut optimizer) = (tensor!([] = 3.0).requires_grad(), optim::Sgd::new(1.0));
    let (start, grads) = (w.clone(), w.backward());
    optimizer.step(&mut w, &grads);

    // The two shares of this penalty cancel, so it would pull nowhere.
    let mut grads = w.backward();
    grads.accumulate((&w - &start).square().backward());
    assert_eq!([grads.of(&w).item(), grads.of(&start).item()], [1.0; 2]);
    assert_panics(&["a clone of it that a step has left behind"], || optimizer.step(&mut w, &grads));
    assert_eq!((w.item(), optimizer.steps()), (2.0, 1));

    let grads = (&w - start.detach()).square().backward();
    optimizer.step(&mut w, &grads);
    assert_eq!(w.item(), 4.0);

    // A worker's copy may lag behind, as long as each pass sees one set of values.
    let mut grads = start.square().backward();
    grads.accumulate((&w * w.clone()).backward());
    optimizer.step(&mut w, &grads);
    assert_eq!(w.item(), 4.0 - 6.0 - 8.0);
}

#[test]
fn a_view_of_a_parameter_does_not_pass_for_a_tie() {
    let encoder = nn::Linear::new(Vocab, D, &mut seeded(0));
    let turned = encoder.weight().reorder((Vocab, D));
    let words = ["[Vocab=5, D=3]", "cannot be tied"];
    assert_panics(&words, || nn::Linear::from_weights(&turned, None));
    assert_panics(&words, || nn::Embedding::from_weight(&turned));
    let bias = encoder.bias().unwrap() * 2.0;
    assert_panics(&["[D=3]", "cannot be tied"], || nn::Linear::from_weights(&encoder.weight(), Some(&bias)));

    let renamed = nn::Embedding::from_weight(&encoder.weight().rename(Vocab, Other));
    let own = nn::Embedding::from_weight(&turned.detach());
    assert_eq!((encoder, renamed, own).parameter_count(), 18 + 15);
}

#[test]
fn a_failed_load_lists_everything_and_changes_nothing() {
    let (rng, hidden) = (&mut seeded(0), Hidden::of(4));
    let mut net = (nn::Linear::new(D, hidden, rng), nn::Linear::new(hidden, D, rng), nn::BatchNorm::new(D));
    let mut file = ArchiveWriter::new();
    file.add("0.weight", &ones((hidden, D))).add("0.bias", &ones(Hidden::of(9)));
    file.add("1.weight", &ones((D, Other::of(4)))).add("1.bias", &ones(D).cast::<f64>());
    file.add("2.weight", &ones(D)).add("2.gamma", &ones(D)).add("3.weight", &ones(D));
    file.save(scratch("misfit")).unwrap();

    let before = snapshot(&net);
    let error = net.load(scratch("misfit")).unwrap_err();
    let missing =
        "missing from the file: `2.bias`, `2.running_mean`, `2.running_var`, `2.num_batches_tracked`";
    assert_says(&error, &[missing, "only in the file: `2.gamma`, `3.weight`"]);
    assert_says(&error, &["`0.bias`", "Hidden=9", "`1.weight`", "Other", "`1.bias` has f64"]);
    assert_eq!(snapshot(&net), before);

    let lenient = nn::LoadOptions::new().allow_missing().allow_extra().cast().forget_names();
    let error = net.load_from(&Archive::open(scratch("misfit")).unwrap(), &lenient).unwrap_err();
    assert_eq!((error.kind(), error.to_string().lines().count()), (ErrorKind::Shape, 2), "{error}");
    assert_eq!(net.load(scratch("absent")).unwrap_err().kind(), ErrorKind::Io);
    assert_eq!(snapshot(&net), before);
}

#[test]
fn layers_with_one_axis_in_two_sizes_load_what_they_save() {
    let net = |rng: &mut Rng| {
        let depthwise = nn::Conv2d::new(D, D, (B, Other), [1, 2], Conv::new().groups(3), rng);
        (nn::Linear::new(Hidden::of(2), Hidden::of(5), rng), depthwise)
    };
    let (saved, mut loaded) = (net(&mut seeded(0)), net(&mut seeded(1)));
    saved.save(scratch("two-sizes")).unwrap();
    loaded.load(scratch("two-sizes")).unwrap();
    assert_eq!(snapshot(&loaded), snapshot(&saved));
}

#[test]
fn a_load_orders_axes_by_name_and_points_out_a_prefix() {
    let mut layer = nn::Linear::new(D, Hidden::of(3), &mut seeded(0)).without_bias();
    let weight = arange((D, Hidden::of(3)));
    ArchiveWriter::new().add("net.weight", &weight).save(scratch("turned")).unwrap();
    assert_says(layer.load(scratch("turned")).unwrap_err(), &["under `net`"]);
    layer
        .load_from(&Archive::open(scratch("turned")).unwrap(), &nn::LoadOptions::new().prefix("net"))
        .unwrap();
    assert_close!(layer.weight(), weight);
}

#[test]
fn settings_need_no_attribute_and_hold_no_tensors() {
    axes! { Wide = 3, Narrow = 2, Batch }

    #[derive(Module)]
    enum Activation {
        Leaky { slope: f32 },
    }

    #[derive(Module)]
    struct Adapter<'a, A: Axis, L> {
        rank: usize,
        name: &'a str,
        path: Option<std::path::PathBuf>,
        kernel: [(usize, bool); 2],
        vocabulary: std::collections::HashMap<String, u32>,
        device: Device,
        batch: Extent<A>,
        mode: Mode<'a>,
        activation: Activation,
        scaled: Vec<(f64, L)>,
    }

    let adapter = Adapter {
        rank: 4,
        name: "query",
        path: None,
        kernel: [(3, true); 2],
        vocabulary: [("a".into(), 0)].into(),
        device: Device::cpu(),
        batch: Batch::of(8),
        mode: Mode::eval(),
        activation: Activation::Leaky { slope: 0.1 },
        scaled: vec![(0.5, nn::Linear::new(Wide, Narrow, &mut seeded(0)))],
    };
    let names: Vec<_> = adapter.parameters().iter().map(|parameter| parameter.name().to_owned()).collect();
    assert_eq!(names, ["scaled.0.1.weight", "scaled.0.1.bias"]);
    assert!(adapter.buffers().is_empty());
}

#[test]
fn a_users_methods_keep_the_names_of_pytorchs() {
    axes! { Wide = 3 }

    trait Own {
        fn train(&mut self) -> u8 {
            1
        }
        fn zero_grad(&self) -> u8 {
            2
        }
        fn load(&self) -> u8 {
            3
        }
    }
    impl Own for nn::LayerNorm<Wide> {}
    impl Own for optim::Sgd {}
    impl Own for String {}

    let (mut layer, optimizer) = (nn::LayerNorm::new(Wide), optim::Sgd::new(0.1));
    assert_eq!([layer.train(), layer.zero_grad(), optimizer.zero_grad(), String::new().load()], [1, 2, 2, 3]);
}

#[test]
fn lerp_from_warns_once_of_steps_that_half_precision_would_lose() {
    const FLAG: &str = "SHAPEWISE_TEST_WEIGHT";
    if let Ok(weight) = std::env::var(FLAG) {
        let mut target = ones(Rest::of(2)).cast::<bf16>();
        return (0..3).for_each(|_| target.lerp_from(&zeros(Rest::of(2)), weight.parse().unwrap()));
    }
    for (weight, warnings) in [("0.005", 1), ("0.5", 0), ("0", 0)] {
        let mut test = std::process::Command::new(std::env::current_exe().unwrap());
        let run = test.args(["--nocapture", "lerp_from_warns"]).env(FLAG, weight).output().unwrap();
        let text = String::from_utf8_lossy(&run.stderr);
        assert!(run.status.success(), "{text}");
        assert_eq!(text.matches("[Rest=2] holds bf16, in which most steps").count(), warnings, "{text}");
    }
}
