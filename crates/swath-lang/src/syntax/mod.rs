//! From text to a syntax tree, by recursive descent. The first mistake ends the parse.
//!
//! Chains of operators and of `else if` are flat lists, so the depth of a tree is bounded by `MAX_NESTING`, however
//! long the text is. That bounds the recursion of every later walk.

pub(crate) mod ast;
mod attribute;
mod expression;
pub mod format;
mod item;
mod lexer;
mod literal;
mod pattern;
mod statement;
mod ty;

use crate::diagnostic::{Mistake, Result, mistake};
use crate::session::with_stack;
use crate::source::{File, Span};
use lexer::{Lexeme, Token};
use std::fmt::Display;

pub(crate) const MAX_NESTING: u32 = 256;

/// The items of `file`, those inside blocks included.
pub(crate) fn parse(file: &File, is_library: bool) -> Result<Vec<ast::Item>> {
    let tokens = lexer::lex(file)?;
    let mut parser = Parser {
        file,
        current: tokens[0],
        tokens,
        next: 0,
        previous: Span::NONE,
        depth: 0,
        deepest: 0,
        items: Vec::new(),
        is_library,
    };
    parser.inner_attributes()?;
    while !parser.at(Token::End) {
        let attributes = parser.attributes()?;
        parser.item(attributes)?;
    }
    parser.items.sort_by_key(|item| item.name.start);
    Ok(parser.items)
}

struct Parser<'a> {
    file: &'a File,
    /// Ends with `Token::End`, which is never passed.
    tokens: Vec<Lexeme>,
    next: usize,
    /// The token at `next`, or what `eat_part` has left of it.
    current: Lexeme,
    previous: Span,
    depth: u32,
    /// The greatest depth within the operand being parsed. Each suffix on the operand pushes all of it one deeper.
    deepest: u32,
    items: Vec<ast::Item>,
    is_library: bool,
}

/// All that `next` gives, in memory of just that size. Most lists are so short that they need not grow or shrink.
fn gather<T>(mut next: impl FnMut() -> Result<Option<T>>) -> Result<Box<[T]>> {
    let Some(first) = next()? else { return Ok(Box::default()) };
    let Some(second) = next()? else { return Ok(Box::new([first])) };
    let Some(third) = next()? else { return Ok(Box::new([first, second])) };
    let mut all = vec![first, second, third];
    while let Some(later) = next()? {
        all.push(later);
    }
    Ok(all.into())
}

impl<'a> Parser<'a> {
    #[inline]
    fn peek(&self) -> Token {
        self.current.token
    }

    #[inline]
    fn peek_second(&self) -> Token {
        self.tokens.get(self.next + 1).map_or(Token::End, |lexeme| lexeme.token)
    }

    #[inline]
    fn span(&self) -> Span {
        self.current.span
    }

    #[inline]
    fn text(&self) -> &'a str {
        self.file.text(self.span())
    }

    #[inline]
    fn at(&self, token: Token) -> bool {
        self.peek() == token
    }

    #[inline]
    fn bump(&mut self) -> Span {
        let Lexeme { token, span } = self.current;
        if token != Token::End {
            self.next += 1;
            self.current = self.tokens[self.next];
        }
        self.previous = span;
        span
    }

    #[inline]
    fn eat(&mut self, token: Token) -> bool {
        let found = self.at(token);
        if found {
            self.bump();
        }
        found
    }

    /// Eats a one-character token, even from the front of a longer one, as the `>` of `>>`.
    #[inline]
    fn eat_part(&mut self, token: Token) -> bool {
        use Token::*;
        let rest = match (token, self.peek()) {
            (Greater, ShiftRight) => Greater,
            (Greater, GreaterEqual) => Equal,
            (Greater, ShiftRightEqual) => GreaterEqual,
            (And, AndAnd) => And,
            (Or, OrOr) => Or,
            _ => return self.eat(token),
        };
        let span = self.span();
        self.previous = Span { start: span.start, end: span.start + 1 };
        self.current = Lexeme { token: rest, span: Span { start: span.start + 1, end: span.end } };
        true
    }

    #[inline]
    fn expect(&mut self, token: Token) -> Result<Span> {
        if self.eat_part(token) { Ok(self.previous) } else { Err(self.expected_token(token)) }
    }

    #[cold]
    fn expected_token(&self, token: Token) -> Box<Mistake> {
        self.expected(format_args!("`{}`", token.text()))
    }

    fn name(&mut self, what: &str) -> Result<Span> {
        if self.at(Token::Name) { Ok(self.bump()) } else { Err(self.expected(what)) }
    }

    #[cold]
    fn expected(&self, what: impl Display) -> Box<Mistake> {
        match self.peek() {
            Token::End => mistake(self.previous, format!("expected {what}, found the end of the file")),
            Token::Str => mistake(self.span(), format!("expected {what}, found a string")),
            _ => mistake(self.span(), format!("expected {what}, found `{}`", self.text())),
        }
    }

    /// Expects `;`, and points to where it is missing rather than to the next line.
    fn semicolon(&mut self) -> Result<()> {
        if self.eat(Token::Semicolon) {
            return Ok(());
        }
        let mut error = self.expected("`;`");
        error.span = Span { start: self.previous.end, end: self.previous.end };
        Err(error)
    }

    /// From `start` to the last token eaten.
    fn since(&self, start: Span) -> Span {
        start.to(self.previous)
    }

    /// Elements between commas, up to and including `close`.
    fn list<T>(&mut self, close: Token, element: impl FnMut(&mut Self) -> Result<T>) -> Result<Box<[T]>> {
        self.list_after(None, close, element)
    }

    /// Like `list`, whose `first` element may be parsed already.
    fn list_after<T>(
        &mut self,
        mut first: Option<T>,
        close: Token,
        mut element: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Box<[T]>> {
        let mut goes_on = !self.eat_part(close);
        gather(|| {
            if first.is_some() || !goes_on {
                return Ok(first.take());
            }
            let parsed = element(self)?;
            goes_on = self.list_goes_on(close)?;
            Ok(Some(parsed))
        })
    }

    /// Eats what follows an element.
    fn list_goes_on(&mut self, close: Token) -> Result<bool> {
        let has_comma = self.eat(Token::Comma);
        match self.eat_part(close) {
            false if !has_comma => Err(self.expected(format_args!("`,` or `{}`", close.text()))),
            is_closed => Ok(!is_closed),
        }
    }

    /// Eats a name, if the token after it `ends` all that it could begin. Most operands, types and patterns are such.
    #[inline]
    fn lone_name(&mut self, ends: impl FnOnce(Token) -> bool) -> Option<Span> {
        let is_lone = self.at(Token::Name) && ends(self.peek_second()) && self.depth <= MAX_NESTING;
        is_lone.then(|| {
            self.deepest = self.deepest.max(self.depth);
            self.bump()
        })
    }

    /// Whether the list just parsed is one element in parentheses, and so no tuple.
    fn was_parenthesized<T>(&self, elements: &[T]) -> bool {
        elements.len() == 1 && self.tokens[self.next - 2].token != Token::Comma
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.reach(self.depth)?;
        self.depth += 1;
        let parsed = with_stack(self.span(), || parse(self));
        self.depth -= 1;
        parsed
    }

    #[inline]
    fn reach(&mut self, depth: u32) -> Result<()> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_NESTING { Err(self.too_deep()) } else { Ok(()) }
    }

    #[cold]
    fn too_deep(&self) -> Box<Mistake> {
        let error = mistake(self.span(), format!("nesting is too deep: the limit is {MAX_NESTING} levels"));
        error.help("move inner parts into `let` statements or functions")
    }
}
