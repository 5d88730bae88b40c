//! The loops that take a thread from its number to its elements.

use super::Argument;
use crate::plan::{merge_axes, sort_axes};
use crate::{Dims, MAX_RANK};

/// A number to divide by, which a kernel does with a multiplication and a shift.
#[derive(Clone, Copy, Debug)]
pub struct Divisor(pub usize);

impl Argument for Divisor {
    /// The round-up method of Granlund and Montgomery, for dividends under 2^63, and again for those under 2^31.
    fn pack(&self, words: &mut Vec<u64>) {
        let value = self.0.max(1) as u128;
        let power = value.next_power_of_two();
        let fraction = (((power - value) << 64) / value) as u64;
        let short_magic = (fraction >> 32) + 1;
        words.extend([value as u64, fraction + 1, short_magic << 32 | u64::from(power.ilog2())]);
    }
}

/// The rows, and the stops in each, that a block takes of a walk in patches: see `locate_in_any_order` in `walk.cuh`.
const PATCH: [usize; 2] = [32, 8];

/// A row with fewer stops has too few whole ones to gain from aligning them.
pub(super) const SHORTEST_PEELED: usize = 8;

/// Nested loops over several operands. A stop is up to `width` neighbours along the innermost axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Walk {
    dims: Dims,
    strides: Vec<Dims>,
    width: usize,
    in_patches: bool,
    /// If rows are peeled, how far into a pack the first operand starts.
    phase: Option<usize>,
}

impl Walk {
    /// Visits `dims` in row-major order, one element at a time. `strides` has a list for each operand.
    pub fn new(mut dims: Dims, mut strides: Vec<Dims>) -> Self {
        merge_axes(&mut dims, &mut strides);
        if dims.is_empty() {
            dims.push(1);
            strides.iter_mut().for_each(|of| of.push(0));
        }
        Self { dims, strides, width: 1, in_patches: false, phase: None }
    }

    /// Visits `dims` in the order that suits the memory of the first operands.
    pub fn in_memory_order(mut dims: Dims, mut strides: Vec<Dims>) -> Self {
        sort_axes(&mut dims, &mut strides);
        Self::new(dims, strides)
    }

    /// The walk of an element-wise kernel. It writes the first operand, which starts `offset` elements into its
    /// buffer, in packs of `width`.
    pub fn element_wise(dims: Dims, strides: Vec<Dims>, width: usize, offset: usize) -> Self {
        Self::in_memory_order(dims, strides).packed(width).patched().peeled(offset)
    }

    /// Takes `width` elements at each stop.
    #[must_use]
    pub fn packed(self, width: usize) -> Self {
        Self { width, ..self }
    }

    /// If an operand is contiguous along an axis other than the innermost, visits the two together, in patches.
    fn patched(self) -> Self {
        let last = self.innermost();
        let across = |of: &Dims| (0..last).find(|&axis| of[axis] == 1 && of[last] > 1);
        let Some(axis) = self.strides.iter().find_map(across) else { return self };
        let mut patched = Self { in_patches: true, ..self.clone() };
        patched.strides.iter_mut().chain([&mut patched.dims]).for_each(|of| of[axis..last].rotate_left(1));
        // Short axes would leave most of a patch's threads idle.
        if patched.is_short() && patched.count() <= 2 * self.count() { patched } else { self }
    }

    /// If rows of the first operand, which starts `offset` elements into its buffer, do not all start on a whole
    /// pack, cuts their first stops short so that the others do.
    fn peeled(self, offset: usize) -> Self {
        let (&step, outer) = self.strides[0].split_last().expect("a walk has an axis");
        let is_aligned = outer.iter().chain([&offset]).all(|start| start.is_multiple_of(self.width));
        if is_aligned
            || step != 1
            || self.in_patches
            || self.dims[self.innermost()] < SHORTEST_PEELED * self.width
        {
            return self;
        }
        let peeled = Self { phase: Some(offset % self.width), ..self.clone() };
        if peeled.is_short() { peeled } else { self }
    }

    /// Makes the last operand the first.
    #[must_use]
    pub fn last_operand_first(mut self) -> Self {
        self.strides.rotate_right(1);
        self
    }

    /// The number of stops.
    pub fn count(&self) -> usize {
        (0..self.dims.len()).map(|axis| self.stops_along(axis)).product::<usize>()
            * if self.in_patches { PATCH[0] * PATCH[1] } else { 1 }
    }

    /// Each operand's stride along the innermost axis.
    pub fn steps(&self) -> impl Iterator<Item = usize> {
        self.strides.iter().map(|of| of[self.innermost()])
    }

    /// Whether a kernel may count in 32 bits. The offsets that it sums have 64 either way.
    fn is_short(&self) -> bool {
        let fits = |number: usize| i32::try_from(number).is_ok();
        fits(self.count().saturating_mul(self.width))
            && self.strides.iter().all(|of| of.iter().all(|&stride| fits(stride)))
    }

    fn innermost(&self) -> usize {
        self.dims.len() - 1
    }

    /// Or along the axes of a patch, the number of patches.
    fn stops_along(&self, axis: usize) -> usize {
        let [rows, stops] = if self.in_patches { PATCH } else { [1, 1] };
        match self.innermost() - axis {
            0 if self.phase.is_some() => (self.dims[axis] + self.width - 1).div_ceil(self.width),
            0 => self.dims[axis].div_ceil(self.width * stops),
            1 => self.dims[axis].div_ceil(rows),
            _ => self.dims[axis],
        }
    }
}

