//! Compiles a Python function for one key. It runs through the syntax tree once, as an interpreter would, but its values
//! stand for those of the builder. Whatever is constant, Python itself works out.
//!
//! Some things must be known before the code that shows them: the type of a variable at the head of a loop, or whether an
//! argument is written. Those are `Lessons`. An attempt that learns one goes on to learn more, and is then thrown away.

mod arithmetic;
mod array;
mod builtins;
mod call;
mod expression;
mod formula;
mod index;
mod int;
mod intrinsics;
mod join;
mod list;
mod loops;
mod marshal;
mod nest;
mod parameters;
mod statement;
mod ufunc;
mod value;

use super::bridge::{self, PythonCall};
use super::capture::Place;
use super::inputs::Inputs;
use super::outputs::Template;
use super::variant::{Exception, Line, Notes, Variant};
use super::{Dispatcher, syntax};
use crate::error::OrRaise;
use crate::python::imports;
use pyo3::PyTypeInfo;
use pyo3::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::hash::BuildHasher;
use std::rc::Rc;
use swath::Scalar;
use swath::builder::{Builder, Val};
use value::{Object, Value};

/// Each lesson widens a type, so few programs need more than three.
const MOST_ATTEMPTS: usize = 40;

pub enum Outcome {
    Compiled(Box<Variant>),
    /// What it holds must be passed.
    Needs(Place),
}

/// Why an attempt has ended early.
enum Stop {
    /// Python would raise this here, so the code does, if it gets here.
    Raised(PyErr),
    /// The same, inside a construct of the compiler's own. Compiling raises it.
    Fatal(PyErr),
    /// The expression has no value, because a function in it never returns.
    Unreached,
    /// A lesson leaves no way to go on.
    Stale,
    /// What the compiler cannot do, and the cure.
    Refused(String, String),
    /// A routine of `_jit/routines.py` leaves its call to NumPy.
    Declined,
    Needs(Place),
}

type Result<T> = std::result::Result<T, Stop>;

/// Names a node of the syntax tree, as one chain of calls reaches it.
type Site = u64;

#[derive(Default)]
struct Lessons<'py> {
    joins: FxHashMap<Site, Vec<join::Slot<'py>>>,
    /// The origins of the arrays that are written.
    written: FxHashSet<Site>,
    /// The calls whose function returns from inside a branch or a loop.
    early_returns: FxHashSet<Site>,
    /// The calls that a routine has left to NumPy.
    declined: FxHashSet<Site>,
    /// The type of the elements of each list that changes.
    lists: FxHashMap<Site, Option<list::ItemType<'py>>>,
    /// The most words that a `return` gives, and the types of the slots for its arrays.
    result: (usize, Vec<Scalar>),
    /// Whether `prange` loops run in order.
    is_serial: bool,
    /// The trees of the functions that have been met, by the addresses of their code objects.
    trees: FxHashMap<usize, Rc<syntax::Function<'py>>>,
}

/// All of one attempt but its builder, which `swath_array` borrows in turns.
#[derive(Default)]
struct State<'py> {
    lessons: Lessons<'py>,
    /// Whether a lesson has come too late for the code that has been built.
    is_stale: bool,
    is_reached: bool,
    frames: Vec<call::Frame<'py>>,
    /// A number for each open construct of the builder, and how many have been opened.
    scopes: Vec<u32>,
    opened: u32,
    ints: int::Ints,
    /// The node that is being compiled, and how many sites have been derived from it.
    site: (Site, u32),
    has_result_type: bool,
    /// The formulas that have not been evaluated.
    pending: Vec<std::rc::Weak<formula::Lazy<'py>>>,
    /// Those whose elements may raise, which are evaluated even if nothing uses them.
    risky: Vec<Rc<formula::Lazy<'py>>>,
    captured: Vec<(Place, Value<'py>)>,
    empties: Vec<Val>,
    /// The origins of what is a copy here though Python would share it, and of its original. Neither may be written.
    snapshots: FxHashSet<Site>,
    /// How many loops were open at each allocation, and the origins that a loop inside those writes.
    allocated_at: FxHashMap<Site, u32>,
    rewritten: FxHashSet<Site>,
    /// The extents and `int`s among the arguments, and how many loops are open.
    sizes: Vec<int::Int>,
    depth: u32,
    is_in_parallel_loop: bool,
    has_parallel_loop: bool,
    /// A place in `notes.lines`.
    line: Option<usize>,
    notes: Notes,
    calls: Vec<PythonCall>,
}

