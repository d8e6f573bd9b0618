//! What the compiler did and why. It collects only what is asked for, and formats nothing else.

use std::time::{Duration, Instant};
use swath_ir::{Module, Pos};

/// Set a field to `Some` of an empty list to have it filled.
#[derive(Debug, Default)]
pub struct Log {
    /// A tree, parents first.
    pub remarks: Option<Vec<Remark>>,
    /// The IR after each pass.
    pub dumps: Option<Vec<(&'static str, Module)>>,
    pub times: Option<Vec<(&'static str, Duration)>>,
    /// The depth of the next remark.
    pub(crate) depth: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub topic: Topic,
    /// A remark belongs to the nearest earlier one that is less deep.
    pub depth: u32,
    pub pos: Pos,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// Specialization and inlining.
    Call,
    Substitute,
    Loop,
    Array,
    /// An operation that is emulated, or done lane by lane.
    Operation,
}

impl Log {
    /// A log that collects only remarks.
    pub fn with_remarks() -> Log {
        Log { remarks: Some(Vec::new()), ..Log::default() }
    }

    pub(crate) fn remark(&mut self, topic: Topic, pos: Pos, text: impl FnOnce() -> String) {
        if let Some(remarks) = &mut self.remarks {
            remarks.push(Remark { topic, depth: self.depth, pos, text: text() });
        }
    }

    /// Takes back a remark without children that a later pass has made untrue.
    pub(crate) fn retract(&mut self, topic: Topic, pos: Pos) {
        if let Some(remarks) = &mut self.remarks
            && let Some(index) = remarks.iter().rposition(|remark| (remark.topic, remark.pos) == (topic, pos))
        {
            remarks.remove(index);
        }
    }

    /// Starts a remark whose text depends on its children. Those follow, and then `close`.
    pub(crate) fn open(&mut self, topic: Topic, pos: Pos) -> usize {
        let index = self.remarks.as_ref().map_or(0, Vec::len);
        self.remark(topic, pos, String::new);
        self.depth += 1;
        index
    }

    pub(crate) fn close(&mut self, index: usize, text: impl FnOnce() -> String) {
        self.depth -= 1;
        if let Some(remarks) = &mut self.remarks {
            remarks[index].text = text();
        }
    }

    pub(crate) fn record(&mut self, pass: &'static str, start: Option<Instant>, module: &Module) {
        if let Some((times, start)) = self.times.as_mut().zip(start) {
            times.push((pass, start.elapsed()));
        }
        if let Some(dumps) = &mut self.dumps {
            dumps.push((pass, module.clone()));
        }
    }
}
