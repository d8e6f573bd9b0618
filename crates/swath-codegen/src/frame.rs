//! The layout of a function's stack frame.
//!
//! From high addresses to low: stack arguments, the return address, the caller's frame pointer (where the frame pointer
//! points), saved registers, the float modes, padding, arrays, spill slots, and outgoing arguments (where the stack
//! pointer points).

use crate::MAX_FRAME_BYTES;
use crate::allocate::Allocation;
use crate::emit::{Emission, Emitter};
use crate::link::Unit;
use crate::machine::{Area, Body, Instruction, Reg, RegSet};
use crate::pseudo::Pseudo;
use crate::unwind::FrameStep;
use swath_ir::{Error, FuncId};

/// A frame that is made in steps of this size, each touched in turn, cannot step over a guard page. It is a cache line less
/// than a page, which leaves room to align the frame. Probes that lie a whole page apart would also share one set of the
/// cache, and take 17 times as long on Zen 3.
pub const PROBE_STEP: u32 = 4096 - 64;
const FLOAT_MODES_BYTES: u32 = 8;

/// How an instruction set makes and leaves a frame.
pub trait Frames: Emission {
    /// What a call and the start of a prologue push: the return address and the caller's frame pointer.
    const LINK_BYTES: u32;
    const STACK_ALIGNMENT: u32;

    /// Which of the registers that a function changes it must give back, and how many bytes they take.
    fn saved(unit: &Unit, changed: RegSet, is_entry: bool) -> (RegSet, u32);

    /// See `Frame::is_bare`.
    fn is_bare(_frame: &Frame, _body: &Body<Self::Inst>) -> bool {
        false
    }

    fn prologue(emitter: &mut Emitter<Self>);

    /// Returns, and keeps the status. If the frame `reports_traps`, the carry flag becomes `has_trapped`.
    fn epilogue(emitter: &mut Emitter<Self>, has_trapped: bool);
}

impl<M: Emission> Emitter<'_, '_, M> {
    /// Tells the unwind tables, if there are any, what the last instruction has done.
    pub fn describe(&mut self, step: FrameStep) {
        if self.unit.has_unwind_tables() {
            self.out.describe(step);
        }
    }
}

pub struct Frame {
    pub id: FuncId,
    pub is_entry: bool,
    /// Whether it is an internal function that can trap, and so tells its caller by the carry flag whether it has.
    pub reports_traps: bool,
    pub saved: RegSet,
    /// The size of the saved registers.
    pub pushed: u32,
    /// What the prologue subtracts from the stack pointer after its pushes.
    pub reserved: u32,
    pub alignment: u32,
    pub flushes: bool,
    /// Whether it calls a function, or the host.
    pub calls: bool,
    /// Whether it does not even push the frame pointer.
    pub is_bare: bool,
    /// The most that it takes, with the return address.
    pub bytes: u64,
    link_bytes: u32,
    slots: u32,
    arrays: u32,
}

impl Frame {
    pub fn new<M: Frames>(
        unit: &Unit,
        id: FuncId,
        is_entry: bool,
        body: &Body<M::Inst>,
        allocation: &Allocation,
    ) -> Result<Frame, Box<Error>> {
        let (saved, pushed) = M::saved(unit, allocation.used, is_entry);
        let can_trap = |inst: &Pseudo| match inst {
            Pseudo::Call(call) => unit.reports_traps(call.callee),
            _ => matches!(inst, Pseudo::Trap { .. } | Pseudo::Poll { .. }),
        };
        let reports_traps = !is_entry && body.insts.iter().filter_map(Instruction::as_pseudo).any(can_trap);
        let flushes = is_entry && unit.flushes_subnormals();
        let slots = u64::from(body.outgoing_bytes.next_multiple_of(allocation.slot_alignment));
        let arrays = (slots + allocation.slot_bytes).next_multiple_of(body.array_alignment.into());
        let modes = if flushes { FLOAT_MODES_BYTES } else { 0 };
        let size = (u64::from(pushed + modes) + arrays + body.array_bytes).next_multiple_of(M::STACK_ALIGNMENT.into());
        if size > MAX_FRAME_BYTES {
            let function = &unit.module[id];
            let message = format!("`{}` needs a stack frame of {size} bytes, and the limit is 1 MiB", function.name);
            return Err(Error::new(function.pos, message).help("pass large arrays in as `&mut` slices"));
        }
        let node = &unit.graph[id];
        let calls = node.reaches_host || !node.callees.is_empty();
        let reserved = if arrays + body.array_bytes > 0 || flushes || calls { size as u32 - pushed } else { 0 };
        let alignment = allocation.slot_alignment.max(body.array_alignment);
        let bytes = (M::LINK_BYTES + pushed + reserved + alignment.saturating_sub(M::STACK_ALIGNMENT)).into();
        let (link_bytes, slots, arrays) = (M::LINK_BYTES, slots as u32, arrays as u32);
        let frame = Frame {
            id,
            is_entry,
            reports_traps,
            saved,
            pushed,
            reserved,
            alignment,
            flushes,
            calls,
            is_bare: false,
            bytes,
            link_bytes,
            slots,
            arrays,
        };
        Ok(Frame { is_bare: M::is_bare(&frame, body), ..frame })
    }

    /// `reserved`, in steps of at most `PROBE_STEP`.
    pub fn steps(&self) -> impl Iterator<Item = u32> + use<> {
        let reserved = self.reserved;
        (0..reserved).step_by(PROBE_STEP as usize).map(move |done| (reserved - done).min(PROBE_STEP))
    }

    /// How far above the stack pointer the spill slot at `offset` is.
    pub fn slot(&self, offset: u32) -> i32 {
        (self.slots + offset) as i32
    }

    /// Where an area of the frame starts: one of the two pointers, and the distance from it.
    pub fn start_of(&self, area: Area, stack_pointer: Reg, frame_pointer: Reg) -> Option<(Reg, i32)> {
        match area {
            Area::Anywhere | Area::Data => None,
            Area::Outgoing => Some((stack_pointer, 0)),
            Area::Arrays => Some((stack_pointer, self.arrays as i32)),
            Area::Incoming => Some((frame_pointer, self.link_bytes as i32)),
            Area::FloatModes => Some((frame_pointer, -((self.pushed + FLOAT_MODES_BYTES) as i32))),
        }
    }
}
