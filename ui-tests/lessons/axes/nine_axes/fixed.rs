use shapewise::prelude::*;

axes! { A = 1, C = 1, E = 1, F = 1, G = 1, I = 1, H = 2, Dh = 3, D = H * Dh, Copy = 2 }

pub fn main() {
    let x = ones((A, C, E, F, G, I, H, Dh));
    let y = tensor!(x.merge([H, Dh], D).expand(Copy));
    assert_eq!(y.sizes(), [2, 1, 1, 1, 1, 1, 1, 6]);
}
