//! `swath completions`.

use crate::{failure::Result, output::Output, usage::Usage};
use clap::{Arg, CommandFactory, builder::PossibleValuesParser};
use swath::{Options, Target};

pub fn completions(shell: clap_complete::Shell, out: &mut Output) -> Result<()> {
    let mut command = Usage::command().mut_subcommands(|subcommand| subcommand.mut_args(with_suggestions));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "swath", &mut script);
    out.text(String::from_utf8_lossy(&script));
    Ok(())
}

/// The command takes more than these, such as `avx2,-bmi1`, so only the completions are told of them.
fn with_suggestions(argument: Arg) -> Arg {
    let names: Vec<String> = match argument.get_long() {
        Some("target") => {
            Target::all().map(|t| t.to_string()).chain(["native", "interp", "opencl"].map(String::from)).collect()
        }
        Some("after") => ["input"].into_iter().chain(Options::passes()).map(str::to_owned).collect(),
        Some("skip-pass") => Options::optional_passes().map(str::to_owned).collect(),
        _ => return argument,
    };
    argument.value_parser(PossibleValuesParser::new(names))
}
