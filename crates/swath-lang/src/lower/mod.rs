//! From checked trees to input IR, through the plain builder: nothing is folded here.
//!
//! Naming a function puts its instance on a list, and each is checked and lowered in turn. So only what the entry
//! reaches is looked at, and the depth of calls takes no stack.

mod aggregate;
mod builtin;
mod call;
mod control;
mod entry;
mod expression;
mod function;
mod half;
mod layout;
mod messages;
mod ndarray;
mod overlap;
mod place;
mod record;
mod recursion;
mod sequence;
mod stored;
mod vector;
mod wide;

pub(crate) use entry::{unbindable, unbound, usage};
pub(crate) use layout::leaves;
pub(crate) use stored::{Entry, Generic, Intrinsic, Whole, library_name, own_names};

use crate::Extern;
use crate::builtin::Builtin;
use crate::check::{Checker, Instance};
use crate::diagnostic::{Mistake, Result, mistake};
use crate::session::Session;
use crate::source::Span;
use crate::substitute::{self, Original};
use crate::syntax::ast::ItemKind;
use crate::tree::{Local, Node};
use crate::types::{Ty, Types};
use function::Frame;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use swath_ir::{Builder, FuncId, Function, Module, Pos, Substitute, Table, TableId};

const MAX_INSTANTIATION_DEPTH: u32 = 128;

pub(crate) struct Lowerer<'s, 'a> {
    session: &'s mut Session<'a>,
    module: Module,
    instances: FxHashMap<Instance<'a>, FuncId>,
    /// The functions that stand for built-ins.
    stand_ins: FxHashMap<(Builtin, Ty), FuncId>,
    tables: FxHashMap<*const u8, TableId>,
    externs: Vec<Extern>,
    jobs: Vec<Job<'a>>,
    /// How many of `jobs` have been started.
    started: usize,
    /// The jobs that have failed.
    failures: Vec<(FuncId, Box<Mistake>)>,
    calls: Vec<recursion::Edge>,
    /// The first offsets of the library files whose substitutes have been read.
    library_files: Vec<u32>,

    /// The function that is being built; between functions, one that stays empty.
    b: Box<Builder<'static>>,
    frame: Frame,
    /// What that function, or the one around that closure, is made from.
    source: function::Source<'a>,
}

struct Job<'a> {
    instance: Instance<'a>,
    id: FuncId,
    /// The job that first named it, and where.
    parent: Option<usize>,
    used: Span,
    /// How many generic instances lead to it without a break.
    depth: u32,
}

/// Why an expression gave no value.
enum Stop {
    /// Control never comes out of it, so what follows is not lowered.
    Diverged,
    Error(Box<Mistake>),
}

impl From<Box<Mistake>> for Stop {
    fn from(error: Box<Mistake>) -> Stop {
        Stop::Error(error)
    }
}

type Flow<T> = std::result::Result<T, Stop>;

/// The mistakes in every item that has no generics, one for each function at most.
pub(crate) fn check_all(session: &mut Session<'_>) -> Vec<Mistake> {
    let (program, mut errors) = (session.program, Vec::new());
    let mut lowerer = Lowerer::new(session);
    'items: for def in program.defs().filter(|def| def.item.generics.is_empty()) {
        let (instance, span) = (Instance::plain(def), def.item.name);
        lowerer.session.restart_counts();
        errors.extend(match def.item.kind {
            ItemKind::Function(_) => lowerer.instance(instance, span).err(),
            ItemKind::Const(..) => lowerer.session.constant(def).err(),
            ItemKind::Struct { .. } | ItemKind::Alias(_) => {
                let mut checker = Checker::new(lowerer.session, instance.clone());
                checker.item_type(def, &[], &instance, span).and_then(|_| checker.finish()).err()
            }
            _ => None,
        });
        while let Err(error) = lowerer.run_jobs() {
            errors.push(error);
            if lowerer.session.is_full() {
                break 'items;
            }
        }
    }
    errors.extend(lowerer.refuse_inline_cycles().err());
    errors.into_iter().map(|error| *error).collect()
}

impl<'s, 'a> Lowerer<'s, 'a> {
    pub fn new(session: &'s mut Session<'a>) -> Lowerer<'s, 'a> {
        Lowerer {
            b: Box::new(Builder::plain(blank(session, Arc::default(), Pos::NONE))),
            session,
            module: Module::default(),
            instances: FxHashMap::default(),
            stand_ins: FxHashMap::default(),
            tables: FxHashMap::default(),
            externs: Vec::new(),
            jobs: Vec::new(),
            started: 0,
            failures: Vec::new(),
            calls: Vec::new(),
            library_files: Vec::new(),
            frame: Frame::default(),
            source: function::Source::default(),
        }
    }

