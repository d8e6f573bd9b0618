//! From allocated instructions to bytes. Some stand for short sequences, none of which changes the flags.

use super::inst::{Field, Inst, Plain, Records, Second, Shift};
use super::registers::*;
use super::table::*;
use super::{Armv7, immediate, jumps};
use crate::allocate::Move;
use crate::arm::Mem;
use crate::arm::cond;
use crate::assembler::Label;
use crate::emit::Emission;
use crate::link::Reference;
use crate::lower::Machine;
use crate::machine::Cond;
use crate::machine::{Area, Exit, Reg};
use crate::pseudo::{Callee, Word};

pub type Emitter<'a, 'unit> = crate::emit::Emitter<'a, 'unit, Armv7>;

/// In an address: the offset is added, and not subtracted.
const FORWARD: u32 = 1 << 23;
/// In the place of a NEON address's index: there is none.
const NO_INDEX: u32 = 15;
/// There too: the base moves past what was accessed.
const MOVES_ON: u32 = 13;

#[derive(Default)]
pub struct Recent {
    /// The address that `ip` holds, while its registers are unchanged.
    in_ip: Option<Mem>,
}

/// The addressing modes of an access.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Modes {
    /// Twelve bits, or a shifted index.
    Word,
    /// Eight bits, or an index.
    Half,
    /// Eight bits that count words.
    Float,
    /// Only a base.
    Vector,
}

impl Modes {
    fn of(bits: u32) -> Modes {
        match bits >> 24 & 0xf {
            0x5 => Modes::Word,
            0x1 => Modes::Half,
            0xd => Modes::Float,
            _ => Modes::Vector,
        }
    }

    /// The bits that a displacement's magnitude may have.
    fn reach(self) -> u32 {
        [0xfff, 0xff, 0x3fc, 0][self as usize]
    }

    fn displacement(self, magnitude: u32, is_forward: bool) -> u32 {
        let forward = if is_forward || magnitude == 0 { FORWARD } else { 0 };
        match self {
            Modes::Word => forward | magnitude,
            Modes::Half => forward | 1 << 22 | (magnitude & 0xf0) << 4 | magnitude & 0xf,
            Modes::Float => forward | magnitude >> 2,
            Modes::Vector => NO_INDEX,
        }
    }
}

impl Emission for Armv7 {
    type Recent = Recent;

    const STATUS: Reg = R0;
    const CARRY: Cond = cond::CARRY;
    const RUNTIME_WORD_BYTES: u32 = 8;

    fn inst(emitter: &mut Emitter, inst: &Inst, _rest: &[Inst], exit: Exit) {
        match *inst {
            Inst::Plain(plain) => emitter.plain(plain),
            Inst::Access(plain, mem) => emitter.access(plain, mem),
            Inst::Address(result, mem) => emitter.address(result, mem),
            Inst::Exchange { mut plain, spare } => {
                emitter.copy(spare, std::mem::replace(&mut plain.inputs[0].reg, spare), 16);
                emitter.plain(plain);
            }
            Inst::Records(ref records) => emitter.records(records),
            Inst::Switch { index, temporary } => {
                let table = emitter.jump_table(exit);
                emitter.distant(IP, Reference::Data(table));
                emitter.access(Plain::new(LDR, Field::R12).to(temporary), Mem { index, shift: 2, ..Mem::at(IP, 0) });
                emitter.put(Plain::data(ADD, IP, temporary).to(PC));
            }
            Inst::Pseudo(ref pseudo) => emitter.pseudo(pseudo),
        }
    }

    fn transfer(emitter: &mut Emitter, step: Move, _rest: &[Inst], _exit: Exit) {
        emitter.transfer(step);
    }

    fn copy(emitter: &mut Emitter, to: Reg, from: Reg, bytes: u8) {
        emitter.copy(to, from, bytes);
    }

    fn jump(emitter: &mut Emitter, cond: Option<Cond>, to: Label) {
        emitter.recent = Default::default();
        emitter.out.jump(cond.unwrap_or(cond::ALWAYS), to);
    }

    /// The host may be Thumb code: `blx` follows the low bit of an address, and the linker turns a `bl` into one.
    fn call(emitter: &mut Emitter, callee: Callee) {
        /// Leads to the branch itself, which the relocation takes as its addend.
        const BACK: u32 = 0xff_fffe;
        match callee {
            Callee::Internal(id) => emitter.branch(BL, Reference::Function(id)),
            Callee::Symbol(id) => {
                emitter.out.refer(emitter.out.bytes.len(), Reference::Import(id));
                emitter.word(BL | BACK);
            }
            Callee::Slot(slot) => {
                emitter.access(Plain::new(LDR, Field::R12).to(IP), Mem::within(Area::Data, slot as i32));
                emitter.put(Plain::unary(BLX, IP));
            }
        }
    }

    fn call_runtime(emitter: &mut Emitter, slot: u32, word: Word) -> Cond {
        match word {
            Word::Number(number) => emitter.load_integer(IP, number),
            Word::In(from) => emitter.transfer(Move { point: 0, to: IP, from, kind: Armv7::WORD }),
        }
        let pair = (IP.bit() | LR.bit()) as u32;
        emitter.word(PUSH | pair);
        Armv7::call(emitter, Callee::Slot(slot));
        emitter.word(POP | pair);
        !cond::EQUAL
    }

    fn prefetch(emitter: &mut Emitter, base: Reg, index: Reg, shift: u8) {
        emitter.word(PLD | base.0 << 16 | u32::from(shift) << 7 | index.0);
    }

