//! Turns input IR into lowered IR: substitutes, specializes, inlines, and spells out every check.
//!
//! ```text
//! fn apply(xs: &[i32], i: usize, f: fn(i32) -> i32) -> i32 { f(xs[i]) }
//!
//! apply(xs, i, |x| x + 1)      check(i < len); read(pointer, i) + 1
//! ```
//!
//! A callee is first compiled for its function values, its constant arguments and the target's features, and only that
//! folded body is measured. Judging the unfolded size, as HotSpot and .NET do, is what makes a template or a feature
//! test fall off a cliff. A body that is too large to inline is called in its specialized form, so nothing is lost but
//! the call. Specializing on constants has a budget; on function values it never stops short.

mod access;
mod calls;
mod inlining;
mod items;
mod likely;
mod rows;
mod walk;

use crate::{Context, MAX_INSTRUCTIONS, Outcome, too_many_instructions};
use items::{Key, Part, Setting};
use rustc_hash::FxHashMap;
use swath_ir::{Binding, Error, Flags, FuncId, Function, Module, Pos, Room, Type};

const MAX_INSTANTIATION_DEPTH: usize = 128;
const MAX_CALL_DEPTH: usize = 10_000;

pub fn run(module: &mut Module, context: &mut Context) -> Outcome {
    let (entry, input) = (context.entry, context.input);
    let mut parts = Vec::new();
    for (&binding, ty) in context.bindings.iter().zip(input[entry].param_types()) {
        let (pointer, usize) = (Part::Passed(Type::pointer(ty.elem(), ty.is_mutable())), input[entry].usize);
        match binding {
            Binding::Passed if ty == Type::FUNC => {
                return Err(Error::new(input[entry].pos, "a function parameter must be bound"));
            }
            Binding::Passed => parts.extend(items::unknown_parts(ty, usize)),
            Binding::Likely(_) | Binding::Stride => parts.push(Part::Stride),
            Binding::Constant(lane) => parts.push(Part::Constant(ty, lane)),
            Binding::Length(count) => parts.extend([Part::Slice, pointer, Part::Constant(usize, count)]),
            Binding::Table(table) => {
                parts.extend([Part::Slice, Part::Table(table), Part::Constant(usize, input[table].count())])
            }
            Binding::Function(function, flags) => {
                parts.push(Part::Closure { function, flags, original: false, captures: 0 })
            }
        }
    }
    let facts = vec![inlining::Facts::default(); input.functions.len()];
    // NEON has no masked access, but inactive lanes may be read and written back, unless they are another thread's.
    // So may be the gaps of a view.
    let blends = context.target.arch.is_arm()
        && !parts.contains(&Part::Stride)
        && !input.functions.iter().any(crate::analysis::has_parallel_loop);
    let mut specializer = Specializer {
        blends,
        input,
        context,
        versions: Vec::new(),
        known: FxHashMap::default(),
        stack: Vec::new(),
        facts,
        work: 0,
        setting: Setting::default(),
    };
    let pos = input[entry].pos;
    let function = specializer.substitute(entry, Flags::NONE, pos)?;
    specializer.build_version(Key { function, flags: Flags::NONE, parts, setting: Setting::default() }, pos)?;

    module.functions = specializer.versions.into_iter().filter_map(|version| version.body).collect();
    module.functions[0].attributes.flush_denormals = input[entry].attributes.flush_denormals;
    let size: usize = Room::to_walk(&module.functions).run(|| {
        module.drop_unreached();
        module.functions.iter().map(|function| function.size(function.body())).sum()
    })?;
    if size > MAX_INSTRUCTIONS { Err(too_many_instructions(pos)) } else { Ok(()) }
}

/// What a version of `function` returns.
fn result_parts(function: &Function) -> Vec<Part> {
    function.result_types.iter().flat_map(|&ty| items::unknown_parts(ty, function.usize)).collect()
}

