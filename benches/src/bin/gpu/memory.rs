//! Operations that memory bounds. An input of 2^27 elements is five to ten times an H100's 50 MB of L2 cache.

use shapewise::prelude::*;

use crate::case::Kind::{Other, Stream};
use crate::case::{Case, Cases, Kind, backward_from, step};
use crate::inputs::{Batch, Column, Flat, Head, Real, Row};

axes! { Top, Filter }

const WIDE: [usize; 2] = [32_768, 4096];
const NARROW: [usize; 2] = [174_762, 768];
const SHORT: [usize; 2] = [1 << 21, 64];
const LOGITS: [usize; 2] = [2560, 50_257];
const ONE_ROW: [usize; 2] = [1, 1 << 26];
const TABLE: [usize; 2] = [1 << 17, 1024];

pub fn add(cases: &mut Cases) {
    in_type::<f32, bf16>(cases);
    in_type::<bf16, f32>(cases);
}

fn in_type<E: Real, Cast: Real>(cases: &mut Cases) {
    maps::<E, Cast>(cases);
    normalisations::<E>(cases);
    reductions::<E>(cases);
    indexing::<E>(cases);
    gradients::<E>(cases);
    others::<E>(cases);
}

fn of_matrix<'a, E: Real, R: 'static>(
    cases: &'a mut Cases,
    kind: Kind,
    operation: &'static str,
    sizes: [usize; 2],
    call: fn(&Tensor![Row, Column; E]) -> R,
) -> &'a mut Case {
    cases.add::<E, _>(kind, operation, sizes, move |inputs, sizes| {
        let x = inputs.matrix(sizes);
        step(move || call(&x))
    })
}

fn maps<E: Real, Cast: Real>(cases: &mut Cases) {
    let case = cases.add::<E, _>(Stream, "add", WIDE, |inputs, sizes| {
        let (x, y) = (inputs.matrix::<E>(sizes), inputs.matrix::<E>(sizes));
        step(move || tensor!(x + y))
    });
    case.moves(3.0);
    let case = cases.add::<E, _>(Stream, "chain", WIDE, |inputs, sizes| {
        let (x, r) = (inputs.matrix::<E>(sizes), inputs.matrix::<E>(sizes));
        let (a, b) = (inputs.vector::<E>(sizes[1]), inputs.vector::<E>(sizes[1]));
        step(move || tensor!((x * a + b).gelu() + r))
    });
    case.moves(3.0);
    let written = size_of::<Cast>() as f64 / size_of::<E>() as f64;
    of_matrix::<E, _>(cases, Stream, "cast", WIDE, |x| x.cast::<Cast>()).moves(1.0 + written);
    let case = cases.add::<E, _>(Stream, "add_permuted", WIDE, |inputs, [rows, columns]| {
        let x = inputs.matrix::<E>([rows, columns]);
        let y =
            inputs.matrix::<E>([columns, rows]).rename(Row, Flat).rename(Column, Row).rename(Flat, Column);
        step(move || tensor!(x + y))
    });
    case.moves(3.0);
    of_matrix::<E, _>(cases, Stream, "transpose", WIDE, |x| x.reorder((Column, Row)).contiguous()).moves(2.0);
    let case = cases.add::<E, _>(Stream, "concat", WIDE, |inputs, sizes| {
        let (x, y) = (inputs.matrix::<E>(sizes), inputs.matrix::<E>(sizes));
        step(move || tensor!(x.concat(y, Column)))
    });
    case.moves(4.0);
}

fn normalisations<E: Real>(cases: &mut Cases) {
    for sizes in [WIDE, NARROW, SHORT, LOGITS] {
        of_matrix::<E, _>(cases, Stream, "softmax", sizes, |x| x.softmax(Column)).moves(2.0);
    }
    // What these two normalise together does not fit on a multiprocessor, so they must read it twice.
    of_matrix::<E, _>(cases, Other, "softmax", ONE_ROW, |x| x.softmax(Column)).moves(2.0);
    of_matrix::<E, _>(cases, Other, "softmax_columns", WIDE, |x| x.softmax(Row)).moves(2.0);
    for sizes in [WIDE, NARROW] {
        let case = cases.add::<E, _>(Stream, "layer_norm", sizes, |inputs, sizes| {
            let x = inputs.matrix::<E>(sizes);
            let (gain, bias) = (inputs.vector::<E>(sizes[1]), inputs.vector::<E>(sizes[1]));
            step(move || x.layer_norm(Column, &gain, &bias, 1e-5))
        });
        case.moves(2.0);
    }
    let case = cases.add::<E, _>(Stream, "rms_norm", WIDE, |inputs, sizes| {
        let (x, gain) = (inputs.matrix::<E>(sizes), inputs.vector::<E>(sizes[1]));
        step(move || x.rms_norm(Column, &gain, 1e-5))
    });
    case.moves(2.0);
}

