//! Attention.

use super::*;

records! {
    RECORDS:
    "attention" float (q: [A, B, D], k: [A, C, D], v: [A, C, L]) => tensor!(q.attention(k, v, D, C));
    "attention/one" float (q: [D, A], k: [C, A, D], v: [C, D, A]) => tensor!(q.attention(k, v, D, C));
    "causal_attention" float (q: [A, B, D], k: [A, B, D], v: [A, B, L]) => tensor!(q.causal_attention(k, v, D, B, B));
    "masked_attention" float (q: [A, B, D], k: [C, D], v: [C, L], mask: [B, C; bool]) =>
        tensor!(q.masked_attention(k, v, D, C, mask));
    "attention_with" float (q: [A, B, D], k: [A, C, D], v: [A, C, L], mask: [A, C; bool]) =>
        tensor!(q.attention_with(k, v, D, B, C, Attend::new().causal().visible(&mask).scale(0.25)));
    "attention_with/bias" float (q: [A, B, D], k: [A, C, D], v: [A, C, L], bias: [B, C]) =>
        tensor!(q.attention_with(k, v, D, B, C, Attend::new().bias(&bias)));
    "attention_with/window" float (q: [A, B, D], k: [A, B, D], v: [A, B, L]) =>
        tensor!(q.attention_with(k, v, D, B, B, Attend::new().causal().window(k.len(B) / 4 + 1).soft_cap(2.0)));
    "rotary" float (x: [A, B, C], positions: [B; i64]) => tensor!(x.rotary(C, positions, RotarySettings::new()));
    "rotary/interleaved" float (x: [A, B, C], positions: [B, A; i64]) =>
        tensor!(x.rotary(C, positions, RotarySettings::new().base(100.0).interleaved()));
    "rotary/prefix" float (x: [A, H, B], positions: [B; i64]) =>
        tensor!(x.rotary(H, positions, RotarySettings::new().features(x.len(H) / 4 * 2)));
}
