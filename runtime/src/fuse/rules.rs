//! The gradient of each kind of step, and how long it is.

use super::formula::{Formula, Tape};
use shapewise_kernels::{Binary, DType, Instr, Slopes, Unary};
use std::f64::consts;
use std::sync::LazyLock;

macro_rules! rules {
    ($find:ident $Enum:ident $Rule:ty, $($(#[$doc:meta])* $Op:ident $name:ident($class:ident) -> $Out:ident {
        example: $example:tt,
        cpu: $cpu:tt,
        cuda: $cuda:tt,
        $(gradient: $rule:expr,)?
    })*) => {
        /// The rule of a function whose result can be a float.
        pub(super) fn $find(op: $Enum) -> Option<$Rule> {
            match op {
                $($Enum::$Op => rules!(@some $($rule)?),)*
            }
        }
    };
    (@some) => { None };
    (@some $rule:expr) => { Some($rule) };
}

/// Takes the operand, the result and its gradient.
type UnaryRule = for<'a> fn(Formula<'a>, Formula<'a>, Formula<'a>) -> Formula<'a>;
/// Takes both operands, the result and its gradient.
type BinaryRule = for<'a> fn(Formula<'a>, Formula<'a>, Formula<'a>, Formula<'a>) -> [Formula<'a>; 2];

shapewise_functions::unary_functions!(rules, unary Unary UnaryRule,);
shapewise_functions::binary_functions!(rules, binary Binary BinaryRule,);

/// The slopes of a user's function, given its two operands and its result.
pub(super) fn slopes<'a>(tape: &'a Tape, slopes: &Slopes, given: [Formula<'a>; 3]) -> Vec<Formula<'a>> {
    let mut values: Vec<Formula<'_>> = Vec::new();
    for (at, &(instr, _)) in slopes.program.steps().iter().enumerate() {
        values.push(match instr {
            Instr::Input(input) => given[usize::from(input)],
            _ => tape.adopt(&slopes.program, at, &values),
        });
    }
    slopes.steps.iter().map(|&step| values[usize::from(step)]).collect()
}

/// No step that shares a tracked chain adds more than this to its derivative.
pub(super) const LARGEST_RULE: usize = 28;

/// The most steps that `instr` and its rule can add to a derivative.
pub(super) fn size_bound(instr: &Instr) -> usize {
    static SIZES: LazyLock<[Vec<usize>; 2]> = LazyLock::new(|| {
        let of_one = |&op| measure(|[x, _, y, g]| Vec::from_iter(unary(op).map(|rule| rule(x, y, g))));
        let of_two =
            |&op| measure(|[a, b, y, g]| binary(op).map_or(Vec::new(), |rule| rule(a, b, y, g).into()));
        [Unary::ALL.iter().map(of_one).collect(), Binary::ALL.iter().map(of_two).collect()]
    });
    match *instr {
        Instr::Input(_) | Instr::Dest | Instr::Const(_) => 1,
        Instr::Cast(_) => 4,
        Instr::Select(..) => 6,
        Instr::Unary(op, _) => SIZES[0][op as usize],
        Instr::Binary(op, ..) => SIZES[1][op as usize],
        Instr::Call(..) => LARGEST_RULE,
    }
}

/// What a user's function and its slopes add to a derivative.
pub(super) fn size_of_call(own: &Slopes) -> usize {
    let computed = own.program.steps().iter().filter(|step| !matches!(step.0, Instr::Input(_))).count();
    1 + computed + 2 * own.steps.len()
}

/// Counts the function's own step, those of its rule, and one to add each share to a total.
fn measure(rule: impl for<'a> FnOnce([Formula<'a>; 4]) -> Vec<Formula<'a>>) -> usize {
    let tape = Tape::default();
    let shares = rule([0, 1, 2, 3].map(|input| tape.push(Instr::Input(input), DType::F64))).len();
    tape.len() - 3 + shares
}

#[cfg(test)]
#[test]
fn each_function_of_floats_has_a_rule_that_fits() {
    let is_smooth = |accepts: bool, result: DType| accepts && result.is_float();
    for &op in Unary::ALL {
        assert_eq!(unary(op).is_some(), is_smooth(op.accepts(DType::F64), op.result(DType::F64)), "{op:?}");
        assert!(size_bound(&Instr::Unary(op, 0)) <= LARGEST_RULE, "{op:?}");
    }
    for &op in Binary::ALL {
        assert_eq!(binary(op).is_some(), is_smooth(op.accepts(DType::F64), op.result(DType::F64)), "{op:?}");
        assert!(size_bound(&Instr::Binary(op, 0, 1)) <= LARGEST_RULE, "{op:?}");
    }
}
