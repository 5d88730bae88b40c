//! What tells one compiled kernel from another: its file, its types, and the steps fused into it.

use super::driver::nvrtc;
use super::source::Fused;
use crate::plan::cuda::{Pass, Tiling};
use crate::{DType, Program, Reduce, Result};

macro_rules! headers {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../cuda/", $name)))),*] };
}

/// The name and text of each file that a kernel may include.
pub(super) const HEADERS: &[(&str, &str)] = headers![
    "attention.cuh",
    "attention_care.cuh",
    "denominator.cuh",
    "tensor_cores.cuh",
    "tiles.cuh",
    "elements.cuh",
    "operations.cuh",
    "pack.cuh",
    "walk.cuh",
    "team.cuh",
    "rows.cuh",
    "parts.cuh",
    "two_reads.cuh",
    "softmax.cuh",
    "normalize.cuh",
    "sort.cuh"
];

/// The bytes of a long row that a block keeps in shared memory, before `sm_80` and from it on. More would leave
/// too little of the first-level cache for the loads that are in flight.
const KEPT_BYTES: [usize; 2] = [32 << 10, 64 << 10];

macro_rules! files {
    ($($File:ident $name:literal,)*) => {
        /// A file in `cuda/`, which holds the kernel of the same name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(super) enum File {
            $($File,)*
        }

        impl File {
            const ALL: &[Self] = &[$(Self::$File),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$File => $name,)*
                }
            }

            fn text(self) -> &'static str {
                match self {
                    $(Self::$File => include_str!(concat!("../../cuda/", $name, ".cu")),)*
                }
            }
        }
    };
}

files! {
    ArgReduce "arg_reduce",
    Attention "attention",
    AttentionBackward "attention_backward",
    AttentionMerge "attention_merge",
    AttentionRepair "attention_repair",
    CheckIndices "check_indices",
    Cholesky "cholesky",
    Copy "copy",
    Cumsum "cumsum",
    Deposit "deposit",
    Gather "gather",
    Iota "iota",
    Map "map",
    Matmul "matmul",
    MendProduct "mend_product",
    MergePairs "merge_pairs",
    MergeRuns "merge_runs",
    Normalize "normalize",
    NormalizeBackward "normalize_backward",
    NormalizeLong "normalize_long",
    PackMask "pack_mask",
    Random "random",
    Reduce "reduce",
    ScatterAdd "scatter_add",
    ScatterSorted "scatter_sorted",
    Screen "screen",
    Softmax "softmax",
    SoftmaxLong "softmax_long",
    Solve "solve",
    SortRuns "sort_runs",
    Transpose "transpose",
}

impl File {
    /// Whether the back end ever builds this file, with nothing fused, from `element` to `output`.
    fn takes(self, element: DType, output: DType) -> bool {
        let is_half = |dtype| matches!(dtype, DType::F16 | DType::BF16);
        if element != output {
            return match self {
                Self::Matmul => is_half(element) && output == DType::F32,
                Self::Softmax | Self::SoftmaxLong => element == DType::F32 && is_half(output),
                _ => false,
            };
        }
        match self {
            Self::Attention | Self::AttentionBackward | Self::Map | Self::Reduce => false,
            Self::AttentionMerge => element.is_float() && element != DType::F64,
            Self::Deposit | Self::Screen => element == DType::U8,
            Self::AttentionRepair => element.is_float(),
            Self::PackMask => element == DType::Bool,
            Self::ArgReduce | Self::SortRuns => true,
            Self::Copy | Self::Gather | Self::Transpose => element == same_size(element),
            Self::CheckIndices | Self::Iota => element == DType::I64,
            Self::MergePairs | Self::MergeRuns => matches!(element, DType::I32 | DType::I64),
            Self::Cumsum | Self::Matmul | Self::ScatterAdd | Self::ScatterSorted => element != DType::Bool,
            Self::MendProduct
            | Self::Normalize
            | Self::NormalizeBackward
            | Self::NormalizeLong
            | Self::Random
            | Self::Softmax
            | Self::SoftmaxLong => element.is_float(),
            Self::Cholesky | Self::Solve => element.is_float() && !is_half(element),
        }
    }

