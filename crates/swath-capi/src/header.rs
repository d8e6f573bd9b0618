//! Keeps `include/swath.h` current. `SWATH_BLESS=1 cargo test -p swath-capi` rewrites it.

use cbindgen::{Builder, Config, Language, Style};
use std::{fs, path::Path};

const OPENING: &str = "\
/* Swath, an embeddable JIT compiler for portable SIMD. This file is generated from the source of swath-capi.
 *
 * - A function that can fail returns a swath_error, or NULL for success. What it makes goes to `out`, which is NULL
 *   after a failure.
 * - The caller frees every handle, error and `out` text, in any order. Freeing NULL does nothing.
 * - Every pointer is valid or NULL, and a NULL where something is needed is an error. Text is UTF-8.
 * - Threads may share a handle while none of them frees it, or changes it through a pointer that is not const.
 */";

/// In the order of use.
const FILES: [&str; 8] = ["error", "module", "host", "function", "kernel", "call", "canceller", "process"];

#[test]
fn the_committed_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (path, generated) = (root.join("include/swath.h"), generate(root));
    if std::env::var_os("SWATH_BLESS").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == generated, "swath.h is out of date; run this with SWATH_BLESS=1");
}

fn generate(root: &Path) -> String {
    let mut config = Config::default();
    (config.language, config.style, config.cpp_compat) = (Language::C, Style::Both, true);
    (config.header, config.include_guard) = (Some(OPENING.into()), Some("SWATH_H".into()));
    (config.no_includes, config.sys_includes) = (true, ["stdbool.h", "stddef.h", "stdint.h"].map(Into::into).into());
    (config.usize_is_size_t, config.line_length) = (true, 120);
    config.documentation_style = cbindgen::DocumentationStyle::C99;
    config.after_includes =
        Some(format!("\n#define SWATH_VERSION \"{}\"\n\n{}", env!("CARGO_PKG_VERSION"), trap_codes()));
    let add = |builder: Builder, file: &&str| builder.with_src(root.join(format!("src/{file}.rs")));
    let mut text = Vec::new();
    FILES.iter().fold(Builder::new().with_config(config), add).generate().unwrap().write(&mut text);
    String::from_utf8(text).unwrap()
}

/// The paragraph that the headers of object files have, so that a program can include both kinds.
fn trap_codes() -> String {
    swath::Object::new().header().split("\n\n").find(|part| part.contains("SWATH_TRAP_KIND")).unwrap().to_owned()
}
