//! Where a tensor lives.

use crate::{Error, ErrorKind, Result};
use shapewise_kernels::Place;
use std::fmt;
use std::str::FromStr;
use std::sync::Once;

/// What a tensor's type says about its device: nothing ([`Device`]), or its kind ([`Cpu`] or [`Cuda`]).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a device",
    note = "the devices are `Device`, `Cpu` and `Cuda`",
    note = "error index: device-mismatch"
)]
pub trait Placement: Located + Copy + Eq + fmt::Debug + fmt::Display + Send + Sync + 'static {
    /// Waits until the device has finished all the work given to it.
    ///
    /// An operation on a GPU returns once it is queued, and reading a result waits by itself. So this is only
    /// needed before reading a clock, or to learn of bad data early.
    ///
    /// A GPU checks indices, as those of [`take`](crate::Tensor::take), without being waited for. A bad one is
    /// reported once, with the line that used it: the next read of any tensor there panics, or this call or a save
    /// returns an error. That happens in the thread that used the index, or in one that it has since handed a result
    /// to, or in any once that thread has ended. Until then a lookup gives zeros for the index, and a scatter adds
    /// nothing.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # axes! { D = 64 }
    /// let device = Device::best();
    /// let x = ones(D).to(&device);
    /// let start = std::time::Instant::now();
    /// let y = x.exp();
    /// device.synchronize()?;
    /// println!("{:?}", start.elapsed());
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Of kind [`Value`](ErrorKind::Value) if an earlier operation was given bad data, after which the device can
    /// still be used. Of kind [`Device`](ErrorKind::Device) if the driver reports that queued work failed.
    fn synchronize(&self) -> Result<()> {
        self.place().synchronize().map_err(|cause| match cause {
            shapewise_kernels::Error::Deferred(message) => Error::new(ErrorKind::Value, message),
            cause => Error::new(ErrorKind::Device, format!("{self} has failed: {cause}")),
        })
    }

    /// The bytes that this process's tensors hold on the device, with those saved for a backward pass.
    ///
    /// Freed memory that is kept for reuse does not count. Nor, on the CPU, do mapped files and pinned memory.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # axes! { D = 1000 }
    /// let device = Device::best();
    /// let x = ones(D).to(&device);
    /// assert!(device.memory_in_use() >= 4 * x.len(D));
    /// ```
    #[must_use]
    fn memory_in_use(&self) -> usize {
        self.place().live_bytes()
    }

    /// Lets `f32` products on this device use tensor cores, which keep 10 bits of each operand's 23.
    ///
    /// It is off at first, holds for every thread, and means nothing on the CPU.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// Device::best().allow_tf32(true);
    /// ```
    fn allow_tf32(&self, allowed: bool) {
        self.place().set_tf32(allowed);
    }

    /// Runs one step of a loop. On a GPU, the work that earlier steps also did is launched as CUDA graphs.
    ///
    /// That shortens a step of many small operations, and changes no result. `step` runs every time, so it may take
    /// new inputs, change a learning rate, branch, draw random numbers and read values. On the CPU this only calls it.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # axes! { D = 4 }
    /// let device = Device::best();
    /// let mut x = device.zeros(D);
    /// for step in 1..=4 {
    ///     let size = step as f32;
    ///     x = device.replay(|| tensor!(x + size));
    /// }
    /// assert_eq!(x.to_vec(), [10.0; 4]);
    /// ```
    fn replay<R>(&self, step: impl FnOnce() -> R) -> R {
        self.place().replay(step)
    }
}

/// Seals [`Placement`].
pub trait Located {
    /// Where a tensor goes when nothing says where.
    const DEFAULT: Option<Place> = Some(Place::Cpu);
    fn place(&self) -> Place;
    /// `place` is of a kind that `Self` allows.
    fn at(place: Place) -> Self;
}

/// A device chosen at run time. It is the default, so that one function serves the CPU and a GPU.
///
/// ```
/// # use shapewise::prelude::*;
/// # axes! { D = 3 }
/// let device: Device = "cpu".parse()?;
/// assert_eq!(ones(D).to(&device).device(), Device::cpu());
/// # Ok::<(), shapewise::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Device(Place);

/// The CPU, as a type: a `Tensor![B; f32, Cpu]` meets only others of its kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cpu;

/// A CUDA device, as a type: a `Tensor![B; f32, Cuda]` meets only others of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cuda(u32);

impl crate::AuditStep {
    /// The result's device.
    #[must_use]
    pub fn device(&self) -> Device {
        Device(self.place)
    }
}

impl Device {
    /// The CPU.
    #[must_use]
    pub const fn cpu() -> Self {
        Self(Place::Cpu)
    }

