//! Every encoding, in every arrangement, as an independent disassembler reads it.

use super::*;
use crate::aarch64::listing::decode;

/// `v1` is the result, and `v2` and `v3` are the operands.
const UNARY: u32 = 1 | 2 << 5;
const BINARY: u32 = UNARY | 3 << 16;

#[track_caller]
fn check(word: u32, wanted: &str) {
    assert_eq!(decode(word, 0).text, wanted, "{word:#010x}");
}

fn arrangements(sizes: &[u32]) -> impl Iterator<Item = Arrangement> {
    let all = sizes.iter().flat_map(|&lane_bytes| [false, true].map(|is_whole| Arrangement { lane_bytes, is_whole }));
    all.filter(|lanes| lanes.is_whole || lanes.lane_bytes < 8)
}

fn letter(lanes: Arrangement) -> char {
    ['b', 'h', 's', 'd'][lanes.size() as usize]
}

fn spelled(lanes: Arrangement) -> String {
    format!("{}{}", (8 << u32::from(lanes.is_whole)) / lanes.lane_bytes, letter(lanes))
}

/// The sizes of lane that the manual gives an instruction.
fn sizes(native: Native) -> &'static [u32] {
    match (native, native.row().form) {
        (Fmaxv | Fminv | Fmaxnmv | Fminnmv, _) => &[4],
        (Rev16 | Ext, _) | (_, Form::Bytes | Form::Quads | Form::Table) => &[1],
        (Rev32, _) => &[1, 2],
        (Sqdmulh | Sqrdmulh | Fcvtl | Fcvtn, _) => &[2, 4],
        (_, Form::Float) => &[4, 8],
        (Add | Sub | Neg | Abs | Sqadd | Uqadd | Sqsub | Uqsub | Sqabs | Sqneg | Sshl | Ushl | Addp, _)
        | (Cmeq | Cmgt | Cmge | Cmhi | Cmhs | Cmtst | Zip1 | Zip2 | Uzp1 | Uzp2 | Trn1 | Trn2, _)
        | (_, Form::ShiftLeft | Form::ShiftRight) => &[1, 2, 4, 8],
        _ => &[1, 2, 4],
    }
}

fn is_unary(native: Native) -> bool {
    let name = native.to_string();
    [Neg, Abs, Sqabs, Sqneg, Mvn, Cls, Clz, Cnt, Rbit, Shll, Fabs, Fneg, Fsqrt, Frecpe, Frsqrte].contains(&native)
        || ["rev", "frint", "cvt", "xt"].iter().any(|part| name.contains(part))
}

#[test]
fn the_table_of_instructions() {
    for &native in Native::ALL.iter().filter(|native| native.row().form != Form::Special) {
        for lanes in arrangements(sizes(native)) {
            let (same, width) = (spelled(lanes), 8 * lanes.lane_bytes);
            let double = |is_whole| spelled(Arrangement { lane_bytes: (2 * lanes.lane_bytes).min(8), is_whole });
            let (wide, upper) = (double(true), if lanes.is_whole { "2" } else { "" });
            let last = |operand: &str| match native {
                Shll => format!(", #{width:#x}"),
                _ if is_unary(native) => String::new(),
                _ => format!(", v3.{operand}"),
            };
            let plain = |wanted: String| {
                let has_m = wanted.contains(" v3");
                check(encode(native, lanes, 0) | if has_m { BINARY } else { UNARY }, &wanted);
            };
            let shifted = |counts: std::ops::Range<u32>, wanted: String| {
                counts.for_each(|count| {
                    check(encode(native, lanes, count as u8) | UNARY, &format!("{wanted}, #{count:#x}"))
                });
            };
            match native.row().form {
                _ if native.to_string().ends_with('v') && native != Fdiv => {
                    if lanes.is_whole || lanes.lane_bytes < 4 {
                        plain(format!("{native} {}1, v2.{same}", letter(lanes)));
                    }
                }
                Form::Long => plain(format!("{native}{upper} v1.{wide}, v2.{same}{}", last(&same))),
                Form::Wide => plain(format!("{native}{upper} v1.{wide}, v2.{wide}, v3.{same}")),
                Form::Narrow => plain(format!("{native}{upper} v1.{same}, v2.{wide}{}", last(&wide))),
                Form::Pairs => plain(format!("{native} v1.{}, v2.{same}", double(lanes.is_whole))),
                Form::Quads => {
                    let words = spelled(Arrangement { lane_bytes: 4, ..lanes });
                    plain(format!("{native} v1.{words}, v2.{same}, v3.{same}"));
                }
                Form::ShiftLeft => shifted(0..width, format!("{native} v1.{same}, v2.{same}")),
                Form::ShiftRight => shifted(1..width + 1, format!("{native} v1.{same}, v2.{same}")),
                Form::ShiftLong => shifted(0..width, format!("{native}{upper} v1.{wide}, v2.{same}")),
                Form::ShiftNarrow => shifted(1..width + 1, format!("{native}{upper} v1.{same}, v2.{wide}")),
                Form::Table => (0..4).for_each(|more| {
                    check(
                        encode(native, lanes, more) | BINARY,
                        &format!("{native} v1.{same}, {}, v3.{same}", list(2, more + 1, "16b")),
                    );
                }),
                _ => plain(format!("{native} v1.{same}, v2.{same}{}", last(&same))),
            }
        }
    }
}

