//! Pictures of tensors, read back with an XML parser.

use crate::panic_message;
use roxmltree::{Document, Node};
use shapewise::Diagram;
use shapewise::prelude::*;
use std::process::Command;

axes! { A, B, C, D, E, F, G, H, 時間, Größe }

#[derive(Debug)]
struct Cell {
    tooltip: String,
    text: String,
    fill: String,
    is_dashed: bool,
    x: f64,
    y: f64,
}

fn child<'a>(node: Node<'a, 'a>, tag: &str) -> Option<Node<'a, 'a>> {
    node.children().find(|child| child.has_tag_name(tag))
}

fn number(node: Node<'_, '_>, attribute: &str) -> f64 {
    node.attribute(attribute).unwrap().parse().unwrap()
}

/// Where an element is in the whole picture.
fn position(node: Node<'_, '_>) -> (f64, f64) {
    let moves = node.ancestors().filter_map(|it| it.attribute("transform")?.strip_prefix("translate("));
    moves.fold((number(node, "x"), number(node, "y")), |(x, y), by| {
        let (right, down) = by.trim_end_matches(')').split_once(' ').unwrap();
        (x + right.parse::<f64>().unwrap(), y + down.parse::<f64>().unwrap())
    })
}

/// Also checks that the cells are inside the picture, and that no two overlap.
fn cells(diagram: &Diagram) -> Vec<Cell> {
    let svg = diagram.to_string();
    let document = Document::parse(&svg).unwrap();
    let (root, mut boxes) = (document.root_element(), Vec::<[f64; 4]>::new());
    let groups = root.descendants().filter(|node| node.has_tag_name("g") && child(*node, "title").is_some());
    Vec::from_iter(groups.map(|group| {
        let [title, rect, text] = ["title", "rect", "text"].map(|tag| child(group, tag).unwrap());
        let (x, y) = position(rect);
        let (right, bottom) = (x + number(rect, "width"), y + number(rect, "height"));
        assert!(right < number(root, "width") && bottom < number(root, "height"));
        assert!(boxes.iter().all(|it| right <= it[0] || bottom <= it[1] || it[2] <= x || it[3] <= y));
        boxes.push([x, y, right, bottom]);
        let (text_x, text_y) = position(text);
        assert!((x..right).contains(&text_x) && (y..bottom).contains(&text_y));
        Cell {
            tooltip: title.text().unwrap().into(),
            text: text.text().unwrap().into(),
            fill: rect.attribute("fill").unwrap().into(),
            is_dashed: rect.has_attribute("stroke-dasharray"),
            x,
            y,
        }
    }))
}

fn values(diagram: &Diagram) -> Vec<String> {
    Vec::from_iter(cells(diagram).into_iter().map(|cell| cell.text))
}

fn texts(diagram: &Diagram, tag: &str) -> Vec<String> {
    let svg = diagram.to_string();
    let document = Document::parse(&svg).unwrap();
    let nodes = document.descendants().filter(|node| node.has_tag_name(tag));
    Vec::from_iter(nodes.map(|node| node.text().unwrap_or("").into()))
}

#[test]
fn each_value_of_a_view_is_in_its_row_and_column() {
    for (a, b, c) in [(2, 3, 4), (3, 3, 3)] {
        let x = arange((A::of(a), B::of(b + 1), C::of(c))).slice(B, 1..).reorder((C, A, B));
        let drawn = cells(&x.diagram());
        assert_eq!(drawn.len(), a * b * c);
        for k in 0..c {
            let grid = &drawn[k * a * b..];
            for i in 0..a {
                for j in 0..b {
                    let (cell, value) = (&grid[i * b + j], (i * (b + 1) + j + 1) * c + k);
                    assert_eq!(cell.tooltip, format!("C={k}, A={i}, B={j}: {value}.0"));
                    assert_eq!(cell.text, value.to_string());
                    assert_eq!((cell.x, cell.y), (grid[j].x, grid[i * b].y));
                }
            }
            assert!(grid[0].x < grid[1].x && grid[0].y < grid[b].y);
        }
    }
}

#[test]
fn every_rank_is_drawn() {
    assert_eq!(values(&tensor!([] = 2.5).diagram()), ["2.5"]);
    assert_eq!(values(&arange(A::of(3)).diagram()), ["0", "1", "2"]);
    let x = arange((A::of(2), B::of(1), C::of(2), D::of(1), E::of(2), F::of(2), G::of(1), H::of(3)));
    assert_eq!(values(&x.diagram()), Vec::from_iter((0..48).map(|n| n.to_string())));
    assert_eq!(cells(&x.diagram())[29].tooltip, "A=1, B=0, C=0, D=0, E=0, F=1, G=0, H=2: 29.0");
}

