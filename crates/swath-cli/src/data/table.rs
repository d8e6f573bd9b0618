//! An array of any rank whose elements may have fields. Each field is kept as a column.

use super::{Array, with_elements};

/// What a file holds.
pub struct Table {
    pub shape: Vec<usize>,
    /// Whether the first index changes fastest in the columns, as in Fortran.
    pub is_column_major: bool,
    pub columns: Vec<(Place, Array)>,
}

/// Where a column's numbers are in one element. For `Mesh { id: u32, corners: [Point; 3] }`, the column `corners.y` has
/// the offset 8, and one axis with the length 3 and the stride of a `Point`.
#[derive(Clone, Debug, Default)]
pub struct Place {
    /// It is empty if the element is a number.
    pub name: String,
    pub offset: usize,
    /// The length, and the stride in bytes, of each fixed array on the way.
    pub axes: Vec<(usize, usize)>,
}

impl Table {
    pub fn plain(shape: Vec<usize>, array: Array) -> Table {
        Table { shape, is_column_major: false, columns: vec![(Place::default(), array)] }
    }

    /// The shape and the elements in row-major order, if those are numbers.
    pub fn into_plain(self) -> Result<(Vec<usize>, Array), String> {
        let Table { shape, mut columns, .. } = self.into_row_major();
        match (columns.pop(), &columns[..]) {
            (Some((place, array)), []) if place.name.is_empty() => Ok((shape, array)),
            (Some((im, _)), [(re, _)]) if (&*re.name, &*im.name) == ("re", "im") => {
                Err("it holds complex numbers, and real ones are needed; save array.real or abs(array)".into())
            }
            _ => Err("it is a structured array, and numbers are needed; save one field, such as array['x']".into()),
        }
    }

    pub fn into_row_major(mut self) -> Table {
        if std::mem::take(&mut self.is_column_major) {
            self.columns.iter_mut().for_each(|(_, array)| *array = to_row_major(array, &self.shape));
        }
        self
    }
}

/// `array` has the same number of values for each element of `shape`, in column-major order.
pub fn to_row_major(array: &Array, shape: &[usize]) -> Array {
    fn reorder<T: Copy>(elements: &mut Vec<T>, shape: &[usize]) {
        let count: usize = shape.iter().product();
        let width = elements.len().checked_div(count).unwrap_or(0);
        let stored_index = |mut row_major: usize| {
            shape.iter().rev().fold(0, |stored, &extent| {
                let index = row_major % extent;
                row_major /= extent;
                stored * extent + index
            })
        };
        *elements = (0..count).flat_map(|index| &elements[stored_index(index) * width..][..width]).copied().collect();
    }
    let mut reordered = array.clone();
    with_elements!(&mut reordered, elements => reorder(elements, shape));
    reordered
}

impl Place {
    /// The field `name` of the record that is here.
    pub fn field(&self, name: &str, offset: usize) -> Place {
        let name = if self.name.is_empty() { name.to_owned() } else { format!("{}.{name}", self.name) };
        Place { name, offset: self.offset + offset, axes: self.axes.clone() }
    }

    pub fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(|&(length, _)| length).collect()
    }

    /// How many numbers one element has here.
    pub fn width(&self) -> usize {
        self.axes.iter().map(|&(length, _)| length).product()
    }

    /// The offset of each of the column's numbers, among `count` elements of `size` bytes.
    pub fn offsets(&self, count: usize, size: usize) -> impl Iterator<Item = usize> {
        (0..count * self.width()).map(move |mut index| {
            let mut offset = self.offset;
            for &(length, stride) in self.axes.iter().rev() {
                offset += index % length * stride;
                index /= length;
            }
            offset + index * size
        })
    }

    /// The column's bytes among `elements` of `size` bytes, where each of its numbers has `bytes`.
    pub fn gather(&self, elements: &[u8], size: usize, bytes: usize) -> Vec<u8> {
        self.offsets(elements.len() / size, size).flat_map(|offset| &elements[offset..][..bytes]).copied().collect()
    }
}
