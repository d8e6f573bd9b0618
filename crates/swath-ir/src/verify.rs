//! Checks that IR is well formed. Input IR that passes cannot touch memory outside its slices.
//!
//! It checks that:
//! - each operation belongs to the IR's level, and its operands, result and immediate obey its type rule;
//! - each operand is defined earlier, in the same region or one around it;
//! - each region ends with its only terminator, and `unreachable` really cannot be reached;
//! - `break` and `continue` name an enclosing construct, and pass the types that it takes;
//! - only mutable slices are written, and no shared slice becomes mutable;
//! - no local slice, nor a function value that captures one, outlives the local's region;
//! - input IR has no hint that a pass would take for a fact, and no attribute that does not fit its function.
//!
//! `links` checks captures and substitutes. A call's signature, with the mutability of its slices, is checked by
//! `Function::check_call`, once its function value is known.

use crate::{
    Cause, Effect, Elem, Error, Function, Hints, Intrinsic, Level, MathFn, Module, Op::*, Retyped, Rule, Type, Value,
};
use smallvec::SmallVec;
use std::result::Result;
use swath_target::{Feature, native_family};

/// How far through the compiler some IR has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Input,
    Lowered,
    /// Lowered, and a mask may be integer lanes.
    Legal,
}

pub fn verify(module: &Module, stage: Stage) -> Result<(), Box<Error>> {
    for func in module.functions.iter().filter(|func| !func.attributes.external) {
        verify_function(func, module, module.functions.len(), stage)?;
    }
    if stage == Stage::Input { crate::verify_links(module) } else { Ok(()) }
}

/// Checks a function that may name the first `functions`. Of `module`, input IR needs only the tables.
pub fn verify_function(func: &Function, module: &Module, functions: usize, stage: Stage) -> Result<(), Box<Error>> {
    if stage == Stage::Input && !has_good_signature(func) {
        return Err(func.invalid(Value::NONE, "it cannot have these parameters and results"));
    }
    if let Some(Intrinsic { requires, native: Some(native), .. }) = func.attributes.intrinsic
        && !native_family(native).is_some_and(|family| requires.has(family))
    {
        return Err(func.invalid(Value::NONE, "no target that it requires has its instruction"));
    }
    let mut verifier =
        Verifier { module, functions, func, stage, in_scope: vec![false; func.value_count()], open: Vec::new() };
    func.params().iter().for_each(|param| verifier.in_scope[param.index()] = true);
    verifier.region(func.body(), Value::NONE).map_err(|(value, problem)| func.invalid(value, problem))?;
    match (stage == Stage::Input).then(|| func.escaping_local()).flatten() {
        Some(jump) => Err(func.invalid(jump, "a local slice escapes")),
        None => Ok(()),
    }
}

fn has_good_signature(func: &Function) -> bool {
    let is_operator = || match func.result_types[..] {
        [result] if func.params().len() == 2 => func.param_types().all(|ty| ty == result),
        _ => true,
    };
    func.param_types().all(is_input_value)
        && func.result_types.iter().all(|&ty| is_input_value(ty) && !(ty.is_slice() && func.attributes.external))
        && !(func.attributes.external && func.param_types().any(|ty| ty.is_rows() || ty.is_owned()))
        && (!func.attributes.associative || is_operator())
}

fn is_input_value(ty: Type) -> bool {
    ty != Type::VOID && !ty.is_pointer() && ty.lanes() <= Type::MAX_INPUT_LANES
}

struct Verifier<'a> {
    module: &'a Module,
    functions: usize,
    func: &'a Function,
    stage: Stage,
    in_scope: Vec<bool>,
    open: Vec<Open>,
}

struct Open {
    label: Value,
    is_left: bool,
}

