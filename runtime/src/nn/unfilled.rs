//! Building a model whose weights a file is about to replace.

use crate::Rng;
use crate::autograd::Raw;
use std::cell::Cell;

/// The key of the generator that [`build`] hands out. No seed that people choose is likely to be this.
const KEY: u64 = 0x756e_6669_6c6c_6564;

thread_local! {
    static IS_BUILDING: Cell<bool> = const { Cell::new(false) };
}

/// Calls `make` with a generator from which layers draw nothing.
pub(super) fn build<M>(make: impl FnOnce(&mut Rng) -> M) -> M {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_BUILDING.set(self.0);
        }
    }
    let _restore = Restore(IS_BUILDING.replace(true));
    make(&mut Rng::from_state([KEY, 0]))
}

/// Whether a layer that would draw its weight from this generator is to leave it unfilled.
pub(super) fn is_meant(rng: &Rng) -> bool {
    rng.0.key == KEY && IS_BUILDING.get()
}

/// Whether this is such a weight: one number, repeated, which a cast need not spread out.
pub(super) fn is_placeholder(weight: &Raw) -> bool {
    IS_BUILDING.get()
        && weight.count() > 1
        && weight.array.layout().strides().iter().all(|&stride| stride == 0)
}
