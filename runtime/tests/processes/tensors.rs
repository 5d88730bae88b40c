//! Making, cutting and gathering sharded tensors, and what the operation table does not reach: two groups at once, other
//! element types, and products of axes.

use crate::*;
use shapewise::processes::{Group, World};
use shapewise::{CrossEntropy, DType};

#[test]
fn parts_are_consecutive_and_differ_by_one_at_most() {
    let device = device();
    for len in [0, 1, 2, 5, 12] {
        let ids = device.index(Shard::<B>::of(len));
        let (rank, size) = (World.rank(), World.size());
        let start = (0..rank).map(|earlier| (len + size - 1 - earlier) / size).sum::<usize>() as i64;
        let own = Vec::from_iter(start..start + ((len + size - 1 - rank) / size) as i64);
        assert_eq!((ids.local_part(Shard::<B>).to_vec(), ids.sizes()), (own.clone(), &[own.len()][..]));
        assert_eq!(device.index(B::of(len)).shard(B).local_part(Shard::<B>).to_vec(), own);
        assert_eq!(ids.all_gather(Shard::<B>).to_vec(), Vec::from_iter(0..len as i64));
        assert_eq!((ids.len(Shard::<B>), ids.element_count(), ids.is_empty()), (len, len, len == 0));
        assert!(
            ids.check_sizes(Shard::<B>::of(len)).is_ok() && ids.check_sizes(Shard::<B>::of(len + 1)).is_err()
        );
    }
}

#[test]
fn parts_of_any_sizes_have_one_mean() {
    let (device, size) = (device(), World.size());
    let x = device.full(B::of(2 * World.rank() + 1), World.rank() as f32).as_shard(B, World);
    let total: usize = (0..size).map(|rank| rank * (2 * rank + 1)).sum();
    assert_close!(x.mean(Shard::<B>), device.full((), total as f32 / (size * size) as f32));
    let like = device.index(x.axis(Shard::<B>)).cast::<f32>();
    assert_eq!((like + x).sum_all().item(), (size * size * (size * size - 1) / 2 + total) as f32);
}

fn mean_by_hand<N: Axis>(x: &Tensor![N, D]) -> Tensor![D] {
    tensor!(x.sum(N) / x.len(N) as f32)
}

#[test]
fn generic_code_counts_the_whole_axis() {
    let x = device().randn((B::of(5), D), &mut seeded(0));
    assert_close!(mean_by_hand(&x.shard(B)), x.mean(B));
}

fn summary<N: Axis, M: Axis>(
    x: &Tensor![N, T, M],
    w: &Tensor![M, D],
    labels: &Tensor![N, T; i64],
) -> Tensor![] {
    tensor! {
        let mixed = x.softmax([N, M]).dot(w, M).standardize([T, N], 1e-3);
        let loss = x.cross_entropy_with(labels, M, CrossEntropy::new().smoothing(0.1).ignore(1));
        let spread = x.var([M, N], 1).sum(T) + x.max([N, M]).sum(T) + x.logsumexp(M).mean_all() + w.norm(M).sum(D);
        mixed.tanh().square().mean_all() + loss + spread + x.take(M, labels).sum_all() + x.prod([N, M]).sum(T)
    }
}

#[test]
fn two_axes_are_sharded_at_once() {
    let (device, rng) = (device(), &mut seeded(0));
    for (rows, columns) in [(5, 7), (1, 2), (3, 2)] {
        let x = device.randn((B::of(rows), T::of(2), F::of(columns)), rng).requires_grad();
        let w = device.randn((F::of(columns), D), rng).requires_grad();
        let labels = device.randint((B::of(rows), T::of(2)), 0..columns as i64, rng);
        let labels = tensor!((labels.index(T) > 0).expand(labels.axis(B)).if_else(labels, 0)).reorder((B, T));
        let want = summary(&x, &w, &labels);
        let parts = x.shard_across(B, Outer).shard_across(F, Inner);
        let got = summary(&parts, &w.shard_across(F, Inner), &labels.shard_across(B, Outer));
        assert_close!(got, want, rtol = 1e-4);
        let (got, want) = (got.backward(), want.backward());
        assert_close!(got.of(&x), want.of(&x), rtol = 1e-3, atol = 1e-4);
        assert_close!(got.of(&w), want.of(&w), rtol = 1e-3, atol = 1e-4);
        assert_eq!(tensor!(parts.argmax([Hidden, Batch])).to_vec(), x.argmax((F, B)).to_vec());
        assert_eq!(tensor!(parts.all_gather(Hidden).all_gather(Batch)).to_vec(), x.to_vec());
    }
}

