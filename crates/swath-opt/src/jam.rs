//! Unroll-and-jam: runs several iterations of an outer loop side by side, in one copy of each inner loop.
//!
//! ```text
//! for i in 0..n {                              for i in (0..n).step_by(2) {
//!     let mut s = 0.0;                             let (mut s, mut t) = (0.0, 0.0);
//!     for k in 0..m { s += a[i][k] * x[k]; }       for k in 0..m { s += a[i][k] * x[k]; t += a[i + 1][k] * x[k]; }
//!     y[i] = s;                                    (y[i], y[i + 1]) = (s, t);
//! }                                            }
//! ```
//!
//! The rows share what they all read, and their chains overlap. A copy of the loop does the rows that are left. The pass
//! `version` has shown that this order is allowed, and has left the number of rows as a hint.

mod row;
mod strips;

use crate::analysis::recurrences::classify;
use crate::analysis::{
    Handover, Hoisting, Plan, constant_trips, cost, handovers, has_loops, has_writes, split_after_loops,
};
use crate::copier::{self, Copier, Hook, Operands, Verbatim};
use crate::{Context, Log, Outcome, Topic};
use row::Row;
use swath_ir::{Builder, ForLoop, Function, Hints, Module, Op, Value, Values};
use swath_target::Target;

pub fn run(module: &mut Module, context: &mut Context) -> Outcome {
    for function in module.functions.iter_mut().filter(|_| context.options.is_enabled("jam")) {
        if function.contains(function.body(), &mut |value| rows(function, value) > 1) {
            let b = context.builder(function, &module.tables);
            let vectors = context.options.is_enabled("vectorize").then_some(context.target);
            *function = copier::rebuild(function, b, &mut Jammer { vectors, log: context.log })?;
        }
    }
    Ok(())
}

fn rows(source: &Function, label: Value) -> u64 {
    if source.op(label) == Op::For { source.node(label).hints.jam.into() } else { 0 }
}

/// Whether the inner loop of the wavefront `label` can use vectors after all. That shows only now that its branches are
/// selects, and it carries its last result in a variable.
fn is_better_scanned(source: &Function, label: Value, target: &Target) -> bool {
    let is_scanned = |&inner: &Value| {
        let Ok(carried) = classify(&mut Plan::new(&[], source, inner, Hoisting::Nothing), &[]) else { return false };
        let mut kinds = carried.kinds.iter().zip(source.carried(inner).0);
        kinds.any(|(kind, &param)| kind.is_min_plus() && cost::scan_beats_wavefront(source.ty(param).elem(), target))
    };
    let mut inner_loops = source.region(label, 0).iter().filter(|&&value| source.op(value) == Op::For);
    source.node(label).hints.lag > 0 && inner_loops.any(is_scanned)
}

struct Jammer<'a> {
    /// The target, unless loops are not to be vectorized.
    vectors: Option<&'a Target>,
    log: &'a mut Log,
}

impl Hook for Jammer<'_> {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, label: Value) -> Outcome<bool> {
        let (source, rows) = (copier.source, rows(copier.source, label));
        let is_scanned = || self.vectors.is_some_and(|target| is_better_scanned(source, label, target));
        if rows < 2 || !stays_inside(source, label) || is_scanned() {
            return Ok(false);
        }
        let Some(handovers) = handovers(source, label) else { return Ok(false) };
        self.log.remark(Topic::Loop, b.pos, || match source.node(label).hints.lag {
            0 => format!("{rows} iterations run side by side, and share their inner loops"),
            lag => format!("{rows} iterations run side by side in scalar code, each {lag} behind the one before"),
        });
        let Some(inner) = strips::find(source, label) else {
            return jam(copier, b, label, &handovers, Strip(None)).map(|()| true);
        };
        self.log.remark(Topic::Loop, source[inner].pos, || {
            format!("its range is cut into strips of {}, whose cache lines all rows share", strips::COLUMNS)
        });
        let range = strips::begin(copier, b, inner);
        jam(copier, b, label, &handovers, Strip(Some((inner, range))))?;
        b.end(&[]);
        Ok(true)
    }
}

