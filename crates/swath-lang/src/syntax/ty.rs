//! Types, paths and generic parameters.

use super::ast::{Expr, ExprKind, Generic, Path, Type, TypeKind};
use super::expression::Structs;
use super::{Parser, Token};
use crate::Scalar;
use crate::diagnostic::{Result, mistake};

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> Result<Type> {
        if let Some(name) = self.lone_name(|next| !matches!(next, Token::Less | Token::ColonColon)) {
            return Ok(Type { kind: TypeKind::Path(Path::bare(name)), span: name });
        }
        let start = self.span();
        let kind = self.nested(Self::type_kind)?;
        Ok(Type { kind, span: self.since(start) })
    }

    fn type_kind(&mut self) -> Result<TypeKind> {
        if self.eat_part(Token::And) {
            self.eat(Token::Label);
            let mutable = self.eat(Token::Mut);
            return Ok(match self.at(Token::OpenBracket) {
                true => {
                    let start = self.bump();
                    let elem = Box::new(self.ty()?);
                    if self.eat(Token::CloseBracket) {
                        return Ok(TypeKind::Slice { elem, mutable });
                    }
                    let target = Box::new(Type { kind: self.array_type(elem)?, span: self.since(start) });
                    TypeKind::Reference { target, mutable }
                }
                false => TypeKind::Reference { target: Box::new(self.ty()?), mutable },
            });
        }
        if self.eat(Token::OpenBracket) {
            let elem = Box::new(self.ty()?);
            if self.at(Token::CloseBracket) {
                let help = "write `&[T]` for a slice, or `[T; N]` for an array";
                return Err(mistake(elem.span, "this array type has no length").help(help));
            }
            return self.array_type(elem);
        }
        if self.eat(Token::OpenParen) {
            let fields = self.list(Token::CloseParen, Self::ty)?;
            return Ok(if self.was_parenthesized(&fields) {
                fields.into_vec().remove(0).kind
            } else {
                TypeKind::Tuple(fields)
            });
        }
        // `impl Fn(A) -> R` means what `fn(A) -> R` does, since every function value is specialized.
        if self.at(Token::Impl) && matches!(self.file.text(self.tokens[self.next + 1].span), "Fn" | "FnMut" | "FnOnce")
        {
            self.bump();
        } else if !self.at(Token::Fn) {
            return match self.peek() {
                Token::Name => Ok(TypeKind::Path(self.path(true)?)),
                _ if self.eat(Token::Underscore) => Ok(TypeKind::Inferred),
                _ => Err(self.expected("a type")),
            };
        }
        self.bump();
        self.expect(Token::OpenParen)?;
        let parameters = self.list(Token::CloseParen, |parser| {
            if parser.peek_second() == Token::Colon {
                parser.bump();
                parser.bump();
            }
            parser.ty()
        })?;
        Ok(TypeKind::Function { parameters, result: self.result_type()?.map(Box::new) })
    }

    /// The `; N]` of an array type.
    fn array_type(&mut self, elem: Box<Type>) -> Result<TypeKind> {
        self.expect(Token::Semicolon)?;
        Ok(TypeKind::Array { elem, length: self.array_length()? })
    }

    /// The `N]` of an array or its type.
    pub(super) fn array_length(&mut self) -> Result<Box<Type>> {
        let length = constant(self.expression(Structs::Allowed)?);
        self.expect(Token::CloseBracket)?;
        Ok(Box::new(length))
    }

    pub(super) fn result_type(&mut self) -> Result<Option<Type>> {
        if self.eat(Token::Arrow) { self.ty().map(Some) } else { Ok(None) }
    }

    /// In a type, generic arguments need no `::` before them.
    pub(super) fn path(&mut self, in_type: bool) -> Result<Path> {
        let (mut prefix, mut name, mut arguments) = (Vec::new(), self.name("a name")?, Vec::new());
        loop {
            // `x as usize < n` is a comparison, because a scalar takes no arguments.
            let opens = in_type && self.at(Token::Less) && Scalar::from_name(self.file.text(name)).is_none();
            if !opens && !self.eat(Token::ColonColon) {
                return Ok(Path::new(prefix, name, arguments));
            }
            if self.eat(Token::Less) {
                arguments.extend(self.list(Token::Greater, Self::generic_argument)?);
            } else {
                prefix.push(std::mem::replace(&mut name, self.name("a name")?));
            }
        }
    }

    /// A type or a constant. Unlike in Rust, arithmetic needs no braces: `vec<u8, 4 * lanes::<u32>()>`.
    fn generic_argument(&mut self) -> Result<Type> {
        use Token::{As, Byte, False, Minus, Number, OpenBrace, OpenParen, Percent, Plus, Slash, Star, True};
        if matches!(self.peek(), Number | Byte | Minus | True | False | OpenBrace) {
            return self.arithmetic(None).map(constant);
        }
        let ty = self.ty()?;
        match ty.kind {
            TypeKind::Path(path) if matches!(self.peek(), OpenParen | Plus | Minus | Star | Slash | Percent | As) => {
                self.arithmetic(Some(Expr { kind: ExprKind::Path(path), span: ty.span })).map(constant)
            }
            kind => Ok(Type { kind, span: ty.span }),
        }
    }

    /// Appends the parameters between `<` and `>`, if there are any.
    pub(super) fn generics(&mut self, generics: &mut Vec<Generic>) -> Result<()> {
        if !self.eat(Token::Less) {
            return Ok(());
        }
        self.list(Token::Greater, |parser| {
            if parser.eat(Token::Label) {
                return Ok(());
            }
            let generic = parser.generic()?;
            let name = parser.file.text(generic.name);
            if generics.iter().any(|earlier| parser.file.text(earlier.name) == name) {
                return Err(mistake(generic.name, format!("the generic `{name}` is declared twice")));
            }
            generics.push(generic);
            parser.reach(generics.len() as u32)
        })?;
        Ok(())
    }

    fn generic(&mut self) -> Result<Generic> {
        let is_const = self.eat(Token::Const);
        let name = self.name("a generic parameter")?;
        if !is_const {
            if self.at(Token::Colon) {
                let help =
                    "remove the bound: a generic function is checked for each use. A function's type is `fn(A) -> R`";
                return Err(mistake(self.span(), "generics take no bounds").help(help));
            }
            return Ok(Generic { name, constant: None });
        }
        self.expect(Token::Colon)?;
        let constant = Scalar::from_name(self.text()).filter(|scalar| !scalar.is_float() && !scalar.is_wide());
        if constant.is_none() {
            return Err(self.expected("an integer type of up to 64 bits, or `bool`"));
        }
        self.bump();
        Ok(Generic { name, constant })
    }
}

/// A plain name stays a path, so that a caller can infer it.
fn constant(expr: Expr) -> Type {
    let span = expr.span;
    let kind = match expr.kind {
        ExprKind::Path(path) => TypeKind::Path(path),
        ExprKind::Underscore => TypeKind::Inferred,
        ExprKind::Block { statements, tail: Some(tail) } if statements.is_empty() => {
            return constant(*tail);
        }
        kind => TypeKind::Constant(Box::new(Expr { kind, span })),
    };
    Type { kind, span }
}
