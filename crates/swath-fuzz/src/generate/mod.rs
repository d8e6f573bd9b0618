//! Random kernels that are well typed, end, and have one specified result.
//!
//! Each kernel draws a few types and a few of the `Habit`s, and uses only those. Kernels that mixed everything would
//! nearly all trap, and none of their loops would be vectorized.

mod copies;
mod expression;
mod idioms;
mod intrinsics;
mod items;
mod loops;
mod memory;
pub mod nests;
pub mod rust;
mod statement;
mod vector;

use crate::case::{Case, ENTRY, Length, Parameter};
use crate::sketch::{self, Sketch};
use crate::values;
use fastrand::Rng;
use std::fmt;
use swath::{Scalar, Type};

/// The length of the slice `seen`, to which a kernel writes what its variables end as.
const SEEN: usize = 12;

/// The types that have arithmetic, and that a vector can hold.
const NUMBERS: [Scalar; 12] = {
    use Scalar::*;
    [I8, I16, I32, I64, Isize, U8, U16, U32, U64, Usize, F32, F64]
};

#[derive(Clone, Copy, PartialEq)]
struct Ty {
    scalar: Scalar,
    /// `None` for a scalar.
    lanes: Option<usize>,
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Ty,
    is_mutable: bool,
}

/// A slice or an array.
#[derive(Clone)]
struct Slice {
    name: String,
    element: Scalar,
    is_mutable: bool,
    length: Length,
}

/// A `usize` variable that is known to be at least `least`, and below `below` or else below `n`.
#[derive(Clone)]
struct Counter {
    name: String,
    least: usize,
    below: Option<usize>,
}

/// A function or a closure of scalars that changes nothing.
#[derive(Clone)]
struct Callee {
    name: String,
    parameters: Vec<Scalar>,
    result: Scalar,
}

/// What code at some point may use.
#[derive(Clone, Default)]
struct Scope {
    variables: Vec<Variable>,
    slices: Vec<Slice>,
    counters: Vec<Counter>,
    callees: Vec<Callee>,
    /// The labels of the enclosing loops.
    loops: Vec<String>,
    /// What `return` takes, where it is allowed.
    result: Option<Scalar>,
    is_entry: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Habit {
    Branches,
    Calls,
    Copies,
    Division,
    Exits,
    Gathers,
    /// Values pass through `f16` and `bf16`.
    Halves,
    Idioms,
    Intrinsics,
    Math,
    Offsets,
    Parallel,
    RareOperations,
    /// Only what is valid Rust, and means the same there.
    Rust,
    Substitutes,
    Traps,
    Vectorize,
    Vectors,
    /// `i128` or `u128` is among the types.
    Wide,
}

struct Generator {
    rng: Rng,
    palette: Vec<Scalar>,
    habits: Vec<Habit>,
    scope: Scope,
    items: String,
    names: usize,
    is_portable: bool,
}

/// With `is_parallel`, the kernel's loops are meant to be `#[parallel]`.
pub fn case(mut rng: Rng, is_parallel: bool) -> Case {
    use Habit::*;
    let chances = [
        (Branches, 60),
        (Calls, 35),
        (Copies, 20),
        (Division, 25),
        (Exits, 30),
        (Gathers, 25),
        (Halves, 15),
        (Idioms, 35),
        (Intrinsics, 15),
        (Math, 6),
        (Offsets, 50),
        (Parallel, 25),
        (RareOperations, 50),
        (Substitutes, 20),
        (Traps, 12),
        (Vectorize, 30),
        (Vectors, 30),
        (Wide, 12),
    ];
    let mut habits = habits(&mut rng, &chances);
    habits.extend(is_parallel.then_some(Parallel));
    if habits.contains(&Parallel) {
        habits.retain(|&habit| habit != Exits);
    }
    if habits.contains(&Wide) {
        habits.retain(|habit| ![Intrinsics, Vectors].contains(habit));
    }
    Generator::new(rng, habits, items::library()).entry()
}

/// Draws each habit with its chance in percent.
fn habits(rng: &mut Rng, chances: &[(Habit, u8)]) -> Vec<Habit> {
    chances.iter().filter(|(_, percent)| rng.u8(..100) < *percent).map(|&(habit, _)| habit).collect()
}

impl Generator {
    fn new(mut rng: Rng, habits: Vec<Habit>, items: String) -> Generator {
        let mut palette: Vec<Scalar> = (0..rng.usize(1..=4)).map(|_| NUMBERS[rng.usize(..NUMBERS.len())]).collect();
        if habits.contains(&Habit::Wide) {
            palette.extend([(); 2].map(|()| if rng.bool() { Scalar::I128 } else { Scalar::U128 }));
        }
        Generator { rng, palette, habits, scope: Scope::default(), items, names: 0, is_portable: true }
    }

    fn entry(mut self) -> Case {
        self.add_items();
        let parameters = self.parameters();
        let result = self.number();
        (self.scope.result, self.scope.is_entry) = (Some(result), true);
        let mut body = String::new();
        // A long kernel keeps more values alive than there are registers.
        let most = if self.chance(6) { 16 } else { 3 };
        for _ in 0..self.rng.u8(1..=most) {
            let depth = self.rng.u32(1..=3);
            body += &match self.rng.u8(..10) {
                0..8 if self.has(Habit::Copies)
                    && let Some(copies) = self.copies() =>
                {
                    copies
                }
                0..5 if self.has(Habit::Idioms)
                    && let Some(idiom) = self.idiom() =>
                {
                    idiom
                }
                0..7 if self.has(Habit::Vectors) && !self.has(Habit::Parallel) => self.vector_statements(),
                0..7 => self.plain_loop(),
                _ => self.statements(depth, 4),
            };
        }
        if self.chance(8) {
            body += &self.crowded_loop();
        }
        body += &(self.observations(0) + &self.array_observations(0));
        let list: Vec<String> = parameters.iter().map(Parameter::to_string).collect();
        let flush = if self.chance(2) { sketch::optional("#[flush_denormals]\n") } else { String::new() };
        let last = self.expression(result.into(), 1);
        let entry =
            format!("{flush}#[inline(never)]\nfn {ENTRY}({}) -> {result} {{\n{body}{last}\n}}", list.join(", "));
        Case { sketch: Sketch(self.items + &entry), parameters, result, is_portable: self.is_portable, is_rust: false }
    }