struct Compiler<'c, 'm, 'py> {
    b: &'c mut Builder<'m>,
    s: &'c mut State<'py>,
    py: Python<'py>,
}

pub fn compile<'py>(
    py: Python<'py>,
    dispatcher: &Dispatcher,
    inputs: &Inputs<'py>,
    captures: &[Place],
) -> PyResult<Outcome> {
    let (library, function, mut lessons) =
        (bridge::library().or_raise()?, dispatcher.py_func.bind(py), Lessons::default());
    for _ in 0..MOST_ATTEMPTS {
        let mut b = Builder::extend(library, "jit").or_raise()?;
        let mut s = State { lessons, is_reached: true, ..State::default() };
        let built = Compiler { b: &mut b, s: &mut s, py }.entry(function, dispatcher.options, inputs, captures);
        let finished = match built {
            Err(Stop::Needs(place)) => return Ok(Outcome::Needs(place)),
            _ if s.is_stale => None,
            Err(stop) => return Err(s.notes.locate(py, stop.exception(py), s.line)),
            Ok(()) => Some(b.finish().or_raise()?),
        };
        lessons = s.lessons;
        let Some(function) = finished else { continue };
        let kernel = match function.compile() {
            Ok(kernel) => kernel,
            Err(error) if s.has_parallel_loop => {
                warn_of_serial_loop(py, &s.notes, &error.to_string())?;
                lessons.is_serial = true;
                continue;
            }
            Err(error) => return Err(error).or_raise(),
        };
        return Ok(Outcome::Compiled(Box::new(Variant {
            key: inputs.key.to_vec(),
            objects: inputs.objects.iter().map(|object| object.clone().unbind()).collect(),
            written: (0..inputs.buffers.len()).map(|buffer| lessons.written.contains(&(buffer as Site))).collect(),
            function,
            kernel,
            notes: s.notes,
            calls: s.calls.into(),
        })));
    }
    Err(Stop::Refused("the types of the variables do not settle".into(), "give each variable one type".into())
        .exception(py))
}

/// The error names the two accesses, by the builder's lines.
fn warn_of_serial_loop(py: Python<'_>, notes: &Notes, error: &str) -> PyResult<()> {
    let lines: Vec<_> = notes.lines.iter().map(|line| (&line.code, line.number)).collect();
    imports(py).jit.bind(py).call_method1("warn_of_serial_loop", (error, lines)).map(drop)
}

impl Stop {
    fn fatal(self) -> Stop {
        if let Stop::Raised(exception) = self { Stop::Fatal(exception) } else { self }
    }

    fn exception(self, py: Python<'_>) -> PyErr {
        let (what, cure) = match self {
            Stop::Raised(exception) | Stop::Fatal(exception) => return exception,
            Stop::Refused(what, cure) => (what, cure),
            _ => ("this call cannot be compiled".into(), "make it outside the compiled function".into()),
        };
        let class = imports(py).errors.bind(py).getattr("CompileError");
        class.and_then(|class| class.call1((format!("{what}: {cure}"),))).map_or_else(|other| other, PyErr::from_value)
    }
}

impl From<PyErr> for Stop {
    fn from(exception: PyErr) -> Stop {
        Stop::Raised(exception)
    }
}

impl From<swath::Error> for Stop {
    fn from(error: swath::Error) -> Stop {
        let message = error.diagnostics().first().map_or_else(|| error.to_string(), |first| first.message().to_owned());
        Stop::Refused(format!("the compiler has failed here ({message})"), "please report this".into())
    }
}

fn refuse<T>(what: impl Into<String>, cure: &str) -> Result<T> {
    Err(Stop::Refused(what.into(), cure.into()))
}

/// For a mistake that the types alone show.
fn raise<E: PyTypeInfo, T>(message: impl Into<String>) -> Result<T> {
    Err(Stop::Raised(PyErr::new::<E, _>(message.into())))
}

fn derived(site: Site, part: u32) -> Site {
    // The small numbers are the origins of the arguments.
    rustc_hash::FxBuildHasher.hash_one((site, part)) >> 8 | 1 << 32
}

