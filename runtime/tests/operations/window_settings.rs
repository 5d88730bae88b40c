//! The settings of convolution and pooling against plain loops, at sizes that the table does not reach, and their
//! refusals.

use crate::{DEVICE, assert_panics};
use shapewise::Border;
use shapewise::prelude::*;

axes! { C, Out, G, Z, Y, X, T, Kz, Ky, K, Two = 2, Three = 3, Four = 4, Five = 5, Six = 6 }

fn values(len: usize) -> Vec<f64> {
    (0..len).map(|at| (at * 37 % 101) as f64).collect()
}

fn filled<S: Shape>(like: Tensor<S>) -> Tensor<S, f64> {
    let counted = like.cast::<f64>() * 37.0;
    (counted % 101.0 - 50.0).to(&*DEVICE)
}

/// A stride of 5,000 leaves the CPU's kernels for views, which is the way of every other device.
#[test]
fn a_transposed_convolution_is_the_gradient_of_a_convolution() {
    for (stride, groups) in [([2, 1, 3], 1), ([2, 3, 1], 2), ([5000, 2, 1], 2)] {
        let settings =
            RunTimeConv::new().stride(stride).uneven_padding([1, 0, 2], [0, 1, 1]).dilation([1, 2, 1]);
        let (settings, over) = (settings.groups(groups), (C, Z, Y, X));
        let w = filled(arange((Out::of(4), G::of(2), Kz::of(2), Ky::of(2), K::of(3)))).requires_grad();
        let x = filled(arange((Z::of(stride[0] + 2), C::of(2 * groups), Y::of(3), X::of(3)))).requires_grad();
        let y: Tensor![Z, Out, Y, X; f64] = x.conv(&w, over, settings);
        let shares = filled(arange((y.axis(Z), y.axis(Out), y.axis(Y), y.axis(X)))).requires_grad();
        let grads = (&y * &shares).sum_all().backward();

        let extra = settings.output_padding([1, 1 % stride[1], 3 % stride[2]]);
        let spread = shares.conv_transpose_as(&w, (Out, Z, Y, X), extra, over);
        assert_eq!(spread.to_vec(), grads.of(&x).to_vec(), "{stride:?}");
        let back = (spread * x.detach()).sum_all().backward();
        assert_eq!(back.of(&shares).to_vec(), y.to_vec(), "{stride:?}");
        assert_eq!(back.of(&w).to_vec(), grads.of(&w).to_vec(), "{stride:?}");
    }
}

#[test]
fn pooling_follows_each_mix_of_settings() {
    for mix in 0..2 * 2 * 3 * 3 * 4 {
        let digit = |place: usize, base: usize| mix / place % base;
        let (is_ceil, excludes, stride, size) =
            (digit(1, 2) == 1, digit(2, 2) == 1, 1 + digit(4, 3), 2 + digit(12, 3));
        let (len, dilation, [before, after]) =
            [(5, 1, [0, 0]), (6, 1, [1, 1]), (4, 1, [0, 1]), (7, 2, [1, 0])][digit(36, 4)];
        let mut settings =
            RunTimePool::size(size).stride(stride).dilation(dilation).uneven_padding(before, after);
        settings = if is_ceil { settings.ceil_mode() } else { settings };
        settings = if excludes { settings.exclude_padding() } else { settings };

        let (xs, room) = (values(len), before + len + after - dilation * (size - 1) - 1);
        let count = 1 + if is_ceil { room.div_ceil(stride) } else { room / stride };
        let (mut means, mut maxima, mut dx) = (Vec::new(), Vec::new(), vec![0.0; len]);
        for start in (0..count).map(|at| at * stride).filter(|&start| start < before + len) {
            let taps = (0..size).map(|tap| start + tap * dilation).filter(|&at| at < before + len + after);
            let inside =
                Vec::from_iter(taps.clone().filter_map(|at| at.checked_sub(before)).filter(|&at| at < len));
            let divisor = if excludes { inside.len() } else { taps.count() } as f64;
            means.push(inside.iter().map(|&at| xs[at]).sum::<f64>() / divisor);
            maxima.push(inside.iter().map(|&at| xs[at]).fold(0.0, f64::max));
            inside.iter().for_each(|&at| dx[at] += divisor.recip());
        }
        let on_device = |all: Vec<f64>| Tensor::from_vec(T::of(all.len()), all).unwrap().to(&*DEVICE);
        let x = on_device(xs).requires_grad();
        let y = x.avg_pool(T, settings);
        assert_eq!(x.max_pool(T, settings).to_vec(), maxima, "{settings:?}");
        assert_close!(y.sum(T).backward().of(&x), on_device(dx.clone()));
        assert_close!(y, on_device(means));
        // With many images, the CPU's kernel has them in its lanes.
        let many = x.expand(C::of(7)).avg_pool(T, settings);
        assert_close!(many, y.expand(C::of(7)));
        assert_close!(many.mean(C).sum(T).backward().of(&x), on_device(dx));
    }
}

