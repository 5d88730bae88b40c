//! Convolution and pooling, with their gradients.

use crate::support::*;
use shapewise_kernels::{
    Array, Convolution, DType, Element, Layout, Reduce, Scalar, Sliding, Window, set_threads,
};

/// An input's sizes, and how its axes are used.
struct Case {
    dims: Vec<usize>,
    window: Window,
    channel: usize,
}

impl Case {
    /// Axes in any order, with about `limit` pairs of a window and a tap in all the images.
    fn new(rng: &mut Rng, channels: usize, pools: bool, mut limit: usize) -> Self {
        let (space, batch) = (rng.usize(1..=3), rng.usize(..=2));
        let mut order: Vec<_> = (0..batch + 1 + space).collect();
        match rng.u8(..5) {
            0 => rng.shuffle(&mut order),
            1 | 2 => order[batch..].rotate_right(1),
            _ => {}
        }
        let along = [(); 3].map(|()| {
            let (size, stride) =
                (pick(rng, &[1, 1, 2, 3, 3, 3, 4, 7, 19]), pick(rng, &[1, 1, 1, 2, 2, 3, 8]));
            match pools {
                true => {
                    let padding = [(); 2].map(|()| rng.usize(..=size / 2));
                    Sliding { size, stride, padding, dilation: pick(rng, &[1, 1, 1, 2, 5]) }
                }
                false => {
                    let (before, dilation) = (pick(rng, &[0, 0, 1, 3, 20]), pick(rng, &[1, 1, 1, 2, 3, 40]));
                    Sliding { size, stride, padding: [before, pick(rng, &[before, before, 0, 2])], dilation }
                }
            }
        });
        let mut dims = vec![channels; order.len()];
        limit /= along[..space].iter().map(|along| along.size).product::<usize>();
        for &axis in &order[..batch] {
            dims[axis] = pick(rng, &[1, 1, 2, 3, 7, 17, 70]).min(limit / 8).max(1);
            limit /= dims[axis];
        }
        let axes = &order[batch + 1..];
        for (at, (&axis, along)) in axes.iter().zip(&along).enumerate() {
            let windows = size(
                rng,
                if at + 1 < space {
                    2 * (limit as f64).powf(1.0 / (space - at) as f64) as usize
                } else {
                    limit
                },
            )
            .max(1);
            limit /= windows;
            let reach = (windows - 1) * along.stride + (along.size - 1) * along.dilation + 1;
            dims[axis] = reach.saturating_sub(along.padding[0] + along.padding[1]).max(if pools {
                along.dilation
            } else {
                1
            }) + rng.usize(..along.stride);
        }
        Self { dims, window: Window { axes: axes.into(), along }, channel: order[batch] }
    }

    fn result_dims(&self, channels: usize) -> Vec<usize> {
        let mut dims = self.dims.clone();
        for (&axis, &Sliding { size, stride, padding, dilation }) in
            self.window.axes.iter().zip(&self.window.along)
        {
            dims[axis] = (dims[axis] + padding[0] + padding[1] - dilation * (size - 1) - 1) / stride + 1;
        }
        dims[self.channel] = channels;
        dims
    }

    fn taps(&self) -> usize {
        self.window.along().iter().map(|along| along.size).product()
    }

    /// Visits each element of the result, its channel, each of its taps that is no padding, and where that lies in the
    /// input's first channel. Elements are counted in row-major order.
    fn each_tap(&self, result: &[usize], mut visit: impl FnMut(usize, usize, usize, usize)) {
        let input = Layout::contiguous(&self.dims).unwrap();
        for element in 0..result.iter().product() {
            let (mut rest, mut at) = (element, [0; 8]);
            for axis in (0..result.len()).rev() {
                (rest, at[axis]) = (rest / result[axis], rest % result[axis]);
            }
            let channel = std::mem::take(&mut at[self.channel]);
            'taps: for tap in 0..self.taps() {
                let (mut rest, mut at) = (tap, at);
                for (&axis, along) in self.window.axes.iter().zip(self.window.along()).rev() {
                    let padded = at[axis] * along.stride + rest % along.size * along.dilation;
                    if !(along.padding[0]..along.padding[0] + self.dims[axis]).contains(&padded) {
                        continue 'taps;
                    }
                    (rest, at[axis]) = (rest / along.size, padded - along.padding[0]);
                }
                visit(
                    element,
                    channel,
                    tap,
                    at.iter().zip(input.strides()).map(|(at, stride)| at * stride).sum(),
                );
            }
        }
    }

    /// How far apart the input's channels are, in row-major order.
    fn channel_stride(&self) -> usize {
        self.dims[self.channel + 1..].iter().product()
    }

    /// Whether the input and the window are small enough, which dilation and strides may prevent.
    fn is_small(&self) -> bool {
        self.dims.iter().product::<usize>() < 300_000 && self.taps() <= 4096
    }
}

