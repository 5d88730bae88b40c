//! A sequence as machine code, for x86-64 with AVX2. A step then costs a third of what it costs the interpreter.
//!
//! The code is what the interpreter does when it runs on vectors that [`trace`] their operations, so the two cannot
//! differ. Processors with AVX-512 run it too, since light steps wait for memory. Where the system refuses memory that
//! can be executed, or `SHAPEWISE_NO_CODEGEN=1` is set, the interpreter does all the work.

mod encode;
mod trace;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex};

use arrayvec::ArrayVec;
use memmap2::{Mmap, MmapMut};

use super::{Address, MOST_MEMBERS, Micro, Port, Source};
use crate::DType;
use crate::cpu::Isa;
use crate::sync::lock;

/// The vectors that go through the steps together. Four hide the latency of each, and leave registers to spare.
const VECTORS: usize = 4;
/// The most loops that are kept, at a page or two each.
const MOST_KEPT: usize = 1024;

/// How the code reaches a port.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Moving,
    Fixed,
    /// It is fixed, and all its vectors are equal.
    Repeated,
}

/// A loop that can be called.
pub(crate) struct Native {
    memory: Mmap,
    entry: usize,
    /// The elements of one round.
    step: usize,
}

impl Native {
    /// The loop of a sequence that computes in `dtype`. It is made once.
    pub(crate) fn of(micros: &[Micro], ports: &[Port], dtype: DType) -> Option<Arc<Self>> {
        type Known = BTreeMap<Box<[u8]>, Option<Arc<Native>>>;
        static KNOWN: Mutex<Known> = Mutex::new(BTreeMap::new());
        static IS_OFF: LazyLock<bool> =
            LazyLock::new(|| std::env::var_os("SHAPEWISE_NO_CODEGEN").is_some_and(|it| it == "1"));
        if Isa::current() < Isa::Avx2 || *IS_OFF {
            return None;
        }
        let reach = |port: &Port| match port {
            Port::Input(_) | Port::Output(_) => Reach::Moving,
            Port::Temporary(Source::Saved(_) | Source::Spare) => Reach::Fixed,
            Port::Temporary(Source::Repeated(_) | Source::Zero) => Reach::Repeated,
        };
        let reaches: ArrayVec<Reach, { 8 * MOST_MEMBERS }> = ports.iter().map(reach).collect();
        let mut key = ArrayVec::<u8, { 2 + 44 * MOST_MEMBERS }>::new();
        key.extend(
            [dtype.size() as u8, reaches.len() as u8].into_iter().chain(reaches.iter().map(|&it| it as u8)),
        );
        key.extend(micros.iter().flat_map(|micro| [micro.code, micro.ports[0], micro.ports[1]]));

        let mut known = lock(&KNOWN);
        if let Some(found) = known.get(&key[..]) {
            return found.clone();
        }
        if known.len() == MOST_KEPT {
            known.clear();
        }
        known.entry(key[..].into()).or_insert(Self::new(micros, &reaches, dtype).map(Arc::new)).clone()
    }

    fn new(micros: &[Micro], reaches: &[Reach], dtype: DType) -> Option<Self> {
        let body = if dtype == DType::F32 {
            trace::of::<f32>(micros, reaches)
        } else {
            trace::of::<f64>(micros, reaches)
        }?;
        let step = VECTORS * 32 / dtype.size();
        let (bytes, entry) = encode::function(&body, reaches, step)?;
        let mut memory = MmapMut::map_anon(bytes.len()).ok()?;
        memory.copy_from_slice(&bytes);
        Some(Self { memory: memory.make_exec().ok()?, entry, step })
    }

    /// How many of a row's elements make whole rounds.
    #[inline(always)]
    pub(super) fn whole(&self, columns: usize) -> usize {
        columns & !(self.step - 1)
    }

    /// Leaves the addresses on the last row.
    ///
    /// # Safety
    ///
    /// As for [`super::run`]. There must be some rows, and the columns must make one or more whole rounds.
    #[inline(always)]
    pub(super) unsafe fn run(&self, addresses: &mut [Address], columns: usize, rows: usize) {
        // SAFETY: `encode::function` put such a function there, for a processor that has its instructions.
        unsafe {
            let entry = self.memory.as_ptr().add(self.entry);
            let function =
                std::mem::transmute::<*const u8, extern "sysv64" fn(*mut Address, usize, usize)>(entry);
            function(addresses.as_mut_ptr(), columns, rows);
        }
    }
}
