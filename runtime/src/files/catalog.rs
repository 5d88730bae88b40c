//! What a file of several tensors holds, and how axis names are recorded beside the user's metadata.

use super::encoding::Encoding;
use super::entry::Entry;
use super::json;
use super::origin::{Parsed, Reading, excerpt};
use crate::Result;
use shapewise_kernels::{Array, Packing};
use std::collections::BTreeMap;
use std::sync::Arc;

pub(super) const RESERVED_PREFIX: &str = "shapewise.";
const VERSION_KEY: &str = "shapewise.format";
const AXES_KEY: &str = "shapewise.axes";
const VERSION: &str = "1";
/// The version of a file that has quantised matrices, which a reader of the first would take for bytes.
const QUANTIZED_VERSION: &str = "2";
const QUANTIZED_KEY: &str = "shapewise.quantized";
/// Names the key that a save added for other programs, so that it does not come back as the user's.
const ADDED_KEY: &str = "shapewise.added";
/// Hugging Face's loaders refuse metadata that does not name a framework. Our layers are laid out as PyTorch's.
const FRAMEWORK_KEY: &str = "format";
const FRAMEWORK: &str = "pt";

/// The format asks for `/`, and some tools on Windows write `\`.
pub(super) const ZIP_SEPARATORS: [char; 2] = ['/', '\\'];

pub(super) type Metadata = BTreeMap<String, String>;

/// A file that has been read.
#[derive(Clone, Default)]
pub(super) struct Catalog {
    /// Boxed, since about half of a map's slots are empty.
    pub entries: BTreeMap<Arc<str>, Box<Entry>>,
    pub metadata: Metadata,
    /// The path, with its last separator, of the folder that holds all the arrays of a .npz. A zip tool may have
    /// added it, or only its outer folders.
    pub folder: String,
}

/// A tensor that is to be written.
#[derive(Clone)]
pub(super) struct Item {
    pub name: String,
    pub array: Array,
    pub axis_names: Option<Vec<String>>,
    /// The format of the blocks, if the array has the bytes of a quantised matrix's rows.
    pub quantized: Option<Packing>,
}

impl Catalog {
    /// Each start of a name that may be left out, from nothing to the whole [`folder`](Self::folder).
    pub fn optional_starts(&self) -> impl Iterator<Item = &str> {
        let ends = self.folder.match_indices(ZIP_SEPARATORS).map(|(at, _)| at + 1);
        [0].into_iter().chain(ends).map(|end| &self.folder[..end])
    }

    pub fn add(&mut self, entry: Entry) -> Result<()> {
        match self.entries.insert(entry.name.clone(), entry.into()) {
            Some(earlier) => Err(earlier.origin.damaged("it is a duplicate: two tensors have this name")),
            None => Ok(()),
        }
    }

    /// Takes a file's metadata as JSON, once its entries are there: our keys name their axes, and the rest is the user's.
    pub fn annotate(&mut self, metadata: &str) -> Reading<()> {
        self.metadata = parse_metadata(metadata)?;
        match self.metadata.remove(VERSION_KEY).as_deref() {
            None => return Ok(()),
            Some(VERSION) => {}
            Some(QUANTIZED_VERSION) if let Some(formats) = self.metadata.remove(QUANTIZED_KEY) => {
                self.mark_quantized(&formats)?
            }
            Some(other) => {
                let other = excerpt(other);
                return Err(format!(
                    "it is in shapewise format {other:?}, and this version reads format {VERSION}, and format \
                     {QUANTIZED_VERSION} with its `{QUANTIZED_KEY}`; update shapewise"
                )
                .into());
            }
        }
        let added = self.metadata.remove(ADDED_KEY).is_some_and(|key| key == FRAMEWORK_KEY);
        if added && self.metadata.get(FRAMEWORK_KEY).is_some_and(|value| value == FRAMEWORK) {
            self.metadata.remove(FRAMEWORK_KEY);
        }
        let Some(axes) = self.metadata.remove(AXES_KEY) else { return Ok(()) };
        json::fields(&axes, &format!("the metadata `{AXES_KEY}`"), |tensor, names| {
            // Another tool may have dropped a tensor and kept the metadata.
            let Some(entry) = self.entries.get_mut(&*tensor) else { return Ok(()) };
            let rank = entry.sizes().len();
            let problem = match json::list(names, rank, json::string) {
                _ if entry.axis_names.is_some() => format!("it is a duplicate key in `{AXES_KEY}`"),
                Some(names) if names.len() == rank => {
                    entry.axis_names = Some(names);
                    return Ok(());
                }
                _ => format!("its recorded axes {} do not fit its sizes {:?}", excerpt(names), entry.sizes()),
            };
            Err(entry.origin.damaged(problem).into())
        })
    }

