//! A vector that holds no numbers, and writes down the AVX2 instructions that would compute them.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Sub};

use super::super::{Address, FORWARD, LOAD_BF16, Micro, STORE_BF16, STORE_EXACT_BF16, TEMPORARY, round};
use super::encode::{Body, Id, Instruction, Last, Opcode, Operand};
use super::{Reach, VECTORS};
use crate::cpu::number::Real;
use crate::cpu::simd::x86::BF16_BYTES;
use crate::cpu::simd::{Floats, Vector};

/// The body of the loop of these instructions, unless they use an operation that has no code here.
pub(super) fn of<T: Real>(micros: &[Micro], reaches: &[Reach]) -> Option<Body> {
    // Nothing reads this memory. An address in it tells the port, and the offset from that.
    let mut memory = vec![0u8; reaches.len() * TEMPORARY];
    let start = memory.as_mut_ptr();
    let address = |port: usize| Address { start: start.wrapping_add(port * TEMPORARY), moves: 0, leap: 0 };
    let addresses: Vec<_> = (0..reaches.len()).map(address).collect();
    let is_paired = micros.iter().all(|micro| {
        matches!(micro.code, ..FORWARD | LOAD_BF16 | STORE_BF16 | STORE_EXACT_BF16)
            || micro.ports.iter().all(|&port| reaches[usize::from(port)] != Reach::Moving)
    });
    let trace = Trace { start: start.addr(), reaches: reaches.into(), is_paired, ..Trace::default() };
    TRACE.try_with(|current| current.replace(trace)).ok()?;
    // SAFETY: each port has the room of a temporary.
    unsafe { round::<T, Traced<T>, VECTORS>(Traced::zero(), micros, &addresses, 0, Traced::<T>::LANES) };
    let Trace { body, has_gap, .. } = TRACE.take();
    (!has_gap).then_some(body)
}

#[derive(Default)]
struct Trace {
    body: Body,
    start: usize,
    reaches: Vec<Reach>,
    /// The last few constants and repeated values that were loaded, which the vectors of a step share.
    recent: VecDeque<(Operand, Id)>,
    /// Whether all that moves is `bf16`. Two vectors can then take the even elements and the odd, with no shuffle.
    is_paired: bool,
    /// A vector of `bf16` that waits to be stored with the next.
    waiting: Option<Id>,
    has_gap: bool,
}

thread_local! {
    static TRACE: RefCell<Trace> = RefCell::default();
}

const fn wide(prefix: u8, map: u8, byte: u8) -> Opcode {
    Opcode { prefix, map, byte, is_wide: true, w: false }
}

const fn narrow(prefix: u8, map: u8, byte: u8) -> Opcode {
    Opcode { prefix, map, byte, is_wide: false, w: false }
}

// These have a form for `f32` and one for `f64`, which differ in the prefix.
const MOVE_IN: u8 = 0x10;
const MOVE_OUT: u8 = 0x11;
const SQRT: u8 = 0x51;
const AND: u8 = 0x54;
const AND_NOT: u8 = 0x55;
const OR: u8 = 0x56;
const MIN: u8 = 0x5D;
const MAX: u8 = 0x5F;
const COMPARE: u8 = 0xC2;
// For these, the form for `f64` is the next byte.
const VROUNDPS: Opcode = wide(1, 3, 0x08);
const VBROADCASTSS: Opcode = wide(1, 2, 0x18);
const VBLENDVPS: Opcode = wide(1, 3, 0x4A);

