//! Expressions, by precedence climbing.

use super::ast::{Arm, Closure, Expr, ExprKind, Link, Number, Operator, Pattern, PatternKind, Range, Struct};
use super::{Parser, Token, gather, literal};
use crate::builtin::Builtin;
use crate::diagnostic::{Result, mistake};
use crate::source::Span;

/// Whether `Name {` starts a struct. In the head of an `if` or a loop it does not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Structs {
    Allowed,
    Forbidden,
}

const COMPARISON: u8 = 3;
const SUM: u8 = 8;

/// An infix operator and its precedence.
fn infix(token: Token) -> Option<(Operator, u8)> {
    let (builtin, precedence) = match token {
        Token::OrOr => return Some((Operator::OrOr, 1)),
        Token::AndAnd => return Some((Operator::AndAnd, 2)),
        Token::EqualEqual => (Builtin::Eq, COMPARISON),
        Token::BangEqual => (Builtin::Ne, COMPARISON),
        Token::Less => (Builtin::Lt, COMPARISON),
        Token::LessEqual => (Builtin::Le, COMPARISON),
        Token::Greater => (Builtin::Gt, COMPARISON),
        Token::GreaterEqual => (Builtin::Ge, COMPARISON),
        Token::Or => (Builtin::Or, 4),
        Token::Caret => (Builtin::Xor, 5),
        Token::And => (Builtin::And, 6),
        Token::ShiftLeft => (Builtin::Shl, 7),
        Token::ShiftRight => (Builtin::Shr, 7),
        Token::Plus => (Builtin::Add, SUM),
        Token::Minus => (Builtin::Sub, SUM),
        Token::Star => (Builtin::Mul, 9),
        Token::Slash => (Builtin::Div, 9),
        Token::Percent => (Builtin::Rem, 9),
        _ => return None,
    };
    Some((Operator::Builtin(builtin), precedence))
}

/// The operator of an assignment, which for plain `=` is none.
fn assignment(token: Token) -> Option<Option<Builtin>> {
    Some(Some(match token {
        Token::Equal => return Some(None),
        Token::PlusEqual => Builtin::Add,
        Token::MinusEqual => Builtin::Sub,
        Token::StarEqual => Builtin::Mul,
        Token::SlashEqual => Builtin::Div,
        Token::PercentEqual => Builtin::Rem,
        Token::AndEqual => Builtin::And,
        Token::OrEqual => Builtin::Or,
        Token::CaretEqual => Builtin::Xor,
        Token::ShiftLeftEqual => Builtin::Shl,
        Token::ShiftRightEqual => Builtin::Shr,
        _ => return None,
    }))
}

