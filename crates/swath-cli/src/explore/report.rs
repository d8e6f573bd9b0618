//! Everything that the page shows about one kernel, as JSON. It compiles, but loads no code and reads no file.

use super::choose::choose;
use crate::call::{self, Bound, Prepared};
use crate::commands::{diagnostic_json, microseconds_by_pass};
use crate::failure::{Failure, Result};
use crate::{source::Files, usage::Assignment};
use serde_json::{Value, json};
use std::{io, time::Duration};
use swath::{Diagnostic, Function, Line, Listing, Location, Module, Options, Parameter, Signature, Type};

/// What messages call the source.
const FILE: &str = "kernel.swath";
const BITCODE_FILE: &str = "kernel.swbc";
/// A browser is slow to lay out more, and nobody reads it.
const MOST_LINES: usize = 5000;
/// For a slice such as `zeros:N`, so that a slip of the finger does not take all memory.
const MOST_ELEMENTS: u64 = 1 << 16;
/// How long the compile time is sampled for.
const TIMING_SPAN: Duration = Duration::from_millis(10);

pub struct Query {
    pub source: String,
    /// Whether the explorer's file is meant instead of `source`.
    pub is_bitcode: bool,
    /// If there is no such function, one is chosen.
    pub function: String,
    /// Where the caret is, or 0.
    pub line: u64,
    /// Those that the function has no field for are ignored: the page keeps them while the source changes.
    bindings: Vec<Assignment>,
    targets: Vec<String>,
}

impl Query {
    pub fn from_json(query: &Value) -> Option<Query> {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let binding = |(name, value): (&String, _)| Some(Assignment { name: name.clone(), value: text(value)? });
        let targets = query["targets"].as_array().filter(|targets| (1..=2).contains(&targets.len()))?;
        Some(Query {
            source: text(&query["source"])?,
            is_bitcode: query["isBitcode"] == true,
            function: text(&query["function"]).unwrap_or_default(),
            line: query["line"].as_u64().unwrap_or_default(),
            bindings: query["bindings"].as_object().into_iter().flatten().map(binding).collect::<Option<_>>()?,
            targets: targets.iter().map(text).collect::<Option<_>>()?,
        })
    }
}

/// Has `diagnostics`. If the source parses and has a function, it also has `functions`, `function` and `parameters`,
/// and unless there are type errors on every target, one of `columns` for each target.
pub fn report(query: &Query, bitcode: &[u8]) -> Value {
    let mut report = Report { query, bitcode, json: json!({}), diagnostics: Vec::new() };
    let no_files = |_: &_| Err(io::Error::other("the explorer reads no other files; paste the module's items here"));
    let module = match query.is_bitcode {
        true => Module::from_bitcode(BITCODE_FILE, bitcode),
        false => Module::parse_with(FILE, &query.source, no_files),
    };
    match module {
        Ok(module) => report.describe(&module),
        Err(error) => report.note(error.diagnostics()),
    }
    report.json["diagnostics"] = report.diagnostics.into();
    report.json
}

struct Report<'q> {
    query: &'q Query,
    bitcode: &'q [u8],
    json: Value,
    diagnostics: Vec<Value>,
}

