//! The statements of one C function: variables, control flow and traps.

use super::expr::{Expr, type_name};
use super::memory::{Pointer, Spaces};
use super::{Line, Writer};
use crate::survey::Facts;
use rustc_hash::FxHashMap;
use swath_ir::{Effect, Elem, FuncId, Function, Op, Pos, Type, Value};

/// Compilers limit the nesting of braces, so deeper branches are written with `goto`.
const DEEPEST_BRANCH: usize = 24;
/// A longer expression gets a variable.
const LONGEST_INLINED: usize = 44;

pub struct Body<'w, 'a> {
    pub writer: &'w mut Writer<'a>,
    pub func: &'a Function,
    pub facts: &'a Facts,
    pub role: Role,
    pub lines: Vec<Line>,
    pub pos: Pos,
    pub values: FxHashMap<Value, Expr>,
    pub pointers: FxHashMap<Value, Pointer>,
    pub spaces: FxHashMap<Value, Spaces>,
    /// The jumps that leave a kernel for a construct that the host runs.
    pub exits: Vec<Value>,
    pub can_trap: bool,
    pub uses_tables: bool,
    /// The size of its own arrays, and the most private memory that a callee takes.
    pub array_bytes: u64,
    pub callee_bytes: u64,
    open: Vec<Open>,
    depth: usize,
    temporaries: u32,
    /// The number of lines after the latest declaration, and its variable.
    declared: Option<(usize, String)>,
    in_innermost_loop: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It returns a trap's number.
    Helper,
    /// It reports a trap to the host, and then runs this statement.
    Kernel(&'static str),
}

struct Open {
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

impl<'w, 'a> Body<'w, 'a> {
    pub fn new(writer: &'w mut Writer<'a>, id: FuncId, role: Role) -> Body<'w, 'a> {
        let (func, facts) = (&writer.module[id], &writer.facts[id.0 as usize]);
        Body {
            writer,
            func,
            facts,
            role,
            lines: Vec::new(),
            pos: func.pos,
            values: FxHashMap::default(),
            pointers: FxHashMap::default(),
            spaces: FxHashMap::default(),
            exits: Vec::new(),
            can_trap: false,
            uses_tables: false,
            array_bytes: 0,
            callee_bytes: 0,
            open: Vec::new(),
            depth: 1,
            temporaries: 0,
            declared: None,
            in_innermost_loop: false,
        }
    }

    pub fn private_bytes(&self) -> u64 {
        self.array_bytes + self.callee_bytes
    }

    /// Writes instructions. `owner` is the construct that they are a whole region of, if there is one.
    pub fn region(&mut self, region: &[Value], owner: Value) {
        for &value in region {
            self.pos = self.func[value].pos;
            self.note_needs(value);
            match self.func.op(value).effect() {
                Effect::Nests => self.construct(value),
                Effect::Ends => self.jump(value, owner),
                Effect::Traps => {
                    let failure = self.trap(value);
                    self.line(format!("if (!{}) {failure}", self.get(self.func.arg(value, 0))));
                }
                Effect::Calls => self.invoke(value),
                Effect::Reads | Effect::Writes => self.access(value),
                _ if self.func.ty(value).is_pointer() => self.address(value),
                _ => self.operation(value),
            }
        }
    }

    /// Writes the body of the `for` loop `label` as a whole kernel.
    pub fn iteration(&mut self, label: Value) {
        self.within(label, Form::WorkItem, |body| body.region(body.func.region(label, 0), label));
    }

    fn construct(&mut self, label: Value) {
        let func = self.func;
        let (carried, first) = func.carried(label);
        carried.iter().for_each(|&param| self.declare(param));
        self.assign_all(carried, first);
        for (position, &result) in func.results(label).iter().enumerate() {
            match func.op(label) {
                Op::For => self.alias(result, carried[position]),
                _ => self.declare(result),
            }
        }
        match func.op(label) {
            Op::Block => self.within(label, Form::Branch, |body| body.region(func.region(label, 0), label)),
            Op::If => self.within(label, Form::Branch, |body| body.branch(label)),
            _ => self.within(label, Form::Loop, |body| body.repeat(label)),
        }
    }

