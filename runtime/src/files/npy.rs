//! NumPy's .npy format, versions 1 to 3.

use super::contents::Contents;
use super::encoding::{Encoding, READABLE, Stored, write_elements};
use super::entry::{Data, Entry, Header, MAX_AXES};
use super::literal::{self, Literal};
use super::origin::{Origin, Parsed, Problem, Reading, excerpt};
use crate::{ErrorKind, Result};
use rawzip::ReaderAt;
use shapewise_kernels::Array;
use std::io::{self, Write};
use std::sync::Arc;

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// All that version 1 can express. Only structured types need more.
const MAX_HEADER_BYTES: usize = 65_535;
/// An entry keeps its type's name, and a long header deflates to almost nothing. This keeps a small .npz from
/// filling memory as it opens.
const MAX_DESCR_BYTES: usize = 64;

/// The bytes of a .npy file, on its own or in a zip archive. Nobody asks for more than remain.
pub(super) trait Stream {
    fn remaining(&self) -> usize;
    fn fill(&mut self, out: &mut [u8]) -> Reading<()>;
    fn skip(&mut self, len: usize) -> Reading<()>;

    /// The next `len` bytes, or all of them if there are fewer.
    fn take(&mut self, len: usize) -> Reading<Vec<u8>> {
        let mut bytes = vec![0; len.min(self.remaining())];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }
}

struct WholeFile<'a> {
    contents: &'a Contents,
    at: usize,
}

impl Stream for WholeFile<'_> {
    fn remaining(&self) -> usize {
        self.contents.len() - self.at
    }

    fn fill(&mut self, out: &mut [u8]) -> Reading<()> {
        self.contents.read_exact_at(out, self.at as u64)?;
        self.skip(out.len())
    }

    fn skip(&mut self, len: usize) -> Reading<()> {
        self.at += len;
        Ok(())
    }
}

/// The only tensor of a .npy file, named after the file.
pub(super) fn read(origin: &Origin, contents: &Arc<Contents>) -> Reading<Entry> {
    let (header, start) = describe(&mut WholeFile { contents, at: 0 })?;
    let data = Data::Plain(start..start + header.bytes()?.unwrap_or(0));
    Entry::new(origin.clone(), header, contents, data)
}

/// The header, and where the data starts. The data must be all there, and only whole arrays may follow it.
pub(super) fn describe(file: &mut dyn Stream) -> Reading<(Header, usize)> {
    let len = file.remaining();
    let header = read_header(file)?;
    let held = file.remaining();
    if let Some(claimed) = header.bytes()?.filter(|&claimed| claimed != held) {
        let mismatch = format!(
            "its header claims {claimed} bytes of data (sizes {:?}), and it holds {held}",
            header.sizes
        );
        if claimed > held {
            return Err(format!("the file is truncated: {mismatch}").into());
        }
        file.skip(claimed)?;
        if !holds_whole_arrays(file)? {
            let extra = held - claimed;
            return Err(format!(
                "the file is longer than its header says: {mismatch}; the {extra} bytes left over are not whole \
                 arrays, so the program that wrote it may have stopped before it updated the header"
            )
            .into());
        }
    }
    Ok((header, len - held))
}

/// Several saves to one open file leave one array after another. NumPy too reads the first.
fn holds_whole_arrays(rest: &mut dyn Stream) -> Reading<bool> {
    while rest.remaining() > 0 {
        match read_header(rest).and_then(|header| Ok(header.bytes()?)) {
            Ok(Some(len)) if len <= rest.remaining() => rest.skip(len)?,
            // There is no telling where an array of a refused type ends.
            Ok(None) => break,
            Ok(Some(_)) | Err(Problem::Damaged(_)) => return Ok(false),
            Err(other) => return Err(other),
        }
    }
    Ok(true)
}

fn read_header(file: &mut dyn Stream) -> Reading<Header> {
    const CUT: &str = "the file is truncated: it ends before its header";
    let held = file.remaining();
    let width = match file.take(MAGIC.len() + 2)?.strip_prefix(MAGIC) {
        Some([1, 0]) => 2,
        Some([2 | 3, 0]) => 4,
        Some([major, minor]) => {
            return Err(
                format!(".npy version {major}.{minor} is unknown; 1.0, 2.0 and 3.0 can be read").into()
            );
        }
        Some(_) => return Err(CUT.into()),
        None => return Err("it does not start as a .npy file does".into()),
    };
    if file.remaining() < width {
        return Err(CUT.into());
    }
    let mut len = [0; 4];
    file.fill(&mut len[..width])?;
    let len = u32::from_le_bytes(len) as usize;
    if len > MAX_HEADER_BYTES {
        return Err(format!("its header claims {len} bytes, and the limit is {MAX_HEADER_BYTES}").into());
    }
    if len > file.remaining() {
        let end = held - file.remaining() + len;
        return Err(
            format!("the file is truncated: its header ends at byte {end}, and it holds {held}").into()
        );
    }
    // Versions 1 and 2 are Latin-1, but only the field names of structured types leave ASCII.
    let header = parse_fields(&String::from_utf8_lossy(&file.take(len)?));
    Ok(header.map_err(|problem| format!("its .npy header is damaged: {problem}"))?)
}

