//! Windows that the table's sizes do not reach. The CPU's kernels leave huge windows and strides to views.

use shapewise::prelude::*;

axes! { C, Out, T, K }

fn values(len: usize) -> Vec<f64> {
    (0..len).map(|at| (at * 37 % 101) as f64).collect()
}

#[test]
fn a_convolution_may_take_long_strides() {
    for stride in [4000, 5000] {
        let (xs, len) = (values(2 * (2 * stride + 1)), 2 * stride + 1);
        let x = Tensor::from_vec((T::of(len), C::of(2)), xs.clone()).unwrap().requires_grad();
        let settings = RunTimeConv::new().stride(stride).padding(1);
        let layer = nn::Conv1d::new(C::of(2), Out::of(1), T, 2, settings, &mut seeded(0)).cast::<f64>();
        let [weight, bias] = [0, 1].map(|at| layer.parameters()[at].clone());
        let ws = weight.get::<(Out, C, K), f64>().unwrap().to_vec();
        let (mut ys, mut dx) = (bias.get::<(Out,), f64>().unwrap().to_vec().repeat(3), vec![0.0; xs.len()]);
        for (window, channel, tap) in (0..12).map(|at| (at / 4, at / 2 % 2, at % 2)) {
            let Some(at) = (window * stride + tap).checked_sub(1) else { continue };
            ys[window] += xs[2 * at + channel] * ws[2 * channel + tap];
            dx[2 * at + channel] += ws[2 * channel + tap];
        }
        let y: Tensor![T, Out; f64] = layer.forward(&x);
        assert_close!(y.select(Out, 0), Tensor::from_vec(T::of(3), ys).unwrap());
        let grads = y.sum_all().backward();
        assert_eq!(grads.of(&x).to_vec(), dx);
        assert_eq!(bias.flat_gradient::<f64>(&grads).unwrap().to_vec(), [3.0]);
    }
}

#[test]
fn a_convolution_hides_what_meets_only_zero_gradients() {
    let x = tensor!([C, T] = [[1.0, 2.0, 3.0, f32::NAN]]).requires_grad();
    let weight = tensor!([Out, C, K] = [[[5.0, 7.0]], [[f32::INFINITY, 1.0]]]).requires_grad();
    let y: Tensor![Out, T] = x.conv(&weight, (C, T), RunTimeConv::new());
    let grads = y.select(Out, 0).slice(T, ..2).sum(T).backward();
    assert_eq!(grads.of(&x).to_vec(), [5.0, 12.0, 7.0, 0.0]);
    assert_eq!(grads.of(&weight).to_vec(), [3.0, 5.0, 0.0, 0.0]);
}

#[test]
fn each_window_gives_its_gradient_back() {
    for (len, size, step) in
        [(40, 7, 3), (40, 6, 3), (40, 3, 5), (40, 4, 4), (12, 9, 2), (9, 9, 1), (40, 5, 1)]
    {
        let x = zeros((C::of(2), T::of(len))).cast::<f64>().requires_grad();
        let windows = x.windows(T, step, T, K::of(size));
        let (count, shares) = (windows.len(T), values(windows.element_count()));
        let mut dx = vec![0.0; 2 * len];
        for (at, share) in shares.iter().enumerate() {
            dx[at / size / count * len + at / size % count * step + at % size] += share;
        }
        let shares = Tensor::from_vec((C::of(2), T::of(count), K::of(size)), shares).unwrap();
        assert_eq!(
            (windows * shares).sum_all().backward().of(&x).to_vec(),
            dx,
            "{size} every {step} of {len}"
        );
    }
}

#[test]
fn pooling_may_take_huge_windows_or_the_whole_axis() {
    for (size, windows) in [(4096, 2), (8192, 2), (8192, 1), (8, 1)] {
        let xs = values(size * windows);
        let x = Tensor::from_vec(T::of(xs.len()), xs.clone()).unwrap().requires_grad();
        let means = x.avg_pool(T, RunTimePool::size(size));
        assert_eq!(
            means.to_vec(),
            Vec::from_iter(xs.chunks(size).map(|all| all.iter().sum::<f64>() / size as f64))
        );
        assert_eq!(means.sum(T).backward().of(&x).to_vec(), vec![1.0 / size as f64; xs.len()]);

        let (mut greatest, mut dx) = (Vec::new(), vec![0.0; xs.len()]);
        for (all, shares) in xs.chunks(size).zip(dx.chunks_mut(size)) {
            greatest.push(all.iter().copied().fold(0.0, f64::max));
            shares[all.iter().position(|x| Some(x) == greatest.last()).unwrap()] = 1.0;
        }
        let maxima = x.max_pool(T, RunTimePool::size(size));
        assert_eq!(maxima.to_vec(), greatest);
        assert_eq!(maxima.sum(T).backward().of(&x).to_vec(), dx);
    }
}
