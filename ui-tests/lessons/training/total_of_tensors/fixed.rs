use shapewise::prelude::*;

axes! { T = 2 }

pub fn main() {
    let mut y = 0.0;
    for loss in ones(T).unstack(T) {
        y += loss.item();
    }
    assert_eq!(y, 2.0);
}
