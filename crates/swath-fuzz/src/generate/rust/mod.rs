//! Kernels that are valid Rust too, and mean the same there, so that rustc can judge the front end.
//!
//! The interpreter runs what the front end made, and so shares its mistakes. These kernels go where such mistakes are:
//! Rust's methods at their edge cases, iterator chains, inference, patterns and the order of evaluation. They keep clear
//! of the differences that the language reference lists.

mod expression;
mod sequence;

use super::{Callee, Generator, Habit, Ty};
use crate::case::{Case, ENTRY, Parameter};
use crate::sketch::{self, Sketch};
use fastrand::Rng;
use swath::Scalar;

const ITEMS: &[&str] = &[
    "use std::cmp::min;",
    "use std::mem;",
    "fn word_f32(x: f32) -> u64 {\nif x.is_nan() { 1 } else { x.to_bits() as u64 }\n}",
    "fn word_f64(x: f64) -> u64 {\nif x.is_nan() { 1 } else { x.to_bits() }\n}",
    "fn word_u128(x: u128) -> u64 {\nx as u64 + 31 * (x >> 64) as u64\n}",
    "#[derive(Clone, Copy, PartialEq)]\nstruct Row<T> { first: T, rest: [T; 2] }",
    "fn both<T>(a: &mut T, b: &mut T, x: T, y: T) {\n*a = x;\n*b = y;\n}",
];

/// Statements on a mutable variable `VAR`.
const ON_A_VARIABLE: &[&str] = &[
    // The order of evaluation.
    "VAR += {\nVAR = $x;\n$x\n};",
    "VAR = VAR - {\nVAR = $x;\nVAR\n} * VAR;",
    "VAR = {\nlet mut pair = [$x, $x];\npair[{\npair[0] = $x;\n$u % 2\n}] -= pair[0];\npair[0] - pair[1]\n};",
    "VAR = (VAR, {\nVAR = $x;\nVAR\n}).0 - VAR;",
    // References.
    "{\nlet value = $x;\nlet place = &mut VAR;\n*place -= value;\n*place *= *place;\n}",
    "{\nlet value = $x;\nVAR = mem::replace(&mut VAR, value) - VAR;\n}",
    "{\nlet mut rows = [[$x; 3]; 2];\nlet (at, value) = ($u % 3, $x);\nmem::swap(&mut rows[at % 2][at], &mut VAR);\n\
     rows[1][at] += value;\nVAR += rows[0][1] - rows[1][1];\n}",
    "{\nlet mut all = [$x, $x, $x, $x];\nlet (x, y) = ($x, $x);\nlet (front, back) = all.split_at_mut(1 + $u % 3);\n\
     both(&mut front[0], &mut back[0], x, y);\nVAR = all[0] - all[1] * all[2] + all[3];\n}",
    // Arrays and structs are values.
    "{\nlet mut row = Row { first: $x, rest: [$x, VAR] };\nlet before = row;\nrow.rest[$u % 2] = $x;\n\
     row = Row { first: row.rest[0], ..row };\nVAR = if row == before { $x } else { before.rest[1] - row.first };\n}",
    "{\nlet mut all = [$x, $x, VAR];\nfor x in all {\nall[2] -= x;\n}\nall = [all[2], all[0], all[1]];\n\
     let [first, .., last] = all;\nVAR = first - last;\n}",
    "{\nlet mut all = [$x, VAR];\nlet whole = &mut all;\nlet (copy, clone) = (*whole, whole.clone());\n\
     *whole = [$x, copy[0]];\nVAR = copy[0] - clone[1] * all[1];\n}",
    "{\nlet known = VAR;\nlet shift = move |x: $T| x - known;\nVAR = $x;\nVAR = shift(VAR);\n}",
    // Patterns and jumps that give values.
    "VAR = match ($j, $c) {\n(0, _) | (1, true) => $x,\n(small @ 2..=9, false) if $c => small as $T,\n\
     (100.., _) => $x,\n(_, true) => VAR,\n_ => $x,\n};",
    "VAR = 'value: {\nif $c {\nbreak 'value $x;\n}\nVAR = $x;\nVAR + VAR\n};",
    "VAR = {\nlet mut left = $u % 5;\nloop {\nif left == 0 || $c {\nbreak VAR - $x;\n}\nleft -= 1;\nVAR = $x;\n}\n};",
];

