//! GGUF, the format of llama.cpp: typed metadata, a list of tensors, and then their data, all little-endian.

use super::catalog::Catalog;
use super::contents::Contents;
use super::encoding::{Encoding, Stored};
use super::entry::{Data, Entry, Header};
use super::json;
use super::origin::{Origin, Reading, excerpt};
use rawzip::RangeReader;
use shapewise_kernels::{MAX_RANK, Packing};
use std::fmt::Write;
use std::io::{BufReader, Read};
use std::sync::Arc;

pub(super) const MAGIC: &[u8] = b"GGUF";
/// The largest vocabularies take about a tenth of this.
const MAX_HEADER_BYTES: usize = 100_000_000;
/// Arrays may hold arrays.
const MAX_DEPTH: usize = 16;
const ALIGNMENT_KEY: &str = "general.alignment";
const USUAL_ALIGNMENT: usize = 32;

/// The types of tensors, by their numbers. Those without a name are no longer used.
#[rustfmt::skip]
const TYPES: [&str; 42] = [
    "f32", "f16", "Q4_0", "Q4_1", "", "", "Q5_0", "Q5_1", "Q8_0", "Q8_1", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "Q8_K",
    "IQ2_XXS", "IQ2_XS", "IQ3_XXS", "IQ1_S", "IQ4_NL", "IQ3_S", "IQ2_S", "IQ4_XS", "i8", "i16", "i32", "i64", "f64",
    "IQ1_M", "bf16", "", "", "", "TQ1_0", "TQ2_0", "", "", "", "MXFP4", "NVFP4", "Q1_0",
];

/// The types of metadata that are not numbers.
const BOOL: u32 = 7;
const STRING: u32 = 8;
const ARRAY: u32 = 9;
/// For each type of metadata: the fewest bytes that it takes, and room for its text and a comma in an array.
const WIDTHS: [(usize, usize); 13] = [
    (1, 4),
    (1, 5),
    (2, 6),
    (2, 7),
    (4, 8),
    (4, 8),
    (4, 12),
    (1, 6),
    (8, 8),
    (12, 3),
    (8, 8),
    (8, 8),
    (8, 16),
];

pub(super) fn read(origin: &Origin, contents: &Arc<Contents>) -> Reading<Catalog> {
    let mut header = Cursor::new(contents, MAGIC.len());
    match header.word()? {
        2 | 3 => {}
        version if (1..=3).contains(&version.swap_bytes()) => {
            return Err("it is a big-endian GGUF file; only little-endian ones can be read".into());
        }
        version => {
            return Err(format!("it is in GGUF version {version}; versions 2 and 3 can be read").into());
        }
    }
    // Neither a tensor's description nor a key with its value can take fewer bytes.
    let (tensors, keys) = (header.count(24, "tensors")?, header.count(13, "metadata keys")?);

    let mut catalog = Catalog::default();
    for _ in 0..keys {
        let (key, mut text) = (header.string()?, String::new());
        match header.word()? {
            STRING => text = header.string()?,
            kind => header.json(kind, &mut text, 0)?,
        }
        text.shrink_to_fit();
        if catalog.metadata.contains_key(&key) {
            return Err(format!("its metadata has the duplicate key {:?}", excerpt(&key)).into());
        }
        catalog.metadata.insert(key, text);
    }
    let alignment = catalog.metadata.get(ALIGNMENT_KEY).map_or(Ok(USUAL_ALIGNMENT), |text| {
        let number = text.parse::<u32>().ok().filter(|number| number.is_power_of_two());
        number
            .map(|it| it as usize)
            .ok_or_else(|| format!("its `{ALIGNMENT_KEY}` is {}, which is no power of two", excerpt(text)))
    })?;

    // The data starts after the list, so that is read twice, which takes less memory than to keep it.
    let mut list = Cursor::new(contents, header.at);
    (0..tensors).try_for_each(|_| header.tensor(origin).map(drop))?;
    contents.watch(&(0..header.at))?;
    let (start, mut places) = (header.at.next_multiple_of(alignment), Vec::new());
    for _ in 0..tensors {
        let (offset, origin, header) = list.tensor(origin)?;
        let mut range = 0..0;
        if let Some(len @ 1..) = header.bytes().map_err(|problem| origin.damaged(problem))? {
            // Offsets that are too large for this are refused below.
            range = start.saturating_add(offset)..start.saturating_add(offset).saturating_add(len);
            places.push((offset, range.end, origin.name()));
        }
        catalog.add(Entry::new(origin, header, contents, Data::Plain(range))?)?;
    }

    // In the file's order, so that a truncated file is blamed on the first tensor that it cuts.
    places.sort_unstable();
    let mut used = 0;
    for (offset, end, name) in places {
        let problem = if !offset.is_multiple_of(alignment) {
            format!("it starts at byte {offset} of the data, which is no multiple of {alignment}")
        } else if offset < used {
            format!("it starts at byte {offset} of the data, and the tensor before it ends at {used}")
        } else if end > contents.len() {
            format!(
                "the file is truncated: the tensor ends at byte {end}, and the file holds {}",
                contents.len()
            )
        } else {
            used = end - start;
            continue;
        };
        return Err(origin.tensor(&name).damaged(problem).into());
    }
    Ok(catalog)
}

