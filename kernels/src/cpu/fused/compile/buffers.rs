//! Lays out the working memory of a program.

use arrayvec::ArrayVec;

use super::{Action, Code, Op, Outcome, ROOM};
use crate::Reg;
use crate::cpu::fused::sequence::{Port, Source, TEMPORARY};
use crate::cpu::simd::MAX_LANES;

impl Code {
    /// Gives each computed value a buffer that no live value has. Loads and constants keep theirs throughout,
    /// so that they can outlast a tile.
    pub(super) fn assign_buffers(&mut self, results: &[Outcome]) {
        let plan = &self.plan;
        let ports = |action: Action| match action {
            Action::Sequence(at) => &plan.ports[plan.sequences[usize::from(at)].ports.clone()],
            _ => &[],
        };
        let input = |port: &Port| match *port {
            Port::Input(step) | Port::Temporary(Source::Repeated(step)) => Some(step),
            _ => None,
        };
        for at in 0..self.ops.len() {
            let action = self.ops[at].action;
            for read in action.arguments().chain(ports(action).iter().filter_map(input)) {
                self.ops[usize::from(read)].last_read = at as u8;
            }
        }
        for step in results.iter().flat_map(|result| result.steps) {
            self.ops[usize::from(step)].last_read = u8::MAX;
        }

        let (mut free, mut spare) = (ArrayVec::<(u32, usize), ROOM>::new(), 0);
        for at in 0..self.ops.len() {
            let Op { action, is_loose, .. } = self.ops[at];
            let (len, own) = match action {
                Action::Skip | Action::Member => continue,
                Action::Load(_) if is_loose => continue,
                Action::Const(_) => (MAX_LANES, Some(at as Reg)),
                Action::Sequence(_) => (self.len, None),
                _ => (self.len, Some(at as Reg)),
            };
            spare = spare.max(if let Action::Cast(..) = action {
                2 * len
            } else {
                ports(action).len() * TEMPORARY
            });
            let output = |port: &Port| if let Port::Output(step) = *port { Some(step) } else { None };
            for written in own.into_iter().chain(ports(action).iter().filter_map(output)) {
                let op = &mut self.ops[usize::from(written)];
                let found = free.iter().rposition(|buffer| buffer.1 == op.kept.size() && action.computes());
                op.buffer = found.map_or(self.bytes as u32, |found| free.swap_remove(found).0);
                self.bytes += if found.is_none() { (len * op.kept.size()).next_multiple_of(64) } else { 0 };
            }
            for read in action.arguments().chain(ports(action).iter().filter_map(input)) {
                let op = &mut self.ops[usize::from(read)];
                if usize::from(op.last_read) == at && op.action.computes() {
                    op.last_read = u8::MAX;
                    free.push((op.buffer, op.kept.size()));
                }
            }
        }
        (self.spare, self.bytes) = (self.bytes, self.bytes + spare);
    }
}
