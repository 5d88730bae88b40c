//! Turning pairs of elements.

use shapewise_kernels::*;

use crate::support::*;

#[test]
fn rotation_matches_plain_loops() {
    for_cases(80, |rng| {
        let (mut sizes, dtype) = (dims(rng, 0..=2, 40), dtype_in(rng, &FLOATS));
        let (axis, pairs, interleaved, inverse) =
            (rng.usize(..=sizes.len()), size(rng, 40), rng.bool(), rng.bool());
        sizes.insert(axis, 2 * pairs);
        let angles = array(rng, &sizes, if dtype == DType::F64 { dtype } else { DType::F32 });
        sizes[axis] += pick(rng, &[0, 0, 1, 19]);
        let x = array(rng, &sizes, dtype);
        let found = Rotation { x: &x, angles: &angles, axis, interleaved, inverse }.run().unwrap();

        let [mut expected, angles] = [&x, &angles].map(|array| floats(&axes_last(array, &[axis])));
        for (line, angles) in expected.chunks_mut(sizes[axis].max(1)).zip(angles.chunks((2 * pairs).max(1))) {
            for pair in 0..pairs {
                let [a, b] = if interleaved { [2 * pair, 2 * pair + 1] } else { [pair, pairs + pair] };
                let (cos, sin) = (angles[a], if inverse { -angles[b] } else { angles[b] });
                (line[a], line[b]) = (line[a] * cos - line[b] * sin, line[a] * sin + line[b] * cos);
            }
        }
        assert_close(&axes_last(&found, &[axis]), &scalars(expected), 4.0);
    });
}
