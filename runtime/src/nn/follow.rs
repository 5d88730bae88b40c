//! Moving a module's tensors towards those of another, as a target network and a moving average do.

use super::walk::{self, Slot};
use crate::autograd::{GradState, Raw, no_grad, wide};
use crate::fuse::Expr;
use crate::named::{fail, raise_deferred};
use shapewise_kernels::{self as kernels, DType};
use std::collections::BTreeMap;
use std::panic::Location;
use std::sync::Once;

/// Moves each of `targets` by `weight` of the way to the source of its name. All is checked before anything changes.
#[track_caller]
pub(super) fn follow(op: &str, mut targets: Vec<Slot<&mut Raw>>, sources: Vec<Slot<Raw>>, weight: f64) {
    if !(0.0..=1.0).contains(&weight) {
        fail(op, format_args!("the weight lies between 0 and 1, not at {weight}"));
    }
    let leaders = walk::leaders(&targets);
    let sources = match matched(&targets, sources, &leaders) {
        Ok(sources) => sources,
        Err(why) => fail(op, why),
    };
    if let Some(slot) = targets.iter().find(|slot| is_lost(weight, slot.raw.dtype())) {
        warn_of_rounding(slot, weight);
    }
    if let Err((cause, at)) = no_grad(|| update(&mut targets, &sources, &leaders, weight)) {
        raise_deferred(&cause);
        fail(op, format_args!("{cause}, for {}", targets[at].label()));
    }
}

/// The sources in the order of the targets, or what is wrong with them.
fn matched(
    targets: &[Slot<&mut Raw>],
    mut sources: Vec<Slot<Raw>>,
    leaders: &[usize],
) -> Result<Vec<Slot<Raw>>, String> {
    if !targets.iter().map(|slot| &slot.name).eq(sources.iter().map(|slot| &slot.name)) {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for slot in sources.drain(..).rev() {
            by_name.entry(slot.name.clone()).or_default().push(slot);
        }
        for target in targets {
            let source = by_name.get_mut(&target.name).and_then(Vec::pop);
            sources.push(
                source
                    .ok_or_else(|| format!("the target has {}, but the source does not", target.label()))?,
            );
        }
        if let Some(extra) = by_name.values().flatten().next() {
            return Err(format!("the source has {}, but the target does not", extra.label()));
        }
    }
    for ((target, source), &leader) in targets.iter().zip(&sources).zip(leaders) {
        let (own, other) = (target.raw.dtype(), source.raw.dtype());
        if target.axes != source.axes || target.sizes().dims != source.sizes().dims {
            return Err(format!(
                "the target has {}, but in the source that is {}",
                target.label(),
                source.sizes()
            ));
        } else if target.raw.dims() != source.raw.dims() {
            let [own, other] =
                [target.matrix(), source.matrix()].map(|it| it.and_then(|matrix| matrix.packing()));
            let [own, other] =
                [own, other].map(|it| it.map_or("not packed".into(), |it| format!("packed as {it}")));
            return Err(format!("{} is {own} in the target, but {other} in the source", target.label()));
        } else if own != other && !(own.is_float() && other.is_float()) {
            return Err(format!("{} holds {own} in the target, but {other} in the source", target.label()));
        } else if !source.raw.is_alias(&sources[leader].raw) {
            return Err(format!(
                "{} and {} are tied in the target, but not in the source; make the target with `duplicate`",
                targets[leader].label(),
                target.label()
            ));
        }
    }
    Ok(sources)
}

/// Whether a step of this weight can round to nothing while a tensor is still 5% away from its source.
fn is_lost(weight: f64, dtype: DType) -> bool {
    let least = match dtype {
        DType::F16 => 0.01,
        DType::BF16 => 0.08,
        _ => 0.0,
    };
    weight > 0.0 && weight < least
}

#[track_caller]
fn warn_of_rounding(slot: &Slot<&mut Raw>, weight: f64) {
    static WARNING: Once = Once::new();
    let line = Location::caller();
    WARNING.call_once(|| {
        kernels::warn(&format!(
            "`lerp_from` at {line}: {} holds {}, in which most steps with a weight of {weight} round to nothing; keep \
             the target in `f32`, which can follow a source in half precision",
            slot.label(),
            slot.raw.dtype()
        ));
    });
}

/// The next value of a tensor.
fn blend(old: Expr, source: &Raw, weight: f64) -> Expr {
    let dtype = old.dtype();
    if weight == 1.0 || !dtype.is_float() {
        return Expr::leaf(source).cast(dtype);
    }
    let (old, new) = (old.widened(), Expr::leaf(source).cast(wide(dtype)));
    let weight = old.number(weight);
    old.weighted_mean(new, weight).cast(dtype)
}

/// A failure comes with the position of its slot.
fn update(
    targets: &mut [Slot<&mut Raw>],
    sources: &[Slot<Raw>],
    leaders: &[usize],
    weight: f64,
) -> Result<(), (kernels::Error, usize)> {
    enum Change {
        /// In place, towards this value.
        Towards(Raw),
        /// The old memory is shared, so these elements take its place.
        Fresh(Raw),
    }
    // All memory is allocated first, so that to run out of it changes nothing.
    let plan = |at: usize| {
        let (target, source) = (&*targets[at].raw, sources[at].raw.detach());
        if leaders[at] != at || target.is_alias(&source) || (weight == 0.0 && target.dtype().is_float()) {
            return Ok(None);
        }
        let source = source.to(target.place())?;
        Ok(Some(match target.is_writable() {
            true => Change::Towards(source),
            false => Change::Fresh(blend(Expr::leaf(target), &source, weight).eval_fresh()?),
        }))
    };
    let changes = (0..targets.len()).map(|at| plan(at).map_err(|cause| (cause, at)));
    for (at, change) in changes.collect::<Result<Vec<_>, _>>()?.into_iter().enumerate() {
        if leaders[at] != at {
            let is_frozen = targets[at].raw.is_frozen();
            *targets[at].raw = targets[leaders[at]].raw.clone();
            targets[at].raw.set_frozen(is_frozen);
        }
        let (Some(change), target) = (change, &mut *targets[at].raw) else { continue };
        target.mark_read();
        match change {
            Change::Towards(source) => {
                target.update(|old| blend(old, &source, weight)).map_err(|cause| (cause, at))?
            }
            Change::Fresh(new) => *target = target.with_array(new.into_array()),
        }
        if target.grad_state() == GradState::Derived {
            // The new elements do not come from what the old ones came from.
            *target = target.detach();
        } else if target.note().is_some() {
            target.set_note(None);
        }
        // A step then notices a loss that uses both this and a clone with other values, such as the source.
        target.leave_clones();
    }
    Ok(())
}
