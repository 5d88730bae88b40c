//! A mean loss has no positions left to watch.
use shapewise::prelude::*;

axes! { B = 2, Class = 3 }

fn main() {
    let (x, labels) = (arange((B, Class)), tensor!([B; i64] = [0, 2]));
    assert_independent(|x| x.cross_entropy(&labels, Class), &x, B);
}
