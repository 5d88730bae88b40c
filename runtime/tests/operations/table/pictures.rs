//! Resizing, grid sampling and group norm.

use super::*;

/// An axis of `x`, at `times / over` of its size.
macro_rules! scaled {
    ($x:ident: $($axis:ident * $times:literal / $over:literal),*) => {
        ($($axis::of($x.len($axis) * $times / $over),)*)
    };
}

records! {
    RECORDS:
    "resize" any (x: [A, D, H, W]) => x.resize((H, W), scaled!(x: H * 4 / 2, W * 4 / 2), ResizeBy::nearest());
    "resize/exact" any (x: [A, H, W, D]) => x.resize((H, W), scaled!(x: H * 3 / 4, W * 3 / 2), ResizeBy::nearest_exact());
    "resize/linear" float (x: [A, D, H, W]) =>
        tensor!(x.resize([H, W], [K::of(2 * x.len(H)), L::of(2 * x.len(W))], ResizeBy::linear()));
    "resize/corners" float (x: [A, H, W, D]) =>
        x.resize((W, H), scaled!(x: W * 4 / 2, H * 3 / 2), ResizeBy::linear().align_corners());
    "resize/cubic" float (x: [A, D, H, W]) => x.resize((H, W), scaled!(x: H * 3 / 4, W * 3 / 2), ResizeBy::cubic());
    "resize/antialias" float (x: [A, D, H, W]) =>
        x.resize((H, W), scaled!(x: H * 2 / 5, W * 3 / 4), ResizeBy::linear().antialias());
    "resize/cubic_antialias" float (x: [A, H, W, D]) =>
        x.resize((H, W), scaled!(x: H * 2 / 5, W * 5 / 4), ResizeBy::cubic().antialias());
    "resize/1d" float (x: [A, D, H]) => x.resize(H, H::of(2 * x.len(H)), ResizeBy::linear());
    "resize/3d" float (x: [A, D, H, W]) =>
        x.resize((D, H, W), scaled!(x: D * 3 / 2, H * 2 / 3, W * 3 / 2), ResizeBy::linear());

    "grid_sample" float (x: [A, D, H, W], grid: [A, K, L, Two]) =>
        tensor!(x.grid_sample(grid, Two, [W, H], [K, L], SampleBy::linear()));
    "grid_sample/border" float (x: [A, H, W, D], grid: [A, H, W, Two]) =>
        x.grid_sample(&grid, Two, (H, W), (H, W), SampleBy::linear().border(Border::Repeat).align_corners());
    "grid_sample/nearest" float (x: [A, D, H, W], grid: [A, K, L, Two]) =>
        x.grid_sample(&grid, Two, (W, H), (K, L), SampleBy::nearest().border(Border::Reflect));
    "grid_sample/cubic" float (x: [A, D, H, W], grid: [A, K, L, Two]) =>
        x.grid_sample(&grid, Two, (W, H), (K, L), SampleBy::cubic());
    "grid_sample/3d" float (x: [A, D, H, W], grid: [N, Three]) =>
        x.grid_sample(&grid, Three, (W, H, D), N, SampleBy::linear().border(Border::Reflect).align_corners());

    "group_norm" float (x: [A, C, H, W], gain: [C], bias: [C]) =>
        tensor!(x.group_norm([C, H, W], (x.len(C) / 2).min(32), gain, bias, 1e-5));
    "group_norm/channels_last" float (x: [A, H, W, C], gain: [C], bias: [C]) =>
        x.group_norm((C, W, H), (x.len(C) / 2).min(32), &gain, &bias, 1e-5);
    "group_norm/vectors" float (x: [A, C], gain: [C], bias: [C]) => x.group_norm(C, (x.len(C) / 4).min(32), &gain, &bias, 1e-5);
}
