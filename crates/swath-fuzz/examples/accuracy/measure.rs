//! Runs the math functions in vectorized loops, and finds their worst errors.
//!
//! The reference is a correctly rounded f64. So the error of an f32 is known to a tiny fraction of an ULP, and that of
//! an f64 is its distance from the correctly rounded result.

use crate::functions::MathFunction;
use crate::samples::{self, Float, widen};
use std::{fmt, thread};
use swath::{Kernel, Module, Result, Scalar, Target};

const BLOCK: usize = 2048;

#[derive(Clone, Copy)]
pub struct Version {
    pub target: Target,
    pub is_quick: bool,
}

#[derive(Clone)]
pub struct Worst {
    pub version: Version,
    pub ulps: f64,
    scalar: Scalar,
    arguments: (f64, f64),
    bound: f64,
}

impl Version {
    pub fn all(targets: &[Target]) -> Vec<Version> {
        targets.iter().flat_map(|&target| [false, true].map(|is_quick| Version { target, is_quick })).collect()
    }

    fn compile<T: Float>(self, function: &MathFunction) -> Result<Kernel> {
        let arguments = if function.is_binary() { "xs[i], ys[i]" } else { "xs[i]" };
        let source = format!(
            "#[fp({})] fn map<T>(out: &mut [T], xs: &[T], ys: &[T]) {{
                #[vectorize] for i in 0..xs.len() {{ out[i] = {}({arguments}); }}
            }}",
            if self.is_quick { "afn" } else { "strict" },
            function.name
        );
        Module::parse(&source)?.function("map")?.bind("T", T::SCALAR)?.target(self.target).compile()
    }
}

pub fn sampled<T: Float>(function: &MathFunction, versions: &[Version], count: usize) -> Result<Vec<Worst>> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut arguments = samples::special::<T>(function);
    arguments.extend((0..count).map(|_| samples::random::<T>(function, &mut rng)));
    let (xs, ys): (Vec<T>, Vec<T>) = arguments.into_iter().unzip();
    let wanted: Vec<f64> = xs.iter().zip(&ys).map(|(&x, &y)| function.exact(widen(x), widen(y))).collect();
    let mut found = vec![T::default(); xs.len()];
    let measure = |&version: &Version| {
        let (kernel, mut worst) = (version.compile::<T>(function)?, Worst::new::<T>(function, version));
        kernel.call::<()>((&mut found, &xs, &ys))?;
        (0..xs.len()).for_each(|k| worst.note(ulps(found[k], wanted[k]), xs[k], ys[k]));
        // An element's bits must not depend on its neighbours, or on whether a vector or the tail holds it.
        for k in (0..xs.len()).step_by(xs.len().div_ceil(if version.target.is_interpreter() { 1 } else { 2000 })) {
            let mut alone = [T::default()];
            kernel.call::<()>((&mut alone, &xs[k..=k], &ys[k..=k]))?;
            if ulps(alone[0], widen(found[k])) != 0.0 {
                worst.note(f64::INFINITY, xs[k], ys[k]);
            }
        }
        Ok(worst)
    };
    versions.iter().map(measure).collect()
}

/// Tries every f32. The library's own f64 version picks out the candidates quickly, and CORE-MATH judges those.
pub fn exhaustive(function: &MathFunction, versions: &[Version]) -> Result<Vec<Worst>> {
    let threads = thread::available_parallelism().map_or(1, usize::from);
    let starts = |first: usize| ((first * BLOCK) as u64..1 << 32).step_by(threads * BLOCK).map(|start| start as u32);
    let parts = thread::scope(|scope| {
        let spawn = |first| scope.spawn(move || blocks(function, versions, starts(first)));
        let handles: Vec<_> = (0..threads).map(spawn).collect();
        handles.into_iter().map(|handle| handle.join().expect("a thread panicked")).collect::<Result<Vec<_>>>()
    })?;
    let worst = |k: usize| parts.iter().map(|part| &part[k]).max_by(|a, b| a.ulps.total_cmp(&b.ulps)).cloned();
    Ok((0..versions.len()).filter_map(worst).collect())
}

