//! Reading and writing .npy, .npz and .safetensors files, and reading GGUF and PyTorch's checkpoints.
//!
//! A format's module turns a file's headers into [`Entry`] values, and checks every claim of a header against the
//! file's length. Nothing is allocated for a tensor until its entry is loaded.

mod any_tensor;
mod archive;
mod atomic;
mod catalog;
mod contents;
mod detect_format;
mod disk;
mod encoding;
mod entry;
mod fit;
mod gguf;
mod index;
mod joint;
mod json;
mod literal;
mod lock;
mod member;
mod npy;
mod npz;
mod origin;
mod panels;
mod pytorch;
mod safetensors;
mod shard_path;
mod shards;
mod single;
mod storage;
mod watched;
mod writer;
mod zip;

pub use any_tensor::AnyTensor;
pub use archive::Archive;
#[cfg(feature = "serde")]
pub(crate) use encoding::little_endian;
pub use entry::Entry;
pub(crate) use fit::WantedAxis;
#[cfg(any(feature = "dlpack", feature = "ndarray", feature = "serde"))]
pub(crate) use fit::axis_order;
pub(crate) use joint::Spread;
pub(crate) use origin::excerpt;
pub use single::{load_npy, load_npy_any, load_npy_cast, load_npy_sized, save_npy};
pub use writer::ArchiveWriter;

/// Replaces a text file atomically.
pub(crate) fn save_text(path: &std::path::Path, text: &str) -> crate::Result<()> {
    atomic::save(&origin::Origin::file(path), &|out| out.write_all(text.as_bytes()))
}
