//! The contents of an element-wise chain that has not run, and the recycling of its buffers.

use super::{derivative, rules};
use crate::autograd::{Node, is_identity};
use shapewise_kernels::{
    Array, Binary, DType, Dims, Error, Instr, Layout, MAX_INPUTS, MAX_STEPS, Place, Program, Reg, Scalar,
    Unary,
};
use std::cell::RefCell;
use std::sync::Arc;

/// How an input array stands to the chain.
#[derive(Clone)]
pub(super) struct Link {
    pub node: Option<Arc<Node>>,
    /// The chain's axis for each of the array's.
    pub positions: Dims,
}

#[derive(Clone)]
pub(super) struct Chain {
    pub program: Program,
    /// The inputs as they were given; [`Chain::spread_inputs`] broadcasts them just before the run.
    pub arrays: Vec<Array>,
    pub links: Vec<Link>,
    pub dims: Dims,
    pub place: Place,
    /// An error from a part that had to run early, kept for whoever asks for the result.
    pub failure: Option<Arc<Error>>,
}

thread_local! {
    #[expect(clippy::vec_box, reason = "the boxes are what is recycled")]
    static SPARE: RefCell<Vec<Box<Chain>>> = const { RefCell::new(Vec::new()) };
}

const MAX_SPARE: usize = 32;

impl Chain {
    #[inline]
    pub fn new(dims: Dims, place: Place) -> Box<Chain> {
        match SPARE.try_with(|spare| spare.borrow_mut().pop()) {
            Ok(Some(mut chain)) => {
                (chain.dims, chain.place) = (dims, place);
                chain
            }
            _ => {
                let (program, arrays, links) = Default::default();
                Box::new(Chain { program, arrays, links, dims, place, failure: None })
            }
        }
    }

