//! A kernel, and the arguments that it is called with.

use crate::{sketch::Sketch, values};
use fastrand::Rng;
use std::fmt;
use swath::{Scalar, Strides, Type, Value};

/// The function under test. Its first parameter is `n: usize`, on which the lengths of the slices depend.
pub const ENTRY: &str = "kernel";
pub const PARALLEL: &str = "#[parallel]";
pub const VECTORIZE: &str = "#[vectorize]";

#[derive(Clone)]
pub struct Case {
    pub sketch: Sketch,
    pub parameters: Vec<Parameter>,
    pub result: Scalar,
    /// Whether every target must give the same result, so that one run of the interpreter serves them all.
    pub is_portable: bool,
    /// Whether it is valid Rust too, so that rustc can judge the interpreter.
    pub is_rust: bool,
}

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    pub ty: Type,
    pub length: Length,
}

/// `stride * n + extra` elements.
#[derive(Clone, Copy, Default)]
pub struct Length {
    pub stride: usize,
    pub extra: usize,
}

/// The arguments of one call.
#[derive(Clone)]
pub struct Input {
    pub arguments: Vec<Argument>,
}

#[derive(Clone)]
pub struct Argument {
    /// One for a scalar.
    pub values: Vec<Value>,
    /// Whether it is bound in the runs that bind arguments.
    pub is_bound: bool,
    /// Whether a slice starts at an unmapped page, instead of ending at one.
    pub is_flush_left: bool,
    /// Where among the `values` the elements of a view or of rows are.
    pub layout: Option<Layout>,
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    /// What the compiler is told. It is the same in all inputs.
    pub declared: Option<Strides>,
}

impl Layout {
    /// How many values lie from the lowest element to the highest.
    pub fn span(&self) -> usize {
        let reach = |(extent, stride): (&usize, &isize)| (extent - 1) * stride.unsigned_abs();
        if self.shape.contains(&0) { 0 } else { 1 + self.shape.iter().zip(&self.strides).map(reach).sum::<usize>() }
    }
}

impl Case {
    /// Inputs of all sizes, mostly just beside a multiple of a vector's width.
    pub fn inputs(&self, rng: &mut Rng) -> Vec<Input> {
        let beside = |rng: &mut Rng, width: usize| (width * rng.usize(1..=3) + rng.usize(0..3) - 1).min(600);
        let (narrow, wide) = (4 << rng.u8(0..3), 32 << rng.u8(0..4));
        let mut sizes = [rng.usize(0..3), rng.usize(0..20), rng.usize(20..140), beside(rng, narrow), beside(rng, wide)];
        rng.shuffle(&mut sizes);
        let mut inputs: Vec<Input> = sizes.iter().map(|&n| self.input(rng, n)).collect();
        // One slice ends within the last few vectors, where a loop's stages hand over to its checked copy.
        let n = rng.usize(2..100);
        let mut cut = self.input(rng, n);
        let slices = (0..self.parameters.len()).filter(|&k| self.parameters[k].length.stride > 0);
        if let Some(k) = rng.choice(slices.collect::<Vec<_>>()) {
            let missing = 1 + rng.usize(..n).min(rng.usize(..8));
            cut.arguments[k].values.truncate(self.parameters[k].length.stride * (n - missing));
            inputs.push(cut);
        }
        inputs
    }

    fn input(&self, rng: &mut Rng, n: usize) -> Input {
        let argument = |parameter: &Parameter| {
            let Length { stride, extra } = parameter.length;
            // Now and then a slice is too short, and whether that traps depends on the path taken.
            let missing = if rng.u8(0..50) == 0 { rng.usize(1..4) } else { 0 };
            let values = match parameter.ty {
                Type::Scalar(_) if parameter.name == "n" => vec![Value::Usize(n)],
                Type::Scalar(scalar) => vec![values::any(rng, scalar)],
                ty => values::many(rng, ty.element(), (stride * n + extra).saturating_sub(missing)),
            };
            let is_bound = !matches!(parameter.ty, Type::SliceMut(_)) && rng.u8(0..3) > 0;
            Argument { values, is_bound, is_flush_left: rng.u8(0..4) == 0, layout: None }
        };
        Input { arguments: self.parameters.iter().map(argument).collect() }
    }

    /// The same input without its last `count` steps of `n`.
    pub fn shortened(&self, input: &Input, count: usize) -> Input {
        let mut shorter = input.clone();
        shorter.arguments[0].values[0] = Value::from_bits(Scalar::Usize, (input.n() - count) as u64);
        for (argument, parameter) in shorter.arguments.iter_mut().zip(&self.parameters) {
            argument.values.truncate(argument.values.len().saturating_sub(count * parameter.length.stride));
        }
        shorter
    }
}

impl Input {
    pub fn n(&self) -> usize {
        self.arguments[0].values[0].to_bits() as usize
    }
}

impl Parameter {
    /// Whether it is a scalar or a slice of scalars.
    pub fn is_plain(&self) -> bool {
        matches!(self.ty, Type::Scalar(_) | Type::Slice(_) | Type::SliceMut(_))
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Type::Records(_) => write!(f, "{}: &[Item]", self.name),
            Type::RecordsMut(_) => write!(f, "{}: &mut [Item]", self.name),
            ty => write!(f, "{}: {ty}", self.name),
        }
    }
}
