//! The verbs that undo others, for `&.` and negative powers.

use crate::error::{Result, bail};
use crate::scalar::Monad;
use crate::verb::{Form, Verb};
use crate::vocabulary::verb as primitive;
use crate::{Array, Atom, Interpreter};

/// Monads that undo each other.
#[rustfmt::skip]
const PAIRS: [[&str; 2]; 14] = [
    ["*:", "%:"], ["^", "^."], ["+:", "-:"], [">:", "<:"], ["#.", "#:"], [",:", "{."], ["-"; 2], ["%"; 2], ["|."; 2],
    ["|:"; 2], ["-."; 2], ["+"; 2], ["]"; 2], ["["; 2],
];

impl Interpreter {
    pub(super) fn inverse(&mut self, verb: &Verb) -> Result<Verb> {
        if self.is_stack_short() {
            return self.on_more_stack(|j| j.inverse(verb));
        }
        let verb = self.resolve(verb)?;
        let left = |m: &Array, spelling| Form::BondLeft(m.clone(), primitive(spelling));
        let right = |spelling, n: &Array| Form::BondRight(primitive(spelling), n.clone());
        let form = match verb.form() {
            None if verb.is("p:") => left(&Atom::Integer(-1).into(), "p:"),
            None if verb.is("q:") => return Verb::derive(Form::Insert(primitive("*")))?.ranked([1; 3]),
            None if verb.is("o.") => right("%", &Atom::Float(std::f64::consts::PI).into()),
            None if let Some([a, b]) = PAIRS.into_iter().find(|pair| pair.contains(&verb.spelling())) => {
                return Ok(primitive(if verb.is(a) { b } else { a }));
            }
            Some(Form::BondLeft(m, v)) => match self.resolve(v)? {
                ref v if let Some(Form::Power(u, counts)) = v.form() => {
                    let bond = Verb::derive(Form::BondLeft(m.clone(), u.clone()))?;
                    return self.inverse(&Verb::derive(Form::Power(bond, counts.clone()))?);
                }
                v => match v.spelling() {
                    "+" => right("-", m),
                    "*" => right("%", m),
                    "%:" => right("^", m),
                    "-" | "%" | "22 b." => return Ok(verb),
                    "^" => left(m, "^."),
                    "^." => left(m, "^"),
                    "#." => left(m, if m.rank() == 0 { "#.^:_1" } else { "#:" }),
                    "#:" => left(m, "#."),
                    turn @ ("|." | "o.") => left(&Monad::Negate.on_array(m)?, turn),
                    _ => return no_inverse(),
                },
            },
            Some(Form::BondRight(u, n)) => match self.resolve(u)?.spelling() {
                "+" => right("-", n),
                "-" => right("+", n),
                "*" => right("%", n),
                "%" => right("*", n),
                "^" => left(n, "%:"),
                _ => return no_inverse(),
            },
            Some(Form::At(u, v) | Form::Appose(u, v)) => Form::At(self.inverse(v)?, self.inverse(u)?),
            Some(Form::Rank(u, ranks)) => Form::Rank(self.inverse(u)?, *ranks),
            Some(Form::Power(u, counts)) if let Some(Form::Constant(counts)) = counts.form() => {
                Form::Power(u.clone(), Verb::constant(Monad::Negate.on_array(counts)?))
            }
            Some(Form::Prefix(u)) if matches!(self.resolve(u)?.form(), Some(Form::Insert(plus)) if plus.is("+")) => {
                Form::Hook(primitive("-"), Verb::derive(Form::Fill(primitive("|."), Atom::Boolean(false).into()))?)
            }
            _ => return no_inverse(),
        };
        Verb::derive(form)
    }
}

fn no_inverse() -> Result<Verb> {
    bail!(Unsupported, "the inverse of this verb")
}
