//! Each mistake gives its pinned error, and its fixed twin runs.
//!
//! A case is a folder `lessons/LESSON/CASE` with `wrong.rs`, `wrong.stderr` and `fixed.rs`.

mod cases;
mod other_compiler;
mod pinned;
mod selection;

/// The twins and the book's listings. They share this binary, since linking each would take minutes.
mod runs {
    use std::sync::Mutex;

    /// Some programs count the bytes and graph nodes of the whole process.
    fn alone(program: fn()) {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock();
        program();
    }

    include!(concat!(env!("OUT_DIR"), "/programs.rs"));
}
