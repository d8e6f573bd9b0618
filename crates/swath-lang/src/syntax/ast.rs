//! The syntax tree. A name is its span, so the tree holds no strings.
//!
//! A long kernel is mostly these nodes, so they are kept small: lists have their exact size, and rare parts are boxed.

use crate::builtin::Builtin;
use crate::source::Span;
use crate::{Attribute, Scalar};
use std::sync::Arc;
use swath_ir::{Attributes, Condition, Flags, Hints};

#[derive(Debug)]
pub struct Item {
    pub name: Span,
    /// The block that it is visible in, unless that is the whole file.
    pub scope: Option<Span>,
    /// The `impl` that it stands in.
    pub owner: Option<Arc<Impl>>,
    /// Those of the `impl` come first.
    pub generics: Vec<Generic>,
    pub kind: ItemKind,
}

#[derive(Debug)]
pub enum ItemKind {
    Function(Box<Function>),
    Const(Type, Expr),
    /// The fields of a tuple struct have no names.
    Struct {
        fields: Box<[(Option<Span>, Type)]>,
        /// It is `#[repr(C)]`.
        is_record: bool,
    },
    Alias(Type),
    Module,
    Use(Vec<Span>),
    /// `use path::*`.
    UseAll(Vec<Span>),
}

#[derive(Debug)]
pub struct Impl {
    /// The struct's name.
    pub name: Span,
    pub ty: Type,
    pub generic_count: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Generic {
    pub name: Span,
    /// The type of a const parameter.
    pub constant: Option<Scalar>,
}

#[derive(Debug, Default)]
pub struct Function {
    pub parameters: Box<[(Pattern, Type)]>,
    pub result: Option<Type>,
    /// An `extern fn` has none.
    pub body: Option<Expr>,
    pub attributes: Attributes,
    pub flags: Flags,
    pub identity: Option<Expr>,
    pub substitutes: Vec<Substitute>,
    pub tests: Vec<Attribute>,
}

#[derive(Debug)]
pub struct Substitute {
    pub original: Path,
    pub when: Condition,
    pub tolerance: u64,
}

#[derive(Debug)]
pub struct Path {
    pub name: Span,
    qualifiers: Option<Box<Qualifiers>>,
}

#[derive(Debug)]
struct Qualifiers {
    prefix: Vec<Span>,
    arguments: Vec<Type>,
}

impl Path {
    pub fn new(prefix: Vec<Span>, name: Span, arguments: Vec<Type>) -> Path {
        let is_bare = prefix.is_empty() && arguments.is_empty();
        Path { name, qualifiers: (!is_bare).then(|| Box::new(Qualifiers { prefix, arguments })) }
    }

    pub fn bare(name: Span) -> Path {
        Path { name, qualifiers: None }
    }

    pub fn is_bare(&self) -> bool {
        self.qualifiers.is_none()
    }

    /// The segments before the last.
    pub fn prefix(&self) -> &[Span] {
        self.qualifiers.as_ref().map_or(&[], |qualifiers| &qualifiers.prefix)
    }

    /// The generic arguments of all segments, in order.
    pub fn arguments(&self) -> &[Type] {
        self.qualifiers.as_ref().map_or(&[], |qualifiers| &qualifiers.arguments)
    }

    pub fn span(&self) -> Span {
        self.prefix().first().unwrap_or(&self.name).to(self.name)
    }
}

/// A type, or a constant where one may stand for a generic argument.
#[derive(Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum TypeKind {
    Inferred,
    Path(Path),
    Constant(Box<Expr>),
    Slice { elem: Box<Type>, mutable: bool },
    Reference { target: Box<Type>, mutable: bool },
    Array { elem: Box<Type>, length: Box<Type> },
    Tuple(Box<[Type]>),
    Function { parameters: Box<[Type]>, result: Option<Box<Type>> },
}

#[derive(Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum PatternKind {
    Wildcard,
    /// `..`
    Rest,
    /// A new variable, or a `const` of that name.
    Name {
        name: Span,
        mutable: bool,
        inner: Option<Box<Pattern>>,
    },
    Constant(Box<Expr>),
    Range(Range),
    Tuple(Box<[Pattern]>),
    Array(Box<[Pattern]>),
    /// Fields without names belong to a tuple struct, or are `..`.
    Struct(Box<Path>, Box<[(Option<Span>, Pattern)]>),
    Reference(Box<Pattern>),
    Or(Box<[Pattern]>),
}

#[derive(Debug)]
pub struct Range {
    pub start: Option<Box<Expr>>,
    pub end: Option<Box<Expr>>,
    pub inclusive: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Number {
    Int {
        /// The low and the high word. A `u128` would raise the alignment of every expression.
        words: [u64; 2],
        negative: bool,
    },
    /// Rounded once to each type.
    Float(f32, f64),
}

impl Number {
    pub fn int(magnitude: u128, negative: bool) -> Number {
        Number::Int { words: [magnitude as u64, (magnitude >> 64) as u64], negative }
    }

