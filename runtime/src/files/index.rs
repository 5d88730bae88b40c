//! Reads a shard index: a JSON file that says which safetensors file or PyTorch checkpoint holds each tensor.

use super::catalog::Catalog;
use super::contents::{Access, Contents};
use super::detect_format::{self, Format};
use super::origin::{Origin, Reading, excerpt};
use super::shard_path::Bounds;
use super::zip::Zip;
use super::{json, pytorch, safetensors};
use crate::{ErrorKind, Result};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry::Vacant;
use std::path::PathBuf;
use std::sync::Arc;

const MAX_INDEX_BYTES: usize = 100_000_000;

/// An index's `weight_map`, kept as text and walked when needed: parsed, it would take many times the memory.
pub(super) struct Index(String);

impl Index {
    pub fn read(contents: &Contents) -> Reading<Self> {
        let len = contents.len();
        if len > MAX_INDEX_BYTES {
            return Err(format!(
                "it takes {len} bytes, and the limit for a shard index is {MAX_INDEX_BYTES}"
            )
            .into());
        }
        let bytes = contents.bytes(0..len)?;
        let (text, _, false) = encoding_rs::UTF_8.decode(&bytes) else {
            return Err("the shard index is neither UTF-8 nor UTF-16 text; save it as UTF-8".into());
        };
        match json::pick(&text, "the shard index", ["weight_map"])? {
            [Some(map)] if map.starts_with('{') => Ok(Self(map.to_owned())),
            _ => Err("it is JSON, but not a shard index: it has no `weight_map` object".into()),
        }
    }

    /// Calls `each` with every tensor's name and its shard's.
    pub fn for_each(&self, mut each: impl FnMut(String, String) -> Result<()>) -> Reading<()> {
        json::fields(&self.0, "its `weight_map`", |name, file| {
            let problem =
                || format!("the shard of {:?} is {}, not a file name", excerpt(&name), excerpt(file));
            let file = json::string(file).ok_or_else(problem)?;
            Ok(each(name, file)?)
        })
    }

    /// Opens every shard, and parses none, so that a save has little time to replace them meanwhile.
    pub fn open_shards(self, origin: &Origin, access: Access) -> Result<OpenShards> {
        let bounds = Bounds::of(origin)?;
        let (mut shards, mut by_spelling) = (Vec::new(), BTreeMap::<String, usize>::new());
        // By where each shard really is, so that one that is spelled in many ways is still read once.
        let mut by_target = BTreeMap::<PathBuf, usize>::new();
        let opened = self.for_each(|_, file| {
            if let Vacant(spelling) = by_spelling.entry(file) {
                let (path, target) = bounds.locate(spelling.key())?;
                let at = *by_target.entry(target).or_insert(shards.len());
                if at == shards.len() {
                    let shard = Origin::file(&path);
                    shards.push((Contents::open(&shard, access)?, shard));
                }
                spelling.insert(at);
            }
            Ok(())
        });
        opened.map_err(|problem| origin.explain(problem))?;
        Ok(OpenShards { index: self, shards, by_spelling })
    }
}

pub(super) struct OpenShards {
    index: Index,
    shards: Vec<(Contents, Origin)>,
    /// For each file name in the index, its place in `shards`.
    by_spelling: BTreeMap<String, usize>,
}

impl OpenShards {
    pub fn read(self, origin: &Origin) -> Result<Catalog> {
        let read = |(contents, shard)| Ok((read_shard(&shard, &Arc::new(contents))?, shard));
        let mut shards = self.shards.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        let mut catalog = Catalog::default();
        let placed = self.index.for_each(|name, file| {
            if catalog.entries.contains_key(&*name) {
                return Err(origin.tensor(&name).damaged("it is a duplicate key in the `weight_map`"));
            }
            let (held, shard) = &mut shards[self.by_spelling[&file]];
            let problem = || format!("{origin} places it in this shard, which does not hold it");
            let entry = held.entries.remove(&*name);
            catalog.add(*entry.ok_or_else(|| shard.tensor(&name).error(ErrorKind::Missing, problem()))?)
        });
        placed.map_err(|problem| origin.explain(problem))?;
        shards.sort_by(|(_, a), (_, b)| a.path().cmp(b.path()));
        shards.iter_mut().for_each(|(held, _)| catalog.metadata.append(&mut held.metadata));
        Ok(catalog)
    }
}

fn read_shard(shard: &Origin, contents: &Arc<Contents>) -> Result<Catalog> {
    contents.guard(shard, || match detect_format::format(contents)? {
        Format::Safetensors => safetensors::read(shard, contents),
        Format::Zip
            if let zip = Zip::open(contents)?
                && let Some(folder) = pytorch::folder(&zip)? =>
        {
            pytorch::read(shard, contents, &zip, &folder)
        }
        other => {
            Err(format!("a shard must be a .safetensors file or a PyTorch checkpoint, and this is {other}")
                .into())
        }
    })
}
