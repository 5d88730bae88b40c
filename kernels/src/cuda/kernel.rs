//! What tells one compiled kernel from another: its file, its types, and the steps fused into it.

use super::driver::nvrtc;
use super::headers::HEADERS;
use super::source::{Fused, width};
use crate::plan::cuda::{Pass, Tiling};
use crate::{DType, Program, Reduce, Reg, Result};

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
    AlongAxis "along_axis",
    ArgReduce "arg_reduce",
    Attention "attention",
    AttentionBackward "attention_backward",
    AttentionMerge "attention_merge",
    AttentionRepair "attention_repair",
    CheckIndices "check_indices",
    Cholesky "cholesky",
    Copy "copy",
    Cumsum "cumsum",
    Decompose "decompose",
    Deposit "deposit",
    Determinant "determinant",
    Fourier "fourier",
    Gather "gather",
    Iota "iota",
    KeptWeights "kept_weights",
    Map "map",
    Matmul "matmul",
    MatrixExp "matrix_exp",
    MendProduct "mend_product",
    MergePairs "merge_pairs",
    MergeRuns "merge_runs",
    Normalize "normalize",
    NormalizeBackward "normalize_backward",
    NormalizeLong "normalize_long",
    PackMask "pack_mask",
    PackedProduct "packed_product",
    PackedValues "packed_values",
    Random "random",
    Reduce "reduce",
    Rotate "rotate",
    RoundGroups "round_groups",
    RunningPositions "running_positions",
    Resize "resize",
    ScatterAdd "scatter_add",
    ScatterPick "scatter_pick",
    ScatterSorted "scatter_sorted",
    Screen "screen",
    SearchSorted "search_sorted",
    Softmax "softmax",
    SoftmaxLong "softmax_long",
    Solve "solve",
    SolveTriangular "solve_triangular",
    SortRuns "sort_runs",
    Transpose "transpose",
}

impl File {
    /// Whether the back end ever builds this file, with nothing fused, from `element` to `output`.
    fn takes(self, element: DType, output: DType) -> bool {
        let is_half = |dtype| matches!(dtype, DType::F16 | DType::BF16);
        if element != output {
            return match self {
                Self::Matmul | Self::MendProduct => is_half(element) && output == DType::F32,
                Self::Softmax | Self::SoftmaxLong => element == DType::F32 && is_half(output),
                _ => false,
            };
        }
        match self {
            Self::AlongAxis | Self::Attention | Self::AttentionBackward | Self::Map | Self::Reduce => false,
            Self::AttentionMerge => element.is_float() && element != DType::F64,
            Self::Deposit | Self::Screen => element == DType::U8,
            Self::AttentionRepair | Self::Rotate => element.is_float(),
            Self::KeptWeights | Self::PackMask => element == DType::Bool,
            Self::Fourier => matches!(element, DType::F32 | DType::F64),
            Self::PackedProduct | Self::PackedValues | Self::RoundGroups => element == DType::F32,
            Self::Resize => element != DType::Bool,
            Self::ArgReduce | Self::SortRuns => true,
            Self::RunningPositions | Self::SearchSorted => true,
            Self::ScatterPick => element != DType::Bool,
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
            Self::Cholesky
            | Self::Decompose
            | Self::Determinant
            | Self::MatrixExp
            | Self::Solve
            | Self::SolveTriangular => element.is_float() && !is_half(element),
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
        Kernel { file: self, element, output, added: Added::Nothing }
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

/// One compiled kernel. Sizes, strides and constants are its arguments, and no part of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub(super) file: File,
    element: DType,
    output: DType,
    added: Added,
}

/// The source that the host adds to a kernel's file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Added {
    Nothing,
    Fused(Fused),
    Tiling(Tiling),
    /// The name of an operation, and the body of its `row`.
    Row(&'static str, &'static str),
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
        Self::fused_many(program, inputs, reduce, output, &[(program.steps().len() - 1) as Reg], &[])
    }

    /// As [`fused`](Self::fused) for the steps in `results`, which may be several only if they are summed. The kernel
    /// also writes each of the `stored` steps to a row-major array of its own.
    pub fn fused_many(
        program: &Program,
        inputs: Vec<DType>,
        reduce: Option<Reduce>,
        output: DType,
        results: &[Reg],
        stored: &[Reg],
    ) -> Self {
        let file = if reduce.is_some() { File::Reduce } else { File::Map };
        let added = Added::Fused(Fused::new(program, inputs, reduce, results, stored));
        Self { file, element: output, output, added }
    }

    /// The kernel of a [`RowKernel`](crate::RowKernel) with this name and body.
    pub fn along_axis(element: DType, name: &'static str, body: &'static str) -> Self {
        Self { file: File::AlongAxis, element, output: element, added: Added::Row(name, body) }
    }

    /// One pass of fused attention.
    pub fn attention(element: DType, tiling: Tiling) -> Self {
        let file = if tiling.pass == Pass::Forward { File::Attention } else { File::AttentionBackward };
        Self { file, element, output: element, added: Added::Tiling(tiling) }
    }

    /// How many elements a thread takes at a time.
    pub(super) fn width(&self) -> usize {
        if let Added::Fused(fused) = &self.added { fused.width() } else { width(self.element) }
    }

    /// The shared memory that a launch must give each block, beside what the kernel declares.
    pub(super) fn shared_bytes(&self, architecture: u32) -> usize {
        if self.file.reads_twice() {
            return KEPT_BYTES[usize::from(architecture >= 80)];
        }
        if let Added::Tiling(tiling) = self.added { tiling.shared_bytes() } else { 0 }
    }

    /// The CUDA C++ that is compiled.
    pub fn source(&self) -> String {
        let Self { file, element, output, added } = self;
        let before = match added {
            Added::Fused(fused) => fused.to_string(),
            Added::Tiling(tiling) => tiling.to_string(),
            _ if file.reads_twice() => {
                let [older, newer] = KEPT_BYTES;
                format!("constexpr int SHARED_BYTES = __CUDA_ARCH__ >= 800 ? {newer} : {older};\n")
            }
            _ => String::new(),
        };
        let after = match added {
            Added::Row(name, body) => format!("ROW {{\n#line 1 {name:?}\n{body}\n}}\n"),
            _ => String::new(),
        };
        format!(
            "#include \"elements.cuh\"\nusing T = {element};\nusing Out = {output};\n{before}#line 1 \"{}.cu\"\n{}{after}",
            file.name(),
            file.text(),
        )
    }

    /// A cubin for a compute capability, such as 90 for `sm_90`. It needs NVRTC, and no GPU.
    pub fn compile(&self, architecture: u32) -> Result<Vec<u8>> {
        nvrtc::compile(self.file.name(), &self.source(), HEADERS, architecture)
    }
}
