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
    /// What `allocate` has given. These are the objects from `FIRST_BLOCK` on.
    blocks: Vec<Option<Vec<u8>>>,
    free_blocks: Vec<usize>,
    /// How many more bytes can be allocated before it is worth collecting.
    credit: usize,
}

/// Few numbers that programs compute lie just above it, so few are taken for blocks.
const FIRST_BLOCK: usize = 0x6d3a_0000;
/// What a block is taken to cost besides its bytes.
const BLOCK_BYTES: usize = 64;
const LEAST_CREDIT: usize = 1 << 20;

enum Object<'a, 'b> {
    Table(&'a [u8]),
    Lent(Buffer<'b>),
    Local(Vec<u8>),
}

/// `len` elements from element `start` of an object. A pointer ignores `len`. The object of a slice of slices is empty,
/// and the objects of its rows follow it.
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
        let [own, others] = [self, other].map(View::byte_range);
        self.object == other.object && own.start.max(others.start) < own.end.min(others.end)
    }

    /// Whether `other` is a part of one of these rows that is not empty.
    pub fn has_row(self, other: View) -> bool {
        let row = other.object.wrapping_sub(self.object + 1) as u64;
        other.len > 0 && (self.start..self.start + self.len).contains(&row)
    }

    pub fn retyped(self, elem: Elem) -> View {
        let each = u64::from(self.elem.bytes() / elem.bytes());
        View { start: self.start.wrapping_mul(each), len: self.len * each, elem, ..self }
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
        let objects = tables.iter().map(|table| Object::Table(&table.bytes)).collect();
        Memory { objects, blocks: Vec::new(), free_blocks: Vec::new(), credit: LEAST_CREDIT }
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

    pub fn add_rows(&mut self, rows: Vec<Buffer<'b>>, elem: Elem) -> View {
        let view = View { len: rows.len() as u64, ..self.add(Buffer::Shared(&[]), elem) };
        self.objects.extend(rows.into_iter().map(Object::Lent));
        view
    }

    /// Zeros that live until `collect` does not find them, if there is room.
    pub fn add_block(&mut self, count: u64, elem: Elem) -> Option<View> {
        let (size, mut bytes) = (usize::try_from(count.checked_mul(elem.bytes().into())?).ok()?, Vec::new());
        bytes.try_reserve_exact(size).ok()?;
        bytes.resize(size, 0);
        self.credit = self.credit.saturating_sub(size + BLOCK_BYTES);
        let place = self.free_blocks.pop().unwrap_or(self.blocks.len());
        self.blocks.resize(self.blocks.len().max(place + 1), None);
        self.blocks[place] = Some(bytes);
        Some(self.whole(FIRST_BLOCK + place, elem))
    }

    pub fn is_due_to_collect(&self) -> bool {
        self.credit == 0
    }

    /// Frees the blocks that none of `slots` names. They may hold anything, and junk only keeps a block for longer.
    pub fn collect<'s>(&mut self, slots: impl Iterator<Item = &'s u64>) {
        let (mut kept, mut effort) = (vec![None; self.blocks.len()], 0);
        for &slot in slots {
            let place = usize::try_from(slot.wrapping_sub(FIRST_BLOCK as u64)).unwrap_or(usize::MAX);
            if let Some(block) = self.blocks.get_mut(place).and_then(Option::take) {
                effort += block.len() + BLOCK_BYTES;
                kept[place] = Some(block);
            }
            effort += size_of::<u64>();
        }
        self.free_blocks = (0..kept.len()).filter(|&place| kept[place].is_none()).collect();
        (self.blocks, self.credit) = (kept, effort.max(LEAST_CREDIT));
    }

    pub fn add_local(&mut self, bytes: Vec<u8>, elem: Elem) -> View {
        self.objects.push(Object::Local(bytes));
        self.whole(self.objects.len() - 1, elem)
    }

    pub fn whole(&self, object: usize, elem: Elem) -> View {
        View { object, start: 0, len: self.bytes(object).len() as u64 / u64::from(elem.bytes()), elem }
    }

    pub fn bytes(&self, object: usize) -> &[u8] {
        if let Some(place) = object.checked_sub(FIRST_BLOCK) {
            return self.blocks[place].as_deref().unwrap_or_default();
        }
        match &self.objects[object] {
            Object::Table(bytes) | Object::Lent(Buffer::Shared(bytes)) => bytes,
            Object::Lent(Buffer::Mutable(bytes)) => bytes,
            Object::Local(bytes) => bytes,
        }
    }

    /// An object that must not be written has no bytes here.
    pub fn bytes_mut(&mut self, object: usize) -> &mut [u8] {
        if let Some(place) = object.checked_sub(FIRST_BLOCK) {
            return self.blocks[place].as_deref_mut().unwrap_or_default();
        }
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
