//! A seed keeps its numbers from one version to the next. Each digest was taken from the composed operations and
//! plain loops that first defined those numbers.

use shapewise::prelude::*;

axes! { N, Class }

const COUNT: usize = 200_003;

/// FNV-1a over the elements' bits, each widened to `f64`.
fn digest<E: Element>(x: Tensor![N; E]) -> u64 {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    x.cast::<f64>().iter().flat_map(f64::to_le_bytes).fold(0xcbf2_9ce4_8422_2325, mix)
}

#[test]
fn floats_keep_their_bits() {
    fn digests<E: Float>() -> [u64; 3] {
        let (like, rng) = (ones(N::of(COUNT)).cast::<E>(), &mut seeded(11));
        let (uniform, normal) = (like.rand_like(rng), like.randn_like(rng));
        [uniform, normal, nn::Dropout::new(0.3).forward(&like, Mode::train(rng))].map(digest)
    }
    let found = [digests::<f64>(), digests::<f32>(), digests::<f16>(), digests::<bf16>()];
    let pinned = [
        [0xfa7e_7a52_79da_ad49, 0x335e_26a8_0b47_9e2b, 0x06be_250b_ace5_d797],
        [0xae6f_cdc8_05f8_aaf3, 0xd33e_570a_d6fc_b453, 0xf824_2605_4276_1a46],
        [0x9edc_f3cb_dcc0_e1c1, 0x8dfb_75fd_92a4_34a2, 0x09a1_f50c_2a7a_51c2],
        [0x9d99_b96c_1eb4_284a, 0xbd86_c709_7942_dffa, 0xae57_b67d_bd0e_3fbe],
    ];
    assert_eq!(found, pinned, "{found:#x?}");
}

#[test]
fn whole_numbers_keep_their_values() {
    let rng = &mut seeded(12);
    let logits = randn((N::of(500), Class::of(77)), rng);
    let found = [
        randint(N::of(COUNT), -3..1000, rng),
        randint(N::of(COUNT), 5..5 + (1 << 32), rng),
        randperm(N::of(100), rng),
        randperm(N::of(COUNT), rng),
        logits.categorical(Class, rng),
        logits.cast::<bf16>().reorder((Class, N)).contiguous().categorical(Class, rng),
    ]
    .map(digest);
    let pinned = [
        0x75a7_5c33_c535_b003,
        0xfdf2_1108_1643_8d19,
        0xbe2a_b3d2_bfa6_e7d4,
        0x8673_d7e8_e94f_e7bd,
        0x5773_e66b_150a_4792,
        0x8b5d_5d5a_eedb_fb30,
    ];
    assert_eq!(found, pinned, "{found:#x?}");
}
