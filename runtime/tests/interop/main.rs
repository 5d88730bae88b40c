//! Tensors to and from bytes, slices and other libraries. `.ci/checks/features` turns the features on, and
//! `examples/python` tests `pyo3` against NumPy and PyTorch.

mod bytes;
#[cfg(feature = "dlpack")]
mod dlpack;
#[cfg(all(feature = "dlpack", feature = "cuda"))]
mod dlpack_cuda;
#[cfg(feature = "dlpack")]
mod lender;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "serde")]
mod serde;

use shapewise::ErrorKind;
use shapewise::prelude::*;

axes! { N, M, Row = 2, Col = 3 }

#[track_caller]
fn assert_refused<T>(result: shapewise::Result<T>, kind: ErrorKind, words: &[&str]) {
    let Err(error) = result else { panic!("it was accepted") };
    assert_eq!(error.kind(), kind, "{error}");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "{error:?} lacks one of {words:?}");
}
