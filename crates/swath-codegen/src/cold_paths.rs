//! The instructions that follow a function's blocks: the way to each trap, and what a poll does when it is asked to.
//!
//! Under the JIT both may call the runtime, which keeps every register, and takes one word on the stack:
//!
//! ```text
//!         cmp index, len                          mov watched, [frame]
//!         jae trap                                cmp dword [watched], 0
//!         ...                                     jne poll
//!                                         back:   ...
//! trap:   note(index); note(len)
//!         status = ...                    poll:   if !should_stop(frame) goto back
//!         note(status); return status             status = ...; return status
//! ```
//!
//! So the way past a check has no instruction more for the numbers that its trap reports. They stay wherever they are.
//!
//! A trap leaves each function by an ordinary return, as a shadow stack demands. An internal function sets the carry flag
//! to say that it has trapped, so a call of one that can is followed by one jump:
//!
//! ```text
//!         call callee                     callee: ...
//!         jc way_out                              clc; ret
//!         ...                             trap:   status = ...; stc; ret
//! ```
//!
//! A function starts by watching a word that is 0 unless some thread is to stop. If that is another thread,
//! [`SHOULD_STOP`] puts a word in the frame that concerns only this one, so that it is not asked again and again.

use crate::Trap;
use crate::assembler::Label;
use crate::emit::Emitter;
use crate::frame::Frames;
use crate::machine::{Area, Cond, Reg};
use crate::pseudo::{Word, Words};
use swath_ir::{FuncId, Pos, TrapKind};

/// Stands among the imports for what is told the details of a trap, word by word, and last its status.
pub const NOTE: FuncId = FuncId(u32::MAX - 1);
/// Stands for what a poll asks. Its word is 0, or the distance from that word to the address that the function watches.
/// The second half of its slot holds the address to watch at first.
pub const SHOULD_STOP: FuncId = FuncId(u32::MAX - 2);

/// What a function's blocks have jumped to so far.
#[derive(Default)]
pub struct ColdPaths {
    traps: Vec<(Label, Trap, Words)>,
    polls: Vec<Poll>,
    way_out: Option<Label>,
}

struct Poll {
    path: Label,
    back: Label,
    watched: Option<u32>,
    pos: Pos,
}

impl<M: Frames> Emitter<'_, '_, M> {
    /// Traps if the flags pass the test; always, if there is none.
    pub fn trap(&mut self, cond: Option<Cond>, trap: Trap, words: &Words) {
        let traps = &mut self.cold_paths.traps;
        if traps.last().is_none_or(|(_, last, its_words)| (*last, its_words) != (trap, words)) {
            traps.push((self.out.label(), trap, words.clone()));
        }
        let label = traps[traps.len() - 1].0;
        M::jump(self, cond, label);
    }

    /// Asks the runtime if the flags pass the test.
    pub fn poll(&mut self, cond: Cond, watched: Option<u32>, pos: Pos) {
        let (path, back) = (self.out.label(), self.out.label());
        M::jump(self, Some(cond), path);
        self.out.bind(back);
        self.recent = M::Recent::default();
        self.cold_paths.polls.push(Poll { path, back, watched, pos });
    }

    /// After a call: returns with the callee's status, if that has trapped.
    pub fn pass_trap_on(&mut self) {
        let way_out = *self.cold_paths.way_out.get_or_insert_with(|| self.out.label());
        M::jump(self, Some(M::CARRY), way_out);
    }

    /// Each trap's path loads its status and goes to the function's way out.
    pub(crate) fn emit_cold_paths(&mut self) {
        let ColdPaths { mut traps, polls, way_out } = std::mem::take(&mut self.cold_paths);
        if traps.is_empty() && polls.is_empty() && way_out.is_none() {
            return;
        }
        let (noted, way_out) = (self.out.label(), way_out.unwrap_or_else(|| self.out.label()));
        let has_notes = traps.iter().any(|path| path.1.details.is_some());
        for Poll { path, back, watched, pos } in polls {
            self.start_path(path, pos);
            let arrays = self.frame.start_of(Area::Arrays, Reg::NONE, Reg::NONE).map_or(0, |(_, start)| start as u32);
            let distance = watched.map_or(0, |offset| M::RUNTIME_WORD_BYTES + arrays + offset);
            let slot = self.unit.data.slot(SHOULD_STOP);
            let stops = M::call_runtime(self, slot, Word::Number(distance));
            M::jump(self, Some(!stops), back);
            let status = self.unit.add_trap(Trap { kind: TrapKind::Cancelled, pos, details: None });
            M::load_status(self, status);
            M::jump(self, None, way_out);
        }
        let last = traps.len().wrapping_sub(1);
        for (index, (label, trap, words)) in traps.drain(..).enumerate() {
            self.start_path(label, trap.pos);
            words.into_iter().for_each(|word| self.note(word));
            let status = self.unit.add_trap(trap);
            M::load_status(self, status);
            if index != last || (has_notes && trap.details.is_none()) {
                M::jump(self, None, if trap.details.is_some() { noted } else { way_out });
            }
        }
        if has_notes {
            self.start_path(noted, Pos::NONE);
            self.note(M::STATUS);
        }
        self.out.bind(way_out);
        M::epilogue(self, true);
    }

    fn start_path(&mut self, label: Label, pos: Pos) {
        self.out.bind(label);
        self.out.set_pos(pos);
        self.recent = M::Recent::default();
    }

    fn note(&mut self, word: Reg) {
        let slot = self.unit.data.slot(NOTE);
        M::call_runtime(self, slot, Word::In(word));
    }
}
