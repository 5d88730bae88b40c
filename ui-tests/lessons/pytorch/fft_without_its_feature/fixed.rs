use shapewise::prelude::*;

axes! { T = 4, Freq = 3 }

pub fn main() {
    // With the feature `fft`, the call needs no change. Without it, a short transform is a product.
    tensor! {
        let angles = arange(T).expand(Freq) * arange(Freq) * (std::f32::consts::TAU / 4.0);
        let power = angles.cos().dot(ones(T), T).square() + angles.sin().dot(ones(T), T).square();
    }
    assert_close!(power, tensor!([Freq] = [16.0, 0.0, 0.0]));
}
