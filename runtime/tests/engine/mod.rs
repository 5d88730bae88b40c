//! Tests of the untyped core. They are compiled into the library's own tests: `cargo test -p shapewise --lib`.

mod limits;
mod random_programs;
