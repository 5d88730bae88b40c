//! Convolution and pooling.

use super::*;

records! {
    RECORDS:
    "conv" float (x: [A, D, H, W], w: [O, D, K, L]) => tensor!(x.conv(w, [D, H, W], Conv::new().padding::<1>()));
    "conv/1d" float (x: [A, Five, D], w: [D, Twin<D>, Three]) =>
        x.conv(&w, (D, Five), Conv::new().padding::<2>().dilation::<2>());
    "conv/depthwise" float (x: [A, D, H, W], w: [O, Unit, K, L]) =>
        x.conv(&w, (D, H, W), RunTimeConv::new().padding(w.len(K) / 2).groups(x.len(D)));
    "conv_as" float (x: [C, H, W], w: [O, D, K, L]) => {
        let settings = RunTimeConv::new().stride([2, 1]).padding([1, 0]).dilation([1, 2]).groups(2);
        x.conv_as(&w, (C, H, W), settings, (Three, N))
    };
    "conv_as/1d" float (x: [D, Five], w: [O, D, Two]) => x.conv_as(&w, (D, Five), Conv::new().stride::<2>(), Two);
    "max_pool" any (x: [A, H, W]) => x.max_pool((H, W), Pool::size::<3>().stride::<2>().padding::<1>());
    "max_pool/1d" any (x: [A, H]) => x.max_pool(H, RunTimePool::size(3).stride(2).padding(1));
    "max_pool_as" any (x: [A, Three, W]) => x.max_pool_as((Three, W), Pool::size::<2>().stride::<1>(), (Two, N));
    "avg_pool" float (x: [A, H, W]) => x.avg_pool((H, W), Pool::size::<3>().stride::<2>().padding::<1>());
    "avg_pool/1d" float (x: [A, H]) => x.avg_pool(H, Pool::size::<2>());
    "avg_pool_as" float (x: [A, H, W]) => x.avg_pool_as((H, W), RunTimePool::size([1, 2]), (Three, Two));
}