#[test]
fn convolution_and_its_gradients_match_plain_loops() {
    for_cases(350, |rng| {
        let (groups, [inputs, outputs]) = match rng.u8(..4) {
            0 => (pick(rng, &[3, 8, 17, 32, 70]), [1, pick(rng, &[1, 1, 2])]),
            1 => (rng.usize(2..10), [rng.usize(1..10), rng.usize(1..10)]),
            _ => (1, [(); 2].map(|()| pick(rng, &[1, 2, 3, 5, 8, 9, 16, 24, 32, 41, 64, 140]))),
        };
        let case = Case::new(rng, groups * inputs, false, 600_000 / (groups * inputs * outputs).max(12));
        let (dims, dtype) = (case.result_dims(groups * outputs), dtype_in(rng, &FLOATS));
        if !case.is_small() || dims.iter().product::<usize>() * inputs * case.taps() > 3_000_000 {
            return;
        }
        let sizes = case.window.along().iter().map(|along| along.size);
        let weight_dims: Vec<_> = [groups * outputs, inputs].into_iter().chain(sizes).collect();
        let [x, weight, upstream] = [&case.dims, &weight_dims, &dims].map(|dims| array(rng, dims, dtype));
        let [xs, ws, gs] = [&x, &weight, &upstream].map(floats);
        // Each sum, and that of its terms' magnitudes.
        let [mut dx, mut dw, mut y] = [&xs, &ws, &gs].map(|like| vec![[0.0; 2]; like.len()]);
        let add = |sum: &mut [f64; 2], term: f64| *sum = [sum[0] + term, sum[1] + term.abs()];
        let (apart, taps) = (case.channel_stride(), case.taps());
        case.each_tap(&dims, |element, output, tap, first| {
            for input in 0..inputs {
                let (at, w) = (
                    first + (output / outputs * inputs + input) * apart,
                    (output * inputs + input) * taps + tap,
                );
                add(&mut y[element], xs[at] * ws[w]);
                add(&mut dx[at], gs[element] * ws[w]);
                add(&mut dw[w], gs[element] * xs[at]);
            }
        });
        let bias = rng.bool().then(|| array(rng, &[groups * outputs], dtype));
        if let Some(bias) = bias.as_ref().map(floats) {
            let run: usize = dims[case.channel + 1..].iter().product();
            y.iter_mut().enumerate().for_each(|(at, sum)| add(sum, bias[at / run % bias.len()]));
        }
        let shifts = rng.bool().then(|| array(rng, &[groups * inputs], dtype));
        if let Some(shifts) = shifts.as_ref().map(floats) {
            dx.iter_mut().enumerate().for_each(|(at, sum)| add(sum, shifts[at / apart % shifts.len()]));
        }
        let convolution = Convolution { window: case.window, channel: case.channel, groups };
        assert!(convolution.has_kernels(&x, &weight));
        for (found, dims, sums) in [
            (convolution.run(&x, &weight, bias.as_ref()), &dims, y),
            (convolution.transposed(&upstream, &weight, shifts.as_ref(), &case.dims), &case.dims, dx),
            (convolution.weight_gradient(&upstream, &x, &weight_dims), &weight_dims, dw),
        ] {
            let (found, scale) = (found.unwrap(), sums.iter().fold(1.0, |most, sum| sum[1].max(most)));
            assert!(found.dims() == dims && found.layout().is_contiguous());
            assert_close(&found, &scalars(sums.iter().map(|sum| sum[0])), 4.0 * scale);
        }
    });
}

fn pooling(rng: &mut Rng) -> Option<(Case, Vec<usize>)> {
    let channels = pick(rng, &[1, 1, 3, 8, 16, 21, 70, 80]);
    let case = Case::new(rng, channels, true, 100_000 / channels);
    let dims = case.result_dims(channels);
    case.is_small().then_some((case, dims))
}

