//! Reads a pickle as data. It builds plain values and descriptions of tensors, and runs nothing.

use super::constructors::{Described, Known};
use crate::files::origin::Parsed;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// Each instruction may leave a value in memory. A tensor takes about 35.
const MAX_INSTRUCTIONS: usize = 1 << 21;

/// One that holds others refers to them by position, so that none owns another, and a cycle does no harm.
#[derive(Clone, Copy)]
pub(super) enum Value {
    None,
    Bool(bool),
    Integer(i64),
    Float(f64),
    /// A string, by where it starts and ends in the pickle. So are bytes, and an integer of more than 64 bits.
    Text(u32, u32),
    Bytes(u32, u32),
    Long(u32, u32),
    /// A list, a tuple or a set, in `groups`.
    List(usize),
    /// Likewise, with keys and values in turn.
    Dictionary(usize),
    /// Likewise, with the fields of a persistent id.
    Storage(usize),
    Tensor(usize),
    Known(&'static Known),
}

pub(super) struct Pickle<'a> {
    bytes: &'a [u8],
    at: usize,
    stack: Vec<Value>,
    /// The heights of the stack at its marks.
    marks: Vec<usize>,
    memo: BTreeMap<usize, Value>,
    pub groups: Vec<Vec<Value>>,
    pub tensors: Vec<Described<'a>>,
}

const MALFORMED: &str = "its pickle is damaged: an instruction does not find the values that it needs";

impl<'a> Pickle<'a> {
    /// The pickle's values, and the one that it stands for. It must be shorter than 4 GiB.
    pub fn parse(bytes: &'a [u8]) -> Parsed<(Self, Value)> {
        let (stack, marks, memo, groups, tensors) = Default::default();
        let mut pickle = Self { bytes, at: 0, stack, marks, memo, groups, tensors };
        for _ in 0..MAX_INSTRUCTIONS {
            match pickle.array()? {
                [b'.'] => return pickle.pop().map(|root| (pickle, root)),
                [code] => {
                    let value = pickle.step(code)?;
                    pickle.stack.extend(value);
                }
            }
        }
        Err(format!("its pickle has more than the limit of {MAX_INSTRUCTIONS} instructions"))
    }

