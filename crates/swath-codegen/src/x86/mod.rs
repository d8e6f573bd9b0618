//! The x86-64 back end, for SSE4.2 to AVX-512 under the System V convention.

mod abi;
mod assembler;
mod emit;
mod encode;
mod flags;
mod frame;
mod inst;
#[cfg(feature = "listing")]
mod listing;
mod moves;
mod opcode;
mod order;
mod registers;
mod scalar_table;
mod select;
mod vector_table;

#[cfg(feature = "listing")]
pub use listing::listing;

use crate::allocate::{Allocator, Registers};
use crate::calls::ENTRY;
use crate::layout::Layout;
use crate::link::{Patcher, Piece, Unit};
use crate::machine::Body;
use crate::{Code, Options, lower};
use registers::{CALLEE_SAVED, GENERAL, HIGH_VECTORS, LOW_VECTORS, MASKS};
use std::cell::Cell;
use swath_ir::{Error, FuncId, Module};
use swath_target::Target;

pub fn compile(module: &Module, target: &Target, options: &Options) -> Result<Code, Box<Error>> {
    thread_local!(static CONTEXT: Cell<Option<Box<Context>>> = const { Cell::new(None) });
    let mut context = CONTEXT.try_with(Cell::take).ok().flatten().unwrap_or_default();
    let mut unit = Unit::new(module, target, options)?;
    for index in 0..unit.graph.order.len() {
        let id = unit.graph.order[index];
        unit.pieces[id.0 as usize] = Some(context.function(&mut unit, id, false)?);
    }
    let entry = context.function(&mut unit, ENTRY, true)?;
    if context.body.insts.capacity() <= MAX_KEPT_INSTRUCTIONS {
        // A thread that is ending has no use for the storage.
        _ = CONTEXT.try_with(|kept| kept.set(Some(context)));
    }
    Ok(unit.link(entry, &Patcher { padding: assembler::INT3, patch: assembler::patch }))
}

/// One huge kernel should not tie up memory for the rest of its thread's life.
const MAX_KEPT_INSTRUCTIONS: usize = 1 << 14;

/// Storage that is reused from one function to the next.
#[derive(Default)]
struct Context {
    body: Body<inst::Inst>,
    lowering: lower::Scratch<inst::Inst>,
    allocator: Allocator,
    layout: Layout,
    assembler: assembler::Assembler,
}

impl Context {
    fn function(&mut self, unit: &mut Unit, id: FuncId, is_entry: bool) -> Result<Piece, Box<Error>> {
        lower::lower::<select::X86>(unit, id, is_entry, &mut self.body, &mut self.lowering)?;
        let vectors = LOW_VECTORS | if unit.target.has_avx512() { HIGH_VECTORS } else { 0 };
        let registers = Registers { of_class: [GENERAL, vectors, MASKS], callee_saved: CALLEE_SAVED };
        let allocation = self.allocator.allocate(&mut self.body, &registers);
        self.layout.compute(&self.body, allocation);
        let frame = frame::Frame::new(unit, id, is_entry, &self.body, allocation)?;
        Ok(emit::emit(unit, &self.body, allocation, &self.layout, &frame, &mut self.assembler))
    }
}
