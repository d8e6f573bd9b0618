//! What can be seen, or forged, only from inside a file.

use super::*;
use crate::{Request, Source, Wanted};
use swath_ir::{Effect, Level, MathFn, Op};

#[test]
fn the_committed_files_hold_every_operation() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/bitcode/v1");
    let (mut operations, mut math, mut flags, mut kinds) = (Vec::new(), Vec::new(), Flags::NONE, [false; 2]);
    for file in std::fs::read_dir(folder).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap();
        assert_eq!(bytes[MAGIC.len()..][..4], [1, 0, 0, 0]);
        for definition in Stored::read(&bytes).unwrap().0.archive.symbols.iter().flatten() {
            match &definition.body {
                Body::Code(function) => function.walk(function.body(), &mut |value| {
                    let inst = &function[value];
                    operations.push(inst.op);
                    math.extend((inst.op == Op::Math).then_some(inst.imm as usize));
                    flags = flags | inst.flags;
                }),
                Body::Intrinsic(_) => kinds[0] = true,
                Body::Extern(_) => kinds[1] = true,
            }
        }
    }
    // Those with higher codes came with later versions.
    let is_in_version_1 = |op: &Op| {
        let mut writer = swath_ir::bitcode::Writer::new(None);
        swath_ir::bitcode::Reader::new(&writer.put(op).bytes).get::<u64>().unwrap() <= 135
    };
    let is_input = |op: &&Op| op.level() != Level::Lowered && op.effect() != Effect::Bound && is_in_version_1(op);
    let missing: Vec<&Op> = Op::ALL.iter().filter(is_input).filter(|op| !operations.contains(op)).collect();
    assert!(missing.is_empty(), "{missing:?}");
    assert!((0..MathFn::ALL.len()).all(|function| math.contains(&function)));
    assert_eq!((flags, kinds), (Flags::FAST | Flags::FTZ, [true; 2]));
}

/// Writes `f`, forges the file, and expects that reading or linking refuses it.
#[track_caller]
fn check(words: &str, forge: impl FnOnce(&mut Archive)) {
    let text = "extern fn host(xs: &[i32]);
        fn shared(xs: &[i32]) -> i32 { host(xs); xs[0] }
        #[substitute(shared)] fn other(xs: &[i32]) -> i32 { x86::blsr(xs[1]) }
        fn changed(xs: &mut [i32]) -> i32 { xs[0] = 1; 2 }
        fn f(xs: &[i32], ys: &mut [i32]) -> i32 { let read = || xs[0]; let write = || changed(ys); shared(xs) + read() + write() }";
    let source = Program::parse(Source { name: "k.swath".into(), text: text.into() }, &mut |_, _| unreachable!());
    let request = Request::new("f", &Target::AVX2);
    let bytes = source.unwrap().to_bitcode(&[Wanted { request, presets: Vec::new() }]).unwrap();
    let program = Program::from_bitcode("k.swbc", &bytes).unwrap();
    program.lower(&request).unwrap();

    let mut archive = Stored::read(&bytes).unwrap().0.archive;
    forge(&mut archive);
    let forged = Program::from_bitcode("k.swbc", &archive.encode(&program).unwrap());
    let error = forged.and_then(|forged| forged.lower(&request)).unwrap_err();
    assert!(error.message().contains(words), "{error}");
}

/// The symbols whose code has this name.
fn symbols(archive: &Archive, name: &str) -> Vec<FuncId> {
    let is_named = |it: &[Definition]| matches!(&it[0].body, Body::Code(function) if &*function.name == name);
    (0..).map(FuncId).zip(&archive.symbols).filter(|(_, it)| is_named(it)).map(|(symbol, _)| symbol).collect()
}

fn each_entry(archive: &mut Archive, mut forge: impl FnMut(&mut FuncId, &mut Vec<HostType>, &mut HostType)) {
    for (_, entry) in &mut archive.exports[0].instances[0].entries {
        let Entry::Ready { symbol, parameters, result } = entry else { unreachable!() };
        forge(symbol, parameters, result);
    }
}

fn each_definition(archive: &mut Archive, forge: impl FnMut(&mut Definition)) {
    archive.symbols.iter_mut().flatten().for_each(forge);
}

#[test]
fn a_signature_must_be_that_of_the_code() {
    let words = "does not have the signature that it declares";
    check(words, |archive| each_entry(archive, |_, parameters, _| parameters[1] = parameters[0].clone()));
    check(words, |archive| each_entry(archive, |_, parameters, _| parameters[0] = HostType::Scalar(Scalar::Usize)));
    check(words, |archive| each_entry(archive, |_, _, result| *result = HostType::Tuple(Vec::new())));
    check("has wrong types", |archive| each_entry(archive, |_, parameters, _| parameters.truncate(1)));
    check("has wrong types", |archive| {
        each_entry(archive, |_, _, result| *result = HostType::Array(Box::new(result.clone()), u64::MAX));
    });
    check("has no definition", |archive| each_entry(archive, |symbol, _, _| *symbol = FuncId(99)));
}

#[test]
fn a_shared_slice_cannot_reach_what_writes() {
    check("lacks the signature of `shared`", |archive| {
        let changed = symbols(archive, "changed")[0];
        each_definition(archive, |it| it.substitutes.iter_mut().for_each(|substitute| substitute.symbol = changed));
    });
    check("does not take these captures", |archive| {
        let [read, write] = symbols(archive, "f::closure")[..] else { unreachable!() };
        each_definition(archive, |it| {
            if let Body::Code(function) = &mut it.body {
                function.rename_functions(|named| if named == read { write } else { named });
            }
        });
    });
}

#[test]
fn names_are_names() {
    let rename = |name: &'static str| {
        move |archive: &mut Archive| {
            each_definition(archive, |it| match &mut it.body {
                Body::Extern(external) if name.contains('"') => external.name = name.into(),
                Body::Intrinsic(intrinsic) => intrinsic.path = name.into(),
                _ => {}
            });
        }
    };
    check("cannot be an `extern fn`", rename("a\"); int b(\""));
    check("needs the intrinsic `x86::future`", rename("x86::future"));
    check("needs the intrinsic `signum`", rename("signum"));
    check("a wrong name", |archive| archive.exports[0].name = "*/".into());
}

#[test]
fn code_is_verified_for_each_width_that_it_serves() {
    check("invalid IR", |archive| each_definition(archive, |it| it.variants = Variants::MAX));
    check("has no code for the target avx2", |archive| archive.variants.truncate(1));
}
