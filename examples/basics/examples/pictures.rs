//! Draws the book's pictures from real tensors. Copy a function to draw your own.
//!
//! ```sh
//! cargo run --example pictures -- docs/src/pictures
//! ```

use shapewise::Diagram;
use shapewise::prelude::*;
use shapewise::processes::{Group, World};
use std::ops::Range;
use std::path::PathBuf;
use std::{env, fs};

/// Three views of one buffer.
fn strides() -> Diagram {
    axes! { Row = 3, Col = 4 }
    // ANCHOR: strides
    let x = tensor!((arange([Row, Col]) + 1.0) * 10.0);
    let whole = x.storage_diagram().caption("x");
    let transposed = x.reorder((Col, Row)).storage_diagram().caption("x.reorder((Col, Row))");
    let column = x.select(Col, 2).storage_diagram().caption("x.select(Col, 2)");
    whole.above(transposed).above(column)
    // ANCHOR_END: strides
}

/// Operands as they are stored, and then as an addition sees them.
fn alignment() -> Diagram {
    axes! { T = 2, D = 3 }
    let a = tensor!([T, D] = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    let b = tensor!([D, T] = [[10.0, 40.0], [20.0, 50.0], [30.0, 60.0]]);
    let c = tensor!([D] = [100.0, 200.0, 300.0]);
    let by_d = index(D);

    let stored = (a.diagram_with(&by_d).caption("a"))
        .beside(b.diagram_with(&by_d).caption("b"))
        .beside(c.diagram_with(&by_d).caption("c"));
    let aligned = (a.diagram_with(&by_d).caption("a as it is"))
        .beside(b.reorder((T, D)).diagram_with(&by_d).caption("+ b, reordered"))
        .beside(c.expand(T).diagram_with(&by_d).caption("+ c, repeated"))
        .beside(tensor!(a + b + c).diagram_with(&by_d).caption("= a + b + c"));
    stored.above(aligned)
}

/// A split into heads, and what reading the same buffer in another shape gives.
fn heads() -> Diagram {
    axes! { T = 4, H = 2, Dh = 3, D = H * Dh }
    // ANCHOR: heads
    let x = arange((T, D));
    let head = index(H).expand((T, Dh)).reorder((T, H, Dh)).merge((H, Dh), D);
    let whole = x.diagram_with(&head).caption("x, coloured by head");

    let split = x.split(D, (H, Dh)).reorder((H, T, Dh));
    let right = split.diagram_with(&index(H)).caption("split by name, then reordered");
    // ANCHOR_END: heads

    // No operation does this, so the elements go through a `Vec`. Their colours take the same way.
    let reshaped = Tensor::from_vec((H, T, Dh), x.to_vec()).unwrap();
    let moved = Tensor::from_vec((H, T, Dh), head.to_vec()).unwrap();
    let wrong = reshaped.diagram_with(&moved).caption("reshaped by position: heads mix");
    whole.above(right.beside(wrong))
}

/// A causal mask, and the attention weights under it.
fn mask() -> Diagram {
    axes! { T = 4, S = 4 }
    let scores = randn((T, S), &mut seeded(1));
    let visible = causal_mask((T, S));
    let masked = tensor!(visible.if_else(scores, f32::NEG_INFINITY));

    let inputs = scores.diagram().caption("scores").beside(visible.diagram().caption("causal mask"));
    // The last bits of an exponential depend on the processor, and a cell's tooltip would show them.
    let weights = tensor!((masked.softmax(S) * 1000.0).round() / 1000.0);
    let weights = weights.diagram().caption("weights: softmax over S");
    inputs.above(masked.diagram().caption("masked scores").beside(weights))
}

/// The positions that a process holds: parts follow the ranks, and the first processes get one more.
fn part(len: usize, rank: usize, processes: usize) -> Range<usize> {
    let start = |rank: usize| rank * (len / processes) + rank.min(len % processes);
    start(rank)..start(rank + 1)
}

/// A batch, and the part of it that each of three processes holds. One process draws them all, as slices.
fn shards() -> Diagram {
    axes! { B, D = 2 }
    let (len, processes) = (7, 3);
    let x = arange((B::of(len), D));

    // Under `mpirun`, each process checks that `part` is the library's cut.
    let own = x.shard(B).local_part(Shard::<B>);
    assert_eq!(own.to_vec(), x.slice(B, part(len, World.rank(), World.size())).to_vec());

    let parts = (0..processes).map(|rank| part(len, rank, processes));
    let ranks = parts.clone().zip(0..).flat_map(|(rows, rank)| rows.map(move |_| rank));
    let owner = Tensor::<_, i64>::from_vec(x.axis(B), ranks.collect()).unwrap();
    let pictures = parts.enumerate().map(|(rank, rows)| {
        let colours = owner.slice(B, rows.clone()).as_shard(B, World);
        x.slice(B, rows).as_shard(B, World).diagram_with(&colours).caption(&format!("process {rank}"))
    });
    let held = pictures.reduce(Diagram::beside).unwrap().caption("x.shard(B) on three processes");
    x.diagram_with(&owner).caption("x\nthe whole batch").beside(held)
}

fn pictures() -> [(&'static str, Diagram); 5] {
    [
        ("strides.svg", strides()),
        ("alignment.svg", alignment()),
        ("heads.svg", heads()),
        ("mask.svg", mask()),
        ("shards.svg", shards()),
    ]
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = env::args_os().skip(1).map(PathBuf::from);
    let folder = match (arguments.next(), arguments.next()) {
        (Some(folder), None) if !folder.to_string_lossy().starts_with('-') => folder,
        _ => return Err("usage: pictures FOLDER".into()),
    };
    let pictures = pictures();
    if World.rank() == 0 {
        fs::create_dir_all(&folder).map_err(|cause| format!("cannot make {}: {cause}", folder.display()))?;
        for (name, picture) in pictures {
            let path = folder.join(name);
            fs::write(&path, picture.to_string())
                .map_err(|cause| format!("cannot write {}: {cause}", path.display()))?;
            println!("{}", path.display());
        }
    }
    Ok(())
}

#[test]
fn the_book_has_the_current_pictures() {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../docs/src/pictures");
    for (name, picture) in pictures() {
        let committed = fs::read_to_string(folder.join(name)).unwrap();
        assert!(
            committed.lines().eq(picture.to_string().lines()),
            "{name} is stale: run `cargo run --example pictures -- docs/src/pictures`"
        );
    }
}
