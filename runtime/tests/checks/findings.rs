//! The audit's findings: each kind in several spellings, and the right programs that are most like them.

use shapewise::FindingKind::{self, *};
use shapewise::prelude::*;
use shapewise::{BinaryCrossEntropy, CrossEntropy};

axes! { B = 2, T = 3, S = 3, Class = 3, Top = 2, Token = 5, N, Half = 3, Piece = 2, Both = Class + Top }
axes! { H = 2, Dh = 3, D = H * Dh, ByTime = T * Class, ByClass = Class * T }
axes! { Env, Step, Flat = Env * Step, Rows = Env * T, Cache = H * Step }

/// Asserts that `f` gives one finding, on the line of this call, with all these words.
#[track_caller]
pub fn finds<R>(kind: FindingKind, words: &[&str], f: impl FnOnce() -> R) {
    let (report, here) = (audit(f).1, std::panic::Location::caller());
    let [finding] = report.findings() else { panic!("expected one finding:\n{report}") };
    assert_eq!((finding.kind(), finding.location().file()), (kind, here.file()), "{finding}");
    assert!((here.line()..here.line() + 10).contains(&finding.location().line()), "{finding}");
    assert!(
        words.iter().all(|word| finding.message().contains(word)),
        "not all of {words:?} are in: {finding}"
    );
}

#[track_caller]
pub fn is_clean<R>(f: impl FnOnce() -> R) {
    assert_eq!(audit(f).1.findings(), []);
}

fn logits() -> Tensor![B, Class] {
    tensor!([B, Class] = [[0.5, 2.0, -1.0], [3.0, 0.0, 1.0]])
}

fn labels() -> Tensor![B; i64] {
    tensor!([B; i64] = [0, 2])
}

#[test]
fn probabilities_are_followed_in_any_spelling() {
    fn generic<A: Axis, E: Float>(x: &Tensor![B, A; E]) -> Tensor![B, A; E] {
        x.softmax(A::AXIS)
    }
    type Scores = Tensor![B, Class];
    let spellings: [fn(&Scores) -> Scores; 16] = [
        |x| tensor!(x.softmax(Class) * (x > 0.0).cast::<f32>()),
        |x| recompute(x, |x| x.sigmoid()),
        |x| x.softmax(Class),
        |x| tensor!((x * 2.0).softmax(Class)),
        |x| x.sigmoid(),
        |x| tensor!((x + 1.0).sigmoid()),
        |x| tensor!(1.0 / (1.0 + (-x).exp())),
        |x| x.log_softmax(Class).exp(),
        |x| tensor!(x.exp() / x.exp().sum(Class)),
        |x| tensor!((x - x.logsumexp(Class)).exp()),
        |x| generic(&x.cast::<f16>()).cast::<f32>().detach().clone(),
        |x| x.sigmoid().rename(Class, T).reorder((T, B)).contiguous().rename(T, Class).reorder((B, Class)),
        |x| tensor!((x.sigmoid() + 1e-6).clamp(0.01, 0.99)),
        |x| tensor!(x.softmax(Class) / 0.7),
        |x| stack([x.sigmoid(), x.sigmoid()], Top).mean(Top),
        |x| nn::Dropout::new(0.5).forward(&x.softmax(Class), Mode::train(&mut seeded(0))),
    ];
    let (x, labels) = (logits().requires_grad(), labels());
    for spelling in spellings {
        finds(ProbabilitiesAsLogits, &["`cross_entropy`"], || spelling(&x).cross_entropy(&labels, Class));
    }
    let before = x.softmax(Class);
    finds(ProbabilitiesAsLogits, &["sum to 1 over [Class"], || before.cross_entropy(&labels, Class));
}

