//! The text and the colour of each element.

use super::canvas::{Canvas, Font, escaped};
use super::sample::{Cell, Role, Sample};
use shapewise_kernels::{DType, Scalar};

pub(super) const HEIGHT: usize = 28;

/// Paul Tol's "light" scheme, which is made for dark text and for colour-blind readers.
const GROUPS: [&str; 8] =
    ["#77aadd", "#ee8866", "#eedd88", "#44bb99", "#ffaabb", "#99ddff", "#bbcc33", "#aaaa00"];
const ZERO: [u8; 3] = [0xf4, 0xf6, 0xf9];
const POSITIVE: [u8; 3] = [0x77, 0xaa, 0xdd];
const NEGATIVE: [u8; 3] = [0xf0, 0x9a, 0x5c];
const NOT_FINITE: &str = "#c9ced6";

/// Draws some cells alike: with one width, one number of decimals and one scale of colour.
#[derive(Clone, Copy)]
pub(super) struct Painter {
    pub width: usize,
    decimals: usize,
    largest: f64,
    dtype: DType,
}

impl Painter {
    /// For the cells of a tensor, and some others from its buffer.
    pub fn of(sample: &Sample<'_>, others: &[Cell]) -> Self {
        let (dtype, cells) = (sample.dtype, || sample.cells.iter().chain(others));
        let finite = || cells().map(|cell| number(cell.value)).filter(|x| x.is_finite());
        let are_whole = |scale: f64| finite().all(|x| (x * scale).fract() == 0.0);
        let decimals = [1.0, 10.0].into_iter().position(are_whole).unwrap_or(2);
        let mut painter =
            Self { width: 0, decimals, largest: finite().map(f64::abs).fold(0.0, f64::max), dtype };
        let widths = cells().map(|cell| Font::Value.width(&painter.rounded(cell.value)) + 12);
        painter.width = widths.fold(34, usize::max);
        painter
    }

    /// With cells of at least this width.
    pub fn at_least(self, width: usize) -> Self {
        Self { width: self.width.max(width), ..self }
    }

    /// A cell with its top left corner at this point. A viewer shows its title as a tooltip.
    pub fn draw(&self, canvas: &mut Canvas, x: usize, y: usize, cell: &Cell) {
        let colon = if cell.label.is_empty() { "" } else { ": " };
        let group = cell.group.map_or(String::new(), |group| format!(" (group {group})"));
        let title = escaped(&format!("{}{colon}{}{group}", cell.label, self.exact(cell.value)));
        let (fill, outline, font) = match cell.role {
            Role::Plain => (self.fill(cell), "", Font::Value),
            Role::Repeat => (
                self.fill(cell),
                r##" fill-opacity="0.35" stroke="#8a94a3" stroke-dasharray="3 2""##,
                Font::FaintValue,
            ),
            Role::Unused => (shade(0.0), "", Font::FaintValue),
        };
        let (left, top, width, height) = (x + 1, y + 1, self.width - 2, HEIGHT - 2);
        let size = format!(r#"x="{left}" y="{top}" width="{width}" height="{height}""#);
        let opening = format!(r#"<g><title>{title}</title><rect {size} rx="3" fill="{fill}"{outline}/>"#);
        canvas.add(&opening, x + self.width, y + HEIGHT);
        canvas.centred(x + self.width / 2, y + HEIGHT / 2, &self.rounded(cell.value), font);
        canvas.add("</g>", 0, 0);
    }

    fn fill(&self, cell: &Cell) -> String {
        match (cell.group, number(cell.value)) {
            (Some(group), _) => GROUPS[group.rem_euclid(GROUPS.len() as i64) as usize].into(),
            (None, x) if !x.is_finite() => NOT_FINITE.into(),
            (None, 0.0) => shade(0.0),
            (None, x) => shade(x / self.largest),
        }
    }

    /// A float that would round to zero, or be very long, is in scientific notation.
    fn rounded(&self, value: Scalar) -> String {
        match value {
            Scalar::Float(0.0) => "0".into(),
            Scalar::Float(x) if !(0.005..1e6).contains(&x.abs()) => format!("{x:.1e}"),
            Scalar::Float(x) => format!("{x:.0$}", self.decimals),
            _ => self.exact(value),
        }
    }

    fn exact(&self, value: Scalar) -> String {
        match value {
            Scalar::Float(x) if self.dtype == DType::F64 => format!("{x:?}"),
            Scalar::Float(x) => format!("{:?}", x as f32),
            Scalar::Int(n) => n.to_string(),
            Scalar::Bool(truth) => truth.to_string(),
        }
    }
}

fn number(value: Scalar) -> f64 {
    match value {
        Scalar::Float(x) => x,
        Scalar::Int(n) => n as f64,
        Scalar::Bool(truth) => f64::from(truth),
    }
}

/// The colour of a number from -1 to 1.
fn shade(x: f64) -> String {
    let full = if x < 0.0 { NEGATIVE } else { POSITIVE };
    let mixed =
        |at: usize| (f64::from(ZERO[at]) * (1.0 - x.abs()) + f64::from(full[at]) * x.abs()).round() as u8;
    format!("#{:02x}{:02x}{:02x}", mixed(0), mixed(1), mixed(2))
}
