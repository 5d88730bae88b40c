use shapewise::prelude::*;

axes! { T = 3 }

pub fn main() {
    let (x, mask) = (arange(T), tensor!([T; bool] = [true, true, false]));
    assert_ignores_padding(|x, mask| tensor!(mask.if_else(x, 0.0).sum(T)), &x, &mask, T);
}
