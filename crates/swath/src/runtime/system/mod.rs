//! What the runtime needs from an operating system. Each file here has the same items for one system.
//!
//! Pages of code go through these states, and are never writable and executable at once:
//!
//! ```text
//!          reserve         open          publish           discard           release
//! nothing ────────> free ───────> blank ─────────> code ───────────> free ───────────> nothing
//!                                   └──────────── close ────────────┘
//! ```
//!
//! | item | what it does |
//! | --- | --- |
//! | `page_bytes` | the unit of all these functions |
//! | `reserve`, `release` | take and give back addresses. Free pages hold no memory |
//! | `open`, `close` | prepare pages for `publish`, or undo that |
//! | `publish` | copies code to blank pages, after which any thread may run it |
//! | `discard` | frees the memory |
//! | `forget_code` | makes every core drop what it has fetched from discarded pages. Until then they must get no new code |
//! | `FunctionTable` | tells the system how to unwind code, for as long as it lives |
//! | `stack_bounds` | the lowest address and the size of this thread's stack, or zeros. Its lowest `STACK_GUARD_BYTES` cannot be used |
//! | `stay_loaded` | keeps the library that holds Swath from being unloaded under its threads |
//!
//! The functions that take pages are unsafe: the caller must own those, in the state that the arrow starts from, and no
//! thread may be running them.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(all(windows, target_arch = "x86_64"), path = "windows.rs")]
mod other;
#[cfg(any(target_os = "linux", target_os = "macos"))]
mod unix;

pub use other::*;
