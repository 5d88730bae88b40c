//! The tokenizer on a vocabulary small enough to follow by hand.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use shapewise_pretrained::gpt2::{TextStream, Tokenizer};

use crate::support::*;

/// `Ġ` spells a space, and `Ċ` a newline. The last four would cross from one word into the next.
const MERGES: [&str; 11] = ["b c", "a b", "a a", "Ġ a", "' s", "Ġ Ġ", "Ã ©", "a 1", "1 !", "Ċ a", "'s a"];

fn vocabulary(test: &str) -> PathBuf {
    let letters = ('!'..='~').chain('¡'..='¬').chain('®'..='\u{143}').map(String::from);
    let tokens = letters.chain(MERGES.map(|merge| merge.replace(' ', ""))).chain(["<|endoftext|>".into()]);
    let folder = scratch(test);
    fs::write(folder.join("vocab.json"), tokens.zip(0..).collect::<Value>().to_string()).unwrap();
    fs::write(folder.join("merges.txt"), format!("#version: 0.2\r\n{}\r\n", MERGES.join("\r\n"))).unwrap();
    folder
}

#[test]
fn earlier_merges_win_and_none_crosses_a_word() {
    let tokenizer = Tokenizer::load(&vocabulary("merges")).unwrap();
    for (text, expected) in [
        ("abc ab", "a/bc/ /ab"),
        ("", ""),
        ("aaa", "aa/a"),
        ("a1!", "a/1/!"),
        ("a'sa", "a/'s/a"),
        ("a   a  ", "a/  / a/  "),
        ("é\na", "é/\n/a"),
        ("a<|endoftext|>a", "a/<|endoftext|>/a"),
    ] {
        let tokens: Vec<_> = tokenizer.encode(text).into_iter().map(|id| tokenizer.decode(id)).collect();
        assert_eq!(String::from_utf8(tokens.join(&b'/')).unwrap(), expected);
    }
}

#[test]
fn a_character_is_held_back_until_it_is_whole() {
    let tokenizer = Tokenizer::load(&vocabulary("stream")).unwrap();
    let mut stream = TextStream::default();
    let shown: Vec<_> =
        tokenizer.encode("日🦀!").into_iter().map(|id| stream.push(tokenizer.decode(id))).collect();
    assert_eq!(shown, ["", "", "日", "", "", "", "🦀", "!"]);
    assert_eq!([stream.push(b"\xFFa\xE6"), stream.push(b"b\xF0\x9F")], ["\u{FFFD}a", "\u{FFFD}b"]);
    assert_eq!(stream.finish(), "\u{FFFD}");
}

#[test]
fn files_are_read_as_editors_save_them() {
    let folder = vocabulary("encodings");
    let files = ["vocab.json", "merges.txt"].map(|name| folder.join(name));
    let texts = files.each_ref().map(|file| format!("\u{feff}{}", fs::read_to_string(file).unwrap()));
    let encodings: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.replace("\r\n", " \n\t\n").into(),
        |text| text.into(),
        |text| text.replace("\r\n", "\r").into(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        files.iter().zip(&texts).for_each(|(file, text)| fs::write(file, encode(text)).unwrap());
        // The 256 bytes come first, and then the merges in their order.
        assert_eq!(Tokenizer::load(&folder).unwrap().encode("é a"), [256 + 6, 256 + 3]);
    }
    for (bytes, line) in [(&b"a b\r\n\xC3 \xA9"[..], "line 2"), (b"a\0 \0b\0", "line 1")] {
        fs::write(&files[1], bytes).unwrap();
        assert_refused(Tokenizer::load(&folder), &["merges.txt", line, "not UTF-8"]);
    }
}

#[test]
fn damaged_files_are_named() {
    let folder = vocabulary("damaged-vocabulary");
    fs::write(folder.join("merges.txt"), "a b\nx y\n").unwrap();
    assert_refused(Tokenizer::load(&folder), &["merges.txt, line 2", "x y"]);
    fs::write(folder.join("merges.txt"), "").unwrap();
    assert_refused(Tokenizer::load(&folder), &["merges.txt", "no merges"]);
    fs::write(folder.join("vocab.json"), "{\"a\": 0}").unwrap();
    assert_refused(Tokenizer::load(&folder), &["vocab.json", "every byte"]);
    fs::write(folder.join("vocab.json"), "{\"a\": 4000000000}").unwrap();
    assert_refused(Tokenizer::load(&folder), &["vocab.json", "ids below"]);
}
