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
pub(crate) use window::{Source, Span};

use crate::error::{Result, bail, ensure};
use memory::Block;
use smallvec::SmallVec;
use std::sync::Arc;

const LARGEST_RANK: usize = 63;
/// So few bytes need no block.
const INLINE_BYTES: usize = 32;

pub(crate) type Shape = SmallVec<[usize; 3]>;

/// A J noun. It prints as J displays it, with a line break after each row. Clones share their atoms.
#[derive(Clone)]
pub struct Array(Content);

/// Two words, since the interpreter moves nouns all the time. An atom is in its stored form, at the start of its word.
#[derive(Clone)]
enum Content {
    Boolean(u64),
    Integer(u64),
    Float(u64),
    Shaped(Arc<Shaped>),
}

/// An array that has axes.
struct Shaped {
    shape: Shape,
    ty: Type,
    /// The number of atoms.
    count: usize,
    storage: Storage,
}

enum Storage {
    Inline([u64; INLINE_BYTES / 8]),
    Own(Block),
    /// An array that owns a block, and the offset in that of the first atom.
    Part(Arc<Shaped>, usize),
}

impl Shaped {
    #[inline]
    fn bytes(&self) -> &[u8] {
        let all = match &self.storage {
            Storage::Inline(words) => bytemuck::cast_slice(words),
            Storage::Own(block) => block.bytes(),
            Storage::Part(whole, offset) => match &whole.storage {
                Storage::Own(block) => &block.bytes()[*offset..],
                _ => unreachable!("the whole owns its block"),
            },
        };
        &all[..self.count * self.ty.bytes()]
    }
}

impl Drop for Shaped {
    fn drop(&mut self) {
        if let Storage::Own(block) = &mut self.storage {
            std::mem::take(block).recycle();
        }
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
        if let Content::Shaped(array) = &self.0 { &array.shape } else { &[] }
    }

    /// The type of its atoms.
    #[inline]
    pub fn ty(&self) -> Type {
        match &self.0 {
            Content::Boolean(_) => Type::Boolean,
            Content::Integer(_) => Type::Integer,
            Content::Float(_) => Type::Float,
            Content::Shaped(array) => array.ty,
        }
    }

    /// Its atoms, in row-major order.
    pub fn atoms(&self) -> impl DoubleEndedIterator<Item = Atom> + ExactSizeIterator + Clone {
        (0..self.count()).map(|index| self.atom(index))
    }

    /// Its atoms without a copy, if they are integers.
    pub fn as_integers(&self) -> Option<&[i64]> {
        (self.ty() == Type::Integer).then(|| self.elements())
    }

    /// Its atoms without a copy, if they are floats.
    pub fn as_floats(&self) -> Option<&[f64]> {
        (self.ty() == Type::Float).then(|| self.elements())
    }

    /// An array whose atoms are arbitrary, and must all be written before it is shared.
    pub(crate) fn blank(ty: Type, shape: &[usize]) -> Result<Array> {
        if shape.is_empty() {
            return Ok(Array::of_word(ty, 0));
        }
        let count = count_atoms(shape)?;
        let storage = match count * ty.bytes() {
            ..=INLINE_BYTES => Storage::Inline(Default::default()),
            bytes => Storage::Own(Block::new(bytes)?),
        };
        Ok(Array::of_storage(ty, shape, count, storage))
    }

    #[inline]
    fn of_word(ty: Type, word: u64) -> Array {
        Array(match ty {
            Type::Boolean => Content::Boolean(word),
            Type::Integer => Content::Integer(word),
            Type::Float => Content::Float(word),
        })
    }

    #[inline]
    fn of_storage(ty: Type, shape: &[usize], count: usize, storage: Storage) -> Array {
        Array(Content::Shaped(Arc::new(Shaped { shape: join(shape, &[]), ty, count, storage })))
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
        self.shape().len()
    }

    #[inline]
    pub(crate) fn count(&self) -> usize {
        if let Content::Shaped(array) = &self.0 { array.count } else { 1 }
    }

    /// The number of items. An atom has one, itself.
    pub(crate) fn tally(&self) -> usize {
        self.shape().first().copied().unwrap_or(1)
    }

    pub(crate) fn item_shape(&self) -> &[usize] {
        self.shape().get(1..).unwrap_or_default()
    }

    /// The number of atoms in an item.
    pub(crate) fn item_size(&self) -> usize {
        self.item_shape().iter().product()
    }

    #[inline]
    pub(crate) fn atom(&self, index: usize) -> Atom {
        match &self.0 {
            Content::Boolean(word) => Atom::Boolean(*word != 0),
            Content::Integer(word) => Atom::Integer(word.cast_signed()),
            Content::Float(word) => Atom::Float(f64::from_bits(*word)),
            Content::Shaped(array) => with_element!(array.ty, T => self.elements::<T>()[index].to_atom()),
        }
    }

    /// Writes an atom, after widening the type of the whole array if the atom's is wider.
    #[inline]
    pub(crate) fn set(&mut self, index: usize, atom: Atom) -> Result<()> {
        if atom.ty() > self.ty() {
            *self = self.to(atom.ty())?;
        }
        with_element!(self.ty(), T => self.elements_mut()[index] = T::from_atom(atom));
        Ok(())
    }

