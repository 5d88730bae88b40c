//! Every CPU kernel against plain loops, over seeded random sizes, layouts and element types, on every
//! instruction set that the host can run.

mod accuracy;
mod attention;
mod bins;
mod edges;
#[cfg(feature = "fft")]
mod fourier;
mod fused;
mod index;
mod large;
mod linalg;
mod many;
mod matrices;
mod memory;
mod order;
mod packed;
mod patterns;
mod pictures;
mod random;
mod recurrence;
mod reference;
mod rotation;
mod rounding;
mod rows;
mod scans;
mod screening;
mod shortcuts;
mod sliding;
mod support;
mod threads;
mod views;
