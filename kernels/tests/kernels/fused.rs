//! Element-wise programs, reductions and copies.

use shapewise_kernels::Place::Cpu;
use shapewise_kernels::*;

use crate::reference;
use crate::support::*;

pub fn program(steps: &[(Instr, DType)]) -> Program {
    let mut program = Program::default();
    for &(instr, dtype) in steps {
        program.push(instr, dtype);
    }
    program
}

#[track_caller]
fn check_map(program: &Program, inputs: &[Array], dims: &[usize], scale: f64) {
    let elements: Vec<_> = inputs.iter().map(read).collect();
    let found = map(program, inputs, dims, Cpu);
    match reference::run(program, &elements, &[], dims.iter().product()) {
        Some(expected) => assert_close(&found.unwrap(), &expected, scale),
        None => assert_eq!(found.unwrap_err(), Error::DivisionByZero),
    }
}

#[test]
fn every_operation_on_every_type() {
    for_cases(2, |rng| {
        // Few elements run step by step, more in interpreted sequences, and many in machine code.
        for (dtype, width) in
            DType::ALL.into_iter().flat_map(|dtype| [17, 600, 4100].map(|width| (dtype, width)))
        {
            let dims = [rng.usize(1..3), width + rng.usize(..33)];
            let inputs =
                [(); 2].map(|()| array_in(layout(rng, &dims, true), dtype, || awkward_value(rng, dtype, 10)));
            let check = |instr, result| {
                let steps = [(Instr::Input(0), dtype), (Instr::Input(1), dtype), (instr, result)];
                println!("{steps:?}");
                check_map(&program(&steps), &inputs, &dims, 0.1);
            };
            for &op in Unary::ALL.iter().filter(|op| op.accepts(dtype)) {
                check(Instr::Unary(op, 0), op.result(dtype));
            }
            for &op in Binary::ALL.iter().filter(|op| op.accepts(dtype)) {
                check(Instr::Binary(op, 0, 1), op.result(dtype));
            }
            DType::ALL.into_iter().for_each(|target| check(Instr::Cast(0), target));
        }
    });
}

#[test]
fn shifts_by_every_count_near_a_width() {
    for_cases(1, |rng| {
        for dtype in [DType::I64, DType::I32, DType::U8] {
            let mut counts = (-70..70).chain([256, 1 << 32, i64::MIN, i64::MAX]).map(Scalar::Int).cycle();
            let layout = Layout::contiguous(&[1000]).unwrap();
            let inputs = [
                array_in(layout, dtype, || Scalar::Int(rng.i64(..))),
                array_in(layout, dtype, || counts.next().unwrap()),
            ];
            for op in [Binary::Shl, Binary::Shr] {
                let steps =
                    [Instr::Input(0), Instr::Input(1), Instr::Binary(op, 0, 1)].map(|step| (step, dtype));
                check_map(&program(&steps), &inputs, &[1000], 0.0);
            }
        }
    });
}

/// A random graph of steps that round exactly, so that the reference must match it bit for bit.
fn random_program(rng: &mut Rng, dims: &[usize], result: DType, dest: bool) -> (Program, Vec<Array>) {
    use {Binary::*, Unary::*};
    let (mut program, mut inputs) = (Program::default(), Vec::new());
    let types = [result, result, dtype_in(rng, &DType::ALL)];
    if dest {
        program.push(Instr::Dest, result);
    }
    for input in 0..rng.u8(1..4) {
        let dtype = pick(rng, &types);
        let is_awkward = rng.u8(..4) == 0;
        let layout = layout(rng, dims, true);
        inputs.push(array_in(layout, dtype, || {
            if is_awkward { awkward_value(rng, dtype, 20) } else { value(rng, dtype) }
        }));
        program.push(Instr::Input(input), dtype);
    }
    let most = pick(rng, &[4, 10, 10, 70]);
    for _ in 0..rng.usize(..most) {
        let steps = program.steps();
        let a = steps.len() as u8 - 1 - rng.u8(..2).min(steps.len() as u8 - 1);
        let dtype = steps[usize::from(a)].1;
        let of_type = |dtype| {
            (0..steps.len() as u8).filter(|&at| steps[usize::from(at)].1 == dtype).collect::<Vec<_>>()
        };
        let (b, masks) = (pick(rng, &of_type(dtype)), of_type(DType::Bool));
        let (unary, binary) = (
            pick(rng, &[Neg, Not, Abs, Square, Relu, Sign, Floor, Ceil, Round, IsNan, IsFinite]),
            pick(
                rng,
                &[
                    Add,
                    Add,
                    Sub,
                    Sub,
                    Mul,
                    Mul,
                    MulUnlessZero,
                    Min,
                    Max,
                    Lt,
                    Le,
                    Gt,
                    Ge,
                    Eq,
                    Ne,
                    And,
                    Or,
                    Xor,
                ],
            ),
        );
        let (instr, dtype) = match rng.u8(..10) {
            0 => (Instr::Const(value(rng, dtype)), dtype),
            1 | 2 if unary.accepts(dtype) => (Instr::Unary(unary, a), unary.result(dtype)),
            3 if !masks.is_empty() => (Instr::Select(pick(rng, &masks), a, b), dtype),
            4.. if binary.accepts(dtype) => (Instr::Binary(binary, a, b), binary.result(dtype)),
            _ => (Instr::Cast(a), pick(rng, &types)),
        };
        program.push(instr, dtype);
    }
    if program.steps().last().unwrap().1 != result {
        program.push(Instr::Cast(program.steps().len() as u8 - 1), result);
    }
    (program, inputs)
}

