//! The files that a kernel may include.

/// Writes the functions of some records as C++ templates, or only declares them, so that they can call each other.
macro_rules! templates {
    ($part:ident $parameters:literal $($(#[$doc:meta])* $Op:ident $name:ident($class:ident) -> $Out:ident {
        example: $example:tt,
        cpu: $cpu:tt,
        cuda: $cuda:tt,
        $($rest:tt)*
    })*) => {
        concat!($(
            "template <class V> INLINE ", templates!(@type $Out), " op_", stringify!($name), $parameters,
            templates!(@$part $Out $cuda), "\n",
        )*)
    };
    (@type E) => { "V" };
    (@type bool) => { "bool" };
    (@declare $Out:ident $cuda:tt) => { ";" };
    (@define $Out:ident [$any:literal]) => { concat!(" { return ", templates!(@type $Out), "(", $any, "); }") };
    (@define $Out:ident [$float:literal, $integer:literal]) => {
        concat!(
            " { if constexpr (is_float<V>)", templates!(@define $Out [$float]),
            " else", templates!(@define $Out [$integer]), " }",
        )
    };
}

const FUNCTIONS: &str = concat!(
    shapewise_functions::unary_functions!(templates, declare "(V x)"),
    shapewise_functions::binary_functions!(templates, declare "(V a, V b, u64* status = nullptr)"),
    shapewise_functions::unary_functions!(templates, define "(V x)"),
    shapewise_functions::binary_functions!(templates, define "(V a, V b, u64* status)"),
);

macro_rules! headers {
    ($($name:literal),*) => {
        &[("functions.cuh", FUNCTIONS), $(($name, include_str!(concat!("../../cuda/", $name)))),*]
    };
}

/// The name and text of each.
pub(super) const HEADERS: &[(&str, &str)] = headers![
    "attention.cuh",
    "attention_care.cuh",
    "attention_scores.cuh",
    "denominator.cuh",
    "dropout.cuh",
    "tensor_cores.cuh",
    "tiles.cuh",
    "elements.cuh",
    "operations.cuh",
    "pack.cuh",
    "packed.cuh",
    "walk.cuh",
    "team.cuh",
    "rows.cuh",
    "parts.cuh",
    "two_reads.cuh",
    "softmax.cuh",
    "normalize.cuh",
    "sort.cuh"
];
