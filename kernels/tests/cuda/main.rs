//! Every CUDA kernel against the CPU's, on a GPU or under `kernels/emulator/test`.
//!
//! A file whose tests need a GPU imports `gpu_test::test`, so that they are ignored unless the run asks for one.

/// The first GPU. The test fails if there is none.
macro_rules! gpu {
    () => {
        crate::support::gpu(0)
    };
}

mod attention;
#[cfg(feature = "cuda")]
mod cubins;
mod devices;
mod edges;
#[cfg(feature = "fft")]
mod fourier;
mod fused;
mod index;
mod large;
mod linalg;
mod programs;
mod replay;
mod rows;
mod split;
mod support;