    fn within(&mut self, label: Value, form: Form, write: impl FnOnce(&mut Self)) {
        let is_loop = |value| matches!(self.func.op(value), Op::For | Op::Loop);
        let outer = self.in_innermost_loop;
        if form != Form::Branch {
            self.in_innermost_loop = !self.func.contains(self.func.region(label, 0), &mut { is_loop });
        }
        self.open.push(Open { label, form, has_end: false, has_next: false });
        write(self);
        self.in_innermost_loop = outer;
        if self.open.pop().is_some_and(|open| open.has_end) {
            self.plain(format!("end_{}:;", label.0));
        }
    }

    fn branch(&mut self, label: Value) {
        let (func, condition) = (self.func, self.get(self.func.arg(label, 0)));
        let [first, second] = [0, 1].map(|side| func.region(label, side));
        let ends_here = |region: &[Value]| {
            region.last().is_some_and(|&last| func.op(last) == Op::Break && func[last].label() == label)
        };
        let is_empty = |region: &[Value]| region.len() == 1 && ends_here(region) && func.results(label).is_empty();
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
        let func = self.func;
        let head = if func.op(label) == Op::For {
            let (counter, [start, end, step]) = (func.loop_params(label)[0], [0, 1, 2].map(|k| func.arg(label, k)));
            let name = format!("i{}", counter.0);
            let advance = match func.constant(step) {
                Some(1) => format!("{name}++"),
                _ => format!("{name} = add_sat({name}, {})", self.get(step).text),
            };
            self.values.insert(counter, Expr::tight(&name));
            let ty = type_name(func.ty(counter).elem());
            format!("for ({ty} {name} = {}; {name} < {}; {advance})", self.get(start).text, self.get(end))
        } else {
            "for (;;)".into()
        };
        self.braces(head, |body| {
            body.region(func.region(label, 0), label);
            if body.open.last().is_some_and(|open| open.has_next) {
                body.plain(format!("next_{}:;", label.0));
            }
        });
    }

