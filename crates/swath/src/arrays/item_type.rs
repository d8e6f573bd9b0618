//! How one element of a slice or an array lies in memory, and whether a caller and a kernel agree on that.

use crate::Scalar;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fmt, ops::Deref, sync::Arc};
use swath_lang::HostType;
use swath_target::Shape;

/// The type of one element in memory: a scalar, a `#[repr(C)]` struct, or a fixed array of those.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ItemType {
    kind: Kind,
    size: usize,
    alignment: usize,
    /// The first scalar in it, from which a generic is inferred.
    first: Scalar,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Scalar,
    Array(Held<ItemType>, usize),
    Record(Held<str>, Held<[Field]>),
}

/// A field of a record.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    name: Held<str>,
    offset: usize,
    item: Held<ItemType>,
}

/// The type of a Rust struct is a constant, so that a call allocates nothing. A kernel's is made at run time.
#[derive(Debug)]
enum Held<T: ?Sized + 'static> {
    Constant(&'static T),
    Shared(Arc<T>),
}

/// The address of the fields of the Rust struct that a parameter has last accepted, so that they are compared only once.
#[derive(Debug, Default)]
pub(crate) struct Accepted(AtomicUsize);

impl ItemType {
    /// A number or a `bool`.
    pub const fn scalar(scalar: Scalar) -> ItemType {
        ItemType { kind: Kind::Scalar, size: scalar.bytes(), alignment: scalar.alignment(), first: scalar }
    }

    /// `[element; length]`
    pub fn array(element: ItemType, length: usize) -> ItemType {
        let ItemType { size, alignment, first, .. } = element;
        let kind = Kind::Array(Held::Shared(Arc::new(element)), length);
        ItemType { kind, size: size.saturating_mul(length), alignment, first }
    }

    /// A struct of `size` bytes, with a name, an offset in bytes and a type for each field.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) if a field does not lie within the struct.
    pub fn record<'a>(
        name: &str,
        size: usize,
        fields: impl IntoIterator<Item = (&'a str, usize, ItemType)>,
    ) -> crate::Result<ItemType> {
        let field = |(name, offset, item): (&str, _, _)| Field {
            name: Held::Shared(name.into()),
            offset,
            item: Held::Shared(Arc::new(item)),
        };
        let fields: Arc<[Field]> = fields.into_iter().map(field).collect();
        if let Some(field) = fields.iter().find(|field| size.checked_sub(field.offset) < Some(field.item.size)) {
            return Err(crate::Error::usage(format!("`{}` ends past the {size} bytes of `{name}`", field.name())));
        }
        let alignment = fields.iter().map(|field| field.item.alignment).fold(1, usize::max);
        let first = fields.first().map_or(Scalar::U8, |field| field.item.first);
        Ok(ItemType { kind: Kind::Record(Held::Shared(name.into()), Held::Shared(fields)), size, alignment, first })
    }

    /// Its size in bytes, with any padding.
    pub const fn size(&self) -> usize {
        self.size
    }

    /// What its address must be a multiple of.
    pub const fn alignment(&self) -> usize {
        self.alignment
    }

    /// The scalar that it is, if it is one.
    pub const fn as_scalar(&self) -> Option<Scalar> {
        if matches!(self.kind, Kind::Scalar) { Some(self.first) } else { None }
    }

    /// `T` and `N`, if it is `[T; N]`.
    pub fn as_array(&self) -> Option<(&ItemType, usize)> {
        if let Kind::Array(element, length) = &self.kind { Some((element, *length)) } else { None }
    }

    /// `T`, if it is `Complex<T>`.
    pub fn as_complex(&self) -> Option<Scalar> {
        let (Kind::Record(name, _), [re, im]) = (&self.kind, self.fields()) else { return None };
        let is_named = ItemType::is_complex(name, [re.name(), im.name()].into_iter());
        re.item.as_scalar().filter(|_| is_named && re.item == im.item)
    }

    /// The fields of a record, in order. Other types have none.
    pub fn fields(&self) -> &[Field] {
        if let Kind::Record(_, fields) = &self.kind { fields } else { &[] }
    }

    /// Calls `visit` with the offset and the type of each scalar in it, in order.
    pub fn for_each_scalar(&self, mut visit: impl FnMut(usize, Scalar)) {
        self.walk(0, &mut visit);
    }

