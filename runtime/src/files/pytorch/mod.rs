//! What `torch.save` writes: a zip archive with a pickle, and a member for each storage that its tensors view.

mod constructors;
mod pickle;

use super::catalog::Catalog;
use super::contents::Contents;
use super::encoding::{Encoding, Stored};
use super::entry::{Data, Entry, Header};
use super::json;
use super::member::Member;
use super::npy::Stream;
use super::origin::{Origin, Parsed, Reading, excerpt};
use super::storage::{Storage, View};
use super::zip::Zip;
use constructors::Described;
use pickle::{Pickle, Value};
use std::collections::BTreeMap;
use std::sync::Arc;

const PICKLE: &str = "/data.pkl";
/// A tensor takes about 150 bytes of it.
const MAX_PICKLE_BYTES: usize = 32 << 20;
const MAX_DEPTH: usize = 64;
/// A pickle may refer to one list many times, so its names and text are bounded: by this multiple of its length,
/// and by the two numbers of bytes.
const MAX_GROWTH: usize = 64;
const GROWTH_BOUNDS: [usize; 2] = [1 << 20, 128 << 20];
/// What a name costs beside its text.
const ENTRY_BYTES: usize = 200;
/// A tensor that repeats its elements may have this many times those that it stores, or else the second number.
const MAX_REPEATS: [usize; 2] = [1 << 10, 1 << 24];

/// The folder of a checkpoint's members, if the archive is one.
pub(super) fn folder(zip: &Zip<'_>) -> Reading<Option<String>> {
    let mut found = None;
    zip.paths(|path| found = found.take().or_else(|| path.strip_suffix(PICKLE).map(str::to_owned)))?;
    Ok(found)
}

pub(super) fn read(
    origin: &Origin,
    contents: &Arc<Contents>,
    zip: &Zip<'_>,
    folder: &str,
) -> Reading<Catalog> {
    let mut members = BTreeMap::new();
    zip.members(origin, |path, member| {
        let Some(name) = path.strip_prefix(folder) else { return Ok(()) };
        match members.insert(name.to_owned(), Arc::new(Storage::new(member))) {
            Some(_) => Err(format!("its zip directory has the duplicate member {:?}", excerpt(path)).into()),
            None => Ok(()),
        }
    })?;
    let whole = |name: &str, most: usize| -> Reading<Option<Vec<u8>>> {
        let Some(storage) = members.get(name) else { return Ok(None) };
        let Member { len, .. } = storage.member;
        if len > most {
            return Err(format!("its `{}` takes {len} bytes, and the limit is {most}", &name[1..]).into());
        }
        storage.check(contents)?;
        storage.member.open(contents).take(len).map(Some)
    };
    let big_endian = match whole("/byteorder", 64)?.as_deref() {
        None | Some(b"little") => false,
        Some(b"big") => true,
        Some(_) => return Err("its `byteorder` is neither little nor big".into()),
    };
    let bytes = whole(PICKLE, MAX_PICKLE_BYTES)?.unwrap_or_default();
    let (pickle, root) = Pickle::parse(&bytes)?;
    let room = (bytes.len() * MAX_GROWTH).clamp(GROWTH_BOUNDS[0], GROWTH_BOUNDS[1]);
    let mut lister =
        Lister { origin, contents, pickle: &pickle, members, big_endian, room, catalog: Catalog::default() };
    lister.list(root, None, 0)?;
    Ok(lister.catalog)
}

/// Names each tensor by the path to it, and makes metadata of all else.
struct Lister<'a> {
    origin: &'a Origin,
    contents: &'a Arc<Contents>,
    pickle: &'a Pickle<'a>,
    members: BTreeMap<String, Arc<Storage>>,
    big_endian: bool,
    /// The bytes that names and text may still take.
    room: usize,
    catalog: Catalog,
}

