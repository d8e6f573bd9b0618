//! What a function takes and gives.

use crate::{ItemType, Result, Scalar, Strides, Type};
use std::fmt;
use swath_lang::{Access, HostType, Returned, Slot};
use swath_target::Shape;

/// What a kernel takes and gives. Bound parameters are not part of it.
///
/// What has no [`Type`] is taken apart. A tuple or struct `p` becomes `p.0` or `p.x` and so on, unless it is a record
/// behind a reference. A fixed array or a vector becomes a slice of fixed length. A result that holds one of those is
/// written to `&mut` slices, which are the last parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    parameters: Vec<Parameter>,
    results: Vec<Parameter>,
}

/// A scalar, a slice or an array that goes into a kernel or comes out of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    name: String,
    ty: Type,
    item: ItemType,
    /// Machine code sees the elements as a slice of these.
    pub(crate) word: Scalar,
    length: Option<usize>,
    pub(crate) strides: Option<Strides>,
    role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Role {
    is_result: bool,
    /// The source has one scalar or record here, even if it is passed as a slice.
    is_single: bool,
    is_complex_part: bool,
}

impl Signature {
    /// What a call passes, in order.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The scalars and arrays that a call returns, named `result`, or `result.0` and so on.
    pub fn results(&self) -> &[Parameter] {
        &self.results
    }

    /// Takes `count` pointers or `usize`s, and gives nothing.
    pub(crate) fn of_words(count: usize) -> Signature {
        let word = Parameter::plain(String::new(), Type::Scalar(Scalar::Usize), None, Role::INPUT);
        Signature { parameters: vec![word; count], results: Vec::new() }
    }

    /// Keeps the parameters that are `passed`, which is asked once for each that is not a function, with its first slot.
    pub(crate) fn new(
        source: &swath_lang::Signature,
        shape: Shape,
        mut passed: impl FnMut(&mut Parameter, usize) -> Result<bool>,
    ) -> Result<Signature> {
        let mut leaves = Vec::with_capacity(source.slots.len() + source.results.len());
        for swath_lang::Parameter { name, ty, .. } in &source.parameters {
            match ty {
                HostType::Reference { target, .. } if matches!(**target, HostType::Record { .. }) => {
                    leaves.push(Leaf { name: name.clone(), ty: target, role: Role::INPUT });
                }
                _ => Leaf { name: name.clone(), ty, role: Role::INPUT }.split(&mut leaves),
            }
        }
        Leaf { name: "result".into(), ty: &source.result, role: Role { is_result: true, ..Role::INPUT } }
            .split(&mut leaves);

        let mut signature = Signature { parameters: Vec::with_capacity(source.slots.len()), results: Vec::new() };
        let (mut slot, mut result) = (0, 0);
        for leaf in leaves {
            let rank = if let HostType::NdArray { rank, .. } = *leaf.ty { Some(rank as usize) } else { None };
            let scalars = if matches!(leaf.ty, HostType::Scalar(scalar) if scalar.is_wide()) { 2 } else { 1 };
            let Some(&first) = source.slots.get(slot) else {
                signature.results.push(match source.results[result] {
                    Returned::Scalar(scalar) => leaf.parameter(Slot::Scalar(scalar), shape),
                    Returned::Buffer(elem) => leaf.parameter(Slot::Slice { elem, mutable: true, length: None }, shape),
                });
                result += scalars + rank.unwrap_or(0);
                continue;
            };
            if !matches!(first, Slot::Function(..)) {
                let mut parameter = leaf.parameter(first, shape);
                signature.parameters.extend(passed(&mut parameter, slot)?.then_some(parameter));
            }
            slot += if let Slot::Scalar(_) = first { scalars } else { rank.map_or(1, |rank| 2 + 2 * rank) };
        }
        Ok(signature)
    }

    /// The same as machine code has it: scalars, slices of scalars, and rows. See `flatten` for the arguments.
    ///
    /// A returned array is a slice, and so two words, and then its extents.
    pub(crate) fn flat(&self) -> Signature {
        let flat = |parameters: &[Parameter]| parameters.iter().flat_map(Parameter::flat).collect();
        Signature { parameters: flat(&self.parameters), results: flat(&self.results) }
    }

