//! Kernels for the passes that reason about indexes: nests over matrices, and single loops that are one step away from
//! a pattern of those passes.
//!
//! Their indexes are in range by construction, so each parameter says how its argument is drawn: see `inputs`. The
//! bodies are written with indexes in the kernel's own type, such as `a[i * n + j]`, and the casts are added last.

mod classics;
mod inputs;
mod matrices;
mod patterns;
mod statements;
mod storage;

use super::Generator;
use crate::case::{Case, ENTRY, Input, Length, PARALLEL, Parameter, VECTORIZE};
use crate::sketch::{self, Sketch};
use fastrand::Rng;
use inputs::{Array, Draw, Model};
use swath::{Scalar, Type};

struct Writer {
    /// For its random choices and fresh names.
    base: Generator,
    /// The type of all elements, and that of all counters and sizes.
    element: Scalar,
    index: Scalar,
    model: Model,
    /// The chance in percent that a choice is made with no regard for what it does to the dependences.
    wildness: u8,
    /// Sums may be regrouped. They have only small positive integers as terms, so that every order is exact.
    is_regrouped: bool,
    is_parallel: bool,
    is_demanding: bool,
    /// What comes first in the body, and is never left out.
    prologue: String,
    /// What comes last, and what puts a new `Array` in the place of each old one.
    epilogue: String,
    renewals: String,
    /// Only a kernel that has a type of record has arrays that are not slices.
    record: Option<storage::Record>,
}

/// With `is_parallel`, the kernel's loops are meant to be `#[parallel]`.
pub fn case(rng: Rng, is_parallel: bool) -> (Case, Vec<Input>) {
    use Scalar::*;
    let mut base = Generator::new(rng, Vec::new(), String::new());
    let (element, is_nest) = (base.pick(&[F32, F32, F32, F64, F64, I32, I32, U32, I64, I16, U8]), base.chance(65));
    let mut writer = Writer {
        element,
        index: base.pick(&[Usize, Usize, Usize, Usize, Usize, I32, I32, U32, I64]),
        model: Model::default(),
        wildness: base.pick(&[0, 4, 4, 10, 10, 20, 40]),
        is_regrouped: is_nest && element.is_float() && base.chance(20),
        is_parallel: is_parallel || base.chance(12),
        is_demanding: base.chance(if is_nest { 10 } else { 35 }),
        prologue: String::new(),
        epilogue: String::new(),
        renewals: String::new(),
        record: (is_nest && base.chance(40)).then(|| base.pick(&storage::RECORDS)),
        base,
    };
    let body = match is_nest {
        true if !writer.is_regrouped && writer.base.chance(20) => writer.array_statements(),
        true if writer.base.chance(60) => writer.classics(),
        true => writer.nests(),
        false => writer.single_loops(),
    };
    writer.finish(&body)
}

impl Writer {
    fn finish(mut self, body: &str) -> (Case, Vec<Input>) {
        let (element, index) = (self.element, self.index);
        let mut body = match self.renewals.is_empty() || self.is_regrouped || self.base.chance(50) {
            true => self.prologue + body,
            false => format!("{}for _ in 0..2 {{\n{}{body}}}\n", self.prologue, self.renewals),
        };
        body += &self.epilogue;
        if index != Scalar::Usize {
            body = format!("let n = n as {index};\n{}", with_casts(&body));
        }
        let numbers = self.model.numbers.iter().map(|(name, draw)| match draw {
            _ if name == "n" => (name, Type::Scalar(Scalar::Usize)),
            Draw::Element => (name, Type::Scalar(element)),
            _ => (name, Type::Scalar(index)),
        });
        let arrays = self.model.arrays.iter().map(|array| (&array.name, array.ty));
        let is_used = |name: &str| name == "n" || body.split(|c: char| !is_in_name(c)).any(|word| word == name);
        let parameters: Vec<Parameter> = (numbers.chain(arrays).filter(|(name, _)| is_used(name)))
            .map(|(name, ty)| Parameter { name: name.clone(), ty, length: Length::default() })
            .collect();
        let list: Vec<String> = parameters.iter().map(Parameter::to_string).collect();
        let flags =
            if self.is_regrouped { self.base.pick(&["#[fp(reassoc)]\n", "#[fp(reassoc, contract)]\n"]) } else { "" };
        let (flags, list) = (sketch::optional(flags), list.join(", "));
        let item = self.record.map_or(String::new(), |record| record.0.replace('T', element.name()) + "\n");
        let text = format!("{item}{flags}#[inline(never)]\nfn {ENTRY}({list}) -> bool {{\n{body}true\n}}");
        let inputs = self.model.inputs(&mut self.base.rng, &parameters, self.is_regrouped);
        (Case { sketch: Sketch(text), parameters, result: Scalar::Bool, is_portable: true, is_rust: false }, inputs)
    }

