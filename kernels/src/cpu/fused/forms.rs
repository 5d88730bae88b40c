//! What a precompiled loop is, and the forms in which a function's record writes one.
//!
//! In a form, `E` is the type that is computed in, and `out!()` that of the result. A cost is the work for one element, in
//! additions of `f32`.
//!
//! A form expands to its record's expression alone, and passes that to a generic loop. If it expanded to the loop, the
//! compiler would check every loop once for each function, type and instruction set, in every user's first build.

use crate::Scalar;
use crate::cpu::number::{Number, Real};
use crate::cpu::prefetch::Streams;
use crate::cpu::simd::{Floats, MAX_LANES, Precision, Vector, each_group, vectorize};

/// An argument of a loop. With a step of 1 it is a slice. With a step of 0 it is one value, which
/// [`MAX_LANES`](crate::cpu::simd::MAX_LANES) elements repeat; so one loop serves slices and scalars alike.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub(super) start: *const u8,
    pub(super) step: usize,
}

impl Value {
    #[inline(always)]
    pub(super) fn at<T>(self, index: usize) -> *const T {
        self.start.cast::<T>().wrapping_add(index * self.step)
    }

    /// `n` lanes from `index` on, which must be readable.
    #[inline(always)]
    pub(super) unsafe fn load<T: Copy, V: Vector<T>>(self, zero: V, index: usize, n: usize) -> V {
        // SAFETY: the caller vouches for them.
        unsafe { zero.load_stepped(self.at(index), self.step, n) }
    }
}

/// Writes `len` results, and returns `false` if it divided an integer by zero. The output may be one of
/// the arguments, but may not overlap one otherwise.
pub(super) type Loop = unsafe fn(&Call<'_>) -> bool;

/// What a [`Loop`] works on.
pub(super) struct Call<'a> {
    pub(super) out: *mut u8,
    pub(super) arguments: [Value; 3],
    /// Only a `framed!` loop looks at this.
    pub(super) frame: &'a Frame<Value>,
    pub(super) len: usize,
    pub(super) ahead: &'a Streams,
}

/// The `a`, `b`, `c` and `d` of `f(x * a + b) * c + d`. Any may be absent.
pub(super) type Frame<T> = [Option<T>; 4];

#[derive(Clone, Copy)]
pub(super) struct Routine {
    pub(super) run: Loop,
    pub(super) cost: u8,
    /// Whether it applies [`Call::frame`].
    pub(super) takes_frame: bool,
}

macro_rules! routine {
    ($cost:expr, |$call:ident| $body:expr) => {{
        let run: Loop = |$call| {
            // SAFETY: the caller of a `Loop` vouches for `len` elements of the output and of each value.
            unsafe { $body };
            true
        };
        Routine { run, cost: $cost * if size_of::<E>() == 8 { 2 } else { 1 }, takes_frame: false }
    }};
}

/// A float function of one or two vectors. It is a trait because a closure cannot be generic over their type.
pub(super) trait OfVectors {
    const IS_BINARY: bool;

    /// A function of one vector ignores the second.
    fn apply<T: Precision, V: Floats<T>>(operands: [V; 2]) -> V;
}

/// Defines the type `$Name`, which is [`OfVectors`].
macro_rules! of_vectors {
    ($Name:ident = |$($x:ident),+| $body:expr) => {
        struct $Name;
        impl super::forms::OfVectors for $Name {
            const IS_BINARY: bool = [$(stringify!($x)),+].len() == 2;

            #[inline(always)]
            fn apply<T: Precision, V: Floats<T>>([$($x,)+ ..]: [V; 2]) -> V {
                $body
            }
        }
    };
}

/// `vectors!(cost, |x| ..)` works on a [`Vector`] of floats at a time.
macro_rules! vectors {
    ($cost:expr, $($function:tt)*) => {{
        of_vectors!(Function = $($function)*);
        routine!($cost, |call| super::forms::each_vector::<E, Function>(call))
    }};
}

/// As `vectors!`, for a float function of a few instructions. It is a record's first form, and can join a
/// [`sequence`](super::sequence).
macro_rules! light {
    ($($form:tt)*) => {
        vectors!($($form)*)
    };
}