    /// Whether `flat` would change nothing, and there are no rows.
    pub(crate) fn is_plain(&self) -> bool {
        self.parameters.iter().chain(&self.results).all(Parameter::is_flat)
    }

    pub(crate) fn check_widths(&self) -> Result<()> {
        self.parameters.iter().chain(&self.results).try_for_each(|parameter| parameter.item.check_width())
    }
}

impl Role {
    const INPUT: Role = Role { is_result: false, is_single: true, is_complex_part: false };
}

/// A part of a parameter or of the result.
struct Leaf<'a> {
    name: String,
    ty: &'a HostType,
    role: Role,
}

impl<'a> Leaf<'a> {
    /// Lists the parts that the front end splits it into.
    fn split(self, leaves: &mut Vec<Leaf<'a>>) {
        let Leaf { name, ty, role } = self;
        let several = Role { is_single: false, ..role };
        let mut field =
            |field: &dyn fmt::Display, ty, role| Leaf { name: format!("{name}.{field}"), ty, role }.split(leaves);
        match ty {
            HostType::Tuple(fields) => fields.iter().enumerate().for_each(|(k, ty)| field(&k, ty, role)),
            HostType::Struct { fields, .. } => fields.iter().for_each(|(name, ty)| field(name, ty, role)),
            HostType::Record { name, fields } => {
                let role = Role { is_complex_part: ItemType::is_complex(name, fields.iter().map(|it| &*it.0)), ..role };
                fields.iter().for_each(|(name, ty)| field(name, ty, role));
            }
            HostType::Array(ty, _) if matches!(**ty, HostType::Record { .. }) => {
                leaves.push(Leaf { name, ty, role: several });
            }
            HostType::Array(ty, _) => Leaf { name, ty, role: several }.split(leaves),
            HostType::Reference { target, .. } => Leaf { name, ty: target, role }.split(leaves),
            HostType::Scalar(_) | HostType::Function { .. } => leaves.push(Leaf { name, ty, role }),
            _ => leaves.push(Leaf { name, ty, role: several }),
        }
    }

