//! Bitcode and source give identical machine code, for the filetests, the examples and the benchmarks.

use super::{parse_file, read, repository};
use std::fs;
use std::path::{Path, PathBuf};
use swath::{Function, Object, Target};

/// What generics and function-typed parameters are tried with.
const GENERICS: [&str; 3] = ["f32", "u8", "4"];
const FUNCTIONS: [&str; 3] = ["add:reassoc", "max", "exp:afn"];

#[test]
fn every_function_gives_the_same_object_file() {
    let mut paths = Vec::new();
    ["tests", "examples", "bench"].iter().for_each(|folder| find_sources(&repository().join(folder), &mut paths));
    paths.sort();
    let (mut random, mut compared) = (fastrand::Rng::with_seed(1), 0);
    let targets: Vec<Target> = Target::all().chain(["avx2,-bmi1,-fma".parse().unwrap()]).collect();
    for path in paths {
        let is_sampled = path.ends_with("bench/suite.swath") || path.ends_with("linking.swath") || random.u8(..8) == 0;
        let Some(source) = parse_file(&path).ok().filter(|_| is_sampled || crate::is_full_run()) else { continue };
        // Files of mistakes have functions that cannot be written.
        let instances = source.functions().filter_map(|function| {
            let mut bound = GENERICS.iter().map(|value| bind_all(&function, false, value));
            bound.find(|function| function.signature().is_ok())
        });
        let instances: Vec<Function> = instances.collect();
        let bitcode = read(&source.to_bitcode_with(&instances).unwrap_or_else(|error| panic!("{error}"))).unwrap();
        for function in instances {
            let stored = bitcode.function(function.name()).unwrap();
            let values = &FUNCTIONS[..if function.needs_binding() { FUNCTIONS.len() } else { 1 }];
            let sample = random.usize(..targets.len());
            let targets = if crate::is_full_run() { &targets[..] } else { &targets[sample..=sample] };
            for (&target, value) in targets.iter().flat_map(|target| std::iter::repeat(target).zip(values)) {
                let [wanted, found] = [&function, &stored].map(|it| object(&bind_all(it, true, value).target(target)));
                assert!(wanted == found, "`{}` of {} differs on {target}", function.name(), path.display());
                compared += usize::from(wanted.is_some());
            }
        }
    }
    eprintln!("{compared} kernels were compared");
    assert!(compared > 50);
}

fn find_sources(folder: &Path, found: &mut Vec<PathBuf>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && !path.ends_with("target") {
            find_sources(&path, found);
        } else if path.extension().is_some_and(|ending| ending == "swath") {
            found.push(path);
        }
    }
}

/// Binds all function-typed parameters, or else all generics, to `value`.
fn bind_all(function: &Function, functions: bool, value: &str) -> Function {
    let names = function.template_parameters().filter(|name| function.element_generic(name).is_ok() == functions);
    names.fold(function.clone(), |function, name| function.bind(name, value).unwrap())
}

/// The object file and its header.
fn object(function: &Function) -> Option<(Vec<u8>, String)> {
    let mut object = Object::new();
    object.add("kernel", function).ok()?;
    Some((object.to_bytes().unwrap(), object.header()))
}
