//! Vectors, and the run-time choice of instruction set.
//!
//! A loop is written once against [`Vector`], and [`vectorize!`] compiles it for each instruction set. A vector
//! doubles as the proof that its instructions exist: the first one comes from `vectorize!`, after detection,
//! and every other is made from it.

mod floats;
mod four;
mod portable;
mod stored;
#[cfg(target_arch = "x86_64")]
pub(crate) mod x86;

use std::ops::{Add, Div, Mul, Sub};
use std::sync::atomic::{AtomicU8, Ordering};

pub(crate) use floats::{Floats, Precision};
pub(crate) use four::Four;
pub(crate) use portable::Portable;
pub(crate) use stored::Stored;

/// Defines methods whose bodies are intrinsics.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! methods {
    ($($($qualifier:ident)+ ($($parameter:tt)*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        $($qualifier)+($($parameter)*) -> $result {
            // SAFETY: a vector exists only if its instructions do, and the `unsafe` methods touch only the
            // lanes that their callers vouch for.
            unsafe { $body }
        }
    )*};
}
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(crate) use methods;

/// An instruction set that the loops are compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isa {
    /// What every processor of the target has: SSE2 on x86-64, and NEON on AArch64.
    Baseline = 1,
    /// AVX2 with FMA and F16C.
    Avx2,
    /// AVX-512 F, BW, DQ and VL.
    Avx512,
}

/// The chosen [`Isa`], or 0 before the first use.
static CHOSEN: AtomicU8 = AtomicU8::new(0);

impl Isa {
    /// The instruction sets that this processor can run, narrowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let widest = x86::detect();
        #[cfg(not(target_arch = "x86_64"))]
        let widest = Self::Baseline;
        [Self::Baseline, Self::Avx2, Self::Avx512].into_iter().filter(move |&isa| isa <= widest)
    }

    /// The instruction set in use.
    #[inline]
    pub fn current() -> Self {
        match CHOSEN.load(Ordering::Relaxed) {
            3 => Self::Avx512,
            2 => Self::Avx2,
            1 => Self::Baseline,
            _ => Self::choose(),
        }
    }

    /// Chooses the widest set, unless another thread has just set a limit.
    #[cold]
    fn choose() -> Self {
        let widest = Self::available().last().unwrap_or(Self::Baseline);
        let _ = CHOSEN.compare_exchange(0, widest as u8, Ordering::Relaxed, Ordering::Relaxed);
        Self::current()
    }

    /// Makes the whole process use the widest available set up to this one, and returns it. Meant for tests.
    ///
    /// A kernel that is running may go on with either set, which changes only its rounding.
    #[cold]
    pub fn limit(self) -> Self {
        let chosen = Self::available().filter(|&isa| isa <= self).last().unwrap_or(Self::Baseline);
        CHOSEN.store(chosen as u8, Ordering::Relaxed);
        chosen
    }
}

/// One reading of [`Isa::current`], and so a set that the processor has.
///
/// Another thread may change the limit at any moment. Loops that share memory laid out for one width of vector
/// must therefore share one of these.
#[derive(Clone, Copy)]
pub(crate) struct Detected(Isa);

impl Detected {
    #[inline]
    pub(crate) fn current() -> Self {
        Self(Isa::current())
    }

    #[inline]
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    pub(crate) fn isa(self) -> Isa {
        self.0
    }
}

