//! The page's menu. The files are links to the repository's examples, which a package gets copies of.

use serde_json::{Value, json};

/// Each has a title, the source, and the function to show with its bindings.
pub fn all() -> Vec<Value> {
    let example = |title: &str, source: &str, function: &str, bindings: Value| json!({"title": title, "source": source, "function": function, "bindings": bindings});
    let (fold, loops) = (include_str!("examples/fold.swath"), include_str!("examples/loops.swath"));
    let (horner, bits) = (include_str!("examples/horner.swath"), include_str!("examples/bits.swath"));
    vec![
        example("Fold: one template for every type and operator", fold, "fold", json!({"T": "i32", "op": "max"})),
        example("Loops: what is vectorized, and what is not", loops, "dot", json!({})),
        example("Horner: a slice as a constant", horner, "horner", json!({"coefficients": "[1, 0.5, 0.25]"})),
        example("Bits: a substitute for one CPU feature", bits, "sum_of_positions", json!({})),
        example("Chess: scalar code and recursion", include_str!("examples/chess.swath"), "rook_attacks", json!({})),
    ]
}
