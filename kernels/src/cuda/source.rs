//! Writes a fused program as the C++ struct that `map.cu` and `reduce.cu` run.

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::{Binary, DType, Instr, Program, Reduce, Reg, Scalar};

/// How many elements make a 16-byte access: `WIDTH` in `pack.cuh`.
pub(super) fn width(dtype: DType) -> usize {
    16 / dtype.size()
}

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
            Instr::Call(function, a, b) => [7, function, a, b],
        });
    }
}

/// All that the source of a fused kernel depends on. `Display` gives the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Fused {
    steps: Vec<(Step, DType)>,
    /// The name, the body and the number of constants of each function that is not built in.
    functions: Vec<(&'static str, Option<&'static str>, usize)>,
    inputs: Vec<DType>,
    reduce: Option<Reduce>,
    /// The steps that the kernel's file stores or folds.
    results: Vec<Reg>,
    /// The steps that the program stores by itself. Their strides are those of a last operand of the walk.
    stored: Vec<Reg>,
}

impl Fused {
    pub fn new(
        program: &Program,
        inputs: Vec<DType>,
        reduce: Option<Reduce>,
        results: &[Reg],
        stored: &[Reg],
    ) -> Self {
        let erased = |instr| if let Instr::Const(_) = instr { Instr::Const(Scalar::Int(0)) } else { instr };
        Self {
            steps: program.steps().iter().map(|&(instr, dtype)| (Step(erased(instr)), dtype)).collect(),
            functions: program
                .functions()
                .iter()
                .map(|it| (it.name(), it.cuda(), it.constants().len()))
                .collect(),
            inputs,
            reduce,
            results: results.into(),
            stored: stored.into(),
        }
    }

    /// As many elements as make a 16-byte access of the widest operand.
    pub fn width(&self) -> usize {
        let results = self.results.iter().chain(&self.stored).map(|&step| self.dtype(step));
        self.inputs.iter().copied().chain(results).map(width).min().unwrap_or(1)
    }

    fn dtype(&self, step: Reg) -> DType {
        self.steps[usize::from(step)].1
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
            Instr::Call(function, a, b) => {
                let constants = (0..self.functions[usize::from(function)].2)
                    .map(|k| format!("Value<{dtype}>(setting{function}_{k}), "));
                format!(
                    "call{function}<Value<{dtype}>>(r{a}, r{a}, r{b}, {{{{{}0}}}})",
                    String::from_iter(constants)
                )
            }
            Instr::Select(mask, a, b) => format!("r{mask} ? r{a} : r{b}"),
            Instr::Cast(a) => format!("cast<{dtype}>(r{a})"),
        }
    }

    fn write_calls(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, &(name, body, constants)) in self.functions.iter().enumerate() {
            // An array cannot be empty, so there is one constant more.
            let (body, len) = (body.unwrap_or("#error it has no CUDA code"), constants + 1);
            writeln!(
                f,
                "template <class V> INLINE V call{at}(V x, V a, V b, const Values<V, {len}>& constants) {{"
            )?;
            writeln!(f, "const V* constant = constants.at;\n#line 1 {name:?}\n{body}\n}}")?;
        }
        Ok(())
    }

    /// In the order in which `fused::Bound` packs them.
    fn write_fields(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "  u64* status;")?;
        for (input, dtype) in self.inputs.iter().enumerate() {
            writeln!(f, "  const {dtype}* input{input};")?;
        }
        for (at, &step) in self.stored.iter().enumerate() {
            writeln!(f, "  {}* stored{at};", self.dtype(step))?;
        }
        for (at, &(.., constants)) in self.functions.iter().enumerate() {
            (0..constants).try_for_each(|k| writeln!(f, "  f64 setting{at}_{k};"))?;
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
        writeln!(f, "    FOR_EACH(b, B) {{\n      Values<Values<Value<Out>, WIDTH>, RESULTS> results;")?;
        for (at, &step) in self.stored.iter().enumerate() {
            writeln!(f, "      Values<Value<{}>, WIDTH> values{at};", self.dtype(step))?;
        }
        writeln!(f, "      FOR_EACH(k, WIDTH) {{")?;
        for (at, (_, dtype)) in self.steps.iter().enumerate() {
            writeln!(f, "        const Value<{dtype}> r{at} = {};", self.expression(at))?;
        }
        for (at, step) in self.results.iter().enumerate() {
            writeln!(f, "        results.at[{at}].at[k] = r{step};")?;
        }
        for (at, step) in self.stored.iter().enumerate() {
            writeln!(f, "        values{at}.at[k] = r{step};")?;
        }
        writeln!(f, "      }}")?;
        for (at, &step) in self.stored.iter().enumerate() {
            let (n, dtype) = (self.inputs.len() + 1, self.dtype(step));
            let to = format!("stored{at} + stops.at[b].of[{n}], step.of[{n}], stops.valid.at[b]");
            writeln!(f, "      store({to}, narrow_all<{dtype}>(values{at}));")?;
        }
        writeln!(f, "      use(b, results);\n    }}")
    }
}

impl fmt::Display for Fused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "#include \"operations.cuh\"\n#include \"walk.cuh\"")?;
        if let Some(reduce) = self.reduce {
            writeln!(f, "using Fold = {reduce:?};")?;
        }
        self.write_calls(f)?;
        writeln!(f, "struct Program {{")?;
        writeln!(
            f,
            "  static constexpr int OPERANDS = {}, RESULTS = {}, WIDTH = {};",
            self.inputs.len() + 1 + usize::from(!self.stored.is_empty()),
            self.results.len(),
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
