//! The form of the operation table. The sweep in `benches/sweep` compiles the table too, with a `call` of its own.

use crate::call::{Call, Outcome};
use shapewise::DType;

pub type Run = fn(Call<'_>) -> Outcome;

pub struct Record {
    pub name: &'static str,
    /// The class of element types, as the reference names it.
    pub class: &'static str,
    /// For each element type: the kind of its fixtures, and the call.
    pub runs: &'static [(DType, &'static str, Run)],
}

macro_rules! runs {
    (float $($rest:tt)*) => { runs!(@ Float [f64 F64 f32 F32 f16 F16 bf16 BF16] $($rest)*) };
    (number $($rest:tt)*) => { runs!(@ Arithmetic [f64 F64 f32 F32 f16 F16 bf16 BF16 i64 I64 i32 I32] $($rest)*) };
    (integer $($rest:tt)*) => { runs!(@ Integer [i64 I64 i32 I32] $($rest)*) };
    (integral $($rest:tt)*) => { runs!(@ Integral [i64 I64 i32 I32 u8 U8] $($rest)*) };
    (bits $($rest:tt)*) => { runs!(@ Bits [i64 I64 i32 I32 u8 U8 bool Bool] $($rest)*) };
    (any $($rest:tt)*) => { runs!(@ Element [f64 F64 f32 F32 f16 F16 bf16 BF16 i64 I64 i32 I32 u8 U8 bool Bool] $($rest)*) };
    (f32 $($rest:tt)*) => { runs!(@ only f32 F32 $($rest)*) };
    (i64 $($rest:tt)*) => { runs!(@ only i64 I64 $($rest)*) };
    (bool $($rest:tt)*) => { runs!(@ only bool Bool $($rest)*) };
    (@ only $type:ident $dtype:ident $call:ident $body:block) => {{
        type E = $type;
        &[(DType::$dtype, E::KIND, |mut $call| $body)]
    }};
    (@ $class:ident [$($type:ident $dtype:ident)*] $call:ident $body:block) => {{
        fn run<E: $class + Tested>(mut $call: Call<'_>) -> Outcome $body
        &[$((DType::$dtype, <$type>::KIND, run::<$type>)),*]
    }};
}

macro_rules! element {
    () => {
        E
    };
    ($type:ty) => {
        $type
    };
}

macro_rules! records {
    ($TABLE:ident: $($name:literal $class:ident ($($input:ident: [$($axis:ty),* $(; $type:ty)?]),*) => $result:expr;)*) => {
        pub(crate) static $TABLE: &[Record] = &[$(Record {
            name: $name,
            class: stringify!($class),
            runs: runs!($class call {
                $(let $input = call.input::<($($axis,)*), element!($($type)?)>();)*
                call.finish(move || $result)
            }),
        }),*];
    };
}
