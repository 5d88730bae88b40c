//! Writes tensors as several safetensors files and an index.
//!
//! The new shards take names that no file has, and the index is replaced last. So at every moment the index
//! names a whole set: the old one or the new one. Saves to one index take turns, from reading the old index until
//! its shards are removed.

use super::catalog::{Item, Metadata};
use super::contents::Contents;
use super::index::Index;
use super::lock::Turn;
use super::origin::Origin;
use super::{atomic, disk, json, safetensors};
use crate::{ErrorKind, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use tempfile::TempPath;

const INDEX_SUFFIX: &str = ".safetensors.index.json";

pub(super) fn save(origin: &Origin, items: &[Item], metadata: &Metadata, max_bytes: u64) -> Result<()> {
    let given = origin.path();
    let Some(given_stem) = stem_of(given) else {
        let problem = format!("a shard index is named NAME{INDEX_SUFFIX}, with no `:` or `\\` in NAME");
        return Err(origin.error(ErrorKind::Value, problem));
    };
    let failed = |cause| origin.io("save", cause);
    let (_, real) = disk::follow_links(given).map_err(failed)?;
    // A file that is not named as an index is a blob in a store, such as a Hugging Face cache. Other models may
    // share it, so the link is replaced and the blob is left alone.
    let (path, stem) = stem_of(&real).map_or((given, given_stem), |stem| (&real, stem));
    if items.is_empty() {
        return Err(origin.error(ErrorKind::Value, "there are no tensors to put in shards"));
    }
    let sizes = items.iter().map(|item| safetensors::data_bytes(origin, item)).collect::<Result<Vec<_>>>()?;
    let counts = pack(&sizes, max_bytes);
    let _turn = Turn::wait(path.with_file_name(format!(".{stem}.shapewise-lock"))).map_err(failed)?;
    // A reader that comes through a link looks beside the link first, so names must be free in both places.
    let places = BTreeMap::from([(given, given_stem), (path, stem)]);
    let old: BTreeSet<_> = places.iter().flat_map(|(index, stem)| shards_of(index, stem)).collect();
    let is_free = |name: &String| {
        let mut shards = places.keys().map(|index| index.with_file_name(name));
        shards.all(|shard| fs::symlink_metadata(&shard).is_err() && !old.contains(&shard))
    };

    // These are removed again unless the save succeeds.
    let mut written = Vec::new();
    let (mut rest, mut weight_map) = (items, BTreeMap::new());
    for (name, count) in free_names(stem, counts.len(), is_free).into_iter().zip(counts) {
        let held;
        (held, rest) = rest.split_at(count);
        let shard = Origin::file(&path.with_file_name(&name));
        let prepared = safetensors::prepare(&shard, held, metadata)?;
        // Where there are no locks, this refuses one of two saves that have chosen the same name.
        let claimed = File::create_new(shard.path()).and_then(|_| TempPath::try_from_path(shard.path()));
        written.push(claimed.map_err(|cause| shard.io("save", cause))?);
        atomic::save(&shard, &|out| prepared.write(out))?;
        weight_map.extend(held.iter().map(|item| (&*item.name, name.clone())));
    }
    let index = index_text(sizes.iter().sum(), &weight_map);
    atomic::replace(path, &|out| writeln!(out, "{index}")).map_err(failed)?;
    written.iter_mut().for_each(|shard| shard.disable_cleanup(true));
    // The save is complete; a shard that cannot be removed only takes room.
    old.iter().for_each(|shard| drop(fs::remove_file(shard)));
    Ok(())
}

/// An index, laid out with a line for each tensor as Hugging Face's are.
fn index_text(total_size: u64, weight_map: &BTreeMap<&str, String>) -> String {
    let lines =
        weight_map.iter().map(|(name, shard)| format!("    {}: {}", json::quoted(name), json::quoted(shard)));
    format!(
        "{{\n  \"metadata\": {{\n    \"total_size\": {total_size}\n  }},\n  \"weight_map\": {{\n{}\n  }}\n}}",
        Vec::from_iter(lines).join(",\n")
    )
}

/// The NAME in an index's name.
fn stem_of(index: &Path) -> Option<&str> {
    index.file_name()?.to_str()?.strip_suffix(INDEX_SUFFIX).filter(|stem| !stem.contains(['\\', ':']))
}

/// How many tensors go in each shard. One that is larger than the limit has a shard to itself.
fn pack(sizes: &[u64], max_bytes: u64) -> Vec<usize> {
    let (mut counts, mut used) = (Vec::new(), 0u64);
    for &size in sizes {
        used = used.saturating_add(size);
        match counts.last_mut() {
            Some(count) if used <= max_bytes => *count += 1,
            _ => {
                counts.push(1);
                used = size;
            }
        }
    }
    counts
}

/// The usual names, or if one is taken, the same with a number that makes them all free.
fn free_names(stem: &str, count: usize, is_free: impl Fn(&String) -> bool) -> Vec<String> {
    let names = |attempt: u64| {
        let mark = if attempt == 0 { String::new() } else { format!(".{attempt}") };
        (1..=count).map(|i| format!("{stem}-{i:05}-of-{count:05}{mark}.safetensors")).collect::<Vec<_>>()
    };
    (0..).map(names).find(|names| names.iter().all(&is_free)).expect("a folder has finitely many files")
}

/// The shards of the index that is being replaced. Files under other names are not ours to remove.
fn shards_of(index: &Path, stem: &str) -> BTreeSet<PathBuf> {
    let origin = &Origin::file(index);
    let ours = |file: &str| {
        let middle =
            file.strip_prefix(stem).and_then(|rest| rest.strip_prefix('-')?.strip_suffix(".safetensors"));
        let numeric = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        middle
            .and_then(|middle| middle.split_once("-of-"))
            .is_some_and(|(i, count)| numeric(i) && numeric(count))
    };
    let mut names = BTreeSet::new();
    let listed = Contents::open(origin, Contents::read).and_then(|contents| {
        contents.guard(origin, || {
            Index::read(&contents)?.for_each(|_, file| {
                names.extend(ours(&file).then_some(file));
                Ok(())
            })
        })
    });
    listed.map(|()| names.iter().map(|file| index.with_file_name(file)).collect()).unwrap_or_default()
}
