//! Checking the settings and sizes of convolution and pooling.

use crate::autograd::Raw;
use crate::named::{Named, check_places, refuse_new_part};
use crate::ops::convolution::settings::Steps;
use crate::ops::join::Border;
use crate::shape::axis::{Axes, AxisInfo};
use shapewise_kernels::{Convolution, Dims, Reduce, Sliding, Window};
use std::fmt::{self, Display};

/// A window along one axis, as a message describes it.
struct Described(Sliding);

impl Display for Described {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Sliding { size, stride, padding: [before, after], dilation } = self.0;
        write!(f, "a window of size {size}, stride {stride}, padding {before}")?;
        if before != after {
            write!(f, " before and {after} after,")?;
        }
        write!(f, " and dilation {dilation}")
    }
}

/// The name of the result's axis at `index` among those slid along, with the size that it must have.
fn wanted(old: AxisInfo, new: Option<Axes>, index: usize) -> (AxisInfo, Option<usize>) {
    new.and_then(|new| new.iter().nth(index)).unwrap_or((old, old.fixed))
}

/// The same windows with as much more padding at the end as the last one needs in ceil mode.
fn rounded_up(along: Sliding, len: usize) -> Option<Sliding> {
    let Sliding { stride, padding: [before, after], .. } = along;
    let (start, span) = (len.checked_add(before)?, along.span()?);
    let last =
        (start.checked_add(after)?.saturating_sub(span).div_ceil(stride)).min(start.checked_sub(1)? / stride);
    let overhang = (last * stride).checked_add(span)?.saturating_sub(start);
    (overhang.saturating_sub(after) < stride)
        .then_some(Sliding { padding: [before, after.max(overhang)], ..along })
}

/// The size of the result of a transposed convolution along an axis of `len`.
fn spread(along: Sliding, len: usize, output_padding: usize) -> Option<usize> {
    let whole = len.checked_sub(1)?.checked_mul(along.stride)?.checked_add(along.span()?)?;
    along
        .padding
        .into_iter()
        .try_fold(whole.checked_add(output_padding)?, usize::checked_sub)
        .filter(|&len| len > 0)
}

