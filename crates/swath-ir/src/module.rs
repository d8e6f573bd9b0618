//! Functions together with the tables and substitutes that they refer to.

use crate::{Cause, Elem, Flags, Function, MathFn, Op, Pos, Reason, Substitute};
use std::{ops, sync::Arc};
use swath_target::{Feature, Features};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableId(pub u32);

/// Constant elements, little-endian.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    pub elem: Elem,
    pub bytes: Arc<[u8]>,
}

impl Table {
    pub fn from_lanes(elem: Elem, lanes: impl IntoIterator<Item = u64>) -> Table {
        let (lanes, size) = (lanes.into_iter(), elem.bytes() as usize);
        let mut bytes = Vec::with_capacity(lanes.size_hint().0 * size + size_of::<u64>());
        for lane in lanes {
            // A copy of a fixed size is one store.
            bytes.extend_from_slice(&lane.to_le_bytes());
            bytes.truncate(bytes.len() - size_of::<u64>() + size);
        }
        Table { elem, bytes: bytes.into() }
    }

    pub fn count(&self) -> u64 {
        self.bytes.len() as u64 / u64::from(self.elem.bytes())
    }

    pub fn get(&self, index: u64) -> Option<u64> {
        (index < self.count()).then(|| read_lane(self.elem, &self.bytes[index as usize * self.elem.bytes() as usize..]))
    }
}

/// The element at the start of `bytes`.
pub(crate) fn read_lane(elem: Elem, bytes: &[u8]) -> u64 {
    fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
        std::array::from_fn(|k| bytes[k])
    }
    match elem {
        Elem::Bool => u64::from(bytes[0] != 0),
        Elem::I8 => bytes[0].into(),
        Elem::I16 => u16::from_le_bytes(first(bytes)).into(),
        Elem::I32 | Elem::F32 => u32::from_le_bytes(first(bytes)).into(),
        Elem::I64 | Elem::F64 => u64::from_le_bytes(first(bytes)),
    }
}

/// Names one body of a `math` instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MathKey {
    pub function: MathFn,
    pub elem: Elem,
    /// The version that `afn` picks.
    pub quick: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: Vec<Function>,
    pub tables: Vec<Table>,
    pub substitutes: Vec<Substitute>,
    /// The library bodies that have been linked in.
    pub math: Vec<(MathKey, FuncId)>,
}

impl Module {
    pub fn add_function(&mut self, function: Function) -> FuncId {
        self.functions.push(function);
        FuncId(self.functions.len() as u32 - 1)
    }

    pub fn add_table(&mut self, table: Table) -> TableId {
        self.tables.push(table);
        TableId(self.tables.len() as u32 - 1)
    }

    pub fn find(&self, name: &str) -> Option<FuncId> {
        self.functions.iter().position(|function| &*function.name == name).map(|index| FuncId(index as u32))
    }

    pub fn math_body(&self, key: MathKey) -> Option<FuncId> {
        self.math.iter().find(|(linked, _)| *linked == key).map(|&(_, body)| body)
    }

    /// The features that its instructions test, or that its substitutes depend on.
    pub fn tested_features(&self) -> Features {
        let tests = self.functions.iter().flat_map(|function| &function.insts).filter(|inst| inst.op == Op::HasFeature);
        let tested = tests.fold(Features::NONE, |all, inst| all.with(Feature::ALL[inst.imm as usize]));
        self.substitutes.iter().fold(tested, |all, it| all.union(it.when.present).union(it.when.absent))
    }

    /// Whether any function has, or has had, such an instruction.
    pub fn uses(&self, op: Op) -> bool {
        self.functions.iter().flat_map(|function| &function.insts).any(|inst| inst.op == op)
    }

    /// Gives every `math` instruction its body. `library` returns a module that holds one, and the body's place in it.
    pub fn link_math<'a>(&mut self, mut library: impl FnMut(MathKey) -> (&'a Module, FuncId)) {
        let mut next = 0;
        while let Some(function) = self.functions.get(next) {
            let mut wanted = Vec::new();
            for inst in function.insts.iter().filter(|inst| inst.op == Op::Math) {
                let quick = inst.flags.has(Flags::AFN);
                let key = MathKey { function: MathFn::ALL[inst.imm as usize], elem: inst.ty.elem(), quick };
                wanted.push(key);
                // A built-in's stand-in learns its flags only when it is called.
                wanted.extend(function.attributes.builtin.then_some(MathKey { quick: true, ..key }));
            }
            for key in wanted {
                if self.math_body(key).is_none() {
                    let (source, body) = library(key);
                    let first = self.append(source);
                    self.math.push((key, FuncId(first.0 + body.0)));
                }
            }
            next += 1;
        }
    }

    /// Drops the functions of lowered IR that function 0 never reaches.
    pub fn drop_unreached(&mut self) {
        let mut old: Vec<Option<Function>> = self.functions.drain(..).map(Some).collect();
        self.functions = gather(FuncId(0), old.len(), |index| old[index].take().expect("each is reached once"));
    }

    /// A module of lowered IR that has `root` as function 0, and what that calls.
    pub fn reached_from(&self, root: FuncId) -> Module {
        let functions = gather(root, self.functions.len(), |index| self.functions[index].clone());
        Module { functions, tables: self.tables.clone(), ..Module::default() }
    }

    /// Copies in all of `other`, and returns what its first function has become.
    pub fn append(&mut self, other: &Module) -> FuncId {
        let (first, first_table) = (FuncId(self.functions.len() as u32), self.tables.len() as u32);
        let moved = |id: FuncId| FuncId(id.0 + first.0);
        for function in &other.functions {
            let mut copy = function.clone();
            copy.rename_functions(moved);
            copy.rename_tables(|table| TableId(table.0 + first_table));
            self.functions.push(copy);
        }
        self.tables.extend_from_slice(&other.tables);
        self.math.extend(other.math.iter().map(|&(key, body)| (key, moved(body))));
        self.substitutes.extend(other.substitutes.iter().map(|substitute| Substitute {
            original: moved(substitute.original),
            replacement: moved(substitute.replacement),
            ..*substitute
        }));
        first
    }
}

