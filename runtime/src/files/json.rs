//! Walks JSON one level at a time. A value stays as its text until it is wanted, because a tree of
//! `serde_json::Value` can take a hundred times the memory of its text.

use super::origin::Parsed;
use serde_core::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use std::fmt;

/// Calls `each` with every key of an object and the text of its value. `what` names the object in messages.
///
/// A key that is repeated is passed on again, and it is for `each` to refuse it.
pub(super) fn fields<'a, E: From<String>>(
    text: &'a str,
    what: &str,
    mut each: impl FnMut(String, &'a str) -> Result<(), E>,
) -> Result<(), E> {
    if !text.trim_ascii_start().starts_with('{') {
        return Err(format!("{what} is not a JSON object").into());
    }
    let mut refusal = Ok(());
    let walked = walk(text, &mut |key, value| {
        refusal = each(key, value);
        refusal.is_ok()
    });
    refusal.and(walked.map_err(|cause| format!("{what} is not valid JSON: {cause}").into()))
}

/// The texts of an object's values under `keys`, none of which may be repeated. Other keys are passed over.
pub(super) fn pick<'a, const N: usize>(
    text: &'a str,
    what: &str,
    keys: [&str; N],
) -> Parsed<[Option<&'a str>; N]> {
    let mut values = [None; N];
    fields(text, what, |key, value| {
        let at = keys.iter().position(|wanted| *wanted == key);
        match at.and_then(|at| values[at].replace(value)) {
            Some(_) => Err(format!("{what} has the duplicate key `{key}`")),
            None => Ok(()),
        }
    })?;
    Ok(values)
}

/// The items of an array, if it has at most `most`, and `parse` takes each of them.
pub(super) fn list<T>(text: &str, most: usize, parse: impl Fn(&str) -> Option<T>) -> Option<Box<[T]>> {
    let mut items = Vec::new();
    let mut add = |_, item| items.len() < most && parse(item).map(|item| items.push(item)).is_some();
    (text.starts_with('[') && walk(text, &mut add).is_ok()).then(|| items.into())
}

pub(super) fn string(text: &str) -> Option<String> {
    serde_json::from_str(text).ok()
}

/// Takes a key, which is empty in an array, and a value. Returns whether to go on.
type Step<'s, 'a> = &'s mut dyn FnMut(String, &'a str) -> bool;

fn walk<'a>(text: &'a str, step: Step<'_, 'a>) -> serde_json::Result<()> {
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.deserialize_any(Walk(step))?;
    parser.end()
}

struct Walk<'s, 'a>(Step<'s, 'a>);

impl<'a> Walk<'_, 'a> {
    fn step<E: de::Error>(&mut self, key: String, value: &'a RawValue) -> Result<(), E> {
        if (self.0)(key, value.get()) { Ok(()) } else { Err(E::custom("a value is refused")) }
    }
}

impl<'a> Visitor<'a> for Walk<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut object: A) -> Result<(), A::Error> {
        while let Some((key, value)) = object.next_entry()? {
            self.step(key, value)?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut array: A) -> Result<(), A::Error> {
        while let Some(item) = array.next_element()? {
            self.step(String::new(), item)?;
        }
        Ok(())
    }
}
