//! Rows that are longer than a block's registers, and scatters in which many values meet.

use gpu_test::test;
use shapewise_kernels::{
    Array, DType, Place, Result, Source, arg_reduce, argsort, cumsum, normalize, scatter_add, softmax,
};

use crate::support::{Storage, agree, agree_exactly, array, events_of, sample, tolerance, values_of};

/// A matrix, and the axis along which its rows lie.
#[derive(Clone, Copy, Debug)]
struct Shape([usize; 2], usize, DType);

const SHAPES: [Shape; 10] = [
    // Several blocks to a row, in one launch. The second row is misaligned.
    Shape([2, 50_257], 1, DType::BF16),
    Shape([2, 20_001], 1, DType::F32),
    Shape([2, 4099], 1, DType::F64),
    // Two launches.
    Shape([2, 70_001], 1, DType::F32),
    Shape([1, 140_000], 1, DType::F16),
    // The same two across rows, where the last block has teams with no row.
    Shape([600, 35], 0, DType::BF16),
    Shape([2100, 33], 0, DType::F32),
    // Several tiles to a part, in one launch and in two.
    Shape([33, 12_301], 1, DType::F64),
    Shape([4200, 17], 0, DType::F64),
    // One block to a row, which is longer than what the block keeps on the chip.
    Shape([65, 8195], 1, DType::F64),
];

impl Shape {
    fn len(self) -> usize {
        self.0[self.1]
    }

    /// `value(sample, row, position)` at each element.
    fn filled(self, value: impl Fn(f64, usize, usize) -> f64) -> Array {
        let Self(dims, axis, dtype) = self;
        let mut values = values_of(&sample(&dims, dtype, Place::Cpu));
        for (index, x) in values.iter_mut().enumerate() {
            let at = [index / dims[1], index % dims[1]];
            *x = value(*x, at[1 - axis], at[axis]);
        }
        array(&dims, &values, dtype, Place::Cpu)
    }

    /// Values that rise along a row, so that no part has the maximum, mean or variance of the whole.
    fn rising(self) -> Array {
        self.filled(|x, _, position| x + (4 * position / self.len()) as f64)
    }
}

#[test]
fn softmax_merges_the_parts_of_a_row() {
    let gpu = gpu!();
    for shape @ Shape(_, axis, dtype) in SHAPES {
        // Whole parts of the first row are masked.
        let x = shape.filled(|x, row, position| match 4 * position / shape.len() {
            0 if row == 0 => f64::NEG_INFINITY,
            quarter => x + quarter as f64,
        });
        agree(gpu, shape, |place| softmax(&x.to(place)?, axis, true));
        // Every probability is tiny, so the error is measured against it. In `f16` they are subnormal.
        let floor = if dtype == DType::F16 { 2f64.powi(-24) } else { 0.0 };
        let [found, expected] =
            [gpu, Place::Cpu].map(|place| values_of(&softmax(&x.to(place).unwrap(), axis, false).unwrap()));
        for (index, (x, y)) in found.into_iter().zip(expected).enumerate() {
            assert!((x - y).abs() <= tolerance(dtype) * y + floor, "{shape:?} at {index}: {x}, not {y}");
        }
    }
}

#[test]
fn softmax_of_a_row_with_nothing_finite_or_one_nan() {
    let (gpu, shape) = (gpu!(), Shape([3, 9001], 1, DType::F32));
    let x = shape.filled(|x, row, position| match (row, position) {
        (0, _) => f64::NEG_INFINITY,
        (1, 9000) => f64::NAN,
        (2, 17) => f64::INFINITY,
        _ => x,
    });
    for log in [false, true] {
        agree(gpu, log, |place| softmax(&x.to(place)?, 1, log));
    }
}

#[test]
fn norms_pool_the_moments_of_the_parts() {
    let gpu = gpu!();
    for shape @ Shape(_, axis, dtype) in SHAPES {
        let x = shape.rising();
        for centre in [true, false] {
            agree(gpu, (shape, centre), |place| {
                let [gain, bias] = [Storage::RowMajor, Storage::Padded]
                    .map(|layout| layout.sample(&[shape.len()], dtype, place));
                normalize(&x.to(place)?, axis, centre, 1e-5, Some(&gain), centre.then_some(&bias))
            });
        }
    }
}

#[test]
fn the_first_extreme_wins_across_parts() {
    let gpu = gpu!();
    for shape @ Shape(_, axis, _) in SHAPES {
        for (max, peak) in [(true, 9.0), (false, -9.0), (true, f64::NAN)] {
            // Odd rows have one peak, at their end. Even rows have an earlier one too.
            let x = shape.filled(|x, row, position| {
                let is_peak =
                    position + 1 == shape.len() || (row % 2 == 0 && position == shape.len() / 2 + row);
                if is_peak { peak } else { x }
            });
            agree(gpu, (shape, peak), |place| arg_reduce(&x.to(place)?, axis, max));
        }
    }
}

#[test]
fn running_sums_carry_across_parts() {
    let gpu = gpu!();
    for shape @ Shape(dims, axis, dtype) in SHAPES.into_iter().chain([Shape([2, 70_001], 1, DType::U8)]) {
        for reverse in [false, true] {
            agree(gpu, (shape, reverse), |place| cumsum(&sample(&dims, dtype, place), axis, reverse));
        }
    }
}

