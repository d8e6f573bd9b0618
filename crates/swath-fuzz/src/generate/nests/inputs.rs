//! Draws arguments that fit one another: sizes first, then strides, and then slices that are just long enough.

use super::storage::Storage;
use crate::case::{Argument, Input, Layout, Parameter};
use crate::values;
use fastrand::Rng;
use std::collections::HashMap;
use swath::{Scalar, Type, Value};

/// The most runs of one statement, and the most elements of one array, which keep the interpreter quick.
const MAX_WORK: i64 = 70_000;
/// The largest size in each input. A nest gets only one of the large scales, which reach past its tiles.
const SMALL_SCALES: [i64; 4] = [3, 6, 11, 19];
const LARGE_SCALES: [i64; 5] = [30, 45, 70, 400, 1500];

#[derive(Default)]
pub struct Model {
    /// The first is `n`. A draw names only numbers that come before it.
    pub numbers: Vec<(String, Draw)>,
    pub arrays: Vec<Array>,
    /// For each innermost loop: the sizes of the loops around it, and its own.
    pub paths: Vec<Vec<String>>,
}

#[derive(Clone)]
pub enum Draw {
    Size,
    /// From the first to the second, inclusive.
    Between(i64, i64),
    /// Below this size, unless that is 0.
    Below(String),
    /// The step of a loop: 1 as a rule.
    Step,
    /// Any number of its type, and often one that is about to wrap.
    Far,
    /// The same as this other number, plus up to so much.
    Beside(String, i64),
    /// A power of two less one, or any number, up to this size.
    Mask(String),
    /// A scalar of the elements' type.
    Element,
    /// It is drawn with its array.
    Layout,
}

#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub ty: Type,
    pub axes: Vec<Axis>,
    /// The parameter that says where element 0 lies. With one, strides may be negative.
    pub origin: Option<String>,
    pub storage: Storage,
}

/// It has `size + pad` elements.
#[derive(Clone)]
pub struct Axis {
    /// A name or a number.
    pub size: String,
    pub pad: i64,
    /// The parameter that gives its stride, unless that is the size of the later axes.
    pub stride: Option<String>,
}

/// The values of the scalar parameters.
#[derive(Default)]
struct Numbers(HashMap<String, i64>);

impl Numbers {
    fn get(&self, name: &str) -> i64 {
        name.parse().unwrap_or_else(|_| self.0[name])
    }
}

impl Model {
    /// In two of the inputs, one slice is too short.
    pub fn inputs(&self, rng: &mut Rng, parameters: &[Parameter], is_exact: bool) -> Vec<Input> {
        let is_nest = !self.paths.is_empty();
        let large = rng.choose_multiple(LARGE_SCALES, if is_nest { 1 } else { LARGE_SCALES.len() });
        let scales = SMALL_SCALES.into_iter().chain(large);
        let mut inputs: Vec<Input> = scales.map(|scale| self.input(rng, parameters, scale, is_exact)).collect();
        rng.shuffle(&mut inputs);
        for scale in [6, if is_nest { 14 } else { 90 }] {
            let mut cut = self.input(rng, parameters, scale, is_exact);
            let slices: Vec<_> =
                (0..parameters.len()).filter(|&k| !matches!(parameters[k].ty, Type::Scalar(_))).collect();
            if let Some(k) = rng.choice(slices) {
                let Argument { values: elements, layout, .. } = &mut cut.arguments[k];
                let missing = [1, 1, rng.usize(1..12), rng.usize(..=elements.len())][rng.usize(..4)];
                let array = self.arrays.iter().find(|array| array.name == parameters[k].name);
                match (array.map(|array| array.storage), layout) {
                    (Some(Storage::View { .. }), Some(Layout { shape, .. })) => {
                        let extent = rng.choice(shape).expect("a view has an axis");
                        *extent = extent.saturating_sub(missing);
                    }
                    (Some(Storage::Records(size)), _) => {
                        elements.truncate(elements.len().saturating_sub(missing * size))
                    }
                    _ => elements.truncate(elements.len().saturating_sub(missing)),
                }
                inputs.push(cut);
            }
        }
        inputs
    }

