//! Builds device code with the real NVRTC. This needs no GPU.

use shapewise_kernels::cuda::Kernel;
use shapewise_kernels::plan::cuda::{Pass, Tiling, Variant};
use shapewise_kernels::{Binary, DType, Instr, MAX_INPUTS, Program, Reduce, Scalar};

use crate::programs::{self, Typed};

/// As many inputs, and nearly as many constants, as a program can use: the most bytes of arguments.
fn largest() -> Typed {
    let mut program = Program::default();
    let mut total = program.push(Instr::Input(0), DType::F32);
    let constants = (0..109).map(|value| Instr::Const(Scalar::Int(value)));
    for instr in (1..MAX_INPUTS as u8).map(Instr::Input).chain(constants) {
        let term = program.push(instr, DType::F32);
        total = program.push(Instr::Binary(Binary::Add, total, term), DType::F32);
    }
    (program, vec![DType::F32; MAX_INPUTS])
}

/// Every operation, cast and reduction, in every type.
fn fused_sample() -> Vec<Kernel> {
    let (program, inputs) = largest();
    let steps = Vec::from_iter((0..MAX_INPUTS as u8).map(|result| 240 - 2 * result));
    let mut kernels = vec![
        Kernel::fused_many(&program, inputs.clone(), Some(Reduce::Sum), DType::F32, &steps[..4], &steps[4..]),
        Kernel::fused_many(&program, inputs.clone(), None, DType::F32, &steps[..1], &steps[1..]),
        Kernel::fused(&program, inputs, Some(Reduce::Sum), DType::F32),
    ];
    for dtype in DType::ALL {
        for (program, inputs) in
            [programs::any_unary(dtype), programs::any_binary(dtype), programs::any_cast(dtype)]
        {
            kernels.push(Kernel::fused(&program, inputs, None, dtype));
        }
        if dtype != DType::Bool {
            kernels.push(Kernel::along_axis(
                dtype,
                "sample",
                "out[0] = out[1]; out[2] += a[0] * b[1] * constant[0];",
            ));
        }
        for &reduce in Reduce::ALL.iter().filter(|&&reduce| reduce.accepts(dtype)) {
            kernels.push(Kernel::fused(&programs::identity(dtype), vec![dtype], Some(reduce), dtype));
        }
    }
    kernels
}

/// Every pass of attention in every type, at each width that has tiles of its own.
fn attention(architecture: u32) -> impl Iterator<Item = Kernel> {
    let halves = [(DType::F16, 64), (DType::BF16, 64), (DType::BF16, 128), (DType::F16, 256)];
    let singles = [(DType::F32, 32), (DType::F32, 64), (DType::F32, 128)];
    halves.into_iter().chain(singles).flat_map(move |(dtype, width)| {
        let tilings = [Pass::Forward, Pass::Queries, Pass::Keys]
            .map(|pass| Tiling::new(pass, dtype, width, architecture, width == 32));
        tilings.into_iter().flatten().map(move |tiling| Kernel::attention(dtype, tiling))
    })
}

/// Every pass of attention with all its settings, in both kinds of tensor-core code.
fn attention_with_settings(architecture: u32) -> impl Iterator<Item = Kernel> {
    let all =
        Variant { window: true, bias: true, wide_bias: true, soft_cap: true, dropout: true, sums_bias: true };
    [DType::BF16, DType::F32].into_iter().flat_map(move |dtype| {
        let tilings = [Pass::Forward, Pass::Queries, Pass::Keys]
            .map(|pass| Tiling::new(pass, dtype, 64, architecture, false));
        tilings.into_iter().flatten().map(move |tiling| Kernel::attention(dtype, tiling.with(all)))
    })
}

fn build_all(architecture: u32) {
    let attention = attention(architecture).chain(attention_with_settings(architecture));
    let kernels: Vec<_> = Kernel::fixed().chain(fused_sample()).chain(attention).collect();
    for kernel in &kernels {
        let cubin =
            kernel.compile(architecture).unwrap_or_else(|error| panic!("{error}\n{}", kernel.source()));
        assert!(cubin.starts_with(b"\x7fELF"), "{kernel:?} did not come from the real NVRTC");
    }
    println!("built {} cubins for sm_{architecture}", kernels.len());
}

#[test]
#[ignore = "needs NVRTC"]
fn every_kernel_builds_for_sm_80() {
    build_all(80);
}

#[test]
#[ignore = "needs NVRTC"]
fn every_kernel_builds_for_sm_90() {
    build_all(90);
}
