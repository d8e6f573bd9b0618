//! One C function as it is being written: its lines, and the expressions and variables of its values.

use super::expr::{Expr, type_name};
use super::flow::Open;
use super::memory::{Pointer, Spaces};
use super::{Line, Writer};
use crate::survey::Facts;
use rustc_hash::FxHashMap;
use swath_ir::{FuncId, Function, Pos, Type, Value};

/// A longer expression gets a variable.
const LONGEST_INLINED: usize = 44;

pub struct Body<'w, 'a> {
    pub writer: &'w mut Writer<'a>,
    pub function: &'a Function,
    pub facts: &'a Facts,
    pub role: Role,
    /// The declarations of its arrays, which come first: NVIDIA's compiler may give two that come later one place.
    arrays: Vec<Line>,
    pub lines: Vec<Line>,
    pub pos: Pos,
    pub values: FxHashMap<Value, Expr>,
    pub pointers: FxHashMap<Value, Pointer>,
    pub spaces: FxHashMap<Value, Spaces>,
    /// The jumps that leave a kernel for a construct that the host runs.
    pub exits: Vec<Value>,
    pub can_trap: bool,
    pub uses_tables: bool,
    pub uses_notes: bool,
    pub prints: bool,
    /// The size of its own arrays, and the most private memory that a callee takes.
    pub array_bytes: u64,
    pub callee_bytes: u64,
    pub open: Vec<Open>,
    pub depth: usize,
    temporaries: u32,
    /// The number of lines after the latest declaration, and its variable.
    declared: Option<(usize, String)>,
    pub in_innermost_loop: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It returns a trap's number.
    Helper,
    /// It reports a trap to the host, and then runs this statement.
    Kernel(&'static str),
}

impl<'w, 'a> Body<'w, 'a> {
    pub fn new(writer: &'w mut Writer<'a>, id: FuncId, role: Role) -> Body<'w, 'a> {
        let (function, facts) = (&writer.module[id], &writer.facts[id.0 as usize]);
        Body {
            writer,
            function,
            facts,
            role,
            arrays: Vec::new(),
            lines: Vec::new(),
            pos: function.pos,
            values: FxHashMap::default(),
            pointers: FxHashMap::default(),
            spaces: FxHashMap::default(),
            exits: Vec::new(),
            can_trap: false,
            uses_tables: false,
            uses_notes: false,
            prints: false,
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

    pub fn get(&self, value: Value) -> Expr {
        match self.function.constant(value) {
            Some(lane) => Expr::constant(self.function.ty(value).elem(), lane),
            None => self.values[&value].clone(),
        }
    }

    /// Gives `value` a variable that is assigned later.
    pub fn declare(&mut self, value: Value) {
        let ty = self.function.ty(value);
        if ty.is_pointer() {
            return self.declare_pointer(value);
        }
        let variable = self.variable(type_name(ty.elem()), format!("v{}", value.0), ty.lanes());
        self.values.insert(value, variable);
    }

    /// Gives the scalar `value` its expression.
    pub fn define(&mut self, value: Value, mut expr: Expr) {
        if !self.facts.is_inlined[value.index()] || expr.text.len() > LONGEST_INLINED {
            self.line(format!("{} v{} = {};", type_name(self.function.ty(value).elem()), value.0, expr.text));
            expr = Expr::tight(format!("v{}", value.0));
        }
        self.values.insert(value, expr);
    }

    /// Gives `value` an expression for lane `k`.
    pub fn define_lanes(&mut self, value: Value, lane: impl FnOnce(&mut Self, &str) -> Expr) {
        let lanes = self.function.ty(value).lanes();
        if lanes == 1 {
            let expr = lane(self, "0");
            return self.define(value, expr);
        }
        let expr = lane(self, "k");
        self.declare(value);
        self.for_lanes(lanes, format!("v{}[k] = {};", value.0, expr.text));
    }

    pub fn variable(&mut self, ty: &str, name: String, lanes: u32) -> Expr {
        if lanes > 1 {
            self.declare_array(ty, &name, lanes.into());
        } else {
            self.line(format!("{ty} {name};"));
            self.declared = Some((self.lines.len(), name.clone()));
        }
        Expr::variable(name, lanes)
    }

    pub fn declare_array(&mut self, ty: &str, name: &str, length: u64) {
        self.arrays.push(Line::plain(format!("    {ty} {name}[{length}];")));
    }

    pub fn take_lines(&mut self) -> Vec<Line> {
        self.arrays.drain(..).chain(self.lines.drain(..)).collect()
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

    pub fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        self.depth += 1;
        write(self);
        self.depth -= 1;
        self.plain("}".into());
    }

    pub fn line(&mut self, statement: String) {
        let text = "    ".repeat(self.depth) + &statement;
        self.lines.push(Line { text, pos: Some(self.pos), in_innermost_loop: self.in_innermost_loop });
    }

    pub fn plain(&mut self, text: String) {
        self.lines.push(Line::plain("    ".repeat(self.depth) + &text));
    }
}
