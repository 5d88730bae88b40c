//! Backward passes: their steps, and the gradients that go into them as constants.

use super::facts::{Facts, Operand, Origin};
use super::session::{Line, with};
use super::step::{non_finite, short};
use super::{AuditStep, FindingKind};
use crate::autograd::{Node, Raw, grad_enabled};

/// Operations that give a derivative, which is a constant under `no_grad`.
const DERIVATIVES: &[&str] = &["grad", "vjp", "jvp", "jacobian", "jacobian_each", "hessian"];
/// Operations through which no gradient would pass anyway.
const FLAT: &[&str] =
    &["sign", "floor", "ceil", "round", "is_nan", "is_finite", "<", "<=", ">", ">=", "==", "!="];
/// Operations that set their operands side by side, as the terms of a loss or the two sides of a residual.
#[rustfmt::skip]
const TERMS: &[&str] = &[
    "+", "-", "+=", "-=", "assign", "if_else", "minimum", "maximum", "clamp", "stack", "collect", "concat", "join",
    "mse", "l1", "huber", "huber_each", "bce_with_logits", "bce_with_logits_each",
];
/// The layers that have weights.
#[rustfmt::skip]
const LAYERS: &[&str] = &[
    "GroupNorm",
    "Linear", "Conv1d", "Conv2d", "LayerNorm", "RmsNorm", "BatchNorm", "MultiHeadAttention", "TransformerBlock",
    "GruCell", "LstmCell", "Gru", "Lstm",
    "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d",
];

pub(super) struct Passes {
    /// Operations with smaller ids ran before the audit.
    floor: u64,
    /// The id of the last operation of each step that has some, and where that step is in the table.
    forward: Vec<(u64, usize)>,
    /// The call that started the latest pass.
    line: Line,
    /// The forward step, if any, whose rules ran last, and where the step for that is.
    latest: Option<(Option<usize>, usize)>,
}

impl Passes {
    pub fn new(line: Line) -> Self {
        Self { floor: Node::next_id(), forward: Vec::new(), line, latest: None }
    }

    pub fn note_result(&mut self, step: usize, result: &Raw) {
        let least = self.forward.last().map_or(self.floor, |(id, _)| id + 1);
        self.forward.extend(result.operation_id().filter(|&id| id >= least).map(|id| (id, step)));
    }

    /// The step that an operation was a part of.
    fn step_of(&self, operation: u64) -> Option<usize> {
        let at = self.forward.partition_point(|&(id, _)| id < operation);
        self.forward.get(at).filter(|_| operation >= self.floor).map(|&(_, step)| step)
    }
}

/// Lists the run of an operation's rule. All those of one forward step, such as a layer, are one step.
pub(super) fn rule_has_run(operation: u64, gradients: &[&Raw]) {
    let Some(&first) = gradients.first() else { return };
    let found = gradients.iter().find_map(|gradient| non_finite(&gradient.detach()));
    with(|session, _| {
        let (passes, steps) = (&mut session.passes, &mut session.steps);
        let (forward, next) = (passes.step_of(operation), steps.len());
        if passes.latest.is_none_or(|(latest, at)| latest != forward || at + 1 != next) {
            steps.push(
                forward.map_or_else(|| AuditStep::earlier(passes.line, first), |at| steps[at].backward()),
            );
            passes.latest = Some((forward, next));
        }
        let step = steps.last_mut().expect("there is a step for this rule");
        step.non_finite = step.non_finite.or(found);
    });
}

/// Where the constant gradient was taken that an operation's result is computed from, if that matters.
///
/// It does not once the gradient has met a model's weights. It is then their data, as an adversarial example is, or their
/// coefficient, as the Fisher information is, and they do learn.
pub(super) fn gradient_after(step: Origin, operands: &[Operand]) -> Option<Origin> {
    if !grad_enabled() {
        return DERIVATIVES.contains(&step.op).then_some(step);
    }
    let gradient = operands.iter().find_map(|operand| operand.facts.gradient)?;
    let is_weight = |operand: &Operand| operand.is_tracked && operand.facts.gradient.is_none();
    let meets_weights =
        LAYERS.contains(&step.op) || (!TERMS.contains(&step.op) && operands.iter().any(is_weight));
    (!meets_weights && !FLAT.contains(&step.op)).then_some(gradient)
}

/// Notes that a pass starts from `loss`.
#[track_caller]
pub(crate) fn differentiates(op: &str, loss: &Raw) {
    with(|session, line| {
        loss.mark_read();
        (session.passes.line, session.passes.latest) = (line, None);
        if let Some(gradient) = session.facts_of(loss).gradient {
            let message = format!(
                "this gradient is a constant, but the loss of `{op}` ({}) is computed from it, so nothing is learned \
                 through it; take it with `y.grad(&x)`, outside `no_grad`, which stays in the graph, or `detach()` it if \
                 a constant is meant",
                short(line)
            );
            session.find(FindingKind::ConstantGradient, gradient.line, message);
        }
    });
}

/// A gradient that `backward` has found, on its way to the user.
#[track_caller]
pub(crate) fn constant_gradient(mut gradient: Raw) -> Raw {
    with(|session, line| {
        let facts = Facts { gradient: Some(Origin { op: "backward", line }), ..Facts::default() };
        session.attach(&mut gradient, facts, None);
    });
    gradient
}

/// The user's `detach`, which says that a constant is meant, and leaves the elements what they were.
pub(crate) fn detach(value: &Raw) -> Raw {
    let mut constant = value.detach();
    with(|session, _| {
        let facts = Facts { meaning: session.facts_of(value).meaning, ..Facts::default() };
        session.attach(&mut constant, facts, None);
    });
    constant
}