#[test]
fn random_programs() {
    for_cases(200, |rng| {
        let (dims, dtype) = (dims(rng, 0..=5, 6000), dtype_in(rng, &DType::ALL));
        let (program, inputs) = random_program(rng, &dims, dtype, false);
        check_map(&program, &inputs, &dims, 0.0);
    });
}

#[test]
fn random_programs_on_rows_long_enough_to_be_read_in_place() {
    for_cases(60, |rng| {
        let (width, dtype) = (pick(rng, &[128, 256, 515, 1031, 9000]), pick(rng, &FLOATS));
        let dims = [rng.usize(1..3), pick(rng, &[3000, 20_000, 80_000]) / width + 1, width];
        let (program, inputs) = random_program(rng, &dims, dtype, false);
        check_map(&program, &inputs, &dims, 0.0);
    });
}

#[test]
fn casts_of_extreme_values_in_any_layout() {
    let floats = [
        0.5,
        1.5,
        255.5,
        256.0,
        65520.0,
        2147483520.0,
        2147483647.5,
        2147483648.0,
        9.3e18,
        1e-7,
        1e-40,
        1e300,
    ];
    let floats =
        floats.into_iter().chain([0.0, f64::INFINITY, f64::NAN]).flat_map(|x| [x, -x]).map(Scalar::Float);
    let values: Vec<_> =
        floats.chain([i64::MIN, i64::MAX, 16_777_217, 257, 2049, -3].map(Scalar::Int)).collect();
    for_cases(4, |rng| {
        for (from, to) in DType::ALL.into_iter().flat_map(|from| DType::ALL.map(|to| (from, to))) {
            let dims = [rng.usize(1..90), rng.usize(1..90)];
            let turned = Layout::new(&dims, &[1, dims[0] + 3], 1);
            let layout = if rng.bool() { turned } else { layout(rng, &dims, true) };
            let x = array_in(layout, from, || pick(rng, &values));
            let found = map(
                &program(&[(Instr::Input(0), from), (Instr::Cast(0), to)]),
                std::slice::from_ref(&x),
                &dims,
                Cpu,
            );
            // Unlike the values, their texts are equal if both are NaN.
            let text = |value: Scalar| format!("{value:?}");
            let expected: Vec<_> = read(&x).into_iter().map(|value| text(cast(value, to))).collect();
            assert!(read(&found.unwrap()).into_iter().map(text).eq(expected), "{from} to {to}, {layout:?}");
        }
    });
}

#[test]
fn integers_divide_exactly_at_the_edges_of_32_bits() {
    let edges = [i64::from(i32::MAX), i64::from(i32::MAX) - 1, 1 << 31, 46_341, 3, 1];
    for_cases(40, |rng| {
        let (dtype, op) = (pick(rng, &[DType::I32, DType::I64]), pick(rng, &[Binary::Div, Binary::Rem]));
        let values = &edges[rng.usize(..edges.len() - 1)..];
        let inputs = [(); 2].map(|()| {
            array_in(Layout::contiguous(&[200]).unwrap(), dtype, || {
                Scalar::Int(pick(rng, values) * pick(rng, &[1, -1]))
            })
        });
        let steps = [(Instr::Input(0), dtype), (Instr::Input(1), dtype), (Instr::Binary(op, 0, 1), dtype)];
        check_map(&program(&steps), &inputs, &[200], 0.0);
    });
}

