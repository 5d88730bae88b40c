//! Attention.

use super::*;

records! {
    RECORDS:
    "attention" float (q: [A, B, D], k: [A, C, D], v: [A, C, L]) => tensor!(q.attention(k, v, D, C));
    "attention/one" float (q: [D, A], k: [C, A, D], v: [C, D, A]) => tensor!(q.attention(k, v, D, C));
    "causal_attention" float (q: [A, B, D], k: [A, B, D], v: [A, B, L]) => tensor!(q.causal_attention(k, v, D, B, B));
    "masked_attention" float (q: [A, B, D], k: [C, D], v: [C, L], mask: [B, C; bool]) =>
        tensor!(q.masked_attention(k, v, D, C, mask));
}