    fn walk(&self, offset: usize, visit: &mut dyn FnMut(usize, Scalar)) {
        match &self.kind {
            Kind::Scalar => visit(offset, self.first),
            Kind::Array(element, length) => (0..*length).for_each(|k| element.walk(offset + k * element.size, visit)),
            Kind::Record(_, fields) => fields.iter().for_each(|field| field.item.walk(offset + field.offset, visit)),
        }
    }

    /// Checks that elements of the type `given` can be passed for these: the fields have the same types and offsets,
    /// and the whole has the same size. Fields may have other names, but not each other's.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage), which names the first field that differs.
    pub fn check(&self, given: &ItemType) -> crate::Result<()> {
        self.compare(given, None).map_err(crate::Error::usage)
    }

    /// Does `check` for a call. `accepted` is used with no other `self`.
    #[inline]
    pub(crate) fn check_again(&self, given: &ItemType, accepted: &Accepted) -> crate::Result<()> {
        match (&self.kind, &given.kind) {
            (Kind::Scalar, Kind::Scalar) if self.first == given.first => Ok(()),
            (Kind::Record(_, own), Kind::Record(_, other)) if (self.size, own.len()) == (given.size, other.len()) => {
                let address = other.as_ptr().addr();
                if address != own.as_ptr().addr() && address != accepted.0.load(Relaxed) {
                    self.check(given)?;
                    // Only a constant is sure to stay at its address.
                    if let Held::Constant(_) = other {
                        accepted.0.store(address, Relaxed);
                    }
                }
                Ok(())
            }
            _ => self.check(given),
        }
    }

    /// `path` names the field that `self` is, if it is one. It is formatted only for a difference.
    fn compare(&self, given: &ItemType, path: Option<&dyn fmt::Display>) -> Result<(), String> {
        let subject = || path.map_or("an element".to_owned(), |path| format!("the field `{path}`"));
        match (&self.kind, &given.kind) {
            _ if std::ptr::eq(self, given) => Ok(()),
            (Kind::Scalar, Kind::Scalar) if is_stored_alike(self.first, given.first) => Ok(()),
            (Kind::Array(element, length), Kind::Array(other, count))
                if length == count && (element.as_scalar().is_none() || element.compare(other, path).is_ok()) =>
            {
                element.compare(other, path)
            }
            (Kind::Record(_, fields), Kind::Record(_, others)) => {
                compare_fields(fields, others, path)?;
                if self.size == given.size {
                    return Ok(());
                }
                Err(format!("{} has {} bytes in the kernel, not {}", subject(), self.size, given.size))
            }
            _ => Err(format!("{} is `{self}` in the kernel, not `{given}`", subject())),
        }
    }

    /// `ty` has a layout. A `usize` gets the target's size, which need not be this machine's.
    pub(crate) fn of(ty: &HostType, shape: Shape) -> ItemType {
        let layout = ty.layout(shape).expect("the front end has laid it out");
        let size = layout.size as usize;
        match ty {
            HostType::Array(element, length) => ItemType::array(ItemType::of(element, shape), *length as usize),
            HostType::Record { name, fields } => {
                let placed = fields.iter().zip(layout.offsets);
                let fields = placed.map(|((name, ty), offset)| (&**name, offset as usize, ItemType::of(ty, shape)));
                ItemType::record(name, size, fields).expect("the fields lie within the layout")
            }
            &HostType::Scalar(wide) if wide.is_wide() => ItemType::scalar(Scalar::of(wide)),
            _ => ItemType { size, alignment: size, ..ItemType::scalar(Scalar::of(layout.word)) },
        }
    }

