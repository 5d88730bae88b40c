//! A file of named tensors, in any format that can be read.

use super::any_tensor::AnyTensor;
use super::catalog::Catalog;
use super::contents::{Access, Contents};
use super::detect_format::{self, Format};
use super::entry::Entry;
use super::index::Index;
use super::origin::{Origin, excerpt};
use super::zip::Zip;
use super::{WantedAxis, disk, gguf, npy, npz, pytorch, safetensors};
use crate::{Axis, AxisNames, Element, ErrorKind, Packed, Result, Shape, Tensor};
use memmap2::Mmap;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// How often opening starts again because a save has replaced the shard index meanwhile.
const MOST_ATTEMPTS: usize = 100;

/// An open file of named tensors: .safetensors, a shard index, GGUF, a checkpoint from `torch.save`, .npz, or a .npy
/// with its one tensor.
///
/// Opening reads and checks the headers. Tensors load on request, on the CPU, and outlive the archive.
///
/// ```
/// # use shapewise::prelude::*;
/// # let folder = std::env::temp_dir().join(format!("shapewise-doc-{}", std::process::id()));
/// # std::fs::create_dir_all(&folder)?;
/// # let path = folder.join("model.safetensors");
/// # ArchiveWriter::new().add("fc.weight", &arange((Out, In::of(3)))).save(&path)?;
/// axes! { Out = 2, In }
/// let file = Archive::open(&path)?;
/// for entry in file.entries() {
///     println!("{}: {:?}", entry.name(), entry.sizes());
/// }
/// let w: Tensor![Out, In] = file.get("fc.weight")?;
/// assert_eq!(w.len(In), 3);
/// # std::fs::remove_dir_all(folder)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Large files
///
/// A file under 16 MiB is read whole as it opens. A larger one stays open, and each tensor is read from it straight
/// into a buffer of its own. Either way, nothing that happens to the file afterwards can reach a loaded tensor.
///
/// If a large file is written into or cut short while the archive is open, loading from it is an error, as far as its
/// time stamps and samples of its contents show the change. If it is renamed, removed, or saved over by this crate,
/// the archive goes on reading the old file.
///
/// A process keeps at most 128 large files or shards open, and they count towards its limit on open files. Any more
/// are opened again for each read, so loading from one of those is an error once it is renamed, removed or saved over.
///
/// To read tensors in place, with no copy, see [`map`](Self::map).
#[derive(Clone)]
pub struct Archive {
    origin: Origin,
    catalog: Catalog,
}

