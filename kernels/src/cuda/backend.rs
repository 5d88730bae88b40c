//! A GPU as a [`Backend`].

use std::sync::atomic::Ordering;

use super::gpu::Gpu;
use super::{attention, checks, deferred_errors, linalg, memory, replay, rows, screen, transfer};
use crate::backend::{Backend, MendProduct, NormalizeGradient, ReadBatch, forward_kernels};
use crate::ops::Explain;
use crate::storage::Storage;
// The kernels' signatures may name any of the crate's types.
use crate::*;

/// The device with this ordinal. It is opened at its first use.
#[derive(Clone, Copy)]
pub(crate) struct Cuda(pub u32);

impl Backend for Cuda {
    forward_kernels!();

    fn check(self) -> Result<()> {
        Gpu::get(self.0).map(drop)
    }

    fn allocate(self, bytes: usize) -> Result<Storage> {
        memory::allocate(bytes, self.0)
    }

    fn live_bytes(self) -> usize {
        Gpu::get(self.0).map_or(0, |gpu| gpu.live_bytes.load(Ordering::Relaxed))
    }

    fn fourier(self, out: &ops::Signal, x: &ops::Signal, task: &Fourier) -> Result<()> {
        super::fourier::fourier(out, x, task)
    }

    fn transfer(self, x: &Array, to: Place) -> Result<Array> {
        transfer::transfer(x, to)
    }

    fn allocate_page_locked(self, bytes: usize) -> Result<Storage> {
        memory::allocate_page_locked(bytes, self.0)
    }

    fn synchronize(self) -> Result<()> {
        Gpu::get(self.0)?.finish_after(|| Ok(()))
    }

    fn wait_for_every_stream(self) -> Result<()> {
        let gpu = Gpu::get(self.0)?;
        gpu.queue.wait_for_context(&gpu.context)
    }

    fn replay<R>(self, step: impl FnOnce() -> R) -> R {
        replay::replay(self.0, step)
    }

    fn replayed_launches(self) -> usize {
        replay::replayed_launches(self.0)
    }

    fn defer_checks<R>(self, explain: impl FnOnce() -> Option<Explain>, run: impl FnOnce() -> R) -> R {
        let _scope = deferred_errors::defer_checks(explain());
        run()
    }

    fn queue_screen(
        self,
        passed: &mut Array,
        listener: Listener,
        batches: impl FnOnce(ReadBatch<'_>) -> Result<()>,
    ) -> Result<()> {
        let check = checks::listened_check(Place::Cuda(self.0), listener)?;
        batches(&mut |batch| screen::screen(passed, &check, batch))
    }

    fn repair_product(self, out: &mut Array, product: &VisibleProduct<'_>) -> Result<()> {
        attention::repair_product(out, product)
    }

    fn set_tf32(self, allowed: bool) {
        if let Ok(gpu) = Gpu::get(self.0) {
            gpu.tf32.store(allowed, Ordering::Relaxed);
        }
    }

    fn trace_attention(self, task: &Attention<'_>, dims: &[usize]) -> Result<Option<Trace>> {
        attention::trace_attention(task, dims)
    }

    fn attention_gradients(
        self,
        task: &Attention<'_>,
        trace: &Trace,
        upstream: &Array,
        shared: Option<AxisSet>,
    ) -> Result<Option<AttentionGradients>> {
        attention::attention_gradients(task, trace, upstream, shared)
    }

    fn normalize_gradient(self) -> Option<NormalizeGradient> {
        Some(rows::normalize_gradient)
    }

    fn mend_product(self) -> Option<MendProduct> {
        Some(linalg::mend_product)
    }
}
