//! Fused element-wise programs: the one definition that the CPU, CUDA and autograd all read.

use std::sync::{Arc, LazyLock};

use arrayvec::ArrayVec;

use crate::error::ensure;
use crate::{Array, Binary, Custom, DType, MAX_CONSTANTS, Result, Scalar, Unary};

/// The most inputs a program can read.
pub const MAX_INPUTS: usize = 16;
/// The most steps a program can have.
pub const MAX_STEPS: usize = 250;

/// The value of an earlier step, by position.
pub type Reg = u8;

/// One step of a [`Program`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instr {
    /// The element of this input.
    Input(u8),
    /// The element that [`map_into`](crate::map_into) is about to overwrite.
    Dest,
    /// A constant, cast to the step's type. For half-precision types it keeps `f32` precision.
    Const(Scalar),
    /// A function of one value.
    Unary(Unary, Reg),
    /// A function of two values.
    Binary(Binary, Reg, Reg),
    /// This one of the program's [`functions`](Program::functions). If it takes one value, it is given that twice.
    Call(u8, Reg, Reg),
    /// The second value where the first is true, and the third elsewhere.
    Select(Reg, Reg, Reg),
    /// A conversion to the step's type.
    Cast(Reg),
}

impl Instr {
    /// The values that this step reads.
    #[inline]
    pub fn operands(self) -> impl Iterator<Item = Reg> {
        let (operands, count) = match self {
            Self::Input(_) | Self::Dest | Self::Const(_) => ([0; 3], 0),
            Self::Unary(_, x) | Self::Cast(x) => ([x; 3], 1),
            Self::Binary(_, a, b) | Self::Call(_, a, b) => ([a, b, b], 2),
            Self::Select(mask, a, b) => ([mask, a, b], 3),
        };
        operands.into_iter().take(count)
    }

    /// This step with each value that it reads passed through `f`.
    #[inline]
    #[must_use]
    fn with_operands(self, mut f: impl FnMut(Reg) -> Reg) -> Self {
        match self {
            Self::Input(_) | Self::Dest | Self::Const(_) => self,
            Self::Unary(op, x) => Self::Unary(op, f(x)),
            Self::Binary(op, a, b) => Self::Binary(op, f(a), f(b)),
            Self::Call(function, a, b) => Self::Call(function, f(a), f(b)),
            Self::Select(mask, a, b) => Self::Select(f(mask), f(a), f(b)),
            Self::Cast(x) => Self::Cast(f(x)),
        }
    }
}

/// How a program that was [cut down](Program::only) stands to the original.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// For each of its inputs, which one of the original's that is.
    pub inputs: ArrayVec<usize, MAX_INPUTS>,
    /// Where the steps that were asked for now are.
    pub results: ArrayVec<Reg, MAX_INPUTS>,
}

/// A list of steps, each with the type of its result and reading only earlier ones. The last is the result.
#[derive(Clone, Debug, Default)]
pub struct Program {
    steps: Vec<(Instr, DType)>,
    functions: Vec<Custom>,
}

impl Program {
    /// An empty program, with room for this many steps.
    pub fn with_capacity(steps: usize) -> Self {
        Self { steps: Vec::with_capacity(steps), functions: Vec::new() }
    }

