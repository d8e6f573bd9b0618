//! What each scalar verb means, for interpreted and compiled code alike.
//!
//! The type of a result depends only on the types of the arguments and on `promoted`, which says that some atom of the
//! result has overflowed. No argument is NaN, except as [`Nan`](super::Nan) allows. A result may be, which is a fault.

use super::machine::{Binary, Fault, Machine, Number, Operand, Term, Unary};
use super::{Dyad, Monad, functions};
use crate::Type::{Boolean, Float, Integer};

const TOLERANCE: f64 = 1.0 / (1u64 << 44) as f64;
const SHRINK: f64 = 1.0 - TOLERANCE;
/// Floats are whole numbers with no gaps up to about here.
const EXACT: f64 = 9e15;

pub fn monad<M: Machine>(m: &M, verb: Monad, y: Term<M>, promoted: bool) -> Term<M> {
    match (verb, y.ty()) {
        (Monad::Conjugate, _)
        | (Monad::Signum | Monad::Magnitude | Monad::Square | Monad::SquareRoot, Boolean)
        | (Monad::Floor | Monad::Ceiling, Boolean | Integer) => y,
        (Monad::Not, Boolean) => !y,
        (Monad::Factorial, Boolean) => true.into(),

        (Monad::Negate, Float) => -y,
        (Monad::Negate, _) => arithmetic(m, Binary::Sub, 0.into(), y, promoted),
        (Monad::Not, _) => arithmetic(m, Binary::Sub, 1.into(), y, promoted),
        (Monad::Decrement, _) => arithmetic(m, Binary::Sub, y, 1.into(), promoted),
        (Monad::Increment, _) => arithmetic(m, Binary::Add, y, 1.into(), promoted),
        (Monad::Double, _) => arithmetic(m, Binary::Add, y, y, promoted),
        (Monad::Square, Integer) if !promoted => {
            let root = i64::MAX.isqrt();
            m.fail(y.gt(root) | y.lt(-root), Fault::Overflow);
            y * y
        }
        (Monad::Square, _) => y.float() * y,
        (Monad::Magnitude, Integer) if !promoted => {
            m.fail(y.eq(i64::MIN), Fault::Overflow);
            y.abs()
        }
        (Monad::Magnitude, _) => y.float().abs(),
        (Monad::Signum, Integer) => y.gt(0).to(Integer) - y.lt(0),
        (Monad::Signum, Float) => y.ge(TOLERANCE).to(Integer) - y.le(-TOLERANCE),
        (Monad::Floor, Float) => integer_unless(m, promoted, floor(y)),
        (Monad::Ceiling, Float) => integer_unless(m, promoted, ceiling(y)),

        (Monad::Halve, _) => y * 0.5,
        (Monad::Reciprocal, _) => Operand::from(1.0) / y,
        (Monad::PiTimes, _) => y * std::f64::consts::PI,
        (Monad::Exponential, _) => y.float().unary(Unary::Exp),
        (Monad::Logarithm, _) => real(m, Unary::Ln, y),
        (Monad::SquareRoot, _) => real(m, Unary::Sqrt, y),
        (Monad::Factorial, _) => functions::factorial(m, y),
        (Monad::BitNot, _) => !integer(m, y),
    }
}

