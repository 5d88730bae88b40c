//! The formats of packed weights, and how a matrix in one of them lies in memory.
//!
//! A file holds each row as a run of blocks, laid out as in ggml. In memory, the rows come in *panels* of [`PANEL`].
//! A panel holds the first field of each row's first block, then the second field of each, and so on. So a vector
//! that is loaded from a panel has one row in each lane, a product needs no sums across lanes, and it reads its
//! weights from first to last. A field has four bytes, or two if it is a half-precision number.

mod encode;
mod panels;

use std::fmt;
use std::str::FromStr;

use crate::{Array, DType};
pub(crate) use encode::encode;
pub(crate) use panels::{from_panel, to_panel};

/// The rows in a panel. The last panel of a matrix is filled up with zeros.
pub(crate) const PANEL: usize = 16;
/// The weights that share a scale, and the activations that are rounded together.
pub(crate) const GROUP: usize = 32;

macro_rules! packings {
    ($($(#[$doc:meta])* $Name:ident $name:literal: $len:literal in $bytes:literal, halves $halves:expr;)*) => {
        /// How a packed matrix stores its weights. The names and the values are those of GGUF files.
        ///
        /// The quantised formats cut each row into blocks, whose weights are small integers with a shared scale.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types, reason = "the formats are known by these names")]
        #[non_exhaustive]
        pub enum Packing {
            $($(#[$doc])* $Name,)*
        }

        impl Packing {
            /// Every format, for tests. Its length would change with a new one, so it is not public API.
            #[doc(hidden)]
            pub const ALL: &[Self] = &[$(Self::$Name),*];

            /// Its name, such as `"Q4_K"` or `"bf16"`.
            #[must_use]
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$Name => $name,)*
                }
            }

            /// The weights in a block. The size of the blocked axis must be a multiple of it.
            #[must_use]
            pub const fn block_len(self) -> usize {
                match self {
                    $(Self::$Name => $len,)*
                }
            }

            /// The bytes that a block takes.
            #[must_use]
            pub const fn block_bytes(self) -> usize {
                match self {
                    $(Self::$Name => $bytes,)*
                }
            }

            /// The bytes of a block that are fields of two.
            const fn halves(self) -> std::ops::Range<usize> {
                match self {
                    $(Self::$Name => $halves,)*
                }
            }
        }
    };
}

// `packed.cuh` counts them in this order.
packings! {
    /// `f32`, in the order that products read.
    F32 "f32": 1 in 4, halves 0..0;
    /// [`f16`](struct@half::f16).
    F16 "f16": 1 in 2, halves 0..2;
    /// [`bf16`](half::bf16).
    BF16 "bf16": 1 in 2, halves 0..2;
    /// Blocks of 32 with a scale: 8.5 bits to a weight.
    Q8_0 "Q8_0": 32 in 34, halves 0..2;
    /// Blocks of 32 with a scale: 4.5 bits to a weight.
    Q4_0 "Q4_0": 32 in 18, halves 0..2;
    /// Blocks of 32 with a scale and a minimum: 5 bits to a weight.
    Q4_1 "Q4_1": 32 in 20, halves 0..4;
    /// Blocks of 32 with a scale: 5.5 bits to a weight.
    Q5_0 "Q5_0": 32 in 22, halves 0..2;
    /// Blocks of 32 with a scale and a minimum: 6 bits to a weight.
    Q5_1 "Q5_1": 32 in 24, halves 0..4;
    /// Blocks of 256, with a scale and a minimum for each 32: 4.5 bits to a weight.
    Q4_K "Q4_K": 256 in 144, halves 0..4;
    /// Blocks of 256, with a scale and a minimum for each 32: 5.5 bits to a weight.
    Q5_K "Q5_K": 256 in 176, halves 0..4;
    /// Blocks of 256, with a scale for each 16: 6.56 bits to a weight.
    Q6_K "Q6_K": 256 in 210, halves 208..210;
}

impl Packing {
    /// Whether its weights are integers with scales. A product then rounds its activations to integers too.
    #[must_use]
    pub const fn is_quantized(self) -> bool {
        self.block_len() > 1
    }

    /// The element type of the arrays that hold it: its own, or bytes.
    pub(crate) const fn held(self) -> DType {
        match self {
            Self::F32 => DType::F32,
            Self::F16 => DType::F16,
            Self::BF16 => DType::BF16,
            _ => DType::U8,
        }
    }

    /// The elements of that type in a block.
    pub(crate) const fn held_len(self) -> usize {
        self.block_bytes() / self.held().size()
    }

    /// The format of an array of panels. No two have one element type and one length of block.
    pub(crate) fn of(panels: &Array) -> Option<Self> {
        let &[_, _, len, PANEL] = panels.dims() else { return None };
        Self::ALL.iter().copied().find(|it| it.held() == panels.dtype() && it.held_len() == len)
    }
}

impl fmt::Display for Packing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Takes a [`name`](Self::name), in capitals or not.
impl FromStr for Packing {
    type Err = ParsePackingError;

    fn from_str(text: &str) -> Result<Self, ParsePackingError> {
        let found = Self::ALL.iter().copied().find(|it| it.name().eq_ignore_ascii_case(text));
        found.ok_or_else(|| ParsePackingError(text.to_owned()))
    }
}

/// The error of parsing a [`Packing`] from text that is not the name of one. Its message lists the names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParsePackingError(String);

impl fmt::Display for ParsePackingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = Packing::ALL.iter().map(|it| it.name()).collect();
        write!(f, "{:?} is no format of packed weights; those are {}", self.0, names.join(", "))
    }
}

impl std::error::Error for ParsePackingError {}