impl Archive {
    /// Opens a file. Its contents tell the format, not its name.
    ///
    /// # Errors
    ///
    /// If the file or one of its shards cannot be read, is truncated or damaged, or is in another format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path.as_ref(), Contents::read)
    }

    /// As [`open`](Self::open), but maps the file, or each shard, into memory, and tensors read it in place.
    ///
    /// Loading then copies nothing, and processes share the pages. A tensor is still copied if it is compressed,
    /// `bool`, widened, byte-swapped or not aligned. Writing to a tensor copies it first, and never changes the file.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// # ArchiveWriter::new().add("bias", &arange(Out)).save(&path)?;
    /// axes! { Out = 2 }
    /// // SAFETY: only this program knows of the file, and it does not write into it.
    /// let file = unsafe { Archive::map(&path)? };
    /// let bias: Tensor![Out] = file.get("bias")?;
    /// assert_eq!(bias.to_vec(), [0.0, 1.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Safety
    ///
    /// No program may write into the file or its shards, or shorten them, while the archive lives, or any tensor
    /// that came from it. That includes views, and the weights of a module that was loaded from it. Otherwise their
    /// values change, or the process is killed. `cp` and `numpy.save` over the same path both write into the file.
    ///
    /// Removing the file is safe, and so is renaming another over it, which is how this crate saves.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open), and if the file cannot be mapped.
    #[allow(unsafe_code)]
    pub unsafe fn map(path: impl AsRef<Path>) -> Result<Self> {
        // SAFETY: the caller promises that the files do not change while the maps live.
        Self::open_with(path.as_ref(), |file, _| Ok(Contents::Mapped(unsafe { Mmap::map(file)? }.into())))
    }

    /// Opens a file that is already in memory, such as a `Vec<u8>` or `include_bytes!(..).as_slice()`.
    ///
    /// The tensor of a .npy file is called `bytes`.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open), and for a shard index, which needs its folder.
    pub fn from_bytes(bytes: impl Into<Cow<'static, [u8]>>) -> Result<Self> {
        let origin = Origin::file(Path::new("bytes"));
        match read(&origin, Contents::Held(Arc::new(bytes.into())))? {
            Found::Tensors(catalog) => Ok(Self { origin, catalog }),
            Found::Index(_) => Err(origin.damaged("a shard index needs its folder; use `Archive::open`")),
        }
    }

    fn open_with(path: &Path, access: Access) -> Result<Self> {
        let origin = Origin::file(path);
        let failed = |cause| origin.io("read", cause);
        for _ in 0..MOST_ATTEMPTS {
            let file = disk::open(path).map_err(failed)?;
            let index = match read(&origin, access(&file, path).map_err(failed)?)? {
                Found::Tensors(catalog) => return Ok(Self { origin, catalog }),
                Found::Index(index) => index,
            };
            // A save removes the old shards after it has replaced the index, and the next may use their names. So
            // the shards are this index's own only if it is still in place once they are all open.
            let shards = index.open_shards(&origin, access);
            if disk::is_replaced(&file, path).map_err(failed)? {
                continue;
            }
            match shards.and_then(|shards| shards.read(&origin)) {
                Ok(catalog) => return Ok(Self { origin, catalog }),
                Err(_) if disk::is_replaced(&file, path).map_err(failed)? => {}
                Err(error) => return Err(error),
            }
        }
        Err(origin
            .error(ErrorKind::Io, "cannot read: saves keep replacing it before its shards can be opened"))
    }

    /// Lists the tensors, sorted by name. Those that cannot be loaded are listed too.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = &Entry> + DoubleEndedIterator {
        self.catalog.entries.values().map(|entry| &**entry)
    }

    /// Describes one tensor, if it is there.
    ///
    /// If all the arrays of a .npz are in one folder, as a zip tool leaves them, a name may leave that folder out, here
    /// and wherever a tensor is loaded.
    #[must_use]
    pub fn entry(&self, name: &str) -> Option<&Entry> {
        let find = |start| self.catalog.entries.get(&*format!("{start}{name}"));
        self.catalog.optional_starts().find_map(find).map(|entry| &**entry)
    }

    /// Whether there is a tensor of this name.
    #[must_use]
    pub fn contains(&self, name: &str) -> bool {
        self.entry(name).is_some()
    }

    /// The text that the file's author stored with it, without the keys that a save adds of its own.
    ///
    /// For GGUF it is the file's metadata, and for a PyTorch checkpoint each value that is no tensor, under the path to
    /// it. A string stands as it is, and any other value as JSON, so `"30".parse()` gives a number.
    #[must_use]
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.catalog.metadata
    }

    /// Moves the [`metadata`](Self::metadata) out, and leaves none. A GGUF file's has a whole vocabulary, which need not
    /// stay in memory beside the weights.
    pub fn take_metadata(&mut self) -> BTreeMap<String, String> {
        std::mem::take(&mut self.catalog.metadata)
    }

    /// Loads a tensor, and checks its rank, its fixed sizes and its element type.
    ///
    /// If the file records axis names, they must be those asked for, and are put in that order, as a view.
    /// Otherwise the names are given by position.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # let folder = std::env::temp_dir().join(format!("shapewise-doc-{}", std::process::id()));
    /// # std::fs::create_dir_all(&folder)?;
    /// # let path = folder.join("model.safetensors");
    /// # ArchiveWriter::new().add("fc.weight", &arange((Out, In::of(3)))).save(&path)?;
    /// axes! { Out = 2, In, Hidden }
    /// let file = Archive::open(&path)?; // "fc.weight" was saved as [Out, In]
    /// let w: Tensor![In, Out] = file.get("fc.weight")?;
    /// assert_eq!(w.to_vec(), [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
    /// assert!(file.get::<(Out, Hidden), f32>("fc.weight").is_err());
    /// # std::fs::remove_dir_all(folder)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`get_any`](Self::get_any), and if the tensor is not of the type asked for. The message names the file
    /// and the tensor, and says what was expected and found.
    pub fn get<S: Shape, E: Element>(&self, name: &str) -> Result<Tensor<S, E>> {
        self.get_any(name)?.into_named()
    }

    /// As [`get`](Self::get), and also checks the run-time sizes that `shape` gives.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # let folder = std::env::temp_dir().join(format!("shapewise-doc-{}", std::process::id()));
    /// # std::fs::create_dir_all(&folder)?;
    /// # let path = folder.join("model.safetensors");
    /// # ArchiveWriter::new().add("fc.weight", &arange((Out, In::of(3)))).save(&path)?;
    /// axes! { Out = 2, In }
    /// let file = Archive::open(&path)?;
    /// let w: Tensor![Out, In] = file.get_sized("fc.weight", (Out, In::of(3)))?;
    /// assert!(file.get_sized::<_, f32>("fc.weight", (Out, In::of(4))).is_err());
    /// # std::fs::remove_dir_all(folder)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`get`](Self::get), and if a size differs.
    pub fn get_sized<L: AxisNames, E: Element>(
        &self,
        name: &str,
        shape: L,
    ) -> Result<Tensor<L::NamedShape, E>> {
        self.get_any(name)?.into_sized(shape)
    }

    /// As [`get`](Self::get), but converts the elements to the type asked for, as [`Tensor::cast`] does.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # let folder = std::env::temp_dir().join(format!("shapewise-doc-{}", std::process::id()));
    /// # std::fs::create_dir_all(&folder)?;
    /// # let path = folder.join("model.safetensors");
    /// # ArchiveWriter::new().add("fc.weight", &arange((Out, In::of(3)))).save(&path)?;
    /// axes! { Out = 2, In }
    /// let w: Tensor![Out, In; f64] = Archive::open(&path)?.get_cast("fc.weight")?; // saved as f32
    /// assert_eq!(w.sum(In).to_vec(), [3.0, 12.0]);
    /// # std::fs::remove_dir_all(folder)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`get`](Self::get), but for the element type.
    pub fn get_cast<S: Shape, E: Element>(&self, name: &str) -> Result<Tensor<S, E>> {
        self.get_any(name)?.cast::<E>()?.into_named()
    }

    /// Loads a matrix for products over `In`, in the file's own format, with no more memory than it takes there.
    ///
    /// Its axes are matched as [`get`](Self::get) matches them. Eight-bit floats are packed as `bf16`, and `f64` as `f32`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("model.safetensors");
    /// # ArchiveWriter::new().add("fc.weight", &arange((Out, In)).cast::<bf16>()).save(&path)?;
    /// axes! { Out = 2, In = 3 }
    /// let w: Packed<Out, In> = Archive::open(&path)?.get_packed("fc.weight")?; // saved as bf16
    /// assert_eq!(w.packing(), Packing::BF16);
    /// assert_eq!(tensor!(ones(In).dot(w, In)).to_vec(), [3.0, 12.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`get`](Self::get), and if it holds no floats, or is quantised along its other axis.
    pub fn get_packed<Out: Axis, In: Axis>(&self, name: &str) -> Result<Packed<Out, In>> {
        self.find(name)?.load_packed(&WantedAxis::declared(<(Out, In)>::AXES), false).map(Packed::of)
    }

    /// Loads a tensor of any rank and element type, to be named later. A quantised one is expanded to `f32`.
    ///
    /// # Errors
    ///
    /// If the tensor is missing or damaged, has more than 8 axes, or has elements that are not numbers or `bool`.
    pub fn get_any(&self, name: &str) -> Result<AnyTensor> {
        AnyTensor::load(self.find(name)?)
    }

    fn find(&self, name: &str) -> Result<&Entry> {
        self.entry(name)
            .ok_or_else(|| self.origin.tensor(name).error(ErrorKind::Missing, self.explain_missing(name)))
    }

    /// The file's path, for messages.
    pub(crate) fn path(&self) -> &Path {
        self.origin.path()
    }

    /// The names that lead to an entry: its own, and shorter ones if a zip tool has put the entries in a folder.
    pub(crate) fn names_of<'a>(&'a self, entry: &'a Entry) -> impl Iterator<Item = &'a str> {
        self.catalog.optional_starts().filter_map(|start| entry.name().strip_prefix(start))
    }

    fn explain_missing(&self, name: &str) -> String {
        const SHOWN: usize = 3;
        // A wrong prefix and a wrong ending are the usual slips, so the nearest name shares most at its two ends.
        let shared = |other: &&str| {
            let start = name.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
            start + name.bytes().rev().zip(other.bytes().rev()).take_while(|(a, b)| a == b).count()
        };
        let mut names: Vec<&str> = self.entries().map(Entry::name).collect();
        names.sort_by_key(|other| std::cmp::Reverse(shared(other)));
        let shown: Vec<String> =
            names.iter().take(SHOWN).map(|name| format!("`{}`", excerpt(name).escape_debug())).collect();
        match names.len() {
            0 => "it is missing; the file holds no tensors".into(),
            1..=SHOWN => format!("it is missing; the file holds {}", shown.join(", ")),
            count => {
                format!("it is missing; the nearest of the file's {count} names are {}", shown.join(", "))
            }
        }
    }
}

enum Found {
    Tensors(Catalog),
    Index(Index),
}

fn read(origin: &Origin, contents: Contents) -> Result<Found> {
    let contents = &Arc::new(contents);
    contents.guard(origin, || {
        Ok(match detect_format::format(contents)? {
            Format::Npy => {
                let mut catalog = Catalog::default();
                catalog.add(npy::read(origin, contents)?)?;
                Found::Tensors(catalog)
            }
            Format::Zip => {
                let zip = Zip::open(contents)?;
                Found::Tensors(match pytorch::folder(&zip)? {
                    Some(folder) => pytorch::read(origin, contents, &zip, &folder)?,
                    None => npz::read(origin, contents, &zip)?,
                })
            }
            Format::Gguf => Found::Tensors(gguf::read(origin, contents)?),
            Format::Safetensors => Found::Tensors(safetensors::read(origin, contents)?),
            Format::ShardIndex => Found::Index(Index::read(contents)?),
        })
    })
}

impl fmt::Debug for Archive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Archive")
            .field("path", &self.path())
            .field("entries", &self.entries().collect::<Vec<_>>())
            .field("metadata", self.metadata())
            .finish()
    }
}
