//! What an instruction set supplies besides selection, and the steps that every function goes through.

use crate::allocate::{Allocator, Move, Registers};
use crate::assembler::{Assembler, Encoding, Label};
use crate::calls::ENTRY;
use crate::emit::{self, Emitter};
use crate::frame::Frame;
use crate::layout::Layout;
use crate::link::{Piece, Unit};
use crate::lower::{self, Machine};
use crate::machine::{Body, Cond, Exit, RegSet};
use std::{cell::Cell, thread::LocalKey};
use swath_ir::{Error, FuncId};

pub trait Backend: Machine + Encoding {
    /// What emission remembers within a block.
    type Recent: Default;

    /// What a call and the start of a prologue push: the return address and the caller's frame pointer.
    const LINK_BYTES: u32;
    const STACK_ALIGNMENT: u32;

    fn registers(unit: &Unit) -> Registers;

    /// Rewrites the selected instructions before allocation.
    fn improve(_body: &mut Body<Self::Inst>) {}

    /// Which of the registers that a function changes it must give back, and how many bytes they take.
    fn saved(changed: RegSet, is_entry: bool) -> (RegSet, u32);

    /// See `Frame::is_bare`.
    fn is_bare(_frame: &Frame, _body: &Body<Self::Inst>) -> bool {
        false
    }

    fn prologue(emitter: &mut Emitter<Self>);

    /// `rest` and `exit` are what follows in the block, here and in `inst`.
    fn transfer(emitter: &mut Emitter<Self>, step: Move, rest: &[Self::Inst], exit: Exit);

    fn inst(emitter: &mut Emitter<Self>, inst: &Self::Inst, rest: &[Self::Inst], exit: Exit);

    /// Jumps if the flags pass the test; always, if there is none.
    fn jump(emitter: &mut Emitter<Self>, cond: Option<Cond>, to: Label);

    /// Puts a trap's status where the entry returns it.
    fn load_status(emitter: &mut Emitter<Self>, status: u32);

    /// Leaves a function other than the entry with a status.
    fn pass_trap(emitter: &mut Emitter<Self>);

    /// In the entry, where `Reference::Unwinder` leads: gets back to the entry's frame, and keeps the status.
    fn unwind(emitter: &mut Emitter<Self>);

    /// Returns, and keeps the status. If `has_moved`, the stack pointer may be anywhere.
    fn epilogue(emitter: &mut Emitter<Self>, has_moved: bool);
}

/// A thread's storage for one instruction set.
pub type Kept<M> = Cell<Option<Box<Context<M>>>>;

/// Compiles all that the entry calls into `unit`, and returns the entry.
pub fn compile<M: Backend>(unit: &mut Unit, kept: &'static LocalKey<Kept<M>>) -> Result<Piece, Box<Error>> {
    let mut context = kept.try_with(Cell::take).ok().flatten().unwrap_or_else(|| Box::new(Context::new()));
    for index in 0..unit.graph.order.len() {
        let id = unit.graph.order[index];
        unit.pieces[id.0 as usize] = Some(context.function(unit, id, false)?);
    }
    let entry = context.function(unit, ENTRY, true)?;
    if context.body.insts.capacity() <= MAX_KEPT_INSTRUCTIONS {
        // A thread that is ending has no use for the storage.
        _ = kept.try_with(|kept| kept.set(Some(context)));
    }
    Ok(entry)
}

/// One huge kernel should not tie up memory for the rest of its thread's life.
const MAX_KEPT_INSTRUCTIONS: usize = 1 << 14;

/// Storage that is reused from one function to the next.
pub struct Context<M: Backend> {
    body: Body<M::Inst>,
    lowering: lower::Scratch<M::Inst>,
    allocator: Allocator,
    layout: Layout,
    assembler: Assembler<M>,
}

impl<M: Backend> Context<M> {
    fn new() -> Self {
        let (body, lowering, allocator, layout, assembler) = Default::default();
        Context { body, lowering, allocator, layout, assembler }
    }

    fn function(&mut self, unit: &mut Unit, id: FuncId, is_entry: bool) -> Result<Piece, Box<Error>> {
        lower::lower::<M>(unit, id, is_entry, &mut self.body, &mut self.lowering)?;
        M::improve(&mut self.body);
        let allocation = self.allocator.allocate(&mut self.body, &M::registers(unit));
        self.layout.compute(&self.body, allocation);
        let frame = Frame::new::<M>(unit, id, is_entry, &self.body, allocation)?;
        Ok(emit::emit(unit, &self.body, allocation, &self.layout, &frame, &mut self.assembler))
    }
}