pub fn dyad<M: Machine>(m: &M, verb: Dyad, x: Term<M>, y: Term<M>, promoted: bool) -> Term<M> {
    match (verb, x.ty().max(y.ty())) {
        (Dyad::Times | Dyad::Min | Dyad::Lcm, Boolean) => x & y,
        (Dyad::Max | Dyad::Gcd, Boolean) => x | y,
        (Dyad::Residue, Boolean) => !x & y,
        (Dyad::Binomial, Boolean) => !x | y,
        (Dyad::Power, Boolean) => x | !y,

        (Dyad::Plus, _) => arithmetic(m, Binary::Add, x, y, promoted),
        (Dyad::Minus, _) => arithmetic(m, Binary::Sub, x, y, promoted),
        (Dyad::Times, _) if x.ty() == Boolean => x.select(y, 0),
        (Dyad::Times, _) if y.ty() == Boolean => y.select(x, 0),
        (Dyad::Times, Integer) => arithmetic(m, Binary::Mul, x, y, promoted),
        (Dyad::Times, Float) => (x * y).is_nan().select(0, x * y),
        (Dyad::Divide, _) => divide(x, y),
        (Dyad::FloorQuotient | Dyad::CeilingQuotient, Boolean | Integer) if !promoted => {
            m.fail((y.eq(0) & !x.eq(0)) | (x.eq(i64::MIN) & y.eq(-1)), Fault::Overflow);
            let divisor = y.eq(0).select(1, y);
            let (is_inexact, is_negative) = (!(x % divisor).eq(0), (x ^ divisor).lt(0));
            match verb {
                Dyad::FloorQuotient => x / divisor - (is_inexact & is_negative),
                _ => x / divisor + (is_inexact & !is_negative),
            }
        }
        (Dyad::FloorQuotient | Dyad::CeilingQuotient, _) => {
            m.fail(divide(x, y).is_nan(), Fault::NaN);
            let rounding = if verb == Dyad::FloorQuotient { Monad::Floor } else { Monad::Ceiling };
            monad(m, rounding, divide(x, y), promoted)
        }
        // Of two zeros it is the right one, as in J.
        (Dyad::Min, Float) => x.lt(y).select(x, y),
        (Dyad::Max, Float) => x.gt(y).select(x, y),
        (Dyad::Min, _) => x.binary(Binary::Min, y),
        (Dyad::Max, _) => x.binary(Binary::Max, y),
        (Dyad::Residue, Integer) => {
            let rest = y % x.eq(0).select(1, x);
            x.eq(0).select(y, (!rest.eq(0) & (rest ^ x).lt(0)).select(rest + x, rest))
        }
        (Dyad::Residue, _) if x.ty() == Integer && !promoted => {
            let rest = y - (y / x).unary(Unary::Floor) * x;
            m.fail(x.eq(0) | !y.abs().lt(EXACT) | !rest.eq(rest.unary(Unary::Floor)), Fault::Overflow);
            rest.to(Integer)
        }
        (Dyad::Residue, _) => residue(m, x.float(), y.float()),

        (Dyad::Equal, _) => equal(x, y),
        (Dyad::NotEqual, _) => !equal(x, y),
        (Dyad::Less, _) => less(x, y),
        (Dyad::Greater, _) => less(y, x),
        (Dyad::LessOrEqual, _) => !less(y, x),
        (Dyad::GreaterOrEqual, _) => !less(x, y),
        (Dyad::Nor, _) => !(boolean(m, x) | boolean(m, y)),
        (Dyad::Nand, _) => !(boolean(m, x) & boolean(m, y)),

        (Dyad::Power, _) if y.ty() == Boolean => y.select(x, 1),
        (Dyad::Power, _) => functions::power(m, x.float(), y),
        (Dyad::Root, _) => functions::power(m, y.float(), Operand::from(1.0) / x),
        (Dyad::Logarithm, _) => divide(real(m, Unary::Ln, y), real(m, Unary::Ln, x)),
        (Dyad::Circle, _) => functions::circle(m, integer(m, x), y.float()),
        (Dyad::Gcd, _) => functions::gcd(m, x, y, promoted),
        (Dyad::Lcm, _) => {
            let gcd = functions::gcd(m, x, y, promoted);
            arithmetic(m, Binary::Mul, x, y / gcd.eq(0).select(1, gcd), promoted)
        }
        (Dyad::Binomial, ty) => {
            let ways = functions::binomial(m, whole(m, x), whole(m, y));
            if ty == Float || promoted {
                return ways;
            }
            m.fail(!ways.abs().lt(functions::EXACT_BINOMIAL), Fault::Overflow);
            ways.to(Integer)
        }

        // The place among `x` that the index `y` names.
        (Dyad::Position, _) => {
            let (count, index) = (integer(m, x), integer(m, y));
            m.fail(index.lt(-count) | index.ge(count), Fault::Index);
            index.lt(0).select(index + count, index)
        }
        (Dyad::BitAnd, _) => integer(m, x) & integer(m, y),
        (Dyad::BitAndNot, _) => integer(m, x) & !integer(m, y),
        (Dyad::BitXor, _) => integer(m, x) ^ integer(m, y),
        (Dyad::BitOr, _) => integer(m, x) | integer(m, y),
        (Dyad::BitNot, _) => !(integer(m, x), integer(m, y)).1,
        (Dyad::Shift | Dyad::SignedShift, _) => {
            let (count, y) = (integer(m, x), integer(m, y));
            let right = match verb {
                Dyad::Shift => count.gt(-64).select(y.binary(Binary::ShiftRightUnsigned, -count), 0),
                _ => y.binary(Binary::ShiftRight, count.gt(-64).select(-count, 63)),
            };
            count.lt(0).select(right, count.lt(64).select(y.binary(Binary::ShiftLeft, count), 0))
        }
    }
}

