//! Builds a kernel: closures for its formulas, in the loops that `swath_array` puts around them.

use super::emit::{Emitter, stored};
use super::formula::{Access, Formula, Operation, Step};
use super::kernels::{Job, Template};
use super::order;
use crate::scalar::machine::{Binary, Fault, Machine, Operand, Term};
use crate::scalar::{Nan, meaning};
use crate::{Atom, Type};
use std::sync::LazyLock;
use swath::builder::{Builder, Ty, Val, Var};
use swath::{Function, Kernel, Module, Scalar, Target, Value};
use swath_array::{Body, Fold, Indexes, Order, Plan, Work};

pub struct Generated {
    pub function: Function,
    pub kernel: Kernel,
    /// The type of what it writes, and the type that J gives that.
    pub stored: Type,
    pub result: Type,
    /// Whether J may give booleans instead, if all atoms are 0 or 1.
    pub may_be_boolean: bool,
}

/// Each closure gives a value and whether that is in doubt: it overflowed, is NaN, or is outside the verb's domain.
struct Closures {
    /// It takes an index for each array.
    term: Val,
    /// The step of a fold takes an atom and the total so far. Its first step may need one that takes two atoms.
    step: Option<Val>,
    first: Option<Val>,
    /// Of a regrouped fold, whose steps have no doubt.
    identity: Option<Atom>,
    /// The total from which a resumed insert goes on.
    resumed: Option<Val>,
    total: Scalar,
    out: Val,
    doubt: Var,
}

/// `fn(out, sizes, inputs...) -> bool`, or why there is none. If it returns true it is in doubt, and `out` means nothing.
pub fn kernel(target: Target, job: &Job, plan: &Plan) -> Result<Generated, String> {
    static EMPTY: LazyLock<Module> = LazyLock::new(|| Module::parse("").expect("it has no mistake"));
    let (stored, result) = output_types(job)?;
    let item = job.term.result_type();
    let has_wider_item = matches!(job.template, Template::Scan(..)) && item > Type::Boolean;
    let widens = |verb: &Formula| verb.widens_booleans(&[item, item]) || verb.widens_booleans(&[item, result]);
    let may_be_boolean = result == Type::Integer && !has_wider_item && job.verb.is_some_and(widens);
    let build = || {
        let function = function(Builder::for_target(&EMPTY, "sentence", target)?, job, plan, stored)?;
        Ok(Generated { kernel: function.compile()?, function, stored, result, may_be_boolean })
    };
    build().map_err(|error: swath::Error| error.to_string())
}

/// A fold keeps its total in one type, which must hold the first item and every result of the verb.
fn output_types(job: &Job) -> Result<(Type, Type), String> {
    let item = job.term.result_type();
    let verb = match (job.template, job.verb) {
        (Template::Regrouped(dyad, ..), _) => return Ok(dyad.regrouped(item).map_or((item, item), |(_, ty)| (ty, ty))),
        (_, None) => return Ok((item, item)),
        (_, Some(verb)) => verb,
    };
    let result_with = |total: Type| verb.types(&[item, total])[usize::from(verb.result)];
    let result = if let Template::Resumed(_) = job.template { Type::Float } else { result_with(item) };
    let total = result.max(item);
    if result_with(result) != result || (result, total) == (Type::Integer, Type::Float) {
        return Err("the type of the total changes from item to item".into());
    }
    Ok((total, if matches!(job.template, Template::Scan(..)) { total } else { result }))
}

