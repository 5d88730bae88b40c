//! Layers, modules, optimisers and whole training runs. `make_fixtures.py` records what PyTorch gives.

mod checkpoints;
mod convolutions;
mod data;
mod device;
mod generics;
#[path = "../../../examples/basics/src/gpt/model.rs"]
mod gpt;
mod initialisation;
mod layers;
mod memory;
mod modules;
mod optimizers;
mod packing;
mod recurrent;
mod refusals;
mod support;
