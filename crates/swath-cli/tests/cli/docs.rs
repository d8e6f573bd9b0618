//! The examples in the README and the manual are true.
//!
//! A `swath` block is a whole file that passes `swath test`. In a `console` block, each `$ swath` line prints what
//! follows it, where `...` stands for any text.

use crate::{Folder, execute, repository, swath_in};
use regex_lite::Regex;
use std::fs;

/// Each block of this language, with the name of its page.
fn blocks(language: &str) -> Vec<(String, String)> {
    let manual = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        manual.chain([repository().join("README.md")]).filter(|path| path.extension().is_some_and(|e| e == "md"));
    let fence = Regex::new(&format!("(?ms)^```{language}\n(.*?)^```")).unwrap();
    let mut found = Vec::new();
    for page in pages.filter(|page| page.exists()) {
        let text = fs::read_to_string(&page).unwrap();
        found.extend(fence.captures_iter(&text).map(|block| (page.display().to_string(), block[1].to_owned())));
    }
    assert!(!found.is_empty());
    found
}

#[test]
fn kernels_pass_their_tests() {
    for (page, source) in blocks("swath") {
        let ran = Folder::new(&source).swath("test k.swath");
        assert_eq!(ran.status, Some(0), "{page}\n{source}\n{}", ran.err);
    }
}

#[test]
fn commands_print_what_is_shown() {
    // What the commands write goes here, and what they read is found through links.
    let folder = Folder::new("");
    for name in ["bench", "examples", "tests"] {
        std::os::unix::fs::symlink(repository().join(name), folder.path().join(name)).unwrap();
    }
    let word = Regex::new(r#"(?:[^\s'"]|'[^']*'|"[^"]*")+"#).unwrap();
    for (page, block) in blocks("console") {
        for example in format!("\n{}", block.replace("\\\n", " ")).split("\n$ ").skip(1) {
            let (line, shown) = example.split_once('\n').unwrap_or((example, ""));
            let Some(arguments) = line.strip_prefix("swath ") else { continue };
            let arguments = word.find_iter(arguments).map(|word| word.as_str().replace(['\'', '"'], ""));
            let ran = execute(swath_in(folder.path()).args(arguments)).unwrap();
            let parts: Vec<String> = shown.split("...").map(|part| regex_lite::escape(part.trim())).collect();
            let (pattern, printed) = (Regex::new(&format!("(?s)^{}$", parts.join(".*"))).unwrap(), ran.out + &ran.err);
            assert!(pattern.is_match(printed.trim()), "{page}: `{line}` printed\n{printed}");
        }
    }
}
