//! Finds the sequences of a program, and the values that only they touch.

use arrayvec::ArrayVec;

use super::{Action, Code, Outcome, ROOM};
use crate::cpu::fused::sequence::{Fit, MOST_MEMBERS};
use crate::cpu::walk::Walk;
use crate::{DType, Instr, Reg};

impl Code {
    /// Gathers each run of light steps into a sequence. What lies among them and does not vary comes before it.
    pub(super) fn form_sequences(&mut self, steps: &[(Instr, DType)], walk: &Walk, results: &[Outcome]) {
        const NONE: u8 = u8::MAX;
        let (mut group, mut groups) = ([NONE; ROOM], ArrayVec::<(DType, usize), ROOM>::new());
        let mut is_open = false;
        for (at, op) in self.ops.iter().enumerate().filter(|(_, op)| op.varies && op.action.computes()) {
            let is_framed = matches!(op.action, Action::Run(.., frame) if frame != [None; 4]);
            let fit = if is_framed { Fit::None } else { Fit::of(steps, at) };
            match (fit, groups.last_mut().filter(|(_, len)| is_open && *len < MOST_MEMBERS)) {
                (_, Some((dtype, len))) if fit == Fit::Any || fit == Fit::Only(*dtype) => *len += 1,
                (Fit::Only(dtype), _) => groups.push((dtype, 1)),
                _ => {
                    is_open = false;
                    continue;
                }
            }
            (group[at], is_open) = (groups.len() as u8 - 1, true);
        }
        if groups.is_empty() {
            return;
        }

        // For each value, whether a loop or a fold reads it, and whether a sequence other than its own does.
        let (mut in_loop, mut in_other) = ([false; ROOM], [false; ROOM]);
        for (at, op) in self.ops.iter().enumerate() {
            for read in op.action.arguments().map(usize::from) {
                in_loop[read] |= group[at] == NONE;
                in_other[read] |= group[at] != group[read];
            }
        }
        for result in results {
            for step in result.steps.map(usize::from) {
                in_loop[step] |= result.is_folded || group[step] == NONE;
                self.ops[step].escapes = true;
            }
        }
        self.by_rows = walk.has_long_rows();
        for (at, op) in self.ops.iter_mut().enumerate() {
            op.escapes |= in_other[at];
            match op.action {
                Action::Load(operand) if !in_loop[at] => {
                    let step = walk.strides[usize::from(operand)][walk.axes[1]];
                    (op.kept, op.is_loose) = (op.dtype, !op.varies || (self.by_rows && step <= 1));
                    op.is_one_per_row |= op.is_loose && step == 0;
                }
                _ if group[at] != NONE && !in_loop[at] && !in_other[at] => {
                    (op.kept, op.is_loose) = (op.dtype, self.by_rows)
                }
                _ => {}
            }
        }
        for (id, &(dtype, _)) in groups.iter().enumerate() {
            let members = (0..steps.len()).filter(|&at| usize::from(group[at]) == id).map(|at| at as Reg);
            let members: ArrayVec<Reg, MOST_MEMBERS> = members.collect();
            self.plan.push(steps, &self.ops, &members, dtype);
            members.iter().for_each(|&at| self.ops[usize::from(at)].action = Action::Member);
            self.ops[usize::from(members[members.len() - 1])].action = Action::Sequence(id as u8);
        }
    }
}
