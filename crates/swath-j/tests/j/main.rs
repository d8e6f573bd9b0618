//! The J runtime, through its public API.

mod cases;
mod fusion;
mod limits;
mod random;

use swath::Target;
use swath_j::{Compile, Interpreter};

/// For `SWATH_TARGET`, or else this machine.
fn interpreter(compile: Compile) -> Interpreter {
    let target = std::env::var("SWATH_TARGET").map_or(Target::native(), |name| name.parse().unwrap());
    Interpreter::with(compile, target)
}

fn is_full_run() -> bool {
    std::env::var_os("SWATH_FULL").is_some()
}

/// What a script displays, or the name of its error.
fn outcome(j: &mut Interpreter, script: &str) -> Result<String, &'static str> {
    j.run_script(script).map_err(|error| error.kind().name())
}
