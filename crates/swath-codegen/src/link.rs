//! What the functions of one compilation share, and the step that joins them into `Code`.

use crate::assembler::Encoding;
use crate::calls::{CallGraph, ENTRY};
use crate::data::Data;
use crate::machine::RegSet;
use crate::overlap::Slice;
use crate::pseudo::Callee;
use crate::stack_check::{SMALL_STACK_BYTES, STACK_CHECK, STACK_CHECK_NAME};
use crate::unwind::{self, FrameSteps};
use crate::{Code, Details, Import, Linkage, NOTE, Options, SHOULD_STOP, Symbol, Trap};
use std::ops::Range;
use swath_ir::{Error, FuncId, Module, Pos};
use swath_target::{System, Target};

/// One compilation. Callees are compiled first, so that a caller knows what they destroy and how much stack they take.
pub struct Unit<'a> {
    pub module: &'a Module,
    pub target: &'a Target,
    pub options: &'a Options,
    pub graph: CallGraph,
    pub data: Data,
    traps: Vec<Trap>,
    details: Vec<Details>,
    /// Whether the data or another function may be further from an instruction than its short forms reach.
    pub is_far: bool,
    /// For each function of the module, its form as a callee, once that is compiled.
    pub pieces: Vec<Option<Piece>>,
    /// Those of the entry's arguments that are to be checked for overlap.
    pub slices: Vec<Slice>,
}

/// One compiled function. Offsets count from its start.
#[derive(Default)]
pub struct Piece {
    pub bytes: Vec<u8>,
    pub alignment: usize,
    pub references: Vec<(u32, Reference)>,
    pub positions: Vec<(u32, Pos)>,
    pub inner_loops: Vec<Range<u32>>,
    pub frame: FrameSteps,
    /// See `Frame::reports_traps`.
    pub reports_traps: bool,
    /// The registers that a call of it may change.
    pub clobbers: RegSet,
    /// The most stack that it takes by itself.
    pub frame_bytes: u64,
    /// Of the entry; see `Code::overlap_checks`.
    pub overlap_checks: Option<Vec<u8>>,
}

/// What an offset in a piece has to do with another place.
#[derive(Clone, Copy, Debug)]
pub enum Reference {
    Function(FuncId),
    /// This offset in the constant data.
    Data(u32),
    /// A host function's symbol.
    Import(FuncId),
    /// The offset is a jump target: its distance from the table at `table` belongs in entry `index` of that.
    Case {
        table: u32,
        index: u32,
    },
}

/// Of the instructions, and of the tables. It keeps every distance within the reach of a 32-bit displacement.
pub const MAX_CODE_BYTES: usize = 1 << 30;

/// What a call itself pushes, at most.
const CALL_BYTES: u64 = 16;