const VCVTPH2PS: Opcode = wide(1, 2, 0x13);
const VCVTPS2PH: Opcode = wide(1, 3, 0x1D);
const VCVTDQ2PS: Opcode = wide(0, 1, 0x5B);
const VCVTDQ2PD: Opcode = wide(2, 1, 0xE6);
const VCVTTPS2DQ: Opcode = wide(2, 1, 0x5B);
const VCVTTPD2DQ: Opcode = wide(1, 1, 0xE6);
const VPMOVZXBD: Opcode = wide(1, 2, 0x31);
const VBROADCASTI128: Opcode = wide(1, 2, 0x5A);
const VPSHUFB: Opcode = wide(1, 2, 0x00);
const VPERMQ: Opcode = Opcode { w: true, ..wide(1, 3, 0x00) };
const VPSRLVD: Opcode = wide(1, 2, 0x45);
const VPSLLVD: Opcode = wide(1, 2, 0x47);
const VPBLENDW: Opcode = wide(1, 3, 0x0E);
const VPADDD: Opcode = wide(1, 1, 0xFE);
const VPERM2F128: Opcode = wide(1, 3, 0x06);
const VPACKUSDW: Opcode = narrow(1, 2, 0x2B);
const VPACKUSWB: Opcode = narrow(1, 1, 0x67);
const VMOVD_OUT: Opcode = narrow(1, 1, 0x7E);
const VMOVQ_OUT: Opcode = narrow(1, 1, 0xD6);

// What `COMPARE` tests. With the bit of `NOT`, each tests the opposite.
const EQUAL: u8 = 0x00;
const LESS: u8 = 0x11;
const AT_MOST: u8 = 0x12;
const UNORDERED: u8 = 0x03;
const NOT: u8 = 0x04;

fn emit(opcode: Opcode, stored: Option<Id>, first: Option<Id>, operand: Operand, last: Last) -> Id {
    TRACE.with_borrow_mut(|trace| {
        trace.body.instructions.push(Instruction { opcode, stored, first, operand, last });
        trace.body.instructions.len() - 1
    })
}

/// Loads what is the same in every round, unless it has just been loaded.
fn shared(opcode: Opcode, operand: Operand) -> Id {
    let known =
        TRACE.with_borrow(|trace| trace.recent.iter().find(|known| known.0 == operand).map(|known| known.1));
    known.unwrap_or_else(|| {
        let id = emit(opcode, None, None, operand, Last::None);
        TRACE.with_borrow_mut(|trace| {
            trace.recent.push_front((operand, id));
            trace.recent.truncate(5);
        });
        id
    })
}

fn constant(words: &[u64]) -> Operand {
    TRACE.with_borrow_mut(|Trace { body: Body { constants, .. }, .. }| {
        Operand::Constant(constants.windows(words.len()).position(|known| known == words).unwrap_or_else(
            || {
                constants.extend(words);
                constants.len() - words.len()
            },
        ))
    })
}