    /// Declares a scalar parameter, and returns its name.
    fn number(&mut self, name: &str, draw: Draw) -> String {
        if self.model.numbers.iter().all(|(known, _)| known != name) {
            self.model.numbers.push((name.to_owned(), draw));
        }
        name.to_owned()
    }

    fn slice_type(&self, is_mutable: bool) -> Type {
        if is_mutable { Type::SliceMut(self.element) } else { Type::Slice(self.element) }
    }

    fn is_wild(&mut self) -> bool {
        self.base.chance(self.wildness)
    }

    fn constant(&mut self) -> String {
        let fraction = if self.element.is_float() && !self.is_regrouped { self.base.pick(&[".0", ".25"]) } else { "" };
        format!("{}{fraction}{}", self.base.pick(&[0, 1, 2, 3]), self.element)
    }

    /// `x` and `y` combined. Some of the operators are not associative, so that a wrong order shows with integers too.
    fn combined(&mut self, x: &str, y: &str) -> String {
        let forms: &[&str] = match self.element.is_float() {
            true => &["(X + Y)", "(X + Y)", "(X * Y)", "(X - Y)", "min(X, Y)", "max(X, Y)", "(X * 0.5 + Y)"],
            false => {
                &["(X + Y)", "(X * Y)", "(X - Y)", "(X ^ Y)", "min(X, Y)", "max(X, Y)", "(X * 3 + Y)", "(Y - X * 5)"]
            }
        };
        self.base.pick(forms).replace('X', x).replace('Y', y)
    }

    /// The head of a loop in which `i` takes values from `low` up to `high`, in one of many spellings.
    fn head(&mut self, i: &str, low: &str, high: &str, is_outermost: bool) -> String {
        let narrow = self.base.pick(&["i32", "u32", "i64"]);
        let typed = if low.parse::<u8>().is_ok() { format!("{low}{}", self.index) } else { low.to_owned() };
        // One odd loop is enough to keep a nest from being scheduled.
        let is_plain = !self.model.paths.is_empty() && self.base.chance(60);
        let head = match self.base.rng.u8(..40) {
            20.. if let Some(last) = high.strip_suffix(" + 1") => format!("for {i} in {typed}..={last} {{\n"),
            _ if is_plain => format!("for {i} in {typed}..{high} {{\n"),
            0..5 => format!("for {i} in ({typed}..{high}).rev() {{\n"),
            5 | 6 => format!("for {i} in ({typed}..{high}).step_by({}) {{\n", self.base.pick(&[2, 2, 3, 4])),
            7 => format!("for {i} in ({typed}..{high}).step_by({} as usize) {{\n", self.number("step", Draw::Step)),
            8 => format!("for {i} in {typed} + 1..={high} {{\nlet {i} = {i} - 1;\n"),
            9 => format!("for {i} in ({typed} + 1..={high}).rev() {{\nlet {i} = {i} - 1;\n"),
            10 | 11 if self.index == Scalar::Usize => {
                format!("for {i} in ({low}) as {narrow}..({high}) as {narrow} {{\nlet {i} = {i} as usize;\n")
            }
            12 => {
                let next = format!("{i}_next");
                return format!(
                    "let mut {next} = {typed};\nwhile {next} < {high} {{\nlet {i} = {next};\n{next} += 1;\n"
                );
            }
            _ => format!("for {i} in {typed}..{high} {{\n"),
        };
        let is_parallel = self.is_parallel && self.base.chance(if is_outermost { 90 } else { 15 });
        let marks = [(is_parallel, PARALLEL), (self.is_demanding && self.base.chance(60), VECTORIZE)];
        marks.iter().filter(|(is_on, _)| *is_on).map(|(_, mark)| sketch::optional(mark) + "\n").collect::<String>()
            + &head
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Casts each index and each end of a sub-slice to `usize`: `a[i + 1]` becomes `a[(i + 1) as usize]`.
fn with_casts(text: &str) -> String {
    let cast = |end: &str| if end.is_empty() { String::new() } else { format!("({end}) as usize") };
    // The subscripts of `a[[i, j]]` have their casts already.
    let is_index =
        |done: &str, start: usize| done[..start - 1].ends_with(is_in_name) && !done[start..].starts_with('[');
    let (mut done, mut open) = (String::new(), Vec::new());
    for c in text.chars() {
        match c {
            '[' => open.push(done.len() + 1),
            ']' if let Some(start) = open.pop().filter(|&start| is_index(&done, start)) => {
                let ends: Vec<String> = done.split_off(start).split("..").map(cast).collect();
                done += &ends.join("..");
            }
            _ => {}
        }
        done.push(c);
    }
    done
}

impl Array {
    fn is_mutable(&self) -> bool {
        self.ty.is_mutable()
    }
}
