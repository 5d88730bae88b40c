//! Sizes that only a real GPU can take. `kernels/gpu/run` runs these.

use gpu_test::test;
use shapewise_kernels::{Array, AxisSet, Binary, DType, Reduce, Scalar, arg_reduce, map, map_reduce};

use crate::programs::{identity, of_two_inputs};
use crate::support::{agree_exactly, array, sample};

#[test]
#[ignore = "too slow to emulate"]
fn a_sum_of_2_to_the_25_ones_is_exact() {
    let (gpu, dims) = (gpu!(), [1 << 25]);
    let ones = Array::full(&dims, Scalar::Int(1), DType::F32, gpu).unwrap();
    let sum = map_reduce(&identity(DType::F32), &[ones], &dims, gpu, Reduce::Sum, AxisSet::one(0)).unwrap();
    assert_eq!(sum.scalar(), Ok(Scalar::Float(33_554_432.0)));
}

#[test]
#[ignore = "too slow to emulate"]
fn plenty_of_rows_are_folded_by_thin_teams() {
    let gpu = gpu!();
    for (dims, dtype) in [([16_400, 1101], DType::F32), ([16_400, 1104], DType::BF16)] {
        let on_cpu = sample(&dims, dtype, shapewise_kernels::Place::Cpu);
        let over = AxisSet::one(1);
        for reduce in [Reduce::Sum, Reduce::Max] {
            agree_exactly(gpu, (dtype, reduce), |place| {
                map_reduce(&identity(dtype), &[on_cpu.to(place)?], &dims, place, reduce, over)
            });
        }
        for max in [true, false] {
            agree_exactly(gpu, (dtype, max), |place| arg_reduce(&on_cpu.to(place)?, 1, max));
        }
    }
}

#[test]
#[ignore = "needs 5 GiB of GPU memory"]
fn kernels_reach_past_2_to_the_32_elements() {
    let (gpu, dims) = (gpu!(), [65_537, 65_536]);
    // Each is 0 but for a 1 at the end of its axis, so their sum has one 2: the last element.
    let inputs = [0, 1].map(|axis| {
        let mut values = vec![0.0; dims[axis]];
        values[dims[axis] - 1] = 1.0;
        let line = array(&[dims[axis]], &values, DType::U8, gpu);
        line.view(line.layout().insert(1 - axis, dims[1 - axis]))
    });
    let sum = map(&of_two_inputs(Binary::Add, DType::U8), &inputs, &dims, gpu).unwrap();
    let flat = sum.view(sum.layout().reshape(&[65_537 << 16]).unwrap());
    assert_eq!(arg_reduce(&flat, 0, true).unwrap().scalar(), Ok(Scalar::Int((65_537 << 16) - 1)));
    let greatest =
        map_reduce(&identity(DType::U8), &[sum], &dims, gpu, Reduce::Max, AxisSet::all(2)).unwrap();
    assert_eq!(greatest.scalar(), Ok(Scalar::Int(2)));
}