    #[inline]
    pub(crate) fn elements<T: Element>(&self) -> &[T] {
        debug_assert_eq!(self.ty(), T::TYPE);
        bytemuck::cast_slice(self.bytes())
    }

    #[inline]
    pub(crate) fn elements_mut<T: Element>(&mut self) -> &mut [T] {
        debug_assert_eq!(self.ty(), T::TYPE);
        bytemuck::cast_slice_mut(self.bytes_mut())
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        match &self.0 {
            Content::Boolean(word) => &bytemuck::bytes_of(word)[..1],
            Content::Integer(word) | Content::Float(word) => bytemuck::bytes_of(word),
            Content::Shaped(array) => array.bytes(),
        }
    }

    /// For an array that shares its atoms with no other.
    #[inline]
    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        let length = self.count() * self.ty().bytes();
        let all = match &mut self.0 {
            Content::Boolean(word) | Content::Integer(word) | Content::Float(word) => bytemuck::bytes_of_mut(word),
            Content::Shaped(array) => match Arc::get_mut(array).map(|array| &mut array.storage) {
                Some(Storage::Inline(words)) => bytemuck::cast_slice_mut(words),
                Some(Storage::Own(block)) => block.bytes_mut(),
                _ => unreachable!("only unshared arrays are written"),
            },
        };
        &mut all[..length]
    }

    /// An equal array that may be written to. If this one may, it is moved out.
    pub(crate) fn take_unshared(&mut self) -> Result<Array> {
        if let Content::Shaped(array) = &self.0
            && Arc::strong_count(array) == 1
            && !matches!(array.storage, Storage::Part(..))
        {
            return Ok(std::mem::replace(self, Atom::Boolean(false).into()));
        }
        let mut copy = Array::blank(self.ty(), self.shape())?;
        copy.bytes_mut().copy_from_slice(self.bytes());
        Ok(copy)
    }

    /// Whether the two are known to have the same atoms without reading them all.
    #[inline]
    pub(crate) fn shares_atoms(&self, other: &Array) -> bool {
        if self.count() != other.count() || self.ty() != other.ty() {
            return false;
        }
        std::ptr::eq(self.bytes(), other.bytes())
            || self.count() == 1 && self.atom(0).to_bits() == other.atom(0).to_bits()
    }

    /// The atoms from `start` on, as an array of `shape`, with no copy unless they are few. They must all exist.
    pub(crate) fn view(&self, start: usize, shape: &[usize]) -> Array {
        if shape.is_empty() {
            return self.atom(start).into();
        } else if shape.iter().eq(self.shape()) {
            return self.clone();
        }
        let (ty, count) = (self.ty(), shape.iter().product::<usize>());
        let (start, bytes) = (start * ty.bytes(), count * ty.bytes());
        let storage = match &self.0 {
            Content::Shaped(array) if bytes > INLINE_BYTES => match &array.storage {
                Storage::Part(whole, offset) => Storage::Part(whole.clone(), offset + start),
                _ => Storage::Part(array.clone(), start),
            },
            _ => {
                let mut words = [0; INLINE_BYTES / 8];
                bytemuck::cast_slice_mut(&mut words)[..bytes].copy_from_slice(&self.bytes()[start..][..bytes]);
                Storage::Inline(words)
            }
        };
        Array::of_storage(ty, shape, count, storage)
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
        self.view(0, &ones.chain(self.shape().iter().copied()).collect::<Shape>())
    }

    /// Converted as by [`Atom::to`].
    pub(crate) fn to(&self, ty: Type) -> Result<Array> {
        if ty == self.ty() {
            return Ok(self.clone());
        }
        with_element!(self.ty(), Old => with_element!(ty, New => {
            Array::collect(self.shape(), self.elements::<Old>().iter().map(|old| New::from_atom(old.to_atom())))
        }))
    }

    /// As integers, which its atoms must equal.
    pub(crate) fn to_integers(&self) -> Result<Array> {
        if self.ty() != Type::Float {
            return self.to(Type::Integer);
        }
        if let Some(atom) = self.atoms().find(|atom| atom.to_integer().is_none()) {
            bail!(Domain, "{atom} is not an integer");
        }
        Array::collect(self.shape(), self.atoms().filter_map(Atom::to_integer))
    }

    /// Its atoms as counts, in which what is infinite or too large is the largest of its sign.
    pub(crate) fn to_counts(&self) -> Result<SmallVec<[i64; 3]>> {
        memory::claim(self.count() * 8)?;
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

#[inline]
pub(crate) fn join(frame: &[usize], cell: &[usize]) -> Shape {
    // Shapes are too short to gain from `memcpy`.
    match (frame, cell) {
        ([], []) => Shape::new(),
        (&[length], []) | ([], &[length]) => Shape::from_buf_and_len([length, 0, 0], 1),
        (&[rows, columns], []) | (&[rows], &[columns]) => Shape::from_buf_and_len([rows, columns, 0], 2),
        _ => frame.iter().chain(cell).copied().collect(),
    }
}

/// The longer of two frames, of which the other must be a prefix.
#[inline]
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
        Array::of_word(atom.ty(), word)
    }
}
