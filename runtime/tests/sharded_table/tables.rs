//! The table's families, compiled once for each axis that is sharded.

use crate::record::Record;

macro_rules! table {
    ($name:ident: $($declared:tt)*) => {
        #[path = "../operations/table"]
        #[allow(clippy::duplicate_mod, reason = "each copy has other axes")]
        pub mod $name {
            mod attention;
            mod creation;
            mod elementwise;
            mod indexing;
            mod joining;
            mod losses;
            mod matrices;
            mod order;
            mod own;
            mod pictures;
            mod ranking;
            mod reductions;
            mod samplers;
            mod scattering;
            #[cfg(feature = "fft")]
            mod signals;
            mod sliding;
            mod views;

            use crate::DEVICE;
            use crate::call::Tested;
            use crate::record::Record;
            use shapewise::prelude::*;
            use shapewise::Border;

            axes! { Whole, $($declared)* }
            axes! { Unit = 1, Two = 2, Three = 3, Five = Two + Three }
            axes! { Pairs = Two * N, Merged = D * A, Flat = A * B, Both = B + C }

            #[rustfmt::skip]
            pub static ALL: &[&[Option<Record>]] = &[
                attention::RECORDS, creation::RECORDS, elementwise::RECORDS, indexing::RECORDS, joining::RECORDS,
                losses::RECORDS, matrices::RECORDS, order::RECORDS, own::RECORDS, pictures::RECORDS, ranking::RECORDS,
                reductions::RECORDS, samplers::RECORDS, scattering::RECORDS, sliding::RECORDS, views::RECORDS,
                #[cfg(feature = "fft")] signals::RECORDS,
            ];
        }
    };
}

table!(plain: A, B, C, D, H, W, K, L, O, N);
table!(a: A = Shard<Whole> * Unit, B, C, D, H, W, K, L, O, N);
table!(b: A, B = Shard<Whole> * Unit, C, D, H, W, K, L, O, N);
table!(c: A, B, C = Shard<Whole> * Unit, D, H, W, K, L, O, N);
table!(d: A, B, C, D = Shard<Whole> * Unit, H, W, K, L, O, N);
table!(h: A, B, C, D, H = Shard<Whole> * Unit, W, K, L, O, N);
table!(k: A, B, C, D, H, W, K = Shard<Whole> * Unit, L, O, N);
table!(o: A, B, C, D, H, W, K, L, O = Shard<Whole> * Unit, N);
table!(n: A, B, C, D, H, W, K, L, O, N = Shard<Whole> * Unit);

/// `W` and `L` are only ever the second of two axes that play one part.
pub static SHARDED: [(&str, &[&[Option<Record>]]); 8] = [
    ("A", a::ALL),
    ("B", b::ALL),
    ("C", c::ALL),
    ("D", d::ALL),
    ("H", h::ALL),
    ("K", k::ALL),
    ("O", o::ALL),
    ("N", n::ALL),
];
