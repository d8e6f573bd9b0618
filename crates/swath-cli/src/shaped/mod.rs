//! An argument or a result of any type, as the command holds it: a shape, and a slice of scalars for each field.
//!
//! `parse` reads one from the text after `NAME=`, `memory` lends it to a kernel, and `show` prints and saves it.

mod literal;
mod memory;
mod parse;
mod show;

pub use literal::complex_parts;
pub use memory::lend;
pub use parse::{declared_rank, declared_strides};
pub use show::sequence;

use crate::data::Place;
use crate::values::Data;
use swath::{Binding, ItemType, Output, Parameter, Scalar, Type, Value};

#[derive(Clone)]
pub struct Shaped {
    pub ty: Type,
    item: ItemType,
    /// A scalar has one element, and a slice of slices has only its number of rows here.
    pub shape: Vec<usize>,
    /// Only an array of scalars can be.
    is_column_major: bool,
    /// One for each of the item's `columns`, or else for each row.
    parts: Vec<Data>,
}

impl Shaped {
    fn new(parameter: &Parameter, shape: Vec<usize>, parts: Vec<Data>) -> Shaped {
        Shaped { ty: parameter.ty(), item: parameter.item().clone(), shape, is_column_major: false, parts }
    }

    /// `bits` gives the representation of each scalar. The `shape` of a slice of slices is that of a matrix.
    pub fn filled(parameter: &Parameter, shape: &[usize], mut bits: impl FnMut(Scalar) -> u128) -> Shaped {
        let ty = parameter.ty();
        let mut part = |scalar: Scalar, count: usize| {
            let part_type = if let Type::Scalar(_) = ty { ty } else { Type::SliceMut(scalar) };
            Data::from_bits(part_type, (0..count).map(|_| bits(scalar)))
        };
        if has_rows(ty) {
            return Shaped::new(
                parameter,
                vec![shape[0]],
                (0..shape[0]).map(|_| part(ty.element(), shape[1])).collect(),
            );
        }
        let count: usize = shape.iter().product();
        let parts = columns(parameter.item()).into_iter().map(|(place, scalar)| part(scalar, count * place.width()));
        Shaped::new(parameter, shape.to_vec(), parts.collect())
    }

    pub fn of_output(output: Output) -> Shaped {
        let (ty, item, shape, parts) = match output {
            Output::Scalar(value) => {
                let ty = Type::Scalar(value.scalar());
                (ty, ItemType::scalar(value.scalar()), vec![1], vec![Data::from_bits(ty, [value.to_wide_bits()])])
            }
            Output::Array(array) => {
                let parts = memory::unpack(array.item(), array.bytes());
                let ty = Type::Array(parts[0].ty.element(), array.shape().len() as u8);
                (ty, array.item().clone(), array.shape().to_vec(), parts)
            }
            _ => unreachable!("a result is a scalar or an array"),
        };
        Shaped { ty, item, shape, is_column_major: false, parts }
    }

    /// All its scalars, field by field.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.parts.iter().flat_map(Data::values)
    }

    pub fn into_binding(self) -> swath::Result<Binding> {
        lend(&mut [self], false, |arguments| Binding::from_arg(&arguments[0]))
    }

    fn count(&self) -> usize {
        self.shape.iter().product()
    }
}

fn has_rows(ty: Type) -> bool {
    matches!(ty, Type::Rows(_) | Type::RowsMut(_))
}

/// Each field of `item` that holds scalars, in order.
fn columns(item: &ItemType) -> Vec<(Place, Scalar)> {
    fn add(item: &ItemType, mut place: Place, columns: &mut Vec<(Place, Scalar)>) {
        if let Some(scalar) = item.as_scalar() {
            columns.push((place, scalar));
        } else if let Some((element, length)) = item.as_array() {
            place.axes.push((length, element.size()));
            add(element, place, columns);
        } else {
            item.fields()
                .iter()
                .for_each(|field| add(field.item(), place.field(field.name(), field.offset()), columns));
        }
    }
    let mut columns = Vec::new();
    add(item, Place::default(), &mut columns);
    columns
}

/// Each scalar of `item` as a heading such as `corners[2].x`, with the index of its column.
fn cells(item: &ItemType) -> Vec<(String, usize)> {
    /// Returns the index that follows the item's columns.
    fn add(item: &ItemType, name: &str, column: usize, cells: &mut Vec<(String, usize)>) -> usize {
        if item.as_scalar().is_some() {
            cells.push((name.trim_start_matches('.').to_owned(), column));
            return column + 1;
        } else if let Some((element, length)) = item.as_array() {
            return (0..length).fold(column, |_, index| add(element, &format!("{name}[{index}]"), column, cells));
        }
        item.fields()
            .iter()
            .fold(column, |next, field| add(field.item(), &format!("{name}.{}", field.name()), next, cells))
    }
    let mut cells = Vec::new();
    add(item, "", 0, &mut cells);
    cells
}

/// `f32` and `[2, 3]` for `[[f32; 3]; 2]`. In a file, those are the last axes of the array.
fn split_axes(mut item: &ItemType) -> (&ItemType, Vec<usize>) {
    let mut axes = Vec::new();
    while let Some((element, length)) = item.as_array() {
        axes.push(length);
        item = element;
    }
    (item, axes)
}