fn function(mut b: Builder, job: &Job, plan: &Plan, total: Type) -> swath::Result<Function> {
    b.at("<sentence>", 1, 1);
    let (out, loops) = (b.parameter("out", Ty::slice_mut(stored(total)))?, plan.declare(&mut b)?);
    let inputs = declare_inputs(&mut b, job.term, 0)?;
    let verb_inputs = job.verb.map(|verb| declare_inputs(&mut b, verb, job.term.inputs.len())).transpose()?;
    b.result(Scalar::Bool)?;
    let doubt = b.variable(false)?;

    let mut uniform = inputs.clone();
    uniform.extend(verb_inputs.iter().flatten());
    // No slice is ever an operand, so these need not be told from the atoms.
    let e = &Emitter::new(b, out, uniform);
    let item = job.term.result_type();
    let regrouped = if let Template::Regrouped(dyad, ..) = job.template { dyad.regrouped(item) } else { None };
    // A regrouped fold converts each item first. A NaN among those that it adds or multiplies shows in its result.
    let item = if regrouped.is_some() { total } else { item };
    let shows_nan = matches!(regrouped, Some((Binary::Add | Binary::Mul, _)));
    // If no item is above this, no sum of some of them overflows, in any order.
    let limit =
        (regrouped == Some((Binary::Add, Type::Integer)) && job.term.result_type() == Type::Integer).then(|| {
            let length = loops.axes.iter().find(|axis| axis.is_folded).expect("it is a fold").len;
            Operand::from(i64::MAX) / e.load(e.build(|b| b.cast(length, Scalar::I64)), Type::Integer)
        });
    let term = e.closure(&vec![Scalar::Usize; loops.offsets.len()], |indexes| {
        let mut indexes = indexes.iter();
        let read = |input: Val, ty: Type, access: Access| {
            let index = if access == Access::Only { None } else { indexes.next() };
            e.load(index.map_or(input, |&index| e.build(|b| b.read(input, index))), ty)
        };
        let atom = formula(e, job.term, &inputs, read, &[], shows_nan).to(item);
        if let Some(limit) = limit {
            // Moving the range to the bottom of the integers, with wrapping, leaves one comparison.
            let shift = limit + i64::MIN;
            (&e).fail((atom + shift).gt(limit + shift), Fault::Overflow);
        }
        atom
    });

    // The verb gets each argument in the type that it has in J, which for the total changes after the first step.
    let verb = job.verb.zip(verb_inputs);
    let resumed = match (job.template, &verb) {
        (Template::Resumed(id), Some((verb, inputs))) => {
            let is_input = |step: &&Step| matches!(step.operation, Operation::Input(..));
            Some(inputs[verb.steps[..usize::from(id)].iter().filter(is_input).count()])
        }
        _ => None,
    };
    let result = match &verb {
        Some((verb, _)) if resumed.is_none() => verb.types(&[item, item])[usize::from(verb.result)],
        _ => total,
    };
    let step = |is_first: bool| {
        let (kept, given) = if is_first { (item, item) } else { (total, result) };
        e.closure(&[stored(item), stored(kept)], |atoms| {
            let (atom, so_far) = (e.load(atoms[0], item), e.load(atoms[1], kept).to(given));
            let is_from_right = matches!(job.work(), Work::Fold(_, Order::Backward) | Work::Scan(_, Order::Backward));
            let [left, right] = if is_from_right { [atom, so_far] } else { [so_far, atom] };
            match (regrouped, &verb) {
                (Some((op, Type::Float)), _) => order::combine(op, left, right),
                (Some((op, _)), _) => e.on_stored(op, [atoms[0], atoms[1]], total),
                (None, Some((verb, inputs))) => {
                    formula(e, verb, inputs, |input, ty, _| e.load(input, ty), &[left, right], false).to(total)
                }
                (None, None) => unreachable!("a fold has a verb"),
            }
        })
    };
    let (step, first) = (
        (job.template != Template::Table).then(|| step(false)),
        (item != result && resumed.is_none()).then(|| step(true)),
    );
    let identity = regrouped.map(|(op, ty)| order::identity(op, ty));
    let (mut b, mut body) =
        (e.finish()?, Closures { term, step, first, identity, resumed, total: stored(total), out, doubt });
    if step.is_some() {
        loops.fold(&mut b, &mut body)?
    } else {
        loops.map(&mut b, &mut body)?
    };
    b.ret(doubt)?;
    b.finish()
}

impl Closures {
    fn call(&self, b: &mut Builder, closure: Val, arguments: &[Val]) -> swath::Result<Val> {
        let both = b.call(closure, arguments)?;
        if closure == self.term || self.identity.is_none() {
            let is_bad = b.field(both, 1)?;
            let doubt = b.or(self.doubt, is_bad)?;
            b.set(self.doubt, doubt)?;
        }
        b.field(both, 0)
    }
}

impl Body for Closures {
    fn element(&mut self, b: &mut Builder, at: &Indexes) -> swath::Result<Val> {
        self.call(b, self.term, &at.views)
    }

