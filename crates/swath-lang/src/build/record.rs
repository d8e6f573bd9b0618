//! Makes syntax nodes, and beside them the text that their spans refer to.
//!
//! A name in the syntax tree is a span, so names need a text. Making that text a listing of the whole function costs
//! little more, and gives a cache its key and `asm` its comments. It is never parsed.

use super::{Count, Generic, Type};
use crate::source::Span;
use crate::syntax::ast::{self, Expr, ExprKind, Number, Path, Pattern, PatternKind, TypeKind};
use crate::{Access, Scalar};
use std::fmt::Write;

pub(super) struct Record {
    pub text: String,
    /// The offset of the text among the program's.
    pub start: u32,
}

impl Record {
    pub fn new(start: u32) -> Record {
        Record { text: String::new(), start }
    }

    /// The empty span at the end of the text.
    pub fn end(&self) -> Span {
        let end = self.start + self.text.len() as u32;
        Span { start: end, end }
    }

    #[inline]
    pub fn word(&mut self, word: &str) -> Span {
        let start = self.end();
        self.text.push_str(word);
        start.to(self.end())
    }

    /// Such as `_12`. This is most of what is written, so it keeps clear of `fmt`.
    pub fn numbered(&mut self, prefix: &str, number: u64) -> Span {
        let start = self.word(prefix);
        let (mut digits, mut first, mut left) = ([0; 20], 20, number);
        while left != 0 || first == digits.len() {
            first -= 1;
            (digits[first], left) = (b'0' + (left % 10) as u8, left / 10);
        }
        self.text.extend(digits[first..].iter().map(|&digit| char::from(digit)));
        start.to(self.end())
    }

    /// The expression that `write` writes.
    #[inline]
    pub fn expr(&mut self, write: impl FnOnce(&mut Record) -> ExprKind) -> Expr {
        let start = self.end();
        let kind = write(self);
        Expr { kind, span: start.to(self.end()) }
    }

    /// What `write` makes of each item, between brackets and commas.
    pub fn list<I, T>(
        &mut self,
        [open, close]: [&str; 2],
        items: impl IntoIterator<Item = I>,
        mut write: impl FnMut(&mut Record, I) -> T,
    ) -> Box<[T]> {
        self.word(open);
        let separated = items.into_iter().enumerate().map(|(index, item)| {
            self.word(if index == 0 { "" } else { ", " });
            write(self, item)
        });
        let nodes = separated.collect();
        self.word(close);
        nodes
    }

    pub fn tuple<I, T>(&mut self, items: &[I], write: impl FnMut(&mut Record, &I) -> T) -> Box<[T]> {
        self.list(["(", if items.len() == 1 { ",)" } else { ")" }], items, write)
    }