#[test]
fn writing_changes_the_region_and_nothing_else() {
    for_cases(150, |rng| {
        let (dims, dtype) = (dims(rng, 0..=4, 5000), dtype_in(rng, &DType::ALL));
        let region = layout(rng, &dims, false);
        let mut dest =
            array_in(Layout::contiguous(&[region.end() + 20]).unwrap(), dtype, || value(rng, dtype));
        let reads_dest = rng.bool();
        let (program, inputs) = random_program(rng, &dims, dtype, reads_dest);
        let elements: Vec<_> = inputs.iter().map(read).collect();
        let results = reference::run(&program, &elements, &read(&dest.view(region)), region.count()).unwrap();
        let mut expected = read(&dest);
        offsets(&region).into_iter().zip(results).for_each(|(offset, result)| expected[offset] = result);
        map_into(&mut dest, &region, &program, &inputs).unwrap();
        assert_close(&dest, &expected, 0.0);
    });
}

#[test]
fn copies_and_fills() {
    for_cases(150, |rng| {
        let (dims, dtype) = (dims(rng, 0..=6, 20_000), dtype_in(rng, &DType::ALL));
        let x = array(rng, &dims, dtype);
        let (copy, value) = (x.copy().unwrap(), value(rng, dtype));
        assert!(copy.layout().is_contiguous() && copy.dims() == dims);
        assert_eq!(read(&copy), read(&x));
        assert_eq!(
            read(&Array::full(&dims, value, dtype, Cpu).unwrap()),
            vec![cast(value, dtype); x.layout().count()]
        );
    });
    assert_eq!(Array::iota(4, Cpu).unwrap().to_vec::<i64>().unwrap(), [0, 1, 2, 3]);
}

#[test]
fn padding_surrounds_the_elements() {
    for_cases(30, |rng| {
        let (dtype, inner) =
            (dtype_in(rng, &DType::ALL), [rng.usize(..4), rng.usize(1..100), pick(rng, &[3, 40, 300])]);
        let (x, value, starts) =
            (array(rng, &inner, dtype), value(rng, dtype), [(); 3].map(|()| rng.usize(..3)));
        let dims = [0, 1, 2].map(|axis| starts[axis] + inner[axis] + rng.usize(..3));
        let mut expected = vec![cast(value, dtype); dims.iter().product()];
        let interior = (0..3).fold(Layout::contiguous(&dims).unwrap(), |it, axis| {
            it.slice(axis, starts[axis], inner[axis], 1)
        });
        offsets(&interior).into_iter().zip(read(&x)).for_each(|(at, element)| expected[at] = element);
        assert_eq!(read(&pad(&x, &starts, &dims, value).unwrap()), expected);
    });
}

#[test]
fn long_rows_that_are_widened_as_they_are_folded() {
    for_cases(60, |rng| {
        let (dtype, dims) =
            (pick(rng, &[DType::F16, DType::BF16, DType::F32]), [rng.usize(1..40), rng.usize(64..3000)]);
        let (wide, ops) = match dtype {
            DType::F32 => (DType::F64, &[Reduce::Prod][..]),
            _ => (DType::F32, &[Reduce::Sum, Reduce::Sum, Reduce::Mean, Reduce::Max, Reduce::Min][..]),
        };
        let (op, axes) = (pick(rng, ops), pick(rng, &[&[1][..], &[0], &[0, 1]]));
        let x = array_in(Layout::new(&dims, &[dims[1] + rng.usize(..2), 1], 1), dtype, || match op {
            Reduce::Prod => Scalar::Float(pick(rng, &[1.0, -1.0, 1.0, -1.0, 0.5, 2.0])),
            _ => awkward_value(rng, dtype, 100_000),
        });
        let steps =
            [(Instr::Input(0), dtype), (Instr::Cast(0), wide), (Instr::Unary(Unary::Square, 1), wide)];
        let program = program(&steps[..if op == Reduce::Sum { rng.usize(2..=3) } else { 2 }]);
        let found =
            map_reduce(&program, std::slice::from_ref(&x), &dims, Cpu, op, axes.iter().copied().collect())
                .unwrap();
        let terms = reference::run(&program, &[read(&axes_last(&x, axes))], &[], dims[0] * dims[1]).unwrap();
        let rows =
            terms.chunks(terms.len() / found.layout().count()).map(|row| reference::reduce(op, wide, row));
        assert_close(&found, &rows.collect::<Vec<_>>(), 0.0);
    });
}