#[test]
fn probabilities_are_followed_where_their_values_do_not_tell() {
    type Scores = Tensor![B, Class];
    let spellings: [fn(&Scores) -> Scores; 9] = [
        |x| tensor!(x.exp() / x.exp().sum(Class)),
        |x| {
            let weights = tensor!((x - x.max(Class)).exp() * (x > 0.0).cast::<f32>());
            tensor!(weights / (weights.sum(Class) + 1e-9))
        },
        |x| tensor!((x - x.logsumexp(Class)).exp()),
        |x| tensor!((x - x.exp().sum(Class).ln()).exp()),
        |x| tensor!(x.softmax(Class) + (x > 1.0).if_else(-1e9, 0.0)),
        |x| x.sigmoid().unstack(B).into_iter().collect(),
        |x| batches(&x.sigmoid(), B, N::of(2)).shuffled(&mut seeded(0)).next().unwrap().rename(N, B),
        |x| {
            let mut buffer = x.zeros_like();
            (0..2).for_each(|at| buffer.view_mut().select(B, at).assign(&x.select(B, at).sigmoid()));
            buffer
        },
        |x| {
            let mut total = zeros((B, Class));
            total += x.sigmoid();
            total
        },
    ];
    for spelling in spellings {
        finds(ProbabilitiesAsLogits, &[], || spelling(&logits()).bce_with_logits(&ones((B, Class))));
    }
    let x = logits();
    is_clean(|| tensor!((x - x.logsumexp(Class)).cross_entropy(labels(), Class)));
    is_clean(|| tensor!((x.exp() / x.exp().sum(Class)).ln().softmax(Class)));
}

#[test]
fn each_operation_that_takes_logits_notices() {
    let (x, target) = (logits(), ones((B, Class)));
    let words = &["probabilities from `softmax` (findings.rs:"];
    finds(ProbabilitiesAsLogits, words, || x.softmax(Class).softmax(Class));
    finds(ProbabilitiesAsLogits, words, || x.softmax(B).log_softmax(Class));
    finds(ProbabilitiesAsLogits, words, || x.softmax(Class).cross_entropy_each(&labels(), Class));
    for settings in [CrossEntropy::new().ignore(2), CrossEntropy::new().smoothing(0.1)] {
        finds(ProbabilitiesAsLogits, words, || {
            x.softmax(Class).cross_entropy_with(&labels(), Class, settings)
        });
        is_clean(|| x.cross_entropy_with(&labels(), Class, settings));
    }
    let p = || x.softmax(Class);
    finds(ProbabilitiesAsLogits, words, || p().cross_entropy_each_with(&p(), Class, CrossEntropy::new()));
    finds(ProbabilitiesAsLogits, words, || p().kl_div(&p(), Class));
    finds(ProbabilitiesAsLogits, &["for its target"], || p().ln().kl_div(&p().ln(), Class));
    is_clean(|| {
        x.log_softmax(Class).kl_div(&p(), Class) + x.cross_entropy_with(&p(), Class, CrossEntropy::new())
    });
    finds(ProbabilitiesAsLogits, &["`sigmoid`"], || {
        x.sigmoid().bce_with_logits_with(&target, BinaryCrossEntropy::new())
    });
    finds(ProbabilitiesAsLogits, words, || x.softmax(Class).categorical(Class, &mut seeded(0)));
    finds(ProbabilitiesAsLogits, words, || x.softmax(Class).top_k(Class, Top).0.softmax(Top));
    finds(ProbabilitiesAsLogits, &["`sigmoid`"], || x.sigmoid().bce_with_logits(&target));
    finds(ProbabilitiesAsLogits, &["`sigmoid`"], || {
        tensor!((1.0 - x.sigmoid()).bce_with_logits_each(target))
    });
    finds(ProbabilitiesAsLogits, &["`sigmoid`"], || tensor!((x.sigmoid().sigmoid() * 2.0).sum(B)));
}

#[test]
fn logits_that_come_from_probabilities_are_right() {
    let (x, labels) = (logits(), labels());
    is_clean(|| x.log_softmax(Class).cross_entropy(&labels, Class));
    is_clean(|| tensor!((x.softmax(Class) + 1e-9).ln().cross_entropy(labels, Class)));
    is_clean(|| tensor!((30.0 * (x / 7.5).sigmoid()).cross_entropy(labels, Class)));
    is_clean(|| tensor!((x * x.sigmoid()).softmax(Class)));
    is_clean(|| tensor!(x.softmax(Class).dot(arange([Class, T]), Class).softmax(T)));
    is_clean(|| x.bce_with_logits(&x.sigmoid()));
    is_clean(|| x.log_softmax(B).log_softmax(Class));
    is_clean(|| (labels.one_hot(Class).softmax(Class), full((B, Class), 1.0 / 3.0).softmax(Class)));
    is_clean(|| {
        let mut reused = x.sigmoid();
        reused.assign(&x);
        reused.softmax(Class)
    });
    let mut reused = audit(|| x.sigmoid()).0;
    reused.assign(&x);
    is_clean(|| reused.softmax(Class));
}