/// An inner loop that runs over only a part of its range, and that part.
#[derive(Clone, Copy)]
struct Strip(Option<(Value, [Value; 2])>);

impl Strip {
    fn operands(self, copier: &Copier, label: Value) -> Operands {
        match self.0 {
            Some((inner, [start, end])) if inner == label => Operands { start, end, ..copier.operands(label) },
            _ => copier.operands(label),
        }
    }
}

impl Hook for Strip {
    fn rewrite(&mut self, copier: &mut Copier, b: &mut Builder, value: Value) -> Outcome<bool> {
        let is_cut = self.0.is_some_and(|(inner, _)| inner == value);
        if is_cut {
            copier.for_loop(b, value, &self.operands(copier, value), &mut Verbatim)?;
        }
        Ok(is_cut)
    }
}

/// Builds the loop `label` for several rows at a time, and then for those that are left.
fn jam(copier: &mut Copier, b: &mut Builder, label: Value, handovers: &[Handover], mut strip: Strip) -> Outcome {
    let (source, rows) = (copier.source, rows(copier.source, label));
    let ForLoop { counter, body, .. } = source.for_loop(label);
    let Operands { start, end, step, mut inits } = copier.operands(label);
    let (stride, hints, lag) =
        (b.usize(rows), Hints { tuned: true, ..Hints::default() }, source.node(label).hints.lag.into());
    let mut copies = Copies { rows: vec![copier.clone(); rows as usize], counter, actives: Values::new(), lag, strip };
    let is_whole = constant_trips(b.func(), [start, end, step]).is_some_and(|trips| trips % rows == 0);
    if rows == cost::TILE_ROWS.into() && !is_whole && inits.is_empty() && can_repeat_a_row(source, body) {
        let (first, last) = (b.begin_for([start, end, stride], &[], &[], hints).1[0], b.binary_imm(Op::Sub, end, 1));
        for (row, copy) in (0..).zip(&mut copies.rows) {
            let own = b.binary_imm(Op::Add, first, row);
            copy.set(counter, b.binary(Op::MinU, own, last));
            copies.actives.push(b.binary(Op::LtU, own, end));
        }
        copies.region(b, body)?;
        b.end(&[]);
        return Ok(());
    }
    let span = b.binary(Op::SubSatU, end, start);
    let left = b.binary_imm(Op::RemU, span, rows);
    let whole = b.binary(Op::Sub, span, left);
    let middle = b.binary(Op::Add, start, whole);
    if !b.is_empty_range(start, middle) {
        let params = b.begin_for([start, middle, stride], &inits, &[], hints).1;
        for (row, copy) in (0..).zip(&mut copies.rows) {
            copy.set(counter, b.binary_imm(Op::Add, params[0], row));
        }
        let next = copies.iterations(b, label, handovers, &params[1..])?;
        inits = b.end(&next);
    }
    copier.locate(b, label);
    let results = copier.for_loop_with(b, label, &Operands { start: middle, end, step, inits }, hints, &mut strip)?;
    copier.set_all(source.results(label), &results);
    Ok(())
}

/// Whether a tile that reaches past the last row may compute that row again, and drop the result. One row by itself would
/// take nearly as long as a tile.
fn can_repeat_a_row(source: &Function, body: &[Value]) -> bool {
    !source.contains(body, &mut |value| match source.op(value) {
        Op::For => has_writes(source, &[value]),
        op => matches!(op, Op::Check | Op::Trap | Op::Unreachable | Op::Loop),
    })
}

/// Whether each region of a construct ends by a jump to that construct, and no other jump names it or leaves it.
fn stays_inside(source: &Function, label: Value) -> bool {
    let end = if source.op(label) == Op::If { Op::Break } else { Op::Continue };
    let strays = |value: Value| match source.op(value) {
        Op::Break | Op::Continue => source[value].label() <= label,
        op => op == Op::Return,
    };
    source.regions(label).all(|region| {
        region.split_last().is_some_and(|(&last, rest)| {
            source.op(last) == end && source[last].label() == label && !source.contains(rest, &mut { strays })
        })
    })
}

