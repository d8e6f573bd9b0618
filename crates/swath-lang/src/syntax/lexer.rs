//! Splits text into tokens. The values of literals are read later, in `literal`.

use crate::diagnostic::{Result, mistake};
use crate::source::{File, Span};

macro_rules! tokens {
    ($($keyword:ident $word:literal)*; $($mark:ident $spelling:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Token { Name, Label, Number, Byte, Str, ByteStr, End, $($keyword,)* $($mark,)* }

        impl Token {
            /// How a keyword or a mark is spelled.
            pub fn text(self) -> &'static str {
                match self {
                    $(Token::$keyword => $word,)*
                    $(Token::$mark => $spelling,)*
                    _ => "",
                }
            }

            fn from_word(word: &str) -> Token {
                match word { $($word => Token::$keyword,)* _ => Token::Name }
            }
        }
    };
}

tokens! {
    As "as" Break "break" Const "const" Continue "continue" Else "else" Enum "enum" Extern "extern" False "false"
    Fn "fn" For "for" If "if" Impl "impl" In "in" Let "let" Loop "loop" Match "match" Mod "mod" Move "move" Mut "mut"
    Pub "pub" Return "return" Static "static" Struct "struct" Trait "trait" True "true" Type "type" Underscore "_"
    Unsafe "unsafe" Use "use" Where "where" While "while";
    OpenParen "(" CloseParen ")" OpenBracket "[" CloseBracket "]" OpenBrace "{" CloseBrace "}" Comma "," Semicolon ";"
    Colon ":" ColonColon "::" Dot "." DotDot ".." DotDotEqual "..=" Arrow "->" FatArrow "=>" Hash "#" At "@" Bang "!"
    Equal "=" EqualEqual "==" BangEqual "!=" Less "<" LessEqual "<=" Greater ">" GreaterEqual ">=" AndAnd "&&"
    OrOr "||" Plus "+" Minus "-" Star "*" Slash "/" Percent "%" And "&" Or "|" Caret "^" ShiftLeft "<<" ShiftRight ">>"
    PlusEqual "+=" MinusEqual "-=" StarEqual "*=" SlashEqual "/=" PercentEqual "%=" AndEqual "&=" OrEqual "|="
    CaretEqual "^=" ShiftLeftEqual "<<=" ShiftRightEqual ">>="
}

#[derive(Clone, Copy)]
pub(super) struct Lexeme {
    pub token: Token,
    pub span: Span,
}

pub(super) fn lex(file: &File) -> Result<Vec<Lexeme>> {
    let text = file.source.text.as_str();
    let span = |start: usize, end: usize| Span { start: file.start + start as u32, end: file.start + end as u32 };
    let mut lexemes: Vec<Lexeme> = Vec::with_capacity(text.len() / 2 + 1);
    let mut at = 0;
    while let Some(&first) = text.as_bytes().get(at) {
        if matches!(first, b' ' | b'\t'..=b'\r') {
            at += 1;
            continue;
        }
        let rest = &text[at..];
        let unclosed = |what: &str| mistake(span(at, at + 1), format!("this {what} is never closed"));
        let (token, length) = match rest.as_bytes() {
            [b'/', b'/', ..] => (Token::End, rest.find('\n').unwrap_or(rest.len())),
            [b'/', b'*', ..] => (Token::End, block_comment(rest).ok_or_else(|| unclosed("comment"))?),
            [b'b', b'\'', ..] => (Token::Byte, quoted(rest, 1).ok_or_else(|| unclosed("byte"))?),
            [b'b', b'"', ..] => (Token::ByteStr, quoted(rest, 1).ok_or_else(|| unclosed("string"))?),
            [b'"', ..] => (Token::Str, quoted(rest, 0).ok_or_else(|| unclosed("string"))?),
            [b'r', b'"', ..] | [b'r', b'#', b'"' | b'#', ..] => {
                (Token::Str, raw_string(rest).ok_or_else(|| unclosed("string"))?)
            }
            [b'\'', ..] => match word(&rest[1..]) {
                length if length > 0 && !rest[1 + length..].starts_with('\'') => (Token::Label, 1 + length),
                _ => {
                    let error = mistake(span(at, at + quoted(rest, 0).unwrap_or(1)), "there is no `char` type");
                    return Err(error.help("write a byte, such as `b'x'`"));
                }
            },
            [b'0'..=b'9', ..] => {
                (Token::Number, number(rest, lexemes.last().is_some_and(|last| last.token == Token::Dot)))
            }
            bytes => match if IS_ASCII_WORD[usize::from(first)] { None } else { mark(bytes) } {
                Some(token) => (token, token.text().len()),
                None => match word(rest) {
                    0 => {
                        let stray = rest.chars().next().unwrap_or_default();
                        let message = format!("unexpected character `{}`", stray.escape_debug());
                        return Err(mistake(span(at, at + stray.len_utf8()), message));
                    }
                    length => (Token::from_word(&rest[..length]), length),
                },
            },
        };
        if token != Token::End {
            lexemes.push(Lexeme { token, span: span(at, at + length) });
        }
        at += length;
    }
    lexemes.push(Lexeme { token: Token::End, span: span(at, at) });
    Ok(lexemes)
}

