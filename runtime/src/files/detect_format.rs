//! Tells a file's format from its first bytes.

use super::contents::Contents;
use super::origin::Reading;
use std::fmt;

/// Enough for every signature, of which tar's ends last.
const START_BYTES: usize = 512;

const UNKNOWN: &str =
    "it is not a .npy, .npz, .safetensors or GGUF file, nor a PyTorch checkpoint or a shard index";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Npy,
    Zip,
    Gguf,
    Safetensors,
    ShardIndex,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Npy => "a .npy file",
            Self::Zip => "a zip archive, such as a .npz file",
            Self::Gguf => "a GGUF file",
            Self::Safetensors => "a .safetensors file",
            Self::ShardIndex => "JSON, such as a shard index",
        })
    }
}

pub(super) fn format(contents: &Contents) -> Reading<Format> {
    let start = &*contents.bytes(0..START_BYTES)?;
    let text = encoding_rs::UTF_8.decode(start).0;
    let text = text.trim_ascii_start();
    let other = match start {
        _ if start.starts_with(super::npy::MAGIC) => return Ok(Format::Npy),
        // A safetensors file starts with a length, whose low bytes could look like anything below.
        [_, _, _, _, 0, 0, 0, 0, b'{' | b' ' | b'\n', ..] => return Ok(Format::Safetensors),
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => return Ok(Format::Zip),
        _ if start.starts_with(super::gguf::MAGIC) => return Ok(Format::Gguf),
        _ if let Some(other) = foreign(start) => other,
        [_, _, _, _, 0, 0, 0, 0, ..] => return Ok(Format::Safetensors),
        _ if text.starts_with('{') || (text.is_empty() && contents.len() > START_BYTES) => {
            return Ok(Format::ShardIndex);
        }
        // A damaged length, before a header that is still there.
        [_, _, _, _, _, _, _, _, b'{', b'"', ..] => return Ok(Format::Safetensors),
        [] => "the file is empty".into(),
        _ if start.len() < 8 => "the file is truncated: it ends before its header".into(),
        _ if text.starts_with("version https://git-lfs") => {
            "it is a Git LFS pointer, not the data; run `git lfs pull`".into()
        }
        _ if text.starts_with('<') => {
            "it is a web page (HTML or XML), perhaps from a download that failed".into()
        }
        _ if !text.contains(|c: char| c.is_control() && !c.is_whitespace()) => {
            format!("{UNKNOWN}: it is text that starts with {:?}", String::from_iter(text.chars().take(30)))
        }
        _ => UNKNOWN.into(),
    };
    Err(other.into())
}

/// Names a binary format that cannot be read, and says what to do about it.
fn foreign(start: &[u8]) -> Option<String> {
    const CONVERT: &str = "convert it to a .safetensors or .npz file";
    const UNPACK: &str = "unpack it first";
    let has = |at: usize, signature: &[u8]| start.get(at..).is_some_and(|rest| rest.starts_with(signature));
    let (name, advice) = match start {
        // Fewer bytes may be all that is left of a safetensors file's length.
        _ if start.len() < 8 => return None,
        _ if has(0, b"lmgg") || has(0, b"fmgg") || has(0, b"tjgg") => ("a GGML file", CONVERT),
        _ if has(0, b"\x89HDF\r\n\x1a\n") => ("an HDF5 file", CONVERT),
        _ if has(0, b"MATLAB ") => ("a MATLAB file", CONVERT),
        _ if has(4, b"TFL3") => ("a TensorFlow Lite model", CONVERT),
        _ if has(0, b"PAR1") => ("a Parquet file", CONVERT),
        _ if has(0, b"ARROW1") => ("an Arrow file", CONVERT),
        [b'C', b'D', b'F', 1 | 2 | 5, ..] => ("a NetCDF file", CONVERT),
        [0x1F, 0x8B, 8, ..] => ("compressed with gzip", UNPACK),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => ("compressed with bzip2", UNPACK),
        _ if has(0, b"\xFD7zXZ\0") => ("compressed with xz", UNPACK),
        _ if has(0, b"\x28\xB5\x2F\xFD") => ("compressed with zstd", UNPACK),
        _ if has(0, b"7z\xBC\xAF\x27\x1C") => ("a 7z archive", UNPACK),
        _ if has(0, b"Rar!\x1A\x07") => ("a RAR archive", UNPACK),
        _ if has(257, b"ustar\0") || has(257, b"ustar  \0") => ("a tar archive", UNPACK),
        [0, 5, 0x16, 7, ..] => {
            ("an AppleDouble file of macOS attributes", "open the one without `._` in its name")
        }
        // These two have no signature to speak of, and must not claim a safetensors file whose header is damaged.
        [_, _, _, _, 0, 0, 0, 0, ..] if !has(0, b"\x80\x04\x95") && !has(0, b"\x80\x05\x95") => return None,
        [0x80, 2..=5, ..] => (
            "a bare pickle, such as a checkpoint from before PyTorch 1.6, and only the zip archives of later ones are read",
            "save it again, or as a .safetensors file",
        ),
        // A protocol buffer whose first field is a small version, and whose next is another of `ModelProto`'s.
        [0x08, 1..=31, 0x12 | 0x1A | 0x22 | 0x28 | 0x32 | 0x3A | 0x42, ..] => {
            ("probably an ONNX model", CONVERT)
        }
        _ => return None,
    };
    Some(format!("it is {name}; {advice}"))
}
