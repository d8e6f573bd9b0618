//! The second oracle: a kernel that is valid Rust, compiled by rustc into a program of its own.
//!
//! The program takes one argument for each parameter, and prints one line for each `&mut` slice and for the result.
//! Both are the bits of the values, as decimal numbers between spaces.

use crate::case::{Case, ENTRY, Input, Parameter};
use crate::check::Outcome;
use std::process::Command;
use std::{env, fs, io};
use swath::{Scalar, Type, Value};
use tempfile::TempDir;

/// Unoptimized, which is quickest, and wrapping as Swath does. Lints would refuse a constant that overflows.
const FLAGS: &[&str] = &["--edition=2024", "--cap-lints=allow", "-Coverflow-checks=off", "-Cstrip=debuginfo"];
const STATUS_OF_A_PANIC: i32 = 101;

const READER: &str = "
fn words(index: usize) -> Vec<u128> {
    std::env::args().nth(index + 1).unwrap().split_whitespace().map(|word| word.parse().unwrap()).collect()
}
";

pub struct Program {
    folder: TempDir,
}

/// The compiler's own description of itself, or why it does not run.
pub fn version() -> io::Result<String> {
    let output = compiler().arg("--version").output();
    let output = output.map_err(|error| io::Error::other(format!("cannot run rustc: {error}")))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn compiler() -> Command {
    Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
}

impl Program {
    pub fn compile(case: &Case) -> io::Result<Program> {
        let folder = TempDir::new()?;
        let source = folder.path().join("kernel.rs");
        fs::write(&source, format!("{}{READER}{}", case.sketch, main_function(case)))?;
        let output = compiler().args(FLAGS).arg(source).arg("--out-dir").arg(folder.path()).output()?;
        if !output.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
        }
        Ok(Program { folder })
    }

    pub fn call(&self, case: &Case, input: &Input) -> io::Result<Outcome> {
        let spell =
            |values: &[Value]| values.iter().map(|value| format!("{} ", value.to_wide_bits())).collect::<String>();
        let arguments = input.arguments.iter().map(|argument| spell(&argument.values));
        let output = Command::new(self.folder.path().join("kernel")).args(arguments).output()?;
        match output.status.code() {
            Some(0) => {}
            Some(STATUS_OF_A_PANIC) => return Ok(None),
            _ => return Err(io::Error::other(output.status.to_string())),
        }
        let mut outcome = Vec::new();
        for ((name, scalar), line) in outputs(case).zip(String::from_utf8_lossy(&output.stdout).lines()) {
            let values =
                line.split_whitespace().map(|word| word.parse().map(|bits| Value::from_wide_bits(scalar, bits)));
            outcome.push((name.to_owned(), values.collect::<Result<_, _>>().map_err(io::Error::other)?));
        }
        Ok(Some(outcome))
    }
}

/// The name and the element type of each line that the program prints.
fn outputs(case: &Case) -> impl Iterator<Item = (&str, Scalar)> {
    let written = case.parameters.iter().filter(|parameter| matches!(parameter.ty, Type::SliceMut(_)));
    written.map(|parameter| (parameter.name.as_str(), parameter.ty.element())).chain([("result", case.result)])
}

fn main_function(case: &Case) -> String {
    let (mut body, mut arguments) = (String::new(), Vec::new());
    for (index, Parameter { name, ty, .. }) in case.parameters.iter().enumerate() {
        let value = match ty.element() {
            Scalar::Bool => "word != 0".into(),
            float if float.is_float() => format!("{float}::from_bits(word as _)"),
            integer => format!("word as {integer}"),
        };
        body += &format!("let mut {name} = Vec::new();\nfor word in words({index}) {{ {name}.push({value}); }}\n");
        arguments.push(if let Type::Scalar(_) = ty { format!("{name}[0]") } else { format!("&mut {name}") });
    }
    body += &format!("let result = [{ENTRY}({})];\n", arguments.join(", "));
    for (name, scalar) in outputs(case) {
        let bits = if scalar.is_float() { "x.to_bits()" } else { "x" };
        body += &format!("for &x in {name}.iter() {{ print!(\"{{}} \", {bits} as u128); }}\nprintln!();\n");
    }
    format!("fn main() {{\n{body}}}\n")
}
