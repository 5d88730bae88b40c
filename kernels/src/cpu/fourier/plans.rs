//! The plans of `realfft` and `rustfft`, of which the latest are kept. Their loops are compiled here, and only here.

use std::sync::{Arc, Mutex, PoisonError};

use realfft::{ComplexToReal, ComplexToRealOdd, FftNum, RealToComplex, RealToComplexOdd};
use rustfft::{Fft, FftPlanner};

use super::pairs;
use crate::Transform;
use crate::cpu::number::Number;

/// The most plans that are kept for each type.
const MOST_PLANS: usize = 32;
/// The most samples that they may have in all, since a plan's tables are as long as its signal. The latest always stays.
const MOST_SAMPLES: usize = 1 << 22;

#[derive(Clone)]
pub(super) enum Plan<T> {
    FromReal(Arc<dyn RealToComplex<T>>),
    ToReal(Arc<dyn ComplexToReal<T>>),
    Complex(Arc<dyn Fft<T>>),
    /// For real rows of an even length: a transform of half that, and the [`pairs::turns`].
    Paired(Arc<dyn Fft<T>>, Arc<Vec<T>>),
}

/// Plans by their transform and length. The one that was used last comes first.
pub(super) struct Plans<T>(Mutex<Vec<(Key, Plan<T>)>>);
type Key = (Transform, usize);

pub(super) static SINGLE: Plans<f32> = Plans(Mutex::new(Vec::new()));
pub(super) static DOUBLE: Plans<f64> = Plans(Mutex::new(Vec::new()));

impl<T: Number + FftNum> Plan<T> {
    /// A planner builds on what it has planned before, so with a shared one the last bits would depend on history.
    fn new(transform: Transform, len: usize) -> Self {
        let planner = &mut FftPlanner::new();
        match (transform, len.is_multiple_of(2)) {
            (Transform::FromReal, true) => {
                Self::Paired(planner.plan_fft_forward(len / 2), pairs::turns(len, false).into())
            }
            (Transform::ToReal, true) => {
                Self::Paired(planner.plan_fft_inverse(len / 2), pairs::turns(len, true).into())
            }
            (Transform::FromReal, false) => Self::FromReal(Arc::new(RealToComplexOdd::new(len, planner))),
            (Transform::ToReal, false) => Self::ToReal(Arc::new(ComplexToRealOdd::new(len, planner))),
            (Transform::Forward, _) => Self::Complex(planner.plan_fft_forward(len)),
            (Transform::Inverse, _) => Self::Complex(planner.plan_fft_inverse(len)),
        }
    }

    /// How many complex numbers it needs to work in.
    pub(super) fn scratch_len(&self) -> usize {
        match self {
            Self::FromReal(plan) => plan.get_scratch_len(),
            Self::ToReal(plan) => plan.get_scratch_len(),
            Self::Complex(plan) | Self::Paired(plan, _) => plan.get_inplace_scratch_len(),
        }
    }
}

impl<T: Number + FftNum> Plans<T> {
    pub(super) fn get(&self, transform: Transform, len: usize) -> Plan<T> {
        let (key, lock) = ((transform, len), || self.0.lock().unwrap_or_else(PoisonError::into_inner));
        let mut plans = lock();
        if let Some(at) = plans.iter().position(|(own, _)| *own == key) {
            plans[..=at].rotate_right(1);
            return plans[0].1.clone();
        }
        // Planning is slow, so it is done outside the lock. Two threads may then both do it.
        drop(plans);
        let (plan, mut samples) = (Plan::new(transform, len), len);
        let mut plans = lock();
        plans.truncate(MOST_PLANS - 1);
        plans.retain(|&(own, _)| {
            samples = samples.saturating_add(own.1);
            own != key && samples <= MOST_SAMPLES
        });
        plans.insert(0, (key, plan.clone()));
        plan
    }
}
