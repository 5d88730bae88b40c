//! Convolution and pooling.

use super::*;

records! {
    RECORDS:
    "conv" float (x: [A, D, H, W], w: [O, D, K, L]) => tensor!(x.conv(w, [D, H, W], Conv::new().padding::<1>()));
    "conv/1d" float (x: [A, Five, D], w: [D, Twin<D>, Three]) =>
        x.conv(&w, (D, Five), Conv::new().padding::<2>().dilation::<2>());
    "conv/depthwise" float (x: [A, D, H, W], w: [O, Unit, K, L]) =>
        x.conv(&w, (D, H, W), RunTimeConv::new().padding(w.len(K) / 2).groups(x.len(D)));
    "conv/3d" float (x: [A, D, B, H, W], w: [O, D, N, K, L]) => tensor!(x.conv(w, [D, B, H, W], Conv::new().padding::<1>()));
    "conv/uneven" float (x: [A, D, H, W], w: [O, D, K, L]) => x.conv(&w, (D, H, W), Conv::new().uneven_padding::<0, 1>());
    "conv/reflect" float (x: [A, D, H, W], w: [O, D, K, L]) =>
        x.conv(&w, (D, H, W), Conv::new().padding::<1>().border(Border::Reflect));
    "conv/circular" float (x: [A, D, H], w: [O, D, K]) =>
        x.conv(&w, (D, H), RunTimeConv::new().uneven_padding(2, 0).border(Border::Circular));
    "conv_as" float (x: [C, H, W], w: [O, D, K, L]) => {
        let settings = RunTimeConv::new().stride([2, 1]).padding([1, 0]).dilation([1, 2]).groups(2);
        x.conv_as(&w, (C, H, W), settings, (Three, N))
    };
    "conv_as/1d" float (x: [D, Five], w: [O, D, Two]) => x.conv_as(&w, (D, Five), Conv::new().stride::<2>(), Two);
    "conv_transpose" float (x: [A, D, H, W], w: [D, O, K, L]) =>
        tensor!(x.conv_transpose(w, [D, H, W], Conv::new().stride::<2>().padding::<1>().output_padding::<1>()));
    "conv_transpose/1d" float (x: [A, H, D], w: [Twin<D>, D, K]) =>
        x.conv_transpose(&w, (D, H), RunTimeConv::new().stride(2).dilation(3).uneven_padding(2, 1).output_padding(2));
    "conv_transpose/3d" float (x: [A, D, B, H, W], w: [D, O, N, K, L]) =>
        x.conv_transpose(&w, (D, B, H, W), RunTimeConv::new().stride([1, 2, 2]));
    "conv_transpose/depthwise" float (x: [A, D, H, W], w: [D, Unit, K, L]) =>
        x.conv_transpose(&w, (D, H, W), Conv::new().stride::<2>().padding::<1>().groups(x.len(D)));
    "conv_transpose_as" float (x: [C, Two, W], w: [C, D, Three, L]) =>
        tensor!(x.conv_transpose_as(w, [C, Two, W], Conv::new().stride::<2>().groups(2), [O, Five, N]));
    "max_pool" any (x: [A, H, W]) => x.max_pool((H, W), Pool::size::<3>().stride::<2>().padding::<1>());
    "max_pool/1d" any (x: [A, H]) => x.max_pool(H, RunTimePool::size(3).stride(2).padding(1));
    "max_pool/3d" any (x: [A, B, H, W]) => x.max_pool((B, H, W), RunTimePool::size([1, 2, 3]).stride([1, 2, 2]).padding([0, 1, 1]));
    "max_pool/ceil" any (x: [A, H, W]) => x.max_pool((H, W), Pool::size::<3>().stride::<2>().ceil_mode());
    "max_pool/dilated" any (x: [A, H, W]) =>
        x.max_pool((H, W), Pool::size::<2>().stride::<1>().padding::<1>().dilation::<2>());
    "max_pool_as" any (x: [A, Three, W]) => x.max_pool_as((Three, W), Pool::size::<2>().stride::<1>(), (Two, N));
    "avg_pool" float (x: [A, H, W]) => x.avg_pool((H, W), Pool::size::<3>().stride::<2>().padding::<1>());
    "avg_pool/1d" float (x: [A, H]) => x.avg_pool(H, Pool::size::<2>());
    "avg_pool/3d" float (x: [A, B, H, W]) => x.avg_pool((B, H, W), Pool::size::<3>().stride::<2>().padding::<1>());
    "avg_pool/ceil" float (x: [A, H, W]) => x.avg_pool((H, W), Pool::size::<3>().stride::<2>().padding::<1>().ceil_mode());
    "avg_pool/elements" float (x: [A, H, W]) =>
        x.avg_pool((H, W), RunTimePool::size(3).stride(1).padding(1).exclude_padding());
    "avg_pool_as" float (x: [A, H, W]) => x.avg_pool_as((H, W), RunTimePool::size([1, 2]), (Three, Two));
    "adaptive_avg_pool" float (x: [A, H, W]) => tensor!(x.adaptive_avg_pool([H, W], [Three, W::of(3)]));
    "adaptive_avg_pool/larger" float (x: [A, H]) => x.adaptive_avg_pool(H, H::of(x.len(H) * 3 / 2));
    "adaptive_avg_pool/3d" float (x: [A, B, H, W]) => x.adaptive_avg_pool((B, H, W), (Two, H::of(2), Three));
    "adaptive_avg_pool/one" float (x: [A, H, W]) => x.adaptive_avg_pool((H, W), (H::of(1), W::of(1)));
    "adaptive_max_pool" any (x: [A, H, W]) => tensor!(x.adaptive_max_pool([H, W], [Three, W::of(3)]));
    "adaptive_max_pool/larger" any (x: [A, H]) => x.adaptive_max_pool(H, H::of(x.len(H) * 3 / 2));
    "adaptive_max_pool/3d" any (x: [A, B, H, W]) => x.adaptive_max_pool((B, H, W), (Two, H::of(2), Three));
    "adaptive_max_pool/one" any (x: [A, H, W]) => x.adaptive_max_pool((H, W), (H::of(1), W::of(1)));
}
