//! Packed weights. The runtime's tests hold the values that `take` gives to those of Python's `gguf`.

use fastrand::Rng;
use half::{bf16, f16};
use shapewise_kernels::*;

use crate::support::*;

/// A file's bytes for a matrix whose codes are any bits, and whose floats and scales are ordinary numbers.
fn file_rows(rng: &mut Rng, packing: Packing, [rows, columns]: [usize; 2]) -> Vec<u8> {
    let scales = match packing {
        Packing::F32 | Packing::BF16 => 0..0,
        Packing::Q6_K => 208..210,
        Packing::F16 | Packing::Q8_0 | Packing::Q4_0 | Packing::Q5_0 => 0..2,
        _ => 0..4,
    };
    // The greatest codes are those that could overflow a narrow sum.
    let fill = pick(rng, &[None, None, None, Some(0xff), Some(0x80), Some(0x7f)]);
    let block = |_| {
        let number = rng.f32() * 2.0 - 1.0;
        let mut block = match packing {
            Packing::F32 => number.to_le_bytes().to_vec(),
            Packing::BF16 => bf16::from_f32(number).to_le_bytes().to_vec(),
            _ => (0..packing.block_bytes()).map(|_| fill.unwrap_or(rng.u8(..))).collect(),
        };
        for scale in block[scales.clone()].as_chunks_mut().0 {
            *scale = f16::from_f32(rng.f32() - 0.5).to_le_bytes();
        }
        block
    };
    (0..rows * columns / packing.block_len()).flat_map(block).collect()
}

fn panels_of(packing: Packing, sizes: [usize; 2], bytes: &[u8]) -> Array {
    let row_bytes = sizes[1] / packing.block_len() * packing.block_bytes();
    let read = |rows: std::ops::Range<usize>, out: &mut [u8]| {
        out.copy_from_slice(&bytes[rows.start * row_bytes..rows.end * row_bytes]);
        Ok(())
    };
    pack_rows(packing, sizes, &read).unwrap()
}

fn values(matrix: PackedMatrix<'_>, rows: usize) -> Vec<f64> {
    floats(&matrix.take(&Array::iota(rows, Place::Cpu).unwrap()).unwrap())
}

/// Each 32 as the nearest multiples of a 127th of their greatest magnitude.
fn rounded(x: &[f64]) -> Vec<f64> {
    let group = |x: &[f64]| {
        let greatest = x.iter().fold(0.0f32, |most, &x| most.max(x.abs() as f32));
        let code =
            |&x: &f64| if greatest > 0.0 { (x as f32 * (127.0 / greatest)).round_ties_even() } else { 0.0 };
        Vec::from_iter(x.iter().map(|x| f64::from(code(x)) * f64::from(greatest) / 127.0))
    };
    x.chunks(32).flat_map(group).collect()
}

fn check_product(rng: &mut Rng, packing: Packing, [m, k, n]: [usize; 3]) {
    let panels = panels_of(packing, [n, k], &file_rows(rng, packing, [n, k]));
    let matrix = PackedMatrix::new(&panels, [n, k]).unwrap();
    let dtype = if packing == Packing::BF16 && rng.bool() { DType::BF16 } else { DType::F32 };
    let x = match rng.u8(..5) {
        0 => Array::full(&[m, k], Scalar::Float(pick(rng, &[-3.0, 3.0, 0.0])), dtype, Place::Cpu).unwrap(),
        _ => array(rng, &[m, k], dtype),
    };
    let found = matrix.product(&x).unwrap();
    assert_eq!((found.dims(), found.dtype()), (&[m, n][..], DType::F32));
    let (w, x) = (values(matrix, n), if packing.is_quantized() { rounded(&floats(&x)) } else { floats(&x) });
    let largest = w.iter().fold(0.0, |most, w| w.abs().max(most));
    for (at, found) in floats(&found).into_iter().enumerate() {
        let (x, w) = (&x[at / n * k..][..k], &w[at % n * k..][..k]);
        let expected: f64 = x.iter().zip(w).map(|(x, w)| x * w).sum();
        let allowed = 2e-7 * (4.0 + (k as f64).sqrt()) * largest * x.iter().map(|x| x.abs()).sum::<f64>();
        assert!(
            (found - expected).abs() <= allowed,
            "{packing} {:?}, at {at}: {found} is not {expected}",
            [m, k, n]
        );
    }
}

