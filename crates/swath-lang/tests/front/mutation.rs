//! Damaged programs get a diagnostic or valid IR, and never a panic.

use crate::{lower_request, parse, with_deep_stack};
use std::{fs, path::Path};
use swath_lang::Request;
use swath_target::Target;

const SPARE: [&str; 24] = [
    "return", "break", "continue", "loop {}", "_", "..", "&mut ", "&", "*", "()", "[]", "splat(1)", "|x| x", "max",
    "0", "64", "1.5", "true", "mut ", "panic!()", "é", "::<_>", "Self", "'a",
];

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }
}

/// The filetests, but for those of constants: a damaged loop there would take all its fuel.
fn corpus() -> Vec<String> {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests");
    let folders = ["language", "errors", "substitutes"].map(|folder| fs::read_dir(tests.join(folder)).unwrap());
    let mut paths: Vec<_> = folders.into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| {
        path.is_file() && !path.ends_with("constants.swath") && !path.ends_with("errors/generics.swath")
    });
    paths.sort();
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Words and single marks.
fn pieces(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while let Some(first) = text.chars().next() {
        let length = if is_word(first) { text.find(|c| !is_word(c)).unwrap_or(text.len()) } else { first.len_utf8() };
        pieces.push(&text[..length]);
        text = &text[length..];
    }
    pieces
}

fn mutate(text: &str, random: &mut Random) -> String {
    let mut pieces = pieces(text);
    let words: Vec<usize> = (0..pieces.len()).filter(|&index| pieces[index].starts_with(is_word)).collect();
    let word = random.below(words.len());
    let (at, near) = (words[word], words[(word + words.len() + random.below(21) - 10) % words.len()]);
    // Most changes keep the syntax, so that they reach the checker.
    match random.below(10) {
        0 => pieces.truncate(at),
        1 => _ = pieces.remove((at + 1) % pieces.len()),
        2 => pieces.insert(at, SPARE[random.below(SPARE.len())]),
        3..6 => pieces[at] = SPARE[random.below(SPARE.len())],
        6 => pieces[at] = pieces[words[random.below(words.len())]],
        _ => pieces[at] = pieces[near],
    }
    pieces.concat()
}

/// Returns whether it parsed.
fn exercise(text: &str) -> bool {
    let Ok(program) = parse(text).inspect_err(|error| assert!(error.to_string().starts_with("error"))) else {
        return false;
    };
    let errors = program.check(&Target::AVX2);
    for diagnostic in errors.iter().chain(&program.warnings()) {
        assert!(diagnostic.location().is_some() && !diagnostic.to_string().is_empty(), "{diagnostic}");
    }
    for function in program.functions().iter().filter(|function| errors.is_empty() && !function.tests.is_empty()) {
        let _ = lower_request(&program, &Request::new(&function.name, &Target::AVX2));
    }
    true
}

#[test]
fn mutants_never_panic() {
    let count = if std::env::var_os("SWATH_FULL").is_some() { 20_000 } else { 800 };
    with_deep_stack(|| {
        let (corpus, mut random, mut parsed) = (corpus(), Random(1), 0);
        for _ in 0..count {
            let mutant = mutate(&corpus[random.below(corpus.len())], &mut random);
            let outcome = std::panic::catch_unwind(|| exercise(&mutant));
            parsed += usize::from(outcome.unwrap_or_else(|_| panic!("the source was:\n{mutant}")));
        }
        assert!(parsed > count / 4, "only {parsed} mutants reached the checker");
    });
}

/// Cuts and splices that take no notice of tokens, for the lexer and the parser.
#[test]
fn garbled_text_never_panics() {
    const MARKS: &str = "\"'\\/*#[](){}<>.,;:=!&|_-+0b9xe\0\r\n\u{feff}é\u{2028}😀";
    let count = if std::env::var_os("SWATH_FULL").is_some() { 300_000 } else { 3_000 };
    with_deep_stack(|| {
        let (corpus, marks, mut random) = (corpus(), MARKS.chars().collect::<Vec<char>>(), Random(2));
        for _ in 0..count {
            let text = &corpus[random.below(corpus.len())];
            let items: Vec<&str> = text.split("\n\n").collect();
            let mut chars: Vec<char> = items[random.below(items.len())].chars().collect();
            for _ in 0..=random.below(4) {
                let at = random.below(chars.len() + 1);
                let end = chars.len().min(at + random.below(3));
                let times = [0, 1, 1, 1, 2, 300][random.below(6)];
                chars.splice(at..end, std::iter::repeat_n(marks[random.below(marks.len())], times));
            }
            let mutant: String = chars.into_iter().collect();
            let outcome = std::panic::catch_unwind(|| parse(&mutant).map_err(|error| error.to_string()).map(drop));
            let outcome = outcome.unwrap_or_else(|_| panic!("the source was:\n{mutant}"));
            assert!(outcome.err().is_none_or(|message| message.contains("--> ")), "{mutant}");
        }
    });
}
