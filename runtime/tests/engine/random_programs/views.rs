//! Random views, each of which applies to the engine's values and to the reference.

use fastrand::Rng;

use super::plain::Plain;
use crate::autograd::Raw;

const HIGHEST_RANK: usize = 5;

#[derive(Debug)]
pub enum View {
    Permute(Vec<usize>),
    Select {
        axis: usize,
        at: usize,
    },
    Slice {
        axis: usize,
        start: usize,
        len: usize,
        step: usize,
    },
    /// `axis` and the next one.
    Diagonal {
        axis: usize,
    },
    Insert {
        at: usize,
        len: usize,
    },
    Windows {
        axis: usize,
        size: usize,
        step: usize,
        dilation: usize,
    },
    Reshape(Vec<usize>),
}

/// Some of the numbers below `rank`, in any order.
pub fn some_axes(rng: &mut Rng, rank: usize) -> Vec<usize> {
    let mut axes = order(rng, rank);
    axes.truncate(rng.usize(..=rank));
    axes
}

pub fn order(rng: &mut Rng, rank: usize) -> Vec<usize> {
    let mut axes: Vec<usize> = (0..rank).collect();
    rng.shuffle(&mut axes);
    axes
}

impl View {
    /// `len` of the `size` positions of `axis`.
    pub fn slice(rng: &mut Rng, axis: usize, size: usize, len: usize) -> Self {
        let step = if len < 2 { 1 } else { rng.usize(1..=(size - 1) / (len - 1)) };
        let span = if len == 0 { 0 } else { (len - 1) * step + 1 };
        Self::Slice { axis, start: rng.usize(..=size - span), len, step }
    }

    /// A view that holds no element twice and never copies, so that it can be written to.
    pub fn narrowing(rng: &mut Rng, dims: &[usize]) -> Self {
        let Some(axis) = rng.choice(0..dims.len()) else { return Self::Permute(Vec::new()) };
        match (rng.u8(..8), dims[axis]) {
            (0..2, size @ 1..) => Self::Select { axis, at: rng.usize(..size) },
            (2..5, size) => {
                let len = rng.usize(..=size).max(rng.usize(..=size)).max(rng.usize(..=size));
                Self::slice(rng, axis, size, len)
            }
            (5, _) if axis + 1 < dims.len() => Self::Diagonal { axis },
            _ => Self::Permute(order(rng, dims.len())),
        }
    }

    pub fn any(rng: &mut Rng, dims: &[usize]) -> Self {
        let may_grow = dims.len() < HIGHEST_RANK && dims.iter().product::<usize>() < 200;
        match (rng.u8(..8), rng.choice(0..dims.len())) {
            (0, _) if may_grow => Self::Insert { at: rng.usize(..=dims.len()), len: rng.usize(1..4) },
            (1, Some(axis)) if may_grow => Self::Windows {
                axis,
                size: rng.usize(1..4),
                step: rng.usize(1..3),
                dilation: rng.usize(1..3),
            },
            (2, Some(axis)) if axis + 1 < dims.len() => {
                Self::Reshape([&dims[..axis], &[dims[axis] * dims[axis + 1]], &dims[axis + 2..]].concat())
            }
            (3, Some(axis)) if dims.len() < HIGHEST_RANK => {
                let part = (1..=rng.usize(1..6)).rfind(|&part| dims[axis].is_multiple_of(part)).unwrap();
                Self::Reshape([&dims[..axis], &[part, dims[axis] / part], &dims[axis + 1..]].concat())
            }
            _ => Self::narrowing(rng, dims),
        }
    }

    pub fn of(&self, x: &Raw) -> Raw {
        match *self {
            Self::Permute(ref order) => x.permute(order),
            Self::Select { axis, at } => x.select(axis, at),
            Self::Slice { axis, start, len, step } => x.slice(axis, start, len, step),
            Self::Diagonal { axis } => x.diagonal(axis, axis + 1),
            Self::Insert { at, len } => x.insert(at, len),
            Self::Windows { axis, size, step, dilation } => x.windows(axis, size, step, dilation),
            Self::Reshape(ref dims) => x.reshape(dims).unwrap(),
        }
    }

    pub fn of_plain<T: Copy>(&self, x: &Plain<T>) -> Plain<T> {
        // The sizes, with `count` of them from `axis` on replaced.
        let with = |axis, count, new: &[usize]| [&x.dims[..axis], new, &x.dims[axis + count..]].concat();
        match *self {
            Self::Permute(ref order) => {
                let dims: Vec<usize> = order.iter().map(|&axis| x.dims[axis]).collect();
                let place = |axis| order.iter().position(|&own| own == axis).unwrap();
                x.broadcast(&dims, &(0..dims.len()).map(place).collect::<Vec<_>>())
            }
            Self::Select { axis, at } => x.rearranged(&with(axis, 1, &[]), |p| p.insert(axis, at)),
            Self::Slice { axis, start, len, step } => {
                x.rearranged(&with(axis, 1, &[len]), |p| p[axis] = start + p[axis] * step)
            }
            Self::Diagonal { axis } => {
                let len = x.dims[axis].min(x.dims[axis + 1]);
                x.rearranged(&with(axis, 2, &[len]), |p| p.insert(axis, p[axis]))
            }
            Self::Insert { at, len } => x.rearranged(&with(at, 0, &[len]), |p| _ = p.remove(at)),
            Self::Windows { axis, size, step, dilation } => {
                let count = (0..).take_while(|n| n * step + (size - 1) * dilation < x.dims[axis]).count();
                x.rearranged(&with(axis, 1, &[count, size]), |p| {
                    p[axis] = p[axis] * step + p.remove(axis + 1) * dilation;
                })
            }
            Self::Reshape(ref dims) => Plain { dims: dims.clone(), elements: x.elements.clone() },
        }
    }
}
