//! Arrays: a shape, and atoms of one type in row-major order.

mod assemble;
mod atom;
mod display;
pub(crate) mod memory;
mod window;

pub(crate) use assemble::Assembler;
pub use atom::{Atom, Type};
pub(crate) use atom::{Element, with_element};
pub(crate) use display::Lengths;
pub(crate) use window::Span;

use crate::error::{Result, bail, ensure};
use memory::Block;
use smallvec::SmallVec;
use std::sync::Arc;

const LARGEST_RANK: usize = 63;

pub(crate) type Shape = SmallVec<[usize; 3]>;

/// A J noun. It prints as J displays it, with a line break after each row. Clones share their atoms.
#[derive(Clone)]
pub struct Array {
    shape: Shape,
    ty: Type,
    /// The number of atoms.
    count: usize,
    storage: Storage,
}

#[derive(Clone)]
enum Storage {
    /// Up to eight bytes need no allocation.
    Inline(u64),
    /// A block, and the offset in it of the first atom.
    Shared(Arc<Recycled>, usize),
}

struct Recycled(Block);

impl Drop for Recycled {
    fn drop(&mut self) {
        std::mem::replace(&mut self.0, Block::Heap(Vec::new())).recycle();
    }
}

impl Array {
    /// Copies `bool`, `i64` or `f64` atoms, given in row-major order. Their number must fit the shape, and J has no NaN.
    ///
    /// ```
    /// let table = swath_j::Array::new(&[2, 2], &[1.5, -2.0, 30.0, 4.0])?;
    /// assert_eq!(table.to_string(), "1.5 _2\n 30  4\n");
    /// # Ok::<(), swath_j::Error>(())
    /// ```
    pub fn new<T: Copy + Into<Atom>>(shape: &[usize], atoms: &[T]) -> Result<Array> {
        let (count, given) = (count_atoms(shape)?, atoms.len());
        ensure!(count == given, Length, "shape {} has {count} atoms, not {given}", Lengths(shape));
        let atoms = atoms.iter().map(|&atom| atom.into());
        if let Some(index) = atoms.clone().position(|atom| atom.to_f64().is_nan()) {
            bail!(NaN, "the value at index {index} is NaN, which J cannot hold");
        }
        let ty = atoms.clone().map(Atom::ty).max().unwrap_or(Type::Boolean);
        with_element!(ty, T => Array::collect(shape, atoms.map(T::from_atom)))
    }

    /// The length of each axis. An atom has none.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The type of its atoms.
    #[inline]
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// Its atoms, in row-major order.
    pub fn atoms(&self) -> impl DoubleEndedIterator<Item = Atom> + ExactSizeIterator + Clone {
        (0..self.count).map(|index| self.atom(index))
    }

    /// Its atoms without a copy, if they are integers.
    pub fn as_integers(&self) -> Option<&[i64]> {
        (self.ty == Type::Integer).then(|| self.elements())
    }

    /// Its atoms without a copy, if they are floats.
    pub fn as_floats(&self) -> Option<&[f64]> {
        (self.ty == Type::Float).then(|| self.elements())
    }

    /// An array whose atoms are arbitrary, and must all be written before it is shared.
    pub(crate) fn blank(ty: Type, shape: &[usize]) -> Result<Array> {
        let count = count_atoms(shape)?;
        let bytes = count * ty.bytes();
        let storage =
            if bytes <= 8 { Storage::Inline(0) } else { Storage::Shared(Arc::new(Recycled(Block::new(bytes)?)), 0) };
        Ok(Array { shape: Shape::from_slice(shape), ty, count, storage })
    }

    pub(crate) fn zeros(ty: Type, shape: &[usize]) -> Result<Array> {
        let mut array = Array::blank(ty, shape)?;
        array.bytes_mut().fill(0);
        Ok(array)
    }