    /// Whether a record with this name and these fields is the language's `Complex`.
    pub(crate) fn is_complex<'a>(name: &str, fields: impl Iterator<Item = &'a str>) -> bool {
        name.split('<').next() == Some("Complex") && fields.eq(["re", "im"])
    }

    pub(crate) const fn constant_array(element: &'static ItemType, length: usize) -> ItemType {
        let ItemType { size, alignment, first, .. } = *element;
        ItemType { kind: Kind::Array(Held::Constant(element), length), size: size * length, alignment, first }
    }

    /// For `record!`.
    #[doc(hidden)]
    pub const fn constant_record(name: &'static str, size: usize, fields: &'static [Field]) -> ItemType {
        let (mut alignment, mut first, mut rest) = (1, Scalar::U8, fields);
        while let [before @ .., Field { item: Held::Constant(item), offset, .. }] = rest {
            assert!(item.size <= size && *offset <= size - item.size);
            alignment = if item.alignment > alignment { item.alignment } else { alignment };
            (first, rest) = (item.first, before);
        }
        assert!(rest.is_empty());
        ItemType { kind: Kind::Record(Held::Constant(name), Held::Constant(fields)), size, alignment, first }
    }

    pub(crate) const fn first(&self) -> Scalar {
        self.first
    }

    /// Whether `test` holds for one of the scalars in it.
    fn has(&self, test: fn(&ItemType) -> bool) -> bool {
        match &self.kind {
            Kind::Scalar => test(self),
            Kind::Array(element, _) => element.has(test),
            Kind::Record(_, fields) => fields.iter().any(|field| field.item.has(test)),
        }
    }

    /// Refuses the type of a target that lays it out otherwise than this machine.
    pub(crate) fn check_width(&self) -> crate::Result<()> {
        if !self.has(|scalar| scalar.size != scalar.first.bytes()) {
            return Ok(());
        }
        let why = "whose size on the target is not this machine's";
        Err(crate::Error::usage(format!("`{self}` holds a `usize` or an `isize`, {why}")))
    }

    pub(crate) fn has_bool(&self) -> bool {
        self.has(|scalar| scalar.first == Scalar::Bool)
    }
}

fn compare_fields(fields: &[Field], others: &[Field], outer: Option<&dyn fmt::Display>) -> Result<(), String> {
    let path_of = |name| {
        fmt::from_fn(move |f| match outer {
            Some(outer) => write!(f, "{outer}.{name}"),
            None => f.write_str(name),
        })
    };
    for (index, field) in fields.iter().enumerate() {
        let path = path_of(field.name());
        let Some(other) = others.get(index) else { return Err(format!("the field `{path}` is missing")) };
        let is_in = |fields: &[Field], field: &Field| fields.iter().any(|each| each.name == field.name);
        if field.name != other.name && (is_in(others, field) || is_in(fields, other)) {
            return Err(format!("the kernel has the field `{path}` in the place of `{}`", path_of(other.name())));
        }
        field.item.compare(&other.item, Some(&path))?;
        if field.offset != other.offset {
            return Err(format!("the field `{path}` is at byte {} in the kernel, not {}", field.offset, other.offset));
        }
    }
    match others.get(fields.len()) {
        Some(extra) => Err(format!("the kernel has no field `{}`", path_of(extra.name()))),
        None => Ok(()),
    }
}

/// NumPy and files have no `usize` or `isize`, only the integers of their size.
fn is_stored_alike(a: Scalar, b: Scalar) -> bool {
    let sized = |scalar| match (scalar, usize::BITS) {
        (Scalar::Usize, 32) => Scalar::U32,
        (Scalar::Usize, _) => Scalar::U64,
        (Scalar::Isize, 32) => Scalar::I32,
        (Scalar::Isize, _) => Scalar::I64,
        _ => scalar,
    };
    sized(a) == sized(b)
}

/// Prints as source spells it.
impl fmt::Display for ItemType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Scalar => self.first.fmt(f),
            Kind::Array(element, length) => write!(f, "[{}; {length}]", **element),
            Kind::Record(..) if self.as_complex().is_some() => write!(f, "Complex<{}>", self.first),
            Kind::Record(name, _) => f.write_str(name),
        }
    }
}

impl Field {
    /// Its name in the struct.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many bytes of the struct come before it.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Its type.
    pub fn item(&self) -> &ItemType {
        &self.item
    }

    /// For `record!`, whose function shows the field's type.
    #[doc(hidden)]
    pub const fn constant<R, T: super::Item>(name: &'static str, offset: usize, _: fn(&R) -> &T) -> Field {
        Field { name: Held::Constant(name), offset, item: Held::Constant(T::ITEM_TYPE) }
    }
}

impl<T: ?Sized> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Held::Constant(value) => value,
            Held::Shared(value) => value,
        }
    }
}

impl<T: ?Sized> Clone for Held<T> {
    fn clone(&self) -> Held<T> {
        match self {
            Held::Constant(value) => Held::Constant(value),
            Held::Shared(value) => Held::Shared(value.clone()),
        }
    }
}

impl<T: ?Sized + PartialEq> PartialEq for Held<T> {
    fn eq(&self, other: &Held<T>) -> bool {
        **self == **other
    }
}

impl<T: ?Sized + Eq> Eq for Held<T> {}

impl<T: ?Sized + Hash> Hash for Held<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}