    fn store(&mut self, b: &mut Builder, index: Val, value: Val) -> swath::Result<()> {
        b.write(self.out, index, value)
    }
}

impl Fold for Closures {
    fn identity(&mut self, b: &mut Builder) -> swath::Result<Val> {
        let bits = self.identity.map_or(0, Atom::to_bits);
        self.resumed.map_or_else(|| b.constant(Value::from_bits(self.total, bits)), Ok)
    }

    fn combine(&mut self, b: &mut Builder, total: Val, atom: Val) -> swath::Result<Val> {
        self.call(b, self.step.expect("a fold has a step"), &[atom, total])
    }

    fn leading(&self) -> usize {
        if self.identity.is_some() || self.resumed.is_some() { 0 } else { 1 + usize::from(self.first.is_some()) }
    }

    fn start(&mut self, b: &mut Builder, atoms: &[Val]) -> swath::Result<Val> {
        match (self.first, atoms) {
            (Some(first), &[head, second]) => self.call(b, first, &[second, head]),
            _ => b.cast(atoms[0], self.total),
        }
    }
}

/// A parameter for each `Input` step, in their order.
fn declare_inputs(b: &mut Builder, formula: &Formula, first: usize) -> swath::Result<Vec<Val>> {
    let declare = |(index, ty, access)| {
        let ty = if access == Access::Only { stored(ty).into() } else { Ty::slice(stored(ty)) };
        b.parameter(&super::report::input_name(first + index, access), ty)
    };
    formula.reads().map(declare).collect()
}

/// Emits the steps. A NaN is tested for only where it would go unnoticed: before a verb that hides it, and at the end
/// unless the caller `shows_nan`.
fn formula<'e>(
    e: &'e Emitter<'e>,
    formula: &Formula,
    inputs: &[Val],
    mut read: impl FnMut(Val, Type, Access) -> Term<&'e Emitter<'e>>,
    arguments: &[Term<&'e Emitter<'e>>],
    shows_nan: bool,
) -> Term<&'e Emitter<'e>> {
    let types = formula.types(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>());
    let (mut values, mut inputs) = (Vec::<Term<&Emitter>>::new(), inputs.iter());
    let (mut may_be_nan, mut is_passed_on) = (vec![false; types.len()], vec![false; types.len()]);
    is_passed_on[usize::from(formula.result)] = shows_nan;
    for (at, step) in formula.steps.iter().enumerate() {
        let (value, promoted, ty) = (|id| values[usize::from(id)], step.widened == Type::Float, types[at]);
        e.guard(step.guard.map(value));
        let (result, nan) = match step.operation {
            Operation::Input(_, ty, access) => {
                (read(*inputs.next().expect("each is declared"), ty, access), Nan::Hides)
            }
            Operation::Constant(ty, bits) => (Atom::from_bits(ty, bits).into(), Nan::Hides),
            Operation::Argument(index) => (arguments[usize::from(index)], Nan::Hides),
            Operation::Monad(verb, y) => (meaning::monad(&e, verb, value(y), promoted), verb.nan()),
            Operation::Dyad(verb, x, y) => (meaning::dyad(&e, verb, value(x), value(y), promoted), verb.nan()),
            Operation::Assemble(atom) => (value(atom).to(ty), Nan::Passes),
            Operation::Choice(test, a, b) => {
                let (test, a, b) = (value(test), value(a), value(b));
                (&e).fail(test.select(a.ty() > ty, b.ty() > ty), Fault::Overflow);
                (test.select(a.to(ty), b.to(ty)), Nan::Hides)
            }
        };
        may_be_nan[at] = ty == Type::Float && matches!(nan, Nan::Makes | Nan::Unruly);
        for operand in step.operation.operands().map(usize::from).filter(|_| matches!(nan, Nan::Passes | Nan::Makes)) {
            if may_be_nan[operand] && formula.steps[operand].guard == step.guard {
                (may_be_nan[at], is_passed_on[operand]) = (true, true);
            }
        }
        values.push(result);
    }
    for at in (0..values.len()).filter(|&at| may_be_nan[at] && !is_passed_on[at]) {
        e.guard(formula.steps[at].guard.map(|guard| values[usize::from(guard)]));
        (&e).fail(values[at].is_nan(), Fault::NaN);
    }
    e.guard(None);
    values[usize::from(formula.result)]
}
