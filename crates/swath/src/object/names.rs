//! Names that mean nothing else to a C or C++ compiler.

use swath_target::System;

/// The keywords of C and C++, and the lower-case macros that compilers and standard headers define.
const RESERVED: &str = "alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char class \
    co_await co_return co_yield compl complex concept const const_cast consteval constexpr constinit continue decltype \
    default delete do double dynamic_cast else enum errno explicit export extern false float for friend goto i386 if \
    imaginary inline int linux long main mutable namespace new noexcept noreturn not not_eq nullptr offsetof operator or \
    or_eq private protected public register reinterpret_cast requires restrict return short signed sizeof static \
    static_assert static_cast std stderr stdin stdout struct switch template this thread_local throw true try typedef \
    typeid typename typeof typeof_unqual union unix unreachable unsigned using virtual void volatile while xor xor_eq";

/// The lower-case macros of `windows.h`.
const RESERVED_ON_WINDOWS: &str = "cdecl far hyper interface near pascal small";

/// Whether `name` can mean nothing else to a C or C++ compiler.
fn is_usable(name: &str, system: System) -> bool {
    let may_be_macro = name.contains(|c: char| c.is_ascii_uppercase()) && !name.contains(char::is_lowercase);
    let is_standard_type = ["int", "uint", "size", "ptrdiff", "wchar", "char", "max_align", "nullptr"]
        .iter()
        .any(|start| name.starts_with(start) && name.ends_with("_t"));
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !(may_be_macro || is_implementations(name) || is_standard_type)
        && !RESERVED.split_whitespace().any(|reserved| reserved == name)
        && !(system == System::Windows && RESERVED_ON_WINDOWS.split(' ').any(|reserved| reserved == name))
}

/// Whether C reserves `name` for compilers and their libraries.
pub(super) fn is_implementations(name: &str) -> bool {
    name.strip_prefix('_').is_some_and(|rest| rest.starts_with(|c: char| c == '_' || c.is_ascii_uppercase()))
}

/// The names that are taken in one scope.
pub(super) struct Names {
    pub system: System,
    taken: Vec<String>,
}

impl Names {
    /// Symbols that C accepts as they are go first, so that none of them is displaced by a changed one.
    pub fn of_file<'a>(system: System, symbols: impl Iterator<Item = &'a String>) -> Names {
        Names { system, taken: symbols.filter(|symbol| is_usable(symbol, system)).cloned().collect() }
    }

    /// For the parameters of a function or the fields of a struct, none of which may hide one of `used`.
    pub fn scope(&self, used: &[&str]) -> Names {
        Names { system: self.system, taken: used.iter().map(|&name| name.to_owned()).collect() }
    }

    /// The name in C of one of the symbols that `of_file` was given.
    pub fn of_symbol(&mut self, symbol: &str) -> String {
        if is_usable(symbol, self.system) { symbol.to_owned() } else { self.fresh(symbol) }
    }

    /// `wanted`, changed as little as C and the names before it allow.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let mut name = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !is_usable(&format!("{name}_"), self.system) {
            name = format!("{}{}", if name.starts_with('_') { "x" } else { "" }, name.to_lowercase());
        }
        while !is_usable(&name, self.system) || self.taken.contains(&name) {
            name += if name == "_" { "x" } else { "_" };
        }
        self.taken.push(name.clone());
        name
    }
}