fn parse_fields(text: &str) -> Parsed<Header> {
    let mut fields = [("descr", None), ("fortran_order", None), ("shape", None)];
    let whole = literal::walk(text, &mut |key, value| {
        match fields.iter_mut().find(|(name, _)| key == Some(Literal::Text(name))) {
            Some((name, Some(_))) => return Err(format!("it has the duplicate key `{name}`")),
            Some((_, slot)) => *slot = Some(value),
            None => {}
        }
        Ok(())
    })?;
    if whole != Literal::Dict {
        return Err("it is not a dictionary".into());
    }
    let [descr, order, shape] =
        fields.map(|(name, value)| value.ok_or_else(|| format!("it has no `{name}`")));
    let encoding = match descr? {
        Literal::Text(descr) if descr.len() <= MAX_DESCR_BYTES => parse_descr(descr),
        Literal::Sequence(_) => Encoding::Refused {
            name: "structured records".into(),
            reason: "save each field as an array of its own",
        },
        _ => return Err("`descr` is not a type".into()),
    };
    let column_major = match order? {
        Literal::Word("True") => true,
        Literal::Word("False") => false,
        _ => return Err("`fortran_order` is neither True nor False".into()),
    };
    let Literal::Sequence(shape) = shape? else { return Err("`shape` is not a tuple".into()) };
    let (mut sizes, mut rank) = (Vec::new(), 0);
    literal::walk(shape, &mut |_, size| {
        rank += 1;
        if rank <= MAX_AXES {
            sizes.push(parse_size(size)?);
        }
        Ok(())
    })?;
    if rank > MAX_AXES {
        return Err(format!("it has {rank} axes, and NumPy allows {MAX_AXES}"));
    }
    Ok(Header { sizes: sizes.into(), encoding, column_major })
}

fn parse_size(size: Literal) -> Parsed<usize> {
    let Literal::Word(word) = size else { return Err("`shape` holds something that is not a size".into()) };
    // Python 2 writes long integers as `2L`.
    let digits = word.strip_suffix(['L', 'l']).unwrap_or(word);
    digits.parse().map_err(|_| format!("the size {} is not a whole number that fits in usize", excerpt(word)))
}

/// NumPy also reads C's types by their letters. These have one size on every machine.
#[rustfmt::skip]
const LETTER_CODES: [(&str, &str); 12] = [
    ("?", "b1"), ("e", "f2"), ("f", "f4"), ("d", "f8"),
    ("b", "i1"), ("h", "i2"), ("i", "i4"), ("q", "i8"),
    ("B", "u1"), ("H", "u2"), ("I", "u4"), ("Q", "u8"),
];

fn parse_descr(descr: &str) -> Encoding {
    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
    let big_endian = descr.starts_with('>') || (cfg!(target_endian = "big") && !descr.starts_with('<'));
    let code = LETTER_CODES.iter().find(|(letter, _)| *letter == code).map_or(code, |(_, sized)| sized);
    // NumPy itself has neither of these. They are what `ml_dtypes`, and so JAX, has it write.
    let added = [("V2", "bf16"), ("f1", "f8_e5m2")].into_iter().find(|&(its, _)| its == code);
    let added = added.and_then(|(_, name)| Stored::named(name));
    if let Some(stored) = added.or(READABLE.iter().find(|stored| stored.numpy == Some(code))) {
        return Encoding::Readable { stored, big_endian };
    }
    let name = |kind| format!("{kind} ({})", descr.escape_debug());
    match code.chars().next() {
        Some('O') => Encoding::Refused {
            name: name("pickled Python objects").into(),
            reason: "they are never loaded, since unpickling can run any code",
        },
        Some('c') => Encoding::Refused {
            name: name("complex numbers").into(),
            reason: "save the real and imaginary parts as arrays of their own",
        },
        Some('S' | 'U' | 'a') => Encoding::unsupported(name("strings")),
        Some('M' | 'm') => Encoding::unsupported(name("dates or durations")),
        Some('V') if code == "V1" => Encoding::Refused {
            name: name("raw bytes").into(),
            reason: "NumPy does not record which 8-bit type they are; save a .safetensors file",
        },
        Some('V') => Encoding::unsupported(name("raw bytes")),
        _ => Encoding::unsupported(name("elements of an unknown type")),
    }
}

/// Refuses what [`write`] cannot express, before any file is touched.
pub(super) fn check_writable(origin: &Origin, array: &Array) -> Result<()> {
    let stored = Stored::of(array.dtype());
    if stored.numpy.is_some() {
        return Ok(());
    }
    let problem = format!("NumPy has no {}; cast to f32, or save a .safetensors file", stored.name);
    Err(origin.error(ErrorKind::ElementType, problem))
}

pub(super) fn write(out: &mut dyn Write, array: &Array) -> io::Result<()> {
    let stored = Stored::of(array.dtype());
    let code = stored.numpy.expect("`check_writable` came first");
    let order = if stored.size == 1 { '|' } else { '<' };
    let sizes: Vec<String> = array.dims().iter().map(usize::to_string).collect();
    let shape = sizes.join(", ") + if sizes.len() == 1 { "," } else { "" };
    let fields = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({shape}), }}");
    // NumPy starts the data at a multiple of 64 bytes, after 10 of preamble and a closing newline.
    let width = (10 + fields.len() + 1).next_multiple_of(64) - 10 - 1;
    let len = u16::try_from(width + 1).expect("eight sizes make a short header");
    out.write_all(&[MAGIC, &[1, 0], &len.to_le_bytes(), format!("{fields:width$}\n").as_bytes()].concat())?;
    write_elements(out, array)
}
