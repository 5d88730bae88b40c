//! Derivatives as a user asks for them. Expected values are closed forms, plain loops or finite differences.

mod custom_rules;
mod directional;
mod grad;
mod jacobians;
mod language;
mod memory;
mod nesting;
mod penalties;
mod recompute;
mod recurrences;
mod refusals;
mod special_points;
mod support;
mod threads;
