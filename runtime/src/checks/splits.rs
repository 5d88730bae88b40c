//! Which positions of an axis to change together.

/// Some positions to change, while the result is watched at the others.
pub(super) struct Split {
    pub changed: Vec<bool>,
    /// Whether it is worth every probe, or only the strongest.
    pub is_thorough: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Rule {
    Independent,
    Causal,
}

/// The cuts of a causal axis that get every probe.
const THOROUGH_CUTS: usize = 16;
/// A causal axis is cut at every position if that times the elements of one call is no more than this...
const ELEMENTS: usize = 1 << 24;
/// ...and otherwise at no fewer positions than this.
const FEWEST_CUTS: usize = 64;

impl Rule {
    /// The splits of an axis of size `len`, for a function that takes and gives `elements` in all.
    pub fn splits(self, len: usize, elements: usize) -> Box<dyn Iterator<Item = Split>> {
        match self {
            // Any two positions differ in some bit, so one of these changes the first and watches the second.
            Self::Independent => Box::new((0..=(len - 1).ilog2()).flat_map(move |bit| {
                [1, 0].map(|set| Split {
                    changed: (0..len).map(|at| at >> bit & 1 == set).collect(),
                    is_thorough: true,
                })
            })),
            // A change may reach all that follows it, so each pair of neighbours needs a cut of its own.
            Self::Causal => {
                let thorough = cuts(len, THOROUGH_CUTS);
                let mut others = cuts(len, (ELEMENTS / elements).max(FEWEST_CUTS));
                others.retain(|cut| !thorough.contains(cut));
                let split = move |is_thorough| {
                    move |cut| Split { changed: (0..len).map(|at| at >= cut).collect(), is_thorough }
                };
                Box::new(thorough.into_iter().map(split(true)).chain(others.into_iter().map(split(false))))
            }
        }
    }
}

/// About `count` of the places `1..len`: both ends, an even spread, and the powers of two, where blocks tend to meet.
fn cuts(len: usize, count: usize) -> Vec<usize> {
    let count = count.min(len - 1);
    let spread = (0..count).map(|step| 1 + step * (len - 2) / (count - 1).max(1));
    let mut cuts = Vec::from_iter(spread.chain((0..=(len - 1).ilog2()).map(|bit| 1 << bit)));
    cuts.sort_unstable();
    cuts.dedup();
    cuts
}
