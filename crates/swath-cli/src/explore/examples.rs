//! The page's menu. The files are links to the repository's examples, which a package gets copies of.

use serde_json::{Map, Value, json};

macro_rules! example {
    ($title:literal, $file:literal, $call:literal) => {
        ($title, $file, include_str!(concat!(env!("OUT_DIR"), "/", $file)), $call)
    };
}

/// The title, the file's name, its source, and the function to show, followed by its bindings.
const EXAMPLES: &[(&str, &str, &str, &str)] = &[
    example!("Fold: one template for every type and operator", "fold.swath", "fold T=i32 op=max"),
    example!("Loops: what is vectorized, and what is not", "loops.swath", "dot"),
    example!("Horner: a slice as a constant", "horner.swath", "horner coefficients=[1,0.5,0.25]"),
    example!("Bits: a substitute for one CPU feature", "bits.swath", "sum_of_positions"),
    example!("Black-Scholes: math functions", "black_scholes.swath", "black_scholes"),
    example!("Mandelbrot: a loop in each lane", "mandelbrot.swath", "mandelbrot"),
    example!("Matrix product: a parallel nest", "matrix_product.swath", "matrix_product"),
    example!("Nests: loops in a better order", "nests.swath", "product"),
    example!("Echo: state in a struct", "echo.swath", "add_echoes"),
    example!("Nearest neighbours: a dot product of bytes", "nearest.swath", "dot"),
    example!("TPC-H query 6: columns with nulls", "tpch_q6.swath", "revenue"),
    example!("Chess: scalar code and tables", "chess.swath", "rook_attacks"),
];

pub fn all() -> Vec<Value> {
    let entry = |&(title, file, source, call): &(&str, &str, &str, &str)| {
        let pairs = call.split(' ').filter_map(|word| word.split_once('='));
        let bindings: Map<_, _> = pairs.map(|(name, value)| (name.into(), value.into())).collect();
        let function = call.split(' ').next();
        json!({"title": title, "fileName": file, "source": source, "function": function, "bindings": bindings})
    };
    EXAMPLES.iter().map(entry).collect()
}
