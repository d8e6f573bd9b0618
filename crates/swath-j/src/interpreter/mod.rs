//! The interpreter's state, and its public face.

mod explicit;
mod names;
mod parse;
mod stack;

use crate::array::memory;
use crate::error::{Result, bail, ensure};
use crate::fuse::{Kernels, Pending, Trace};
use crate::scalar::math;
use crate::structural::primes::Primes;
use crate::syntax::{self, Names, Word};
use crate::verb::{Form, Verb};
use crate::{Array, Compile, ErrorKind, KernelUse, Sentences};
use names::{Scopes, Value};
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, rc::Rc, sync::Arc};
use swath::Target;

const MOST_SENTENCES: usize = 1024;
const LONGEST_KEPT_SENTENCE: usize = 1024;

/// A J workspace: its names, and the kernels that it has compiled.
pub struct Interpreter {
    names: Names,
    scopes: Scopes,
    /// The words of the sentences that have been run.
    sentences: FxHashMap<Box<str>, Rc<[Word]>>,
    /// Idle stacks of the parser.
    parser_stacks: Vec<Vec<parse::Part>>,
    /// How many stacks the sentence has had to add to its first.
    added_stacks: usize,
    interrupt: Arc<AtomicBool>,
    array_limit: usize,
    pub(crate) kernels: Kernels,
    pub(crate) pending: Pending,
    pub(crate) trace: Option<Box<Trace>>,
    /// Whether a verb is being applied to many cells at once.
    pub(crate) is_lifting: bool,
    /// What `$:` stands for.
    pub(crate) whole_verb: Option<Verb>,
    pub(crate) random: fastrand::Rng,
    pub(crate) primes: Primes,
}

impl Interpreter {
    /// One that compiles for this machine, when that pays.
    pub fn new() -> Interpreter {
        Interpreter::with(Compile::Auto, Target::native())
    }

    /// One that compiles when `compile` says, for `target`.
    pub fn with(compile: Compile, target: Target) -> Interpreter {
        Interpreter {
            names: Names::new(),
            scopes: Scopes::default(),
            sentences: FxHashMap::default(),
            parser_stacks: Vec::new(),
            added_stacks: 0,
            interrupt: Arc::default(),
            array_limit: usize::MAX,
            kernels: Kernels::new(compile, target),
            pending: Pending::default(),
            trace: None,
            is_lifting: false,
            whole_verb: None,
            random: fastrand::Rng::new(),
            primes: Primes::default(),
        }
    }

    /// Runs one sentence, and gives the value that J would display: none after an assignment, or for an empty line.
    ///
    /// After an error the interpreter is still good, and keeps what the sentence had assigned until then.
    pub fn run(&mut self, sentence: &str) -> Result<Option<Array>> {
        let run = |j: &mut Self| memory::with_limit(j.array_limit, || j.run_here(sentence));
        // Kernels run in the default mode, and what is interpreted must agree with them.
        swath::with_default_float_mode(|| self.on_first_stack(run))
    }

    /// Runs the lines of a script up to the first error, and gives all that J would display.
    ///
    /// ```
    /// let script = "square =: {{\n y * y\n}}\nsquare 1 2 3\n+/ square 1 2 3";
    /// assert_eq!(swath_j::Interpreter::new().run_script(script)?, "1 4 9\n14\n");
    /// # Ok::<(), swath_j::Error>(())
    /// ```
    pub fn run_script(&mut self, script: &str) -> Result<String> {
        let (mut sentences, mut displayed) = (Sentences::default(), String::new());
        let complete: Vec<String> = script.lines().filter_map(|line| sentences.push(line)).collect();
        for sentence in complete.into_iter().chain(sentences.finish()) {
            displayed.extend(self.run(&sentence)?.map(|value| value.to_string()));
        }
        Ok(displayed)
    }

    /// Gives a global name a value.
    pub fn set(&mut self, name: &str, value: Array) -> Result<()> {
        ensure!(syntax::is_name(name), Spelling, "`{}` is not a name in J", name.escape_debug());
        let name = self.names.intern(name);
        self.assign(name, Value::Noun(value.into()), true)
    }

    /// The value of a global name, if that is a noun.
    pub fn get(&self, name: &str) -> Option<&Array> {
        match self.scopes.value(self.names.find(name)?)? {
            Value::Noun(crate::fuse::Noun::Array(array)) => Some(array),
            _ => None,
        }
    }

    /// Does what [`Interpreter::run`] does, and also tells what was fused and compiled, in the order of first use. It
    /// lists the first hundred pieces.
    pub fn explain(&mut self, sentence: &str) -> (Result<Option<Array>>, Vec<KernelUse>) {
        self.kernels.uses = Some(Vec::new());
        (self.run(sentence), self.kernels.uses.take().unwrap_or_default())
    }

    /// Makes sentences end with [`ErrorKind::Interrupt`] for as long as `flag` is set, as another thread or a signal
    /// handler may do. A kernel or a primitive that is running finishes first.
    pub fn interrupt_on(&mut self, flag: Arc<AtomicBool>) {
        self.interrupt = flag;
    }

    /// Makes it an [`ErrorKind::Limit`] if a sentence needs more than `bytes` for one array.
    pub fn limit_arrays(&mut self, bytes: usize) {
        self.array_limit = bytes;
    }

    /// Makes `?` give the same numbers each time. They are not those of J's own generator.
    pub fn seed(&mut self, seed: u64) {
        self.random.seed(seed);
    }

    fn run_here(&mut self, sentence: &str) -> Result<Option<Array>> {
        math::choose_target(self.kernels.target);
        let words = self.words(sentence)?;
        match self.sentence(&words)? {
            None => Ok(None),
            Some(outcome) if outcome.is_assignment => Ok(None),
            Some(parse::Outcome { value: Value::Noun(noun), .. }) => {
                let value = self.force(noun);
                self.settle(0, None).and(value).map(Some)
            }
            Some(parse::Outcome { value: Value::Verb(verb), .. }) => {
                self.check_defined(&verb)?;
                bail!(Unsupported, "displaying a verb; it needs an argument on its right")
            }
        }
    }

    fn words(&mut self, sentence: &str) -> Result<Rc<[Word]>> {
        if let Some(words) = self.sentences.get(sentence) {
            return Ok(words.clone());
        }
        let words: Rc<[Word]> = syntax::words(sentence, &mut self.names)?.into();
        if self.sentences.len() == MOST_SENTENCES {
            self.sentences.clear();
        }
        if sentence.len() <= LONGEST_KEPT_SENTENCE {
            self.sentences.insert(sentence.into(), words.clone());
        }
        Ok(words)
    }

    /// A name that is not defined is parsed as a verb, so that is the likely cause of a verb where a noun should be.
    fn check_defined(&self, verb: &Verb) -> Result<()> {
        match verb.form() {
            Some(Form::Named(name)) => self.verb_named(*name).map(drop),
            form => form.into_iter().flat_map(Form::operands).try_for_each(|operand| self.check_defined(operand)),
        }
    }

    /// Comes before each application of a verb and each iteration of a loop, so that any of them can be stopped.
    #[inline]
    pub(crate) fn take_step(&mut self) -> Result<()> {
        if self.interrupt.load(Ordering::Relaxed) {
            return Err(ErrorKind::Interrupt.because("the sentence was stopped"));
        }
        self.trace.as_deref_mut().map_or(Ok(()), Trace::spend_fuel)
    }
}

impl Default for Interpreter {
    fn default() -> Interpreter {
        Interpreter::new()
    }
}

impl fmt::Debug for Interpreter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interpreter").finish_non_exhaustive()
    }
}
