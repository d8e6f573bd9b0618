//! `p:` and `q:`

use crate::array::{Array, memory, to_length};
use crate::error::{Result, bail, ensure};
use crate::fuse::Noun;
use crate::{Atom, Interpreter, Type};
use primal::Sieve;

/// A sieve up to here takes a fraction of a millisecond.
const SMALL: usize = 1 << 16;
/// One test of a number costs as much as sieving this many.
const SIEVED_PER_TEST: usize = 1000;
/// A sieve up to here takes seconds.
const LARGEST: usize = u32::MAX as usize / 2 * if usize::BITS > 32 { 4 } else { 1 };

/// A sieve that grows on demand.
#[derive(Default)]
pub struct Primes(Option<Sieve>);

impl Primes {
    fn up_to(&mut self, limit: u64) -> Result<&Sieve> {
        let (limit, known) = (to_length(limit), self.0.as_ref().map_or(0, Sieve::upper_bound));
        ensure!(limit <= LARGEST, Limit, "primes are counted only up to {LARGEST}");
        if limit >= known {
            let limit = limit.max(known.saturating_mul(2)).clamp(SMALL, LARGEST);
            memory::claim(limit / 30)?;
            self.0 = Some(Sieve::new(limit));
        }
        Ok(self.0.as_ref().expect("it has been made"))
    }

    /// In ascending order, each as often as it divides.
    fn factors(&mut self, number: i64) -> Result<Vec<i64>> {
        ensure!(number > 0, Domain, "{} has no prime factors", Atom::Integer(number));
        let (mut rest, mut factors, sieve) = (number as u64, Vec::new(), self.up_to(0)?);
        for prime in sieve.primes_from(0).take(200).map(|prime| prime as u64) {
            while rest.is_multiple_of(prime) {
                factors.push(prime as i64);
                rest /= prime;
            }
            if prime * prime > rest {
                break;
            }
        }
        let mut parts = Vec::from_iter((rest > 1).then_some(rest));
        while let Some(part) = parts.pop() {
            if is_prime(sieve, part as i64) {
                factors.push(part as i64);
            } else {
                let divisor = divisor(part);
                parts.extend([divisor, part / divisor]);
            }
        }
        factors.sort_unstable();
        Ok(factors)
    }
}

fn is_prime(sieve: &Sieve, number: i64) -> bool {
    match u64::try_from(number) {
        Ok(number) if to_length(number) <= sieve.upper_bound() => sieve.is_prime(number as usize),
        Ok(number) => primal::is_prime(number),
        Err(_) => false,
    }
}

/// A proper divisor of an odd number that is not prime, by Pollard's rho method.
fn divisor(number: u64) -> u64 {
    let attempt = |offset: u128| {
        let next = |x: u64| ((u128::from(x).pow(2) + offset) % u128::from(number)) as u64;
        let (mut slow, mut fast, mut common) = (2, 2, 1);
        while common == 1 {
            (slow, fast) = (next(slow), next(next(fast)));
            common = num_integer::gcd(slow.abs_diff(fast), number);
        }
        common
    };
    (1..).map(attempt).find(|&common| common != number).expect("the search has no end")
}

/// `p: y`
pub fn nth(j: &mut Interpreter, y: Noun) -> Result<Noun> {
    let y = j.force(y)?.to_integers()?;
    let indexes = y.elements::<i64>();
    ensure!(indexes.iter().all(|&index| index >= 0), Domain, "a prime has no negative index");
    let count = indexes.iter().max().map_or(1, |&last| last as u64 + 1);
    let sieve =
        j.primes.up_to(if to_length(count) > LARGEST { u64::MAX } else { primal::estimate_nth_prime(count).1 })?;
    // To look one up takes as long as to list a hundred.
    if to_length(count / 100) > indexes.len() {
        return each(&y, |index| Ok(sieve.nth_prime(index as usize + 1) as i64));
    }
    let all = Array::collect(&[to_length(count)], sieve.primes_from(0).map(|prime| prime as i64))?;
    super::select::from(&y, &all).map(Noun::from)
}

