//! Walks the body of one input function into the builder.

use super::items::{self, Closure, Item, Items, Part, Slice, Split};
use super::{Specializer, access, rows};
use crate::Outcome;
use crate::copier::emit_like;
use swath_ir::{
    Builder, Effect, Error, Flags, Function, Hints, Inst, MathFn, MathKey, Op, Pos, TrapKind, Type, Value, Values,
};
use swath_target::{Arch, Feature};

/// Whatever follows captures recurses, within the stack's reserve.
const MAX_CAPTURE_DEPTH: u32 = 256;

pub struct Walk<'a> {
    source: &'a Function,
    /// What its instructions gain.
    flags: Flags,
    /// Above 1, a straight-line function of scalars is applied to this many lanes.
    lanes: u32,
    /// The call's position, for code that has none that the user knows.
    pos: Option<Pos>,
    items: Vec<Item>,
    open: Vec<Open>,
}

/// An open construct, or with the label `NONE` the block that an inlined function returns from.
struct Open {
    label: Value,
    new: Value,
    /// How its results and its parameters are put together, where they are not all lanes.
    results: Option<Vec<Part>>,
    params: Option<Vec<Part>>,
}

impl<'a> Walk<'a> {
    pub fn new(source: &'a Function, flags: Flags, lanes: u32, called_at: Pos) -> Walk<'a> {
        let pos = (source.attributes.builtin || source.attributes.library).then_some(called_at);
        Walk {
            source,
            flags,
            lanes,
            pos,
            items: vec![Item::Lanes(Value::NONE); source.value_count()],
            open: Vec::new(),
        }
    }

    /// Builds the function's own body.
    pub fn run(mut self, specializer: &mut Specializer, b: &mut Builder, params: Items) -> Outcome {
        self.set_all(self.source.params(), params);
        self.region(specializer, b, self.source.body())
    }

    /// Builds the body in its caller, and returns the results.
    pub fn inline(mut self, specializer: &mut Specializer, b: &mut Builder, params: Items) -> Outcome<Items> {
        self.set_all(self.source.params(), params);
        self.open.push(Open { label: Value::NONE, new: b.begin_block(), results: None, params: None });
        self.region(specializer, b, self.source.body())?;
        Ok(self.close(specializer, b))
    }

    fn set_all(&mut self, values: &[Value], items: Items) {
        values.iter().zip(items).for_each(|(value, item)| self.items[value.index()] = item);
    }

    fn lanes(&self, value: Value) -> Value {
        match self.items[value.index()] {
            Item::Lanes(new) => new,
            _ => unreachable!("the verifier has checked the operand's type"),
        }
    }

    fn slice(&self, value: Value) -> Slice {
        match self.items[value.index()] {
            Item::Slice(slice) => slice,
            _ => unreachable!("the verifier has checked the operand's type"),
        }
    }

    fn function(&self, value: Value) -> &Closure {
        match &self.items[value.index()] {
            Item::Function(closure) => closure,
            _ => unreachable!("the verifier has checked the operand's type"),
        }
    }

    fn all_lanes(&self, values: &[Value]) -> Values {
        swath_ir::map_values(values, |&value| self.lanes(value))
    }

    fn all_items(&self, values: &[Value]) -> Items {
        values.iter().map(|value| self.items[value.index()].clone()).collect()
    }

    fn locate(&self, b: &mut Builder, value: Value) {
        (b.pos, b.flags) = (self.pos.unwrap_or(self.source[value].pos), self.source[value].flags | self.flags);
    }

    fn region(&mut self, specializer: &mut Specializer, b: &mut Builder, region: &[Value]) -> Outcome {
        for &value in region {
            if !b.is_reachable() {
                break;
            }
            self.locate(b, value);
            match self.source.op(value).effect() {
                Effect::Nests => self.construct(specializer, b, value)?,
                Effect::Ends => self.jump(specializer, b, value)?,
                _ => self.instruction(specializer, b, value)?,
            }
        }
        Ok(())
    }

    fn instruction(&mut self, specializer: &mut Specializer, b: &mut Builder, value: Value) -> Outcome {
        let (source, input) = (self.source, specializer.input);
        let (inst, args) = (&source[value], source.args(value));
        let ty = if self.lanes > 1 { inst.ty.with_lanes(self.lanes) } else { inst.ty };
        let lanes = match inst.op {
            Op::HasFeature => b.constant(ty, specializer.context.target.has(Feature::ALL[inst.imm as usize]).into()),
            Op::Len if source.ty(args[0]).is_rows() => rows::count(b, self.slice(args[0])),
            Op::Len => self.slice(args[0]).len,
            Op::Identity => {
                let named = &input[self.function(args[0]).function];
                let error = || {
                    Error::new(b.pos, format!("`{}` has no identity", named.name))
                        .help("give a function of your own one with `#[identity(...)]`")
                };
                let lane = named.attributes.identity.ok_or_else(error)?;
                b.constant(ty, lane)
            }
            Op::Closure => {
                let (original, captures) = (
                    inst.imm & Inst::ORIGINAL != 0,
                    (!args.is_empty()).then(|| self.all_items(args).into_iter().collect()),
                );
                let closure = Closure::new(inst.function(), b.flags, original, captures);
                if closure.depth > MAX_CAPTURE_DEPTH {
                    let message =
                        format!("closures capture each other over {MAX_CAPTURE_DEPTH} deep, which is the limit");
                    return Err(Error::new(b.pos, message));
                }
                self.items[value.index()] = Item::Function(closure);
                return Ok(());
            }
            Op::Call => {
                let [given, wanted]: [smallvec::SmallVec<[Type; 8]>; 2] =
                    [&args[1..], source.results(value)].map(|values| values.iter().map(|&it| source.ty(it)).collect());
                let (callee, items) = (self.function(args[0]), self.all_items(&args[1..]));
                let results = specializer.call(b, callee, (&items, &given), inst.lanes(), &wanted)?;
                self.set_all(source.results(value), results);
                return Ok(());
            }
            Op::Math => {
                let key = MathKey {
                    function: MathFn::ALL[inst.imm as usize],
                    elem: ty.elem(),
                    quick: b.flags.has(Flags::AFN),
                };
                let function =
                    input.math_body(key).ok_or_else(|| Error::new(b.pos, "the math library is not linked"))?;
                let body = Closure::new(function, Flags::NONE, false, None);
                specializer.call_for_lanes(b, &body, &self.all_lanes(args), ty)?
            }
            Op::Reduce => specializer.reduce(b, self.lanes(args[0]), self.function(args[1]))?,
            Op::Scan => specializer.scan(b, self.lanes(args[0]), self.function(args[1]))?,
            Op::Allocate | Op::Row if specializer.context.target.arch == Arch::OpenCl => {
                let what = if inst.op == Op::Row { "take a slice of slices" } else { "allocate an `Array`" };
                return Err(
                    Error::new(b.pos, format!("an OpenCL kernel cannot {what}")).help("pass a view of an `Array` in")
                );
            }
            _ if ty.is_slice() => {
                let slice = match inst.op {
                    Op::Table => Slice {
                        pointer: b.emit(Op::Address, Type::pointer(ty.elem(), false), &[], inst.imm),
                        len: b.usize(input.tables[inst.imm as usize].count()),
                    },
                    Op::Allocate => access::allocate(b, ty.elem(), self.lanes(args[0])),
                    Op::Retype => access::retype(b, self.slice(args[0]), ty.elem(), inst.imm),
                    Op::Row => rows::row(b, self.slice(args[0]), self.lanes(args[1]), ty),
                    Op::SubSlice if ty.is_rows() => {
                        rows::between(b, self.slice(args[0]), self.lanes(args[1]), self.lanes(args[2]))
                    }
                    Op::SubSlice => access::sub_slice(b, self.slice(args[0]), self.lanes(args[1]), self.lanes(args[2])),
                    _ => access::local(b, ty.elem(), inst.imm, &self.items[args[0].index()])?,
                };
                self.items[value.index()] = Item::Slice(slice);
                return Ok(());
            }
            Op::Prefetch => b.emit(Op::Prefetch, ty, &[self.slice(args[0]).pointer, self.lanes(args[1])], 0),
            Op::Copy => {
                access::copy(b, self.slice(args[0]), self.slice(args[1]), inst.imm);
                return Ok(());
            }
            op if matches!(op.effect(), Effect::Reads | Effect::Writes) => {
                access::lower(b, inst, self.slice(args[0]), &self.all_lanes(&args[1..]), specializer.blends)
            }
            op => {
                let args = self.all_lanes(args);
                if op.effect() == Effect::Guarded {
                    access::guard(b, op, &args);
                }
                emit_like(b, source, value, ty, &args)
            }
        };
        self.items[value.index()] = Item::Lanes(lanes);
        Ok(())
    }

    /// The run-time values of `values`, and unless they are all lanes, how to put them together again.
    fn split(&self, specializer: &Specializer, b: &Builder, values: &[Value]) -> (Values, Option<Vec<Part>>) {
        if values.iter().all(|&value| self.source.ty(value).has_lanes()) {
            return (self.all_lanes(values), None);
        }
        let mut split = Split::default();
        for &value in values {
            let ty = self.source.ty(value);
            split.push(
                b,
                specializer.input,
                &self.items[value.index()],
                match () {
                    () if ty.is_rows() => Type::rows(ty.elem(), false),
                    () if ty.is_slice() => Type::slice(ty.elem(), false),
                    () => ty,
                },
            );
        }
        split.pass_constants(|_, _| false);
        (split.passed(), Some(split.parts))
    }

    pub fn join(specializer: &Specializer, b: &mut Builder, values: &[Value], parts: Option<&[Part]>) -> Items {
        let mut values = values.iter().copied();
        match parts {
            Some(parts) if b.is_reachable() => {
                items::assemble(b, specializer.input, parts, &mut |_, _| values.next().unwrap_or(Value::NONE))
            }
            _ => values.map(Item::Lanes).collect(),
        }
    }

    fn jump(&mut self, specializer: &Specializer, b: &mut Builder, value: Value) -> Outcome {
        let inst = &self.source[value];
        let label = match inst.op {
            Op::Trap => {
                b.trap_with(inst.cause(), &self.all_lanes(self.source.args(value)));
                return Ok(());
            }
            Op::Unreachable => return Ok(()),
            Op::Return => Value::NONE,
            _ => inst.label(),
        };
        let (values, parts) = self.split(specializer, b, self.source.args(value));
        let Some(open) = self.open.iter_mut().rfind(|open| open.label == label) else {
            if self.source.result_types.contains(&Type::FUNC) {
                return Err(Error::new(b.pos, "a function value cannot be returned to the host"));
            }
            b.ret(&values);
            return Ok(());
        };
        let settled = if inst.op == Op::Continue { &mut open.params } else { &mut open.results };
        if settled.is_some() && *settled != parts {
            let pos = if label == Value::NONE { b.pos } else { self.pos.unwrap_or(self.source[label].pos) };
            let error = Error::new(
                pos,
                "a function value is picked by a run-time condition, but it must be known at compile time",
            );
            return Err(error.help("put the call inside the branches"));
        }
        *settled = parts;
        if inst.op == Op::Continue {
            b.continue_to(open.new, &values)
        } else {
            b.break_to(open.new, &values)
        }
        Ok(())
    }

    fn construct(&mut self, specializer: &mut Specializer, b: &mut Builder, label: Value) -> Outcome {
        let (source, mut hints, outer) = (self.source, self.source.node(label).hints, specializer.setting);
        let (op, (carried, first)) = (source.op(label), source.carried(label));
        let fixed = self.all_lanes(&source.args(label)[..source.args(label).len() - first.len()]);
        let (values, parts) = self.split(specializer, b, first);
        let decided = if op == Op::If { b.known(fixed[0]) } else { None };
        if outer.is_unlikely && matches!(op, Op::For | Op::Loop) {
            hints = Hints { tuned: true, unroll: hints.unroll, parallel: hints.parallel, ..Hints::default() };
        }
        let (new, params) = match op {
            Op::If if decided.is_none() => (b.begin_if_hinted(fixed[0], hints), Values::new()),
            Op::For => {
                let moves = b.binary_imm(Op::Ne, fixed[2], 0);
                b.check(moves, TrapKind::AssertionFailed);
                if b.is_empty_range(fixed[0], fixed[1]) {
                    self.set_all(source.results(label), self.all_items(first));
                    return Ok(());
                }
                let (new, mut params) = b.begin_for([fixed[0], fixed[1], fixed[2]], &values, &[], hints);
                self.items[source.for_loop(label).counter.index()] = Item::Lanes(params.remove(0));
                (new, params)
            }
            Op::Loop => b.begin_loop(&values, &[], hints),
            _ => (b.begin_block(), Values::new()),
        };
        if hints.parallel {
            specializer.setting.parallel_depth = Some(b.open_loops());
        }
        self.set_all(carried, Walk::join(specializer, b, &params, parts.as_deref()));
        self.open.push(Open { label, new, results: parts.clone().filter(|_| op == Op::For), params: parts });
        self.region(specializer, b, source.region(label, usize::from(decided == Some(false))))?;
        if op == Op::If && decided.is_none() {
            b.begin_else(&[]);
            self.region(specializer, b, source.region(label, 1))?;
        }
        specializer.setting = outer;
        self.locate(b, label);
        let results = self.close(specializer, b);
        self.set_all(source.results(label), results);
        Ok(())
    }

    fn close(&mut self, specializer: &Specializer, b: &mut Builder) -> Items {
        let (values, parts) = (b.end(&[]), self.open.pop().and_then(|open| open.results));
        Walk::join(specializer, b, &values, parts.as_deref())
    }
}