    fn jump(&mut self, value: Value, owner: Value) {
        let (func, op, label) = (self.func, self.func.op(value), self.func[value].label());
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
        let receivers = if op == Op::Break { func.results(label) } else { func.carried(label).0 };
        self.assign_all(receivers, func.args(value));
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
        let kind = self.func[value].trap_kind();
        let number = self.writer.trap_number(kind, self.func[value].pos);
        format!("{} // {}", self.failure(&number.to_string()), kind.message())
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
        let func = self.func;
        let changes = |(to, from): &(&Value, &Value)| match func.ty(**to).is_pointer() {
            true => self.pointers[*to] != self.pointers[*from],
            false => self.get(**to) != self.get(**from),
        };
        let pairs: Vec<(&Value, &Value)> = receivers.iter().zip(values).filter(changes).collect();
        // These can be other names for a variable that is being assigned.
        let may_alias = |from: Value| matches!(func.op(from), Op::Param | Op::Splat) || func.ty(from).is_pointer();
        let is_loop = pairs.first().is_some_and(|(to, _)| {
            self.open.iter().any(|open| open.label == func[**to].owner() && open.form == Form::Loop)
        });
        let needs_copy = |from: Value| is_loop && pairs.len() > 1 && may_alias(from);
        let mut moves = Vec::new();
        for &(&to, &from) in &pairs {
            let parts = match func.ty(to).is_pointer() {
                true => self.pointer_moves(to, from),
                false => vec![(type_name(func.ty(to).elem()).to_owned(), self.get(to), self.get(from))],
            };
            for (ty, variable, mut source) in parts {
                let lanes = func.ty(to).lanes();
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

    pub fn get(&self, value: Value) -> Expr {
        match self.func.constant(value) {
            Some(lane) => Expr::constant(self.func.ty(value).elem(), lane),
            None => self.values[&value].clone(),
        }
    }

    /// Gives `value` a variable that is assigned later.
    pub fn declare(&mut self, value: Value) {
        let ty = self.func.ty(value);
        if ty.is_pointer() {
            return self.declare_pointer(value);
        }
        let variable = self.variable(type_name(ty.elem()), format!("v{}", value.0), ty.lanes());
        self.values.insert(value, variable);
    }

    /// Gives the scalar `value` its expression.
    pub fn define(&mut self, value: Value, mut expr: Expr) {
        if !self.facts.is_inlined[value.index()] || expr.text.len() > LONGEST_INLINED {
            self.line(format!("{} v{} = {};", type_name(self.func.ty(value).elem()), value.0, expr.text));
            expr = Expr::tight(format!("v{}", value.0));
        }
        self.values.insert(value, expr);
    }

    /// Gives `value` an expression for lane `k`.
    pub fn define_lanes(&mut self, value: Value, lane: impl FnOnce(&mut Self, &str) -> Expr) {
        let lanes = self.func.ty(value).lanes();
        if lanes == 1 {
            let expr = lane(self, "0");
            return self.define(value, expr);
        }
        let expr = lane(self, "k");
        self.declare(value);
        self.for_lanes(lanes, format!("v{}[k] = {};", value.0, expr.text));
    }

    pub fn variable(&mut self, ty: &str, name: String, lanes: u32) -> Expr {
        self.line(if lanes > 1 { format!("{ty} {name}[{lanes}];") } else { format!("{ty} {name};") });
        self.declared = Some((self.lines.len(), name.clone()));
        Expr::variable(name, lanes)
    }

    /// A variable that stands for no value.
    pub fn spare(&mut self, ty: Type) -> Expr {
        let name = self.temporary();
        self.variable(type_name(ty.elem()), name, ty.lanes())
    }

    pub fn temporary(&mut self) -> String {
        self.temporaries += 1;
        format!("t{}", self.temporaries)
    }

    pub fn copy(&mut self, to: &Expr, from: &Expr, lanes: u32) {
        let statement = format!("{} = {};", to.lane("k").text, from.lane("k").text);
        self.assign(to, lanes, statement);
    }

    /// Writes a statement that sets lane `k` of `to`. A scalar that has just been declared gets it as its initializer.
    pub fn assign(&mut self, to: &Expr, lanes: u32, statement: String) {
        let is_new = self.declared.take().is_some_and(|(count, name)| count == self.lines.len() && name == to.text);
        match self.lines.last_mut() {
            _ if lanes > 1 => self.for_lanes(lanes, statement),
            Some(Line { text, .. }) if is_new => text.replace_range(text.len() - to.text.len() - 1.., &statement),
            _ => self.line(statement),
        }
    }

    pub fn for_lanes(&mut self, lanes: u32, statement: String) {
        self.line(format!("for (uint k = 0; k < {lanes}; k++) {statement}"));
    }

    pub fn braces(&mut self, head: String, write: impl FnOnce(&mut Self)) {
        self.line(head + " {");
        self.indented(write);
    }

    fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        self.depth += 1;
        write(self);
        self.depth -= 1;
        self.plain("}".into());
    }

    pub fn line(&mut self, statement: String) {
        let text = "    ".repeat(self.depth) + &statement;
        self.lines.push(Line { text, pos: Some(self.pos), in_innermost_loop: self.in_innermost_loop });
    }

    fn plain(&mut self, text: String) {
        self.lines.push(Line::plain("    ".repeat(self.depth) + &text));
    }

    fn note_needs(&mut self, value: Value) {
        let (func, inst) = (self.func, &self.func[value]);
        let touches = |elem: Elem| func.args(value).iter().chain([&value]).any(|&any| func.ty(any).elem() == elem);
        let needs = &mut self.writer.needs;
        if touches(Elem::F64) && needs.f64.is_none_or(|pos| pos == Pos::NONE) {
            needs.f64 = Some(inst.pos);
        }
        let is_exact_if_flushed = matches!(inst.op, Op::FloatToS | Op::FloatToU | Op::SToFloat | Op::UToFloat);
        let may_flush = self.writer.flush || inst.flags.has(swath_ir::Flags::FTZ) || is_exact_if_flushed;
        if inst.op.takes_flags() && touches(Elem::F32) && !may_flush {
            needs.subnormals.get_or_insert(inst.pos);
        }
    }
}
