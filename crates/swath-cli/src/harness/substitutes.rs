//! Compares each substitute with its original, on edge and random inputs.
//!
//! A random argument can make a loop run for years. So both functions are first interpreted with a limit on steps, and
//! machine code gets only the inputs on which they ended.

use super::{Outcome, Settings, Status, inputs};
use crate::values::float_of;
use crate::{call, shaped::Shaped};
use swath::{ErrorKind, Function, Kernel, Scalar, Substitute, Target, Trap, Value};

const MOST_STEPS: u64 = 5_000;

/// The results and then the content of each `&mut` parameter, or a trap.
type Answer = swath::Result<Vec<Shaped>>;

pub fn compare(substitute: &Substitute, settings: &Settings, outcomes: &mut Vec<Outcome>) {
    let Substitute { original, replacement, .. } = substitute;
    let place = replacement.location().map(|location| format!("{location}: ")).unwrap_or_default();
    let name = format!("{place}substitute `{}` for `{}`", replacement.name(), original.name());
    let mut record = |target, status| outcomes.push(Outcome { name: name.clone(), target, status });
    let skipped = |reason: &str| Status::Skipped(format!("cannot compare `{}`: {reason}", replacement.name()));

    let targets = targets(&substitute.when, settings);
    if targets.is_empty() {
        record(None, skipped(&format!("no target in use has `{}`", substitute.when)));
    }
    for target in targets {
        let instances = instances(substitute, target);
        if instances.is_empty() {
            record(Some(target), skipped("it takes a function, or generics that no scalar type satisfies"));
        }
        for pair in instances {
            let compiled = |options: swath::Options| pair.clone().map(|f| f.options(options.clone()).compile());
            let limited = settings.options.clone().target(target.interpreted()).step_limit(MOST_STEPS);
            let mut kernels = Vec::from(compiled(limited));
            match target.check_executable() {
                Ok(()) if target.is_interpreter() => {}
                Ok(()) => kernels.extend(compiled(settings.options.clone().target(target))),
                Err(obstacle) => record(Some(target), Status::Skipped(obstacle.to_string())),
            }
            let used = if kernels.len() > 2 { target } else { target.interpreted() };
            let status = match kernels.into_iter().collect::<Result<Vec<_>, _>>() {
                Ok(kernels) => agreement(&kernels, substitute).unwrap_or_else(|| skipped("no input ends soon enough")),
                Err(error) if error.kind() == ErrorKind::Usage => skipped(&error.to_string()),
                Err(error) => Status::Failed(error.to_string()),
            };
            record(Some(used), status);
        }
    }
}

/// The targets on which `when` holds. If none with a name will do, features are switched off to make one.
fn targets(when: &str, settings: &Settings) -> Vec<Target> {
    let holds = |target: &Target| target.satisfies(when).unwrap_or(false);
    if !settings.targets.is_empty() {
        return settings.targets.iter().copied().filter(holds).collect();
    }
    let device = when.split(',').any(|word| word.trim() == "opencl").then(Target::opencl);
    let named: Vec<Target> = Target::all().chain(device).filter(holds).collect();
    if !named.is_empty() {
        return named;
    }
    let (absent, present): (Vec<&str>, _) = when.split(',').map(str::trim).partition(|word| word.starts_with('!'));
    let base = Target::all().find(|target| target.satisfies(&present.join(",")).unwrap_or(false));
    let switched = base.and_then(|base| format!("{base},{}", absent.join(",").replace('!', "-")).parse().ok());
    switched.into_iter().filter(holds).collect()
}

/// The original and the replacement. Generic ones come once for each type that they can take.
fn instances(Substitute { original, replacement, .. }: &Substitute, target: Target) -> Vec<[Function; 2]> {
    let pair = [original, replacement].map(|function| function.clone().target(target));
    if !replacement.needs_binding() {
        return vec![pair];
    }
    let lanes = |scalar: Scalar| target.lanes(scalar).to_string();
    let instance = |function: &Function, scalar: Scalar| {
        // Nothing tells a const generic from a type, except that it refuses one.
        let names: Vec<&str> = replacement.template_parameters().take(4).collect();
        (0..1 << names.len()).find_map(|consts: usize| {
            let value = |index: usize| if consts >> index & 1 == 1 { lanes(scalar) } else { scalar.to_string() };
            let bound = names.iter().enumerate().try_fold(function.clone(), |f, (k, name)| f.bind(name, &*value(k)));
            bound.ok().filter(|function| function.signature().is_ok())
        })
    };
    Scalar::ALL.iter().filter_map(|&scalar| Some([instance(&pair[0], scalar)?, instance(&pair[1], scalar)?])).collect()
}