    fn input(&self, rng: &mut Rng, parameters: &[Parameter], scale: i64, is_exact: bool) -> Input {
        let mut numbers = self.sizes(rng, scale);
        for (name, draw) in &self.numbers {
            let number = match draw {
                Draw::Size | Draw::Element | Draw::Layout => continue,
                Draw::Between(least, most) => rng.i64(*least..=*most),
                Draw::Below(size) => [0, numbers.get(size) - 1, rng.i64(..).rem_euclid(numbers.get(size).max(1))]
                    [rng.usize(..6).min(2)]
                .max(0),
                Draw::Step => [2, 3, 1][rng.usize(..5).min(2)],
                Draw::Far => [0, 1 << 31, 1 << 32, i64::MIN, rng.i64(..)][rng.usize(..5)]
                    .wrapping_sub(rng.i64(..).rem_euclid(scale)),
                Draw::Beside(other, most) => numbers.get(other).wrapping_add(rng.i64(0..=*most)),
                Draw::Mask(size) if rng.u8(..4) == 0 => rng.i64(0..=numbers.get(size)),
                Draw::Mask(size) => ((1 << (numbers.get(size) + 1).ilog2()) - 1) >> rng.u8(..2),
            };
            numbers.0.insert(name.clone(), number);
        }
        let mut laid_out: HashMap<&str, (usize, Option<Layout>)> =
            self.arrays.iter().map(|array| (&*array.name, array.lay_out(rng, &mut numbers))).collect();
        // Extreme floats soon turn a whole nest's results into NaN.
        let is_extreme = !is_exact && rng.u8(..4) == 0;
        let argument = |parameter: &Parameter| {
            let (scalar, (count, layout)) =
                (parameter.ty.element(), laid_out.remove(&*parameter.name).unwrap_or((1, None)));
            let values = match numbers.0.get(&parameter.name) {
                Some(&number) => vec![values::small(scalar, number)],
                None if is_exact => (0..count).map(|_| values::small(scalar, rng.i64(1..=2))).collect(),
                None if is_extreme => extreme(rng, scalar, count),
                None => (0..count).map(|_| plain(rng, scalar)).collect(),
            };
            let is_bound = parameter.is_plain() && !parameter.ty.is_mutable() && count < 1000 && rng.u8(0..3) > 0;
            Argument { values, is_bound, is_flush_left: rng.u8(0..4) == 0, layout }
        };
        Input { arguments: parameters.iter().map(argument).collect() }
    }

    /// Draws sizes up to `scale`, and shrinks them until the work is little enough.
    fn sizes(&self, rng: &mut Rng, scale: i64) -> Numbers {
        let names: Vec<&String> =
            self.numbers.iter().filter(|(_, draw)| matches!(draw, Draw::Size)).map(|(name, _)| name).collect();
        let size =
            |rng: &mut Rng| if rng.u8(..4) == 0 { rng.i64(0..=scale.min(9)) } else { rng.i64(scale / 3..=scale) };
        let mut numbers = Numbers(names.iter().map(|&name| (name.clone(), size(rng))).collect());
        // One size shrinks last, so that it can outgrow a panel.
        let long = names[rng.usize(..names.len())];
        let shapes = self.arrays.iter().map(|array| array.axes.iter().map(|axis| (&axis.size, axis.pad)).collect());
        let paths = self.paths.iter().map(|path| path.iter().map(|size| (size, 0)).collect());
        for factors in shapes.chain(paths).collect::<Vec<Vec<_>>>() {
            let free: Vec<_> = factors.iter().filter(|(size, _)| names.contains(size)).collect();
            let work = |numbers: &Numbers| -> i64 {
                factors
                    .iter()
                    .map(|(size, pad)| size.parse().ok().or(numbers.0.get(*size).copied()).unwrap_or(4).max(1) + pad)
                    .product()
            };
            while work(&numbers) > MAX_WORK && free.iter().any(|(size, _)| numbers.get(size) > 2) {
                let others = free.iter().filter(|(size, _)| *size != long && numbers.get(size) > 7);
                let (size, _) = rng.choice(others.collect::<Vec<_>>()).unwrap_or(&free[rng.usize(..free.len())]);
                numbers.0.insert((*size).clone(), numbers.get(size) * 7 / 8);
            }
        }
        numbers
    }
}

