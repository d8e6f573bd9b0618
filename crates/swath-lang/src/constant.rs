//! The values of constants.
//!
//! Most are a literal or a little arithmetic, and are folded straight from the tree. All others are lowered and run by
//! the IR's interpreter, so a constant can do whatever a function can.

use crate::Scalar;
use crate::builtin::{self, Builtin};
use crate::check::{Checker, Instance};
use crate::diagnostic::{Mistake, Result, mistake};
use crate::lower::{self, Lowerer};
use crate::session::{Session, with_stack};
use crate::source::Span;
use crate::syntax::ast::{Expr, ItemKind, Operator};
use crate::tree::{Body, Kind, Local, Node};
use crate::types::{Head, Holds, Ty};
use crate::unit::Def;
use rustc_hash::FxHashMap;
use std::sync::{Arc, PoisonError};
use swath_ir::{Argument, Buffer, Elem, Op, Settings, Stop, Table, eval, interpret_metered};
use swath_target::{Features, Target};

const STACK_BYTES: u64 = 64 << 20;

/// What computing constants may still take.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    /// In the interpreter's steps: at first, about a second's worth. Each `const` has its own, so that it does not matter
    /// which have been computed before.
    work: u64,
    bytes: u64,
}

impl Allowance {
    pub const FULL: Allowance = Allowance { work: 150_000_000, bytes: 256 << 20 };
}

/// The elements of each leaf of a value.
pub(crate) type Constant = Arc<[Table]>;

/// The constants that have been computed, by `Def::id` and target, each with the features that it consulted.
pub(crate) type Computed = FxHashMap<(u32, Target), (Result<Constant>, Features)>;

impl<'a> Session<'a> {
    pub fn constant_type(&mut self, def: Def<'a>) -> Result<Ty> {
        let (instance, ItemKind::Const(written, _)) = (Instance::plain(def), &def.item.kind) else {
            return Ok(Ty::UNIT);
        };
        if let Some(&known) = self.item_types.get(&instance) {
            return Ok(known);
        }
        let ty = self.defined(Some(def), written.span, |session| {
            let mut checker = Checker::new(session, instance.clone());
            let ty = checker.written(written)?;
            checker.finish().map(|()| ty)
        })?;
        if self.types.holds(ty, Holds::WRITER) {
            return Err(mistake(written.span, format!("a constant cannot have the type `{}`", self.types.show(ty))));
        }
        let ty = self.types.resolve(ty);
        self.item_types.insert(instance, ty);
        Ok(ty)
    }

    /// The value of a `const`, which is computed once for each program and target.
    pub fn constant(&mut self, def: Def<'a>) -> Result<Constant> {
        let (program, key) = (self.program, (def.id(), self.target));
        let cache = || program.constants.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((known, consulted)) = cache().get(&key) {
            self.consulted = self.consulted.union(*consulted);
            return known.clone();
        }
        let ItemKind::Const(_, expr) = &def.item.kind else { return Ok(Arc::default()) };
        let ty = self.constant_type(def)?;
        let earlier = std::mem::take(&mut self.consulted);
        let work = std::mem::replace(&mut self.allowance.work, Allowance::FULL.work);
        let value = self.defined(Some(def), expr.span, |session| session.evaluate_expr(expr, Instance::plain(def), ty));
        let is_endless = std::mem::replace(&mut self.allowance.work, work) == 0;
        let consulted = self.consulted;
        self.consulted = earlier.union(consulted);
        // A failure may be due to the depth at which the constant was needed, unless it took all the work.
        if value.is_ok() || is_endless {
            cache().insert(key, (value.clone(), consulted));
        }
        value
    }

    /// The lane of a constant expression that stands in `instance`.
    pub fn evaluate_scalar(&mut self, expr: &'a Expr, instance: Instance<'a>, ty: Scalar) -> Result<u64> {
        let value = self.defined(None, expr.span, |session| session.evaluate_expr(expr, instance, Ty::scalar(ty)))?;
        Ok(value[0].get(0).unwrap_or_default())
    }

