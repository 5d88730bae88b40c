//! An operation along an axis.

use crate::DEVICE;
// ANCHOR: define
use shapewise::custom::{Along, AlongAxis, Rows};
use shapewise::prelude::*;

#[derive(Clone, Copy)]
struct Returns {
    discount: f64,
}

impl AlongAxis for Returns {
    const NAME: &str = "returns";
    const CUDA: Option<&str> = Some(
        "double total = 0;
        for (auto t = x.len - 1; t >= 0; t--) out[t] = total = x[t] + constant[0] * total;",
    );

    fn row(&self, [rewards]: [&[f64]; 1], out: &mut [f64]) {
        let mut total = 0.0;
        for t in (0..rewards.len()).rev() {
            total = rewards[t] + self.discount * total;
            out[t] = total;
        }
    }

    fn constants(&self) -> Vec<f64> {
        vec![self.discount]
    }

    // A reward counts in its own return and in the earlier ones, so its gradient is the same sum, backwards.
    fn vjp<E: Float>(&self, _: [&Rows<E>; 1], _: &Rows<E>, gradient: &Rows<E>) -> Option<[Rows<E>; 1]> {
        Some([gradient.flip(Along).map_axis(Along, *self).flip(Along)])
    }
}
// ANCHOR_END: define

#[test]
fn it_matches_the_sums_written_out() -> shapewise::Result<()> {
    let device = &*DEVICE;
    // ANCHOR: apply
    axes! { T, Env }
    let halved = Returns { discount: 0.5 };
    let rewards = tensor!([T, Env] = [[1.0, 0.0], [0.0, 2.0], [8.0, 4.0]]).to(device);
    let returns: Tensor![T, Env] = rewards.map_axis(T, halved);
    assert_eq!(returns.to_vec(), [3.0, 2.0, 4.0, 4.0, 8.0, 4.0]);

    shapewise::check_gradients(|rewards| rewards.map_axis(T, halved), &rewards.cast::<f64>())?;
    // ANCHOR_END: apply
    let slopes: Tensor![Twin<T>, T] = jacobian(|x| x.map_axis(T, halved).twin(T), &rewards.select(Env, 0));
    assert_eq!(slopes.to_vec(), [1.0, 0.5, 0.25, 0.0, 1.0, 0.5, 0.0, 0.0, 1.0]);
    Ok(())
}
