//! Fused element-wise programs: the one definition that the CPU, CUDA and autograd all read.

use crate::error::ensure;
use crate::{Array, DType, Error, Result, Scalar};

/// The most inputs a program can read.
pub const MAX_INPUTS: usize = 16;
/// The most steps a program can have.
pub const MAX_STEPS: usize = 250;

/// The value of an earlier step, by position.
pub type Reg = u8;

/// Which element types an operation accepts.
#[derive(Clone, Copy)]
enum Domain {
    Any,
    Numbers,
    Floats,
    Bits,
}

impl Domain {
    #[inline]
    fn contains(self, dtype: DType) -> bool {
        match self {
            Self::Any => true,
            Self::Numbers => dtype != DType::Bool,
            Self::Floats => dtype.is_float(),
            Self::Bits => !dtype.is_float(),
        }
    }
}

macro_rules! operations {
    ($(#[$doc:meta])* $Enum:ident { $($(#[$about:meta])* $Op:ident $name:literal $domain:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $Enum {
            $(#[doc = concat!("`", $name, "`.")] $(#[$about])* $Op,)*
        }

        impl $Enum {
            /// Every operation of this kind.
            pub const ALL: &[Self] = &[$(Self::$Op),*];

            /// The name used in messages.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$Op => $name,)*
                }
            }

            /// Whether the operation is defined on operands of this type.
            #[inline]
            pub fn accepts(self, dtype: DType) -> bool {
                let domain = match self {
                    $(Self::$Op => Domain::$domain,)*
                };
                domain.contains(dtype)
            }

            #[inline]
            pub(crate) fn check(self, dtype: DType) -> Result<()> {
                if self.accepts(dtype) { Ok(()) } else { Err(Error::Unsupported { op: self.name(), dtype }) }
            }
        }
    };
}

operations! {
    /// A function of one element.
    Unary {
        Neg "neg" Numbers,
        /// Logical on `bool`, bitwise on integers.
        Not "not" Bits,
        Abs "abs" Numbers,
        /// -1, 0 or 1; as in PyTorch, NaN gives 0.
        Sign "sign" Numbers,
        Floor "floor" Numbers,
        Ceil "ceil" Numbers,
        /// Halves go to the even neighbour.
        Round "round" Numbers,
        Square "square" Numbers,
        Recip "recip" Floats,
        Sqrt "sqrt" Floats,
        Rsqrt "rsqrt" Floats,
        Exp "exp" Floats,
        Expm1 "exp_m1" Floats,
        Ln "ln" Floats,
        Ln1p "ln_1p" Floats,
        Sin "sin" Floats,
        Cos "cos" Floats,
        Tan "tan" Floats,
        Asin "asin" Floats,
        Acos "acos" Floats,
        Atan "atan" Floats,
        Sinh "sinh" Floats,
        Cosh "cosh" Floats,
        Tanh "tanh" Floats,
        Erf "erf" Floats,
        Sigmoid "sigmoid" Floats,
        Relu "relu" Numbers,
        Gelu "gelu" Floats,
        GeluTanh "gelu_tanh" Floats,
        Silu "silu" Floats,
        Softplus "softplus" Floats,
        IsNan "is_nan" Any,
        IsFinite "is_finite" Any,
        /// The power of two that brings the magnitude into `1..2`, or the nearest one that is normal. Scaling by it
        /// is exact, and keeps squares within range.
        UnitScale "unit_scale" Floats,
    }
}

operations! {
    /// A function of two elements of one type.
    Binary {
        Add "add" Numbers,
        Sub "sub" Numbers,
        Mul "mul" Numbers,
        Div "div" Numbers,
        /// A product that is 0 if the left operand is, even if the right one is infinite or NaN.
        MulUnlessZero "mul_unless_zero" Floats,
        /// A quotient that is 0 if the left operand is, even if the right one is 0 or NaN.
        DivUnlessZero "div_unless_zero" Floats,
        Rem "rem" Numbers,
        /// An integer to a negative power truncates: it is 0 unless the base is 1 or -1.
        Pow "pow" Numbers,
        Atan2 "atan2" Floats,
        Min "minimum" Any,
        Max "maximum" Any,
        Lt "lt" Any,
        Le "le" Any,
        Gt "gt" Any,
        Ge "ge" Any,
        Eq "eq" Any,
        Ne "ne" Any,
        And "and" Bits,
        Or "or" Bits,
        Xor "xor" Bits,
    }
}

