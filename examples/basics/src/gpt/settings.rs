//! The choices that define a run. A checkpoint records them under the names of their options.

use crate::{Result, cli};
use shapewise::DType;
use std::fmt;
use std::str::FromStr;

/// A type that [`autocast`](shapewise::autocast) takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Precision(pub DType);

impl FromStr for Precision {
    type Err = &'static str;

    fn from_str(name: &str) -> std::result::Result<Self, Self::Err> {
        let known = [DType::F32, DType::BF16, DType::F16].into_iter().find(|dtype| dtype.to_string() == name);
        known.map(Self).ok_or("it must be f32, bf16 or f16")
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $default:expr $(, $allowed:expr)?;)*) => {
        /// A run's sizes and plan.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct Settings {
            $($(#[$doc])* pub $name: $type,)*
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Settings {
            /// Each setting's name.
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            /// Reads the value of the setting with this name.
            pub fn set(&mut self, name: &str, text: &str) -> Result<()> {
                match name {
                    $(stringify!($name) => {
                        let value: $type = cli::parse(&format!("--{name}"), text.into())?;
                        $(if !($allowed).contains(&value) {
                            return Err(format!("--{name} {text}: it must be in {:?}", $allowed).into());
                        })?
                        self.$name = value;
                    })*
                    _ => return Err(format!("there is no setting --{name}").into()),
                }
                Ok(())
            }

            pub(super) fn texts(&self) -> impl Iterator<Item = (&'static str, String)> {
                [$((stringify!($name), self.$name.to_string())),*].into_iter()
            }
        }
    };
}

settings! {
    /// The length of the whole run, over which the learning rate falls.
    steps: u64 = 400, 0..=u64::MAX / 2;
    /// The sequences in a batch.
    batch: usize = 16, 1..=65_536;
    /// How many characters the model sees.
    context: usize = 48, 1..=65_536;
    /// The features of one position.
    width: usize = 64, 1..=16_384;
    /// The attention heads in a block.
    heads: usize = 4, 1..=16_384;
    /// The number of blocks.
    layers: usize = 2, 0..=1024;
    /// The probability with which training drops an activation.
    dropout: f64 = 0.1, 0.0..1.0;
    /// The highest learning rate.
    rate: f64 = 0.005, 0.0..=1.0;
    /// The seed of the weights, the batches and dropout.
    seed: u64 = 0, 0..=u64::MAX;
    /// The type in which products are computed.
    precision: Precision = Precision(DType::F32);
}
