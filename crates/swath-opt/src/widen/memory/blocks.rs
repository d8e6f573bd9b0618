//! Reads and writes neighbouring columns of a matrix as pieces of its rows, and transposes those in registers.
//!
//! ```text
//! for j in 0..n {                              for j in (0..n).step_by(4) {
//!     out[j][i] = a[j];                            let rows = transposed([a[j..j + 4], b[j..j + 4], ...]);
//!     out[j][i + 1] = b[j];                        out[j][i..i + 4] = rows[0];
//!     ...  four in all                             out[j + 1][i..i + 4] = rows[1]; ...
//! }                                            }
//! ```

use crate::widen::{Widener, interleaved, joined};
use swath_ir::{Builder, Op, Type, Value, Values, map_values};

impl Widener<'_> {
    /// Makes all `accesses` to the columns of a block. `rows` point at the first one's element in each lane.
    pub(super) fn block(&mut self, b: &mut Builder, accesses: &[Value], rows: &[Value]) {
        let (source, side, zero) = (self.source, accesses.len(), b.usize(0));
        if source.op(accesses[0]) == Op::Read {
            let piece = source.ty(accesses[0]).with_lanes(side as u32);
            let pieces = map_values(rows, |&row| b.emit(Op::Read, piece, &[row, zero], 0));
            let stacked =
                (0..side).map(|k| joined(b, pieces.iter().copied().skip(k).step_by(side).collect())).collect();
            for (&access, column) in accesses.iter().zip(transposed(b, stacked)) {
                self.define(b, access, column);
            }
            return;
        }
        let columns = map_values(accesses, |&access| self.vector(b, source.arg(access, 2)));
        self.locate(b, accesses[0]);
        let stacked = transposed(b, columns);
        for (lane, &row) in rows.iter().enumerate() {
            let (vector, first) = (stacked[lane % side], (lane - lane % side) as u32);
            let piece = b.shuffle(vector, vector, first..first + side as u32);
            b.emit(Op::Write, Type::VOID, &[row, zero, piece], 0);
        }
    }
}

/// Transposes each square that `vectors` have side by side. Each round interleaves the first half of them with the second.
fn transposed(b: &mut Builder, mut vectors: Values) -> Values {
    let side = vectors.len();
    for _ in 0..side.ilog2() {
        vectors =
            (0..side / 2).flat_map(|k| interleaved(b, [vectors[k], vectors[k + side / 2]], side as u32)).collect();
    }
    vectors
}
