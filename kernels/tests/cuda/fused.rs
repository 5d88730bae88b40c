//! Element-wise programs, reductions, fills and copies.

use gpu_test::test;
use shapewise_kernels::{
    Array, AxisSet, Binary, DType, Distribution, Error, Instr, Output, Place, Program, Reduce, Result,
    Scalar, map, map_into, map_many, map_reduce, random,
};

use crate::programs::{self, Typed, binary, identity, of_two_inputs};
use crate::support::{FLOATS, Storage, agree, agree_exactly, array, numbers, sample};

const INF: f64 = f64::INFINITY;
const EDGES: [f64; 23] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -0.5,
    1.5,
    2.5,
    -2.5,
    0.3,
    2.0,
    3.0,
    -7.0,
    1e-6,
    30.0,
    -30.0,
    300.0,
    65_520.0,
    3e9,
    -1e19,
    INF,
    -INF,
    f64::NAN,
];

/// Runs option number `which` of a program that chooses, on one list of values for each other input.
fn run_option((program, types): &Typed, which: usize, values: &[&[f64]], place: Place) -> Result<Array> {
    let dims = [values[0].len()];
    let which = vec![which as f64; dims[0]];
    let lists = values.iter().copied().chain([&which[..]]);
    let inputs: Vec<_> =
        lists.zip(types).map(|(values, &dtype)| array(&dims, values, dtype, place)).collect();
    map(program, &inputs, &dims, place)
}

#[test]
fn every_unary_operation_in_every_type() {
    let gpu = gpu!();
    for dtype in DType::ALL {
        let program = programs::any_unary(dtype);
        for (which, op) in programs::unary_operations(dtype).into_iter().enumerate() {
            agree(gpu, (op, dtype), |place| run_option(&program, which, &[&EDGES], place));
        }
    }
}

#[test]
fn every_binary_operation_in_every_type() {
    let gpu = gpu!();
    for dtype in DType::ALL {
        let divides_by_zero = |b: f64| match dtype {
            DType::U8 => b.is_nan() || b < 1.0,
            DType::I32 | DType::I64 => b.is_nan() || b.abs() < 1.0,
            _ => false,
        };
        let pairs = EDGES.into_iter().flat_map(|a| EDGES.map(|b| (a, b)));
        let (a, b): (Vec<_>, Vec<_>) = pairs.filter(|&(_, b)| !divides_by_zero(b)).unzip();
        let program = programs::any_binary(dtype);
        for (which, op) in programs::binary_operations(dtype).into_iter().enumerate() {
            agree(gpu, (op, dtype), |place| run_option(&program, which, &[&a, &b], place));
        }
    }
}

#[test]
fn every_cast_rounds_and_saturates_as_on_the_cpu() {
    let gpu = gpu!();
    for to in DType::ALL {
        let program = programs::any_cast(to);
        for (which, from) in DType::ALL.into_iter().enumerate() {
            agree_exactly(gpu, (from, to), |place| run_option(&program, which, &[&EDGES[..]; 8], place));
        }
    }
}

#[test]
fn a_map_reads_every_pair_of_layouts() {
    let gpu = gpu!();
    for (dtype, dims) in [(DType::F32, [3, 5, 12]), (DType::F32, [4, 4, 4]), (DType::F16, [2, 3, 19])] {
        for layouts in Storage::ALL.into_iter().flat_map(|a| Storage::ALL.map(|b| [a, b])) {
            agree_exactly(gpu, (dtype, dims, layouts), |place| {
                let inputs = layouts.map(|layout| layout.sample(&dims, dtype, place));
                map(&of_two_inputs(Binary::Sub, dtype), &inputs, &dims, place)
            });
        }
    }
}

#[test]
fn a_map_takes_operands_that_lie_along_different_long_axes() {
    let gpu = gpu!();
    for (dtype, dims) in
        [(DType::F32, &[61, 59][..]), (DType::F32, &[32, 3, 2, 32]), (DType::F16, &[29, 2, 117])]
    {
        for first in [Storage::RowMajor, Storage::Padded, Storage::Broadcast] {
            agree_exactly(gpu, (dtype, dims, first), |place| {
                let inputs = [first, Storage::ColumnMajor].map(|layout| layout.sample(dims, dtype, place));
                map(&of_two_inputs(Binary::Sub, dtype), &inputs, dims, place)
            });
        }
    }
}

#[test]
fn a_map_takes_scalars_empty_tensors_eight_axes_and_more_elements_than_threads() {
    let gpu = gpu!();
    for dims in [&[][..], &[0], &[3, 0, 2], &[1], &[2, 3, 2, 1, 2, 3, 2, 2], &[140_001]] {
        agree_exactly(gpu, dims, |place| {
            let other = if dims.len() == 8 {
                Storage::ColumnMajor.sample(dims, DType::F32, place)
            } else {
                sample(dims, DType::F32, place)
            };
            map(
                &of_two_inputs(Binary::Add, DType::F32),
                &[sample(dims, DType::F32, place), other],
                dims,
                place,
            )
        });
    }
}