impl Array {
    /// How many values its argument has, and where its elements are among those.
    fn lay_out(&self, rng: &mut Rng, numbers: &mut Numbers) -> (usize, Option<Layout>) {
        let length = self.lay_out_slice(rng, numbers);
        let shape = self.axes.iter().map(|axis| (numbers.get(&axis.size) + axis.pad) as usize).collect();
        match (self.storage.lay_out(rng, shape, self.is_mutable()), self.storage) {
            (Some(layout), _) => (layout.span(), Some(layout)),
            (None, Storage::Records(size)) => (length * size, None),
            (None, _) => (length, None),
        }
    }

    /// Draws its strides and its origin, and returns the length of its slice.
    fn lay_out_slice(&self, rng: &mut Rng, numbers: &mut Numbers) -> usize {
        let (mut dense, mut first, mut last) = (1i64, 0i64, 0i64);
        for axis in self.axes.iter().rev() {
            let (extent, mut stride) = (numbers.get(&axis.size) + axis.pad, dense);
            if let Some(name) = &axis.stride {
                stride = match rng.u8(..16) {
                    0 => 0,
                    1 => dense - 1,
                    2 => rng.i64(0..=dense.abs()),
                    3..6 => dense + rng.i64(1..4),
                    6..9 if self.origin.is_some() => -dense,
                    _ => dense,
                };
                // Such a stride wraps, and traps unless its axis has one element.
                let wrap = if rng.u8(..40) == 0 { [1 << 31, 1 << 32, 1 << 62, i64::MIN][rng.usize(..4)] } else { 0 };
                stride = if self.origin.is_some() { stride } else { stride.abs() };
                numbers.0.insert(name.clone(), stride.wrapping_add(wrap));
            }
            let reach = stride * (extent - 1).max(0);
            (dense, first, last) = (stride * extent, first + reach.min(0), last + reach.max(0));
        }
        let origin =
            self.origin.as_ref().map_or(0, |name| *numbers.0.entry(name.clone()).or_insert(rng.i64(0..2) - first));
        let is_empty = self.axes.iter().any(|axis| numbers.get(&axis.size) + axis.pad == 0);
        if is_empty && rng.bool() { 0 } else { (origin + last + 1) as usize }
    }
}

/// A float that rounds in every sum, or any integer.
fn plain(rng: &mut Rng, scalar: Scalar) -> Value {
    match scalar {
        Scalar::F32 => Value::F32(2.0 * rng.f32() - 0.9),
        Scalar::F64 => Value::F64(2.0 * rng.f64() - 0.9),
        _ => Value::from_bits(scalar, rng.u64(..)),
    }
}

/// At times only zeros of both signs, NaN and one other value, so that the best of them is a matter of order.
fn extreme(rng: &mut Rng, scalar: Scalar, count: usize) -> Vec<Value> {
    if !scalar.is_float() || rng.bool() {
        return values::many(rng, scalar, count);
    }
    let few = [0.0, -0.0, if rng.bool() { f64::NAN } else { 0.0 }, if rng.bool() { 1.0 } else { -1.0 }];
    (0..count).map(|_| values::float(scalar, few[rng.usize(..6).min(3)])).collect()
}
