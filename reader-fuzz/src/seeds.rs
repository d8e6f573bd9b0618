//! The first inputs, made from the repository's tests and examples.

use std::path::{Path, PathBuf};
use std::{env, fs};
use swath::{Function, Module};

/// Small inputs run sooner, and a mutation of one is likelier to matter.
const LONGEST_SOURCE: usize = 700;

/// Fills the folder that `SWATH_FUZZ_CORPUS` names, if that is empty.
pub fn plant<S: AsRef<[u8]>>(seeds: impl FnOnce() -> Vec<S>) {
    let Some(corpus) = env::var_os("SWATH_FUZZ_CORPUS").map(PathBuf::from) else { return };
    if fs::read_dir(&corpus).expect("the corpus is a folder").next().is_none() {
        for (index, seed) in seeds().iter().enumerate() {
            fs::write(corpus.join(format!("seed-{index}")), seed).expect("the corpus can be written");
        }
    }
}

/// A file of the repository.
pub fn read(path: impl AsRef<Path>) -> Vec<u8> {
    fs::read(repository().join(path)).expect("the file is in the repository")
}

/// The text under `key` in each line of a file of JSON lines.
pub fn field(path: &str, key: &str) -> Vec<String> {
    let (bytes, mut texts) = (read(path), Vec::new());
    for line in serde_json::Deserializer::from_slice(&bytes).into_iter::<serde_json::Value>() {
        texts.extend(line.expect("the file is JSON")[key].as_str().map(str::to_owned));
    }
    texts
}

/// Each paragraph of each `.swath` file, with those that define what it names.
pub fn sources() -> Vec<String> {
    let (mut folders, mut sources) = (vec![repository().join("tests"), repository().join("examples")], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).expect("it is a folder").flatten().map(|entry| entry.path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|ending| ending == "swath") {
                let text = without_remarks(&String::from_utf8_lossy(&read(path)));
                let paragraphs: Vec<&str> = text.split("\n\n").collect();
                sources.extend((0..paragraphs.len()).filter_map(|first| with_definitions(&paragraphs, first)));
            }
        }
    }
    sources.sort();
    sources.dedup();
    sources
}

/// A function of each source that has one with parameters, and so with something left to compile.
pub fn functions() -> impl Iterator<Item = Function> {
    sources().into_iter().filter_map(|source| {
        let function = Module::parse(&source).ok()?.functions().find(|it| it.parameters().next().is_some())?;
        Some(crate::kernels::bound(function, &mut crate::choices(source.as_bytes())))
    })
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn without_remarks(text: &str) -> String {
    let is_remark = |line: &&str| ["//", "#[expect"].iter().any(|start| line.trim_start().starts_with(start));
    text.lines()
        .filter(|line| !is_remark(line))
        .flat_map(|line| [line.split(" //").next().unwrap_or(line), "\n"])
        .collect()
}

fn with_definitions(paragraphs: &[&str], first: usize) -> Option<String> {
    let (mut text, mut others) = (paragraphs[first].to_owned(), paragraphs.to_vec());
    others.remove(first);
    while text.len() <= LONGEST_SOURCE {
        let is_needed = |other: &&str| defined(other).any(|name| words(&text).any(|word| word == name));
        let Some(at) = others.iter().position(is_needed) else { return Some(text) };
        text = format!("{text}\n{}", others.remove(at));
    }
    None
}

fn defined(paragraph: &str) -> impl Iterator<Item = &str> {
    let pairs = words(paragraph).zip(words(paragraph).skip(1));
    pairs
        .filter(|(keyword, name)| matches!(*keyword, "fn" | "struct" | "const" | "type") && name.len() > 1)
        .map(|pair| pair.1)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}
