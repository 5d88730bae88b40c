//! Element types, at compile time and at run time.

use std::fmt;

use half::{bf16, f16};

use crate::rounding::BeforeHalf;

/// An element type, as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant is the Rust type of the same name")]
#[non_exhaustive]
pub enum DType {
    F32,
    F64,
    F16,
    BF16,
    I32,
    I64,
    U8,
    Bool,
}

impl DType {
    /// Every element type, for tests. Its length would change with a new type, so it is not public API.
    #[doc(hidden)]
    pub const ALL: [Self; 8] =
        [Self::F32, Self::F64, Self::F16, Self::BF16, Self::I32, Self::I64, Self::U8, Self::Bool];

    /// Bytes per element.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::F64 | Self::I64 => 8,
            Self::F32 | Self::I32 => 4,
            Self::F16 | Self::BF16 => 2,
            Self::U8 | Self::Bool => 1,
        }
    }

    /// The Rust type's name, such as `"f32"`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::U8 => "u8",
            Self::Bool => "bool",
        }
    }

    /// Whether this is a floating-point type.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64 | Self::F16 | Self::BF16)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One value, wide enough to hold any element exactly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// A value of any floating-point type.
    Float(f64),
    /// A value of any integer type.
    Int(i64),
    /// A truth value.
    Bool(bool),
}

mod sealed {
    pub trait Sealed {}
}

/// A type that an [`Array`](crate::Array) can hold.
pub trait Element:
    sealed::Sealed + Copy + Default + PartialEq + PartialOrd + fmt::Debug + fmt::Display + Send + Sync + 'static
{
    /// This type, as a value.
    const DTYPE: DType;
    /// Widens without loss.
    fn to_scalar(self) -> Scalar;
    /// Converts as a cast does.
    fn from_scalar(scalar: Scalar) -> Self;
}

macro_rules! elements {
    ($($ty:ident: $dtype:ident, $kind:ident, |$x:ident| $convert:expr;)*) => {$(
        impl sealed::Sealed for $ty {}

        #[allow(clippy::unnecessary_cast, clippy::useless_conversion, reason = "one body serves every width")]
        impl Element for $ty {
            const DTYPE: DType = DType::$dtype;

            #[inline]
            fn to_scalar(self) -> Scalar {
                Scalar::$kind(self.into())
            }

            #[inline]
            fn from_scalar(scalar: Scalar) -> Self {
                match scalar {
                    Scalar::Float($x) => $convert,
                    Scalar::Int($x) => $convert,
                    Scalar::Bool(truth) => {
                        let $x = u8::from(truth);
                        $convert
                    }
                }
            }
        }
    )*};
}

elements! {
    f32: F32, Float, |x| x as f32;
    f64: F64, Float, |x| x as f64;
    f16: F16, Float, |x| f16::from_f32(x.before_half());
    bf16: BF16, Float, |x| bf16::from_f32(x.before_half());
    i32: I32, Int, |x| x as i32;
    i64: I64, Int, |x| x as i64;
    u8: U8, Int, |x| x as u8;
    bool: Bool, Bool, |x| x as f64 != 0.0;
}

/// Runs `$body` with `$E` bound to the Rust type of `$dtype`.
macro_rules! with_element {
    ($dtype:expr, $E:ident => $body:expr) => {
        $crate::dtype::with_element!(@ $dtype, $E, $body,
            F32 => f32, F64 => f64, F16 => half::f16, BF16 => half::bf16, I32 => i32, I64 => i64, U8 => u8,
            Bool => bool)
    };
    (@ $dtype:expr, $E:ident, $body:expr, $($($variant:ident)|+ => $ty:ty),*) => {
        match $dtype {
            $($($crate::DType::$variant)|+ => {
                type $E = $ty;
                $body
            })*
        }
    };
}
pub(crate) use with_element;
