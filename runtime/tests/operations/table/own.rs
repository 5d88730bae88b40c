//! Users' own operations.

use super::*;
use crate::custom::{Crossed, Cube, Echo, Mirror, SumOfSquares, TimesCube};

fn sine_times<E: Float>(x: &Tensor![A, B; E], y: &Tensor![B; E]) -> Tensor![A, B; E] {
    let (a, b) = (x.detach(), y.detach());
    let result = tensor!(a.sin() * b);
    result.with_gradient((x, y), move |grad| (tensor!(grad * a.cos() * b), tensor!((grad * a.sin()).sum(A))))
}

records! {
    RECORDS:
    "lift" any (x: [A, B, D]) => x.lift(B, |rows| rows.flip(B)).reorder((A, B, D));
    "with_gradient" float (x: [A, B], y: [B]) => sine_times(&x, &y);
    "map_elements" float (x: [A, B]) => x.map_elements(Cube);
    "zip_elements" float (x: [A, B], y: [B]) => tensor!(x.zip_elements(y, TimesCube));
    "map_axis" float (x: [A, B, D]) => x.map_axis(B, Echo(0.5));
    "map_axis_as" float (x: [A, B]) => x.map_axis_as(A, Mirror, N::of(2 * x.len(A)));
    "reduce_axis" float (x: [A, B, D]) => x.reduce_axis(B, SumOfSquares);
    "zip_axis" float (x: [A, B], y: [B]) => x.zip_axis(&y, B, Crossed);
}