    pub fn path<'t>(&mut self, segments: impl IntoIterator<Item = &'t str>, generics: &[Generic]) -> Path {
        let mut segments = segments.into_iter();
        let (mut prefix, mut name) = (Vec::new(), self.word(segments.next().unwrap_or_default()));
        for segment in segments {
            self.word("::");
            prefix.push(std::mem::replace(&mut name, self.word(segment)));
        }
        let brackets = if generics.is_empty() { ["", ""] } else { ["::<", ">"] };
        let arguments = self.list(brackets, generics, |record, generic| match *generic {
            Generic::Type(ref ty) => record.ty(ty),
            Generic::Count(count) => record.count(count),
        });
        Path::new(prefix, name, arguments.into())
    }

    /// The number or `bool` whose representation is `bits`, extended by its sign.
    pub fn constant(&mut self, scalar: Scalar, bits: u128) -> ExprKind {
        let number = match scalar {
            Scalar::Bool => {
                self.word(if bits == 0 { "false" } else { "true" });
                return ExprKind::Bool(bits != 0);
            }
            _ if scalar.is_float() => {
                let value = scalar.float(bits as u64);
                if !value.is_finite() {
                    let infinity = if value < 0.0 { "NEG_INFINITY" } else { "INFINITY" };
                    return ExprKind::Path(
                        self.path([scalar.name(), if value.is_nan() { "NAN" } else { infinity }], &[]),
                    );
                }
                write!(self.text, "{value:?}").expect("a `String` takes any text");
                Number::Float(value as f32, value)
            }
            _ => {
                let negative = scalar.is_signed() && (bits as i128) < 0;
                let magnitude = if negative { bits.wrapping_neg() } else { bits };
                write!(self.text, "{}{magnitude}", if negative { "-" } else { "" }).expect("a `String` takes any text");
                Number::int(magnitude, negative)
            }
        };
        self.word(scalar.name());
        ExprKind::Number(number, Some(scalar))
    }

    pub fn count(&mut self, count: Count) -> ast::Type {
        let expr = match count {
            Count::Fixed(magnitude) => self.expr(|record| {
                record.numbered("", magnitude);
                ExprKind::Number(Number::int(magnitude.into(), false), None)
            }),
            Count::Lanes(elem) => {
                self.word("{ ");
                let generics = [Generic::Type(Type::Scalar(elem))];
                let callee = self.expr(|record| ExprKind::Path(record.path(["std", "lanes"], &generics)));
                self.word("() }");
                Expr { span: callee.span, kind: ExprKind::Call(Box::new(callee), Box::default()) }
            }
        };
        ast::Type { span: expr.span, kind: TypeKind::Constant(Box::new(expr)) }
    }

    pub fn ty(&mut self, ty: &Type) -> ast::Type {
        let start = self.end();
        let kind = match *ty {
            Type::Scalar(scalar) => TypeKind::Path(Path::bare(self.word(scalar.name()))),
            Type::Other(ref name) => TypeKind::Path(self.path(name.split("::"), &[])),
            Type::Complex(part) => TypeKind::Path(self.generic_type("Complex", &Type::Scalar(part), None)),
            Type::NdArray { ref elem, rank, access: Access::Owned } => {
                TypeKind::Path(self.generic_type("Array", elem, Some(rank)))
            }
            Type::NdArray { ref elem, rank, access } => {
                let owned = Type::NdArray { elem: elem.clone(), rank, access: Access::Owned };
                return self.ty(&Type::Reference { target: Box::new(owned), mutable: access == Access::Mutable });
            }
            Type::Reference { ref target, mutable } => {
                self.word(Access::borrowed(mutable).prefix());
                TypeKind::Reference { target: Box::new(self.ty(target)), mutable }
            }
            Type::Vector(elem, count) => {
                let name = self.word("vec");
                self.word("<");
                let mut arguments = vec![self.ty(&Type::Scalar(elem))];
                if count != Count::Lanes(elem) {
                    self.word(", ");
                    arguments.push(self.count(count));
                }
                self.word(">");
                TypeKind::Path(Path::new(Vec::new(), name, arguments))
            }
            Type::Slice { elem, mutable } => {
                return self.ty(&Type::SliceOf { elem: Box::new(Type::Scalar(elem)), mutable });
            }
            Type::SliceOf { ref elem, mutable } => {
                self.word(if mutable { "&mut [" } else { "&[" });
                let elem = Box::new(self.ty(elem));
                self.word("]");
                TypeKind::Slice { elem, mutable }
            }
            Type::Array(ref elem, length) => {
                self.word("[");
                let elem = Box::new(self.ty(elem));
                self.word("; ");
                let length = Box::new(self.count(Count::Fixed(length)));
                self.word("]");
                TypeKind::Array { elem, length }
            }
            Type::Tuple(ref fields) => TypeKind::Tuple(self.tuple(fields, Record::ty)),
            Type::Function(ref parameters, ref result) => {
                let parameters = self.list(["fn(", ") -> "], parameters, Record::ty);
                TypeKind::Function { parameters, result: Some(Box::new(self.ty(result))) }
            }
        };
        ast::Type { kind, span: start.to(self.end()) }
    }

    /// `name<elem>` or `name<elem, count>`.
    fn generic_type(&mut self, name: &str, elem: &Type, count: Option<u64>) -> Path {
        let name = self.word(name);
        self.word("<");
        let mut arguments = vec![self.ty(elem)];
        if let Some(count) = count {
            self.word(", ");
            arguments.push(self.count(Count::Fixed(count)));
        }
        self.word(">");
        Path::new(Vec::new(), name, arguments)
    }

    /// `name: ty`, after the name has been written.
    pub fn parameter(&mut self, name: Span, ty: &Type) -> (Pattern, ast::Type) {
        self.word(": ");
        (binding(name, false), self.ty(ty))
    }
}

pub(super) fn binding(name: Span, mutable: bool) -> Pattern {
    Pattern { kind: PatternKind::Name { name, mutable, inner: None }, span: name }
}
