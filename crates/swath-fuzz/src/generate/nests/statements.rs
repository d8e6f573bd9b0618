//! Neighbouring nests over one shape, as an array language writes one for each statement. They are what fusion is for.
//!
//! ```text
//! let mut t = [0; 2400];
//! for i in 0..n { for j in 0..m { t[i * m + j] = x[i * m + j] * u; } }
//! kept[3] = u;
//! for i in 0..n { for j in 0..m { a[i * m + j] += t[i * m + j]; } }
//! ```
//!
//! A wild choice changes one range, or shifts or fixes one subscript.

use super::Writer;
use super::inputs::{Array, Axis, Draw};
use crate::sketch;

const COUNTERS: [&str; 3] = ["i", "j", "k"];
const LOCAL_LENGTH: usize = 2400;

/// What all statements of a kernel share.
struct Shape {
    axes: Vec<Axis>,
    /// The head of each loop.
    heads: Vec<String>,
    /// The local arrays and the scalars so far.
    locals: Vec<Array>,
    scalars: Vec<String>,
}

impl Writer {
    pub(super) fn array_statements(&mut self) -> String {
        self.number("n", Draw::Size);
        self.number("u", Draw::Element);
        let (rank, pad) = (self.base.pick(&[1, 1, 2, 2, 2, 3]), self.base.pick(&[0, 0, 1, 2]));
        let sizes: Vec<String> = (0..rank).map(|_| self.size()).collect();
        let axes: Vec<Axis> = sizes.iter().map(|size| Axis { size: size.clone(), pad, stride: None }).collect();
        let heads = (0..rank).map(|axis| self.head_along(&axes, axis, "0")).collect();
        let volume: Vec<String> = sizes.iter().map(|size| format!("({size} + {pad})")).collect();
        self.model.paths.push(sizes);

        let mut shape = Shape { axes, heads, locals: Vec::new(), scalars: vec!["u".into()] };
        let mut text = String::new();
        for _ in 0..self.base.rng.usize(2..=5) {
            text += &self.array_statement(&mut shape);
            text += &self.statement_between(&mut shape);
        }
        if !shape.locals.is_empty() {
            self.prologue += &format!("if {} > {LOCAL_LENGTH} {{\nreturn false;\n}}\n", volume.join(" * "));
        }
        text
    }

    fn head_along(&mut self, axes: &[Axis], axis: usize, low: &str) -> String {
        match self.base.chance(70) {
            true => format!("for {} in {low}{}..{} {{\n", COUNTERS[axis], self.index, axes[axis].size),
            false => self.head(COUNTERS[axis], low, &axes[axis].size, axis == 0),
        }
    }

    fn array_statement(&mut self, shape: &mut Shape) -> String {
        let (x, y) = (self.array_operand(shape), self.array_operand(shape));
        let value = self.combined(&x, &y);
        let (mut before, mut after) = (String::new(), String::new());
        let body = match self.base.rng.u8(..12) {
            0..4 => {
                let mut local = Array {
                    name: self.base.name("t"),
                    ty: self.slice_type(true),
                    axes: shape.axes.clone(),
                    origin: None,
                    storage: Default::default(),
                };
                let first = self.constant();
                before = match self.record.is_some() && self.base.chance(70) {
                    true => self.allocate(&mut local, &first),
                    false => format!("let mut {} = [{first}; {LOCAL_LENGTH}];\n", local.name),
                };
                let target = self.element_of(&local, 0);
                shape.locals.push(local);
                format!("{target} = {value};")
            }
            4 | 5 => {
                let sum = self.base.name("s");
                before = format!("let mut {sum} = {};\n", self.constant());
                after = format!("{} = {sum};\n", self.kept());
                shape.scalars.extend(self.base.chance(30).then(|| sum.clone()));
                self.base
                    .pick(&["S += V;", "S = max(S, V);", "if V > S { S = V; }"])
                    .replace('S', &sum)
                    .replace('V', &value)
            }
            6 => format!("{} += {value};", self.margin(shape, "r", true)),
            7 => format!("if {x} > {y} {{ {} = {value}; }}", self.written(shape)),
            _ => format!("{} {} {value};", self.written(shape), self.base.pick(&["=", "=", "+="])),
        };
        let mut heads = shape.heads.clone();
        if self.is_wild() {
            let (axis, low) = (self.base.rng.usize(..heads.len()), self.base.pick(&["0", "1"]));
            heads[axis] = self.head_along(&shape.axes, axis, low);
        }
        // A `while` declares its counter ahead of itself, so the nest gets a block.
        let nest = format!("{{\n{}{body}\n{}", heads.concat(), "}\n".repeat(heads.len() + 1));
        format!("{before}{}{after}", sketch::statement(&nest))
    }