    fn parameters(&mut self) -> Vec<Parameter> {
        let mut parameters = vec![
            Parameter { name: "n".into(), ty: Type::Scalar(Scalar::Usize), length: Length::default() },
            Parameter {
                name: "seen".into(),
                ty: Type::SliceMut(Scalar::U64),
                length: Length { stride: 0, extra: SEEN },
            },
        ];
        self.declare("n", Scalar::Usize.into(), false);
        for index in 0..self.rng.usize(2..=6) {
            let (is_mutable, element) = (index % 3 == 1, self.element());
            let (name, length) = (self.name(if is_mutable { "out" } else { "xs" }), self.length(index));
            let ty = if is_mutable { Type::SliceMut(element) } else { Type::Slice(element) };
            self.scope.slices.push(Slice { name: name.clone(), element, is_mutable, length });
            parameters.push(Parameter { name, ty, length });
        }
        let most = if self.chance(10) { 12 } else { 3 };
        for _ in 0..self.rng.usize(0..=most) {
            let (name, scalar) = (self.name("p"), self.element());
            self.declare(&name, scalar.into(), false);
            parameters.push(Parameter { name, ty: Type::Scalar(scalar), length: Length::default() });
        }
        parameters
    }

    fn length(&mut self, index: usize) -> Length {
        let stride = if self.has(Habit::Offsets) { self.pick(&[1, 1, 1, 2, 2, 3, 4, 5]) } else { 1 };
        match self.rng.u8(..10) {
            0..2 if index > 1 => Length { stride: 0, extra: self.pick(&[4, 8, 16, 32, 256]) },
            0..7 if self.has(Habit::Vectors) => Length { stride, extra: self.pick(&[8, 32, 64, 70]) },
            0..6 if self.has(Habit::Offsets) => Length { stride, extra: self.pick(&[1, 2, 3, 4, 8, 9, 17, 33, 70]) },
            _ => Length { stride, extra: 0 },
        }
    }

    /// Makes the variables from the `first` on part of the outcome.
    fn observations(&mut self, first: usize) -> String {
        let variables = self.scope.variables[first..].to_vec();
        let is_local = |variable: &&Variable| !variable.name.starts_with(['n', 'p']);
        variables.iter().filter(is_local).map(|variable| self.observation(&variable.name, variable.ty)).collect()
    }

    fn observation(&mut self, value: &str, ty: Ty) -> String {
        if self.has(Habit::Rust) {
            return sketch::statement(&rust::observation(self.rng.usize(..SEEN), value, ty.scalar));
        }
        let word = match (ty.lanes, ty.scalar) {
            (Some(_), Scalar::Bool) => format!("to_bitmask({value})"),
            (Some(_), _) => format!("digest({value})"),
            (None, scalar) if scalar.is_float() || values::is_wide(scalar) => format!("word({value})"),
            (None, _) => format!("{value} as u64"),
        };
        sketch::statement(&format!("seen[{}] += {word};", self.rng.usize(..SEEN)))
    }

    /// Runs `generate`, and forgets what it has declared.
    fn scoped<T>(&mut self, generate: impl FnOnce(&mut Generator) -> T) -> T {
        let outer = self.scope.clone();
        let generated = generate(self);
        self.scope = outer;
        generated
    }

    fn declare(&mut self, name: &str, ty: Ty, is_mutable: bool) {
        self.scope.variables.push(Variable { name: name.to_owned(), ty, is_mutable });
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn has(&self, habit: Habit) -> bool {
        self.habits.contains(&habit)
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn find<T: Clone>(&mut self, among: fn(&Scope) -> &Vec<T>, fits: impl Fn(&T) -> bool) -> Option<T> {
        let fitting: Vec<&T> = among(&self.scope).iter().filter(|item| fits(item)).collect();
        self.rng.choice(fitting).cloned()
    }

    fn number(&mut self) -> Scalar {
        self.palette[self.rng.usize(..self.palette.len())]
    }

    fn integer(&mut self) -> Scalar {
        Some(self.number()).filter(|&scalar| values::is_integer(scalar)).unwrap_or(Scalar::I32)
    }

    fn element(&mut self) -> Scalar {
        if self.chance(6) { Scalar::Bool } else { self.number() }
    }
}

impl Ty {
    fn of(self, scalar: Scalar) -> Ty {
        Ty { scalar, ..self }
    }

    /// `scalar` in every lane.
    fn splat(self, scalar: &str) -> String {
        self.lanes.map_or_else(|| scalar.to_owned(), |lanes| format!("splat::<{lanes}>({scalar})"))
    }
}

impl From<Scalar> for Ty {
    fn from(scalar: Scalar) -> Ty {
        Ty { scalar, lanes: None }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            Some(lanes) => write!(f, "vec<{}, {lanes}>", self.scalar),
            None => self.scalar.fmt(f),
        }
    }
}
