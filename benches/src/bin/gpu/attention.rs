//! Attention, forward and with its gradients. Sizes are in the order batch, heads, queries, keys, depth.

use shapewise::prelude::*;

use crate::case::{Cases, Kind, Result, Step, backward_from, step};
use crate::inputs::{Batch, Column, Head, Inputs, Real, Row};

axes! { Key }

#[derive(Clone, Copy)]
enum Mask {
    None,
    Causal,
    /// Each sequence of the batch is shorter than the one before, down to about half of the keys.
    Padding,
}

const GPT2: [usize; 5] = [8, 12, 1024, 1024, 64];

pub fn add(cases: &mut Cases) {
    both_ways::<bf16>(cases, Mask::Causal, GPT2);
    both_ways::<bf16>(cases, Mask::None, GPT2);
    both_ways::<bf16>(cases, Mask::Causal, [2, 16, 4096, 4096, 128]);
    both_ways::<f16>(cases, Mask::Causal, GPT2);
    both_ways::<f32>(cases, Mask::Causal, GPT2);
    both_ways::<bf16>(cases, Mask::Padding, GPT2);
    both_ways::<bf16>(cases, Mask::Causal, [8, 12, 1000, 1000, 64]);
    both_ways::<bf16>(cases, Mask::None, [8, 12, 1, 1024, 64]);
}

fn both_ways<E: Real>(cases: &mut Cases, mask: Mask, sizes: [usize; 5]) {
    let operations = match mask {
        Mask::None => ["attn", "attn+grad"],
        Mask::Causal => ["attn_causal", "attn_causal+grad"],
        Mask::Padding => ["attn_padded", "attn_padded+grad"],
    };
    for (operation, backward) in operations.into_iter().zip([false, true]) {
        let prepare = move |inputs: &mut Inputs, sizes| prepare::<E>(inputs, sizes, mask, backward);
        cases.add::<E, _>(Kind::Attention, operation, sizes, prepare);
    }
}

fn prepare<E: Real>(inputs: &mut Inputs, sizes: [usize; 5], mask: Mask, backward: bool) -> Result<Step> {
    let [batch, heads, queries, keys, depth] = sizes;
    let [mut q, gradient] = [(); 2].map(|()| inputs.heads::<E>([batch, heads, queries, depth]));
    let [mut k, mut v] = [(); 2].map(|()| inputs.heads::<E>([batch, heads, keys, depth]).rename(Row, Key));
    if backward {
        (q, k, v) = (q.requires_grad(), k.requires_grad(), v.requires_grad());
    }
    let within = |sequence| (0..keys).map(move |key| key < keys - sequence * keys / (2 * batch));
    let visible = Tensor::from_vec((Batch::of(batch), Key::of(keys)), (0..batch).flat_map(within).collect())?;
    let visible: Tensor![Batch, Key; bool] = visible.to(&inputs.shared.device);
    let forward = move || -> Tensor![Batch, Head, Row, Column; E] {
        match mask {
            Mask::None => tensor!(q.attention(k, v, Column, Key)),
            Mask::Causal => tensor!(q.causal_attention(k, v, Column, Row, Key)),
            Mask::Padding => tensor!(q.masked_attention(k, v, Column, Key, visible)),
        }
    };
    if backward { step(move || backward_from(&forward(), &gradient)) } else { step(forward) }
}