/// Statements on a mutable slice `OUT`. Holes may read it, so they are filled before it is borrowed.
const ON_A_SLICE: &[&str] = &[
    "{\nlet value = $x;\nlet from = min($u % 9, OUT.len());\nOUT[from..].fill(value);\n}",
    "OUT.reverse();",
    "if !OUT.is_empty() {\nlet (i, j) = ($u % OUT.len(), $u % OUT.len());\nOUT.swap(i, j);\n}",
    "if !OUT.is_empty() {\nlet last = $u % OUT.len();\nOUT[..=last].reverse();\n}",
    "{\nlet half = OUT.len() / 2;\nlet (front, back) = OUT.split_at_mut(half);\n\
     for (a, b) in front.iter_mut().zip(back.iter_mut().rev()) {\nmem::swap(a, b);\n}\n}",
    "{\nlet half = OUT.len() / 2;\nlet (front, back) = OUT.split_at_mut(half);\n\
     back[..half].copy_from_slice(front);\n}",
    "{\nlet size = 1 + $u % 7;\nfor piece in OUT.chunks_mut(size).rev().skip(1) {\npiece.reverse();\n}\n}",
    "{\nlet value = $x;\nfor piece in OUT.chunks_exact_mut(3).step_by(2) {\npiece[1] = value;\n}\n}",
    "seen[0] += OUT.contains(&$x) as u64;",
];

pub fn case(mut rng: Rng) -> Case {
    use Habit::*;
    let chances = [(Exits, 30), (Gathers, 50), (Offsets, 50), (Traps, 10), (Rust, 100), (Wide, 30)];
    let habits = super::habits(&mut rng, &chances);
    let items = ITEMS.iter().copied().map(sketch::statement).collect();
    Generator::new(rng, habits, items).rust_entry()
}

impl Generator {
    /// Starting rustc takes longer than compiling a kernel does, so kernels are long.
    fn rust_entry(mut self) -> Case {
        (0..self.rng.u8(..3)).for_each(|_| self.add_function());
        let parameters = self.parameters();
        let result = self.number();
        (self.scope.result, self.scope.is_entry) = (Some(result), true);
        let mut body: String = (0..10).map(|_| self.statements(2, 4)).collect();
        body += &(self.observations(0) + &self.array_observations(0) + &self.expression(result.into(), 1));
        let list: Vec<String> = parameters.iter().map(Parameter::to_string).collect();
        let entry = format!("fn {ENTRY}({}) -> {result} {{\n{body}\n}}", list.join(", "));
        Case { sketch: Sketch(self.items + &entry), parameters, result, is_portable: true, is_rust: true }
    }

    pub(super) fn rust_statement(&mut self, depth: u32) -> String {
        let is_outermost = self.scope.is_entry && self.scope.loops.is_empty();
        let found = match self.rng.u8(..24) {
            0..3 => self.assignment(),
            3 | 4 if depth > 0 => Some(self.branch(depth - 1)),
            5..9 if depth > 0 && self.scope.is_entry => Some(self.chain_loop(depth - 1)),
            9 | 10 if depth > 0 && is_outermost => Some(self.long_loop(|this| this.block(0))),
            11 if self.has(Habit::Exits) && !self.scope.loops.is_empty() => self.exit(),
            12 => Some(self.aggregate()),
            13 if self.scope.is_entry => Some(self.array()),
            14 => self.swap(),
            15..18 => self.on_a_variable(),
            18 if is_outermost => self.on_a_slice(),
            _ => None,
        };
        found.unwrap_or_else(|| {
            let ty = self.element().into();
            self.binding(ty, true)
        })
    }

    fn on_a_variable(&mut self) -> Option<String> {
        let variable = self.find(|scope| &scope.variables, |v| v.is_mutable && v.ty.scalar != Scalar::Bool)?;
        let template = self.pick(ON_A_VARIABLE).replace("VAR", &variable.name);
        Some(self.fill(&template, variable.ty, 1))
    }

    fn on_a_slice(&mut self) -> Option<String> {
        let slice = self.find(|scope| &scope.slices, |slice| slice.is_mutable)?;
        let template = self.pick(ON_A_SLICE).replace("OUT", &slice.name);
        Some(self.fill(&template, slice.element.into(), 1))
    }

    fn rust_call(&mut self, ty: Ty, depth: u32) -> Option<String> {
        let Callee { name, parameters, .. } = self.find(|scope| &scope.callees, |callee| callee.result == ty.scalar)?;
        let arguments: Vec<String> = parameters.iter().map(|&scalar| self.expression(scalar.into(), depth)).collect();
        Some(format!("{name}({})", arguments.join(", ")))
    }
}

/// A statement that makes `value`, and its place in the order of such statements, part of the outcome.
pub(super) fn observation(slot: usize, value: &str, scalar: Scalar) -> String {
    let word = match scalar {
        Scalar::F32 | Scalar::F64 => format!("word_{scalar}({value})"),
        Scalar::I128 | Scalar::U128 => format!("word_u128({value} as u128)"),
        _ => format!("{value} as u64"),
    };
    format!("seen[{slot}] = seen[{slot}] * 31 + {word};")
}
