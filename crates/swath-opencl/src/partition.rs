//! Shares a function's instructions out between the host and kernels.
//!
//! The host must run what leads to a launch, and what computes a pointer, which no kernel can hand back. The device
//! must run memory accesses, built-ins, loops and calls. Either can run the rest, and between two instructions of the
//! device that goes along, so that there are few launches.

use crate::c::{Origin, Writer};
use crate::plan::{Action, Launch, Routine};
use rustc_hash::{FxHashMap, FxHashSet};
use swath_ir::{Effect, FuncId, Function, Op, Pos, Value};

/// Writes the kernels of function 0, whose parameters have these origins.
pub fn partition(writer: &mut Writer, origins: Vec<Origin>) -> (Vec<Routine>, Vec<(Pos, String)>) {
    let entry = &writer.module[FuncId(0)];
    let is_known = |&value: &Value| matches!(entry.op(value), Op::Const | Op::Return | Op::Trap);
    if entry.params().is_empty() && entry.body().iter().all(is_known) {
        let routine = Routine { function: FuncId(0), actions: FxHashMap::default() };
        return (vec![routine], vec![(entry.pos, "no kernel runs, because the outcome is a constant".into())]);
    }
    if !writer.facts[0].launches {
        let action = writer.serial_kernel(FuncId(0), &origins, entry.body());
        let routine = Routine { function: FuncId(0), actions: [(entry.body()[0], action)].into_iter().collect() };
        let remark = "the function runs on the device as one work item, because it has no `#[parallel]` loop";
        return (vec![routine], vec![(entry.pos, remark.into())]);
    }
    let remarks = vec![(entry.pos, "the host computes the scalars and branches between the kernels".into())];
    let mut partition = Partition { writer, routines: Vec::new(), known: FxHashMap::default(), remarks };
    partition.routine(FuncId(0), origins, Value::NONE);
    (partition.routines, partition.remarks)
}

struct Partition<'p, 'a> {
    writer: &'p mut Writer<'a>,
    routines: Vec<Routine>,
    /// By function, and by which of its parameters are whole buffers.
    known: FxHashMap<(FuncId, Vec<bool>), usize>,
    remarks: Vec<(Pos, String)>,
}

/// A routine in the making.
struct Draft<'a> {
    id: FuncId,
    function: &'a Function,
    origins: Vec<Origin>,
    /// If the function is a launcher's part: its loop.
    spread: Value,
    actions: FxHashMap<Value, Action>,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Host,
    Device,
    Either,
}

