//! Mutates text by words and lines. Most changes of single bytes are syntax errors, which never reach the compiler.

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;

const NUMBERS: &str = "0 1 2 3 4 7 8 16 31 32 33 63 64 65 127 128 255 256 1000 65536 2147483647 2147483648 4294967295 \
                       4294967296 9223372036854775807 9223372036854775808 18446744073709551615";

/// For `fuzz_mutator!`. Each of `families` lists words that can stand for one another.
pub fn mutate(families: &[&str], data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let random = &mut Rng::with_seed(seed.into());
    let text = str::from_utf8(&data[..size]).ok().filter(|text| !text.is_empty() && random.u8(..4) > 0);
    let changed =
        text.map(|text| if random.u8(..4) > 0 { by_word(text, families, random) } else { by_line(text, random) });
    match changed.filter(|changed| changed.len() <= most && changed.as_bytes() != &data[..size]) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(changed.as_bytes());
            changed.len()
        }
        None => fuzzer_mutate(data, size, most),
    }
}

/// Replaces a word, once or everywhere, by one of its family or by another name in the text.
fn by_word(text: &str, families: &[&str], random: &mut Rng) -> String {
    let family = |word: &str| match word.starts_with(|c: char| c.is_ascii_digit()) {
        true => Some(NUMBERS),
        false => families.iter().copied().find(|family| family.split(' ').any(|member| member == word)),
    };
    let is_name =
        |word: &&str| word.starts_with(char::is_alphabetic) && (word.len() < 3 || word.contains(char::is_numeric));
    let mut words = split(text);
    let open: Vec<usize> = (0..words.len()).filter(|&at| is_name(&words[at]) || family(words[at]).is_some()).collect();
    let Some(at) = random.choice(open) else { return text.to_owned() };
    let (old, is_everywhere) = (words[at], random.u8(..3) == 0);
    let others: Vec<&str> = match family(old) {
        Some(family) => family.split(' ').collect(),
        None => words.iter().copied().filter(|word| is_name(word) && family(word).is_none()).collect(),
    };
    words[at] = others[random.usize(..others.len())];
    let new = words[at];
    words.into_iter().map(|word| if is_everywhere && word == old { new } else { word }).collect()
}

/// Drops, copies or moves a few lines.
fn by_line(text: &str, random: &mut Rng) -> String {
    let mut lines: Vec<&str> = text.split_inclusive(['\n', ';']).collect();
    let start = random.usize(..lines.len());
    let range = start..lines.len().min(start + random.usize(1..4));
    let taken = if random.bool() { lines[range].to_vec() } else { lines.drain(range).collect() };
    if random.u8(..4) > 0 {
        let at = random.usize(..=lines.len());
        lines.splice(at..at, taken);
    }
    lines.concat()
}

/// Runs of letters and digits, runs of operators, and single other characters.
fn split(mut text: &str) -> Vec<&str> {
    let class = |c: char| (c.is_alphanumeric() || c == '_', "+-*/%&|^<>=!.".contains(c));
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let length = text.find(|c| class(c) != class(first)).unwrap_or(text.len());
        let word;
        (word, text) = text.split_at(if class(first) == (false, false) { first.len_utf8() } else { length });
        words.push(word);
    }
    words
}
