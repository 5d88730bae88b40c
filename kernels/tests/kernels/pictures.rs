//! Resizing, grid sampling and group norm, at sizes that reach their blocks, tiles and threads.

use shapewise_kernels::plan::{Filter, Interpolation, Stretch};
use shapewise_kernels::*;

use crate::support::*;

const FILTERS: [Filter; 4] = [Filter::Nearest, Filter::NearestExact, Filter::Linear, Filter::Cubic];

/// Multiplies one axis of row-major values by the matrix of a resize, or by its transpose.
fn resized_along(values: &[f64], dims: &[usize], axis: usize, len: usize, task: Resize) -> Vec<f64> {
    let (old, inner) = (dims[axis], dims[axis + 1..].iter().product::<usize>());
    let (from, to) = if task.transposed { (len, old) } else { (old, len) };
    let mut out = vec![0.0; values.len() / old * len];
    for (position, taps) in (Stretch { by: task.by, from, to }).taps(0..to, false).unwrap().rows().enumerate()
    {
        for tap in taps {
            let (read, written) =
                if task.transposed { (position, tap.source) } else { (tap.source, position) };
            for (out, values) in out.chunks_mut(len * inner).zip(values.chunks(old * inner)) {
                (0..inner).for_each(|at| out[written * inner + at] += tap.weight * values[read * inner + at]);
            }
        }
    }
    out
}

fn check_resize(rng: &mut Rng, old: &[usize], new: &[usize]) {
    let filter = pick(rng, &FILTERS);
    let [align_corners, antialias] = [(); 2].map(|()| filter.taps() > 1 && rng.bool());
    let task = Resize { by: Interpolation { filter, align_corners, antialias }, transposed: rng.bool() };
    let picks = filter.taps() == 1 && !task.transposed;
    let dtype = dtype_in(rng, if picks { &DType::ALL } else { &FLOATS });
    let x = array(rng, old, dtype);
    let (mut values, mut dims) = (floats(&x), old.to_vec());
    for axis in (0..old.len()).filter(|&axis| old[axis] != new[axis]) {
        values = resized_along(&values, &dims, axis, new[axis], task);
        dims[axis] = new[axis];
    }
    let found = task.run(&x, new).unwrap();
    if picks {
        return assert_eq!(floats(&found), values);
    }
    let terms = old.iter().zip(new).map(|(old, new)| old.div_ceil(*new) as f64).product::<f64>();
    assert_close(&found, &scalars(values), 4.0 * terms.sqrt());
}

#[test]
fn resizes_and_their_transposes() {
    for_cases(60, |rng| {
        let old = Vec::from_iter(dims(rng, 1..=5, 3000).into_iter().map(|len| len.max(1)));
        let mut new = old.clone();
        for _ in 0..rng.usize(1..=3) {
            let axis = rng.usize(..old.len());
            new[axis] = rng.usize(1..=2 * old[axis] + 1);
        }
        check_resize(rng, &old, &new);
    });
}

#[test]
fn resizes_of_several_blocks() {
    let cases: [[&[usize]; 2]; 5] = [
        [&[2, 70, 150], &[2, 150, 260]],
        [&[100, 130, 3], &[45, 140, 3]],
        [&[5, 5000], &[5, 9001]],
        [&[9, 30, 40], &[21, 50, 45]],
        [&[300, 7, 9], &[300, 12, 11]],
    ];
    for_cases(3, |rng| {
        let [mut old, mut new] = pick(rng, &cases);
        if rng.bool() {
            (old, new) = (new, old);
        }
        check_resize(rng, old, new);
    });
}

