//! The form of the operation table, with one element type for each record.

use crate::call::{Call, Outcome};

pub struct Record {
    pub name: &'static str,
    /// That of its fixtures.
    pub kind: &'static str,
    /// That of its first input.
    pub rank: usize,
    pub tolerance: f64,
    pub run: fn(Call<'_>) -> Outcome,
}

#[rustfmt::skip]
macro_rules! chosen {
    (float) => { f64 };
    (number) => { f64 };
    (any) => { f64 };
    (integer) => { i64 };
    (integral) => { i64 };
    (bits) => { i64 };
    ($only:ident) => { $only };
}

macro_rules! element {
    () => {
        E
    };
    ($type:ty) => {
        $type
    };
}

/// Two records have an axis beside its twin, which does not compile if it is sharded. Others make the same calls.
macro_rules! record {
    ("conv/1d" $($rest:tt)*) => { None };
    ("conv_transpose/1d" $($rest:tt)*) => { None };
    ($name:tt $class:ident ($($input:ident: [$($axis:ty),* $(; $type:ty)?]),*) => $result:expr) => {{
        type E = chosen!($class);
        Some(Record {
            name: $name,
            kind: E::KIND,
            rank: [$(<($($axis,)*)>::RANK),*][0],
            tolerance: if size_of::<E>() == 8 { 1e-8 } else { 4e-6 },
            run: |mut call| {
                $(let $input = call.input::<($($axis,)*), element!($($type)?)>();)*
                call.finish(move || $result)
            },
        })
    }};
}

macro_rules! records {
    ($TABLE:ident: $($name:tt $class:ident $inputs:tt => $result:expr;)*) => {
        pub(crate) static $TABLE: &[Option<Record>] = &[$(record!($name $class $inputs => $result)),*];
    };
}
