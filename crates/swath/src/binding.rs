//! What the host fixes before compiling.

use crate::arrays::geometry::{PerAxis, row_major};
use crate::width::Width;
use crate::{Arg, Element, Error, Item, ItemType, Parameter, Result, Scalar, Strides, Type, Value, View};
use std::hash::{Hash, Hasher};
use swath_ir::{Flags, Table};

/// A compile-time constant, for [`Function::bind`](crate::Function::bind). Make it with `From`:
///
/// | from | for |
/// | --- | --- |
/// | a number, a `bool` or a [`Value`] | a scalar parameter or a const generic |
/// | a slice, which is copied | a `&[T]` parameter, or with one record a `&R` |
/// | a [`View`], which is copied | a `&Array<T, N>` parameter |
/// | `"max"`, `"my_function"` or, with flags, `"add:reassoc,ftz"` | a function parameter |
/// | a [`Scalar`], or its name | a type generic |
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Binding(pub(crate) Kind);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Name(String),
    Scalar(Bits),
    Slice(Scalar, Table),
    Array(Box<Elements>),
}

/// Records, or an array of any rank.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Elements {
    pub item: ItemType,
    pub shape: PerAxis<usize>,
    /// In row-major order, with zeros for padding.
    bytes: Vec<u8>,
}

/// A value that is compared by its representation, as a cache needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bits(pub Value);

impl PartialEq for Bits {
    fn eq(&self, other: &Bits) -> bool {
        (self.0.scalar(), self.0.to_words()) == (other.0.scalar(), other.0.to_words())
    }
}

impl Eq for Bits {}

impl Hash for Bits {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_words().hash(state);
    }
}

impl From<&str> for Binding {
    fn from(name: &str) -> Binding {
        Binding(Kind::Name(name.to_owned()))
    }
}

impl From<Scalar> for Binding {
    fn from(scalar: Scalar) -> Binding {
        scalar.name().into()
    }
}

impl From<Value> for Binding {
    fn from(value: Value) -> Binding {
        Binding(Kind::Scalar(Bits(value)))
    }
}

impl<T: Element> From<T> for Binding {
    fn from(value: T) -> Binding {
        Binding::from(value.into())
    }
}

impl<T: Item> From<&[T]> for Binding {
    fn from(slice: &[T]) -> Binding {
        Binding::copy(&Arg::from(slice))
    }
}

impl<T: Item, const N: usize> From<&[T; N]> for Binding {
    fn from(array: &[T; N]) -> Binding {
        array[..].into()
    }
}

impl<T: Item> From<&Vec<T>> for Binding {
    fn from(vector: &Vec<T>) -> Binding {
        vector[..].into()
    }
}

impl<T: Item, const N: usize> From<View<'_, T, N>> for Binding {
    fn from(view: View<'_, T, N>) -> Binding {
        Binding::copy(&Arg::from(&view))
    }
}

impl Binding {
    /// A copy of an argument whose type is known only at run time.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) for a slice of slices, and for a device's buffer.
    pub fn from_arg(argument: &Arg) -> Result<Binding> {
        match argument.ty {
            Type::Scalar(_) => Ok(argument.value().into()),
            Type::Rows(_) | Type::RowsMut(_) => Err(Error::usage("a slice of slices cannot be a constant")),
            _ if argument.is_buffer() => Err(Error::usage("a device's buffer cannot be a constant")),
            _ => Ok(Binding::copy(argument)),
        }
    }

    /// `argument` is a slice or a view in this machine's memory.
    fn copy(argument: &Arg) -> Binding {
        let (item, shape, bytes) = crate::flatten::copy_elements(argument);
        match (item.as_scalar(), argument.ty.rank()) {
            (Some(element), None) => Binding(Kind::Slice(element, Table { elem: element.elem(), bytes: bytes.into() })),
            _ => Binding(Kind::Array(Box::new(Elements { item, shape, bytes }))),
        }
    }

    /// A slice whose elements have a type that is known only at run time, in this machine's representation.
    ///
    /// # Errors
    ///
    /// [`Usage`](crate::ErrorKind::Usage) unless `bytes` are a whole number of valid elements.
    pub fn from_bytes(element: Scalar, bytes: &[u8]) -> Result<Binding> {
        crate::arguments::check_bytes(element, bytes)?;
        Ok(Binding(Kind::Slice(element, Table { elem: element.elem(), bytes: bytes.into() })))
    }