impl Parser<'_> {
    pub(super) fn expression(&mut self, structs: Structs) -> Result<Expr> {
        use Token::{CloseBrace, CloseBracket, CloseParen, Comma, Semicolon};
        match self.lone_name(|next| matches!(next, Comma | CloseParen | CloseBracket | CloseBrace | Semicolon)) {
            Some(name) => Ok(Expr::named(name)),
            None => self.nested(|parser| parser.continued(None, structs)),
        }
    }

    fn enclosed(&mut self) -> Result<Expr> {
        self.expression(Structs::Allowed)
    }

    /// A list of expressions, whose first may be parsed already.
    fn expressions(&mut self, first: Option<Expr>, close: Token) -> Result<Box<[Expr]>> {
        self.list_after(first, close, Self::enclosed)
    }

    /// An expression whose first operand may be parsed already.
    pub(super) fn continued(&mut self, first: Option<Expr>, structs: Structs) -> Result<Expr> {
        let start = first.as_ref().map_or(self.span(), |first| first.span);
        let is_range = |parser: &Self| matches!(parser.peek(), Token::DotDot | Token::DotDotEqual);
        if first.is_none() && is_range(self) {
            return self.range(start, None, structs);
        }
        let left = self.chain(first, 0, structs)?;
        if is_range(self) {
            return self.range(start, Some(Box::new(left)), structs);
        }
        let Some(operator) = assignment(self.peek()) else { return Ok(left) };
        let at = self.bump();
        let value = Box::new(self.expression(structs)?);
        Ok(self.finish(start, ExprKind::Assign { target: Box::new(left), operator, at, value }))
    }

    /// An expression that binds tighter than `>`.
    pub(super) fn arithmetic(&mut self, first: Option<Expr>) -> Result<Expr> {
        self.nested(|parser| parser.chain(first, SUM, Structs::Forbidden))
    }

    pub(super) fn finish(&self, start: Span, kind: ExprKind) -> Expr {
        Expr { kind, span: self.since(start) }
    }

    fn range(&mut self, from: Span, start: Option<Box<Expr>>, structs: Structs) -> Result<Expr> {
        let inclusive = self.at(Token::DotDotEqual);
        self.bump();
        let has_end = inclusive || self.starts_expression(structs);
        let end = if has_end { Some(Box::new(self.chain(None, 0, structs)?)) } else { None };
        Ok(self.finish(from, ExprKind::Range(Range { start, end, inclusive })))
    }

    pub(super) fn starts_expression(&self, structs: Structs) -> bool {
        use Token::*;
        match self.peek() {
            CloseParen | CloseBracket | CloseBrace | Comma | Semicolon | FatArrow | End => false,
            OpenBrace => structs == Structs::Allowed,
            _ => true,
        }
    }

    /// Operands joined by operators of at least the precedence `weakest`.
    fn chain(&mut self, first: Option<Expr>, weakest: u8, structs: Structs) -> Result<Expr> {
        let first = self.cast(first, structs)?;
        if infix(self.peek()).is_none_or(|(_, precedence)| precedence < weakest) {
            return Ok(first);
        }
        self.links(Box::new(first), weakest, structs)
    }

    #[inline(never)]
    fn links(&mut self, first: Box<Expr>, weakest: u8, structs: Structs) -> Result<Expr> {
        let mut previous = 0;
        let links = gather(|| {
            let next = infix(self.peek()).filter(|&(_, precedence)| precedence >= weakest);
            let Some((operator, precedence)) = next else { return Ok(None) };
            if precedence == COMPARISON && previous == COMPARISON {
                let help = "join two comparisons with `&&`; generic arguments are written `f::<T>(x)`";
                return Err(mistake(self.span(), "comparisons cannot be chained").help(help));
            }
            previous = precedence;
            Ok(Some(Link { operator, at: self.bump(), operand: self.chain(None, precedence + 1, structs)? }))
        })?;
        Ok(self.finish(first.span, ExprKind::Chain(first, links)))
    }

    fn cast(&mut self, first: Option<Expr>, structs: Structs) -> Result<Expr> {
        use Token::{As, Bang, ColonColon, Dot, OpenBrace, OpenBracket, OpenParen};
        let ends = |next| !matches!(next, As | Bang | ColonColon | Dot | OpenBrace | OpenBracket | OpenParen);
        if first.is_none() && self.at(Token::Name) && ends(self.peek_second()) {
            return Ok(Expr::named(self.bump()));
        }
        let outer = std::mem::replace(&mut self.deepest, self.depth - 1);
        let mut expr = match first {
            Some(first) => {
                self.deepest = outer;
                self.suffixed(first)?
            }
            None => self.prefixed(structs)?,
        };
        while self.eat(Token::As) {
            self.reach(self.deepest + 1)?;
            let ty = Box::new(self.ty()?);
            expr = self.finish(expr.span, ExprKind::Cast(Box::new(expr), ty));
        }
        self.deepest = self.deepest.max(outer);
        Ok(expr)
    }

    pub(super) fn prefixed(&mut self, structs: Structs) -> Result<Expr> {
        let start = self.span();
        let operand = |parser: &mut Self| parser.nested(|parser| parser.prefixed(structs)).map(Box::new);
        let kind = match self.peek() {
            Token::Minus if self.eat(Token::Minus) => negated(operand(self)?),
            Token::Bang if self.eat(Token::Bang) => ExprKind::Unary(Builtin::Not, operand(self)?),
            Token::Star if self.eat(Token::Star) => ExprKind::Deref(operand(self)?),
            Token::And | Token::AndAnd if self.eat_part(Token::And) => {
                ExprKind::Borrow { mutable: self.eat(Token::Mut), place: operand(self)? }
            }
            Token::Name if !matches!(self.peek_second(), Token::Bang | Token::ColonColon | Token::OpenBrace) => {
                let name = self.bump();
                return self.suffixed(Expr::named(name));
            }
            Token::Number => {
                let kind = literal::number(self.text(), self.bump())?;
                return self.suffixed(Expr { kind, span: start });
            }
            _ => {
                let primary = self.primary(structs)?;
                return self.suffixed(primary);
            }
        };
        Ok(self.finish(start, kind))
    }

    /// Calls, indexes, fields and methods.
    #[inline]
    fn suffixed(&mut self, expr: Expr) -> Result<Expr> {
        let has_suffix = matches!(self.peek(), Token::OpenParen | Token::OpenBracket | Token::Dot);
        if has_suffix { self.suffixes(expr) } else { Ok(expr) }
    }

    fn suffixes(&mut self, mut expr: Expr) -> Result<Expr> {
        while let suffix @ (Token::OpenParen | Token::OpenBracket | Token::Dot) = self.peek() {
            self.reach(self.deepest + 1)?;
            self.bump();
            let start = expr.span;
            let kind = match suffix {
                Token::OpenParen => ExprKind::Call(Box::new(expr), self.expressions(None, Token::CloseParen)?),
                Token::OpenBracket => {
                    let index = Box::new(self.enclosed()?);
                    self.expect(Token::CloseBracket)?;
                    ExprKind::Index(Box::new(expr), index)
                }
                _ if self.at(Token::Name) && matches!(self.peek_second(), Token::OpenParen | Token::ColonColon) => {
                    let path = Box::new(self.path(false)?);
                    self.expect(Token::OpenParen)?;
                    ExprKind::Method(path, self.expressions(Some(expr), Token::CloseParen)?)
                }
                _ if matches!(self.peek(), Token::Name | Token::Number) => ExprKind::Field(Box::new(expr), self.bump()),
                _ => return Err(self.expected("a field or a function's name")),
            };
            expr = self.finish(start, kind);
        }
        Ok(expr)
    }

    #[inline(never)]
    fn primary(&mut self, structs: Structs) -> Result<Expr> {
        use Token::*;
        let start = self.span();
        let kind = match self.peek() {
            Name => self.named(structs)?,
            Byte => literal::byte(self.text(), self.bump())?,
            ByteStr => ExprKind::Bytes(literal::bytes(self.text(), self.bump())?.into()),
            Str => ExprKind::Str(literal::string(self.text(), self.bump())?),
            True | False => ExprKind::Bool(self.file.text(self.bump()) == "true"),
            _ if self.eat(Underscore) => ExprKind::Underscore,
            _ if self.eat(OpenParen) => {
                let fields = self.expressions(None, CloseParen)?;
                if self.was_parenthesized(&fields) { fields.into_vec().remove(0).kind } else { ExprKind::Tuple(fields) }
            }
            _ if self.eat(OpenBracket) => self.array()?,
            Or | OrOr | Move => self.closure(structs)?,
            Break | Continue | Return => self.jump(structs)?,
            Hash => {
                let attributes = self.attributes()?;
                let inner = self.expression(structs)?;
                return self.attributed(inner, attributes);
            }
            _ if self.starts_construct() => return self.construct(),
            Let => return Err(mistake(start, "`let` is a statement, not an expression").help("use `match` here")),
            Unsafe => return Err(mistake(start, "there is no `unsafe`: every operation is checked")),
            _ => return Err(self.expected("an expression")),
        };
        Ok(self.finish(start, kind))
    }

    /// A path, a macro or a struct.
    fn named(&mut self, structs: Structs) -> Result<ExprKind> {
        let path = self.path(false)?;
        if path.is_bare() && self.at(Token::Bang) && matches!(self.peek_second(), Token::OpenParen | Token::OpenBracket)
        {
            self.bump();
            return self.macro_call(path.name);
        }
        if structs == Structs::Forbidden || !self.eat(Token::OpenBrace) {
            return Ok(ExprKind::Path(path));
        }
        let (mut fields, mut base) = (Vec::new(), None);
        self.list(Token::CloseBrace, |parser| {
            if base.is_some() {
                return Err(parser.expected("`}` after the base of the struct"));
            }
            if parser.eat(Token::DotDot) {
                base = Some(parser.enclosed()?);
                return Ok(());
            }
            let name = parser.name("a field's name")?;
            fields.push((name, if parser.eat(Token::Colon) { parser.enclosed()? } else { Expr::named(name) }));
            Ok(())
        })?;
        Ok(ExprKind::Struct(Box::new(Struct { path, fields, base })))
    }

    fn macro_call(&mut self, name: Span) -> Result<ExprKind> {
        if self.file.text(name) == "vec" {
            let help = "write `[a, b]` for an array, `to_vec([a, b])` for a vector, or `Array::zeros(n)` to allocate";
            return Err(mistake(name, "there is no `vec!`").help(help));
        }
        if self.file.text(name) == "s" && self.eat(Token::OpenBracket) {
            return Ok(ExprKind::Macro(name, self.list(Token::CloseBracket, Self::stepped)?));
        }
        self.expect(Token::OpenParen)?;
        if self.file.text(name) != "matches" {
            let arguments = self.expressions(None, Token::CloseParen)?;
            return Ok(ExprKind::Macro(name, self.with_captures(arguments.into()).into()));
        }
        let scrutinee = Box::new(self.enclosed()?);
        self.expect(Token::Comma)?;
        let (pattern, guard) = self.guarded_pattern()?;
        self.expect(Token::CloseParen)?;
        let arm =
            |pattern, guard, holds| Arm { pattern, guard, body: Expr { kind: ExprKind::Bool(holds), span: name } };
        let otherwise = Pattern { kind: PatternKind::Wildcard, span: name };
        Ok(ExprKind::Match(scrutinee, [arm(pattern, guard, true), arm(otherwise, None, false)].into()))
    }

    /// One axis of `s![...]`. A range and its step, `a..b;step`, become a pair.
    fn stepped(&mut self) -> Result<Expr> {
        let first = self.enclosed()?;
        if !self.eat(Token::Semicolon) {
            return Ok(first);
        }
        let (start, step) = (first.span, self.enclosed()?);
        Ok(self.finish(start, ExprKind::Tuple([first, step].into())))
    }

    /// A message such as `"{x} is odd"` has `x` as one more argument.
    fn with_captures(&self, mut arguments: Vec<Expr>) -> Vec<Expr> {
        let Some(&Expr { span, .. }) = arguments.iter().find(|it| matches!(it.kind, ExprKind::Str(_))) else {
            return arguments;
        };
        let source = self.file.text(span);
        for fragment in super::format::fragments(source) {
            if let super::format::Fragment::Placeholder { name, .. } = fragment
                && name.starts_with(|first: char| first.is_alphabetic() || first == '_')
            {
                let start = span.start + (name.as_ptr().addr() - source.as_ptr().addr()) as u32;
                arguments.push(Expr::named(Span { start, end: start + name.len() as u32 }));
            }
        }
        arguments
    }

    /// What follows `[`.
    fn array(&mut self) -> Result<ExprKind> {
        if self.eat(Token::CloseBracket) {
            return Ok(ExprKind::Array(Box::default()));
        }
        let first = self.enclosed()?;
        if self.eat(Token::Semicolon) {
            return Ok(ExprKind::Repeat(Box::new(first), self.array_length()?));
        }
        if !self.eat(Token::Comma) && !self.at(Token::CloseBracket) {
            return Err(self.expected("`,`, `;` or `]`"));
        }
        self.expressions(Some(first), Token::CloseBracket).map(ExprKind::Array)
    }

    fn closure(&mut self, structs: Structs) -> Result<ExprKind> {
        self.eat(Token::Move);
        self.expect(Token::Or)?;
        let parameters = self.list(Token::Or, |parser| {
            let pattern = parser.single_pattern()?;
            Ok((pattern, if parser.eat(Token::Colon) { Some(parser.ty()?) } else { None }))
        })?;
        let result = self.result_type()?;
        let body = if result.is_some() { self.block()? } else { self.expression(structs)? };
        Ok(ExprKind::Closure(Box::new(Closure { parameters, result, body })))
    }

    fn jump(&mut self, structs: Structs) -> Result<ExprKind> {
        let keyword = self.peek();
        self.bump();
        let label = (keyword != Token::Return && self.at(Token::Label)).then(|| self.bump());
        if keyword == Token::Continue {
            return Ok(ExprKind::Continue(label));
        }
        let value = if self.starts_expression(structs) { Some(Box::new(self.expression(structs)?)) } else { None };
        Ok(if keyword == Token::Break { ExprKind::Break(label, value) } else { ExprKind::Return(value) })
    }
}

/// A sign is part of its literal, so that `-128` fits `i8`.
fn negated(operand: Box<Expr>) -> ExprKind {
    match operand.kind {
        ExprKind::Number(Number::Int { words, negative: false }, ty) => {
            ExprKind::Number(Number::Int { words, negative: true }, ty)
        }
        ExprKind::Number(Number::Float(single, double), ty) => ExprKind::Number(Number::Float(-single, -double), ty),
        _ => ExprKind::Unary(Builtin::Neg, operand),
    }
}