#[test]
fn an_empty_tensor_says_so() {
    let x = zeros((A::of(1 << 40), B::of(0), C::of(3)));
    for diagram in [x.diagram(), x.storage_diagram(), x.diagram_with(&index(C::of(3)))] {
        assert!(cells(&diagram).is_empty());
        assert_eq!(texts(&diagram, "text").last().unwrap(), "no elements");
    }
}

#[test]
fn every_element_type_is_written_in_its_own_way() {
    let x = tensor!([A] = [0.0, 1.0, 200.0]);
    for diagram in [
        x.cast::<f64>().diagram(),
        x.cast::<f16>().diagram(),
        x.cast::<bf16>().diagram(),
        x.cast::<i32>().diagram(),
        x.cast::<u8>().diagram(),
    ] {
        assert_eq!(values(&diagram), ["0", "1", "200"]);
    }
    let extremes = tensor!([A; i64] = [i64::MIN, i64::MAX]);
    assert_eq!(values(&extremes.diagram()), [i64::MIN.to_string(), i64::MAX.to_string()]);

    let mask = cells(&causal_mask((A::of(2), B::of(2))).diagram());
    assert_eq!(Vec::from_iter(mask.iter().map(|cell| &cell.text)), ["true", "false", "true", "true"]);
    assert!(mask[0].fill == mask[2].fill && mask[0].fill != mask[1].fill);
}

#[test]
fn special_values_are_named_and_leave_the_scale_of_colour_alone() {
    let x = tensor!([A] = [-2.0, 0.126, 2.0, 1e-9, f32::NAN, f32::INFINITY, f32::NEG_INFINITY]);
    assert_eq!(values(&x.diagram()), ["-2.00", "0.13", "2.00", "1.0e-9", "NaN", "inf", "-inf"]);
    let (all, finite) = (cells(&x.diagram()), cells(&x.slice(A, ..3).diagram()));
    assert_eq!(all[1].tooltip, "A=1: 0.126");
    assert!((0..3).all(|at| all[at].fill == finite[at].fill && all[at].fill != all[4].fill));
    assert!(all[0].fill != all[2].fill && all[1].fill != all[2].fill);
    assert_eq!(values(&tensor!([A; f64] = [f64::MAX, 0.0]).diagram()), ["1.8e308", "0"]);
}

#[test]
fn a_large_tensor_shows_its_ends() {
    let drawn = cells(&index(A::of(300)).expand(B::of(1 << 40)).diagram());
    let ends = |len: usize| (0..4).chain(len - 4..len);
    let expected = ends(1 << 40).flat_map(|b| ends(300).map(move |a| format!("B={b}, A={a}: {a}")));
    assert_eq!(Vec::from_iter(drawn.into_iter().map(|cell| cell.tooltip)), Vec::from_iter(expected));

    for n in [2, 3, 9, 200] {
        let shape = (A::of(n), B::of(n), C::of(n), D::of(n), E::of(n), F::of(n), G::of(n));
        let x = arange(H::of(n)).expand(shape);
        for diagram in [x.diagram(), x.storage_diagram()] {
            assert!(cells(&diagram).len() <= 512 && diagram.to_string().len() < 200_000);
            let last = cells(&diagram).pop().unwrap().tooltip;
            assert_eq!(last.matches(&format!("={}", n - 1)).count(), 8, "{last}");
        }
    }
}

#[test]
fn repeats_are_dashed() {
    let drawn = cells(&arange(B::of(2)).expand(A::of(2)).diagram());
    assert_eq!(Vec::from_iter(drawn.iter().map(|cell| cell.is_dashed)), [false, false, true, true]);
}

#[test]
fn groups_are_aligned_by_name() {
    let x = zeros((A::of(2), B::of(2), C::of(2)));
    let groups = tensor!([C, A; i32] = [[0, 1], [2, -1]]);
    let drawn = cells(&tensor!(x.diagram_with(groups)));
    let expected = [0, 2, 0, 2, 1, -1, 1, -1];
    for (cell, group) in drawn.iter().zip(expected) {
        assert!(cell.tooltip.ends_with(&format!("(group {group})")), "{cell:?}");
        for (other, theirs) in drawn.iter().zip(expected) {
            assert_eq!(cell.fill == other.fill, group == theirs);
        }
    }
    assert_eq!(
        panic_message(|| x.diagram_with(&index(B::of(3)))),
        "`diagram_with`: axis `B` has size 2 in [A=2, B=2, C=2], but 3 in [B=3]"
    );
}

