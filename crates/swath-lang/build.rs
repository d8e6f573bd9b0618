//! Lists the files of `library/`, so that adding one takes no Rust.

use std::{env, fmt::Write, fs, io, path::Path};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=library");
    let mut names = Vec::new();
    collect(Path::new("library"), "", &mut names)?;
    names.sort();
    let mut table = format!("static TEXTS: [(&str, &str); {}] = [\n", names.len());
    for name in names {
        writeln!(table, "({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/library/{name}.swath\"))),")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("library.rs"), table + "];\n")?)
}

fn collect(folder: &Path, prefix: &str, names: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        match name.strip_suffix(".swath") {
            Some(stem) => names.push(stem.to_owned()),
            None if entry.path().is_dir() => collect(&entry.path(), &format!("{name}/"), names)?,
            None => {}
        }
    }
    Ok(())
}
