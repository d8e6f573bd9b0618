//! The checked tree of one function for one set of generic arguments: names are resolved, each node has a type, and
//! every implicit borrow and dereference is spelled out. Only broadcasting is left to lowering.

use crate::builtin::Builtin;
use crate::source::Span;
use crate::syntax::ast::{Number, Operator};
use crate::types::Ty;
use crate::unit::Def;
use smallvec::SmallVec;
use std::sync::Arc;
use swath_ir::{Flags, Hints};
use swath_target::Feature;

pub(crate) struct Body<'a> {
    pub locals: Vec<Local<'a>>,
    pub parameters: Vec<Pattern<'a>>,
    pub root: Node<'a>,
}

/// A place in `Body::locals`.
pub(crate) type LocalId = usize;

#[derive(Clone)]
pub(crate) struct Local<'a> {
    pub name: &'a str,
    pub span: Span,
    pub ty: Ty,
    pub mutable: bool,
    /// Declared without a value.
    pub deferred: bool,
    /// Its value, if generics alone decide that.
    pub known: Option<u64>,
    /// The place of the closure that it starts as.
    pub closure: Option<Span>,
    /// For a slice that is always all of an array, the array's type.
    pub whole_array: Option<Ty>,
}

pub(crate) type Child<'a> = Box<Node<'a>>;
pub(crate) type Children<'a> = Box<[Node<'a>]>;

pub(crate) struct Node<'a> {
    pub kind: Kind<'a>,
    pub ty: Ty,
    pub span: Span,
}

