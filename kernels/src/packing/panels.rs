//! Moves rows between a file's order and a panel's.

use super::{PANEL, Packing};

/// Writes up to [`PANEL`] `rows` of `row_bytes` each as a panel.
pub(crate) fn to_panel(packing: Packing, panel: &mut [u8], rows: &[u8], row_bytes: usize) {
    if rows.len() < panel.len() {
        let mut whole = rows.to_vec();
        whole.resize(panel.len(), 0);
        return to_panel(packing, panel, &whole, row_bytes);
    }
    each_field(packing, row_bytes, |at, width| match width {
        2 => gather::<2>(&mut panel[at * PANEL..], &rows[at..], row_bytes),
        _ => gather::<4>(&mut panel[at * PANEL..], &rows[at..], row_bytes),
    });
    if let Some(at) = fifth_bits(packing) {
        for block in panel.chunks_exact_mut(packing.block_bytes() * PANEL) {
            for word in block[at * PANEL..][..4 * PANEL].as_chunks_mut().0 {
                *word = TO_BYTES.iter().fold(u32::from_le_bytes(*word), swap_bits).to_le_bytes();
            }
        }
    }
}

/// Undoes [`to_panel`], for as many rows as there is room for.
pub(crate) fn from_panel(packing: Packing, rows: &mut [u8], panel: &[u8], row_bytes: usize) {
    for (lane, row) in rows.chunks_exact_mut(row_bytes).enumerate() {
        each_field(packing, row_bytes, |at, width| {
            row[at..][..width].copy_from_slice(&panel[at * PANEL + lane * width..][..width]);
        });
        if let Some(at) = fifth_bits(packing) {
            for block in row.chunks_exact_mut(packing.block_bytes()) {
                let word = block[at..].first_chunk_mut().expect("the block has this field");
                *word = TO_BYTES.iter().rfold(u32::from_le_bytes(*word), swap_bits).to_le_bytes();
            }
        }
    }
}

/// Calls `visit` with the start and the width of each field of a row.
#[inline(always)]
fn each_field(packing: Packing, row_bytes: usize, mut visit: impl FnMut(usize, usize)) {
    let (block_bytes, halves) = (packing.block_bytes(), packing.halves());
    for block in (0..row_bytes).step_by(block_bytes) {
        let mut at = 0;
        while at < block_bytes {
            let width = if halves.contains(&at) { 2 } else { 4 };
            visit(block + at, width);
            at += width;
        }
    }
}

#[inline(always)]
fn gather<const WIDTH: usize>(to: &mut [u8], from: &[u8], apart: usize) {
    let (to, from) = (&mut to[..WIDTH * PANEL], &from[..(PANEL - 1) * apart + WIDTH]);
    for (lane, field) in to.as_chunks_mut::<WIDTH>().0.iter_mut().enumerate() {
        // SAFETY: the last lane's field ends where `from` does.
        *field = unsafe { from.as_ptr().add(lane * apart).cast::<[u8; WIDTH]>().read() };
    }
}

/// Where a block has a word with the fifth bit of each weight.
fn fifth_bits(packing: Packing) -> Option<usize> {
    matches!(packing, Packing::Q5_0 | Packing::Q5_1).then(|| packing.halves().end)
}

/// Swaps that move bit `4 * word + byte` to bit `8 * byte + word`. One shift then brings four weights' bits into
/// their bytes. Each swap is a mask and a distance, and exchanges two binary digits of a bit's position.
const TO_BYTES: [(u32, u32); 4] = [(0x2222_2222, 1), (0x0a0a_0a0a, 3), (0x00cc_00cc, 6), (0x0000_f0f0, 12)];

fn swap_bits(word: u32, &(mask, distance): &(u32, u32)) -> u32 {
    let differing = (word ^ (word >> distance)) & mask;
    word ^ differing ^ (differing << distance)
}