/// Evaluates `$body` with `$zero` bound to a vector of `$T` zeros, as wide as the processor allows. Whatever the
/// body calls on vectors must be `#[inline(always)]`, or it is compiled without the wider instructions.
///
/// Two uses may get vectors of different widths, unless both start with `in` and the same [`Detected`].
///
/// Must stand in an `unsafe` block, though it adds no condition of its own.
macro_rules! vectorize {
    (in $detected:expr, $T:ty, |$zero:ident| $body:expr) => {
        'done: {
            use $crate::cpu::number::Number;
            use $crate::cpu::simd::Vector;
            #[cfg(not(target_arch = "x86_64"))]
            let _ = || $detected;
            #[cfg(target_arch = "x86_64")]
            if const { <$T>::WIDEST as u8 >= $crate::cpu::simd::Isa::Avx2 as u8 } {
                use $crate::cpu::simd::{Detected, Isa, x86};
                let isa = Detected::isa($detected);
                if const { <$T>::WIDEST as u8 >= Isa::Avx512 as u8 } {
                    if isa == Isa::Avx512 {
                        break 'done x86::with_avx512(
                            #[inline(always)]
                            move || {
                                let $zero = <$T as Number>::Avx512::zero();
                                $body
                            },
                        );
                    }
                }
                if isa >= Isa::Avx2 {
                    break 'done x86::with_avx2(
                        #[inline(always)]
                        move || {
                            let $zero = <$T as Number>::Avx2::zero();
                            $body
                        },
                    );
                }
            }
            break 'done $crate::cpu::simd::with_baseline(
                #[inline(always)]
                move || {
                    let $zero = <$T as Number>::Baseline::zero();
                    $body
                },
            );
        }
    };
    ($T:ty, |$zero:ident| $body:expr) => {
        $crate::cpu::simd::vectorize!(in $crate::cpu::simd::Detected::current(), $T, |$zero| $body)
    };
}
pub(crate) use vectorize;

/// Runs a loop from another crate with AVX2, if the processor has it. It must be `#[inline(always)]`.
#[inline]
pub fn with_wide_vectors(body: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if Isa::current() >= Isa::Avx2 {
        // SAFETY: the processor has those instructions.
        return unsafe { x86::with_avx2(body) };
    }
    body();
}

/// Keeps the baseline's loop, and the registers it saves, out of the function that chooses.
#[inline(never)]
pub(crate) fn with_baseline<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// Runs `$body` for each vector of `0..$len`, with `$at` its start and `$n` its number of live lanes. The body
/// is compiled twice, so that whole vectors pay nothing for the ragged last one.
macro_rules! each_vector {
    ($zero:expr, $len:expr, |$at:ident, $n:ident| $body:expr) => {{
        let (lanes, len) = ($zero.lanes(), $len);
        let mut $at = 0;
        while $at + lanes <= len {
            let $n = lanes;
            $body;
            $at += lanes;
        }
        if $at < len {
            let $n = len - $at;
            $body;
        }
    }};
}
pub(crate) use each_vector;

/// As [`each_vector!`], but the body first takes whole groups of the type of `$group`, and then single vectors.
/// Inside it, `$zero` is of whichever type it is taking.
macro_rules! each_group {
    ($zero:ident, $group:expr, $len:expr, |$at:ident, $n:ident| $body:expr) => {{
        let (group, len) = ($group, $len);
        let mut $at = 0;
        while $at + group.lanes() <= len {
            let ($zero, $n) = (group, group.lanes());
            $body;
            $at += $n;
        }
        while $at < len {
            // Where a group is one vector, this tells the compiler that only a ragged one is left.
            let $n = (len - $at).min(group.lanes() - 1);
            $body;
            $at += $zero.lanes();
        }
    }};
}
pub(crate) use each_group;

/// The most lanes that any single vector has.
pub(crate) const MAX_LANES: usize = 16;