#[test]
fn the_buffer_has_the_colours_of_the_view() {
    let x = tensor!(arange([A::of(3), B::of(4)]) + 50.0).slice(B, 1..3).reorder((B, A));
    let diagram = x.storage_diagram();
    let drawn = cells(&diagram);
    let (buffer, view) = drawn.split_at(12);
    for (place, cell) in buffer.iter().enumerate() {
        assert_eq!(cell.text, (50 + place).to_string());
        match place % 4 {
            b @ (1 | 2) => assert_eq!(cell.fill, view[(b - 1) * 3 + place / 4].fill),
            _ => assert!(view.iter().all(|viewed| viewed.fill != cell.fill)),
        }
    }
    assert_ne!(view[0].fill, view[3].fill);
    let texts = texts(&diagram, "text");
    for text in ["[B=2, A=3] f32, strides [1, 4], offset 1, in a buffer of 12", "A +4", "B +1"] {
        assert!(texts.iter().any(|it| it == text), "{texts:?}");
    }
}

#[test]
fn a_long_buffer_shows_where_each_stride_leads() {
    let x = arange((A::of(9), B::of(10), C::of(10), D::of(10), E::of(10))).select(A, 2);
    let drawn = cells(&x.storage_diagram());
    let buffer = drawn.iter().filter(|cell| cell.tooltip.starts_with("place"));
    let places = [20_000, 20_001, 20_002, 20_010, 20_100, 21_000, 29_999];
    assert_eq!(Vec::from_iter(buffer.map(|cell| cell.text.parse::<i32>().unwrap())), places);
}

#[test]
fn names_and_captions_may_be_any_text() {
    let x = zeros((時間::of(1), Größe::of(1))).twin(Größe);
    let diagram = x.diagram().caption("</svg> & \"ü\" ]]>\u{0}\u{ffff}\nsecond");
    assert_eq!(cells(&diagram)[0].tooltip, "時間=0, Twin<Größe>=0: 0.0");
    assert_eq!(texts(&diagram, "text")[..2], ["</svg> & \"ü\" ]]>\u{fffd}\u{fffd}", "second"]);
    assert!(texts(&diagram, "title")[0].ends_with("second: [時間=1, Twin<Größe>=1] f32"));

    let long = texts(&x.diagram().caption(&format!("{} {}", "x".repeat(100), "word ".repeat(20))), "text");
    assert_eq!(long[0], "x".repeat(88));
    assert_eq!(long[1..3].join(" "), "x".repeat(12) + &" word".repeat(20));
}

#[test]
fn pictures_stand_beside_and_above_each_other() {
    let [a, b, c] = [1.0, 2.0, 3.0].map(|value| full(A::of(1), value).diagram());
    let picture = a.beside(b).above(c);
    let [a, b, c] = &cells(&picture)[..] else { panic!("{picture}") };
    assert_eq!([&a.text, &b.text, &c.text], ["1", "2", "3"]);
    assert!(a.x < b.x && a.y == b.y && a.x == c.x && a.y < c.y);
}

#[test]
fn a_picture_keeps_neither_the_buffer_nor_the_graph() {
    let mut x = ones(A::of(2));
    let picture = x.storage_diagram();
    assert!(x.try_view_mut().is_ok());
    assert_eq!(picture, ones(A::of(2)).storage_diagram());

    let w = x.requires_grad();
    let y = tensor!(w * 3.0);
    assert_eq!(values(&y.diagram()), ["3", "3"]);
    assert_eq!(y.sum_all().grad(&w).to_vec(), [3.0, 3.0]);
}

#[test]
fn evcxr_gets_a_picture_and_plain_text() {
    let x = arange(A::of(2));
    if std::env::var_os("SHAPEWISE_TEST_AS_NOTEBOOK").is_some() {
        println!();
        x.evcxr_display();
        x.diagram().caption("a\nEVCXR_END_CONTENT\nb").evcxr_display();
    } else {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["evcxr_gets_a_picture", "--nocapture"]).env("SHAPEWISE_TEST_AS_NOTEBOOK", "1");
        let printed = String::from_utf8(child.output().unwrap().stdout).unwrap();
        let blocks = printed.split("\nEVCXR_BEGIN_CONTENT ").skip(1);
        let blocks = Vec::from_iter(blocks.map(|it| it.split("\nEVCXR_END_CONTENT").next().unwrap()));
        assert_eq!(blocks.len(), 4, "{printed}");
        assert_eq!(format!("{}\n", blocks[0]), format!("image/svg+xml\n{}", x.diagram()));
        assert_eq!(blocks[1], format!("text/plain\n{x}"));
        assert!(blocks[2].starts_with("image/svg+xml\n<svg") && blocks[2].ends_with("</svg>"));
        assert_eq!(blocks[3], "text/plain\nDiagram(a EVCXR_END_CONTENT b: [A=2] f32)");
    }
}
