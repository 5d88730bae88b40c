//! Collects named tensors, and saves them in one file or in shards.

use super::any_tensor::AnyTensor;
use super::catalog::{Item, Metadata, RESERVED_PREFIX};
use super::joint::{Joint, Spread};
use super::origin::Origin;
use super::{atomic, npz, safetensors, shards};
use crate::ops::packed::op::Matrix;
use crate::{Axis, Element, ErrorKind, Packed, Placement, Result, Shape, Tensor};
use shapewise_kernels::{Array, PackedMatrix, processes};
use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

/// Collects named tensors, and saves them with their axis names as .safetensors, .npz or shards.
///
/// Every save is atomic: after a failure, a full disk or a kill, the old file is still whole.
///
/// A tensor with a sharded axis is saved whole. Every process must then call `save`, and the first one writes the file.
///
/// ```
/// # use shapewise::prelude::*;
/// # let folder = std::env::temp_dir().join(format!("shapewise-doc-{}", std::process::id()));
/// # std::fs::create_dir_all(&folder)?;
/// # let path = folder.join("model.safetensors");
/// axes! { Out = 2, In = 3 }
/// ArchiveWriter::new()
///     .add("fc.weight", &ones((Out, In)))
///     .add("fc.bias", &zeros(Out))
///     .set_metadata("epoch", "12")
///     .save(&path)?;
///
/// let file = Archive::open(&path)?;
/// assert_eq!(file.entry("fc.weight").unwrap().axis_names().unwrap(), ["Out", "In"]);
/// assert_eq!(file.metadata()["epoch"], "12");
/// # std::fs::remove_dir_all(folder)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct ArchiveWriter {
    /// With the sizes of those whose array has the panels of a packed matrix.
    items: Vec<(Item, Option<[usize; 2]>)>,
    metadata: Metadata,
    /// The items of which this process has only a part, by position.
    parts: Vec<(usize, Spread)>,
    /// Whether the processes save it together even with no such item.
    is_joint: bool,
}

impl ArchiveWriter {
    /// A writer with no tensors.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tensor of any layout, on any device. It is shared, not copied, until the save.
    pub fn add<S: Shape, E: Element, D: Placement>(
        &mut self,
        name: impl Into<String>,
        tensor: &Tensor<S, E, D>,
    ) -> &mut Self {
        let axis_names = S::AXES.iter().map(|axis| axis.unsharded().to_string()).collect();
        self.add_part(name.into(), tensor.raw().array().clone(), axis_names, Spread::of(S::AXES, None))
    }

    /// Adds packed weights. Floats are saved as an ordinary tensor of their type, and a quantised matrix as its blocks.
    pub fn add_packed<Out: Axis, In: Axis>(
        &mut self,
        name: impl Into<String>,
        weights: &Packed<Out, In>,
    ) -> &mut Self {
        let axis_names = <(Out, In)>::AXES.iter().map(ToString::to_string).collect();
        self.add_panels(name.into(), weights.matrix(), axis_names)
    }

    pub(crate) fn add_panels(&mut self, name: String, matrix: &Matrix, axis_names: Vec<String>) -> &mut Self {
        let (array, quantized) =
            (matrix.raw.array().clone(), matrix.packing().filter(|it| it.is_quantized()));
        self.items.push((Item { name, array, axis_names: Some(axis_names), quantized }, Some(matrix.sizes)));
        self
    }

    /// Adds a tensor from another file as it is, with its axis names if it has any.
    pub fn add_any(&mut self, name: impl Into<String>, tensor: &AnyTensor) -> &mut Self {
        let (array, axis_names) = tensor.clone().into_parts();
        self.add_array(name.into(), array, axis_names)
    }

    pub(crate) fn add_part(
        &mut self,
        name: String,
        array: Array,
        axis_names: Vec<String>,
        spread: Option<Spread>,
    ) -> &mut Self {
        self.parts.extend(spread.map(|spread| (self.items.len(), spread)));
        self.add_array(name, array, Some(axis_names))
    }

    /// Lets the processes save the file once between them, if they have worked together.
    pub(crate) fn share(&mut self) {
        self.is_joint = processes::traffic()[0] > 0;
    }

    /// Runs `save` on whole tensors: here, or on the first process for all of them.
    #[track_caller]
    fn whole(&self, path: &Path, save: impl FnOnce(&Self, &Path) -> Result<()>) -> Result<()> {
        if self.parts.is_empty() && !self.is_joint {
            return save(self, path);
        }
        let (joint, mut whole) = (Joint::begin(path)?, self.clone());
        for &(at, spread) in &self.parts {
            let item = &mut whole.items[at].0;
            item.array = joint.gathered(&item.name, &item.array, spread)?;
        }
        joint.finish(|| save(&whole, path))
    }

    fn add_array(&mut self, name: String, array: Array, axis_names: Option<Vec<String>>) -> &mut Self {
        self.items.push((Item { name, array, axis_names, quantized: None }, None));
        self
    }

