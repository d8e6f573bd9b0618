//! The numbers that operations are tried on.

use std::sync::LazyLock;
use swath_ir::Elem;

/// The lanes of one operand: every pair of edge values, and then random ones.
pub const COUNT: usize = 2 * EDGES * EDGES;
const EDGES: usize = 16;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, end: u64) -> u64 {
        self.next() % end
    }
}

pub fn edges(elem: Elem) -> [u64; EDGES] {
    let (sign, half, float) = (elem.sign_bit(), 1 << (elem.bits() / 2), |number| elem.float_lane(number));
    let lanes = if elem.is_float() {
        let (infinity, least_normal) = (float(f64::INFINITY), float(2.0) - float(1.0));
        let [nan, one, minus, large] = [f64::NAN, 1.0, -2.5, 2f64.powi(31)].map(float);
        let (below_half, huge) = (float(0.5) - 1, float(2f64.powi(63)));
        let small = [0, sign, 1, sign | (least_normal - 1), least_normal, below_half, one + 1, one];
        [small, [minus, large, sign | large, huge, infinity - 1, infinity, sign | infinity, nan]].concat()
    } else {
        let width = elem.bits().into();
        [[0, 1, 2, 7, width - 1, width, half - 1, half], [half / 2, sign - 1, sign, sign + 1, !(half / 2), !6, !1, !0]]
            .concat()
    };
    std::array::from_fn(|k| lanes[k] & elem.ones())
}

/// The lanes of operand 0, 1 or 2.
pub fn lanes(elem: Elem, operand: usize) -> Vec<u64> {
    let (edges, mut random) = (edges(elem), Random(elem as u64 * 3 + operand as u64));
    let paired = (0..EDGES * EDGES).map(|k| edges[[k % EDGES, k / EDGES, (k + k / EDGES * 5) % EDGES][operand]]);
    paired.chain((0..COUNT / 2).map(|_| random_lane(elem, &mut random))).collect()
}

/// Of any magnitude, and often just beside a power of two or with few bits set, where roundings tie.
fn random_lane(elem: Elem, random: &mut Random) -> u64 {
    let (bits, shift) = (random.next(), random.below(64));
    let integer = match random.below(4) {
        0 => bits,
        1 => (bits as i64 >> shift) as u64,
        2 => (1u64 << (shift % u64::from(elem.bits()))).wrapping_add(bits % 3).wrapping_sub(1),
        _ => ((bits | 1) >> 39 << (shift % 40)) + bits % 2,
    };
    let lane = match random.below(4) {
        _ if elem.is_int() => integer,
        0 => bits,
        1 => elem.float_lane(integer as i64 as f64 / 2.0),
        2 => elem.float_lane(integer as f64),
        _ => elem.float_lane(bits as i64 as f64 / 2f64.powi(50 + shift as i32 / 4)),
    };
    lane & elem.ones()
}

/// All operands of all elements.
pub static INPUTS: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut all = Vec::new();
    for (elem, operand) in Elem::ALL[1..].iter().flat_map(|&elem| (0..3).map(move |operand| (elem, operand))) {
        all.resize(start(elem, operand), 0);
        all.extend(
            lanes(elem, operand).iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(elem.bytes() as usize)),
        );
    }
    all
});

/// Where an operand stands in `INPUTS`.
pub fn start(elem: Elem, operand: usize) -> usize {
    (elem as usize * 3 + operand) * COUNT * 8
}

/// Whether two results are the same lane. Any NaN is as good as another.
pub fn agree(elem: Elem, a: u64, b: u64) -> bool {
    a == b || (elem.is_float() && elem.float(a).is_nan() && elem.float(b).is_nan())
}
