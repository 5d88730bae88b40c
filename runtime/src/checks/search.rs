//! Looking for a change to the input that moves the result where it must not.

use super::Function;
use super::outputs::{Output, Watch, position};
use super::probes::{Probe, Probes};
use super::rounding::{distance, epsilon, noise, size};
use super::splits::Split;
use crate::autograd::{GradState, Raw};
use crate::fuse::Expr;
use crate::named::{Named, Sizes};
use crate::shape::axis::AxisInfo;
use shapewise_kernels::{Array, Dims};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A large probe's leak must also show at this part of its size.
const MILDER: f64 = 1.0 / 8.0;

pub(super) struct Search<'a> {
    subject: Subject<'a>,
    probes: Probes,
    /// The given input, and then the others that the function takes.
    starts: Vec<Start>,
}

/// A function with its input, and the axes whose positions are changed.
struct Subject<'a> {
    f: Function<'a>,
    x: Named<'a>,
    axes: &'static [AxisInfo],
    dims: Dims,
}

/// An input, and what the function makes of it.
struct Start {
    input: Raw,
    outputs: Vec<Output>,
    watches: Vec<Watch>,
}

/// An element of the result that has moved.
#[derive(Clone, Copy)]
struct Moved {
    output: usize,
    element: usize,
    by: f64,
    /// The difference as a multiple of the element's size. It is infinite if the element was not finite.
    relative: f64,
}

impl<'a> Search<'a> {
    /// Calls `f` on `x`, and fails unless that can show a leak between the positions of `axes`.
    #[track_caller]
    pub fn new(x: Named<'a>, axes: &'static [AxisInfo], f: Function<'a>) -> Self {
        x.require_whole();
        if x.raw.count() == 0 {
            x.fail(format_args!("the input {} has no elements, so nothing could leak", x.sizes()));
        }
        let dims = axes.iter().map(|&axis| x.raw.dims()[x.sizes().at(axis)]).collect();
        let mut subject = Subject { f, x, axes, dims };
        let probes = x.check(Probes::new(x.raw, x.sizes().at(axes[axes.len() - 1])));
        // In the layout that the changed inputs have, so that the function rounds all of them alike.
        let input = x.check(Expr::leaf(&x.raw.detach()).eval_fresh());
        let outputs = subject.call(input.clone());
        let mut starts = vec![subject.start(input, outputs)];
        for input in &probes.other_starts {
            starts
                .extend(subject.try_call(input.clone()).map(|outputs| subject.start(input.clone(), outputs)));
        }
        for start in &starts {
            subject.require_deterministic(&start.input, &start.outputs);
        }
        Self { subject, probes, starts }
    }

    /// The result for the given input.
    pub fn outputs(&self) -> &[Output] {
        &self.starts[0].outputs
    }

    /// The elements that one call takes and gives.
    pub fn element_count(&self) -> usize {
        self.subject.x.raw.count() + self.outputs().iter().map(|output| output.values.len()).sum::<usize>()
    }

    /// Describes the first leak across one of the splits.
    #[track_caller]
    pub fn run(&mut self, splits: impl Iterator<Item = Split>) -> Option<String> {
        for split in splits {
            if let Some(leak) = self.leak_across(&split) {
                return Some(leak);
            }
        }
        self.require_an_effect();
        None
    }

    #[track_caller]
    fn leak_across(&mut self, &Split { ref changed, is_thorough }: &Split) -> Option<String> {
        let Self { subject, probes, starts } = self;
        // A leak that a large probe shows is told only if values like the given ones show none.
        let (mut last_accepted, mut large_leak): (Option<&Probe>, _) = (None, None);
        for (at, start) in starts.iter().enumerate().take(if is_thorough { starts.len() } else { 1 }) {
            for probe in &probes.list {
                let is_like_the_last = last_accepted.is_some_and(|last| last.gain == probe.gain);
                if (is_like_the_last && !is_thorough) || (large_leak.is_some() && probe.gain.is_some()) {
                    continue;
                }
                let Some(outputs) = subject.try_change(start, &probe.values, changed) else { continue };
                last_accepted = Some(probe);
                if let Some(moved) = start.most_moved(&outputs, changed, at == 0)
                    && !subject.is_rounding(start, probe, changed, moved)
                    && !subject.is_out_of_range(start, probe, changed, moved, at == 0)
                {
                    let leak = subject.locate(start, &probe.values, changed, outputs, moved);
                    match probe.gain {
                        None => return Some(leak),
                        Some(_) => large_leak = Some(leak),
                    }
                }
            }
        }
        if last_accepted.is_none() {
            subject.x.fail("`f` panics on each changed input, so nothing could be checked");
        }
        let caveat = "only values far larger than the input's showed it, so it may be faint, or an underflow";
        large_leak.map(|leak| format!("{leak}\n  {caveat}"))
    }