#[test]
fn means_and_their_gradient_match_plain_loops() {
    for_cases(100, |rng| {
        let Some((case, dims)) = pooling(rng) else { return };
        let (dtype, taps) = (dtype_in(rng, &FLOATS), case.taps() as f64);
        let [x, upstream] = [&case.dims, &dims].map(|dims| array(rng, dims, dtype));
        let [xs, gs] = [&x, &upstream].map(floats);
        let (mut dx, mut y, apart) = (vec![0.0; xs.len()], vec![0.0; gs.len()], case.channel_stride());
        case.each_tap(&dims, |element, channel, _, first| {
            y[element] += xs[first + channel * apart] / taps;
            dx[first + channel * apart] += gs[element] / taps;
        });
        assert_close(&case.window.means(&x).unwrap(), &scalars(y), 16.0);
        assert_close(&case.window.means_gradient(&upstream, &case.dims).unwrap(), &scalars(dx), 16.0);
    });
}

#[test]
fn the_first_maximum_takes_the_gradient() {
    for_cases(150, |rng| {
        let Some((case, dims)) = pooling(rng) else { return };
        let (dtype, rarity, is_bleak) = (dtype_in(rng, &DType::ALL), pick(rng, &[3, 1000]), rng.u8(..4) == 0);
        let x = array_in(layout(rng, &case.dims, true), dtype, || match is_bleak && rng.u8(..20) > 0 {
            true => Reduce::Max.identity(dtype),
            false => awkward_value(rng, dtype, rarity),
        });
        let (xs, apart) = (read(&x), case.channel_stride());
        let mut chosen: Vec<Option<(usize, usize)>> = vec![None; dims.iter().product()];
        case.each_tap(&dims, |element, channel, tap, first| {
            let at = first + channel * apart;
            let beats = |(_, best): (usize, usize)| match (xs[at], xs[best]) {
                (Scalar::Float(a), Scalar::Float(b)) => a > b || (a.is_nan() && !b.is_nan()),
                (a, b) => i64::from_scalar(a) > i64::from_scalar(b),
            };
            if chosen[element].is_none_or(beats) {
                chosen[element] = Some((tap, at));
            }
        });
        let (places, at): (Vec<_>, Vec<_>) = chosen.into_iter().map(Option::unwrap).unzip();
        let expected: Vec<_> = at.iter().map(|&at| xs[at]).collect();
        assert_close(&case.window.maxima(&x).unwrap(), &expected, 0.0);
        if dtype.is_float() {
            let [maxima, taps] = case.window.maxima_with_taps(&x).unwrap();
            assert_close(&maxima, &expected, 0.0);
            assert_eq!(floats(&taps), Vec::from_iter(places.into_iter().map(|tap| tap as f64)));
            let upstream = array_in(layout(rng, &dims, true), dtype, || awkward_value(rng, dtype, 100));
            let mut dx = vec![0.0; xs.len()];
            at.iter().zip(floats(&upstream)).for_each(|(&at, share)| dx[at] += share);
            assert_close(
                &case.window.maxima_gradient(&upstream, &taps, &case.dims).unwrap(),
                &scalars(dx),
                0.0,
            );
        }
    });
}

/// Long rows that are slices are pooled where they lie.
#[test]
fn pooling_along_rows_matches_plain_loops() {
    for_cases(40, |rng| {
        let along = [2, 3, 2].map(|longest| {
            let size = rng.usize(1..6);
            Sliding {
                size,
                stride: rng.usize(1..=longest),
                padding: [(); 2].map(|()| rng.usize(..=size / 2)),
                dilation: 1,
            }
        });
        let [items, rows, columns] = pick(rng, &[[3, 6, 90], [50, 5, 70], [1, 300, 70], [2, 5, 17_000]]);
        let (dims, dtype) = (vec![2, items, rows, columns + rng.usize(..9)], pick(rng, &FLOATS[..2]));
        let skipped = rng.usize(usize::from(items < 5)..3);
        let mut window = Window { axes: [1, 2, 3][skipped..].into(), along };
        window.along.rotate_left(skipped);
        let gaps = Layout::contiguous(&[2, items + rng.usize(..2), rows, dims[3] + rng.usize(..2)]).unwrap();
        let x = array_in(Layout::new(&dims, gaps.strides(), 0), dtype, || awkward_value(rng, dtype, 300));
        let case = Case { dims, window, channel: 0 };
        let (xs, dims, apart) = (floats(&x), case.result_dims(2), case.channel_stride());
        let [mut sums, mut maxima] = [0.0, f64::NEG_INFINITY].map(|start| vec![start; dims.iter().product()]);
        case.each_tap(&dims, |element, channel, _, first| {
            let x = xs[first + channel * apart];
            sums[element] += x;
            if x > maxima[element] || x.is_nan() {
                maxima[element] = x;
            }
        });
        let means = scalars(sums.into_iter().map(|sum| sum / case.taps() as f64));
        assert_close(&window.means(&x).unwrap(), &means, 0.0);
        assert_close(&window.maxima(&x).unwrap(), &scalars(maxima), 0.0);
    });
}