/// The CPU's kernels leave the longest of these bins to a gather.
#[test]
fn adaptive_pooling_takes_any_number_of_bins() {
    for (len, count) in [(7, 7), (8, 4), (7, 3), (2, 5), (1, 3), (5, 0), (140_001, 2)] {
        let xs = values(len);
        let x = Tensor::from_vec(T::of(len), xs.clone()).unwrap().to(&*DEVICE).requires_grad();
        let bins = (0..count).map(|at| at * len / count..((at + 1) * len).div_ceil(count));
        let (mut means, mut maxima, mut dx) = (Vec::new(), Vec::new(), vec![0.0; len]);
        for bin in bins {
            means.push(xs[bin.clone()].iter().sum::<f64>() / bin.len() as f64);
            let first = bin.reduce(|best, at| if xs[at] > xs[best] { at } else { best }).unwrap();
            maxima.push(xs[first]);
            dx[first] += 1.0;
        }
        let greatest = x.adaptive_max_pool(T, T::of(count));
        assert_eq!(greatest.to_vec(), maxima);
        assert_eq!(greatest.sum(T).backward().of(&x).to_vec(), dx);
        assert_close!(
            x.adaptive_avg_pool(T, T::of(count)),
            Tensor::from_vec(T::of(count), means).unwrap().to(&*DEVICE)
        );
    }
}

/// Each of these compiles only if the compiler finds the size that the run-time check then confirms.
#[test]
fn the_compiler_knows_the_sizes() {
    let (x, w) = (
        DEVICE.ones((C::of(1), Four, Five, Six)),
        DEVICE.ones((Out::of(1), C::of(1), Two, Twin::<Two>, Three)),
    );
    axes! { Planes = 3, Rows = 4, Columns = 4 }
    let y = x.conv_as(&w, (C, Four, Five, Six), Conv::new(), (Planes, Rows, Columns));
    let spread = y.conv_transpose_as(&w, (Out, Planes, Rows, Columns), Conv::new(), (Four, Five, Six));
    assert_eq!(spread.sizes(), x.sizes());

    let (row, taps) = (DEVICE.ones((C::of(1), Three)), DEVICE.ones((C::of(1), Out::of(1), Three)));
    let doubling: Conv<2, 1, 1, false, 1, 1> = Conv::new().stride::<2>().padding::<1>().output_padding::<1>();
    assert_eq!(
        row.conv_transpose_as(&taps, (C, Three), doubling, Six).to_vec(),
        [1.0, 2.0, 1.0, 2.0, 1.0, 1.0]
    );

    let five = DEVICE.arange(Five);
    assert_eq!(five.max_pool_as(Five, Pool::size::<2>().ceil_mode(), Three).to_vec(), [1.0, 3.0, 4.0]);
    // A fourth window would start in the padding.
    assert_eq!(
        five.max_pool_as(Five, Pool::size::<2>().padding::<1>().ceil_mode(), Three).to_vec(),
        [0.0, 2.0, 4.0]
    );
    assert_eq!(five.max_pool_as(Five, Pool::size::<6>().stride::<2>().ceil_mode(), One).to_vec(), [4.0]);
    let apart = Pool::size::<2>().stride::<1>().uneven_padding::<0, 1>().dilation::<2>();
    assert_eq!(five.max_pool_as(Five, apart, Four).to_vec(), [2.0, 3.0, 4.0, 3.0]);
}

