use shapewise::prelude::*;

axes! { Head = 2, Class = 2, Row = 2, Col = 3 }

pub fn main() {
    wrong_axis();
    mislabelled();
}

fn wrong_axis() {
    // ANCHOR: wrong_axis
    let logits = tensor!([Head, Class] = [[0.0, 0.0], [9.0, 9.0]]);
    let wrong = tensor!(logits.softmax(Head)); // compiles
    assert!(wrong.sum(Class).select(Head, 0).item() < 0.001);

    let p = tensor!(logits.softmax(Class));
    assert_close!(p.sum(Class), ones(Head)); // the guard
    // ANCHOR_END: wrong_axis
}

fn mislabelled() {
    // ANCHOR: mislabelled
    let by_column = vec![1.0, 4.0, 2.0, 5.0, 3.0, 6.0]; // the rows are 1, 2, 3 and 4, 5, 6
    let wrong: Tensor![Row, Col] = Tensor::from_vec((Row, Col), by_column.clone()).unwrap(); // succeeds
    assert_eq!(wrong.select(Row, 0).to_vec(), [1.0, 4.0, 2.0]);

    let table: Tensor![Col, Row] = Tensor::from_vec((Col, Row), by_column).unwrap();
    assert_eq!(table.select(Row, 0).to_vec(), [1.0, 2.0, 3.0]); // the guard
    // ANCHOR_END: mislabelled
}
