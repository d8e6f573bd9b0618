//! What is too large, too deep or outside the subset is an error, after which the interpreter still works.

use crate::outcome;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{sync::Arc, time::Duration};
use swath_j::{Array, ErrorKind, Interpreter};

#[track_caller]
fn check(kind: ErrorKind, scripts: &[&str]) {
    let mut j = Interpreter::new();
    for script in scripts {
        assert_eq!(outcome(&mut j, script), Err(kind.name()), "{script:.200}");
        assert_eq!(j.run_script("{{ +/ y }} 1 2 3").unwrap(), "6\n");
    }
}

#[test]
#[cfg(target_pointer_width = "64")]
fn arrays_too_large_for_memory() {
    let sentences = ["i. 1e14", "1e15 $ 1", "1e14 {. 1", "1e14 # 2", "I. 1e14", "*/~ i. 4e6", "(i. 4e6)\"0 i. 4e6"];
    check(ErrorKind::OutOfMemory, &sentences);
}

#[test]
fn arrays_too_large_for_any_memory() {
    let sentences =
        ["i. 9223372036854775807", "1e10 1e10 $ 1", "i. 0 1e18 1e18", "4e18 4e18 4e18 4e18 4e18 # i. 5", "i. 64 $ 1"];
    check(ErrorKind::Limit, &sentences);
}

#[test]
fn recursion_and_nesting_on_a_small_thread() {
    let thread = std::thread::Builder::new().stack_size(512 << 10).spawn(|| {
        let train = format!("({} ]) 1", "] + ".repeat(5000));
        let braces = format!("{} y {}", "{{ ".repeat(5000), "}} ".repeat(5000));
        check(ErrorKind::Stack, &["f =: 1 + f\nf 0", "g =: g\ng 0", "h =: {{ h\"0 y }}\nh i. 50", &train, &braces]);
        let mut j = Interpreter::new();
        assert_eq!(j.run_script("f =: {{ if. y do. 1 + f y - 1 else. 0 end. }}\nf 5000").unwrap(), "5000\n");
        let nested = format!("+/ {} i. 50 {}", "(1 + ".repeat(5000), ")".repeat(5000));
        assert_eq!(j.run_script(&nested).unwrap(), "251225\n");
    });
    thread.unwrap().join().unwrap();
}

#[test]
fn what_is_outside_the_subset_says_so() {
    #[rustfmt::skip]
    check(ErrorKind::Unsupported, &[
        "'a'", "< 1", "1 ; 2", "1j2", "2x", "1r3", "%: _1", "^. _1 - i. 2000", "$. 1", "+`- 1", "a_b_ =: 1", "6!:0 ] 1", "?. 5",
        "%. 2", "1 =!.0 ] 1", "+/;.0 ] 1 2", "{{ u y }}", "each =: \"0", "adverb =: /", "!^:_1 ] 2", "+/", "p. 1 2", "1.5 +. 2",
        "4 o. 1", "+&.(2&|) 1", "1 (16 b.) 2", "{{ try. y catch. end. }}", "1 : 'u'", "0 : 0",
    ]);
}

#[test]
fn a_definition_that_does_not_end() {
    check(ErrorKind::Control, &["3 : 0", "f =: 4 : 0\nx + y", "f =: {{ y", "3 : '{{ y'"]);
    check(ErrorKind::Syntax, &["3 : 'y"]);
    check(ErrorKind::Stack, &[&format!("{{{{ {} }}}}", "if. ".repeat(5000))]);
}

#[test]
fn a_seed_repeats_random_numbers() {
    let rolls = |seed| {
        let mut j = Interpreter::new();
        j.seed(seed);
        j.run_script("? 9 $ 1e9\n9 ? 1e9").unwrap()
    };
    assert!(rolls(1) == rolls(1) && rolls(1) != rolls(2));
}

#[test]
fn a_limit_on_arrays_holds_for_one_interpreter() {
    let mut j = Interpreter::new();
    j.limit_arrays(8000);
    assert_eq!(outcome(&mut j, "+/ i. 1000"), Ok("499500\n".into()));
    assert_eq!(outcome(&mut j, "+/ i. 1001"), Err("limit error"));
    assert_eq!(outcome(&mut Interpreter::new(), "+/ i. 1001"), Ok("500500\n".into()));
}

#[test]
fn an_endless_sentence_can_be_interrupted() {
    let (mut j, flag) = (Interpreter::new(), Arc::new(AtomicBool::new(false)));
    j.interrupt_on(flag.clone());
    for sentence in [">:^:_ ] 0", "{{ while. do. end. }} 0", "{{ while. do. end. }}\"0 i. 0", "]\\ i. 1e9 0"] {
        std::thread::scope(|scope| {
            scope.spawn(|| (std::thread::sleep(Duration::from_millis(5)), flag.store(true, Relaxed)));
            assert_eq!(outcome(&mut j, sentence), Err("attention interrupt"), "{sentence}");
        });
        flag.store(false, Relaxed);
        assert_eq!(j.run_script("+/ 1 2").unwrap(), "3\n");
    }
}

#[test]
fn arrays_go_in_and_out() {
    let mut j = Interpreter::new();
    j.set("m", Array::new(&[2, 2], &[1i64, 2, 3, 4]).unwrap()).unwrap();
    assert!(j.run("s =: +/ m").unwrap().is_none());
    assert_eq!(j.get("s").unwrap().as_integers(), Some(&[4, 6][..]));
    assert_eq!(Array::new(&[3], &[1.0]).unwrap_err().kind(), ErrorKind::Length);
    assert_eq!(Array::new(&[1], &[f64::NAN]).unwrap_err().kind(), ErrorKind::NaN);
    assert_eq!(j.set("2x", Array::new(&[], &[true]).unwrap()).unwrap_err().kind(), ErrorKind::Spelling);
}

#[test]
fn a_failed_sentence_assigns_nothing_after_its_error() {
    let mut j = Interpreter::new();
    j.run_script("a =: 1\nb =: i. 5\nx =: 2000 $ _").unwrap();
    assert_eq!(outcome(&mut j, "(a =: 2) + x - x"), Err("NaN error"));
    assert_eq!(outcome(&mut j, "b =: 9 (0 7}) b"), Err("index error"));
    assert_eq!(j.run_script("a , b").unwrap(), "1 0 1 2 3 4\n");
}
