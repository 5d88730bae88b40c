//! Loops whose stores go where their data says.
//!
//! A processor that does not speculate past stores, as in many virtual machines, holds each load back until it knows the
//! address of every earlier store. Such a loop then runs several times faster if it reads a few items before it writes any.

/// Calls `visit` with each position below `len`, and with what `read` gives for it, which may run up to four ahead.
#[inline(always)]
pub(super) fn reading_ahead<T: Copy>(len: usize, read: impl Fn(usize) -> T, mut visit: impl FnMut(usize, T)) {
    for first in (0..len / 4).map(|four| 4 * four) {
        let [a, b, c, d] = [read(first), read(first + 1), read(first + 2), read(first + 3)];
        visit(first, a);
        visit(first + 1, b);
        visit(first + 2, c);
        visit(first + 3, d);
    }
    for at in len / 4 * 4..len {
        visit(at, read(at));
    }
}
