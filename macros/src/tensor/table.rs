//! The operations whose arguments or results need the macro's help. Any other call is left as it is.

/// How an argument is passed. Only spellings that mean nothing else in Rust are changed.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// An axis or a shape: a generic parameter gets a value, and `[B, T]` becomes a tuple.
    Axes,
    /// An axis, which may be the bare `1`.
    Unit,
    /// A tensor, which is borrowed.
    Tensor,
    /// A user's function or operation, which is neither an operand nor an axis.
    Function,
    /// Anything else.
    Other,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Element-wise: it joins the fused chain, and its arguments are aligned by name.
    Map,
    /// Runs as the last step of a fused chain.
    Reduce,
    /// An ordinary call.
    Eager,
    /// An ordinary call that brings in an axis, which might be there already.
    Naming,
    /// Has a result shape that only probes can work out.
    Sifted,
}

/// What the macro needs of the record of an element-wise function that has a method.
struct Function {
    name: &'static str,
    class: &'static str,
    gives_mask: bool,
    roles: &'static [Role],
}

macro_rules! functions {
    ($roles:tt $($(#[$doc:meta])* $Op:ident $name:ident($class:ident) -> $Out:ident { example: $example:tt, $($rest:tt)* })*) => {
        &[$(functions!(@ $example Function {
            name: stringify!($name),
            class: stringify!($class),
            gives_mask: functions!(@ $Out),
            roles: &$roles,
        })),*]
    };
    (@ [] $function:expr) => { None };
    (@ $example:tt $function:expr) => { Some($function) };
    (@ E) => { false };
    (@ bool) => { true };
}

fn element_wise(name: &str) -> Option<&'static Function> {
    const ALL: [&[Option<Function>]; 2] = [
        shapewise_functions::unary_functions!(functions, []),
        shapewise_functions::binary_functions!(functions, [Role::Other]),
    ];
    ALL.into_iter().flatten().flatten().find(|function| function.name == name)
}

/// Whether this is an element-wise function that takes only elements of this class, and gives the same.
fn keeps_class(name: &str, class: &str) -> bool {
    element_wise(name).is_some_and(|function| function.class == class && !function.gives_mask)
}

/// Looks up a method.
pub fn method(name: &str) -> Option<(Kind, &'static [Role])> {
    use Kind::{Eager, Map, Naming, Reduce, Sifted};
    use Role::{Axes, Function, Other, Tensor, Unit};
    if let Some(function) = element_wise(name) {
        return Some((Map, function.roles));
    }
    Some(match name {
        "cast" | "nan_to_num" => (Map, &[]),
        "remainder" => (Map, &[Other]),
        "map_elements" => (Map, &[Function]),
        "zip_elements" => (Map, &[Other, Function]),
        "clamp" | "if_else" | "lerp" => (Map, &[Other, Other]),
        "nan_to_num_with" => (Map, &[Other, Other, Other]),

        "sum" | "prod" | "mean" | "max" | "min" | "any" | "all" => (Reduce, &[Axes]),
        "sum_all" | "mean_all" => (Reduce, &[]),
        "softmax" | "log_softmax" | "argmax" | "argmin" => (Eager, &[Axes]),

        "len" | "axis" | "stride" | "reorder" | "check_sizes" => (Eager, &[Axes]),
        "squeeze" => (Eager, &[Unit]),
        "select" | "slice" => (Eager, &[Axes, Other]),
        "swap" => (Eager, &[Axes, Axes]),
        "shard" | "all_gather" | "local_part" => (Naming, &[Axes]),
        "shard_across" | "as_shard" => (Naming, &[Axes, Other]),
        "expand" | "twin" => (Naming, &[Axes]),
        "unsqueeze" => (Naming, &[Unit]),
        "rename" | "split" | "merge" | "try_merge" | "part" => (Naming, &[Axes, Axes]),
        "slice_as" => (Naming, &[Axes, Other, Axes]),
        "lift" => (Naming, &[Axes, Other]),

        "assign" | "shares_storage" | "check_against" | "diagram_with" => (Eager, &[Tensor]),
        "concat" => (Eager, &[Tensor, Axes]),
        "join" => (Naming, &[Tensor, Axes, Axes]),
        "dot" => (Sifted, &[Tensor, Axes]),
        "take" => (Sifted, &[Axes, Tensor]),

        "norm" | "logsumexp" | "cumsum" | "cumprod" | "sort" | "sort_descending" | "argsort"
        | "argsort_descending" | "flip" | "unstack" => (Eager, &[Axes]),
        "var" | "std" | "standardize" | "roll" | "step_by" | "categorical" => (Eager, &[Axes, Other]),
        "diagonal" | "trace" | "cholesky" | "nonzero" => (Eager, &[Axes, Axes]),
        "one_hot" => (Naming, &[Axes]),
        "top_k" => (Naming, &[Axes, Axes]),
        "step_by_as" => (Naming, &[Axes, Other, Axes]),
        "pad" | "pad_with" => (Eager, &[Axes, Other, Other, Other]),
        "pad_as" | "pad_with_as" => (Naming, &[Axes, Other, Other, Other, Axes]),
        "windows" => (Naming, &[Axes, Other, Axes, Axes]),
        "scatter_add" => (Eager, &[Axes, Tensor, Tensor]),
        "scatter_reduce" => (Eager, &[Axes, Tensor, Tensor, Other]),
        "assign_at" => (Eager, &[Axes, Tensor, Tensor]),
        "fill_at" => (Eager, &[Axes, Tensor, Other]),
        "assign_where" => (Eager, &[Tensor, Tensor]),
        "fill_where" => (Eager, &[Tensor, Other]),
        "take_where" => (Naming, &[Tensor, Axes]),
        "searchsorted" | "searchsorted_right" => (Sifted, &[Axes, Tensor]),
        "median" | "cummax" | "cummin" | "argcummax" | "argcummin" => (Eager, &[Axes]),
        "quantile" => (Naming, &[Axes, Tensor]),
        "unique" | "unique_counts" | "unique_inverse" | "bincount" => (Naming, &[Axes, Axes]),
        "bincount_weighted" => (Naming, &[Axes, Axes, Tensor]),
        "repeat_interleave" => (Eager, &[Axes, Tensor]),
        "repeat_interleave_as" => (Naming, &[Axes, Tensor, Axes]),
        "tril" | "triu" => (Eager, &[Axes, Axes, Other]),
        "solve" => (Eager, &[Tensor, Axes, Axes]),
        "lstsq" => (Eager, &[Tensor, Axes, Axes]),
        "solve_triangular" => (Eager, &[Tensor, Axes, Axes, Other]),
        "det" | "slogdet" | "inverse" | "pinv" | "matrix_exp" => (Eager, &[Axes, Axes]),
        "truncated_pinv" => (Eager, &[Axes, Axes, Other]),
        "qr" | "svd" | "svdvals" | "eigh" | "eigvalsh" => (Naming, &[Axes, Axes, Axes]),
        "cross" => (Eager, &[Tensor, Axes]),

        "map_axis" | "reduce_axis" => (Eager, &[Axes, Function]),
        "map_axis_as" => (Naming, &[Axes, Function, Axes]),
        "zip_axis" => (Eager, &[Tensor, Axes, Function]),

        "layer_norm" => (Eager, &[Axes, Tensor, Tensor, Other]),
        "group_norm" => (Eager, &[Axes, Other, Tensor, Tensor, Other]),
        "resize" => (Naming, &[Axes, Axes, Other]),
        "grid_sample" => (Naming, &[Tensor, Axes, Axes, Axes, Other]),
        "rms_norm" => (Eager, &[Axes, Tensor, Other]),
        "attention" => (Naming, &[Tensor, Tensor, Axes, Axes]),
        "causal_attention" => (Naming, &[Tensor, Tensor, Axes, Axes, Axes]),
        "attention_with" => (Naming, &[Tensor, Tensor, Axes, Axes, Axes, Other]),
        "rotary" => (Eager, &[Axes, Tensor, Other]),
        "masked_attention" => (Naming, &[Tensor, Tensor, Axes, Axes, Tensor]),
        "conv" | "conv_transpose" => (Naming, &[Tensor, Axes, Other]),
        "conv_as" | "conv_transpose_as" => (Naming, &[Tensor, Axes, Other, Axes]),
        "max_pool" | "avg_pool" => (Eager, &[Axes, Other]),
        "max_pool_as" | "avg_pool_as" => (Naming, &[Axes, Other, Axes]),
        "adaptive_max_pool" | "adaptive_avg_pool" => (Naming, &[Axes, Axes]),

        // A layer may map an axis to one that its input has already.
        "forward" => (Naming, &[Other]),
        "mse" | "l1" | "bce_with_logits" | "bce_with_logits_each" => (Eager, &[Tensor]),
        "huber" | "huber_each" => (Eager, &[Tensor, Other]),
        "cross_entropy" | "cross_entropy_each" => (Eager, &[Tensor, Axes]),
        "cross_entropy_with" | "cross_entropy_each_with" => (Eager, &[Tensor, Axes, Other]),
        "bce_with_logits_with" | "bce_with_logits_each_with" => (Eager, &[Tensor, Other]),
        "kl_div" | "kl_div_each" => (Eager, &[Tensor, Axes]),

        "rfft" | "irfft" | "fft" | "ifft" => (Naming, &[Axes, Axes, Axes]),
        "rfft_with" | "irfft_with" | "fft_with" | "ifft_with" => (Naming, &[Axes, Axes, Axes, Other]),
        "stft" | "istft" => (Naming, &[Axes, Axes, Axes, Axes, Other]),

        "new_zeros" | "new_ones" | "new_eye" => (Eager, &[Axes]),
        "new_full" | "new_rand" | "new_randn" => (Eager, &[Axes, Other]),
        // A device has the constructors as methods.
        _ => return constructor(name).map(|roles| (Eager, roles)),
    })
}

/// Looks up a function, by the last segment of its path.
pub fn function(name: &str) -> Option<&'static [Role]> {
    use Role::{Axes, Other};
    match name {
        "from_vec" | "from_slice" => Some(&[Axes, Other]),
        "stack" | "concat" => Some(&[Other, Axes]),
        "across" => Some(&[Axes]),
        "jacobian_each" => Some(&[Other, Other, Axes]),
        _ => constructor(name),
    }
}

