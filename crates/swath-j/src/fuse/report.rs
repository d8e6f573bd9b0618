//! Tells the user which kernels ran.

use super::formula::{Access, Formula, Id, Operation};
use super::kernels::{Job, Template};
use crate::{Atom, Type};
use std::fmt;
use swath::Function;
use swath_array::Order;

/// A formula that shares steps can be exponentially long as text.
const LONGEST_TEXT: usize = 400;
const MOST_USES: usize = 100;

/// A fused piece of a sentence, and what became of it. It prints as one line.
#[derive(Clone, Debug)]
pub struct KernelUse {
    description: String,
    outcome: Outcome,
    function: Option<Function>,
    is_new: bool,
    times: usize,
    atoms: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Ran,
    Doubt,
    TooSmall,
    Refused(String),
}

impl KernelUse {
    /// What was compiled, for [`Function::explain`] and the like. There is none if it was interpreted.
    pub fn function(&self) -> Option<&Function> {
        self.function.as_ref()
    }

    /// Whether a kernel gave the result.
    pub fn succeeded(&self) -> bool {
        self.outcome == Outcome::Ran
    }

    pub(super) fn record(
        uses: &mut Vec<KernelUse>,
        job: &Job,
        atoms: usize,
        outcome: Outcome,
        function: Option<Function>,
        is_new: bool,
    ) {
        let description = describe(job);
        let is_full = uses.len() == MOST_USES;
        match uses.iter_mut().find(|known| known.description == description && known.outcome == outcome) {
            Some(known) => (known.times, known.atoms) = (known.times + 1, known.atoms.saturating_add(atoms)),
            None if is_full => {}
            None => uses.push(KernelUse { description, outcome, function, is_new, times: 1, atoms }),
        }
    }
}

impl fmt::Display for KernelUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {} atoms", self.description, self.atoms)?;
        if self.times > 1 {
            write!(f, " in {} calls", self.times)?;
        }
        let kernel = if self.is_new { "a new kernel" } else { "a cached kernel" };
        match &self.outcome {
            Outcome::Ran => write!(f, ": {kernel}"),
            Outcome::Doubt => write!(f, ": {kernel}, which met an overflow or an error"),
            Outcome::TooSmall => write!(f, ": too few to compile for"),
            Outcome::Refused(reason) => write!(f, ": not compiled, because {reason}"),
        }
    }
}

/// What an input is called, in a description and as a parameter.
pub fn input_name(index: usize, access: Access) -> String {
    let suffix = match access {
        Access::Only | Access::Same => "",
        Access::ByRow => "_by_row",
        Access::ByColumn => "_by_column",
    };
    let letters = b"abcdefghijklpqrstw";
    let (letter, round) = (char::from(letters[index % letters.len()]), index / letters.len());
    if round == 0 { format!("{letter}{suffix}") } else { format!("{letter}{round}{suffix}") }
}

fn describe(job: &Job) -> String {
    let (term, first) = (spell(job.term, 0), job.term.inputs.len());
    let verb = match (job.template, job.verb.map(|verb| (verb.steps[usize::from(verb.result)].operation, verb))) {
        (Template::Regrouped(dyad, ..), _) | (_, Some((Operation::Dyad(dyad, 0, 1), _))) => {
            enclose(dyad.spelling().into())
        }
        (_, Some((_, verb))) => format!("{{{{ {} }}}}", spell(verb, first)),
        (_, None) => String::new(),
    };
    let sentence = match job.template {
        Template::Table => format!("table `{term}`"),
        Template::Insert | Template::Resumed(_) | Template::Regrouped(_, Order::Backward) => {
            format!("insert `{verb}/ {term}`, from the right")
        }
        Template::Regrouped(..) => format!("insert `{verb}/ {term}`, regrouped"),
        Template::Scan(Order::Forward) => format!("scan `{verb}/\\ {term}`"),
        Template::Scan(_) => format!("scan `{verb}/\\. {term}`"),
    };
    let mut notes = Vec::new();
    for (formula, first) in [(job.term, 0)].into_iter().chain(job.verb.map(|verb| (verb, first))) {
        notes.extend(formula.steps.iter().filter_map(|step| match (step.operation, step.widened) {
            (Operation::Input(index, ty, access), _) => {
                let (name, ty) = (input_name(first + usize::from(index), access), format!("{ty:?}").to_lowercase());
                Some(format!("{name}: {ty}{}", if access == Access::Only { "" } else { "s" }))
            }
            (Operation::Monad(verb, _), Type::Float) => Some(format!("`{}` in floats", verb.spelling())),
            (Operation::Assemble(_), Type::Float) if first == 0 => Some("in floats".into()),
            (Operation::Dyad(verb, ..), Type::Float) => Some(format!("`{}` in floats", verb.spelling())),
            _ => None,
        }));
    }
    format!("{sentence} ({})", notes.join(", "))
}

/// The formula in J, but for a choice, which is written as a control structure wherever it stands.
fn spell(formula: &Formula, first_input: usize) -> String {
    let mut texts = Vec::<String>::new();
    for step in &formula.steps {
        let text = |id: Id| texts[usize::from(id)].clone();
        let spelled = match step.operation {
            Operation::Input(index, _, access) => input_name(first_input + usize::from(index), access),
            Operation::Constant(ty, bits) => Atom::from_bits(ty, bits).to_string(),
            Operation::Argument(index) => ["x", "y"][usize::from(index)].into(),
            Operation::Monad(verb, y) => format!("{} {}", enclose(verb.spelling().into()), text(y)),
            Operation::Dyad(verb, x, y) => {
                format!("{} {} {}", enclose(text(x)), enclose(verb.spelling().into()), text(y))
            }
            Operation::Choice(test, a, b) => format!("if. {} do. {} else. {} end.", text(test), text(a), text(b)),
            Operation::Assemble(atom) => text(atom),
        };
        texts.push(if spelled.len() > LONGEST_TEXT { "...".into() } else { spelled });
    }
    texts.swap_remove(usize::from(formula.result))
}

fn enclose(text: String) -> String {
    if text.contains(' ') { format!("({text})") } else { text }
}
