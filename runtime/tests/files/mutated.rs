//! Seeded damage to good files: each is refused or loads as its header says, and none panics.

use std::fs;

use shapewise::prelude::*;

use crate::support::*;

const ROUNDS: u64 = 2_000;
/// Text that is likely to reach a new branch of a header's parser.
const TOKENS: [&str; 12] =
    ["0", "-1", "9223372036854775807", "4294967296", "(", "[", "{", "\"", "'", ",", "\\", "../"];

fn mutate(original: &[u8], seed: u64) -> Vec<u8> {
    let mut draws = (0..).map(|i| shapewise_kernels::random_bits(seed, i));
    let mut below = |limit: usize| (draws.next().unwrap() % limit as u64) as usize;
    let mut file = original.to_vec();
    for _ in 0..=below(3) {
        let at = below(file.len());
        let end = (at + 1 + below(8)).min(file.len());
        let token = TOKENS[below(TOKENS.len())].bytes();
        match below(6) {
            0 => file[at] ^= 1 << below(8),
            1 => file[at..end].fill([0, 0xFF][below(2)]),
            2 => file[at] = b"0123456789"[below(10)],
            // In place, so that the lengths around it stay true.
            3 => file[at..].iter_mut().zip(token).for_each(|(byte, new)| *byte = new),
            4 => drop(file.splice(at..end, token)),
            _ => file.copy_within(at..end, below(at + 1)),
        }
    }
    file
}

fn survives(name: &str, original: &[u8], open: impl Fn(Vec<u8>) -> shapewise::Result<Archive>) {
    let (mut loaded, mut refused) = (0, 0);
    for seed in 0..ROUNDS {
        let Ok(archive) = open(mutate(original, seed)) else {
            refused += 1;
            continue;
        };
        for entry in archive.entries() {
            let Ok(tensor) = archive.get_any(entry.name()) else { continue };
            assert_eq!((tensor.sizes(), Some(tensor.element_type())), (entry.sizes(), entry.element_type()));
            let flat: Tensor![N; f64] = tensor.cast::<f64>().unwrap().flatten(N).unwrap();
            assert_eq!(flat.to_vec().len(), entry.sizes().iter().product::<usize>(), "{name}, seed {seed}");
            loaded += 1;
        }
    }
    assert!(loaded > 0 && refused > 0, "{name}: {loaded} loaded, {refused} refused");
}

#[test]
fn mutated_files() {
    for name in ["fortran.npy", "version-3.npy", "deflated.npz", "format-1.npz", "format-1.safetensors"] {
        survives(name, &fixture_bytes(name), Archive::from_bytes);
    }
}

#[test]
fn mutated_models() {
    for name in ["small.gguf", "lone.pt", "format-2.safetensors"] {
        survives(name, &model_bytes(name), Archive::from_bytes);
    }
    // Damage to a zip archive seldom gets past its checksums, so this one is zipped afterwards.
    let file = model_bytes("nested.pt");
    let members = members_of(&file);
    survives("a pickle", members[0].1, |pickle| {
        let mut members: Vec<_> = members.iter().map(|(name, bytes)| (name.as_bytes(), *bytes)).collect();
        members[0].1 = &pickle;
        Archive::from_bytes(stored_zip(&members))
    });
}

#[test]
fn mutated_index() {
    let folder = scratch("mutated");
    fs::copy(fixture("format-1.safetensors"), folder.join("one")).unwrap();
    let index = br#"{"metadata": {"total_size": 32}, "weight_map": {"weight": "one", "step": "./one"}}"#;
    survives("index", index, |bytes| {
        fs::write(folder.join("index.json"), bytes).unwrap();
        Archive::open(folder.join("index.json"))
    });
}
