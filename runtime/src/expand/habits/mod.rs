//! Messages for PyTorch's and NumPy's spellings. No trait here has an impl, so using one is always an error.
//!
//! Each has a parameter for the call's result, which stays unknown, so that no second error follows.

pub mod methods;
mod misuse;
mod operators;
pub mod settings;
pub mod yielding;

/// The subject of every habit's bound.
pub struct Tensors;

macro_rules! habits {
    ($($name:ident: $message:literal, $label:literal, $note:literal, $entry:literal;)*) => {$(
        #[diagnostic::on_unimplemented(message = $message, label = $label, note = $note, note = $entry)]
        pub trait $name<Out> {
            fn never() -> Out;
        }
    )*};
}

habits! {
    Reshape:
        "there is no `reshape`, `view` or `flatten`: name the axes, with `split` and `merge`",
        "a list of sizes does not say which elements go where",
        "declare `D = H * Dh`, then write `tensor!(x.split(D, [H, Dh]))` or `tensor!(x.merge([H, Dh], D))`",
        "error index: reshape";
    Transpose:
        "there is no `transpose` or `permute`: state the order of the axes, as in `tensor!([T, B] = x)`",
        "`dot` and the other operations find axes by name, so order rarely matters",
        "outside `tensor!` write `x.reorder((T, B))`; to exchange the meaning of two axes, `x.swap(A, C)`",
        "error index: reshape";
    Matmul:
        "there is no `matmul`: a product names its axis with `dot`",
        "which axis is summed over?",
        "write `tensor!(x.dot(w, D))`, where both operands have `D`, in any position",
        "error index: pytorch-spelling";
    MaskedFill:
        "there is no `masked_fill`: choose with `if_else`",
        "the mask comes first here",
        "write `tensor!(mask.if_else(f32::NEG_INFINITY, x))`; to change `x` itself, `x.fill_where(&mask, 0.0)`",
        "error index: pytorch-spelling";
    Gather:
        "there is no `gather` or `index_select`: look positions up with `take`",
        "the axis goes by name",
        "write `tensor!(x.take(Class, ids))`; axes that `x` and `ids` share are matched",
        "error index: pytorch-spelling";
    Narrow:
        "there is no `narrow` or `chunk`: take a piece with `slice`, `slice_as` or `part`",
        "the axis goes by name",
        "write `x.slice(T, 2..5)`; for equal pieces, `split` the axis and `select` one",
        "error index: pytorch-spelling";
    Size:
        "there is no `size` or `shape`: ask for an axis by name, with `len`",
        "which axis?",
        "write `x.len(B)`; `x.sizes()` lists all sizes, and `x.describe()` prints them with their names",
        "error index: pytorch-spelling";
    Convert:
        "element types are converted with `cast`",
        "this is PyTorch's or NumPy's spelling",
        "write `x.cast::<f32>()`",
        "error index: pytorch-spelling";
    Repeat:
        "there is no `repeat` or `broadcast_to`: add the axis by name, with `expand`",
        "operands line up by name without this",
        "write `x.expand(H)`, or `x.expand(y.axis(B))` for a run-time axis",
        "error index: pytorch-spelling";
    Log:
        "the natural logarithm is `ln`, as for Rust's floats",
        "this is PyTorch's or NumPy's spelling",
        "write `x.ln()`, or `x.ln_1p()` for `log1p`",
        "error index: pytorch-spelling";
    Pow:
        "there is no `powi` or `powf`: every power is `pow`",
        "the exponent may be a number or a tensor",
        "write `x.pow(3.0)`, or `x.square()`",
        "error index: pytorch-spelling";
    Clip:
        "values are bounded with `clamp`, `maximum` or `minimum`",
        "this is PyTorch's or NumPy's spelling",
        "write `x.clamp(0.0, 1.0)`; with one bound, `x.maximum(0.0)` or `x.minimum(1.0)`",
        "error index: pytorch-spelling";
    Move:
        "a tensor moves to a device with `to`",
        "this is PyTorch's spelling",
        "write `x.to(&Device::cuda(0)?)` or `x.to(&Device::cpu())`",
        "error index: pytorch-spelling";
    Squeeze:
        "`squeeze` needs the axis to drop",
        "without a name it would also drop a batch of one",
        "write `x.squeeze(Out)` for an axis declared with size 1, or `x.squeeze(1)` for the bare `1`",
        "error index: squeeze";
    Unsqueeze:
        "`unsqueeze` takes the name of the new axis, not a position",
        "axes go by name, never by number",
        "for a batch of one write `x.expand(B::of(1))`; for an axis declared with size 1, `x.unsqueeze(Out)`; broadcasting needs neither",
        "error index: squeeze";
    Dot:
        "`dot` needs the axis to sum over",
        "which axis do the operands share?",
        "write `x.dot(w, D)`",
        "error index: wrong-arguments";
    NoAxis:
        "this operation needs the axis to work along",
        "which axis?",
        "name it, as in `x.mean(F)`; `sum_all` and `mean_all` reduce every axis",
        "error index: wrong-arguments";
    Keepdim:
        "there is no `keepdim`: operands line up by name, so none is needed",
        "a reduction always drops its axes",
        "leave it out, as in `x - x.mean(F)`",
        "error index: pytorch-spelling";
    Maximum:
        "`max` and `min` reduce along an axis; to compare element by element, use `maximum` or `minimum`",
        "this takes an axis name",
        "write `x.maximum(0.0)`",
        "error index: wrong-arguments";
    ElementType:
        "a tensor cannot hold this type",
        "not an element type",
        "the element types are f32, f64, f16, bf16, i32, i64, u8 and bool; indices are `i64`",
        "error index: not-an-element";
    Accumulate:
        "cannot add a tensor to a plain number",
        "the left side is not a tensor",
        "read a scalar with `.item()`, as in `total += loss.item()`, which also lets its graph go",
        "error index: not-a-scalar";
    Order:
        "these arguments are in the wrong order: the axis name goes in the other place",
        "exchange the two arguments",
        "write `x.take(Vocab, ids)`, `x.select(B, 0)` and `x.slice(T, 2..5)`, but `x.dot(w, D)`, `x.cross_entropy(labels, Class)` and `x.merge([H, Dh], D)`",
        "error index: wrong-arguments";
    Position:
        "`slice` takes a range; for one position, use `select`",
        "this needs a range",
        "write `x.select(T, 2)`, which drops the axis, or `x.slice(T, 2..3)`, which keeps it",
        "error index: wrong-arguments";
    Parts:
        "`split`, `merge` and `join` take the whole axis, and its parts in one list",
        "these are not its arguments",
        "write `x.split(D, [H, Dh])`, `x.merge([H, Dh], D)` or `a.join(b, [Joint, Pair], Both)`",
        "error index: wrong-arguments";
    Range:
        "`slice` takes an axis and a range, and `slice_as` a name for the piece too",
        "these are not its arguments",
        "write `x.slice(T, 2..5)` or `x.slice_as(Joint, 0..2, Pair)`; for a step, add `.step_by(T, 2)`",
        "error index: wrong-arguments";
    Choice:
        "`if_else` takes two values: one for where the mask is true, and one for elsewhere",
        "the mask is the receiver",
        "write `mask.if_else(x, 0.0)`",
        "error index: wrong-arguments";
    Correction:
        "`var` and `std` take an axis and a correction, which is subtracted from the count",
        "PyTorch's default correction is 1, and NumPy's is 0",
        "write `x.var(D, 1)` for a sample, or `x.var(D, 0)` for a whole population",
        "error index: wrong-arguments";
    Classes:
        "`cross_entropy` takes the labels and the axis of the classes, and no settings",
        "these are not its arguments",
        "write `logits.cross_entropy(labels, Class)`; to ignore a label, smooth or weigh, use `cross_entropy_with`",
        "error index: wrong-arguments";
    Dropout:
        "dropout is a layer, since it needs to know whether the model is training",
        "this is PyTorch's spelling",
        "write `nn::Dropout::new(0.1).forward(&x, mode)`",
        "error index: pytorch-spelling";
    Count:
        "the number of elements is `element_count`, and the number of axes is `rank`",
        "this is PyTorch's or NumPy's spelling",
        "write `x.element_count()` or `x.rank()`; the size of one axis is `x.len(B)`",
        "error index: pytorch-spelling";
    Read:
        "elements are read with `to_vec`, and a scalar with `item`",
        "this is PyTorch's or NumPy's spelling",
        "write `x.to_vec()`, which is flat and in the order of the axes",
        "error index: pytorch-spelling";
    Unbind:
        "there is no `unbind`: `unstack` takes an axis apart",
        "the axis goes by name",
        "write `x.unstack(T)`",
        "error index: pytorch-spelling";
    Topk:
        "there is no `topk`: `top_k` takes the axis to search, and a name for the positions that it keeps",
        "the count is the size of that name",
        "write `x.top_k(Class, Top::of(5))`",
        "error index: pytorch-spelling";
    Triangle:
        "`tril` and `triu` take the axis of the rows, that of the columns, and the diagonal's offset",
        "which two axes?",
        "write `x.tril(Row, Col, 0)`; for attention's mask, there is `causal_mask`",
        "error index: pytorch-spelling";
    Interpolate:
        "there is no `interpolate` or `upsample`: `resize` takes the axes, and their new sizes or names",
        "this is PyTorch's spelling",
        "write `x.resize((H, W), (H::of(64), W::of(64)), ResizeBy::linear())`",
        "error index: pytorch-spelling";
    Inv:
        "there is no `inv` or `pinverse`: `inverse` and `pinv` take the axis of the rows and that of the columns",
        "which two axes?",
        "write `m.inverse(Row, Col)?`; to solve a system, `m.solve(&b, Row, Col)?`",
        "error index: pytorch-spelling";
    Loss:
        "the losses are `mse`, `l1`, `huber`, `bce_with_logits` and `cross_entropy`",
        "this is PyTorch's spelling",
        "write `y.mse(&target)`; the last two take logits, so leave out the sigmoid or softmax before them",
        "error index: pytorch-spelling";
    SeveralAxes:
        "several axes go in one list",
        "this takes one argument",
        "put brackets around them, as in `[B, T]`",
        "error index: wrong-arguments";
}
