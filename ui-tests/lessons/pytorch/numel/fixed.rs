use shapewise::prelude::*;

axes! { B = 2, T = 3 }

pub fn main() {
    let x = arange((B, T));
    let y = x.element_count();
    assert_eq!(y, 6);
}