fn mark(bytes: &[u8]) -> Option<Token> {
    use Token::*;
    let or_assign = |at: usize, plain, assigning| if bytes.get(at) == Some(&b'=') { assigning } else { plain };
    Some(match bytes {
        [b'(', ..] => OpenParen,
        [b')', ..] => CloseParen,
        [b'[', ..] => OpenBracket,
        [b']', ..] => CloseBracket,
        [b'{', ..] => OpenBrace,
        [b'}', ..] => CloseBrace,
        [b',', ..] => Comma,
        [b';', ..] => Semicolon,
        [b'#', ..] => Hash,
        [b'@', ..] => At,
        [b':', b':', ..] => ColonColon,
        [b':', ..] => Colon,
        [b'.', b'.', ..] => or_assign(2, DotDot, DotDotEqual),
        [b'.', ..] => Dot,
        [b'-', b'>', ..] => Arrow,
        [b'=', b'>', ..] => FatArrow,
        [b'&', b'&', ..] => AndAnd,
        [b'|', b'|', ..] => OrOr,
        [b'<', b'<', ..] => or_assign(2, ShiftLeft, ShiftLeftEqual),
        [b'>', b'>', ..] => or_assign(2, ShiftRight, ShiftRightEqual),
        [b'=', ..] => or_assign(1, Equal, EqualEqual),
        [b'!', ..] => or_assign(1, Bang, BangEqual),
        [b'<', ..] => or_assign(1, Less, LessEqual),
        [b'>', ..] => or_assign(1, Greater, GreaterEqual),
        [b'+', ..] => or_assign(1, Plus, PlusEqual),
        [b'-', ..] => or_assign(1, Minus, MinusEqual),
        [b'*', ..] => or_assign(1, Star, StarEqual),
        [b'/', ..] => or_assign(1, Slash, SlashEqual),
        [b'%', ..] => or_assign(1, Percent, PercentEqual),
        [b'&', ..] => or_assign(1, And, AndEqual),
        [b'|', ..] => or_assign(1, Or, OrEqual),
        [b'^', ..] => or_assign(1, Caret, CaretEqual),
        _ => return None,
    })
}

/// The length of the letters, digits and underscores at the start of `text`.
#[inline]
fn word(text: &str) -> usize {
    let ascii = text.bytes().position(|byte| !IS_ASCII_WORD[usize::from(byte)]).unwrap_or(text.len());
    match text.as_bytes().get(ascii) {
        Some(0x80..) => text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()),
        _ => ascii,
    }
}

const IS_ASCII_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

/// The length of a number with its suffix. After a dot it is a tuple's field, so `t.0.1` holds no float.
fn number(text: &str, is_field: bool) -> usize {
    let bytes = text.as_bytes();
    let mut end = word(text);
    if is_field || matches!(bytes, [b'0', b'x' | b'o' | b'b', ..]) {
        return end;
    }
    let is_plain = bytes[..end].iter().all(|&byte| byte.is_ascii_digit() || byte == b'_');
    match bytes[end..] {
        [b'.', b'0'..=b'9', ..] if is_plain => end += 1 + word(&text[end + 1..]),
        [b'.', b'.', ..] => {}
        [b'.', ..] if is_plain && word(&text[end + 1..]) == 0 => return end + 1,
        _ => {}
    }
    if let [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = bytes[end - 1..] {
        end += 1 + word(&text[end + 1..]);
    }
    end
}

/// The length of a literal whose opening quote is at `open`.
fn quoted(text: &str, open: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = open + 1;
    while *bytes.get(at)? != bytes[open] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}

fn raw_string(text: &str) -> Option<usize> {
    let hashes = text[1..].bytes().take_while(|&byte| byte == b'#').count();
    let content = text[1 + hashes..].strip_prefix('"')?;
    let close = format!("\"{}", &text[1..1 + hashes]);
    Some(2 + hashes + content.find(&close)? + close.len())
}

fn block_comment(text: &str) -> Option<usize> {
    let (mut at, mut open) = (2, 1);
    while open > 0 {
        match text.as_bytes().get(at..at + 2)? {
            b"/*" => (at, open) = (at + 2, open + 1),
            b"*/" => (at, open) = (at + 2, open - 1),
            _ => at += 1,
        }
    }
    Some(at)
}
