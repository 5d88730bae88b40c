//! One tensor of a file: what its header says, and how to load it.

use super::contents::Contents;
use super::encoding::{Encoding, Stored};
use super::member::Member;
use super::npy::Stream;
use super::origin::{Origin, Parsed, Reading};
use super::storage::View;
use crate::{ErrorKind, Result};
use rawzip::ReaderAt;
use shapewise_kernels::{Array, DType, Layout, MAX_RANK};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// NumPy's own limit. It also keeps a small file from filling memory with sizes as it opens.
pub(super) const MAX_AXES: usize = 64;

/// What an [`Archive`](crate::Archive) says about one of its tensors. Looking at it loads nothing.
#[derive(Clone)]
pub struct Entry {
    pub(super) name: Arc<str>,
    pub(super) origin: Origin,
    pub(super) header: Header,
    pub(super) axis_names: Option<Box<[String]>>,
    pub(super) contents: Arc<Contents>,
    pub(super) data: Data,
}

#[derive(Clone, Debug)]
pub(super) struct Header {
    pub sizes: Box<[usize]>,
    pub encoding: Encoding,
    pub column_major: bool,
}

/// Where the elements are. The parser has checked that there are as many as the header says.
#[derive(Clone)]
pub(super) enum Data {
    Plain(Range<usize>),
    /// In a zip member, after its first `skip` bytes.
    Zipped {
        member: Member,
        skip: usize,
    },
    Viewed(View),
}

impl Data {
    /// The part of the file that holds it.
    fn stored(&self) -> Range<usize> {
        match self {
            Self::Plain(range) | Self::Zipped { member: Member { range, .. }, .. } => range.clone(),
            Self::Viewed(view) => view.in_file().unwrap_or_else(|| view.storage.member.range.clone()),
        }
    }

    /// Where the elements start in the file, unless they are compressed.
    pub fn start(&self) -> Option<usize> {
        match self {
            Self::Plain(range) => Some(range.start),
            Self::Zipped { member, skip } => (!member.deflated).then(|| member.range.start + skip),
            Self::Viewed(view) => view.in_file().map(|range| range.start),
        }
    }
}

impl Header {
    /// The bytes of data that the header claims, if its element type can be read.
    pub fn bytes(&self) -> Parsed<Option<usize>> {
        match self.encoding {
            Encoding::Readable { stored, .. } => stored.bytes(&self.sizes).map(Some),
            Encoding::Blocks(packing) => match self.sizes.last() {
                Some(len) if len.is_multiple_of(packing.block_len()) => {
                    let count = Stored::of(DType::F32).bytes(&self.sizes)? / size_of::<f32>();
                    Ok(Some(count / packing.block_len() * packing.block_bytes()))
                }
                _ => Err(format!(
                    "{packing} has blocks of {}, which do not fill the rows of {:?}",
                    packing.block_len(),
                    self.sizes
                )),
            },
            Encoding::Refused { .. } => Ok(None),
        }
    }
}

impl Entry {
    pub(super) fn new(origin: Origin, header: Header, contents: &Arc<Contents>, data: Data) -> Reading<Self> {
        contents.watch(&data.stored())?;
        Ok(Self { name: origin.name(), origin, header, axis_names: None, contents: contents.clone(), data })
    }

    /// The name under which the tensor is stored.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The size of each axis, in the file's order.
    #[must_use]
    pub fn sizes(&self) -> &[usize] {
        &self.header.sizes
    }

    /// The name of each axis, if the file records them.
    #[must_use]
    pub fn axis_names(&self) -> Option<&[String]> {
        self.axis_names.as_deref()
    }

    /// The element type that the tensor loads as, or `None` if its type is refused.
    #[must_use]
    pub fn element_type(&self) -> Option<DType> {
        match self.header.encoding {
            Encoding::Readable { stored, .. } => Some(stored.loads_as),
            Encoding::Blocks(_) => Some(DType::F32),
            Encoding::Refused { .. } => None,
        }
    }

    /// The file's own element type, in words for people: `f32`, `u16`, `Q4_K`, `complex numbers (<c16)`.
    #[must_use]
    pub fn stored_type(&self) -> &str {
        match &self.header.encoding {
            Encoding::Readable { stored, .. } => stored.name,
            Encoding::Blocks(packing) => packing.name(),
            Encoding::Refused { name, .. } => name,
        }
    }

