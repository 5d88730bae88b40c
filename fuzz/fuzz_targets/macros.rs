//! The parsers of `tensor!`, `axes!` and `Tensor!`. A procedural macro cannot be linked, so its modules are compiled in.
#![no_main]

extern crate proc_macro;

#[path = "../../macros/src/axes/mod.rs"]
mod axes;
#[path = "../../macros/src/depth.rs"]
mod depth;
#[path = "../../macros/src/editor.rs"]
#[allow(dead_code)]
mod editor;
#[path = "../../macros/src/emit.rs"]
mod emit;
#[path = "../../macros/tests/unit/fuzzing.rs"]
mod fuzzing;
#[path = "../../macros/src/shape.rs"]
mod shape;
#[path = "../../macros/src/tensor/mod.rs"]
mod tensor;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    fuzzing::check(input);
});
