//! The instructions of a region in order, and control flow and traps among them.

use super::body::{Body, Role};
use super::expr::{Expr, type_name};
use swath_ir::{Effect, Elem, Flags, Op, Pos, Value};

/// Compilers limit the nesting of braces, so deeper branches are written with `goto`.
const DEEPEST_BRANCH: usize = 24;

/// A construct that is being written.
pub struct Open {
    label: Value,
    form: Form,
    /// Whether a `goto` names the place after it, and the end of its iteration.
    has_end: bool,
    has_next: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Branch,
    Loop,
    /// A loop whose one iteration is the whole kernel.
    WorkItem,
}

impl Body<'_, '_> {
    /// Writes instructions. `owner` is the construct that they are a whole region of, if there is one.
    pub fn region(&mut self, region: &[Value], owner: Value) {
        for &value in region {
            self.pos = self.function[value].pos;
            self.note_needs(value);
            match self.function.op(value).effect() {
                Effect::Nests => self.construct(value),
                Effect::Ends => self.jump(value, owner),
                // A device hides the wait for memory behind other work items.
                Effect::Traps if self.function.op(value) == Op::Prefetch => {}
                Effect::Traps => {
                    let failure = self.trap(value);
                    self.line(format!("if (!{}) {failure}", self.get(self.function.arg(value, 0))));
                }
                Effect::Calls => self.invoke(value),
                Effect::Reads | Effect::Writes => self.access(value),
                _ if self.function.ty(value).is_pointer() => self.address(value),
                _ => self.operation(value),
            }
        }
    }

    /// Writes the body of the `for` loop `label` as a whole kernel.
    pub fn iteration(&mut self, label: Value) {
        self.within(label, Form::WorkItem, |body| body.region(body.function.region(label, 0), label));
    }

    fn construct(&mut self, label: Value) {
        let function = self.function;
        let (carried, first) = function.carried(label);
        carried.iter().for_each(|&param| self.declare(param));
        self.assign_all(carried, first);
        for (position, &result) in function.results(label).iter().enumerate() {
            match function.op(label) {
                Op::For => self.alias(result, carried[position]),
                _ => self.declare(result),
            }
        }
        match function.op(label) {
            Op::Block => self.within(label, Form::Branch, |body| body.region(function.region(label, 0), label)),
            Op::If => self.within(label, Form::Branch, |body| body.branch(label)),
            _ => self.within(label, Form::Loop, |body| body.repeat(label)),
        }
    }

    fn within(&mut self, label: Value, form: Form, write: impl FnOnce(&mut Self)) {
        let is_loop = |value| matches!(self.function.op(value), Op::For | Op::Loop);
        let outer = self.in_innermost_loop;
        if form != Form::Branch {
            self.in_innermost_loop = !self.function.contains(self.function.region(label, 0), &mut { is_loop });
        }
        self.open.push(Open { label, form, has_end: false, has_next: false });
        write(self);
        self.in_innermost_loop = outer;
        if self.open.pop().is_some_and(|open| open.has_end) {
            self.plain(format!("end_{}:;", label.0));
        }
    }

    fn branch(&mut self, label: Value) {
        let (function, condition) = (self.function, self.get(self.function.arg(label, 0)));
        let [first, second] = [0, 1].map(|side| function.region(label, side));
        let ends_here = |region: &[Value]| {
            region.last().is_some_and(|&last| function.op(last) == Op::Break && function[last].label() == label)
        };
        let is_empty = |region: &[Value]| region.len() == 1 && ends_here(region) && function.results(label).is_empty();
        if self.depth >= DEEPEST_BRANCH {
            self.line(format!("if (!{condition}) goto else_{};", label.0));
            self.region(first, Value::NONE);
            self.plain(format!("else_{}:;", label.0));
            self.region(second, label);
        } else if is_empty(first) {
            self.braces(format!("if (!{condition})"), |body| body.region(second, label));
        } else {
            self.braces(format!("if ({})", condition.text), |body| body.region(first, label));
            if !ends_here(first) {
                self.region(second, label);
            } else if !is_empty(second) {
                self.lines.pop();
                self.plain("} else {".into());
                self.indented(|body| body.region(second, label));
            }
        }
    }

    fn repeat(&mut self, label: Value) {
        let function = self.function;
        let head = if function.op(label) == Op::For {
            let (counter, [start, end, step]) =
                (function.loop_params(label)[0], [0, 1, 2].map(|k| function.arg(label, k)));
            let name = format!("i{}", counter.0);
            let advance = match function.constant(step) {
                Some(1) => format!("{name}++"),
                _ => format!("{name} = add_sat({name}, {})", self.get(step).text),
            };
            self.values.insert(counter, Expr::tight(&name));
            let ty = type_name(function.ty(counter).elem());
            format!("for ({ty} {name} = {}; {name} < {}; {advance})", self.get(start).text, self.get(end))
        } else {
            "for (;;)".into()
        };
        self.braces(head, |body| {
            body.region(function.region(label, 0), label);
            if body.open.last().is_some_and(|open| open.has_next) {
                body.plain(format!("next_{}:;", label.0));
            }
        });
    }

