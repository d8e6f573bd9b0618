//! The definitions that `:` makes of text, and the gathering of lines into sentences.
//!
//! The subset has no characters, so such a definition is read with its sentence, as if it stood in braces:
//!
//! ```text
//! f =: 3 : 'y + 1'            f =: (4 : 0)"0                  f =: ({{
//! f =: {{ y + 1 }}            x + y                           x + y
//!                             )                               }})"0
//! ```

use super::tokens::{Kind, Token, Tokens};
use crate::error::{Result, bail, ensure};
use std::str::SplitInclusive;

/// The tokens of a sentence, with those of each definition in its place.
pub fn tokens(text: &str) -> Result<Vec<Token<'_>>> {
    let (mut tokens, mut lines) = (Vec::new(), text.split_inclusive('\n'));
    while let Some(line) = lines.next() {
        // J reads from the right, so the last definition of a line takes the first lines.
        let mut backward = Vec::new();
        for token in with_headers(line).into_iter().rev() {
            let Token::Header(kind, quoted) = token else {
                backward.push(token);
                continue;
            };
            let body = quoted.map_or_else(|| script(&mut lines), |body| Ok(Tokens::new(body).collect()))?;
            backward.push(Token::CloseDefinition);
            backward.extend(body.into_iter().rev());
            backward.push(Token::OpenDefinition(kind));
        }
        tokens.extend(backward.into_iter().rev());
    }
    Ok(tokens)
}

/// The tokens of the lines up to one with only `)`.
fn script<'a>(lines: &mut SplitInclusive<'a, char>) -> Result<Vec<Token<'a>>> {
    let mut body = Vec::new();
    for line in lines {
        if ends_script(line) {
            return Ok(body);
        }
        let is_nested = with_headers(line).iter().any(|token| matches!(token, Token::Header(_, None)));
        ensure!(!is_nested, Unsupported, "a definition that ends with `)`, inside another");
        body.extend(tokens(line)?);
    }
    bail!(Control, "no line with only `)` ends the definition")
}

/// The tokens of a line, with one for each of `3 : 0`, `dyad define`, `monad def 'text'` and the like.
fn with_headers(line: &str) -> Vec<Token<'_>> {
    use Token::{Name, Number, Quote, Symbol};
    let mut tokens = Vec::new();
    for token in Tokens::new(line) {
        tokens.push(token);
        let (before, quoted) = match &tokens[..] {
            [before @ .., Symbol(":") | Name("def"), Quote(body)] => (before, Some(*body)),
            [before @ .., Symbol(":") | Name("def"), Number("0")] | [before @ .., Name("define")] => (before, None),
            _ => continue,
        };
        let kind = match before {
            [.., Number("3") | Name("monad" | "verb")] => Kind::Monad,
            [.., Number("4") | Name("dyad")] => Kind::Dyad,
            _ => continue,
        };
        tokens.truncate(before.len() - 1);
        tokens.push(Token::Header(kind, quoted));
    }
    tokens
}

fn ends_script(line: &str) -> bool {
    line.trim_ascii() == ")"
}

/// Gathers lines into sentences. A sentence is one line, or several while a `{{` or a `3 : 0` is open.
///
/// ```
/// let mut sentences = swath_j::Sentences::default();
/// assert_eq!(sentences.push("double =: {{"), None);
/// assert_eq!(sentences.push("2 * y }}").as_deref(), Some("double =: {{\n2 * y }}"));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Sentences {
    unfinished: String,
    braces: usize,
    /// How many definitions are waiting for a line with only `)`.
    scripts: usize,
}

impl Sentences {
    /// Adds a line, and gives the sentence that it completes.
    pub fn push(&mut self, line: &str) -> Option<String> {
        if self.scripts > 0 {
            self.scripts -= usize::from(ends_script(line));
        } else {
            for token in with_headers(line) {
                match token {
                    Token::OpenDefinition(_) => self.braces += 1,
                    Token::CloseDefinition => self.braces = self.braces.saturating_sub(1),
                    Token::Header(_, None) => self.scripts += 1,
                    _ => {}
                }
            }
        }
        self.unfinished += line;
        if self.is_open() {
            self.unfinished.push('\n');
            return None;
        }
        Some(std::mem::take(&mut self.unfinished))
    }

    /// Whether a definition is waiting for its end.
    pub fn is_open(&self) -> bool {
        self.braces + self.scripts > 0
    }

    /// Takes the lines of a definition that has not ended, for which running them gives the error.
    pub fn finish(&mut self) -> Option<String> {
        self.is_open().then(|| std::mem::take(self).unfinished)
    }
}