fn locate<E>(address: *const E) -> (Operand, Reach) {
    TRACE.with_borrow(|trace| {
        let (port, offset) =
            ((address.addr() - trace.start) / TEMPORARY, (address.addr() - trace.start) % TEMPORARY);
        let reach = trace.reaches[port];
        let offset = if reach == Reach::Repeated { 0 } else { offset };
        (Operand::Port { port, offset, size: (reach == Reach::Moving).then_some(size_of::<E>()) }, reach)
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Made(Id),
    /// These bits in each lane.
    Bits(u64),
    /// 1 where this value has all bits set, and 0 where it has none.
    Truth(Id),
}

#[derive(Clone, Copy)]
struct Traced<T>(Value, PhantomData<T>);

impl<T: Real> Traced<T> {
    fn made(id: Id) -> Self {
        Self(Value::Made(id), PhantomData)
    }

    fn bits(bits: u64) -> Self {
        Self(Value::Bits(bits), PhantomData)
    }

    fn is(self, number: f64) -> bool {
        self.0 == Value::Bits(T::of(number).bits())
    }

    fn by_prefix(byte: u8) -> Opcode {
        wide((!T::IS_SINGLE).into(), 1, byte)
    }

    fn by_byte(single: Opcode) -> Opcode {
        Opcode { byte: single.byte + u8::from(!T::IS_SINGLE), ..single }
    }

    /// The value in a register.
    fn id(self) -> Id {
        match self.0 {
            Value::Made(id) => id,
            Value::Truth(mask) => Self::made(mask).float(AND, self.of(1.0)).id(),
            Value::Bits(bits) => shared(Self::by_byte(VBROADCASTSS), constant(&[bits])),
        }
    }

    fn unary(self, opcode: Opcode, last: Last) -> Self {
        Self::made(emit(opcode, None, None, Operand::Value(self.id()), last))
    }

    fn binary(self, opcode: Opcode, other: Self, last: Last) -> Self {
        Self::made(emit(opcode, None, Some(self.id()), Operand::Value(other.id()), last))
    }

    fn with(self, opcode: Opcode, other: Self) -> Self {
        self.binary(opcode, other, Last::None)
    }

    fn float(self, byte: u8, other: Self) -> Self {
        self.with(Self::by_prefix(byte), other)
    }

    fn read<E>(opcode: Opcode, from: *const E) -> Self {
        Self::made(match locate(from) {
            (operand, Reach::Repeated) => shared(opcode, operand),
            (operand, _) => emit(opcode, None, None, operand, Last::None),
        })
    }

    fn write<E>(self, opcode: Opcode, to: *mut E, last: Last) {
        emit(opcode, Some(self.id()), None, locate(to).0, last);
    }

    /// `then` where `test` holds of `self` and `other`, and `otherwise` elsewhere.
    fn choose(self, test: u8, other: Self, then: Self, otherwise: Self) -> Self {
        if then.is(0.0) && !otherwise.is(0.0) {
            return self.choose(test ^ NOT, other, otherwise, then);
        }
        let mask = match other.0 {
            Value::Truth(mask) if test == LESS && self.is(0.0) => mask,
            _ => self.binary(Self::by_prefix(COMPARE), other, Last::Number(test)).id(),
        };
        match otherwise.is(0.0) {
            true if then.is(1.0) => Self(Value::Truth(mask), PhantomData),
            true => Self::made(mask).float(AND, then),
            false => otherwise.binary(Self::by_byte(VBLENDVPS), then, Last::Value(mask)),
        }
    }

    /// Eight whole numbers of 32 bits, as 16 bits each.
    fn packed(self) -> Self {
        self.with(VPACKUSDW, self.binary(VPERM2F128, self, Last::Number(1)))
    }

    /// Leaves the sequence to the interpreter.
    fn gap(self) -> Self {
        TRACE.with_borrow_mut(|trace| trace.has_gap = true);
        self
    }
}

macro_rules! operators {
    ($($Trait:ident $method:ident $byte:literal),*) => {$(
        impl<T: Real> $Trait for Traced<T> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.float($byte, other)
            }
        }
    )*};
}
operators!(Add add 0x58, Sub sub 0x5C, Mul mul 0x59, Div div 0x5E);

/// Defines methods that are one expression each.
macro_rules! methods {
    ($($($qualifier:ident)+ ($($parameter:tt)*) -> $result:ty = $body:expr;)*) => {$(
        $($qualifier)+($($parameter)*) -> $result {
            $body
        }
    )*};
}

impl<T: Real> Vector<T> for Traced<T> {
    const LANES: usize = 32 / size_of::<T>();
    type Group = Self;

    methods! {
        unsafe fn zero() -> Self = Self::bits(0);
        fn splat(self, value: T) -> Self = Self::bits(value.bits());
        unsafe fn load(self, from: *const T, _: usize) -> Self = Self::read(Self::by_prefix(MOVE_IN), from);
        unsafe fn store(self, to: *mut T, _: usize) -> () = self.write(Self::by_prefix(MOVE_OUT), to, Last::None);
        fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self = self.choose(LESS, other, then, otherwise);
        fn if_at_most(self, other: Self, then: Self, otherwise: Self) -> Self = self.choose(AT_MOST, other, then, otherwise);
        fn if_equal(self, other: Self, then: Self, otherwise: Self) -> Self = self.choose(EQUAL, other, then, otherwise);
        fn max(self, other: Self) -> Self = self.float(MAX, other);
        fn min(self, other: Self) -> Self = self.float(MIN, other);
        fn unless_nan(self, other: Self) -> Self =
            self.binary(Self::by_prefix(COMPARE), self, Last::Number(UNORDERED)).float(OR, other);
        fn first(self, _: usize, _: Self) -> Self = self.gap();
        fn mul_add(self, _: Self, _: Self) -> Self = self.gap();
        fn exchange(self, _: usize) -> Self = self.gap();
        fn head(self) -> T = (self.gap(), T::ZERO).1;
    }
}

