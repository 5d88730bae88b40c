//! Functions that are generic over axes, shapes, element types and devices.

use shapewise::prelude::*;

axes! { B, T, S, H = 2, Dh = 3, D = H * Dh, Both = H + Dh }

#[test]
fn a_generic_parameter_wins_over_a_declared_axis() {
    fn row_sums<B: Axis, D: Axis>(x: &Tensor![B, D]) -> Tensor![B] {
        tensor!((x + zeros((x.axis(B), D::of(x.len(D))))).sum(D))
    }
    assert_eq!(row_sums(&arange((D, B::of(2)))).to_vec(), [1.0, 5.0, 9.0, 13.0, 17.0, 21.0]);
}

#[test]
fn generic_axes_are_values_inside_and_outside_the_macro() {
    fn both<KV: Axis, Width: FixedAxis>(x: &Tensor![KV, Width]) -> (Tensor![Width], Tensor![KV]) {
        (tensor!(x.sum(KV) + ones(Width)), x.sum(Width::AXIS))
    }
    let (columns, rows) = both(&arange((B::of(2), H)));
    assert_eq!((columns.to_vec(), rows.to_vec()), (vec![3.0, 5.0], vec![1.0, 5.0]));
}

#[test]
fn twins_and_run_time_names_need_no_bound() {
    fn symmetric<N: Axis>(m: &Tensor![N, Twin<N>]) -> Tensor![N, Twin<N>] {
        tensor!(m + m.swap(N, Twin::<N>))
    }
    fn apply<N: Axis>(m: &Tensor![N, Twin<N>], v: &Tensor![N]) -> Tensor![S] {
        tensor!(m.dot(v, N).rename(Twin::<N>, N).rename(N, S))
    }
    let m = symmetric(&arange((H, Twin::<H>)));
    assert_eq!(apply(&m, &tensor!([H] = [1.0, 10.0])).to_vec(), [30.0, 63.0]);
}

#[test]
fn facts_about_sizes_are_short_bounds() {
    fn heads<W: Axis + Splits<(P, Q)>, P: Axis, Q: Axis>(x: &Tensor![W]) -> Tensor![Q] {
        tensor!(x.split(W, [P, Q]).sum(P))
    }
    fn glue<W: Axis + Joins<(P, Q)>, P: Axis, Q: Axis>(p: &Tensor![P], q: &Tensor![Q]) -> Tensor![W] {
        tensor!(p.join(q, [P, Q], W))
    }
    fn piece<W: Axis + Joins<(P, Q)>, P: Axis, Q: Axis>(w: &Tensor![W]) -> Tensor![Q] {
        tensor!(w.part(W, Q))
    }
    fn doubled<L: Axis + Resizable, U: Axis + Squeezable>(x: &Tensor![L, U]) -> Tensor![L] {
        tensor!(x.concat(x, L).squeeze(U))
    }
    fn renamed<P: Axis + SameSize<Q>, Q: Axis>(x: &Tensor![P]) -> Tensor![Twin<P>, Q] {
        tensor!(x.rename(P, Q).expand(Twin::<P>::of(x.len(P))) + x.rename(P, Twin::<P>))
    }
    axes! { Unit = 1 }
    assert_eq!(heads::<D, H, Dh>(&arange(D)).to_vec(), [3.0, 5.0, 7.0]);
    assert_eq!(piece::<Both, H, Dh>(&glue(&ones(H), &arange(Dh))).to_vec(), [0.0, 1.0, 2.0]);
    assert_eq!(doubled(&arange((T::of(2), Unit))).to_vec(), [0.0, 1.0, 0.0, 1.0]);
    assert_eq!(renamed::<H, T>(&arange(H)).to_vec(), [0.0, 1.0, 1.0, 2.0]);
}

#[test]
fn a_whole_shape_meets_itself_and_scalars() {
    fn update<X: Shape, E: Float, P: Placement>(x: &mut Tensor<X, E, P>, y: &Tensor<X, E, P>, rate: E) {
        tensor! {
            let step = (y > x).if_else(y.maximum(0.0) * rate, 0.0) - y.mean_all();
            x.assign(y * 2.0);
            *x -= step;
        }
        assert_close!(x.clone() + y - y, *x);
    }
    let mut x = ones(Dh).cast::<f64>().to(&Cpu);
    update(&mut x, &arange(Dh).cast().to(&Cpu), 0.5);
    assert_eq!(x.to_vec(), [1.0, 3.0, 4.0]);
}

