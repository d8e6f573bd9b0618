//! Runs a case in the interpreter, as machine code and perhaps as Rust, and compares them.

use crate::case::{Argument, Case, ENTRY, Input, PARALLEL, VECTORIZE};
use crate::system::{self, Guarded};
use crate::{rustc, values};
use std::io::{self, Write};
use std::sync::Arc;
use swath::{
    Arg, Binding, ErrorKind, Function, Kernel, Module, Options, Parameter, Scalar, Target, Type, Value, Values,
};

/// Generous, because an emulator may be running this.
const SECONDS: u32 = 60;
/// Stands in a line of progress for the count of traps, until that is known.
const INTERPRETING: usize = usize::MAX;

/// So low that the fuzzer's short loops are cut into chunks, and some chunks still fill vectors.
const THREAD_THRESHOLD: u32 = 2000;

/// One way to compile a case.
#[derive(Clone, Copy)]
pub struct Setup {
    pub target: Target,
    /// Whether the arguments that allow it are bound. Such a setup serves only the first input.
    pub binds: bool,
    pub skipped_pass: Option<&'static str>,
}

#[derive(Clone)]
pub struct Failure {
    pub setup: Setup,
    /// The index of the input.
    pub input: usize,
    /// Whether it came before any machine code was asked for.
    pub is_in_interpreter: bool,
    /// Stays the same while the case shrinks.
    pub kind: String,
    pub details: String,
}

pub enum Verdict {
    /// How many of the inputs made the kernel trap.
    Agreed(usize),
    Failed(Failure),
}

/// What a call leaves behind, by name: each `&mut` slice, and then the result. `None` is a trap.
pub type Outcome = Option<Vec<(String, Vec<Value>)>>;

/// A failure's kind and details.
type Complaint = (String, String);

pub fn check(case: &Case, inputs: &[Input], setups: &[Setup]) -> io::Result<Verdict> {
    // The child writes a line before each step, so that even a crash has a place. A complaint follows a NUL.
    // A GPU's driver reserves far more memory than it uses.
    let limits_memory = setups.iter().all(|setup| setup.target != Target::opencl());
    let (written, status) = system::isolated(SECONDS, limits_memory, |pipe| {
        let pipe = Arc::new(pipe);
        let for_panic = Arc::clone(&pipe);
        std::panic::set_hook(Box::new(move |panic| {
            let place = panic.location().map(ToString::to_string).unwrap_or_default();
            let message = panic.payload_as_str().unwrap_or_default();
            _ = write!(&*for_panic, "\0panic at {place}\0{message}");
            system::leave();
        }));
        let mut progress =
            |setup, input, traps| _ = (&*pipe).write_all(format!("{setup} {input} {traps}\n").as_bytes());
        if let Err((kind, details)) = compare_all(case, inputs, setups, &mut progress) {
            _ = write!(&*pipe, "\0{kind}\0{details}");
        }
    })?;
    let mut sections = written.splitn(3, '\0');
    let last_step = sections.next().and_then(|steps| steps.lines().last()).unwrap_or_default();
    let mut numbers = last_step.split(' ').map(|number| number.parse().unwrap_or_default());
    let [setup, input, traps] = std::array::from_fn(|_| numbers.next().unwrap_or_default());
    let kind = match sections.next() {
        Some(kind) => kind.to_owned(),
        None if status.success() => return Ok(Verdict::Agreed(traps)),
        None => status.to_string(),
    };
    let details = sections.next().unwrap_or_default().to_owned();
    Ok(Verdict::Failed(Failure {
        setup: setups[setup],
        input,
        is_in_interpreter: traps == INTERPRETING,
        kind,
        details,
    }))
}

/// What the interpreter says. It runs in this process, so it is only for cases that do not crash it.
pub fn expected(case: &Case, input: &Input, target: Target) -> Result<Outcome, Complaint> {
    call(&compile(case, input, reference(target))?, case, input, false)
}

/// Whether the code that gave a wrong outcome has one of these instructions.
pub fn uses_any(case: &Case, input: &Input, failure: &Failure, mnemonics: &[String]) -> bool {
    let is_outcome = ["wrong answer", "needless trap", "missing trap"].contains(&&*failure.kind);
    let listing = || prepared(case, input, failure.setup, Function::assembly, |_| ()).map(|it| it.to_string());
    is_outcome && !mnemonics.is_empty() && listing().is_ok_and(|text| mnemonics.iter().any(|name| text.contains(name)))
}

