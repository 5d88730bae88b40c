//! Whatever the macros are given, they must not panic, and must expand to tokens that parse.
//!
//! The fuzz target `macros` compiles this file too. The test here is a short, seeded run of the same check.

use crate::editor::Host;
use crate::emit::Root;
use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;

/// What the bytes from 128 up stand for, so that changing one byte changes one token.
const WORDS: &str = r#"
    let mut if else match for in while loop return break move as ref fn const unsafe pub self Self crate true r#x r#fn
    B T Dh Twin<B> Twin::<B> B::of(2) MAX m::D f32 i64 bool usize Cuda x y _ 0 1 -1 2.5 1u8 18446744073709551615 "s" 'a
    += /= == != <= => -> :: .. ..= && || << ** #[cfg(a)] m! ::<f32> ::<usize> [B] [B,T] [B;i64] [[1],[2]] dim=1 keepdim=true
    .T .0 .await .exp() .cast .pow .clamp .if_else .sum .max .mean_all() .softmax .argmax .len .axis .select .slice .slice_as
    .squeeze .unsqueeze .expand .rename .split .merge .lift .assign .concat .join .dot .take .pad .conv .attention .to
    .reshape .transpose .matmul .size .float .grad zeros randn stack Tensor::from_vec |x| (B) (x) (x,B) (B,1) (B,0..2,T)
"#;

/// Reads bytes as source text, with its brackets balanced so that few inputs are lost to the lexer.
fn source(bytes: &[u8]) -> String {
    let words: Vec<&str> = WORDS.split_whitespace().collect();
    let (mut text, mut open) = (String::new(), Vec::new());
    for &byte in bytes {
        match byte {
            b')' | b']' | b'}' => text.extend(open.pop()),
            128.. => text.extend([" ", words[usize::from(byte - 128) % words.len()], " "]),
            _ => {
                text.push(byte.into());
                open.extend(b"([{".iter().position(|&own| own == byte).map(|at| [')', ']', '}'][at]));
            }
        }
    }
    text.extend(open.iter().rev());
    text
}

/// Gives the input to all three macros, and returns their expansions.
pub fn check(bytes: &[u8]) -> Vec<TokenStream> {
    let text = source(bytes);
    let Ok(input) = text.parse::<TokenStream>() else { return Vec::new() };
    let (root, _) = Root::split(quote!(shapewise));
    let items = crate::axes::expand(&root, input.clone());
    let ty = crate::shape::expand_type(&root, input.clone());
    // An editor's parser takes anything.
    Host::Editor.expand(input.clone(), |input| crate::tensor::expand(&root, input, Host::Editor));
    let statements = crate::tensor::expand(&root, input, Host::Compiler);
    for (name, output, error) in [
        ("axes", &items, syn::parse2::<syn::File>(items.clone()).err()),
        ("Tensor", &ty, syn::parse2::<syn::Type>(ty.clone()).err()),
        ("tensor", &statements, syn::Block::parse_within.parse2(statements.clone()).err()),
    ] {
        assert!(
            error.is_none(),
            "{name}! {{ {text} }} expands to tokens that do not parse: {error:?}\n{output}"
        );
    }
    vec![items, ty, statements]
}

#[cfg(test)]
mod tests {
    use super::check;

    /// One program a line. They also seed the fuzzer.
    const PROGRAMS: &str = include_str!("fuzzing.txt");

    #[test]
    fn expansions_grow_in_step_with_their_input() {
        let chains =
            [" - 1", " / D", " + x", " < x && y", ".exp()", ".max(LR)", ".squeeze(1)", ".dot(x, D)", ".T"];
        for link in chains {
            let size = |links| -> usize {
                let program = format!("W = Width{}", link.repeat(links));
                check(program.as_bytes()).iter().map(|code| code.to_string().len()).sum()
            };
            assert!(size(10) < 3 * size(5), "{link}");
        }
    }

    #[test]
    fn garbled_programs_expand_to_tokens_that_parse() {
        // A macro runs on rustc's stack of 8 MiB. A test's own is a quarter of that.
        std::thread::Builder::new().stack_size(8 << 20).spawn(garble).unwrap().join().unwrap();
    }

    fn garble() {
        let (mut rng, programs) = (fastrand::Rng::with_seed(0), PROGRAMS.lines().collect::<Vec<_>>());
        let (rounds, mut accepted) = (1_500, 0);
        for program in &programs {
            check(program.as_bytes());
        }
        for _ in 0..rounds {
            let mut pieces = || {
                let program = programs[rng.usize(..programs.len())].as_bytes();
                program.chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric()).collect()
            };
            let (mut garbled, donor): (Vec<&[u8]>, Vec<&[u8]>) = (pieces(), pieces());
            let (word, at, from) = ([rng.u8(128..)], rng.usize(..garbled.len()), rng.usize(..donor.len()));
            let new =
                if rng.bool() { &[&word[..]] } else { &donor[from..donor.len().min(from + rng.usize(..6))] };
            garbled.splice(at..garbled.len().min(at + rng.usize(..3)), new.iter().copied());
            let expansions = check(&garbled.concat());
            accepted +=
                usize::from(expansions.iter().any(|code| !code.to_string().contains("compile_error")));
        }
        assert!((rounds / 10..rounds * 9 / 10).contains(&accepted), "{accepted} of {rounds} were accepted");
    }
}
