//! NumPy's .npz format: a zip archive of .npy files. Our metadata is the archive's comment, which NumPy ignores.

use super::catalog::{Catalog, Item, Metadata, ZIP_SEPARATORS, record};
use super::contents::Contents;
use super::encoding::Encoding;
use super::entry::{Data, Entry, Header};
use super::member::{Deflater, Member};
use super::npy::{self, Stream};
use super::origin::{Origin, Reading};
use super::zip::{Zip, to_io};
use crate::{ErrorKind, Result};
use rawzip::{CompressionMethod, ZipArchiveWriter};
use std::io::{self, Write};
use std::sync::Arc;

/// Tells our comment from one that a zip tool wrote.
const COMMENT_PREFIX: &str = "shapewise ";
const MAX_COMMENT_BYTES: usize = 65_535;

pub(super) fn read(origin: &Origin, contents: &Arc<Contents>, zip: &Zip<'_>) -> Reading<Catalog> {
    let mut catalog = Catalog::default();
    zip.members(origin, |path, member| {
        let origin = origin.tensor(path.strip_suffix(".npy").unwrap_or(path));
        if let Some((header, data)) =
            describe(contents, member, path).map_err(|problem| origin.explain(problem))?
        {
            catalog.add(Entry::new(origin, header, contents, data)?)?;
        }
        Ok(())
    })?;
    if let Some(json) = zip.comment()?.strip_prefix(COMMENT_PREFIX.as_bytes()) {
        let json = str::from_utf8(json)
            .map_err(|cause| format!("the metadata in its zip comment is damaged: {cause}"))?;
        catalog.annotate(json)?;
    } else {
        // No folder of a file that we wrote is a zip tool's. Of another, nothing tells: few tools list folders.
        catalog.folder = common_folder(&catalog).into();
    }
    Ok(catalog)
}

/// The innermost folder that holds all the arrays, with its separator, or else nothing.
fn common_folder(catalog: &Catalog) -> &str {
    let arrays = catalog.entries.values().filter(|entry| matches!(entry.data, Data::Zipped { .. }));
    // The names are sorted, so all of them share what the first and the last do.
    let mut names = arrays.map(|entry| entry.name());
    let first = names.next().unwrap_or_default();
    let last = names.next_back().unwrap_or(first);
    let mut folders = first.rmatch_indices(ZIP_SEPARATORS).map(|(at, _)| &first[..=at]);
    folders.find(|folder| last.starts_with(folder)).unwrap_or_default()
}

/// Whether this is how macOS and Windows name what they add to a folder: attributes, icon positions and thumbnails.
fn is_clutter(path: &str) -> bool {
    let name = path.rsplit(ZIP_SEPARATORS).next().unwrap_or(path);
    name.starts_with("._")
        || [".DS_Store", "Icon\r", "Thumbs.db", "desktop.ini"].contains(&name)
        || path.split(ZIP_SEPARATORS).any(|part| part == "__MACOSX")
}

/// What a member holds, or `None` if it is clutter. An array is never clutter, whatever its name.
fn describe(file: &Contents, member: Member, path: &str) -> Reading<Option<(Header, Data)>> {
    let (clutter, named_npy) = (is_clutter(path), path.ends_with(".npy"));
    if clutter || !named_npy {
        let start = member.open(file).take(npy::MAGIC.len())?;
        if start != npy::MAGIC {
            let (name, reason) = match start[..] {
                _ if clutter => return Ok(None),
                [b'P', b'K', 3, 4, ..] => ("another zip archive", "unzip the outer one first"),
                _ => ("a file of another kind", "only .npy members load"),
            };
            let encoding = Encoding::Refused { name: name.into(), reason };
            return Ok(Some((Header { sizes: [].into(), encoding, column_major: false }, Data::Plain(0..0))));
        }
    }
    let (header, skip) = npy::describe(&mut member.open(file))?;
    Ok(Some((header, Data::Zipped { member, skip })))
}

/// Refuses what the format cannot express, and returns the archive's comment.
pub(super) fn prepare(origin: &Origin, items: &[Item], metadata: &Metadata) -> Result<String> {
    for item in items {
        let origin = origin.tensor(&item.name);
        npy::check_writable(&origin, &item.array)?;
        // Zip tools rewrite such names, so the tensor would come back under another, or unpack elsewhere.
        let odd = |part: &str| matches!(part, "" | "." | "..") || part.contains(['\\', ':', '\0']);
        if item.name.split('/').any(odd) {
            let problem = "a .npz name must be a plain relative path; rename it, or save a .safetensors file";
            return Err(origin.error(ErrorKind::Value, problem));
        }
    }
    let comment = format!("{COMMENT_PREFIX}{}", record(metadata.clone(), items));
    if comment.len() > MAX_COMMENT_BYTES {
        let problem = format!(
            "the metadata and axis names take {} bytes, and a .npz file has room for {MAX_COMMENT_BYTES}; \
             save a .safetensors file",
            comment.len()
        );
        return Err(origin.error(ErrorKind::Value, problem));
    }
    Ok(comment)
}

pub(super) fn write(out: &mut dyn Write, items: &[Item], comment: &str, compressed: bool) -> io::Result<()> {
    let mut zip = ZipArchiveWriter::new(out);
    zip.set_comment(comment);
    let method = if compressed { CompressionMethod::DEFLATE } else { CompressionMethod::STORE };
    for item in items {
        let path = format!("{}.npy", item.name);
        let (mut entry, config) =
            zip.new_file(path.as_str()).compression_method(method).start().map_err(to_io)?;
        let mut deflater = None;
        let sink: &mut dyn Write =
            if compressed { deflater.insert(Deflater::new(&mut entry)) } else { &mut entry };
        let mut counted = config.wrap(sink);
        npy::write(&mut counted, &item.array)?;
        let (_, descriptor) = counted.finish().map_err(to_io)?;
        deflater.map_or(Ok(()), Deflater::finish)?;
        entry.finish(descriptor).map_err(to_io)?;
    }
    zip.finish().map(drop).map_err(to_io)
}