impl<'a> Partition<'_, 'a> {
    fn routine(&mut self, id: FuncId, origins: Vec<Origin>, spread: Value) -> usize {
        let key = (id, origins.iter().map(|origin| origin.is_whole).collect());
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let function = &self.writer.module[id];
        let mut draft = Draft { id, function, origins, spread, actions: FxHashMap::default() };
        self.region(&mut draft, function.body());
        self.routines.push(Routine { function: id, actions: draft.actions });
        self.known.insert(key, self.routines.len() - 1);
        self.routines.len() - 1
    }

    fn region(&mut self, draft: &mut Draft<'a>, region: &[Value]) {
        let sides: Vec<Side> = region.iter().map(|&value| self.side(draft, value)).collect();
        let mut next = 0;
        while next < region.len() {
            if sides[next] != Side::Device {
                self.on_host(draft, region[next]);
                next += 1;
                continue;
            }
            let run = sides[next..].iter().take_while(|&&side| side != Side::Host);
            let length = (1..).zip(run).filter(|&(_, &side)| side == Side::Device).last().map_or(1, |(count, _)| count);
            let action = self.writer.serial_kernel(draft.id, &draft.origins, &region[next..next + length]);
            self.remark(draft.function[region[next]].pos, &action, "the code from here runs as one work item");
            draft.actions.insert(region[next], action);
            next += length;
        }
    }

    fn side(&self, draft: &Draft, value: Value) -> Side {
        let function = draft.function;
        let launches = |value: Value| {
            value == draft.spread
                || (function.op(value) == Op::Invoke
                    && self.writer.facts[function[value].function().0 as usize].launches)
        };
        let needs_device = |value: Value| {
            matches!(function.op(value), Op::Native | Op::Loop | Op::For)
                || matches!(function.op(value).effect(), Effect::Reads | Effect::Writes | Effect::Calls)
        };
        let is_hosts =
            matches!(function.op(value), Op::Offset | Op::Retype) || function.op(value).effect() == Effect::Ends;
        if is_hosts || function.contains(&[value], &mut { launches }) || gives_pointer(function, value) {
            Side::Host
        } else if function.contains(&[value], &mut { needs_device }) {
            Side::Device
        } else {
            Side::Either
        }
    }

    fn on_host(&mut self, draft: &mut Draft<'a>, value: Value) {
        let (function, module) = (draft.function, self.writer.module);
        for &arg in function.args(value).iter().filter(|&&arg| function.op(arg) == Op::Address) {
            self.writer.tables.place(module, function[arg].imm);
        }
        let action = match function.op(value) {
            _ if value == draft.spread => {
                let action = self.writer.spread_kernel(draft.id, &draft.origins, value);
                self.remark(function[value].pos, &action, "each iteration is a work item");
                action
            }
            Op::Invoke if module[function[value].function()].attributes.launches => self.launch(draft, value),
            Op::Invoke => {
                let origins = draft.origins_of(function.args(value).iter().copied());
                Action::Call(self.routine(function[value].function(), origins, Value::NONE))
            }
            _ => return function.regions(value).for_each(|region| self.region(draft, region)),
        };
        draft.actions.insert(value, action);
    }

    fn launch(&mut self, draft: &Draft<'a>, call: Value) -> Action {
        let launch = Launch::new(self.writer.module, draft.function, call);
        let part = &self.writer.module[launch.part];
        if let Some(spread) = independent_loop(part).filter(|_| launch.combine.is_none()) {
            return Action::Enter(self.routine(launch.part, draft.origins_of(launch.part_arguments()), spread));
        }
        let action = self.writer.sharing_kernels(draft.id, &draft.origins, call);
        let how = match launch.combine {
            Some(_) => "work items share the iterations, and work-groups reduce their results",
            None => "work items share the iterations",
        };
        self.remark(draft.function[call].pos, &action, how);
        action
    }

    fn remark(&mut self, pos: Pos, action: &Action, how: &str) {
        if let Action::Serial { kernel, .. } | Action::Spread(kernel) | Action::Share { kernel, .. } = *action {
            self.remarks.push((pos, format!("kernel `{}`: {how}", self.writer.kernels[kernel].name)));
        }
    }
}

impl Draft<'_> {
    fn origins_of(&self, args: impl Iterator<Item = Value>) -> Vec<Origin> {
        args.map(|arg| Origin::of(self.function, &self.origins, arg)).collect()
    }
}

/// The loop of a launcher's part, if it carries nothing from one iteration to the next.
fn independent_loop(part: &Function) -> Option<Value> {
    let mut found = Vec::new();
    part.walk(part.body(), &mut |value| {
        found.extend((part.op(value) == Op::For && part.arg(value, 0) == part.params()[0]).then_some(value));
    });
    let &[only] = &found[..] else { return None };
    part.results(only).is_empty().then_some(only)
}

/// Whether a pointer leaves the construct `value`, as its result or by a jump to one around it.
fn gives_pointer(function: &Function, value: Value) -> bool {
    let mut inner = FxHashSet::default();
    function.op(value).effect() == Effect::Nests
        && function.contains(&[value], &mut |inst| {
            inner.extend((inst != value && function.op(inst).effect() == Effect::Nests).then_some(inst));
            let leaves = match function.op(inst) {
                Op::Break => !inner.contains(&function[inst].label()),
                Op::Continue => !inner.contains(&function[inst].label()) && function[inst].label() != value,
                op => op == Op::For && inst == value,
            };
            leaves && function.args(inst).iter().any(|&arg| function.ty(arg).is_pointer())
        })
}