impl<T: Real> Floats<T> for Traced<T> {
    type Chains = Self;

    methods! {
        fn sqrt(self) -> Self = self.unary(Self::by_prefix(SQRT), Last::None);
        fn nearest(self) -> Self = self.unary(Self::by_byte(VROUNDPS), Last::Number(8));
        fn floor(self) -> Self = self.unary(Self::by_byte(VROUNDPS), Last::Number(9));
        fn blend_bits(self, mask: u64, other: Self) -> Self = {
            let kept = self.float(AND, Self::bits(mask));
            if other.is(0.0) { kept } else { kept.float(OR, Self::bits(mask).float(AND_NOT, other)) }
        };
        fn scale(self, _: Self) -> Self = self.gap();
        fn exponent(self) -> Self = self.gap();
        fn has_nan(self) -> bool = (self.gap(), false).1;

        unsafe fn load_f16(self, from: *const u16) -> Self = Self::read(VCVTPH2PS, from);
        unsafe fn store_f16(self, to: *mut u16) -> () = self.write(VCVTPS2PH, to, Last::Number(0));
        // A step loads or stores an even number of vectors, one after another.
        unsafe fn load_bf16(self, from: *const u16) -> Self = {
            let is_odd = matches!(locate(from).0, Operand::Port { offset, .. } if offset % 32 != 0);
            match TRACE.with_borrow(|trace| trace.is_paired) {
                true if is_odd => Self::read(wide(0, 1, MOVE_IN), from.wrapping_sub(Self::LANES)).float(AND, Self::bits(0xffff_0000)),
                true => Self::read(wide(0, 1, MOVE_IN), from).with(VPSLLVD, Self::bits(16)),
                false => Self::read(VBROADCASTI128, from).with(VPSHUFB, Self::made(shared(wide(0, 1, MOVE_IN), constant(&BF16_BYTES)))),
            }
        };
        unsafe fn store_exact_bf16(self, to: *mut u16) -> () = {
            let (waiting, is_paired) = TRACE.with_borrow_mut(|trace| (trace.waiting.take(), trace.is_paired));
            let words = || self.with(VPSRLVD, Self::bits(16));
            let pair = match waiting.map(Self::made) {
                Some(first) if is_paired => first.binary(VPBLENDW, self, Last::Number(0xAA)),
                Some(first) => first.with(Opcode { is_wide: true, ..VPACKUSDW }, words()).unary(VPERMQ, Last::Number(0xD8)),
                None => {
                    let first = words().id();
                    return TRACE.with_borrow_mut(|trace| trace.waiting = Some(first));
                }
            };
            pair.write(wide(0, 1, MOVE_OUT), to.wrapping_sub(Self::LANES), Last::None)
        };
        unsafe fn store_bf16(self, to: *mut u16) -> () = {
            let bits = self.if_equal(self, self, self.of(f64::NAN));
            let odd = bits.with(VPSRLVD, Self::bits(16)).float(AND, Self::bits(1));
            // SAFETY: the address is only written down.
            unsafe { bits.with(VPADDD, Self::bits(0x7fff)).with(VPADDD, odd).store_exact_bf16(to) }
        };
        unsafe fn load_bytes(self, from: *const u8) -> Self = {
            let whole = Self::read(Opcode { is_wide: T::IS_SINGLE, ..VPMOVZXBD }, from);
            whole.unary(if T::IS_SINGLE { VCVTDQ2PS } else { VCVTDQ2PD }, Last::None)
        };
        unsafe fn store_bytes(self, to: *mut u8) -> () = {
            let whole = self.unary(if T::IS_SINGLE { VCVTTPS2DQ } else { VCVTTPD2DQ }, Last::None);
            let halves = if T::IS_SINGLE { whole.packed() } else { whole.with(VPACKUSDW, whole) };
            halves.with(VPACKUSWB, halves).write(if T::IS_SINGLE { VMOVQ_OUT } else { VMOVD_OUT }, to, Last::None)
        };
    }
}
