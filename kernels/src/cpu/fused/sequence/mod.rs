//! A run of light steps as one loop, in which the value so far stays in registers.
//!
//! Eight vectors go through all the steps together, so the jump from one step to the next costs little beside its
//! arithmetic. A step's other operand comes from memory: an input where it lies, or a temporary of eight vectors. Half
//! precision is converted as it is loaded and stored, and a mask is held as 0 or 1. Each step rounds by itself, so the
//! results are those of the steps' own loops. Large arrays go through the same instructions as [`native`] code.

#[cfg_attr(target_arch = "x86_64", path = "native/mod.rs")]
#[cfg_attr(not(target_arch = "x86_64"), path = "no_native.rs")]
mod native;
mod plan;

use half::{bf16, f16};

use native::Native;
pub(super) use plan::{Fit, MOST_MEMBERS, Plan, Port, Sequence, Source};

use crate::cpu::math;
use crate::cpu::number::Real;
use crate::cpu::simd::{Floats, Four, Stored, vectorize};
use crate::{Binary, DType, Unary};

/// The bytes of a temporary, which holds eight of the widest vectors.
pub(super) const TEMPORARY: usize = 512;

/// One instruction, and the ports that it reads or writes.
#[derive(Clone, Copy)]
pub(crate) struct Micro {
    code: u8,
    ports: [u8; 2],
}

// The codes. A function of one element has its own number, and one of two has that plus either of the first two here.
const FORWARD: u8 = 48;
const REVERSED: u8 = FORWARD + Binary::ALL.len() as u8;
const LOAD: u8 = REVERSED + Binary::ALL.len() as u8;
const LOAD_F16: u8 = LOAD + 1;
const LOAD_BF16: u8 = LOAD + 2;
const LOAD_BYTES: u8 = LOAD + 3;
const STORE: u8 = LOAD + 4;
const STORE_F16: u8 = LOAD + 5;
const STORE_BF16: u8 = LOAD + 6;
const STORE_BYTES: u8 = LOAD + 7;
/// For values that need no rounding.
const STORE_EXACT_BF16: u8 = LOAD + 8;
const LESS: u8 = LOAD + 9;
const AT_MOST: u8 = LOAD + 10;
const MORE: u8 = LOAD + 11;
const AT_LEAST: u8 = LOAD + 12;
const EQUAL: u8 = LOAD + 13;
const UNEQUAL: u8 = LOAD + 14;
const SELECT: u8 = LOAD + 15;
/// For a bound that is not NaN.
const RAISE: u8 = LOAD + 16;
const LOWER: u8 = LOAD + 17;
const _: () = assert!(Unary::ALL.len() <= FORWARD as usize);

/// Where a [`Port`] is on one row.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub(super) start: *mut u8,
    /// All ones if it moves along the row, and 0 for a temporary.
    pub(super) moves: usize,
    /// The bytes from one row to the next.
    pub(super) leap: usize,
}

impl Address {
    #[inline(always)]
    fn at<E>(self, column: usize) -> *mut E {
        self.start.cast::<E>().wrapping_add(column & self.moves)
    }
}

/// One element for each row, which a temporary repeats.
#[derive(Clone, Copy)]
pub(super) struct Repeat {
    pub(super) from: Address,
    pub(super) dtype: DType,
    pub(super) to: *mut u8,
}

/// A sequence with the addresses of one tile.
pub(super) struct Task<'a> {
    pub(super) micros: &'a [Micro],
    pub(super) addresses: &'a mut [Address],
    pub(super) repeats: &'a [Repeat],
    pub(super) size: [usize; 2],
    pub(super) native: Option<&'a Native>,
}

