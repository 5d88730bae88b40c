//! Rounds weights into blocks, in a file's order.
//!
//! The formats with blocks of 32 take their scales from the extremes, and give the same bytes as ggml. Those with
//! blocks of 256 search for the scales that leave the least squared error.

use std::array::from_fn;

use half::f16;

use super::{GROUP, Packing};

/// Writes one block. It returns false if a weight is not finite, or a scale is too large for an `f16`.
pub(crate) fn encode(packing: Packing, out: &mut [u8], x: &[f32]) -> bool {
    if !x.iter().all(|x| x.is_finite()) {
        return false;
    }
    out.fill(0);
    match packing {
        Packing::Q8_0 => eight_bits(out, x),
        Packing::Q4_0 => about_zero(out, x, 4),
        Packing::Q5_0 => about_zero(out, x, 5),
        Packing::Q4_1 => from_minimum(out, x, 4),
        Packing::Q5_1 => from_minimum(out, x, 5),
        Packing::Q4_K => groups_from_minimum(out, x, 4),
        Packing::Q5_K => groups_from_minimum(out, x, 5),
        Packing::Q6_K => groups_about_zero(out, x),
        Packing::F32 | Packing::F16 | Packing::BF16 => unreachable!("floats are cast"),
    }
    out[packing.halves()].as_chunks().0.iter().all(|&half| f16::from_le_bytes(half).is_finite())
}

/// Writes a scale, and returns the value that it was rounded to.
fn put_half(out: &mut [u8], value: f32) -> f32 {
    let half = f16::from_f32(value);
    out[..2].copy_from_slice(&half.to_le_bytes());
    half.to_f32()
}

fn inverse(scale: f32) -> f32 {
    Some(scale.recip()).filter(|inverse| inverse.is_finite()).unwrap_or(0.0)
}

/// The first value of the greatest magnitude.
fn extreme(x: &[f32]) -> f32 {
    x.iter().fold(x[0], |most, &x| if x.abs() > most.abs() { x } else { most })
}

fn bounds(x: &[f32]) -> [f32; 2] {
    x.iter().fold([x[0]; 2], |[low, high], &x| [low.min(x), high.max(x)])
}

fn eight_bits(out: &mut [u8], x: &[f32]) {
    let scale = extreme(x).abs() / 127.0;
    put_half(out, scale);
    for (code, x) in out[2..].iter_mut().zip(x) {
        *code = ((x * inverse(scale)).round() as i8).cast_unsigned();
    }
}

fn about_zero(out: &mut [u8], x: &[f32], bits: u32) {
    let middle = (1 << (bits - 1)) as f32;
    let scale = extreme(x) / -middle;
    put_half(out, scale);
    put_codes(&mut out[2..], bits, |at| x[at] * inverse(scale) + (middle + 0.5));
}

fn from_minimum(out: &mut [u8], x: &[f32], bits: u32) {
    let [low, high] = bounds(x);
    let scale = (high - low) / ((1 << bits) - 1) as f32;
    put_half(out, scale);
    put_half(&mut out[2..], low);
    put_codes(&mut out[4..], bits, |at| (x[at] - low) * inverse(scale) + 0.5);
}

/// Writes the whole part of each of 32 codes: a word of fifth bits if there are any, and then the low four of each.
fn put_codes(out: &mut [u8], bits: u32, code: impl Fn(usize) -> f32) {
    let (fifths, nibbles) = out.split_at_mut(out.len() - GROUP / 2);
    for at in 0..GROUP {
        let code = (code(at) as u8).min((1 << bits) - 1);
        nibbles[at % 16] |= (code & 15) << (at / 16 * 4);
        if bits == 5 {
            fifths[at / 8] |= (code >> 4) << (at % 8);
        }
    }
}

/// The values `scale * code + offset`, for whole codes between two bounds.
#[derive(Clone, Copy)]
struct Ladder {
    scale: f32,
    offset: f32,
    codes: [f32; 2],
}

impl Ladder {
    fn nearest<const N: usize>(self, x: &[f32; N]) -> [f32; N] {
        /// Adding this leaves no fraction.
        const WHOLE: f32 = 12_582_912.0;
        let (inverse, [low, high]) = (inverse(self.scale), self.codes);
        x.map(|x| ((x - self.offset) * inverse).clamp(low, high) + WHOLE - WHOLE)
    }

    fn error<const N: usize>(self, x: &[f32; N]) -> f32 {
        let codes = self.nearest(x);
        total::<N>(|at| (self.scale * codes[at] + self.offset - x[at]).powi(2))
    }

    /// The least-squares fit to the codes that this one gives. An offset that is `free` may be anything up to 0.
    fn refitted<const N: usize>(self, x: &[f32; N], is_free: bool) -> Self {
        let codes = self.nearest(x);
        let (squares, products) =
            (total::<N>(|at| codes[at] * codes[at]), total::<N>(|at| codes[at] * x[at]));
        if is_free {
            let (count, sum, goal) = (N as f32, total::<N>(|at| codes[at]), total::<N>(|at| x[at]));
            let spread = count * squares - sum * sum;
            let offset = (squares * goal - sum * products) / spread;
            if spread > 0.0 && offset <= 0.0 {
                return Self { scale: (count * products - sum * goal) / spread, offset, ..self };
            }
        }
        if squares > 0.0 { Self { scale: products / squares, offset: 0.0, ..self } } else { self }
    }
}

