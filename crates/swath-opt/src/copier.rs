//! The walk that copies lowered IR through a folding builder. A pass hooks the instructions that it cares about.
//!
//! A pass does not change a function in place. It finds what it wants to rewrite, and has `rebuild` copy the function.
//! The copier asks the pass's `Hook` about each instruction, and keeps a map from old values to new ones. A *label* is
//! the instruction that stands for a loop, an `if` or a block.
//!
//! ```text
//! old:  v3 = mul v1, v2        the hook sets v3 to the new v1, and returns true
//!       v4 = add v3, v0        the hook returns false, so this is copied, with the new v1 for v3
//! ```

use crate::Outcome;
use crate::analysis::{has_loops, is_loop, is_open_for};
use smallvec::SmallVec;
use swath_ir::{Builder, Effect, ForLoop, Function, Hints, Op, Pos, Type, Value, Values, Variable, map_values};

#[derive(Clone)]
pub struct Copier<'a> {
    pub source: &'a Function,
    /// Stands for every source position, where the source is the standard library's.
    pub pos: Option<Pos>,
    /// What follows, in its region, the instruction that a hook has just been given.
    pub rest: &'a [Value],
    /// The new value or label for each old one. A region that is copied again overwrites its entries.
    map: Vec<Value>,
    /// Loops whose `continue` leaves a block, and that block.
    iterations: Vec<(Value, Value)>,
    /// The block that `return` leaves, when inlining.
    exit: Option<Value>,
}

/// The operands of a `for` in the code that is being built. `ForLoop` is the same view of a loop in the source.
#[derive(Clone)]
pub struct Operands {
    pub start: Value,
    pub end: Value,
    pub step: Value,
    /// The first value of each carried parameter.
    pub inits: Values,
}

impl Operands {
    /// The operands of the `for` loop `label`, with `new` giving the new value of each.
    pub fn of(source: &Function, label: Value, mut new: impl FnMut(Value) -> Value) -> Operands {
        let ForLoop { start, end, step, inits, .. } = source.for_loop(label);
        Operands {
            start: new(start),
            end: new(end),
            step: new(step),
            inits: inits.iter().map(|&init| new(init)).collect(),
        }
    }

    /// The range, as `Builder::begin_for` takes it.
    pub fn range(&self) -> [Value; 3] {
        [self.start, self.end, self.step]
    }

    /// The parameters of the first iteration: the counter, and then the carried values.
    pub fn first_params(&self) -> Values {
        [self.start].into_iter().chain(self.inits.iter().copied()).collect()
    }

    /// Builds the test that the loop has an iteration.
    pub fn runs(&self, b: &mut Builder) -> Value {
        b.binary(Op::LtU, self.start, self.end)
    }

    /// Builds `end - start`, or 0 for an empty range.
    pub fn span(&self, b: &mut Builder) -> Value {
        b.binary(Op::SubSatU, self.end, self.start)
    }

    /// Builds `if start < end { build() } else { inits }`, for code that must not run where the loop is empty.
    pub fn if_runs(&self, b: &mut Builder, build: impl FnOnce(&mut Builder) -> Outcome<Values>) -> Outcome<Values> {
        let runs = self.runs(b);
        match b.known(runs) {
            Some(true) => build(b),
            Some(false) => Ok(self.inits.clone()),
            None => {
                b.begin_if(runs);
                let results = build(b)?;
                b.begin_else(&results);
                Ok(b.end(&self.inits))
            }
        }
    }
}

pub trait Hook {
    /// Builds what stands for `value` and returns `true`, or returns `false` to have it copied.
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool>;

    /// The builder's variables that this hook sets inside a loop.
    fn assigned(&self, _source: &Function, _construct: Value) -> SmallVec<[Variable; 8]> {
        SmallVec::new()
    }
}

/// Copies everything.
pub struct Verbatim;

impl Hook for Verbatim {
    fn rewrite(&mut self, _: &mut Copier, _: &mut Builder, _: Value) -> Outcome<bool> {
        Ok(false)
    }
}

/// Copies loops as they were written, for a path that is seldom taken. No later pass reorders or vectorizes them.
pub struct AsWritten {
    /// Small sizes come here too, so the innermost loops are still tuned.
    pub is_for_small_sizes: bool,
}

