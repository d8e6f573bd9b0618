//! Files that no compiler wrote. Each is refused, or is as safe as source.

use super::{parse_file, read, repository};
use crate::check_error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use swath::{Arg, ErrorKind, Function, Kernel, Module, Options, Target, Trap, Type, Value, Values};

const HEADER: usize = 20;
/// The words on each side of a slice, which no kernel may change.
const MARGIN: usize = 64;

fn sample() -> Vec<u8> {
    Module::parse("fn f(xs: &[i32], i: usize) -> i32 { xs[i] }").unwrap().to_bitcode().unwrap()
}

/// With the right length and checksum.
fn repaired(mut bytes: Vec<u8>) -> Vec<u8> {
    let (length, checksum) = (bytes.len() as u32, crc32fast::hash(&bytes[HEADER..]));
    bytes[12..HEADER].copy_from_slice(&[length.to_le_bytes(), checksum.to_le_bytes()].concat());
    bytes
}

/// Where the content of each section lies.
fn sections(bytes: &[u8]) -> Vec<([u8; 4], std::ops::Range<usize>)> {
    let (mut found, mut start) = (Vec::new(), HEADER);
    while let Some(&[a, b, c, d, ref length @ ..]) = bytes[start..].first_chunk::<8>() {
        let content = start + 8..start + 8 + u32::from_le_bytes(*length) as usize;
        start = content.end;
        found.push(([a, b, c, d], content));
    }
    found
}

/// With `content` as the section `tag`, or without that section.
fn with_section(bytes: &[u8], tag: [u8; 4], content: Option<&[u8]>) -> Vec<u8> {
    let others = sections(bytes).into_iter().filter(|(own, _)| *own != tag).map(|(own, range)| (own, &bytes[range]));
    let encoded = others.chain(content.map(|content| (tag, content)));
    let encoded =
        encoded.flat_map(|(tag, content)| [&tag[..], &(content.len() as u32).to_le_bytes(), content].concat());
    repaired(bytes[..HEADER].iter().copied().chain(encoded).collect())
}

#[test]
fn every_truncation_and_every_flipped_bit_is_refused() {
    let bytes = sample();
    for length in 1..bytes.len() {
        check_error(read(&bytes[..length]), ErrorKind::Compile, "truncated");
    }
    for bit in 0..8 * bytes.len() {
        let mut flipped = bytes.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        assert!(read(&flipped).is_err(), "bit {bit}");
    }
    check_error(read(b""), ErrorKind::Compile, "magic number");
    check_error(read(&[&bytes[..], &vec![0; 16 << 20]].concat()), ErrorKind::Compile, "the limit is 16 MiB");
}

#[test]
fn what_is_newer_is_refused_unless_it_can_be_skipped() {
    let mut newer = sample();
    newer[8] = 3;
    check_error(read(&newer), ErrorKind::Compile, "it has version 3, and this Swath reads up to version 2");
    check_error(read(&with_section(&sample(), *b"NEXT", Some(b"?"))), ErrorKind::Compile, "the section `NEXT`");
    check_error(read(&with_section(&sample(), *b"FUNC", None)), ErrorKind::Compile, "lacks the section `FUNC`");
    for (tag, content, message) in
        [(b"next", Some(&b"?"[..]), "kernel.swath:1:37: out of range"), (b"line", None, "out of range")]
    {
        let kernel = read(&with_section(&sample(), *tag, content)).unwrap().function("f").unwrap().compile().unwrap();
        assert_eq!(kernel.call::<i32>((&[7], 0usize)).unwrap(), 7);
        let error = kernel.call::<i32>((&[7], 1usize)).unwrap_err();
        assert_eq!(error.to_string(), format!("{message}: the index is 1, but the length is 1"));
    }
}