/// A sum in eight strands, which the compiler can keep in vectors.
fn total<const N: usize>(term: impl Fn(usize) -> f32) -> f32 {
    let strands = (0..N / 8).fold([0.0; 8], |sums, round| from_fn(|at| sums[at] + term(8 * round + at)));
    strands.iter().sum()
}

/// The candidate whose ladder fits best. Of equals, it is the first.
fn best<T: Copy, const N: usize>(
    x: &[f32; N],
    all: impl Iterator<Item = T>,
    ladder: impl Fn(T) -> Ladder,
) -> T {
    let scored = all.map(|candidate| (ladder(candidate).error(x), candidate));
    scored.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are candidates").1
}

/// The whole numbers within the bounds that are at most one from the nearest to `value`, which comes first.
fn around(value: f32, [low, high]: [i32; 2]) -> impl Iterator<Item = i32> + Clone {
    [0, -1, 1].into_iter().map(move |step| (value.round() as i32).saturating_add(step).clamp(low, high))
}

/// Q4_K and Q5_K: each group's scale and minimum are multiples, up to 63, of the block's.
fn groups_from_minimum(out: &mut [u8], x: &[f32], bits: u32) {
    let (groups, top) = (x.as_chunks::<GROUP>().0, ((1 << bits) - 1) as f32);
    let fits: [Ladder; 8] = from_fn(|group| {
        let (x, [low, high]) = (&groups[group], bounds(&groups[group]));
        let offset = low.min(0.0);
        let spanning = |steps: f32| Ladder { scale: (high - offset) / steps, offset, codes: [0.0, top] };
        let stretched = (-4..8).map(|step| spanning(top + 0.25 * step as f32).refitted(x, true));
        let fit = best(x, stretched.chain([spanning(top)]), |ladder| ladder);
        best(x, [fit, fit.refitted(x, true)].into_iter(), |ladder| ladder)
    });
    let scale_unit = put_half(out, fits.iter().fold(0.0, |most, fit| fit.scale.max(most)) / 63.0);
    let offset_unit =
        put_half(&mut out[2..], fits.iter().fold(0.0, |most, fit| (-fit.offset).max(most)) / 63.0);
    let ladder = |(scale, offset): (i32, i32)| Ladder {
        scale: scale_unit * scale as f32,
        offset: -offset_unit * offset as f32,
        codes: [0.0, top],
    };
    let (multiples, rest) = out[4..].split_at_mut(12);
    let (fifths, nibbles) = rest.split_at_mut(rest.len() - 128);
    for (group, (x, fit)) in groups.iter().zip(fits).enumerate() {
        let offsets = around(-fit.offset * inverse(offset_unit), [0, 63]);
        let pairs = around(fit.scale * inverse(scale_unit), [0, 63])
            .flat_map(|scale| offsets.clone().map(move |offset| (scale, offset)));
        let chosen = best(x, pairs, ladder);
        // The last four groups keep their top two bits above those of the first four.
        for (part, multiple) in [chosen.0 as u8, chosen.1 as u8].into_iter().enumerate() {
            if group < 4 {
                multiples[4 * part + group] |= multiple;
            } else {
                multiples[4 + group] |= (multiple & 15) << (4 * part);
                multiples[4 * part + group - 4] |= (multiple >> 4) << 6;
            }
        }
        for (at, code) in ladder(chosen).nearest(x).into_iter().enumerate() {
            nibbles[group / 2 * GROUP + at] |= (code as u8 & 15) << (group % 2 * 4);
            if bits == 5 {
                fifths[at] |= (code as u8 >> 4) << group;
            }
        }
    }
}

/// Q6_K: each 16 weights have a scale that is a signed byte times the block's.
fn groups_about_zero(out: &mut [u8], x: &[f32]) {
    let (runs, ladder) = (x.as_chunks::<16>().0, |scale| Ladder { scale, offset: 0.0, codes: [-32.0, 31.0] });
    let scales: [f32; 16] = from_fn(|run| {
        let (x, extreme) = (&runs[run], extreme(&runs[run]));
        let stretched =
            (-12..4).map(|step| ladder(extreme / (-32.0 - 0.25 * step as f32)).refitted(x, false));
        best(x, stretched, |ladder| ladder).scale
    });
    let unit = put_half(&mut out[208..], extreme(&scales) / -128.0);
    for (run, (x, scale)) in runs.iter().zip(scales).enumerate() {
        let multiple = best(x, around(scale * inverse(unit), [-128, 127]), |it| ladder(unit * it as f32));
        out[192 + run] = multiple as u8;
        for (at, code) in ladder(unit * multiple as f32).nearest(x).into_iter().enumerate() {
            let (code, group, at) = ((code + 32.0) as u8, run / 2, run % 2 * 16 + at);
            out[group / 4 * 64 + group % 2 * GROUP + at] |= (code & 15) << (group / 2 % 2 * 4);
            out[128 + group / 4 * GROUP + at] |= (code >> 4) << (group % 4 * 2);
        }
    }
}