/// One copier for each row.
struct Copies<'a> {
    rows: Vec<Copier<'a>>,
    /// The counter of the jammed loop, as it was.
    counter: Value,
    /// For each row, if not all are sure to come here: whether it does. The others compute too, and write nothing.
    actives: Values,
    /// By how many iterations of the inner loop each row stays behind the one before.
    lag: u64,
    strip: Strip,
}

impl<'a> Copies<'a> {
    /// Copies the body of the jammed loop `label`, and returns what that carries on after all rows.
    fn iterations(
        &mut self,
        b: &mut Builder,
        label: Value,
        handovers: &[Handover],
        firsts: &[Value],
    ) -> Outcome<Values> {
        let source = self.rows[0].source;
        let (params, (early, late)) = (source.carried(label).0, split_after_loops(source, label));
        for (&param, handover) in params.iter().zip(handovers) {
            if let Handover::Apart(combiner) = handover {
                let identity = combiner.identity(b, &[], source.ty(param));
                self.rows.iter_mut().for_each(|row| row.set(param, identity));
            }
        }
        self.values(b, early)?;

        let (&last, late) = late.split_last().expect("a region ends with a jump");
        let (mut hook, mut carried) = (Row::new(late, self.counter), Values::from(firsts));
        for row in &mut self.rows {
            for k in (0..params.len()).filter(|&k| handovers[k] == Handover::Late) {
                row.set(params[k], carried[k]);
            }
            late.iter().try_for_each(|&value| row.one(b, value, &mut hook))?;
            for (k, next) in row.get_all(source.args(last)).into_iter().enumerate() {
                carried[k] = match handovers[k] {
                    Handover::Apart(combiner) if b.is_reachable() => combiner.apply(b, &[], carried[k], next),
                    _ => next,
                };
            }
        }
        hook.flush(b);
        Ok(carried)
    }

    /// Copies all but the last instruction of `region` for each row, and returns that one's operands, row after row.
    fn region(&mut self, b: &mut Builder, region: &'a [Value]) -> Outcome<Values> {
        let (&last, rest) = region.split_last().expect("a region ends with a jump");
        self.values(b, rest)?;
        Ok(self.rows.iter().flat_map(|row| row.get_all(row.source.args(last))).collect())
    }

    /// Copies `values` for each row, with the loops among them shared.
    fn values(&mut self, b: &mut Builder, values: &'a [Value]) -> Outcome {
        let (source, mut start) = (self.rows[0].source, 0);
        for (place, &value) in values.iter().enumerate().filter(|&(_, &value)| has_loops(source, &[value])) {
            self.straight(b, &values[start..place])?;
            start = place + usize::from(b.is_reachable() && self.share(b, value)?);
        }
        self.straight(b, &values[start..])
    }

    /// Copies `values` for one row after the other.
    fn straight(&mut self, b: &mut Builder, values: &[Value]) -> Outcome {
        let mut hook = Row::new(values, self.counter);
        for (index, row) in self.rows.iter_mut().enumerate() {
            hook.active = self.actives.get(index).copied();
            values.iter().try_for_each(|&value| row.one(b, value, &mut hook))?;
        }
        hook.flush(b);
        Ok(())
    }

