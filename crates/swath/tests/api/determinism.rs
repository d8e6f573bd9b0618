//! The same input gives the same bytes, whatever was compiled before and wherever.

use crate::is_full_run;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;
use swath::{Function, Module, Object, Target};

/// Every function of the benchmark suite, for every target.
fn suite() -> Vec<Function> {
    let module = Module::parse(include_str!("../../../../bench/suite.swath")).unwrap();
    let functions = module.functions().filter(|function| !function.needs_binding());
    functions.flat_map(|function| Target::all().map(move |target| function.clone().target(target))).collect()
}

fn bytes(function: &Function) -> Vec<u8> {
    let mut object = Object::new();
    object.add("f", function).unwrap();
    object.to_bytes().unwrap()
}

/// Compiles the suite in an order that `seed` picks, and gives the code in the suite's own order.
fn shuffled(seed: u64) -> Vec<Vec<u8>> {
    let mut functions: Vec<_> = suite().into_iter().enumerate().collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut functions);
    let mut code: Vec<_> = functions.iter().map(|(index, function)| (index, bytes(function))).collect();
    code.sort();
    code.into_iter().map(|(_, bytes)| bytes).collect()
}

fn digest(seed: u64) -> String {
    let mut hasher = DefaultHasher::new();
    shuffled(seed).hash(&mut hasher);
    format!("digest {:016x}", hasher.finish())
}

#[test]
fn the_suite_compiles_to_the_same_bytes_in_any_order_thread_and_process() {
    const SEED: &str = "SWATH_TEST_CHILD_SEED";
    if let Ok(seed) = std::env::var(SEED) {
        return println!("{}", digest(seed.parse().unwrap()));
    }
    let (threads, rounds, processes) = if is_full_run() { (4, 25, 8) } else { (2, 2, 1) };
    let first = shuffled(0);
    std::thread::scope(|scope| {
        for thread in 0..threads {
            let first = &first;
            scope.spawn(move || (1..=rounds).for_each(|round| assert!(shuffled(thread * rounds + round) == *first)));
        }
    });
    let (wanted, name) = (digest(0), std::thread::current().name().unwrap().to_owned());
    // `tools/cross` names the emulator that runs this test.
    let (runner, program) = (std::env::var("SWATH_RUNNER").unwrap_or_default(), std::env::current_exe().unwrap());
    let line: Vec<&str> = runner.split_whitespace().chain(program.to_str()).collect();
    for seed in 1000..1000 + processes {
        let mut child = Command::new(line[0]);
        child.args(&line[1..]);
        let output = child.args([&name, "--exact", "--nocapture"]).env(SEED, seed.to_string()).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains(&wanted), "{output:?}");
    }
}
