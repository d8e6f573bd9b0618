//! The verbs that are not scalar. Each is given cells of its rank, unless it says otherwise.

pub mod arrange;
pub mod base;
pub mod primes;
pub mod random;
pub mod rows;
pub mod search;
pub mod select;
pub mod sort;
pub mod totals;