/// `kernels` are pairs of original and replacement, the interpreted pair first. `None` if no input could be tried.
fn agreement(kernels: &[Kernel], substitute: &Substitute) -> Option<Status> {
    let finite = substitute.when.split(',').any(|word| matches!(word, "fast" | "nnan" | "ninf"));
    let is_endless = |answer: &Answer| {
        let kind = answer.as_ref().err().map(swath::Error::kind);
        matches!(kind, Some(ErrorKind::Trap(Trap::StepLimit | Trap::StackExhausted)))
    };
    let mut status = None;
    for arguments in inputs::cases(kernels[0].signature(), finite) {
        for pair in kernels.chunks(2) {
            let ended = |kernel| Some(answer(kernel, arguments.clone())).filter(|answer| !is_endless(answer));
            let Some(wanted) = ended(&pair[0]) else { break };
            let Some(found) = ended(&pair[1]) else { break };
            if !agree(&wanted, &found, substitute.tolerance) {
                return Some(Status::Failed(difference(&pair[0], &arguments, [wanted, found], substitute.tolerance)));
            }
            status = Some(Status::Passed);
        }
    }
    status
}

fn answer(kernel: &Kernel, mut arguments: Vec<Shaped>) -> Answer {
    let results = call::invoke(kernel, &mut arguments)?;
    Ok(results.into_iter().chain(arguments.into_iter().filter(|argument| argument.ty.is_mutable())).collect())
}

fn agree(wanted: &Answer, found: &Answer, tolerance: u64) -> bool {
    let (Ok(wanted), Ok(found)) = (wanted, found) else { return wanted.is_err() && found.is_err() };
    if wanted.iter().zip(found).any(|(wanted, found)| wanted.shape != found.shape) {
        return false;
    }
    let [wanted, found] = [wanted, found].map(|answer| answer.iter().flat_map(Shaped::values));
    wanted.zip(found).all(|(wanted, found)| match (rank(wanted), rank(found)) {
        (Some(wanted), Some(found)) => wanted.abs_diff(found) <= tolerance.into(),
        (wanted, found) => wanted == found,
    })
}

/// A value's place in the order of its type, in which neighbours are 1 apart. NaN has none.
fn rank(value: Value) -> Option<u128> {
    let (scalar, bits) = (value.scalar(), value.to_wide_bits());
    let sign = 1 << (8 * scalar.bytes() - 1);
    match float_of(value) {
        Some(float) if float.is_nan() => None,
        Some(_) if bits & sign != 0 => Some(2 * sign - 1 - bits),
        _ if scalar.is_float() || scalar.is_signed() => Some(bits ^ sign),
        _ => Some(bits),
    }
}

fn difference(kernel: &Kernel, arguments: &[Shaped], answers: [Answer; 2], tolerance: u64) -> String {
    let text = |data: &Shaped, is_single| data.show(is_single, false).to_string().replace(' ', "");
    let inputs = kernel.signature().parameters().iter().zip(arguments).filter(|(parameter, _)| !parameter.is_result());
    let inputs = inputs.map(|(parameter, data)| format!(" {}={}", parameter.name(), text(data, parameter.is_scalar())));
    let list = |all: Vec<Shaped>| {
        all.iter().map(|data| text(data, matches!(data.ty, swath::Type::Scalar(_)))).collect::<Vec<_>>().join(",")
    };
    let [wanted, found] = answers.map(|answer| answer.map_or_else(|trap| format!("a trap, {trap}"), list));
    let (inputs, target): (String, _) = (inputs.collect(), kernel.target());
    format!(
        "they differ by more than {tolerance} ULP on {target} for{inputs}\n  original:   {wanted}\n  substitute: {found}"
    )
}
