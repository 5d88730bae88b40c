//! The reference: row-major vectors, plain loops, and numbers that carry their own derivative.

use std::ops::{Add, Div, Mul, Sub};

/// How far the marked inputs move along their directions, for finite differences.
pub const STEP: f64 = 3e-5;

/// A number, and its slope when every marked input moves in its chosen direction.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dual {
    pub value: f64,
    pub slope: f64,
    /// How much it changes a [`STEP`] back and a step on. The values there would lose a second difference to rounding.
    /// At a kink, both stay on the piece that gives the slope.
    pub changes: [f64; 2],
}

impl Dual {
    pub fn constant(value: f64) -> Self {
        Self::moving(value, 0.0)
    }

    pub fn moving(value: f64, slope: f64) -> Self {
        Self { value, slope, changes: [-STEP * slope, STEP * slope] }
    }

    /// A smooth function of this number. `f` gives its value and its derivative.
    pub fn through(self, f: fn(f64) -> (f64, f64)) -> Self {
        let (value, derivative) = f(self.value);
        // The secant runs to where the sum has been rounded, which matters beside a large value.
        let change = |by: f64| match self.value + by {
            there if there == self.value => 0.0,
            there => (f(there).0 - value) / (there - self.value) * by,
        };
        Self { value, slope: derivative * self.slope, changes: self.changes.map(change) }
    }

    /// The first and the second derivative, by central differences.
    pub fn differences(self) -> [f64; 2] {
        let [before, after] = self.changes;
        [(after - before) / (2.0 * STEP), (after + before) / (STEP * STEP)]
    }

    /// Equal maxima share the gradient evenly.
    pub fn max(all: &[Self]) -> Self {
        let value = all.iter().map(|x| x.value).fold(f64::NEG_INFINITY, f64::max);
        let equal: Vec<Self> = all.iter().copied().filter(|x| x.value == value).collect();
        Self { value, ..Self::sum(&equal) / Self::constant(equal.len() as f64) }
    }

    pub fn sum(all: &[Self]) -> Self {
        all.iter().fold(Self::default(), |total, &x| total + x)
    }
}

macro_rules! operators {
    ($($Op:ident $method:ident |$a:ident, $b:ident| $slope:expr, |$da:ident, $db:ident| $change:expr;)*) => {$(
        impl $Op for Dual {
            type Output = Self;
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                let change = |$da: f64, $db: f64| $change;
                let changes = [0, 1].map(|side| change($a.changes[side], $b.changes[side]));
                Self { value: $a.value.$method($b.value), slope: $slope, changes }
            }
        }
    )*};
}
operators! {
    Add add |a, b| a.slope + b.slope, |da, db| da + db;
    Sub sub |a, b| a.slope - b.slope, |da, db| da - db;
    Mul mul |a, b| a.slope * b.value + a.value * b.slope, |da, db| da * (b.value + db) + a.value * db;
    Div div |a, b| (a.slope - a.value / b.value * b.slope) / b.value,
        |da, db| (da - a.value / b.value * db) / (b.value + db);
}

#[derive(Clone, Debug)]
pub struct Plain<T = Dual> {
    pub dims: Vec<usize>,
    pub elements: Vec<T>,
}

fn flat(dims: &[usize], position: &[usize]) -> usize {
    dims.iter().zip(position).fold(0, |flat, (len, at)| flat * len + at)
}

impl<T: Copy> Plain<T> {
    pub fn from_fn(dims: &[usize], mut element: impl FnMut(&[usize]) -> T) -> Self {
        let (mut position, mut elements) = (vec![0; dims.len()], Vec::new());
        for _ in 0..dims.iter().product() {
            elements.push(element(&position));
            for axis in (0..dims.len()).rev() {
                position[axis] = (position[axis] + 1) % dims[axis];
                if position[axis] > 0 {
                    break;
                }
            }
        }
        Self { dims: dims.into(), elements }
    }

    pub fn at(&self, position: &[usize]) -> T {
        self.elements[flat(&self.dims, position)]
    }

    /// The sizes `dims`, with each element read at the position that `source` turns its own into.
    pub fn rearranged(&self, dims: &[usize], source: impl Fn(&mut Vec<usize>)) -> Self {
        let mut from = Vec::new();
        Self::from_fn(dims, |position| {
            position.clone_into(&mut from);
            source(&mut from);
            self.at(&from)
        })
    }

    /// Axis `i` becomes axis `positions[i]` of `dims`, and everything repeats along the others.
    pub fn broadcast(&self, dims: &[usize], positions: &[usize]) -> Self {
        self.rearranged(dims, |at| *at = positions.iter().map(|&axis| at[axis]).collect())
    }

    /// Drops the axes `over`, with `f` of all the elements along them.
    pub fn reduce(&self, over: &[usize], f: impl Fn(&[T]) -> T) -> Self {
        let kept: Vec<usize> = (0..self.dims.len()).filter(|axis| !over.contains(axis)).collect();
        let pick = |all: &[usize]| kept.iter().map(|&axis| all[axis]).collect::<Vec<_>>();
        let dims = pick(&self.dims);
        let mut groups = vec![Vec::new(); dims.iter().product()];
        Plain::from_fn(&self.dims, |at| groups[flat(&dims, &pick(at))].push(self.at(at)));
        Self { dims, elements: groups.iter().map(|group| f(group)).collect() }
    }

    pub fn map(&self, f: impl Fn(T) -> T) -> Self {
        Self { dims: self.dims.clone(), elements: self.elements.iter().map(|&x| f(x)).collect() }
    }

    pub fn zip(&self, other: &Self, f: impl Fn(T, T) -> T) -> Self {
        assert_eq!(self.dims, other.dims);
        let elements = self.elements.iter().zip(&other.elements).map(|(&a, &b)| f(a, b)).collect();
        Self { dims: self.dims.clone(), elements }
    }
}
