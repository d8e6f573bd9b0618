//! Finds which variables are still to be read, by a walk from the end of a function to its start.
//!
//! ```text
//! for i in range(n):      `total` is joined at the head of the loop. `row` is not, so its type may be anything.
//!     row = a[i] * b
//!     total += row.sum()  this is the last read of `row`, so its formula can be fused into the sum
//! ```

use super::syntax::{Expr, Function, Kind, LoopHead, Name, Statement, StatementKind};
use std::collections::BTreeSet;

type Names = BTreeSet<Name>;

pub fn annotate(function: &mut Function) {
    let always: Names = function.captured.iter().copied().collect();
    let walk = Walk { always: &always, at_break: &always, at_continue: &always, annotates: true };
    walk.block(&mut function.body, always.clone());
}

#[derive(Clone, Copy)]
struct Walk<'w> {
    always: &'w Names,
    at_break: &'w Names,
    at_continue: &'w Names,
    /// It does not while it only finds what a loop's body reads before it assigns it.
    annotates: bool,
}

impl Walk<'_> {
    /// What is live ahead of `block`, given what is `live` after it.
    fn block(self, block: &mut [Statement], live: Names) -> Names {
        block.iter_mut().rev().fold(live, |live, statement| self.statement(statement, live))
    }

    fn statement(self, statement: &mut Statement, mut live: Names) -> Names {
        let mut joined = Names::new();
        match &mut statement.kind {
            StatementKind::Expr(value) => self.read(&[value], &mut live),
            StatementKind::Assign(targets, value) => {
                let places = targets.iter().flat_map(|target| self.assign(target, &mut live)).collect::<Vec<_>>();
                self.read(&[&places[..], &[value]].concat(), &mut live);
            }
            StatementKind::Modify(target, _, value) => self.read(&[target, value], &mut live),
            StatementKind::Return(value) | StatementKind::Raise(value) => {
                live = self.always.clone();
                self.read(&[value], &mut live);
            }
            StatementKind::Break => live = self.at_break.clone(),
            StatementKind::Continue => live = self.at_continue.clone(),
            StatementKind::If(test, [first, second]) => {
                joined = live.clone();
                live = &self.block(first, live.clone()) | &self.block(second, live);
                self.read(&[test], &mut live);
            }
            StatementKind::Loop(head, [body, otherwise]) => {
                let iteration = |walk: Walk, body: &mut [Statement], mut live: Names| {
                    live = walk.block(body, live);
                    let read = match &*head {
                        LoopHead::For(target, _) => walk.assign(target, &mut live),
                        LoopHead::While(test) => vec![test],
                    };
                    Walk { annotates: false, ..walk }.read(&read, &mut live);
                    live
                };
                let alone = Walk { at_break: self.always, at_continue: self.always, annotates: false, ..self };
                joined = &(&iteration(alone, body, Names::new()) | &live) | &self.block(otherwise, live.clone());
                if self.annotates {
                    iteration(Walk { at_break: &live, at_continue: &joined, ..self }, body, joined.clone());
                }
                live = joined.clone();
                if let LoopHead::For(_, sequence) = head {
                    self.read(&[sequence], &mut live);
                }
            }
        }
        if self.annotates && matches!(statement.kind, StatementKind::If(..) | StatementKind::Loop(..)) {
            let mut assigned = Names::new();
            find_assigned(statement, &mut assigned);
            (statement.joined, statement.assigned) =
                ((&assigned & &joined).into_iter().collect(), assigned.into_iter().collect());
        }
        live
    }

    /// Returns the parts of `target` that are read, as `a[i]` is.
    fn assign<'e, 'py>(self, target: &'e Expr<'py>, live: &mut Names) -> Vec<&'e Expr<'py>> {
        match &target.kind {
            Kind::Name(name, _) => {
                if !self.always.contains(name) {
                    live.remove(name);
                }
                Vec::new()
            }
            Kind::Tuple(parts) | Kind::List(parts) => parts.iter().flat_map(|part| self.assign(part, live)).collect(),
            _ => vec![target],
        }
    }

    fn read(self, exprs: &[&Expr], live: &mut Names) {
        let (mut reads, mut last) = (Vec::new(), Vec::new());
        for expr in exprs {
            expr.walk(&mut |part| match &part.kind {
                Kind::Name(name, is_last) => {
                    reads.push(*name);
                    last.push((*name, is_last));
                }
                Kind::Comprehension(_, outer) => reads.extend(outer),
                _ => {}
            });
        }
        for (name, is_last) in last.into_iter().filter(|_| self.annotates) {
            is_last.set(!live.contains(&name) && reads.iter().filter(|&&read| read == name).count() == 1);
        }
        live.extend(reads);
    }
}

fn find_assigned(statement: &Statement, assigned: &mut Names) {
    fn add(target: &Expr, assigned: &mut Names) {
        match &target.kind {
            Kind::Name(name, _) => _ = assigned.insert(*name),
            Kind::Tuple(parts) | Kind::List(parts) => parts.iter().for_each(|part| add(part, assigned)),
            _ => {}
        }
    }
    match &statement.kind {
        StatementKind::Assign(targets, _) => targets.iter().for_each(|target| add(target, assigned)),
        StatementKind::Modify(target, ..) | StatementKind::Loop(LoopHead::For(target, _), _) => add(target, assigned),
        _ => {}
    }
    if let StatementKind::If(_, blocks) | StatementKind::Loop(_, blocks) = &statement.kind {
        blocks.iter().flatten().for_each(|inner| find_assigned(inner, assigned));
    }
}