#[test]
fn products_match_plain_loops() {
    for_cases(12, |rng| {
        for &packing in Packing::ALL {
            let m = pick(rng, &[1, 1, 1, 0, 2, 3, 5, 6, 7, 13]);
            let k = packing.block_len() * size(rng, (600 / packing.block_len()).min(90));
            let n = size(rng, 100);
            check_product(rng, packing, [m, k, n]);
        }
    });
}

#[test]
fn products_in_several_bands_and_passes_match_plain_loops() {
    for_cases(1, |rng| {
        for &packing in Packing::ALL {
            check_product(rng, packing, [263, 256, 35]);
            check_product(rng, packing, [8, 2304, 70]);
            check_product(rng, packing, [1, 1280, 200]);
        }
    });
}

#[test]
fn a_row_of_a_product_depends_on_no_other_and_is_not_finite_only_if_its_own_input_is_not() {
    for_cases(2, |rng| {
        for &packing in Packing::ALL {
            let panels = panels_of(packing, [37, 512], &file_rows(rng, packing, [37, 512]));
            let matrix = PackedMatrix::new(&panels, [37, 512]).unwrap();
            let mut x: Vec<f32> =
                (0..9 * 512).map(|at| (rng.f32() - 0.5) * [1.0, 1e-42, 1e25][at / 512 % 3]).collect();
            (x[3 * 512 + 77], x[6 * 512 + 300]) = (f32::NAN, f32::NEG_INFINITY);
            let product = |x: &[f32]| {
                matrix
                    .product(&Array::from_slice(&[x.len() / 512, 512], x).unwrap())
                    .unwrap()
                    .to_vec::<f32>()
                    .unwrap()
            };
            for (row, (together, x)) in product(&x).chunks(37).zip(x.chunks(512)).enumerate() {
                assert!(
                    together.iter().all(|y| y.is_finite() != (row == 3 || row == 6)),
                    "{packing}, row {row}"
                );
                // A lone row of floats takes its terms in another order, so there it has a neighbour.
                let alone = product(&x.repeat(if packing.is_quantized() { 1 } else { 2 }));
                assert!(row == 3 || row == 6 || together == &alone[..37], "{packing}, row {row}");
            }
        }
    });
}

#[test]
fn every_way_of_reading_the_values_agrees_and_the_rows_come_back_as_they_were() {
    for_cases(6, |rng| {
        for &packing in Packing::ALL {
            let sizes @ [rows, columns] = [size(rng, 70), packing.block_len() * size(rng, 4)];
            let bytes = file_rows(rng, packing, sizes);
            let panels = panels_of(packing, sizes, &bytes);
            let matrix = PackedMatrix::new(&panels, sizes).unwrap();
            assert_eq!(
                (matrix.packing(), matrix.to_rows().unwrap().as_bytes().unwrap()),
                (packing, &bytes[..])
            );

            let all = values(matrix, rows);
            assert_eq!(
                Vec::from_iter(matrix.pieces().flat_map(|rows| floats(&matrix.expand(rows).unwrap()))),
                all
            );
            let dtype = pick(rng, &[DType::I32, DType::I64]);
            let ids = array_in(layout(rng, &[rows.min(9)], true), dtype, || {
                Scalar::Int(rng.i64(0..rows.max(1) as i64))
            });
            let expected =
                floats(&ids).into_iter().flat_map(|id| all[id as usize * columns..][..columns].to_vec());
            assert_eq!(floats(&matrix.take(&ids).unwrap()), Vec::from_iter(expected));
            let past = Array::from_slice(&[1], &[rows as i64]).unwrap();
            assert_eq!(
                matrix.take(&past).unwrap_err(),
                Error::IndexOutOfRange { index: rows as i64, len: rows }
            );
        }
    });
}

#[test]
fn a_format_parses_from_its_name_and_other_text_lists_the_names() {
    for &packing in Packing::ALL {
        assert_eq!(packing.name().to_lowercase().parse(), Ok(packing));
    }
    let message = "Q9".parse::<Packing>().unwrap_err().to_string();
    assert!(message.starts_with("\"Q9\" is no format") && message.contains("Q4_K"), "{message}");
}
