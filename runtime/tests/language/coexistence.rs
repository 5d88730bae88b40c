//! What exists only to give a message stays out of the way of a correct program.

use shapewise::prelude::*;

axes! { N = 2, Wide = 2, Out = 1 }

type Pair = Tensor![N];

#[test]
fn an_extension_with_one_of_pytorchs_names_is_called_through_any_receiver() {
    trait Torch {
        fn numel(&self) -> usize;
        fn repeat(&self, times: usize) -> Vec<f32>;
        fn clamp_min(&mut self, low: f32);
    }
    impl Torch for Pair {
        fn numel(&self) -> usize {
            self.element_count()
        }
        fn repeat(&self, times: usize) -> Vec<f32> {
            self.to_vec().repeat(times)
        }
        fn clamp_min(&mut self, low: f32) {
            *self = self.maximum(low);
        }
    }

    let mut x = tensor!([N] = [-1.0, 2.0]);
    x.clamp_min(0.0);
    let unique = &mut x;
    assert_eq!((unique.numel(), unique.repeat(2)), (2, vec![0.0, 2.0, 0.0, 2.0]));
    unique.clamp_min(1.0);
    assert_eq!(x.to_vec(), [1.0, 2.0]);
    assert_eq!([x].iter().map(Pair::numel).sum::<usize>(), 2);
}

#[test]
fn a_trait_for_every_type_does_not_capture_the_macros_probes() {
    trait Everything: Sized {
        fn check(self) -> u8 {
            1
        }
        fn pair(self) -> u8 {
            2
        }
        fn answer(self) -> u8 {
            3
        }
    }
    impl<T> Everything for T {}

    let x = tensor!([N] = [1.0, 2.0]);
    let doubled: Pair = tensor!(x + x);
    assert_eq!(tensor!(doubled.rename(N, Wide)).to_vec(), [2.0, 4.0]);
    assert_eq!([().check(), ().pair(), ().answer()], [1, 2, 3]);
}

#[test]
#[allow(deprecated, reason = "the literal has no axes on purpose")]
fn an_array_that_is_warned_about_is_still_a_constant() {
    const SIZES: [u8; 2] = tensor!([1, 2]);
    let promoted: &'static [u8] = &tensor!([1, 2]);
    assert_eq!(promoted, SIZES);
}

#[test]
fn a_layer_tells_its_input_which_elements_to_have() {
    let model = nn::Sequential((nn::Linear::new(N, Out, &mut seeded(0)), nn::Relu));
    let bytes = tensor!([N; u8] = [3, 4]);
    let inferred = model.forward(&bytes.cast(), Mode::eval());
    assert_close!(inferred, model.forward(&tensor!([N] = [3.0, 4.0]), Mode::eval()));
}

#[test]
fn a_call_of_the_users_own_infers_its_result_from_its_place() {
    struct Settings;
    impl Settings {
        fn select<T: From<u8>>(&self, _: N, at: u8) -> T {
            at.into()
        }
        fn join(&self, numbers: [u8; 2], _: (N, Out), _: Wide) -> u8 {
            numbers[1]
        }
    }
    fn zeros<T: Default>(_: N) -> T {
        T::default()
    }
    let (settings, at) = (Settings, 3);
    let found: (u32, u32, u8) =
        tensor!((settings.select(N, at), zeros(N), settings.join([1, 2], (N, Out), Wide)));
    assert_eq!(found, (3, 0, 2));
}

#[test]
fn join_only_borrows_through_a_unique_reference() {
    axes! { Both = N + Out }
    let last = &mut ones(Out);
    let joined = zeros(N).join(last, (N, Out), Both);
    last.fill(2.0);
    assert_eq!((joined.to_vec(), last.sum(Out).item()), (vec![0.0, 0.0, 1.0], 2.0));
}

#[test]
fn a_layers_type_names_an_axis_that_is_given_by_its_size_alone() {
    axes! { In }
    let layer: nn::Linear<In, Out> = nn::Linear::new(Axis::of(3), Out, &mut seeded(0));
    assert_eq!(layer.weight().sizes(), [1, 3]);
}
