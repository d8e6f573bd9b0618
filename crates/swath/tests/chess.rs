//! `examples/chess` against the published perft counts. `SWATH_FULL=1` goes to their full depths.

use swath::{ErrorKind, Kernel, Module, Target, Trap};

const SOURCE: &str = include_str!("../../../examples/chess/chess.swath");

/// The standard positions, and their counts from depth 1.
const POSITIONS: [(&str, &[u64]); 7] = [
    ("rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1", &[20, 400, 8_902, 197_281, 4_865_609, 119_060_324]),
    ("r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -", &[48, 2_039, 97_862, 4_085_603, 193_690_690]),
    ("8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - - 0 1", &[14, 191, 2_812, 43_238, 674_624, 11_030_083]),
    ("r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq - 0 1", &[6, 264, 9_467, 422_333, 15_833_292]),
    ("r2q1rk1/pP1p2pp/Q4n2/bbp1p3/Np6/1B3NBn/pPPP1PPP/R3K2R b KQ - 0 1", &[6, 264, 9_467, 422_333, 15_833_292]),
    ("rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ - 1 8", &[44, 1_486, 62_379, 2_103_487, 89_941_194]),
    (
        "r4rk1/1pp1qppp/p1np1n2/2b1p1B1/2B1P1b1/P1NP1N2/1PP1QPPP/R4RK1 w - - 0 10",
        &[46, 2_079, 89_890, 3_894_594, 164_075_551],
    ),
];

fn compile(source: &str, target: Target) -> Kernel {
    Module::parse(source).unwrap().function("perft").unwrap().target(target).compile().unwrap()
}

/// A target that this machine cannot execute is interpreted, to a small depth.
fn check_counts(target: &str) {
    let target: Target = target.parse().unwrap();
    let (target, most_leaves) = match target.check_executable() {
        Ok(()) if std::env::var_os("SWATH_FULL").is_some() => (target, u64::MAX),
        Ok(()) => (target, 700_000),
        Err(reason) => {
            eprintln!("{reason}");
            (target.interpreted(), 500)
        }
    };
    let perft = compile(SOURCE, target);
    for (fen, counts) in POSITIONS {
        for (depth, &count) in (1u32..).zip(counts).filter(|&(_, &count)| count <= most_leaves) {
            assert_eq!(perft.call::<u64>((fen.as_bytes(), depth)).unwrap(), count, "{fen} at depth {depth}");
        }
    }
}

#[test]
fn published_counts_with_pext() {
    check_counts("avx2");
}

#[test]
fn published_counts_without_pext() {
    check_counts("sse4.2");
}

#[test]
fn published_counts_on_aarch64() {
    check_counts("aarch64");
}

#[test]
fn published_counts_on_armv7() {
    check_counts("armv7");
}

#[test]
fn forcing_the_bit_helpers_inline_changes_no_byte() {
    let section = |title| SOURCE.find(title).unwrap();
    let helpers = &SOURCE[section("// Bit helpers.")..section("// Attacks.")];
    let forced = SOURCE.replace(helpers, &helpers.replace("\nfn ", "\n#[inline(always)] fn "));
    assert_ne!(forced, SOURCE);
    for target in Target::all().filter(|target| target.check_executable().is_ok()) {
        assert!(compile(SOURCE, target).code() == compile(&forced, target).code(), "the code differs on {target}");
    }
}

#[test]
fn a_malformed_or_impossible_position_fails_an_assertion() {
    let perft = compile(SOURCE, Target::native());
    for fen in [
        "",
        "4k3/8/8/8/8/8/8/4K3",
        "4k3/8/8/8/8/8/4K3 w - -",
        "4k3/8/8/8/8/8/8/4K4 w - -",
        "4k3/8/8/8/8/8/8/4X3 w - -",
        "4k3/8/8/8/8/8/8/4K3 x - -",
        "4k3/8/8/8/8/8/8/4K3 w K -",
        "4k3/8/8/8/8/8/8/4K3 w - e6",
        "4k3/8/8/8/8/8/8/8 w - -",
        "4k3/4R3/8/8/8/8/8/4K3 w - -",
    ] {
        let error = perft.call::<u64>((fen.as_bytes(), 1u32)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Trap(Trap::AssertionFailed), "{fen}");
    }
}