    /// The CUDA device with this ordinal.
    ///
    /// # Errors
    ///
    /// As for [`Cuda::new`].
    pub fn cuda(ordinal: u32) -> Result<Self> {
        Cuda::new(ordinal).map(Self::from)
    }

    /// The first CUDA device that can be used, or else the CPU.
    ///
    /// If the machine has a GPU that cannot be used, the first call says why on standard error. With no GPU, no
    /// driver or no `cuda` feature it prints nothing, and [`Device::cuda`] gives the reason.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # axes! { D = 3 }
    /// assert_eq!(ones(D).to(&Device::best()).sum(D).item(), 3.0);
    /// ```
    #[must_use]
    pub fn best() -> Self {
        static EXPLAINED: Once = Once::new();
        Self::cuda(0).unwrap_or_else(|why| {
            (1..Cuda::count()).find_map(|ordinal| Self::cuda(ordinal).ok()).unwrap_or_else(|| {
                if Place::cuda_is_present() {
                    EXPLAINED.call_once(|| eprintln!("shapewise: running on the CPU: {why}"));
                }
                Self::cpu()
            })
        })
    }
}

impl Cuda {
    /// The CUDA device with this ordinal.
    ///
    /// # Errors
    ///
    /// If the `cuda` feature is off, there is no such device, or the driver, NVRTC or cuBLAS is missing. The error
    /// lists any copies of a library that were found, and why each was refused.
    pub fn new(ordinal: u32) -> Result<Self> {
        match Place::Cuda(ordinal).check() {
            Ok(()) => Ok(Self(ordinal)),
            Err(cause) => Err(Error::new(ErrorKind::Device, format!("cannot use cuda:{ordinal}: {cause}"))),
        }
    }

    /// The number of CUDA devices: 0 if the `cuda` feature is off or a library is missing.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// assert!(Cuda::new(Cuda::count()).is_err());
    /// ```
    #[must_use]
    pub fn count() -> u32 {
        Place::cuda_count() as u32
    }

    /// The `1` of `cuda:1`.
    #[must_use]
    pub const fn ordinal(self) -> u32 {
        self.0
    }
}

impl Located for Device {
    fn place(&self) -> Place {
        self.0
    }
    fn at(place: Place) -> Self {
        Self(place)
    }
}

impl Located for Cpu {
    fn place(&self) -> Place {
        Place::Cpu
    }
    fn at(_: Place) -> Self {
        Self
    }
}

impl Located for Cuda {
    const DEFAULT: Option<Place> = None;
    fn place(&self) -> Place {
        Place::Cuda(self.0)
    }
    fn at(place: Place) -> Self {
        let Place::Cuda(ordinal) = place else { unreachable!("a tensor pinned to CUDA is on {place}") };
        Self(ordinal)
    }
}

macro_rules! placements {
    ($($device:ident)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Placement for $device {}

        impl fmt::Display for $device {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.place().fmt(f)
            }
        }
    )*};
}
placements!(Device Cpu Cuda);

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}

impl From<Cpu> for Device {
    fn from(cpu: Cpu) -> Self {
        Self(cpu.place())
    }
}

impl From<Cuda> for Device {
    fn from(cuda: Cuda) -> Self {
        Self(cuda.place())
    }
}

/// Pins a device that was chosen at run time. It fails for the CPU.
impl TryFrom<Device> for Cuda {
    type Error = Error;

    fn try_from(device: Device) -> Result<Self> {
        match device.0 {
            Place::Cuda(ordinal) => Ok(Self(ordinal)),
            Place::Cpu => Err(Error::new(ErrorKind::Device, "expected a CUDA device, found cpu")),
        }
    }
}

/// Reads `cpu`, `cuda` or `cuda:N`, and checks that the device can be used.
impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match (text, text.strip_prefix("cuda:").map(str::parse)) {
            ("cpu", _) => Ok(Self::cpu()),
            ("cuda", _) => Self::cuda(0),
            (_, Some(Ok(ordinal))) => Self::cuda(ordinal),
            _ => Err(Error::new(
                ErrorKind::Device,
                format!("unknown device {text:?}: expected cpu, cuda or cuda:N"),
            )),
        }
    }
}

/// This kind of device is `D`.
#[diagnostic::on_unimplemented(
    message = "devices differ: `{D}` and `{Self}`",
    label = "a tensor on `{Self}` meets one on `{D}`",
    note = "move one side, as in `y.to(&x.device())`",
    note = "error index: device-mismatch"
)]
// `Checked` is as in `SameElement`.
pub trait SameDevice<D, Checked = D> {}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<D: Placement> SameDevice<D> for D {}
