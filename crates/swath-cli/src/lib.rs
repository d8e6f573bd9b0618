//! The `swath` command. It uses only the public `swath` crate.
//!
//! This library exists so that Swath's own tests can share the command's harness. It promises no compatibility.

mod call;
mod commands;
pub mod data;
mod explore;
mod failure;
pub mod harness;
mod output;
mod shaped;
mod source;
mod usage;
mod values;

use clap::Parser;
use std::process::ExitCode;
use usage::{Command, Usage};

pub use failure::Failure;

/// Does what the process's arguments say.
pub fn main() -> ExitCode {
    let usage = Usage::parse();
    let mut out = output::Output::new(usage.json);
    if let Some(warning) = swath::Target::native_warning()
        && matches!(
            usage.command,
            Command::Run(_)
                | Command::Bench(_)
                | Command::Test(_)
                | Command::Targets
                | Command::J(_)
                | Command::Explore(_)
        )
    {
        eprintln!("warning: {warning}");
    }
    let outcome = match &usage.command {
        Command::Run(run) => commands::run(run, &mut out),
        Command::Bench(bench) => commands::bench(bench, &mut out),
        Command::Check(check) => commands::check(check, &mut out),
        Command::Explain(call) => commands::show(call, swath::Function::explain, &mut out),
        Command::Ir { call, after: None } => commands::show(call, swath::Function::ir, &mut out),
        Command::Ir { call, after: Some(pass) } => commands::show(call, |function| function.ir_after(pass), &mut out),
        Command::Asm(call) => commands::show(call, swath::Function::assembly, &mut out),
        Command::Build(build) => commands::build(build, &mut out),
        Command::Test(test) => commands::test(test, &mut out),
        Command::Targets => commands::targets(&mut out),
        Command::J(j) => commands::j(j, &mut out),
        Command::Explore(explore) => explore::explore(explore, &mut out),
        Command::Completions { shell } => commands::completions(*shell, &mut out),
    };
    let written = out.finish();
    outcome.and(written).map_or_else(|failure| failure.report(), |()| ExitCode::SUCCESS)
}
