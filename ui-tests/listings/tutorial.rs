//! Runs the tutorial's program, and checks that it prints what the page shows, step by step.

use std::cell::RefCell;

thread_local! {
    static PRINTED: RefCell<String> = const { RefCell::new(String::new()) };
}

mod program {
    /// Takes the place of the standard macro in the program.
    macro_rules! println {
        ($($argument:tt)*) => {{
            let line = format!($($argument)*);
            super::PRINTED.with_borrow_mut(|printed| printed.extend([line.as_str(), "\n"]))
        }};
    }

    include!("../lessons/tutorial/main.rs");

    pub fn run() {
        main().unwrap();
        std::fs::remove_file("reader.safetensors").unwrap();
    }

    /// The page's mistake at run time: a thousand guesses meet the eight digits of the code.
    pub fn compare_with_the_code() {
        let rng = &mut seeded(0);
        accuracy(&randint(B::of(1000), 0..10, rng), &randint(B::of(8), 0..10, rng));
    }
}

pub fn main() {
    program::run();
    let steps = [
        include_str!("tutorial/font.txt"),
        include_str!("tutorial/photos.txt"),
        include_str!("tutorial/parameters.txt"),
        include_str!("tutorial/untrained.txt"),
        include_str!("tutorial/training.txt"),
        include_str!("tutorial/accuracy.txt"),
        include_str!("tutorial/restored.txt"),
    ];
    assert_eq!(PRINTED.take(), steps.concat());

    let failure = std::panic::catch_unwind(program::compare_with_the_code);
    let said: String = *failure.unwrap_err().downcast().unwrap();
    assert_eq!(said + "\n", include_str!("tutorial/clash.txt"));
}