/// The source without the attributes that the compiler refuses: the last that it was given, even if it crashed there.
pub fn accepted_source(case: &Case, input: &Input, setup: Setup) -> io::Result<String> {
    let (attempts, _) = system::isolated(SECONDS, false, |mut pipe| {
        std::panic::set_hook(Box::new(|_| system::leave()));
        _ = prepared(case, input, setup, Function::compile, |source| _ = write!(pipe, "\0{source}"));
    })?;
    Ok(attempts.rsplit('\0').next().unwrap_or_default().to_owned())
}

fn reference(target: Target) -> Setup {
    Setup { target: target.interpreted(), binds: false, skipped_pass: None }
}

fn compare_all(
    case: &Case,
    inputs: &[Input],
    setups: &[Setup],
    progress: &mut impl FnMut(usize, usize, usize),
) -> Result<(), Complaint> {
    let mut wanted: Vec<Outcome> = Vec::new();
    for (index, &setup) in setups.iter().enumerate() {
        if index == 0 || !(case.is_portable || setups[index - 1].target == setup.target) {
            progress(index, 0, INTERPRETING);
            let interpreted = compile(case, &inputs[0], reference(setup.target))?;
            wanted.clear();
            for (at, input) in inputs.iter().enumerate() {
                progress(index, at, INTERPRETING);
                wanted.push(call(&interpreted, case, input, false)?);
            }
            if case.is_rust {
                compare_with_rustc(case, inputs, &wanted, |at| progress(index, at, INTERPRETING))?;
            }
        }
        let traps = wanted.iter().filter(|outcome| outcome.is_none()).count();
        progress(index, 0, traps);
        let kernel = compile(case, &inputs[0], setup)?;
        for (at, input) in inputs.iter().enumerate().take(if setup.binds { 1 } else { inputs.len() }) {
            progress(index, at, traps);
            compare(&call(&kernel, case, input, setup.binds)?, &wanted[at])?;
        }
    }
    Ok(())
}

fn compare_with_rustc(
    case: &Case,
    inputs: &[Input],
    interpreted: &[Outcome],
    mut progress: impl FnMut(usize),
) -> Result<(), Complaint> {
    let program = rustc::Program::compile(case).map_err(|error| ("rejected by rustc".into(), error.to_string()))?;
    for (at, input) in inputs.iter().enumerate() {
        progress(at);
        let wanted = program.call(case, input).map_err(|error| ("not run as Rust".into(), error.to_string()))?;
        compare(&interpreted[at], &wanted).map_err(|(kind, details)| (format!("unlike rustc: {kind}"), details))?;
    }
    Ok(())
}

fn compile(case: &Case, input: &Input, setup: Setup) -> Result<Kernel, Complaint> {
    prepared(case, input, setup, Function::compile, |_| ())
}

/// What `finish` makes of the kernel, with its options set and its arguments bound. `announce` sees each source tried.
pub fn prepared<T>(
    case: &Case,
    input: &Input,
    setup: Setup,
    finish: fn(&Function) -> swath::Result<T>,
    mut announce: impl FnMut(&str),
) -> Result<T, Complaint> {
    let mut attempt = |source: &str| {
        announce(source);
        let options = Options::new().target(setup.target).thread_threshold(THREAD_THRESHOLD);
        let options = setup.skipped_pass.into_iter().try_fold(options, Options::skip_pass)?;
        let mut function = Module::parse(source)?.function(ENTRY)?.options(options);
        for (parameter, argument) in case.parameters.iter().zip(&input.arguments) {
            if setup.binds && argument.is_bound {
                let binding = match parameter.ty {
                    Type::Scalar(_) => argument.values[0].into(),
                    ty => Binding::from_bytes(ty.element(), &to_bytes(&argument.values))?,
                };
                function = function.bind(&parameter.name, binding)?;
            } else if let Some(strides) = argument.layout.as_ref().and_then(|layout| layout.declared) {
                function = function.strides(&parameter.name, strides)?;
            }
        }
        finish(&function)
    };
    let mut source = case.sketch.to_string();
    let mut outcome = attempt(&source);
    while let Some(serial) = outcome.as_ref().err().and_then(|error| without_refused_attribute(&source, error)) {
        (outcome, source) = (attempt(&serial), serial);
    }
    outcome.map_err(|error| {
        let details = error.to_string();
        let stage = if setup.target.is_interpreter() { "rejected" } else { "not compiled" };
        let headline = details.lines().next().unwrap_or_default().replace(|c: char| c.is_ascii_digit(), "");
        (format!("{stage}: {headline}"), details)
    })
}

