//! The optimiser owns its schedule, and moves it on with each step.
use shapewise::prelude::*;

fn main() {
    let schedule = optim::Schedule::linear(1.0, 0.0, 4);
    schedule.step();
}
