//! Seeded samples.

use shapewise_kernels::*;

use crate::support::*;

#[test]
fn the_generator_is_philox() {
    // The first two words of Philox 4x32-10's published answer for a zero key and counter.
    assert_eq!(random_bits(0, 0), 0xe169_c58d_6627_e8d5);
}

#[test]
fn element_i_uses_counter_plus_i() {
    for_cases(4, |rng| {
        let (key, counter) = (rng.u64(..), u64::MAX - rng.u64(..600));
        let uniform = random(Distribution::Uniform, key, counter, &[601], DType::F32, Place::Cpu).unwrap();
        let bits = (0..601).map(|at| random_bits(key, counter.wrapping_add(at)));
        assert_eq!(floats(&uniform), bits.map(|bits| (bits >> 40) as f64 / 16_777_216.0).collect::<Vec<_>>());
        let normal = |skip, len| {
            random(Distribution::Normal, key, counter.wrapping_add(skip), &[len], DType::F64, Place::Cpu)
        };
        assert_eq!(floats(&normal(0, 600).unwrap())[300..], floats(&normal(300, 300).unwrap()));
    });
}

#[test]
fn samples_have_the_right_moments() {
    let expected =
        [(Distribution::Uniform, [0.5, 1.0 / 3.0, 0.2], 0.01), (Distribution::Normal, [0.0, 1.0, 3.0], 0.1)];
    for dtype in FLOATS {
        for (distribution, moments, tolerance) in expected {
            let samples = floats(&random(distribution, 7, 0, &[100_000], dtype, Place::Cpu).unwrap());
            for (power, moment) in [1, 2, 4].into_iter().zip(moments) {
                let found = samples.iter().map(|x| x.powi(power)).sum::<f64>() / 1e5;
                assert!(
                    (found - moment).abs() < tolerance,
                    "{distribution:?} {dtype}: moment {power} is {found}"
                );
            }
            assert!(distribution == Distribution::Normal || samples.iter().all(|x| (0.0..1.0).contains(x)));
        }
    }
}

/// The two fractions of 53 bits that a counter gives, from Philox as its paper states it.
fn fractions(key: u64, counter: u64) -> [f64; 2] {
    let (mut words, mut key) =
        ([counter as u32, (counter >> 32) as u32, 0, 0], [key as u32, (key >> 32) as u32]);
    for _ in 0..10 {
        let (a, b) = (u64::from(words[0]) * 0xD251_1F53, u64::from(words[2]) * 0xCD9E_8D57);
        words =
            [(b >> 32) as u32 ^ words[1] ^ key[0], b as u32, (a >> 32) as u32 ^ words[3] ^ key[1], a as u32];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    [0, 2].map(|at| {
        ((u64::from(words[at]) | u64::from(words[at + 1]) << 32) >> 11) as f64 / (1u64 << 53) as f64
    })
}

/// Some thirty of these angles lie next to a multiple of an eighth of a turn.
#[test]
fn normal_samples_have_the_bits_that_libm_gives() {
    for_cases(1, |rng| {
        let (key, counter, len) = (rng.u64(..), u64::from(u32::MAX) - 1000, 1_000_003);
        let expected = (0..len as u64).map(|at| {
            let [radius, angle] = fractions(key, counter + at);
            (-2.0 * libm::log(radius + f64::EPSILON / 2.0)).sqrt() * libm::cos(std::f64::consts::TAU * angle)
        });
        let expected = Vec::from_iter(expected);
        let found =
            |dtype, len| random(Distribution::Normal, key, counter, &[len], dtype, Place::Cpu).unwrap();
        assert!(found(DType::F64, len).to_vec::<f64>().unwrap() == expected);
        for dtype in [DType::F32, DType::F16, DType::BF16] {
            let rounded = expected[..1001].iter().map(|&x| cast(Scalar::Float((x as f32).into()), dtype));
            assert_eq!(read(&found(dtype, 1001)), Vec::from_iter(rounded));
        }
    });
}

#[test]
fn draws_are_functions_of_the_uniform_samples() {
    for_cases(12, |rng| {
        let (key, counter, len) =
            (rng.u64(..), u64::MAX - rng.u64(..600), size(rng, 900) * pick(rng, &[1, 61]));
        let units = Vec::from_iter((0..len as u64).map(|at| fractions(key, counter.wrapping_add(at))[0]));
        let cut = |digits: i32| {
            units.iter().map(move |unit| (unit * 2f64.powi(digits)).floor() / 2f64.powi(digits))
        };
        for (dtype, digits) in FLOATS.into_iter().zip([24, 53, 11, 8]) {
            let found = random(Distribution::Uniform, key, counter, &[len], dtype, Place::Cpu).unwrap();
            assert!(floats(&found).into_iter().eq(cut(digits)), "{dtype}");
        }
        let drawn = |what| floats(&draw(what, key, counter, &[len], Place::Cpu).unwrap().unwrap());
        for limit in [0.0, 0.3, cut(24).next().unwrap_or(0.5) as f32, 1.0] {
            assert!(
                drawn(Draw::Below(limit)).into_iter().eq(cut(24).map(|unit| f64::from(unit < limit.into())))
            );
        }
        for (low, span) in [(7, 1), (-3, 10), (-5, 1 << 32)] {
            let expected = units.iter().map(|unit| low as f64 + (unit * span as f64).floor());
            assert!(drawn(Draw::Integers { low, span }).into_iter().eq(expected));
        }
        let mut order = Vec::from_iter(0..len);
        order.sort_by(|&a, &b| units[a].total_cmp(&units[b]));
        assert!(drawn(Draw::Permutation).into_iter().eq(order.into_iter().map(|at| at as f64)));
    });
}

#[test]
fn a_choice_counts_the_totals_up_to_its_point() {
    for_cases(60, |rng| {
        let (mut dims, dtype) = (dims(rng, 0..=2, 50), pick(rng, &[DType::F32, DType::F64]));
        let units =
            array_in(layout(rng, &dims, true), DType::F64, || Scalar::Float(f64::from(rng.u8(..16)) / 16.0));
        let (axis, len) = (rng.usize(..=dims.len()), size(rng, 700).max(1));
        dims.insert(axis, len);
        let weights = array_in(layout(rng, &dims, true), dtype, || Scalar::Int(rng.i64(0..3)));
        let lines = floats(&axes_last(&weights, &[axis]));
        let expected = lines.chunks(len).zip(floats(&units)).map(|(line, unit)| {
            let point = unit * line.iter().sum::<f64>();
            let totals =
                line.iter().scan(0.0, |total, weight| Some(*total + weight).inspect(|&sum| *total = sum));
            totals.filter(|&total| total <= point).count() as f64
        });
        assert_eq!(floats(&choose(&weights, &units, axis).unwrap().unwrap()), Vec::from_iter(expected));
    });
}