#[test]
fn random_tensors_are_drawn_by_position() {
    let device = device();
    let (mut whole, mut parts) = (seeded(3), seeded(3));
    let want = device.randn((T::of(2), B::of(5), F::of(3)), &mut whole);
    let got = device.randn((T::of(2), Batch::of(5), Hidden::of(3)), &mut parts);
    assert_eq!(tensor!(got.all_gather(Batch).all_gather(Hidden)).to_vec(), want.to_vec());
    let (got, want) = (got.reorder((Hidden::AXIS, T, Batch::AXIS)), want.reorder((F, T, B)));
    let (got, want) = (got.rand_like(&mut parts), want.rand_like(&mut whole));
    assert_eq!(tensor!(got.all_gather(Batch).all_gather(Hidden)).to_vec(), want.to_vec());
    let sampler = nn::Sampler::new().top_k(2);
    let (got, want) = (sampler.sample(&got, T, &mut parts), sampler.sample(&want, T, &mut whole));
    assert_eq!((tensor!(got.all_gather(Batch).all_gather(Hidden)).to_vec(), parts), (want.to_vec(), whole));
}

#[test]
fn every_element_type_crosses() {
    fn check<E: Element>(x: &Tensor![B, D; i64]) {
        let (x, ids) = (x.cast::<E>(), x.device().index(T::of(3)) * 2);
        let parts = x.shard(B);
        assert_eq!(parts.all_gather(Shard::<B>).to_vec(), x.to_vec());
        assert_eq!(parts.max(Shard::<B>).to_vec(), x.max(B).to_vec());
        assert_eq!(parts.argmin(Shard::<B>).to_vec(), x.argmin(B).to_vec());
        assert_eq!(tensor!(parts.take(Shard<B>, ids)).to_vec(), tensor!(x.take(B, ids)).to_vec());
    }
    let x = device().randint((B::of(5), D), 0..4, &mut seeded(0));
    for check in [check::<f16>, check::<bf16>, check::<f64>, check::<i32>, check::<u8>, check::<bool>] {
        check(&x);
    }
    // Each process's own sum would overflow.
    let large = device().full(Shard::<B>::of(8), 60000.0).cast::<f16>();
    assert_eq!(large.mean(Shard::<B>).item(), f16::from_f32(60000.0));
    let (x, w) =
        (device().randn((T::of(4), F::of(9)), &mut seeded(1)), device().randn((F::of(9), D), &mut seeded(2)));
    let got = autocast(DType::BF16, || tensor!(x.shard(F).dot(w.shard(F), Shard<F>)));
    assert_close!(got, autocast(DType::BF16, || tensor!(x.dot(w, F))));
}

#[test]
fn nan_and_infinity_reach_every_process() {
    let x = tensor!([B] = [1.0, f32::NEG_INFINITY, 2.0, f32::NAN, 3.0]).to(&device());
    let (parts, tame) = (x.shard(B), x.slice(B, ..3));
    assert!(parts.max(Shard::<B>).item().is_nan() && parts.min(Shard::<B>).item().is_nan());
    assert_eq!(parts.argmax(Shard::<B>).item(), 3);
    assert_close!(tensor!(tame.shard(B).softmax(Shard<B>).all_gather(Shard<B>)), tame.softmax(B));
    assert_close!(
        tensor!((tame.exp() * 1e30).shard(B).std(Shard<B>, 1)),
        tensor!((tame.exp() * 1e30).std(B, 1))
    );
}