    pub fn defined<T>(
        &mut self,
        def: Option<Def<'a>>,
        span: Span,
        define: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.enter(def, span)?;
        let defined = with_stack(span, || define(self));
        self.leave();
        defined
    }

    fn evaluate_expr(&mut self, expr: &'a Expr, instance: Instance<'a>, ty: Ty) -> Result<Constant> {
        let Body { locals, root, .. } = Checker::new(self, instance).constant(expr, ty)?;
        self.evaluate(&root, &locals)
    }

    /// The value of a node that uses no variable from outside itself.
    pub fn evaluate(&mut self, node: &Node<'a>, locals: &[Local<'a>]) -> Result<Constant> {
        match &node.kind {
            Kind::Borrow(target) => return self.evaluate(target, locals),
            Kind::Const(def) => return self.constant(*def),
            _ if self.types.holds(node.ty, Holds::SLICE) => {
                return Err(mistake(node.span, "a constant slice must be `&` of a whole array, or `b\"text\"`"));
            }
            _ => {}
        }
        if let Some(table) = self.fold_table(node, locals)? {
            return Ok(Arc::new([table]));
        }
        let leaves = lower::leaves(self, node.ty, node.span)?;
        let (module, entry) = Lowerer::new(self).constant(node, locals)?;
        self.consulted = self.consulted.union(module.tested_features());
        let in_memory = leaves.iter().filter_map(|leaf| Some(leaf.length? * u64::from(leaf.ty.elem().bytes())));
        let too_large = || mistake(node.span, "the constants are too large: the limit is 256 MiB for all together");
        self.allowance.bytes = self.allowance.bytes.checked_sub(in_memory.clone().sum()).ok_or_else(too_large)?;
        let mut buffers: Vec<Vec<u8>> = in_memory.map(|bytes| vec![0; bytes as usize]).collect();
        let arguments = buffers.iter_mut().map(|bytes| Argument::Memory(Buffer::Mutable(bytes))).collect();
        let mut settings =
            Settings { work: self.allowance.work, stack: STACK_BYTES, ..Settings::new(self.target.features) };
        let results = interpret_metered(&module, entry, arguments, &mut settings);
        self.allowance.work = settings.work;
        let results = results.map_err(|stop| stopped(stop, node))?;
        let (mut results, mut buffers) = (results.into_iter(), buffers.into_iter());
        let tables = leaves.iter().map(|leaf| match leaf.length {
            Some(_) => Table { elem: leaf.ty.elem(), bytes: buffers.next().unwrap_or_default().into() },
            None => Table::from_lanes(leaf.ty.elem(), results.next().unwrap_or_default()),
        });
        Ok(tables.collect())
    }

    /// The elements of a scalar, or of an array literal of any rank, if they all fold.
    pub fn fold_table(&mut self, node: &Node<'a>, locals: &[Local<'a>]) -> Result<Option<Table>> {
        if let Kind::Bytes(bytes) = &node.kind {
            return Ok(Some(Table { elem: Elem::I8, bytes: bytes.clone() }));
        }
        let mut elem = node.ty;
        while self.types.head(elem) == Head::Array {
            elem = self.types.inner(elem);
        }
        let (Some(scalar), mut lanes) = (self.types.scalar(elem), Vec::new()) else { return Ok(None) };
        Ok(self.fold_into(node, locals, &mut lanes)?.then(|| Table::from_lanes(scalar.elem(self.shape), lanes)))
    }

    fn fold_into(&mut self, node: &Node<'a>, locals: &[Local<'a>], lanes: &mut Vec<u64>) -> Result<bool> {
        match &node.kind {
            Kind::Array(elements) => {
                elements.iter().try_fold(true, |all, it| Ok(all && self.fold_into(it, locals, lanes)?))
            }
            _ => Ok(self.fold(node, locals)?.map(|lane| lanes.push(lane)).is_some()),
        }
    }

    /// The lane of a scalar that is plainly constant.
    pub fn fold(&mut self, node: &Node<'a>, locals: &[Local<'a>]) -> Result<Option<u64>> {
        let Head::Scalar(ty) = self.types.head(node.ty) else { return Ok(None) };
        Ok(match &node.kind {
            &Kind::Number(number) => Some(number.bits(ty) as u64 & ty.elem(self.shape).ones()),
            &Kind::Lane(lane) => Some(lane),
            &Kind::Local(id) => {
                locals.get(id).and_then(|local| local.known).map(|lane| lane & ty.elem(self.shape).ones())
            }
            Kind::Count(inner) => self.fold(inner, locals)?,
            &Kind::Const(def) => self.constant(def)?[0].get(0),
            Kind::Block(statements, Some(tail)) if statements.is_empty() => self.fold(tail, locals)?,
            Kind::Builtin(Builtin::Len, operands) if let Kind::Local(_) | Kind::Const(_) = operands[0].kind => {
                self.types.parts(operands[0].ty).get(1).and_then(|&length| self.types.value(length))
            }
            Kind::Builtin(builtin, operands) if matches!(operands.len(), 1 | 2) => {
                let Some(first) = self.fold(&operands[0], locals)? else { return Ok(None) };
                let second = operands.get(1).map_or(Ok(Some(0)), |second| self.fold(second, locals))?;
                second.and_then(|second| self.fold_builtin(*builtin, operands[0].ty, ty, [first, second]))
            }
            Kind::Chain(first, links) => {
                let (mut lane, mut from) = (self.fold(first, locals)?, first.ty);
                for link in links {
                    let Some((left, to)) = lane.zip(self.types.scalar(link.ty)) else { return Ok(None) };
                    lane = match (link.operator, left) {
                        (Operator::AndAnd, 0) | (Operator::OrOr, 1) => lane,
                        (Operator::AndAnd | Operator::OrOr, _) => self.fold(&link.operand, locals)?,
                        (Operator::Builtin(builtin), _) => self
                            .fold(&link.operand, locals)?
                            .and_then(|right| self.fold_builtin(builtin, from, to, [left, right])),
                    };
                    from = link.ty;
                }
                lane
            }
            _ => None,
        })
    }

    fn fold_builtin(&self, builtin: Builtin, from: Ty, to: Scalar, [a, b]: [u64; 2]) -> Option<u64> {
        let from = self.types.scalar(from).filter(|_| !self.has_users_substitute(builtin))?;
        if from.is_half() || to.is_half() {
            return None;
        }
        let (old, new) = (from.elem(self.shape), to.elem(self.shape));
        let (op, operands) = match builtin {
            Builtin::Cast if from == Scalar::Bool && to.is_float() => return None,
            Builtin::Cast => match builtin::conversion(from, to, self.shape) {
                Some(op) => (op, [a, 0, 0]),
                None => return Some(a),
            },
            Builtin::Not => (Op::Xor, [a, old.ones(), 0]),
            Builtin::Neg if from.is_float() => (Op::FNeg, [a, 0, 0]),
            Builtin::Neg => (Op::Sub, [0, a, 0]),
            _ if builtin.swaps_operands() => (builtin.operation(from)?, [b, a, 0]),
            _ => (builtin.operation(from)?, [a, b & old.ones(), 0]),
        };
        // The flush mode of the code around is not known here, so it must not matter.
        let [exact, flushed] =
            [eval::Flush::Never, eval::Flush::BeforeRounding].map(|flush| eval::lane(op, old, new, operands, flush));
        exact.filter(|_| exact == flushed)
    }
}

fn stopped(stop: Stop, node: &Node<'_>) -> Box<Mistake> {
    let (message, pos) = match stop {
        Stop::Trap(kind, pos, explanation) => {
            let colon = if explanation.is_empty() { "" } else { ": " };
            (format!("this constant cannot be computed: {}{colon}{explanation}", kind.message()), pos)
        }
        Stop::OutOfFuel(pos) => (
            format!("this constant does not finish: the limit is {} million steps", Allowance::FULL.work / 1_000_000),
            pos,
        ),
        Stop::Invalid(error) => return Mistake::from_ir(&error).note(node.span, "while computing this constant"),
    };
    let error = mistake(node.span, message);
    if pos == node.span.pos() { error } else { error.note(Span::at(pos), "it stopped here") }
}