    /// Builds one construct for all rows, if they agree on its range or its condition.
    fn share(&mut self, b: &mut Builder, label: Value) -> Outcome<bool> {
        let (source, first) = (self.rows[0].source, &self.rows[0]);
        let (args, hints, inits) = (source.args(label), source.node(label).hints, source.carried(label).1);
        let fixed = &args[..args.len() - inits.len()];
        let (own, results) = (first.get_all(fixed), source.results(label));
        let agree = self.rows.iter().all(|row| row.get_all(fixed) == own);
        let is_hull = source.op(label) == Op::If && hints.reads_freely && results.is_empty();
        if !matches!(source.op(label), Op::For | Op::If) || !(agree || is_hull) || !stays_inside(source, label) {
            return Ok(false);
        }
        first.locate(b, label);
        let firsts: Values = self.rows.iter().flat_map(|row| row.get_all(inits)).collect();
        let values = if source.op(label) == Op::For && self.lag > 0 {
            let Operands { start, end, .. } = first.operands(label);
            self.wavefront(b, label, [start, end], &firsts)?
        } else if source.op(label) == Op::For {
            let (_, params) = b.begin_for(self.strip.operands(first, label).range(), &firsts, &[], hints);
            self.rows.iter_mut().for_each(|row| row.set(source.for_loop(label).counter, params[0]));
            self.deal(source.carried(label).0, &params[1..]);
            self.region(b, source.region(label, 0))?
        } else if is_hull {
            let outer = self.actives.clone();
            let active = |(index, row): (usize, &Copier)| {
                outer.get(index).map_or(row.get(fixed[0]), |&outer| b.binary(Op::And, outer, row.get(fixed[0])))
            };
            self.actives = self.rows.iter().enumerate().map(active).collect();
            let any = self.actives.iter().fold(b.bool(false), |any, &active| b.binary(Op::Or, any, active));
            b.begin_if_hinted(any, hints);
            self.region(b, source.region(label, 0))?;
            self.actives = outer;
            Values::new()
        } else {
            b.begin_if_hinted(own[0], hints);
            let values = self.region(b, source.region(label, 0))?;
            b.begin_else(&values);
            self.region(b, source.region(label, 1))?
        };
        self.deal(results, &b.end(&values));
        Ok(true)
    }

    /// Runs the loop `label` with each row behind the one before. All rows are at work but for the first and the last few
    /// steps, which share one loop that tests each row. It leaves a loop over those two parts open.
    fn wavefront(
        &mut self,
        b: &mut Builder,
        label: Value,
        [start, end]: [Value; 2],
        firsts: &[Value],
    ) -> Outcome<Values> {
        let (span, zero, one, ramp) = (
            b.binary(Op::SubSatU, end, start),
            b.usize(0),
            b.usize(1),
            b.usize(self.lag * (self.rows.len() as u64 - 1)),
        );
        let (full, last, hints) =
            (b.binary(Op::MaxU, span, ramp), b.binary(Op::Add, span, ramp), Hints { tuned: true, ..Hints::default() });
        let parts = [zero, b.usize(2), one];
        let params = b.begin_for(parts, firsts, &[], hints).1;
        let is_first = b.binary(Op::Eq, params[0], zero);
        let partial = [b.select(is_first, zero, full), b.select(is_first, ramp, last), one];
        let whole = [ramp, b.select(is_first, full, zero), one];
        let mut carried = Values::from_slice(&params[1..]);
        for (range, is_partial) in [(partial, true), (whole, false)] {
            let params = b.begin_for(range, &carried, &[], Hints { cold: is_partial, ..hints }).1;
            let (width, mut next) = (firsts.len() / self.rows.len(), Values::new());
            for (index, row) in self.rows.iter_mut().enumerate() {
                let (own, passed) =
                    (&params[1 + index * width..][..width], b.binary_imm(Op::Sub, params[0], self.lag * index as u64));
                let (is_at_work, counter) = (b.binary(Op::LtU, passed, span), b.binary(Op::Add, start, passed));
                if is_partial {
                    b.begin_if(is_at_work);
                }
                let own_params: Values = [counter].into_iter().chain(own.iter().copied()).collect();
                let mut values = row.iteration(b, label, &own_params, &mut Verbatim)?;
                if is_partial {
                    b.begin_else(&values);
                    values = b.end(own);
                }
                next.extend(values);
            }
            carried = b.end(&next);
        }
        Ok(carried)
    }

    /// Gives each row its share of `new`, for the values `old`.
    fn deal(&mut self, old: &[Value], new: &[Value]) {
        self.rows.iter_mut().zip(new.chunks(old.len().max(1))).for_each(|(row, own)| row.set_all(old, own));
    }
}