#[test]
fn a_product_is_cut_between_its_rows() {
    axes! { Heads = 3, Dh = 2, Width = Heads * Dh, Flat = B * T, Own = Shard<B> * T }
    let x = device().arange((B::of(3), Width));
    let heads = tensor!(x.shard(Width).split(Shard<Width>, [Shard<Heads>, Dh]));
    assert_eq!(tensor!(heads.sum([B, Dh]).all_gather(Shard<Heads>)).to_vec(), [39.0, 51.0, 63.0]);
    assert_eq!(
        tensor!(heads.merge([Shard<Heads>, Dh], Shard<Width>).all_gather(Shard<Width>)).to_vec(),
        x.to_vec()
    );

    let x = device().arange((Shard::<B>::of(5), T::of(3)));
    let flat = tensor!(x.merge([Shard<B>, T], Shard<Flat>));
    assert_eq!(tensor!(flat.index(Shard<Flat>).cast::<f32>() - flat).abs().sum_all().item(), 0.0);
    assert_close!(tensor!(flat.split(Shard<Flat>, [Shard<B>, T::of(3)])), x);
    assert_eq!(tensor!(x.merge([Shard<B>, T], Own).mean(Own)).item(), 7.0);
}

#[test]
fn a_bad_matrix_is_an_error_on_every_process() {
    let all = tensor!([B, T, H] = [[[1.0]], [[2.0]], [[0.0]], [[4.0]], [[0.0]]]).to(&device());
    let error = all.shard(B).inverse(T, H).unwrap_err().to_string();
    assert!(error.contains("the matrix at Shard<B>=2 is singular"), "{error}");
}

#[test]
fn what_needs_the_whole_axis_is_refused_by_name() {
    fn sorted<N: Axis>(x: &Tensor![N, D]) -> Tensor![N, D] {
        tensor!(x.sort(N))
    }
    let x = device().zeros((Shard::<B>::of(4), D));
    assert_panics("`sort`: it needs all of `B`, but [Shard<B>=", || sorted(&x));
    assert_panics("`to_vec`: it needs all of `B`", || x.to_vec());
    assert_panics("`iter`: it needs all of `B`", || x.iter().count());
    assert_panics("`rename`: it needs all of `B`", || x.rename(Shard::<B>, T));
    assert_panics("`jacobian`: it needs all of `B`", || jacobian(|x| x.sum_all(), &x));
    assert_panics("`assert_causal`: it needs all of `B`", || assert_causal(|x| x.relu(), &x, D));
    assert_panics(
        "`Shard<D>` and `Shard<B>` are sharded across the same",
        || tensor!(device().zeros(Shard::<D>).take(Shard<D>, x.index(Shard<B>))),
    );
    assert_panics("`D` is declared with size 6", || device().zeros(Shard::<D>).local_part(Shard::<D>));
    assert_panics("`D` is declared with size 6", || device().zeros(D).as_shard(D, World));
    assert!(x.as_slice().is_none());
}

#[test]
fn the_grid_is_arranged_once() {
    device();
    assert_eq!(World.rank(), Outer.rank() * Inner.size() + Inner.rank());
    for inner in [0, World.size() + 1] {
        assert!(processes::arrange(inner).unwrap_err().to_string().contains("do not divide into groups of"));
    }
    if World.size() > 1 {
        let other = if Inner.size() == 1 { World.size() } else { 1 };
        assert!(processes::arrange(other).unwrap_err().to_string().contains("already in groups of"));
    }
}

#[test]
fn every_process_sees_a_difference_in_one_part() {
    let x = device().arange(Batch::of(5));
    assert_panics("1 of 5 elements differ", || assert_close!(x, x.clamp(0.0, 3.0)));
}

#[test]
fn a_check_of_sizes_speaks_of_whole_axes() {
    let [x, y] = [7, 8].map(|len| device().ones(Batch::of(len)));
    let message = x.check_against(&y).unwrap_err().to_string();
    assert!(message.contains("has size 7 in [Shard<B, Outer>=7], but 8"), "{message}");
}

#[test]
fn a_diagram_shows_the_own_part_with_no_message() {
    let rows = device().index(Batch::of(7));
    let (x, own) = (rows.cast::<f32>(), rows.local_part(Batch::default()).to_vec());
    let before = processes::traffic();
    let pictures = [x.diagram(), x.diagram_with(&rows), x.storage_diagram()];
    // Alone, other tests run beside this one.
    assert!(Outer.size() == 1 || processes::traffic() == before);
    for svg in pictures.map(|picture| picture.to_string()) {
        assert_eq!(svg.matches("<title>Shard").count(), own.len());
        assert!(own.iter().enumerate().all(|(at, row)| svg.contains(&format!("={at}: {row}.0"))), "{svg}");
    }
}