    fn stack_limit(emitter: &mut Emitter, result: Reg, depth: u32) {
        emitter.load_integer(IP, depth);
        emitter.put(Plain::data(SUB | SETS_FLAGS, FP, IP).to(result));
        emitter.put(Plain::mov(Second::byte(0)).when(cond::LOWER).to(result));
    }

    fn load_status(emitter: &mut Emitter, status: u32) {
        emitter.load_integer(R0, status);
    }
}

impl Emitter<'_, '_> {
    /// One instruction takes the low half of each field, and moves the address on for another that takes the upper.
    fn records(&mut self, records: &Records) {
        let inst = |index: u32| Plain::new(records.bits | index, Field::Dd).to(records.fields[0].1);
        if !records.is_quad {
            return self.access(inst(0), records.mem);
        }
        self.address(IP, records.mem);
        self.put(inst(MOVES_ON).with(Field::R16.of(IP)));
        self.word(inst(NO_INDEX).with(Field::R16.of(IP)).part(1).encode());
    }

    fn plain(&mut self, plain: Plain) {
        if plain.kept.is_some() {
            self.copy(plain.result.reg, plain.kept, 16);
        }
        self.put(plain);
    }

    /// Emits an instruction whose operands need no more work.
    pub(super) fn put(&mut self, plain: Plain) {
        let is_written = |reg: Reg| reg.is_some() && (reg == plain.result.reg || reg == plain.high);
        self.recent.in_ip.take_if(|mem| [IP, mem.base, mem.index].into_iter().any(is_written));
        self.out.raw(&plain.encode().to_le_bytes());
    }

    /// Emits an instruction that may change any register.
    pub(super) fn word(&mut self, word: u32) {
        self.recent.in_ip = None;
        self.out.raw(&word.to_le_bytes());
    }

    pub(super) fn access(&mut self, mut plain: Plain, mem: Mem) {
        let (modes, (mut base, displacement)) = (Modes::of(plain.bits), self.locate(mem, IP));
        let is_indexed = modes == Modes::Word || (modes == Modes::Half && mem.shift == 0);
        if mem.index.is_some() && displacement == 0 && is_indexed {
            let index = Second::shifted(mem.index, Shift::Left, mem.shift.into());
            plain.bits |= FORWARD | u32::from(modes == Modes::Word) << 25 | index.bits;
            return self.put(plain.with(Field::R16.of(base)).with(Field::R0.of(mem.index)));
        }
        let near = displacement.unsigned_abs() & modes.reach();
        let far =
            Mem { area: Area::Anywhere, base, displacement: displacement - near as i32 * displacement.signum(), ..mem };
        let mut bits = modes.displacement(near, displacement >= 0);
        if far.index.is_some() || far.displacement != 0 {
            self.point_ip(far);
            base = IP;
            // The next access is likely to be the next vector.
            if plain.bits & 0xff90_0f00 == VST | WHOLE_VECTOR {
                (bits, self.recent.in_ip) = (MOVES_ON, self.recent.in_ip.map(|mem| mem.plus(16)));
            }
        }
        plain.bits |= bits;
        self.put(plain.with(Field::R16.of(base)));
    }

    fn point_ip(&mut self, mem: Mem) {
        match self
            .recent
            .in_ip
            .filter(|known| (known.base, known.index, known.shift) == (mem.base, mem.index, mem.shift))
        {
            Some(known) => self.add(IP, IP, mem.displacement.wrapping_sub(known.displacement)),
            None => self.address(IP, mem),
        }
        self.recent.in_ip = (mem.base != IP).then_some(mem);
    }

    pub(super) fn address(&mut self, result: Reg, mem: Mem) {
        let (mut base, displacement) = self.locate(mem, if mem.index.is_some() { IP } else { result });
        if mem.index.is_some() {
            self.put(Plain::data(ADD, base, Second::shifted(mem.index, Shift::Left, mem.shift.into())).to(result));
            base = result;
        }
        self.add(result, base, displacement);
    }

    /// The base register and the displacement of `mem`. An address in the data is put in `temporary`.
    fn locate(&mut self, mem: Mem, temporary: Reg) -> (Reg, i32) {
        if mem.area == Area::Data {
            self.distant(temporary, Reference::Data(mem.displacement as u32));
            return (temporary, 0);
        }
        let (base, start) = self.frame.start_of(mem.area, SP, FP).unwrap_or((mem.base, 0));
        (base, start + mem.displacement)
    }

    /// Needs no other register.
    pub(super) fn add(&mut self, to: Reg, mut from: Reg, constant: i32) {
        for part in immediate::rotated_parts(constant.unsigned_abs()) {
            self.put(Plain::data(if constant < 0 { SUB } else { ADD }, from, Second::immediate(part)).to(to));
            from = to;
        }
        self.copy(to, from, 4);
    }

    /// Puts an address in `to`, which may be `pc`.
    pub(super) fn distant(&mut self, to: Reg, reference: Reference) {
        let temporary = if to == PC { IP } else { to };
        self.out.refer(self.out.bytes.len(), reference);
        jumps::far(temporary, Plain::data(ADD, PC, temporary).to(to)).into_iter().for_each(|word| self.word(word));
    }

    /// A `b` or `bl` to another function.
    pub(super) fn branch(&mut self, bits: u32, reference: Reference) {
        match (self.unit.is_far, bits) {
            (true, B) => self.distant(PC, reference),
            (true, _) => {
                self.distant(IP, reference);
                self.put(Plain::unary(BLX, IP));
            }
            (false, _) => {
                self.out.refer(self.out.bytes.len(), reference);
                self.word(bits);
            }
        }
    }
}
