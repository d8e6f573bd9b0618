//! `swath run`, and the way it prints values.

use crate::failure::Result;
use crate::shaped::{Shaped, sequence};
use crate::usage::{Assignment, Run};
use crate::{call, data, output::Output};
use std::{fmt, path::Path};
use swath::{Parameter, Signature};

pub fn run(run: &Run, out: &mut Output) -> Result<()> {
    let kernel = call::prepare(&run.call)?.bound.function.compile()?;
    let signature = kernel.signature();
    let saves = run.save.iter().map(|save| saved_index(signature, save)).collect::<Result<Vec<_>>>()?;
    let paths: Vec<&Path> = run.save.iter().map(|save| Path::new(&save.value)).collect();
    data::check_save_paths(&paths)?;
    let mut arguments = call::arguments(signature, &run.call.arguments, run.call.bindings.seed)?;
    let results = call::invoke(&kernel, &mut arguments)?;
    let all: Vec<Leaf> = parts(signature).zip(arguments.iter().chain(&results)).collect();
    data::save(&paths.into_iter().zip(saves.iter().map(|&index| all[index].1)).collect::<Vec<_>>())?;

    let written = all.iter().copied().filter(|(parameter, _)| parameter.is_result() || parameter.ty().is_mutable());
    let (result, mutated): (Vec<_>, Vec<_>) = written.partition(|(parameter, _)| parameter.is_result());
    let saved = saves.iter().zip(&run.save).filter(|_| !out.json);
    let saved: Vec<_> = saved.map(|(&index, save)| (all[index].0, save.value.as_str())).collect();
    let shown = |leaves| Shown { leaves, depth: 1, json: out.json, saved: &saved };
    let (result, mutated) = (shown(&result[..]), fields(&mutated, 0).map(|(name, leaves)| (name, shown(leaves))));
    let mutated: Vec<_> = mutated.collect();
    let has_result = !result.leaves.is_empty();
    if out.json {
        // A parameter's name cannot clash with the key that a keyword gives.
        let clashes = has_result && mutated.iter().any(|(name, _)| *name == "result");
        let entries = has_result.then_some((if clashes { "return" } else { "result" }, result)).into_iter();
        let entries =
            entries.chain(mutated).map(|(name, value)| fmt::from_fn(move |f| write!(f, "\"{name}\": {value}")));
        let entries: Vec<_> = entries.collect();
        out.line(fmt::from_fn(|f| sequence(f, "{", &entries, "}")));
        return Ok(());
    }
    if has_result {
        out.line(result);
    }
    for (name, value) in mutated {
        match run.save.iter().find(|save| save.name == name) {
            Some(save) => out.line(format_args!("{name}: saved to {}", save.value)),
            None => out.line(format_args!("{name} = {value}")),
        }
    }
    Ok(())
}

/// The parameters, and then the results.
fn parts(signature: &Signature) -> impl Iterator<Item = &Parameter> {
    signature.parameters().iter().chain(signature.results())
}

/// The place among the `parts` of the slice or array that `--save` names.
fn saved_index(signature: &Signature, save: &Assignment) -> Result<usize> {
    let is_written = |part: &Parameter| part.ty().is_mutable() || part.is_result() && part.ty().rank().is_some();
    let found = parts(signature).enumerate().find(|(_, part)| is_written(part) && part.name() == save.name);
    let Some((index, part)) = found else {
        let names: Vec<&str> = parts(signature).filter(|part| is_written(part)).map(Parameter::name).collect();
        let choices = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        let what = "it is not a `&mut` slice or array, or a returned array";
        return Err(format!("cannot save `{}`: {what}; the function has {choices}", save.name).into());
    };
    if data::is_csv(Path::new(&save.value)) {
        Shaped::check_csv(part.ty(), part.item()).map_err(|cause| format!("cannot save `{part}`: {cause}"))?;
    }
    Ok(index)
}

/// A scalar, a slice or an array of a call, whose name is its path in a tuple or struct.
type Leaf<'a> = (&'a Parameter, &'a Shaped);

/// Groups leaves by the step of their paths at `depth`.
fn fields<'a>(leaves: &'a [Leaf<'a>], depth: usize) -> impl Iterator<Item = (&'a str, &'a [Leaf<'a>])> {
    let step = move |leaf: &Leaf<'a>| leaf.0.name().split('.').nth(depth);
    leaves.chunk_by(move |a, b| step(a) == step(b)).filter_map(move |group| Some((step(&group[0])?, group)))
}

/// The value that consists of `leaves`, whose paths agree in their first `depth` steps.
#[derive(Clone, Copy)]
struct Shown<'a> {
    leaves: &'a [Leaf<'a>],
    depth: usize,
    json: bool,
    /// An `Array` among these is shown as the path that it was saved to.
    saved: &'a [(&'a Parameter, &'a str)],
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quote = if self.json { "\"" } else { "" };
        let parts = fields(self.leaves, self.depth);
        let mut parts = parts.map(|(name, leaves)| (name, Shown { leaves, depth: self.depth + 1, ..*self })).peekable();
        match parts.peek() {
            None => {
                let (parameter, data) = self.leaves[0];
                match self.saved.iter().find(|(it, _)| std::ptr::eq(*it, parameter) && it.ty().rank().is_some()) {
                    Some((_, path)) => write!(f, "saved to {path}"),
                    None => write!(f, "{}", data.show(parameter.is_scalar(), self.json)),
                }
            }
            Some((name, _)) if name.parse::<usize>().is_ok() => {
                let (open, close) = if self.json { ("[", "]") } else { ("(", ")") };
                sequence(f, open, parts.map(|(_, value)| value), close)
            }
            Some(_) => {
                let field = |(name, value)| fmt::from_fn(move |f| write!(f, "{quote}{name}{quote}: {value}"));
                sequence(f, "{", parts.map(field), "}")
            }
        }
    }
}
