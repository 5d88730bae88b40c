//! Files: against what NumPy, PyTorch and safetensors wrote (`make_fixtures.py`), and against damaged input.

mod changing;
mod damaged;
mod gguf;
mod json;
mod memory;
mod mutated;
mod pytorch;
mod reading;
mod release;
mod shards;
mod support;
mod writing;
mod zipped;
