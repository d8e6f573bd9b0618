//! What a host can learn about a function, what it asks for, and what it gets.

use crate::Scalar;
use std::{fmt, ops::Range};
use swath_ir::{Binding, Condition, Flags, FuncId, Module, Pos};
use swath_target::Target;

/// The most axes of an `Array`.
pub(crate) const MAX_RANK: u32 = 32;

/// A function as the source declares it.
#[derive(Clone, Debug)]
pub struct Declaration<'a> {
    /// The path from the main file, such as `f` or `shapes::area`.
    pub name: String,
    pub pos: Pos,
    /// The names of its type and const parameters.
    pub generics: Vec<&'a str>,
    pub parameters: Vec<DeclaredParameter<'a>>,
    pub is_extern: bool,
    /// Its `#[test]` and `#[expect]` attributes, whose arguments only a test harness can check.
    pub tests: &'a [Attribute],
}

#[derive(Clone, Debug)]
pub struct DeclaredParameter<'a> {
    pub name: &'a str,
    /// Its type, as written.
    pub text: &'a str,
    pub is_function: bool,
    /// The generic that is its type, or the type of its elements: `T` for `T`, `&[T]`, `[T; 4]` and `vec<T>`.
    pub element_generic: Option<&'a str>,
}

/// An attribute, as written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attribute {
    pub pos: Pos,
    pub name: String,
    pub arguments: Vec<Argument>,
}

/// `value` or `key = value`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    pub pos: Pos,
    pub key: Option<String>,
    /// A word, path or number as written, or the content of a string.
    pub value: String,
    pub is_string: bool,
}

/// One of the user's substitutes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeclaredSubstitute {
    pub pos: Pos,
    pub original: String,
    /// The name that `Request::entry` takes.
    pub replacement: String,
    pub when: Condition,
    /// How many steps between neighbouring numbers (ULPs) a result may lie from the original's.
    pub tolerance: u64,
}

/// Asks for one entry point.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub entry: &'a str,
    /// Gives the shape. Its features matter only to a `const` that tests them or calls a substitute.
    pub target: &'a Target,
    /// A name and a value for each generic, such as `("T", "f32")` or `("N", "8")`. One that a bound function fixes may
    /// be left out.
    pub generics: &'a [(&'a str, &'a str)],
    /// For each function-typed parameter: its name, the name of a function or built-in, and that name's flags.
    pub functions: &'a [(&'a str, &'a str, Flags)],
    /// The entry is a substitute: lower its original instead, at the same signature and without substitution.
    pub original: bool,
    /// Function-typed parameters may stay unbound, so the result cannot be compiled.
    pub is_open: bool,
}

impl<'a> Request<'a> {
    pub fn new(entry: &'a str, target: &'a Target) -> Request<'a> {
        Request { entry, target, generics: &[], functions: &[], original: false, is_open: false }
    }
}

/// An entry point and all that it reaches, as input IR with its math linked.
#[derive(Clone, Debug)]
pub struct Lowered {
    pub module: Module,
    /// Its parameters are `signature.slots`, and its results are `signature.results`.
    pub entry: FuncId,
    pub signature: Signature,
    /// The host functions that it may call.
    pub externs: Vec<Extern>,
}

/// How an entry point's source parameters and result map to those of its IR.
///
/// A value is split into *leaves*, in order: a tuple or struct into its fields; a vector into a slice of its lanes; an
/// array into one slice for each leaf of its element. Behind `&mut`, a scalar is a slice of one element.
///
/// A `#[repr(C)]` struct is not split if it stands in an array or a slice, or behind a reference: then it is some
/// [words](crate::Layout) of one slice. A view of an `Array` is a slice that spans its elements, the place of the first
/// one in that, the extents, and the strides. An `Array` that is returned is its buffer and its extents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    pub result: HostType,
    /// One for each parameter of the IR.
    pub slots: Vec<Slot>,
    /// The results of the IR: the leaves of `result` if all are scalars or buffers, and otherwise none.
    pub results: Vec<Returned>,
    /// Otherwise: the last slots, which are mutable slices that receive the leaves of `result`.
    pub result_slots: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub ty: HostType,
    /// Its leaves. A scalar, a slice or a function has exactly one.
    pub slots: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Scalar(Scalar),
    /// With a `length`, it must have just that many elements.
    Slice {
        elem: Scalar,
        mutable: bool,
        length: Option<u64>,
    },
    /// A slice of slices. Machine code takes a slice of `usize`, with the address and the length of each.
    Rows {
        elem: Scalar,
        mutable: bool,
    },
    /// What the request bound.
    Function(FuncId, Flags),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returned {
    Scalar(Scalar),
    /// The words of an `Array`, which the kernel has allocated. Machine code gives their address and their count.
    Buffer(Scalar),
}

