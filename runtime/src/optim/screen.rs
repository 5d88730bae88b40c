//! Finds gradients that are not finite, or too large, and says so. A GPU is not waited for.

use crate::autograd::{Collective, Raw};
use crate::fuse::Expr;
use shapewise_kernels::processes::Groups;
use shapewise_kernels::{self as kernels, Binary, Listener, Place, Result, Screened};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// What a look at some gradients has found.
pub(super) enum Verdict {
    Sound,
    /// The one at this position fails, on the CPU. Nobody has been told.
    Faulty(usize),
    /// Only a GPU knows. This `i32` scalar is 1 if all pass, and otherwise 0.
    Pending(Raw),
}

impl Verdict {
    /// The verdict of all the processes that hold parts of the gradients, and whether it is this one's own.
    pub fn agreed(self, across: Groups) -> Result<(Self, bool)> {
        if across.is_empty() {
            return Ok((self, true));
        }
        let collective = Collective { what: "an optimiser's `step`".into(), across, varies: across };
        let own = if let Self::Faulty(position) = self { position } else { usize::MAX };
        let first = collective.each(own)?.into_iter().fold(own, usize::min);
        let verdict = match self {
            _ if first != usize::MAX => Self::Faulty(first),
            Self::Pending(passed) => {
                let all =
                    Expr::leaf(&passed.summed_across(&collective)?).with(Binary::Eq, across.size() as f64);
                Self::Pending(all.cast(passed.dtype()).eval()?)
            }
            sound => sound,
        };
        Ok((verdict, own == first))
    }
}

/// Looks at the gradients on the CPU, and if they pass, calls `on_gpu` with each GPU that holds others.
pub(super) fn screen<'a>(
    gradients: impl Iterator<Item = Screened<'a>> + Clone,
    mut on_gpu: impl FnMut(Place, &mut dyn Iterator<Item = Screened<'a>>) -> Result<kernels::Array>,
) -> Result<Verdict> {
    let mut gpus = Vec::new();
    let on_cpu = gradients.clone().filter(|it| {
        let place = it.array.place();
        if place != Place::Cpu && !gpus.contains(&place) {
            gpus.push(place);
        }
        place == Place::Cpu
    });
    if let Some(position) = kernels::screen(on_cpu)? {
        return Ok(Verdict::Faulty(position));
    }
    let mut verdict = Verdict::Sound;
    for place in gpus {
        let passed = Raw::from(on_gpu(place, &mut gradients.clone().filter(|it| it.array.place() == place))?);
        verdict = Verdict::Pending(match verdict {
            Verdict::Pending(earlier) => {
                Expr::leaf(&earlier).binary(Binary::And, Expr::leaf(&passed.to(earlier.place())?)).eval()?
            }
            _ => passed,
        });
    }
    Ok(verdict)
}

/// Counts how often one fault was found, so that only the 1st, 2nd, 4th, 8th time and so on get a warning.
#[derive(Default)]
pub(super) struct Warnings(Arc<AtomicU64>);

impl Clone for Warnings {
    fn clone(&self) -> Self {
        Self(Arc::new(self.0.load(Relaxed).into()))
    }
}

impl Warnings {
    /// The listener for one look at the gradients, however many devices they are on. `explain` is given the position.
    pub fn listener(&self, explain: impl Fn(usize) -> String + Send + Sync + 'static) -> Listener {
        let (times, heard) = (self.0.clone(), AtomicBool::new(false));
        Arc::new(move |position| {
            let times = (!heard.swap(true, Relaxed)).then(|| times.fetch_add(1, Relaxed) + 1)?;
            times.is_power_of_two().then(|| match times {
                1 => explain(position),
                _ => format!(
                    "{}\n  that makes {times} times, and the next warning comes at {}",
                    explain(position),
                    2 * times
                ),
            })
        })
    }
}

/// Tells a listener of a fault that the CPU has found.
pub(super) fn tell(listener: &Listener, position: usize) {
    if let Some(warning) = listener(position) {
        kernels::warn(&warning);
    }
}
