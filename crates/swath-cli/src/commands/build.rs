//! `swath build`.

use crate::call::{self, Bound};
use crate::usage::{Assignment, Build, assignment};
use crate::{data, failure::Result, output::Output, source::Files, source::is_bitcode};
use std::{fs, path::Path};
use swath::{Function, Module, Object, Target};

pub fn build(build: &Build, out: &mut Output) -> Result<()> {
    check_paths(build)?;
    let is_opencl = build.output.extension().is_some_and(|ending| ending == "cl");
    let mut targets = build.targets()?;
    if is_opencl && targets == [Target::native()] {
        targets = vec![Target::opencl()];
    }
    let options = build.switches.options()?.target(targets[0]);
    let module = Files::read(&build.file)?.check(&options)?;
    // `op=max` may stand among the names, as it does for `run`.
    let (assignments, names): (Vec<_>, Vec<_>) = build.functions.iter().partition(|text| text.contains('='));
    let mut constants = build.bindings.bound.clone();
    constants.extend(assignments.into_iter().map(|text| assignment(text)).collect::<Result<Vec<_>, _>>()?);

    if is_bitcode(&build.output) {
        return super::bitcode::write(build, &module, &options, &names, &constants, out);
    }
    let chosen = match &names[..] {
        [] => exportable(&module, &targets)?,
        _ => names.iter().map(|name| module.function(name)).collect::<Result<_, _>>()?,
    };
    let chosen = chosen.into_iter().map(|function| function.options(options.clone())).collect();
    let functions = bind_where_known(chosen, &constants, build.bindings.seed, names.is_empty())?;
    if functions.is_empty() {
        return Err(format!("{} has no function that needs no binding; use --bind", build.file.display()).into());
    }
    let symbol = |bound: &Bound| build.prefix.clone().unwrap_or_default() + &bound.function.name().replace("::", "_");
    let symbols: Vec<String> = functions.iter().map(symbol).collect();
    if is_opencl {
        let text = swath::opencl::source(functions.iter().map(|bound| &bound.function))?;
        data::write_atomically(&[(build.output.as_path(), text.as_bytes())])?;
    } else {
        write_object(build, &targets, &symbols, &functions)?;
    }
    if out.json {
        out.line(serde_json::json!({"functions": symbols}));
    }
    Ok(())
}

fn write_object(build: &Build, targets: &[Target], symbols: &[String], functions: &[Bound]) -> Result<()> {
    let clashing = symbols.iter().filter(|symbol| !build.replace_libc && Object::is_in_c_library(symbol));
    let clashing: Vec<String> = clashing.map(|symbol| format!("`{symbol}`")).collect();
    if !clashing.is_empty() {
        return Err(format!(
            "the C library has {}, which this object would replace in the whole program; export other names with \
             --prefix TEXT, list only the functions that C calls, or pass --replace-libc if that is what you want",
            clashing.join(", ")
        )
        .into());
    }
    let mut object = build.system.map_or_else(Object::new, Object::for_system).targets(targets.iter().copied())?;
    for (symbol, bound) in symbols.iter().zip(functions) {
        object.add_replacing(symbol, &bound.function)?;
    }
    let bytes = object.to_bytes()?;
    let text = object.header();
    let header = build.header.as_deref().map(|path| (path, text.as_bytes()));
    Ok(data::write_atomically(&[(build.output.as_path(), &bytes[..])].into_iter().chain(header).collect::<Vec<_>>())?)
}

fn check_paths(build: &Build) -> Result<()> {
    let ends_in = |endings: [&str; 2]| build.output.extension().is_some_and(|own| endings.iter().any(|it| own == *it));
    let is_object = ends_in(["o", "obj"]);
    if !is_object && !ends_in(["swbc", "cl"]) {
        let endings =
            "the name of an object file ends in .o or .obj, that of bitcode in .swbc, and that of OpenCL C in .cl";
        return Err(format!("cannot build {}: {endings}", build.output.display()).into());
    }
    let for_objects = [
        ("--header", build.header.is_some()),
        ("--prefix", build.prefix.is_some()),
        ("--replace-libc", build.replace_libc),
        ("--system", build.system.is_some()),
        ("a second --target", build.targets.len() > 1),
    ];
    if let Some((option, _)) = for_objects.iter().find(|(_, is_given)| *is_given)
        && !is_object
    {
        return Err(format!("{option} goes only with an object file").into());
    }
    let Some(header) = &build.header else { return Ok(()) };
    let real = |path: &Path| fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
    let is_source = header.extension().is_some_and(|ending| ending == "swath") || real(header) == real(&build.file);
    if is_source || real(header) == real(&build.output) {
        let victim = if is_source { "source" } else { "object" };
        return Err(format!("the header {} would overwrite the {victim} file", header.display()).into());
    }
    Ok(())
}

/// All functions but tests, and the substitutes that are not meant for all of `targets`.
fn exportable(module: &Module, targets: &[Target]) -> Result<Vec<Function>> {
    let mut foreign = Vec::new();
    for substitute in module.substitutes() {
        for target in targets {
            if !target.satisfies(&substitute.when)? {
                foreign.push(substitute.replacement.clone());
            }
        }
    }
    let is_test = |function: &Function| function.attributes().any(|attribute| attribute.name == "test");
    Ok(module.functions().filter(|function| !is_test(function) && !foreign.contains(function)).collect())
}

/// Gives each function those of `constants` that it has a name for. With `optional`, a function that would still need a
/// binding is left out. A constant that no function takes is an error.
pub fn bind_where_known(all: Vec<Function>, constants: &[Assignment], seed: u64, optional: bool) -> Result<Vec<Bound>> {
    let (mut bound, mut unused): (_, Vec<&Assignment>) = (Vec::new(), constants.iter().collect());
    for function in all {
        let own = known_to(&function, constants);
        let is_given = |name: &str| own.iter().any(|constant| constant.name == name);
        if !optional || function.template_parameters().all(|name| is_given(name) || function.is_bound(name)) {
            unused.retain(|constant| !is_given(&constant.name));
            let is_plain = own.is_empty() && !function.needs_binding();
            let bindings = Vec::new();
            bound.push(if is_plain { Bound { function, bindings } } else { call::bind(function, &own, &[], seed)? });
        }
    }
    match unused.first() {
        Some(constant) => Err(format!("no function that is fully bound has a parameter `{}`", constant.name).into()),
        None => Ok(bound),
    }
}

/// Those of `constants` that `function` has a name for.
pub fn known_to(function: &Function, constants: &[Assignment]) -> Vec<Assignment> {
    let knows = |name: &str| {
        function.template_parameters().any(|known| known == name) || function.element_generic(name).is_ok()
    };
    constants.iter().filter(|constant| knows(&constant.name)).cloned().collect()
}
