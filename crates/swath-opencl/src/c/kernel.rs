//! Kernels: their parameters, the kernel of one work item, and the kernel with a work item for each iteration.

use super::body::{Body, Role};
use super::call::TABLES_PARAMETER;
use super::expr::{Expr, stored_name, type_name};
use super::memory::{GLOBAL, Pointer};
use super::{Origin, Writer};
use crate::plan::{Action, EXIT_WORD, FIRST_RESULT_WORD, Kernel, Parameter};
use rustc_hash::{FxHashMap, FxHashSet};
use swath_ir::{Elem, FuncId, Function, Op, Root, Type, Value};

/// A device need take only 1024 bytes of parameters, so further scalars come in a buffer.
const MOST_SCALARS: usize = 48;
/// A GPU sets aside a kernel's private memory for every work item that it could run, so a lone work item keeps larger
/// arrays in buffers.
const LARGEST_PRIVATE_ARRAY: u64 = 4 << 10;

/// A kernel's parameters so far.
#[derive(Default)]
pub struct Inputs {
    parameters: Vec<(Parameter, String)>,
    words: Vec<Value>,
    word_count: u32,
    names: FxHashSet<String>,
}

impl Inputs {
    pub fn add(&mut self, parameter: Parameter, declaration: &str) {
        self.parameters.push((parameter, declaration.into()));
    }
}

impl Writer<'_> {
    /// A kernel that runs `segment`, which is a part of a region of the function `id`.
    pub fn serial_kernel(&mut self, id: FuncId, origins: &[Origin], segment: &[Value]) -> Action {
        let (function, uses) = (&self.module[id], &self.facts[id.0 as usize].uses);
        let mut inner_uses: FxHashMap<Value, u32> = FxHashMap::default();
        function.walk(segment, &mut |value| {
            function.args(value).iter().for_each(|&arg| *inner_uses.entry(arg).or_default() += 1)
        });
        let is_needed_later = |value: Value| uses[value.index()] > inner_uses.get(&value).copied().unwrap_or(0);

        let mut needed = free_values(function, segment, &[]);
        function.walk(segment, &mut |value| {
            let is_large =
                || function[value].imm * u64::from(function.ty(value).elem().bytes()) > LARGEST_PRIVATE_ARRAY;
            needed
                .extend((function.op(value) == Op::Alloca && (is_large() || is_needed_later(value))).then_some(value));
        });
        let results =
            |value| if function.op(value).has_node() { function.results(value).to_vec() } else { vec![value] };
        let is_output =
            |&value: &Value| function.ty(value).has_lanes() && !function.is_constant(value) && is_needed_later(value);
        let outputs: Vec<Value> = segment.iter().copied().flat_map(results).filter(is_output).collect();

        let mut body = Body::new(self, id, Role::Kernel("return;"));
        let mut inputs = Inputs::default();
        body.receive(&mut inputs, origins, &needed);
        body.infer_spaces(segment);
        body.region(segment, Value::NONE);
        let is_whole = segment.len() == function.body().len() && segment[0] == function.body()[0];
        if !is_whole && (!outputs.is_empty() || !body.exits.is_empty()) {
            body.hand_back(0, &outputs);
        }
        let exits = std::mem::take(&mut body.exits);
        let lanes = |values: &[Value]| word_count(values.iter().map(|&value| function.ty(value)));
        let result_words = exits.iter().map(|&exit| lanes(function.args(exit))).fold(lanes(&outputs), usize::max);
        let gives_results = !outputs.is_empty() || !exits.is_empty();
        let kernel = body.finish(inputs, "One work item.", gives_results, result_words);
        Action::Serial { kernel, length: segment.len(), outputs, exits }
    }

    /// A kernel for the body of the `for` loop `label`.
    pub fn spread_kernel(&mut self, id: FuncId, origins: &[Origin], label: Value) -> Action {
        let function = &self.module[id];
        let (counter, step, region) =
            (function.loop_params(label)[0], function.arg(label, 2), function.region(label, 0));
        let mut body = Body::new(self, id, Role::Kernel("return;"));
        body.pos = function[label].pos;
        let mut needed = free_values(function, region, &[counter]);
        needed.extend((!needed.contains(&step)).then_some(step));
        let mut inputs = Inputs::default();
        inputs.add(Parameter::First, "ulong first");
        inputs.add(Parameter::Count, "ulong count");
        body.line("if (get_global_id(0) >= count) return;".into());
        body.receive(&mut inputs, origins, &needed);
        body.pos = function[label].pos;
        let scale = if function.constant(step) == Some(1) { String::new() } else { format!(" * {}", body.get(step)) };
        body.line(format!("{} i = first + get_global_id(0){scale};", type_name(function.ty(counter).elem())));
        body.values.insert(counter, Expr::tight("i"));
        body.infer_spaces(region);
        body.iteration(label);
        Action::Spread(body.finish(inputs, "A work item for each of `count` iterations.", false, 0))
    }
}