impl AsWritten {
    pub fn copy(&mut self, copier: &mut Copier, b: &mut Builder, label: Value) -> Outcome<Values> {
        let source = copier.source;
        let fallback =
            self.is_for_small_sizes && is_open_for(source, label) && !has_loops(source, source.region(label, 0));
        copier.construct_with(b, label, Hints { tuned: !fallback, fallback, ..Hints::default() }, self)
    }
}

impl Hook for AsWritten {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool> {
        if !is_loop(copier.source, value) {
            return Ok(false);
        }
        let results = self.copy(copier, b, value)?;
        copier.set_all(copier.source.results(value), &results);
        Ok(true)
    }
}

/// Copies a whole function into `b`, and drops what has become dead.
pub fn rebuild(source: &Function, mut b: Builder, hook: &mut dyn Hook) -> Outcome<Function> {
    let mut copier = Copier::new(source);
    for &param in source.params() {
        copier.set(param, b.param(source.ty(param)));
    }
    copier.region(&mut b, source.body(), hook)?;
    let mut function = b.finish();
    function.sweep();
    Ok(function)
}

/// Copies the body of `callee` to the builder's place, and returns its results.
pub fn inline(callee: &Function, args: &[Value], b: &mut Builder) -> Outcome<Values> {
    let mut copier = Copier::new(callee);
    copier.set_all(callee.params(), args);
    copier.pos = callee.attributes.library.then_some(b.pos);
    copier.exit = Some(b.begin_block());
    copier.region(b, callee.body(), &mut Verbatim)?;
    Ok(b.end(&[]))
}

