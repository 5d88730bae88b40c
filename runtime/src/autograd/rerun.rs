//! Makes a function that is run again draw the random numbers that it drew the first time.

use std::cell::RefCell;

/// The state of a generator.
type State = [u64; 2];

/// The states from which one run has drawn, in order.
#[derive(Clone, Default)]
pub struct Draws(Vec<State>);

enum Run {
    First(Vec<State>),
    Again(std::vec::IntoIter<State>),
}

thread_local! {
    /// The runs that are under way on this thread, outermost first.
    static RUNS: RefCell<Vec<Run>> = const { RefCell::new(Vec::new()) };
}

fn within<T>(run: Run, f: impl FnOnce() -> T) -> T {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            RUNS.with_borrow_mut(Vec::pop);
        }
    }
    RUNS.with_borrow_mut(|runs| runs.push(run));
    let _leave = Leave;
    f()
}

impl Draws {
    /// Runs `f` for the first time.
    pub fn of<T>(f: impl FnOnce() -> T) -> (T, Self) {
        let drawn = |runs: &mut Vec<Run>| match runs.last_mut() {
            Some(Run::First(states)) => Self(std::mem::take(states)),
            _ => unreachable!("runs end in the reverse of the order in which they began"),
        };
        within(Run::First(Vec::new()), || (f(), RUNS.with_borrow_mut(drawn)))
    }

    /// Runs `f` again.
    pub fn repeat<T>(&self, f: impl FnOnce() -> T) -> T {
        within(Run::Again(self.0.clone().into_iter()), f)
    }
}

/// Whether this thread is running a function again, so that its side effects have already happened.
pub fn is_rerun() -> bool {
    RUNS.try_with(|runs| runs.borrow().iter().any(|run| matches!(run, Run::Again(_)))).unwrap_or(false)
}

/// The state to draw from in place of `own`, if this draw repeats an earlier one.
pub fn repeatable(own: State) -> Option<State> {
    let look = |runs: &RefCell<Vec<Run>>| {
        let runs = &mut *runs.borrow_mut();
        let inner = runs.iter().rposition(|run| matches!(run, Run::Again(_))).map_or(0, |at| at + 1);
        let (outer, inner) = runs.split_at_mut(inner);
        let earlier = if let Some(Run::Again(states)) = outer.last_mut() { states.next() } else { None };
        for run in inner {
            if let Run::First(states) = run {
                states.push(earlier.unwrap_or(own));
            }
        }
        earlier
    };
    RUNS.try_with(look).ok()?
}