fn reductions<E: Real>(cases: &mut Cases) {
    of_matrix::<E, _>(cases, Stream, "sum", WIDE, |x| x.sum(Column)).moves(1.0);
    of_matrix::<E, _>(cases, Stream, "sum_columns", WIDE, |x| x.sum(Row)).moves(1.0);
    of_matrix::<E, _>(cases, Stream, "sum_all", WIDE, |x| x.sum_all()).moves(1.0);
    let case = cases.add::<E, _>(Stream, "sum_middle", [256, 512, 1024], |inputs, sizes| {
        let x = inputs.batch::<E>(sizes);
        step(move || x.sum(Row))
    });
    case.moves(1.0);
    of_matrix::<E, _>(cases, Stream, "max", WIDE, |x| x.max(Column)).moves(1.0);
    for sizes in [WIDE, [1, 1 << 27]] {
        of_matrix::<E, _>(cases, Stream, "argmax", sizes, |x| x.argmax(Column)).moves(1.0);
    }
    of_matrix::<E, _>(cases, Stream, "cumsum", WIDE, |x| x.cumsum(Column)).moves(2.0);
    of_matrix::<E, _>(cases, Other, "cumprod", WIDE, |x| x.cumprod(Column)).moves(2.0);
}

fn indexing<E: Real>(cases: &mut Cases) {
    let case = cases.add::<E, _>(Stream, "take", TABLE, |inputs, sizes| {
        // No row is taken twice, so none is found in the cache.
        let ids = randperm(Flat::of(sizes[0]), &mut seeded(1)).to(&inputs.shared.device);
        let table = inputs.matrix::<E>(sizes);
        step(move || tensor!(table.take(Row, ids)))
    });
    case.moves(2.0);
    for (kind, operation, spread) in [(Stream, "scatter_add", true), (Other, "scatter_add_one", false)] {
        let case = cases.add::<E, _>(kind, operation, TABLE, move |inputs, sizes| {
            let (table, values) = (inputs.matrix::<E>(sizes), inputs.matrix::<E>(sizes).rename(Row, Flat));
            let ids = inputs.ids(sizes[0], if spread { sizes[0] } else { 1 });
            step(move || tensor!(table.scatter_add(Row, ids, values)))
        });
        case.moves(3.0);
    }
}

/// A backward pass frees its graph, so each step makes the forward pass too.
fn gradients<E: Real>(cases: &mut Cases) {
    cases.add::<E, _>(Other, "layer_norm+grad", NARROW, |inputs, sizes| {
        let (x, gradient) = (inputs.matrix::<E>(sizes).requires_grad(), inputs.matrix::<E>(sizes));
        let [gain, bias] = [(); 2].map(|()| inputs.vector::<E>(sizes[1]).requires_grad());
        step(move || backward_from(&x.layer_norm(Column, &gain, &bias, 1e-5), &gradient))
    });
    cases.add::<E, _>(Other, "chain+grad", WIDE, |inputs, sizes| {
        let [x, r] = [(); 2].map(|()| inputs.matrix::<E>(sizes).requires_grad());
        let [a, b] = [(); 2].map(|()| inputs.vector::<E>(sizes[1]).requires_grad());
        let gradient = inputs.matrix::<E>(sizes);
        step(move || backward_from(&tensor!((x * a + b).gelu() + r), &gradient))
    });
    cases.add::<E, _>(Other, "softmax+grad", WIDE, |inputs, sizes| {
        let (x, gradient) = (inputs.matrix::<E>(sizes).requires_grad(), inputs.matrix::<E>(sizes));
        step(move || backward_from(&x.softmax(Column), &gradient))
    });
    cases.add::<E, _>(Other, "cross_entropy+grad", LOGITS, |inputs, sizes| {
        let x = inputs.matrix::<E>(sizes).requires_grad();
        let labels = inputs.ids(sizes[0], sizes[1]).rename(Flat, Row);
        step(move || x.cross_entropy(&labels, Column).backward())
    });
}

fn others<E: Real>(cases: &mut Cases) {
    of_matrix::<E, _>(cases, Other, "sort", [4096, 4096], |x| x.sort(Column));
    cases.add::<E, _>(Other, "top_k", [256, 50_257, 50], |inputs, [rows, columns, top]| {
        let x = inputs.matrix::<E>([rows, columns]);
        step(move || x.top_k(Column, Top::of(top)))
    });
    let case = cases.add::<E, _>(Other, "randn", WIDE, |inputs, sizes| {
        let (x, mut rng) = (inputs.matrix::<E>(sizes), seeded(2));
        step(move || x.randn_like(&mut rng))
    });
    case.moves(1.0);
    cases.add::<E, _>(Other, "conv3x3", [32, 128, 56, 56], |inputs, sizes| {
        axes! { Down, Across }
        let x = inputs.heads::<E>(sizes);
        let shape = (Filter::of(sizes[1]), x.axis(Head), Down::of(3), Across::of(3));
        let weight = x.new_randn(shape, &mut seeded(3));
        let same_size = RunTimeConv::new().padding(1);
        step(move || tensor!([Batch, Filter, Row, Column] = x.conv(weight, [Head, Row, Column], same_size)))
    });
}
