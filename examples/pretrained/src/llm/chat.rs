//! Lays a conversation out with the model's own Jinja template.

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, context};

use crate::Result;

/// A chat template, and the texts of the two tokens that it may use.
pub struct Template {
    pub(super) source: String,
    pub(super) start: String,
    pub(super) end: String,
}

impl Template {
    /// The text after which the model answers a user's `message`, perhaps under a `system` prompt.
    pub fn lay_out(&self, system: Option<&str>, message: &str) -> Result<String> {
        // Templates are written for these settings of transformers', and call the methods of Python's strings.
        let mut jinja = Environment::new();
        jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        jinja.add_function("raise_exception", |why: String| {
            Err::<(), _>(Error::new(ErrorKind::InvalidOperation, why))
        });

        let turns = system.map(|text| ("system", text)).into_iter().chain([("user", message)]);
        let messages: Vec<_> = turns.map(|(role, content)| context! { role, content }).collect();
        let variables = context! { messages, bos_token => &*self.start, eos_token => &*self.end, add_generation_prompt => true };
        Ok(jinja
            .render_str(&self.source, variables)
            .map_err(|cause| format!("the model's chat template fails: {cause}"))?)
    }
}
