//! Operations so small that the time to queue them is all that matters.

use shapewise::prelude::*;

use crate::case::Kind::Host;
use crate::case::{Cases, step};
use crate::inputs::{Column, Row};
use crate::products;

const SIZES: [usize; 2] = [16, 64];

pub fn add(cases: &mut Cases) {
    cases.add::<f32, _>(Host, "add", SIZES, |inputs, sizes| {
        let (x, y) = (inputs.matrix::<f32>(sizes), inputs.matrix::<f32>(sizes));
        step(move || tensor!(x + y))
    });
    cases.add::<f32, _>(Host, "chain", SIZES, |inputs, sizes| {
        let (x, r) = (inputs.matrix::<f32>(sizes), inputs.matrix::<f32>(sizes));
        let (a, b) = (inputs.vector::<f32>(sizes[1]), inputs.vector::<f32>(sizes[1]));
        step(move || tensor!((x * a + b).gelu() + r))
    });
    cases.add::<f32, _>(Host, "sum", SIZES, |inputs, sizes| {
        let x = inputs.matrix::<f32>(sizes);
        step(move || x.sum(Column))
    });
    cases.add::<f32, _>(Host, "softmax", SIZES, |inputs, sizes| {
        let x = inputs.matrix::<f32>(sizes);
        step(move || x.softmax(Column))
    });
    cases.add::<f32, _>(Host, "layer_norm", SIZES, |inputs, sizes| {
        let x = inputs.matrix::<f32>(sizes);
        let (gain, bias) = (inputs.vector::<f32>(sizes[1]), inputs.vector::<f32>(sizes[1]));
        step(move || x.layer_norm(Column, &gain, &bias, 1e-5))
    });
    cases.add::<f32, _>(Host, "take", SIZES, |inputs, sizes| {
        let (table, ids) = (inputs.matrix::<f32>(sizes), inputs.ids(sizes[0], sizes[0]));
        step(move || tensor!(table.take(Row, ids)))
    });
    products::plain::<f32>(cases, Host, [16, 64, 64]);
}
