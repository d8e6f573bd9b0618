//! J's word formation.

#[derive(Clone, Copy, PartialEq)]
pub enum Token<'a> {
    Number(&'a str),
    Name(&'a str),
    /// A primitive, punctuation, or a misspelling.
    Symbol(&'a str),
    /// A control word, or a `:` that has a line to itself.
    Control(&'a str),
    OpenDefinition(Kind),
    CloseDefinition,
    /// `3 : 0`, or `3 : 'text'` with its text.
    Header(Kind, Option<&'a str>),
    /// What stands between quotes.
    Quote(&'a str),
    OpenQuote,
    LineBreak,
}

/// How a definition begins, which tells its valence unless a line holds only `:`.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// `{{`: a dyad if it has the name `x`.
    Direct,
    Monad,
    Dyad,
}

pub struct Tokens<'a> {
    rest: &'a str,
    at_line_start: bool,
}

#[rustfmt::skip]
const CONTROL_WORDS: [&str; 15] = [
    "if.", "do.", "elseif.", "else.", "end.", "while.", "whilst.", "for.", "break.", "continue.", "return.", "select.",
    "case.", "fcase.", "assert.",
];
const BLANKS: [char; 3] = [' ', '\t', '\r'];

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Tokens<'a> {
        Tokens { rest: text, at_line_start: true }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    /// Skips blanks and a comment.
    fn skip(&mut self) {
        self.rest = self.rest.trim_start_matches(BLANKS);
        if self.rest.strip_prefix("NB.").is_some_and(|comment| !comment.starts_with(['.', ':'])) {
            self.take(self.rest.find('\n').unwrap_or(self.rest.len()));
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        self.skip();
        let (rest, first) = (self.rest, self.rest.chars().next()?);
        let starts_line = std::mem::replace(&mut self.at_line_start, first == '\n');
        let run = |from: usize, within: fn(char) -> bool| rest.len() - rest[from..].trim_start_matches(within).len();
        let inflected = |stem: usize| run(stem, |c| matches!(c, '.' | ':'));
        let is_number = first.is_ascii_digit() || first == '_';
        let stem = match first {
            '\n' => return Some((self.take(1), Token::LineBreak).1),
            '\'' => {
                let length = rest[1..].find(['\'', '\n']).unwrap_or(rest.len() - 1);
                let is_closed = rest[1 + length..].starts_with('\'');
                self.take(1 + length + usize::from(is_closed));
                return Some(if is_closed { Token::Quote(&rest[1..][..length]) } else { Token::OpenQuote });
            }
            '{' | '}' if rest[1..].starts_with(first) && inflected(2) == 2 => {
                self.take(2);
                return Some(if first == '{' { Token::OpenDefinition(Kind::Direct) } else { Token::CloseDefinition });
            }
            _ if is_number => run(0, |c| is_name_character(c) || c == '.'),
            _ if first.is_ascii_alphabetic() => run(0, is_name_character),
            _ => first.len_utf8(),
        };
        let text = self.take(inflected(stem));
        self.skip();
        Some(match text {
            ":" if starts_line && self.rest.starts_with('\n') => Token::Control(text),
            _ if text.len() == stem && is_number => Token::Number(text),
            _ if text.len() == stem && first.is_ascii_alphabetic() => Token::Name(text),
            _ if CONTROL_WORDS.contains(&text) => Token::Control(text),
            _ if text.strip_prefix("for_").and_then(|name| name.strip_suffix('.')).is_some_and(is_name) => {
                Token::Control(text)
            }
            _ => Token::Symbol(text),
        })
    }
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Whether J takes `text` for a name that has no locale.
pub fn is_name(text: &str) -> bool {
    let has_locale = text.ends_with('_') || text.contains("__");
    text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.chars().all(is_name_character) && !has_locale
}