#[test]
fn writing_a_region_leaves_the_rest() {
    let gpu = gpu!();
    for (op, dtype) in [(Binary::Add, DType::F32), (Binary::Add, DType::U8), (Binary::Div, DType::I32)] {
        for (axis, step) in [(0, 1), (1, 1), (1, 3)] {
            agree_exactly(gpu, (op, dtype, axis, step), |place| {
                let mut dest = sample(&[7, 20], dtype, place);
                let region = dest.layout().slice(axis, 1, 5, step).permute(&[1, 0]);
                let three = Array::full(region.dims(), Scalar::Int(3), dtype, place)?;
                map_into(&mut dest, &region, &binary(op, Instr::Dest, Instr::Input(0), dtype), &[three])?;
                Ok(dest)
            });
        }
    }
}

#[test]
fn a_map_and_a_copy_write_long_rows_that_start_anywhere() {
    let gpu = gpu!();
    for dtype in [DType::U8, DType::F16, DType::F32, DType::I64] {
        for (start, len) in [(0, 131), (0, 129), (1, 128), (3, 128)] {
            agree_exactly(gpu, (dtype, start, len), |place| {
                let mut dest = sample(&[2, 9, 131], dtype, place);
                let region = dest.layout().slice(2, start, len, 1);
                let terms = Storage::Broadcast.sample(region.dims(), dtype, place);
                map_into(
                    &mut dest,
                    &region,
                    &binary(Binary::Add, Instr::Dest, Instr::Input(0), dtype),
                    &[terms],
                )?;
                Ok(dest)
            });
        }
        agree_exactly(gpu, dtype, |place| Storage::Padded.sample(&[17, 131], dtype, place).copy());
    }
}

#[test]
fn concat_fills_its_result_from_parts_of_any_width_and_layout() {
    let gpu = gpu!();
    for dtype in [DType::U8, DType::BF16, DType::F32, DType::F64] {
        // The first is what `stack` does along a new last axis.
        for widths in [[1, 1, 1, 1, 1], [3, 0, 517, 1, 1030]] {
            for axis in [0, 1] {
                agree_exactly(gpu, (dtype, widths, axis), |place| {
                    let part = |(storage, width): (Storage, usize)| {
                        storage.sample(&if axis == 0 { [width, 5] } else { [5, width] }, dtype, place)
                    };
                    let parts: Vec<_> = Storage::ALL.into_iter().zip(widths).map(part).collect();
                    shapewise_kernels::concat(parts.iter(), axis)
                });
            }
        }
    }
}

#[test]
fn integer_division_by_zero_is_an_error_that_changes_nothing() {
    let gpu = gpu!();
    let [mut dest, divisors] = [[6.0, 8.0, 9.0], [2.0, 0.0, 3.0]].map(|x| array(&[3], &x, DType::I32, gpu));
    let (region, program) = (*dest.layout(), binary(Binary::Div, Instr::Dest, Instr::Input(0), DType::I32));
    assert_eq!(
        map_into(&mut dest, &region, &program, std::slice::from_ref(&divisors)),
        Err(Error::DivisionByZero)
    );
    assert_eq!(dest.to_vec::<i32>().unwrap(), [6, 8, 9]);
    let program = of_two_inputs(Binary::Rem, DType::I32);
    let folded = map_reduce(&program, &[dest, divisors], &[3], gpu, Reduce::Sum, AxisSet::one(0));
    assert_eq!(folded.err(), Some(Error::DivisionByZero));
}

fn fold(x: Array, reduce: Reduce, over: AxisSet) -> Result<Array> {
    map_reduce(&identity(x.dtype()), std::slice::from_ref(&x), x.dims(), x.place(), reduce, over)
}

#[test]
fn every_reduction_in_every_type() {
    let gpu = gpu!();
    for (&reduce, dtype) in Reduce::ALL.iter().flat_map(|reduce| DType::ALL.map(|dtype| (reduce, dtype))) {
        for axis in (0..2).filter(|_| reduce.accepts(dtype)) {
            let over = AxisSet::one(axis);
            agree(gpu, (reduce, dtype, axis), |place| fold(sample(&[5, 19], dtype, place), reduce, over));
            agree(gpu, (reduce, dtype, axis, "edges"), |place| {
                fold(array(&[2, 4], &EDGES[15..], dtype, place), reduce, over)
            });
        }
    }
}

#[test]
fn a_fused_sum_folds_any_axes_of_any_layout() {
    let gpu = gpu!();
    for (dims, layout) in
        [[3, 37, 10], [6, 6, 6], [1, 300, 1]].into_iter().flat_map(|d| Storage::ALL.map(|l| (d, l)))
    {
        for bits in 0..8 {
            let over: AxisSet = (0..3).filter(|axis| bits >> axis & 1 == 1).collect();
            agree(gpu, (dims, layout, over), |place| {
                let inputs =
                    [layout, Storage::Broadcast].map(|layout| layout.sample(&dims, DType::F32, place));
                map_reduce(&of_two_inputs(Binary::Mul, DType::F32), &inputs, &dims, place, Reduce::Sum, over)
            });
        }
    }
}