    fn parameter(self, slot: Slot, shape: Shape) -> Parameter {
        // The slots of a 128-bit integer have only its words.
        let scalar = |word| match *self.ty {
            HostType::Scalar(elem) | HostType::Slice { elem, .. } | HostType::Rows { elem, .. } => Scalar::of(elem),
            HostType::NdArray { ref elem, .. } if let HostType::Scalar(elem) = **elem => Scalar::of(elem),
            _ => Scalar::of(word),
        };
        let (word, is_mutable, length) = match slot {
            Slot::Slice { elem, mutable, length } => (elem, mutable, length.map(|words| words as usize)),
            Slot::Scalar(word) => return Parameter::plain(self.name, Type::Scalar(scalar(word)), None, self.role),
            Slot::Rows { elem, mutable } => {
                let rows = if mutable { Type::RowsMut } else { Type::Rows };
                return Parameter::plain(self.name, rows(scalar(elem)), None, self.role);
            }
            Slot::Function(..) => unreachable!("a function is always bound"),
        };
        let count = length.map(|words| if scalar(word).is_wide() { words / 2 } else { words });
        let plain = Parameter::plain(self.name, Type::slice(scalar(word), is_mutable), count, self.role);
        let element = match self.ty {
            HostType::Record { .. } => self.ty,
            HostType::Records { elem, .. } | HostType::NdArray { elem, .. } => elem,
            _ => return plain,
        };
        // A `usize` by itself is converted for a target of another width.
        let item = if let HostType::Scalar(_) = element { plain.item.clone() } else { ItemType::of(element, shape) };
        let ty = match *self.ty {
            HostType::NdArray { rank, access: Access::Owned, .. } => Type::Array(item.first(), rank as u8),
            HostType::NdArray { rank, .. } if is_mutable => Type::ViewMut(item.first(), rank as u8),
            HostType::NdArray { rank, .. } => Type::View(item.first(), rank as u8),
            _ if is_mutable => Type::RecordsMut(item.first()),
            _ => Type::Records(item.first()),
        };
        let length = length.zip(element.layout(shape)).map(|(words, layout)| words / layout.words as usize);
        Parameter { ty, item, length, ..plain }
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

    /// The type of its elements, or of the scalar that it is.
    pub fn item(&self) -> &ItemType {
        &self.item
    }

    /// The number of elements that a slice must have, if it stands for an array, a vector, a scalar or a record.
    pub fn length(&self) -> Option<usize> {
        self.length
    }

    /// Whether it is a part of the function's result.
    pub fn is_result(&self) -> bool {
        self.role.is_result
    }

    /// Whether the source has one scalar or record here. A record, or a scalar that the kernel writes to, is passed as
    /// a slice of one element.
    pub fn is_scalar(&self) -> bool {
        self.role.is_single
    }

    /// Whether it is the `re` or the `im` of a `Complex` that has been taken apart.
    pub fn is_complex_part(&self) -> bool {
        self.role.is_complex_part
    }

    fn plain(name: String, ty: Type, length: Option<usize>, role: Role) -> Parameter {
        let word = if ty.element().is_wide() { Scalar::U64 } else { ty.element() };
        Parameter { name, ty, item: ItemType::scalar(ty.element()), word, length, strides: None, role }
    }

    /// Whether machine code takes it as it is.
    #[inline]
    pub(crate) fn is_flat(&self) -> bool {
        self.ty.is_plain() && self.word == self.ty.element()
    }

    /// How many of `self.word` this many elements take.
    pub(crate) fn words(&self, elements: usize) -> usize {
        elements * (self.item.size() / self.word.bytes())
    }

    /// Whether a view's offset is passed, and is not known to be 0.
    pub(crate) fn passes_offset(&self) -> bool {
        self.strides.is_none_or(|strides| strides.may_be_negative)
    }

    /// The axes of a view whose strides are passed, and are not known to be 1.
    pub(crate) fn passed_strides(&self) -> impl Iterator<Item = usize> {
        let contiguous = self.strides.and_then(|strides| strides.contiguous_axis);
        (0..self.ty.rank().unwrap_or(0)).filter(move |&axis| Some(axis) != contiguous)
    }

    /// Its part of `Signature::flat`.
    pub(crate) fn flat(&self) -> Vec<Parameter> {
        let number = |field: String, scalar| {
            Parameter::plain(format!("{}.{field}", self.name), Type::Scalar(scalar), None, Role::INPUT)
        };
        match self.ty {
            _ if self.is_flat() => return vec![self.clone()],
            Type::Scalar(_) => return vec![number("low".into(), self.word), number("high".into(), self.word)],
            Type::Rows(_) => return vec![Parameter::plain(self.name.clone(), Type::Rows(self.word), None, self.role)],
            Type::RowsMut(_) => {
                return vec![Parameter::plain(self.name.clone(), Type::RowsMut(self.word), None, self.role)];
            }
            _ => {}
        }
        let (ty, length) = (Type::slice(self.word, self.ty.is_mutable()), self.length.map(|count| self.words(count)));
        let mut flat = vec![Parameter::plain(self.name.clone(), ty, length, self.role)];
        let is_view = matches!(self.ty, Type::View(..) | Type::ViewMut(..));
        flat.extend((is_view && self.passes_offset()).then(|| number("offset".into(), Scalar::Usize)));
        flat.extend((0..self.ty.rank().unwrap_or(0)).map(|axis| number(format!("extent{axis}"), Scalar::Usize)));
        flat.extend(
            self.passed_strides().filter(|_| is_view).map(|axis| number(format!("stride{axis}"), Scalar::Isize)),
        );
        flat
    }

    /// Its type as source spells it.
    fn type_text(&self) -> String {
        let text = self.ty.with_item(&self.item).to_string();
        match self.length {
            Some(_) if self.is_scalar() && !self.ty.is_plain() => {
                format!("{}{}", if self.ty.is_mutable() { "&mut " } else { "&" }, self.item)
            }
            Some(length) => format!("{}; {length}]", &text[..text.len() - 1]),
            None => text,
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.type_text())
    }
}

/// Prints as `(xs: &[f32], n: i32) -> f32`.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({})", list(&self.parameters))?;
        let results: Vec<String> = self.results.iter().map(Parameter::type_text).collect();
        if results.is_empty() { Ok(()) } else { write!(f, " -> {}", result_text(&results)) }
    }
}

/// The items, with commas between them.
pub(crate) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The Rust type that holds these results.
pub(crate) fn result_text(results: &[impl fmt::Display]) -> String {
    if let [only] = results { only.to_string() } else { format!("({})", list(results)) }
}
