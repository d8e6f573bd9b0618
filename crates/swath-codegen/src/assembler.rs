//! A buffer of instructions with gaps for jumps and padding, whose sizes are settled at the end.
//!
//! Every jump starts short, and grows if it does not reach. Jumps never shrink, so that ends.

use crate::link::{Piece, Reference};
use crate::unwind::FrameStep;
use swath_ir::Pos;

/// How an instruction set writes what stands in the gaps, and what the linker fills in.
pub trait Encoding {
    /// A jump without its target.
    type Jump: Copy;

    /// Stands between functions.
    const FILLER: u8;
    /// Of a function that has no loop to align.
    const ALIGNMENT: u32;

    fn jump_size(jump: Self::Jump, is_long: bool) -> u32;

    /// Whether the short form covers `distance`, which here and in `write_jump` counts from the jump's start.
    fn reaches(jump: Self::Jump, distance: i32) -> bool;

    fn write_jump(bytes: &mut Vec<u8>, jump: Self::Jump, is_long: bool, distance: i32);

    /// Makes the field at `at`, which `Assembler::refer` has named, refer to `target`.
    fn patch(bytes: &mut [u8], at: u32, target: u32);

    /// How many bytes to put before a loop of `size` bytes that would be at `start`. If it `is_nested`, they run often.
    fn padding(start: u32, size: u32, is_nested: bool) -> u32;

    /// Writes instructions that do nothing.
    fn pad(bytes: &mut Vec<u8>, size: usize);
}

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
enum Gap<J> {
    Jump {
        jump: J,
        to: Label,
        is_long: bool,
    },
    /// Before the loop that ends at this label.
    Padding {
        end: Label,
        is_nested: bool,
    },
}

pub struct Assembler<E: Encoding> {
    /// Without the gaps.
    pub bytes: Vec<u8>,
    gaps: Vec<(u32, Gap<E::Jump>)>,
    /// For each count of gaps, their total size.
    shifts: Vec<u32>,
    labels: Vec<Place>,
    references: Vec<(Place, Reference)>,
    cases: Vec<(Label, Reference)>,
    positions: Vec<(Place, Pos)>,
    loops: Vec<[Label; 2]>,
    frame: Vec<(Place, FrameStep)>,
}

impl<E: Encoding> Default for Assembler<E> {
    fn default() -> Self {
        let (bytes, gaps, shifts, labels, references, cases, positions, loops, frame) = Default::default();
        Assembler { bytes, gaps, shifts, labels, references, cases, positions, loops, frame }
    }
}

impl<E: Encoding> Assembler<E> {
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
        self.frame.clear();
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

    /// Has the linker patch what is at `offset` in `bytes`, which is past the last gap.
    pub fn refer(&mut self, offset: usize, reference: Reference) {
        self.references.push((self.place(offset), reference));
    }

    pub fn jump(&mut self, jump: E::Jump, to: Label) {
        self.gaps.push((self.bytes.len() as u32, Gap::Jump { jump, to, is_long: false }));
    }

    pub fn case(&mut self, table: u32, index: u32, to: Label) {
        self.cases.push((to, Reference::Case { table, index }));
    }

    /// Starts an innermost loop, and returns the label to bind at its end.
    pub fn start_loop(&mut self, is_aligned: bool, is_nested: bool) -> Label {
        let (start, end) = (self.label(), self.label());
        if is_aligned {
            self.gaps.push((self.bytes.len() as u32, Gap::Padding { end, is_nested }));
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

    /// `step` holds from the next instruction on.
    pub fn describe(&mut self, step: FrameStep) {
        self.frame.push((self.place(self.bytes.len()), step));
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
        let (mut copied, mut alignment) = (0, E::ALIGNMENT as usize);
        for (index, &(offset, gap)) in self.gaps.iter().enumerate() {
            bytes.extend_from_slice(&self.bytes[copied..offset as usize]);
            copied = offset as usize;
            match gap {
                Gap::Jump { jump, to, is_long } => E::write_jump(&mut bytes, jump, is_long, self.distance(index, to)),
                Gap::Padding { .. } => {
                    E::pad(&mut bytes, (self.shifts[index + 1] - self.shifts[index]) as usize);
                    alignment = crate::Code::ALIGNMENT;
                }
            }
        }
        bytes.extend_from_slice(&self.bytes[copied..]);
        let references = self.references.iter().map(|&(place, reference)| (self.resolve(place), reference));
        Piece {
            bytes,
            alignment,
            references: references.chain(self.cases.iter().map(|&(to, case)| (self.offset(to), case))).collect(),
            positions: self.positions.iter().map(|&(place, pos)| (self.resolve(place), pos)).collect(),
            inner_loops: self.loops.iter().map(|&[start, end]| self.offset(start)..self.offset(end)).collect(),
            frame: self.frame.iter().map(|&(place, step)| (self.resolve(place), step)).collect(),
            ..Piece::default()
        }
    }

    /// From the start of the jump in gap `index`.
    fn distance(&self, index: usize, to: Label) -> i32 {
        self.offset(to).wrapping_sub(self.gaps[index].0 + self.shifts[index]) as i32
    }

    fn relax(&mut self) {
        for round in 0.. {
            self.measure();
            let mut has_grown = false;
            for index in 0..self.gaps.len() {
                if let Gap::Jump { jump, to, is_long: false } = self.gaps[index].1
                    && (round == MAX_ROUNDS || !E::reaches(jump, self.distance(index, to)))
                {
                    self.gaps[index].1 = Gap::Jump { jump, to, is_long: true };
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
        let jump_size = |gap| if let Gap::Jump { jump, is_long, .. } = gap { E::jump_size(jump, is_long) } else { 0 };
        for (index, &(offset, gap)) in self.gaps.iter().enumerate() {
            shift += match gap {
                Gap::Jump { .. } => jump_size(gap),
                Gap::Padding { end, is_nested } => {
                    let end = self.labels[end.0 as usize];
                    let jumps: u32 = self.gaps[index..end.gaps as usize].iter().map(|&(_, gap)| jump_size(gap)).sum();
                    E::padding(offset + shift, end.offset - offset + jumps, is_nested)
                }
            };
            self.shifts.push(shift);
        }
    }
}