type Problem = (Value, &'static str);

impl Verifier<'_> {
    fn region(&mut self, region: &[Value], label: Value) -> Result<(), Problem> {
        let func = self.func;
        let mut falls_through = true;
        for (index, &value) in region.iter().enumerate() {
            let op = func.op(value);
            let require = |holds: bool, problem| if holds { Ok(()) } else { Err((value, problem)) };
            let wrong_level = if self.stage == Stage::Input { Level::Lowered } else { Level::Input };
            require(op.level() != wrong_level && op.effect() != Effect::Bound, "the operation does not belong here")?;
            require(
                (op.effect() == Effect::Ends) == (index + 1 == region.len()),
                "a region ends with its only terminator",
            )?;
            require(op != Unreachable || !falls_through, "this can be reached")?;
            require(!self.in_scope[value.index()], "the value is defined twice")?;
            let is_known = |arg: &Value| self.in_scope.get(arg.index()) == Some(&true);
            require(func.args(value).iter().all(is_known), "an operand is not in scope")?;
            require(self.is_well_typed(value).unwrap_or(false), "the types break the operation's rule")?;

            falls_through = true;
            match op.effect() {
                Effect::Ends => self.jump(value)?,
                Effect::Nests => falls_through = self.construct(value)?,
                _ => {}
            }
            self.define(value, true);
        }
        region.iter().for_each(|&value| self.define(value, false));
        if region.is_empty() { Err((label, "a region is empty")) } else { Ok(()) }
    }

    fn define(&mut self, value: Value, is_in_scope: bool) {
        let results = if self.func.op(value).has_node() { self.func.results(value) } else { &[] };
        results.iter().chain([&value]).for_each(|value| self.in_scope[value.index()] = is_in_scope);
    }

    /// Returns whether control comes out of it.
    fn construct(&mut self, label: Value) -> Result<bool, Problem> {
        let func = self.func;
        self.open.push(Open { label, is_left: func.op(label) == For });
        func.loop_params(label).iter().for_each(|&param| self.define(param, true));
        func.regions(label).try_for_each(|region| self.region(region, label))?;
        func.loop_params(label).iter().for_each(|&param| self.define(param, false));
        Ok(self.open.pop().is_some_and(|open| open.is_left))
    }

    fn jump(&mut self, value: Value) -> Result<(), Problem> {
        let (func, inst) = (self.func, &self.func[value]);
        let types = |values: &[Value]| values.iter().map(|&value| func.ty(value)).collect::<SmallVec<[Type; 8]>>();
        let wanted = match inst.op {
            Return => func.result_types[..].into(),
            Break | Continue => {
                let index = self.open.iter().rposition(|open| open.label == inst.label());
                let index = index.ok_or((value, "the label names no enclosing construct"))?;
                if inst.op == Break {
                    self.open[index].is_left = true;
                    types(func.results(inst.label()))
                } else if matches!(func.op(inst.label()), Loop | For) {
                    types(func.carried(inst.label()).0)
                } else {
                    return Err((value, "only a loop can continue"));
                }
            }
            _ => return Ok(()),
        };
        self.all_accept(&wanted, &types(func.args(value)))
            .then_some(())
            .ok_or((value, "the values passed have the wrong types"))
    }

    fn all_accept(&self, wanted: &[Type], given: &[Type]) -> bool {
        let accepts =
            |(wanted, given): (&Type, &Type)| wanted.accepts(*given) || (wanted.is_pointer() && given.is_pointer());
        wanted.len() == given.len() && wanted.iter().zip(given).all(accepts)
    }

    fn is_mask_for(&self, mask: Type, ty: Type) -> bool {
        mask == ty.mask() || (self.stage == Stage::Legal && mask.is_int())
    }

    /// `None` stands for a wrong number of operands, or an immediate out of range.
    fn is_well_typed(&self, value: Value) -> Option<bool> {
        let (func, inst) = (self.func, &self.func[value]);
        let args: SmallVec<[Type; 4]> = func.args(value).iter().map(|&arg| func.ty(arg)).collect();
        let ty = inst.ty;
        if self.stage == Stage::Input && !self.is_good_input(value, &args) {
            return None;
        }
        let all_are =
            |ty: Type, count: u8| ty.has_lanes() && args.len() == count.into() && args.iter().all(|&arg| arg == ty);
        Some(match inst.op.rule() {
            Rule::Same(class, count) => all_are(ty, count) && class.holds(ty.elem()),
            Rule::Test(class, count) => {
                all_are(*args.first()?, count) && class.holds(args[0].elem()) && self.is_mask_for(ty, args[0])
            }
            Rule::Convert(..) => {
                let [arg] = args[..] else { return None };
                ty.has_lanes() && arg == ty.with_elem(arg.elem()) && inst.op.converts(arg.elem(), ty.elem())
            }
            Rule::Choose => {
                matches!(args[..], [mask, a, b] if ty.has_lanes() && a == ty && b == ty && self.is_mask_for(mask, ty))
            }
            Rule::Special if matches!(inst.op.effect(), Effect::Reads | Effect::Writes) => {
                self.is_good_access(value, &args)?
            }
            Rule::Special => self.is_good_special(value, &args)?,
        })
    }

    /// What the compiler's own IR keeps to without being asked, and what only that may do.
    fn is_good_input(&self, value: Value, args: &[Type]) -> bool {
        let (func, inst) = (self.func, &self.func[value]);
        let has_value = !matches!(inst.op.effect(), Effect::Writes | Effect::Traps | Effect::Nests | Effect::Ends)
            && inst.op != Call;
        let has_good_node = || {
            let (hints, bound) = (func.node(value).hints, func.loop_params(value).iter().chain(func.results(value)));
            hints
                == Hints {
                    vectorize: hints.vectorize,
                    unroll: hints.unroll,
                    parallel: hints.parallel,
                    cold: hints.cold,
                    ..Hints::default()
                }
                && bound.map(|&value| func.ty(value)).all(is_input_value)
        };
        let takes_rows = matches!(inst.op, Row | Len | SubSlice | Closure | Call)
            || matches!(inst.op.effect(), Effect::Nests | Effect::Ends);
        let greatest_imm = match inst.op {
            Gather | Scatter => 1,
            Retype => Retyped::Fields as u64,
            Copy | Table | Local | LocalCopy => u32::MAX.into(),
            _ if matches!(inst.op.effect(), Effect::Reads | Effect::Writes) => 0,
            _ => u64::MAX,
        };
        (if has_value { is_input_value(inst.ty) } else { inst.ty == Type::VOID })
            && !args.contains(&Type::VOID)
            && (takes_rows || !args.iter().any(|arg| arg.is_rows()))
            && inst.imm <= greatest_imm
            && (!inst.op.has_node() || has_good_node())
    }

    fn is_good_access(&self, value: Value, args: &[Type]) -> Option<bool> {
        let (inst, usize) = (&self.func[value], self.func.usize);
        let (&[memory, index], rest) = args.split_first_chunk()?;
        let reads = inst.op.effect() == Effect::Reads;
        let is_usable = if self.stage == Stage::Input {
            memory.is_slice() && (reads || memory.is_mutable())
        } else {
            memory.is_pointer()
        };
        if matches!(inst.op, Copy | Fill) {
            let is_source = if inst.op == Fill { index.has_lanes() } else { index.is_slice() || index.is_pointer() };
            return Some(
                is_usable && rest.is_empty() && is_source && index.elem() == memory.elem() && inst.ty == Type::VOID,
            );
        }
        let (data, rest) =
            if reads { (inst.ty, rest) } else { (*rest.first().filter(|_| inst.ty == Type::VOID)?, &rest[1..]) };
        let is_good_index = match inst.op {
            Gather | Scatter | ReadEach | WriteEach => index.is_int() && index.lanes() == data.lanes(),
            _ => index == usize,
        };
        let is_good_data = match inst.op {
            LoadBits | StoreBits => data.is_bool() && memory.elem() == Elem::I8,
            _ => data.has_lanes() && (data.elem() == memory.elem() || self.stage != Stage::Input),
        };
        let is_good_rest = match (inst.op, rest) {
            (Load | Gather | LoadBits | Read | Store | StorePartial | Scatter | StoreBits | Write, []) => true,
            (ReadRecords, []) => self.stage == Stage::Legal && (2..=4).contains(&inst.imm),
            (WriteRecords, [_] | [_, _] | [_, _, _]) => self.stage == Stage::Legal && rest.iter().all(|&ty| ty == data),
            (LoadOr, &[fill]) => fill == data,
            (LoadMasked | ReadMasked | ReadEach, &[mask, fill]) => self.is_mask_for(mask, data) && fill == data,
            (StoreMasked | StoreCompressed | WriteMasked | WriteCompressed | WriteEach, &[mask]) => {
                self.is_mask_for(mask, data)
            }
            _ => false,
        };
        Some(is_usable && is_good_index && is_good_data && is_good_rest)
    }

    fn is_good_special(&self, value: Value, args: &[Type]) -> Option<bool> {
        let (func, inst) = (self.func, &self.func[value]);
        let (ty, imm, usize) = (inst.ty, inst.imm as usize, func.usize);
        let is_mask = |mask: Type| mask.is_bool() || (self.stage == Stage::Legal && mask.is_int());
        let is_number = |ty: Type| ty.has_lanes() && !ty.is_bool();
        let listed = || func.lane_pool.get(imm..)?.get(..ty.lanes() as usize);
        let types = |values: &[Value]| values.iter().map(|&value| func.ty(value)).collect::<SmallVec<[Type; 8]>>();
        let is_local = || ty == Type::slice(ty.elem(), true);
        let is_input = self.stage == Stage::Input;
        let views = |from: Type| from.is_slice() && ty == Type::slice(ty.elem(), ty.is_mutable() && from.is_mutable());
        Some(match (inst.op, args) {
            (Const, []) => ty.has_lanes() && inst.imm <= ty.elem().ones(),
            (Lanes, []) => {
                let differ = self.stage != Stage::Input || listed()?.array_windows().any(|[a, b]| a != b);
                ty.has_lanes() && differ && listed()?.iter().all(|&lane| lane <= ty.elem().ones())
            }
            (Math, _) => {
                ty.is_float() && MathFn::ALL.get(imm)?.arity() == args.len() && args.iter().all(|&arg| arg == ty)
            }
            (Bitcast, &[a]) => a.bits() == ty.bits() && (is_number(a) && is_number(ty) || self.stage == Stage::Legal),
            (Splat, &[a]) => ty.has_lanes() && a == ty.lane(),
            (Build, _) => {
                ty.has_lanes() && args.len() == ty.lanes() as usize && args.iter().all(|&arg| arg == ty.lane())
            }
            (Extract, &[v, index]) => v.has_lanes() && ty == v.lane() && index == usize,
            (Insert, &[v, index, x]) => ty.has_lanes() && v == ty && index == usize && x == ty.lane(),
            (Shuffle, &[a, b]) => {
                a.has_lanes()
                    && a == b
                    && ty == a.with_lanes(ty.lanes())
                    && listed()?.iter().all(|&k| k < 2 * u64::from(a.lanes()))
            }
            (Permute, &[v, indexes]) => v.has_lanes() && indexes.is_int() && ty == indexes.with_elem(v.elem()),
            (Slide, &[a, b, k]) => ty.has_lanes() && a == ty && b == ty && k == usize,
            (Compress | Expand, &[v, mask]) => ty.has_lanes() && v == ty && self.is_mask_for(mask, ty),
            (Reduce, &[v, Type::FUNC]) | (ReduceBy, &[v]) => v.has_lanes() && ty == v.lane(),
            (Scan, &[v, Type::FUNC]) | (ScanBy, &[v]) => v.has_lanes() && ty == v,
            (GroupSumU | GroupSumS, &[v]) => {
                v.is_int() && ty.is_int() && v.bits() == ty.bits() && v.lanes() > ty.lanes()
            }
            (PairDot, &[a, b]) => a == b && a.elem() == Elem::I16 && ty.elem() == Elem::I32 && a.bits() == ty.bits(),
            (ByteDotS | ByteDotU | ByteDotUS, &[a, b]) => {
                a == b && a.elem() == Elem::I8 && ty.elem() == Elem::I32 && a.bits() >= ty.bits()
            }
            (Any | All, &[mask]) => is_mask(mask) && ty == Type::BOOL,
            (CountTrue | FirstTrue, &[mask]) => is_mask(mask) && ty == usize,
            (ToBits, &[mask]) => is_mask(mask) && mask.lanes() <= 64 && ty == Type::I64,
            (FromBits, &[Type::I64]) => is_mask(ty) && ty.lanes() <= 64,
            (FirstN, &[count]) => is_mask(ty) && count == usize,
            (Table, []) => ty == Type::slice(self.module.tables.get(imm)?.elem, false),
            (Address, []) => ty.is_pointer() && imm < self.module.tables.len(),
            (Local, &[fill]) => {
                is_local() && fill.has_lanes() && fill.elem() == ty.elem() && imm.is_multiple_of(fill.lanes() as usize)
            }
            (LocalCopy, &[from]) => is_local() && from.is_slice() && from.elem() == ty.elem(),
            (Alloca, []) => ty.is_pointer(),
            (Len, &[slice]) => slice.is_slice() && ty == usize,
            (SubSlice, &[slice, from, to]) => {
                ty.is_slice() && !ty.is_owned() && ty.accepts(slice) && from == usize && to == usize
            }
            (Allocate, &[count]) => count == usize && if is_input { ty.is_owned() } else { ty.is_pointer() },
            (Retype, &[from]) => {
                let is_view = if is_input { views(from) } else { ty.is_pointer() && from.is_pointer() };
                is_view
                    && ty.elem().bytes() <= from.elem().bytes()
                    && (from.elem() != Elem::Bool || ty.elem() == Elem::Bool)
            }
            (Row, &[rows, index]) => rows.is_rows() && views(rows) && rows.elem() == ty.elem() && index == usize,
            (AtAddress, &[address] | &[address, _]) => ty.is_pointer() && address == usize,
            (Offset, &[pointer, count]) => ty.is_pointer() && pointer.is_pointer() && count == usize,
            (Distance, &[a, b]) => a.is_pointer() && b.is_pointer() && ty == usize,
            (HasFeature, []) => ty == Type::BOOL && imm < Feature::ALL.len(),
            (Closure, _) => ty == Type::FUNC && (inst.function().0 as usize) < self.functions,
            (Identity, [Type::FUNC]) => ty.is_scalar(),
            (Call, [Type::FUNC, ..]) => inst.lanes().is_power_of_two() && inst.lanes() <= Type::MAX_INPUT_LANES,
            (Invoke, _) => {
                let callee = self.module.functions.get(inst.function().0 as usize)?;
                let params: Vec<Type> = callee.param_types().collect();
                self.all_accept(&params, args) && types(func.results(value))[..] == callee.result_types
            }
            (Lift, _) => self.module.functions.get(inst.function().0 as usize)?.params().len() == args.len(),
            (Native, _)
            | (Recast, [_])
            | (Block | Unreachable, [])
            | (If, [Type::BOOL])
            | (Break | Continue | Return, _) => true,
            (Check, [Type::BOOL, details @ ..]) | (Trap, details) => {
                Cause::from_imm(inst.imm)?.accepts(details, self.module)
            }
            (Prefetch, &[memory, index]) => {
                index == usize && if self.stage == Stage::Input { memory.is_slice() } else { memory.is_pointer() }
            }
            (Poll, []) => self.stage == Stage::Legal,
            (Loop, _) => self.all_accept(&types(func.loop_params(value)), args),
            (For, [start, end, step, first @ ..]) => {
                let params = types(func.loop_params(value));
                let (counter, carried) = params.split_first()?;
                let counts = counter.is_int() && counter.is_scalar() && [start, end, step] == [counter; 3];
                counts && self.all_accept(carried, first) && types(func.results(value))[..] == *carried
            }
            _ => return None,
        })
    }
}