impl Slot {
    /// The binding that holds unless the host makes it a constant.
    pub fn binding(self) -> Binding {
        match self {
            Slot::Slice { length: Some(length), .. } => Binding::Length(length),
            Slot::Function(function, flags) => Binding::Function(function, flags),
            _ => Binding::Passed,
        }
    }
}

/// An `extern fn`. Its parameters are scalars and slices, one in the IR for each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extern {
    pub name: String,
    pub function: FuncId,
    pub parameters: Vec<HostType>,
    pub result: Option<Scalar>,
}

/// A source type, with all generics resolved.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum HostType {
    Scalar(Scalar),
    Vector(Scalar, u32),
    Slice {
        elem: Scalar,
        mutable: bool,
    },
    Array(Box<HostType>, u64),
    /// With no fields, the result of a function that returns nothing.
    Tuple(Vec<HostType>),
    Struct {
        name: String,
        fields: Vec<(String, HostType)>,
    },
    /// A `#[repr(C)]` struct.
    Record {
        name: String,
        fields: Vec<(String, HostType)>,
    },
    /// A slice of records or of arrays.
    Records {
        elem: Box<HostType>,
        mutable: bool,
    },
    /// `&[&[T]]` or `&mut [&mut [T]]`.
    Rows {
        elem: Scalar,
        mutable: bool,
    },
    /// `Array<T, N>`, or a view of one.
    NdArray {
        elem: Box<HostType>,
        rank: u32,
        access: Access,
    },
    Reference {
        target: Box<HostType>,
        mutable: bool,
    },
    Function {
        parameters: Vec<HostType>,
        result: Box<HostType>,
    },
}

/// Whether something is a value, or stands behind `&` or `&mut`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Owned,
    Shared,
    Mutable,
}

impl Access {
    pub(crate) fn borrowed(mutable: bool) -> Access {
        if mutable { Access::Mutable } else { Access::Shared }
    }

    pub(crate) fn prefix(self) -> &'static str {
        match self {
            Access::Owned => "",
            Access::Shared => "&",
            Access::Mutable => "&mut ",
        }
    }
}

impl fmt::Display for HostType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |types: &[HostType]| types.iter().map(HostType::to_string).collect::<Vec<_>>().join(", ");
        let prefix = |mutable: bool| Access::borrowed(mutable).prefix();
        match self {
            HostType::Scalar(scalar) => write!(f, "{scalar}"),
            HostType::Vector(elem, lanes) => write!(f, "vec<{elem}, {lanes}>"),
            HostType::Slice { elem, mutable } => write!(f, "{}[{elem}]", prefix(*mutable)),
            HostType::Array(elem, length) => write!(f, "[{elem}; {length}]"),
            HostType::Tuple(fields) => write!(f, "({}{})", list(fields), if fields.len() == 1 { "," } else { "" }),
            HostType::Struct { name, .. } | HostType::Record { name, .. } => f.write_str(name),
            HostType::Records { elem, mutable } => write!(f, "{}[{elem}]", prefix(*mutable)),
            HostType::Rows { elem, mutable } => write!(f, "{0}[{0}[{elem}]]", prefix(*mutable)),
            HostType::NdArray { elem, rank, access } => write!(f, "{}Array<{elem}, {rank}>", access.prefix()),
            HostType::Reference { target, mutable } => write!(f, "{}{target}", prefix(*mutable)),
            HostType::Function { parameters, result } => write!(f, "fn({}) -> {result}", list(parameters)),
        }
    }
}