pub(crate) enum Kind<'a> {
    Number(Number),
    Lane(u64),
    /// An array of bytes.
    Bytes(Arc<[u8]>),
    Const(Def<'a>),
    HasFeature(Feature),

    Local(LocalId),
    Field(Child<'a>, usize),
    /// Of a slice, an array or a vector; or of an `Array`, with a tuple of subscripts.
    Index(Child<'a>, Child<'a>),
    /// The target of a reference, or the array that a slice is all of.
    Deref(Child<'a>),
    /// A reference to a place, or a slice of all of an array, or a view of all of an `Array`.
    Borrow(Child<'a>),
    /// The slice itself, which must be as long as the array type that comes with it.
    Exact(Child<'a>, Ty),
    SubSlice {
        slice: Child<'a>,
        start: Option<Child<'a>>,
        end: Option<Child<'a>>,
        inclusive: bool,
    },

    /// An operation on its one operand, which unless it says otherwise is an `Array` or a view.
    NdArray(Box<NdOperation<'a>>, Child<'a>),

    /// A tuple or a tuple struct.
    Record(Children<'a>),
    /// A struct, with its fields in the order written and the rest from a base.
    Update {
        fields: Box<[(usize, Node<'a>)]>,
        base: Option<Child<'a>>,
    },
    Array(Children<'a>),
    Repeat(Child<'a>),

    Builtin(Builtin, Children<'a>),
    Chain(Child<'a>, Box<[Link<'a>]>),
    /// With a tuple of its generic arguments.
    Function(Def<'a>, Ty),
    BuiltinValue(Builtin),
    /// A function of scalars, as a function of vectors.
    Lifted(Child<'a>),
    /// A bit count, or a function that gives one, converted to the integer type that its use asks for.
    Count(Child<'a>),
    Closure(Box<Closure<'a>>),
    Call(Box<Call<'a>>),

    /// The target is a place, a `Discard`, or a `Record` of targets.
    Assign(Child<'a>, Child<'a>),
    Discard,
    Modify(Child<'a>, Builtin, Child<'a>),
    Let(Box<Pattern<'a>>, Option<Child<'a>>),
    Assert(Box<Assertion<'a>>),
    /// `dbg!`, with the source of its argument.
    Debug(Option<Child<'a>>, Box<str>),

    /// Statements, and perhaps a last node that gives the value.
    Block(Children<'a>, Option<Child<'a>>),
    /// A block that `break` can leave.
    Labelled(Child<'a>),
    Flagged {
        flags: Flags,
        strict: bool,
        inner: Child<'a>,
    },
    /// An `if` with all its `else if`s, or with a scrutinee a `match`. The last case has no test.
    Cases(Option<Child<'a>>, Box<[Case<'a>]>),
    Loop(Box<Loop<'a>>),
    /// Names a loop or labelled block by how many of them stand around that one.
    Break(usize, Child<'a>),
    Continue(usize),
    Return(Child<'a>),
}

impl<'a> Node<'a> {
    pub fn new(kind: Kind<'a>, ty: Ty, span: Span) -> Node<'a> {
        Node { kind, ty, span }
    }

    pub fn unit(span: Span) -> Node<'a> {
        Node::new(Kind::Record(Box::default()), Ty::UNIT, span)
    }

    /// A node of type `ty` around this one.
    pub fn wrap(self, kind: impl FnOnce(Child<'a>) -> Kind<'a>, ty: Ty) -> Node<'a> {
        Node { span: self.span, kind: kind(Box::new(self)), ty }
    }

    /// Where its value is written: in a block, that is the last expression.
    pub fn value_span(&self) -> Span {
        match &self.kind {
            Kind::Block(_, Some(inner)) | Kind::Flagged { inner, .. } => inner.value_span(),
            _ => self.span,
        }
    }
}

pub(crate) enum NdOperation<'a> {
    /// The extents, as a tuple.
    Extents,
    /// Their product.
    Count,
    /// From a tuple of `usize` to an array.
    Pack,
    /// The reverse.
    Unpack,
    /// From a tuple of extents to a new `Array`.
    Zeros,
    /// From a tuple of extents to a view of this slice.
    Over(Node<'a>),
    AsSlice,
    Diagonal,
    /// Axis `k` of the result is the axis that stands at place `k` here.
    Permute(Vec<usize>),
    /// What to take of each axis.
    Slice(Vec<Taken<'a>>),
}

/// The numbers are of any integer type. As in the `ndarray` crate, a negative place counts from the end.
pub(crate) enum Taken<'a> {
    All,
    /// The axis goes away.
    One(Node<'a>),
    Range {
        start: Option<Node<'a>>,
        end: Option<Node<'a>>,
        inclusive: bool,
        step: Option<Node<'a>>,
    },
}

pub(crate) struct Link<'a> {
    pub operator: Operator,
    pub at: Span,
    pub operand: Node<'a>,
    /// Of the chain up to here.
    pub ty: Ty,
}

pub(crate) struct Call<'a> {
    pub callee: Node<'a>,
    pub arguments: Children<'a>,
    /// The lane count, if a function of scalars is applied to vectors.
    pub lanes: Option<Ty>,
    /// Whether an argument, or the callee, may change a variable or an array.
    pub has_writes: bool,
}

pub(crate) struct Closure<'a> {
    pub captures: Vec<LocalId>,
    pub parameters: Vec<Pattern<'a>>,
    pub body: Node<'a>,
}

pub(crate) struct Case<'a> {
    pub pattern: Option<Pattern<'a>>,
    pub condition: Option<Node<'a>>,
    pub body: Node<'a>,
}

pub(crate) struct Loop<'a> {
    pub head: LoopHead<'a>,
    pub body: Node<'a>,
    pub hints: Hints,
    /// What it may change of the variables from outside.
    pub writes: Vec<Write>,
}

/// A variable, and the fields that lead to the part of it that is changed.
pub(crate) type Write = (LocalId, SmallVec<[u32; 4]>);

/// A write through a slice, which sets no variable but may change any array.
pub(crate) const SOME_ARRAY: Write = (LocalId::MAX, SmallVec::new_const());

pub(crate) enum LoopHead<'a> {
    Forever,
    While(Node<'a>),
    For(Pattern<'a>, Sequence<'a>),
}

/// What a `for` runs over. Each kind has its items in any order, and either no end or a count that is known beforehand.
pub(crate) enum Sequence<'a> {
    Range {
        start: Node<'a>,
        end: Option<Node<'a>>,
        inclusive: bool,
    },
    /// Of a slice, or of the place of an array, and whether they may be changed.
    Elements(Node<'a>, bool),
    Pieces {
        slice: Node<'a>,
        size: Node<'a>,
        cut: Cut,
    },
    /// Of a view: what is left at each place of this axis.
    Along(Node<'a>, usize),
    Rev(Box<Sequence<'a>>),
    Enumerate(Box<Sequence<'a>>),
    Zip(Box<Sequence<'a>>, Box<Sequence<'a>>),
    StepBy(Box<Sequence<'a>>, Node<'a>),
    Skip(Box<Sequence<'a>>, Node<'a>),
    Take(Box<Sequence<'a>>, Node<'a>),
}

impl Sequence<'_> {
    pub fn is_endless(&self) -> bool {
        match self {
            Sequence::Range { end, .. } => end.is_none(),
            Sequence::Enumerate(inner) | Sequence::StepBy(inner, _) | Sequence::Skip(inner, _) => inner.is_endless(),
            Sequence::Zip(first, second) => first.is_endless() && second.is_endless(),
            _ => false,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cut {
    Chunks,
    ChunksExact,
    Windows,
}

pub(crate) struct Assertion<'a> {
    /// `panic!` has none.
    pub condition: Option<Node<'a>>,
    pub message: Box<[Piece<'a>]>,
}

pub(crate) enum Piece<'a> {
    Text(String),
    /// With the options of its placeholder, such as `.2`.
    Value(Node<'a>, String),
}

pub(crate) struct Pattern<'a> {
    pub kind: PatternKind<'a>,
    /// Of the value that it is matched against, behind any references.
    pub ty: Ty,
    pub span: Span,
}

pub(crate) enum PatternKind<'a> {
    Wildcard,
    Bind(LocalId, Option<Box<Pattern<'a>>>),
    Equal(Child<'a>),
    Range {
        start: Option<Child<'a>>,
        end: Option<Child<'a>>,
        inclusive: bool,
    },
    /// Some of the fields of a tuple or struct, or of the elements of an array.
    Parts(Vec<(usize, Pattern<'a>)>),
    Or(Vec<Pattern<'a>>),
}

const _: () = assert!(size_of::<Node>() <= 48);