/// As `vectors!` for a long float function of one element. Its loop also takes in the products and sums around it.
macro_rules! framed {
    ($cost:expr, |$x:ident| $body:expr) => {{
        of_vectors!(Function = |$x| $body);
        let routine = routine!($cost, |call| super::forms::each_framed::<E, Function>(call));
        Routine { takes_frame: true, ..routine }
    }};
}

/// `elements!(cost, |x| ..)` works on one element at a time, for a function that is rare or has no vector form.
macro_rules! elements {
    ($cost:expr, |$($x:ident),+| $body:expr) => {
        routine!($cost, |call| {
            let Call { out, arguments: [$($x,)+ ..], len, .. } = *call;
            for at in 0..len {
                $(let $x = *$x.at::<E>(at);)+
                *out.cast::<out!()>().add(at) = $body;
            }
        })
    };
}

/// `arrays!(|x| ..)` is written for one element, and run on small arrays that the compiler turns into vectors. It
/// serves integers, and functions that mix types.
macro_rules! arrays {
    (|$($x:ident),+| $body:expr) => {
        arrays!(|$($x: E),+| $body)
    };
    (|$($x:ident: $X:ty),+| $body:expr) => {
        routine!(1, |call| <($($X,)+) as super::forms::Operands>::each_array::<E, out!()>(
            call,
            #[inline(always)]
            |($($x,)+)| $body,
        ))
    };
}

/// `dividing!(/)` and `dividing!(%)` divide integers, and fail if a divisor is 0.
macro_rules! dividing {
    ($sign:tt) => {
        Routine {
            run: |call| super::forms::divide::<E>(call, stringify!($sign) == "%"),
            cost: 6,
            takes_frame: false,
        }
    };
}

/// `reversed!(Lt)` shares the loop of another comparison, to which the compiler passes the operands in reverse.
macro_rules! reversed {
    ($Op:ident) => {
        binary(Binary::$Op, E::HELD)
    };
}

pub(super) use {arrays, dividing, elements, framed, light, of_vectors, reversed, routine, vectors};

/// The body of a `vectors!` [`Loop`], with that type's conditions.
#[inline(always)]
pub(super) unsafe fn each_vector<T: Real, F: OfVectors>(call: &Call<'_>) {
    // SAFETY: the caller of a `Loop` vouches for `len` elements of the output and of each argument.
    unsafe {
        vectorize!(T, |zero| {
            let Call { out, arguments: [x, y, _], len, ahead: &(mut ahead), .. } = *call;
            each_group!(zero, zero.group(), len, |at, n| {
                if const { size_of::<T>() == 4 } {
                    ahead.advance(zero.lanes());
                }
                let x = x.load(zero, at, n);
                let y = if F::IS_BINARY { y.load(zero, at, n) } else { x };
                F::apply([x, y]).store(out.cast::<T>().add(at), n)
            })
        })
    }
}

/// The body of a `framed!` [`Loop`], with that type's conditions.
#[inline(always)]
pub(super) unsafe fn each_framed<T: Real, F: OfVectors>(call: &Call<'_>) {
    // SAFETY: the caller of a `Loop` vouches for `len` elements of the output and of each value.
    unsafe {
        vectorize!(T, |zero| {
            let Call { out, arguments: [x, ..], frame: &[a, b, c, d], len, ahead: &(mut ahead) } = *call;
            each_group!(zero, zero.chains(), len, |at, n| {
                ahead.advance(zero.lanes());
                let x = affine(x.load(zero, at, n), [a, b], at, n);
                affine(F::apply([x, x]), [c, d], at, n).store(out.cast::<T>().add(at), n)
            })
        })
    }
}

