//! A buffer of instructions with gaps for jumps and padding, whose sizes are settled at the end.
//!
//! Every jump starts short, and grows if it does not reach. Jumps never shrink, so that ends.

use super::encode::encode;
use super::inst::Plain;
use crate::link::{Piece, Reference};
use crate::machine::Cond;
use swath_ir::Pos;

pub const INT3: u8 = 0xcc;
const CACHE_LINE: u32 = 64;
const MIN_ALIGNMENT: u32 = 16;
/// Above this size, one cache line more makes no difference to a loop.
const MAX_FITTED_LOOP: u32 = 4 * CACHE_LINE;
/// A chain of jumps that push each other out of reach could take a round for each.
const MAX_ROUNDS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

/// A place in the buffer, and how many gaps precede it.
#[derive(Clone, Copy, Default)]
struct Place {
    offset: u32,
    gaps: u32,
}

#[derive(Clone, Copy)]
enum Gap {
    Jump {
        cond: Option<Cond>,
        to: Label,
        is_long: bool,
    },
    /// Before the loop that ends at this label.
    Padding {
        end: Label,
    },
}

#[derive(Default)]
pub struct Assembler {
    bytes: Vec<u8>,
    gaps: Vec<(u32, Gap)>,
    /// For each count of gaps, their total size.
    shifts: Vec<u32>,
    labels: Vec<Place>,
    references: Vec<(Place, Reference)>,
    cases: Vec<(Label, Reference)>,
    positions: Vec<(Place, Pos)>,
    loops: Vec<[Label; 2]>,
}

impl Assembler {
    /// Empties it, and makes the first labels.
    pub fn reset(&mut self, labels: usize) {
        self.bytes.clear();
        self.gaps.clear();
        self.labels.clear();
        self.labels.resize(labels, Place::default());
        self.references.clear();
        self.cases.clear();
        self.positions.clear();
        self.loops.clear();
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(Place::default());
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.place(self.bytes.len());
    }

    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn put(&mut self, inst: &Plain) {
        self.put_referring(inst, Reference::Data);
    }

    /// The instruction's displacement in `Area::Data`, if it has one, counts from `reference` instead.
    pub fn put_referring(&mut self, inst: &Plain, reference: Reference) {
        if let Some(field) = encode(&mut self.bytes, inst) {
            let after = (self.bytes.len() - field - 4) as u32;
            add_to_field(&mut self.bytes[field..], after.wrapping_neg());
            self.references.push((self.place(field), reference));
        }
    }

    /// `opcode`, then the distance to `reference`.
    pub fn relative(&mut self, opcode: u8, reference: Reference) {
        self.raw(&[opcode, 0, 0, 0, 0]);
        self.references.push((self.place(self.bytes.len() - 4), reference));
    }

    pub fn jump(&mut self, cond: Option<Cond>, to: Label) {
        self.gaps.push((self.bytes.len() as u32, Gap::Jump { cond, to, is_long: false }));
    }

    pub fn case(&mut self, table: u32, index: u32, to: Label) {
        self.cases.push((to, Reference::Case { table, index }));
    }

    /// Starts an innermost loop, and returns the label to bind at its end.
    pub fn start_loop(&mut self, is_aligned: bool) -> Label {
        let (start, end) = (self.label(), self.label());
        if is_aligned {
            self.gaps.push((self.bytes.len() as u32, Gap::Padding { end }));
        }
        self.bind(start);
        self.loops.push([start, end]);
        end
    }

    pub fn set_pos(&mut self, pos: Pos) {
        if pos != Pos::NONE && self.positions.last().is_none_or(|&(_, last)| last != pos) {
            self.positions.push((self.place(self.bytes.len()), pos));
        }
    }

    fn place(&self, offset: usize) -> Place {
        Place { offset: offset as u32, gaps: self.gaps.len() as u32 }
    }

    fn resolve(&self, place: Place) -> u32 {
        place.offset + self.shifts[place.gaps as usize]
    }

    /// Valid after `finish`.
    pub fn offset(&self, label: Label) -> u32 {
        self.resolve(self.labels[label.0 as usize])
    }

