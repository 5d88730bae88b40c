//! A piece of SVG that knows its size, so that pieces can be put side by side.
//!
//! All text is in a fixed-width font, whose widths can be known without a renderer. Styles are attributes, since the
//! rules of a style sheet would leak into a page that has the picture inline.

use std::fmt::{self, Formatter};

const INK: &str = "#1b2430";
const FAINT_INK: &str = "#566170";
const MARGIN: usize = 18;
const LINE_HEIGHT: usize = 18;
/// The length at which a paragraph is wrapped, in characters.
const LINE_LENGTH: usize = 88;

#[derive(Clone, Copy)]
pub(super) enum Font {
    Caption,
    Shape,
    Axis,
    Index,
    Value,
    FaintValue,
}

impl Font {
    /// The size, the colour, and whether it is bold.
    fn style(self) -> (usize, &'static str, bool) {
        match self {
            Self::Caption => (13, INK, true),
            Self::Shape => (12, FAINT_INK, false),
            Self::Axis => (12, INK, true),
            Self::Index => (10, FAINT_INK, false),
            Self::Value => (12, INK, false),
            Self::FaintValue => (12, FAINT_INK, false),
        }
    }

    pub fn width(self, text: &str) -> usize {
        (columns(text) * self.style().0 * 61).div_ceil(100)
    }
}

/// Errs on the wide side: from Hangul on, every character counts as two, as those of East Asian scripts are.
fn columns(text: &str) -> usize {
    text.chars().map(|letter| if letter < '\u{1100}' { 1 } else { 2 }).sum()
}

/// XML has no way at all to write most control characters.
pub(super) fn escaped(text: &str) -> String {
    let mut xml = String::new();
    for letter in text.chars() {
        match letter {
            '&' => xml.push_str("&amp;"),
            '<' => xml.push_str("&lt;"),
            '>' => xml.push_str("&gt;"),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => xml.push(char::REPLACEMENT_CHARACTER),
            _ => xml.push(letter),
        }
    }
    xml
}

/// Breaks lines at spaces, and inside a word only if it is longer than a line.
fn wrapped(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for given in text.lines() {
        let mut line = String::new();
        for word in given.split_whitespace() {
            if !line.is_empty() && columns(&line) + 1 + columns(word) > LINE_LENGTH {
                lines.push(std::mem::take(&mut line));
            } else if !line.is_empty() {
                line.push(' ');
            }
            for letter in word.chars() {
                if columns(&line) >= LINE_LENGTH {
                    lines.push(std::mem::take(&mut line));
                }
                line.push(letter);
            }
        }
        lines.push(line);
    }
    lines
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Canvas {
    elements: String,
    pub width: usize,
    pub height: usize,
}

impl Canvas {
    pub fn paragraph(text: &str, font: Font) -> Self {
        let mut canvas = Self::default();
        for (at, line) in wrapped(text).iter().enumerate() {
            canvas.text(0, at * LINE_HEIGHT + LINE_HEIGHT / 2, line, font);
        }
        canvas
    }

    /// Adds elements that reach no further right and down than this corner.
    pub fn add(&mut self, elements: &str, right: usize, bottom: usize) {
        self.elements.push_str(elements);
        self.elements.push('\n');
        (self.width, self.height) = (self.width.max(right), self.height.max(bottom));
    }

    /// Text that starts at `x`, and has its middle at the height `y`.
    pub fn text(&mut self, x: usize, y: usize, text: &str, font: Font) {
        self.add(&text_element(x, y, text, font, ""), x + font.width(text), y + LINE_HEIGHT / 2);
    }

    /// Text that has its middle at this point, or as near as the left edge allows.
    pub fn centred(&mut self, x: usize, y: usize, text: &str, font: Font) {
        let half = font.width(text).div_ceil(2);
        let x = x.max(half);
        self.add(&text_element(x, y, text, font, r#" text-anchor="middle""#), x + half, y + LINE_HEIGHT / 2);
    }

    /// An arrow that rises from one point on the line `base` to the height `top`, and comes down on another.
    pub fn arrow(&mut self, from: usize, to: usize, top: usize, base: usize) {
        let line =
            format!(r#"<path d="M{from} {base}V{top}H{to}V{}" fill="none" stroke="{INK}"/>"#, base - 6);
        self.add(&format!(r#"{line}<path d="M{to} {base}l-3.5 -7h7z" fill="{INK}"/>"#), to + 4, base);
    }

    pub fn place(&mut self, x: usize, y: usize, other: &Self) {
        let moved = format!("<g transform=\"translate({x} {y})\">\n{}</g>", other.elements);
        self.add(&moved, x + other.width, y + other.height);
    }

    pub fn beside(mut self, right: &Self, gap: usize) -> Self {
        self.place(if self.width == 0 { 0 } else { self.width + gap }, 0, right);
        self
    }

    pub fn above(mut self, below: &Self, gap: usize) -> Self {
        self.place(0, if self.height == 0 { 0 } else { self.height + gap }, below);
        self
    }

    /// The background is opaque, since a picture cannot tell whether the page around it is light or dark.
    pub fn write_document(&self, f: &mut Formatter<'_>, title: &str) -> fmt::Result {
        let (width, height) = (self.width + 2 * MARGIN, self.height + 2 * MARGIN);
        write!(
            f,
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace">
<title>{}</title>
<rect x="0.5" y="0.5" width="{}" height="{}" rx="8" fill="#ffffff" stroke="#d5dae1"/>
<g transform="translate({MARGIN} {MARGIN})">
{}</g>
</svg>
"##,
            escaped(title),
            width - 1,
            height - 1,
            self.elements,
        )
    }
}

fn text_element(x: usize, y: usize, text: &str, font: Font, anchor: &str) -> String {
    let (size, colour, is_bold) = font.style();
    let (baseline, weight) = (y + size / 3, if is_bold { r#" font-weight="bold""# } else { "" });
    let text = escaped(text);
    format!(
        r#"<text x="{x}" y="{baseline}" font-size="{size}" fill="{colour}"{weight}{anchor}>{text}</text>"#
    )
}