    pub fn recycle(mut self: Box<Self>) {
        self.program.clear();
        self.arrays.clear();
        self.links.clear();
        self.failure = None;
        // While the thread ends there is no list, and the box is simply freed.
        let _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if spare.len() < MAX_SPARE {
                spare.push(self);
            }
        });
    }

    pub fn result(&self) -> Reg {
        (self.program.steps().len() - 1) as Reg
    }

    pub fn dtype(&self) -> DType {
        self.program.steps()[usize::from(self.result())].1
    }

    pub fn is_tracked(&self) -> bool {
        self.links.iter().any(|link| link.node.is_some())
    }

    /// Whether one more step over `parts` is within a program's limits, and so is its derivative if it needs one.
    #[inline]
    pub fn fit(parts: &[&Chain]) -> bool {
        let steps: usize = parts.iter().map(|part| part.program.steps().len()).sum();
        steps <= derivative::ALWAYS_FITS || Self::fit_exactly(parts)
    }

    fn fit_exactly(parts: &[&Chain]) -> bool {
        let inputs: usize = parts.iter().map(|part| part.arrays.len()).sum();
        let steps = parts.iter().flat_map(|part| part.program.steps());
        if parts.iter().any(|part| part.is_tracked()) {
            let size: usize = steps.map(|(instr, _)| rules::size_bound(instr)).sum();
            inputs + derivative::EXTRA_INPUTS <= MAX_INPUTS && size + derivative::EXTRA_STEPS <= MAX_STEPS
        } else {
            // A write adds two steps: reading the old value, and combining it. A GPU has little room for the arguments
            // of a kernel, so a function's constants count as the steps that could use as many.
            let functions = parts.iter().flat_map(|part| part.program.functions());
            let constants: usize = functions.map(|function| function.constants().len()).sum();
            inputs <= MAX_INPUTS && steps.count() + 2 * constants + 3 <= MAX_STEPS
        }
    }

    /// The work for one element, in additions, roughly.
    pub fn cost(&self) -> usize {
        use Binary as B;
        use Unary as U;
        let cost = |instr: &Instr| match instr {
            Instr::Input(_) | Instr::Const(_) | Instr::Dest => 0,
            Instr::Unary(U::Neg | U::Not | U::Abs | U::Square | U::Relu, _) => 1,
            Instr::Unary(..)
            | Instr::Call(..)
            | Instr::Binary(B::Div | B::Rem | B::Pow | B::Atan2 | B::Elu, ..) => 8,
            _ => 1,
        };
        self.program.steps().iter().map(|(instr, _)| cost(instr)).sum()
    }

    /// Appends `other`, sharing the inputs and steps that are already here, and returns where its result is.
    pub fn absorb(&mut self, other: &mut Chain) -> Reg {
        debug_assert_eq!(self.dims[..], other.dims[..]);
        if self.failure.is_none() {
            self.failure = other.failure.take();
        }
        if let [(Instr::Input(_), dtype)] = *other.program.steps()
            && !self.arrays.iter().any(|known| known.shares_storage(&other.arrays[0]))
        {
            // The usual case: one new input.
            self.arrays.extend(other.arrays.pop());
            self.links.extend(other.links.pop());
            return self.program.push(Instr::Input(self.arrays.len() as u8 - 1), dtype);
        }
        let (mut slots, known_inputs) = ([0; MAX_INPUTS], self.arrays.len());
        for (slot, (array, link)) in slots.iter_mut().zip(other.arrays.drain(..).zip(other.links.drain(..))) {
            *slot = self.input(array, link);
        }
        let (mut moved, known): ([Reg; MAX_STEPS], _) = ([0; MAX_STEPS], self.program.steps().len());
        for (at, &(instr, dtype)) in other.program.steps().iter().enumerate() {
            let instr = match instr {
                Instr::Input(slot) => Instr::Input(slots[usize::from(slot)]),
                instr => self.program.adopt(&other.program, instr, |reg| moved[usize::from(reg)]),
            };
            // A step that reads something new is new itself.
            let is_new = match instr {
                Instr::Input(slot) => usize::from(slot) >= known_inputs,
                _ => instr.operands().any(|operand| usize::from(operand) >= known),
            };
            let found = if is_new { None } else { find(&self.program.steps()[..known], instr, dtype) };
            moved[at] = found.unwrap_or_else(|| self.program.push(instr, dtype));
        }
        moved[usize::from(other.result())]
    }

    pub fn input(&mut self, array: Array, link: Link) -> u8 {
        let same = |(known, its): (&Array, &Link)| {
            known.shares_storage(&array)
                && known.layout() == array.layout()
                && its.positions[..] == link.positions[..]
                && its.node.as_ref().map(Arc::as_ptr) == link.node.as_ref().map(Arc::as_ptr)
        };
        let slot = self.arrays.iter().zip(&self.links).position(same).unwrap_or_else(|| {
            self.arrays.push(array);
            self.links.push(link);
            self.arrays.len() - 1
        });
        slot as u8
    }

    /// Gives every input the chain's sizes, as the kernels want.
    pub fn spread_inputs(&mut self) {
        for (array, link) in self.arrays.iter_mut().zip(&self.links) {
            if link.positions.len() != self.dims.len() || !is_identity(&link.positions) {
                array.set_layout(spread(array.layout(), &self.dims, &link.positions));
            }
        }
    }
}

/// A layout with sizes `dims`, in which `layout`'s axis `i` is axis `positions[i]` and the others repeat.
pub(super) fn spread(layout: &Layout, dims: &[usize], positions: &[usize]) -> Layout {
    let mut strides: Dims = dims.iter().map(|_| 0).collect();
    positions.iter().zip(layout.strides()).for_each(|(&at, &stride)| strides[at] = stride);
    Layout::new(dims, &strides, layout.offset())
}

/// The step that already computes `instr`, if there is one.
pub(super) fn find(steps: &[(Instr, DType)], instr: Instr, dtype: DType) -> Option<Reg> {
    let same = |known: Instr| match (known, instr) {
        // By bits, since 0 and -0 are equal but do not act alike.
        (Instr::Const(Scalar::Float(a)), Instr::Const(Scalar::Float(b))) => a.to_bits() == b.to_bits(),
        _ => known == instr,
    };
    steps.iter().position(|&(known, its)| its == dtype && same(known)).map(|at| at as Reg)
}