impl<'py> Compiler<'_, '_, 'py> {
    /// An attribute of `_jit`.
    fn helper(&self, name: &str) -> Result<Object<'py>> {
        Ok(imports(self.py).jit.bind(self.py).getattr(name)?)
    }

    fn numpy(&self, name: &str) -> Result<Object<'py>> {
        Ok(crate::array::numpy(self.py).getattr(name)?)
    }

    /// The site of a node of the function that is being run through.
    fn site(&self, id: u32) -> Site {
        derived(self.frame().site, id)
    }

    /// What is made from now on belongs to that node.
    fn enter(&mut self, id: u32) {
        self.s.site = (self.site(id), 0);
    }

    /// A site for an array, a list or a call that the present node makes.
    fn fresh_site(&mut self) -> Site {
        self.s.site.1 += 1;
        derived(self.s.site.0, self.s.site.1)
    }

    /// Gives `None` if what `build` builds always raises.
    fn recovering<T>(&mut self, build: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        match build(self) {
            Err(Stop::Raised(exception)) => {
                let template = Template::Constant(exception.into_value(self.py).into_any());
                self.raising(Exception::Made(template), |b| b.assert(false))?;
            }
            Err(Stop::Unreached) => {}
            built => return built.map(Some),
        }
        self.s.is_reached = false;
        Ok(None)
    }

    fn is_in_scope(&self, scope: u32) -> bool {
        scope == 0 || self.s.scopes.contains(&scope)
    }

    /// Builds the inside of a construct. What is found out there does not hold after it.
    fn scoped<T>(&mut self, build: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.s.opened += 1;
        self.s.scopes.push(self.s.opened);
        let facts = self.s.ints.facts.len();
        let built = build(self);
        let scope = self.s.scopes.pop();
        self.s.risky.retain(|lazy| Some(lazy.scope) != scope);
        self.s.ints.facts.truncate(facts);
        built
    }

    /// Builds an `if` of the compiler's own, whose sides `build` is told apart.
    fn either(&mut self, condition: Val, mut build: impl FnMut(&mut Self, bool) -> Result<()>) -> Result<()> {
        self.b.begin_if(condition)?;
        self.scoped(|this| build(this, true)).map_err(Stop::fatal)?;
        self.b.begin_else()?;
        self.scoped(|this| build(this, false)).map_err(Stop::fatal)?;
        Ok(self.b.end()?)
    }

    /// What is built from now on belongs to this line of the innermost function, unless that is one of Swath's own.
    fn at_line(&mut self, number: u32) {
        let frame = self.frame();
        if !frame.is_routine {
            let line = Line { code: frame.code.clone().unbind(), number, caller: frame.called_at };
            self.s.notes.lines.push(line);
            self.at(Some(self.s.notes.lines.len() - 1));
        }
    }

    fn at(&mut self, line: Option<usize>) {
        self.s.line = line;
        self.b.at("", line.map_or(0, |line| line as u32 + 1), 0);
    }

    fn remark(&mut self, text: impl Into<String>) {
        self.s.notes.remarks.extend(self.s.line.map(|line| (line, text.into())));
    }

    /// A trap in what `build` builds raises `exception`.
    fn raising<T>(&mut self, exception: Exception, build: impl FnOnce(&mut Builder) -> swath::Result<T>) -> Result<T> {
        self.s.notes.exceptions.push(exception);
        self.b.at("", self.s.line.map_or(0, |line| line as u32 + 1), self.s.notes.exceptions.len() as u32);
        let built = build(self.b);
        self.at(self.s.line);
        Ok(built?)
    }

    fn exception<E: PyTypeInfo>(&self, message: Option<&str>) -> Exception {
        Exception::Class(self.py.get_type::<E>().into_any().unbind(), message.map(str::to_owned))
    }

    /// Raises an `E` at run time, unless `holds`.
    fn check<E: PyTypeInfo>(&mut self, holds: Val, message: &str) -> Result<()> {
        self.raising(self.exception::<E>(Some(message)), |b| b.assert(holds))
    }

    fn check_not<E: PyTypeInfo>(&mut self, fails: Val, message: &str) -> Result<()> {
        let holds = self.b.not(fails)?;
        self.check::<E>(holds, message)
    }
}
