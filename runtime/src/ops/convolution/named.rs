//! Checking the sizes of convolution and pooling.

use crate::autograd::Raw;
use crate::named::{Named, check_places};
use crate::ops::convolution::settings::Steps;
use crate::shape::axis::Axes;
use shapewise_kernels::{self as kernels, Convolution, Sliding, Window};

/// How a layer that makes `count` positions of `len` can be mended, where its result has `wanted`.
fn layer_fix(along: Sliding, len: usize, count: usize, wanted: usize) -> String {
    let rename = format!("; declare an axis of size {count}, and name it with the layer's `output_as`");
    let usual = along.dilation * (along.size - 1) / 2;
    match (Sliding { padding: usual, ..along }).count(len) {
        Some(padded) if padded == wanted => format!("{rename}, or give the layer a padding of {usual}"),
        _ => rename,
    }
}

impl Named<'_> {
    /// Checks that windows fit on the axes at `space`, and that their counts suit the result's axes: `new`, or the same.
    #[track_caller]
    fn check_windows(self, space: &[usize], along: &[Sliding; 2], new: Option<Axes>) {
        let [first, second] = along.map(|along| (along.stride, along.padding, along.dilation));
        if space.len() == 1 && first != second {
            self.fail("the settings are for two axes, but only one is named");
        }
        for (index, (&at, along)) in space.iter().zip(along).enumerate() {
            let (Sliding { size, stride, padding, dilation }, axis) = (*along, self.axes[at]);
            let window = format_args!(
                "a window of size {size}, stride {stride}, padding {padding} and dilation {dilation}"
            );
            if size == 0 || stride == 0 || dilation == 0 {
                self.fail(format_args!("{window} is not valid: only the padding may be 0"));
            }
            let Some(count) = along.count(self.raw.dims()[at]) else {
                self.fail(format_args!("{window} does not fit on axis `{axis}` in {}", self.sizes()));
            };
            let (name, wanted) = new.and_then(|new| new.iter().nth(index)).unwrap_or((axis, axis.fixed));
            if let Some(wanted) = wanted.filter(|&wanted| wanted != count) {
                let sizes = self.sizes();
                let fix = match self.op {
                    "Conv1d" | "Conv2d" => layer_fix(*along, self.raw.dims()[at], count, wanted),
                    _ => String::new(),
                };
                self.fail(format_args!(
                    "{window} has {count} positions on `{axis}` in {sizes}, but `{name}` has size {wanted}{fix}"
                ));
            }
        }
    }

    #[track_caller]
    pub fn conv(
        self,
        weight: Named<'_>,
        bias: Option<&Raw>,
        over: Axes,
        Steps { mut along, groups }: Steps,
        new: Option<Axes>,
    ) -> Raw {
        check_places(self.op, self.raw.place(), weight.raw.place());
        let (positions, kernel) = (self.positions(over), weight.raw.dims());
        let (channel, space) = (positions[0], &positions[1..]);
        let (sizes, weights) = (self.sizes(), weight.sizes());
        if groups == 0 || !kernel[0].is_multiple_of(groups) {
            self.fail(format_args!(
                "axis `{}` in the weight {weights} does not divide into {groups} groups",
                weight.axes[0]
            ));
        }
        if kernel[1].checked_mul(groups) != Some(sizes.dims[channel]) {
            let each = if groups == 1 { String::new() } else { format!(" in each of {groups} groups") };
            let (axis, len, read) = (self.axes[channel], sizes.dims[channel], kernel[1]);
            self.fail(format_args!("axis `{axis}` has size {len} in {sizes}, but the weight {weights} reads {read} channels{each}"));
        }
        along.iter_mut().zip(&kernel[2..]).for_each(|(along, &size)| along.size = size);
        self.check_windows(space, &along, new);
        let window = Window { axes: space.into(), along };
        self.check(self.raw.convolve(weight.raw, bias, Convolution { window, channel, groups }))
    }

    #[track_caller]
    pub fn pool(
        self,
        over: Axes,
        Steps { along, .. }: Steps,
        new: Option<Axes>,
        how: fn(&Raw, Window) -> kernels::Result<Raw>,
    ) -> Raw {
        let space = self.positions(over);
        if space.len() == 1 && along[0].size != along[1].size {
            self.fail("the settings are for two axes, but only one is named");
        }
        self.check_windows(&space, &along, new);
        // Either of these would make a window of nothing but padding.
        self.sizes().require_elements(self.op, space.iter().copied().collect());
        if let Some(Sliding { size, padding, .. }) = along.iter().find(|along| along.padding > along.size / 2)
        {
            self.fail(format_args!("the padding, {padding}, is more than half of the window's size, {size}"));
        }
        self.check(how(self.raw, Window { axes: space, along }))
    }
}