    /// A function without parameters that computes `node`.
    pub fn constant(mut self, node: &Node<'a>, locals: &[Local<'a>]) -> Result<(Module, FuncId)> {
        self.source = function::Source::new(locals.to_vec());
        let ty = self.session.types.function(&[], node.ty);
        let function = self.build("constant".into(), node.span, |lowerer| lowerer.body(&[], ty, node))?;
        let id = self.module.add_function(function);
        self.finish()?;
        match self.externs.first() {
            Some(external) if external.name == swath_ir::PRINT => {
                Err(mistake(node.span, "a constant cannot call `dbg!`"))
            }
            Some(external) => {
                Err(mistake(node.span, format!("a constant cannot call the `extern fn` `{}`", external.name)))
            }
            None => Ok((self.into_parts().0, id)),
        }
    }

    /// One instance of the library and what it reaches, with its own math left unlinked.
    pub fn library_function(mut self, instance: Instance<'a>) -> Result<(Module, FuncId)> {
        let id = self.instance(instance, Span::NONE)?;
        self.run_jobs().map(|()| (self.into_parts().0, id))
    }

    fn into_parts(self) -> (Module, Vec<Extern>) {
        self.b.discard();
        (self.module, self.externs)
    }

    fn finish(&mut self) -> Result<()> {
        self.run_jobs()?;
        self.refuse_inline_cycles()?;
        crate::math::link(&mut self.module);
        Ok(())
    }

    fn run_jobs(&mut self) -> Result<()> {
        while let Some(Job { instance, id, .. }) = self.jobs.get(self.started) {
            let (instance, id, index) = (instance.clone(), *id, self.started);
            self.started += 1;
            let lowered = self.lower_instance(&instance, id, index);
            self.source = function::Source::default();
            self.module.functions[id.0 as usize] = lowered.map_err(|mut error| {
                for index in std::iter::successors(Some(index), |&index| self.jobs[index].parent) {
                    let Job { instance, used, .. } = &self.jobs[index];
                    if instance.arguments.is_empty() && !instance.def.unit.is_library {
                        break;
                    }
                    error = self.session.blame(error, instance, *used);
                }
                self.failures.push((id, error.clone()));
                error
            })?;
        }
        Ok(())
    }

    /// The function that `instance` will be, once its turn has come.
    fn instance(&mut self, mut instance: Instance<'a>, used: Span) -> Result<FuncId> {
        instance.arguments.iter_mut().for_each(|argument| *argument = self.session.types.resolve(*argument));
        if let Some(&known) = self.instances.get(&instance) {
            return Ok(known);
        }
        let parent = self.source.job;
        let depth = if instance.arguments.is_empty() { 0 } else { 1 + parent.map_or(0, |job| self.jobs[job].depth) };
        if depth > MAX_INSTANTIATION_DEPTH {
            let name = instance.def.name();
            let message = format!("`{name}` is instantiated too deep: the limit is {MAX_INSTANTIATION_DEPTH} levels");
            return Err(mistake(used, message).help("end the recursion with a condition on its generics"));
        }
        // Even a function that waits its turn takes time and memory.
        self.session.instructions += 8;
        let id = self.module.add_function(blank(self.session, Arc::default(), Pos::NONE));
        self.instances.insert(instance.clone(), id);
        self.jobs.push(Job { instance, id, parent, used, depth });
        Ok(id)
    }

    /// Declares the substitutes that fit `id`, which is `original` with the type `ty` and the generic `arguments`.
    fn add_substitutes(&mut self, original: Original<'a>, id: FuncId, ty: Ty, arguments: &[Ty]) -> Result<()> {
        if let Original::Function(def) = original
            && def.unit.is_library
            && !self.library_files.contains(&def.unit.file.start)
        {
            self.library_files.push(def.unit.file.start);
            if !self.session.substitutes.iter().any(|rule| std::ptr::eq(rule.replacement.unit, def.unit)) {
                let mut rules = Vec::new();
                substitute::declared_in(self.session.program, def.unit, &mut rules)?;
                // Those for built-ins are in force from the start, or not at all.
                rules.retain(|rule| matches!(rule.original, Original::Function(_)));
                self.session.substitutes.append(&mut rules);
            }
        }
        for index in 0..self.session.substitutes.len() {
            let rule = self.session.substitutes[index];
            if rule.original == original
                && let Some(instance) = self.session.instance_of_type(rule.replacement, ty, arguments)
            {
                let library = rule.replacement.unit.is_library;
                let (replacement, pos) =
                    (self.instance(instance, rule.span)?, if library { Pos::NONE } else { rule.span.pos() });
                self.module.substitutes.push(Substitute { original: id, replacement, when: rule.when, library, pos });
            }
        }
        Ok(())
    }

    fn table(&mut self, table: &Table) -> swath_ir::Value {
        let module = &mut self.module;
        let id = *self.tables.entry(table.bytes.as_ptr()).or_insert_with(|| module.add_table(table.clone()));
        // Empty tables of different elements may share an address.
        let id = if module[id].elem == table.elem { id } else { module.add_table(table.clone()) };
        self.b.emit(swath_ir::Op::Table, swath_ir::Type::slice(table.elem, false), &[], id.0.into())
    }

    #[inline]
    fn types(&self) -> &Types<'a> {
        &self.session.types
    }

    /// Gives the next instructions this place. Those of the library have none.
    #[inline]
    fn at(&mut self, span: Span) {
        self.b.pos = if self.source.is_library { Pos::NONE } else { span.pos() };
    }
}

fn blank(session: &Session<'_>, name: Arc<str>, pos: Pos) -> Function {
    Function::new(name, pos, crate::Scalar::Usize.elem(session.shape))
}
