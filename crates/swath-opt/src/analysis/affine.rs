//! Affine forms: an integer as counters times strides, plus a rest.
//!
//! ```text
//! for i in 0..rows { for j in 1..n { a[(i + 1) * n - j] } }      the index is   i*n + n - j
//! ```
//!
//! Here the stride of `i` is `n`, and that of `j` is -1. Sums and products are multiplied out, and any other value is an
//! atom, so the order of the terms and the place of the brackets make no difference. Machine arithmetic wraps, so a form
//! is only congruent to its value. `bounds` shows where the two are equal.

use super::polynomial::{Monomial, Polynomial};
use swath_ir::{Function, Op, Value};

pub type Affine = Polynomial<Value>;

impl super::polynomial::Atom for Value {
    const FILLER: Value = Value::NONE;
}

/// How many instructions are taken apart for one form, which bounds the work.
const FUEL: u32 = 48;
/// A product with more factors, or more terms, stays an atom.
const MAX_DEGREE: usize = 4;
const MAX_TERMS: usize = 16;

/// Gives the form of a value that is neither a sum nor a product, if it has a better one than an atom.
pub type Expansion<'e> = &'e mut dyn FnMut(Value) -> Option<Affine>;

impl Affine {
    pub fn of(source: &Function, value: Value) -> Affine {
        Affine::of_all(source, &[value])
    }

    /// The sum of `values`, which have one type.
    pub fn of_all(source: &Function, values: &[Value]) -> Affine {
        Affine::expanded(source, values, &mut |_| None)
    }

    pub fn expanded(source: &Function, values: &[Value], expand: Expansion) -> Affine {
        let (mut reader, mut sum) = (Reader { source, expand, fuel: FUEL }, Affine::default());
        values.iter().for_each(|&value| reader.add(&mut sum, value, 1));
        let elem = values.first().map_or(source.usize, |&value| source.ty(value)).elem();
        sum.mapped(|coefficient| elem.signed(coefficient as u64).into())
    }

    /// The index of a read or write, from the start of its object.
    pub fn index(source: &Function, access: Value) -> Affine {
        Affine::of_all(source, &index_parts(source, access).1)
    }

    /// The element that a read or write reaches. Its object's pointer is one of the atoms.
    pub fn address(source: &Function, access: Value) -> Affine {
        let (base, parts) = index_parts(source, access);
        Affine::of_all(source, &parts) + &Affine::atom(base)
    }

    /// What the form would be if no narrow number in it wrapped, and no range were empty. It serves only for estimates.
    pub fn as_intended(&self, source: &Function) -> Affine {
        self.substituted(&|atom| match (source.op(atom), source.args(atom)) {
            (Op::ExtendS | Op::ExtendU, &[narrow]) => Affine::of(source, narrow).as_intended(source),
            (Op::MaxS, &[end, zero]) if source.constant(zero) == Some(0) => Affine::of(source, end),
            _ => Affine::atom(atom),
        })
    }

    /// `self - other`, if that is a constant which is too small to have wrapped.
    pub fn minus(&self, other: &Affine) -> Option<i64> {
        self.gap(other).filter(|gap| gap.unsigned_abs() < 1 << 31).map(|gap| gap as i64)
    }

    /// What the form grows by when `counter` grows by one, if that is always the same.
    pub fn stride(&self, counter: Value) -> Option<Affine> {
        Some(self.factor_of(counter)).filter(|stride| !stride.has(counter))
    }

    pub fn constant_stride(&self, counter: Value) -> Option<i64> {
        match self
            .terms()
            .iter()
            .filter(|term| term.0.contains(&counter))
            .try_fold(0, |_, term| (term.0.len() == 1).then_some(term.1))
        {
            Some(stride) if stride.unsigned_abs() < 1 << 31 => Some(stride as i64),
            _ => None,
        }
    }
}

/// The pointer to the object that a read or write reaches, and the values whose sum is the index in it.
pub fn index_parts(source: &Function, access: Value) -> (Value, swath_ir::Values) {
    let (mut pointer, mut parts) = (source.arg(access, 0), swath_ir::Values::from_slice(&[source.arg(access, 1)]));
    while let Some([inner, count]) = source.matches(pointer, Op::Offset) {
        pointer = inner;
        parts.push(count);
    }
    (pointer, parts)
}

struct Reader<'a, 'e> {
    source: &'a Function,
    expand: Expansion<'e>,
    fuel: u32,
}

impl Reader<'_, '_> {
    /// Adds `value * factor` to `sum`.
    fn add(&mut self, sum: &mut Affine, value: Value, factor: i64) {
        let source = self.source;
        let constant = |value: Value| source.constant(value).map(|lane| source.ty(value).elem().signed(lane));
        if let Some(number) = constant(value) {
            return sum.accumulate(&Monomial::ONE, Some(number.wrapping_mul(factor).into()));
        }
        self.fuel = self.fuel.saturating_sub(1);
        let form = match (source.op(value), source.args(value)) {
            _ if self.fuel == 0 => None,
            (op @ (Op::Add | Op::Sub), &[a, b]) => {
                self.add(sum, a, factor);
                return self.add(sum, b, if op == Op::Add { factor } else { factor.wrapping_neg() });
            }
            (Op::Mul, &[a, b]) if let Some(number) = constant(b) => {
                return self.add(sum, a, factor.wrapping_mul(number));
            }
            (Op::Shl, &[a, b]) if let Some(count @ 0..32) = constant(b) => {
                return self.add(sum, a, factor << (count % i64::from(source.ty(a).lane_bits())));
            }
            (Op::Mul, &[a, b]) => self.product(a, b),
            // The low bits of a sum or product depend only on the low bits of its operands.
            (Op::Narrow, &[wide]) => return self.add(sum, wide, factor),
            _ => (self.expand)(value),
        };
        match form {
            Some(form) => form.terms().iter().for_each(|(monomial, coefficient)| {
                sum.accumulate(monomial, Some((*coefficient as i64).wrapping_mul(factor).into()))
            }),
            None => sum.accumulate(&Monomial::of(value), Some(factor.into())),
        }
    }

    fn product(&mut self, a: Value, b: Value) -> Option<Affine> {
        let (mut x, mut y) = (Affine::default(), Affine::default());
        self.add(&mut x, a, 1);
        self.add(&mut y, b, 1);
        let product = x * &y;
        let is_small = product.terms().len() <= MAX_TERMS && product.terms().iter().all(|t| t.0.len() <= MAX_DEGREE);
        (is_small && !product.is_lost).then_some(product)
    }
}

/// An atom that stands for `max(-value, 0)`.
pub fn negative_part(value: Value) -> Value {
    Value(value.0 | NEGATIVE_PART)
}

/// The value that `atom` is the negative part of, if it is one.
pub fn negated(atom: Value) -> Option<Value> {
    (atom.0 & NEGATIVE_PART != 0).then_some(Value(atom.0 & !NEGATIVE_PART))
}

/// No function has so many values that one has this bit.
const NEGATIVE_PART: u32 = 1 << 31;