#[test]
fn counts_and_depths_are_not_trusted() {
    let refused = |tag: &[u8; 4], content: &[u8], words| {
        check_error(read(&with_section(&sample(), *tag, Some(content))), ErrorKind::Compile, words);
    };
    refused(b"TABL", &[0xff, 0xff, 0xff, 0xff, 0xff, 0x7f], "runs past the end");
    refused(b"TABL", &[1, 4, 0xff, 0xff, 0xff, 0xff, 0x07, 0], "runs past the end");
    // One nameless function, whose regions each hold a `block`.
    let (start, block) = ([1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0], [1, 127, 0, 0, 0].repeat(100_000));
    refused(b"FUNC", &[&start[..], &block].concat(), "nesting is too deep");
    // With narrower pointers the same symbols fit the limit.
    if cfg!(target_pointer_width = "64") {
        let symbols = [&[0x80, 0x80, 0x80, 0x07][..], &vec![0; 7 << 21]].concat();
        refused(b"FUNC", &symbols, "the limit of 256 MiB");
    }
}

#[test]
fn a_call_cannot_make_a_shared_slice_mutable() {
    let f = crate::function("fn f(ys: &mut [u8], xs: &[u8]) { g(ys) } fn g(out: &mut [u8]) { out[0] = 1; }");
    // One of these changes makes `xs` the operand of the call.
    let (bytes, mut refusals) = (f.module().to_bitcode_with([&f]).unwrap(), 0);
    for at in sections(&bytes).into_iter().find(|(tag, _)| tag == b"FUNC").unwrap().1 {
        let mut forged = bytes.clone();
        forged[at] = forged[at].wrapping_sub(1);
        let checked = read(&repaired(forged)).and_then(|module| module.function("f")?.check());
        refusals += usize::from(checked.is_err_and(|error| error.to_string().contains("is called with [&i8]")));
    }
    assert_eq!(refusals, 1);
}

/// Kernels whose bitcode is damaged, each alone in its file.
fn originals() -> Vec<(Function, Vec<u8>)> {
    let files = ["operations", "linking"].map(|name| repository().join(format!("tests/bitcode/{name}.swath")));
    let functions = files.iter().flat_map(|path| parse_file(path).unwrap().functions().collect::<Vec<_>>());
    let plain =
        functions.filter(|it| it.signature().is_ok_and(|it| !it.parameters().is_empty()) && it.name() != "math");
    plain.map(|it| (it.clone(), it.module().to_bitcode_with([&it]).unwrap())).collect()
}

#[test]
fn a_mutant_is_refused_or_safe() {
    let number = |name: &str| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let count = number("SWATH_MUTANTS").unwrap_or(if crate::is_full_run() { 20_000 } else { 600 });
    let (first, originals, mut changed, mut failed) = (number("SWATH_SEED").unwrap_or(0), originals(), 0, Vec::new());
    for seed in first..first + count {
        let mut random = fastrand::Rng::with_seed(seed);
        let (original, bytes) = &originals[random.usize(..originals.len())];
        let mutant = mutate(bytes, &mut random);
        match catch_unwind(AssertUnwindSafe(|| exercise(original, &mutant, &mut random))) {
            Ok(kernels) => changed += kernels,
            Err(_) => failed.push(seed),
        }
    }
    eprintln!("{count} mutants gave {changed} kernels that differ from the originals");
    assert!(failed.is_empty(), "seeds {failed:?}");
    assert!(changed > count / 100);
}

fn mutate(bytes: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let sections = sections(bytes);
    let (tag, range) = match random.u8(..4) {
        0 => random.choice(&sections),
        _ => sections.iter().find(|(tag, _)| tag == b"FUNC"),
    }
    .unwrap();
    let mut content = bytes[range.clone()].to_vec();
    let mut at = random.usize(..content.len());
    // Changes close together can make another well-typed instruction.
    for _ in 0..[1, 1, 1, 2, 3][random.usize(..5)] {
        at = (at + random.usize(..6)) % content.len();
        match random.u8(..16) {
            0 => content.insert(at, random.u8(..)),
            1 if content.len() > 1 => _ = content.remove(at),
            2 => content[at] = random.u8(..),
            3 => _ = content.splice(at..=at, [0xff, 0xff, 0xff, 0xff, 0x0f]),
            4 => content[at] = content[random.usize(..content.len())],
            5..8 => content[at] ^= 1 << random.u8(..7),
            8..12 => content[at] = random.u8(..12),
            _ => content[at] = content[at].wrapping_add_signed(random.i8(-2..=2)),
        }
    }
    with_section(bytes, *tag, Some(&content))
}