    /// The program whose result is its one input.
    pub(crate) fn identity(dtype: DType) -> &'static Self {
        static ALL: LazyLock<[Program; DType::ALL.len()]> = LazyLock::new(|| {
            DType::ALL.map(|dtype| Program { steps: vec![(Instr::Input(0), dtype)], functions: Vec::new() })
        });
        &ALL[dtype as usize]
    }

    /// Appends a step. Panics past [`MAX_STEPS`].
    #[inline]
    pub fn push(&mut self, instr: Instr, dtype: DType) -> Reg {
        assert!(self.steps.len() < MAX_STEPS, "a program has at most {MAX_STEPS} steps");
        self.steps.push((instr, dtype));
        (self.steps.len() - 1) as Reg
    }

    /// Removes every step, and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.steps.clear();
        self.functions.clear();
    }

    /// Becomes a copy of `other`, in the memory that it has.
    #[inline]
    pub fn copy_from(&mut self, other: &Self) {
        self.steps.clone_from(&other.steps);
        self.functions.clone_from(&other.functions);
    }

    /// The functions that are not built in, which [`Instr::Call`] counts.
    #[inline]
    pub fn functions(&self) -> &[Custom] {
        &self.functions
    }

    /// The step that calls `function`, which joins the program's functions.
    pub fn call(&mut self, function: &Custom, a: Reg, b: Reg) -> Instr {
        let at = self.functions.iter().position(|known| Arc::ptr_eq(known, function)).unwrap_or_else(|| {
            self.functions.push(function.clone());
            self.functions.len() - 1
        });
        Instr::Call(at as u8, a, b)
    }

    /// A step of `other` as one of this program, in which `moved` finds the values that it reads.
    #[inline]
    pub fn adopt(&mut self, other: &Self, instr: Instr, moved: impl FnMut(Reg) -> Reg) -> Instr {
        match instr.with_operands(moved) {
            Instr::Call(function, a, b) => self.call(&other.functions[usize::from(function)], a, b),
            instr => instr,
        }
    }

    /// The steps, in order.
    #[inline]
    pub fn steps(&self) -> &[(Instr, DType)] {
        &self.steps
    }

    /// The steps and the inputs that `results` need, and no others.
    pub fn only(&self, results: &[Reg]) -> (Program, Excerpt) {
        let mut needed = [false; MAX_STEPS];
        results.iter().for_each(|&result| needed[usize::from(result)] = true);
        for (at, &(instr, _)) in self.steps.iter().enumerate().rev() {
            if needed[at] {
                instr.operands().for_each(|operand| needed[usize::from(operand)] = true);
            }
        }
        let mut program = Self::with_capacity(self.steps.len());
        let (mut inputs, mut moved) = (ArrayVec::new(), [0; MAX_STEPS]);
        for (at, &(instr, dtype)) in self.steps.iter().enumerate().filter(|&(at, _)| needed[at]) {
            let instr = if let Instr::Input(input) = instr {
                inputs.push(input.into());
                Instr::Input(inputs.len() as u8 - 1)
            } else {
                program.adopt(self, instr, |operand| moved[usize::from(operand)])
            };
            moved[at] = program.push(instr, dtype);
        }
        (
            program,
            Excerpt { inputs, results: results.iter().map(|&result| moved[usize::from(result)]).collect() },
        )
    }

    /// Checks that every step is well typed, which the back ends rely on, and returns the result's type.
    pub(crate) fn check(&self, inputs: &[Array], dest: Option<DType>) -> Result<DType> {
        ensure!(inputs.len() <= MAX_INPUTS, "a program has at most {MAX_INPUTS} inputs");
        ensure!(!self.steps.is_empty(), "a program needs at least one step");
        for (at, &(instr, dtype)) in self.steps.iter().enumerate() {
            let of = |reg: Reg| self.steps[..at].get(usize::from(reg)).map(|step| step.1);
            let found = match instr {
                Instr::Input(input) => inputs.get(usize::from(input)).map(Array::dtype),
                Instr::Dest => dest,
                Instr::Const(_) => Some(dtype),
                Instr::Cast(a) => of(a).and(Some(dtype)),
                Instr::Unary(op, a) => match of(a) {
                    Some(operand) => Some(op.check(operand).map(|()| op.result(operand))?),
                    None => None,
                },
                Instr::Binary(op, a, b) => match of(a) {
                    Some(both) if of(b) == Some(both) => Some(op.check(both).map(|()| op.result(both))?),
                    _ => None,
                },
                Instr::Call(function, a, b) => {
                    let constants = self.functions.get(usize::from(function)).map(|it| it.constants().len());
                    ensure!(constants <= Some(MAX_CONSTANTS), "it has more than {MAX_CONSTANTS} constants");
                    constants.and(of(a)).filter(|both| both.is_float() && of(a) == of(b))
                }
                Instr::Select(mask, a, b) => {
                    of(a).filter(|_| of(mask) == Some(DType::Bool) && of(a) == of(b))
                }
            };
            ensure!(found == Some(dtype), "step {at}, {instr:?}, does not give {dtype} in {:?}", self.steps);
        }
        Ok(self.steps[self.steps.len() - 1].1)
    }
}
