//! A differential fuzzer: random kernels must give the same result in the interpreter, which runs them unoptimized,
//! and as machine code for each target, with their arguments passed and bound. Those that are valid Rust must also give
//! rustc's result.

mod campaign;
mod case;
mod census;
mod check;
mod generate;
mod report;
mod rustc;
mod shrink;
mod sketch;
mod system;
mod values;

use std::process::ExitCode;

fn main() -> ExitCode {
    match campaign::run(&clap::Parser::parse()) {
        Ok(0) => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