/// A sum, difference or product: of integers if it may be, else of floats.
pub fn arithmetic<M: Machine>(m: &M, op: Binary, x: Term<M>, y: Term<M>, promoted: bool) -> Term<M> {
    let widest = x.ty().max(y.ty());
    if widest == Float || promoted {
        return x.float().binary(op, y);
    }
    if widest == Integer {
        let overflows = match op {
            Binary::Add => Binary::AddOverflows,
            Binary::Sub => Binary::SubOverflows,
            _ => Binary::MulOverflows,
        };
        m.fail(x.binary(overflows, y), Fault::Overflow);
    }
    x.to(Integer).binary(op, y)
}

/// One float is less than another if it stays so when either shrinks by the tolerance. That needs no test of signs.
#[inline]
fn less<N: Number>(x: Operand<N>, y: Operand<N>) -> Operand<N> {
    match x.ty().max(y.ty()) {
        Boolean => !x & y,
        Integer => x.lt(y),
        // The sign of either one tells which of the two tests implies the other.
        Float if x.0.is_uniform() || y.0.is_uniform() => {
            let is_negative = if x.0.is_uniform() { x.lt(0) } else { y.le(0) };
            (x * is_negative.select(SHRINK, 1)).lt(y * is_negative.select(1, SHRINK))
        }
        Float => x.lt(y * SHRINK) & (x * SHRINK).lt(y),
    }
}

#[inline]
pub fn equal<N: Number>(x: Operand<N>, y: Operand<N>) -> Operand<N> {
    if x.ty().max(y.ty()) == Float { x.gt(y * SHRINK) ^ y.le(x * SHRINK) } else { x.eq(y) }
}

fn divide<N: Number>(x: Operand<N>, y: Operand<N>) -> Operand<N> {
    (x.eq(0) & y.eq(0)).select(0, x.float() / y)
}

pub fn nearest<N: Number>(y: Operand<N>) -> Operand<N> {
    (y + 0.5).unary(Unary::Floor)
}

fn floor<N: Number>(y: Operand<N>) -> Operand<N> {
    less(y, nearest(y)).select(nearest(y) - 1, nearest(y))
}

fn ceiling<N: Number>(y: Operand<N>) -> Operand<N> {
    less(nearest(y), y).select(nearest(y) + 1, nearest(y))
}

fn residue<M: Machine>(m: &M, x: Term<M>, y: Term<M>) -> Term<M> {
    m.fail(!x.eq(0) & y.abs().eq(f64::INFINITY), Fault::NaN);
    let quotient = y / x;
    let rest = equal(floor(quotient), ceiling(quotient)).select(0, y - x * floor(quotient));
    let by_infinity = (y.eq(0) | y.lt(0).eq(x.lt(0))).select(y, x);
    x.eq(0).select(y, x.abs().eq(f64::INFINITY).select(by_infinity, rest))
}

/// A function that is real only from 0 up.
fn real<M: Machine>(m: &M, function: Unary, y: Term<M>) -> Term<M> {
    m.fail(y.lt(0), Fault::Complex);
    y.float().unary(function)
}

fn fits_integer<N: Number>(whole: Operand<N>) -> Operand<N> {
    whole.ge(i64::MIN as f64) & whole.lt(i64::MAX as f64)
}

fn integer_unless<M: Machine>(m: &M, promoted: bool, whole: Term<M>) -> Term<M> {
    if promoted {
        return whole;
    }
    m.fail(!fits_integer(whole), Fault::Overflow);
    whole.to(Integer)
}

/// An argument that must be an integer, whatever its type.
fn integer<M: Machine>(m: &M, y: Term<M>) -> Term<M> {
    if y.ty() != Float {
        return y.to(Integer);
    }
    m.fail(!(equal(y, nearest(y)) & fits_integer(nearest(y))), Fault::Domain);
    nearest(y).to(Integer)
}

/// An argument that must be 0 or 1, whatever its type.
fn boolean<M: Machine>(m: &M, y: Term<M>) -> Term<M> {
    if y.ty() == Boolean {
        return y;
    }
    m.fail(!(y.eq(0) | equal(y, 1.into())), Fault::Domain);
    y.to(Boolean)
}

/// An argument that must be a whole number or infinite, as a float.
pub fn whole<M: Machine>(m: &M, y: Term<M>) -> Term<M> {
    if y.ty() != Float {
        return y.float();
    }
    m.fail(!equal(y, nearest(y)), Fault::Fraction);
    nearest(y)
}
