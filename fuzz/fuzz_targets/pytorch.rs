//! The reader of PyTorch's checkpoints. Few changes to a zip archive get past its checksums, so any other input is taken
//! for the pickle, and is zipped with a few storages.
#![no_main]

use std::io::Write;

use shapewise::Archive;

fn zipped(pickle: &[u8]) -> Vec<u8> {
    let (mut zip, storage) = (rawzip::ZipArchiveWriter::new(Vec::new()), Vec::from_iter((0..=255).cycle().take(480)));
    for (name, bytes) in [("a/data.pkl", pickle), ("a/data/0", &storage), ("a/data/1", &storage[..24]), ("a/data/2", &[])] {
        let (mut entry, config) = zip.new_file(name).start().unwrap();
        let mut counted = config.wrap(&mut entry);
        counted.write_all(bytes).unwrap();
        let (_, descriptor) = counted.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    zip.finish().unwrap()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let file = if input.starts_with(b"PK") { input.to_vec() } else { zipped(input) };
    shapewise_fuzz::load_everything(Archive::from_bytes(file));
});