impl Body<'_, '_> {
    /// Makes values that the host holds available in the kernel.
    pub fn receive(&mut self, inputs: &mut Inputs, origins: &[Origin], values: &[Value]) {
        let function = self.function;
        let pointers: Vec<Value> = values.iter().copied().filter(|&value| function.ty(value).is_pointer()).collect();
        let mut ordered = values.to_vec();
        ordered.sort_unstable();
        ordered.dedup();
        for value in ordered {
            let (ty, origin) = (function.ty(value), Origin::of(function, origins, value));
            if matches!(function.op(value), Op::Const | Op::Lanes | Op::Address) {
                self.region(&[value], Value::NONE);
                continue;
            }
            if ty.elem() == Elem::F64 {
                self.writer.needs.f64.get_or_insert(self.pos);
            }
            let own = origin.name.map(|name| format!("arg_{name}")).filter(|name| inputs.names.insert(name.clone()));
            let name = own.unwrap_or_else(|| format!("v{}", value.0));
            if ty.is_pointer() {
                let root = function.root(value);
                let is_alone = pointers.iter().all(|&other| other == value || !function.root(other).interferes(root));
                let [constant, restrict] = [(root == Root::Constant, "const "), (is_alone, "restrict ")]
                    .map(|(holds, word)| if holds { word } else { "" });
                let declaration = format!("__global {constant}{} *{restrict}{name}", stored_name(ty.elem()));
                inputs.add(Parameter::Buffer(value), &declaration);
                let mut pointer = Pointer::to(Expr::tight(name), ty.elem(), GLOBAL, root == Root::Constant);
                if !origin.is_whole {
                    inputs.add(Parameter::Offset(value), &format!("ulong v{}_at", value.0));
                    pointer.offset = Some(Expr::tight(format!("v{}_at", value.0)));
                }
                self.set_pointer(value, pointer);
            } else if ty.is_scalar() && inputs.parameters.len() < MOST_SCALARS {
                inputs.add(Parameter::Scalar(value), &format!("{} {name}", stored_name(ty.elem())));
                self.values.insert(value, Expr::tight(name));
            } else {
                let variable = self.variable(type_name(ty.elem()), name, ty.lanes());
                self.load_words(&[(variable.clone(), ty)], "words", &inputs.word_count.to_string());
                self.values.insert(value, variable);
                inputs.words.push(value);
                inputs.word_count += ty.lanes();
            }
        }
    }

    /// Writes a jump to a construct that the host runs.
    pub fn leave_kernel(&mut self, jump: Value) {
        self.exits.push(jump);
        self.hand_back(self.exits.len(), self.function.args(jump));
        self.line("return;".into());
    }

    fn hand_back(&mut self, exit: usize, values: &[Value]) {
        self.line(format!("state[{EXIT_WORD}] = {exit};"));
        let values: Vec<_> = values.iter().map(|&value| (self.get(value), self.function.ty(value))).collect();
        self.store_words(&values, "state", &FIRST_RESULT_WORD.to_string());
    }

    /// Writes the lanes of `values` to `array`, one to a word, from the index `first` on.
    pub fn store_words(&mut self, values: &[(Expr, Type)], array: &str, first: &str) {
        self.each_word(values, array, first, |word, lane, elem| format!("{word} = {};", lane.to_bits(elem).text));
    }

    pub fn load_words(&mut self, variables: &[(Expr, Type)], array: &str, first: &str) {
        self.each_word(variables, array, first, |word, lane, elem| format!("{lane} = {};", word.bits_as(elem).text));
    }

    fn each_word(&mut self, values: &[(Expr, Type)], array: &str, first: &str, write: fn(Expr, Expr, Elem) -> String) {
        let mut before = 0;
        for (value, ty) in values {
            let skipped = if before > 0 { format!(" + {before}") } else { String::new() };
            let word = Expr::tight(format!("{array}[{first}{skipped}{}]", if ty.is_vector() { " + k" } else { "" }));
            let statement = write(word, value.lane("k"), ty.elem());
            self.assign(value, ty.lanes(), statement);
            before += ty.lanes();
        }
    }

    /// Adds the kernel to the program, and returns its number.
    pub fn finish(mut self, mut inputs: Inputs, comment: &str, gives_results: bool, result_words: usize) -> usize {
        let (private_bytes, lines) = (self.private_bytes(), self.take_lines());
        let Body { writer, can_trap, uses_tables, uses_notes, prints, .. } = self;
        let optional = [
            (!inputs.words.is_empty(), Parameter::Words, "__global const ulong *words"),
            (uses_tables, Parameter::Tables, TABLES_PARAMETER),
            (can_trap || gives_results, Parameter::State, "__global ulong *state"),
            (uses_notes, Parameter::Notes, super::notes::NOTES_PARAMETER),
        ];
        optional.iter().filter(|row| row.0).for_each(|&(_, parameter, declaration)| inputs.add(parameter, declaration));
        let (parameters, declarations): (Vec<_>, Vec<_>) = inputs.parameters.into_iter().unzip();
        let name = writer.source.name("swath", writer.symbol);
        writer.define(Some(comment), &format!("__kernel void {name}"), &declarations, lines);
        writer.kernels.push(Kernel {
            name,
            parameters,
            words: inputs.words,
            can_trap,
            prints,
            private_bytes,
            result_words,
        });
        writer.kernels.len() - 1
    }
}

pub fn word_count(types: impl Iterator<Item = Type>) -> usize {
    types.map(|ty| ty.lanes() as usize).sum()
}

/// The values that `region` uses, but that neither it nor `given` defines.
fn free_values(function: &Function, region: &[Value], given: &[Value]) -> Vec<Value> {
    let (mut seen, mut free): (FxHashSet<Value>, _) = (given.iter().copied().collect(), Vec::new());
    function.walk(region, &mut |value| {
        free.extend(function.args(value).iter().copied().filter(|&arg| seen.insert(arg)));
        seen.insert(value);
        if function.op(value).has_node() {
            seen.extend(function.loop_params(value).iter().chain(function.results(value)));
        }
    });
    free
}
