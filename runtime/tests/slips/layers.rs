//! The same slips with every layer and every optimiser: each gives exactly one short error.

use crate::{MOST_LINES, compiler};

const PRELUDE: &str = "#![allow(unused)]
use shapewise::prelude::*;
axes! { B, T, Absent, Unsized, In = 4, Out = 6, Row = 8, Col = 8, #[independent] Marked = 4 }
fn any<X>() -> X { unimplemented!() }";

const PARAMETERS: &str = "rng: &mut Rng, mode: Mode, mut model: nn::LayerNorm<In>, loss: Tensor![]";

/// A right use of a layer.
struct Layer {
    /// `{A}` marks an axis that goes with its size, and `‹A›` one that is only named.
    new: &'static str,
    /// The call on the layer, which may have marks too.
    call: &'static str,
    /// The axes of `x` that the layer reads. It also has `B`.
    reads: &'static [&'static str],
    /// The element type of `x`, and one that the layer refuses.
    elements: [&'static str; 2],
    /// The axes of the result.
    gives: &'static str,
}

const fn layer(
    new: &'static str,
    call: &'static str,
    reads: &'static [&'static str],
    gives: &'static str,
) -> Layer {
    Layer { new, call, reads, elements: ["f32", "f64"], gives }
}

/// A layer that reads no axis, and takes any float.
const fn step(new: &'static str, call: &'static str) -> Layer {
    Layer { new, call, reads: &[], elements: ["f64", "i64"], gives: "B" }
}