fn square(size: usize, stride: usize) -> Window {
    Window { axes: [2, 3].into(), along: [Sliding { size, stride, padding: [size / 2; 2], dilation: 1 }; 3] }
}

#[test]
fn windows_give_the_same_bits_on_any_number_of_threads() {
    for_cases(1, |rng| {
        let cases = [
            ([2, 40, 30, 30], 48, 1),
            ([1, 70, 9, 9], 300, 1),
            ([3, 24, 50, 50], 24, 24),
            ([1, 3, 200, 90], 2, 1),
        ];
        for ((dims, outputs, groups), stride) in cases.into_iter().flat_map(|case| [(case, 1), (case, 2)]) {
            let (window, weight_dims) = (square(3, stride), [outputs, dims[1] / groups, 3, 3]);
            let (x, weight) = (array(rng, &dims, DType::F32), array(rng, &weight_dims, DType::F32));
            let convolution = Convolution { window, channel: 1, groups };
            let results = |threads: usize| {
                set_threads(threads);
                let (y, [maxima, taps]) =
                    (convolution.run(&x, &weight, None).unwrap(), window.maxima_with_taps(&x).unwrap());
                let others = [
                    convolution.transposed(&y, &weight, None, &dims),
                    convolution.weight_gradient(&y, &x, &weight_dims),
                    window.means(&x),
                    window.means_gradient(&maxima, &dims),
                    window.maxima_gradient(&maxima, &taps, &dims),
                ];
                let all = others.map(Result::unwrap).into_iter().chain([y, maxima]);
                Vec::from_iter(all.map(|array| array.as_bytes().unwrap().to_vec()))
            };
            let expected = results(1);
            assert!(
                [2, 3, 7, 0].into_iter().all(|threads| results(threads) == expected),
                "{dims:?}, stride {stride}"
            );
        }
    });
}

#[test]
fn windows_refuse_operands_that_do_not_fit() {
    let zeros = |dims: &[usize]| Array::from_vec(dims, vec![0f32; dims.iter().product()]).unwrap();
    let (x, weight, window) = (zeros(&[1, 4, 5, 5]), zeros(&[6, 2, 3, 3]), square(3, 1));
    let convolution = Convolution { window, channel: 1, groups: 2 };
    assert_eq!(convolution.run(&x, &weight, None).unwrap().dims(), [1, 6, 5, 5]);
    for (channel, groups) in [(1, 0), (1, 1), (1, 4), (2, 2), (9, 2)] {
        assert!(Convolution { window, channel, groups }.run(&x, &weight, None).is_err());
    }
    assert!(convolution.run(&x, &zeros(&[6, 2, 3, 2]), None).is_err());
    assert!(convolution.run(&x, &weight, Some(&zeros(&[4]))).is_err());
    assert!(convolution.transposed(&x, &weight, None, x.dims()).is_err());
    assert!(convolution.weight_gradient(&x, &x, weight.dims()).is_err());
    assert!(window.means_gradient(&x, &[1, 4, 5, 6]).is_err());
    assert!(window.maxima_gradient(&x, &weight, x.dims()).is_err());
    for axes in [[2, 2], [2, 4]] {
        assert!(Window { axes: axes.into(), ..window }.maxima(&x).is_err());
    }
    assert!(!window.has_kernels(&zeros(&[0, 4, 5, 5])) && !square(3, 100).has_kernels(&x));
}
