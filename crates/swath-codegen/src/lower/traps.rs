//! Traps with their details, and polls. `cold_paths.rs` has what they jump to.

use super::convention::{Convention, Place};
use super::{Lowering, Machine};
use crate::machine::{Area, Cond, Home, Kind};
use crate::pseudo::{Pseudo, Words};
use crate::{Detail, Details, Linkage, SHOULD_STOP, Trap};
use swath_ir::{Reason, TrapKind, Value};

impl<M: Machine> Lowering<'_, '_, M> {
    /// Traps if the flags pass the test; always, if there is none.
    pub fn trap(&mut self, cond: Option<Cond>, kind: TrapKind) {
        self.emit(Pseudo::Trap { cond, trap: Trap { kind, pos: self.pos, details: None }, words: Words::new() });
    }

    /// The same, as the `check` or `trap` `site` does. An object file has no runtime to tell the details to.
    pub(super) fn trap_at(&mut self, cond: Option<Cond>, site: Value) {
        let (function, cause) = (self.function, self.function[site].cause());
        if cause.reason == Reason::Unknown || self.unit.options.linkage != Linkage::Jit {
            return self.trap(cond, cause.kind);
        }
        let (mut words, mut values) = (Words::new(), smallvec::SmallVec::new());
        for &value in function.details(site) {
            if let Some(lane) = function.constant(value) {
                values.push(Detail::Constant(lane));
                continue;
            }
            let before = words.len();
            words.extend(M::regs(self, value).into_iter().filter(|reg| reg.is_some()));
            values.push(Detail::Noted { words: (words.len() - before) as u8, elem: function.ty(value).elem() });
        }
        let details = Some(self.unit.add_details(Details { cause, text: self.unit.module.message(cause), values }));
        self.emit(Pseudo::Trap { cond, trap: Trap { kind: cause.kind, pos: self.pos, details }, words });
    }
}

impl<M: Convention> Lowering<'_, '_, M> {
    /// The address to watch lies in the frame, unless no loop holds the poll: one that runs once gains nothing by that.
    pub(super) fn poll(&mut self, value: Value) {
        let watched = (self.fact(value).loop_depth > 0).then(|| self.watched.unwrap_or_else(|| self.reserve_array(8)));
        self.watched = self.watched.or(watched);
        let place = watched.map_or_else(|| self.first_watched(), |offset| Place::within(Area::Arrays, offset));
        let [address, word] = [(); 2].map(|()| self.temporary(M::WORD));
        M::load(self, address, M::WORD, place);
        M::load(self, word, Kind { bytes: 4, ..M::WORD }, Place::at(address, 0));
        let cond = M::has_failed(self, word);
        self.emit(Pseudo::Poll { cond, watched, pos: self.pos });
    }

    /// At the function's start.
    pub(super) fn start_watching(&mut self) {
        let Some(offset) = self.watched else { return };
        let (address, first) = (self.body.add_reg(M::WORD, Home::None), self.first_watched());
        M::load(self, address, M::WORD, first);
        M::store(self, address, M::WORD, Place::within(Area::Arrays, offset));
    }

    fn first_watched(&mut self) -> Place {
        Place::within(Area::Data, self.unit.data.slot(SHOULD_STOP) + u32::from(M::WORD.bytes))
    }
}