    /// Whether it includes `two_reads.cuh`.
    fn reads_twice(self) -> bool {
        matches!(self, Self::NormalizeLong | Self::SoftmaxLong)
    }

    /// This kernel for elements of one type.
    pub fn of(self, element: DType) -> Kernel {
        self.converting(element, element)
    }

    pub fn converting(self, element: DType, output: DType) -> Kernel {
        assert!(self.takes(element, output), "`Kernel::fixed` lacks {self:?} from {element} to {output}");
        Kernel { file: self, element, output, fused: None, tiling: None }
    }
}

/// Kernels that only move elements are shared by all types of one size.
pub(super) fn same_size(dtype: DType) -> DType {
    match dtype.size() {
        1 => DType::U8,
        2 => DType::F16,
        4 => DType::I32,
        _ => DType::I64,
    }
}

/// How many elements make a 16-byte access: `WIDTH` in `pack.cuh`.
pub(super) fn width(dtype: DType) -> usize {
    16 / dtype.size()
}

/// One compiled kernel. Sizes, strides and constants are its arguments, and no part of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub(super) file: File,
    element: DType,
    output: DType,
    fused: Option<Fused>,
    tiling: Option<Tiling>,
}

impl Kernel {
    /// Every kernel that holds no fused program.
    pub fn fixed() -> impl Iterator<Item = Self> {
        let pairs = || DType::ALL.into_iter().flat_map(|from| DType::ALL.map(|to| (from, to)));
        File::ALL.iter().flat_map(move |file| {
            pairs().filter(|&(from, to)| file.takes(from, to)).map(|(from, to)| file.converting(from, to))
        })
    }

    /// The kernel that runs a checked `program` on inputs of these types, and stores or folds the results.
    pub fn fused(program: &Program, inputs: Vec<DType>, reduce: Option<Reduce>, output: DType) -> Self {
        let file = if reduce.is_some() { File::Reduce } else { File::Map };
        Self { file, element: output, output, fused: Some(Fused::new(program, inputs, reduce)), tiling: None }
    }

    /// One pass of fused attention.
    pub fn attention(element: DType, tiling: Tiling) -> Self {
        let file = if tiling.pass == Pass::Forward { File::Attention } else { File::AttentionBackward };
        Self { file, element, output: element, fused: None, tiling: Some(tiling) }
    }

    /// How many elements a thread takes at a time.
    pub(super) fn width(&self) -> usize {
        self.fused.as_ref().map_or(width(self.element), Fused::width)
    }

    /// The shared memory that a launch must give each block, beside what the kernel declares.
    pub(super) fn shared_bytes(&self, architecture: u32) -> usize {
        if self.file.reads_twice() {
            return KEPT_BYTES[usize::from(architecture >= 80)];
        }
        self.tiling.map_or(0, Tiling::shared_bytes)
    }

    /// The CUDA C++ that is compiled.
    pub fn source(&self) -> String {
        let Self { file, element, output, fused, tiling } = self;
        let constants = if file.reads_twice() {
            let [older, newer] = KEPT_BYTES;
            format!("constexpr int SHARED_BYTES = __CUDA_ARCH__ >= 800 ? {newer} : {older};\n")
        } else {
            tiling.as_ref().map(Tiling::to_string).unwrap_or_default()
        };
        let program = fused.as_ref().map(Fused::to_string).unwrap_or_default();
        format!(
            "#include \"elements.cuh\"\nusing T = {element};\nusing Out = {output};\n{constants}{program}#line 1 \"{}.cu\"\n{}",
            file.name(),
            file.text(),
        )
    }

    /// A cubin for a compute capability, such as 90 for `sm_90`. It needs NVRTC, and no GPU.
    pub fn compile(&self, architecture: u32) -> Result<Vec<u8>> {
        nvrtc::compile(self.file.name(), &self.source(), HEADERS, architecture)
    }
}
