//! Views.

use super::*;

records! {
    RECORDS:
    "reorder" any (x: [A, B, D]) => x.reorder((B, D, A));
    "select" any (x: [A, B]) => x.select(B, 1);
    "slice" any (x: [A, C]) => x.slice(C, 1..3);
    "slice_as" any (x: [A, C]) => x.slice_as(C, 1.., Three);
    "step_by" any (x: [A, H]) => x.step_by(H, 2);
    "step_by_as" any (x: [A, H]) => x.step_by_as(H, 3, N);
    "expand" any (x: [A, B]) => x.expand(Two);
    "rename" any (x: [A, B]) => x.rename(A, N);
    "twin" any (x: [A, B]) => x.twin(A);
    "swap" any (x: [A, B, D]) => x.swap(A, D);
    "unsqueeze" any (x: [A, B]) => x.unsqueeze(Unit);
    "squeeze" any (x: [A, B]) => x.slice_as(B, ..1, Unit).squeeze(Unit);
    "split" any (x: [A, Pairs]) => x.split(Pairs, (Two, N));
    "merge" any (x: [A, B, D]) => x.merge((D, A), Merged);
    "try_merge" any (x: [A, B]) => x.contiguous().try_merge((A, B), Flat).unwrap();
    "part" any (x: [A, Five]) => x.part(Five, Three);
    "unstack" any (x: [A, B]) => x.unstack(B).swap_remove(2);
    "windows" any (x: [A, H]) => x.windows(H, 1, N, Three);
    "diagonal" any (x: [B, A, K]) => x.diagonal(B, K);
    "contiguous" any (x: [A, B]) => x.contiguous();
    "to" any (x: [A, B]) => x.to(&Cpu).to(&*DEVICE);
    "pin_memory" any (x: [A, B]) => x.pin_memory(&*DEVICE).to(&*DEVICE);
    "detach" any (x: [A, B]) => x.detach();
}
