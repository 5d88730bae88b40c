//! How attention turns products of queries and keys into weights.

use super::linalg::matrices;
use crate::backend::Backend;
use crate::{Array, DType, Place, Result};

/// The settings of [`Attention`](crate::Attention). The last query is level with the last key.
#[derive(Clone, Copy, Debug)]
pub struct Weighting {
    /// Whether a query sees no later key.
    pub causal: bool,
    /// A query sees only the keys that are fewer than this many positions from it.
    pub window: Option<usize>,
    /// The factor of the scores.
    pub scale: f64,
    /// Turns each scaled score into `cap · tanh(score / cap)`, before any bias is added.
    pub soft_cap: Option<f64>,
    /// What happens to the weights after the softmax.
    pub dropout: Option<WeightDropout>,
}

impl Weighting {
    /// With no other setting.
    pub const fn new(causal: bool, scale: f64) -> Self {
        Self { causal, window: None, scale, soft_cap: None, dropout: None }
    }

    /// The least and the greatest that a key's position less that of a query which sees it can be.
    #[inline]
    pub fn diagonals(&self, queries: usize, keys: usize) -> [i64; 2] {
        // Only empty operands have longer axes.
        let bounded = |len: usize| (len as u64).min(1 << 60) as i64;
        let (level, reach) =
            (bounded(keys) - bounded(queries), bounded(self.window.unwrap_or(usize::MAX)) - 1);
        let ahead = if self.causal { 0 } else { reach };
        [(level - reach).max(-bounded(queries)), (level + ahead).min(bounded(keys))]
    }
}

/// Zeroes weights at random, and scales the others up.
///
/// Whether a weight is kept depends only on the seed and on its matrix, query and key, so every pass and every device
/// draws the same. Each query and each key has a word, and a hash of their sum decides. Philox would cost more than the
/// weight itself, since the passes hold their tiles in different orders and could not share its four words.
#[derive(Clone, Copy, Debug)]
pub struct WeightDropout {
    /// That of dropping a weight.
    pub probability: f64,
    /// Random bits.
    pub seed: u64,
    /// Where the matrices stand among those of a larger batch, of which other processes hold the rest: the number of the
    /// first...
    pub first: usize,
    /// ...and, for each of two axes, after every how many of them how many others lie between.
    pub gaps: [[usize; 2]; 2],
}

impl WeightDropout {
    /// The dropout of a whole batch.
    pub fn new(probability: f64, seed: u64) -> Self {
        Self { probability, seed, first: 0, gaps: [[1, 0]; 2] }
    }

    /// The factor of a weight that is kept.
    pub fn gain(self) -> f64 {
        if self.probability < 1.0 { (1.0 - self.probability).recip() } else { 0.0 }
    }

    /// A weight is kept if its hash is at least this.
    pub(crate) fn threshold(self) -> u32 {
        (self.probability * (1u64 << 32) as f64) as u32
    }

    /// The counters of one matrix's first query and first key, from SplitMix64. The next ones count on.
    pub(crate) fn counters(self, matrix: usize) -> [u32; 2] {
        let matrix = self.gaps.iter().fold(self.first + matrix, |at, [run, gap]| at + matrix / run * gap);
        let mut bits = self.seed.wrapping_add((matrix as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15));
        bits = (bits ^ bits >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        bits ^= bits >> 31;
        [bits as u32, (bits >> 32) as u32]
    }

    /// The finaliser of MurmurHash3. It makes words of counters, and a weight's hash of the sum of two words.
    #[inline(always)]
    pub(crate) fn hash(mut word: u32) -> u32 {
        word = (word ^ word >> 16).wrapping_mul(0x85EB_CA6B);
        word = (word ^ word >> 13).wrapping_mul(0xC2B2_AE35);
        word ^ word >> 16
    }

    /// Which weights are kept, as `bool`. `dims` are `[.., queries, keys]`, from the query and the key at `corner` on.
    pub fn kept(self, dims: &[usize], corner: [usize; 2], place: Place) -> Result<Array> {
        let flags = Array::allocate(dims, DType::Bool, place)?;
        matrices("attention", &flags)?;
        flags.filled_by(|out| place.kept_weights(out, self, corner))
    }
}
