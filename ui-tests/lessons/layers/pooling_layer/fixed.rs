use shapewise::prelude::*;

axes! { T }

pub fn main() {
    let x = tensor!([T] = [1.0, 3.0, 4.0, 2.0]);
    let y = x.max_pool(T, Pool::size::<2>());
    assert_eq!(y.to_vec(), [3.0, 4.0]);
}
