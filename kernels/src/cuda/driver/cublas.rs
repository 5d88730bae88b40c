//! Floating-point products, through cuBLAS.

use std::ffi::{c_int, c_void};
use std::ptr::{from_ref, null_mut, without_provenance_mut};
use std::sync::Mutex;

use cudarc::driver::sys::CUstream;

use super::api::Handle;
use super::library::{Verdict, function_table};
use super::search::{Opened, Search, check_major};
use crate::plan::cuda::{Gemm, Operand};
use crate::{DType, Error, Result};

/// `cublasStatus_t`, which is 0 for success.
type Status = c_int;
/// `cublasHandle_t`.
type Context = *mut c_void;
type Input = *const c_void;
type Output = *mut c_void;

// From the enums of `cublas_api.h` and `library_types.h`.
const MAJOR_VERSION: c_int = 0;
const MATH_DISALLOW_REDUCED_PRECISION_REDUCTION: c_int = 16;
const COMPUTE_32F: c_int = 68;
const COMPUTE_64F: c_int = 70;
const COMPUTE_32F_FAST_TF32: c_int = 77;
const OP_N: c_int = 0;
const OP_T: c_int = 1;
const GEMM_DEFAULT: c_int = -1;
const R_32F: c_int = 0;
const R_64F: c_int = 1;
const R_16F: c_int = 2;
const R_16BF: c_int = 14;

function_table! {
    struct Functions {
        fn cublasGetProperty(c_int, *mut c_int) -> Status;
        fn cublasCreate_v2(*mut Context) -> Status;
        fn cublasSetStream_v2(Context, CUstream) -> Status;
        fn cublasSetMathMode(Context, c_int) -> Status;
        fn cublasSetWorkspace_v2(Context, Output, usize) -> Status;
        fn cublasGemmEx(
            Context, c_int, c_int, c_int, c_int, c_int,
            Input, Input, c_int, c_int, Input, c_int, c_int,
            Input, Output, c_int, c_int,
            c_int, c_int,
        ) -> Status;
        fn cublasGemmStridedBatchedEx(
            Context, c_int, c_int, c_int, c_int, c_int,
            Input, Input, c_int, c_int, i64, Input, c_int, c_int, i64,
            Input, Output, c_int, c_int, i64,
            c_int, c_int, c_int,
        ) -> Status;
    }
}

fn checked(status: Status) -> Result<()> {
    let name = match status {
        0 => return Ok(()),
        1 => "NOT_INITIALIZED",
        3 => "ALLOC_FAILED",
        7 => "INVALID_VALUE",
        8 => "ARCH_MISMATCH",
        13 => "EXECUTION_FAILED",
        14 => "INTERNAL_ERROR",
        15 => "NOT_SUPPORTED",
        other => &other.to_string(),
    };
    Err(Error::Cuda(format!("cuBLAS failed (CUBLAS_STATUS_{name})")))
}

/// A usable copy of the library. It is found apart from NVRTC, so the two may come from different toolkits.
pub(crate) struct Cublas {
    functions: Functions,
    _library: Opened,
}

impl Cublas {
    /// One that the driver can run, on GPUs of this compute capability if one is given.
    pub fn find(architecture: Option<u32>) -> Result<&'static Self> {
        static SEARCH: Search<Cublas> = Search {
            title: "cuBLAS",
            stem: "cublas",
            linked_to: Some("cublasLt"),
            wheel: "cublas",
            windows_suffix: "",
            examine: Cublas::examine,
            chosen: Mutex::new(Vec::new()),
        };
        SEARCH.find(architecture)
    }

    fn examine(opened: Opened, architecture: Option<u32>) -> Verdict<Self> {
        let (functions, mut major) = (Functions::load(&opened.library)?, 0);
        // SAFETY: the library is open, and writes one local. If it fails, the zero is refused.
        unsafe { (functions.cublasGetProperty)(MAJOR_VERSION, &mut major) };
        check_major("cuBLAS", major, &format!("run cuBLAS {major}"))?;
        if let (13.., Some(dropped @ ..75)) = (major, architecture) {
            return Err(format!("cuBLAS {major} has no kernels for this GPU, an sm_{dropped}"));
        }
        Ok(Self { functions, _library: opened })
    }
}

/// A handle, which works on one stream.
pub(crate) struct Blas {
    functions: &'static Functions,
    handle: Handle<c_void>,
}