#[test]
fn sorted_runs_merge_stably() {
    let gpu = gpu!();
    // The first two merge all their runs at once. The last has too many, and starts with pairs.
    for (dims, dtype, down) in
        [([3, 4500], DType::F64, true), ([1, 2049], DType::U8, false), ([1, 67_001], DType::F32, false)]
    {
        agree(gpu, (dims, dtype), |place| argsort(&sample(&dims, dtype, place), 1, down));
    }
}

/// Adds a row of `width` values to the row of a table that each of `ids` names. The sums are exact in `f32`.
fn add_rows(ids: &[f64], width: usize, dtype: DType, place: Place) -> Result<Array> {
    let axes = [Source { left: None, right: Some(0) }, Source { left: Some(1), right: None }];
    let (mut table, values) = (sample(&[60, width], dtype, place), sample(&[ids.len(), width], dtype, place));
    scatter_add(&mut table, 0, &array(&[ids.len()], ids, DType::I32, place), &values, &axes).map(|()| table)
}

#[test]
fn a_scatter_sums_runs_of_every_length() {
    let gpu = gpu!();
    // Index `n` comes `n` times, so runs start and end at every distance from the kernel's marks.
    let triangle: Vec<f64> = (0..60).flat_map(|least| (least + 1..60).map(f64::from)).collect();
    for (width, dtype) in [(1, DType::I64), (37, DType::F32), (16, DType::BF16)] {
        agree(gpu, (width, dtype), |place| add_rows(&triangle, width, dtype, place));
    }
    // Two runs that hold whole chunks, with short runs on either side.
    let skewed: Vec<f64> = (0..9000).map(|n| f64::from([n / 3 % 60, 20, 31][n as usize % 3])).collect();
    for (case, ids, width) in [("skewed", &skewed, 1), ("skewed", &skewed, 19), ("one", &vec![5.0; 9000], 3)]
    {
        agree_exactly(gpu, (case, width), |place| add_rows(ids, width, DType::F32, place));
    }
}

#[test]
fn a_team_adds_several_packs_of_wide_rows() {
    // A short run and a long one, in rows that leave the last team's last pack empty.
    let ids: Vec<f64> = (0..36).map(|n| f64::from(n < 2)).collect();
    let rows = |place| {
        let (mut table, width) = (sample(&[2, 32_771], DType::F64, place), 32_771);
        let (ids, values) = (
            array(&[36], &ids, DType::I32, place),
            Storage::Broadcast.sample(&[36, width], DType::F64, place),
        );
        let axes = [Source { left: None, right: Some(0) }, Source { left: Some(1), right: None }];
        scatter_add(&mut table, 0, &ids, &values, &axes).map(|()| table)
    };
    agree_exactly(gpu!(), "wide rows", rows);
}

#[test]
fn a_run_of_one_index_ends_with_its_row() {
    let (gpu, dims) = (gpu!(), [2, 9001]);
    agree_exactly(gpu, dims, |place| {
        let (mut table, ids) =
            (sample(&[2, 3], DType::F32, place), array(&dims, &vec![1.0; 18_002], DType::I64, place));
        let axes = [Source { left: Some(0), right: Some(0) }, Source { left: None, right: Some(1) }];
        scatter_add(&mut table, 1, &ids, &sample(&dims, DType::F32, place), &axes).map(|()| table)
    });
}

/// The kernels that `run` launches, apart from uploads and checks of indices, and the blocks of each.
fn launches(run: impl FnOnce() -> Result<Array>) -> Vec<(String, usize)> {
    let (result, events) = events_of(run);
    result.unwrap();
    let launches =
        events.iter().filter_map(|event| event.strip_prefix("launch of ")?.split_once(" in blocks: "));
    launches
        .filter(|&(name, _)| name != "check_indices" && name != "deposit")
        .map(|(name, blocks)| (name.into(), blocks.parse().unwrap()))
        .collect()
}

#[test]
#[ignore = "needs the emulator's log"]
fn launches_for_one_long_row_have_a_block_for_each_tile() {
    // A block holds 8192 elements at a time.
    let x = sample(&[40 * 8192], DType::F32, gpu!());
    let blocks = |run: &dyn Fn() -> Result<Array>| Vec::from_iter(launches(run).into_iter().map(|(_, n)| n));
    assert_eq!(blocks(&|| softmax(&x, 0, false)), [40, 40]);
    assert_eq!(blocks(&|| normalize(&x, 0, true, 1e-5, None, None)), [40, 40]);
    assert_eq!(blocks(&|| cumsum(&x, 0, false)), [40, 40]);
    assert_eq!(blocks(&|| arg_reduce(&x, 0, true)), [40, 1]);
}

#[test]
#[ignore = "needs the emulator's log"]
fn launches_for_a_scatter_to_one_index_have_many_blocks() {
    let gpu = gpu!();
    let found = launches(|| add_rows(&[5.0; 10_240], 32, DType::F32, gpu));
    let names = Vec::from_iter(found.iter().map(|(name, _)| name));
    assert_eq!(names, ["sort_runs", "merge_runs", "scatter_sorted", "scatter_sorted"]);
    // The first of the two sums the values, 256 rows of them to a block.
    assert_eq!(found[2].1, 40);
}

#[test]
#[ignore = "needs the emulator's log"]
fn launches_for_a_small_scatter_are_few() {
    let gpu = gpu!();
    let count = |ids| launches(|| add_rows(&vec![5.0; ids], 4, DType::F32, gpu)).len();
    assert_eq!([16, 2048, 8192].map(count), [1, 2, 3]);
}
