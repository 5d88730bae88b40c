//! Operations as a user defines them, one for each way to apply one.

use shapewise::custom::{Along, AlongAxis, ElementWise, Formula, Rows};
use shapewise::prelude::*;

pub struct Cube;

impl ElementWise for Cube {
    const NAME: &str = "cube";
    const CUDA: Option<&str> = Some("return x * x * x;");

    fn value(&self, [x]: [f64; 1]) -> f64 {
        x * x * x
    }

    fn slopes<'a>(&self, [x]: [Formula<'a>; 1], _: Formula<'a>) -> Option<[Formula<'a>; 1]> {
        Some([3.0 * x.square()])
    }
}

/// `a * b³`. Its slope by `a` is another function that is not built in.
pub struct TimesCube;

impl ElementWise<2> for TimesCube {
    const NAME: &str = "times_cube";
    const CUDA: Option<&str> = Some("const V cube = b * b * b;\nreturn a * cube;");

    fn value(&self, [a, b]: [f64; 2]) -> f64 {
        a * b.powi(3)
    }

    fn value_f32(&self, [a, b]: [f32; 2]) -> f32 {
        a * (b * b * b)
    }

    fn slopes<'a>(&self, [a, b]: [Formula<'a>; 2], _: Formula<'a>) -> Option<[Formula<'a>; 2]> {
        Some([b.map_elements(Cube), a * (3.0 * b.square())])
    }
}

/// Each element plus a share of the result before it. Its rule is itself, backwards.
#[derive(Clone, Copy)]
pub struct Echo(pub f64);

impl AlongAxis for Echo {
    const NAME: &str = "echo";
    const CUDA: Option<&str> = Some(
        "f64 total = 0;
        for (i64 i = 0; i < x.len; i++) out[i] = total = x[i] + constant[0] * total;",
    );

    fn row(&self, [x]: [&[f64]; 1], out: &mut [f64]) {
        let mut total = 0.0;
        for (out, x) in out.iter_mut().zip(x) {
            total = x + self.0 * total;
            *out = total;
        }
    }

    fn constants(&self) -> Vec<f64> {
        vec![self.0]
    }

    fn vjp<E: Float>(&self, _: [&Rows<E>; 1], _: &Rows<E>, gradient: &Rows<E>) -> Option<[Rows<E>; 1]> {
        Some([gradient.flip(Along).map_axis(Along, *self).flip(Along)])
    }
}

/// A row and then its negative. It has no CUDA code, and a forward rule of its own.
pub struct Mirror;

impl AlongAxis for Mirror {
    const NAME: &str = "mirror";

    fn row(&self, [x]: [&[f64]; 1], out: &mut [f64]) {
        out.iter_mut().zip(x.iter().copied().chain(x.iter().map(|x| -x))).for_each(|(out, x)| *out = x);
    }

    fn output_len(&self, len: usize) -> usize {
        2 * len
    }

    fn vjp<E: Float>(&self, [x]: [&Rows<E>; 1], _: &Rows<E>, gradient: &Rows<E>) -> Option<[Rows<E>; 1]> {
        let len = x.len(Along);
        Some([gradient.slice(Along, ..len) - gradient.slice(Along, len..)])
    }

    fn jvp<E: Float>(&self, _: [&Rows<E>; 1], _: &Rows<E>, [tangent]: [&Rows<E>; 1]) -> Option<Rows<E>> {
        Some(tangent.map_axis(Along, Mirror))
    }
}

pub struct SumOfSquares;

impl AlongAxis for SumOfSquares {
    const NAME: &str = "sum_of_squares";
    const CUDA: Option<&str> = Some(
        "V total = 0;
        for (i64 i = 0; i < x.len; i++) total += x[i] * x[i];
        out[0] += total;",
    );

    fn row(&self, [x]: [&[f64]; 1], out: &mut [f64]) {
        out[0] += x.iter().map(|x| x * x).sum::<f64>();
    }

    fn output_len(&self, _: usize) -> usize {
        1
    }

    fn vjp<E: Float>(&self, [x]: [&Rows<E>; 1], _: &Rows<E>, gradient: &Rows<E>) -> Option<[Rows<E>; 1]> {
        Some([tensor!(x * gradient.select(Along, 0) * 2.0)])
    }
}

/// Each element of `a` times the element of `b` at the other end of the row.
pub struct Crossed;

impl AlongAxis<2> for Crossed {
    const NAME: &str = "crossed";
    const CUDA: Option<&str> = Some("for (i64 i = 0; i < out.len; i++) out[i] = a[i] * b[b.len - 1 - i];");

    fn row(&self, [a, b]: [&[f64]; 2], out: &mut [f64]) {
        out.iter_mut().zip(a.iter().zip(b.iter().rev())).for_each(|(out, (a, b))| *out = a * b);
    }

    fn vjp<E: Float>(&self, [a, b]: [&Rows<E>; 2], _: &Rows<E>, gradient: &Rows<E>) -> Option<[Rows<E>; 2]> {
        Some([gradient.zip_axis(b, Along, Crossed), (gradient * a).flip(Along)])
    }
}
