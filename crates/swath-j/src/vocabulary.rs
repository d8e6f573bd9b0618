//! The primitives, by their spelling.

use crate::apply::primitives as lazy;
use crate::error::{Result, bail};
use crate::fuse::Noun;
use crate::scalar::{Dyad, Monad};
use crate::structural::{arrange, base, primes, random, search, select, sort};
use crate::syntax::Word;
use crate::verb::{ALL, Adverb, Conjunction, Ranks, Verb};
use crate::{Array, Atom, Interpreter};
use Meaning::{Cells, Framed, Missing, Nouns, Outside, Scalar};

pub struct Primitive {
    pub spelling: &'static str,
    pub ranks: Ranks,
    pub monad: MonadMeaning,
    pub dyad: DyadMeaning,
}

type MonadMeaning = Meaning<Monad, fn(&Array) -> Result<Array>, fn(&mut Interpreter, Noun) -> Result<Noun>>;
type DyadMeaning = Meaning<Dyad, fn(&Array, &Array) -> Result<Array>, fn(&mut Interpreter, Noun, Noun) -> Result<Noun>>;

/// How one valence of a primitive is done.
pub enum Meaning<S, A, N> {
    Scalar(S),
    /// By a function of cells of the verb's ranks.
    Cells(A),
    /// Likewise, but it deals with the frame of `y` by itself, and with that of an `x` whose rank is 0.
    Framed(A),
    /// As `Framed`, by a function that need not compute its arguments first.
    Nouns(N),
    /// J has no such valence.
    Missing,
    /// The subset leaves it out. This is J's name for it.
    Outside(&'static str),
}

const SCALAR: Ranks = [0; 3];
const WHOLE: Ranks = [ALL; 3];
const LIST_AND_WHOLE: Ranks = [ALL, 1, ALL];
const BITWISE: Ranks = [ALL, 0, 0];

macro_rules! primitives {
    ($($spelling:literal, $ranks:expr, $monad:expr, $dyad:expr;)*) => {
        static PRIMITIVES: &[Primitive] = &[$(Primitive { spelling: $spelling, ranks: $ranks, monad: $monad, dyad: $dyad },)*];
    };
}

primitives! {
    "+",  SCALAR, Scalar(Monad::Conjugate),   Scalar(Dyad::Plus);
    "-",  SCALAR, Scalar(Monad::Negate),      Scalar(Dyad::Minus);
    "*",  SCALAR, Scalar(Monad::Signum),      Scalar(Dyad::Times);
    "%",  SCALAR, Scalar(Monad::Reciprocal),  Scalar(Dyad::Divide);
    "^",  SCALAR, Scalar(Monad::Exponential), Scalar(Dyad::Power);
    "^.", SCALAR, Scalar(Monad::Logarithm),   Scalar(Dyad::Logarithm);
    "%:", SCALAR, Scalar(Monad::SquareRoot),  Scalar(Dyad::Root);
    "|",  SCALAR, Scalar(Monad::Magnitude),   Scalar(Dyad::Residue);
    "<.", SCALAR, Scalar(Monad::Floor),       Scalar(Dyad::Min);
    ">.", SCALAR, Scalar(Monad::Ceiling),     Scalar(Dyad::Max);
    "<:", SCALAR, Scalar(Monad::Decrement),   Scalar(Dyad::LessOrEqual);
    ">:", SCALAR, Scalar(Monad::Increment),   Scalar(Dyad::GreaterOrEqual);
    "+:", SCALAR, Scalar(Monad::Double),      Scalar(Dyad::Nor);
    "*:", SCALAR, Scalar(Monad::Square),      Scalar(Dyad::Nand);
    "o.", SCALAR, Scalar(Monad::PiTimes),     Scalar(Dyad::Circle);
    "!",  SCALAR, Scalar(Monad::Factorial),   Scalar(Dyad::Binomial);
    "+.", SCALAR, Outside("real and imaginary"), Scalar(Dyad::Gcd);
    "*.", SCALAR, Outside("length and angle"),   Scalar(Dyad::Lcm);
    ">",  SCALAR,      Scalar(Monad::Conjugate),     Scalar(Dyad::Greater);
    "<",  [ALL, 0, 0], Outside("box"),           Scalar(Dyad::Less);
    "=",  [ALL, 0, 0], Cells(search::self_classify), Scalar(Dyad::Equal);
    "~:", [ALL, 0, 0], Cells(search::nub_sieve), Scalar(Dyad::NotEqual);
    "-:", [0, ALL, ALL], Scalar(Monad::Halve), Cells(search::matches);
    "-.", [0, ALL, ALL], Scalar(Monad::Not),   Cells(search::less);

    "17 b.", BITWISE, Nouns(|j, y| lazy::with_zero(j, Dyad::BitAnd, y)), Scalar(Dyad::BitAnd);
    "18 b.", BITWISE, Nouns(|j, y| lazy::with_zero(j, Dyad::BitAndNot, y)), Scalar(Dyad::BitAndNot);
    "22 b.", BITWISE, Nouns(|j, y| lazy::with_zero(j, Dyad::BitXor, y)), Scalar(Dyad::BitXor);
    "23 b.", BITWISE, Nouns(|j, y| lazy::with_zero(j, Dyad::BitOr, y)), Scalar(Dyad::BitOr);
    "26 b.", BITWISE, Scalar(Monad::BitNot),        Scalar(Dyad::BitNot);
    "33 b.", BITWISE, Missing,                      Scalar(Dyad::Shift);
    "34 b.", BITWISE, Missing,                      Scalar(Dyad::SignedShift);

    "$",  LIST_AND_WHOLE, Nouns(lazy::shape),        Cells(arrange::reshape);
    "#",  LIST_AND_WHOLE, Nouns(lazy::tally),        Cells(select::copy);
    "|.", LIST_AND_WHOLE, Cells(arrange::reverse),   Cells(arrange::rotate);
    "|:", LIST_AND_WHOLE, Cells(arrange::transpose), Cells(arrange::move_axes);
    "{.", LIST_AND_WHOLE, Cells(select::head),       Cells(select::take);
    "}.", LIST_AND_WHOLE, Cells(select::behead),     Cells(select::drop);
    ",",   WHOLE, Nouns(lazy::ravel),           Cells(arrange::append);
    ",.",  WHOLE, Cells(arrange::ravel_items),  Cells(arrange::stitch);
    ",:",  WHOLE, Cells(arrange::itemize),      Cells(arrange::laminate);
    "/:",  WHOLE, Cells(sort::grade::<false>), Cells(sort::sort::<false>);
    "\\:", WHOLE, Cells(sort::grade::<true>), Cells(sort::sort::<true>);
    "{:",  WHOLE, Cells(select::tail),          Missing;
    "}:",  WHOLE, Cells(select::curtail),       Missing;
    "~.",  WHOLE, Cells(search::nub),           Missing;
    "e.",  WHOLE, Outside("raze in"),           Cells(search::member);
    "[",   WHOLE, Nouns(|_, y| Ok(y)),          Nouns(|_, x, _| Ok(x));
    "]",   WHOLE, Nouns(|_, y| Ok(y)),          Nouns(|_, _, y| Ok(y));
    "[:",  WHOLE, Missing,                      Missing;
    "i.", [1, ALL, ALL], Cells(arrange::integers), Cells(search::index_of);
    "i:", [0, ALL, ALL], Cells(arrange::steps),    Cells(search::index_of_last);
    "I.", [1, ALL, ALL], Cells(select::indices),   Cells(search::interval);
    "{",  [1, 0, ALL],   Outside("catalogue"),     Framed(select::from);
    "#.", [1, 1, 1],     Framed(base::from_binary), Framed(base::base);
    "#.^:_1", LIST_AND_WHOLE, Missing,           Framed(base::all_digits);
    "#:", [ALL, 1, 0],   Cells(base::to_binary),   Framed(base::digits);
    "p.", [1, 1, 0],     Outside("roots"),         Nouns(lazy::polynomial);
    "E.", WHOLE,         Missing,                  Cells(search::occurrences);
    "?",  SCALAR,        Nouns(random::roll),      Nouns(random::deal);
    "p:", [0, ALL, ALL], Nouns(primes::nth),       Nouns(primes::function);
    "q:", SCALAR,        Nouns(primes::factors),   Nouns(primes::exponents);
}

/// J's other words, by what they are for.
const OUTSIDE: [(&str, &str); 10] = [
    ("boxes", "; ;: {:: a: L. L: S:"),
    ("characters", "a. \". \": u: s: c."),
    ("complex and extended numbers", "j. r. x: m."),
    ("sparse arrays", "$."),
    ("evoking gerunds", "`:"),
    ("foreigns", "!:"),
    ("the fixed sequence of random numbers", "?."),
    ("matrix division", "%."),
    ("the control word", "try. catch. catchd. catcht. throw."),
    ("the primitive", ":. :: /.. A. C. f. f: F. F.. F.: F: F:. F:: H. p.. t. T. u. v. Z: [. ]. ]:"),
];

pub fn primitive(spelling: &str) -> Option<Verb> {
    PRIMITIVES.iter().find(|primitive| primitive.spelling == spelling).map(Verb::Primitive)
}

/// A primitive that the subset has.
pub fn verb(spelling: &str) -> Verb {
    primitive(spelling).expect("it is in the table")
}

pub fn word(spelling: &str) -> Result<Word> {
    let constant = |atom: Atom| Word::Verb(Verb::constant(atom.into()));
    Ok(match spelling {
        "(" => Word::Open,
        ")" => Word::Close,
        "=:" => Word::Copula { is_global: true },
        "=." => Word::Copula { is_global: false },
        "/" => Word::Adverb(Adverb::Insert),
        "\\" => Word::Adverb(Adverb::Prefix),
        "\\." => Word::Adverb(Adverb::Suffix),
        "/." => Word::Adverb(Adverb::Key),
        "~" => Word::Adverb(Adverb::Reflex),
        "}" => Word::Adverb(Adverb::Amend),
        "b." => Word::Adverb(Adverb::Bitwise),
        "\"" => Word::Conjunction(Conjunction::Rank),
        "@" => Word::Conjunction(Conjunction::Atop),
        "@:" => Word::Conjunction(Conjunction::At),
        "&" => Word::Conjunction(Conjunction::Compose),
        "&:" => Word::Conjunction(Conjunction::Appose),
        "&." => Word::Conjunction(Conjunction::Dual),
        "&.:" => Word::Conjunction(Conjunction::Under),
        "^:" => Word::Conjunction(Conjunction::Power),
        "." => Word::Conjunction(Conjunction::Dot),
        "`" => Word::Conjunction(Conjunction::Tie),
        "@." => Word::Conjunction(Conjunction::Agenda),
        ":" => Word::Conjunction(Conjunction::Valences),
        ";." => Word::Conjunction(Conjunction::Cut),
        "!." => Word::Conjunction(Conjunction::Fit),
        "M." => Word::Adverb(Adverb::Memo),
        "$:" => Word::Verb(Verb::itself()),
        _ => match spelling.as_bytes() {
            [b'0'..=b'9' | b'_', b':'] | [b'_', b'1'..=b'9' | b'_', b':'] => {
                constant(crate::syntax::number(&spelling[..spelling.len() - 1])?)
            }
            _ => Word::Verb(match (primitive(spelling), purpose(spelling)) {
                (Some(verb), _) => verb,
                (_, Some(purpose)) => bail!(Unsupported, "{purpose} (`{spelling}`)"),
                _ => bail!(Spelling, "J has no word `{}`", spelling.escape_debug()),
            }),
        },
    })
}

fn purpose(spelling: &str) -> Option<&'static str> {
    if spelling.starts_with("goto_") || spelling.starts_with("label_") {
        return Some("the control word");
    }
    OUTSIDE.iter().find(|(_, words)| words.split(' ').any(|word| word == spelling)).map(|&(purpose, _)| purpose)
}

impl Primitive {
    pub fn scalar_dyad(&self) -> Option<Dyad> {
        if let Scalar(dyad) = self.dyad { Some(dyad) } else { None }
    }
}
