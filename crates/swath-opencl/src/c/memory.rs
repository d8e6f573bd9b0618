//! Pointers, their address spaces, and reads and writes.
//!
//! A pointer is the start of its object and a count of elements. The IR may compute an offset ahead of the check that
//! bounds it, which would be undefined for a C pointer. Where control flow joins objects of several address spaces,
//! there is a start for each, and all but one are null.

use super::Line;
use super::body::Body;
use super::expr::{Expr, stored_name};
use swath_ir::{Elem, Op, Type, Value};

/// A set of address spaces, with a bit for each of `SPACES`.
pub type Spaces = u8;

const SPACES: [&str; 3] = ["global", "private", "constant"];
pub const GLOBAL: Spaces = 1;
const PRIVATE: Spaces = 2;
const CONSTANT: Spaces = 4;

/// Every device has room for eight constant arrays, of 64 KiB together.
const MOST_CONSTANT_TABLES: u32 = 8;
const LARGEST_CONSTANT_TABLE: usize = 4 << 10;

#[derive(Clone, PartialEq)]
pub struct Pointer {
    elem: Elem,
    /// For each of `SPACES`.
    starts: [Option<Expr>; 3],
    pub offset: Option<Expr>,
    is_const: bool,
}

impl Pointer {
    /// The start of an object.
    pub fn to(start: Expr, elem: Elem, space: Spaces, is_const: bool) -> Pointer {
        let starts = [0, 1, 2].map(|index| (space == 1 << index).then(|| start.clone()));
        Pointer { elem, starts, offset: None, is_const }
    }

    /// A pointer that is held in variables.
    pub fn named(name: &str, elem: Elem, spaces: Spaces, is_const: bool) -> Pointer {
        let start = |index: usize| match spaces.is_power_of_two() {
            true => Expr::tight(name),
            false => Expr::tight(format!("{name}_{}", SPACES[index])),
        };
        let starts = [0, 1, 2].map(|index| (spaces >> index & 1 == 1).then(|| start(index)));
        Pointer { elem, starts, offset: Some(Expr::tight(format!("{name}_at"))), is_const }
    }

    pub fn spaces(&self) -> Spaces {
        self.each_start().map(|(index, _)| 1 << index).sum()
    }

    /// The type and name of each of its variables.
    pub fn variables(&self) -> impl Iterator<Item = (String, Expr)> {
        let starts = self.each_start().map(|(index, start)| (self.c_type(index, self.is_const), start.clone()));
        starts.chain(self.offset.clone().map(|offset| ("ulong ".into(), offset)))
    }

    /// What to assign to the variables of a pointer with these spaces.
    pub fn parts(&self, spaces: Spaces, is_const: bool) -> impl Iterator<Item = Expr> {
        let start = move |index: usize| match &self.starts[index] {
            Some(start) if self.is_const && !is_const => Expr::tight(format!("({}){start}", self.c_type(index, false))),
            start => start.clone().unwrap_or(Expr::tight("0")),
        };
        let starts = (0..SPACES.len()).filter(move |index| spaces >> index & 1 == 1).map(start);
        starts.chain([self.offset.clone().unwrap_or(Expr::tight("0"))])
    }

    /// The same address, as one of elements that are no larger.
    fn retyped(&self, elem: Elem) -> Pointer {
        let mut pointer = Pointer { elem, ..self.clone() };
        for (space, start) in self.each_start() {
            pointer.starts[space] = Some(Expr::tight(format!("(({}){start})", pointer.c_type(space, self.is_const))));
        }
        let each = self.elem.bytes() / elem.bytes();
        pointer.offset = self.offset.as_ref().map(|offset| Expr::loose(format!("{offset} * {each}")));
        pointer
    }

    fn c_type(&self, space: usize, is_const: bool) -> String {
        format!("__{} {}{} *", SPACES[space], if is_const { "const " } else { "" }, stored_name(self.elem))
    }

    fn each_start(&self) -> impl DoubleEndedIterator<Item = (usize, &Expr)> {
        self.starts.iter().enumerate().filter_map(|(index, start)| Some((index, start.as_ref()?)))
    }

    /// `with` of the start that is not null.
    fn choose(&self, with: impl Fn(usize, &Expr) -> Expr) -> Expr {
        let mut starts = self.each_start().rev();
        let last = starts.next().map(|(index, start)| with(index, start)).expect("a pointer has an address space");
        starts.fold(last, |rest, (index, start)| Expr::loose(format!("{start} ? {} : {rest}", with(index, start))))
    }

    fn index(&self, index: &Expr) -> Expr {
        self.offset.as_ref().map_or(index.clone(), |offset| Expr::loose(format!("{offset} + {index}")))
    }