#[test]
fn reductions() {
    for_cases(250, |rng| {
        let limit = pick(rng, &[300, 3000, 3000, 3000, 3000, 3000, 10_000, 160_000]);
        let (dims, dtype, op) = (dims(rng, 0..=4, limit), dtype_in(rng, &DType::ALL), pick(rng, Reduce::ALL));
        let op = if op.accepts(dtype) { op } else { Reduce::Max };
        let axes: Vec<_> = (0..dims.len()).filter(|_| rng.bool()).collect();
        let len: usize = axes.iter().map(|&axis| dims[axis]).product();
        let inputs = [(); 2].map(|()| {
            array_in(layout(rng, &dims, true), dtype, || match op {
                // Signs alone keep a long product from overflowing.
                Reduce::Prod if len > 12 && dtype.is_float() => Scalar::Float(pick(rng, &[1.0, -1.0])),
                _ => awkward_value(rng, dtype, 10 * len + 1),
            })
        });
        let last = pick(rng, &[Binary::Mul, Binary::Min]);
        let steps = [(Instr::Input(0), dtype), (Instr::Input(1), dtype), (Instr::Binary(last, 0, 1), dtype)];
        let program = program(&steps[..if rng.bool() && last.accepts(dtype) { 3 } else { 1 }]);
        let found = map_reduce(&program, &inputs, &dims, Cpu, op, axes.iter().copied().collect()).unwrap();
        let elements = inputs.map(|input| read(&axes_last(&input, &axes)));
        let terms = reference::run(&program, &elements, &[], dims.iter().product()).unwrap();
        let rows =
            (0..found.layout().count()).map(|row| reference::reduce(op, dtype, &terms[row * len..][..len]));
        assert_close(&found, &rows.collect::<Vec<_>>(), 0.0);
        assert!(
            found
                .dims()
                .iter()
                .eq((0..dims.len()).filter(|axis| !axes.contains(axis)).map(|axis| &dims[axis]))
        );
    });
}

#[test]
fn long_sums_stay_exact() {
    let identity = program(&[(Instr::Input(0), DType::F32)]);
    let ones = Array::full(&[1 << 10], Scalar::Float(1.0), DType::F32, Cpu).unwrap();
    for (layout, over) in [
        (ones.layout().insert(0, 1 << 15), AxisSet::all(2)),
        (Layout::new(&[1 << 25, 2], &[0, 1], 0), AxisSet::one(0)),
    ] {
        let sum = map_reduce(&identity, &[ones.view(layout)], layout.dims(), Cpu, Reduce::Sum, over).unwrap();
        assert_eq!(sum.scalar().unwrap(), Scalar::Float(33_554_432.0));
    }
}

#[test]
fn the_longest_program_runs() {
    let inputs: Vec<_> =
        (0..MAX_INPUTS).map(|seed| array(&mut Rng::with_seed(seed as u64), &[70, 64], DType::F64)).collect();
    let steps = (0..MAX_STEPS as u8).map(|at| match usize::from(at) {
        ..MAX_INPUTS => (Instr::Input(at), DType::F64),
        _ => (Instr::Binary(Binary::Sub, at - 1, at / 3), DType::F64),
    });
    check_map(&program(&steps.collect::<Vec<_>>()), &inputs, &[70, 64], 0.0);
}

#[test]
fn ill_formed_programs_are_refused() {
    let x = [Array::iota(3, Cpu).unwrap()];
    let refusal = |steps: &[_], dims| map(&program(steps), &x, dims, Cpu).unwrap_err();
    let input = (Instr::Input(0), DType::I64);
    let exp = (Instr::Unary(Unary::Exp, 0), DType::I64);
    assert_eq!(refusal(&[input, exp], &[3]), Error::Unsupported { op: "exp", dtype: DType::I64 });
    assert!(matches!(refusal(&[input], &[4]), Error::Invalid(_)));
    for steps in [&[][..], &[exp], &[(Instr::Input(0), DType::F32)], &[(Instr::Dest, DType::I64)]] {
        assert!(matches!(refusal(steps, &[3]), Error::Invalid(_)));
    }
}
