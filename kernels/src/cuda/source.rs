//! Writes a fused program as the C++ struct that `map.cu` and `reduce.cu` run.

use std::fmt;
use std::hash::{Hash, Hasher};

use super::kernel::width;
use crate::{Binary, DType, Instr, Program, Reduce, Scalar};

/// An instruction whose constant, if it has one, is erased.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Step(Instr);

impl Eq for Step {}

impl Hash for Step {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&match self.0 {
            Instr::Input(input) => [0, input, 0, 0],
            Instr::Dest => [1, 0, 0, 0],
            Instr::Const(_) => [2, 0, 0, 0],
            Instr::Unary(op, a) => [3, op as u8, a, 0],
            Instr::Binary(op, a, b) => [4, op as u8, a, b],
            Instr::Select(mask, a, b) => [5, mask, a, b],
            Instr::Cast(a) => [6, a, 0, 0],
        });
    }
}

/// All that the source of a fused kernel depends on. `Display` gives the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Fused {
    steps: Vec<(Step, DType)>,
    inputs: Vec<DType>,
    reduce: Option<Reduce>,
}

impl Fused {
    pub fn new(program: &Program, inputs: Vec<DType>, reduce: Option<Reduce>) -> Self {
        let erased = |instr| if let Instr::Const(_) = instr { Instr::Const(Scalar::Int(0)) } else { instr };
        Self {
            steps: program.steps().iter().map(|&(instr, dtype)| (Step(erased(instr)), dtype)).collect(),
            inputs,
            reduce,
        }
    }

    /// As many elements as make a 16-byte access of the widest operand.
    pub fn width(&self) -> usize {
        let result = self.steps.last().map(|step| step.1);
        self.inputs.iter().copied().chain(result).map(width).min().unwrap_or(1)
    }

    fn expression(&self, at: usize) -> String {
        let (Step(instr), dtype) = self.steps[at];
        match instr {
            Instr::Input(input) => format!("widen(x{input}.at[b][k])"),
            Instr::Dest => "widen(old.at[b][k])".into(),
            Instr::Const(_) => format!("from_bits<Value<{dtype}>>(constant{at})"),
            Instr::Unary(op, a) => format!("op_{}(r{a})", op.name()),
            Instr::Binary(op @ (Binary::Div | Binary::Rem), a, b) => {
                format!("op_{}(r{a}, r{b}, status)", op.name())
            }
            Instr::Binary(op, a, b) => format!("op_{}(r{a}, r{b})", op.name()),
            Instr::Select(mask, a, b) => format!("r{mask} ? r{a} : r{b}"),
            Instr::Cast(a) => format!("cast<{dtype}>(r{a})"),
        }
    }

    /// In the order in which `fused::Bound` packs them.
    fn write_fields(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "  u64* status;")?;
        for (input, dtype) in self.inputs.iter().enumerate() {
            writeln!(f, "  const {dtype}* input{input};")?;
        }
        (0..self.steps.len())
            .filter(|&at| matches!(self.steps[at].0, Step(Instr::Const(_))))
            .try_for_each(|at| writeln!(f, "  u64 constant{at};"))
    }

    /// Every load comes before the first use, so that they are all in flight together.
    fn write_body(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reads = |instr| self.steps.iter().any(|step| step.0 == Step(instr));
        if reads(Instr::Dest) {
            writeln!(f, "    const auto old = stops.template read<WIDTH>(out, 0, step);")?;
        }
        for input in (0..self.inputs.len() as u8).filter(|&input| reads(Instr::Input(input))) {
            let n = input + 1;
            writeln!(f, "    const auto x{input} = stops.template read<WIDTH>(input{input}, {n}, step);")?;
        }
        writeln!(
            f,
            "    FOR_EACH(b, B) {{\n      Values<Value<Out>, WIDTH> result;\n      FOR_EACH(k, WIDTH) {{"
        )?;
        for (at, (_, dtype)) in self.steps.iter().enumerate() {
            writeln!(f, "        const Value<{dtype}> r{at} = {};", self.expression(at))?;
        }
        writeln!(
            f,
            "        result.at[k] = r{};\n      }}\n      use(b, result);\n    }}",
            self.steps.len() - 1
        )
    }
}

impl fmt::Display for Fused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "#include \"operations.cuh\"\n#include \"walk.cuh\"")?;
        if let Some(reduce) = self.reduce {
            writeln!(f, "using Fold = {reduce:?};")?;
        }
        writeln!(f, "struct Program {{")?;
        writeln!(
            f,
            "  static constexpr int OPERANDS = {}, WIDTH = {};",
            self.inputs.len() + 1,
            self.width()
        )?;
        self.write_fields(f)?;
        writeln!(f, "  template <int B, class Use>")?;
        writeln!(
            f,
            "  INLINE void run(const Out* out, const Stops<OPERANDS, B>& stops, const Offsets<OPERANDS>& step, Use use) const {{"
        )?;
        self.write_body(f)?;
        writeln!(f, "  }}\n}};")
    }
}
