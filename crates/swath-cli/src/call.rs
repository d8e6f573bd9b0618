//! From `NAME=VALUE` pairs to a bound function and the arguments for calling it.

use crate::failure::Result;
use crate::source::Files;
use crate::usage::{Assignment, Call};
use crate::values::{Data, declared_element};
use swath::{Binding, Function, Kernel, Options, Parameter, Signature, Values};

/// A function with everything bound that the command line binds.
pub struct Bound {
    pub function: Function,
    /// What was bound, so that it can be done again without reading any file.
    pub bindings: Vec<(String, Binding)>,
}

/// A call as the command line describes it.
pub struct Prepared {
    pub files: Files,
    pub options: Options,
    pub bound: Bound,
}

pub fn prepare(call: &Call) -> Result<Prepared> {
    let options = call.compiler.options()?;
    let mut files = Files::read(&call.file)?;
    let function = files.check(&options)?.function(&call.function)?.options(options.clone());
    let bound = bind(function, &call.bindings.bound, &call.arguments, call.bindings.seed)?;
    Ok(Prepared { files, options, bound })
}

/// Binds all of `constants`, and the generics and functions among `passed`. Other generics are inferred from files.
pub fn bind(mut function: Function, constants: &[Assignment], passed: &[Assignment], seed: u64) -> Result<Bound> {
    let all: Vec<&Assignment> = constants.iter().chain(passed).collect();
    let repeated = all.iter().enumerate().find(|(index, a)| all[..*index].iter().any(|b| a.name == b.name));
    if let Some((_, Assignment { name, .. })) = repeated {
        return Err(format!("`{name}` is given twice").into());
    }
    let template: Vec<String> = function.template_parameters().map(str::to_owned).collect();
    let (names, values): (Vec<_>, Vec<_>) = all.into_iter().partition(|given| template.contains(&given.name));
    let mut bindings = Vec::new();
    for Assignment { name, value } in names {
        bindings.push((name.clone(), Binding::from(value.as_str())));
        function = function.bind(name, value.as_str())?;
    }
    for Assignment { name, value } in values {
        let Some(generic) = function.element_generic(name)?.map(str::to_owned) else { continue };
        if bindings.iter().all(|(bound, _)| *bound != generic)
            && let Some(element) = declared_element(value).map_err(|cause| format!("`{name}`: {cause}"))?
        {
            function = function.bind(&generic, element)?;
            bindings.push((generic, element.into()));
        }
    }
    let signature = function.signature()?;
    for Assignment { name, value } in constants.iter().filter(|given| !template.contains(&given.name)) {
        let binding = Data::parse(parameter(&signature, name)?, value, seed)?.to_binding()?;
        function = function.bind(name, binding.clone())?;
        bindings.push((name.clone(), binding));
    }
    for given in passed.iter().filter(|given| !template.contains(&given.name)) {
        parameter(&signature, &given.name)?;
    }
    Ok(Bound { function, bindings })
}

fn parameter<'s>(signature: &'s Signature, name: &str) -> Result<&'s Parameter> {
    let inputs = || signature.parameters().iter().filter(|parameter| !parameter.is_result());
    inputs().find(|parameter| parameter.name() == name).ok_or_else(|| {
        let names: Vec<&str> = inputs().map(Parameter::name).collect();
        format!("there is no scalar or slice `{name}`; the parts of a value are given one by one: {}", names.join(", "))
            .into()
    })
}

/// A value for each parameter of `signature`. One that only receives a result starts as zeros.
pub fn arguments(signature: &Signature, passed: &[Assignment], seed: u64) -> Result<Vec<Data>> {
    let given = |parameter: &Parameter| passed.iter().find(|given| given.name == parameter.name());
    let missing = signature.parameters().iter().filter(|p| !p.is_result() && given(p).is_none());
    let missing: Vec<String> = missing.map(|parameter| format!("`{parameter}`")).collect();
    if !missing.is_empty() {
        return Err(format!("no value for {}; write NAME=VALUE", missing.join(", ")).into());
    }
    let value = |parameter: &Parameter| match given(parameter).filter(|_| !parameter.is_result()) {
        Some(given) => Ok(Data::parse(parameter, &given.value, seed)?),
        None => Ok(Data::from_bits(parameter.ty(), vec![0; parameter.length().unwrap_or_default()])),
    };
    signature.parameters().iter().map(value).collect()
}

pub fn invoke(kernel: &Kernel, arguments: &mut [Data]) -> swath::Result<Values> {
    kernel.call(&mut arguments.iter_mut().map(Data::borrow).collect::<swath::Result<Vec<_>>>()?[..])
}