const LAYERS: &[Layer] = &[
    layer("Linear::new({In}, {Out}, rng)", "forward(&x)", &["In"], "B, Out"),
    Layer {
        elements: ["i64", "f32"],
        ..layer("Embedding::new({In}, {Out}, rng)", "forward(&x)", &[], "B, Out")
    },
    layer("LayerNorm::new({In})", "forward(&x)", &["In"], "B, In"),
    layer("RmsNorm::new({In})", "forward(&x)", &["In"], "B, In"),
    layer("GroupNorm::new({In}, 2, (‹Row›, ‹Col›))", "forward(&x)", &["In", "Row", "Col"], "B, In, Row, Col"),
    layer("BatchNorm::new({In})", "forward(&x, mode)", &["In"], "B, In"),
    layer("Conv1d::new({In}, {Out}, ‹T›, 3, Conv::new(), rng)", "forward(&x)", &["In", "T"], "B, Out, T"),
    layer(
        "Conv2d::new({In}, {Out}, (‹Row›, ‹Col›), 1, Conv::new(), rng)",
        "forward(&x)",
        &["In", "Row", "Col"],
        "B, Out, Row, Col",
    ),
    layer(
        "Conv3d::new({In}, {Out}, (‹T›, ‹Row›, ‹Col›), 1, Conv::new(), rng)",
        "forward(&x)",
        &["In", "T", "Row", "Col"],
        "B, Out, T, Row, Col",
    ),
    layer(
        "ConvTranspose1d::new({In}, {Out}, ‹T›, 1, Conv::new(), rng)",
        "forward(&x)",
        &["In", "T"],
        "B, Out, T",
    ),
    layer(
        "ConvTranspose2d::new({In}, {Out}, (‹Row›, ‹Col›), 1, Conv::new(), rng)",
        "forward(&x)",
        &["In", "Row", "Col"],
        "B, Out, Row, Col",
    ),
    layer(
        "ConvTranspose3d::new({In}, {Out}, (‹T›, ‹Row›, ‹Col›), 1, Conv::new(), rng)",
        "forward(&x)",
        &["In", "T", "Row", "Col"],
        "B, Out, T, Row, Col",
    ),
    layer("MultiHeadAttention::new({In}, 2, rng)", "forward(&x, ‹T›)", &["T", "In"], "B, T, In"),
    layer("MultiHeadAttention::new({In}, 2, rng)", "forward_causal(&x, ‹T›)", &["T", "In"], "B, T, In"),
    layer(
        "MultiHeadAttention::new({In}, 2, rng)",
        "forward_cross(&x, any::<&Tensor![B, T, In]>(), ‹T›)",
        &["In"],
        "B, In",
    ),
    layer(
        "MultiHeadAttention::new({In}, 2, rng)",
        "forward_masked(&x, any::<&Tensor![B, T, In]>(), ‹T›, any::<&Tensor![T; bool]>())",
        &["In"],
        "B, In",
    ),
    layer(
        "MultiHeadAttention::new({In}, 2, rng)",
        "forward_with(&x, ‹T›, Attend::new().visible(any::<&Tensor![B, Twin<T>; bool]>()))",
        &["T", "In"],
        "B, T, In",
    ),
    layer(
        "MultiHeadAttention::new({In}, 2, rng)",
        "forward_cross_with(&x, any::<&Tensor![B, Row, In]>(), ‹T›, ‹Row›, Attend::new().causal())",
        &["T", "In"],
        "B, T, In",
    ),
    layer("TransformerBlock::new({In}, 2, {Out}, rng)", "forward(&x, ‹T›, mode)", &["T", "In"], "B, T, In"),
    layer(
        "TransformerBlock::new({In}, 2, {Out}, rng)",
        "forward_causal(&x, ‹T›, mode)",
        &["T", "In"],
        "B, T, In",
    ),
    layer(
        "TransformerBlock::new({In}, 2, {Out}, rng)",
        "forward_with(&x, ‹T›, Attend::new().bias(any::<&Tensor![nn::Heads, T, Twin<T>]>()), mode)",
        &["T", "In"],
        "B, T, In",
    ),
    layer("GruCell::new({In}, {Out}, rng)", "forward(&x, any::<&Tensor![B, Out]>())", &["In"], "B, Out"),
    layer("GruCell::new({In}, {Out}, rng)", "initial_state(&x)", &["In"], "B, Out"),
    layer(
        "LstmCell::new({In}, {Out}, rng)",
        "forward(&x, any::<&nn::LstmState<(B, Out)>>()).hidden",
        &["In"],
        "B, Out",
    ),
    layer("Lstm::new({In}, {Out}, ‹T›, rng)", "forward(&x, mode).0", &["T", "In"], "B, T, Out"),
    layer(
        "Lstm::stacked({In}, {Out}, ‹T›, 2, rng)",
        "initial_state(&x).cell",
        &["T", "In"],
        "nn::Layers, B, Out",
    ),
    layer(
        "Lstm::bidirectional({In}, {Out}, ‹T›, 2, rng)",
        "forward_padded(&x, any::<&Tensor![B; i64]>(), mode).0",
        &["T", "In"],
        "B, T, nn::Direction, Out",
    ),
    layer(
        "Gru::new({In}, {Out}, ‹T›, rng)",
        "forward_padded_from(&x, any::<&Tensor![B; i64]>(), any::<&Tensor![nn::Layers, B, Out]>(), mode).1",
        &["T", "In"],
        "nn::Layers, B, Out",
    ),
    layer("Sequential((nn::Linear::new({In}, {Out}, rng),))", "forward(&x, mode)", &["In"], "B, Out"),
    layer("Recomputed(nn::Linear::new({In}, {Out}, rng))", "forward(&x, mode)", &["In"], "B, Out"),
    step("Dropout::new(0.1)", "forward(&x, mode)"),
    step("Sequential((nn::Relu,))", "forward(&x, mode)"),
    step("Sequential((nn::Gelu,))", "forward(&x, mode)"),
    step("Sequential((nn::Silu,))", "forward(&x, mode)"),
    step("Sequential((nn::Tanh,))", "forward(&x, mode)"),
    step("Sequential((nn::Sigmoid,))", "forward(&x, mode)"),
    step("Sequential((nn::Function(|x: &Tensor![B; f64]| x.relu()),))", "forward(&x, mode)"),
];

/// The public names of `nn` that are no layers.
#[rustfmt::skip]
const NO_LAYERS: &[&str] = &[
    "Kernel", "KernelD", "KernelH", "KernelW", "PerGroup",
    "KvCache", "Sampler", // Their slips are among the `MISTAKES`.
    "Heads", "Layer", "LoadOptions", "Mode", "Module", "Parameter", "Projections", "Skipped",
];

/// Nor are the axes and the other types that go with the recurrent layers.
const FOR_RECURRENCE: &[&str] =
    &["Below", "BothWays", "Direction", "Gates", "Layers", "LstmState", "OneWay", "Ways"];

const OPTIMIZERS: &[&str] = &["Adam", "AdamW", "Sgd"];

/// The public names of `optim` that are no optimisers.
const NO_OPTIMIZERS: &[&str] =
    &["LearningRate", "LossScaler", "Optimizer", "Schedule", "checkpoint", "resume"];

