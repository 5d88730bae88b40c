//! The frequencies of rotary positions, and the ways in which a model stretches them over a longer context.

use super::config::{flag, number};
use serde_json::Value;
use shapewise::prelude::*;
use std::f64::consts::TAU;

/// How far each pair of a head's features turns from one position to the next.
#[derive(Clone, Debug)]
pub struct Rope {
    theta: f64,
    pairs: usize,
    /// In radians, if they are not those that `theta` gives.
    scaled: Option<Vec<f64>>,
    /// What the scores are multiplied by.
    pub(super) gain: f64,
    /// Whether the two features of a pair are neighbours, as they are in a Llama's GGUF file.
    pub is_interleaved: bool,
}

impl Rope {
    pub(super) fn from_json(config: &Value, pairs: usize, context: usize) -> Result<Self, String> {
        // Older files have `rope_scaling`, and the base beside it.
        let field = if config["rope_scaling"].is_null() { "rope_parameters" } else { "rope_scaling" };
        let json = &config[field];
        let get =
            |name, default| number(json, name, default).map_err(|problem| format!("in `{field}`, {problem}"));
        let theta = get("rope_theta", Some(number(config, "rope_theta", Some(10_000.0))?))?;
        if [config, json].iter().any(|json| number(json, "partial_rotary_factor", Some(1.0)) != Ok(1.0)) {
            return Err("`partial_rotary_factor` must be 1".into());
        }
        let mut rope = Self { theta, pairs, scaled: None, gain: 1.0, is_interleaved: false };
        let trained = get("original_max_position_embeddings", Some(context as f64))?;
        match json.get("rope_type").or(json.get("type")).and_then(Value::as_str) {
            None if json["factor"].is_null() => {}
            // The dynamic kind changes nothing within the model's context.
            Some("default" | "dynamic") => {}
            Some("linear") => rope.stretch(get("factor", None)?, |_, _| 1.0),
            // Pairs that turn only a few times over the trained context are slowed, and quick ones are not.
            Some("llama3") => {
                let (few, many) = (get("low_freq_factor", None)?, get("high_freq_factor", None)?);
                rope.stretch(get("factor", None)?, |_, frequency| {
                    (many - trained * frequency / TAU) / (many - few)
                });
            }
            // YaRN does the same by a pair's position, and sharpens the scores.
            Some("yarn") => {
                let factor = get("factor", Some(context as f64 / trained))?;
                let pair_turning = |times: f64| pairs as f64 * (trained / (times * TAU)).ln() / theta.ln();
                let (first, last) =
                    (pair_turning(get("beta_fast", Some(32.0))?), pair_turning(get("beta_slow", Some(1.0))?));
                let (first, last) =
                    if flag(json, "truncate", true)? { (first.floor(), last.ceil()) } else { (first, last) };
                let (first, last) = (first.max(0.0), last.min(2.0 * pairs as f64 - 1.0));
                rope.stretch(factor, |pair, _| (pair as f64 - first) / (last - first).max(1e-3));
                let length = |weight: f64| 1.0 + 0.1 * weight * factor.max(1.0).ln();
                let usual = match (get("mscale", None), get("mscale_all_dim", None)) {
                    (Ok(own), Ok(all)) => length(own) / length(all),
                    _ => length(1.0),
                };
                rope.gain = get("attention_factor", Some(usual))?.powi(2);
            }
            _ => {
                return Err(format!(
                    "in `{field}`, `rope_type` must be default, linear, dynamic, llama3 or yarn"
                ));
            }
        }
        rope.checked()
    }

    /// Slows each pair by its own factor, which is how a GGUF file has Llama 3's scaling.
    pub fn slowed_by(mut self, factors: &[f32]) -> Result<Self, String> {
        if factors.len() != self.pairs {
            return Err(format!("there are {} rotary factors for {} pairs", factors.len(), self.pairs));
        }
        self.scaled =
            Some(self.frequencies().iter().zip(factors).map(|(own, &by)| own / f64::from(by)).collect());
        self.checked()
    }

    pub(super) fn settings(&self) -> RotarySettings<'_> {
        let plain = RotarySettings::new().base(self.theta);
        let settings = self.scaled.as_ref().map_or(plain, |scaled| plain.frequencies(scaled));
        if self.is_interleaved { settings.interleaved() } else { settings }
    }

    fn frequencies(&self) -> Vec<f64> {
        let plain = |pair| self.theta.powf(-(pair as f64) / self.pairs as f64);
        self.scaled.clone().unwrap_or_else(|| (0..self.pairs).map(plain).collect())
    }

    /// Moves each frequency towards itself over `factor`, by the share that its pair and its value give.
    fn stretch(&mut self, factor: f64, share: impl Fn(usize, f64) -> f64) {
        let blend = |(pair, own): (usize, f64)| own + share(pair, own).clamp(0.0, 1.0) * (own / factor - own);
        self.scaled = Some(self.frequencies().into_iter().enumerate().map(blend).collect());
    }

    fn checked(self) -> Result<Self, String> {
        let is_finite =
            self.gain.is_finite() && self.frequencies().iter().all(|frequency| frequency.is_finite());
        if is_finite {
            Ok(self)
        } else {
            Err("the rotary settings give a frequency that is not finite".into())
        }
    }
}