#[test]
fn positions_are_followed_from_each_source_to_each_use() {
    let (x, values) = (logits(), arange((B, T)));
    type Source = fn(&Tensor![B, Class]) -> Tensor![B; i64];
    let sources: [Source; 9] = [
        |x| {
            let mut buffer = labels().zeros_like();
            buffer.view_mut().select(B, 1).assign(&x.select(B, 1).argmax(Class));
            buffer
        },
        |x| x.argmax(Class),
        |x| tensor!((x * 2.0).argmin(Class)),
        |x| x.argsort(Class).select(Class, 0),
        |x| x.argsort_descending(Class).flip(Class).select(Class, 0).clone(),
        |x| x.top_k(Class, Top).1.select(Top, 1),
        |x| x.categorical(Class, &mut seeded(0)).cast::<i32>().cast::<i64>().detach(),
        |x| tensor!((x.sum(Class) > 2.0).if_else(x.argmax(Class), 0).clamp(0, 2)),
        |_| randperm(Class, &mut seeded(0)).select(Class, 0).expand(B),
    ];
    let words = &["positions on `T`", "positions on `Class`", "rename"];
    for source in sources {
        finds(PositionsOnAnotherAxis, words, || tensor!(values.take(T, source(&x))));
        finds(PositionsOnAnotherAxis, words, || -> Tensor![B] { values.take(T, &source(&x)) });
        finds(PositionsOnAnotherAxis, words, || values.scatter_add(T, &source(&x), &ones(B)));
        finds(PositionsOnAnotherAxis, words, || source(&x).one_hot(T));
        finds(PositionsOnAnotherAxis, words, || values.cross_entropy(&source(&x), T));
        is_clean(|| tensor!(x.take(Class, source(&x))));
    }
    finds(PositionsOnAnotherAxis, words, || tensor!(values.take(T, (x.sum(B) > 1.0).nonzero(Class, N))));
    finds(PositionsOnAnotherAxis, &["`Top`"], || x.top_k(Class, Top).0.argmax(Top).one_hot(Class));
    let grid = arange((T, Class));
    finds(PositionsOnAnotherAxis, &["`T * Class`"], || grid.argmax((T, Class)).one_hot(ByClass));
    is_clean(|| grid.argmax((T, Class)).one_hot(ByTime));
}

#[test]
fn positions_may_pass_to_an_axis_that_corresponds() {
    let (x, scores) = (arange((B, T)), logits());
    is_clean(|| tensor!(x.take(T, x.rename(T, S).argmax(S))));
    is_clean(|| tensor!(x.take(T, x.twin(T).argmax(Twin<T>))));
    is_clean(|| scores.argmax(Class).one_hot(T).rename(T, Class));
    is_clean(|| tensor!(x.take(T, x.slice_as(T, ..2, Piece).argmax(Piece))));
    finds(PositionsOnAnotherAxis, &[], || tensor!(x.take(T, x.slice_as(T, 1.., Piece).argmax(Piece))));
    is_clean(|| {
        let (best, classes) = scores.top_k(Class, Top);
        tensor!(classes.take(Top, best.categorical(Top, &mut seeded(0))).one_hot(Class))
    });
    is_clean(|| tensor!(scores.join(ones([B, Top]), [Class, Top], Both).take(Both, scores.argmax(Class))));
    is_clean(|| tensor!(arange(Token).take(Token, scores.argsort(Class).argsort(Class))));
    is_clean(|| tensor!(arange(Token).take(Token, scores.argmax(Class) + 2)));
    is_clean(|| nn::Embedding::new(Token, D, &mut seeded(0)).forward(&scores.argmax(Class)));
    let of_classes = nn::Embedding::new(Class, D, &mut seeded(0));
    finds(PositionsOnAnotherAxis, &["`Embedding`"], || of_classes.forward(&scores.argmax(B)));
}