    /// Tells the optimizer that `parameter`, whose slots start `slots`, is bound to this.
    pub(crate) fn fix(
        &self,
        parameter: &Parameter,
        width: Width,
        module: &mut swath_ir::Module,
        slots: &mut [swath_ir::Binding],
    ) -> Result<()> {
        let refused = |why: String| Error::usage(format!("cannot bind `{parameter}`: {why}"));
        let misfit = |error: Error| refused(error.to_string());
        let (ty, word) = (parameter.ty(), parameter.word);
        let is_array = matches!(ty, Type::Records(_) | Type::View(..));
        let (shape, table) = match (&self.0, ty) {
            _ if ty.is_mutable() => return Err(refused("the function may write to it".into())),
            (Kind::Scalar(Bits(value)), Type::Scalar(scalar)) => {
                let too_large = || refused(format!("the {} {value} does not fit {scalar}", value.scalar()));
                let value = value.convert(width.same_as(scalar)).ok_or_else(too_large)?;
                slots[0] = swath_ir::Binding::Constant(value.to_bits());
                if scalar.is_wide() {
                    slots[1] = swath_ir::Binding::Constant((value.to_words() >> 64) as u64);
                }
                return Ok(());
            }
            (Kind::Slice(given, table), Type::Slice(wanted) | Type::View(wanted, 1))
                if *given == wanted && parameter.item().as_scalar().is_some() =>
            {
                (&[table.bytes.len() / wanted.bytes()][..], table.clone())
            }
            (Kind::Array(array), _) if is_array && array.shape.len() == ty.rank().unwrap_or(1) => {
                parameter.item().check_width().and_then(|()| parameter.item().check(&array.item)).map_err(misfit)?;
                (&array.shape[..], Table { elem: word.elem(), bytes: array.bytes[..].into() })
            }
            _ => return Err(refused(format!("it was given {}", self.describe()))),
        };
        if parameter.length().is_some_and(|length| length != shape[0]) {
            return Err(refused(format!("the slice has {} elements", shape[0])));
        }
        let table = if width.differs(word) { width.lanes(word, &table.bytes).map_err(misfit)? } else { table };
        slots[0] = swath_ir::Binding::Table(module.add_table(table));
        if ty.rank().is_some() {
            let mut strides = PerAxis::from_elem(0, shape.len());
            row_major(shape, &mut strides);
            let numbers = [0].iter().chain(shape).map(|&n| n as u64).chain(strides.iter().map(|&n| n as u64));
            for (slot, number) in slots[1..].iter_mut().zip(numbers) {
                *slot = swath_ir::Binding::Constant(width.lane(Scalar::Usize, number).map_err(misfit)?);
            }
        }
        Ok(())
    }

    pub(crate) fn describe(&self) -> String {
        match &self.0 {
            Kind::Name(name) => format!("the name `{name}`"),
            Kind::Scalar(Bits(value)) => format!("the {} {value}", value.scalar()),
            Kind::Slice(element, _) => format!("a `&[{element}]`"),
            Kind::Array(array) => format!("an array of `{}` with the shape {:?}", array.item, array.shape),
        }
    }

    /// The memory that it holds on to.
    pub(crate) fn bytes(&self) -> usize {
        match &self.0 {
            Kind::Slice(_, table) => table.bytes.len(),
            Kind::Array(array) => array.bytes.len(),
            _ => size_of::<Binding>(),
        }
    }
}

/// Tells the optimizer what is `known` of the strides of a view that is passed, whose slots start `slots`.
pub(crate) fn fix_strides(view: &mut Parameter, known: Option<Strides>, slots: &mut [swath_ir::Binding]) -> Result<()> {
    use swath_ir::Binding::{Constant, Likely, Stride};
    let rank = view.ty().rank().unwrap_or(0);
    let [_, offset, axes @ ..] = slots else { unreachable!("a view has a slice and an offset") };
    let strides = &mut axes[rank..2 * rank];
    if view.ty().is_mutable() {
        strides.fill(Stride);
    }
    view.strides = known;
    let Some(Strides { contiguous_axis, may_be_negative }) = known else {
        // The kernel gets a copy for the usual case: the last stride is 1, and none is negative.
        (*offset, strides[rank - 1]) = (Likely(0), Likely(1));
        return Ok(());
    };
    if !may_be_negative {
        *offset = Constant(0);
    }
    if let Some(axis) = contiguous_axis {
        *strides.get_mut(axis).ok_or_else(|| Error::usage(format!("`{view}` has no axis {axis}")))? = Constant(1);
    }
    Ok(())
}

/// Splits `add:reassoc,ftz` into a name and flags. The name may be a path, such as `shapes::area`.
pub(crate) fn function_and_flags(text: &str) -> Result<(&str, Flags)> {
    match text.rsplit_once(':').filter(|(name, _)| !name.ends_with(':')) {
        Some((name, names)) => Ok((name, flags(names)?)),
        None => Ok((text, Flags::NONE)),
    }
}

/// Reads `reassoc,ftz`.
pub(crate) fn flags(names: &str) -> Result<Flags> {
    let flag = |name: &str| {
        Flags::from_name(name).ok_or_else(|| Error::unknown("flag", name, Flags::NAMED.map(|(name, _)| name)))
    };
    names.split(',').try_fold(Flags::NONE, |all, name| Ok(all | flag(name.trim())?))
}
