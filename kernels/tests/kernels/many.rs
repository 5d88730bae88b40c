//! Programs with several results, and loops that are defined outside the kernels.

use shapewise_kernels::Place::Cpu;
use shapewise_kernels::*;

use crate::fused::program;
use crate::reference;
use crate::support::*;

const FLOATS: [DType; 4] = [DType::F32, DType::F64, DType::F16, DType::BF16];

/// Each result against plain loops. The inputs are small whole numbers, so that every sum is exact.
fn check(rng: &mut Rng, dims: &[usize], input_count: u8, output_count: usize) {
    let dtype = dtype_in(rng, &FLOATS);
    let input = |_| array_in(layout(rng, dims, true), dtype, || Scalar::Float(rng.i8(-2..3).into()));
    let inputs = Vec::from_iter((0..input_count).map(input));
    let mut steps = Vec::from_iter((0..input_count).map(|input| (Instr::Input(input), dtype)));
    let [a, b] = [(); 2].map(|()| rng.u8(..input_count));
    let product = input_count;
    let computed = [
        Instr::Binary(pick(rng, &[Binary::Mul, Binary::MulUnlessZero]), a, b),
        Instr::Unary(Unary::Relu, product),
        Instr::Binary(Binary::Add, product + 1, a),
        Instr::Binary(Binary::Sub, a, b),
        Instr::Unary(Unary::Square, product + 3),
        Instr::Const(Scalar::Float(0.5)),
    ];
    steps.extend(computed.map(|instr| (instr, dtype)));
    steps.push((Instr::Cast(product), dtype_in(rng, &FLOATS)));
    let output = |_| {
        let is_summed = rng.u8(..3) > 0;
        Output {
            step: rng.u8(..steps.len() as u8),
            over: (0..dims.len()).filter(|_| is_summed && rng.bool()).collect(),
        }
    };
    let outputs = Vec::from_iter((0..output_count).map(output));

    let results = map_many(&program(&steps), &outputs, &inputs, dims, Cpu).unwrap();
    assert_eq!(results.len(), outputs.len());
    for (found, Output { step, over }) in results.iter().zip(outputs) {
        let (axes, own) = (Vec::from_iter(over.iter()), &steps[..=usize::from(step)]);
        assert_eq!((found.dims(), found.dtype()), (&over.others_of(dims)[..], own[own.len() - 1].1));
        let elements = Vec::from_iter(inputs.iter().map(|input| read(&axes_last(input, &axes))));
        let terms = reference::run(&program(own), &elements, &[], dims.iter().product()).unwrap();
        let len: usize = axes.iter().map(|&axis| dims[axis]).product();
        let total = |row| reference::reduce(Reduce::Sum, found.dtype(), &terms[row * len..][..len]);
        assert_close(found, &Vec::from_iter((0..found.layout().count()).map(total)), 0.0);
    }
}

#[test]
fn several_results_of_any_layout() {
    for_cases(150, |rng| {
        let limit = pick(rng, &[50, 300, 3000, 3000, 3000, 20_000, 20_000, 100_000]);
        let (dims, inputs, outputs) = (dims(rng, 0..=4, limit), rng.u8(1..4), rng.usize(..6));
        check(rng, &dims, inputs, outputs);
    });
}

#[test]
fn the_most_inputs_and_results() {
    for_cases(4, |rng| {
        let inputs = MAX_INPUTS as u8 - rng.u8(..2);
        check(rng, &[3, 5, 4, 7], inputs, MAX_INPUTS);
    });
}

#[test]
fn rows_of_any_axis_and_length() {
    fn weighted<T: Copy>(rows: &[&[T]], out: &mut [T], add: fn(T, T) -> T) {
        for (at, (&a, &b)) in rows[0].iter().zip(rows[rows.len() - 1].iter().rev()).enumerate() {
            let slot = at % out.len();
            out[slot] = add(add(out[slot], a), add(b, b));
        }
    }
    for_cases(150, |rng| {
        let (dims, dtype) = (dims(rng, 1..=4, 20_000), numeric(rng));
        let (axis, len) = (rng.usize(..dims.len()), size(rng, 40));
        let inputs = Vec::from_iter((0..rng.usize(1..3)).map(|_| array(rng, &dims, dtype)));
        let kernel = RowKernel {
            name: "weighted",
            len,
            floats: &|rows, out| weighted(rows, out, |a, b| a + b),
            integers: Some(&|rows, out| weighted(rows, out, i64::wrapping_add)),
            cuda: None,
            constants: &[],
        };
        let found = along_axis(&kernel, &inputs, axis).unwrap();
        let elements = Vec::from_iter(inputs.iter().map(|input| read(&axes_last(input, &[axis]))));
        let mut expected = vec![cast(Scalar::Int(0), dtype); found.layout().count()];
        for (row, out) in expected.chunks_mut(len.max(1)).enumerate() {
            let rows = Vec::from_iter(elements.iter().map(|all| &all[row * dims[axis]..][..dims[axis]]));
            weighted(&rows, out, |a, b| reference::binary(Binary::Add, a, b).unwrap());
        }
        assert_close(&axes_last(&found, &[axis]), &expected, 0.0);
    });
}