/// Reads the header from first to last.
struct Cursor<'a> {
    input: BufReader<RangeReader<&'a Contents>>,
    at: usize,
    len: usize,
}

impl<'a> Cursor<'a> {
    fn new(contents: &'a Contents, at: usize) -> Self {
        let len = contents.len();
        Self { input: BufReader::new(RangeReader::new(contents, at as u64..len as u64)), at, len }
    }

    /// Refuses to go this much further, if that is past the end or the limit.
    fn require(&self, bytes: usize, what: impl FnOnce() -> String) -> Reading<()> {
        if bytes > self.len - self.at {
            let (what, len) = (what(), self.len);
            return Err(
                format!("the GGUF file is truncated or damaged: its {len} bytes end before {what}").into()
            );
        }
        if self.at + bytes > MAX_HEADER_BYTES {
            return Err(
                format!("its GGUF header takes more than the limit of {MAX_HEADER_BYTES} bytes").into()
            );
        }
        Ok(())
    }

    fn fill(&mut self, out: &mut [u8]) -> Reading<()> {
        self.require(out.len(), || "its header does".into())?;
        self.at += out.len();
        Ok(self.input.read_exact(out)?)
    }

    fn bytes<const N: usize>(&mut self) -> Reading<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }

    fn word(&mut self) -> Reading<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn size(&mut self) -> Reading<usize> {
        Ok(usize::try_from(u64::from_le_bytes(self.bytes()?)).unwrap_or(usize::MAX))
    }

    /// A number of things that follow, and take at least `each` bytes.
    fn count(&mut self, each: usize, things: &str) -> Reading<usize> {
        let count = self.size()?;
        self.require(count.saturating_mul(each), || format!("the {count} {things} that its header claims"))?;
        Ok(count)
    }

    /// The format asks for UTF-8, but some vocabularies have parts of characters, and the rest of those files is sound.
    fn string(&mut self) -> Reading<String> {
        let mut bytes = vec![0; self.count(1, "bytes of text")?];
        self.fill(&mut bytes)?;
        Ok(String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()))
    }

    /// Appends a value of the metadata, as JSON.
    fn json(&mut self, kind: u32, out: &mut String, depth: usize) -> Reading<()> {
        macro_rules! number {
            ($type:ty) => {
                drop(write!(out, "{}", <$type>::from_le_bytes(self.bytes()?)))
            };
        }
        match kind {
            0 => number!(u8),
            1 => number!(i8),
            2 => number!(u16),
            3 => number!(i16),
            4 => number!(u32),
            5 => number!(i32),
            10 => number!(u64),
            11 => number!(i64),
            6 => out.push_str(&json::float(f32::from_le_bytes(self.bytes()?))),
            12 => out.push_str(&json::float(f64::from_le_bytes(self.bytes()?))),
            BOOL => out.push_str(if self.bytes()? == [0] { "false" } else { "true" }),
            STRING => out.push_str(&json::quoted(&self.string()?)),
            ARRAY if depth == MAX_DEPTH => {
                return Err(format!("the arrays in its metadata nest more than {MAX_DEPTH} deep").into());
            }
            ARRAY => {
                let kind = self.word()?;
                let (bytes, text) = WIDTHS.get(kind as usize).copied().unwrap_or((1, 0));
                let count = self.count(bytes, "items of an array")?;
                out.try_reserve(count * text + 1).map_err(std::io::Error::from)?;
                out.push('[');
                for at in 0..count {
                    out.push_str(if at > 0 { "," } else { "" });
                    self.json(kind, out, depth + 1)?;
                }
                out.push(']');
            }
            _ => return Err(format!("its GGUF metadata is damaged: no value has the type {kind}").into()),
        }
        Ok(())
    }

    /// A tensor's description, after where it starts in the data.
    fn tensor(&mut self, file: &Origin) -> Reading<(usize, Origin, Header)> {
        let (origin, rank) = (file.tensor(&self.string()?), self.word()? as usize);
        if rank > MAX_RANK {
            return Err(origin
                .damaged(format_args!("it has {rank} axes, and a tensor has at most {MAX_RANK}"))
                .into());
        }
        // The format lists the innermost axis first.
        let mut sizes = (0..rank).map(|_| self.size()).collect::<Reading<Box<[usize]>>>()?;
        sizes.reverse();
        let number = self.word()?;
        let name = TYPES.get(number as usize).copied().unwrap_or_default();
        let encoding = match (Stored::named(name), name.parse::<Packing>()) {
            (Some(stored), _) => Encoding::Readable { stored, big_endian: false },
            (None, Ok(packing)) => Encoding::Blocks(packing),
            _ => Encoding::Refused {
                name: if name.is_empty() {
                    format!("elements of type {number}")
                } else {
                    format!("{name} blocks")
                }
                .into(),
                reason: "the quantised types that can be read are Q8_0, Q4_0, Q4_1, Q5_0, Q5_1, Q4_K, Q5_K and Q6_K",
            },
        };
        Ok((self.size()?, origin, Header { sizes, encoding, column_major: false }))
    }
}
