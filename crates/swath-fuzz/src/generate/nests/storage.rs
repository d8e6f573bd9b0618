//! The ways to hold an array other than as a flat slice. The nest around its elements is the same for all.
//!
//! | storage | its parameter | an element |
//! | --- | --- | --- |
//! | a slice | `a: &[T]` | `a[i * m + j]` |
//! | records | `a: &[Item]` | `a[i * m + j].q` |
//! | rows | `a: &[&[T]]` | `a[i][j]` |
//! | a view, which the kernel may turn or copy first | `a: &Array<T, 2>` | `a[[i, j]]` |

use super::Writer;
use super::inputs::Array;
use super::matrices::{extent, index_of};
use crate::case::Layout;
use fastrand::Rng;
use swath::{Scalar, Strides, Type};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Storage {
    #[default]
    Slice,
    /// Each takes the room of this many elements.
    Records(usize),
    Rows,
    View {
        /// What the compiler is told.
        declared: Option<Strides>,
        /// Whether the argument has the axes in the opposite order.
        is_transposed: bool,
    },
}

/// The definition of `Item`, its size in elements and in further bytes, and the fields that hold elements.
pub type Record = (&'static str, usize, usize, &'static [&'static str]);

pub const RECORDS: [Record; 7] = [
    ("#[repr(C)] struct Item { p: T, q: T }", 2, 0, &[".p", ".q"]),
    ("#[repr(C)] struct Item { p: T, q: [T; 2] }", 3, 0, &[".p", ".q[0]", ".q[1]"]),
    ("#[repr(C)] struct Item { tag: u8, p: T, q: T }", 3, 0, &[".p", ".q"]),
    ("#[repr(C)] struct Item { p: T, wide: u64, q: T }", 0, 24, &[".p", ".q"]),
    ("#[repr(C)] struct Item { wide: f64, p: T }", 0, 16, &[".p"]),
    ("type Item = [T; 4];", 4, 0, &["[0]", "[1]", "[2]", "[3]"]),
    ("type Item = [T; 1];", 1, 0, &["[0]"]),
];

impl Writer {
    /// At times gives `array`, which is a slice so far, another storage.
    pub(super) fn store(&mut self, array: &mut Array) {
        let Some((_, elements, bytes, _)) = self.record.filter(|_| self.base.chance(85)) else { return };
        let (element, rank, is_mutable) = (self.element, array.axes.len(), array.is_mutable());
        let pick = |shared: Type, mutable: Type| if is_mutable { mutable } else { shared };
        (array.storage, array.ty) = match self.base.rng.u8(..10) {
            0..3 => {
                let storage = Storage::Records(elements + bytes / element.bytes());
                (storage, pick(Type::Records(element), Type::RecordsMut(element)))
            }
            3 if rank == 2 => (Storage::Rows, pick(Type::Rows(element), Type::RowsMut(element))),
            _ => (self.view(array), pick(Type::View(element, rank as u8), Type::ViewMut(element, rank as u8))),
        };
    }

    /// Also writes what the kernel does with the view before and after its nests.
    fn view(&mut self, array: &Array) -> Storage {
        let (name, rank) = (&array.name, array.axes.len());
        let (suffix, is_transposed) = (if array.is_mutable() { "_mut" } else { "" }, self.base.chance(15));
        if is_transposed {
            self.prologue += &format!("let {name} = {name}.reversed_axes();\n");
        }
        match self.base.rng.u8(..12) {
            0 => {
                let ranges: Vec<&str> = (0..rank).map(|_| self.base.pick(&["..", "..;-1"])).collect();
                self.prologue += &format!("let {name} = {name}.slice{suffix}(s![{}]);\n", ranges.join(", "));
            }
            1 | 2 => {
                self.prologue += &format!("let {name}_given = {name};\nlet mut {name} = {name}_given.to_owned();\n");
                self.renewals += &format!("{name} = {name}.clone();\n");
                self.epilogue.extend(array.is_mutable().then(|| format!("{name}_given.assign(&{name});\n")));
            }
            _ => {}
        }
        let (usual, any) = (if is_transposed { 0 } else { rank - 1 }, self.base.rng.usize(..rank));
        let contiguous_axis = self.base.pick(&[Some(usual), Some(usual), Some(usual), Some(any), None]);
        let declared = Strides { contiguous_axis, may_be_negative: self.base.chance(30) };
        Storage::View { declared: self.base.chance(70).then_some(declared), is_transposed }
    }

    /// Declares `local` as an `Array` of its own, which is full of `value`.
    pub(super) fn allocate(&mut self, local: &mut Array, value: &str) -> String {
        local.storage = Storage::View { declared: None, is_transposed: false };
        let extents: Vec<String> = local.axes.iter().map(|axis| self.as_usize(&extent(axis))).collect();
        format!("let mut {} = Array::from_elem([{}], {value});\n", local.name, extents.join(", "))
    }

    pub(super) fn element_at(&mut self, array: &Array, subscripts: &[String]) -> String {
        let (name, cast): (_, Vec<String>) = (&array.name, subscripts.iter().map(|it| self.as_usize(it)).collect());
        match (array.storage, self.record) {
            (Storage::View { .. }, _) => format!("{name}[[{}]]", cast.join(", ")),
            (Storage::Rows, _) => format!("{name}[{}]", cast.join("][")),
            (Storage::Records(_), Some((.., fields))) => {
                format!("{name}[{}]{}", index_of(array, subscripts), self.base.pick(fields))
            }
            _ => format!("{name}[{}]", index_of(array, subscripts)),
        }
    }

    fn as_usize(&self, index: &str) -> String {
        if self.index == Scalar::Usize { index.to_owned() } else { format!("({index}) as usize") }
    }
}

impl Storage {
    /// Draws the strides of rows or of a view with this `shape`. There are none for a slice.
    pub fn lay_out(self, rng: &mut Rng, mut shape: Vec<usize>, is_mutable: bool) -> Option<Layout> {
        let (declared, is_transposed) = match self {
            Storage::Slice | Storage::Records(_) => return None,
            Storage::Rows => return Some(Layout { strides: vec![shape[1] as isize, 1], shape, declared: None }),
            Storage::View { declared, is_transposed } => (declared, is_transposed),
        };
        if is_transposed {
            shape.reverse();
        }
        // A kernel that is told nothing is optimized for row-major order, so it mostly gets that.
        let row_major = Strides { contiguous_axis: Some(shape.len() - 1), may_be_negative: false };
        let anything = Strides { contiguous_axis: None, may_be_negative: true };
        let allowed = declared.unwrap_or(if rng.u8(..4) == 0 { anything } else { row_major });
        let mut order: Vec<usize> = (0..shape.len()).rev().collect();
        if rng.u8(..4) == 0 {
            rng.shuffle(&mut order);
        }
        order.sort_by_key(|&axis| Some(axis) != allowed.contiguous_axis);
        let (mut strides, mut dense) = (vec![1; shape.len()], 1);
        for axis in order {
            if Some(axis) != allowed.contiguous_axis {
                let size = match rng.u8(..12) {
                    0 if !is_mutable => 0,
                    1 if !is_mutable => rng.isize(0..=dense),
                    2..5 => dense + rng.isize(1..4),
                    _ => dense,
                };
                strides[axis] = if allowed.may_be_negative && rng.bool() { -size } else { size };
            }
            dense += strides[axis].abs() * shape[axis].saturating_sub(1) as isize;
        }
        Some(Layout { shape, strides, declared })
    }
}