operations! {
    /// A way to fold many elements into one of the same type.
    Reduce {
        Sum "sum" Numbers,
        Mean "mean" Floats,
        Prod "prod" Numbers,
        /// On `bool`, this is `any`.
        Max "max" Any,
        /// On `bool`, this is `all`.
        Min "min" Any,
    }
}

impl Unary {
    /// The type of the result, given the operand's.
    #[inline]
    pub fn result(self, operand: DType) -> DType {
        if matches!(self, Self::IsNan | Self::IsFinite) { DType::Bool } else { operand }
    }
}

impl Binary {
    /// The type of the result, given the operands'.
    #[inline]
    pub fn result(self, operands: DType) -> DType {
        let compares = matches!(self, Self::Lt | Self::Le | Self::Gt | Self::Ge | Self::Eq | Self::Ne);
        if compares { DType::Bool } else { operands }
    }
}

impl Reduce {
    /// A power of two so small that `count` finite terms, each multiplied by it, have a finite sum.
    pub(crate) fn mean_scale(count: f64) -> f64 {
        0.5 / (count as u64).next_power_of_two() as f64
    }

    /// What a fold starts from. A mean starts as a sum does.
    pub fn identity(self, dtype: DType) -> Scalar {
        let (least, greatest) = match dtype {
            DType::Bool => (Scalar::Bool(false), Scalar::Bool(true)),
            DType::U8 => (Scalar::Int(0), Scalar::Int(u8::MAX.into())),
            DType::I32 => (Scalar::Int(i32::MIN.into()), Scalar::Int(i32::MAX.into())),
            DType::I64 => (Scalar::Int(i64::MIN), Scalar::Int(i64::MAX)),
            _ => (Scalar::Float(f64::NEG_INFINITY), Scalar::Float(f64::INFINITY)),
        };
        match self {
            Self::Sum | Self::Mean => Scalar::Int(0),
            Self::Prod => Scalar::Int(1),
            Self::Max => least,
            Self::Min => greatest,
        }
    }
}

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
    /// The second value where the first is true, and the third elsewhere.
    Select(Reg, Reg, Reg),
    /// A conversion to the step's type.
    Cast(Reg),
}

impl Instr {
    /// This step with each value that it reads passed through `f`.
    #[inline]
    #[must_use]
    pub fn with_operands(self, mut f: impl FnMut(Reg) -> Reg) -> Self {
        match self {
            Self::Input(_) | Self::Dest | Self::Const(_) => self,
            Self::Unary(op, x) => Self::Unary(op, f(x)),
            Self::Binary(op, a, b) => Self::Binary(op, f(a), f(b)),
            Self::Select(mask, a, b) => Self::Select(f(mask), f(a), f(b)),
            Self::Cast(x) => Self::Cast(f(x)),
        }
    }
}

/// How a program that was [cut down](Program::only) stands to the original.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// For each of its inputs, which one of the original's that is.
    pub inputs: Vec<usize>,
    /// Where the steps that were asked for now are.
    pub results: Vec<Reg>,
}

/// A list of steps, each with the type of its result and reading only earlier ones. The last is the result.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    steps: Vec<(Instr, DType)>,
}

impl From<Vec<(Instr, DType)>> for Program {
    fn from(steps: Vec<(Instr, DType)>) -> Self {
        assert!(steps.len() <= MAX_STEPS, "a program has at most {MAX_STEPS} steps");
        Self { steps }
    }
}

impl Program {
    /// The program whose result is its one input.
    pub(crate) fn identity(dtype: DType) -> Self {
        let mut program = Self::default();
        program.push(Instr::Input(0), dtype);
        program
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
                let _ = instr.with_operands(|operand| {
                    needed[usize::from(operand)] = true;
                    operand
                });
            }
        }
        let mut program = Program { steps: Vec::with_capacity(self.steps.len()) };
        let (mut inputs, mut moved) = (Vec::new(), [0; MAX_STEPS]);
        for (at, &(instr, dtype)) in self.steps.iter().enumerate().filter(|&(at, _)| needed[at]) {
            let instr = if let Instr::Input(input) = instr {
                inputs.push(input.into());
                Instr::Input(inputs.len() as u8 - 1)
            } else {
                instr.with_operands(|operand| moved[usize::from(operand)])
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
                Instr::Select(mask, a, b) => {
                    of(a).filter(|_| of(mask) == Some(DType::Bool) && of(a) == of(b))
                }
            };
            ensure!(found == Some(dtype), "step {at}, {instr:?}, does not give {dtype} in {:?}", self.steps);
        }
        Ok(self.steps[self.steps.len() - 1].1)
    }
}
