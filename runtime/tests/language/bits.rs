//! Bit operations and shifts, in each spelling. The expected values are those of Rust's own integers.

use shapewise::prelude::*;

axes! { B = 2, N = 3 }

#[test]
fn a_chain_of_them_lines_up_by_name_and_runs_as_one_pass() {
    let packed = tensor!([B, N; u8] = [[0x12, 0xab, 0xf0], [0x34, 0xcd, 0x0f]]);
    let offsets = tensor!([B; u8] = [0, 4]);
    let (nibbles, table) = audit(|| tensor!((((!packed >> offsets) & 0x0f) ^ 0x0f | 0x80).cast::<i32>()));
    assert_eq!(nibbles.to_vec(), [0x82, 0x8b, 0x80, 0x83, 0x8c, 0x80]);
    assert_eq!(table.steps().len(), 1);
}

#[test]
fn a_number_may_stand_on_either_side_in_the_macro_and_outside_it() {
    let (x, two) = (tensor!([N; i64] = [0, 3, 40]), 2);
    let expected = |f: fn(i64) -> i64| x.iter().map(f).collect::<Vec<_>>();
    for (inside, outside, plain) in [
        (tensor!(1 << x), 1 << &x, expected(|x| 1 << x)),
        (tensor!(x << two), &x << two, expected(|x| x << 2)),
        (tensor!(-99 >> x), -99 >> &x, expected(|x| -99 >> x)),
        (tensor!(x >> x), &x >> &x, expected(|x| x >> x)),
        (tensor!(10 & x), 10 & &x, expected(|x| 10 & x)),
        (tensor!(x | -8), &x | -8, expected(|x| x | -8)),
        (tensor!(5 ^ !x), 5 ^ !&x, expected(|x| 5 ^ !x)),
    ] {
        assert_eq!((inside.to_vec(), outside.to_vec()), (plain.clone(), plain));
    }
}

#[test]
fn each_has_a_form_that_assigns() {
    let (mut x, counts) = (tensor!([B, N; i32] = [[1, 2, 3], [4, 5, -6]]), tensor!([N; i32] = [1, 2, 3]));
    let mut y = x.clone();
    tensor! {
        x <<= counts;
        x |= 1;
        x ^= counts;
        x >>= 1;
        x &= !8;
    }
    y <<= counts.expand(B);
    y |= 1;
    y ^= counts.expand(B);
    y >>= 1;
    y &= !8;
    let plain = |(x, count): (i32, i32)| ((((x << count) | 1) ^ count) >> 1) & !8;
    let expected = [(1, 1), (2, 2), (3, 3), (4, 1), (5, 2), (-6, 3)].map(plain);
    assert_eq!((x.to_vec(), y.to_vec()), (expected.into(), expected.into()));
    let mut row = x.view_mut().select(B, 0);
    row <<= 32;
    assert_eq!(x.to_vec()[..4], [0, 0, 0, expected[3]]);
}

#[test]
fn a_generic_integer_needs_no_further_bound() {
    fn gray<A: Axis, E: Integer>(x: &Tensor![A; E], one: E) -> Tensor![A; E] {
        tensor!(x ^ (x >> one))
    }
    assert_eq!(gray(&index(N), 1).to_vec(), [0, 1, 3]);
}

#[test]
fn a_size_clash_names_the_operator() {
    axes! { T }
    let (mut x, counts) = (index(T::of(2)), index(T::of(3)));
    assert!(crate::panic_message(|| tensor!(&x >> &counts)).starts_with("`>>`: axis `T`"));
    assert!(crate::panic_message(|| x <<= &counts).starts_with("`<<=`: axis `T`"));
}

#[test]
fn plain_integers_keep_rusts_meaning() {
    let (level, flags, mut state) = (40u32, 0b1010u8, 3usize);
    tensor! {
        let wide: u64 = 1 << level;
        let size = (1 << (level / 10)) - 1;
        let low = (!flags >> 4usize) & 0x0f;
        state <<= flags;
        state >>= 9i64;
    }
    assert_eq!((wide, size, low, state), (1 << 40, 15usize, 0x0f, 6));
    axes! { T }
    assert_eq!(tensor!(zeros(T::of(1 << state)).len(T) >> 1), 32);
}

#[test]
fn a_plain_value_that_cannot_be_cloned_is_shifted_as_in_rust() {
    use std::ops::{Shl, ShlAssign, Shr};

    struct Bits(u32);
    impl Shl<Bits> for Bits {
        type Output = u32;
        fn shl(self, count: Bits) -> u32 {
            self.0 << count.0
        }
    }
    impl ShlAssign<Bits> for Bits {
        fn shl_assign(&mut self, count: Bits) {
            self.0 <<= count.0;
        }
    }
    fn halved<T: Shr<u32>>(value: T) -> T::Output {
        tensor!(value >> 1)
    }

    let (mut value, first, pair) = (Bits(3), Bits(1), (Bits(2), 0));
    tensor!(value <<= first);
    assert_eq!(tensor!(value << pair.0), 24);
    assert_eq!(halved(10_u8), 5);
}

#[test]
fn a_shift_borrows_a_tensor_wherever_that_is_kept() {
    struct Packed {
        words: Tensor![N; i32],
    }
    let packed = &Packed { words: tensor!([N; i32] = [8, 16, 32]) };
    let (boxed, list) = (Box::new(packed.words.clone()), [packed.words.clone()]);
    let by_closure = Vec::from_iter((1..3).map(|count| tensor!(packed.words >> count).to_vec()));
    assert_eq!(by_closure, [[4, 8, 16], [2, 4, 8]]);
    for _ in 0..2 {
        assert_eq!(tensor!((*boxed >> 1) + (list[0] >> 2) + (packed.words << 1)).to_vec(), [22, 44, 88]);
    }
}