fn constructor(name: &str) -> Option<&'static [Role]> {
    use Role::{Axes, Other};
    Some(match name {
        "zeros" | "ones" | "arange" | "index" | "eye" | "causal_mask" => &[Axes],
        "hann_window" => &[Axes],
        "full" | "randn" | "rand" | "randperm" => &[Axes, Other],
        "linspace" | "randint" => &[Axes, Other, Other],
        _ => return None,
    })
}

/// Whether a method of two operands, which has no operator, may have a plain number as its receiver.
pub fn takes_number_first(name: &str) -> bool {
    let is_function =
        element_wise(name).is_some_and(|function| function.roles.len() == 1 && !function.gives_mask);
    is_function || matches!(name, "remainder" | "zip_elements")
}

/// Whether a method takes only elements with arithmetic, and gives the same.
pub fn needs_numbers(name: &str) -> bool {
    keeps_class(name, "Arithmetic")
        || name == "cross"
        || matches!(
            name,
            "remainder" | "sum" | "sum_all" | "prod" | "dot" | "cumsum" | "cumprod" | "trace" | "scatter_add"
        )
        || name == "scatter_reduce"
}

/// Whether a method takes only floats, and gives floats.
pub fn needs_floats(name: &str) -> bool {
    keeps_class(name, "Float")
        || matches!(
            name,
            "map_elements"
                | "lerp"
                | "nan_to_num"
                | "nan_to_num_with"
                | "zip_elements"
                | "map_axis"
                | "map_axis_as"
                | "reduce_axis"
                | "zip_axis"
                | "mean"
                | "mean_all"
                | "softmax"
                | "log_softmax"
                | "logsumexp"
                | "norm"
                | "var"
                | "std"
                | "quantile"
                | "standardize"
                | "layer_norm"
                | "group_norm"
                | "grid_sample"
                | "rms_norm"
                | "det"
                | "pinv"
                | "truncated_pinv"
                | "lstsq"
                | "svdvals"
                | "eigvalsh"
                | "matrix_exp"
                | "attention"
                | "causal_attention"
                | "attention_with"
                | "rotary"
                | "masked_attention"
                | "conv"
                | "conv_as"
                | "conv_transpose"
                | "conv_transpose_as"
                | "adaptive_avg_pool"
                | "avg_pool"
                | "avg_pool_as"
                | "mse"
                | "l1"
                | "huber"
                | "huber_each"
                | "bce_with_logits"
                | "bce_with_logits_each"
                | "bce_with_logits_with"
                | "bce_with_logits_each_with"
                | "cross_entropy_with"
                | "cross_entropy_each_with"
                | "kl_div"
                | "kl_div_each"
                | "rfft"
                | "rfft_with"
                | "irfft"
                | "irfft_with"
                | "fft"
                | "fft_with"
                | "ifft"
                | "ifft_with"
                | "stft"
                | "istft"
                | "cross_entropy"
                | "cross_entropy_each"
        )
}

/// Whether a method or function refuses a sharded axis as an argument. All do, but for reductions and these.
pub fn needs_whole_axes(name: &str) -> bool {
    const SPANNING: [&str; 8] = [
        "softmax log_softmax logsumexp argmax argmin norm var std standardize layer_norm rms_norm group_norm",
        "cross_entropy cross_entropy_each cross_entropy_with cross_entropy_each_with kl_div kl_div_each",
        "dot take bincount bincount_weighted",
        "len axis stride check_sizes across",
        "reorder rename twin expand split merge try_merge lift",
        "all_gather local_part",
        "new_zeros new_ones new_eye new_full new_rand new_randn",
        "from_vec from_slice",
    ];
    constructor(name).is_none() && !SPANNING.iter().any(|names| names.split(' ').any(|own| own == name))
}