/// The pixels that a coordinate reads along an axis, with their weights.
fn neighbours(task: Sampling, len: usize, coordinate: f64) -> Vec<(usize, f64)> {
    let (size, margin) = (len as f64, if task.align_corners { 0.0 } else { 0.5 });
    let position = (coordinate + 1.0) / 2.0 * (size - 1.0 + 2.0 * margin) - margin;
    let weight = |distance: f64| match task.filter {
        Filter::Linear => (1.0 - distance).max(0.0),
        Filter::Cubic if distance < 1.0 => (1.25 * distance - 2.25) * distance * distance + 1.0,
        Filter::Cubic => -0.75 * (distance - 1.0) * (distance - 2.0).min(0.0).powi(2),
        _ => f64::from(distance < 0.5),
    };
    let pixel = |mut at: f64| {
        while task.outside == Outside::Reflection && len > 1 && !(0.0..size).contains(&at) {
            at = if at < 0.0 { -2.0 * margin - at } else { 2.0 * (size - 1.0 + margin) - at };
        }
        (task.outside != Outside::Zeros || (0.0..size).contains(&at))
            .then(|| at.clamp(0.0, size - 1.0) as usize)
    };
    let near = (-1..3).map(|step| position.floor() + f64::from(step));
    near.filter_map(|at| Some((pixel(at)?, weight((position - at).abs()))))
        .filter(|tap| tap.1 != 0.0)
        .collect()
}

/// The derivatives of those weights. Between kinks each is a cubic at most, for which this difference is exact.
fn slopes(task: Sampling, len: usize, coordinate: f64) -> Vec<(usize, f64)> {
    let mut sums = vec![0.0; len];
    for (step, share) in [(-2.0, 1.0), (-1.0, -8.0), (1.0, 8.0), (2.0, -1.0)] {
        neighbours(task, len, coordinate + step / 4096.0)
            .into_iter()
            .for_each(|tap| sums[tap.0] += share * tap.1);
    }
    sums.into_iter().map(|sum| sum * 4096.0 / 12.0).enumerate().filter(|tap| tap.1 != 0.0).collect()
}

/// The pixels that a point reads, with their weights, or the derivatives of those by one coordinate.
fn taps_of(task: Sampling, space: &[usize], point: &[f64], by: Option<usize>) -> Vec<(usize, f64)> {
    space.iter().enumerate().fold(vec![(0, 1.0)], |taps, (axis, &len)| {
        let line = if by == Some(axis) { slopes } else { neighbours }(task, len, point[axis]);
        taps.iter()
            .flat_map(|&(at, weight)| line.iter().map(move |tap| (at * len + tap.0, weight * tap.1)))
            .collect()
    })
}

#[test]
fn sampling_and_its_gradients() {
    for_cases(24, |rng| {
        let outside = pick(rng, &[Outside::Zeros, Outside::Border, Outside::Reflection]);
        let task = Sampling {
            filter: pick(rng, &FILTERS[1..]),
            outside,
            align_corners: rng.bool(),
            channels_last: rng.bool(),
        };
        let space = Vec::from_iter((0..rng.usize(1..=3)).map(|_| rng.usize(1..9)));
        let (batch, channels, points) =
            (rng.usize(1..3), pick(rng, &[1, 2, 3, 4, 7, 16, 35]), pick(rng, &[1, 9, 320 / space.len()]));
        let (dtype, pixels) = (dtype_in(rng, &FLOATS), space.iter().product::<usize>());
        let (x, upstream) = (
            array(rng, &[&[batch, channels], &space[..]].concat(), dtype),
            array(rng, &[batch, channels, points], dtype),
        );
        // Odd multiples of 1/64 are exact in every type, and on no kink.
        let places = layout(rng, &[batch, points, space.len()], true);
        let grid = array_in(places, dtype, || Scalar::Float(f64::from(2 * rng.i32(-50..50) + 1) / 64.0));

        // All the points may meet on one pixel with equal terms, whose roundings add up in any plain loop.
        let rounded = |sum: f64| if dtype == DType::F64 { sum } else { f64::from(sum as f32) };
        let (values, shares) = (floats(&x), floats(&upstream));
        let (mut samples, mut by_pixel, mut by_point) =
            (vec![0.0; shares.len()], vec![0.0; values.len()], Vec::new());
        for (at, point) in floats(&grid).chunks(space.len()).enumerate() {
            let planes = at / points * channels..(at / points + 1) * channels;
            let terms = |by| {
                let (taps, planes) = (taps_of(task, &space, point, by), planes.clone());
                taps.into_iter().flat_map(move |(pixel, weight)| {
                    planes
                        .clone()
                        .map(move |plane| (plane * points + at % points, plane * pixels + pixel, weight))
                })
            };
            for (sample, pixel, weight) in terms(None) {
                samples[sample] += weight * values[pixel];
                by_pixel[pixel] = rounded(by_pixel[pixel] + rounded(weight * shares[sample]));
            }
            let term = |(sample, pixel, slope): (usize, usize, f64)| slope * values[pixel] * shares[sample];
            by_point.extend((0..space.len()).map(|axis| terms(Some(axis)).map(term).sum::<f64>()));
        }
        assert_close(&task.values(&x, &grid).unwrap(), &scalars(samples), 4.0);
        assert_close(&task.picture_gradient(&x, &grid, &upstream).unwrap(), &scalars(by_pixel), 40.0);
        assert_close(&task.grid_gradient(&x, &grid, &upstream).unwrap(), &scalars(by_point), 400.0);
    });
}

