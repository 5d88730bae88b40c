//! What is known of a value, and how that passes from an operation's operands to its result.

use super::positions::Positions;
use super::session::{Line, Session, with};
use super::step::short;
use super::{backward, logits};
use crate::autograd::{Note, Raw};
use crate::named::{Chain, Named};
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
    /// Nothing but plain numbers, as in a new buffer or an additive mask.
    Constants,
    Probabilities(Origin),
    /// The logarithms of probabilities.
    Logarithms(Origin),
    /// A mask as numbers.
    ZerosAndOnes,
    /// These four are on the way to a sigmoid or a softmax that is written out.
    Exponentials,
    OnePlusExponentials,
    SumOfExponentials,
    LogSumOfExponentials,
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

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub facts: Facts,
    pub is_tracked: bool,
}

impl Operand {
    pub fn of_chain(chain: &Chain) -> Self {
        Self {
            facts: chain.facts.as_deref().copied().unwrap_or_default(),
            is_tracked: chain.expr.is_tracked(),
        }
    }
}

/// What an operation has reported before its result.
#[derive(Default)]
pub(super) struct Call {
    op: &'static str,
    /// Those other than the first.
    operands: Vec<Operand>,
    pub gives: Option<Meaning>,
}

/// Operations that pick or rearrange the elements of their first operand.
#[rustfmt::skip]
const MOVES: &[&str] = &[
    "reorder", "rename", "twin", "swap", "select", "unstack", "slice", "slice_as", "step_by", "step_by_as", "part",
    "expand", "squeeze", "unsqueeze", "split", "merge", "try_merge", "windows", "diagonal", "contiguous", "to",
    "pad_with", "pad_with_as", "shard", "shard_across", "all_gather", "local_part", "as_shard",
    "pin_memory", "lift", "take", "pad", "pad_as", "flip", "roll", "sort", "sort_descending", "top_k", "max", "min",
    "max_pool", "max_pool_as", "adaptive_max_pool", "with_gradient", "with_vjp", "map_gradient",
    "median", "cummax", "cummin", "unique", "take_where", "repeat_interleave", "repeat_interleave_as", "tril", "triu",
];
/// Operations whose every element is one of some operand.
#[rustfmt::skip]
const JOINS: &[&str] = &[
    "stack", "collect", "concat", "join", "assign", "minimum", "maximum", "clamp",
    "assign_at", "fill_at", "assign_where", "fill_where",
];
/// Operations that fill a new tensor with one number.
const FILLS: &[&str] =
    &["zeros", "ones", "full", "new_zeros", "new_ones", "new_full", "zeros_like", "ones_like", "full_like"];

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
pub(crate) fn step<const N: usize>(op: &'static str, operands: [&Chain; N]) -> Known {
    with(|session, line| {
        let operands = operands.map(Operand::of_chain);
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
        let operand = session.operand(other.raw);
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

    pub fn operand(&self, raw: &Raw) -> Operand {
        Operand { facts: self.facts_of(raw), is_tracked: raw.is_tracked() }
    }

    pub fn attach(&mut self, raw: &mut Raw, mut facts: Facts, is_read: Option<Arc<AtomicBool>>) {
        if let Meaning::Number(_) = facts.meaning {
            facts.meaning = Meaning::Constants;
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
        let operands = Vec::from_iter(source.map(|source| self.operand(source)).into_iter().chain(operands));
        let mut facts = self.facts_after(origin, &operands);
        facts.meaning = match (op, operands.first()) {
            ("randperm", _) => Positions::on(origin, axes, result.dims(), &[0]),
            // The order of an order is a ranking, which may be looked up in a table of ranks.
            ("argsort" | "argsort_descending", Some(x))
                if matches!(x.facts.meaning, Meaning::Positions(_)) =>
            {
                Meaning::Unknown
            }
            _ => gives.unwrap_or(facts.meaning),
        };
        facts
    }

    pub fn facts_after(&mut self, origin: Origin, operands: &[Operand]) -> Facts {
        let meanings = Vec::from_iter(operands.iter().map(|operand| operand.facts.meaning));
        let meaning = match origin.op {
            op if MOVES.contains(&op) => meanings[0],
            op if JOINS.contains(&op) => shared(&meanings),
            op if FILLS.contains(&op) => Meaning::Constants,
            "if_else" => shared(&meanings[1..]),
            _ => logits::meaning_after(self, origin, &meanings),
        };
        Facts { meaning, gradient: backward::gradient_after(origin, operands), was_shared: false }
    }
}

/// The meaning that all these have, plain numbers aside.
pub(super) fn shared(meanings: &[Meaning]) -> Meaning {
    let is_plain = |meaning: &Meaning| matches!(meaning, Meaning::Number(_) | Meaning::Constants);
    let agree = |first, other| match (first, other) {
        (Meaning::Positions(a), Meaning::Positions(b)) => a.axes().eq(b.axes()),
        _ => discriminant(&first) == discriminant(&other),
    };
    (meanings.iter().copied().filter(|meaning| !is_plain(meaning)))
        .reduce(|first, other| if agree(first, other) { first } else { Meaning::Unknown })
        .unwrap_or(Meaning::Constants)
}
