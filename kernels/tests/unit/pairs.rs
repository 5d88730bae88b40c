//! Tests of `src/cpu/product/pairs`, which includes this file as a module.
//!
//! Few processors have its instructions, so its loops run here on models of them. Where a processor has them, the products
//! in `tests/kernels` run on the instructions themselves.

use super::tiles::{HALF, Registers, Tiles};
use super::vectors::{self, LANES, Words};
use super::*;
use crate::plan::Matrix;
use crate::{Array, Layout};
use half::bf16;
use std::array::from_fn;

/// What both instructions do to one sum.
fn add_pair(sum: u32, a: u32, b: u32) -> u32 {
    let halves = |word: u32| [f32::from_bits(word << 16), f32::from_bits(word & 0xffff_0000)];
    let (a, b) = (halves(a), halves(b));
    (f32::from_bits(sum) + a[1] * b[1] + a[0] * b[0]).to_bits()
}

impl Words for [u32; LANES] {
    unsafe fn splat(word: u32) -> Self {
        [word; LANES]
    }

    unsafe fn add_products(self, a: Self, b: Self) -> Self {
        from_fn(|lane| add_pair(self[lane], a[lane], b[lane]))
    }
}

struct ModelVectors;

impl Multiplier for ModelVectors {
    unsafe fn start() -> Self {
        Self
    }

    unsafe fn run(&mut self, square: Square) {
        // SAFETY: the conditions are the same.
        unsafe { vectors::run::<[u32; LANES]>(square) }
    }
}

struct ModelTiles([[[u32; HALF]; HALF]; 8]);

impl Registers for ModelTiles {
    unsafe fn start() -> Self {
        Self([[[f32::NAN.to_bits(); HALF]; HALF]; 8])
    }

    fn zero<const TILE: usize>(&mut self) {
        self.0[TILE] = Default::default();
    }

    unsafe fn load<const TILE: usize>(&mut self, from: *const u8, stride: usize) {
        // SAFETY: the caller vouches for the rows.
        self.0[TILE] =
            from_fn(|row| unsafe { from.add(row * stride).cast::<[u32; HALF]>().read_unaligned() });
    }

    unsafe fn store<const TILE: usize>(&mut self, to: *mut u8, stride: usize) {
        for (row, words) in self.0[TILE].into_iter().enumerate() {
            // SAFETY: the caller vouches for the rows.
            unsafe { to.add(row * stride).cast::<[u32; HALF]>().write_unaligned(words) };
        }
    }

    fn add_product<const SUMS: usize, const A: usize, const B: usize>(&mut self) {
        let (sums, a, b) = (self.0[SUMS], self.0[A], self.0[B]);
        let sum = |i: usize, j: usize| (0..HALF).fold(sums[i][j], |sum, p| add_pair(sum, a[i][p], b[p][j]));
        self.0[SUMS] = from_fn(|i| from_fn(|j| sum(i, j)));
    }
}

/// Matrices of small whole numbers, whose sums are exact in any order, with NaN in every gap.
fn matrices(rng: &mut fastrand::Rng, dims @ [count, rows, columns]: [usize; 3]) -> (Array, Vec<f32>) {
    let [row, column] =
        rng.choice([[columns, 1], [columns + 3, 1], [1, rows + 1], [2 * columns, 2]]).unwrap();
    let span = rows * row + columns * column;
    let (apart, offset) = (rng.usize(..2) * span, rng.usize(..2));
    let places = (0..count * rows * columns)
        .map(|at| offset + at / (rows * columns) * apart + at / columns % rows * row + at % columns * column);
    let mut stored = vec![bf16::NAN; count * span + offset];
    places.clone().for_each(|at| stored[at] = rng.i8(-4..=4).into());
    let plain = places.map(|at| stored[at].to_f32()).collect();
    let layout = Layout::new(&dims, &[apart, row, column], offset);
    (Array::from_vec(&[stored.len()], stored).unwrap().into_view(layout), plain)
}

fn matches_plain_loops<M: Multiplier>() {
    let rng = &mut fastrand::Rng::with_seed(0);
    let sizes = [
        [1, 32, 32, 32],
        [3, 33, 47, 65],
        [2, 64, 64, 96],
        [2, 70, 96, 64],
        [1, 530, 33, 40],
        [1, 40, 35, 530],
        [2, 70, 1101, 37],
        [1, 270, 520, 290],
    ];
    for [count, m, k, n] in sizes.into_iter().cycle().take(3 * sizes.len()) {
        let ((a, left), (b, right)) = (matrices(rng, [count, m, k]), matrices(rng, [count, k, n]));
        let sum = |at: usize| {
            let (row, first) = (at / n, at / (m * n) * k * n + at % n);
            (0..k).map(|term| left[row * k + term] * right[first + term * n]).sum::<f32>()
        };
        let expected = Vec::from_iter((0..count * m * n).map(sum));

        let plan = &Product::new(a.layout(), b.layout());
        let run = |out: Array| {
            let (a, b) = (Grid::of(&a, plan.a), Grid::of(&b, plan.b));
            let operands = Operands { plan, a, b, out: Grid::of(&out, Matrix { row: plan.n, column: 1 }) };
            // SAFETY: the plan describes these arrays, the output is fresh, and a model needs no instructions.
            unsafe { multiply_with::<M>(&operands) }.map(|()| out).unwrap()
        };
        let wide = run(Array::from_vec(&[expected.len()], vec![f32::NAN; expected.len()]).unwrap());
        assert!(wide.to_vec::<f32>().unwrap() == expected, "{:?} by {:?}", a.layout(), b.layout());
        let narrow = run(Array::from_vec(&[expected.len()], vec![bf16::NAN; expected.len()]).unwrap());
        assert!(narrow.to_vec::<bf16>().unwrap().into_iter().eq(expected.into_iter().map(bf16::from_f32)));
    }
}

#[test]
fn products_in_vectors_match_plain_loops() {
    matches_plain_loops::<ModelVectors>();
}

#[test]
fn products_in_tiles_match_plain_loops() {
    matches_plain_loops::<Tiles<ModelTiles>>();
}
