//! The CPU as a [`Backend`].

use crate::backend::{AttentionBackward, Backend, Multiply, MultiplyScattered, forward_kernels};
use crate::storage::Storage;
// The kernels' signatures may name any of the crate's types.
use crate::*;

/// The host, whose kernels have finished when they return.
#[derive(Clone, Copy)]
pub(crate) struct Cpu;

impl Backend for Cpu {
    forward_kernels!();

    #[inline]
    fn check(self) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn allocate(self, bytes: usize) -> Result<Storage> {
        pool::take(bytes).map(Storage::new)
    }

    fn extend(self) -> Option<backend::Extend> {
        Some(super::order::extend)
    }

    #[cfg(feature = "fft")]
    fn fourier(self, out: &ops::Signal, x: &ops::Signal, task: &Fourier) -> Result<()> {
        super::fourier::fourier(out, x, task)
    }

    fn flip(self) -> Option<backend::AlongOne> {
        Some(super::order::flip)
    }

    fn roll(self) -> Option<backend::Roll> {
        Some(super::order::roll)
    }

    fn sort_bytes(self) -> Option<backend::SortBytes> {
        Some(super::order::sort_bytes)
    }

    fn top_positions(self) -> Option<backend::AlongOne> {
        Some(super::order::top_positions)
    }

    fn rank_positions(self) -> Option<backend::RankPositions> {
        Some(super::order::rank_positions)
    }

    fn triangle(self) -> Option<backend::Triangle> {
        Some(super::order::triangle)
    }

    fn running_extremes(self) -> Option<backend::RunningExtremes> {
        Some(super::order::running_extremes)
    }

    fn cumprod(self) -> Option<backend::AlongOne> {
        Some(super::scan::cumprod)
    }

    fn cumprod_gradient(self) -> Option<backend::AlongTwo> {
        Some(super::scan::cumprod_gradient)
    }

    fn choose(self) -> Option<backend::AlongTwo> {
        Some(super::random::choose)
    }

    fn draw(self) -> Option<backend::FillDrawn> {
        Some(super::random::draw)
    }

    fn pattern(self) -> Option<backend::FillPattern> {
        Some(super::pattern::pattern)
    }

    fn recurrence(self) -> Option<(backend::Recur, backend::RecurBack)> {
        Some((super::recurrence::recur, super::recurrence::recur_back))
    }

    fn live_bytes(self) -> usize {
        live_bytes::total()
    }

    fn factorize(self, a: &Array) -> Result<Option<Factors>> {
        super::factor::factorize(a)
    }

    fn cross(self) -> Option<backend::Cross> {
        Some(super::cross::cross)
    }

    fn solve_factored(self, out: &mut Array, factors: &Factors, b: &Array, transposed: bool) -> Result<()> {
        super::factor::solve_factored(out, factors, b, transposed)
    }

    fn untraced_attention_gradients(self) -> Option<AttentionBackward> {
        Some(super::attention::gradients)
    }

    #[inline]
    fn normalize_gradient(self) -> Option<crate::backend::NormalizeGradient> {
        Some(super::normalize::normalize_gradient)
    }

    fn group_norm(self) -> Option<backend::GroupNorm> {
        Some(super::groups::normalize)
    }

    fn group_norm_gradients(self) -> Option<backend::GroupNormGradients> {
        Some(super::groups::gradients)
    }

    fn sample(self) -> Option<backend::Sample> {
        Some(super::sampling::sample)
    }

    #[inline]
    fn slides(self) -> bool {
        true
    }

    fn convolve(
        self,
        out: &mut Array,
        x: &Array,
        weight: &Array,
        task: &Convolution,
        pass: Pass<'_>,
    ) -> Result<()> {
        super::sliding::convolve(out, x, weight, task, pass)
    }

    fn weight_gradient(self, out: &mut Array, x: &Array, upstream: &Array, task: &Convolution) -> Result<()> {
        super::sliding::weight_gradient(out, x, upstream, task)
    }

    fn pool(self, out: &mut Array, x: &Array, window: &Window, pooling: Pooling<'_>) -> Result<()> {
        super::sliding::pool(out, x, window, pooling)
    }

    fn pool_bins(self, out: &mut Array, x: &Array, bins: &Bins, binning: Binning) -> Result<()> {
        super::sliding::pool_bins(out, x, bins, binning)
    }

    #[inline]
    fn multiply(self) -> Option<Multiply> {
        Some(super::product::multiply)
    }

    #[inline]
    fn multiply_scattered(self) -> Option<MultiplyScattered> {
        Some(super::product::multiply_scattered)
    }
}
