//! Source files on disk.

use crate::failure::{Result, show_diagnostics};
use std::io::{self, Read};
use std::{fs::File, path::Path};
use swath::{Module, Options};

/// Past the compiler's limit on source, which reports it. Reading no further keeps a huge file from filling memory.
const MOST_BYTES: u64 = 17 << 20;

/// The name and text of a main file, then of each module that it has loaded.
pub struct Files(pub Vec<(String, String)>);

impl Files {
    pub fn read(path: &Path) -> Result<Files> {
        let text = read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        Ok(Files(vec![(path.display().to_string(), text)]))
    }

    /// Reads each module's file only the first time.
    pub fn parse(&mut self) -> swath::Result<Module> {
        let mut loaded = Vec::new();
        let (name, text) = &self.0[0];
        let module = Module::parse_with(name, text, |path| {
            if let Some((_, text)) = self.0.iter().find(|(name, _)| Path::new(name) == path) {
                return Ok(text.clone());
            }
            read(path).inspect(|text| loaded.push((path.display().to_string(), text.clone())))
        });
        self.0.append(&mut loaded);
        module
    }

    /// Parses, refuses a type error anywhere in the files, and shows the warnings.
    pub fn check(&mut self, options: &Options) -> Result<Module> {
        let module = self.parse()?;
        show_diagnostics(&module.check_types(options)?);
        Ok(module)
    }
}

fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MOST_BYTES).read_to_end(&mut bytes)? as u64 == MOST_BYTES {
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        io::Error::other(format!("line {} is not UTF-8 text", valid.split(|&byte| byte == b'\n').count()))
    })
}