#[test]
fn group_norm_and_its_gradients() {
    for_cases(20, |rng| {
        let task = Groups { count: rng.usize(1..5), eps: 0.1, channels_last: rng.bool() };
        let (samples, members, dtype) = (rng.usize(1..3), pick(rng, &[1, 2, 3, 19]), dtype_in(rng, &FLOATS));
        let (channels, positions) =
            (task.count * members, pick(rng, &[1, 1, 6, 49, 131, 640, 2311]).min(6000 / members));
        let mut dims = vec![if positions == 1 { 50 * samples } else { samples }, positions];
        dims.insert(task.channel(), channels);
        // A large offset would spoil plain sums of squares.
        let offset = if dtype.size() > 2 { pick(rng, &[0.0, 1e4]) } else { 0.0 };
        let x =
            array_in(Layout::contiguous(&dims).unwrap(), dtype, || Scalar::Float(offset + 4.0 * rng.f64()));
        let [upstream, gain, bias] =
            [&dims[..], &[channels], &[channels]].map(|dims| array(rng, dims, dtype));

        let first = |x: &Array| axes_last(x, &[3 - task.channel()]);
        let (len, gains, biases) = (members * positions, floats(&gain), floats(&bias));
        let (mut y, mut by_x, mut by_gain, mut by_bias) =
            (vec![], vec![], vec![0.0; channels], vec![0.0; channels]);
        for (run, (x, shares)) in
            floats(&first(&x)).chunks(len).zip(floats(&first(&upstream)).chunks(len)).enumerate()
        {
            let mean = |term: &dyn Fn(usize) -> f64| (0..len).map(term).sum::<f64>() / len as f64;
            let centre = mean(&|at| x[at] - x[0]);
            let scale = (mean(&|at| (x[at] - x[0] - centre).powi(2)) + task.eps).sqrt().recip();
            let channel = |at: usize| run % task.count * members + at / positions;
            let (unit, scaled) =
                (|at: usize| (x[at] - x[0] - centre) * scale, |at: usize| shares[at] * gains[channel(at)]);
            let (level, along) = (mean(&scaled), mean(&|at| scaled(at) * unit(at)));
            for (at, share) in shares.iter().enumerate() {
                y.push(unit(at) * gains[channel(at)] + biases[channel(at)]);
                by_x.push((scaled(at) - level - along * unit(at)) * scale);
                by_gain[channel(at)] += share * unit(at);
                by_bias[channel(at)] += share;
            }
        }
        let [found, statistics] = task.normalize(&x, &gain, Some(&bias)).unwrap().unwrap();
        let [share, gain_share, bias_share] = task.gradients(&x, &gain, &statistics, &upstream).unwrap();
        // The mean is kept as one `f64`, which is rounded as the elements of that type are.
        let scale = if dtype == DType::F64 { 10.0 + offset } else { 10.0 };
        assert_close(&first(&found), &scalars(y), scale);
        assert_close(&first(&share), &scalars(by_x), scale);
        assert_close(&gain_share, &scalars(by_gain), scale * (positions as f64).sqrt());
        assert_close(&bias_share, &scalars(by_bias), scale * (positions as f64).sqrt());
    });
}
