//! Explicit definitions and their control structures.

use super::tokens::Token;
use super::{Name, Reader, Word};
use crate::error::{Result, bail, ensure};

const DEEPEST: usize = 100;

pub struct Definition {
    pub monad: Body,
    pub dyad: Body,
}

/// An empty body has no meaning, for the definition as a whole.
pub type Body = Vec<Statement>;

pub enum Statement {
    Sentence(Vec<Word>),
    /// The tests with their bodies, and what follows `else.`.
    If(Vec<(Body, Body)>, Body),
    While(Body, Body),
    /// The names of the item and its index, the items, and the body.
    For(Option<(Name, Name)>, Body, Body),
    Break,
    Continue,
    Return,
}

impl Reader<'_> {
    /// Reads what follows `{{`.
    pub(super) fn definition(&mut self) -> Result<Definition> {
        ensure!(self.tokens.peek() != Some(&Token::Symbol(")")), Unsupported, "definitions that begin with `{{{{)`");
        let outer_mentions_x = std::mem::take(&mut self.mentions_x);
        let first = self.body(false)?;
        let definition = match self.tokens.next_if_eq(&Token::Divider) {
            Some(_) => Definition { monad: first, dyad: self.body(false)? },
            None if self.mentions_x => Definition { monad: Body::new(), dyad: first },
            None => Definition { monad: first, dyad: Body::new() },
        };
        self.mentions_x = outer_mentions_x;
        self.expect(Token::CloseDefinition)?;
        Ok(definition)
    }

    /// Reads statements up to a word that cannot begin one.
    fn body(&mut self, in_loop: bool) -> Result<Body> {
        self.depth += 1;
        ensure!(self.depth <= DEEPEST, Stack, "definitions and control structures nest over {DEEPEST} deep");
        let mut body = Body::new();
        while let Some(&token) = self.tokens.peek() {
            match token {
                Token::CloseDefinition | Token::Divider | Token::Control("do." | "elseif." | "else." | "end.") => break,
                Token::LineBreak => _ = self.tokens.next(),
                Token::Control(word) => {
                    self.tokens.next();
                    body.push(self.control(word, in_loop)?);
                }
                _ => body.push(Statement::Sentence(self.sentence()?)),
            }
        }
        self.depth -= 1;
        Ok(body)
    }

    fn control(&mut self, word: &str, in_loop: bool) -> Result<Statement> {
        let statement = match word {
            "break." | "continue." if !in_loop => bail!(Control, "`{word}` is not in a loop"),
            "break." => return Ok(Statement::Break),
            "continue." => return Ok(Statement::Continue),
            "return." => return Ok(Statement::Return),
            "if." => {
                let mut arms = vec![(self.test(in_loop)?, self.body(in_loop)?)];
                while self.accept("elseif.") {
                    arms.push((self.test(in_loop)?, self.body(in_loop)?));
                }
                Statement::If(arms, if self.accept("else.") { self.body(in_loop)? } else { Body::new() })
            }
            "while." => Statement::While(self.test(true)?, self.body(true)?),
            _ => {
                let names = match word.strip_prefix("for_").and_then(|name| name.strip_suffix('.')) {
                    Some(name) => Some((self.names.intern(name), self.names.intern(&format!("{name}_index")))),
                    None => None,
                };
                Statement::For(names, self.test(in_loop)?, self.body(true)?)
            }
        };
        self.expect(Token::Control("end."))?;
        Ok(statement)
    }

    fn test(&mut self, in_loop: bool) -> Result<Body> {
        let test = self.body(in_loop)?;
        self.expect(Token::Control("do."))?;
        Ok(test)
    }

    fn accept(&mut self, word: &'static str) -> bool {
        self.tokens.next_if_eq(&Token::Control(word)).is_some()
    }

    fn expect(&mut self, wanted: Token) -> Result<()> {
        let describe = |token| match token {
            Some(Token::Control(word)) => format!("`{word}`"),
            Some(Token::CloseDefinition) => "`}}`".into(),
            Some(_) => "`:`".into(),
            None => "the end of the text".into(),
        };
        let found = self.tokens.next();
        ensure!(found == Some(wanted), Control, "{} is missing before {}", describe(Some(wanted)), describe(found));
        Ok(())
    }
}