    /// `elements` must not end before the array is full.
    pub(crate) fn collect<T: Element>(shape: &[usize], elements: impl IntoIterator<Item = T>) -> Result<Array> {
        let mut array = Array::blank(T::TYPE, shape)?;
        array.elements_mut().iter_mut().zip(elements).for_each(|(place, element)| *place = element);
        Ok(array)
    }

    #[inline]
    pub(crate) fn rank(&self) -> usize {
        self.shape.len()
    }

    #[inline]
    pub(crate) fn count(&self) -> usize {
        self.count
    }

    /// The number of items. An atom has one, itself.
    pub(crate) fn tally(&self) -> usize {
        self.shape.first().copied().unwrap_or(1)
    }

    pub(crate) fn item_shape(&self) -> &[usize] {
        self.shape.get(1..).unwrap_or_default()
    }

    /// The number of atoms in an item.
    pub(crate) fn item_size(&self) -> usize {
        self.item_shape().iter().product()
    }

    #[inline]
    pub(crate) fn atom(&self, index: usize) -> Atom {
        with_element!(self.ty, T => self.elements::<T>()[index].to_atom())
    }

    /// Writes an atom, after widening the type of the whole array if the atom's is wider.
    #[inline]
    pub(crate) fn set(&mut self, index: usize, atom: Atom) -> Result<()> {
        if atom.ty() > self.ty {
            *self = self.to(atom.ty())?;
        }
        with_element!(self.ty, T => self.elements_mut()[index] = T::from_atom(atom));
        Ok(())
    }

    #[inline]
    pub(crate) fn elements<T: Element>(&self) -> &[T] {
        debug_assert_eq!(self.ty, T::TYPE);
        bytemuck::cast_slice(self.bytes())
    }

    #[inline]
    pub(crate) fn elements_mut<T: Element>(&mut self) -> &mut [T] {
        debug_assert_eq!(self.ty, T::TYPE);
        bytemuck::cast_slice_mut(self.bytes_mut())
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        let all = match &self.storage {
            Storage::Inline(word) => bytemuck::bytes_of(word),
            Storage::Shared(block, offset) => &block.0.bytes()[*offset..],
        };
        &all[..self.count * self.ty.bytes()]
    }

