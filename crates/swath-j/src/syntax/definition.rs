//! Explicit definitions and their control structures.

use super::{Name, Word};
use crate::error::{Result, bail, ensure};

pub const DEEPEST: usize = 100;

pub struct Definition {
    pub monad: Body,
    pub dyad: Body,
}

/// An empty body has no meaning, for the definition as a whole.
pub type Body = Vec<Statement>;

pub enum Statement {
    Sentence(Vec<Word>),
    Assert(Vec<Word>),
    /// The tests with their bodies, and what follows `else.`.
    If(Vec<(Body, Body)>, Body),
    Select(Body, Vec<Case>),
    /// `whilst.` skips the first test.
    While {
        test: Body,
        body: Body,
        skips_first: bool,
    },
    /// The names of the item and its index, the items, and the body.
    For(Option<(Name, Name)>, Body, Body),
    Break,
    Continue,
    Return,
}

pub struct Case {
    pub value: Body,
    pub body: Body,
    pub falls_through: bool,
}

/// What a definition is made of. `S` holds the words of a sentence.
#[derive(Clone, Copy)]
pub enum Piece<'a, S> {
    Sentence(S),
    Control(&'a str),
    /// `for.`, or `for_name.` with its two names.
    For(Option<(Name, Name)>),
}

peg::parser! {
    grammar control<'a>() for [Piece<'a, &'a [Word]>] {
        pub rule valences() -> (Body, Option<Body>) = first:body(false) second:(word(":") b:body(false) { b })? { (first, second) }

        rule body(in_loop: bool) -> Body = statement(in_loop)*

        rule statement(in_loop: bool) -> Statement
            = words:sentence() { Statement::Sentence(words) }
            / word("assert.") words:sentence() { Statement::Assert(words) }
            / word("if.") arms:(guarded(in_loop) ++ word("elseif.")) last:(word("else.") b:body(in_loop) { b })? word("end.")
                { Statement::If(arms, last.unwrap_or_default()) }
            / word("select.") value:body(in_loop) cases:case(in_loop)* word("end.") { Statement::Select(value, cases) }
            / skips_first:either("while.", "whilst.") arm:guarded(true) word("end.")
                { Statement::While { test: arm.0, body: arm.1, skips_first } }
            / [Piece::For(names)] items:body(in_loop) word("do.") body:body(true) word("end.") { Statement::For(names, items, body) }
            / [Piece::Control("break.") if in_loop] { Statement::Break }
            / [Piece::Control("continue.") if in_loop] { Statement::Continue }
            / word("return.") { Statement::Return }

        rule case(in_loop: bool) -> Case = falls_through:either("case.", "fcase.") arm:guarded(in_loop)
            { Case { value: arm.0, body: arm.1, falls_through } }

        rule guarded(in_loop: bool) -> (Body, Body) = test:body(in_loop) word("do.") body:body(in_loop) { (test, body) }
        rule sentence() -> Vec<Word> = [Piece::Sentence(words)] { words.to_vec() }
        rule either(first: &'static str, second: &'static str) -> bool = word(first) { false } / word(second) { true }
        rule word(wanted: &'static str) = [Piece::Control(found) if found == wanted] / expected!(wanted)
    }
}

/// The body ahead of a line that holds only `:`, and the one after that.
pub fn bodies(pieces: &[Piece<Vec<Word>>]) -> Result<(Body, Option<Body>)> {
    let (mut borrowed, mut depth) = (Vec::new(), 0usize);
    for piece in pieces {
        match piece {
            Piece::For(_) | Piece::Control("if." | "select." | "while." | "whilst.") => depth += 1,
            Piece::Control("end.") => depth = depth.saturating_sub(1),
            _ => {}
        }
        ensure!(depth <= DEEPEST, Stack, "control structures nest over {DEEPEST} deep");
        borrowed.push(match piece {
            Piece::Sentence(words) => Piece::Sentence(&words[..]),
            Piece::Control(word) => Piece::Control(word),
            Piece::For(names) => Piece::For(*names),
        });
    }
    control::valences(&borrowed).or_else(|error| {
        let found = match pieces.get(error.location) {
            Some(Piece::Control(word @ ("break." | "continue."))) => bail!(Control, "`{word}` is not in a loop"),
            Some(Piece::Control(word)) => format!("`{word}`"),
            Some(_) => "`for.`".into(),
            None => "the end of the definition".into(),
        };
        match error.expected.tokens().find(|word| ["do.", "end."].contains(word)) {
            Some(missing) => bail!(Control, "`{missing}` is missing before {found}"),
            None => bail!(Control, "{found} is out of place"),
        }
    })
}
