//! Names for profilers: the file `/tmp/perf-PID.map`, in which `perf` looks up code that no library holds.

use crate::binding::Kind;
use crate::{Error, Function, Result};
use std::fmt::Write as _;
use std::io::{self, Write as _};
use swath_codegen::Symbol;

/// Names the entry of `function`, which is loaded at `start`, and the functions that were not inlined into it.
#[cold]
pub fn announce(function: &Function, start: usize, symbols: &[Symbol]) -> Result<()> {
    let mut lines = String::new();
    for (Symbol { range, .. }, name) in symbols.iter().zip(names(function, symbols)) {
        let _ = writeln!(lines, "{:x} {:x} {name}", start + range.start as usize, range.len());
    }
    let path = format!("/tmp/perf-{}.map", std::process::id());
    append(&path, &lines).map_err(|error| Error::unavailable(format!("cannot write {path}: {error}")))
}

/// One for each of `symbols`, which are the functions in the code of `function`.
pub fn names(function: &Function, symbols: &[Symbol]) -> Vec<String> {
    let kernel = kernel_name(function);
    let callees = symbols[1..].iter().map(|symbol| format!("{kernel}/{}", symbol.name));
    [kernel.clone()].into_iter().chain(callees).map(|name| printable(&name)).collect()
}

pub fn printable(name: &str) -> String {
    name.replace(char::is_control, "?")
}

/// Such as `swath:fold[T=f32,op=max]`. The bindings tell the kernels of one template apart.
fn kernel_name(function: &Function) -> String {
    let bindings = function.bindings.iter().map(|(name, binding)| match &binding.0 {
        Kind::Name(text) => format!("{name}={text}"),
        Kind::Scalar(number) => format!("{name}={}", number.0),
        Kind::Slice(element, table) => format!("{name}=[{element};{}]", table.count()),
        Kind::Array(array) => format!("{name}=[{};{}]", array.item, array.shape.iter().product::<usize>()),
    });
    match bindings.collect::<Vec<_>>().join(",") {
        none if none.is_empty() => format!("swath:{}", function.name()),
        bindings => format!("swath:{}[{bindings}]", function.name()),
    }
}

/// One appending write, because other threads and other compilers in the process share the file.
fn append(path: &str, lines: &str) -> io::Result<()> {
    let mut options = std::fs::OpenOptions::new();
    options.append(true).create(true);
    // Anyone can put a link or a pipe into /tmp under that name.
    #[cfg(unix)]
    {
        use std::os::unix::fs::OpenOptionsExt;
        options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    }
    options.open(path)?.write_all(lines.as_bytes())
}