    /// The magnitude of an integer, and whether it is negative.
    pub fn integer(self) -> Option<(u128, bool)> {
        let Number::Int { words: [low, high], negative } = self else { return None };
        Some((u128::from(high) << 64 | u128::from(low), negative))
    }

    /// Its bits as a `ty`. An integer's are extended by its sign.
    pub fn bits(self, ty: Scalar) -> u128 {
        let (single, double) = match (self, self.integer()) {
            (Number::Float(single, double), _) => (single, double),
            (_, Some((magnitude, negative))) if ty.is_float() => {
                let (single, double) = (magnitude as f32, magnitude as f64);
                if negative { (-single, -double) } else { (single, double) }
            }
            (_, Some((magnitude, true))) => return magnitude.wrapping_neg(),
            (_, integer) => return integer.unwrap_or_default().0,
        };
        if ty == Scalar::F32 { single.to_bits().into() } else { ty.float_lane(double).into() }
    }
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    /// With its sign and its suffix.
    Number(Number, Option<Scalar>),
    Bool(bool),
    Bytes(Arc<[u8]>),
    Str(String),
    Underscore,
    Path(Path),
    Unary(Builtin, Box<Expr>),
    Deref(Box<Expr>),
    Borrow {
        place: Box<Expr>,
        mutable: bool,
    },
    /// Each operator takes all that stands before it as its left operand.
    Chain(Box<Expr>, Box<[Link]>),
    Assign {
        target: Box<Expr>,
        operator: Option<Builtin>,
        at: Span,
        value: Box<Expr>,
    },
    Cast(Box<Expr>, Box<Type>),
    Call(Box<Expr>, Box<[Expr]>),
    /// The receiver is the first argument.
    Method(Box<Path>, Box<[Expr]>),
    Macro(Span, Box<[Expr]>),
    Field(Box<Expr>, Span),
    Index(Box<Expr>, Box<Expr>),
    Range(Range),
    Tuple(Box<[Expr]>),
    Array(Box<[Expr]>),
    Repeat(Box<Expr>, Box<Type>),
    Struct(Box<Struct>),
    Closure(Box<Closure>),
    Block {
        statements: Box<[Statement]>,
        tail: Option<Box<Expr>>,
    },
    /// A block with a label.
    Labelled(Span, Box<Expr>),
    /// `#[fp(...)]`: `strict` drops the outer flags.
    Flagged {
        flags: Flags,
        strict: bool,
        inner: Box<Expr>,
    },
    /// A condition and a block for `if` and for each `else if`.
    If(Box<[(Expr, Expr)]>, Option<Box<Expr>>),
    Match(Box<Expr>, Box<[Arm]>),
    Loop(Box<Loop>),
    Break(Option<Span>, Option<Box<Expr>>),
    Continue(Option<Span>),
    Return(Option<Box<Expr>>),
}

impl Expr {
    #[inline]
    pub fn named(name: Span) -> Expr {
        Expr { kind: ExprKind::Path(Path::bare(name)), span: name }
    }

    /// Whether it is a number whose type depends on where it stands.
    pub fn is_untyped_number(&self) -> bool {
        matches!(self.kind, ExprKind::Number(_, None))
    }
}

#[derive(Debug)]
pub struct Struct {
    pub path: Path,
    pub fields: Vec<(Span, Expr)>,
    pub base: Option<Expr>,
}

#[derive(Debug)]
pub struct Closure {
    pub parameters: Box<[(Pattern, Option<Type>)]>,
    pub result: Option<Type>,
    pub body: Expr,
}

#[derive(Debug)]
pub struct Link {
    pub operator: Operator,
    pub at: Span,
    pub operand: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Builtin(Builtin),
    AndAnd,
    OrOr,
}

#[derive(Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Debug)]
pub struct Loop {
    pub label: Option<Span>,
    /// The keyword.
    pub at: Span,
    pub head: LoopHead,
    pub hints: Hints,
    pub body: Expr,
}

#[derive(Debug)]
pub enum LoopHead {
    Forever,
    While(Expr),
    For(Pattern, Expr),
}

#[derive(Debug)]
pub enum Statement {
    Let {
        pattern: Pattern,
        ty: Option<Box<Type>>,
        value: Option<Box<Expr>>,
    },
    /// Without a semicolon, it ends in a block and must have no value.
    Expr {
        expr: Expr,
        has_semicolon: bool,
    },
}

const _: () = assert!(size_of::<Expr>() <= 40);
