//! One function for each subcommand.

mod bench;
mod bitcode;
mod build;
mod completions;
mod inspect;
mod j;
mod run;
mod test;

pub use bench::{bench, microseconds_by_pass};
pub use build::build;
pub use completions::completions;
pub use inspect::{check, diagnostic_json, show, targets};
pub use j::j;
pub use run::run;
pub use test::test;