/// A few values of `T`, operated on together.
pub(crate) trait Vector<T: Copy>:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// A power of two; up to [`MAX_LANES`], except in a [`Four`].
    const LANES: usize;
    /// How many vectors wide a tile of a matrix product can be and still fit in registers.
    const TILE: usize = 2;
    /// What element-wise loops take per round: this type, or [`Four`] of it.
    type Group: Vector<T>;

    /// # Safety
    ///
    /// The processor must have this type's instructions.
    unsafe fn zero() -> Self;

    /// `value` in every lane.
    fn splat(self, value: T) -> Self;

    /// Reads `n` lanes, or all if there are fewer. The others keep their value in `self`.
    ///
    /// # Safety
    ///
    /// That many values must be readable.
    unsafe fn load(self, from: *const T, n: usize) -> Self;

    /// As [`load`](Self::load) with a step of 1. With a step of 0, [`MAX_LANES`] values stand for any number.
    ///
    /// # Safety
    ///
    /// That many values must be readable.
    #[inline(always)]
    unsafe fn load_stepped(self, from: *const T, _step: usize, n: usize) -> Self {
        // SAFETY: a single vector reads no more than that.
        unsafe { self.load(from, n) }
    }

    /// Writes `n` lanes, or all if there are fewer.
    ///
    /// # Safety
    ///
    /// That many values must be writable.
    unsafe fn store(self, to: *mut T, n: usize);

    /// The first `n` lanes of `self`, and then those of `rest`.
    fn first(self, n: usize, rest: Self) -> Self;

    /// `self * factor + addend`, rounded once where the processor can.
    fn mul_add(self, factor: Self, addend: Self) -> Self;

    /// `then` where `self < other`, and `otherwise` elsewhere.
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self;

    /// `then` where `self <= other`, and `otherwise` elsewhere.
    fn if_at_most(self, other: Self, then: Self, otherwise: Self) -> Self;

    /// `then` where `self == other`, and `otherwise` elsewhere.
    fn if_equal(self, other: Self, then: Self, otherwise: Self) -> Self;

    /// Lane `i` takes the value of lane `i ^ distance`.
    fn exchange(self, distance: usize) -> Self;

    /// A single vector with `value(i)` in lane `i`.
    #[inline(always)]
    fn pattern(self, value: impl Fn(usize) -> T) -> Self {
        let mut lanes = [value(0); MAX_LANES];
        for (at, lane) in lanes[..Self::LANES].iter_mut().enumerate() {
            *lane = value(at);
        }
        // SAFETY: the array holds that many.
        unsafe { self.load(lanes.as_ptr(), Self::LANES) }
    }

    /// Fills a single vector with runs of four values, whose starts are `apart`.
    ///
    /// # Safety
    ///
    /// Each run must be readable.
    #[inline(always)]
    unsafe fn load_fours(self, from: *const T, apart: usize) -> Self {
        // SAFETY: the caller vouches for the runs.
        self.pattern(|lane| unsafe { *from.add(lane / 4 * apart + lane % 4) })
    }

    /// The value in lane 0.
    fn head(self) -> T;

    /// The greater value; `other` if either is NaN.
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        other.if_less(self, self, other)
    }

    /// The lesser value; `other` if either is NaN.
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.if_less(other, self, other)
    }

    /// 0 where `self` is, and `other` elsewhere.
    #[inline(always)]
    fn unless_zero(self, other: Self) -> Self {
        // SAFETY: this vector proves that its instructions exist.
        let zero = unsafe { Self::zero() };
        self.if_equal(zero, zero, other)
    }

    /// Some NaN where `self` is one, and `other` elsewhere.
    #[inline(always)]
    fn unless_nan(self, other: Self) -> Self {
        self.if_equal(self, other, self)
    }

    /// The greater value; NaN if either is.
    #[inline(always)]
    fn maximum(self, other: Self) -> Self {
        self.unless_nan(self.max(other))
    }

    /// The lesser value; NaN if either is.
    #[inline(always)]
    fn minimum(self, other: Self) -> Self {
        self.unless_nan(self.min(other))
    }

    #[inline(always)]
    fn lanes(self) -> usize {
        Self::LANES
    }

    /// A group of zeros.
    #[inline(always)]
    fn group(self) -> Self::Group {
        // SAFETY: a group needs only this vector's instructions.
        unsafe { Self::Group::zero() }
    }

    /// Combines all lanes, and leaves the result in each.
    #[inline(always)]
    fn across(mut self, combine: impl Fn(Self, Self) -> Self) -> Self {
        for level in (0..Self::LANES.ilog2()).rev() {
            self = combine(self, self.exchange(1 << level));
        }
        self
    }

    /// The sum of the lanes.
    #[inline(always)]
    fn sum(self) -> T {
        self.across(Self::add).head()
    }

    /// The sum of each vector's lanes.
    #[inline(always)]
    fn sums(Four([a, b, c, d]): Four<Self>) -> [T; 4] {
        [a.sum(), b.sum(), c.sum(), d.sum()]
    }
}
