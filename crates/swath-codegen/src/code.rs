//! What a back end gives back.

use crate::unwind::FrameSteps;
use std::{ops::Range, sync::Arc};
use swath_ir::{Cause, Elem, Explanation, FuncId, MAX_DETAILS, Pos, TrapKind};
use swath_target::Arch;

/// One entry point, with the functions that it calls and its constant data. It runs at any address that is a multiple
/// of `Code::ALIGNMENT`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Code {
    pub arch: Arch,
    /// Instructions up to `text_len`, then data.
    pub bytes: Vec<u8>,
    pub text_len: u32,
    /// The entry, at offset 0, then the internal functions. The entry has the C convention: it takes its parameters,
    /// then a pointer for each result, and returns 0 or a trap's status.
    pub functions: Vec<Symbol>,
    /// The instructions that a call from C starts with. They go right before `bytes`, and run on into the entry. `None`
    /// if there are more than `MAX_SLICE_PAIRS` to check, so that C cannot call it.
    pub overlap_checks: Option<Vec<u8>>,
    /// For the JIT on Windows, the part of `bytes` that holds what `RtlAddFunctionTable` takes: a `RUNTIME_FUNCTION` of 12
    /// bytes for each function, with offsets from the start of `bytes`. Elsewhere it is empty.
    pub function_table: Range<u32>,
    pub imports: Vec<Import>,
    pub traps: Vec<Trap>,
    pub details: Vec<Details>,
    /// The offsets at which the source position changes, in order.
    pub positions: Vec<(u32, Pos)>,
    /// The instructions of each innermost loop, without its paths to traps.
    pub inner_loops: Vec<Range<u32>>,
    /// The most stack that a call takes, not counting host functions.
    pub stack_bytes: u64,
    pub tasks: Vec<Task>,
}

/// What the import `launcher` must call once for each chunk of a `#[parallel]` loop.
///
/// It leaves a word for each of `TrapKind::ALL` in place of its arguments. One that is not 0 ends the call with that trap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    pub launcher: FuncId,
    /// Both take this many pointers and `usize`s. The first is the launcher's count of chunks, and the task's chunk.
    pub words: usize,
    pub pos: Pos,
    pub code: Code,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub name: Arc<str>,
    pub range: Range<u32>,
    /// Empty unless unwind tables are wanted. The offsets count from the start of `range`.
    pub(crate) frame: FrameSteps,
}

/// How code reaches host functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Linkage {
    /// Through a slot in the data, which the loader fills with two native words: the address of an
    /// `extern "C" fn(context: *const (), words: *mut u64) -> u32`, and its `context`. `words` holds an argument in
    /// each word, zero-extended, and gets the results in the same way. Any status but 0 is the trap `HostFailed`.
    #[default]
    Jit,
    /// By symbol, as a C function that returns its one result, or takes a pointer for each of several.
    Object,
}

/// A place in `Code::bytes` that refers to a host function: its slot, or with `Linkage::Object` the field of one call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    /// It may be `STACK_CHECK`, `NOTE` or `SHOULD_STOP`, which are no functions of the module.
    pub function: FuncId,
    pub name: Arc<str>,
    pub offset: u32,
}

/// A place where a call can end early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Trap {
    pub kind: TrapKind,
    pub pos: Pos,
    /// Its place among the `Code::details`.
    pub details: Option<u32>,
}

/// What a trap can say about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Details {
    pub cause: Cause,
    pub text: Option<Arc<[u8]>>,
    pub values: smallvec::SmallVec<[Detail; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Constant(u64),
    /// `NOTE` is given this many words, the low one first. What lies above the value in them is junk.
    Noted {
        words: u8,
        elem: Elem,
    },
}

impl Details {
    /// The most words that one trap notes, with its status.
    pub const MOST_WORDS: usize = 2 * MAX_DETAILS + 1;

    /// `noted` ends with the words of the details, unless they are lost.
    pub fn explain(&self, noted: Option<&[usize]>) -> Explanation {
        let (mut values, mut rest) = ([0; MAX_DETAILS], noted.unwrap_or_default());
        for (value, &detail) in values.iter_mut().zip(&self.values).rev() {
            *value = match detail {
                Detail::Constant(lane) => lane,
                Detail::Noted { words, elem } => {
                    let own = rest.len().checked_sub(words.into()).and_then(|first| rest.split_off(first..));
                    let Some(own) = own else { return Explanation::new(self.cause, self.text.clone(), &[]) };
                    own.iter().rfold(0, |high, &word| high << 32 | word as u64) & elem.ones()
                }
            };
        }
        Explanation::new(self.cause, self.text.clone(), &values[..self.values.len()])
    }
}

impl Import {
    /// Whether it stands for a part of Swath's runtime.
    pub fn is_runtime(&self) -> bool {
        [crate::STACK_CHECK, crate::NOTE, crate::SHOULD_STOP].contains(&self.function)
    }
}

impl Trap {
    /// The low bits of a status, which hold 1 plus the kind's place in `TrapKind::ALL`. The rest numbers the site.
    pub const KIND_BITS: u32 = 8;

    pub(crate) fn status(self, site: usize) -> u32 {
        (site as u32) << Trap::KIND_BITS | (self.kind as u32 + 1)
    }
}

impl Code {
    pub const ALIGNMENT: usize = 64;

    /// What goes before `bytes`: the checks, behind as many zeros as keep `bytes` aligned.
    pub fn prefix(&self) -> Vec<u8> {
        let checks = self.overlap_checks.as_deref().unwrap_or_default();
        let mut prefix = vec![0; checks.len().next_multiple_of(Code::ALIGNMENT) - checks.len()];
        prefix.extend_from_slice(checks);
        prefix
    }

    /// The trap that the entry's nonzero `status` reports.
    pub fn trap(&self, status: u32) -> Option<Trap> {
        let site = (status >> Trap::KIND_BITS) as usize;
        self.traps.get(site).copied().filter(|trap| trap.status(site) == status)
    }

    /// The source of the instruction at `offset`.
    pub fn pos_at(&self, offset: u32) -> Pos {
        let after = self.positions.partition_point(|&(start, _)| start <= offset);
        after.checked_sub(1).map_or(Pos::NONE, |index| self.positions[index].1)
    }
}

/// One instruction of a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub offset: u32,
    pub len: u32,
    /// The name of the function, or of the jump target, that starts here.
    pub label: Option<String>,
    pub text: String,
    pub pos: Pos,
    pub in_inner_loop: bool,
}
