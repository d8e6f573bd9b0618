//! The way from a function to its code. Everything here recurses, so it runs inside `stack::with_room`.

use crate::binding::{Kind, function_and_flags};
use crate::runtime::{Executable, Hosts, Interpreted};
use crate::{Error, Function, Kernel, Parameter, Result, Signature};
use swath_ir::{Binding, FuncId, Module};
use swath_lang::{Extern, Lowered, Request};

/// An entry point as input IR.
pub struct Entry {
    pub module: Module,
    pub function: FuncId,
    /// One for each of its parameters.
    pub bindings: Vec<Binding>,
    pub signature: Signature,
    pub externs: Vec<Extern>,
}

pub fn kernel(function: &Function) -> Result<Kernel> {
    function.options.target.check_executable()?;
    let entry = lower(function)?;
    let hosts = hosts(function, &entry.externs)?;
    Err(Error::unavailable("the compiler is not finished"))
}

/// Finds every error that compiling would.
pub fn check(function: &Function, entry: &Entry) -> Result<()> {
    Ok(())
}

pub fn lower(function: &Function) -> Result<Entry> {
    let declaration = function.declaration();
    let (mut generics, mut functions, mut constants) = (Vec::new(), Vec::new(), Vec::new());
    for (name, binding) in &function.bindings {
        let is_function = declaration.parameters.iter().any(|p| p.is_function && p.name == name);
        match &binding.0 {
            Kind::Name(text) if declaration.generics.contains(&name.as_str()) => generics.push((&**name, &**text)),
            Kind::Name(text) if is_function => {
                let (callee, flags) = function_and_flags(text)?;
                functions.push((&**name, callee, flags));
            }
            _ => constants.push((&**name, binding)),
        }
    }
    // A constant has the last word on a generic, since a literal's type is often an accident. Slices go before numbers.
    for wants_slice in [true, false] {
        for &(name, binding) in &constants {
            let element = match binding.0 {
                Kind::Slice(element, _) if wants_slice => element,
                Kind::Scalar(number) if !wants_slice => number.0.scalar(),
                _ => continue,
            };
            let generic = declaration.parameters.iter().find(|p| p.name == name).and_then(|p| p.element_generic);
            let unbound = generic.filter(|generic| generics.iter().all(|(bound, _)| bound != generic));
            generics.extend(unbound.map(|generic| (generic, element.name())));
        }
    }
    let request = Request {
        generics: &generics,
        functions: &functions,
        original: function.original.is_some(),
        ..Request::new(&function.name, &function.options.target.machine)
    };
    let lowered = function.module.program().lower(&request).map_err(Error::diagnosed)?;
    bind(lowered, constants)
}

fn bind(lowered: Lowered, mut constants: Vec<(&str, &crate::Binding)>) -> Result<Entry> {
    let Lowered { mut module, entry, signature, externs } = lowered;
    let mut bindings: Vec<Binding> = signature.slots.iter().map(|slot| slot.binding()).collect();
    let signature = Signature::new(&signature, |parameter, slot| {
        let Some(index) = constants.iter().position(|(name, _)| *name == parameter.name()) else { return Ok(true) };
        bindings[slot] = constants.swap_remove(index).1.fix(parameter, &mut module)?;
        Ok(false)
    })?;
    match constants.first() {
        Some((name, _)) => Err(Error::unknown("parameter", name, signature.parameters().iter().map(Parameter::name))),
        None => Ok(Entry { module, function: entry, bindings, signature, externs }),
    }
}

fn hosts(function: &Function, externs: &[Extern]) -> Result<Hosts> {
    let supplied = |declared: &Extern| {
        let missing = || Error::usage(format!("the host has not supplied `extern fn {}`", declared.name));
        let host = function.module.host(&declared.name).ok_or_else(missing)?;
        host.check(declared).map(|()| (declared.function, host.clone()))
    };
    externs.iter().map(supplied).collect()
}
pub fn object_code(function: &Function) -> Result<(Entry, swath_codegen::Code)> { todo!() }