/// The generator does not know which loops can be parallel or vectorized. A refusal lies in the last one so marked.
fn without_refused_attribute(source: &str, error: &swath::Error) -> Option<String> {
    let refusal = error.diagnostics().first()?;
    let attribute = match refusal.message() {
        message if message.starts_with("this loop cannot be vectorized") => VECTORIZE,
        message if message.contains(PARALLEL) => PARALLEL,
        _ => return None,
    };
    let before: usize = source.split_inclusive('\n').take(refusal.location()?.line as usize).map(str::len).sum();
    let start = source[..before].rfind(attribute).or(source.rfind(attribute))?;
    Some([&source[..start], &source[start + attribute.len()..]].concat())
}

fn call(kernel: &Kernel, case: &Case, input: &Input, binds: bool) -> Result<Outcome, Complaint> {
    let passed = case.parameters.iter().zip(&input.arguments).filter(|(_, argument)| !(binds && argument.is_bound));
    let mut memory: Vec<Guarded> =
        passed.clone().map(|(_, argument)| Guarded::new(&to_bytes(&argument.values), argument.is_flush_left)).collect();
    let result = {
        let mut kept: Vec<_> = passed.clone().map(|_| Default::default()).collect();
        let all = kernel.signature().parameters().iter().zip(passed.clone()).zip(memory.iter_mut().zip(&mut kept));
        let arguments =
            all.map(|((parameter, (_, given)), (memory, kept))| lend(parameter, given, memory.content(), kept));
        arguments.collect::<Result<Vec<Arg>, _>>().and_then(|mut all| kernel.call::<Values>(&mut all[..]))
    };

    let mut outputs = Vec::new();
    for ((parameter, argument), memory) in passed.zip(&mut memory) {
        let is_mutable = parameter.ty.is_mutable();
        if !memory.is_intact() || (!is_mutable && memory.content() != to_bytes(&argument.values)) {
            return Err(("stray write".into(), format!("in or beside `{}`", parameter.name)));
        }
        if is_mutable {
            outputs.push((parameter.name.clone(), from_bytes(parameter.ty.element(), memory.content())));
        }
    }
    match result {
        Ok(results) => outputs.push(("result".into(), results.to_vec())),
        Err(error) if matches!(error.kind(), ErrorKind::Trap(_)) => return Ok(None),
        Err(error) => return Err(("not called".into(), error.to_string())),
    }
    Ok(Some(outputs))
}

/// `rows` and `count` keep what the argument borrows besides its `bytes`.
fn lend<'a, 'm: 'a>(
    parameter: &'m Parameter,
    argument: &'m Argument,
    bytes: &'m mut [u8],
    (rows, count): &'a mut (Vec<Arg<'m>>, [usize; 1]),
) -> swath::Result<Arg<'a>> {
    let (item, element) = (parameter.item(), parameter.ty().element());
    match (parameter.ty(), &argument.layout) {
        (Type::Scalar(_), _) => Ok(argument.values[0].into()),
        (Type::Slice(_) | Type::SliceMut(_), _) => Arg::from_bytes_mut(element, bytes),
        (Type::Rows(_) | Type::RowsMut(_), Some(layout)) => {
            let mut pieces = bytes.chunks_mut((layout.shape[1] * item.size()).max(1));
            let row = |_| Arg::from_bytes_mut(element, pieces.next().unwrap_or_default());
            *rows = (0..layout.shape[0]).map(row).collect::<swath::Result<_>>()?;
            Arg::from_rows(element, rows)
        }
        (Type::ViewMut(..), Some(layout)) => Arg::from_view_mut(item, bytes, &layout.shape, &layout.strides),
        (_, Some(layout)) => Arg::from_view(item, bytes, &layout.shape, &layout.strides),
        (_, None) => {
            *count = [bytes.len() / item.size()];
            Arg::from_view_mut(item, bytes, count, &[1])
        }
    }
}

fn compare(found: &Outcome, wanted: &Outcome) -> Result<(), Complaint> {
    let (found, wanted) = match (found, wanted) {
        (Some(found), Some(wanted)) => (found, wanted),
        (None, None) => return Ok(()),
        (None, _) => return Err(("needless trap".into(), String::new())),
        (_, None) => return Err(("missing trap".into(), String::new())),
    };
    for ((name, found), (_, wanted)) in found.iter().zip(wanted) {
        if let Some(k) = found.iter().zip(wanted).position(|(&a, &b)| !values::same(a, b)) {
            return Err(("wrong answer".into(), format!("{name}[{k}] is {}, not {}", found[k], wanted[k])));
        }
    }
    Ok(())
}

fn to_bytes(values: &[Value]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_wide_bits().to_le_bytes().into_iter().take(value.scalar().bytes()))
        .collect()
}

fn from_bytes(element: Scalar, bytes: &[u8]) -> Vec<Value> {
    let word = |chunk: &[u8]| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte));
    bytes.chunks(element.bytes()).map(|chunk| Value::from_wide_bits(element, word(chunk))).collect()
}
