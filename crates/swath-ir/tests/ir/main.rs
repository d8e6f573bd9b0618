//! The IR on its own: its text form, its verifier, its meanings and its folding rules.

mod folding;
mod meanings;
mod text;
mod verifier;
