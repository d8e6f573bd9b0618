//! What a function takes and gives.

use crate::{Result, Scalar};
use std::fmt;
use swath_lang::{HostType, Returned, Slot};

/// The type of a value that can cross between the host and a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// `T`
    Scalar(Scalar),
    /// `&[T]`
    Slice(Scalar),
    /// `&mut [T]`
    SliceMut(Scalar),
}

impl Type {
    /// The scalar itself, or the type of the slice's elements.
    #[inline]
    pub const fn element(self) -> Scalar {
        let (Type::Scalar(element) | Type::Slice(element) | Type::SliceMut(element)) = self;
        element
    }

    pub(crate) fn of(ty: &HostType) -> Option<Type> {
        match *ty {
            HostType::Scalar(scalar) => Some(Type::Scalar(Scalar::of(scalar))),
            HostType::Slice { elem, mutable } => Some(Type::slice(elem, mutable)),
            _ => None,
        }
    }

    fn slice(element: swath_lang::Scalar, mutable: bool) -> Type {
        if mutable { Type::SliceMut(Scalar::of(element)) } else { Type::Slice(Scalar::of(element)) }
    }

    #[inline]
    pub(crate) const fn is_slice(self) -> bool {
        !matches!(self, Type::Scalar(_))
    }

    /// Whether an argument of type `given` can be passed for this type.
    #[inline]
    pub(crate) fn accepts(self, given: Type) -> bool {
        self == given || matches!((self, given), (Type::Slice(a), Type::SliceMut(b)) if a == b)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Scalar(element) => write!(f, "{element}"),
            Type::Slice(element) => write!(f, "&[{element}]"),
            Type::SliceMut(element) => write!(f, "&mut [{element}]"),
        }
    }
}

/// What a kernel takes and gives. Bound parameters are not part of it.
///
/// Only scalars and slices cross between host and kernel, so other values are taken apart. A tuple or struct `p`
/// becomes `p.0` or `p.x` and so on. An array or vector becomes a slice of fixed length. A result that holds an array or
/// vector is written to `&mut` slices, which are the last parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    parameters: Vec<Parameter>,
    results: Vec<Parameter>,
}

/// A scalar or slice that goes into a kernel or comes out of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    name: String,
    ty: Type,
    length: Option<usize>,
    role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Role {
    is_result: bool,
    /// The source has one scalar here, even if it is passed as a slice.
    is_single: bool,
}

impl Signature {
    /// What a call passes, in order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The scalars that a call returns, named `result`, or `result.0` and so on.
    pub fn results(&self) -> &[Parameter] {
        &self.results
    }

    /// Takes `count` pointers or `usize`s, and gives nothing.
    pub(crate) fn of_words(count: usize) -> Signature {
        let role = Role { is_result: false, is_single: true };
        let word = Parameter { name: String::new(), ty: Type::Scalar(Scalar::Usize), length: None, role };
        Signature { parameters: vec![word; count], results: Vec::new() }
    }

    /// Keeps the parameters that are `passed`, which is asked once for each that is not a function, with its slot.
    pub(crate) fn new(
        source: &swath_lang::Signature,
        mut passed: impl FnMut(&Parameter, usize) -> Result<bool>,
    ) -> Result<Signature> {
        let mut leaves = Vec::with_capacity(source.slots.len() + source.results.len());
        let (input, output) = (Role { is_result: false, is_single: true }, Role { is_result: true, is_single: true });
        for parameter in &source.parameters {
            name_leaves(parameter.name.clone(), &parameter.ty, input, &mut leaves);
        }
        name_leaves("result".into(), &source.result, output, &mut leaves);

        let (mut leaves, mut parameters) = (leaves.into_iter(), Vec::with_capacity(source.slots.len()));
        for (index, (slot, (name, role))) in source.slots.iter().zip(&mut leaves).enumerate() {
            let (ty, length) = match *slot {
                Slot::Scalar(scalar) => (Type::Scalar(Scalar::of(scalar)), None),
                Slot::Slice { elem, mutable, length } => (Type::slice(elem, mutable), length.map(|n| n as usize)),
                Slot::Rows { .. } => return Err(crate::Error::usage("the host cannot pass a slice of slices")),
                Slot::Function(..) => continue,
            };
            let parameter = Parameter { name, ty, length, role };
            if passed(&parameter, index)? {
                parameters.push(parameter);
            }
        }
        let result = |(&returned, (name, role))| match returned {
            Returned::Scalar(scalar) => {
                Ok(Parameter { name, ty: Type::Scalar(Scalar::of(scalar)), length: None, role })
            }
            Returned::Buffer(_) => Err(crate::Error::usage("the host cannot receive an `Array`")),
        };
        Ok(Signature { parameters, results: source.results.iter().zip(leaves).map(result).collect::<Result<_>>()? })
    }
}

/// Lists the parts that the front end splits a value into.
fn name_leaves(name: String, ty: &HostType, role: Role, leaves: &mut Vec<(String, Role)>) {
    let several = Role { is_single: false, ..role };
    match ty {
        HostType::Scalar(_) | HostType::Function { .. } => leaves.push((name, role)),
        HostType::Vector(..)
        | HostType::Slice { .. }
        | HostType::Records { .. }
        | HostType::Rows { .. }
        | HostType::NdArray { .. } => leaves.push((name, several)),
        HostType::Array(element, _) => name_leaves(name, element, several, leaves),
        HostType::Reference { target, .. } => name_leaves(name, target, role, leaves),
        HostType::Tuple(fields) => {
            fields.iter().enumerate().for_each(|(k, ty)| name_leaves(format!("{name}.{k}"), ty, role, leaves));
        }
        HostType::Struct { fields, .. } | HostType::Record { fields, .. } => {
            fields.iter().for_each(|(field, ty)| name_leaves(format!("{name}.{field}"), ty, role, leaves));
        }
    }
}

impl Parameter {
    /// Its name in the source, followed by `.field` for a part of a tuple or struct.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type of the argument or result.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// The number of elements that a slice must have, if it stands for an array, a vector or a scalar.
    pub fn length(&self) -> Option<usize> {
        self.length
    }

    /// Whether it is a part of the function's result.
    pub fn is_result(&self) -> bool {
        self.role.is_result
    }

    /// Whether the source has a scalar here. One that the kernel writes to is passed as a slice of one element.
    pub fn is_scalar(&self) -> bool {
        self.role.is_single
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}: {}", self.name, self.ty);
        match self.length {
            Some(length) => write!(f, "{}; {length}]", text.trim_end_matches(']')),
            None => f.write_str(&text),
        }
    }
}

/// Prints as `(xs: &[f32], n: i32) -> f32`.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({})", list(&self.parameters))?;
        let results: Vec<Scalar> = self.results.iter().map(|result| result.ty.element()).collect();
        if results.is_empty() { Ok(()) } else { write!(f, " -> {}", result_text(&results)) }
    }
}

/// The items, with commas between them.
pub(crate) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The Rust type that holds these results.
pub(crate) fn result_text(results: &[Scalar]) -> String {
    if let [only] = results { only.to_string() } else { format!("({})", list(results)) }
}