#[test]
fn generic_axes_need_no_bounds() {
    fn double<A: Axis, N: Axis, M: Axis>(x: &Tensor![A, N], w: &Tensor![A, M, K]) -> Tensor![M, Two] {
        let y = tensor!(x.conv_transpose(w, [A, N], RunTimeConv::new().stride(2)));
        tensor!(y.adaptive_avg_pool(N, Two))
    }
    assert_eq!(
        double(&DEVICE.arange((C::of(1), T::of(2))), &DEVICE.ones((C::of(1), Out::of(1), K::of(2)))).to_vec(),
        [0.0, 1.0]
    );
    assert_eq!(RunTimeConv::new().stride([2, 2]), RunTimeConv::new().stride(2));
    assert_ne!(RunTimeConv::new().stride([1, 2]), RunTimeConv::new().stride([1, 2, 2]));
}

#[test]
fn bad_settings_are_refused_by_name() {
    let (x, plain) = (DEVICE.ones((C::of(4), T::of(3))), RunTimeConv::new());
    let w = |channels, kernel| DEVICE.ones((C::of(channels), Out::of(2), K::of(kernel)));
    let spread = |w: Tensor![C, Out, K], settings: RunTimeConv| x.conv_transpose(&w, (C, T), settings);
    assert_panics(
        "`conv_transpose`: axis `C` has size 4 in [C=4, T=3], but the weight [C=3, Out=2, K=1] reads 3",
        || spread(w(3, 1), plain),
    );
    assert_panics("the output padding, 2, must be less than", || {
        spread(w(4, 1), plain.stride(2).output_padding(2))
    });
    assert_panics("padding 2 and dilation 1 cannot be transposed on axis `T`", || {
        spread(w(4, 2), plain.padding(2))
    });
    assert_panics("cannot be transposed on axis `T`", || spread(w(4, 2), plain.stride(usize::MAX)));
    assert_panics("cannot be transposed on axis `T`", || {
        x.slice(T, ..0).conv_transpose(&w(4, 2), (C, T), plain)
    });
    assert_panics("only the padding may be 0", || spread(w(4, 0), plain));
    assert_panics("the border is `Border::Repeat`", || spread(w(4, 1), plain.border(Border::Repeat)));
    assert_panics("does not divide into 3 groups", || x.conv_transpose(&w(4, 1), (C, T), plain.groups(3)));
    assert_panics("gives 4 channels in 2 groups, but `Six` has size 6", || {
        x.conv_transpose_as(&w(4, 1), (C, T), plain.groups(2), (Six, T))
    });
    assert_panics("over 4 positions, but `Five` has size 5", || {
        x.conv_transpose_as(&w(4, 2), (C, T), plain, Five)
    });

    let conv = |settings: RunTimeConv| x.conv(&w(4, 2).reorder((Out, C, K)), (C, T), settings);
    assert_panics("the output padding is 1, but only a transposed", || conv(plain.output_padding(1)));
    assert_panics("`Border::Reflect`, axis `T` in [C=4, T=3] can be padded by at most 2", || {
        conv(plain.uneven_padding(0, 3).border(Border::Reflect))
    });
    assert_panics("padding 0 before and 1 after, and dilation 9 does not fit", || {
        conv(plain.uneven_padding(0, 1).dilation(9))
    });

    let (volume, pool) = (DEVICE.ones((Z::of(2), Y::of(2), X::of(1))), RunTimePool::size(2));
    assert_panics("the settings are for two axes, but three are named: the stride is [1, 1]", || {
        volume.max_pool((Z, Y, X), pool.stride([1, 1]))
    });
    assert_panics("are for three axes, but two are named: the size is [1, 2, 2]", || {
        volume.avg_pool((Z, Y), RunTimePool::size([1, 2, 2]))
    });
    assert_panics("the padding, 2, is more than half", || x.max_pool(T, pool.uneven_padding(0, 2)));
    assert_panics("more than half of the window's dilated size, 3", || {
        x.max_pool(T, pool.dilation(2).padding(2))
    });
    assert_panics("steps over all the elements of axis `X`", || {
        volume.max_pool(X, pool.dilation(2).padding(1))
    });
    assert_panics("does not fit on axis `T`", || x.max_pool(T, RunTimePool::size(5).stride(2).ceil_mode()));
    assert_panics("has 2 positions in ceil mode on `T`", || x.avg_pool_as(T, pool.ceil_mode(), Three));
    assert_panics("`adaptive_avg_pool`: axis `T` is empty", || x.slice(T, ..0).adaptive_avg_pool(T, Two));
}