    /// Fails if no input gives another result, since then no change could have shown a leak either.
    #[track_caller]
    fn require_an_effect(&mut self) {
        let Self { subject, probes, starts } = self;
        let (x, given) = (subject.x, &starts[0].outputs);
        let differs = |outputs: Vec<Output>| {
            let mut pairs = given.iter().zip(&outputs).flat_map(|(a, b)| a.values.iter().zip(&b.values));
            pairs.any(|(a, b)| a != b && !b.is_nan())
        };
        if !probes.list.iter().any(|probe| subject.try_call(probe.values.clone()).is_some_and(differs)) {
            if given.iter().flat_map(|output| &output.values).any(|value| value.is_nan()) {
                x.fail("`f` gives NaN, and no input changes that, so nothing could be checked");
            }
            x.fail(
                "no input changes the result of `f`, so nothing could be checked; make sure that it computes with \
                 its argument, and not with a tensor that it captures",
            );
        }
    }
}

impl Subject<'_> {
    fn positions(&self) -> Sizes<'_> {
        Sizes { axes: self.axes, dims: &self.dims }
    }

    fn call(&mut self, input: Raw) -> Vec<Output> {
        // The function may take a derivative by its input.
        (self.f)(if self.x.raw.grad_state() == GradState::None { input } else { input.requires_grad() })
    }

    /// A made-up input may be one that the function rightly refuses.
    fn try_call(&mut self, input: Raw) -> Option<Vec<Output>> {
        catch_unwind(AssertUnwindSafe(|| self.call(input))).ok()
    }

    fn start(&self, input: Raw, outputs: Vec<Output>) -> Start {
        let watch = |output| Watch::new(output, self.positions());
        Start { watches: outputs.iter().map(watch).collect(), input, outputs }
    }

    #[track_caller]
    fn changed_input(&self, start: &Start, values: &Raw, changed: &[bool]) -> Raw {
        let x = self.x;
        let mask = x.check(Array::from_slice(&self.dims, changed).and_then(|mask| mask.to(x.raw.place())));
        let positions: Dims = self.axes.iter().map(|&axis| x.sizes().at(axis)).collect();
        let mask = Expr::leaf(&mask.into()).broadcast(x.raw.dims(), &positions);
        x.check(mask.select(Expr::leaf(values), Expr::leaf(&start.input)).eval())
    }

    /// The result once the changed positions hold `values`.
    #[track_caller]
    fn try_change(&mut self, start: &Start, values: &Raw, changed: &[bool]) -> Option<Vec<Output>> {
        let outputs = self.try_call(self.changed_input(start, values, changed))?;
        if let Some((a, b)) = start.outputs.iter().zip(&outputs).find(|(a, b)| a.dims != b.dims) {
            self.x.fail(format_args!(
                "`f` gives {} for one input and {} for another, so its results cannot be compared",
                a.sizes(),
                b.sizes()
            ));
        }
        Some(outputs)
    }

    #[track_caller]
    fn require_deterministic(&mut self, input: &Raw, outputs: &[Output]) {
        for (first, second) in outputs.iter().zip(self.call(input.clone())) {
            let (typical, mut pairs) = (first.typical(), first.values.iter().zip(&second.values));
            let allowed = noise(first.dtype, 1.0);
            if let Some((&a, &b)) = pairs.find(|&(&a, &b)| distance(a, b) > allowed * size(a, typical)) {
                self.x.fail(format_args!(
                    "`f` is not deterministic: for one input it gave {} and then {}\n  turn dropout off with \
                     `Mode::eval()`, and make any generator or cache inside `f`",
                    first.show(a),
                    first.show(b)
                ));
            }
        }
    }

    /// Whether a small move may be the rounding of something that cancels, as the shift before a softmax does. A faint
    /// leak is as small, but unlike rounding it grows in step with the probe.
    #[track_caller]
    fn is_rounding(&mut self, start: &Start, probe: &Probe, changed: &[bool], moved: Moved) -> bool {
        let output = &start.outputs[moved.output];
        if moved.relative > noise(output.dtype, probe.gain.unwrap_or(1.0)) {
            return false;
        }
        if probe.gain.is_none() {
            return true;
        }
        // With fewer factors, errors of two, three and four last digits would seem to grow in step.
        for factor in [0.7, 1.3, 1.9, 2.9] {
            let scaled = self.x.check((Expr::leaf(&probe.values) * factor).eval());
            let Some(outputs) = self.try_change(start, &scaled, changed) else { return true };
            let by = outputs[moved.output].values[moved.element] - output.values[moved.element];
            if !(0.93..1.07).contains(&(by / moved.by / factor)) {
                return true;
            }
        }
        false
    }

    /// Whether a large probe has only broken something that is right for any likely input, as when a score outweighs an
    /// additive mask, or a shift makes the others underflow. That is a large move, of which a milder probe leaves none.
    #[track_caller]
    fn is_out_of_range(
        &mut self,
        start: &Start,
        probe: &Probe,
        changed: &[bool],
        moved: Moved,
        is_given: bool,
    ) -> bool {
        let dtype = start.outputs[moved.output].dtype;
        let Some(gain) = probe.gain.filter(|&gain| moved.relative > noise(dtype, gain)) else { return false };
        let values = self.x.check((Expr::leaf(&probe.values) * MILDER).eval());
        let milder = Probe { values, gain: Some(gain * MILDER) };
        let Some(outputs) = self.try_change(start, &milder.values, changed) else { return false };
        let moved = start.most_moved(&outputs, changed, is_given);
        moved.is_none_or(|moved| self.is_rounding(start, &milder, changed, moved))
    }

    /// Finds one of the changed positions that moves the element, by changing more or fewer of them.
    #[track_caller]
    fn locate(
        &mut self,
        start: &Start,
        values: &Raw,
        changed: &[bool],
        all: Vec<Output>,
        moved: Moved,
    ) -> String {
        // Randomness that seldom shows must not pass as a leak.
        self.require_deterministic(&self.changed_input(start, values, changed), &all);
        self.require_deterministic(&start.input, &start.outputs);

        let value = |outputs: &[Output]| outputs[moved.output].values[moved.element];
        let sources = Vec::from_iter((0..changed.len()).filter(|&at| changed[at]));
        // How many of the sources are changed, and the element's value then.
        let (mut still, mut shifted) = ((0, value(&start.outputs)), (sources.len(), value(&all)));
        while shifted.0 - still.0 > 1 {
            let count = still.0.midpoint(shifted.0);
            let some = Vec::from_iter((0..changed.len()).map(|at| changed[at] && at < sources[count]));
            let found = self.try_change(start, values, &some).map_or(still.1, |outputs| value(&outputs));
            if distance(still.1, found) >= distance(found, shifted.1) {
                shifted = (count, found);
            } else {
                still = (count, found);
            }
        }
        let output = &all[moved.output];
        format!(
            "a change to the input at {} moved {} from {} to {}",
            position(self.positions(), sources[still.0]),
            output.name(moved.output, all.len(), moved.element),
            output.show(still.1),
            output.show(shifted.1)
        )
    }
}

impl Start {
    /// The watched element that has moved the most, by more than its last digit.
    ///
    /// Values that are made up may leave a function's domain, and a NaN then passes a mask of zeros. So only those in
    /// the result for the input that `is_given` count.
    fn most_moved(&self, outputs: &[Output], changed: &[bool], is_given: bool) -> Option<Moved> {
        let mut most: Option<Moved> = None;
        for (output, (watch, before)) in self.watches.iter().zip(&self.outputs).enumerate() {
            let last_digit = 2.0 * epsilon(before.dtype);
            let (before, after) = (&before.values[..], &outputs[output].values[..]);
            for element in watch.elements(changed) {
                let (a, b) = (before[element], after[element]);
                if a == b || b.is_nan() || !(is_given || a.is_finite()) {
                    continue;
                }
                let relative = distance(a, b) / size(a, watch.typical);
                if relative > most.map_or(last_digit, |most| most.relative.max(last_digit)) {
                    most = Some(Moved { output, element, by: b - a, relative });
                }
            }
        }
        most
    }
}
