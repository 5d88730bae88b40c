use shapewise::prelude::*;

axes! { N }

struct CubeRoot;

impl shapewise::custom::ElementWise for CubeRoot {
    const NAME: &str = "cube_root";

    fn value(&self, [x]: [f64; 1]) -> f64 {
        x.cbrt()
    }
}

pub fn main() {
    let x = tensor!([N] = [7.0, 26.0]);
    let roots = tensor!((x + 1.0).map_elements(CubeRoot) * 2.0);
    assert_eq!(roots.to_vec(), [4.0, 6.0]);
}
