//! Derives verbs such as `+/"1` and `(+/ % #)` while a sentence is read, so that running it again need not.
//!
//! This is only done where the parser is sure to do the same: the operands are no names, and no conjunction on the left
//! claims the first of them. What would fail is left for the parser, which fails at the right time.

use super::Word;
use crate::verb::{Adverb, Form, Operand, Verb};

/// Adds the next word of a sentence, and joins it to those before it if it can.
pub fn push(words: &mut Vec<Word>, word: Word) {
    if matches!(word, Word::Close) {
        while reduce(words, fork) {}
    }
    words.push(word);
    while reduce(words, parenthesized) || reduce(words, modified) {}
}

/// Replaces the last words, if `rule` says how many they are and what they make.
fn reduce(words: &mut Vec<Word>, rule: fn(&[Word]) -> Option<(usize, Verb)>) -> bool {
    let Some((count, verb)) = rule(words) else { return false };
    words.truncate(words.len() - count);
    words.push(Word::Verb(verb));
    true
}

fn fork(words: &[Word]) -> Option<(usize, Verb)> {
    let [before @ .., Word::Verb(g), Word::Verb(h)] = words else { return None };
    let f = left_operand(before)?.into_verb();
    Some((3, Verb::fork(f.is("[:"), f, g.clone(), h.clone()).ok()?))
}

fn parenthesized(words: &[Word]) -> Option<(usize, Verb)> {
    match words {
        [.., Word::Open, Word::Verb(verb), Word::Close] => Some((3, verb.clone())),
        [.., Word::Open, Word::Verb(f), Word::Verb(g), Word::Close] => {
            Some((4, Verb::derive(Form::Hook(f.clone(), g.clone())).ok()?))
        }
        _ => None,
    }
}

fn modified(words: &[Word]) -> Option<(usize, Verb)> {
    match words {
        // Each run of the sentence starts with an empty memory.
        [.., Word::Adverb(Adverb::Memo)] => None,
        [before @ .., Word::Adverb(adverb)] => Some((2, adverb.derive(left_operand(before)?).ok()?)),
        [before @ .., Word::Conjunction(conjunction), right] => {
            Some((3, conjunction.derive(left_operand(before)?, operand(right)?).ok()?))
        }
        _ => None,
    }
}

/// The last of `words`, unless it is a right operand.
fn left_operand(words: &[Word]) -> Option<Operand> {
    if let [.., Word::Conjunction(_), _] = words { None } else { operand(words.last()?) }
}

fn operand(word: &Word) -> Option<Operand> {
    match word {
        Word::Noun(noun) => Some(Operand::Noun(noun.clone())),
        Word::Verb(verb) => Some(Operand::Verb(verb.clone())),
        _ => None,
    }
}
