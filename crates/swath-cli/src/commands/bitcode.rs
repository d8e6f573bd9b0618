//! `swath build` for bitcode, in which function-typed parameters may stay unbound.

use super::build::known_to;
use crate::failure::{Result, tell};
use crate::usage::{Assignment, Build};
use crate::{call, data, output::Output};
use swath::{Function, Module};

pub fn write(
    build: &Build,
    module: &Module,
    options: &swath::Options,
    names: &[&String],
    constants: &[Assignment],
    out: &mut Output,
) -> Result<()> {
    let chosen: Vec<Function> = match names {
        [] => module.functions().collect(),
        _ => names.iter().map(|name| module.function(name)).collect::<Result<_, _>>()?,
    };
    let (mut functions, mut written, mut unused) = (Vec::new(), Vec::new(), constants.to_vec());
    for function in chosen.into_iter().map(|function| function.options(options.clone())) {
        let own = known_to(&function, constants);
        let is_missing = |name: &&str| !function.is_bound(name) && own.iter().all(|given| given.name != *name);
        if let Some(generic) = generics(&function).find(is_missing).filter(|_| names.is_empty()) {
            tell(format_args!("note: `{}` is left out, because `{generic}` is not bound", function.name()));
            continue;
        }
        unused.retain(|constant| own.iter().all(|used| used.name != constant.name));
        written.push(function.name().to_owned());
        if own.is_empty() {
            functions.push(function);
            continue;
        }
        for assignments in instances(&function, &own) {
            functions.push(call::bind(function.clone(), &assignments, &[], build.bindings.seed)?.function);
        }
    }
    if let Some(constant) = unused.first() {
        return Err(format!("no function that is written has a parameter `{}`", constant.name).into());
    }
    if functions.is_empty() {
        return Err(format!("{} has no function whose generics are bound; use --bind", build.file.display()).into());
    }
    data::write_atomically(&[(build.output.as_path(), &module.to_bitcode_with(&functions)?[..])])?;
    if out.json {
        out.line(serde_json::json!({"functions": written}));
    }
    Ok(())
}

fn generics(function: &Function) -> impl Iterator<Item = &str> {
    function.template_parameters().filter(|name| function.element_generic(name).is_err())
}

/// A generic may be given several values. Each way to pick one for every generic is an instance.
fn instances(function: &Function, given: &[Assignment]) -> Vec<Vec<Assignment>> {
    let others = given.iter().filter(|it| generics(function).all(|generic| generic != it.name));
    generics(function).fold(vec![others.cloned().collect()], |partial, generic| {
        let values: Vec<&Assignment> = given.iter().filter(|it| it.name == generic).collect();
        let extended = |earlier: &Vec<Assignment>| -> Vec<Vec<Assignment>> {
            values.iter().map(|&value| earlier.iter().chain([value]).cloned().collect()).collect()
        };
        if values.is_empty() { partial } else { partial.iter().flat_map(extended).collect() }
    })
}
