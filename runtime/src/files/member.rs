//! The bytes of one zip member: inflating within what its header declares, checksums, and deflating.

use super::contents::Contents;
use super::npy::Stream;
use super::origin::{Parsed, Reading};
use miniz_oxide::deflate::core::CompressorOxide;
use miniz_oxide::deflate::stream::deflate;
use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZError, MZFlush, MZStatus};
use rawzip::{Crc32, RangeReader};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;

/// Deflate cannot do better: two bits for a run of 258 bytes.
const BEST_RATIO: usize = 1032;
const BUFFER_BYTES: usize = 1 << 15;

#[derive(Clone)]
pub(super) struct Member {
    /// Where its bytes, compressed or not, are in the file.
    pub range: Range<usize>,
    pub deflated: bool,
    /// The length that the directory declares, uncompressed.
    pub len: usize,
    pub checksum: u32,
}

impl Member {
    /// Refuses a declared length that the stored bytes cannot have.
    pub fn check_len(&self) -> Parsed<()> {
        let held = self.range.len();
        let possible = if self.deflated { self.len / BEST_RATIO <= held } else { self.len == held };
        if possible {
            return Ok(());
        }
        Err(format!("the zip directory claims {} bytes, which its {held} stored bytes cannot hold", self.len))
    }

    pub fn open<'a>(&'a self, file: &'a Contents) -> MemberStream<'a> {
        let stored = RangeReader::new(file, self.range.start as u64..self.range.end as u64);
        MemberStream {
            member: self,
            input: BufReader::with_capacity(self.range.len().clamp(1, BUFFER_BYTES), stored),
            inflater: self.deflated.then(|| InflateState::new_boxed(DataFormat::Raw)),
            remaining: self.len,
            crc: Crc32::new(),
        }
    }
}

/// A member's bytes, uncompressed.
pub(super) struct MemberStream<'a> {
    member: &'a Member,
    input: BufReader<RangeReader<&'a Contents>>,
    inflater: Option<Box<InflateState>>,
    remaining: usize,
    crc: Crc32,
}

impl MemberStream<'_> {
    /// Reads to the declared end, refuses a stream that goes on after that, and compares the checksum.
    pub fn verify(mut self) -> Reading<()> {
        self.skip(self.remaining)?;
        if self.read(&mut [0])? > 0 {
            let len = self.member.len;
            return Err(format!("it inflates to more than the {len} bytes that its header declares").into());
        }
        if self.crc.checksum() != self.member.checksum {
            return Err("its checksum is wrong: the data is damaged".into());
        }
        Ok(())
    }

    /// Fills `out` unless the stream ends first, and returns the bytes written.
    fn read(&mut self, out: &mut [u8]) -> Reading<usize> {
        let Some(state) = &mut self.inflater else {
            let len = out.len().min(self.remaining);
            self.input.read_exact(&mut out[..len])?;
            return Ok(len);
        };
        let mut written = 0;
        while written < out.len() {
            let step = inflate(state, self.input.fill_buf()?, &mut out[written..], MZFlush::None);
            self.input.consume(step.bytes_consumed);
            written += step.bytes_written;
            match step.status {
                Ok(MZStatus::StreamEnd) => break,
                Ok(_) if step.bytes_consumed + step.bytes_written > 0 => {}
                _ => return Err("its compressed data is damaged".into()),
            }
        }
        Ok(written)
    }
}

impl Stream for MemberStream<'_> {
    fn remaining(&self) -> usize {
        self.remaining
    }

    fn fill(&mut self, out: &mut [u8]) -> Reading<()> {
        if self.read(out)? < out.len() {
            return Err("it inflates to less than its header declares".into());
        }
        self.remaining -= out.len();
        self.crc.update(out);
        Ok(())
    }

    fn skip(&mut self, len: usize) -> Reading<()> {
        let mut buffer = vec![0; len.min(BUFFER_BYTES)];
        (0..len).step_by(BUFFER_BYTES).try_for_each(|at| self.fill(&mut buffer[..BUFFER_BYTES.min(len - at)]))
    }
}

/// Deflates what is written to it. [`finish`](Self::finish) ends the stream.
pub(super) struct Deflater<W> {
    state: Box<CompressorOxide>,
    buffer: Vec<u8>,
    out: W,
}

impl<W: Write> Deflater<W> {
    pub fn new(out: W) -> Self {
        let mut state = Box::<CompressorOxide>::default();
        state.set_format_and_level(DataFormat::Raw, 6);
        Self { state, buffer: vec![0; 1 << 16], out }
    }

    /// Returns the bytes consumed, and whether the stream has ended.
    fn step(&mut self, input: &[u8], flush: MZFlush) -> io::Result<(usize, bool)> {
        let step = deflate(&mut self.state, input, &mut self.buffer, flush);
        let status = step.status.map_err(|cause: MZError| io::Error::other(format!("deflate: {cause:?}")))?;
        self.out.write_all(&self.buffer[..step.bytes_written])?;
        Ok((step.bytes_consumed, status == MZStatus::StreamEnd))
    }

    pub fn finish(mut self) -> io::Result<()> {
        while !self.step(&[], MZFlush::Finish)?.1 {}
        Ok(())
    }
}

impl<W: Write> Write for Deflater<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut consumed = 0;
        while consumed == 0 && !bytes.is_empty() {
            consumed = self.step(bytes, MZFlush::None)?.0;
        }
        Ok(consumed)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
