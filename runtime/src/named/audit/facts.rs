//! What is known of a value, and how that passes from an operation's operands to its result.

use super::logits;
use super::positions::Positions;
use super::session::{Line, Session, with};
use super::step::short;
use crate::autograd::{Note, Raw, grad_enabled};
use crate::named::Named;
use crate::shape::axis::AxisInfo;
use shapewise_kernels::{Element, Scalar};
use std::fmt;
use std::mem::discriminant;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Facts {
    pub(super) meaning: Meaning,
    /// Where the gradient that it was computed from was taken as a constant.
    pub(super) gradient: Option<Origin>,
    /// Whether it had to be copied so that it could be written to.
    pub(super) was_shared: bool,
}

/// The facts about a chain. There are none unless an audit is running.
pub(crate) type Known = Option<Box<Facts>>;

/// What a value's elements stand for.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Meaning {
    #[default]
    Unknown,
    /// A plain number in a chain.
    Number(f64),
    Probabilities(Origin),
    /// The logarithms of probabilities.
    Logarithms(Origin),
    /// A mask as numbers.
    ZerosAndOnes,
    /// These two are on the way to a sigmoid that is written out.
    Exponentials,
    OnePlusExponentials,
    Positions(Positions),
}

/// The operation that made a value what it is. It prints as `` `softmax` (main.rs:7) ``.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Origin {
    pub op: &'static str,
    pub line: Line,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` ({})", self.op, short(self.line))
    }
}

/// What an operation has reported before its result.
#[derive(Default)]
pub(super) struct Call {
    op: &'static str,
    /// Its other operands, and whether each is tracked.
    operands: Vec<(Facts, bool)>,
    pub gives: Option<Meaning>,
}

/// Operations that pick or rearrange the elements of their first operand.
#[rustfmt::skip]
const MOVES: &[&str] = &[
    "reorder", "rename", "twin", "swap", "select", "unstack", "slice", "slice_as", "step_by", "step_by_as", "part",
    "expand", "squeeze", "unsqueeze", "split", "merge", "try_merge", "windows", "diagonal", "contiguous", "to",
    "pin_memory", "lift", "take", "pad", "pad_as", "flip", "roll", "sort", "sort_descending", "top_k", "max", "min",
    "max_pool", "max_pool_as", "with_gradient", "with_vjp", "map_gradient",
];
/// Operations whose every element is one of some operand.
const JOINS: &[&str] = &["stack", "concat", "join", "assign", "minimum", "maximum", "clamp"];
const LOSSES: &[&str] = &["mse", "l1", "huber", "huber_each", "bce_with_logits", "bce_with_logits_each"];
/// Operations through which no gradient would pass anyway.
const FLAT: &[&str] =
    &["sign", "floor", "ceil", "round", "is_nan", "is_finite", "<", "<=", ">", ">=", "==", "!="];

/// The facts about a value that a chain reads.
#[inline]
pub(crate) fn read(raw: &Raw) -> Known {
    raw.note()?;
    raw.mark_read();
    with(|session, _| Box::new(session.facts_of(raw)))
}

#[inline]
pub(crate) fn number(value: Scalar) -> Known {
    with(|_, _| Box::new(Facts { meaning: Meaning::Number(f64::from_scalar(value)), ..Facts::default() }))
}

/// The facts after one more step of a chain.
#[inline]
#[track_caller]
pub(crate) fn step<const N: usize>(op: &'static str, operands: [&Known; N]) -> Known {
    with(|session, line| {
        let operands = operands.map(|facts| facts.as_deref().copied().unwrap_or_default());
        Box::new(session.facts_after(Origin { op, line }, &operands))
    })
}

/// Hands a chain's facts on to a value that it has only passed through.
#[inline]
pub(crate) fn attach(raw: &mut Raw, facts: Known) {
    if let Some(facts) = facts {
        with(|session, _| session.attach(raw, *facts, None));
    }
}

/// Notes a further operand of the operation that is under way.
#[inline]
pub(crate) fn operand(other: Named<'_>) {
    with(|session, _| {
        other.raw.mark_read();
        let operand = (session.facts_of(other.raw), other.raw.is_tracked());
        session.call(other.op).operands.push(operand);
    });
}

impl Session {
    /// What an operation that gave no result has reported is forgotten here.
    pub fn call(&mut self, op: &'static str) -> &mut Call {
        if self.call.op != op {
            self.call = Call { op, ..Call::default() };
        }
        &mut self.call
    }

    /// The value's note, unless another session wrote it: the value may have changed since.
    pub fn note_of<'a>(&self, raw: &'a Raw) -> Option<&'a Note> {
        raw.note().filter(|note| note.entry.0 == self.id)
    }

    pub fn facts_of(&self, raw: &Raw) -> Facts {
        self.note_of(raw).map_or_else(Facts::default, |note| self.facts[note.entry.1])
    }

    pub fn attach(&mut self, raw: &mut Raw, mut facts: Facts, is_read: Option<Arc<AtomicBool>>) {
        if let Meaning::Number(_) = facts.meaning {
            facts.meaning = Meaning::Unknown;
        }
        facts.gradient.take_if(|_| !raw.dtype().is_float());
        if facts == Facts::default() && is_read.is_none() {
            return raw.set_note(None);
        }
        raw.set_note(Some(Note { entry: (self.id, self.facts.len()), is_read }));
        self.facts.push(facts);
    }

    /// The facts about the result of the operation that is under way.
    pub fn facts_after_call(
        &mut self,
        op: &'static str,
        source: Option<&Raw>,
        result: &Raw,
        axes: &'static [AxisInfo],
        line: Line,
    ) -> Facts {
        let (Call { operands, gives, .. }, origin) = (std::mem::take(self.call(op)), Origin { op, line });
        // A constant that meets a model's weights is its data, as an adversarial example is.
        let is_model = result.is_tracked() && !JOINS.contains(&op) && !LOSSES.contains(&op);
        let source = source.map(|source| (self.facts_of(source), source.is_tracked()));
        let operands = Vec::from_iter(source.into_iter().chain(operands).map(|(facts, is_tracked)| Facts {
            gradient: facts.gradient.filter(|_| is_tracked || !is_model),
            ..facts
        }));
        let mut facts = self.facts_after(origin, &operands);
        match op {
            "randperm" => facts.meaning = Positions::on(origin, axes, result.dims(), &[0]),
            "grad" if !result.is_tracked() => facts.gradient = Some(origin),
            _ => facts.meaning = gives.unwrap_or(facts.meaning),
        }
        facts
    }

    pub fn facts_after(&mut self, origin: Origin, operands: &[Facts]) -> Facts {
        let meanings = Vec::from_iter(operands.iter().map(|facts| facts.meaning));
        let meaning = match origin.op {
            op if MOVES.contains(&op) => meanings[0],
            op if JOINS.contains(&op) => shared(&meanings),
            "if_else" => shared(&meanings[1..]),
            _ => logits::meaning_after(self, origin, &meanings),
        };
        let passes_gradient = grad_enabled() && !FLAT.contains(&origin.op);
        let gradient = operands.iter().find_map(|facts| facts.gradient).filter(|_| passes_gradient);
        Facts { meaning, gradient, was_shared: false }
    }
}

/// The meaning that all these have, plain numbers aside.
pub(super) fn shared(meanings: &[Meaning]) -> Meaning {
    let tensors = meanings.iter().copied().filter(|meaning| !matches!(meaning, Meaning::Number(_)));
    let agree = |first, other| match (first, other) {
        (Meaning::Positions(a), Meaning::Positions(b)) => a.axes().eq(b.axes()),
        _ => discriminant(&first) == discriminant(&other),
    };
    tensors
        .reduce(|first, other| if agree(first, other) { first } else { Meaning::Unknown })
        .unwrap_or_default()
}
