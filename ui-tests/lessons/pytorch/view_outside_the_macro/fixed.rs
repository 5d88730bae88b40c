use shapewise::prelude::*;

axes! { H = 2, Dh = 2, D = H * Dh }

pub fn main() {
    let x = arange(D);
    let y = x.split(D, (H, Dh));
    assert_eq!(y.sum(Dh).to_vec(), [1.0, 5.0]);
}