/// Takes `root` and all that it calls from `count` functions, and numbers them anew.
fn gather(root: FuncId, count: usize, mut take: impl FnMut(usize) -> Function) -> Vec<Function> {
    let (mut renamed, mut order, mut gathered) = (vec![None; count], vec![root.0 as usize], Vec::new());
    renamed[root.0 as usize] = Some(FuncId(0));
    while let Some(&index) = order.get(gathered.len()) {
        let mut func = take(index);
        for call in func.direct_calls() {
            let callee = func[call].function().0 as usize;
            let id = *renamed[callee].get_or_insert_with(|| {
                order.push(callee);
                FuncId(order.len() as u32 - 1)
            });
            let imm = &mut func.insts[call.index()].imm;
            *imm = crate::Inst::function_imm(id) | *imm & u64::from(u32::MAX);
        }
        gathered.push(func);
    }
    gathered
}

impl Function {
    /// The functions that it names, each as often as it does.
    pub fn named_functions(&self) -> impl Iterator<Item = FuncId> {
        self.insts.iter().filter(|inst| names_function(inst.op)).map(crate::Inst::function)
    }

    pub fn rename_functions(&mut self, mut rename: impl FnMut(FuncId) -> FuncId) {
        for inst in self.insts.iter_mut().filter(|inst| names_function(inst.op)) {
            inst.imm = crate::Inst::function_imm(rename(inst.function())) | inst.imm & u64::from(u32::MAX);
        }
    }

    pub fn rename_tables(&mut self, mut rename: impl FnMut(TableId) -> TableId) {
        for inst in &mut self.insts {
            match inst.op {
                Op::Table | Op::Address => inst.imm = rename(TableId(inst.imm as u32)).0.into(),
                Op::Check | Op::Trap if let Reason::Message(text) = inst.cause().reason => {
                    inst.imm = Cause { reason: Reason::Message(rename(text)), ..inst.cause() }.imm();
                }
                _ => {}
            }
        }
    }
}

fn names_function(op: Op) -> bool {
    matches!(op, Op::Closure | Op::Invoke | Op::Lift)
}

impl ops::Index<FuncId> for Module {
    type Output = Function;

    fn index(&self, id: FuncId) -> &Function {
        &self.functions[id.0 as usize]
    }
}

impl ops::Index<TableId> for Module {
    type Output = Table;

    fn index(&self, id: TableId) -> &Table {
        &self.tables[id.0 as usize]
    }
}

/// What the host has fixed about one parameter of an entry point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binding {
    /// Nothing. In lowered IR a slice becomes a pointer and then a length.
    Passed,
    /// A scalar that is passed, and mostly has this lane. The entry has a slow copy for when one such does not.
    Likely(u64),
    /// The stride of an axis of a mutable view, in which different subscripts reach different elements.
    Stride,
    /// A scalar with this lane.
    Constant(u64),
    /// A shared slice with this content.
    Table(TableId),
    /// A slice of this many elements, so that only its pointer is passed.
    Length(u64),
    /// A function without captures, and the flags of the place that names it.
    Function(FuncId, Flags),
}

/// A mistake in a program that shows only in its IR.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub pos: Pos,
    pub message: String,
    /// Other places that matter, each with what it has to do with the mistake.
    pub notes: Vec<(Pos, String)>,
    pub help: Option<String>,
}

impl Error {
    pub fn new(pos: Pos, message: impl Into<String>) -> Box<Error> {
        Box::new(Error { pos, message: message.into(), notes: Vec::new(), help: None })
    }

    pub fn note(mut self: Box<Self>, pos: Pos, note: impl Into<String>) -> Box<Error> {
        self.notes.push((pos, note.into()));
        self
    }

    pub fn help(mut self: Box<Self>, help: impl Into<String>) -> Box<Error> {
        self.help = Some(help.into());
        self
    }
}