impl<'a> Copier<'a> {
    pub fn new(source: &'a Function) -> Copier<'a> {
        Copier {
            source,
            pos: None,
            rest: &[],
            map: vec![Value::NONE; source.value_count()],
            iterations: Vec::new(),
            exit: None,
        }
    }

    #[inline]
    pub fn get(&self, old: Value) -> Value {
        self.map[old.index()]
    }

    pub fn get_all(&self, old: &[Value]) -> Values {
        map_values(old, |&value| self.get(value))
    }

    /// The new operands of the `for` loop `label`.
    pub fn operands(&self, label: Value) -> Operands {
        Operands::of(self.source, label, |old| self.get(old))
    }

    #[inline]
    pub fn set(&mut self, old: Value, new: Value) {
        self.map[old.index()] = new;
    }

    pub fn set_all(&mut self, old: &[Value], new: &[Value]) {
        old.iter().zip(new).for_each(|(&old, &new)| self.set(old, new));
    }

    /// Gives the builder the position and flags of `value`.
    #[inline]
    pub fn locate(&self, b: &mut Builder, value: Value) {
        (b.pos, b.flags) = (self.pos.unwrap_or(self.source[value].pos), self.source[value].flags);
    }

    pub fn region(&mut self, b: &mut Builder, region: &'a [Value], hook: &mut dyn Hook) -> Outcome {
        for (place, &value) in region.iter().enumerate() {
            if !b.is_reachable() {
                break;
            }
            self.rest = &region[place + 1..];
            self.one(b, value, hook)?;
        }
        Ok(())
    }

    pub fn copy(&mut self, b: &mut Builder, value: Value, hook: &mut dyn Hook) -> Outcome {
        let (source, inst) = (self.source, &self.source[value]);
        let args = self.get_all(source.args(value));
        match inst.op {
            Op::Break => b.break_to(self.get(inst.label()), &args),
            Op::Continue => match self.iterations.iter().rfind(|(old, _)| *old == inst.label()) {
                Some(&(_, block)) => b.break_to(block, &args),
                None => b.continue_to(self.get(inst.label()), &args),
            },
            Op::Return => match self.exit {
                Some(block) => b.break_to(block, &args),
                None => b.ret(&args),
            },
            Op::Trap => b.trap_with(inst.cause(), &args),
            Op::Unreachable => {}
            Op::Invoke | Op::Lift => {
                let types: SmallVec<[Type; 4]> =
                    source.results(value).iter().map(|&result| source.ty(result)).collect();
                let call = if inst.op == Op::Invoke { Builder::invoke } else { Builder::lift };
                self.set_all(source.results(value), &call(b, inst.function(), &args, &types));
            }
            op if op.effect() == Effect::Nests => {
                let results = self.construct(b, value, hook)?;
                self.set_all(source.results(value), &results);
            }
            _ => self.set(value, emit_like(b, source, value, inst.ty, &args)),
        }
        Ok(())
    }

    /// Copies a loop, an `if` or a block, and returns its results.
    pub fn construct(&mut self, b: &mut Builder, label: Value, hook: &mut dyn Hook) -> Outcome<Values> {
        self.construct_with(b, label, self.source.node(label).hints, hook)
    }

    /// The same, with other hints.
    pub fn construct_with(
        &mut self,
        b: &mut Builder,
        label: Value,
        hints: Hints,
        hook: &mut dyn Hook,
    ) -> Outcome<Values> {
        let source = self.source;
        match source.op(label) {
            Op::For => self.for_loop_with(b, label, &self.operands(label), hints, hook),
            Op::Loop => {
                let (new, params) =
                    b.begin_loop(&self.get_all(source.args(label)), &hook.assigned(source, label), hints);
                self.set(label, new);
                self.set_all(source.loop_params(label), &params);
                self.last_region(b, label, 0, hook)
            }
            Op::If => {
                let condition = self.get(source.arg(label, 0));
                if let Some(holds) = b.known(condition) {
                    self.set(label, b.begin_block());
                    return self.last_region(b, label, usize::from(!holds), hook);
                }
                self.set(label, b.begin_if_hinted(condition, hints));
                self.region(b, source.region(label, 0), hook)?;
                b.begin_else(&[]);
                self.last_region(b, label, 1, hook)
            }
            _ => {
                self.set(label, b.begin_block());
                self.last_region(b, label, 0, hook)
            }
        }
    }

    /// Copies the `for` loop `label` with other operands, and returns its results.
    pub fn for_loop(
        &mut self,
        b: &mut Builder,
        label: Value,
        operands: &Operands,
        hook: &mut dyn Hook,
    ) -> Outcome<Values> {
        self.for_loop_with(b, label, operands, self.source.node(label).hints, hook)
    }

    /// The same, with other hints too.
    pub fn for_loop_with(
        &mut self,
        b: &mut Builder,
        label: Value,
        operands: &Operands,
        hints: Hints,
        hook: &mut dyn Hook,
    ) -> Outcome<Values> {
        if b.is_empty_range(operands.start, operands.end) {
            return Ok(operands.inits.clone());
        }
        let (new, params) = b.begin_for(operands.range(), &operands.inits, &hook.assigned(self.source, label), hints);
        self.set(label, new);
        self.set_all(self.source.loop_params(label), &params);
        self.last_region(b, label, 0, hook)
    }

    /// Copies a region of the construct `label` into the one that is open, and closes that.
    fn last_region(&mut self, b: &mut Builder, label: Value, side: usize, hook: &mut dyn Hook) -> Outcome<Values> {
        self.region(b, self.source.region(label, side), hook)?;
        self.locate(b, label);
        Ok(b.end(&[]))
    }

    /// Copies some instructions from the body of a loop that carries nothing. A `continue` leaves them.
    pub fn part_of_iteration<'v>(
        &mut self,
        b: &mut Builder,
        label: Value,
        values: impl Iterator<Item = &'v Value>,
        hook: &mut dyn Hook,
    ) -> Outcome {
        self.iterations.push((label, b.begin_block()));
        for &value in values {
            self.one(b, value, hook)?;
        }
        self.iterations.pop();
        b.end(&[]);
        Ok(())
    }

    /// Copies one instruction, or has the hook rewrite it.
    #[inline]
    pub fn one(&mut self, b: &mut Builder, value: Value, hook: &mut dyn Hook) -> Outcome {
        self.locate(b, value);
        if b.is_reachable() && !hook.rewrite(self, b, value)? {
            self.copy(b, value, hook)?;
        }
        Ok(())
    }

    /// Copies the body of a loop once, with these parameters, and returns the next carried values. A `break` of the
    /// loop goes to the construct that its label is set to.
    pub fn iteration(
        &mut self,
        b: &mut Builder,
        label: Value,
        params: &[Value],
        hook: &mut dyn Hook,
    ) -> Outcome<Values> {
        self.set_all(self.source.loop_params(label), params);
        self.iterations.push((label, b.begin_block()));
        self.region(b, self.source.region(label, 0), hook)?;
        self.iterations.pop();
        Ok(b.end(&[]))
    }
}

/// Builds the operation of `value`, with its immediate, on other operands.
pub fn emit_like(b: &mut Builder, source: &Function, value: Value, ty: Type, args: &[Value]) -> Value {
    let inst = &source[value];
    let imm =
        if matches!(inst.op, Op::Lanes | Op::Shuffle) { b.intern_lanes(source.lane_list(value)) } else { inst.imm };
    b.emit(inst.op, ty, args, imm)
}
