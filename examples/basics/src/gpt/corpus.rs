//! A text as token ids, one for each character.

use super::{B, T};
use crate::Result;
use shapewise::prelude::*;
use shapewise::processes::Outer;
use std::collections::BTreeSet;

axes! { Place }

/// A text, of which the last tenth is held out from training.
pub struct Corpus {
    alphabet: Vec<char>,
    training: Tensor![Place; i64],
    held_out: Tensor![Place; i64],
    fingerprint: u64,
}

impl Corpus {
    /// Numbers the text's characters in sorted order.
    pub fn new(text: &str, device: Device) -> Result<Self> {
        let alphabet: Vec<char> = text.chars().collect::<BTreeSet<_>>().into_iter().collect();
        let ids = encode(&alphabet, text)?;
        let ids = Tensor::from_vec(Place::of(ids.len()), ids)?.to(&device);
        let cut = ids.len(Place) - ids.len(Place) / 10;
        // FNV-1a, since the standard library's hash may change between releases.
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let fingerprint = text.bytes().fold(0xcbf2_9ce4_8422_2325, mix);
        Ok(Self {
            alphabet,
            training: ids.slice(Place, ..cut),
            held_out: ids.slice(Place, cut..),
            fingerprint,
        })
    }

    /// The text's different characters; an id is a position here.
    pub fn alphabet(&self) -> &[char] {
        &self.alphabet
    }

    /// The ids of some characters.
    pub fn encode(&self, text: &str) -> Result<Vec<i64>> {
        encode(&self.alphabet, text)
    }

    pub(super) fn fingerprint(&self) -> String {
        format!("{:016x}", self.fingerprint)
    }

    pub(super) fn device(&self) -> Device {
        self.training.device()
    }

    /// Checks that both parts hold a sequence of this length.
    pub(super) fn require(&self, len: usize) -> Result<()> {
        let (found, needed) = (self.training.len(Place) + self.held_out.len(Place), len.saturating_mul(10));
        if found < needed {
            return Err(format!("the text has {found} characters, but this --context needs {needed}").into());
        }
        Ok(())
    }

    /// Sequences from random places of the training part.
    pub(super) fn training_batch(&self, count: usize, len: usize, rng: &mut Rng) -> Batch {
        sequences(&self.training, count, len, rng)
    }

    /// Sequences of the held-out part, the same each time.
    pub(super) fn held_out_batch(&self, count: usize, len: usize) -> Batch {
        sequences(&self.held_out, count, len, &mut seeded(0))
    }
}

/// Sequences, of which each process has some.
type Batch = Tensor![Shard<B, Outer>, T; i64];

fn encode(alphabet: &[char], text: &str) -> Result<Vec<i64>> {
    let id = |letter: char| match alphabet.binary_search(&letter) {
        Ok(id) => Ok(id as i64),
        Err(_) => Err(format!("the text has no {letter:?}, so the model does not know it").into()),
    };
    text.chars().map(id).collect()
}

fn sequences(ids: &Tensor![Place; i64], count: usize, len: usize, rng: &mut Rng) -> Batch {
    axes! { Start }
    // Every sequence of the text, as a view.
    let all: Tensor![Start, T; i64] = ids.windows(Place, 1, Start, T::of(len));
    let starts = ids.device().randint(Shard::<B, Outer>::of(count), 0..all.len(Start) as i64, rng);
    tensor!(all.take(Start, starts))
}
