//! One function for each subcommand.

mod bench;
mod build;
mod inspect;
mod run;
mod test;

pub use bench::bench;
pub use build::build;
pub use inspect::{check, show, targets};
pub use run::run;
pub use test::test;
