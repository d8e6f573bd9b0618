//! Calls, and the C functions that they reach.
//!
//! OpenCL C 1.2 has no pointer that serves every address space, so a function is written once for each combination of
//! spaces that it is called with. One that can trap returns the trap's number, or 0.

use super::Writer;
use super::body::{Body, Role};
use super::expr::{Expr, type_name};
use super::memory::{Pointer, Spaces};
use super::notes::NOTES_PARAMETER;
use swath_ir::{FuncId, Type, Value};

pub const TABLES_PARAMETER: &str = "__global const ulong *tables";

#[derive(Clone)]
pub struct Helper {
    name: String,
    uses_tables: bool,
    uses_notes: bool,
    private_bytes: u64,
}

pub enum Operand {
    Lanes(Expr),
    Pointer(Pointer),
}

impl Writer<'_> {
    fn helper(&mut self, id: FuncId, spaces: Vec<Spaces>) -> Helper {
        let key = (id, spaces);
        if let Some(known) = self.helpers.get(&key) {
            return known.clone();
        }
        let (function, mut parameters) = (&self.module[id], Vec::new());
        let (is_direct, can_trap) = (self.returns_directly(id), self.facts[id.0 as usize].can_trap);
        let mut body = Body::new(self, id, Role::Helper);
        let mut spaces = key.1.iter();
        for &param in function.params() {
            let (ty, name) = (function.ty(param), format!("v{}", param.0));
            if let Some(&spaces) = ty.is_pointer().then(|| spaces.next()).flatten() {
                let pointer = Pointer::named(&name, ty.elem(), spaces, !ty.is_mutable());
                parameters.extend(pointer.variables().map(|(ty, name)| format!("{ty}{name}")));
                body.set_pointer(param, pointer);
            } else {
                let elem = type_name(ty.elem());
                parameters.push(if ty.is_vector() {
                    format!("const {elem} *{name}")
                } else {
                    format!("{elem} {name}")
                });
                body.values.insert(param, Expr::variable(name, ty.lanes()));
            }
        }
        let results = function.result_types.iter().enumerate().filter(|_| !is_direct);
        parameters.extend(results.map(|(position, ty)| format!("{} *result{position}", type_name(ty.elem()))));
        body.infer_spaces(function.body());
        body.region(function.body(), Value::NONE);

        let (private_bytes, lines, uses_tables) = (body.private_bytes(), body.take_lines(), body.uses_tables);
        let uses_notes = body.uses_notes;
        parameters.extend(uses_tables.then(|| TABLES_PARAMETER.into()));
        parameters.extend(uses_notes.then(|| NOTES_PARAMETER.into()));
        let name = self.source.name("fn", &function.name);
        let gives = match function.result_types[..] {
            [only] if is_direct => type_name(only.elem()),
            _ if can_trap => "uint",
            _ => "void",
        };
        self.define(None, &format!("static {gives} {name}"), &parameters, lines);
        self.helpers.entry(key).or_insert(Helper { name, uses_tables, uses_notes, private_bytes }).clone()
    }

    /// Whether the function's result is its C function's, and not written through a pointer.
    fn returns_directly(&self, id: FuncId) -> bool {
        matches!(self.module[id].result_types[..], [only] if only.is_scalar()) && !self.facts[id.0 as usize].can_trap
    }
}

impl Body<'_, '_> {
    pub fn invoke(&mut self, call: Value) {
        let function = self.function;
        if self.writer.module[function[call].function()].attributes.external {
            return self.print(call);
        }
        let operands = function.args(call).iter().map(|&arg| self.operand(arg)).collect();
        let results = self.call(function[call].function(), operands);
        self.values.extend(function.results(call).iter().copied().zip(results));
    }

    pub fn operand(&self, value: Value) -> Operand {
        self.pointers.get(&value).cloned().map_or_else(|| Operand::Lanes(self.get(value)), Operand::Pointer)
    }

    /// Calls a function, and returns new variables with its results.
    pub fn call(&mut self, id: FuncId, operands: Vec<Operand>) -> Vec<Expr> {
        let callee = &self.writer.module[id];
        let (mut arguments, mut spaces) = (Vec::new(), Vec::new());
        for (operand, ty) in operands.into_iter().zip(callee.param_types()) {
            match operand {
                Operand::Pointer(pointer) => {
                    spaces.push(pointer.spaces());
                    arguments.extend(pointer.parts(pointer.spaces(), !ty.is_mutable()).map(|part| part.text));
                }
                Operand::Lanes(lanes) => arguments.push(self.spread(lanes, ty).text),
            }
        }
        let helper = self.writer.helper(id, spaces);
        self.uses_tables |= helper.uses_tables;
        self.uses_notes |= helper.uses_notes;
        self.prints |= self.writer.facts[id.0 as usize].print.is_some();
        self.callee_bytes = self.callee_bytes.max(helper.private_bytes);
        let call = |mut arguments: Vec<String>| {
            arguments.extend(helper.uses_tables.then(|| "tables".into()));
            arguments.extend(helper.uses_notes.then(|| "notes".into()));
            format!("{}({})", helper.name, arguments.join(", "))
        };
        if self.writer.returns_directly(id) {
            let name = self.temporary();
            self.line(format!("{} {name} = {};", type_name(callee.result_types[0].elem()), call(arguments)));
            return vec![Expr::tight(name)];
        }
        let results: Vec<Expr> = callee.result_types.iter().map(|&ty| self.spare(ty)).collect();
        if self.role == Role::Kernel("") {
            // The kernel goes on after a trap, and must not read what was never set.
            let zeros = callee.result_types.iter().map(|ty| (Expr::constant(ty.elem(), 0), ty.lanes()));
            results.iter().zip(zeros).for_each(|(result, (zero, lanes))| self.copy(result, &zero, lanes));
        }
        arguments.extend(results.iter().map(|it| if it.is_array() { it.to_string() } else { format!("&{it}") }));
        if self.writer.facts[id.0 as usize].can_trap {
            let trap = self.temporary();
            self.line(format!("uint {trap} = {};", call(arguments)));
            let failure = self.failure(&trap);
            self.line(format!("if ({trap}) {failure}"));
        } else {
            self.line(call(arguments) + ";");
        }
        results
    }

    /// A real array for a vector that is the same scalar in all lanes.
    fn spread(&mut self, lanes: Expr, ty: Type) -> Expr {
        if !ty.is_vector() || lanes.is_array() {
            return lanes;
        }
        let array = self.spare(ty);
        self.copy(&array, &lanes, ty.lanes());
        array
    }

    /// Writes a helper's `return`.
    pub fn give_results(&mut self, jump: Value) {
        let function = self.function;
        if let [only] = *function.args(jump)
            && function.ty(only).is_scalar()
            && !self.facts.can_trap
        {
            return self.line(format!("return {};", self.get(only).text));
        }
        for (position, &arg) in function.args(jump).iter().enumerate() {
            let lanes = function.ty(arg).lanes();
            let place = Expr::variable(format!("{}result{position}", if lanes == 1 { "*" } else { "" }), lanes);
            self.copy(&place, &self.get(arg), lanes);
        }
        self.line(if self.facts.can_trap { "return 0;" } else { "return;" }.into());
    }
}
