//! The functions that a step of a program can apply, and the ways to fold its results.

use crate::{DType, Error, Result, Scalar};

/// Which element types a function accepts.
#[derive(Clone, Copy)]
enum Class {
    Element,
    Arithmetic,
    Float,
    Bits,
    Integral,
}

impl Class {
    #[inline]
    fn contains(self, dtype: DType) -> bool {
        match self {
            Self::Element => true,
            Self::Arithmetic => dtype != DType::Bool,
            Self::Float => dtype.is_float(),
            Self::Bits => !dtype.is_float(),
            Self::Integral => !dtype.is_float() && dtype != DType::Bool,
        }
    }
}

macro_rules! functions {
    ($doc:literal $Enum:ident $($(#[$about:meta])* $Op:ident $name:ident($class:ident) -> $Out:ident $record:tt)*) => {
        #[doc = $doc]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $Enum {
            $(#[doc = concat!("`", stringify!($name), "`.")] $Op,)*
        }

        impl $Enum {
            /// Every operation of this kind.
            pub const ALL: &[Self] = &[$(Self::$Op),*];

            /// The name used in messages.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$Op => stringify!($name),)*
                }
            }

            /// Whether the operation is defined on operands of this type.
            #[inline]
            pub fn accepts(self, dtype: DType) -> bool {
                let class = match self {
                    $(Self::$Op => Class::$class,)*
                };
                class.contains(dtype)
            }

            /// The type of the result, given that of the operands.
            #[inline]
            pub fn result(self, operands: DType) -> DType {
                match self {
                    $(Self::$Op => functions!(@result $Out, operands),)*
                }
            }

            #[inline]
            pub(crate) fn check(self, dtype: DType) -> Result<()> {
                if self.accepts(dtype) { Ok(()) } else { Err(Error::Unsupported { op: self.name(), dtype }) }
            }
        }
    };
    (@result E, $operands:ident) => { $operands };
    (@result bool, $operands:ident) => { DType::Bool };
}

shapewise_functions::unary_functions!(functions, "A function of one element." Unary);
shapewise_functions::binary_functions!(functions, "A function of two elements of one type." Binary);

functions! {
    "A way to fold many elements into one of the same type. On `bool`, `Max` is any and `Min` is all." Reduce
    Sum sum(Arithmetic) -> E {}
    Mean mean(Float) -> E {}
    Prod prod(Arithmetic) -> E {}
    Max max(Element) -> E {}
    Min min(Element) -> E {}
}

impl Reduce {
    /// A power of two so small that `count` finite terms, each multiplied by it, have a finite sum.
    pub(crate) fn mean_scale(count: f64) -> f64 {
        0.5 / (count as u64).next_power_of_two() as f64
    }

    /// What a fold starts from. A mean starts as a sum does.
    pub fn identity(self, dtype: DType) -> Scalar {
        let (least, greatest) = match dtype {
            DType::Bool => (Scalar::Bool(false), Scalar::Bool(true)),
            DType::U8 => (Scalar::Int(0), Scalar::Int(u8::MAX.into())),
            DType::I32 => (Scalar::Int(i32::MIN.into()), Scalar::Int(i32::MAX.into())),
            DType::I64 => (Scalar::Int(i64::MIN), Scalar::Int(i64::MAX)),
            _ => (Scalar::Float(f64::NEG_INFINITY), Scalar::Float(f64::INFINITY)),
        };
        match self {
            Self::Sum | Self::Mean => Scalar::Int(0),
            Self::Prod => Scalar::Int(1),
            Self::Max => least,
            Self::Min => greatest,
        }
    }
}
