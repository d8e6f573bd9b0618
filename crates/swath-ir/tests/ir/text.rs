//! What is printed parses back, and runs.

use swath_ir::{Argument, Buffer, FuncId, Settings, Stage, Stop, TrapKind, interpret, parse, verify};
use swath_target::Features;

const SOURCE: &str = r#"fn @"sum<i8>"(v0: &i8, v1: i64) -> i8 flush_denormals {
  v2: i8 = const -1
  v3: i64 = const 0
  v4: i64 = const 1
  v5: fn = closure [nsz,ftz] @plus
  v6: i8 = for 'a0 unroll (v7: i64, v8: i8) v3, v1, v4, v2 {
    v9: i8 = load v0, v7
    v10: i8 = call v5, v8, v9
    continue 'a0 v10
  }
  v11: f32x2 = lanes <-0.0 0x7fc00001>
  v12: f32x4 = shuffle <0 3 1 1> v11, v11
  v13: f32x4 = fadd [fast] v12, v12
  v14: bool = has_feature sse4.2
  if 'a1 cold v14 {
    trap assertion_failed
  } else {
    break 'a1
  }
  return v6
}
fn @plus(v0: i8, v1: i8) -> i8 associative builtin identity 0x0 {
  v2: i8 = add v0, v1
  return v2
}
table i16 <1 -2>
substitute @plus by @plus when "avx2,!avx512f,afn"
"#;

#[test]
fn text_parses_back_and_runs() {
    let module = parse(SOURCE).unwrap();
    verify(&module, Stage::Input).unwrap();
    assert_eq!(module.to_string(), SOURCE);
    let run = |count| {
        let args = vec![Argument::Memory(Buffer::Shared(&[5, 6, 7])), Argument::Lanes(vec![count])];
        interpret(&module, FuncId(0), args, Settings::new(Features::NONE))
    };
    assert_eq!(run(3), Ok(vec![vec![17]]));
    assert!(matches!(run(4), Err(Stop::Trap(TrapKind::OutOfRange, pos, _)) if pos.0 == 7));
}

#[test]
fn mistakes_name_their_line() {
    let error = |from, to| parse(&SOURCE.replace(from, to)).unwrap_err();
    assert_eq!(error("= load", "= lode"), "line 7: unknown operation `lode`");
    assert_eq!(error("return v6", "return v60"), "line 20: `v60` is not defined");
    assert_eq!(error("<0 3 1 1>", "<0 3>"), "line 12: f32x4 needs 4 lanes");
}

#[test]
fn a_value_called_fn_is_no_function() {
    assert_eq!(parse(&SOURCE.replace("v13", "fn")).unwrap().to_string(), SOURCE);
}

#[test]
fn damaged_text_never_panics() {
    for (at, _) in SOURCE.char_indices() {
        for damaged in [SOURCE[..at].to_owned(), format!("{}{}", &SOURCE[..at], &SOURCE[at + 1..])] {
            if let Ok(module) = parse(&damaged).map_err(|error| assert!(error.starts_with("line "))) {
                _ = verify(&module, Stage::Input);
            }
        }
    }
}