    pub fn finish(&mut self) -> Piece {
        self.relax();
        let mut bytes = Vec::with_capacity(self.bytes.len() + self.shifts[self.gaps.len()] as usize);
        let (mut copied, mut alignment) = (0, MIN_ALIGNMENT);
        for (index, &(offset, gap)) in self.gaps.iter().enumerate() {
            bytes.extend_from_slice(&self.bytes[copied..offset as usize]);
            copied = offset as usize;
            let Gap::Jump { cond, to, is_long } = gap else {
                pad(&mut bytes, (self.shifts[index + 1] - self.shifts[index]) as usize);
                alignment = CACHE_LINE;
                continue;
            };
            match (cond, is_long) {
                (None, false) => bytes.push(0xeb),
                (None, true) => bytes.push(0xe9),
                (Some(cond), false) => bytes.push(0x70 + cond.0),
                (Some(cond), true) => bytes.extend_from_slice(&[0x0f, 0x80 + cond.0]),
            }
            bytes.extend_from_slice(&self.distance(index, to).to_le_bytes()[..if is_long { 4 } else { 1 }]);
        }
        bytes.extend_from_slice(&self.bytes[copied..]);
        let references = self.references.iter().map(|&(place, reference)| (self.resolve(place), reference));
        Piece {
            bytes,
            alignment: alignment as usize,
            references: references.chain(self.cases.iter().map(|&(to, case)| (self.offset(to), case))).collect(),
            positions: self.positions.iter().map(|&(place, pos)| (self.resolve(place), pos)).collect(),
            inner_loops: self.loops.iter().map(|&[start, end]| self.offset(start)..self.offset(end)).collect(),
            ..Piece::default()
        }
    }

    /// From the end of the jump in gap `index`.
    fn distance(&self, index: usize, to: Label) -> i32 {
        self.offset(to).wrapping_sub(self.gaps[index].0 + self.shifts[index + 1]) as i32
    }

    fn relax(&mut self) {
        for round in 0.. {
            self.measure();
            let mut has_grown = false;
            for index in 0..self.gaps.len() {
                if let Gap::Jump { cond, to, is_long: false } = self.gaps[index].1
                    && (round == MAX_ROUNDS || i8::try_from(self.distance(index, to)).is_err())
                {
                    self.gaps[index].1 = Gap::Jump { cond, to, is_long: true };
                    has_grown = true;
                }
            }
            if !has_grown {
                break;
            }
        }
    }

    fn measure(&mut self) {
        self.shifts.clear();
        self.shifts.push(0);
        let mut shift = 0;
        for (index, &(offset, gap)) in self.gaps.iter().enumerate() {
            shift += match gap {
                Gap::Jump { .. } => gap.jump_size(),
                Gap::Padding { end } => {
                    let end = self.labels[end.0 as usize];
                    let jumps: u32 = self.gaps[index..end.gaps as usize].iter().map(|(_, gap)| gap.jump_size()).sum();
                    padding(offset + shift, end.offset - offset + jumps)
                }
            };
            self.shifts.push(shift);
        }
    }
}

impl Gap {
    fn jump_size(self) -> u32 {
        match self {
            Gap::Jump { is_long: false, .. } => 2,
            Gap::Jump { cond, .. } => 5 + u32::from(cond.is_some()),
            Gap::Padding { .. } => 0,
        }
    }
}

/// Aligns a loop of `size` bytes, and keeps a small one within as few cache lines as it needs.
fn padding(start: u32, size: u32) -> u32 {
    let aligned = start.next_multiple_of(MIN_ALIGNMENT);
    let is_fitted = (aligned % CACHE_LINE + size).div_ceil(CACHE_LINE) == size.div_ceil(CACHE_LINE);
    (if is_fitted || size > MAX_FITTED_LOOP { aligned } else { start.next_multiple_of(CACHE_LINE) }) - start
}

/// The long `nop`s of the vendors' optimization guides, with more prefixes up to the longest instruction.
fn pad(bytes: &mut Vec<u8>, mut size: usize) {
    const LONGEST: usize = 15;
    const NOPS: [&[u8]; 8] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0x00],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    while size > 0 {
        let length = size.min(LONGEST);
        let nop = NOPS[length.min(NOPS.len()) - 1];
        bytes.resize(bytes.len() + length - nop.len(), 0x66);
        bytes.extend_from_slice(nop);
        size -= length;
    }
}

/// Adds to the four bytes at `field` the distance from their end to `target`.
pub fn patch(bytes: &mut [u8], field: u32, target: u32) {
    add_to_field(&mut bytes[field as usize..], target.wrapping_sub(field + 4));
}

fn add_to_field(bytes: &mut [u8], amount: u32) {
    let field: &mut [u8; 4] = bytes.first_chunk_mut().expect("a reference has four bytes");
    *field = u32::from_le_bytes(*field).wrapping_add(amount).to_le_bytes();
}