    /// The text of a string, of bytes read as Latin-1, of a long integer in hexadecimal, or of a known name.
    pub fn text(&self, value: Value) -> Option<Cow<'a, str>> {
        let part = |start: u32, end: u32| &self.bytes[start as usize..end as usize];
        Some(match value {
            Value::Text(start, end) => String::from_utf8_lossy(part(start, end)),
            Value::Bytes(start, end) => part(start, end).iter().copied().map(char::from).collect(),
            Value::Long(start, end) if end - start <= 16 => signed(part(start, end)).to_string().into(),
            Value::Long(start, end) => {
                let digits = part(start, end).iter().rev().map(|byte| format!("{byte:02x}"));
                ["0x".to_owned()].into_iter().chain(digits).collect()
            }
            Value::Known(known) => known.to_string().into(),
            _ => return None,
        })
    }

    /// Follows an instruction, and returns what it puts on the stack. The names are those of Python's `pickletools`.
    fn step(&mut self, code: u8) -> Parsed<Option<Value>> {
        let value = match code {
            0x80 /* PROTO */ => return self.take(1).map(|_| None),
            0x95 /* FRAME */ => return self.take(8).map(|_| None),
            b'(' /* MARK */ => {
                self.marks.push(self.stack.len());
                return Ok(None);
            }
            b'0' /* POP */ => return self.pop().map(|_| None),
            b'1' /* POP_MARK */ => return self.marked().map(|_| None),

            b'N' /* NONE */ => Value::None,
            0x88 /* NEWTRUE */ | 0x89 /* NEWFALSE */ => Value::Bool(code == 0x88),
            b'K' /* BININT1 */ => Value::Integer(self.unsigned(1)? as i64),
            b'M' /* BININT2 */ => Value::Integer(self.unsigned(2)? as i64),
            b'J' /* BININT */ => Value::Integer(i32::from_le_bytes(self.array()?).into()),
            0x8a /* LONG1 */ | 0x8b /* LONG4 */ => match self.counted(if code == 0x8a { 1 } else { 4 })? {
                (start, end) if end - start > 8 => Value::Long(start, end),
                (start, _) => Value::Integer(signed(&self.bytes[start as usize..self.at]) as i64),
            },
            b'G' /* BINFLOAT */ => Value::Float(f64::from_be_bytes(self.array()?)),
            0x8c /* SHORT_BINUNICODE */ | b'U' /* SHORT_BINSTRING */ => self.spanning(1, Value::Text)?,
            b'X' /* BINUNICODE */ | b'T' /* BINSTRING */ => self.spanning(4, Value::Text)?,
            b'C' /* SHORT_BINBYTES */ => self.spanning(1, Value::Bytes)?,
            b'B' /* BINBYTES */ => self.spanning(4, Value::Bytes)?,
            0x96 /* BYTEARRAY8 */ => self.spanning(8, Value::Bytes)?,

            b']' /* EMPTY_LIST */ | b')' /* EMPTY_TUPLE */ | 0x8f /* EMPTY_SET */ => Value::List(self.group(Vec::new())),
            b'}' /* EMPTY_DICT */ => Value::Dictionary(self.group(Vec::new())),
            b't' /* TUPLE */ | 0x91 /* FROZENSET */ | 0x85..=0x87 /* TUPLE1, 2 and 3 */ => {
                let items = if code & 0xfc == 0x84 { self.last(usize::from(code - 0x84)) } else { self.marked() }?;
                Value::List(self.group(items))
            }
            b'a' /* APPEND */ => self.last(1).and_then(|items| self.grown(items, false))?,
            b'e' /* APPENDS */ | 0x90 /* ADDITEMS */ => self.marked().and_then(|items| self.grown(items, false))?,
            b's' /* SETITEM */ => self.last(2).and_then(|items| self.grown(items, true))?,
            b'u' /* SETITEMS */ => self.marked().and_then(|items| self.grown(items, true))?,

            b'q' /* BINPUT */ | b'r' /* LONG_BINPUT */ | 0x94 /* MEMOIZE */ => {
                let key = if code == 0x94 { self.memo.len() } else { self.unsigned(if code == b'q' { 1 } else { 4 })? };
                let value = self.pop()?;
                self.memo.insert(key, value);
                value
            }
            b'h' /* BINGET */ | b'j' /* LONG_BINGET */ => {
                let key = self.unsigned(if code == b'h' { 1 } else { 4 })?;
                *self.memo.get(&key).ok_or(MALFORMED)?
            }

            // INST names a class as GLOBAL does, and the refusal should say which.
            b'c' /* GLOBAL */ | b'i' /* INST */ => {
                let known = Known::find(&self.line()?, &self.line()?)?;
                if code == b'i' { return Err(self.unknown(code)) } else { Value::Known(known) }
            }
            0x93 /* STACK_GLOBAL */ => match self.last(2)?[..] {
                [module @ Value::Text(..), name @ Value::Text(..)] => {
                    let [module, name] = [module, name].map(|part| self.text(part).unwrap_or_default());
                    Value::Known(Known::find(&module, &name)?)
                }
                _ => return Err(MALFORMED.into()),
            },
            b'Q' /* BINPERSID */ => match self.pop()? {
                Value::List(fields) => Value::Storage(fields),
                _ => return Err(MALFORMED.into()),
            },
            b'R' /* REDUCE */ => match self.last(2)?[..] {
                [Value::Known(known), Value::List(arguments)] => self.construct(known, arguments)?,
                _ => return Err(MALFORMED.into()),
            },
            // A state dict's attributes are only the versions of its layers.
            b'b' /* BUILD */ => match self.last(2)?[..] {
                [dictionary @ Value::Dictionary(_), _] => dictionary,
                _ => return Err(self.unknown(code)),
            },
            _ => return Err(self.unknown(code)),
        };
        Ok(Some(value))
    }

    fn unknown(&self, code: u8) -> String {
        format!(
            "its pickle is damaged, or holds more than tensors and plain values: the instruction {code:#04x} before \
             byte {} is not one that is read",
            self.at
        )
    }

    fn take(&mut self, len: usize) -> Parsed<&'a [u8]> {
        let bytes =
            self.bytes[self.at..].get(..len).ok_or("its pickle is truncated or damaged: it ends too soon")?;
        self.at += len;
        Ok(bytes)
    }

    fn array<const N: usize>(&mut self) -> Parsed<[u8; N]> {
        Ok(*self.take(N)?.first_chunk().expect("that many were taken"))
    }

    fn unsigned(&mut self, width: usize) -> Parsed<usize> {
        let number = self.take(width)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
        Ok(usize::try_from(number).unwrap_or(usize::MAX))
    }

    /// Where the bytes lie that follow their count.
    fn counted(&mut self, width: usize) -> Parsed<(u32, u32)> {
        let len = self.unsigned(width)?;
        self.take(len).map(|_| ((self.at - len) as u32, self.at as u32))
    }

    fn spanning(&mut self, width: usize, value: fn(u32, u32) -> Value) -> Parsed<Value> {
        self.counted(width).map(|(start, end)| value(start, end))
    }

    fn line(&mut self) -> Parsed<Cow<'a, str>> {
        let len = self.bytes[self.at..].iter().take_while(|&&byte| byte != b'\n').count();
        Ok(String::from_utf8_lossy(&self.take(len + 1)?[..len]))
    }

    fn pop(&mut self) -> Parsed<Value> {
        Ok(self.stack.pop().ok_or(MALFORMED)?)
    }

    fn last(&mut self, count: usize) -> Parsed<Vec<Value>> {
        Ok(self.stack.drain(self.stack.len().checked_sub(count).ok_or(MALFORMED)?..).collect())
    }

    /// The values since the last mark.
    fn marked(&mut self) -> Parsed<Vec<Value>> {
        let count = self.marks.pop().and_then(|mark| self.stack.len().checked_sub(mark));
        self.last(count.ok_or(MALFORMED)?)
    }

    pub fn group(&mut self, items: Vec<Value>) -> usize {
        self.groups.push(items);
        self.groups.len() - 1
    }

    /// The list or the dictionary on top of the stack, with more items.
    fn grown(&mut self, items: Vec<Value>, is_dictionary: bool) -> Parsed<Value> {
        match (self.pop()?, is_dictionary) {
            (value @ Value::List(at), false) | (value @ Value::Dictionary(at), true)
                if !is_dictionary || items.len().is_multiple_of(2) =>
            {
                self.groups[at].extend(items);
                Ok(value)
            }
            _ => Err(MALFORMED.into()),
        }
    }
}

/// An integer of up to 16 bytes, lowest first.
fn signed(bytes: &[u8]) -> i128 {
    let sign = -i128::from(bytes.last().is_some_and(|&byte| byte >= 0x80));
    bytes.iter().rfold(sign, |number, &byte| number << 8 | i128::from(byte))
}
