//! Inlines and folds the helpers of a math function.
//!
//! A body is written as dozens of tiny calls, and inlining them anew would be most of the time that a kernel takes to
//! compile. The flat body still serves every target: it asks for FMA once, and has a version for each answer.

use swath_ir::{Builder, Folding, FuncId, Function, Module, Op, Type, Value, Values};
use swath_target::Feature;

/// A module whose only function does what `body` does.
pub(super) fn flatten(library: &Module, body: FuncId) -> Module {
    let source = &library[body];
    let mut b = Builder::folding(source.outline(), Folding::default());
    let params: Values = source.param_types().map(|ty| b.param(ty)).collect();
    // The library says "fma" for any fused instruction, which ARM and OpenCL have under no name of its own.
    let [on_x86, on_arm, on_device] =
        [Feature::Fma, Feature::Neon, Feature::Opencl].map(|it| b.emit(Op::HasFeature, Type::BOOL, &[], it as u64));
    let on_cpu = b.binary(Op::Or, on_x86, on_arm);
    let has_fma = b.binary(Op::Or, on_cpu, on_device);
    b.begin_if(has_fma);
    let fused = inline(library, source, &params, true, &mut b);
    b.begin_else(&fused);
    let unfused = inline(library, source, &params, false, &mut b);
    let results = b.end(&unfused);
    b.ret(&results);
    let mut flat = b.finish();
    flat.sweep();
    Module { functions: vec![flat], tables: library.tables.clone(), ..Module::default() }
}

fn inline(library: &Module, source: &Function, args: &[Value], has_fma: bool, b: &mut Builder) -> Values {
    let map = vec![Value::NONE; source.value_count()];
    let mut walk = Walk { library, source, has_fma, exit: b.begin_block(), map };
    walk.set_all(source.params(), args);
    walk.region(source.body(), b);
    b.end(&[])
}

struct Walk<'a> {
    library: &'a Module,
    source: &'a Function,
    has_fma: bool,
    /// The block that `return` leaves.
    exit: Value,
    /// The new value or label for each old one.
    map: Vec<Value>,
}

impl Walk<'_> {
    fn region(&mut self, region: &[Value], b: &mut Builder) {
        for &value in region {
            if b.is_reachable() {
                self.instruction(value, b);
            }
        }
    }

    fn instruction(&mut self, value: Value, b: &mut Builder) {
        let (source, inst) = (self.source, &self.source[value]);
        let args: Values = source.args(value).iter().map(|arg| self.map[arg.index()]).collect();
        (b.pos, b.flags) = (inst.pos, inst.flags);
        match inst.op {
            // The library calls functions only by name, so a call finds its callee at the `closure`.
            Op::Closure | Op::Unreachable => {}
            Op::Call => {
                let callee = &self.library[source[source.args(value)[0]].function()];
                self.set_all(source.results(value), &inline(self.library, callee, &args[1..], self.has_fma, b));
            }
            Op::HasFeature if inst.imm == Feature::Fma as u64 => self.map[value.index()] = b.bool(self.has_fma),
            Op::Block | Op::If | Op::Loop | Op::For => self.construct(value, &args, b),
            Op::Break => b.break_to(self.map[inst.label().index()], &args),
            Op::Continue => b.continue_to(self.map[inst.label().index()], &args),
            Op::Return => b.break_to(self.exit, &args),
            Op::Trap => b.trap_with(inst.cause(), &args),
            op => self.map[value.index()] = b.emit(op, inst.ty, &args, inst.imm),
        }
    }

    fn construct(&mut self, label: Value, args: &[Value], b: &mut Builder) {
        let (source, op, hints) = (self.source, self.source.op(label), self.source.node(label).hints);
        let decided = if op == Op::If { b.known(args[0]) } else { None };
        let (new, params) = match op {
            Op::If if decided.is_none() => (b.begin_if_hinted(args[0], hints), Values::new()),
            Op::For => b.begin_for([args[0], args[1], args[2]], &args[3..], &[], hints),
            Op::Loop => b.begin_loop(args, &[], hints),
            _ => (b.begin_block(), Values::new()),
        };
        self.map[label.index()] = new;
        self.set_all(source.loop_params(label), &params);
        self.region(source.region(label, usize::from(decided == Some(false))), b);
        if op == Op::If && decided.is_none() {
            b.begin_else(&[]);
            self.region(source.region(label, 1), b);
        }
        self.set_all(source.results(label), &b.end(&[]));
    }

    fn set_all(&mut self, old: &[Value], new: &[Value]) {
        old.iter().zip(new).for_each(|(old, &new)| self.map[old.index()] = new);
    }
}