/// # Safety
///
/// The task must come from a [`Sequence`] that computes in `T`, and each address must hold a tile of its port.
pub(super) unsafe fn run<T: Real>(task: &mut Task<'_>) {
    // SAFETY: the caller vouches for the addresses, and each round stays within the row.
    unsafe {
        vectorize!(T, |zero| {
            let Task { micros, repeats, size: [rows, columns], native, .. } = *task;
            let four = Four([zero; 4]);
            let is_steady = repeats.iter().all(|repeat| repeat.from.leap == 0);
            for row in 0..rows {
                for repeat in repeats.iter().take_while(|_| row == 0 || !is_steady) {
                    if row > 0 && repeat.from.leap == 0 {
                        continue;
                    }
                    let from = repeat.from.start.add(row * repeat.from.leap);
                    let value = match repeat.dtype {
                        DType::F16 => zero.splat(<f16 as Stored<T>>::load(zero, from.cast(), 1).head()),
                        DType::BF16 => zero.of(from.cast::<bf16>().read().to_f32().into()),
                        DType::Bool | DType::U8 => zero.of(from.read().into()),
                        _ => zero.splat(*from.cast()),
                    };
                    // Machine code reads only the first 32 bytes, whichever set is in use by now, and leaves too few
                    // elements for a round of eight.
                    let parts =
                        if native.is_some() { (32 / size_of::<T>()).div_ceil(zero.lanes()) } else { 8 };
                    for part in 0..parts {
                        value.store(repeat.to.cast::<T>().add(part * zero.lanes()), zero.lanes());
                    }
                }
                let mut at = 0;
                if let Some(native) = native {
                    at = native.whole(columns);
                    if at == columns && is_steady {
                        return native.run(task.addresses, at, rows);
                    } else if at > 0 {
                        native.run(task.addresses, at, 1);
                    }
                }
                while at + 2 * four.lanes() <= columns {
                    round::<T, _, 2>(four, micros, task.addresses, at, four.lanes());
                    at += 2 * four.lanes();
                }
                while at < columns {
                    round::<T, _, 1>(zero, micros, task.addresses, at, zero.lanes().min(columns - at));
                    at += zero.lanes();
                }
                task.addresses.iter_mut().for_each(|it| it.start = it.start.wrapping_add(it.leap));
            }
        })
    }
}

/// The code of a record's step if its first form is `light!`, which is all that a sequence runs.
macro_rules! step {
    ($each:ident, light($cost:expr, |$x:ident| $body:expr)) => {
        $each!(|$x| $body)
    };
    ($each:ident, light($cost:expr, |$a:ident, $b:ident| $body:expr)) => {
        $each!(|$a, $b| $body)
    };
    ($each:ident reversed, light($cost:expr, |$a:ident, $b:ident| $body:expr)) => {
        $each!(|$b, $a| $body)
    };
    ($($other:tt)*) => {
        std::hint::unreachable_unchecked()
    };
}

