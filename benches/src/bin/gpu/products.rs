//! Matrix products. Sizes are in the order rows, inner, columns.

use shapewise::prelude::*;

use crate::case::{Case, Cases, Kind, step};
use crate::inputs::{Column, Real, Row};

axes! { Inner }

pub fn add(cases: &mut Cases) {
    plain::<f32>(cases, Kind::Product, [8192; 3]);
    plain::<f32>(cases, Kind::Product, [8192; 3]).with_tf32();
    plain::<f16>(cases, Kind::Product, [8192; 3]);
    plain::<bf16>(cases, Kind::Product, [8192; 3]);
    transposed::<bf16>(cases, [8192; 3]);
    cases.add::<bf16, _>(
        Kind::Product,
        "product_batched",
        [64, 1024, 1024, 1024],
        |inputs, [batch, m, k, n]| {
            let a = inputs.batch::<bf16>([batch, m, k]).rename(Column, Inner);
            let b = inputs.batch::<bf16>([batch, k, n]).rename(Row, Inner);
            step(move || tensor!(a.dot(b, Inner)))
        },
    );
    plain::<f32>(cases, Kind::Product, [1024; 3]);
    plain::<bf16>(cases, Kind::Product, [1024; 3]);
    plain::<f32>(cases, Kind::Product, [1, 768, 3072]);
    transposed::<f32>(cases, [1, 768, 50_257]);
}

pub fn plain<E: Real>(cases: &mut Cases, kind: Kind, sizes: [usize; 3]) -> &mut Case {
    cases.add::<E, _>(kind, "product", sizes, |inputs, [m, k, n]| {
        let a = inputs.matrix::<E>([m, k]).rename(Column, Inner);
        let b = inputs.matrix::<E>([k, n]).rename(Row, Inner);
        step(move || tensor!(a.dot(b, Inner)))
    })
}

/// The second operand is stored with its inner axis last, as a linear layer's weight is.
fn transposed<E: Real>(cases: &mut Cases, sizes: [usize; 3]) {
    cases.add::<E, _>(Kind::Product, "product_transposed", sizes, |inputs, [m, k, n]| {
        let a = inputs.matrix::<E>([m, k]).rename(Column, Inner);
        let b = inputs.matrix::<E>([n, k]).rename(Column, Inner).rename(Row, Column);
        step(move || tensor!(a.dot(b, Inner)))
    });
}
