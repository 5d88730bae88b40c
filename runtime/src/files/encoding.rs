//! How files spell and store element types.

use super::origin::{Parsed, is_about_memory};
use shapewise_kernels::{Array, DType, Packing};
use std::borrow::Cow;
use std::io::{self, Write};

/// An element type that can be read.
#[derive(Debug)]
pub(super) struct Stored {
    pub name: &'static str,
    pub numpy: Option<&'static str>,
    pub safetensors: &'static str,
    pub size: usize,
    /// Types that tensors lack are widened to one that holds their values.
    pub loads_as: DType,
}

const fn stored(
    name: &'static str,
    numpy: Option<&'static str>,
    safetensors: &'static str,
    size: usize,
    loads_as: DType,
) -> Stored {
    Stored { name, numpy, safetensors, size, loads_as }
}

pub(super) static READABLE: [Stored; 18] = [
    stored("f32", Some("f4"), "F32", 4, DType::F32),
    stored("f64", Some("f8"), "F64", 8, DType::F64),
    stored("f16", Some("f2"), "F16", 2, DType::F16),
    stored("bf16", None, "BF16", 2, DType::BF16),
    stored("i32", Some("i4"), "I32", 4, DType::I32),
    stored("i64", Some("i8"), "I64", 8, DType::I64),
    stored("u8", Some("u1"), "U8", 1, DType::U8),
    stored("bool", Some("b1"), "BOOL", 1, DType::Bool),
    stored("i8", Some("i1"), "I8", 1, DType::I32),
    stored("i16", Some("i2"), "I16", 2, DType::I32),
    stored("u16", Some("u2"), "U16", 2, DType::I32),
    stored("u32", Some("u4"), "U32", 4, DType::I64),
    stored("u64", Some("u8"), "U64", 8, DType::I64),
    stored("f8_e4m3", None, "F8_E4M3", 1, DType::F32),
    stored("f8_e4m3fnuz", None, "F8_E4M3FNUZ", 1, DType::F32),
    stored("f8_e5m2", None, "F8_E5M2", 1, DType::F32),
    stored("f8_e5m2fnuz", None, "F8_E5M2FNUZ", 1, DType::F32),
    stored("f8_e8m0", None, "F8_E8M0", 1, DType::F32),
];

impl Stored {
    pub fn of(dtype: DType) -> &'static Self {
        Self::named(dtype.name()).expect("every element type is in the table")
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        READABLE.iter().find(|stored| stored.name == name)
    }

    pub fn is_widened(&self) -> bool {
        self.name != self.loads_as.name()
    }

    /// The bytes that a tensor of these sizes takes in a file.
    pub fn bytes(&self, sizes: &[usize]) -> Parsed<usize> {
        // The other sizes of an empty tensor must fit too, because its strides are their products.
        let spanned = sizes.iter().try_fold(self.size, |bytes, &size| bytes.checked_mul(size.max(1)));
        match spanned.filter(|&bytes| isize::try_from(bytes).is_ok()) {
            Some(_) if sizes.contains(&0) => Ok(0),
            Some(bytes) => Ok(bytes),
            None => Err(format!("the sizes {sizes:?} overflow: no {} tensor can be that large", self.name)),
        }
    }

    /// Turns the stored elements at the start of `buffer` into loaded ones that fill it.
    pub fn decode_in_place(&self, buffer: &mut [u8], big_endian: bool) -> Parsed<()> {
        let width = self.loads_as.size();
        // From the end, so that no element is overwritten before it is read.
        if self.is_widened() && self.loads_as.is_float() {
            let values: [_; 256] = std::array::from_fn(|byte| self.small_float(byte as u8).to_ne_bytes());
            for i in (0..buffer.len() / width).rev() {
                let value = values[usize::from(buffer[i])];
                buffer[i * width..][..width].copy_from_slice(&value);
            }
        } else if self.is_widened() {
            for i in (0..buffer.len() / width).rev() {
                let value = self.integer(&buffer[i * self.size..][..self.size], big_endian)?;
                let low = if cfg!(target_endian = "big") { 8 - width } else { 0 };
                buffer[i * width..][..width].copy_from_slice(&value.to_ne_bytes()[low..][..width]);
            }
        } else if big_endian != cfg!(target_endian = "big") {
            buffer.chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    /// The value of an eight-bit float. The types that end in `fnuz` have one NaN, in the place of -0.
    fn small_float(&self, byte: u8) -> f32 {
        let (fraction_bits, bias) = match (self.name, byte, byte & 0x7f) {
            ("f8_e8m0", 0xff, _) | ("f8_e4m3", _, 0x7f) | ("f8_e4m3fnuz" | "f8_e5m2fnuz", 0x80, _) => {
                return f32::NAN;
            }
            ("f8_e8m0", ..) => return f64::from_bits((u64::from(byte) + 1023 - 127) << 52) as f32,
            ("f8_e5m2", ..) => return half::f16::from_bits(u16::from(byte) << 8).to_f32(),
            ("f8_e4m3", ..) => (3, 7),
            ("f8_e4m3fnuz", ..) => (3, 8),
            _ => (2, 16),
        };
        // With the fraction in its place, an `f32` differs only in the bias, for subnormal numbers too.
        let bits = u32::from(byte & 0x80) << 24 | u32::from(byte & 0x7f) << (23 - fraction_bits);
        f32::from_bits(bits) * f32::from_bits((2 * 127 - bias) << 23)
    }

    fn integer(&self, bytes: &[u8], big_endian: bool) -> Parsed<i64> {
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = if big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) };
        if self.name.starts_with('i') {
            let spare = 64 - 8 * self.size;
            return Ok((bits << spare).cast_signed() >> spare);
        }
        i64::try_from(bits).map_err(|_| format!("it holds the u64 value {bits}, which does not fit in i64"))
    }
}

/// An entry's element type, whether or not it can be read.
#[derive(Clone, Debug)]
pub(super) enum Encoding {
    Readable {
        stored: &'static Stored,
        big_endian: bool,
    },
    /// Quantised along the last axis, and row-major.
    Blocks(Packing),
    Refused {
        name: Box<str>,
        reason: &'static str,
    },
}

impl Encoding {
    pub fn unsupported(name: String) -> Self {
        Self::Refused { name: name.into(), reason: "tensors have no such element type" }
    }
}

/// Writes the elements in row-major order, little-endian.
pub(super) fn write_elements(out: &mut dyn Write, array: &Array) -> io::Result<()> {
    let failed = |cause| {
        let kind = if is_about_memory(&cause) { io::ErrorKind::OutOfMemory } else { io::ErrorKind::Other };
        io::Error::new(kind, cause)
    };
    let host = array.row_major_on_host().map_err(failed)?;
    out.write_all(&little_endian(host.as_bytes().expect("it is contiguous, on the CPU"), array.dtype()))
}

/// Turns this machine's byte order into little-endian, or back.
pub(crate) fn little_endian(bytes: &[u8], dtype: DType) -> Cow<'_, [u8]> {
    if cfg!(target_endian = "little") {
        return bytes.into();
    }
    bytes.chunks(dtype.size()).flat_map(|element| element.iter().rev().copied()).collect()
}
