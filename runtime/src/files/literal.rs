//! The part of Python's literal syntax that .npy headers use. It is walked one level at a time, and builds no tree.

use super::origin::Parsed;

/// Only structured types nest, and they are refused anyway. The limit keeps the stack small.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Literal<'a> {
    /// Escapes are left as they are: no key or readable type has one.
    Text(&'a str),
    /// A number, `True`, `False` or `None`.
    Word(&'a str),
    /// The text of a tuple or a list, for [`walk`].
    Sequence(&'a str),
    Dict,
}

/// Takes a key, if it is in a dictionary, and a value.
type Step<'s, 'a> = &'s mut dyn FnMut(Option<Literal<'a>>, Literal<'a>) -> Parsed<()>;

/// Parses a literal, and calls `step` with each thing that it holds directly.
pub(super) fn walk<'a>(text: &'a str, step: Step<'_, 'a>) -> Parsed<Literal<'a>> {
    let mut parser = Parser { rest: text };
    let literal = parser.literal(0, step)?;
    if parser.rest.trim().is_empty() { Ok(literal) } else { Err(parser.expected("the end")) }
}

struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> String {
        let found: String = self.rest.trim().chars().take(20).collect();
        format!("expected {what}, found {found:?}")
    }

    fn take(&mut self, len: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(len);
        self.rest = rest;
        taken
    }

    fn literal(&mut self, depth: usize, step: Step<'_, 'a>) -> Parsed<Literal<'a>> {
        if depth > MAX_DEPTH {
            return Err(format!("it nests more than {MAX_DEPTH} deep"));
        }
        let (start, inner) = (self.rest, |parser: &mut Self| parser.literal(depth + 1, &mut |_, _| Ok(())));
        if self.eat('{') {
            self.items('}', |parser| {
                let key = inner(parser)?;
                if parser.eat(':') { step(Some(key), inner(parser)?) } else { Err(parser.expected("`:`")) }
            })?;
            return Ok(Literal::Dict);
        }
        if let Some((_, close)) = [('(', ')'), ('[', ']')].into_iter().find(|&(open, _)| self.eat(open)) {
            self.items(close, |parser| step(None, inner(parser)?))?;
            return Ok(Literal::Sequence(&start[..start.len() - self.rest.len()]));
        }
        // Python 2 marks text that is not bytes with a `u`.
        self.rest =
            self.rest.strip_prefix('u').filter(|rest| rest.starts_with(['\'', '"'])).unwrap_or(self.rest);
        if let Some(quote) = ['\'', '"'].into_iter().find(|&quote| self.eat(quote)) {
            return self.text(quote);
        }
        match self.rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '-').unwrap_or(self.rest.len()) {
            0 => Err(self.expected("a value")),
            len => Ok(Literal::Word(self.take(len))),
        }
    }

    fn text(&mut self, quote: char) -> Parsed<Literal<'a>> {
        let mut escaped = false;
        let end = self.rest.find(|c| {
            let closes = c == quote && !escaped;
            escaped = c == '\\' && !escaped;
            closes
        });
        let text = self.take(end.ok_or("a quote is not closed")?);
        self.eat(quote);
        Ok(Literal::Text(text))
    }

    fn items(&mut self, close: char, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        while !self.eat(close) {
            item(self)?;
            if !self.eat(',') && !self.rest.starts_with(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(())
    }
}
