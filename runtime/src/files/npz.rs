//! NumPy's .npz format: a zip archive of .npy files. Our metadata is the archive's comment, which NumPy ignores.

use super::catalog::{Catalog, Item, Metadata, ZIP_SEPARATORS, record};
use super::contents::Contents;
use super::detect_format::PYTORCH_ZIP;
use super::encoding::Encoding;
use super::entry::{Data, Entry, Header};
use super::member::{Deflater, Member};
use super::npy::{self, Stream};
use super::origin::{Origin, Problem, Reading};
use crate::{ErrorKind, Result};
use rawzip::extra_fields::ExtraFieldId;
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveWriter, ZipFileHeaderRecord, ZipLocator};
use std::borrow::Cow;
use std::io::{self, Read, Write};
use std::sync::Arc;

/// Tells our comment from one that a zip tool wrote.
const COMMENT_PREFIX: &str = "shapewise ";
const MAX_COMMENT_BYTES: usize = 65_535;

pub(super) fn read(origin: &Origin, contents: &Arc<Contents>) -> Reading<Catalog> {
    let mut buffer = vec![0; rawzip::MAX_CENTRAL_DIRECTORY_RECORD_SIZE.min(contents.len()).max(1 << 10)];
    let located = ZipLocator::new().locate_in_reader(&**contents, &mut buffer, contents.len() as u64);
    let zip = located.map_err(|(_, cause)| broken(cause))?;
    let (mut catalog, mut records) = (Catalog::default(), zip.entries(&mut buffer));
    let (mut listed, mut unclaimed) = (0, contents.len());
    while let Some(record) = records.next_entry().map_err(broken)? {
        listed += 1;
        let path = path_of(&record);
        if path.ends_with("/data.pkl") {
            return Err(PYTORCH_ZIP.into());
        }
        if path.ends_with(ZIP_SEPARATORS) {
            continue;
        }
        let origin = origin.tensor(path.strip_suffix(".npy").unwrap_or(&path));
        let member = locate(&zip, &record).map_err(|problem| origin.explain(problem))?;
        // Members that share their bytes would let a file hold any multiple of what deflate allows.
        unclaimed = unclaimed
            .checked_sub(member.range.len())
            .ok_or_else(|| origin.damaged("the members of the zip archive overlap"))?;
        if let Some((header, data)) =
            describe(contents, member, &path).map_err(|problem| origin.explain(problem))?
        {
            catalog.add(Entry::new(origin, header, contents, data)?)?;
        }
    }
    // Some writers let the 16-bit count wrap, so only a shortfall is damage.
    if listed < zip.entries_hint() {
        let claimed = zip.entries_hint();
        return Err(format!("the zip directory claims {claimed} members, and holds {listed}").into());
    }

    let mut comment = Vec::new();
    zip.comment().read_to_end(&mut comment)?;
    if let Some(json) = comment.strip_prefix(COMMENT_PREFIX.as_bytes()) {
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

fn broken(cause: rawzip::Error) -> Problem {
    match cause.kind() {
        rawzip::ErrorKind::IO(inner) if inner.kind() != io::ErrorKind::UnexpectedEof => to_io(cause).into(),
        _ => format!("the zip archive is truncated or damaged: {cause}").into(),
    }
}

/// The format says that a name is in code page 437, unless a flag or an extra field says UTF-8. macOS writes UTF-8
/// and says nothing, so the bytes decide, not the flag.
fn path_of(record: &ZipFileHeaderRecord) -> String {
    let raw = record.file_path();
    let raw: &[u8] = raw.as_ref();
    // The field holds its version, the checksum of the name that it stands for, and the name in UTF-8.
    let unicode = record.extra_fields().find_map(|field| match field {
        (ExtraFieldId::INFO_ZIP_UNICODE_PATH, [1, rest @ ..]) => {
            rest.strip_prefix(&rawzip::crc32(raw).to_le_bytes())
        }
        _ => None,
    });
    let bytes = unicode.filter(|name| !name.is_empty()).unwrap_or(raw);
    str::from_utf8(bytes).map_or_else(|_| yore::code_pages::CP437.decode(bytes), Cow::from).into_owned()
}

/// Whether this is how macOS and Windows name what they add to a folder: attributes, icon positions and thumbnails.
fn is_clutter(path: &str) -> bool {
    let name = path.rsplit(ZIP_SEPARATORS).next().unwrap_or(path);
    name.starts_with("._")
        || [".DS_Store", "Icon\r", "Thumbs.db", "desktop.ini"].contains(&name)
        || path.split(ZIP_SEPARATORS).any(|part| part == "__MACOSX")
}

fn locate(zip: &ZipArchive<&Contents>, record: &ZipFileHeaderRecord) -> Reading<Member> {
    let deflated = match record.compression_method() {
        CompressionMethod::STORE => false,
        CompressionMethod::DEFLATE => true,
        other => return Err(format!("it is compressed by method {other}; only deflate can be read").into()),
    };
    if record.flags().is_encrypted() {
        return Err("it is encrypted".into());
    }
    let (start, end) = zip.get_entry(record.wayfinder()).map_err(broken)?.compressed_data_range();
    let held = zip.get_ref().len();
    if end > held as u64 {
        return Err(
            format!("it is truncated or damaged: it ends at byte {end}, and the file holds {held}").into()
        );
    }
    let len = usize::try_from(record.uncompressed_size_hint()).map_err(|_| "its length overflows usize")?;
    let member = Member { range: start as usize..end as usize, deflated, len, checksum: record.crc32() };
    member.check_len()?;
    Ok(member)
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

/// Keeps the kind of an error of the operating system, so that a caller can tell a full disk.
fn to_io(cause: rawzip::Error) -> io::Error {
    match cause.kind() {
        rawzip::ErrorKind::IO(inner) => io::Error::new(inner.kind(), cause),
        _ => io::Error::other(cause),
    }
}