    /// Stores text with the file, for [`Archive::metadata`](crate::Archive::metadata). A key that is set again
    /// takes the new value. Keys that start with `shapewise.` are reserved.
    ///
    /// A safetensors file also gets `"format": "pt"`, for Hugging Face's loaders, unless you set `format` yourself.
    pub fn set_metadata(&mut self, key: impl Into<String>, value: impl Into<String>) -> &mut Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Saves one file, in the format that its name ends with: `.safetensors` or `.npz`.
    ///
    /// # Errors
    ///
    /// If the name has another ending, two tensors have one name, a name or key is reserved, a `bf16` tensor is
    /// to go in a .npz, or the file cannot be written.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.whole(path.as_ref(), Self::save_plain)
    }

    fn save_plain(&self, path: &Path) -> Result<()> {
        let origin = self.check(path)?;
        if ends_with(&origin, "safetensors") {
            let items = self.as_stored(&origin)?;
            let prepared = safetensors::prepare(&origin, &items, &self.metadata)?;
            atomic::save(&origin, &|out| prepared.write(out))
        } else if ends_with(&origin, "npz") {
            self.save_npz(&origin, false)
        } else {
            Err(origin
                .error(ErrorKind::Value, "the name must end in .safetensors or .npz, to choose the format"))
        }
    }

    /// Saves a deflated .npz, as `numpy.savez_compressed` does.
    ///
    /// # Errors
    ///
    /// As [`save`](Self::save), and if the name does not end in `.npz`.
    #[track_caller]
    pub fn save_compressed(&self, path: impl AsRef<Path>) -> Result<()> {
        self.whole(path.as_ref(), Self::save_deflated)
    }

    fn save_deflated(&self, path: &Path) -> Result<()> {
        let origin = self.check(path)?;
        if !ends_with(&origin, "npz") {
            return Err(
                origin.error(ErrorKind::Value, "the name must end in .npz: no other format is compressed")
            );
        }
        self.save_npz(&origin, true)
    }

    /// Saves safetensors shards with at most `max_shard_bytes` of data each, beside an index whose name ends in
    /// `.safetensors.index.json`. A larger tensor has a shard to itself.
    ///
    /// The shards of an earlier save under this name are removed once the new index is in place. Saves to one
    /// index take turns, among threads and processes: this one waits until any other has ended.
    ///
    /// If the path is a symbolic link to an index, that index and its shards are replaced where they really are. If it
    /// leads to a file that is not named as an index, such as a blob in a Hugging Face cache, the link is replaced.
    ///
    /// # Errors
    ///
    /// As [`save`](Self::save), and if there are no tensors.
    #[track_caller]
    pub fn save_sharded(&self, index_path: impl AsRef<Path>, max_shard_bytes: u64) -> Result<()> {
        self.whole(index_path.as_ref(), |whole, path| {
            let origin = whole.check(path)?;
            shards::save(&origin, &whole.as_stored(&origin)?, &whole.metadata, max_shard_bytes)
        })
    }

    fn save_npz(&self, origin: &Origin, compressed: bool) -> Result<()> {
        let items = self.as_stored(origin)?;
        let comment = npz::prepare(origin, &items, &self.metadata)?;
        atomic::save(origin, &|out| npz::write(out, &items, &comment, compressed))
    }

    /// The items, with each packed matrix's rows in a file's order.
    fn as_stored(&self, origin: &Origin) -> Result<Vec<Item>> {
        let stored = |(item, sizes): &(Item, Option<[usize; 2]>)| {
            let Some(packed) = sizes.and_then(|sizes| PackedMatrix::new(&item.array, sizes)) else {
                return Ok(item.clone());
            };
            let array = packed.to_rows().map_err(|cause| origin.tensor(&item.name).kernel(cause))?;
            Ok(Item { array, ..item.clone() })
        };
        self.items.iter().map(stored).collect()
    }

    fn check(&self, path: &Path) -> Result<Origin> {
        let origin = Origin::file(path);
        let mut seen = BTreeSet::new();
        for (Item { name, .. }, _) in &self.items {
            if name == safetensors::METADATA_KEY {
                return Err(origin.tensor(name).error(ErrorKind::Value, "this name is reserved"));
            }
            if !seen.insert(name) {
                return Err(origin.tensor(name).error(ErrorKind::Value, "two tensors have this name"));
            }
        }
        match self.metadata.keys().find(|key| key.starts_with(RESERVED_PREFIX)) {
            Some(key) => Err(origin.error(ErrorKind::Value, format!("the metadata key `{key}` is reserved"))),
            None => Ok(origin),
        }
    }
}

fn ends_with(origin: &Origin, extension: &str) -> bool {
    origin.path().extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

impl fmt::Debug for ArchiveWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> = self.items.iter().map(|(item, _)| &*item.name).collect();
        f.debug_struct("ArchiveWriter").field("tensors", &names).field("metadata", &self.metadata).finish()
    }
}
