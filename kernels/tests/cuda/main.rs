//! Every CUDA kernel against the CPU's, on a GPU or under `kernels/emulator/test`.

/// The first GPU. Where there is none, the test says so and returns.
macro_rules! gpu {
    () => {
        match crate::support::first_gpu() {
            Some(place) => place,
            None => return,
        }
    };
}

mod attention;
#[cfg(feature = "cuda")]
mod cubins;
mod devices;
mod edges;
mod fused;
mod index;
mod large;
mod linalg;
mod programs;
mod replay;
mod rows;
mod split;
mod support;
