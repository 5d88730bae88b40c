use shapewise::prelude::*;

axes! { Kv = 2, Head = 4 }

pub fn main() {
    let x = arange(Kv);
    let y = tensor!(x.repeat_interleave_as(Kv, 2, Head));
    assert_eq!(y.to_vec(), [0.0, 0.0, 1.0, 1.0]);
}
