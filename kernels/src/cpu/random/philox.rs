//! Philox 4x32-10 (Salmon and others, "Parallel random numbers: as easy as 1, 2, 3").

const MULTIPLIERS: [u32; 2] = [0xD251_1F53, 0xCD9E_8D57];

/// The two words of the key in a round.
#[inline(always)]
fn round_key(key: u64, round: u32) -> [u32; 2] {
    let bump = |word: u64, step: u32| (word as u32).wrapping_add(step.wrapping_mul(round));
    [bump(key, 0x9E37_79B9), bump(key >> 32, 0xBB67_AE85)]
}

#[inline(always)]
fn philox(key: u64, counter: u64) -> [u64; 2] {
    let mut words = [counter as u32, (counter >> 32) as u32, 0, 0];
    for round in 0..10 {
        let key = round_key(key, round);
        let [a, b] = [0, 1].map(|at| u64::from(words[2 * at]) * u64::from(MULTIPLIERS[at]));
        words =
            [(b >> 32) as u32 ^ words[1] ^ key[0], b as u32, (a >> 32) as u32 ^ words[3] ^ key[1], a as u32];
    }
    [u64::from(words[0]) | u64::from(words[1]) << 32, u64::from(words[2]) | u64::from(words[3]) << 32]
}

/// 64 random bits that depend only on `key` and `counter`.
pub fn random_bits(key: u64, counter: u64) -> u64 {
    philox(key, counter)[0]
}

/// Writes the first `HALVES` halves of the 128 bits of each counter from `counter` on. The slices are equally long.
pub(super) fn fill<const HALVES: usize>(key: u64, counter: u64, mut halves: [&mut [u64]; HALVES]) {
    #[cfg(target_arch = "x86_64")]
    let done = if crate::Isa::current() >= crate::Isa::Avx2 {
        // SAFETY: the processor has AVX2.
        unsafe { avx2(key, counter, &mut halves) }
    } else {
        0
    };
    #[cfg(not(target_arch = "x86_64"))]
    let done = 0;
    for at in done..halves[0].len() {
        let bits = philox(key, counter.wrapping_add(at as u64));
        halves.iter_mut().zip(bits).for_each(|(half, bits)| half[at] = bits);
    }
}

/// As [`fill`], for as many whole vectors as fit before the counter's high word changes, and says how many counters that
/// is. All ten rounds are too long a chain for the processor to overlap, so a block of vectors takes two at a time.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn avx2<const HALVES: usize>(key: u64, counter: u64, halves: &mut [&mut [u64]; HALVES]) -> usize {
    use std::arch::x86_64::*;
    const BLOCK: usize = 32;
    let vectors = halves[0].len().min(!(counter as u32) as usize) / 8;
    let splat = |word: u32| _mm256_set1_epi32(word.cast_signed());
    // The high and the low words of eight products. The high ones come with the middle two of every four swapped. That
    // is the order of the low words of the round before, which they meet; and two rounds restore the first order.
    let multiply = |words: __m256i, factor: u32| {
        let even = _mm256_castsi256_ps(_mm256_mul_epu32(words, splat(factor)));
        let odd = _mm256_castsi256_ps(_mm256_mul_epu32(_mm256_srli_epi64::<32>(words), splat(factor)));
        (_mm256_castps_si256(_mm256_shuffle_ps::<0xDD>(even, odd)), _mm256_mullo_epi32(words, splat(factor)))
    };
    let round = |words: [__m256i; 4], key: [u32; 2]| {
        let (a, b) = (multiply(words[0], MULTIPLIERS[0]), multiply(words[2], MULTIPLIERS[1]));
        let mix = |high, word, key| _mm256_xor_si256(high, _mm256_xor_si256(word, splat(key)));
        [mix(b.0, words[1], key[0]), b.1, mix(a.0, words[3], key[1]), a.1]
    };
    let two_rounds =
        |words, first: u32| round(round(words, round_key(key, first)), round_key(key, first + 1));
    // In this order the lanes come out right when their words are interleaved.
    let (lanes, zero) = (_mm256_setr_epi32(0, 1, 4, 5, 2, 3, 6, 7), _mm256_setzero_si256());
    for start in (0..vectors).step_by(BLOCK) {
        let mut block = arrayvec::ArrayVec::<_, BLOCK>::new();
        for vector in start..vectors.min(start + BLOCK) {
            let low = _mm256_add_epi32(lanes, splat(counter as u32 + 8 * vector as u32));
            block.push(two_rounds([low, splat((counter >> 32) as u32), zero, zero], 0));
        }
        for first in [2, 4, 6] {
            for words in &mut block {
                *words = two_rounds(*words, first);
            }
        }
        for (vector, &words) in (start..).zip(&block) {
            let words = two_rounds(words, 8);
            for (index, half) in halves.iter_mut().enumerate() {
                let (low, high) = (words[2 * index], _mm256_shuffle_epi32::<0xD8>(words[2 * index + 1]));
                let to = half[8 * vector..][..8].as_mut_ptr().cast::<__m256i>();
                // SAFETY: that slice holds two vectors.
                unsafe {
                    _mm256_storeu_si256(to, _mm256_unpacklo_epi32(low, high));
                    _mm256_storeu_si256(to.add(1), _mm256_unpackhi_epi32(low, high));
                }
            }
        }
    }
    8 * vectors
}
