//! From text to words. A J sentence has no syntax tree: its words are parsed as they run.

mod definition;
mod derive;
mod numbers;
mod scripts;
mod tokens;

pub use definition::{Body, Case, Definition, Statement};
pub use numbers::number;
pub use scripts::Sentences;
pub use tokens::is_name;

use crate::error::{Result, bail, ensure};
use crate::verb::{Adverb, Conjunction, Verb};
use crate::{Array, Type, vocabulary};
use definition::{DEEPEST, Piece};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use tokens::{Kind, Token};

#[derive(Clone)]
pub enum Word {
    Noun(Array),
    Verb(Verb),
    Adverb(Adverb),
    Conjunction(Conjunction),
    Name(Name),
    /// Quoted names, ahead of a copula.
    Names(Rc<[Name]>),
    Copula {
        is_global: bool,
    },
    Open,
    Close,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Name(pub usize);

/// Numbers the names that have been seen.
pub struct Names {
    numbers: FxHashMap<Rc<str>, Name>,
    texts: Vec<Rc<str>>,
}

impl Name {
    pub const X: Name = Name(0);
    pub const Y: Name = Name(1);
    /// Until it is assigned it is `^:_1`, as in J's library.
    pub const INV: Name = Name(2);
}

impl Names {
    pub fn new() -> Names {
        let mut names = Names { numbers: FxHashMap::default(), texts: Vec::new() };
        assert!(["x", "y", "inv"].map(|name| names.intern(name)) == [Name::X, Name::Y, Name::INV]);
        names
    }

    pub fn intern(&mut self, text: &str) -> Name {
        self.find(text).unwrap_or_else(|| {
            let (name, text) = (Name(self.texts.len()), Rc::<str>::from(text));
            self.texts.push(text.clone());
            self.numbers.insert(text, name);
            name
        })
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        self.numbers.get(text).copied()
    }

    pub fn text(&self, name: Name) -> &str {
        &self.texts[name.0]
    }
}

/// The words of one sentence, in which only a definition may span lines.
pub fn words(text: &str, names: &mut Names) -> Result<Vec<Word>> {
    let tokens = scripts::tokens(text)?.into_iter().peekable();
    let mut reader = Reader { tokens, names, depth: 0, kind: None, mentions_x: false };
    let words = reader.sentence()?;
    while reader.tokens.next_if_eq(&Token::LineBreak).is_some() {}
    match reader.tokens.next() {
        None => Ok(words),
        Some(Token::Control(word)) => bail!(Spelling, "`{word}` has a meaning only inside a definition"),
        Some(Token::CloseDefinition) => bail!(Control, "`}}}}` closes nothing"),
        Some(_) => bail!(Syntax, "the text holds more than one sentence"),
    }
}

struct Reader<'a> {
    tokens: std::iter::Peekable<std::vec::IntoIter<Token<'a>>>,
    names: &'a mut Names,
    /// How many definitions are open.
    depth: usize,
    /// That of the innermost definition, and whether it has the name `x`.
    kind: Option<Kind>,
    mentions_x: bool,
}

impl Reader<'_> {
    /// Reads up to a line break, a control word, or the end of a definition.
    fn sentence(&mut self) -> Result<Vec<Word>> {
        let mut words = Vec::new();
        let is_word = |token: &Token| !matches!(token, Token::LineBreak | Token::Control(_) | Token::CloseDefinition);
        while let Some(token) = self.tokens.next_if(is_word) {
            let is_assigned = matches!(self.tokens.peek(), Some(Token::Symbol("=." | "=:")));
            let word = match token {
                Token::Number(first) => {
                    let mut list = vec![first];
                    while let Some(Token::Number(next)) = self.tokens.next_if(|next| matches!(next, Token::Number(_))) {
                        list.push(next);
                    }
                    Word::Noun(numbers::list(&list)?)
                }
                Token::Name(name) => Word::Name(self.name(name)?),
                Token::OpenDefinition(kind) => Word::Verb(Verb::explicit(self.definition(kind)?)),
                Token::Symbol(spelling) => vocabulary::word(spelling)?,
                Token::Quote(names) if is_assigned => {
                    Word::Names(names.split_ascii_whitespace().map(|name| self.name(name)).collect::<Result<_>>()?)
                }
                Token::Quote(_) if matches!(words.last(), Some(Word::Conjunction(Conjunction::Valences))) => {
                    bail!(Unsupported, "definitions with `:`, other than those of verbs by 3 and 4")
                }
                // It is the usual argument for a verb that needs none.
                Token::Quote("") => Word::Noun(Array::zeros(Type::Boolean, &[0])?),
                Token::Quote(_) | Token::Header(..) => bail!(Unsupported, "characters"),
                Token::OpenQuote => bail!(Syntax, "a quote is not closed"),
                Token::LineBreak | Token::Control(_) | Token::CloseDefinition => unreachable!("these end a sentence"),
            };
            derive::push(&mut words, word);
        }
        Ok(words)
    }

    /// Reads what follows the start of a definition.
    fn definition(&mut self, kind: Kind) -> Result<Definition> {
        ensure!(self.tokens.peek() != Some(&Token::Symbol(")")), Unsupported, "definitions that begin with `{{{{)`");
        ensure!(self.depth < DEEPEST, Stack, "definitions nest over {DEEPEST} deep");
        let (outer, mut pieces) = ((self.depth, self.kind, self.mentions_x), Vec::new());
        (self.depth, self.kind, self.mentions_x) = (self.depth + 1, Some(kind), false);
        loop {
            let words = self.sentence()?;
            pieces.extend((!words.is_empty()).then_some(Piece::Sentence(words)));
            match self.tokens.next() {
                Some(Token::Control("for.")) => pieces.push(Piece::For(None)),
                Some(Token::Control(word)) => pieces.push(match word[..word.len() - 1].strip_prefix("for_") {
                    Some(name) => {
                        Piece::For(Some((self.names.intern(name), self.names.intern(&format!("{name}_index")))))
                    }
                    None => Piece::Control(word),
                }),
                Some(Token::CloseDefinition) => break,
                Some(_) => {}
                None => bail!(Control, "`}}}}` is missing before the end of the text"),
            }
        }
        let is_dyad = kind == Kind::Dyad || kind == Kind::Direct && self.mentions_x;
        (self.depth, self.kind, self.mentions_x) = outer;
        Ok(match definition::bodies(&pieces)? {
            (_, Some(dyad)) if kind == Kind::Dyad => Definition { monad: Body::new(), dyad },
            (monad, Some(dyad)) => Definition { monad, dyad },
            (dyad, None) if is_dyad => Definition { monad: Body::new(), dyad },
            (monad, None) => Definition { monad, dyad: Body::new() },
        })
    }

    fn name(&mut self, text: &str) -> Result<Name> {
        match text {
            _ if !is_name(text) => bail!(Unsupported, "locales, or a name like `{}`", text.escape_debug()),
            "m" | "n" | "u" | "v" if self.kind == Some(Kind::Direct) => {
                bail!(Unsupported, "user-defined adverbs and conjunctions; the name `{text}` makes a definition one")
            }
            _ => self.mentions_x |= text == "x",
        }
        Ok(self.names.intern(text))
    }
}
