//! Copies the explorer's examples to where `include_str!` finds them.
//!
//! In the repository they are links into `examples/`, and Git for Windows checks a link out as a file that holds its path.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    let (folder, out) = (Path::new("src/explore/examples"), env::var_os("OUT_DIR").expect("Cargo sets it"));
    println!("cargo::rerun-if-changed={}", folder.display());
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let content = fs::read_to_string(entry.path())?;
        let file = if content.starts_with("../") { folder.join(content) } else { entry.path() };
        println!("cargo::rerun-if-changed={}", file.display());
        fs::copy(file, Path::new(&out).join(entry.file_name()))?;
    }
    Ok(())
}