impl Report<'_> {
    fn describe(&mut self, module: &Module) {
        let checked: Vec<_> = self.query.targets.iter().map(|target| self.check_types(module, target)).collect();
        let functions: Vec<Function> = module.functions().collect();
        let entry = |function: &Function| json!({"name": function.name(), "line": self.line(function.location())});
        self.json["functions"] = functions.iter().map(entry).collect();
        let Some(function) = choose(&functions, self.query) else { return };
        self.json["function"] = function.name().into();
        if checked.iter().all(|checked| checked.as_ref().is_err_and(|error| !error.diagnostics().is_empty())) {
            return;
        }
        self.json["parameters"] = parameters(function, &self.query.bindings).into();
        self.json["columns"] = checked.into_iter().map(|options| self.column(function, options)).collect();
    }

    fn check_types(&mut self, module: &Module, target: &str) -> swath::Result<Options> {
        let options = Options::new().target(target.parse()?);
        let warnings = module.check_types(&options).inspect_err(|error| self.note(error.diagnostics()))?;
        self.note(&warnings);
        Ok(options)
    }

    fn column(&mut self, function: &Function, options: swath::Result<Options>) -> Value {
        let mut column = json!({});
        let outcome = options.map_err(Failure::from).and_then(|options| self.compile(function, options, &mut column));
        column["error"] = match outcome {
            Ok(()) => Value::Null,
            // The whole of it is among the diagnostics.
            Err(Failure::Swath(error)) if !error.diagnostics().is_empty() => {
                self.note(error.diagnostics());
                error.diagnostics().iter().find(|found| !found.is_warning()).map(Diagnostic::message).into()
            }
            Err(failure) => failure.to_string().into(),
        };
        column
    }

    /// Fills `column` as far as compiling gets, so the IR before a pass that fails can be seen.
    fn compile(&self, function: &Function, options: Options, column: &mut Value) -> Result<()> {
        let bound = bind(function.clone().options(options.clone()), &self.query.bindings)?;
        let (function, mut previous) = (bound.function.clone(), None);
        for (pass, listing) in function.ir_by_pass()? {
            // A pass that has changed nothing gets null.
            column["stages"][pass] =
                if previous.as_ref() == Some(&listing) { Value::Null } else { self.lines(&listing) };
            previous = Some(listing);
        }
        column["remarks"] = self.lines(&function.explain()?);
        column["stages"]["assembly"] = self.lines(&function.assembly()?);
        let files = match self.query.is_bitcode {
            true => Files::of_bitcode(BITCODE_FILE.to_owned(), self.bitcode.to_vec()),
            false => Files::of_text(FILE.to_owned(), self.query.source.clone()),
        };
        let mut prepared = Prepared { files, options, bound, strides: Vec::new() };
        for (phase, time) in microseconds_by_pass(&mut prepared, Function::check_times, TIMING_SPAN)? {
            column["microseconds"][phase] = time.into();
        }
        Ok(())
    }

    fn lines(&self, listing: &Listing) -> Value {
        let entry = |line: &Line| {
            let source = self.line(line.location.clone());
            json!({"text": line.text, "line": source, "item": line.is_item, "loop": line.in_innermost_loop})
        };
        let all = listing.lines();
        json!({
            "lines": all.iter().take(MOST_LINES).map(entry).collect::<Vec<_>>(),
            "omitted": all.len().saturating_sub(MOST_LINES),
            "items": all.iter().filter(|line| line.is_item).count(),
        })
    }

    /// The line of the editor that a place is on, if any.
    fn line(&self, location: Option<Location>) -> Option<u32> {
        location.filter(|location| location.file == FILE && !self.query.is_bitcode).map(|location| location.line)
    }

    /// Both targets tend to find the same mistakes.
    fn note(&mut self, diagnostics: &[Diagnostic]) {
        const MOST: usize = 100;
        for entry in diagnostics.iter().take(MOST).map(diagnostic_json) {
            if !self.diagnostics.contains(&entry) {
                self.diagnostics.push(entry);
            }
        }
    }
}

/// What can be bound. The scalars and slices are known only when the generics and functions have their values.
fn parameters(function: &Function, given: &[Assignment]) -> Vec<Value> {
    let kind = |name| if function.element_generic(name).is_ok() { "function" } else { "generic" };
    let templates = function.template_parameters().map(|name| json!({"name": name, "kind": kind(name)}));
    let signature = bind_template(function.clone(), given).and_then(|bound| Ok(bound.function.signature()?));
    let values = signature.iter().flat_map(bindable);
    templates.chain(values.map(|p| json!({"name": p.name(), "kind": "value", "type": p.ty().to_string()}))).collect()
}

/// The scalars and slices that can be constants, which are those that the function cannot write to.
fn bindable(signature: &Signature) -> impl Iterator<Item = &Parameter> {
    signature.parameters().iter().filter(|it| !it.ty().is_mutable() && !matches!(it.ty(), Type::Rows(_)))
}

fn bind_template(function: Function, given: &[Assignment]) -> Result<Bound> {
    let is_template = |given: &&Assignment| function.template_parameters().any(|name| name == given.name);
    let templates: Vec<Assignment> = given.iter().filter(is_template).cloned().collect();
    let is_missing = |name: &&str| !function.is_bound(name) && templates.iter().all(|given| given.name != *name);
    let missing: Vec<&str> = function.template_parameters().filter(is_missing).collect();
    if !missing.is_empty() {
        return Err(format!("bind `{}` above to compile `{}`", missing.join("` and `"), function.name()).into());
    }
    call::bind(function, &templates, &[], 0)
}

fn bind(function: Function, given: &[Assignment]) -> Result<Bound> {
    let signature = bind_template(function.clone(), given)?.function.signature()?;
    let names: Vec<&str> = function.template_parameters().chain(bindable(&signature).map(Parameter::name)).collect();
    let known: Vec<Assignment> = given.iter().filter(|given| names.contains(&given.name.as_str())).cloned().collect();
    for Assignment { name, value } in &known {
        let size = signature.parameters().iter().find(|it| it.name() == name).map_or(1, |it| it.item().size());
        let most = MOST_ELEMENTS / size.div_ceil(8) as u64;
        let count = |shape: &str| shape.split('x').try_fold(1, |count: u64, n| count.checked_mul(n.parse().ok()?));
        match value.trim_start().split_once(':') {
            _ if value.trim_start().starts_with('@') => {
                return Err(format!("`{name}`: the explorer reads no files; write the values as [1,2,3]").into());
            }
            Some(("zeros" | "iota" | "random", shape)) if count(shape).is_none_or(|count| count > most) => {
                return Err(format!("`{name}`: the number of elements must be from 0 to {most}").into());
            }
            _ => {}
        }
    }
    call::bind(function, &known, &[], 0)
}