/// A tuple of one element from each argument of an `arrays!` loop.
pub(super) trait Operands: Sized {
    /// The body of that [`Loop`], with that type's conditions. `T` chooses the instruction sets.
    unsafe fn each_array<T: Number, Out: Copy + Default>(call: &Call<'_>, apply: impl Fn(Self) -> Out + Copy);
}

macro_rules! operands {
    ($($x:ident: $X:ident),+) => {
        impl<$($X: Copy),+> Operands for ($($X,)+) {
            #[inline(always)]
            unsafe fn each_array<T: Number, Out: Copy + Default>(
                call: &Call<'_>,
                apply: impl Fn(Self) -> Out + Copy,
            ) {
                // SAFETY: the caller of a `Loop` vouches for `len` elements of the output and of each argument.
                unsafe {
                    vectorize!(T, |_zero| {
                        let Call { out, arguments: [$($x,)+ ..], len, ahead: &(mut ahead), .. } = *call;
                        let (out, whole) = (out.cast::<Out>(), len - len % MAX_LANES);
                        for at in (0..whole).step_by(MAX_LANES) {
                            ahead.advance(MAX_LANES);
                            $(let $x = *$x.at::<$X>(at).cast::<[$X; MAX_LANES]>();)+
                            let mut results = [Out::default(); MAX_LANES];
                            for (lane, result) in results.iter_mut().enumerate() {
                                *result = apply(($($x[lane],)+));
                            }
                            *out.add(at).cast() = results;
                        }
                        for at in whole..len {
                            // The opaque index keeps the compiler from building a second vector loop for these few.
                            let at = std::hint::black_box(at);
                            *out.add(at) = apply(($(*$x.at::<$X>(at),)+));
                        }
                    })
                }
            }
        }
    };
}
operands!(x: X);
operands!(x: X, y: Y);
operands!(x: X, y: Y, z: Z);

/// `x * factor + addend`, less whichever is absent.
#[inline(always)]
unsafe fn affine<T: Number, V: Vector<T>>(
    mut x: V,
    [factor, addend]: [Option<Value>; 2],
    at: usize,
    n: usize,
) -> V {
    // SAFETY: the caller vouches for `n` lanes of each, from `at` on.
    unsafe {
        if let Some(factor) = factor {
            x = x * factor.load(x.splat(T::ZERO), at, n);
        }
        if let Some(addend) = addend {
            x = x + addend.load(x.splat(T::ZERO), at, n);
        }
    }
    x
}

/// The body of a [`Loop`], with that type's conditions.
#[inline(always)]
pub(super) fn divide<T: Number + Into<i64>>(
    &Call { out, arguments: [x, y, _], len, .. }: &Call<'_>,
    wants_remainder: bool,
) -> bool {
    let whole = |value: i64| T::from_scalar(Scalar::Int(value));
    // SAFETY: the caller of a `Loop` vouches for `len` elements of the output and of each argument.
    unsafe {
        vectorize!(T, |_zero| {
            for at in (0..len).step_by(MAX_LANES) {
                let (out, count) = (out.cast::<T>().add(at), MAX_LANES.min(len - at));
                // The quotient of two numbers of 32 bits truncates to the right one in `f64`, which has vectors.
                if count == MAX_LANES {
                    let (a, b) =
                        (*x.at::<T>(at).cast::<[T; MAX_LANES]>(), *y.at::<T>(at).cast::<[T; MAX_LANES]>());
                    let fits =
                        |value: T| (value.into().wrapping_add(i32::MAX.into()) as u64) < u32::MAX.into();
                    if (0..MAX_LANES).fold(true, |all, i| all & fits(a[i]) & fits(b[i]) & (b[i] != T::ZERO)) {
                        for i in 0..MAX_LANES {
                            let (a, b) = (a[i].into() as i32, b[i].into() as i32);
                            let quotient: i32 = (f64::from(a) / f64::from(b)).to_int_unchecked();
                            *out.add(i) =
                                whole(if wants_remainder { a - quotient * b } else { quotient }.into());
                        }
                        continue;
                    }
                }
                for i in 0..count {
                    let (a, b): (i64, i64) = ((*x.at::<T>(at + i)).into(), (*y.at::<T>(at + i)).into());
                    if b == 0 {
                        return false;
                    }
                    *out.add(i) = whole(if wants_remainder { a.wrapping_rem(b) } else { a.wrapping_div(b) });
                }
            }
            true
        })
    }
}