    /// Turns the matrices of bytes that the metadata names into matrices of blocks.
    fn mark_quantized(&mut self, formats: &str) -> Reading<()> {
        json::fields(formats, &format!("the metadata `{QUANTIZED_KEY}`"), |tensor, format| {
            let Some(entry) = self.entries.get_mut(&*tensor) else { return Ok(()) };
            let packing = json::string(format)
                .and_then(|name| name.parse().ok())
                .filter(|it: &Packing| it.is_quantized());
            let is_bytes = entry.stored_type() == "u8" && entry.is_row_major();
            let problem = match (packing, &mut *entry.header.sizes) {
                (Some(packing), [_, len]) if is_bytes && len.is_multiple_of(packing.block_bytes()) => {
                    *len = (*len / packing.block_bytes()).saturating_mul(packing.block_len());
                    entry.header.encoding = Encoding::Blocks(packing);
                    let Err(problem) = entry.header.bytes() else { return Ok(()) };
                    problem
                }
                (Some(packing), _) => {
                    format!("it is recorded as {packing}, but is no matrix of whole blocks of that")
                }
                (None, _) => {
                    format!("it is quantised as {}, which this version does not read", excerpt(format))
                }
            };
            Err(entry.origin.damaged(problem).into())
        })
    }
}

fn parse_metadata(text: &str) -> Parsed<Metadata> {
    // A map that is filled key by key is left half empty, and `append` packs it. So keys go in by batches.
    let (mut packed, mut batch) = (Metadata::new(), Metadata::new());
    if text != "null" {
        json::fields(text, "its metadata", |key, value| {
            if packed.contains_key(&key) || batch.contains_key(&key) {
                return Err(format!("its metadata has the duplicate key {:?}", excerpt(&key)));
            }
            let value = json::string(value)
                .ok_or_else(|| format!("the metadata {:?} is not a string", excerpt(&key)))?;
            batch.insert(key, value);
            if batch.len() > packed.len() / 4 {
                packed.append(&mut batch);
            }
            Ok(())
        })?;
    }
    packed.append(&mut batch);
    Ok(packed)
}

/// The user's metadata and the framework, unless the user has given that key a value.
pub(super) fn with_framework(user: &Metadata) -> Metadata {
    let mut metadata = user.clone();
    if !user.contains_key(FRAMEWORK_KEY) {
        metadata.extend([(FRAMEWORK_KEY.into(), FRAMEWORK.into()), (ADDED_KEY.into(), FRAMEWORK_KEY.into())]);
    }
    metadata
}

/// The metadata of a file that holds `items`, as JSON: the user's, the format version and the axis names.
pub(super) fn record(mut metadata: Metadata, items: &[Item]) -> String {
    let axes = json::object(items.iter().filter_map(|item| {
        let names = item.axis_names.as_ref()?.iter().map(|name| json::quoted(name));
        Some((&*item.name, json::array(names)))
    }));
    metadata.extend([(VERSION_KEY.to_owned(), VERSION.to_owned()), (AXES_KEY.to_owned(), axes)]);
    let mut quantized =
        items.iter().filter_map(|item| Some((&*item.name, json::quoted(item.quantized?.name())))).peekable();
    if quantized.peek().is_some() {
        metadata.insert(VERSION_KEY.to_owned(), QUANTIZED_VERSION.to_owned());
        metadata.insert(QUANTIZED_KEY.to_owned(), json::object(quantized));
    }
    json::object(metadata.iter().map(|(key, value)| (&**key, json::quoted(value))))
}