    fn read(&self, index: &Expr) -> Expr {
        let stored = self.choose(|_, start| Expr::tight(format!("{start}[{}]", self.index(index).text)));
        if self.elem == Elem::Bool { stored.cast(Elem::Bool) } else { stored }
    }

    /// An expression that writes an element. Constant memory is never written, though it may be an alternative.
    fn write(&self, index: &Expr, lane: &Expr) -> String {
        let store = |space: usize, start: &Expr| match 1 << space {
            CONSTANT => Expr::tight("0"),
            _ => Expr::loose(format!("{start}[{}] = {}", self.index(index).text, lane.text)),
        };
        self.choose(store).text
    }

    /// A number for the address that is far from those of other spaces.
    fn address(&self) -> Expr {
        let start = self.choose(|space, start| Expr::loose(format!("(ulong)(uintptr_t){start} + ({space}ul << 62)")));
        let offset = self.offset.as_ref().map(|offset| format!("{start} + {offset} * {}", self.elem.bytes()));
        offset.map_or(start, Expr::loose)
    }
}

impl Body<'_, '_> {
    pub fn set_pointer(&mut self, value: Value, pointer: Pointer) {
        self.spaces.insert(value, pointer.spaces());
        self.pointers.insert(value, pointer);
    }

    /// Finds the spaces of the pointers in `region`, given those of the pointers from outside it.
    pub fn infer_spaces(&mut self, region: &[Value]) {
        let (function, mut flows) = (self.function, Vec::new());
        function.walk(region, &mut |value| {
            let (inst, args) = (&function[value], function.args(value));
            let mut flow = |to: &[Value], from: &[Value]| {
                let pairs = to.iter().copied().zip(from.iter().copied());
                flows.extend(pairs.filter(|&(to, _)| function.ty(to).is_pointer()));
            };
            match inst.op {
                Op::Alloca => _ = self.spaces.entry(value).or_insert(PRIVATE),
                Op::Address => self.address(value),
                Op::Offset | Op::Retype => flow(&[value], args),
                Op::Break if function.op(inst.label()) != Op::For => flow(function.results(inst.label()), args),
                Op::Break | Op::Continue => flow(function.carried(inst.label()).0, args),
                Op::Loop => flow(function.carried(value).0, args),
                Op::For => {
                    flow(function.carried(value).0, function.carried(value).1);
                    flow(function.results(value), function.carried(value).0);
                }
                _ => {}
            }
        });
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (to, from) in &flows {
                let added = self.spaces.get(from).copied().unwrap_or(0);
                let spaces = self.spaces.entry(*to).or_default();
                has_changed |= added & !*spaces != 0;
                *spaces |= added;
            }
        }
    }

    pub fn declare_pointer(&mut self, value: Value) {
        let pointer =
            Pointer::named(&format!("v{}", value.0), self.function.ty(value).elem(), self.spaces[&value], false);
        pointer.variables().for_each(|(ty, name)| self.line(format!("{ty}{name};")));
        self.pointers.insert(value, pointer);
    }

    /// The type, the variable and the new content for each part of an assignment of pointers.
    pub fn pointer_moves(&self, to: Value, from: Value) -> Vec<(String, Expr, Expr)> {
        let parts = self.pointers[&to].variables().zip(self.pointers[&from].parts(self.spaces[&to], false));
        parts.map(|((ty, variable), part)| (ty.trim_end().to_owned(), variable, part)).collect()
    }

    /// Writes an instruction that gives a pointer, unless that has been done.
    pub fn address(&mut self, value: Value) {
        let (function, inst, elem) = (self.function, &self.function[value], self.function.ty(value).elem());
        let pointer = match inst.op {
            _ if self.pointers.contains_key(&value) => return,
            Op::Address => self.table(inst.imm),
            Op::Alloca => {
                self.declare_array(stored_name(elem), &format!("v{}", value.0), inst.imm.max(1));
                self.array_bytes += inst.imm * u64::from(elem.bytes());
                Pointer::to(Expr::tight(format!("v{}", value.0)), elem, PRIVATE, false)
            }
            Op::Retype => self.pointers[&function.arg(value, 0)].retyped(elem),
            _ => {
                let inner = self.pointers[&function.arg(value, 0)].clone();
                self.line(format!("ulong v{}_at = {};", value.0, inner.index(&self.get(function.arg(value, 1))).text));
                Pointer { offset: Some(Expr::tight(format!("v{}_at", value.0))), ..inner }
            }
        };
        self.set_pointer(value, pointer);
    }

    fn table(&mut self, index: u64) -> Pointer {
        let writer = &mut *self.writer;
        let table = &writer.module.tables[index as usize];
        let (elem, source) = (table.elem, &mut *writer.source);
        let lanes = || (0..table.count().max(1)).map(|k| table.get(k).unwrap_or(0));
        // `as_float`, which alone spells a NaN's bits, is no constant expression. For NVIDIA, nor is `INFINITY`.
        let has_literals = || !elem.is_float() || lanes().all(|lane| elem.float(lane).is_finite());
        let fits = table.bytes.len() <= LARGEST_CONSTANT_TABLE && source.constant_tables < MOST_CONSTANT_TABLES;
        if fits && !writer.constants.contains_key(&index) && has_literals() {
            let name = source.name("table", elem.name());
            let elements = lanes().map(|lane| Expr::constant(elem, lane).text);
            let rows = elements.collect::<Vec<_>>().chunks(8).map(|row| row.join(", ")).collect::<Vec<_>>();
            let text = format!("\n__constant {} {name}[] = {{\n    {}\n}};", stored_name(elem), rows.join(",\n    "));
            source.lines.extend(text.lines().map(Line::plain));
            source.constant_tables += 1;
            writer.constants.insert(index, name);
        }
        if let Some(name) = writer.constants.get(&index) {
            return Pointer::to(Expr::tight(name), elem, CONSTANT, false);
        }
        self.uses_tables = true;
        let start =
            format!("(__global const {} *)tables + {}", stored_name(elem), writer.tables.place(writer.module, index));
        Pointer::to(Expr::loose(start), elem, GLOBAL, true)
    }

    pub fn distance(&self, value: Value) -> Expr {
        let [to, from] = [0, 1].map(|side| self.pointers[&self.function.arg(value, side)].address());
        Expr::loose(format!("{to} - {from}"))
    }

    pub fn access(&mut self, value: Value) {
        let (function, op, args) = (self.function, self.function.op(value), self.function.args(value));
        let (pointer, index) = (self.pointers[&args[0]].clone(), self.get(args[1]));
        let data = if function.ty(value) == Type::VOID { function.ty(args[2]) } else { function.ty(value) };
        let operand = |position: usize, k: &str| self.get(args[position]).lane(k);
        let k = if data.is_scalar() { "0" } else { "k" };
        // A plain access may take several elements as one wider lane.
        let ratio = data.elem().bytes() / pointer.elem.bytes();
        let place = match (op, ratio) {
            (Op::ReadEach | Op::WriteEach, _) => index.lane(k),
            _ if data.is_scalar() => index,
            (_, 1) => Expr::loose(format!("{index} + k")),
            _ => Expr::loose(format!("{index} + {ratio} * k")),
        };
        let pieces = (0..ratio).map(|n| (Expr::loose(format!("{place} + {n}")), n * pointer.elem.bits()));
        let statement = match op {
            Op::Read if data.elem() != pointer.elem => {
                let piece = |(at, shift)| format!("(ulong){} << {shift}", pointer.read(&at).to_bits(pointer.elem));
                let lane = Expr::loose(pieces.map(piece).collect::<Vec<_>>().join(" | ")).bits_as(data.elem());
                return self.define_lanes(value, |_, _| lane);
            }
            Op::Read => return self.define_lanes(value, |_, _| pointer.read(&place)),
            Op::ReadMasked | Op::ReadEach => {
                let lane = Expr::loose(format!("{} ? {} : {}", operand(2, k), pointer.read(&place), operand(3, k)));
                return self.define_lanes(value, |_, _| lane);
            }
            Op::Write if data.elem() != pointer.elem => {
                let piece = |shift| Expr::loose(format!("{} >> {shift}", operand(2, k).to_bits(data.elem())));
                let writes = pieces.map(|(at, shift)| pointer.write(&at, &piece(shift).bits_as(pointer.elem)));
                format!("{{ {}; }}", writes.collect::<Vec<_>>().join("; "))
            }
            Op::Write => pointer.write(&place, &operand(2, k)) + ";",
            Op::WriteCompressed => {
                let next = Expr::loose(format!("{} + n++", self.get(args[1])));
                let write = format!("if ({}) {};", operand(3, "k").text, pointer.write(&next, &operand(2, "k")));
                return self.line(format!("for (uint k = 0, n = 0; k < {}; k++) {write}", data.lanes()));
            }
            _ => format!("if ({}) {};", operand(3, k).text, pointer.write(&place, &operand(2, k))),
        };
        if data.is_scalar() { self.line(statement) } else { self.for_lanes(data.lanes(), statement) }
    }
}