    fn statement_between(&mut self, shape: &mut Shape) -> String {
        let scalar = self.base.pick(&shape.scalars.iter().map(String::as_str).collect::<Vec<_>>()).to_owned();
        let written = self.whole(shape, "a", true);
        let first = self.element_at(&written, &vec!["0".into(); shape.axes.len()]);
        let text = match self.base.rng.u8(..24) {
            0 => format!("{} = {scalar};", self.kept()),
            1 => format!("if n > 0 {{ {first} = {scalar}; }}"),
            2 => format!("if n > 0 {{ {} = {first}; }}", self.kept()),
            3 => format!("if {scalar} == {} {{ return false; }}", self.constant()),
            4 => format!("assert!(n == {});", shape.axes[0].size),
            _ => return String::new(),
        };
        sketch::statement(&text)
    }

    fn array_operand(&mut self, shape: &Shape) -> String {
        match self.base.rng.u8(..12) {
            0..5 if !shape.locals.is_empty() => {
                let local = &shape.locals[self.base.rng.usize(..shape.locals.len())];
                self.element_of(local, 0)
            }
            0..7 => {
                let name = self.base.pick(&["x", "x", "y"]);
                let array = self.whole(shape, name, false);
                self.element_of(&array, 0)
            }
            7 => shape.scalars[self.base.rng.usize(..shape.scalars.len())].clone(),
            8 if self.base.rng.bool() => self.margin(shape, "r", true),
            8 => self.margin(shape, "z", false),
            _ => self.written(shape),
        }
    }

    fn written(&mut self, shape: &Shape) -> String {
        let name = self.base.pick(&["a", "a", "b"]);
        let array = self.whole(shape, name, true);
        self.element_of(&array, 0)
    }

    /// An element of an array that has only one of the axes.
    fn margin(&mut self, shape: &Shape, letter: &str, is_mutable: bool) -> String {
        let axis = self.base.rng.usize(..shape.axes.len());
        let array = self.named(format!("{letter}{axis}"), &shape.axes[axis..=axis], is_mutable);
        self.element_of(&array, axis)
    }

    fn kept(&mut self) -> String {
        let array = self.named("kept".into(), &[Axis { size: "8".into(), pad: 0, stride: None }], true);
        let slot = self.base.rng.usize(..8).to_string();
        self.element_at(&array, &[slot])
    }

    fn whole(&mut self, shape: &Shape, name: &str, is_mutable: bool) -> Array {
        self.named(name.into(), &shape.axes, is_mutable)
    }

    fn named(&mut self, name: String, axes: &[Axis], is_mutable: bool) -> Array {
        let known = self.model.arrays.iter().position(|array| array.name == name);
        let place = known.unwrap_or_else(|| self.array(name, axes.to_vec(), is_mutable));
        self.model.arrays[place].clone()
    }

    /// The element that the counters from `first` on pick.
    fn element_of(&mut self, array: &Array, first: usize) -> String {
        let subscript = |(axis, counter): (&Axis, &&str)| match self.base.rng.u8(..4) {
            _ if !self.is_wild() => counter.to_string(),
            0 => "0".into(),
            1 => format!("{} - 1 - {counter}", axis.size),
            _ => format!("{counter} + {}", self.base.rng.i64(0..=axis.pad)),
        };
        let subscripts: Vec<String> = array.axes.iter().zip(&COUNTERS[first..]).map(subscript).collect();
        self.element_at(array, &subscripts)
    }
}
