//! Pictures of tensors, as SVG.
//!
//! `sample` reads the few elements that are shown, and `cells` chooses their text and colours. `grid` and `storage`
//! lay those out on a `canvas`. Only the methods here are generic.

mod canvas;
mod cells;
mod grid;
mod sample;
mod storage;

use crate::named::Named;
use crate::tensor::rules::Broadcasts;
use crate::{Element, Integer, Shape, Tensor};
use canvas::{Canvas, Font};
use cells::Painter;
use sample::Sample;
use shapewise_kernels::{AxisSet, Place};
use std::fmt::{self, Debug, Display, Formatter};

/// A picture of one or more tensors. Its `Display` is an SVG document.
///
/// It holds only the drawing, so it keeps no tensor or graph alive. The look may change in any release.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { Row = 2, Col = 3 }
/// let x = arange((Row, Col));
/// let picture = x.diagram().caption("x").beside(x.sum(Col).diagram().caption("x.sum(Col)"));
/// let svg = picture.to_string(); // for `std::fs::write("sum.svg", svg)`
/// assert!(svg.starts_with("<svg") && svg.contains("Row=1: 12.0"));
/// ```
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct Diagram {
    canvas: Canvas,
    /// The captions and shapes in one line, for those who cannot see the picture.
    summary: String,
}

impl<S: Shape, E: Element, D> Tensor<S, E, D> {
    /// Draws the elements, as a grid for the last two axes at each position of the others.
    ///
    /// Positive numbers are blue, negative ones are orange, and a `bool` tensor is drawn as a mask. An element that
    /// only repeats another, as after [`expand`](Self::expand), is pale and dashed.
    ///
    /// As in printing, a large tensor shows only the ends of its long axes, and a [sharded](crate::Shard) axis shows
    /// this process's part, with no message to the others. At most 512 elements are read, from any device.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T = 3, S = 3 }
    /// let svg = causal_mask((T, S)).diagram().to_string();
    /// assert!(svg.contains("T=1, S=0: true") && svg.contains("T=1, S=2: false"));
    /// ```
    #[track_caller]
    #[doc(alias = "draw", alias = "svg", alias = "plot")]
    pub fn diagram(&self) -> Diagram {
        Diagram::of_values(self.named("diagram"), None)
    }

    /// A [`diagram`](Self::diagram) in which `groups` chooses each element's colour.
    ///
    /// `groups` is aligned by name, and may lack axes. So `&index(H)` gives each position of `H` its own colour. There
    /// are eight colours, which then repeat.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T = 2, H = 2, Dh = 3 }
    /// let svg = arange((T, H, Dh)).diagram_with(&index(H)).to_string();
    /// assert!(svg.contains("T=0, H=1, Dh=2: 5.0 (group 1)"));
    /// ```
    ///
    /// # Panics
    ///
    /// If a run-time axis has another size in `groups`.
    #[track_caller]
    pub fn diagram_with<G: Shape, At>(&self, groups: &Tensor<G, impl Integer, impl Sized>) -> Diagram
    where
        Self: Broadcasts<G, (), At>,
    {
        Diagram::of_values(self.named("diagram_with"), Some(groups.named("diagram_with")))
    }

    /// Draws the flat buffer beside the tensor that views it, with the offset and an arrow for each stride.
    ///
    /// An element has the same colour in both, and those that the view leaves out have none. A long buffer shows
    /// only the view's first few elements, its last, and those that the arrows point at.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row = 2, Col = 3 }
    /// let svg = arange((Row, Col)).select(Col, 1).storage_diagram().to_string();
    /// assert!(svg.contains("strides [3], offset 1") && svg.contains("Row +3"));
    /// ```
    #[track_caller]
    pub fn storage_diagram(&self) -> Diagram {
        Diagram::of_storage(self.named("storage_diagram"))
    }