    /// For an array that shares its atoms with no other.
    #[inline]
    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        let all = match &mut self.storage {
            Storage::Inline(word) => bytemuck::bytes_of_mut(word),
            Storage::Shared(block, offset) => {
                &mut Arc::get_mut(block).expect("only unshared arrays are written").0.bytes_mut()[*offset..]
            }
        };
        &mut all[..self.count * self.ty.bytes()]
    }

    /// An equal array that may be written to. If this one may, it is moved out.
    pub(crate) fn take_unshared(&mut self) -> Result<Array> {
        if matches!(&self.storage, Storage::Shared(block, _) if Arc::strong_count(block) == 1) {
            return Ok(std::mem::replace(self, Atom::Boolean(false).into()));
        }
        let mut copy = Array::blank(self.ty, &self.shape)?;
        copy.bytes_mut().copy_from_slice(self.bytes());
        Ok(copy)
    }

    /// Whether the two are known to have the same atoms without reading them all.
    pub(crate) fn shares_atoms(&self, other: &Array) -> bool {
        let (own, others) = (self.bytes(), other.bytes());
        self.ty == other.ty && (std::ptr::eq(own, others) || own.len() <= 8 && own == others)
    }

    /// The atoms from `start` on, as an array of `shape`, without a copy. They must all exist.
    pub(crate) fn view(&self, start: usize, shape: &[usize]) -> Array {
        let count = shape.iter().product();
        let (start, bytes) = (start * self.ty.bytes(), count * self.ty.bytes());
        let storage = match &self.storage {
            Storage::Shared(block, offset) if bytes > 8 => Storage::Shared(block.clone(), offset + start),
            _ => {
                let mut word = [0; 8];
                word[..bytes].copy_from_slice(&self.bytes()[start..start + bytes]);
                Storage::Inline(u64::from_ne_bytes(word))
            }
        };
        Array { shape: Shape::from_slice(shape), ty: self.ty, count, storage }
    }

    pub(crate) fn item(&self, index: usize) -> Array {
        self.view(index * self.item_size(), self.item_shape())
    }

    /// `count` items, from the one at `start`.
    pub(crate) fn items(&self, start: usize, count: usize) -> Array {
        self.view(start * self.item_size(), &join(&[count], self.item_shape()))
    }

    /// With leading axes of length 1 added, up to `rank`.
    pub(crate) fn raised(&self, rank: usize) -> Array {
        let ones = std::iter::repeat_n(1, rank.saturating_sub(self.rank()));
        self.view(0, &ones.chain(self.shape.iter().copied()).collect::<Shape>())
    }

    /// Converted as by [`Atom::to`].
    pub(crate) fn to(&self, ty: Type) -> Result<Array> {
        if ty == self.ty {
            return Ok(self.clone());
        }
        with_element!(self.ty, Old => with_element!(ty, New => {
            Array::collect(&self.shape, self.elements::<Old>().iter().map(|old| New::from_atom(old.to_atom())))
        }))
    }

    /// As integers, which its atoms must equal.
    pub(crate) fn to_integers(&self) -> Result<Array> {
        if self.ty != Type::Float {
            return self.to(Type::Integer);
        }
        if let Some(atom) = self.atoms().find(|atom| atom.to_integer().is_none()) {
            bail!(Domain, "{atom} is not an integer");
        }
        Array::collect(&self.shape, self.atoms().filter_map(Atom::to_integer))
    }

    /// Its atoms as counts, in which what is infinite or too large is the largest of its sign.
    pub(crate) fn to_counts(&self) -> Result<SmallVec<[i64; 3]>> {
        memory::claim(self.count * 8)?;
        let count = |atom: Atom| match atom.to_integer() {
            Some(integer) => Ok(integer),
            None if atom.to_f64().abs() >= i64::MAX as f64 => Ok(i64::from_atom(atom)),
            None => bail!(Domain, "{atom} is not an integer"),
        };
        self.atoms().map(count).collect()
    }
}

/// The number of atoms in an array of this shape. No product of some of its lengths overflows, even in bytes.
pub(crate) fn count_atoms(shape: &[usize]) -> Result<usize> {
    ensure!(shape.len() <= LARGEST_RANK, Limit, "an array has at most {LARGEST_RANK} axes");
    let bytes = shape.iter().try_fold(8isize, |bytes, &length| bytes.checked_mul(length.max(1).try_into().ok()?));
    ensure!(bytes.is_some(), Limit, "an array of shape {} is too large for any memory", Lengths(shape));
    Ok(shape.iter().product())
}

pub(crate) fn join(frame: &[usize], cell: &[usize]) -> Shape {
    // Shapes are too short to gain from `memcpy`.
    let mut shape = Shape::new();
    frame.iter().chain(cell).for_each(|&length| shape.push(length));
    shape
}

/// The longer of two frames, of which the other must be a prefix.
pub(crate) fn agree<'a>(x: &'a [usize], y: &'a [usize]) -> Result<&'a [usize]> {
    let (short, long) = if x.len() < y.len() { (x, y) } else { (y, x) };
    ensure!(short.iter().eq(&long[..short.len()]), Length, "shapes {} and {} do not agree", Lengths(x), Lengths(y));
    Ok(long)
}

/// A length as an index. One that does not fit makes any array too large.
pub(crate) fn to_length(length: u64) -> usize {
    length.try_into().unwrap_or(usize::MAX)
}

impl From<Atom> for Array {
    #[inline]
    fn from(atom: Atom) -> Array {
        let word = match atom {
            Atom::Boolean(boolean) => u64::from_ne_bytes([boolean.into(), 0, 0, 0, 0, 0, 0, 0]),
            _ => atom.to_bits(),
        };
        Array { shape: Shape::new(), ty: atom.ty(), count: 1, storage: Storage::Inline(word) }
    }
}