impl Argument for Walk {
    fn pack(&self, words: &mut Vec<u64>) {
        let rank = self.dims.len();
        [self.count(), rank, self.width, self.dims[self.innermost()]].pack(words);
        self.is_short().pack(words);
        (if self.in_patches { self.dims[rank - 2] } else { 0 }).pack(words);
        words.push(self.phase.map_or(u64::MAX, |phase| phase as u64));
        let start = words.len();
        for axis in (0..rank).rev() {
            Divisor(self.stops_along(axis)).pack(words);
            self.strides.iter().for_each(|of| of[axis].pack(words));
        }
        words.resize(start + (words.len() - start) / rank * MAX_RANK, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(argument: &impl Argument) -> Vec<u64> {
        let mut words = Vec::new();
        argument.pack(&mut words);
        words
    }

    #[test]
    fn division_by_multiplication_is_exact_up_to_63_bits() {
        let top = i64::MAX as u64;
        for divisor in [1, 2, 3, 7, 641, 65_537, (1 << 32) - 1, 1 << 32, (1 << 32) + 1, top / 3, top] {
            let [_, magic, last] = words(&Divisor(divisor as usize))[..] else { panic!("not three words") };
            let shift = last as u32;
            let last_multiple = top / divisor * divisor;
            for n in [0, 1, divisor - 1, divisor, (1 << 32) + 5, last_multiple - 1, last_multiple, top] {
                let high = ((u128::from(n) * u128::from(magic)) >> 64) as u64;
                assert_eq!((high + n) >> shift, n / divisor, "{n} / {divisor}");
            }
        }
    }

    #[test]
    fn short_division_is_exact_up_to_31_bits() {
        let top = i32::MAX as u32;
        for divisor in [1, 2, 3, 7, 641, 65_537, 1 << 30, (1 << 30) + 1, top / 3, top] {
            let last = words(&Divisor(divisor as usize))[2];
            let last_multiple = top / divisor * divisor;
            for n in [0, 1, divisor - 1, divisor, last_multiple - 1, last_multiple, top] {
                let high = ((u64::from(n) * (last >> 32)) >> 32) as u32;
                assert_eq!(high.strict_add(n) >> last as u32, n / divisor, "{n} / {divisor}");
            }
        }
    }

    #[test]
    fn only_small_counts_and_strides_are_short() {
        let is_short = |len: usize, stride: usize| {
            Walk::new([2, len].into(), vec![[stride, 1].into()]).packed(4).is_short()
        };
        assert!(is_short((1 << 30) - 4, (1 << 31) - 1));
        assert!(!is_short((1 << 30) - 3, 0) && !is_short(5, 1 << 31));
    }

    #[test]
    fn contiguous_operands_need_one_loop() {
        let walk = Walk::new([3, 5].into(), vec![[5, 1].into(); 2]).packed(4);
        assert_eq!(words(&walk)[..5], [4, 1, 4, 15, 1]);
        assert_eq!(words(&walk).len(), 7 + MAX_RANK * (3 + 2));
    }

    #[test]
    fn a_broadcast_row_ends_in_a_short_stop() {
        assert_eq!(Walk::new([3, 5].into(), vec![[5, 1].into(), [0, 1].into()]).packed(4).count(), 6);
    }

    #[test]
    fn only_operands_that_lie_across_long_axes_are_walked_in_patches() {
        let walk = |dims: [usize; 3], other: [usize; 3]| {
            Walk::new(dims.into(), vec![[dims[1] * dims[2], dims[2], 1].into(), other.into()])
                .packed(4)
                .patched()
        };
        // The last two axes merge here, and in the reversed layout none do.
        let merged = walk([40, 3, 70], [1, 2800, 40]);
        assert_eq!((&*merged.dims, merged.count()), (&[40, 210][..], 2 * 7 * 256));
        let across = walk([60, 3, 70], [1, 60, 180]);
        assert_eq!((&*across.dims, across.count()), (&[3, 60, 70][..], 3 * 2 * 3 * 256));
        for plain in
            [walk([40, 3, 70], [70, 2800, 1]), walk([40, 3, 70], [1, 0, 0]), walk([4, 3, 70], [1, 280, 4])]
        {
            assert!(!plain.in_patches);
        }
    }

    #[test]
    fn only_long_rows_that_start_inside_a_pack_are_peeled() {
        let stops = |len: usize, offset| {
            Walk::new([3, len].into(), vec![[len, 1].into(), [1, 0].into()]).packed(4).peeled(offset).count()
                / 3
        };
        assert_eq!(
            [stops(40, 0), stops(40, 8), stops(40, 1), stops(42, 0), stops(30, 0)],
            [10, 10, 11, 12, 8]
        );
    }

    #[test]
    fn a_scalar_has_one_stop_and_an_empty_tensor_none() {
        assert_eq!(Walk::new(Dims::new(), vec![Dims::new()]).packed(4).count(), 1);
        let empty = Walk::new([3, 0].into(), vec![[1, 3].into()]).packed(4);
        assert_eq!((empty.count(), words(&empty)[0]), (0, 0));
    }

    #[test]
    fn counts_and_strides_keep_more_than_32_bits() {
        let walk = Walk::new([3, 1 << 34].into(), vec![[1 << 35, 1].into()]).packed(4);
        let words = words(&walk);
        assert_eq!([0, 3, 4, 7, 14].map(|at| words[at]), [3 << 32, 1 << 34, 0, 1 << 32, 1 << 35]);
    }
}
