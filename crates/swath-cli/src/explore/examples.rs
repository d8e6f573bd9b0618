//! The page's menu. The files are links to the repository's examples, which a package gets copies of.

use serde_json::{Map, Value, json};

/// The title, the source, and the function to show, followed by its bindings.
const EXAMPLES: &[(&str, &str, &str)] = &[
    ("Fold: one template for every type and operator", include_str!("examples/fold.swath"), "fold T=i32 op=max"),
    ("Loops: what is vectorized, and what is not", include_str!("examples/loops.swath"), "dot"),
    ("Horner: a slice as a constant", include_str!("examples/horner.swath"), "horner coefficients=[1,0.5,0.25]"),
    ("Bits: a substitute for one CPU feature", include_str!("examples/bits.swath"), "sum_of_positions"),
    ("Black-Scholes: math functions", include_str!("examples/black_scholes.swath"), "black_scholes"),
    ("Mandelbrot: a loop in each lane", include_str!("examples/mandelbrot.swath"), "mandelbrot"),
    ("Matrix product: a parallel nest", include_str!("examples/matrix_product.swath"), "matrix_product"),
    ("Chess: scalar code and tables", include_str!("examples/chess.swath"), "rook_attacks"),
];

pub fn all() -> Vec<Value> {
    let entry = |&(title, source, call): &(&str, &str, &str)| {
        let pairs = call.split(' ').filter_map(|word| word.split_once('='));
        let bindings: Map<_, _> = pairs.map(|(name, value)| (name.into(), value.into())).collect();
        json!({"title": title, "source": source, "function": call.split(' ').next(), "bindings": bindings})
    };
    EXAMPLES.iter().map(entry).collect()
}