    pub(super) fn load(&self) -> Result<Array> {
        let (stored, big_endian) = match &self.header.encoding {
            Encoding::Readable { stored, big_endian } => (*stored, *big_endian),
            Encoding::Blocks(packing) => return self.load_blocks(*packing),
            Encoding::Refused { name, reason } => {
                return Err(self.origin.error(ErrorKind::ElementType, format!("it holds {name}; {reason}")));
            }
        };
        let mut sizes = self.header.sizes.clone();
        if sizes.len() > MAX_RANK {
            let problem = format!("it has {} axes, and a tensor has at most {MAX_RANK}", sizes.len());
            return Err(self.origin.error(ErrorKind::Shape, problem));
        }
        if let Data::Viewed(View { bytes, strides: Some(strides), .. }) = &self.data {
            let span = self.load_row_major(stored, big_endian, &[bytes.len() / stored.size])?;
            let view = span.view(Layout::new(&sizes, strides, 0));
            // A few columns of a large matrix should not keep the rest in memory.
            let is_sparse = view.layout().count() < span.layout().count() / 2;
            return if is_sparse { view.copy().map_err(|cause| self.origin.kernel(cause)) } else { Ok(view) };
        }
        if !self.header.column_major {
            return self.load_row_major(stored, big_endian, &sizes);
        }
        sizes.reverse();
        let transposed = self.load_row_major(stored, big_endian, &sizes)?;
        Ok(transposed.view(transposed.layout().permute(&(0..sizes.len()).rev().collect::<Vec<_>>())))
    }

    /// Whether the two are one view of one storage, as tied weights are in a PyTorch checkpoint.
    pub(crate) fn is_alias(&self, other: &Self) -> bool {
        let (Data::Viewed(own), Data::Viewed(its)) = (&self.data, &other.data) else { return false };
        Arc::ptr_eq(&own.storage, &its.storage)
            && (&own.bytes, &own.strides) == (&its.bytes, &its.strides)
            && (self.sizes(), self.stored_type()) == (other.sizes(), other.stored_type())
    }

    pub(super) fn is_row_major(&self) -> bool {
        !self.header.column_major && !matches!(self.data, Data::Viewed(View { strides: Some(_), .. }))
    }

    fn load_row_major(&self, stored: &Stored, big_endian: bool, sizes: &[usize]) -> Result<Array> {
        self.contents.guard(&self.origin, || {
            if !stored.is_widened()
                && big_endian == cfg!(target_endian = "big")
                && let Some(array) = self.in_place(stored, sizes)?
            {
                return Ok(array);
            }
            let mut outcome = Ok(());
            let array = Array::build_bytes(stored.loads_as, sizes, |buffer| {
                let stored_bytes = buffer.len() / stored.loads_as.size() * stored.size;
                outcome = self.fetch(&mut buffer[..stored_bytes]).and_then(|()| {
                    let decoded = stored.decode_in_place(buffer, big_endian);
                    Ok(decoded.map_err(|problem| self.origin.error(ErrorKind::ElementType, problem))?)
                });
            });
            outcome?;
            Ok(array.map_err(|cause| self.origin.kernel(cause))?)
        })
    }

    /// An array that reads the elements where they lie, if that is in memory, uncompressed and aligned.
    fn in_place(&self, stored: &Stored, sizes: &[usize]) -> Reading<Option<Array>> {
        let (Some(start), Some(memory)) = (self.data.start(), self.contents.memory()) else {
            return Ok(None);
        };
        if !(*memory).as_ref()[start..].as_ptr().addr().is_multiple_of(stored.size) {
            return Ok(None);
        }
        self.checked_start()?;
        let array = Array::from_bytes(stored.loads_as, sizes, memory, start..start + stored.bytes(sizes)?);
        Ok(Some(array.map_err(|cause| self.origin.kernel(cause))?))
    }

    /// Copies the elements, as they are stored, into `out`.
    pub(super) fn fetch(&self, out: &mut [u8]) -> Reading<()> {
        match &self.data {
            Data::Plain(range) => self.contents.read_exact_at(out, range.start as u64)?,
            Data::Zipped { member, skip } => {
                let mut stream = member.open(&self.contents);
                stream.skip(*skip)?;
                stream.fill(out)?;
                stream.verify()?;
            }
            Data::Viewed(view) => view.fetch(&self.contents, out)?,
        }
        self.contents.release(self.data.stored());
        Ok(())
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry")
            .field("name", &self.name)
            .field("sizes", &self.sizes())
            .field("axis_names", &self.axis_names)
            .field("stored_type", &self.stored_type())
            .finish()
    }
}
