//! Moving a tensor between devices.

use crate::{Element, Placement, Shape, Tensor};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// This tensor on another device. Moving it to the device that it is on copies nothing.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { D = 2 }
    /// let pinned: Tensor![D; f32, Cpu] = ones(D).to(&Cpu);
    /// let free: Tensor![D] = pinned.to(&Device::cpu());
    /// assert!(free.shares_storage(&pinned));
    /// ```
    #[track_caller]
    pub fn to<To: Placement>(&self, device: &To) -> Tensor<S, E, To> {
        self.named("to").computes(self.raw.to(device.place()))
    }

    /// This tensor in page-locked host memory, from which [`to`](Self::to) uploads it to a GPU while the host and
    /// the GPU's kernels go on. If `destination` is the CPU, no memory is locked.
    ///
    /// It is safe to drop or write to the result at any time: an upload keeps its source alive, and a write
    /// during one goes to a copy in ordinary memory. Only a contiguous view uploads in the background.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, D = 2 }
    /// let device = Device::best();
    /// let staged: Tensor![B, D] = ones((B::of(3), D)).pin_memory(&device);
    /// let batch = staged.to(&device);
    /// drop(staged);
    /// assert_eq!(batch.sum(B).to_vec(), [3.0, 3.0]);
    /// ```
    #[track_caller]
    pub fn pin_memory(&self, destination: &impl Placement) -> Tensor<S, E> {
        self.named("pin_memory").computes(self.raw.staged_for(destination.place()))
    }
}
