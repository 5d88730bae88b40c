//! Loads kernels and launches them.

use std::ffi::CString;
use std::ptr::null_mut;

use cudarc::driver::sys;

use super::cubin_cache::Entry;
use super::driver::api::Handle;
use super::driver::command::{Command, Function, Launch};
use super::driver::nvrtc;
use super::gpu::Gpu;
use super::headers::HEADERS;
use super::kernel::Kernel;
use crate::plan::cuda::{Argument, Grid};
use crate::sync::lock;
use crate::{Array, Place, Result};

/// The device address of an array's first element, for work that this thread is about to queue.
pub(super) fn address(array: &Array) -> u64 {
    if let Some(memory) = array.cuda_memory() {
        memory.note_use();
    }
    array.first().addr() as u64
}

impl Argument for Array {
    fn pack(&self, words: &mut Vec<u64>) {
        words.push(address(self));
    }
}

impl Argument for Option<&Array> {
    fn pack(&self, words: &mut Vec<u64>) {
        words.push(self.map_or(0, address));
    }
}

impl Gpu {
    fn function(&self, kernel: &Kernel) -> Result<sys::CUfunction> {
        if let Some(function) = lock(&self.functions).get(kernel) {
            return Ok(function.0);
        }
        // Compiling is slow, so it is done outside the lock. Two threads may then both do it.
        let name = kernel.file.name();
        let inputs =
            (kernel.source(), HEADERS, nvrtc::options(self.context.architecture), self.context.nvrtc.version);
        let entry = Entry::new(name, inputs);
        let load = |cubin: &[u8]| self.with_room(|| self.load(kernel, cubin));
        let function = match entry.read().map(|cubin| load(&cubin)) {
            Some(Ok(function)) => function,
            _ => {
                let cubin = kernel.compile(self.context.architecture)?;
                entry.write(&cubin);
                load(&cubin)?
            }
        };
        lock(&self.functions).insert(kernel.clone(), Handle(function));
        Ok(function)
    }

    fn load(&self, kernel: &Kernel, cubin: &[u8]) -> Result<sys::CUfunction> {
        let (name, (major, minor)) = (kernel.file.name(), self.context.nvrtc.version);
        let doing = format!("loading the kernel {name}, compiled by NVRTC {major}.{minor},");
        let (mut module, mut function) = (null_mut(), null_mut());
        let name = CString::new(name).expect("no NUL in a kernel's name");
        // SAFETY: the cubin is as NVRTC made it, and the driver writes one local.
        self.call(&doing, |_| unsafe { sys::cuModuleLoadData(&mut module, cubin.as_ptr().cast()) })?;
        // SAFETY: the module is never unloaded.
        self.call(&doing, |_| unsafe { sys::cuModuleGetFunction(&mut function, module, name.as_ptr()) })?;
        if let bytes @ 1.. = kernel.shared_bytes(self.context.architecture) {
            let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: as above.
            self.call(&doing, |_| unsafe { sys::cuFuncSetAttribute(function, limit, bytes as i32) })?;
        }
        Ok(function)
    }
}

impl Kernel {
    /// Queues this kernel.
    ///
    /// # Safety
    ///
    /// `arguments` must be the kernel's parameters, in order. They must keep it within arrays that live at
    /// `place`, and nothing else may refer to those that it writes.
    pub(super) unsafe fn launch(&self, place: Place, grid: Grid, arguments: &[&dyn Argument]) -> Result<()> {
        let gpu = Gpu::at(place)?;
        let Some(sizes) = grid.sizes(gpu.context.block_limit) else { return Ok(()) };
        let (function, shared_bytes) =
            (Function(gpu.function(self)?), self.shared_bytes(gpu.context.architecture) as u32);
        let mut words = Vec::with_capacity(128);
        arguments.iter().for_each(|argument| argument.pack(&mut words));
        gpu.submit(Command::Kernel(Launch { function, sizes, shared_bytes, words }))
    }
}
