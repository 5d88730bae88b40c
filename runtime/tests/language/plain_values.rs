//! Values that are not tensors keep Rust's meaning, even where their methods have the library's names.

use shapewise::prelude::*;
use std::rc::Rc;
use std::sync::Mutex;
use std::time::Duration;

axes! { B, D = 3 }

const FLOOR: f32 = 0.25;
const LR: f32 = 0.5;

#[test]
fn numbers_keep_their_operators_and_inference() {
    let (n, rate, by_reference) = (4usize, 0.1f32, &0.5f32);
    assert_eq!(tensor!((n - 4).max(1) % 2 + (n << 1) + n.pow(2)), 25);
    assert_eq!(tensor!((n as f32).sqrt() * 2.0 + by_reference), 4.5);
    assert_eq!(
        tensor!((rate.max(FLOOR), rate.max(LR), rate.min(0.0), rate.clamp(0.2, 0.3))),
        (0.25, 0.5, 0.0, 0.2)
    );
    assert_eq!(tensor!(Duration::from_secs(1) * 2).as_secs(), 2);
    assert!(tensor!(n > 3 && !(-rate > 0.0 && rate.is_nan()) || unreachable!()));
    let (mut count, mut total) = (0, 0u8);
    tensor! {
        count += 1;
        total |= count * 2;
    }
    assert_eq!(total, 2);
}

#[test]
fn floats_keep_the_functions_that_tensors_have_too() {
    let (x, by_reference) = (1000.0f64, &0.5f32);
    assert_eq!(tensor!((x.log10(), (x * 8.0).cbrt(), x.asinh())), (x.log10(), 8000f64.cbrt(), x.asinh()));
    assert_eq!(tensor!((by_reference.atanh(), 2f32.acosh())), (0.5f32.atanh(), 2f32.acosh()));
    assert_eq!(tensor!(ones(D) * x.log10()).to_vec(), [3.0; 3]);
}

#[test]
fn a_vector_type_keeps_its_own_lerp() {
    /// By value, as in glam.
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Point(f32);
    impl Point {
        fn lerp(self, end: Self, t: f32) -> Self {
            Self(self.0 + t * (end.0 - self.0))
        }
    }
    /// By reference, as in nalgebra.
    struct Path(Vec<f64>);
    impl Path {
        fn lerp(&self, end: &Self, t: f64) -> f64 {
            self.0[0] + t * (end.0[0] - self.0[0])
        }
    }
    trait Blend {
        fn lerp(self, end: f32, t: f32) -> f32;
    }
    impl Blend for f32 {
        fn lerp(self, end: f32, t: f32) -> f32 {
            self + t * (end - self)
        }
    }
    let (a, b, t, from, to) = (Point(0.0), Point(8.0), 0.25f32, Path(vec![2.0]), Path(vec![4.0]));
    assert_eq!(tensor!(a.lerp(b, t).lerp(Point(4.0), 2.0 * t)), Point(3.0));
    assert_eq!(tensor!((from.lerp(&to, 0.5), t.lerp(1.25, t))), (3.0, 0.5));
    assert_eq!(tensor!(zeros(D).lerp(a.lerp(b, 0.5).0, t)).to_vec(), [1.0; 3]);
}

#[test]
fn standard_methods_keep_their_meaning() {
    let (mut values, text, mut slot) = (vec![3, 1, 2], String::from("a,b"), Some(Ok::<_, ()>(vec![1])));
    tensor! {
        values.swap(0, 1);
        values.sort();
        let numbers = values.iter().copied();
        let largest = numbers.max();
        let mut words = text.split(',');
        let any = words.any(|word| word == "b");
        let taken = slot.take();
        let turned = taken.transpose();
        let mixed = (values.iter().take(2).sum::<i32>(), values.len(), text.repeat(2), ["x", "y"].join("+"));
        let flat = [[1], [2]].concat().into_iter().map(Some).flatten().eq([1, 2]);
    }
    assert_eq!((largest, any, turned, flat), (Some(3), true, Ok(Some(vec![1])), true));
    assert_eq!(mixed, (3, 3, "a,ba,b".into(), "x+y".into()));
}

#[test]
fn comparisons_borrow_and_clone_nothing() {
    #[derive(PartialEq)]
    enum Mode {
        Fast,
        Slow,
    }
    let (mode, name) = (Mode::Fast, String::from("a"));
    assert!(tensor!(mode == Mode::Fast && mode != Mode::Slow && name == "a" && name[..] < *"b"));
}

