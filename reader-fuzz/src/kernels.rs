//! Compiles and runs what a reader has accepted.

use fastrand::Rng;
use swath::{Arg, ErrorKind, Function, Kernel, Module, Options, Scalar, Target, Trap, Type, Value, Values};

const MOST_STEPS: u64 = 2000;
const LONGEST_SLICE: usize = 1 << 12;
/// The words on each side of a slice, which no kernel may change.
const MARGIN: usize = 16;

/// Takes one of the module's functions through the compiler for one target. If that can run here, and the interpreter
/// finishes, the two must agree.
pub fn exercise(module: &Module, choices: &mut Rng) {
    let targets: Vec<Target> = Target::all().chain([Target::opencl(), Target::native()]).collect();
    let target = targets[choices.usize(..targets.len())];
    let options = Options::new().target(target);
    shown(module.check_types(&options));
    _ = module.substitutes().count();
    let Some(function) = choices.choice(module.functions().collect::<Vec<_>>()) else { return };
    let function = bound(function.options(options), choices);
    if target == Target::opencl() || target.check_executable().is_err() {
        shown(function.check());
        return;
    }
    let Some(compiled) = shown(function.compile()) else { return };
    let limited = Options::new().target(target.interpreted()).step_limit(MOST_STEPS);
    let interpreted = function.clone().options(limited).compile().expect("the interpreter refuses no more than a CPU");
    let seed = choices.u64(..);
    let wanted = call(&interpreted, seed);
    if matches!(wanted, Err(ErrorKind::Trap(Trap::StepLimit | Trap::StackExhausted) | ErrorKind::Usage)) {
        return;
    }
    if wanted.as_ref().ok() != call(&compiled, seed).as_ref().ok() {
        // Floating-point flags and untrue attributes leave values open.
        let ir = function.ir_after("input").expect("it has compiled").to_string();
        assert!(["f32", "f64", "associative"].iter().any(|word| ir.contains(word)), "wrong on {target}:\n{ir}");
    }
}

/// Rendering an error can fail too.
pub fn shown<T>(outcome: swath::Result<T>) -> Option<T> {
    outcome.map_err(|error| assert!(!error.to_string().is_empty())).ok()
}

/// With a likely value for each generic and function-typed parameter.
pub fn bound(function: Function, choices: &mut Rng) -> Function {
    let open: Vec<&str> = function.template_parameters().filter(|name| !function.is_bound(name)).collect();
    open.into_iter().fold(function.clone(), |bound, name| {
        let likely: &[&str] = match name {
            _ if function.parameters().any(|parameter| parameter == name) => &["max", "add", "neg"],
            "N" | "M" | "K" => &["1", "4", "64"],
            _ => &["i8", "u16", "i32", "u64", "f32"],
        };
        bound.clone().bind(name, likely[choices.usize(..likely.len())]).unwrap_or(bound)
    })
}

/// Calls with random arguments, and gives the results and the memory.
fn call(kernel: &Kernel, seed: u64) -> Result<(Vec<u64>, Vec<Vec<u64>>), ErrorKind> {
    let (mut random, parameters) = (Rng::with_seed(seed), kernel.signature().parameters());
    // With slices of one length, few calls end in a trap.
    let usual = random.usize(..70);
    let lengths: Vec<usize> = parameters.iter().map(|parameter| parameter.length().unwrap_or(usual)).collect();
    if lengths.iter().any(|&length| length > LONGEST_SLICE) {
        return Err(ErrorKind::Usage);
    }
    let mut memory = Vec::new();
    for (parameter, length) in parameters.iter().zip(&lengths) {
        let mask = if parameter.ty().element() == Scalar::Bool { 1 } else { [u64::MAX, 7][random.usize(..2)] };
        memory.push((0..length + 2 * MARGIN).map(|_| random.u64(..) & mask).collect::<Vec<u64>>());
    }
    let before = memory.clone();
    let arguments = parameters.iter().zip(&lengths).zip(&mut memory).map(|((parameter, length), words)| {
        let element = parameter.ty().element();
        if let Type::Scalar(_) = parameter.ty() {
            return Value::from_bits(element, words[0]).into();
        }
        let bytes = &mut bytemuck::cast_slice_mut(&mut words[MARGIN..])[..length * element.bytes()];
        Arg::from_bytes_mut(element, bytes).expect("the bytes are aligned and valid")
    });
    let results = kernel.call::<Values>(&mut arguments.collect::<Vec<Arg>>()[..]);
    for (((parameter, length), old), new) in parameters.iter().zip(&lengths).zip(&before).zip(&memory) {
        let [old, new]: [&[u8]; 2] = [old, new].map(|words| bytemuck::cast_slice(words));
        let writable = if let Type::SliceMut(element) = parameter.ty() { length * element.bytes() } else { 0 };
        let (start, end) = (8 * MARGIN, 8 * MARGIN + writable);
        assert!(old[..start] == new[..start] && old[end..] == new[end..], "`{parameter}` was overwritten");
    }
    Ok((results.map_err(|error| error.kind())?.iter().map(|value| value.to_bits()).collect(), memory))
}
