//! The GGUF reader.
#![no_main]

use shapewise::Archive;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if file.starts_with(b"GGUF") {
        shapewise_fuzz::load_everything(Archive::from_bytes(file.to_vec()));
    }
});
