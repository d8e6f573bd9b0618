//! From `NAME=VALUE` pairs to a bound function and the arguments for calling it.

use crate::failure::Result;
use crate::shaped::{self, Shaped};
use crate::source::Files;
use crate::usage::{Assignment, Call};
use crate::values::declared_element;
use swath::{Binding, Function, Kernel, Options, Output, Parameter, Signature, Strides};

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
    /// The order in memory of each view that is given, which the function has been fixed for too.
    pub strides: Vec<(String, Strides)>,
}

pub fn prepare(call: &Call) -> Result<Prepared> {
    let options = call.compiler.options()?;
    let mut files = Files::read(&call.file)?;
    let function = files.check(&options)?.function(&call.function)?.options(options.clone());
    let mut bound = bind(function, &call.bindings.bound, &call.arguments, call.bindings.seed)?;
    let mut strides = Vec::new();
    for view in bound.function.signature()?.parameters() {
        let given = call.arguments.iter().find(|given| given.name == view.name());
        if let Some(known) = given.map(|given| shaped::declared_strides(view, &given.value)).transpose()?.flatten() {
            bound.function = bound.function.strides(view.name(), known)?;
            strides.push((view.name().to_owned(), known));
        }
    }
    Ok(Prepared { files, options, bound, strides })
}

/// Binds all of `constants`, and the generics and functions among `passed`. Other generics are inferred from values.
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
        let is_open = |generic: &&str| template.iter().any(|it| it == generic) && !function.is_bound(generic);
        let (mut found, in_value) = (Vec::<(String, Binding)>::new(), |cause| format!("`{name}`: {cause}"));
        if let Some(generic) = function.element_generic(name)?.filter(is_open) {
            found.extend(declared_element(value).map_err(in_value)?.map(|element| (generic.into(), element.into())));
        }
        if let Some(generic) = function.declared_rank(name)?.filter(is_open) {
            found.extend(shaped::declared_rank(value).map_err(in_value)?.map(|rank| (generic.into(), rank.into())));
        }
        for (generic, binding) in found {
            function = function.bind(&generic, binding.clone())?;
            bindings.push((generic, binding));
        }
    }
    let signature = function.signature()?;
    for Assignment { name, value } in split_complex(&signature, constants)? {
        if !template.contains(&name) {
            let binding = Shaped::parse(parameter(&signature, &name)?, &value, seed)?.into_binding()?;
            function = function.bind(&name, binding.clone())?;
            bindings.push((name, binding));
        }
    }
    for given in split_complex(&signature, passed)?.iter().filter(|given| !template.contains(&given.name)) {
        parameter(&signature, &given.name)?;
    }
    Ok(Bound { function, bindings })
}

/// Turns `z=1+2j` into `z.re=1 z.im=2`, where `z` is a `Complex` that is passed by value.
fn split_complex(signature: &Signature, given: &[Assignment]) -> Result<Vec<Assignment>> {
    let mut split = Vec::new();
    for Assignment { name, value } in given {
        let names = ["re", "im"].map(|part| format!("{name}.{part}"));
        if !signature
            .parameters()
            .iter()
            .any(|it| it.is_complex_part() && it.is_scalar() && names.contains(&it.name().into()))
        {
            split.push(Assignment { name: name.clone(), value: value.clone() });
            continue;
        }
        for (name, value) in names.into_iter().zip(shaped::complex_parts(value)) {
            if given.iter().any(|other| other.name == name) {
                return Err(format!("`{name}` is given twice").into());
            }
            split.push(Assignment { name, value: value.to_owned() });
        }
    }
    Ok(split)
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
pub fn arguments(signature: &Signature, passed: &[Assignment], seed: u64) -> Result<Vec<Shaped>> {
    let passed = split_complex(signature, passed)?;
    let given = |parameter: &Parameter| passed.iter().find(|given| given.name == parameter.name());
    let missing = signature.parameters().iter().filter(|p| !p.is_result() && given(p).is_none());
    let missing: Vec<String> = missing.map(|parameter| format!("`{parameter}`")).collect();
    if !missing.is_empty() {
        return Err(format!("no value for {}; write NAME=VALUE", missing.join(", ")).into());
    }
    let value = |parameter: &Parameter| match given(parameter).filter(|_| !parameter.is_result()) {
        Some(given) => Ok(Shaped::parse(parameter, &given.value, seed)?),
        None => Ok(Shaped::filled(parameter, &[parameter.length().unwrap_or_default()], |_| 0)),
    };
    signature.parameters().iter().map(value).collect()
}

/// Gives the results. The `&mut` ones among `arguments` are changed.
pub fn invoke(kernel: &Kernel, arguments: &mut [Shaped]) -> swath::Result<Vec<Shaped>> {
    let outputs: Vec<Output> = shaped::lend(arguments, false, |arguments| kernel.call(arguments))?;
    Ok(outputs.into_iter().map(Shaped::of_output).collect())
}
