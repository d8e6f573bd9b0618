//! The standard library: the Swath files of `library/`, each parsed when it is first needed, once in a process.

use crate::diagnostic::Result;
use crate::source::{File, MAX_SOURCE_BYTES, Source};
use crate::unit::{Def, Unit};
use std::sync::{Arc, OnceLock};

// `TEXTS`: each file's path without its ending, and its text, sorted. `MATH_DIGEST`: a hash of the files in `math`.
include!(concat!(env!("OUT_DIR"), "/library.rs"));

/// Library offsets lie above those of every program, even one of many empty files.
const FIRST_OFFSET: u32 = 4 * MAX_SOURCE_BYTES as u32;

static UNITS: [OnceLock<(Arc<File>, Result<Unit>)>; TEXTS.len()] = [const { OnceLock::new() }; TEXTS.len()];

/// The file at `path`, such as `x86` or `math/exp`, if there is one.
pub(crate) fn unit(path: &str) -> Result<Option<&'static Unit>> {
    let Ok(index) = TEXTS.binary_search_by_key(&path, |&(name, _)| name) else { return Ok(None) };
    let (_, parsed) = UNITS[index].get_or_init(|| {
        let start = FIRST_OFFSET + TEXTS[..index].iter().map(|(_, text)| text.len() as u32 + 1).sum::<u32>();
        let source = Source { name: format!("library/{path}.swath"), text: TEXTS[index].1.to_owned() };
        let file = Arc::new(File::new(source, start));
        let name = path.rsplit('/').next().unwrap_or(path);
        let prefix = if path == "prelude" { String::new() } else { format!("{name}::") };
        (file.clone(), Unit::parse(file, prefix, true))
    });
    parsed.as_ref().map(Some).map_err(Clone::clone)
}

/// The item `name` of the file at `path`.
pub(crate) fn item(path: &str, name: &str) -> Result<Option<Def<'static>>> {
    Ok(unit(path)?.and_then(|unit| unit.named(name).next()))
}

/// The file that `mod name;` means in the library file `beside`.
pub(crate) fn sibling(beside: &Unit, name: &str) -> Result<Option<&'static Unit>> {
    let path = beside.file.source.name.trim_start_matches("library/");
    unit(&format!("{}{name}", &path[..path.rfind('/').map_or(0, |slash| slash + 1)]))
}

/// The files that have been needed so far.
pub(crate) fn files() -> impl Iterator<Item = Arc<File>> {
    UNITS.iter().filter_map(OnceLock::get).map(|(file, _)| file.clone())
}

#[cfg(test)]
mod tests {
    use crate::Diagnostic;

    #[test]
    fn every_file_parses() {
        for (path, _) in super::TEXTS {
            let unit = super::unit(path).map_err(|mistake| Diagnostic::new(mistake, super::files()));
            assert!(unit.unwrap().is_some());
        }
    }
}