fn list(first: u8, count: u8, lanes: &str) -> String {
    format!("{{{}}}", (first..first + count).map(|n| format!("v{n}.{lanes}")).collect::<Vec<_>>().join(", "))
}

#[test]
fn products_by_one_lane() {
    for (native, _) in BY_ELEMENT {
        for lanes in arrangements(sizes(native)).filter(|lanes| lanes.lane_bytes > 1) {
            let (same, is_long) = (spelled(lanes), native.row().form == Form::Long);
            let result = if is_long { Arrangement { lane_bytes: 2 * lanes.lane_bytes, is_whole: true } } else { lanes };
            let upper = if is_long && lanes.is_whole { "2" } else { "" };
            for lane in 0..16 / lanes.lane_bytes {
                let wanted = format!("{native}{upper} v1.{}, v2.{same}, v3.{}[{lane}]", spelled(result), letter(lanes));
                check(by_element(native, lanes, lane).unwrap() | BINARY, &wanted);
            }
        }
    }
}

#[test]
fn moves_of_lanes() {
    for lanes in arrangements(&[1, 2, 4, 8]) {
        let (same, size, general) = (spelled(lanes), letter(lanes), if lanes.lane_bytes == 8 { 'x' } else { 'w' });
        let count = 16 / lanes.lane_bytes;
        check(splat(lanes) | UNARY, &format!("dup v1.{same}, {general}2"));
        check(load_splat(lanes) | UNARY, &format!("ld1r {{v1.{same}}}, [x2]"));
        for fields in 2..=4 {
            check(load_records(lanes, fields) | UNARY, &format!("ld{fields} {}, [x2]", list(1, fields as u8, &same)));
            check(store_records(lanes, fields) | UNARY, &format!("st{fields} {}, [x2]", list(1, fields as u8, &same)));
        }
        for lane in 0..count {
            let (other, umov) = (count - 1 - lane, if lanes.lane_bytes < 4 { "umov" } else { "mov" });
            check(encode(Dup, lanes, lane as u8) | UNARY, &format!("dup v1.{same}, v2.{size}[{lane}]"));
            check(
                encode(Ins, lanes, (lane | other << 4) as u8) | UNARY,
                &format!("mov v1.{size}[{lane}], v2.{size}[{other}]"),
            );
            check(insert(lanes, lane) | UNARY, &format!("mov v1.{size}[{lane}], {general}2"));
            check(extract_integer(lanes, lane) | UNARY, &format!("{umov} {general}1, v2.{size}[{lane}]"));
            check(extract_float(lanes, lane) | UNARY, &format!("mov {size}1, v2.{size}[{lane}]"));
            check(load_lane(lanes, lane) | UNARY, &format!("ld1 {{v1.{size}}}[{lane}], [x2]"));
        }
    }
    for lanes in arrangements(&[1]) {
        let same = spelled(lanes);
        for first in 0..8 << u8::from(lanes.is_whole) {
            check(encode(Ext, lanes, first) | BINARY, &format!("ext v1.{same}, v2.{same}, v3.{same}, #{first:#x}"));
        }
    }
    check(encode(High, Arrangement::DOUBLES, 0) | UNARY, "mov d1, v2.d[1]");
}
