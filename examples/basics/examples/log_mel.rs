//! Follows a rising tone through Whisper's front end, which is in `src/recipes/log_mel.rs`.

use shapewise::prelude::*;
use shapewise_examples::options;
use shapewise_examples::recipes::log_mel::{Frame, LogMel, Mel, T};
use std::f32::consts::TAU;

axes! { Clip = 1 }

const RATE: usize = 16_000;
/// The tone starts at 0 hertz, and gains this many in a second.
const RISE: f32 = 4000.0;

fn main() {
    let device = options::device("log_mel");
    let time = device.arange((Clip, T::of(RATE))) / RATE as f32;
    let audio = tensor!((time.square() * (TAU * RISE / 2.0)).sin());

    let front_end = LogMel::whisper(&device);
    let features = front_end.forward(&audio).squeeze(Clip);
    println!("one second gives {} frames of {} bands", features.len(Frame), features.len(Mel));
    for (frame, band) in features.argmax(Mel).to_vec().into_iter().enumerate().step_by(10) {
        let seconds = (frame * front_end.hop) as f32 / RATE as f32;
        println!("at {seconds:.1} s the tone has {:4.0} Hz, and band {band} is the loudest", seconds * RISE);
    }
}
