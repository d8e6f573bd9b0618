//! The interpreter's memory: separate objects, and views of them that stand for slices and pointers.

use crate::module::read_lane;
use crate::{Elem, Table};

/// Memory that the interpreter's caller lends it.
#[derive(Debug)]
pub enum Buffer<'a> {
    Shared(&'a [u8]),
    Mutable(&'a mut [u8]),
}

pub(super) struct Memory<'a, 'b> {
    /// The module's tables come first, then the caller's buffers, then a stack of locals.
    objects: Vec<Object<'a, 'b>>,
}

enum Object<'a, 'b> {
    Table(&'a [u8]),
    Lent(Buffer<'b>),
    Local(Vec<u8>),
}

/// `len` elements from element `start` of an object. A pointer ignores `len`.
#[derive(Clone, Copy)]
pub(super) struct View {
    pub object: usize,
    pub start: u64,
    pub len: u64,
    pub elem: Elem,
}

impl View {
    pub fn from_slots(slots: &[u64], elem: Elem) -> View {
        View { object: slots[0] as usize, start: slots[1], len: slots[2], elem }
    }

    pub fn slots(self) -> [u64; 3] {
        [self.object as u64, self.start, self.len]
    }

    pub fn overlaps(self, other: View) -> bool {
        self.object == other.object
            && self.start.max(other.start) < (self.start + self.len).min(other.start + other.len)
    }

    /// Its bytes within the object.
    pub fn byte_range(self) -> std::ops::Range<usize> {
        let size = self.elem.bytes() as usize;
        self.start as usize * size..(self.start + self.len) as usize * size
    }

    /// Where lane `k` of `lane` type lies, in an access at `index`.
    fn place(self, index: u64, k: usize, lane: Elem) -> Option<std::ops::Range<usize>> {
        let first = self.start.wrapping_add(index).wrapping_mul(self.elem.bytes().into());
        let start = usize::try_from(first.wrapping_add(k as u64 * u64::from(lane.bytes()))).ok()?;
        Some(start..start.checked_add(lane.bytes() as usize)?)
    }
}

impl<'a, 'b> Memory<'a, 'b> {
    pub fn new(tables: &'a [Table]) -> Self {
        Memory { objects: tables.iter().map(|table| Object::Table(&table.bytes)).collect() }
    }

    pub fn count(&self) -> usize {
        self.objects.len()
    }

    /// Drops all but the first `count` objects.
    pub fn release(&mut self, count: usize) {
        self.objects.truncate(count);
    }

    pub fn add(&mut self, buffer: Buffer<'b>, elem: Elem) -> View {
        self.objects.push(Object::Lent(buffer));
        self.whole(self.objects.len() - 1, elem)
    }

    pub fn add_local(&mut self, bytes: Vec<u8>, elem: Elem) -> View {
        self.objects.push(Object::Local(bytes));
        self.whole(self.objects.len() - 1, elem)
    }

    pub fn whole(&self, object: usize, elem: Elem) -> View {
        View { object, start: 0, len: self.bytes(object).len() as u64 / u64::from(elem.bytes()), elem }
    }

    pub fn bytes(&self, object: usize) -> &[u8] {
        match &self.objects[object] {
            Object::Table(bytes) | Object::Lent(Buffer::Shared(bytes)) => bytes,
            Object::Lent(Buffer::Mutable(bytes)) => bytes,
            Object::Local(bytes) => bytes,
        }
    }

    /// An object that must not be written has no bytes here.
    pub fn bytes_mut(&mut self, object: usize) -> &mut [u8] {
        match &mut self.objects[object] {
            Object::Table(_) | Object::Lent(Buffer::Shared(_)) => &mut [],
            Object::Lent(Buffer::Mutable(bytes)) => bytes,
            Object::Local(bytes) => bytes,
        }
    }

    /// Lane `k` of an access at `index`, if it lies inside the object.
    pub fn read(&self, view: View, index: u64, k: usize, lane: Elem) -> Option<u64> {
        Some(read_lane(lane, self.bytes(view.object).get(view.place(index, k, lane)?)?))
    }

    pub fn write(&mut self, view: View, index: u64, k: usize, lane: Elem, value: u64) -> Option<()> {
        let bytes = self.bytes_mut(view.object).get_mut(view.place(index, k, lane)?)?;
        bytes.copy_from_slice(&value.to_le_bytes()[..lane.bytes() as usize]);
        Some(())
    }
}
