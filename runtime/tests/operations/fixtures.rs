//! Reads `fixtures.txt` and `extremes.txt`, whose format `make_fixtures.py` describes.

use std::sync::LazyLock;

/// Row-major elements of any type. Every test value is exact as an `f64`.
#[derive(Clone, Debug)]
pub struct Data {
    /// `float`, `int`, `byte` or `bool`.
    pub kind: &'static str,
    pub sizes: Vec<usize>,
    pub values: Vec<f64>,
}

/// Stands for an element that no rule settles.
pub const ANY: f64 = f64::MAX;

pub struct Case {
    pub record: &'static str,
    /// The kind of the element types that this case is for.
    pub kind: &'static str,
    pub name: &'static str,
    pub inputs: Vec<Data>,
    /// Absent if the inputs must be refused.
    pub result: Option<Data>,
    pub gradients: Vec<Data>,
}

pub static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| cases(include_str!("fixtures.txt")));
pub static EXTREMES: LazyLock<Vec<Case>> = LazyLock::new(|| cases(include_str!("extremes.txt")));

fn cases(text: &'static str) -> Vec<Case> {
    text.lines().filter(|line| !line.starts_with('#')).map(case).collect()
}

fn case(line: &'static str) -> Case {
    let (head, arrays) = line.split_once(" | ").unwrap();
    let [record, kind, name] = head.split(' ').collect::<Vec<_>>().try_into().unwrap();
    let all = |role| {
        arrays.split(" | ").filter_map(move |array| array.strip_prefix(role)).map(data).collect::<Vec<_>>()
    };
    Case { record, kind, name, inputs: all("in "), result: all("out ").pop(), gradients: all("grad ") }
}

fn data(text: &'static str) -> Data {
    let mut words = text.split(' ');
    let (kind, sizes) = (words.next().unwrap(), words.next().unwrap());
    let sizes = sizes.split('x').filter(|&size| size != "-").map(|size| size.parse().unwrap()).collect();
    Data {
        kind,
        sizes,
        values: words.map(|value| if value == "?" { ANY } else { value.parse().unwrap() }).collect(),
    }
}

/// The weights of a result's elements in the loss whose gradients the fixtures hold.
pub fn weights(sizes: &[usize]) -> Data {
    let values = (0..sizes.iter().product()).map(|at: usize| ((at * 3 % 7) as f64 - 2.5) / 2.0).collect();
    Data { kind: "float", sizes: sizes.to_vec(), values }
}
