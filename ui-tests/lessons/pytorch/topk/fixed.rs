use shapewise::prelude::*;

axes! { Class = 3, Top }

pub fn main() {
    let x = arange(Class);
    let (y, _) = x.top_k(Class, Top::of(2));
    assert_eq!(y.to_vec(), [2.0, 1.0]);
}