/// Compiles and runs what has changed, and returns how many kernels that were.
fn exercise(original: &Function, mutant: &[u8], random: &mut fastrand::Rng) -> u64 {
    let Ok(module) = read(mutant) else { return 0 };
    _ = module.substitutes().count();
    let input = |function: &Function| Some((function.ir_after("input").ok()?.to_string(), function.signature().ok()?));
    let mut kernels = 0;
    for (function, target) in module.functions().flat_map(|function| std::iter::repeat(function).zip(Target::all())) {
        let [original, function] = [original, &function].map(|function| {
            let open = function.template_parameters().filter(|name| !function.is_bound(name));
            open.fold(function.clone(), |it, name| it.clone().bind(name, "max").unwrap_or(it)).target(target)
        });
        let Some((text, _)) = input(&function).filter(|found| Some(found) != input(&original).as_ref()) else {
            continue;
        };
        kernels += 1;
        let limited = Options::new().target(target.interpreted()).step_limit(10_000);
        let Ok(interpreter) = function.clone().options(limited).compile() else { continue };
        let Ok(compiled) = function.compile() else {
            _ = function.check();
            continue;
        };
        // Flags and untrue attributes leave values open.
        let is_exact = !["f32", "f64", "associative"].iter().any(|word| text.contains(word));
        for seed in [(); 4].map(|()| random.u64(..)) {
            let wanted = call(&interpreter, seed);
            if !matches!(wanted, Err(ErrorKind::Trap(Trap::StepLimit | Trap::StackExhausted))) {
                let found = call(&compiled, seed);
                assert!(!is_exact || wanted.as_ref().ok() == found.as_ref().ok(), "on {target}:\n{text}");
            }
        }
    }
    kernels
}

/// Calls with random arguments, and returns the results and the memory.
fn call(kernel: &Kernel, seed: u64) -> Result<(Vec<u64>, Vec<Vec<u64>>), ErrorKind> {
    let (mut random, parameters) = (fastrand::Rng::with_seed(seed), kernel.signature().parameters());
    let lengths: Vec<usize> = parameters.iter().map(|it| it.length().unwrap_or_else(|| random.usize(..40))).collect();
    if lengths.iter().any(|&length| length > 1 << 12) {
        return Err(ErrorKind::Usage);
    }
    let fill = |(parameter, length): (&swath::Parameter, &usize)| {
        let mask = if parameter.ty().element() == swath::Scalar::Bool { 1 } else { 0x0303_0303 };
        (0..length + 2 * MARGIN).map(|_| random.u64(..) & mask).collect()
    };
    let before: Vec<Vec<u64>> = parameters.iter().zip(&lengths).map(fill).collect();
    let mut memory = before.clone();
    let arguments = parameters.iter().zip(&lengths).zip(&mut memory).map(|((parameter, length), words)| {
        let (element, bytes) = (parameter.ty().element(), bytemuck::cast_slice_mut(&mut words[MARGIN..]));
        match parameter.ty() {
            Type::Scalar(_) => Value::from_bits(element, random.u64(..2) * random.u64(..8)).into(),
            _ => Arg::from_bytes_mut(element, &mut bytes[..length * element.bytes()]).unwrap(),
        }
    });
    let results = kernel.call::<Values>(&mut arguments.collect::<Vec<Arg>>()[..]);
    for (((parameter, length), old), new) in parameters.iter().zip(&lengths).zip(&before).zip(&memory) {
        let [old, new]: [&[u8]; 2] = [old, new].map(|words| bytemuck::cast_slice(words));
        let changeable = if let Type::SliceMut(element) = parameter.ty() { length * element.bytes() } else { 0 };
        let (start, end) = (8 * MARGIN, 8 * MARGIN + changeable);
        assert!(old[..start] == new[..start] && old[end..] == new[end..], "`{parameter}` was overwritten");
    }
    Ok((results.map_err(|error| error.kind())?.iter().map(|value| value.to_bits()).collect(), memory))
}
