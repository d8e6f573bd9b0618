//! Turns `allocate` into calls of the runtime, and frees what is no longer viewed.
//!
//! ```text
//! let mut a = Array::zeros(n);             let mut a = allocate(n); let start = mark();
//! for _ in 0..steps {                      for _ in 0..steps {
//!     let scratch = Array::zeros(n);           let scratch = allocate(n);
//!     a = next(&a, &scratch);                  a = next(&a, &scratch); keep(a); release(start);
//! }                                        }
//! ```
//!
//! All that a loop has allocated, and that a later iteration can reach, is viewed by what `continue` passes. So `release`
//! frees the rest, and memory stays flat with no count of references. A function does the same where it returns. What the
//! entry leaves, or a trap, the runtime frees.
//!
//! It comes last, because an `allocate` is known to overlap nothing, and the result of a call is not.

use crate::copier::{self, Copier, Hook};
use crate::{Context, Outcome};
use rustc_hash::FxHashMap;
use swath_ir::{Builder, FuncId, Function, Module, Op, Pos, Root, TrapKind, Type, Value};

pub fn run(module: &mut Module, context: &mut Context) -> Outcome {
    if !module.uses(Op::Allocate) {
        return Ok(());
    }
    let allocating = find_allocating(&module.functions);
    if !allocating.contains(&true) {
        return Ok(());
    }
    let runtime = Runtime::declare(module);
    for index in (0..allocating.len()).filter(|&index| allocating[index]) {
        let source = &module.functions[index];
        // The parts of a parallel loop free their own.
        if !source.attributes.launches {
            let mut hook =
                Freer { runtime, allocating: &allocating, marks: FxHashMap::default(), is_entry: index == 0 };
            module.functions[index] = copier::rebuild(source, context.builder(source, &module.tables), &mut hook)?;
        }
    }
    module.drop_unreached();
    Ok(())
}

/// For each function: whether it, or one that it calls, allocates.
fn find_allocating(functions: &[Function]) -> Vec<bool> {
    let (mut callers, mut allocating) = (vec![Vec::new(); functions.len()], vec![false; functions.len()]);
    for (index, function) in functions.iter().enumerate() {
        function.direct_calls().iter().for_each(|&call| callers[function[call].function().0 as usize].push(index));
    }
    let allocates = |function: &Function| function.contains(function.body(), &mut |it| function.op(it) == Op::Allocate);
    let mut reached: Vec<usize> = (0..functions.len()).filter(|&index| allocates(&functions[index])).collect();
    while let Some(index) = reached.pop() {
        if !std::mem::replace(&mut allocating[index], true) {
            reached.extend(&callers[index]);
        }
    }
    allocating
}

/// The functions of the runtime, which links them by name.
#[derive(Clone, Copy)]
struct Runtime {
    allocate: FuncId,
    mark: FuncId,
    keep: FuncId,
    release: FuncId,
}

impl Runtime {
    fn declare(module: &mut Module) -> Runtime {
        let usize = module.functions[0].usize;
        let mut declare = |name: &str, params: &[Type], results: &[Type]| {
            let mut function = Function::new(name.into(), Pos::NONE, usize.elem());
            (function.attributes.external, function.result_types) = (true, results.to_vec());
            let mut b = Builder::plain(function);
            params.iter().for_each(|&ty| _ = b.param(ty));
            module.add_function(b.finish())
        };
        let address = Type::pointer(swath_ir::Elem::I8, true);
        Runtime {
            allocate: declare("swath.allocate", &[usize], &[usize]),
            mark: declare("swath.mark", &[], &[usize]),
            keep: declare("swath.keep", &[address], &[]),
            release: declare("swath.release", &[usize], &[]),
        }
    }
}

struct Freer<'a> {
    runtime: Runtime,
    allocating: &'a [bool],
    /// The new mark of each loop that allocates, and with `Value::NONE` that of the function.
    marks: FxHashMap<Value, Value>,
    is_entry: bool,
}

impl Hook for Freer<'_> {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool> {
        let (source, runtime) = (copier.source, self.runtime);
        if !self.is_entry && value == source.body()[0] {
            self.mark(b, Value::NONE);
        }
        match source.op(value) {
            Op::Allocate => {
                let ty = source.ty(value);
                let bytes = b.binary_imm(Op::Mul, copier.get(source.arg(value, 0)), ty.elem().bytes().into());
                let address = b.invoke(runtime.allocate, &[bytes], &[source.usize])[0];
                let is_there = b.binary_imm(Op::Ne, address, 0);
                b.check(is_there, TrapKind::OutOfMemory);
                copier.set(value, b.emit(Op::AtAddress, ty, &[address], 0));
                return Ok(true);
            }
            Op::For | Op::Loop if source.contains(&[value], &mut |inner| self.allocates(source, inner)) => {
                self.mark(b, value)
            }
            op @ (Op::Continue | Op::Return) => {
                let label = if op == Op::Return { Value::NONE } else { source[value].label() };
                let Some(&mark) = self.marks.get(&label) else { return Ok(false) };
                for &pointer in source.args(value).iter().filter(|&&arg| source.ty(arg).is_pointer()) {
                    if source.root(pointer) != Root::Constant {
                        b.invoke(runtime.keep, &[copier.get(source.base(pointer))], &[]);
                    }
                }
                b.invoke(runtime.release, &[mark], &[]);
            }
            _ => {}
        }
        Ok(false)
    }
}

impl Freer<'_> {
    fn mark(&mut self, b: &mut Builder, label: Value) {
        let usize = b.func().usize;
        self.marks.insert(label, b.invoke(self.runtime.mark, &[], &[usize])[0]);
    }

    fn allocates(&self, source: &Function, value: Value) -> bool {
        match source.op(value) {
            Op::Invoke => self.allocating[source[value].function().0 as usize],
            op => op == Op::Allocate,
        }
    }
}