impl Named<'_> {
    /// The window along the axes at `space`. Its `size` is that of the settings, unless a weight gives it.
    #[track_caller]
    fn window(self, space: &[usize], steps: &Steps, size: &[usize]) -> Window {
        let Steps { stride, padding: [before, after], dilation, output_padding, .. } = steps;
        let settings = [
            ("size", &steps.size),
            ("stride", stride),
            ("padding", before),
            ("padding", after),
            ("dilation", dilation),
            ("output padding", output_padding),
        ];
        if let Some((name, numbers)) = settings.iter().find(|(_, numbers)| !numbers.suit(space.len())) {
            let (given, named) =
                (["two", "three"][numbers.given - 2], ["one is", "two are", "three are"][space.len() - 1]);
            self.fail(format_args!(
                "the settings are for {given} axes, but {named} named: the {name} is {numbers:?}"
            ));
        }
        let mut along = [Sliding::NONE; 3];
        for (at, along) in along[..space.len()].iter_mut().enumerate() {
            let padding = [before.each[at], after.each[at]];
            *along =
                Sliding { size: size[at], stride: stride.each[at], padding, dilation: dilation.each[at] };
            if along.size == 0 || along.stride == 0 || along.dilation == 0 {
                self.fail(format_args!("{} is not valid: only the padding may be 0", Described(*along)));
            }
        }
        Window { axes: space.into(), along }
    }

    /// Checks that windows fit, and that their counts suit the result's axes: `new`, or the same. In ceil mode the
    /// window that it gives has more padding.
    #[track_caller]
    fn fitted(self, mut window: Window, ceil_mode: bool, new: Option<Axes>) -> Window {
        let (sizes, mode) = (self.sizes(), if ceil_mode { " in ceil mode" } else { "" });
        for (index, (&at, along)) in window.axes.iter().zip(&mut window.along).enumerate() {
            let (given, axis, len) = (Described(*along), self.axes[at], sizes.dims[at]);
            if ceil_mode {
                *along = rounded_up(*along, len).unwrap_or(*along);
            }
            let Some(count) = along.count(len) else {
                self.fail(format_args!("{given} does not fit on axis `{axis}` in {sizes}"));
            };
            if let (name, Some(wanted)) = wanted(axis, new, index)
                && wanted != count
            {
                let fix = self.layer_fix(*along, count, |padded| padded.count(len) == Some(wanted));
                self.fail(format_args!(
                    "{given} has {count} positions{mode} on `{axis}` in {sizes}, but `{name}` has size {wanted}{fix}"
                ));
            }
        }
        window
    }

    /// How a layer that makes `count` positions can be mended. Other operations have no advice.
    fn layer_fix(self, along: Sliding, count: usize, is_right: impl Fn(Sliding) -> bool) -> String {
        if !self.op.starts_with("Conv") {
            return String::new();
        }
        let rename = format!("; declare an axis of size {count}, and name it with the layer's `output_as`");
        let all = along.dilation * (along.size - 1);
        let (before, after) = (all / 2, all - all / 2);
        match [[before; 2], [before, after]].map(|padding| is_right(Sliding { padding, ..along })) {
            [true, _] => format!("{rename}, or give the layer a padding of {before}"),
            [_, true] => format!("{rename}, or give the layer an uneven padding of {before} and {after}"),
            _ => rename,
        }
    }

    /// Checks that the first axis of this weight divides into the groups.
    #[track_caller]
    pub fn check_groups(self, groups: usize) {
        if groups == 0 || !self.raw.dims()[0].is_multiple_of(groups) {
            let (axis, weights) = (self.axes[0], self.sizes());
            self.fail(format_args!(
                "axis `{axis}` in the weight {weights} does not divide into {groups} groups"
            ));
        }
    }

    #[track_caller]
    pub fn conv(
        self,
        weight: Named<'_>,
        bias: Option<&Raw>,
        over: Axes,
        steps: &Steps,
        new: Option<Axes>,
    ) -> Raw {
        let (positions, kernel, groups) = (self.positions(over), weight.raw.dims(), steps.groups);
        let (channel, space) = (positions[0], &positions[1..]);
        let (sizes, weights) = (self.sizes(), weight.sizes());
        check_places(self.op, self.raw.place(), weight.raw.place());
        // Each process can give its own channels, unless groups tie those to the channels that are read.
        let inner = usize::from(groups == 1);
        if let Some(&axis) = weight.axes[inner..].iter().find(|axis| axis.is_sharded()) {
            weights.refuse_part(self.op, axis);
        }
        sizes.require_separate_groups(self.op, weight.axes);
        if let Some(&axis) = new.iter().flat_map(|new| new.names).find(|axis| axis.is_sharded()) {
            refuse_new_part(self.op, axis);
        }
        weight.check_groups(groups);
        if kernel[1].checked_mul(groups) != Some(sizes.dims[channel]) {
            let each = if groups == 1 { String::new() } else { format!(" in each of {groups} groups") };
            let (axis, len, read) = (self.axes[channel], sizes.dims[channel], kernel[1]);
            self.fail(format_args!("axis `{axis}` has size {len} in {sizes}, but the weight {weights} reads {read} channels{each}"));
        }
        if steps.output_padding.each != [0; 3] {
            let given = steps.output_padding;
            self.fail(format_args!(
                "the output padding is {given:?}, but only a transposed convolution has one"
            ));
        }
        let mut window = self.fitted(self.window(space, steps, &kernel[2..]), false, new);
        let border = steps.border;
        if border == Border::Zeros {
            return self.check(self.raw.convolve(weight.raw, bias, Convolution { window, channel, groups }));
        }
        let mut margins = [(0, 0, 0); 3];
        for ((margin, &at), along) in margins.iter_mut().zip(space).zip(&mut window.along) {
            let [before, after] = std::mem::take(&mut along.padding);
            self.check_border(at, before.max(after), border);
            *margin = (at, before, after);
        }
        let padded = self.check(self.raw.pad_with(&margins[..space.len()], border));
        self.check(padded.convolve(weight.raw, bias, Convolution { window, channel, groups }))
    }

    /// `out` are the result's axes. `new` may name its channels, before the axes slid along.
    #[track_caller]
    pub fn conv_transpose(
        self,
        (weight, bias): (Named<'_>, Option<&Raw>),
        over: Axes,
        steps: &Steps,
        new: Option<Axes>,
        out: &[AxisInfo],
    ) -> Raw {
        let (positions, kernel, groups) = (self.positions(over), weight.raw.dims(), steps.groups);
        let (channel, space) = (positions[0], &positions[1..]);
        let (sizes, weights, mut dims) = (self.sizes(), weight.sizes(), self.raw.shape());
        check_places(self.op, self.raw.place(), weight.raw.place());
        weight.require_whole();
        weight.check_groups(groups);
        if kernel[0] != dims[channel] {
            let (axis, len, read) = (self.axes[channel], dims[channel], kernel[0]);
            self.fail(format_args!(
                "axis `{axis}` has size {len} in {sizes}, but the weight {weights} reads {read} channels"
            ));
        }
        let border = steps.border;
        if border != Border::Zeros {
            self.fail(format_args!(
                "the border is `Border::{border:?}`, but a transposed convolution pads nothing"
            ));
        }
        dims[channel] = kernel[1].saturating_mul(groups);
        let named_channels = new.filter(|new| new.names.len() > space.len());
        if let (name, Some(wanted)) = wanted(out[channel], named_channels, 0)
            && wanted != dims[channel]
        {
            self.fail(format_args!(
                "the weight {weights} gives {} channels in {groups} groups, but `{name}` has size {wanted}; \
                 `conv_transpose_as` takes a name for the channels before the others",
                dims[channel]
            ));
        }
        let window = self.window(space, steps, &kernel[2..]);
        for (index, (&at, &along)) in space.iter().zip(&window.along).enumerate() {
            let (given, axis, len, extra) =
                (Described(along), self.axes[at], dims[at], steps.output_padding.each[index]);
            if extra >= along.stride.max(along.dilation) {
                self.fail(format_args!(
                    "the output padding, {extra}, must be less than the stride or the dilation of {given}"
                ));
            }
            let Some(count) = spread(along, len, extra) else {
                self.fail(format_args!("{given} cannot be transposed on axis `{axis}` in {sizes}: the result would be empty or too large"));
            };
            if let (name, Some(wanted)) = wanted(axis, new, index + usize::from(named_channels.is_some()))
                && wanted != count
            {
                let fix = self.layer_fix(along, count, |padded| spread(padded, len, extra) == Some(wanted));
                self.fail(format_args!(
                    "{given}, with an output padding of {extra}, spreads `{axis}` in {sizes} over {count} positions, \
                     but `{name}` has size {wanted}{fix}"
                ));
            }
            dims[at] = count;
        }
        self.check(self.raw.convolve_transposed(
            weight.raw,
            bias,
            Convolution { window, channel, groups },
            dims,
        ))
    }

    /// `how` is the mean or the maximum.
    #[track_caller]
    pub fn pool(self, over: Axes, steps: &Steps, new: Option<Axes>, how: Reduce) -> Raw {
        let space = self.positions(over);
        let given = self.window(&space, steps, &steps.size.each);
        let window = self.fitted(given, steps.ceil_mode, new);
        // Any of these would make a window of nothing but padding.
        self.sizes().require_elements(self.op, space.iter().copied().collect());
        for ((&at, &along), fitted) in space.iter().zip(&given.along).zip(&window.along) {
            let (Sliding { stride, padding: [before, after], dilation, .. }, len) =
                (along, self.raw.dims()[at]);
            let (padding, span) = (before.max(after), along.span().unwrap_or(usize::MAX));
            if padding > span / 2 {
                let what = if dilation == 1 { "size" } else { "dilated size" };
                self.fail(format_args!(
                    "the padding, {padding}, is more than half of the window's {what}, {span}"
                ));
            }
            let misses = |window: usize| {
                before > window * stride
                    && (dilation - (before - window * stride) % dilation) % dilation >= len
            };
            if dilation > len && (0..fitted.count(len).unwrap_or(0)).any(misses) {
                let (given, axis, sizes) = (Described(along), self.axes[at], self.sizes());
                self.fail(format_args!("{given} steps over all the elements of axis `{axis}` in {sizes}"));
            }
        }
        self.check(match how {
            Reduce::Max => self.raw.max_pool(window),
            _ if steps.excludes_padding => self.raw.avg_pool_counting(window, [[0; 2]; 3]),
            _ => self.raw.avg_pool_counting(window, given.along.map(|along| along.padding)),
        })
    }

    /// `how` is the mean or the maximum.
    #[track_caller]
    pub fn adaptive_pool(self, over: Axes, to: Axes, how: Reduce) -> Raw {
        let (space, counts): (Dims, Dims) = (self.positions(over), to.dims());
        self.sizes().require_elements(self.op, space.iter().copied().collect());
        self.check(self.raw.adaptive_pool(&space, &counts, how))
    }
}
