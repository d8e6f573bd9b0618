//! What kernels write to the buffer `notes`, which `plan.rs` describes.

use super::body::Body;
use crate::plan::{LOG_COUNT_WORD, LOG_ENTRIES};
use swath_ir::{MAX_DETAILS, Value};

pub const NOTES_PARAMETER: &str = "__global ulong *notes";

impl Body<'_, '_> {
    /// The statement that notes the details of the `check` or `trap` `site`, if it has any. The first to do so wins.
    pub fn note(&mut self, site: Value, number: usize) -> Option<String> {
        let details = Some(self.function.details(site)).filter(|it| !it.is_empty() && self.writer.source.has_notes)?;
        let name = self.writer.source.require("sw_note".into(), |name| {
            let parameters: String = (1..=MAX_DETAILS).map(|k| format!(", ulong d{k}")).collect();
            let stores: String = (1..=MAX_DETAILS).map(|k| format!("    notes[{k}] = d{k};\n")).collect();
            let head = format!("static void {name}({NOTES_PARAMETER}, uint number{parameters})");
            format!(
                "{head} {{\n    if (atomic_cmpxchg((volatile __global uint *)notes, 0u, number)) return;\n{stores}}}"
            )
        });
        let words = (0..MAX_DETAILS).map(|k| details.get(k).map_or_else(|| "0".into(), |&detail| self.word(detail)));
        let words = words.collect::<Vec<_>>().join(", ");
        self.uses_notes = true;
        Some(format!("{name}(notes, {number}, {words});"))
    }

    /// Writes a call of `swath_ir::PRINT`. The count stops a little past the log's end, so that it never wraps.
    pub fn print(&mut self, call: Value) {
        let name = self.writer.source.require("sw_print".into(), |name| {
            let first = LOG_COUNT_WORD + 1;
            format!(
                "static void {name}({NOTES_PARAMETER}, ulong is_text, ulong word) {{
    volatile __global uint *count = (volatile __global uint *)(notes + {LOG_COUNT_WORD});
    if (*count > {LOG_ENTRIES}) return;
    uint entry = atomic_inc(count);
    if (entry >= {LOG_ENTRIES}) return;
    notes[{first} + 2 * entry] = 2 * (ulong)get_global_id(0) + is_text;
    notes[{first} + 2 * entry + 1] = word;
}}"
            )
        });
        let [is_text, word] = [0, 1].map(|k| self.word(self.function.arg(call, k)));
        (self.uses_notes, self.prints) = (true, true);
        self.line(format!("{name}(notes, {is_text}, {word});"));
    }

    fn word(&self, value: Value) -> String {
        self.get(value).to_bits(self.function.ty(value).elem()).text
    }
}