struct Specializer<'a, 'c> {
    input: &'a Module,
    context: &'c mut Context<'a>,
    /// The lowered functions. The first is the entry, which has the host's calling convention and is never called.
    versions: Vec<Version>,
    known: FxHashMap<Key, FuncId>,
    /// The calls that lead to the code being built.
    stack: Vec<Active>,
    /// For each input function.
    facts: Vec<inlining::Facts>,
    /// How many instructions have been walked.
    work: usize,
    blends: bool,
    /// Of the code being built.
    setting: Setting,
}

struct Version {
    /// `None` while it is being built.
    body: Option<Function>,
    size: usize,
    is_recursive: bool,
}

struct Active {
    function: FuncId,
    /// What it is being specialized for; `None` where it is inlined as it stands.
    parts: Option<Vec<Part>>,
    called_at: Pos,
}

impl Specializer<'_, '_> {
    /// The lowered function for `key`, which is built on first use.
    fn version(&mut self, key: Key, pos: Pos) -> Outcome<FuncId> {
        if let Some(&id) = self.known.get(&key) {
            let version = &mut self.versions[id.0 as usize];
            version.is_recursive |= version.body.is_none();
            return Ok(id);
        }
        self.known.insert(key.clone(), FuncId(self.versions.len() as u32));
        self.facts[key.function.0 as usize].versions += 1;
        self.build_version(key, pos)
    }

    fn build_version(&mut self, key: Key, pos: Pos) -> Outcome<FuncId> {
        let (input, index) = (self.input, self.versions.len());
        let source = &input[key.function];
        self.versions.push(Version { body: None, size: 0, is_recursive: false });
        let mut b = self.context.builder(source, &input.tables);
        let params = items::assemble(&mut b, input, &key.parts, &mut |b, ty| b.param(ty));
        b.set_extents(items::extents(&key.parts));
        if source.result_types.iter().any(|ty| ty.is_slice()) {
            b.set_result_types(items::passed_types(&result_parts(source)).collect());
        }
        if !source.attributes.external {
            self.enter(key.function, Some(key.parts), pos)?;
            let outer = std::mem::replace(&mut self.setting, key.setting);
            Room::to_walk([source]).run(|| match index {
                0 => self.build_entry(&mut b, source, params, pos),
                _ => walk::Walk::new(source, key.flags, 1, pos).run(self, &mut b, params),
            })??;
            self.setting = outer;
            self.leave();
        }
        let version = &mut self.versions[index];
        Room::to_walk([b.func()]).run(|| {
            let mut body = b.finish();
            body.sweep();
            (version.size, version.body) = (body.size(body.body()), Some(body));
        })?;
        Ok(FuncId(index as u32))
    }

    fn enter(&mut self, function: FuncId, parts: Option<Vec<Part>>, called_at: Pos) -> Outcome {
        let facts = &mut self.facts[function.0 as usize];
        facts.active += 1;
        self.work += self.input[function].value_count();
        self.stack.push(Active { function, parts, called_at });
        if facts.active as usize > MAX_INSTANTIATION_DEPTH {
            let name = &self.input[function].name;
            let message = format!(
                "`{name}` is specialized for new function values more than {MAX_INSTANTIATION_DEPTH} levels deep, which is the limit"
            );
            return Err(Error::new(called_at, message).help("pass the same function value on in a recursive call"));
        }
        if self.stack.len() > MAX_CALL_DEPTH {
            return Err(Error::new(
                called_at,
                format!("calls are nested more than {MAX_CALL_DEPTH} deep, which is the limit"),
            ));
        }
        self.spend(0, called_at)
    }

    fn leave(&mut self) {
        if let Some(active) = self.stack.pop() {
            self.facts[active.function.0 as usize].active -= 1;
        }
    }

    /// Counts work, so that exponential inlining is refused before it has used much time or memory.
    fn spend(&mut self, instructions: usize, pos: Pos) -> Outcome {
        self.work += instructions;
        if self.work > 4 * MAX_INSTRUCTIONS { Err(too_many_instructions(pos)) } else { Ok(()) }
    }
}
