//! The recurrent layers' results and gradients against PyTorch's, in `f64`.

use super::device;
use crate::support::{assert_agree, load};
use nn::{Direction, Layers, LstmState};
use shapewise::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::{env, fs};

axes! { B, T, In, Out }

static FILE: LazyLock<Archive> = LazyLock::new(|| {
    Archive::from_bytes(include_bytes!("../fixtures/recurrent.safetensors").as_slice()).unwrap()
});

type Gradient = Box<dyn Fn(&Gradients) -> Vec<f64>>;

struct Case {
    key: String,
    marked: Vec<(&'static str, Gradient)>,
    loss: Tensor![; f64],
}

fn cases(name: &str) -> [(Case, Extent<In>, Extent<Out>); 2] {
    [("different", 1, 3), ("equal", 2, 2)].map(|(variant, input, hidden)| {
        let case =
            Case { key: format!("{name}.{variant}"), marked: Vec::new(), loss: device().zeros(()).cast() };
        (case, In::of(input), Out::of(hidden))
    })
}

impl Case {
    fn get<X: Shape, E: Element>(&self, name: &str) -> Tensor<X, E> {
        FILE.get::<X, E>(&format!("{}.{name}", self.key)).unwrap().to(&device())
    }

    fn mark<X: Shape>(&mut self, name: &'static str) -> Tensor<X, f64> {
        let x = self.get::<X, f64>(name).requires_grad();
        let clone = x.clone();
        self.marked.push((name, Box::new(move |grads| grads.of(&clone).to_vec())));
        x
    }

    fn loaded<M: Module>(&self, mut layer: M) -> M {
        load(&mut layer, &FILE, &format!("{}.before", self.key));
        layer.move_to(&device());
        layer
    }

    #[track_caller]
    fn result<Y: Shape>(&mut self, name: &str, y: &Tensor<Y, f64>) {
        assert_agree(&y.to_vec(), &FILE, &format!("{}.{name}", self.key));
        self.loss = &self.loss + y.sin().sum_all();
    }

    #[track_caller]
    fn check_gradients(self, layer: &impl Module) {
        let (key, grads) = (&self.key, self.loss.backward());
        for (name, gradient) in &self.marked {
            assert_agree(&gradient(&grads), &FILE, &format!("{key}.grad.{name}"));
        }
        for parameter in layer.parameters() {
            let gradient = parameter.flat_gradient(&grads).unwrap();
            assert_agree(&gradient.to_vec(), &FILE, &format!("{key}.grad.{}", parameter.name()));
        }
    }
}

#[test]
fn lstm_cell() {
    for (mut case, input, hidden) in cases("cell") {
        let cell = case.loaded(nn::LstmCell::new(input, hidden, &mut seeded(0)).cast::<f64>());
        let x = case.mark::<(B, In)>("x");
        let start = LstmState::<(Out, B), f64> { hidden: case.mark("hidden"), cell: case.mark("cell") };
        let last = cell.forward(&x, &cell.forward(&x, &start));
        case.result("last_hidden", &last.hidden);
        case.result("last_cell", &last.cell);
        case.check_gradients(&cell);
    }
}

#[test]
fn stacked_layers_with_no_biases_and_the_features_first() {
    let rng = &mut seeded(0);
    for (mut case, input, hidden) in cases("lstm_plain") {
        let lstm = case.loaded(nn::Lstm::stacked(input, hidden, T, 2, rng).without_bias().cast::<f64>());
        let (y, last) = lstm.forward(&case.mark::<(In, T, B)>("x"), Mode::eval());
        case.result::<(Out, T, B)>("y", &y);
        case.result::<(Layers, B, Out)>("last", &last.hidden);
        case.check_gradients(&lstm);
    }
    for (mut case, input, hidden) in cases("gru_plain") {
        let gru = case.loaded(nn::Gru::stacked(input, hidden, T, 2, rng).without_bias().cast::<f64>());
        let (y, last) = gru.forward(&case.mark::<(In, T, B)>("x"), Mode::eval());
        case.result::<(Out, T, B)>("y", &y);
        case.result::<(Layers, B, Out)>("last", &last);
        case.check_gradients(&gru);
    }
}

#[test]
fn bidirectional_layers_on_sequences_that_are_padded_with_nan() {
    type State = (Layers, Direction, B, Out);
    let rng = &mut seeded(0);
    for (mut case, input, hidden) in cases("lstm_padded") {
        let lstm = case.loaded(nn::Lstm::bidirectional(input, hidden, T, 2, rng).cast::<f64>());
        let (x, lengths) = (case.mark::<(B, T, In)>("x"), case.get::<(B,), i64>("lengths"));
        let start = LstmState::<State, f64> { hidden: case.mark("hidden"), cell: case.mark("cell") };
        let (y, last) = lstm.forward_padded_from(&x, &lengths, &start, Mode::eval());
        case.result::<(B, T, Direction, Out)>("y", &y);
        case.result::<State>("last_hidden", &last.hidden);
        case.result::<State>("last_cell", &last.cell);
        case.check_gradients(&lstm);
    }
    for (mut case, input, hidden) in cases("gru_padded") {
        let gru = case.loaded(nn::Gru::bidirectional(input, hidden, T, 2, rng).cast::<f64>());
        let (x, lengths) = (case.mark::<(B, T, In)>("x"), case.get::<(B,), i64>("lengths").cast::<i32>());
        let start = case.mark::<State>("hidden").reorder((Out, Direction, B, Layers));
        let (y, last) = gru.forward_padded_from(&x, &lengths, &start, Mode::eval());
        case.result::<(B, T, Direction, Out)>("y", &y);
        case.result::<State>("last_hidden", &last);
        case.check_gradients(&gru);
    }
}

#[test]
fn a_length_that_does_not_fit_is_refused() {
    let mut gru = nn::Gru::new(In::of(2), Out::of(2), T, &mut seeded(0)).cast::<f64>();
    gru.move_to(&device());
    let x = device().ones((B::of(2), T::of(3), In::of(2))).cast::<f64>();
    for bad in [4, -1] {
        let lengths = tensor!([B; i64] = [3, { bad }]).to(&device());
        let run = AssertUnwindSafe(|| gru.forward_padded(&x, &lengths, Mode::eval()).0.to_vec());
        let message = *catch_unwind(run).unwrap_err().downcast::<String>().unwrap();
        let words =
            format!("`Gru`: a length lies between 0 and the size of `T` in [B=2, T=3, In=2], not at {bad}");
        assert!(message.starts_with(&words), "{message}");
    }
}

#[test]
#[ignore = "needs the emulator's log"]
fn waits_are_none_for_padded_sequences_and_a_target_network() {
    let log = || fs::read_to_string(env::var("EMULATOR_LOG").unwrap()).unwrap();
    let new = |seed| nn::Lstm::bidirectional(In::of(2), Out::of(2), T, 1, &mut seeded(seed)).cast::<f64>();
    let mut both = (new(0), new(1));
    both.move_to(&device());
    let ((online, target), x) = (&mut both, device().ones((B::of(2), T::of(3), In::of(2))).cast::<f64>());
    let (lengths, start) = (tensor!([B; i64] = [2, 3]).to(&device()), log().len());
    let _ = online.forward_padded(&x, &lengths, Mode::eval()).0.sin().sum_all().backward();
    target.lerp_from(online, 0.1);
    target.copy_from(online);
    let events = log().split_off(start);
    assert!(
        events.contains("launch of") && !events.lines().any(|event| event.starts_with("wait")),
        "{events}"
    );
}