impl<'a> Unit<'a> {
    pub fn new(
        module: &'a Module,
        target: &'a Target,
        options: &'a Options,
        is_far: bool,
    ) -> Result<Unit<'a>, Box<Error>> {
        if module.tables.iter().map(|table| table.bytes.len()).sum::<usize>() > MAX_CODE_BYTES {
            return Err(Error::new(module[ENTRY].pos, "the constant tables and bound slices take more than 1 GiB")
                .help("pass large slices as arguments"));
        }
        let pieces = module.functions.iter().map(|_| None).collect();
        let (graph, data) = (CallGraph::new(module), Data::default());
        let (traps, details, slices) = (Vec::new(), Vec::new(), Vec::new());
        Ok(Unit { module, target, options, graph, data, traps, details, is_far, pieces, slices })
    }

    pub fn piece(&self, function: FuncId) -> Option<&Piece> {
        self.pieces[function.0 as usize].as_ref()
    }

    /// Whether a call of `callee` may come back with a trap. One that is yet to be compiled is recursive, so it may.
    pub fn reports_traps(&self, callee: Callee) -> bool {
        matches!(callee, Callee::Internal(id) if self.piece(id).is_none_or(|piece| piece.reports_traps))
    }

    pub fn flushes_subnormals(&self) -> bool {
        self.module[ENTRY].attributes.flush_denormals
    }

    pub fn has_unwind_tables(&self) -> bool {
        self.options.linkage == Linkage::Object
            || self.options.system == System::Windows
            || self.options.is_for_debugger
    }

    /// Whether indirect branches need landing pads, and return addresses signatures. An ELF object claims both.
    pub fn protects_branches(&self) -> bool {
        (self.options.linkage, self.options.system) == (Linkage::Object, System::Linux)
    }

    /// The status that reports a trap at a new site.
    pub fn add_trap(&mut self, trap: Trap) -> u32 {
        self.traps.push(trap);
        trap.status(self.traps.len() - 1)
    }

    /// Returns their place among the `Code::details`.
    pub fn add_details(&mut self, details: Details) -> u32 {
        if self.details.last() != Some(&details) {
            self.details.push(details);
        }
        self.details.len() as u32 - 1
    }

    /// The most stack that a call of any callee takes before it returns or the budget is checked.
    pub fn unchecked_stack_bytes(&self) -> u64 {
        let mut bytes: Vec<u64> =
            self.pieces.iter().map(|piece| piece.as_ref().map_or(0, |piece| piece.frame_bytes)).collect();
        for &id in self.graph.order.iter().filter(|&&id| !self.graph[id].checks_stack) {
            bytes[id.0 as usize] +=
                self.graph[id].callees.iter().map(|callee| bytes[callee.0 as usize]).max().unwrap_or(0);
        }
        bytes.into_iter().max().map_or(0, |bytes| bytes + CALL_BYTES)
    }

    /// Whether the entry asks how much stack its thread has. The callees must have been compiled.
    pub fn checks_thread_stack(&self) -> bool {
        let needs_much = || self.graph[ENTRY].needs_stack_limit || self.unchecked_stack_bytes() > SMALL_STACK_BYTES;
        self.options.distrusts_caller && !self.graph.order.is_empty() && needs_much()
    }

    /// How far below the entry's frame pointer a recursive function may have its stack pointer. A check must leave room
    /// for all that can be pushed before the next.
    pub fn stack_depth(&self) -> u32 {
        let budget = self.options.stack_budget.min(i32::MAX as usize) as u64;
        budget.saturating_sub(self.unchecked_stack_bytes()) as u32
    }

    pub fn link<E: Encoding>(self, entry: Piece) -> Code {
        let internal = self.graph.order.iter().rev().filter_map(|&id| Some((id, self.piece(id)?)));
        let pieces: Vec<(FuncId, &Piece)> = [(ENTRY, &entry)].into_iter().chain(internal).collect();
        let size = pieces.iter().map(|(_, piece)| piece.bytes.len() + Code::ALIGNMENT).sum::<usize>();
        let mut bytes = Vec::with_capacity(size + self.data.bytes.len());
        let (mut functions, mut positions, mut inner_loops) = (Vec::new(), Vec::new(), Vec::new());
        let mut starts = vec![0; self.pieces.len()];
        for &(id, piece) in &pieces {
            bytes.resize(bytes.len().next_multiple_of(piece.alignment), E::FILLER);
            let start = bytes.len() as u32;
            starts[id.0 as usize] = start;
            bytes.extend_from_slice(&piece.bytes);
            let (name, range) = (self.module[id].name.clone(), start..bytes.len() as u32);
            functions.push(Symbol { name, range, frame: piece.frame.clone() });
            positions.extend(piece.positions.iter().map(|&(offset, pos)| (start + offset, pos)));
            inner_loops.extend(piece.inner_loops.iter().map(|range| start + range.start..start + range.end));
        }
        let text_len = bytes.len() as u32;
        if !self.data.bytes.is_empty() {
            bytes.resize(bytes.len().next_multiple_of(Code::ALIGNMENT), E::FILLER);
        }
        let data_start = bytes.len() as u32;
        bytes.extend_from_slice(&self.data.bytes);

        let name = |id: FuncId| match id {
            STACK_CHECK => STACK_CHECK_NAME.into(),
            NOTE => "swath.note".into(),
            SHOULD_STOP => "swath.should_stop".into(),
            _ => self.module[id].name.clone(),
        };
        let import = |function, offset| Import { function, name: name(function), offset };
        let mut imports: Vec<Import> =
            self.data.slots.iter().map(|&(id, slot)| import(id, data_start + slot)).collect();
        for ((_, piece), symbol) in pieces.iter().zip(&functions) {
            for &(offset, reference) in &piece.references {
                let at = symbol.range.start + offset;
                match reference {
                    Reference::Function(callee) => E::patch(&mut bytes, at, starts[callee.0 as usize]),
                    Reference::Data(offset) => E::patch(&mut bytes, at, data_start.wrapping_add(offset)),
                    Reference::Import(function) => imports.push(import(function, at)),
                    Reference::Case { table, index } => {
                        let distance = at.wrapping_sub(data_start + table);
                        bytes[(data_start + table + 4 * index) as usize..][..4]
                            .copy_from_slice(&distance.to_le_bytes());
                    }
                }
            }
        }
        let recursion = if self.graph[ENTRY].needs_stack_limit { self.stack_depth().into() } else { 0 };
        let stack_bytes = entry.frame_bytes + recursion + self.unchecked_stack_bytes();
        let arch = self.target.arch;
        let mut code = Code {
            arch,
            bytes,
            text_len,
            functions,
            overlap_checks: entry.overlap_checks,
            function_table: 0..0,
            imports,
            traps: self.traps,
            details: self.details,
            positions,
            inner_loops,
            stack_bytes,
            tasks: Vec::new(),
        };
        if (self.options.linkage, self.options.system) == (Linkage::Jit, System::Windows) {
            unwind::windows::append_function_table(&mut code);
        }
        code
    }
}
