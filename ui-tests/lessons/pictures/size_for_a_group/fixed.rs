use shapewise::prelude::*;

axes! { Maps = 4, Row = 2, Col = 3 }

pub fn main() {
    let norm = nn::GroupNorm::new(Maps, 2, (Row, Col));
    let y = norm.forward(&ones((Maps, Row, Col)));
    assert_eq!(y.to_vec(), [0.0; 24]);
}