    /// Shows the [`diagram`](Self::diagram) in an evcxr notebook, which calls this on the last expression of a cell.
    /// Where no picture can be shown, as in a terminal, the tensor is printed.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row = 2, Col = 3 }
    /// arange((Row, Col)).evcxr_display();
    /// ```
    #[track_caller]
    pub fn evcxr_display(&self) {
        self.diagram().show(self);
    }
}

impl Diagram {
    /// Puts a line of text over the picture. A long one is wrapped.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { D = 3 }
    /// let svg = ones(D).diagram().caption("a < b").to_string();
    /// assert!(svg.contains("<title>a &lt; b: [D=3] f32</title>"));
    /// ```
    pub fn caption(self, text: &str) -> Self {
        let canvas = Canvas::paragraph(text, Font::Caption).above(&self.canvas, 0);
        let words = Vec::from_iter(text.split_whitespace());
        Self { canvas, summary: format!("{}: {}", words.join(" "), self.summary) }
    }

    /// Puts this picture to the left of another, with their tops level.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row = 2, Col = 3 }
    /// let svg = ones(Row).diagram().beside(ones(Col).diagram()).to_string();
    /// assert!(svg.contains("<title>[Row=2] f32; [Col=3] f32</title>"));
    /// ```
    pub fn beside(self, right: Self) -> Self {
        Self { canvas: self.canvas.beside(&right.canvas, 36), summary: self.summary + "; " + &right.summary }
    }

    /// Puts this picture over another, with their left edges in line.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row = 2, Col = 3 }
    /// let svg = ones(Row).diagram().above(ones(Col).diagram()).to_string();
    /// assert!(svg.find("Row=1: 1.0").unwrap() < svg.find("Col=2: 1.0").unwrap());
    /// ```
    pub fn above(self, below: Self) -> Self {
        Self { canvas: self.canvas.above(&below.canvas, 26), summary: self.summary + "; " + &below.summary }
    }

    /// Shows the picture in an evcxr notebook, which calls this on the last expression of a cell.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row = 2, Col = 3 }
    /// arange((Row, Col)).storage_diagram().evcxr_display();
    /// ```
    pub fn evcxr_display(&self) {
        self.show(self);
    }

    /// evcxr reads each form of a result from the standard output, between two marks.
    fn show(&self, plain: &dyn Debug) {
        for (kind, content) in [("image/svg+xml", self.to_string()), ("text/plain", format!("{plain:?}"))] {
            println!("EVCXR_BEGIN_CONTENT {kind}\n{}\nEVCXR_END_CONTENT", content.trim_end());
        }
    }

    #[track_caller]
    fn of_values(x: Named<'_>, groups: Option<Named<'_>>) -> Self {
        let mut sample = x.check(Sample::of(x));
        if let Some(groups) = groups {
            if let Some(clash) = x.sizes().clash(groups.sizes(), AxisSet::EMPTY) {
                x.fail(clash);
            }
            x.check(sample.group_by(groups));
        }
        Self::headed(x, "", &grid::draw(&sample, &Painter::of(&sample, &[])))
    }

    #[track_caller]
    fn of_storage(x: Named<'_>) -> Self {
        let (layout, len) = (x.raw.array().layout(), storage::buffer_len(x.raw.array()));
        let detail =
            format!(", strides {:?}, offset {}, in a buffer of {len}", layout.strides(), layout.offset());
        Self::headed(x, &detail, &x.check(storage::draw(x)))
    }

    fn headed(x: Named<'_>, detail: &str, body: &Canvas) -> Self {
        let place = match x.raw.place() {
            Place::Cpu => String::new(),
            place => format!(" on {place}"),
        };
        let summary = format!("{} {}{place}{detail}", x.sizes(), x.raw.array().dtype());
        Self { canvas: Canvas::paragraph(&summary, Font::Shape).above(body, 6), summary }
    }
}

/// Writes an SVG document, which has its own background and needs no other file.
impl Display for Diagram {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.canvas.write_document(f, &self.summary)
    }
}

/// Writes the captions and shapes in one line.
impl Debug for Diagram {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "Diagram({})", self.summary)
    }
}
