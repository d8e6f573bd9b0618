//! What the host needs in order to run a function whose kernels have been written.

use rustc_hash::FxHashMap;
use swath_ir::{Cause, Error, FuncId, Function, Module, Op, Pos, Value};

/// The buffer `state` has 64-bit words: a trap's number, an exit's number, and then a kernel's results.
pub(crate) const TRAP_WORD: usize = 0;
pub(crate) const EXIT_WORD: usize = 1;
pub(crate) const FIRST_RESULT_WORD: usize = 2;

/// The buffer `notes` has words too: a trap's number and its details, and then the count and the words of a log for `dbg!`.
/// Each entry of that is `2 * work_item + is_text`, and the word to print.
pub(crate) const LOG_COUNT_WORD: usize = 1 + swath_ir::MAX_DETAILS;
pub(crate) const LOG_ENTRIES: usize = 1 << 18;

pub struct Plan {
    pub(crate) module: Module,
    /// The last is the entry.
    pub(crate) routines: Vec<Routine>,
    pub(crate) kernels: Vec<Kernel>,
    /// Trap number `n` is at index `n - 1`.
    pub(crate) traps: Vec<(Cause, Pos)>,
    pub(crate) tables: Tables,
    pub(crate) needs: Needs,
    /// Where each part of the function runs.
    pub remarks: Vec<(Pos, String)>,
}

/// A function that the host steps through. It computes each instruction that has no action.
pub(crate) struct Routine {
    pub function: FuncId,
    pub actions: FxHashMap<Value, Action>,
}

pub(crate) enum Action {
    /// One work item runs `length` instructions from here. It gives `outputs`, or else takes one of `exits`, which are
    /// jumps out of them, and gives that one's operands.
    Serial { kernel: usize, length: usize, outputs: Vec<Value>, exits: Vec<Value> },
    /// A call of this routine.
    Call(usize),
    /// A call of a launcher, whose part is this routine and has a `Spread`.
    Enter(usize),
    /// A `for` with one work item for each iteration.
    Spread(usize),
    /// A call of a launcher, whose iterations the work items share out. `finish` joins the work-groups' results.
    Share { kernel: usize, finish: Option<usize>, commutes: bool },
}

pub(crate) struct Kernel {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// The values whose lanes are the content of `Parameter::Words`.
    pub words: Vec<Value>,
    pub can_trap: bool,
    /// Whether it reaches `dbg!`.
    pub prints: bool,
    /// The memory that a work item's arrays take.
    pub private_bytes: u64,
    /// How many words it leaves in `state`, or keeps for each work item while it reduces.
    pub result_words: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Parameter {
    State,
    Tables,
    Notes,
    Words,
    Scalar(Value),
    /// The buffer that a pointer leads into, and how many elements far.
    Buffer(Value),
    Offset(Value),
    /// The counter of work item 0.
    First,
    /// The number of iterations, or of partial results.
    Count,
    /// How many of those a work item takes in a row.
    Share,
    Partials,
    Scratch,
}

/// The tables that lie in a buffer, because the host points into them or constant memory is full.
#[derive(Default)]
pub(crate) struct Tables {
    pub bytes: Vec<u8>,
    /// By a table's number, its first element's index in the buffer.
    pub starts: FxHashMap<u64, u64>,
}

impl Tables {
    pub fn place(&mut self, module: &Module, index: u64) -> u64 {
        *self.starts.entry(index).or_insert_with(|| {
            let (table, start) = (&module.tables[index as usize], self.bytes.len().next_multiple_of(8));
            self.bytes.resize(start, 0);
            self.bytes.extend_from_slice(&table.bytes);
            start as u64 / u64::from(table.elem.bytes())
        })
    }
}

/// What OpenCL leaves to the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    pub f64: bool,
    /// In `f32`; `f64` always has them.
    pub subnormals: bool,
    /// It can round `f32` quotients and square roots correctly.
    pub rounding: bool,
}

impl Capabilities {
    pub const ALL: Capabilities = Capabilities { f64: true, subnormals: true, rounding: true };
}

/// The first place in the kernels that relies on each optional part of OpenCL.
#[derive(Default)]
pub(crate) struct Needs {
    pub f64: Option<Pos>,
    pub subnormals: Option<Pos>,
}

impl Plan {
    /// Fails if the device, which is called `name`, would not give the function's answers.
    pub fn check(&self, name: &str, capabilities: Capabilities) -> Result<(), Box<Error>> {
        if let Some(pos) = self.needs.f64.filter(|_| !capabilities.f64) {
            let error = Error::new(pos, format!("this computes in `f64`, which the device {name} lacks"));
            return Err(error.help("use `f32`, with `#[fp(afn)]` if this is a math function, or choose another device"));
        }
        if let Some(pos) = self.needs.subnormals.filter(|_| !capabilities.subnormals) {
            let error = Error::new(pos, format!("the device {name} would flush subnormal `f32` values to zero here"));
            return Err(error.help("permit that with `#[fp(ftz)]` or `#[flush_denormals]`, or choose another device"));
        }
        Ok(())
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        let values: usize = self.module.functions.iter().map(Function::value_count).sum();
        values * size_of::<swath_ir::Inst>() + self.tables.bytes.len()
    }
}

/// A call of a launcher, taken apart. Its meaning is `combine(firsts, part(start, end, captures))`.
pub(crate) struct Launch<'a> {
    pub part: FuncId,
    pub combine: Option<FuncId>,
    /// Unless this holds, the iterations must run in order.
    pub may_spread: Value,
    /// Start, end and step.
    pub range: [Value; 3],
    pub firsts: &'a [Value],
    pub captures: &'a [Value],
}

impl<'a> Launch<'a> {
    pub fn new(module: &Module, caller: &'a Function, call: Value) -> Launch<'a> {
        let (launcher, args) = (&module[caller[call].function()], caller.args(call));
        let calls = launcher.body().iter().filter(|&&value| launcher.op(value) == Op::Invoke);
        let mut callees = calls.map(|&value| launcher[value].function());
        let (firsts, captures) = args[4..].split_at(launcher.result_types.len());
        Launch {
            part: callees.next().expect("a launcher calls its part"),
            combine: callees.next(),
            may_spread: args[0],
            range: [args[1], args[2], args[3]],
            firsts,
            captures,
        }
    }

    pub fn part_arguments(&self) -> impl Iterator<Item = Value> {
        self.range[..2].iter().chain(self.captures).copied()
    }
}