    fn jump(&mut self, value: Value, owner: Value) {
        let (function, op, label) = (self.function, self.function.op(value), self.function[value].label());
        let target = self.open.iter().rposition(|open| open.label == label);
        let index = match (op, target) {
            (Op::Unreachable, _) => return,
            (Op::Trap, _) => {
                let failure = self.trap(value);
                return self.line(failure);
            }
            (Op::Return, _) if self.role == Role::Helper => return self.give_results(value),
            (Op::Break | Op::Continue, Some(index)) => index,
            _ => return self.leave_kernel(value),
        };
        let receivers = if op == Op::Break { function.results(label) } else { function.carried(label).0 };
        self.assign_all(receivers, function.args(value));
        let is_innermost = self.open[index + 1..].iter().all(|open| open.form != Form::Loop);
        let open = &mut self.open[index];
        let statement = match (op, open.form) {
            (Op::Continue, _) | (_, Form::Branch) if label == owner => return,
            (_, Form::WorkItem) => "return;".into(),
            (Op::Continue, _) if is_innermost => "continue;".into(),
            (_, Form::Loop) if is_innermost => "break;".into(),
            (Op::Continue, _) => {
                open.has_next = true;
                format!("goto next_{};", label.0)
            }
            _ => {
                open.has_end = true;
                format!("goto end_{};", label.0)
            }
        };
        self.line(statement);
    }

    /// The statement for the trap of a `check` or `trap`.
    fn trap(&mut self, value: Value) -> String {
        let kind = self.function[value].trap_kind();
        let number = self.writer.trap_number(self.function[value].cause(), self.function[value].pos);
        match (self.note(value, number), self.failure(&number.to_string())) {
            (Some(note), failure) => format!("{{ {note} {failure} }} // {}", kind.message()),
            (None, failure) => format!("{failure} // {}", kind.message()),
        }
    }

    /// The statement that passes on the trap with this number.
    pub fn failure(&mut self, number: &str) -> String {
        self.can_trap = true;
        match self.role {
            Role::Helper => format!("return {number};"),
            Role::Kernel(then) => {
                let report = format!("{}(state, {number});", self.writer.source.trap_function());
                if then.is_empty() { report } else { format!("{{ {report} {then} }}") }
            }
        }
    }

    /// Assigns to all `receivers` at once.
    fn assign_all(&mut self, receivers: &[Value], values: &[Value]) {
        let function = self.function;
        let changes = |(to, from): &(&Value, &Value)| match function.ty(**to).is_pointer() {
            true => self.pointers[*to] != self.pointers[*from],
            false => self.get(**to) != self.get(**from),
        };
        let pairs: Vec<(&Value, &Value)> = receivers.iter().zip(values).filter(changes).collect();
        // These can be other names for a variable that is being assigned.
        let may_alias =
            |from: Value| matches!(function.op(from), Op::Param | Op::Splat) || function.ty(from).is_pointer();
        let is_loop = pairs.first().is_some_and(|(to, _)| {
            self.open.iter().any(|open| open.label == function[**to].owner() && open.form == Form::Loop)
        });
        let needs_copy = |from: Value| is_loop && pairs.len() > 1 && may_alias(from);
        let mut moves = Vec::new();
        for &(&to, &from) in &pairs {
            let parts = match function.ty(to).is_pointer() {
                true => self.pointer_moves(to, from),
                false => vec![(type_name(function.ty(to).elem()).to_owned(), self.get(to), self.get(from))],
            };
            for (ty, variable, mut source) in parts {
                let lanes = function.ty(to).lanes();
                if needs_copy(from) {
                    let name = self.temporary();
                    let copy = self.variable(&ty, name, lanes);
                    self.copy(&copy, &source, lanes);
                    source = copy;
                }
                moves.push((variable, source, lanes));
            }
        }
        moves.iter().for_each(|(variable, source, lanes)| self.copy(variable, source, *lanes));
    }

    fn alias(&mut self, value: Value, same: Value) {
        match self.pointers.get(&same) {
            Some(pointer) => _ = self.pointers.insert(value, pointer.clone()),
            None => _ = self.values.insert(value, self.get(same)),
        }
    }

    fn note_needs(&mut self, value: Value) {
        let (function, inst) = (self.function, &self.function[value]);
        let touches =
            |elem: Elem| function.args(value).iter().chain([&value]).any(|&any| function.ty(any).elem() == elem);
        let needs = &mut self.writer.needs;
        if touches(Elem::F64) && needs.f64.is_none_or(|pos| pos == Pos::NONE) {
            needs.f64 = Some(inst.pos);
        }
        let is_exact_if_flushed = matches!(inst.op, Op::FloatToS | Op::FloatToU | Op::SToFloat | Op::UToFloat);
        let may_flush = self.writer.flush || inst.flags.has(Flags::FTZ) || is_exact_if_flushed;
        if inst.op.takes_flags() && touches(Elem::F32) && !may_flush {
            needs.subnormals.get_or_insert(inst.pos);
        }
    }
}