#[test]
fn a_users_methods_are_not_captured() {
    struct Counter(u32);
    enum Mode {
        Fast,
    }
    impl Counter {
        fn square(&mut self) -> &Self {
            self.0 *= self.0;
            self
        }
        fn exp(self) -> String {
            format!("{}e0", self.0)
        }
        fn dot(&mut self, a: u32, b: u32) -> u32 {
            self.0 + a * b
        }
        fn take(&self, _: D, x: &Tensor![D]) -> f32 {
            x.sum(D).item()
        }
        fn squeeze(&self, at: usize) -> usize {
            at
        }
        fn reshape(&mut self, sizes: [i32; 2]) -> i32 {
            sizes[0] * sizes[1]
        }
        fn view(&mut self, a: u32, b: u32, c: u32) -> u32 {
            a + b + c
        }
        fn mean(&self) -> u32 {
            self.0
        }
        fn select(&self, _: Mode, at: i32) -> i32 {
            at
        }
        fn rename(&self, from: &str, to: Option<u8>) -> usize {
            from.len() + usize::from(to.is_none())
        }
        fn if_else(&self, a: u32, b: u32) -> u32 {
            a.max(b)
        }
    }
    let (mut counter, two, x) = (Counter(3), 2, ones(D));
    tensor! {
        let squared = counter.square().0;
        let numbers = (counter.dot(two, 5), counter.squeeze(1), counter.reshape([2, -1]), counter.view(1, 2, 3));
        let more = (counter.mean(), counter.select(Mode::Fast, -1), counter.rename("ab", None), counter.if_else(two, 1));
        let summed = counter.take(D, &x);
        let text = counter.exp();
    }
    assert_eq!((squared, numbers, more, summed, &*text), (9, (19, 1, -2, 6), (9, -1, 3, 2), 3.0, "9e0"));
}

#[test]
fn a_users_extension_of_tensors_wins_over_a_habits_message() {
    trait Flatten {
        fn flatten(&self) -> Vec<f32>;
    }
    impl Flatten for Tensor![D] {
        fn flatten(&self) -> Vec<f32> {
            self.to_vec()
        }
    }
    let x = ones(D);
    assert_eq!(tensor!((x + x).flatten()), [2.0; 3]);
    assert_eq!(x.flatten(), [1.0; 3]);
}

#[test]
fn tensors_are_found_behind_references_and_pointers() {
    let (x, shared, locked) = (ones((B::of(2), D)), Rc::new(arange(D)), Mutex::new(ones(D)));
    let (twice, list) = (&&x, [Box::new(ones(D))]);
    let y = tensor!((twice * shared.square() + locked.lock().unwrap() + list[0].relu()).dot(shared, D));
    assert_eq!(y.to_vec(), [15.0, 15.0]);
}

#[test]
fn a_number_takes_the_tensors_element_type() {
    let x = ones(D);
    let (wide, half, counts) = (x.cast::<f64>(), x.cast::<f16>(), x.cast::<i64>());
    assert_eq!(tensor!((1.0 / 3.0 * wide).max(D)).item(), 1.0 / 3.0);
    assert_eq!(tensor!((-0.5 * -half).sum(D)).item(), f16::from_f32(1.5));
    assert_eq!(tensor!((9_007_199_254_740_993 * counts).max(D)).item(), 9_007_199_254_740_993);
}

/// The masks are PyTorch's. In `f16` 0.1 rounds down, and in `bf16` up.
#[test]
fn a_number_is_compared_as_half_precision_holds_it() {
    fn masks<E: Float>() -> [bool; 7] {
        let x = tensor!([] = 0.1).cast::<E>();
        tensor!([x == 0.1, x != 0.1, x < 0.1, x <= 0.1, 0.1 < x, x >= 0.1, { x.eq(0.1) }])
            .map(|mask| mask.item())
    }
    assert_eq!(masks::<f16>(), [true, false, false, true, false, true, true]);
    assert_eq!(masks::<bf16>(), [true, false, false, true, false, true, true]);
}

#[test]
fn a_count_meets_a_constant_of_one_letter() {
    fn bounded<const N: usize>(n: usize, x: &Tensor![B, D]) -> (usize, usize, usize, f32) {
        tensor!((n.min(N), (n + 1).max(N), x.len(D).min(N), x.max(D).min(B).item()))
    }
    assert_eq!(bounded::<2>(5, &arange((B::of(2), D))), (2, 6, 2, 2.0));
}

#[test]
fn a_choice_between_numbers_has_their_kind() {
    let mask = tensor!([D; bool] = [true, false, true]);
    let floats: Tensor![D] = tensor!(mask.if_else(0.5, 0.0_f64));
    let integers: Tensor![D; i64] = tensor!(mask.if_else(9_007_199_254_740_993, -1));
    assert_eq!(floats.to_vec(), [0.5, 0.0, 0.5]);
    assert_eq!(integers.to_vec(), [9_007_199_254_740_993, -1, 9_007_199_254_740_993]);
    assert_eq!(tensor!(mask.if_else(false, true)).to_vec(), [false, true, false]);
}

#[test]
fn a_vector_of_literals_takes_the_type_that_it_meets() {
    let x = Tensor::from_vec(D, vec![1.0, 2.0, 6.0]).unwrap();
    assert_eq!(tensor!((-x * 2.0).abs() - x.mean(D) + ones(D)).to_vec(), [0.0_f32, 2.0, 10.0]);
    let mut y = Tensor::from_vec(D, vec![1.0, 2.0, 6.0]).unwrap();
    tensor!(y += ones(D));
    assert_eq!(y.to_vec(), [2.0, 3.0, 7.0]);
    let counts = Tensor::from_vec(D, vec![1, 2, 3]).unwrap();
    assert_eq!(tensor!((counts * 2).sum(D) + index(D)).to_vec(), [12_i64, 13, 14]);
    let alone = Tensor::from_vec(D, vec![1, -2, 3]).unwrap();
    assert_eq!(tensor!(alone.abs().sum(D)).item(), 6);
}
