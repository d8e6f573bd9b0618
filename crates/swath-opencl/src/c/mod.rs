//! Writes OpenCL C 1.2.
//!
//! Integers are unsigned, so that they wrap. A vector is an array of the work item and an operation on it a short
//! loop, which the driver unrolls: a GPU's work items have no lanes, and one spelling then serves every lane count.
//! Every name that is written has a prefix or a number, so none can be a keyword or a built-in.

mod body;
mod call;
mod expr;
mod flow;
mod kernel;
mod memory;
mod notes;
mod prelude;
mod reduce;
mod scalar;
mod vector;

use crate::partition::partition;
use crate::plan::{Capabilities, Kernel, Needs, Plan, Tables};
use crate::survey::{Facts, survey};
use rustc_hash::FxHashMap;
use swath_ir::{Cause, Error, FuncId, Function, Module, Op, Pos, Value};

const ROUNDING_OPTION: &str = "-cl-fp32-correctly-rounded-divide-sqrt";
/// As for a stack frame. A CPU's driver does not check that its stack has room.
const MOST_PRIVATE_BYTES: u64 = 1 << 20;

/// One OpenCL program, with the kernels of any number of functions.
pub struct Source {
    /// Whether the device can round `f32` quotients and square roots correctly by itself.
    has_rounding: bool,
    has_notes: bool,
    needs_rounding: bool,
    needs_f64: bool,
    /// The name and definition of each small function that the kernels use, callees first.
    prelude: Vec<(String, String)>,
    lines: Vec<Line>,
    names: u32,
    constant_tables: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub text: String,
    /// The source of a statement. Other lines have none.
    pub pos: Option<Pos>,
    pub in_innermost_loop: bool,
}

impl Source {
    pub fn new(capabilities: Capabilities) -> Source {
        Source {
            has_rounding: capabilities.rounding,
            has_notes: false,
            needs_rounding: false,
            needs_f64: false,
            prelude: Vec::new(),
            lines: Vec::new(),
            names: 0,
            constant_tables: 0,
        }
    }

    /// For kernels that Swath itself launches. They take the buffer `notes`, for the details of traps and for `dbg!`.
    pub fn with_notes(self) -> Source {
        Source { has_notes: true, ..self }
    }

    /// Adds the kernels of function 0 of `module`, naming them after `symbol` and their parameters after `parameters`.
    pub fn add(&mut self, module: Module, symbol: &str, parameters: &[String]) -> Result<Plan, Box<Error>> {
        let facts = survey(&module)?;
        if let Some(pos) = facts[0].print.filter(|_| !self.has_notes) {
            return Err(Error::new(pos, "`dbg!` prints only in kernels that Swath launches").help("remove it"));
        }
        let mut writer = Writer {
            source: self,
            module: &module,
            facts: &facts,
            symbol,
            flush: module[FuncId(0)].attributes.flush_denormals,
            helpers: FxHashMap::default(),
            constants: FxHashMap::default(),
            trap_numbers: FxHashMap::default(),
            traps: Vec::new(),
            tables: Tables::default(),
            kernels: Vec::new(),
            needs: Needs::default(),
        };
        let origins = parameters.iter().map(|name| Origin { name: Some(identifier(name)), is_whole: true });
        let (routines, remarks) = partition(&mut writer, origins.collect());
        let Writer { kernels, traps, tables, needs, .. } = writer;
        if kernels.iter().any(|kernel| kernel.private_bytes > MOST_PRIVATE_BYTES) {
            let message = "the arrays of one work item take more than 1 MiB, which is the limit";
            return Err(Error::new(module[FuncId(0)].pos, message).help("pass the memory in as a slice"));
        }
        self.needs_f64 |= needs.f64.is_some();
        Ok(Plan { module, routines, kernels, traps, tables, needs, remarks })
    }

    /// What `clBuildProgram` must be given.
    pub fn options(&self) -> String {
        let rounding = self.needs_rounding.then_some(ROUNDING_OPTION);
        ["-cl-std=CL1.2"].into_iter().chain(rounding).collect::<Vec<_>>().join(" ")
    }

    pub fn lines(&self) -> impl Iterator<Item = Line> {
        let mut head = format!("// Written by Swath. Build it with {}\n\n", self.options());
        head += "#pragma OPENCL FP_CONTRACT OFF\n";
        head += if self.needs_f64 { "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" } else { "" };
        self.prelude.iter().for_each(|(_, definition)| head += &format!("\n{definition}\n"));
        let head: Vec<Line> = head.lines().map(Line::plain).collect();
        head.into_iter().chain(self.lines.iter().cloned())
    }

    /// How many of its lines have a position so far.
    pub fn statements(&self) -> usize {
        self.lines.iter().filter(|line| line.pos.is_some()).count()
    }

    /// A name that nothing else in the program has.
    fn name(&mut self, prefix: &str, hint: &str) -> String {
        self.names += 1;
        format!("{prefix}_{}_{}", identifier(hint), self.names)
    }
}

impl Line {
    fn plain(text: impl Into<String>) -> Line {
        Line { text: text.into(), pos: None, in_innermost_loop: false }
    }
}

/// The ASCII letters and digits of `text`, with one underscore for each run of anything else.
fn identifier(text: &str) -> String {
    const MOST_BYTES: usize = 48;
    let words: Vec<&str> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("_").chars().take(MOST_BYTES).collect()
}

/// What is known of a value that the host holds.
#[derive(Clone, Default)]
pub struct Origin {
    /// The parameter of the entry point that it is.
    pub name: Option<String>,
    /// A pointer to the start of its buffer.
    pub is_whole: bool,
}

impl Origin {
    pub fn of(function: &Function, parameters: &[Origin], value: Value) -> Origin {
        match function.op(value) {
            Op::Param if function[value].owner() == Value::NONE => parameters[function[value].position()].clone(),
            op => Origin { name: None, is_whole: op == Op::Alloca },
        }
    }
}

/// Writes the kernels of one entry point.
pub struct Writer<'a> {
    source: &'a mut Source,
    pub module: &'a Module,
    pub facts: &'a [Facts],
    symbol: &'a str,
    flush: bool,
    /// The C functions, by the address spaces of their pointers.
    helpers: FxHashMap<(FuncId, Vec<memory::Spaces>), call::Helper>,
    /// The names of the tables that are in constant memory.
    constants: FxHashMap<u64, String>,
    trap_numbers: FxHashMap<(Cause, Pos), usize>,
    traps: Vec<(Cause, Pos)>,
    pub tables: Tables,
    pub kernels: Vec<Kernel>,
    needs: Needs,
}

impl Writer<'_> {
    fn trap_number(&mut self, cause: Cause, pos: Pos) -> usize {
        *self.trap_numbers.entry((cause, pos)).or_insert_with(|| {
            self.traps.push((cause, pos));
            self.traps.len()
        })
    }

    /// Adds a function to the program. `head` ends where its parameters begin.
    fn define(&mut self, comment: Option<&str>, head: &str, parameters: &[String], body: Vec<Line>) {
        const WIDTH: usize = 100;
        let lines = &mut self.source.lines;
        lines.push(Line::plain(""));
        lines.extend(comment.map(|comment| Line::plain(format!("// {comment}"))));
        let list = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        if head.len() + list.len() < WIDTH {
            lines.push(Line::plain(format!("{head}({list}) {{")));
        } else {
            let wrapped = format!("{head}(\n    {}\n) {{", parameters.join(",\n    "));
            lines.extend(wrapped.lines().map(Line::plain));
        }
        lines.extend(body);
        lines.push(Line::plain("}"));
    }
}
