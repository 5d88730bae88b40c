//! A user's function as a step of a chain.

use super::expr::Expr;
use super::rules::{LARGEST_RULE, size_of_call};
use shapewise_kernels::{self as kernels, Custom, Place};
use std::sync::{Mutex, PoisonError};

impl Expr {
    /// Applies `function` to this chain, and to `other` if it takes two operands.
    pub fn call(self, function: &Custom, other: Option<Expr>) -> Expr {
        let (dtype, place) = (self.dtype(), self.place());
        let is_tracked = self.is_tracked() || other.as_ref().is_some_and(Expr::is_tracked);
        let slopes = match if is_tracked { function.slopes(dtype) } else { Ok(None) } {
            Ok(slopes) => slopes,
            Err(error) => return Expr::failure(error, dtype, self.dims(), place),
        };
        let called = slopes.iter().flat_map(|slopes| slopes.program.functions());
        if place != Place::Cpu
            && let Some(lacking) = [function].into_iter().chain(called).find(|called| called.cuda().is_none())
        {
            warn_of_round_trip(lacking.name());
            let other = other.map(|other| other.settle_at(Place::Cpu));
            return self.settle_at(Place::Cpu).call(function, other).settle_at(place);
        }
        // Slopes that are longer than a chain leaves room for get a program of their own.
        let is_long = slopes.as_ref().is_some_and(|slopes| size_of_call(slopes) > LARGEST_RULE);
        let apart = |chain: Expr| if is_long { chain.settle() } else { chain };
        let (mut x, [a, b]) = if let Some(other) = other {
            let [mut a, mut b] = Self::make_room([self, other].map(apart));
            let operands = [a.chain().result(), a.chain_mut().absorb(b.chain_mut())];
            (a, operands)
        } else {
            let [x] = Self::make_room([apart(self)]);
            let operand = x.chain().result();
            (x, [operand; 2])
        };
        let instr = x.chain_mut().program.call(function, a, b);
        apart(x.then(instr, dtype))
    }
}

/// Says, once for each name, that a user's operation makes a GPU wait for the CPU.
#[cold]
pub(crate) fn warn_of_round_trip(name: &'static str) {
    static WARNED: Mutex<Vec<&str>> = Mutex::new(Vec::new());
    let mut warned = WARNED.lock().unwrap_or_else(PoisonError::into_inner);
    if !warned.contains(&name) {
        warned.push(name);
        kernels::warn(&format!(
            "`{name}` has no `CUDA` code, so its operands are copied to the CPU and back"
        ));
    }
}
