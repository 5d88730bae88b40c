//! A result is compared with the type that Rust expects of it, which must leave inference and coercion as they are.

use shapewise::prelude::*;
use std::fmt::Debug;
use std::rc::Rc;

axes! { B = 2, D = 2 }

#[test]
fn the_expected_type_still_decides_what_is_open() {
    fn open<S: Shape>() -> Tensor<S> {
        let file = tempfile::NamedTempFile::new().unwrap();
        save_npy(file.path(), &ones((B, D))).unwrap();
        load_npy(file.path()).unwrap()
    }
    let loaded: Tensor![B, D] = tensor!(open().relu());
    let wide: Tensor![B, D; f64] = tensor!((loaded * 2.0).cast());
    let small: u8 = tensor!([1, 2].len() as u8 + 1);
    let product: Tensor![B, D] = tensor!(loaded.dot(ones(Twin::<D>).expand(D), D).rename(Twin<D>, D));
    assert_eq!((wide.to_vec(), small, product.to_vec()), (vec![2.0; 4], 3, vec![2.0; 4]));
}

#[test]
fn a_result_is_still_coerced() {
    fn opaque(x: &Tensor![B]) -> impl Debug + use<> {
        tensor!(x + 1.0)
    }
    fn text(value: &dyn Debug) -> String {
        format!("{value:?}")
    }
    let (x, name) = (zeros(B), String::from("a"));
    let boxed: Box<dyn Debug> = tensor!(Box::new(x + 1.0));
    let shared: Rc<Tensor![B]> = tensor!((x + 1.0).into());
    let list: &[Tensor![B]] = &tensor!([x + 1.0]);
    for shown in [text(&opaque(&x)), text(&tensor!(x + 1.0)), text(&boxed), text(&shared), text(&list[0])] {
        assert_eq!(shown, text(&ones(B)));
    }
    assert_eq!(tensor!(str::len(&(name + "b"))), 2);
}
