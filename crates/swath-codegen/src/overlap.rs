//! The checks with which a call from C starts: no slice that may be written overlaps another.
//!
//! The optimizer relies on that, and Rust and Python see to it before they call. So the checks stand in front of the
//! entry, where only C runs into them, and leave the arguments where they are. For `f(out: &mut [f32], xs: &[f32])`:
//!
//! ```text
//!         a = out + 4 * out_len;  if a <= out goto entry     // `out` is empty
//!                                 if a <= xs goto entry      // it lies before `xs`
//!         b = xs + 4 * xs_len;    if b <= out goto entry     // it lies behind
//!                                 if b <= xs goto entry      // `xs` is empty
//!         return OVERLAPPING_SLICES
//! entry:
//! ```

use crate::Trap;
use crate::emit::{Emission, Emitter, Indirect};
use crate::lower::convention::Location;
use crate::machine::{Cond, Reg};
use swath_ir::{Extent, Function, TrapKind, Type};

/// The checks for this many take a few MiB.
pub const MAX_SLICE_PAIRS: usize = 100_000;

/// What the checks need from an instruction set. There is no frame yet, and the return address is where C has put it.
pub trait Overlap: Emission {
    /// For the ends of two slices. They hold no argument.
    const ENDS: [Reg; 2];

    /// Frees `ENDS`, if C wants them kept.
    fn borrow_registers(_emitter: &mut Emitter<Self>) {}

    fn give_registers_back(_emitter: &mut Emitter<Self>) {}

    /// Puts in `end` the address that follows the slice.
    fn load_end(emitter: &mut Emitter<Self>, end: Reg, slice: Slice);

    /// Sets the flags, and returns the test that passes if `end` is at most the argument at `address`.
    fn is_at_most(emitter: &mut Emitter<Self>, end: Reg, address: Location) -> Cond;

    fn return_to_c(emitter: &mut Emitter<Self>);
}

/// An argument of the entry.
#[derive(Clone, Copy)]
pub struct Slice {
    pub start: Location,
    pub size: Size,
    is_mutable: bool,
}

#[derive(Clone, Copy)]
pub enum Size {
    /// Above 0, and below 2 GiB.
    Bytes(u32),
    /// As many elements as this argument says, each of so many bytes.
    Elements(Location, u32),
}

/// Whether the entry `function` has anything to check.
pub fn is_possible(function: &Function) -> bool {
    let pointers = || function.param_types().filter(|ty| ty.is_pointer());
    pointers().any(Type::is_mutable) && pointers().count() > 1
}

/// The slices that the entry takes, the mutable ones first. `locations` has the place of each parameter.
pub fn slices(function: &Function, locations: &[Location]) -> Vec<Slice> {
    let slice = |(index, (ty, extent)): (usize, (Type, &Option<Extent>))| {
        let size = match (*extent)? {
            Extent::NextParam => Size::Elements(locations[index + 1], ty.elem().bytes()),
            Extent::Count(0) | Extent::Stride => return None,
            Extent::Count(count) => Size::Bytes(count.saturating_mul(ty.elem().bytes().into()).min(1 << 30) as u32),
        };
        Some(Slice { start: locations[index], size, is_mutable: ty.is_mutable() })
    };
    let mut slices: Vec<Slice> = function.param_types().zip(&function.extents).enumerate().filter_map(slice).collect();
    slices.sort_by_key(|slice| !slice.is_mutable);
    slices
}

/// The instructions, or `None` if there are too many pairs. It starts the emitter's buffer afresh.
pub fn checks<M: Overlap>(emitter: &mut Emitter<M>) -> Option<Vec<u8>> {
    let slices = std::mem::take(&mut emitter.unit.slices);
    let rows = || (1..slices.len()).map(|next| (slices[next - 1], &slices[next..])).filter(|row| row.0.is_mutable);
    match rows().map(|(_, others)| others.len()).sum::<usize>() {
        0 => return Some(Vec::new()),
        1..=MAX_SLICE_PAIRS => {}
        _ => return None,
    }
    let skip_if_at_most = |emitter: &mut Emitter<M>, end, address, label| {
        let cond = M::is_at_most(emitter, end, address);
        M::jump(emitter, Some(cond), label);
    };
    let skip_if_empty = |emitter: &mut Emitter<M>, end, slice: Slice, label| {
        if let Size::Elements(..) = slice.size {
            skip_if_at_most(emitter, end, slice.start, label);
        }
    };
    let ([written_end, other_end], mut trap) = (M::ENDS, None);
    emitter.out.reset(0);
    emitter.recent = M::Recent::default();
    if emitter.unit.protects_branches() {
        M::landing_pad(emitter, Indirect::Call);
    }
    M::borrow_registers(emitter);
    for (written, others) in rows() {
        let next_row = emitter.out.label();
        M::load_end(emitter, written_end, written);
        skip_if_empty(emitter, written_end, written, next_row);
        for &other in others {
            let next_pair = emitter.out.label();
            skip_if_at_most(emitter, written_end, other.start, next_pair);
            M::load_end(emitter, other_end, other);
            skip_if_at_most(emitter, other_end, written.start, next_pair);
            skip_if_empty(emitter, other_end, other, next_pair);
            // The first pair has the way out, so that no call has to jump over it.
            if let Some(trap) = trap {
                M::jump(emitter, None, trap);
            } else {
                let label = *trap.insert(emitter.out.label());
                emitter.out.bind(label);
                leave(emitter);
            }
            emitter.out.bind(next_pair);
        }
        emitter.out.bind(next_row);
    }
    M::give_registers_back(emitter);
    Some(emitter.out.finish().bytes)
}

fn leave<M: Overlap>(emitter: &mut Emitter<M>) {
    let pos = emitter.unit.module[emitter.frame.id].pos;
    let status = emitter.unit.add_trap(Trap { kind: TrapKind::OverlappingSlices, pos, details: None });
    M::load_status(emitter, status);
    M::give_registers_back(emitter);
    M::return_to_c(emitter);
}