#[test]
fn a_write_to_a_tensor_that_is_then_dropped_is_found() {
    let (x, layer) = (logits(), nn::Linear::new(Class, T, &mut seeded(0)));
    finds(UnreadWrite, &["`fill`", "view_mut"], || x.select(B, 0).fill(0.0));
    finds(UnreadWrite, &["`assign`"], || x.clone().view_mut().select(B, 0).assign(&ones(Class)));
    finds(UnreadWrite, &["`fill`"], || x.flip(B).fill(0.0));
    finds(UnreadWrite, &["`fill`"], || no_grad(|| layer.weight().fill(0.0)));
    finds(UnreadWrite, &["`fill`"], || x.unstack(B).iter_mut().for_each(|row| row.fill(1.0)));
    finds(UnreadWrite, &["`fill`"], || {
        let mut copy = x.clone();
        copy.fill(0.0);
        (copy.len(B), copy.axis(B), copy.zeros_like())
    });
    finds(UnreadWrite, &["`+=`"], || {
        let mut row = x.select(B, 0);
        tensor!(row += 1.0);
        x.sum(B)
    });
    finds(UnreadWrite, &["`*=`"], || {
        let mut row = x.clone().requires_grad().select(B, 0);
        row *= 2.0;
    });
}

#[test]
fn any_use_of_a_write_counts() {
    let written = || {
        let mut x = logits();
        x.view_mut().select(B, 0).fill(1.0);
        x
    };
    is_clean(written);
    is_clean(|| written().diagram());
    is_clean(|| written().as_slice().map(<[f32]>::len));
    is_clean(|| written().into_vec());
    is_clean(|| written().to_string());
    is_clean(|| written().clone().detach().select(B, 0).to_vec());
    is_clean(|| tensor!(1.0 + written()));
    is_clean(|| stack([logits(), written()], Top));
    is_clean(|| tensor!(logits().dot(written(), [B, Class])));
    is_clean(|| logits().mse(&written()));
    is_clean(|| written().requires_grad().sum_all().backward());
    is_clean(|| jvp(|x| x.exp(), &logits(), &written()));
    is_clean(|| {
        std::thread::scope(|scope| {
            let x = written();
            scope.spawn(move || x.sum(B)).join().unwrap()
        })
    });
    let mut outside = logits();
    is_clean(|| outside.fill(0.0));
    is_clean(|| {
        let (mut state, mut seen) = (logits(), Vec::new());
        for _ in 0..3 {
            seen.push(state.sum_all().item());
            state += 1.0;
        }
        seen
    });
    is_clean(|| {
        let mut total = logits().requires_grad().sum_all();
        total += 1.0;
        total.backward()
    });
}

#[test]
fn a_cut_must_keep_to_the_parts_of_a_product() {
    let flat = |envs, steps| arange((Env::of(envs), Step::of(steps))).merge((Env, Step), Flat);
    let (rows, cache, heads) = (arange(Rows::of(6)), arange(Cache::of(6)), arange(D));
    finds(CutAcrossParts, &["`Flat = Env * Step`", "1..6 of [Env=2, Step=3]"], || {
        flat(2, 3).slice(Flat, 1..)
    });
    finds(CutAcrossParts, &["`slice`", "`split`"], || rows.slice(Rows, ..4));
    finds(CutAcrossParts, &["`slice`"], || cache.slice(Cache, ..3));
    finds(CutAcrossParts, &["`slice_as`"], || heads.slice_as(D, 1..4, Half));
    finds(CutAcrossParts, &["`slice_as`"], || heads.slice_as(D, ..2, Piece));
    finds(CutAcrossParts, &["`concat`"], || flat(2, 3).concat(&flat(2, 1), Flat));
    finds(CutAcrossParts, &["`concat`"], || concat([&cache, &cache], Cache));
    finds(CutAcrossParts, &["`pad`"], || rows.pad(Rows, 1, 2, 0.0));
    finds(CutAcrossParts, &["later split as [Env=2, Step=6]"], || {
        flat(2, 3).concat(&flat(2, 3), Flat).split(Flat, (Env::of(2), Step))
    });
    let earlier = flat(2, 4);
    finds(CutAcrossParts, &["later split"], || earlier.slice(Flat, ..6).split(Flat, (Env::of(2), Step)));
    finds(CutAcrossParts, &["later split"], || {
        earlier.concat(&arange(Flat::of(2)), Flat).split(Flat, (Env::of(2), Step))
    });

    is_clean(|| earlier.slice(Flat, 4..).split(Flat, (Env, Step::of(4))));
    is_clean(|| flat(3, 2).slice(Flat, 2..).split(Flat, (Env, Step::of(2))));
    is_clean(|| flat(2, 3).concat(&flat(1, 3), Flat).split(Flat, (Env, Step::of(3))));
    is_clean(|| (rows.slice(Rows, 3..), rows.concat(&rows, Rows), rows.pad(Rows, 3, 0, 0.0)));
    is_clean(|| {
        (heads.slice_as(D, 3.., Half), cache.slice(Cache, ..), flat(2, 3).rename(Flat, N).slice(N, 1..))
    });
}

