//! Looking through many arrays for a bad element. The CUDA tests share this file.

use shapewise_kernels::{Array, DType, Element, Layout, Place, Scalar, Screened};

const LIMIT: f64 = 128.0;

/// A view of `len` elements, which are all at the limit, but for `bad` at one offset.
fn planted<E: Element>(len: usize, layout: Layout, (at, bad): (usize, f64), place: Place) -> Array {
    let element = |offset| E::from_scalar(Scalar::Float(if offset == at { bad } else { -LIMIT }));
    Array::from_vec(&[len], (0..len).map(element).collect()).unwrap().to(place).unwrap().view(layout)
}

/// `find` gives the least position that fails. The longest array has `long` elements.
pub fn assert_finds_each_bad_element(
    place: Place,
    long: usize,
    find: impl Fn(&[Screened<'_>]) -> Option<usize>,
) {
    let among = |arrays: &[Array]| {
        let each =
            arrays.iter().enumerate().map(|(position, array)| Screened { position, array, limit: LIMIT });
        find(&each.collect::<Vec<_>>())
    };
    let types = [planted::<f32>, planted::<f64>, planted::<half::f16>, planted::<half::bf16>];
    let sound = |len| Array::full(&[len], Scalar::Int(1), DType::F32, place).unwrap();
    // Each layout, with offsets that it reaches and offsets that it does not.
    let layouts: [(Layout, &[usize], &[usize]); 6] = [
        (Layout::new(&[], &[], 2), &[2], &[1, 3]),
        (Layout::new(&[long], &[1], 1), &[1, 4096, 4097, 8192, 8193, long], &[0, long + 1]),
        (Layout::new(&[3, 5], &[1, 3], 0), &[0, 14], &[15]),
        (Layout::new(&[1 << 40, 3], &[0, 1], 1), &[3], &[0, 4]),
        (Layout::new(&[3, 2], &[4, 1], 0), &[5, 9], &[2, 7]),
        (Layout::new(&[2, 2, 2], &[1, 1, 5], 0), &[2, 7], &[3, 4]),
    ];
    let mut bad = [f64::NAN, f64::INFINITY, -f64::NAN, -LIMIT - 1.0, f64::NEG_INFINITY].into_iter().cycle();
    for planted in types {
        for (layout, inside, outside) in layouts {
            for &at in inside.iter().chain(outside) {
                let array = planted(layout.end() + 2, layout, (at, bad.next().unwrap()), place);
                let found = among(&[sound(5), sound(0), array, sound(1)]);
                assert_eq!(found, inside.contains(&at).then_some(2), "{layout:?} at {at}");
            }
        }
    }
    // More arrays than one batch holds.
    let mut many = vec![sound(3); 200];
    assert_eq!(among(&many), None);
    for position in [199, 96, 95, 0] {
        many[position] = Array::full(&[2], Scalar::Float(f64::NAN), DType::F16, place).unwrap();
        assert_eq!(among(&many), Some(position));
    }
}