#[test]
fn lift_serves_every_rank_and_layout() {
    fn heads_last<N: Axis>(x: &Tensor![N, Dh, H]) -> Tensor![H, N] {
        tensor!([H, N] = x.sum(Dh))
    }
    let x = arange((H, B::of(2), Dh, T::of(2)));
    let lifted: Tensor![B, T, H] = tensor!(x.lift([Dh, H], heads_last));
    assert_close!(lifted, x.sum(Dh));
    let nested: Tensor![H, B, T] = tensor!(x.lift(Dh, |rows| rows.lift(Dh, |again| again.max(Dh))));
    assert_close!(nested, x.select(Dh, 2));
    assert_eq!(zeros((B::of(0), T::of(4), Dh, H)).lift((Dh, H), heads_last).sizes(), [0, 4, 2]);
}

#[test]
fn the_twin_of_a_fixed_axis_is_fixed() {
    fn identity<N: FixedAxis>() -> Tensor![N, Twin<N>] {
        tensor!(eye([N, Twin<N>]) * Twin::<N>::LEN as f32)
    }
    assert_eq!(identity::<H>().to_vec(), [2.0, 0.0, 0.0, 2.0]);
}

#[test]
fn one_bound_on_sizes_serves_both_ways_and_twins() {
    fn there_and_back<P: Axis + SameSize<Q>, Q: Axis>(m: &Tensor![P, Twin<P>]) -> Tensor![P] {
        tensor!(m.rename(P, Q).rename(Twin<P>, Twin<Q>).sum(Twin<Q>).rename(Q, P))
    }
    axes! { Next = H }
    assert_eq!(there_and_back::<H, Next>(&arange((H, Twin::<H>))).to_vec(), [1.0, 5.0]);
}

#[test]
fn a_generic_element_is_a_number() {
    fn scaled<E: Arithmetic>(x: &Tensor![T; E], factor: E) -> Tensor![T; E] {
        tensor!((x * factor).pad(T, 1, 0, factor))
    }
    fn count<E: Element>(x: &Tensor![T; E], wanted: E) -> i64 {
        tensor!((x == wanted).cast::<i64>().sum(T).item())
    }
    fn total<E: Float>(x: &Tensor![T; E]) -> f64 {
        x.sum(T).item().into()
    }
    assert_eq!(scaled(&index(T::of(3)), 5).to_vec(), [5, 0, 5, 10]);
    assert_eq!(count(&tensor!([T; u8] = [3, 4, 3]), 3), 2);
    assert!(total(&ones(T::of(3)).cast::<bf16>()).eq(&3.0));
}

#[test]
fn a_sized_axis_is_fixed_or_comes_with_its_size() {
    fn table<R: Axis, C: Axis>(rows: impl SizedAxis<R>, columns: impl SizedAxis<C>) -> Tensor![R, C] {
        tensor!(zeros([rows, columns]) + arange(columns) * rows.extent().len() as f32)
    }
    assert_eq!(table(H, T::of(2)).to_vec(), [0.0, 2.0, 0.0, 2.0]);
    assert_eq!(table(B::of(1), Twin::<H>).to_vec(), [0.0, 1.0]);
}

#[test]
fn an_axis_may_be_an_associated_type() {
    trait Config {
        type Time: Axis;
        type Width: Axis;
    }
    impl Config for () {
        type Time = T;
        type Width = H;
    }
    fn total<C: Config>(x: &Tensor![C::Time, C::Width]) -> f32 {
        tensor!(x.sum(C::Width).max(<C as Config>::Time).item())
    }
    assert_eq!(total::<()>(&arange((T::of(2), H))), 5.0);
}

#[test]
fn a_whole_shape_meets_a_scalar_outside_the_macro() {
    fn shares<X: Shape>(x: &Tensor<X>) -> Tensor<X> {
        x.maximum(x.mean_all()) / x.sum_all()
    }
    assert_eq!(shares(&arange(H)).to_vec(), [0.5, 1.0]);
}

#[test]
fn a_name_in_capitals_is_a_generic_axis_where_one_is_in_scope_and_a_constant_elsewhere() {
    axes! { Time = 2, Width = 2 }
    fn pool<SEQ, KV: Axis>(x: &Tensor![SEQ, KV]) -> Tensor![]
    where
        SEQ: Axis,
    {
        tensor!(x.mean(SEQ).max(KV))
    }
    fn total(x: &Tensor![Time, Width]) -> Tensor![] {
        const SEQ: (Time, Width) = (Time, Width);
        tensor!(x.sum(SEQ))
    }
    let x = arange((Time, Width));
    assert_eq!((pool(&x).item(), total(&x).item()), (2.0, 6.0));
}
