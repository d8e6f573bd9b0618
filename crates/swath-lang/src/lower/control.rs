//! Blocks, branches and loops.

use super::builtin::Operand;
use super::place::{Part, Place};
use super::{Flow, Lowerer, Stop};
use crate::builtin::Builtin;
use crate::diagnostic::Result;
use crate::source::Span;
use crate::tree::{Case, Kind, Loop, LoopHead, Node, Pattern, PatternKind, Write};
use crate::types::{Head, Ty};
use smallvec::SmallVec;
use swath_ir::{Builder, Hints, Op, Value, Values, Variable};

/// Up to this many arms become nested `if`s, which turn into selects and masks most easily. More become a flat run of
/// `if`s in a `block`, which takes no depth and can become a jump table.
const MAX_NESTED_ARMS: usize = 4;
const MAX_NESTED_BRANCHES: usize = 12;

/// Where the ways out of a construct meet. An array made inside would end with its region, so it is copied out.
#[derive(Clone)]
pub(super) struct Join {
    pub label: Value,
    /// For each leaf that is an array: the slice that receives it, and its length. With no array, it may be empty.
    pub destinations: SmallVec<[Option<(Value, u64)>; 2]>,
    /// The depth of the source block around the construct.
    pub depth: u32,
}

impl Default for Join {
    fn default() -> Join {
        Join { label: Value::NONE, destinations: SmallVec::new(), depth: 0 }
    }
}

impl Join {
    /// Copies the arrays among `values` out, and returns the others.
    pub fn pack(&self, b: &mut Builder, values: Values) -> Values {
        if !self.has_arrays() {
            return values;
        }
        let kept = values.into_iter().zip(&self.destinations).filter_map(|(value, destination)| {
            let Some((to, length)) = *destination else { return Some(value) };
            if to != value {
                b.emit(Op::Copy, swath_ir::Type::VOID, &[to, value], length);
            }
            None
        });
        kept.collect()
    }

    fn has_arrays(&self) -> bool {
        self.destinations.iter().any(Option::is_some)
    }

    fn unpack(&self, results: Values) -> Values {
        if !self.has_arrays() {
            return results;
        }
        let mut results = results.into_iter();
        self.destinations
            .iter()
            .filter_map(|destination| destination.map(|(to, _)| to).or_else(|| results.next()))
            .collect()
    }
}