/// The body of a function, and some words of its error, if it is to have one.
type Case = (String, Option<&'static str>);

impl Layer {
    fn body(&self, reads: &[&str], elements: &str) -> String {
        let Self { new, call, gives, .. } = self;
        let axes = [&["B"], reads].concat().join(", ");
        format!(
            "let x: Tensor![{axes}; {elements}] = any(); let layer = nn::{new}; \
             let y = layer.{call}.relu(); let y: Tensor<({gives},), _> = y;"
        )
    }

    fn cases(&self) -> Vec<Case> {
        let right = self.body(self.reads, self.elements[0]);
        let mut cases = vec![(right.clone(), None), (right.replace("(&x", "(x"), Some("borrow"))];
        cases.push((self.body(self.reads, self.elements[1]), Some(self.elements[1])));
        for (at, &axis) in self.reads.iter().enumerate() {
            let mut reads = self.reads.to_vec();
            reads[at] = "Absent";
            cases.push((self.body(&reads, self.elements[0]), Some(axis)));
        }
        for mark in MARKS.iter().filter(|mark| right.contains(*mark)) {
            cases.push((right.replace(mark, "4"), Some("axis")));
            let axis = mark.trim_matches(|letter: char| !letter.is_alphabetic());
            cases.push((renamed(&right, axis, "Marked"), Some("across")));
            if mark.starts_with('{') {
                cases.push((renamed(&right, axis, "Unsized"), Some("Unsized::of(")));
            }
        }
        let slips = [
            ("{In}, {Out}", "4, 6", "axis"),
            ("‹Row›, ‹Col›", "8, 8", "axis"),
            (", rng)", ")", "Rng"),
            (", rng)", ", seeded(0))", "&mut"),
            (", mode)", ")", "Mode"),
            (", mode)", ", true)", "Mode"),
        ];
        let slips = slips.into_iter().filter(|(from, ..)| right.contains(from));
        cases.extend(slips.map(|(from, to, words)| (right.replace(from, to), Some(words))));
        let unmarked = |body: String| body.replace(['{', '}', '‹', '›'], "");
        cases.into_iter().map(|(body, words)| (unmarked(body), words)).collect()
    }
}

const MARKS: &[&str] = &["{In}", "{Out}", "‹T›", "‹Row›", "‹Col›"];

/// The code with another axis wherever it has `old`.
fn renamed(code: &str, old: &str, new: &str) -> String {
    let pieces = code.split_inclusive(|letter: char| !letter.is_alphanumeric());
    let is_old = |piece: &str| piece.trim_end_matches(|letter: char| !letter.is_alphanumeric()) == old;
    pieces.map(|piece| if is_old(piece) { piece.replace(old, new) } else { piece.to_owned() }).collect()
}

fn optimizer_cases(name: &str) -> Vec<Case> {
    let right =
        format!("let mut optimizer = optim::{name}::new(0.1); optimizer.step(&mut model, &loss.backward());");
    let slips = [
        ("0.1", "0.1f32", "f64::from"),
        ("0.1", "1", "learning rate"),
        ("0.1", "model.parameters()", "learning rate"),
        ("&mut model", "model", "&mut"),
        ("&mut model", "&model", "mutable reference"),
        ("&mut model", "&mut model.parameters()", "not its `parameters()`"),
        ("&loss.backward()", "loss.backward()", "borrow"),
        ("&loss.backward()", "&loss", "`&Gradients`"),
        ("&mut model, &loss.backward()", "", "Gradients"),
        ("optimizer.step", "optimizer.zero_grad(); optimizer.step", "`backward` returns"),
        ("optimizer.step", "optimizer.state_dict(); optimizer.step", "optim::checkpoint"),
        ("optimizer.step", "optimizer.set_lr(0.1); optimizer.step", "`set_learning_rate`"),
    ];
    let slips = slips.map(|(from, to, words)| (right.replace(from, to), Some(words)));
    [(right, None)].into_iter().chain(slips).collect()
}

/// Mistakes of other kinds, and some words of each one's error.
const MISTAKES: &[(&str, &str)] = &[
    (
        "let w: Packed<Out, In> = any(); let _ = tensor!(ones((Row, Out)).dot(w, Out).relu().sum(In));",
        "packed in blocks along `In`",
    ),
    (
        "let w: Packed<Out, In> = any(); let _ = tensor!(ones((In, Out)).dot(w, [In, Out]).relu());",
        "packed in blocks along `In`",
    ),
    (
        "let w: Packed<Out, In> = any(); let _ = tensor!(ones(Row).dot(w, Row).relu());",
        "packed in blocks along `In`",
    ),
    ("let w: Packed<Out, In> = any(); let _ = tensor!(ones(Row).dot(w, In).relu());", "cannot contract"),
    (
        "let w: Packed<Out, In> = any(); let _: Tensor![In] = ones(Out).dot(&w, Out);",
        "packed in blocks along `In`",
    ),
    (
        "let w: Packed<Out, In> = any(); let _ = tensor!(w.dot(ones(Out), Out).relu());",
        "packed in blocks along `In`",
    ),
    ("let w: Packed<Out, In> = any(); let _ = tensor!(w.dot(ones(Row), In).relu());", "no axis `In`"),
    (
        "let w: Packed<Out, In> = any(); let _ = tensor!(ones(In).cast::<f64>().dot(w, In).relu());",
        "element types differ",
    ),
    (
        "let w: Packed<Out, In> = any(); let _ = tensor!(w.take(In, index(Row)).relu());",
        "only `Out` can be indexed",
    ),
    ("let w: Packed<Out, In> = any(); let _ = tensor!(w.take(Out, ones(Row)).relu());", "indices must be"),
    ("let w: Packed<Out, In> = any(); let _ = tensor!(ones(In) * w);", "cannot meet"),
    ("let w: Packed<Out, In> = any(); let _ = tensor!(w.sum(In).relu());", "`unpack`"),
    ("let w: Packed<Out, In> = any(); let _ = tensor!(w.relu() + 1.0);", "`unpack`"),
    ("let w: Packed<Out, In> = any(); let _ = w.select(Out, 0);", "`unpack`"),
    ("let w: Packed<Out, In> = any(); let _ = w.to_vec();", "`unpack`"),
    ("let _ = tensor!(ones(In).dot(ones((Out, In)).cast::<bf16>(), In));", "element types differ"),
    ("let _ = Packed::new(&ones((Out, In)), Row, Packing::Q8_0);", "no axis `Row`"),
    ("let _ = Packed::new(&ones((Row, Out, In)), In, Packing::Q8_0);", "only a matrix"),
    (
        "let _ = nn::KvCache::<(B, In), B>::new().append(&ones((Row, Out)), &ones((Row, In)), Row);",
        "this cache takes",
    ),
    (
        "let _ = nn::KvCache::<(B, In), B>::new().append(&ones((Row, In)), &ones((Col, In)), Row);",
        "this cache takes",
    ),
    (
        "let _ = nn::KvCache::<(B, In), B>::new().append(&ones((Row, In)), &ones((Row, In)), Col);",
        "this cache takes",
    ),
    (
        "let _ = nn::KvCache::<(B, In), T>::new().append(&ones((Row, In)), &ones((Row, In)), Row);",
        "no axis `T`",
    ),
    (
        "let _ = nn::KvCache::<(Out, In), Out>::new().append(&ones((Row, In)), &ones((Row, In)), Row);",
        "has size",
    ),
    ("let _ = nn::Sampler::new().sample(&ones(Out), In, rng);", "`In`"),
    ("model.eval();", "`Mode::eval()`"),
    ("model.train(true);", "`Mode::train(&mut rng)`"),
    ("fn test(model: &mut impl Module) { model.eval(); }", "PassAModeToForwardInstead"),
    ("model.zero_grad();", "`backward` returns"),
    ("model.to(&Cpu);", "`model.move_to(&device);`"),
    ("model.cuda();", "`model.move_to(&device);`"),
    ("model.load_state_dict(0);", "`model.load(path)?`"),
    ("model.named_parameters();", "`parameter.name()`"),
    ("model.register_buffer(\"mask\", loss);", "`#[module(buffer)]`"),
    ("loss.backward().clip_grad_norm_(1.0);", "grads.clip_norm(1.0)"),
    ("model.parameters().clip_grad_norm_(1.0);", "grads.clip_norm(1.0)"),
    ("loss.mse_loss(&loss);", "`y.mse(&target)`"),
    ("loss.l1_loss(&loss);", "`l1`"),
    ("loss.huber_loss(&loss, 1.0);", "`huber`"),
    ("loss.smooth_l1_loss(&loss);", "`huber`"),
    ("loss.nll_loss(&loss);", "`cross_entropy`"),
    ("loss.binary_cross_entropy(&loss);", "`bce_with_logits`"),
    ("any::<&Tensor![B]>().binary_cross_entropy_with_logits(&loss);", "`bce_with_logits`"),
    ("tensor!((2.0 * loss).mse_loss(loss));", "`y.mse(&target)`"),
    ("for parameter in model.parameters() { parameter.requires_grad_(false); }", "`freeze`"),
    ("for parameter in model.parameters() { parameter.numel(); }", "`element_count`"),
    ("optim::Schedule::constant(0.1).step();", "counts the steps"),
    ("nn::Relu.forward(&loss);", "`x.relu()`"),
    ("nn::CrossEntropyLoss::new();", "cross_entropy(&labels, Class)"),
    ("nn::MaxPool2d::new(2);", "`max_pool`"),
    ("nn::AdaptiveAvgPool2d::new(1);", "`adaptive_avg_pool`"),
    ("nn::ModuleList::new(vec![model]);", "Vec<Block>"),
    ("nn::LSTM::new(In, Out, rng);", "nn::Lstm::new(In, Hidden, T, rng)"),
    ("nn::LSTMCell::new(In, Out, rng);", "`LstmCell`"),
    (
        "nn::Gru::new(In, Out, T, rng).forward_padded(any::<&Tensor![B, T, In]>(), any::<&Tensor![T; i64]>(), mode);",
        "lacks",
    ),
    (
        "nn::Gru::new(In, Out, T, rng).forward_padded(any::<&Tensor![B, T, In]>(), any::<&Tensor![B]>(), mode);",
        "`i64`",
    ),
    (
        "nn::Gru::new(In, Out, T, rng).forward_from(any::<&Tensor![B, T, In]>(), any::<&Tensor![B, Out]>(), mode);",
        "Layers",
    ),
    ("nn::Embedding::new(In, In, rng).weight().relu();", "`twin_weight()`"),
    ("nn::Linear::new(In, In, rng).weight().relu();", "`twin_weight()`"),
    (
        "nn::MultiHeadAttention::new(In, 2, rng).forward_with(any::<&Tensor![B, T, In]>(), T, Attend::new().visible(any::<&Tensor![B, T; bool]>()));",
        "needs the keys' axis",
    ),
    ("Attend::new().visible(any::<&Tensor![B, T]>());", "`bool`"),
    (
        "nn::MultiHeadAttention::new(In, 2, rng).forward_with(any::<&Tensor![T, In]>(), T, true);",
        "Attend::new()",
    ),
    ("nn::Conv2d::new(In, In, (Row, Col), 3, Conv::new(), rng).weight().relu();", "`twin_weight()`"),
    ("nn::ConvTranspose1d::new(In, In, T, 3, Conv::new(), rng).weight().relu();", "`twin_weight()`"),
    ("nn::Conv3d::new(In, Out, (T, Row, Col), [3, 3], Conv::new(), rng);", "one for each axis"),
    ("nn::Conv2d::new(In, Out, Row, 3, Conv::new(), rng);", "a tuple of two"),
    ("nn::Conv2d::new(In, Out, (Row, Col), 3.0, Conv::new(), rng);", "`[3, 5]`"),
    ("nn::Conv2d::new(In, Out, (Row, Col), 3, 1, rng);", "Conv::new()"),
    ("for x in batches(any::<&Tensor![T, In]>(), T, 32) { x.relu(); }", "B::of(32)"),
    ("for x in batches(any::<&Tensor![T, In]>(), T, B) { x.relu(); }", "B::of(32)"),
    ("for x in batches(any::<&Tensor![T, In]>(), 0, B::of(32)) { x.relu(); }", "axis name"),
    ("for x in batches(any::<&Tensor![T, In]>(), Absent, B::of(32)) { x.relu(); }", "along `Absent`"),
    ("for x in batches(any::<Tensor![T, In]>(), T, B::of(32)) { x.relu(); }", "pass `&x`"),
    ("for x in batches(any::<&Tensor![T, In]>(), B::of(32), T) { x.relu(); }", "B::of(32)"),
    ("struct Own; impl Module for Own {}", "derive `Module`"),
    ("Metrics::new().log(\"loss\", any::<&Tensor![B]>());", "expected a scalar"),
    ("#[derive(Module)] struct Head<A> { out: nn::Linear<A, Out> }", "`A: Axis`"),
    ("#[derive(Module)] struct Head<A> { norms: Vec<(f32, nn::RmsNorm<A>)> }", "`A: Axis`"),
    ("#[derive(Module)] struct Head { out: nn::Linear }", "missing generics"),
    ("struct Inner; #[derive(Module)] struct Outer { inner: Inner }", "derive `Module`"),
    ("struct Inner; #[derive(Module)] enum Outer { Some(Vec<Option<Inner>>) }", "derive `Module`"),
    ("#[derive(Module)] struct Outer { shared: std::rc::Rc<nn::Relu> }", "no other container"),
    ("#[derive(Module)] struct Outer { map: std::collections::HashMap<String, Tensor![In]> }", "`BTreeMap`"),
    ("#[derive(Module)] struct Outer<'a> { gain: &'a Tensor![In] }", "not a module"),
    ("#[derive(Module)] struct Outer { gain: nn::Parameter }", "`requires_grad`"),
];

#[test]
fn each_slip_with_a_layer_or_an_optimiser_gives_one_error() {
    let cases: Vec<Case> = (LAYERS.iter().flat_map(Layer::cases))
        .chain(OPTIMIZERS.iter().flat_map(|name| optimizer_cases(name)))
        .chain(MISTAKES.iter().map(|&(body, words)| (body.to_owned(), Some(words))))
        .collect();
    let functions = cases
        .iter()
        .enumerate()
        .map(|(number, (body, _))| format!("fn f{number}({PARAMETERS}) {{ {body} }}"));
    let source: Vec<_> = PRELUDE.lines().map(String::from).chain(functions).collect();

    let mut errors = compiler::errors_by_line(&source.join("\n"));

    let mut report = Vec::new();
    for ((body, words), line) in cases.iter().zip(PRELUDE.lines().count() + 1..) {
        let errors = errors.remove(&line).unwrap_or_default();
        let is_right = match (words, &errors[..]) {
            (None, []) => true,
            (Some(words), [error]) => {
                // The quoted line has most of the words that could be asked for.
                let mut own_lines =
                    error.text.lines().filter(|text| !text.trim_start().starts_with(&format!("{line} ")));
                own_lines.any(|text| text.contains(words))
                    && error.text.trim().lines().count() <= MOST_LINES
                    && !error.headline.contains("the trait bound")
            }
            _ => false,
        };
        if !is_right {
            let texts: String = errors.iter().map(|error| &*error.text).collect();
            report.push(format!(
                "`{body}` should give one short error with {words:?}, or none for `None`:\n{texts}"
            ));
        }
    }
    report.extend(errors.into_values().flatten().map(|error| format!("outside any case: {}", error.text)));
    println!("{} slips", cases.iter().filter(|(_, words)| words.is_some()).count());
    assert!(report.is_empty(), "{} of {} cases:\n{}", report.len(), cases.len(), report.join("\n"));
}

/// The names that a module's source re-exports one by one.
fn exports(source: &str) -> impl Iterator<Item = &str> {
    let lists =
        source.split("\npub use ").skip(1).filter_map(|rest| rest.split(';').next()?.rsplit("::").next());
    lists
        .flat_map(|list| list.split(|letter: char| !letter.is_alphanumeric()))
        .filter(|name| !name.is_empty())
}

#[test]
fn every_layer_and_optimiser_has_an_entry() {
    let is_made_by =
        |name: &str, new: &str| new.split(|letter: char| !letter.is_alphanumeric()).any(|word| word == name);
    let layers: Vec<_> = exports(include_str!("../../src/nn/mod.rs")).collect();
    assert!(layers.contains(&"Linear"), "found only {layers:?}");
    let layers = (layers.into_iter())
        .filter(|name| !FOR_RECURRENCE.contains(name))
        .filter(|name| !NO_LAYERS.contains(name) && !LAYERS.iter().any(|layer| is_made_by(name, layer.new)));
    let optimizers = exports(include_str!("../../src/optim/mod.rs"))
        .filter(|name| !NO_OPTIMIZERS.contains(name) && !OPTIMIZERS.contains(name));
    let missing: Vec<_> = layers.chain(optimizers).collect();
    assert!(missing.is_empty(), "add an entry for each to layers.rs: {missing:?}");
}
