//! Loading and saving a .npy file, which holds one tensor and no names.

use super::any_tensor::AnyTensor;
use super::contents::Contents;
use super::detect_format::{self, Format};
use super::joint::{Joint, Spread};
use super::origin::Origin;
use super::{atomic, npy};
use crate::{AxisNames, Element, Placement, Result, Shape, Tensor};
use shapewise_kernels::Array;
use std::path::Path;
use std::sync::Arc;

/// Loads a NumPy .npy file, and checks its rank, its fixed sizes and its element type. Axes are named by position.
///
/// The tensor owns its elements. [`Archive::map`](crate::Archive::map) reads a .npy file in place.
///
/// ```
/// # use shapewise::prelude::*;
/// # let folder = std::env::temp_dir().join(format!("shapewise-doc-{}", std::process::id()));
/// # std::fs::create_dir_all(&folder)?;
/// # let path = folder.join("x.npy");
/// # save_npy(&path, &arange((B::of(4), F)).cast::<f64>())?;
/// axes! { B, F = 3 }
/// let x: Tensor![B, F; f64] = load_npy(&path)?;
/// assert_eq!(x.len(B), 4);
/// # std::fs::remove_dir_all(folder)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// As [`load_npy_any`], and if the tensor is not of the type asked for.
pub fn load_npy<S: Shape, E: Element>(path: impl AsRef<Path>) -> Result<Tensor<S, E>> {
    load_npy_any(path)?.into_named()
}

/// As [`load_npy`], and also checks the run-time sizes that `shape` gives.
///
/// ```
/// # use shapewise::prelude::*;
/// # let folder = std::env::temp_dir().join(format!("shapewise-doc-{}", std::process::id()));
/// # std::fs::create_dir_all(&folder)?;
/// # let path = folder.join("x.npy");
/// # save_npy(&path, &arange((B::of(4), F)).cast::<f64>())?;
/// axes! { B, F = 3 }
/// let x: Tensor![B, F; f64] = shapewise::load_npy_sized(&path, (B::of(4), F))?;
/// # std::fs::remove_dir_all(folder)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// As [`load_npy`], and if a size differs.
pub fn load_npy_sized<L: AxisNames, E: Element>(
    path: impl AsRef<Path>,
    shape: L,
) -> Result<Tensor<L::NamedShape, E>> {
    load_npy_any(path)?.into_sized(shape)
}

/// As [`load_npy`], but converts the elements to the type asked for, as [`Tensor::cast`] does.
///
/// ```
/// # use shapewise::prelude::*;
/// # let folder = std::env::temp_dir().join(format!("shapewise-doc-{}", std::process::id()));
/// # std::fs::create_dir_all(&folder)?;
/// # let path = folder.join("x.npy");
/// # save_npy(&path, &arange((B::of(4), F)).cast::<f64>())?;
/// axes! { B, F = 3 }
/// let x: Tensor![B, F] = shapewise::load_npy_cast(&path)?; // the file holds f64
/// # std::fs::remove_dir_all(folder)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// As [`load_npy`], but for the element type.
pub fn load_npy_cast<S: Shape, E: Element>(path: impl AsRef<Path>) -> Result<Tensor<S, E>> {
    load_npy_any(path)?.cast::<E>()?.into_named()
}

/// Loads a .npy file of any rank and element type, to be named later.
///
/// ```
/// # use shapewise::prelude::*;
/// # let folder = std::env::temp_dir().join(format!("shapewise-doc-{}", std::process::id()));
/// # std::fs::create_dir_all(&folder)?;
/// # let path = folder.join("x.npy");
/// # save_npy(&path, &arange((B::of(4), F)).cast::<f64>())?;
/// axes! { B, F = 3 }
/// let any = shapewise::load_npy_any(&path)?;
/// assert_eq!(any.sizes(), [4, 3]);
/// let x: Tensor![B, F; f64] = any.into_named()?;
/// # std::fs::remove_dir_all(folder)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If the file cannot be read, is damaged, is shorter or longer than its header says, has more than 8 axes, or
/// holds pickled objects, records, strings or complex numbers.
pub fn load_npy_any(path: impl AsRef<Path>) -> Result<AnyTensor> {
    let origin = Origin::file(path.as_ref());
    let contents = Arc::new(Contents::open(&origin, Contents::read)?);
    AnyTensor::load(&contents.guard(&origin, || match detect_format::format(&contents)? {
        Format::Npy => npy::read(&origin, &contents),
        other => {
            Err(format!("it is not a .npy file, but {other}; `Archive::open` reads the other formats").into())
        }
    })?)
}

/// Saves a tensor of any layout, on any device, as a NumPy .npy file. The save is atomic.
///
/// The format has no place for axis names. [`ArchiveWriter`](crate::ArchiveWriter) records them.
///
/// ```
/// # use shapewise::prelude::*;
/// # let folder = std::env::temp_dir().join(format!("shapewise-doc-{}", std::process::id()));
/// # std::fs::create_dir_all(&folder)?;
/// # let path = folder.join("x.npy");
/// axes! { B, F = 3 }
/// save_npy(&path, &ones((B::of(4), F)))?;
/// # std::fs::remove_dir_all(folder)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If the elements are `bf16`, which NumPy lacks, or the file cannot be written.
#[track_caller]
pub fn save_npy<S: Shape, E: Element, D: Placement>(
    path: impl AsRef<Path>,
    tensor: &Tensor<S, E, D>,
) -> Result<()> {
    let (path, array) = (path.as_ref(), tensor.raw().array());
    let Some(spread) = Spread::of(S::AXES, None) else { return save_array(path, array) };
    let joint = Joint::begin(path)?;
    let whole = joint.gathered("", array, spread)?;
    joint.finish(|| save_array(path, &whole))
}

fn save_array(path: &Path, array: &Array) -> Result<()> {
    let origin = Origin::file(path);
    npy::check_writable(&origin, array)?;
    atomic::save(&origin, &|out| npy::write(out, array))
}