impl Lister<'_> {
    fn spend(&mut self, bytes: usize, depth: usize) -> Parsed<()> {
        if depth > MAX_DEPTH {
            return Err(format!(
                "its lists and dictionaries nest more than {MAX_DEPTH} deep, or hold themselves"
            ));
        }
        self.room =
            self.room.checked_sub(bytes).ok_or("its pickle repeats its contents too often to be listed")?;
        Ok(())
    }

    fn list(&mut self, value: Value, path: Option<&str>, depth: usize) -> Reading<()> {
        self.spend(ENTRY_BYTES + path.map_or(0, str::len), depth)?;
        let (pickle, origin) =
            (self.pickle, path.map_or_else(|| self.origin.clone(), |path| self.origin.tensor(path)));
        let inside = |key: String| path.map_or_else(|| key.clone(), |path| format!("{path}.{key}"));
        match value {
            Value::Tensor(at) => {
                let (header, data) =
                    self.locate(&pickle.tensors[at]).map_err(|problem| origin.damaged(problem))?;
                Ok(self.catalog.add(Entry::new(origin, header, self.contents, data)?)?)
            }
            Value::Dictionary(at) => pickle.groups[at].as_chunks().0.iter().try_for_each(|&[key, item]| {
                let key = self.text(key, depth)?;
                self.list(item, Some(&inside(key)), depth + 1)
            }),
            Value::List(at) if !self.is_plain(value, depth)? => (pickle.groups[at].iter().enumerate())
                .try_for_each(|(at, &item)| self.list(item, Some(&inside(at.to_string())), depth + 1)),
            _ => {
                let (key, text) = (origin.name().to_string(), self.text(value, depth)?);
                match self.catalog.metadata.insert(key, text) {
                    Some(_) => Err(origin.damaged("it is a duplicate: two values have this name").into()),
                    None => Ok(()),
                }
            }
        }
    }

    /// Whether it holds no tensor and no dictionary.
    fn is_plain(&mut self, value: Value, depth: usize) -> Parsed<bool> {
        self.spend(1, depth)?;
        let Value::List(at) = value else {
            return Ok(!matches!(value, Value::Tensor(_) | Value::Dictionary(_)));
        };
        self.pickle.groups[at].iter().try_fold(true, |all, &item| Ok(all && self.is_plain(item, depth + 1)?))
    }

    /// A string as it is, and any other plain value as JSON.
    fn text(&mut self, value: Value, depth: usize) -> Parsed<String> {
        match self.pickle.text(value) {
            Some(text) => self.spend(text.len(), depth).map(|()| text.into()),
            None => self.json(value, depth),
        }
    }

    fn json(&mut self, value: Value, depth: usize) -> Parsed<String> {
        self.spend(0, depth)?;
        let text = match value {
            Value::None => "null".into(),
            Value::Bool(truth) => truth.to_string(),
            Value::Integer(number) => number.to_string(),
            Value::Float(number) => json::float(number),
            Value::List(at) => {
                let items = self.pickle.groups[at].iter().map(|&item| self.json(item, depth + 1));
                json::array(items.collect::<Parsed<Vec<_>>>()?)
            }
            _ => json::quoted(
                &self
                    .pickle
                    .text(value)
                    .ok_or("its pickle has a storage or a tensor where a plain value belongs")?,
            ),
        };
        self.spend(text.len() + 1, depth).map(|()| text)
    }

    fn locate(&self, tensor: &Described<'_>) -> Parsed<(Header, Data)> {
        let Described { key, element, offset, sizes, strides, is_negated } = tensor;
        let header = |encoding| Header { sizes: sizes.clone(), encoding, column_major: false };
        let stored = match Stored::named(element) {
            Some(_) if *is_negated => {
                let reason = "call `resolve_neg` on it before saving";
                return Ok((
                    header(Encoding::Refused { name: "a negated view".into(), reason }),
                    Data::Plain(0..0),
                ));
            }
            Some(stored) => stored,
            None => {
                return Ok((header(Encoding::unsupported(format!("{element} elements"))), Data::Plain(0..0)));
            }
        };
        let header = header(Encoding::Readable { stored, big_endian: self.big_endian });
        let count = stored.bytes(sizes)? / stored.size;
        let storage = self.members.get(&format!("/data/{key}"));
        let storage =
            storage.ok_or_else(|| format!("its storage {:?} is missing from the archive", excerpt(key)))?;
        if count == 0 {
            return Ok((header, Data::Plain(0..0)));
        }
        let mut steps = sizes.iter().zip(strides).map(|(size, &stride)| (size - 1).saturating_mul(stride));
        let span = steps.by_ref().fold(1, usize::saturating_add);
        let bytes =
            offset.saturating_mul(stored.size)..offset.saturating_add(span).saturating_mul(stored.size);
        if bytes.end > storage.member.len {
            return Err(format!(
                "its sizes {sizes:?}, strides {strides:?} and offset {offset} reach past the {} bytes of its storage",
                storage.member.len
            ));
        }
        if count > span.saturating_mul(MAX_REPEATS[0]).max(MAX_REPEATS[1]) {
            return Err(format!(
                "it repeats {span} elements into {count}, which is over the limit; save it `contiguous`"
            ));
        }
        Ok((header, Data::Viewed(View::new(storage.clone(), bytes, sizes, strides))))
    }
}
