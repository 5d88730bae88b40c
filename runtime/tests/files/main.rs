//! Files: against what NumPy, PyTorch and safetensors wrote (`make_fixtures.py`), and against damaged input.

mod changing;
mod damaged;
mod json;
mod memory;
mod mutated;
#[cfg(feature = "ndarray")]
mod ndarray;
mod reading;
mod shards;
mod support;
mod writing;
mod zipped;