impl Function {
    /// The error for a `problem` with `value`, or with `Value::NONE` in the function as a whole.
    pub(crate) fn invalid(&self, value: Value, problem: &str) -> Box<Error> {
        let message = format!("invalid IR in `{}`: {problem}", self.name);
        match value {
            Value::NONE => Error::new(self.pos, message),
            _ => Error::new(self[value].pos, format!("{message}: {}", self.display_inst(value))),
        }
    }

    /// Whether a `call` on `lanes` lanes, with these captures, arguments and results, fits this function.
    pub fn check_call(&self, captures: &[Type], args: &[Type], results: &[Type], lanes: u32) -> Result<(), String> {
        let widened = |ty: Type| if ty.is_scalar() { Some(ty.with_lanes(lanes)) } else { (lanes == 1).then_some(ty) };
        let mut params = self.param_types();
        let fits = params.len() == captures.len() + args.len()
            && captures.iter().zip(params.by_ref()).all(|(&given, wanted)| wanted.accepts(given))
            && args.iter().zip(params).all(|(&given, wanted)| wanted.accepts(given) || widened(wanted) == Some(given))
            && results.iter().map(|&ty| Some(ty)).eq(self.result_types.iter().map(|&ty| widened(ty)));
        if fits {
            return Ok(());
        }
        let params: Vec<Type> = self.param_types().skip(captures.len()).collect();
        Err(format!(
            "`{}` takes {params:?} and gives {:?}, but is called with {args:?} for {results:?}",
            self.name, self.result_types
        ))
    }
}
