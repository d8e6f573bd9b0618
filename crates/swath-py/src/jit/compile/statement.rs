//! Statements other than loops.

use super::super::bridge::Expected;
use super::super::syntax::{Expr, Kind, Name, Statement, StatementKind};
use super::super::variant::Exception;
use super::expression::Truth;
use super::marshal::Outgoing;
use super::value::Value;
use super::{Compiler, Result, Site, Stop, raise, refuse};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use swath::builder::{Flags, Val};

impl<'py> Compiler<'_, '_, 'py> {
    pub(super) fn block(&mut self, block: &[Statement<'py>]) -> Result<()> {
        for statement in block {
            if !self.s.is_reached {
                break;
            }
            self.at_line(statement.line);
            self.recovering(|this| this.statement(statement))?;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement<'py>) -> Result<()> {
        match &statement.kind {
            StatementKind::Expr(value) => self.expr_or_none(value).map(drop),
            StatementKind::Assign(targets, Expr { kind: Kind::Tuple(parts), .. })
                if let [Expr { kind: Kind::Tuple(targets), .. }] = &targets[..]
                    && targets.len() == parts.len()
                    && !targets.iter().chain(parts).any(|it| matches!(it.kind, Kind::Starred(_))) =>
            {
                let values: Vec<Value> = parts.iter().map(|part| self.expr_or_none(part)).collect::<Result<_>>()?;
                targets.iter().zip(values).try_for_each(|(target, value)| self.assign(target, value))
            }
            StatementKind::Assign(targets, value) => {
                let (value, (last, others)) =
                    (self.expr_or_none(value)?, targets.split_last().expect("it has a target"));
                others.iter().try_for_each(|target| self.assign(target, value.clone()))?;
                self.assign(last, value)
            }
            StatementKind::Modify(target, operator, value) => self.modify(target, operator, value),
            StatementKind::If(test, blocks) => match self.condition(test)? {
                Truth::Known(holds) => self.block(&blocks[usize::from(!holds)]),
                Truth::Test(holds) if self.check_for_raise(holds, blocks)? => Ok(()),
                Truth::Test(holds) => {
                    let arm = |this: &mut Self, holds: bool| this.block(&blocks[usize::from(!holds)]).map(|()| None);
                    self.branch(self.site(statement.id), holds, Some(statement), arm).map(drop)
                }
            },
            StatementKind::Loop(head, blocks) => self.any_loop(statement, head, blocks),
            StatementKind::Break => self.jump(true),
            StatementKind::Continue => self.jump(false),
            StatementKind::Return(value) => self.expr_or_none(value).and_then(|value| self.leave(value)),
            StatementKind::Raise(exception) => {
                let (exception, mut out) = (self.expr(exception)?, Outgoing::default());
                let made = self.exception_of(exception)?;
                let template = self.template(&made, &mut out)?;
                if !out.is_empty() {
                    self.send_call("raise".into(), &self.helper("throw")?, vec![made].into(), None, Expected::Nothing)?;
                }
                self.raising(Exception::Made(template), |b| b.assert(false))?;
                Err(Stop::Unreached)
            }
        }
    }

    /// A class stands for its instance.
    fn exception_of(&mut self, raised: Value<'py>) -> Result<Value<'py>> {
        match &raised {
            Value::Object(class) if class.is_callable() => self.call(raised.clone(), Default::default()),
            Value::Deferred(_) => Ok(raised),
            _ => refuse("only a new exception can be raised", "write `raise ValueError(...)`"),
        }
    }

    /// Builds `if ...: raise E("text")` as a check, which is no branch, and says whether it is that.
    fn check_for_raise(&mut self, fails: Val, blocks: &[Vec<Statement<'py>>; 2]) -> Result<bool> {
        let ([Statement { kind: StatementKind::Raise(raised), line, .. }], []) = (&blocks[0][..], &blocks[1][..])
        else {
            return Ok(false);
        };
        let Kind::Call(class, arguments, keywords) = &raised.kind else { return Ok(false) };
        if !matches!(class.kind, Kind::Name(..))
            || !keywords.is_empty()
            || !arguments.iter().all(|it| matches!(it.kind, Kind::Constant(_)))
        {
            return Ok(false);
        }
        self.at_line(*line);
        let made = self.expr(raised).and_then(|raised| self.exception_of(raised))?;
        let (template, holds) = (self.template(&made, &mut Outgoing::default())?, self.b.not(fails)?);
        self.raising(Exception::Made(template), |b| b.assert(holds))?;
        self.assume_test(fails, false);
        Ok(true)
    }

    /// Builds both sides of `test`, and joins the variables that `statement` assigns, and the sides' values.
    pub(super) fn branch(
        &mut self,
        site: Site,
        test: Val,
        statement: Option<&Statement<'py>>,
        mut arm: impl FnMut(&mut Self, bool) -> Result<Option<Value<'py>>>,
    ) -> Result<Option<Value<'py>>> {
        let names = statement.map_or(&[][..], |statement| &statement.joined);
        let with = |this: &Self, value| this.variables(names).into_iter().chain([value]).collect();
        let mut join = self.open_join(site, false, with(self, None))?;
        let (before, line, mut is_reached) = (self.frame().locals.clone(), self.s.line, [false; 2]);
        for holds in [true, false] {
            if holds {
                self.b.begin_if(test)?
            } else {
                self.b.begin_else()?
            };
            self.scoped(|this| {
                this.assume_test(test, holds);
                let value = this.recovering(|this| arm(this, holds))?.flatten();
                is_reached[usize::from(holds)] = this.s.is_reached;
                if this.s.is_reached { this.arrive(&mut join, with(this, value)) } else { Ok(()) }
            })?;
            (self.frame_mut().locals, self.s.is_reached) = (before.clone(), true);
            self.at(line);
        }
        self.b.end()?;
        match is_reached {
            [false, false] => return Err(Stop::Unreached),
            [true, true] => {}
            [_, holds] => self.assume_test(test, holds),
        }
        let mut values = self.joined(&mut join)?;
        let value = values.pop().flatten();
        statement.into_iter().for_each(|statement| self.set_variables(statement, std::mem::take(&mut values)));
        Ok(value)
    }

    pub(super) fn variables(&self, names: &[Name]) -> Vec<Option<Value<'py>>> {
        names.iter().map(|&name| self.frame().locals[name].clone()).collect()
    }

    /// What `statement` assigns but does not join is never read.
    pub(super) fn set_variables(&mut self, statement: &Statement<'py>, joined: Vec<Option<Value<'py>>>) {
        let locals = &mut self.frame_mut().locals;
        statement.assigned.iter().for_each(|&name| locals[name] = None);
        statement.joined.iter().zip(joined).for_each(|(&name, value)| locals[name] = value);
    }

    pub(super) fn assign(&mut self, target: &Expr<'py>, value: Value<'py>) -> Result<()> {
        let value = if matches!(target.kind, Kind::Name(..)) { value } else { self.not_none(value)? };
        match &target.kind {
            &Kind::Name(name, _) => self.frame_mut().locals[name] = Some(value),
            Kind::Tuple(targets) | Kind::List(targets) => {
                if targets.iter().any(|target| matches!(target.kind, Kind::Starred(_))) {
                    return refuse("`*` is not supported in an assignment", "take a slice");
                }
                let parts = self.unpack(value, targets.len())?;
                targets.iter().zip(parts).try_for_each(|(target, part)| self.assign(target, part))?;
            }
            Kind::Subscript(base, index) => {
                let (base, index) = (self.expr(base)?, self.expr(index)?);
                self.enter(target.id);
                self.set_item(base, index, value)?;
            }
            _ => {
                return refuse(
                    "only variables and elements can be assigned",
                    "write `a[...] = value` to change an array",
                );
            }
        }
        Ok(())
    }

    fn unpack(&mut self, value: Value<'py>, count: usize) -> Result<Vec<Value<'py>>> {
        const WRONG: &str = "too many or not enough values to unpack";
        if let Some(items) = value.as_items() {
            return if items.len() == count { Ok(items.to_vec()) } else { raise::<PyValueError, _>(WRONG) };
        }
        let sequence = self.sequence(value)?;
        let len = self.count(&sequence)?;
        let fits = self.test("eq", &len, &(count as i64).into())?;
        self.check::<PyValueError>(fits, WRONG)?;
        self.assume_test(fits, true);
        (0..count as i64).map(|place| self.sequence_item(&sequence, &place.into())).collect()
    }

    /// `target op= value`
    fn modify(&mut self, target: &Expr<'py>, operator: &str, value: &Expr<'py>) -> Result<()> {
        let Kind::Subscript(base, index) = &target.kind else {
            let (old, operand) = (self.expr(target)?, self.expr(value)?);
            self.enter(target.id);
            let is_shared = matches!(target.kind, Kind::Name(name, _) if self.frame().shared_totals.contains(&name));
            let outer = self.b.set_flags(Flags::NONE);
            self.b.set_flags(if is_shared { outer | Flags::REASSOC } else { outer });
            let new = self.modified(old, operator, operand);
            self.b.set_flags(outer);
            return self.assign(target, new?);
        };
        let (base, index) = (self.expr(base)?, self.expr(index)?);
        let (base, index) = (self.settled(base)?, self.settled(index)?);
        self.enter(target.id);
        // `a[mask] += 1` is a blend, for which no elements need be gathered.
        if let (Value::Array(array), Kind::Constant(_) | Kind::Name(..)) = (&base, &value.kind)
            && matches!(operator, "add" | "subtract" | "multiply" | "divide")
            && self.is_mask(array, &index)?
            && let operand = self.expr(value)?
            && operand.number_type().is_some()
        {
            let changed = self.operate(operator, vec![base.clone(), operand])?;
            let blended = self.elementwise("where", vec![index, changed, base.clone()])?;
            return self.store_result(&base, blended);
        }
        let (old, operand) = (self.get_item(base.clone(), index.clone())?, self.expr(value)?);
        let is_view = matches!((&old, &base), (Value::Array(old), Value::Array(base)) if std::rc::Rc::ptr_eq(&old.buffer, &base.buffer));
        let new = self.modified(old, operator, operand)?;
        if is_view { Ok(()) } else { self.set_item(base, index, new) }
    }

    /// An array or a list is changed in place.
    fn modified(&mut self, old: Value<'py>, operator: &str, operand: Value<'py>) -> Result<Value<'py>> {
        if operator == "add" && old.is_list() {
            return self.call_routine("list_extend", vec![old.clone(), operand]).map(|_| old);
        } else if !old.is_array() {
            return self.operate(operator, vec![old, operand]);
        }
        let old = self.settled(old)?;
        let new = self.operate(operator, vec![old.clone(), operand])?;
        self.store_result(&old, new).map(|()| old)
    }

    /// Writes the result of a ufunc to its `out`.
    pub(super) fn store_result(&mut self, out: &Value<'py>, result: Value<'py>) -> Result<()> {
        let (array, own) = (self.array(out)?, result.element_type().ok_or(Stop::Declined)?.element);
        if own != array.element
            && !self
                .numpy("can_cast")?
                .call1((own.descr(self.py), array.element.descr(self.py), "same_kind"))?
                .is_truthy()?
        {
            return raise::<PyTypeError, _>(format!(
                "Cannot cast ufunc output from {own} to {} with casting rule 'same_kind'",
                array.element
            ));
        }
        self.assign_array(&array, result)
    }
}