#[test]
fn batches_may_cut_across_parts_unless_they_are_split() {
    let flat = || arange((Env::of(4), Step::of(5))).merge((Env, Step), Flat);
    let ranges = [0..8, 8..16, 16..20];
    is_clean(|| flat().slice(Flat, 8..16));
    is_clean(|| (flat().slice_as(Flat, ..16, N), flat().slice_as(Flat, 16.., N)));
    is_clean(|| [0, 2, 4].map(|start| arange(D).slice_as(D, start..start + 2, Piece)));
    is_clean(|| {
        concat(ranges.clone().map(|range| flat().slice(Flat, range).exp()), Flat)
            .split(Flat, (Env::of(4), Step))
    });
    is_clean(|| {
        let (x, mut y) = (flat(), flat());
        for range in ranges.clone() {
            y.view_mut().slice(Flat, range.clone()).assign(&x.slice(Flat, range));
        }
        y.split(Flat, (Env::of(4), Step))
    });
    finds(CutAcrossParts, &["0..8 of [Env=4, Step=5], which is later split as [Env=4, Step=2]"], || {
        flat().slice(Flat, ..8).split(Flat, (Env::of(4), Step))
    });
    finds(CutAcrossParts, &["later split"], || {
        let pieces = ranges.clone().map(|range| flat().slice(Flat, range));
        pieces[2].split(Flat, (Env::of(4), Step))
    });
    let shifted = audit(|| flat().slice(Flat, 1..) - flat().slice(Flat, ..19)).1;
    assert_eq!(Vec::from_iter(shifted.findings().iter().map(|it| it.kind())), [CutAcrossParts; 2]);
}

#[test]
fn cholesky_wants_a_symmetric_matrix() {
    let factor = |m: &Tensor![B, T, S]| m.cholesky(T, S);
    let root = randn((B, T, Class), &mut seeded(0));
    let mut m = tensor!(root.dot(root.rename(T, S), Class) + eye([T, S]));
    is_clean(|| (factor(&m), m.cast::<bf16>().cholesky(S, T)));
    tensor!(m.view_mut().select(B, 1).select(T, 0).select(S, 2) += 0.5);
    finds(AsymmetricMatrix, &["[T=2, S=0]", "m.swap(T, S)"], || m.cholesky(T, S).unwrap());
    finds(AsymmetricMatrix, &[], || (-&m).cholesky(T, S).unwrap_err());
    is_clean(|| factor(&tensor!((m + m.swap(T, S)) / 2.0)));
}

#[test]
fn findings_are_listed_once_in_order_and_reach_an_outer_audit() {
    let x = logits();
    let ((_, inner), outer) = audit(|| {
        x.select(B, 0).fill(0.0);
        audit(|| [1, 2, 3].map(|_| x.softmax(Class).softmax(Class)))
    });
    let kinds = |report: &shapewise::Audit| Vec::from_iter(report.findings().iter().map(|it| it.kind()));
    assert_eq!(kinds(&inner), [ProbabilitiesAsLogits]);
    assert_eq!(kinds(&outer), [UnreadWrite, ProbabilitiesAsLogits]);
    assert!(outer.to_string().ends_with(&outer.findings()[1].to_string()));
}

#[test]
fn a_panic_ends_only_the_audit_that_it_leaves() {
    let x = logits();
    let failing = || {
        crate::fails(&["index 9"], || drop(audit(|| x.sigmoid().sigmoid().select(B, 9))));
    };
    failing();
    let report = audit(|| x.softmax(Class)).1;
    assert_eq!((report.steps().len(), report.findings()), (1, &[][..]));
    let outer = audit(|| {
        failing();
        x.select(B, 0).fill(0.0);
    });
    let kinds = Vec::from_iter(outer.1.findings().iter().map(|it| it.kind()));
    assert_eq!(kinds, [ProbabilitiesAsLogits, UnreadWrite]);
}

#[test]
fn the_audit_changes_neither_sharing_nor_the_size_of_a_tensor() {
    assert!(audit(|| logits().softmax(Class).try_view_mut().is_ok()).0);
    assert_eq!(size_of::<Tensor![B]>(), 3 * size_of::<usize>());
}
