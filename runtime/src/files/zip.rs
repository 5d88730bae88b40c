//! The directory of a zip archive, as both .npz files and PyTorch's checkpoints are.

use super::catalog::ZIP_SEPARATORS;
use super::contents::Contents;
use super::member::Member;
use super::origin::{Origin, Problem, Reading};
use rawzip::extra_fields::ExtraFieldId;
use rawzip::{CompressionMethod, ZipArchive, ZipFileHeaderRecord, ZipLocator};
use std::borrow::Cow;
use std::io::{self, Read};

pub(super) struct Zip<'a>(ZipArchive<&'a Contents>);

impl<'a> Zip<'a> {
    pub fn open(contents: &'a Contents) -> Reading<Self> {
        let located =
            ZipLocator::new().locate_in_reader(contents, &mut buffer(contents), contents.len() as u64);
        located.map(Self).map_err(|(_, cause)| broken(cause))
    }

    pub fn comment(&self) -> Reading<Vec<u8>> {
        let mut comment = Vec::new();
        self.0.comment().read_to_end(&mut comment)?;
        Ok(comment)
    }

    /// Calls `each` with the path of each file.
    pub fn paths(&self, mut each: impl FnMut(&str)) -> Reading<()> {
        self.records(&mut |path, _| {
            each(path);
            Ok(())
        })
    }

    /// Calls `each` with the path and the place of each file.
    pub fn members(&self, origin: &Origin, mut each: impl FnMut(&str, Member) -> Reading<()>) -> Reading<()> {
        let mut unclaimed = self.0.get_ref().len();
        self.records(&mut |path, record| {
            let origin = || origin.tensor(path.strip_suffix(".npy").unwrap_or(path));
            let member = locate(&self.0, record).map_err(|problem| origin().explain(problem))?;
            // Members that share their bytes would let a file hold any multiple of what deflate allows.
            unclaimed = unclaimed
                .checked_sub(member.range.len())
                .ok_or_else(|| origin().damaged("the members of the zip archive overlap"))?;
            each(path, member)
        })
    }

    fn records(&self, each: &mut dyn FnMut(&str, &ZipFileHeaderRecord) -> Reading<()>) -> Reading<()> {
        let mut buffer = buffer(self.0.get_ref());
        let (mut records, mut listed) = (self.0.entries(&mut buffer), 0);
        while let Some(record) = records.next_entry().map_err(broken)? {
            listed += 1;
            let path = path_of(&record);
            if !path.ends_with(ZIP_SEPARATORS) {
                each(&path, &record)?;
            }
        }
        // Some writers let the 16-bit count wrap, so only a shortfall is damage.
        let claimed = self.0.entries_hint();
        if listed < claimed {
            return Err(format!("the zip directory claims {claimed} members, and holds {listed}").into());
        }
        Ok(())
    }
}

fn buffer(contents: &Contents) -> Vec<u8> {
    vec![0; rawzip::MAX_CENTRAL_DIRECTORY_RECORD_SIZE.min(contents.len()).max(1 << 10)]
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

/// Keeps the kind of an error of the operating system, so that a caller can tell a full disk.
pub(super) fn to_io(cause: rawzip::Error) -> io::Error {
    match cause.kind() {
        rawzip::ErrorKind::IO(inner) => io::Error::new(inner.kind(), cause),
        _ => io::Error::other(cause),
    }
}
