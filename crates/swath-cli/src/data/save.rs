//! Writing files, so that a failure leaves the old ones as they were.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fs, path};

use super::{Array, Format, npy, with_elements};

/// As on Linux.
const MOST_LINKS: usize = 40;

/// What can be saved.
pub trait Contents {
    fn to_npy(&self) -> Result<Vec<u8>, String>;
    fn to_csv(&self) -> Result<String, String>;
}

impl Contents for Array {
    fn to_npy(&self) -> Result<Vec<u8>, String> {
        let bytes = with_elements!(self, elements => bytemuck::cast_slice(elements));
        Ok(npy::write(&npy::descr_of(self.element())?, &[self.len()], bytes))
    }

    fn to_csv(&self) -> Result<String, String> {
        Ok((0..self.len()).map(|index| self.text(index) + "\n").collect())
    }
}

pub fn is_csv(path: &Path) -> bool {
    Format::of(path) == Some(Format::Csv)
}

/// Writes each array in the format that the ending of its path names, as [`write_atomically`] does.
pub fn save<T: Contents>(arrays: &[(&Path, &T)]) -> Result<(), String> {
    let encode = |&(path, array): &(&Path, &T)| {
        let bytes =
            if format_for(path)? == Format::Npy { array.to_npy() } else { array.to_csv().map(String::into_bytes) };
        bytes.map_err(|cause| format!("cannot save as {}: {cause}", path.display()))
    };
    let contents = arrays.iter().map(encode).collect::<Result<Vec<Vec<u8>>, String>>()?;
    write_atomically(&arrays.iter().zip(&contents).map(|(&(path, _), bytes)| (path, &bytes[..])).collect::<Vec<_>>())
}

/// Refuses what [`save`] would, so that the mistake shows before any work is done.
pub fn check_save_paths(paths: &[&Path]) -> Result<(), String> {
    paths.iter().try_for_each(|path| format_for(path).map(drop))?;
    destinations(paths).map(drop)
}

/// Replaces each file in one step, and none until all have been written.
pub fn write_atomically(files: &[(&Path, &[u8])]) -> Result<(), String> {
    let destinations = destinations(&files.iter().map(|&(path, _)| path).collect::<Vec<_>>())?;
    let mut staged = Vec::new();
    for (&(path, bytes), destination) in files.iter().zip(&destinations) {
        let file = stage(destination, bytes).map_err(|error| cannot_write(path, error))?;
        staged.extend(file.map(|file| (file, path, destination)));
    }
    for (file, path, destination) in staged {
        file.persist(destination).map_err(|error| cannot_write(path, error.error))?;
    }
    Ok(())
}

fn format_for(path: &Path) -> Result<Format, String> {
    Format::of(path).ok_or_else(|| format!("cannot save as {}: the name must end in .npy or .csv", path.display()))
}

/// The files that `paths` lead to, which must all differ.
fn destinations(paths: &[&Path]) -> Result<Vec<PathBuf>, String> {
    let mut found: Vec<PathBuf> = Vec::new();
    for path in paths {
        let destination = destination(path).map_err(|error| cannot_write(path, error))?;
        if let Some(other) = found.iter().position(|other| *other == destination) {
            let (first, second) = (paths[other].display(), path.display());
            return Err(format!("two outputs would be saved to one file: {first} and {second}"));
        }
        found.push(destination);
    }
    Ok(found)
}

/// The one name of a file that may be written, and need not exist yet. Renaming onto a link would replace the link.
fn destination(path: &Path) -> io::Result<PathBuf> {
    match fs::metadata(path) {
        // Renaming asks only for the folder's permission, so ask for the file's. Opening alone would let root through.
        Ok(old) if old.permissions().readonly() => Err(io::Error::other("the file is read-only")),
        Ok(old) if old.is_file() => fs::File::options().write(true).open(path).and_then(|_| fs::canonicalize(path)),
        Ok(_) => Ok(path.to_owned()),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        Err(error) => {
            let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
            let end = std::iter::successors(Some(path::absolute(path)?), follow).take(MOST_LINKS).last();
            let (folder, name) = end.as_ref().and_then(|end| end.parent().zip(end.file_name())).ok_or(error)?;
            Ok(fs::canonicalize(folder)?.join(name))
        }
    }
}

/// Writes a temporary file beside `destination`, or else straight to it if it is a device or a pipe.
fn stage(destination: &Path, bytes: &[u8]) -> io::Result<Option<tempfile::NamedTempFile>> {
    let old = fs::metadata(destination).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(destination, bytes).map(|()| None);
    }
    let folder = destination.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().make_in(folder, |name| fs::File::create_new(name))?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    Ok(Some(file))
}

fn cannot_write(path: &Path, error: io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}