impl<'a> Lowerer<'_, 'a> {
    fn join(&mut self, ty: Ty, span: Span) -> Result<Join> {
        if ty == Ty::UNIT || self.types().is_plain(ty) {
            return Ok(Join { depth: self.frame.depth, ..Join::default() });
        }
        let destinations = self
            .leaves(ty, span)?
            .into_iter()
            .map(|leaf| leaf.length.map(|length| (self.allocate_zeroed(leaf), length)));
        Ok(Join { label: Value::NONE, destinations: destinations.collect(), depth: self.frame.depth })
    }

    /// Lowers the rest of a region, whose end may not be reached.
    pub(super) fn region(&mut self, lower: impl FnOnce(&mut Self) -> Flow<Values>) -> Result<Values> {
        self.frame.depth += 1;
        let values = lower(self);
        self.frame.depth -= 1;
        match values {
            Ok(values) => Ok(values),
            Err(Stop::Diverged) => Ok(Values::new()),
            Err(Stop::Error(error)) => Err(error),
        }
    }

    /// The results with which `node` leaves for `join`.
    fn exit(&mut self, node: &Node<'a>, join: &Join) -> Flow<Values> {
        let values = self.viewed(node)?;
        self.require_outliving(&values, node.ty, join.depth, node.value_span())?;
        Ok(join.pack(&mut self.b, values))
    }

    pub(super) fn block(&mut self, statements: &[Node<'a>], tail: Option<&Node<'a>>) -> Flow<Values> {
        self.frame.depth += 1;
        let values = statements.iter().try_for_each(|statement| self.value(statement).map(drop)).and_then(|()| {
            let Some(tail) = tail else { return Ok(Values::new()) };
            let values = self.moved(tail, self.frame.depth)?;
            self.require_outliving(&values, tail.ty, self.frame.depth - 1, tail.span)?;
            Ok(values)
        });
        self.frame.depth -= 1;
        values
    }

    pub(super) fn labelled(&mut self, body: &Node<'a>, ty: Ty) -> Flow<Values> {
        let mut join = self.join(ty, body.span)?;
        join.label = self.b.begin_block();
        self.frame.targets.push(join.clone());
        let values = self.region(|lowerer| lowerer.exit(body, &join))?;
        self.frame.targets.pop();
        Ok(join.unpack(self.b.end(&values)))
    }

    pub(super) fn leave(&mut self, target: usize, value: &Node<'a>) -> Flow<()> {
        let join = self.frame.targets[target].clone();
        let values = self.exit(value, &join)?;
        self.b.break_to(join.label, &values);
        Ok(())
    }

    pub(super) fn cases(
        &mut self,
        scrutinee: Option<&Node<'a>>,
        cases: &[Case<'a>],
        ty: Ty,
        span: Span,
    ) -> Flow<Values> {
        let subject = match scrutinee {
            Some(scrutinee) => {
                let values = self.value(scrutinee)?;
                self.hold(values, scrutinee.ty, false, scrutinee.span)?
            }
            None => Place::new(),
        };
        if let [only] = cases {
            only.pattern.iter().try_for_each(|pattern| self.bind(pattern, &subject))?;
            return self.value(&only.body);
        }
        self.at(span);
        let mut join = self.join(ty, span)?;
        let has_guards = cases.iter().any(|case| case.pattern.is_some() && case.condition.is_some());
        if !has_guards && cases.len() <= if scrutinee.is_some() { MAX_NESTED_ARMS } else { MAX_NESTED_BRANCHES } {
            return self.nested_cases(cases, &subject, &join).map(|results| join.unpack(results));
        }
        join.label = self.b.begin_block();
        let values = self.region(|lowerer| {
            let (last, tested) = cases.split_last().ok_or(Stop::Diverged)?;
            tested.iter().try_for_each(|case| lowerer.flat_case(case, &subject, &join))?;
            lowerer.chosen(last, &subject, &join)
        })?;
        Ok(join.unpack(self.b.end(&values)))
    }

    fn nested_cases(&mut self, cases: &[Case<'a>], subject: &Place, join: &Join) -> Flow<Values> {
        let (case, rest) = cases.split_first().ok_or(Stop::Diverged)?;
        if rest.is_empty() {
            return self.chosen(case, subject, join);
        }
        self.begin_case(case, subject)?;
        let values = self.region(|lowerer| lowerer.chosen(case, subject, join))?;
        self.b.begin_else(&values);
        let values = self.region(|lowerer| lowerer.nested_cases(rest, subject, join))?;
        Ok(self.b.end(&values))
    }

    fn flat_case(&mut self, case: &Case<'a>, subject: &Place, join: &Join) -> Flow<()> {
        self.begin_case(case, subject)?;
        self.region(|lowerer| {
            case.pattern.iter().try_for_each(|pattern| lowerer.bind(pattern, subject))?;
            let guard = case.condition.as_ref().filter(|_| case.pattern.is_some());
            if let Some(guard) = guard {
                let holds = lowerer.single(guard)?;
                lowerer.b.begin_if(holds);
            }
            let values = lowerer.region(|lowerer| lowerer.exit(&case.body, join))?;
            lowerer.b.break_to(join.label, &values);
            Ok(if guard.is_some() { lowerer.b.end(&[]) } else { Values::new() })
        })?;
        self.b.end(&[]);
        Ok(())
    }

    /// Opens an `if` on the case's pattern, or else on its condition.
    fn begin_case(&mut self, case: &Case<'a>, subject: &Place) -> Flow<()> {
        let (holds, span) = match (&case.pattern, &case.condition) {
            (Some(pattern), _) => (self.matches(pattern, subject)?, pattern.span),
            (None, Some(condition)) => (Some(self.single(condition)?), condition.span),
            (None, None) => (None, case.body.span),
        };
        self.at(span);
        let is_mark = |statement: &Node| matches!(statement.kind, Kind::Builtin(Builtin::ColdPath, _));
        let cold = matches!(&case.body.kind, Kind::Block(statements, _) if statements.iter().any(is_mark));
        let holds = holds.unwrap_or_else(|| self.b.bool(true));
        self.b.begin_if_hinted(holds, Hints { cold, ..Hints::default() });
        Ok(())
    }

    fn chosen(&mut self, case: &Case<'a>, subject: &Place, join: &Join) -> Flow<Values> {
        case.pattern.iter().try_for_each(|pattern| self.bind(pattern, subject))?;
        self.exit(&case.body, join)
    }

    /// Whether the value at `place` matches `pattern`, unless every value does.
    fn matches(&mut self, pattern: &Pattern<'a>, place: &Place) -> Flow<Option<Value>> {
        let mut tests = Values::new();
        match &pattern.kind {
            PatternKind::Wildcard | PatternKind::Bind(_, None) => {}
            PatternKind::Bind(_, Some(inner)) => return self.matches(inner, place),
            PatternKind::Or(alternatives) => {
                let each: Option<Values> =
                    alternatives.iter().map(|it| self.matches(it, place)).collect::<Flow<_>>()?;
                return Ok(each.and_then(|each| each.into_iter().reduce(|a, b| self.b.binary(Op::Or, a, b))));
            }
            PatternKind::Parts(parts) => {
                for (index, part) in parts {
                    let inner = self.part_of(place, pattern, *index)?;
                    tests.extend(self.matches(part, &inner)?);
                }
            }
            PatternKind::Equal(constant) => tests.push(self.test(Builtin::Eq, place, constant)?),
            PatternKind::Range { start, end, inclusive } => {
                for (builtin, bound) in
                    [(Builtin::Ge, start), (if *inclusive { Builtin::Le } else { Builtin::Lt }, end)]
                {
                    tests.extend(bound.as_ref().map(|bound| self.test(builtin, place, bound)).transpose()?);
                }
            }
        }
        Ok(tests.into_iter().reduce(|a, b| self.b.binary(Op::And, a, b)))
    }

    fn test(&mut self, comparison: Builtin, place: &Place, constant: &Node<'a>) -> Flow<Value> {
        let bound = self.operand(constant)?;
        let value = Operand::of(&self.view(place, constant.ty, constant.span)?, constant.ty);
        Ok(self.instructions(comparison, &[value, bound], Ty::BOOL, constant.span)?[0])
    }

    pub(super) fn any_loop(&mut self, written: &Loop<'a>, ty: Ty, span: Span) -> Flow<Values> {
        let mut join = self.join(ty, span)?;
        let assigned = self.assigned(&written.writes);
        let mut item = None;
        join.label = match &written.head {
            LoopHead::For(pattern, sequence) => {
                let (label, place) = self.begin_sequence(sequence, &assigned, written.hints, span)?;
                item = Some((pattern, place));
                label
            }
            _ => self.b.begin_loop(&[], &assigned, written.hints).0,
        };
        self.frame.targets.push(join.clone());
        self.region(|lowerer| {
            item.iter().try_for_each(|(pattern, place)| lowerer.bind(pattern, place))?;
            if let LoopHead::While(condition) = &written.head {
                let holds = lowerer.single(condition)?;
                let is_done = lowerer.b.not(holds);
                lowerer.b.begin_if(is_done);
                lowerer.b.break_to(join.label, &[]);
                lowerer.b.end(&[]);
            }
            lowerer.value(&written.body)
        })?;
        self.frame.targets.pop();
        self.at(span);
        Ok(join.unpack(self.b.end(&[])))
    }

    /// The variables that `writes` may set. Fields that a loop leaves alone stay invariant in it.
    fn assigned(&self, writes: &[Write]) -> Vec<Variable> {
        let mut variables = Vec::new();
        for (id, fields) in writes {
            let Some((place, _)) = &self.source.places[*id] else { continue };
            let (mut parts, mut ty) = (&place[..], self.source.locals[*id].ty);
            for &field in fields {
                while let Head::Reference { .. } = self.types().head(ty) {
                    ty = self.types().inner(ty);
                }
                (parts, ty) = (&parts[self.field_leaves(ty, field as usize)], self.types().fields(ty)[field as usize]);
            }
            variables.extend(parts.iter().filter_map(|part| match *part {
                Part::Variable(variable) | Part::Lane(variable, _) => Some(variable),
                _ => None,
            }));
        }
        variables.sort_unstable();
        variables.dedup();
        variables
    }
}
