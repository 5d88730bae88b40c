//! The safetensors format: the header's length, a JSON header, then the data with no gaps.

use super::catalog::{Catalog, Item, Metadata, record, with_framework};
use super::contents::Contents;
use super::encoding::{Encoding, READABLE, Stored, write_elements};
use super::entry::{Data, Entry, Header, MAX_AXES};
use super::json;
use super::origin::{Origin, Parsed, Reading, excerpt};
use crate::{ErrorKind, Result};
use std::cmp::Reverse;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

pub(super) const METADATA_KEY: &str = "__metadata__";
/// The format's own limit.
const MAX_HEADER_BYTES: usize = 100_000_000;

pub(super) fn read(origin: &Origin, contents: &Arc<Contents>) -> Reading<Catalog> {
    let place = header_range(contents)?;
    let (start, held) = (place.end, contents.len() - place.end);
    contents.watch(&place)?;
    let text = contents.bytes(place)?;
    let text = str::from_utf8(&text).map_err(|cause| format!("its JSON header is damaged: {cause}"))?;

    let (mut catalog, mut metadata, mut places) = (Catalog::default(), None, Vec::new());
    json::fields(text, "its header", |name, field| -> Reading<()> {
        if name == METADATA_KEY {
            let repeated = |_| Err(format!("its header has the duplicate key `{METADATA_KEY}`").into());
            return metadata.replace(field).map_or(Ok(()), repeated);
        }
        let origin = origin.tensor(&name);
        let (header, range) = parse_tensor(field).map_err(|problem| origin.damaged(problem))?;
        places.push((range.start, range.end, origin.name()));
        // Offsets that are too large for this are refused below.
        let data = Data::Plain(start.saturating_add(range.start)..start.saturating_add(range.end));
        Ok(catalog.add(Entry::new(origin, header, contents, data)?)?)
    })?;

    // In the file's order, so that a truncated file is blamed on the first tensor that it cuts.
    places.sort_unstable();
    let mut used = 0;
    for (start, end, name) in places {
        let problem = if start != used {
            format!("it starts at byte {start}, and the tensor before it ends at {used}")
        } else if end > held {
            format!(
                "the file is truncated: the tensor ends at byte {end} of the data, and the file holds {held}"
            )
        } else {
            used = end;
            continue;
        };
        return Err(origin.tensor(&name).damaged(problem).into());
    }
    if used < held {
        return Err(format!("its tensors take {used} bytes, and it holds {held} bytes of data").into());
    }
    metadata.map(|metadata| catalog.annotate(metadata)).transpose()?;
    Ok(catalog)
}

/// Where the header's text lies.
fn header_range(contents: &Contents) -> Reading<Range<usize>> {
    const START: usize = size_of::<u64>();
    let len = contents.bytes(0..START)?;
    let claimed =
        u64::from_le_bytes(*len.first_chunk().ok_or("the file is truncated: it ends before its header")?);
    let rest = contents.len() - START;
    if claimed > rest as u64 {
        return Err(
            format!("the file is truncated: its header claims {claimed} bytes, and {rest} follow").into()
        );
    }
    if claimed > MAX_HEADER_BYTES as u64 {
        return Err(format!("its header takes {claimed} bytes, and the limit is {MAX_HEADER_BYTES}").into());
    }
    Ok(START..START + claimed as usize)
}

fn parse_tensor(field: &str) -> Parsed<(Header, Range<usize>)> {
    let [code, shape, offsets] =
        json::pick(field, "its entry in the header", ["dtype", "shape", "data_offsets"])?;
    let numbers = |list: Option<&str>, most| json::list(list?, most, |number| number.parse::<usize>().ok());
    let sizes = numbers(shape, MAX_AXES).ok_or_else(|| {
        format!(
            "its `shape` in the header is not a list of at most {MAX_AXES} whole numbers that fit in usize"
        )
    })?;
    let range = match numbers(offsets, 2).as_deref() {
        Some(&[start, end]) if start <= end => start..end,
        _ => return Err("its `data_offsets` in the header are not a start and an end".into()),
    };
    let code = code.and_then(json::string).ok_or("it has no `dtype` in the header")?;
    let encoding = match READABLE.iter().find(|stored| stored.safetensors == code) {
        Some(stored) => Encoding::Readable { stored, big_endian: false },
        None if code == "C64" => Encoding::unsupported("complex numbers (C64)".into()),
        None => Encoding::unsupported(format!("{} elements", excerpt(&code).escape_debug())),
    };
    let header = Header { sizes, encoding, column_major: false };
    match header.bytes()? {
        Some(needed) if needed != range.len() => Err(format!(
            "{code} elements of sizes {:?} take {needed} bytes, and its offsets give {}",
            header.sizes,
            range.len()
        )),
        _ => Ok((header, range)),
    }
}

/// The bytes of data that `item` takes. An expanded tensor can have more than memory does.
pub(super) fn data_bytes(origin: &Origin, item: &Item) -> Result<u64> {
    let bytes = Stored::of(item.array.dtype()).bytes(item.array.dims());
    Ok(bytes.map_err(|problem| origin.tensor(&item.name).error(ErrorKind::Memory, problem))? as u64)
}

/// A file that is ready to be written.
pub(super) struct Prepared<'a> {
    header: String,
    items: Vec<&'a Item>,
}

pub(super) fn prepare<'a>(origin: &Origin, items: &'a [Item], metadata: &Metadata) -> Result<Prepared<'a>> {
    let mut fields = vec![(METADATA_KEY, record(with_framework(metadata), items))];
    // Widest elements first, after a header padded to 8 bytes: then every tensor is aligned, and maps with no copy.
    let mut items: Vec<&Item> = items.iter().collect();
    items.sort_by_key(|item| Reverse(item.array.dtype().size()));
    let mut start = 0u64;
    for item in &items {
        let end = start.saturating_add(data_bytes(origin, item)?);
        let (dtype, shape) = (Stored::of(item.array.dtype()).safetensors, item.array.dims());
        let entry = [
            ("dtype", json::quoted(dtype)),
            ("shape", json::array(shape)),
            ("data_offsets", json::array([start, end])),
        ];
        fields.push((&item.name, json::object(entry)));
        start = end;
    }
    let mut header = json::object(fields);
    header.push_str(&" ".repeat(header.len().next_multiple_of(8) - header.len()));
    if header.len() > MAX_HEADER_BYTES {
        let problem =
            format!("its header would take {} bytes, and the limit is {MAX_HEADER_BYTES}", header.len());
        return Err(origin.error(ErrorKind::Value, problem));
    }
    Ok(Prepared { header, items })
}

impl Prepared<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&(self.header.len() as u64).to_le_bytes())?;
        out.write_all(self.header.as_bytes())?;
        self.items.iter().try_for_each(|item| write_elements(out, &item.array))
    }
}
