//! Numbers logged during training.

use crate::shape::rules::IsScalar;
use crate::{Element, Placement, Result, Shape, Tensor, autograd, files};
use shapewise_kernels::Scalar;
use std::fmt::Write;
use std::path::Path;

/// How many recorded operations, on all threads, are waiting for a backward pass.
///
/// Between training steps it should be zero. If it grows, some tensor that is kept still holds its graph.
///
/// ```
/// # use shapewise::prelude::*;
/// let w = tensor!([] = 3.0).requires_grad();
/// let kept = w.square();
/// assert_eq!(live_graph_nodes(), 1);
/// drop(kept);
/// assert_eq!(live_graph_nodes(), 0);
/// ```
#[must_use]
pub fn live_graph_nodes() -> usize {
    autograd::live_nodes()
}

/// Named series of plain numbers. It takes scalars and keeps only their values, so it never holds a graph.
///
/// ```
/// # use shapewise::prelude::*;
/// let mut metrics = Metrics::new();
/// for loss in [4.0, 2.0] {
///     metrics.log("loss", &tensor!([] = loss));
/// }
/// assert_eq!(metrics.mean("loss"), Some(3.0));
/// assert_eq!(metrics.to_csv(), "name,step,value\nloss,0,4\nloss,1,2\n");
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metrics {
    series: Vec<Series>,
    step: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Series {
    name: String,
    steps: Vec<u64>,
    values: Vec<f64>,
}

impl Metrics {
    /// No series yet.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a scalar's value to a series. On a GPU this waits for the value.
    #[track_caller]
    pub fn log<S: Shape + IsScalar, E: Element, D: Placement>(
        &mut self,
        name: &str,
        value: &Tensor<S, E, D>,
    ) {
        let value = match value.item().to_scalar() {
            Scalar::Float(value) => value,
            Scalar::Int(value) => value as f64,
            Scalar::Bool(value) => value.into(),
        };
        self.log_number(name, value);
    }

    /// Appends a plain number to a series.
    pub fn log_number(&mut self, name: &str, value: f64) {
        let at = self.series.iter().position(|series| series.name == name).unwrap_or_else(|| {
            self.series.push(Series { name: name.to_owned(), ..Series::default() });
            self.series.len() - 1
        });
        let series = &mut self.series[at];
        series.steps.push(self.step.unwrap_or(series.values.len() as u64));
        series.values.push(value);
    }

    /// Appends the bytes that tensors hold on a device to `live_bytes`, and [`live_graph_nodes`] to `graph_nodes`.
    ///
    /// Both are flat in a healthy training loop.
    pub fn log_memory(&mut self, device: &impl Placement) {
        self.log_number("live_bytes", device.memory_in_use() as f64);
        self.log_number("graph_nodes", live_graph_nodes() as f64);
    }

    /// Files all that is logged from now on under this step. Until then, each series counts its own values from 0.
    pub fn set_step(&mut self, step: u64) {
        self.step = Some(step);
    }

    /// The names of the series, in order of first use.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.series.iter().map(|series| &*series.name)
    }

    fn find(&self, name: &str) -> Option<&Series> {
        self.series.iter().find(|series| series.name == name)
    }

    /// A series' values, oldest first. It is empty if nothing was logged under this name.
    #[must_use]
    pub fn values(&self, name: &str) -> &[f64] {
        self.find(name).map_or(&[], |series| &series.values)
    }

    /// The step of each of a series' values.
    #[must_use]
    pub fn steps(&self, name: &str) -> &[u64] {
        self.find(name).map_or(&[], |series| &series.steps)
    }

    /// A series' newest value.
    #[must_use]
    pub fn last(&self, name: &str) -> Option<f64> {
        self.values(name).last().copied()
    }

    /// The mean of a series, if it has values.
    #[must_use]
    pub fn mean(&self, name: &str) -> Option<f64> {
        self.mean_of_last(name, usize::MAX)
    }

    /// The mean of a series' newest `count` values, or of all if there are fewer.
    #[must_use]
    pub fn mean_of_last(&self, name: &str, count: usize) -> Option<f64> {
        let values = self.values(name);
        let recent = &values[values.len().saturating_sub(count)..];
        // Dividing by a power of two is exact, and keeps the sum from overflowing.
        let scale = recent.len().next_power_of_two() as f64;
        let mean = || recent.iter().map(|value| value / scale).sum::<f64>() / (recent.len() as f64 / scale);
        (!recent.is_empty()).then(mean)
    }

    /// Forgets every value, as at the start of an epoch.
    pub fn clear(&mut self) {
        self.series.clear();
    }

    /// One line for each value, under the heading `name,step,value`.
    ///
    /// A name that a spreadsheet would take for a formula, such as `-log_p`, is written after a `'`, and so stays text.
    #[must_use]
    pub fn to_csv(&self) -> String {
        let mut csv = String::from("name,step,value\n");
        for Series { name, steps, values } in &self.series {
            let name = text_cell(name);
            for (step, value) in steps.iter().zip(values) {
                writeln!(csv, "{name},{step},{value}").expect("a string takes any text");
            }
        }
        csv
    }

    /// Writes [`to_csv`](Self::to_csv) to a file, atomically.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        files::save_text(path.as_ref(), &self.to_csv())
    }
}

/// A CSV cell that a spreadsheet shows as text.
fn text_cell(text: &str) -> String {
    // Spreadsheets may trim a cell first, and some take the full-width signs too. Passing over a `'` keeps the
    // names `=a` and `'=a` apart.
    let passed_over = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '\'' | '\u{feff}');
    let is_formula =
        text.trim_start_matches(passed_over).starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
            || text.trim_start_matches('\'').starts_with(['\t', '\r', '\n']);
    let mark = if is_formula { "'" } else { "" };
    // Where cells end at a semicolon or a tab, the text after one would start a cell of its own.
    if text.contains([',', ';', '\t', '"', '\n', '\r']) {
        format!("\"{mark}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{mark}{text}")
    }
}
