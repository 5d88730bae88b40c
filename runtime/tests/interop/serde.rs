//! Serde, through a text format, a binary one that describes itself, and a binary one that does not.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use shapewise::prelude::*;

use crate::{Col, M, N, Row};

/// The value after a journey through each format.
fn journeys<T: DeserializeOwned>(value: &impl Serialize) -> [T; 4] {
    [
        serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap(),
        // This sorts the fields.
        serde_json::from_value(serde_json::to_value(value).unwrap()).unwrap(),
        rmp_serde::from_slice(&rmp_serde::to_vec(value).unwrap()).unwrap(),
        postcard::from_bytes(&postcard::to_extend(value, Vec::new()).unwrap()).unwrap(),
    ]
}

#[test]
fn every_element_comes_back_exactly() {
    fn check<E: Element>(values: &[E]) {
        let x: Tensor![N; E] = Tensor::from_slice(N::of(values.len()), values).unwrap();
        for back in journeys::<Tensor![N; E]>(&x) {
            assert_eq!(format!("{:?}", back.to_vec()), format!("{values:?}"));
        }
    }
    let floats = [0.1, -0.0, 1e-45, f32::MAX, f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
    check(&floats);
    check(&[0.1, -0.0, 5e-324, f64::MAX, f64::NAN, f64::NEG_INFINITY]);
    check(&Vec::from_iter((0..=u16::MAX).map(f16::from_bits)));
    check(&Vec::from_iter((0..=u16::MAX).map(bf16::from_bits)));
    check(&[i32::MIN, i32::MAX]);
    check(&[i64::MIN, i64::MAX, (1 << 53) + 1]);
    check(&[0u8, 255]);
    check(&[true, false]);
    check::<f32>(&[]);
}

#[test]
fn an_f32_survives_a_reader_that_goes_through_f64() {
    for value in [0x15ae_43fd, 0x95ae_43fd, 0x15ae_43fe].map(f32::from_bits) {
        let text = serde_json::to_string(&Tensor::<(), f32>::from_slice((), &[value]).unwrap()).unwrap();
        let digits = text.rsplit('[').next().unwrap().trim_end_matches([']', '}']);
        assert_eq!(digits.parse::<f64>().unwrap() as f32, value, "{text}");
    }
}

#[test]
fn axes_are_matched_by_name_in_every_layout() {
    let x = arange((Row, Col));
    for back in journeys::<Tensor![Col, Row]>(&x) {
        assert_eq!(back.to_vec(), [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
    }
    for back in journeys::<Tensor<(Row, Col), f32, Cpu>>(&tensor!([Col, Row] = x)) {
        assert_eq!(back.to_vec(), [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
    }
    // Equal sizes would hide a match by position.
    for back in journeys::<Tensor![M, N]>(&arange(N::of(2)).expand(M::of(2)).reorder((N, M))) {
        assert_eq!(back.to_vec(), [0.0, 1.0, 0.0, 1.0]);
    }
    for back in journeys::<Tensor![]>(&x.select(Row, 1).select(Col, 1)) {
        assert_eq!(back.item(), 4.0);
    }
}

#[test]
fn what_was_written_in_version_1_is_read_and_written() {
    let x: Tensor![Row; i32] = Tensor::from_slice(Row, &[1, -2]).unwrap();
    let text = r#"{"axes":["Row"],"sizes":[2],"element_type":"i32","elements":[1,-2]}"#;
    // Each list and string is its length and then its contents.
    let bytes = b"\x01\x03Row\x01\x02\x03i32\x08\x01\0\0\0\xfe\xff\xff\xff";
    assert_eq!(serde_json::to_string(&x).unwrap(), text);
    assert_eq!(postcard::to_extend(&x, Vec::new()).unwrap(), bytes);
    assert_eq!(serde_json::from_str::<Tensor![Row; i32]>(text).unwrap().to_vec(), [1, -2]);
    assert_eq!(postcard::from_bytes::<Tensor![Row; i32]>(bytes).unwrap().to_vec(), [1, -2]);
}

#[test]
fn a_tensor_may_be_a_field_of_a_tagged_enum() {
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Message {
        Step { observation: Tensor![Col], reward: f32 },
    }
    let sent = Message::Step { observation: arange(Col), reward: 1.0 };
    let binary = rmp_serde::from_slice(&rmp_serde::to_vec_named(&sent).unwrap()).unwrap();
    let text = serde_json::from_str(&serde_json::to_string(&sent).unwrap()).unwrap();
    for Message::Step { observation, reward } in [binary, text] {
        assert_eq!((observation.to_vec(), reward), (vec![0.0, 1.0, 2.0], 1.0));
    }
}

#[track_caller]
fn refused<E: Element>(changes: serde_json::Value, words: &str) {
    let mut value =
        json!({"axes": ["N", "Row"], "sizes": [1, 2], "element_type": E::DTYPE.name(), "elements": [0, 1]});
    changes.as_object().unwrap().iter().for_each(|(field, new)| value[field] = new.clone());
    let error = serde_json::from_value::<Tensor![N, Row; E]>(value).unwrap_err().to_string();
    assert!(error.contains(words), "{error:?} lacks {words:?}");
}

#[test]
fn what_does_not_fit_is_refused() {
    refused::<f32>(
        json!({"axes": ["M", "Row"]}),
        "expected [N, Row=2], found [M=1, Row=2]: it has no axis `N`",
    );
    refused::<f32>(json!({"axes": ["N", "N"]}), "no axis `Row`");
    refused::<f32>(json!({"axes": ["N"]}), "differ in number");
    refused::<f32>(json!({"axes": ["N"], "sizes": [2]}), "its rank is 1, not 2");
    refused::<f32>(json!({"sizes": [2, 1]}), "the size of `Row` is 1, not 2");
    refused::<f32>(json!({"sizes": [1u64 << 40, 2]}), "but 2 were given");
    refused::<f32>(json!({"sizes": [u64::MAX, 2]}), "too large");
    refused::<f32>(json!({"elements": [0, 1, 2]}), "[N=1, Row=2] has 2 elements, but 3 were given");
    refused::<f32>(json!({"element_type": "f64"}), r#"expected f32 elements, found "f64""#);
    refused::<f32>(json!({"elements": "AAAA"}), "a flat list of f32");

    for element in [json!(null), json!([0]), json!(true), json!("1"), json!("1e999"), json!(1e39)] {
        refused::<f32>(json!({"elements": [element, 0]}), "a value that f32 can hold");
    }
    refused::<f16>(json!({"elements": [70000, 0]}), "f16 can hold");
    refused::<u8>(json!({"elements": [256, 0]}), "u8 can hold");
    refused::<u8>(json!({"elements": [-1, 0]}), "u8 can hold");
    refused::<i32>(json!({"elements": [0.5, 0]}), "i32 can hold");
    refused::<i32>(json!({"elements": ["NaN", 0]}), "i32 can hold");
    refused::<i64>(json!({"elements": [u64::MAX, 0]}), "i64 can hold");
    refused::<bool>(json!({}), "bool can hold");
}

#[test]
fn no_damaged_message_panics() {
    let whole = postcard::to_extend(&arange((N::of(2), Col)), Vec::new()).unwrap();
    let read = |bytes: &[u8]| postcard::from_bytes::<Tensor![N, Col]>(bytes);
    assert!((0..whole.len()).all(|len| read(&whole[..len]).is_err()));
    for (at, byte) in (0..whole.len()).flat_map(|at| (0..=255).map(move |byte| (at, byte))) {
        let mut damaged = whole.clone();
        damaged[at] = byte;
        assert!(read(&damaged).is_err() || read(&damaged).unwrap().sizes() == [2, 3]);
    }
}

#[test]
fn a_sharded_axis_is_read_from_the_whole_and_is_not_written() {
    let text = serde_json::to_string(&arange(N::of(3))).unwrap();
    let x: Tensor![Shard<N>] = serde_json::from_str(&text).unwrap();
    assert_eq!(x.all_gather(Shard::<N>).to_vec(), [0.0, 1.0, 2.0]);
    assert!(serde_json::to_string(&x).unwrap_err().to_string().contains("all_gather"));
}
