//! Runs a function's `#[test]`s, and checks its `#[expect]`s.

use super::comments::Comments;
use super::rule::{Demand, Expectation, Rule};
use super::{Outcome, Settings, Status};
use crate::call;
use crate::failure::Result;
use std::collections::HashMap;
use swath::{ErrorKind, Function, Kernel, Line, Listing, Target, Trap, Value, Values};

/// By bindings, target and stage: several rules often read the same listing.
type Listings = HashMap<(String, Target, String), Result<Listing, String>>;

pub fn run(function: &Function, comments: &Comments, settings: &Settings, outcomes: &mut Vec<Outcome>) {
    let mut listings = Listings::new();
    for attribute in function.attributes() {
        let place = attribute.location.as_ref().map(|location| format!("{location}: ")).unwrap_or_default();
        let name = format!("{place}#[{}] of `{}`", attribute.name, function.name());
        let mut record = |target, status| outcomes.push(Outcome { name: name.clone(), target, status });
        let rule = match Rule::read(&attribute) {
            Ok(rule) => rule,
            Err(mistake) => {
                record(None, Status::Failed(mistake));
                continue;
            }
        };
        for target in targets(&rule, settings) {
            let status = match &rule.demand {
                Demand::Runs(trap) => match target.check_executable() {
                    Ok(()) => test(function, &rule, target, *trap, comments),
                    Err(obstacle) => Status::Skipped(obstacle.to_string()),
                },
                Demand::Shows(expectation) => {
                    let key = (rule.bind.0.clone(), target, expectation.stage.clone());
                    let make = || listing(function, &rule, target, &expectation.stage).map_err(|e| e.to_string());
                    let listing = listings.entry(key).or_insert_with(make).as_ref();
                    listing.map_err(String::clone).and_then(|listing| count(expectation, listing)).into()
                }
            };
            record(Some(target), status);
        }
    }
}

/// A test that no target of this machine could run is interpreted for each that it is meant for.
fn targets(rule: &Rule, settings: &Settings) -> Vec<Target> {
    let mut targets = settings.narrow(rule);
    targets.retain(|&target| rule.applies_to(target));
    if matches!(rule.demand, Demand::Runs(_)) && targets.iter().all(|target| target.check_executable().is_err()) {
        targets.extend(targets.clone().into_iter().map(Target::interpreted));
    }
    targets
}

pub fn bound(function: &Function, rule: &Rule, target: Target) -> Result<Function> {
    let function = function.clone().target(target);
    if rule.bind.1.is_empty() && !function.needs_binding() {
        return Ok(function);
    }
    Ok(call::bind(function, &rule.bind.1, &[], 0)?.function)
}

fn test(function: &Function, rule: &Rule, target: Target, trap: Option<Trap>, comments: &Comments) -> Status {
    let function = match bound(function, rule, target) {
        Ok(function) => function,
        Err(error) => return Status::Failed(error.to_string()),
    };
    match function.compile() {
        Ok(kernel) => call(&function, &kernel, trap, comments).into(),
        Err(error) if !rule.names_opencl() && is_beyond_device(&function, target, &error) => Status::Skipped(format!(
            "the OpenCL device cannot run `{}`: {}",
            function.name(),
            error.diagnostics()[0].message()
        )),
        Err(error) => Status::Failed(error.to_string()),
    }
}

/// Whether `error` is about recursion, say, and not about a mistake that other targets would refuse too.
fn is_beyond_device(function: &Function, target: Target, error: &swath::Error) -> bool {
    target == Target::opencl()
        && !error.diagnostics().is_empty()
        && function.clone().target(target.interpreted()).check().is_ok()
}

fn call(function: &Function, kernel: &Kernel, trap: Option<Trap>, comments: &Comments) -> Result<(), String> {
    if let Some(parameter) = kernel.signature().parameters().first() {
        return Err(format!("a test is called without arguments, but this one takes `{parameter}`"));
    }
    match (kernel.call::<Values>(()), trap) {
        (Ok(_), Some(trap)) => Err(format!("expected the trap `{trap}`, but the call returned")),
        (Ok(results), None) if *results == [Value::Bool(false)] => Err("it returned false".into()),
        (Ok(_), None) => comments.check_no_trap_is_due(function),
        (Err(error), _) if comments.match_trap(function, &error) && trap.is_none() => Ok(()),
        (Err(error), Some(trap)) if error.kind() == ErrorKind::Trap(trap) => Ok(()),
        (Err(error), Some(trap)) => Err(format!("expected the trap `{trap}`, found {error}")),
        (Err(error), None) => Err(error.to_string()),
    }
}

fn listing(function: &Function, rule: &Rule, target: Target, stage: &str) -> Result<Listing> {
    let function = bound(function, rule, target)?;
    Ok(match stage {
        // An expectation is about the kernel's own instructions.
        "asm" => function.cancellable(false).assembly(),
        "ir" => function.ir(),
        "explain" => function.explain(),
        pass => function.ir_after(pass),
    }?)
}

fn count(expectation: &Expectation, listing: &Listing) -> Result<(), String> {
    let matches = |line: &Line| {
        line.is_item
            && (line.in_innermost_loop || !expectation.in_loop)
            && expectation.pattern.is_match(line.text.trim())
    };
    let found = listing.lines().iter().filter(|line| matches(line)).count();
    if expectation.count.contains(&found) {
        return Ok(());
    }
    let marked =
        listing.lines().iter().map(|line| format!("{} {}\n", if matches(line) { '>' } else { ' ' }, line.text));
    Err(format!("expected {expectation}, found {found}\n{}", marked.collect::<String>()))
}