fn blocks(function: &MathFunction, versions: &[Version], starts: impl Iterator<Item = u32>) -> Result<Vec<Worst>> {
    let double = Version { target: Target::native(), is_quick: true }.compile::<f64>(function)?;
    let kernels = versions.iter().map(|version| version.compile::<f32>(function)).collect::<Result<Vec<_>>>()?;
    let mut all: Vec<Worst> =
        versions.iter().map(|&version| Worst { ulps: 0.5, ..Worst::new::<f32>(function, version) }).collect();
    let (mut xs, mut found, mut wide, mut near) = ([0f32; BLOCK], [0f32; BLOCK], [0f64; BLOCK], [0f64; BLOCK]);
    for start in starts {
        for k in 0..BLOCK {
            xs[k] = f32::from_bits(start + k as u32);
            wide[k] = xs[k].into();
        }
        double.call::<()>((&mut near, &wide, &wide))?;
        for (kernel, worst) in kernels.iter().zip(&mut all) {
            kernel.call::<()>((&mut found, &xs, &xs))?;
            if found.iter().zip(&near).fold(true, |all, (&a, &b)| all & is_surely_within(a, b, worst.ulps)) {
                continue;
            }
            for k in 0..BLOCK {
                if ulps(found[k], near[k]) > worst.ulps {
                    worst.note(ulps(found[k], function.exact(wide[k], 0.0)), xs[k], 0.0);
                }
            }
        }
    }
    Ok(all)
}

/// A quick test for a bound of at least half an ULP. It has no branch, so that Rust vectorizes it.
#[inline]
fn is_surely_within(found: f32, wanted: f64, ulps: f64) -> bool {
    let (nearest, error) = (wanted as f32, (f64::from(found) - wanted).abs());
    let is_nearest = (found.to_bits() == nearest.to_bits()) | (found.is_nan() & nearest.is_nan());
    let ulp = f64::from_bits(wanted.to_bits() & f64::INFINITY.to_bits()) * f64::from(f32::EPSILON);
    is_nearest | ((error < ulps * ulp) & nearest.is_finite())
}

/// A NaN, an infinity or a zero must be exact, and so must every sign.
#[inline]
fn ulps<T: Float>(found: T, wanted: f64) -> f64 {
    let (found, nearest) = (widen(found), widen(T::rounded(wanted)));
    if !(found.is_finite() && nearest.is_finite()) || wanted == 0.0 || found.to_bits() >> 63 != wanted.to_bits() >> 63 {
        let is_same = found.to_bits() == nearest.to_bits() || (found.is_nan() && wanted.is_nan());
        return if is_same { 0.0 } else { f64::INFINITY };
    }
    let binade = f64::from_bits(wanted.to_bits() & f64::INFINITY.to_bits()).max(T::LEAST_NORMAL);
    (found - wanted).abs() / binade * (1u64 << (T::DIGITS - 1)) as f64
}

impl Worst {
    pub fn is_within_bound(&self) -> bool {
        self.ulps <= self.bound
    }

    fn new<T: Float>(function: &MathFunction, version: Version) -> Worst {
        let bound = match (function.name, version.is_quick) {
            ("rem", _) => 0.0,
            (_, false) => 1.0,
            (_, true) => 4.0,
        };
        Worst { version, ulps: 0.0, scalar: T::SCALAR, arguments: (0.0, 0.0), bound }
    }

    fn note<T: Float>(&mut self, ulps: f64, x: T, y: T) {
        if ulps > self.ulps {
            (self.ulps, self.arguments) = (ulps, (widen(x), widen(y)));
        }
    }
}

impl fmt::Display for Worst {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flag = if self.version.is_quick { " afn" } else { "" };
        write!(f, "{}{flag} on {}: {:.3} ULP at {:?}", self.scalar, self.version.target, self.ulps, self.arguments)
    }
}