/// Steps 2 to 6 are made from two inputs, and the last has another type.
fn branching(dtype: DType) -> Program {
    let mut program = of_two_inputs(Binary::Mul, dtype);
    for (op, a, b) in [(Binary::Add, 2, 0), (Binary::Sub, 0, 1), (Binary::Max, 0, 2)] {
        program.push(Instr::Binary(op, a, b), dtype);
    }
    program.push(Instr::Cast(0), DType::F64);
    program
}

#[track_caller]
fn several_agree(gpu: Place, dims: &[usize], layout: Storage, dtype: DType, outputs: &[(u8, AxisSet)]) {
    let outputs = Vec::from_iter(outputs.iter().map(|&(step, over)| Output { step, over }));
    let [on_cpu, on_gpu] = [Place::Cpu, gpu].map(|place| {
        let inputs = [layout, Storage::Broadcast].map(|layout| layout.sample(dims, dtype, place));
        map_many(&branching(dtype), &outputs, &inputs, dims, place).unwrap()
    });
    for (at, output) in outputs.iter().enumerate() {
        agree(gpu, (dims, layout, dtype, output), |place| {
            Ok(if place == gpu { &on_gpu } else { &on_cpu }[at].clone())
        });
    }
}

#[test]
fn a_fused_sum_has_several_results_and_stores_others() {
    let (gpu, none) = (gpu!(), AxisSet::EMPTY);
    for layout in Storage::ALL {
        several_agree(gpu, &[3, 37, 10], layout, DType::F32, &[(2, none), (3, none), (4, none)]);
        for bits in 1..8 {
            let over: AxisSet = (0..3).filter(|axis| bits >> axis & 1 == 1).collect();
            several_agree(
                gpu,
                &[3, 37, 10],
                layout,
                DType::F32,
                &[(2, over), (3, none), (4, over), (5, none)],
            );
        }
    }
    // More sums than one launch takes, of other axes and types too, and some long enough for a second stage.
    let (rows, columns) = (AxisSet::one(0), AxisSet::one(1));
    let outputs = [0, 2, 3, 4, 5, 6].map(|step| (step, rows));
    for dims in [[9_001, 7], [2, 35_001]] {
        let outputs = [&outputs[..], &[(6, none), (2, none), (3, columns), (4, columns)]].concat();
        several_agree(gpu, &dims, Storage::ALL[0], DType::F16, &outputs);
    }
}

#[test]
fn long_folds_take_two_launches_and_many_short_ones_loop() {
    let gpu = gpu!();
    for (dims, axis) in [([2, 70_001], 1), ([9_001, 7], 0), ([40_000, 3], 1)] {
        for (reduce, dtype) in
            [(Reduce::Mean, DType::F32), (Reduce::Sum, DType::F16), (Reduce::Min, DType::I64)]
        {
            agree(gpu, (dims, reduce, dtype), |place| {
                fold(sample(&dims, dtype, place), reduce, AxisSet::one(axis))
            });
        }
    }
}

#[test]
fn fills_and_counting() {
    let gpu = gpu!();
    for (dtype, value) in
        DType::ALL.into_iter().flat_map(|dtype| [0.0, -1.0, 2.7].map(|value| (dtype, value)))
    {
        agree_exactly(gpu, (dtype, value), |place| Array::full(&[3, 7], Scalar::Float(value), dtype, place));
    }
    assert_eq!(Array::iota(1000, gpu).unwrap().to_vec::<i64>().unwrap(), Vec::from_iter(0..1000));
}

#[test]
fn copies_read_every_layout() {
    let gpu = gpu!();
    for (dtype, layout) in numbers().flat_map(|dtype| Storage::ALL.map(|layout| (dtype, layout))) {
        for dims in [[3, 4, 33], [40, 2, 67]] {
            agree_exactly(gpu, (dtype, layout, dims), |place| layout.sample(&dims, dtype, place).copy());
        }
    }
}

#[test]
fn a_transpose_of_more_tiles_than_blocks() {
    let gpu = gpu!();
    agree_exactly(gpu, "transpose", |place| {
        Storage::ColumnMajor.sample(&[32, 130, 33], DType::U8, place).copy()
    });
    for dtype in [DType::U8, DType::BF16, DType::F32, DType::I64] {
        agree_exactly(gpu, dtype, |place| Storage::ColumnMajor.sample(&[131, 66], dtype, place).copy());
    }
}

#[test]
fn a_seed_gives_the_samples_that_it_gives_on_the_cpu() {
    let gpu = gpu!();
    let (key, counter) = (0x1234_5678_9abc_def0, u64::from(u32::MAX) - 100);
    for dtype in FLOATS {
        agree_exactly(gpu, dtype, |place| random(Distribution::Uniform, key, counter, &[999], dtype, place));
        agree(gpu, dtype, |place| random(Distribution::Normal, key, counter, &[999], dtype, place));
    }
}