impl Blas {
    /// The device must be bound to this thread. `workspace` is an address and a size. Without one, cuBLAS uses its own.
    pub fn new(library: &'static Cublas, stream: CUstream, workspace: Option<(u64, usize)>) -> Result<Self> {
        let (functions, mut handle) = (&library.functions, null_mut());
        // SAFETY: the library stays open, and the handle, the stream and the workspace are never destroyed.
        unsafe {
            checked((functions.cublasCreate_v2)(&mut handle))?;
            checked((functions.cublasSetStream_v2)(handle, stream))?;
            // Otherwise a product that cuBLAS splits may add its parts in half precision.
            checked((functions.cublasSetMathMode)(handle, MATH_DISALLOW_REDUCED_PRECISION_REDUCTION))?;
            if let Some((address, bytes)) = workspace {
                checked((functions.cublasSetWorkspace_v2)(handle, pointer(address), bytes))?;
            }
        }
        Ok(Self { functions, handle: Handle(handle) })
    }

    /// The device must be bound to this thread.
    pub fn multiply(&mut self, product: &Product) -> Result<()> {
        let &Product { sizes: [m, k, n], operands: [left, right], batch, compute, .. } = product;
        let (one, zero): (Input, Input) = match compute {
            COMPUTE_64F => (from_ref(&1f64).cast(), from_ref(&0f64).cast()),
            _ => (from_ref(&1f32).cast(), from_ref(&0f32).cast()),
        };
        let [op_a, op_b] = [left, right].map(|of| if of.transposed { OP_T } else { OP_N });
        let ([a, b, out], [type_a, type_b, type_out]) = (product.addresses.map(pointer), product.types);
        let [stride_a, stride_b, stride_out] = product.strides.map(|stride| stride as i64);
        // cuBLAS is column-major, so it sees each matrix transposed, and is asked for outᵀ = bᵀ aᵀ.
        #[rustfmt::skip]
        // SAFETY: the plan keeps each call within the three arrays, and the borrow within one thread.
        let status = unsafe {
            // The plain entry point is the one that PyTorch's `mm` calls, so it chooses among the same kernels.
            if batch == 1 {
                (self.functions.cublasGemmEx)(
                    self.handle.0, op_b, op_a, n, m, k,
                    one, b, type_b, right.leading, a, type_a, left.leading,
                    zero, out, type_out, n,
                    compute, GEMM_DEFAULT,
                )
            } else {
                (self.functions.cublasGemmStridedBatchedEx)(
                    self.handle.0, op_b, op_a, n, m, k,
                    one, b, type_b, right.leading, stride_b, a, type_a, left.leading, stride_a,
                    zero, out, type_out, n, stride_out,
                    batch, compute, GEMM_DEFAULT,
                )
            }
        };
        checked(status)
    }
}

fn pointer(address: u64) -> *mut c_void {
    without_provenance_mut(address as usize)
}

/// The arguments of one call. Lists of three are for the left operand, the right one and the result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Product {
    sizes: [i32; 3],
    operands: [Operand; 2],
    addresses: [u64; 3],
    types: [c_int; 3],
    strides: [usize; 3],
    batch: i32,
    compute: c_int,
}

impl Product {
    /// One of the calls of `gemm`, for `batch` matrices. `tf32` lets it round operands of `f32`.
    pub fn new(gemm: &Gemm, batch: i32, addresses: [u64; 3], dtypes: [DType; 3], tf32: bool) -> Self {
        let compute = match dtypes[0] {
            DType::F64 => COMPUTE_64F,
            DType::F32 if tf32 => COMPUTE_32F_FAST_TF32,
            _ => COMPUTE_32F,
        };
        let &Gemm { sizes, operands, strides, .. } = gemm;
        Self { sizes, operands, addresses, types: dtypes.map(data_type), strides, batch, compute }
    }

    /// Keeps of each address only what cuBLAS chooses a kernel by.
    pub fn with_only_alignments(&self) -> Self {
        Self { addresses: self.addresses.map(|address| address % 256), ..self.clone() }
    }
}

fn data_type(dtype: DType) -> c_int {
    match dtype {
        DType::F16 => R_16F,
        DType::BF16 => R_16BF,
        DType::F32 => R_32F,
        DType::F64 => R_64F,
        other => unreachable!("cuBLAS was given {other}"),
    }
}