macro_rules! interpreter {
    (unary $($records:tt)*) => {
        shapewise_functions::binary_functions!(interpreter, [$($records)*]);
    };
    (
        [$($(#[$doc:meta])* $Unary:ident $name:ident($class:ident) -> $Out:ident {
            example: $example:tt, cpu: [$($Type:ident)|+ => $form:ident! $arguments:tt $($forms:tt)*], $($rest:tt)*
        })*]
        $($(#[$doc2:meta])* $Binary:ident $name2:ident($class2:ident) -> $Out2:ident {
            example: $example2:tt, cpu: [$($Type2:ident)|+ => $form2:ident! $arguments2:tt $($forms2:tt)*], $($rest2:tt)*
        })*
    ) => {
        /// By the number of each function of one element, and of two, whether it is light.
        const LIGHT: (&[bool], &[bool]) = (
            &[$(matches!(stringify!($form).as_bytes(), b"light")),*],
            &[$(matches!(stringify!($form2).as_bytes(), b"light")),*],
        );

        #[allow(non_upper_case_globals, reason = "they are named after the variants")]
        mod codes {
            use super::*;
            $(pub(super) const $Unary: u8 = Unary::$Unary as u8;)*
            $(pub(super) const $Binary: u8 = FORWARD + Binary::$Binary as u8;)*
            pub(super) mod reversed {
                $(pub(in super::super) const $Binary: u8 = super::REVERSED + super::Binary::$Binary as u8;)*
            }
        }

        /// Runs every instruction on `K` vectors from column `at` on. Each has `n` live lanes.
        #[inline(always)]
        unsafe fn round<T: Real, V: Floats<T>, const K: usize>(
            zero: V,
            micros: &[Micro],
            addresses: &[Address],
            at: usize,
            n: usize,
        ) {
            let mut values = [zero; K];
            for &Micro { code, ports } in micros {
                // SAFETY: the plan gives only known codes and ports, and the caller vouches for the addresses.
                unsafe {
                    let address = |side: usize| *addresses.get_unchecked(usize::from(ports[side]));
                    macro_rules! read {
                        ($E:ty, $side:literal, $part:ident) => {
                            <$E as Stored<T>>::load(zero, address($side).at::<$E>(at).add($part * V::LANES), n)
                        };
                    }
                    macro_rules! each {
                        (|$x:ident| $body:expr) => {
                            for value in &mut values {
                                let $x = *value;
                                *value = $body;
                            }
                        };
                        (|$x:ident, $other:ident| $body:expr) => {
                            for (part, value) in values.iter_mut().enumerate() {
                                let ($x, $other) = (*value, read!(T, 0, part));
                                *value = $body;
                            }
                        };
                    }
                    macro_rules! load {
                        ($E:ty) => {
                            for (part, value) in values.iter_mut().enumerate() {
                                *value = read!($E, 0, part);
                            }
                        };
                    }
                    macro_rules! store {
                        ($E:ty) => {{
                            let to = address(0).at::<$E>(at);
                            for (part, value) in values.into_iter().enumerate() {
                                <$E as Stored<T>>::store(value, to.add(part * V::LANES), n);
                            }
                        }};
                    }
                    match code {
                        $(codes::$Unary => step!(each, $form $arguments),)*
                        $(codes::$Binary => step!(each, $form2 $arguments2),)*
                        $(codes::reversed::$Binary => step!(each reversed, $form2 $arguments2),)*
                        LOAD => load!(T),
                        LOAD_F16 if T::IS_SINGLE => load!(f16),
                        LOAD_BF16 if T::IS_SINGLE => load!(bf16),
                        LOAD_BYTES => load!(u8),
                        STORE => store!(T),
                        STORE_F16 if T::IS_SINGLE => store!(f16),
                        STORE_EXACT_BF16 if T::IS_SINGLE && K > 1 => {
                            let to = address(0).at::<u16>(at);
                            for (part, value) in values.into_iter().enumerate() {
                                value.store_exact_bf16(to.add(part * V::LANES));
                            }
                        }
                        STORE_BF16 | STORE_EXACT_BF16 if T::IS_SINGLE => store!(bf16),
                        STORE_BYTES => store!(u8),
                        LESS => each!(|a, b| a.if_less(b, a.of(1.0), zero)),
                        AT_MOST => each!(|a, b| a.if_at_most(b, a.of(1.0), zero)),
                        MORE => each!(|a, b| b.if_less(a, a.of(1.0), zero)),
                        AT_LEAST => each!(|a, b| b.if_at_most(a, a.of(1.0), zero)),
                        EQUAL => each!(|a, b| a.if_equal(b, a.of(1.0), zero)),
                        UNEQUAL => each!(|a, b| a.if_equal(b, zero, a.of(1.0))),
                        RAISE => each!(|x, bound| bound.max(x)),
                        LOWER => each!(|x, bound| bound.min(x)),
                        SELECT => {
                            for (part, value) in values.iter_mut().enumerate() {
                                *value = zero.if_less(*value, read!(T, 0, part), read!(T, 1, part));
                            }
                        }
                        _ => std::hint::unreachable_unchecked(),
                    }
                }
            }
        }
    };
}

shapewise_functions::unary_functions!(interpreter, unary);