/// `x p: y`
pub fn function(j: &mut Interpreter, x: Noun, y: Noun) -> Result<Noun> {
    let (y, x) = (j.force(y)?, j.force(x)?.to_integers()?);
    ensure!(x.rank() == 0, Rank, "the left argument of `p:` is an atom");
    let (which, is_test) = (x.elements::<i64>()[0], matches!(x.elements::<i64>(), [0 | 1]));
    // What is not whole is not prime.
    let y = match y.to_integers() {
        Err(_) if is_test => Array::collect(y.shape(), y.atoms().map(|atom| atom.to_integer().unwrap_or(0)))?,
        y => y?,
    };
    let largest = y.elements::<i64>().iter().fold(0, |largest, &number| number.max(largest)) as u64;
    match which {
        -1 => {
            let sieve = j.primes.up_to(largest)?;
            each(&y, |number| Ok(sieve.prime_pi(number.max(1) as usize - 1) as i64))
        }
        0 | 1 => {
            let is_worth_sieving = to_length(largest) <= y.count().saturating_mul(SIEVED_PER_TEST).min(LARGEST);
            let sieve = j.primes.up_to(if is_worth_sieving { largest } else { 0 })?;
            let answers = y.elements::<i64>().iter().map(|&number| u8::from(is_prime(sieve, number) == (which == 1)));
            Array::collect(y.shape(), answers).map(Noun::from)
        }
        2 => exponents(j, Noun::atom(f64::NEG_INFINITY), y.into()),
        3 => factors(j, y.into()),
        4 | -4 => {
            let sieve = j.primes.up_to(0)?;
            each(&y, |number| {
                let found = match which {
                    4 => (number.max(1)..=i64::MAX).skip(1).find(|&next| is_prime(sieve, next)),
                    _ => (2..number).rfind(|&next| is_prime(sieve, next)),
                };
                let Some(found) = found else { bail!(Domain, "no prime lies beyond {}", Atom::Integer(number)) };
                Ok(found)
            })
        }
        5 => each(&y, |number| {
            let mut factors = if number == 0 { Vec::new() } else { j.primes.factors(number)? };
            factors.dedup();
            Ok(factors.iter().fold(number, |totient, prime| totient / prime * (prime - 1)))
        }),
        _ => bail!(Domain, "the left argument of `p:` is _4, or from _1 to 5"),
    }
}

/// `q: y`. Short lists are padded with 1.
pub fn factors(j: &mut Interpreter, y: Noun) -> Result<Noun> {
    let y = j.force(y)?.to_integers()?;
    let mut result = j.collect(y.shape(), |j, index| {
        let factors = j.primes.factors(index.map_or(1, |index| y.elements()[index]))?;
        Array::collect(&[factors.len()], factors)
    })?;
    let mut result = result.take_unshared()?;
    result.elements_mut::<i64>().iter_mut().for_each(|factor| *factor = 1.max(*factor));
    Ok(result.into())
}

/// `x q: y`: the exponents of the first `x` primes, or a table of the last `- x` factors over theirs.
pub fn exponents(j: &mut Interpreter, x: Noun, y: Noun) -> Result<Noun> {
    j.array_dyad([0, 0], x, y, |j, x, y| {
        let (count, factors) = (x.to_counts()?[0], j.primes.factors(y.to_integers()?.elements()[0])?);
        let runs: Vec<&[i64]> = factors.chunk_by(i64::eq).collect();
        if count < 0 {
            let last = &runs[runs.len().saturating_sub(to_length(count.unsigned_abs()))..];
            let atoms = last.iter().map(|run| run[0]).chain(last.iter().map(|run| run.len() as i64));
            return Array::collect(&[2, last.len()], atoms);
        }
        let reach = match count {
            i64::MAX => factors.last().map_or(0, |&largest| largest as u64),
            _ => primal::estimate_nth_prime((count as u64).clamp(1, LARGEST as u64)).1,
        };
        let sieve = j.primes.up_to(reach)?;
        let length = if count == i64::MAX { sieve.prime_pi(reach as usize) } else { count as usize };
        let mut result = Array::zeros(Type::Integer, &[length])?;
        for run in runs.iter().filter(|run| run[0] as u64 <= reach) {
            if let Some(exponent) = result.elements_mut::<i64>().get_mut(sieve.prime_pi(run[0] as usize) - 1) {
                *exponent = run.len() as i64;
            }
        }
        Ok(result)
    })
}

fn each(y: &Array, mut function: impl FnMut(i64) -> Result<i64>) -> Result<Noun> {
    let mut result = Array::blank(Type::Integer, y.shape())?;
    for (place, &number) in result.elements_mut().iter_mut().zip(y.elements()) {
        *place = function(number)?;
    }
    Ok(result.into())
}
