//! Writes a find as a filetest.

use crate::case::{ENTRY, Parameter};
use crate::{check, shrink::Find, values};
use std::io;
use swath::{Type, Value};

pub fn filetest(find: &Find, seed: u64, culprits: &[&str]) -> io::Result<String> {
    let Find { case, input, failure } = find;
    let mut notes = vec![format!("Seed {seed} on {}: {}", failure.setup.target, failure.kind)];
    notes.extend(failure.details.lines().take(40).map(str::to_owned));
    notes.extend(failure.setup.skipped_pass.map(|pass| format!("It needs the pass `{pass}` switched off.")));
    notes.extend(culprits.iter().map(|pass| format!("Switching off the pass `{pass}` hides it.")));
    notes.push(command(find));
    for (parameter, argument) in case.parameters.iter().zip(&input.arguments).filter(|(it, _)| !it.is_plain()) {
        let layout = argument.layout.as_ref().map_or("records".into(), |layout| format!("{layout:?}"));
        notes.push(format!("The command has only the memory of `{}`, which holds: {layout}", parameter.name));
    }
    let notes: String = notes.iter().map(|note| format!("// {note}\n")).collect();
    let source = match failure.is_in_interpreter {
        true => case.sketch.to_string(),
        false => check::accepted_source(case, input, failure.setup)?,
    };
    Ok(format!("{notes}\n{source}{}", test(find).unwrap_or_default()))
}

/// Repeats the failing call exactly, which a test cannot: its arguments are constants.
fn command(find: &Find) -> String {
    let mut command = format!("swath run FILE {ENTRY} --target {}", find.failure.setup.target);
    for (parameter, argument) in find.case.parameters.iter().zip(&find.input.arguments) {
        let values = list(&argument.values, |value| value.to_string().to_lowercase(), ",");
        let text = match parameter.ty {
            Type::Scalar(_) => values,
            _ if are_zeros(&argument.values) => format!("zeros:{}", argument.values.len()),
            _ => format!("[{values}]"),
        };
        let option = if find.failure.setup.binds && argument.is_bound { "--bind " } else { "" };
        command += &format!(" {option}{}={text}", parameter.name);
    }
    command
}

/// `None` where the call should trap or takes more than slices, or the interpreter is not known to survive it.
fn test(find: &Find) -> Option<String> {
    let Find { case, input, failure } = find;
    if failure.is_in_interpreter || !case.parameters.iter().all(Parameter::is_plain) {
        return None;
    }
    let outputs = check::expected(case, input, failure.setup.target).ok()??;
    let (mut lines, mut arguments) = (Vec::new(), Vec::new());
    for (Parameter { name, ty, .. }, argument) in case.parameters.iter().zip(&input.arguments) {
        let (length, mutable) = (argument.values.len(), if matches!(ty, Type::SliceMut(_)) { "mut " } else { "" });
        if let Type::Scalar(_) = ty {
            arguments.push(values::literal(argument.values[0]));
        } else {
            lines.push(format!(
                "let {mutable}{name}: [{}; {}] = {};",
                ty.element(),
                length.max(1),
                array(&argument.values, *ty)
            ));
            arguments.push(format!("&{mutable}{name}{}", if length == 0 { "[..0]" } else { "" }));
        }
    }
    lines.push(format!("let result = [{ENTRY}({})];", arguments.join(", ")));
    for (name, wanted) in outputs.iter().filter(|(_, wanted)| !wanted.is_empty()) {
        lines.push(format!("assert_same(&{name}, &{});", array(wanted, Type::Scalar(wanted[0].scalar()))));
    }
    let body: String = lines.iter().map(|line| format!("    {line}\n")).collect();
    Some(format!("{ASSERT_SAME}\n#[test]\nfn agrees() {{\n{body}}}\n"))
}

const ASSERT_SAME: &str = "
fn assert_same<T>(found: &[T], wanted: &[T]) {
    for i in 0..wanted.len() {
        let (a, b) = (found[i], wanted[i]);
        assert!(if T::IS_FLOAT { bitcast::<T::Signed>(a) == bitcast::<T::Signed>(b) || a != a && b != b } else { a == b });
    }
}
";

fn array(elements: &[Value], ty: Type) -> String {
    if are_zeros(elements) {
        return format!("[{}; {}]", values::literal(values::small(ty.element(), 0)), elements.len().max(1));
    }
    format!("[{}]", list(elements, values::literal, ", "))
}

fn are_zeros(elements: &[Value]) -> bool {
    elements.iter().all(|value| value.to_wide_bits() == 0)
}

fn list(elements: &[Value], spell: impl Fn(Value) -> String, separator: &str) -> String {
    elements.iter().map(|&value| spell(value)).collect::<Vec<_>>().join(separator)
}
