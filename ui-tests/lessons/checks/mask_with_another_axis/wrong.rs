//! The mask is named for the keys, and the input for the queries.
use shapewise::prelude::*;

axes! { T = 3, S = 3 }

fn main() {
    let (x, mask) = (arange(T), tensor!([S; bool] = [true, true, false]));
    assert_ignores_padding(|x, _| x.exp(), &x, &mask, S);
}
