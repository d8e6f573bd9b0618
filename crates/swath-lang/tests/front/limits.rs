use crate::{assert_error, lower, with_deep_stack};

/// What opens a level, what stands innermost, and what closes a level.
const NESTINGS: [(&str, &str, &str); 12] = [
    ("(", "x", ")"),
    ("{", "x", "}"),
    ("-", "x", ""),
    ("abs(", "x", ")"),
    ("", "x", ".abs()"),
    ("", "x", " as i32"),
    ("x | x ^ x & x << x + x * (", "x", ")"),
    ("if x > 0 {", "x", "} else { 0 }"),
    ("match x { 0 => 1, _ => ", "x", "}"),
    ("'l: {", "x", "}"),
    ("{ let y = ", "x", "; y }"),
    ("return ", "x", ""),
];

fn nested((open, inner, close): (&str, &str, &str), depth: usize) -> String {
    format!("fn f(x: i32) -> i32 {{ {}{inner}{} }}", open.repeat(depth), close.repeat(depth))
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|k| line(k) + "\n").collect()
}

#[test]
fn nesting_works_up_to_the_limit_and_no_further() {
    with_deep_stack(|| {
        for nesting in NESTINGS {
            lower(&nested(nesting, 255)).unwrap();
            assert_error(lower(&nested(nesting, 258)), "the limit is 256");
            assert_error(lower(&nested(nesting, 20_000)), "the limit is 256");
        }
        for (before, open) in [("fn f(x: ", "&"), ("fn f(", "("), ("", "fn f() {"), ("use ", "{"), ("", "impl S {")] {
            assert_error(lower(&format!("{before}{}", open.repeat(20_000))), "the limit is 256");
        }
        // Each level is shallow enough, but every suffix deepens all that stands before it.
        assert_error(lower(&nested(("(", "x", &format!("){}", ".abs()".repeat(100))), 100)), "the limit is 256");
    });
}

#[test]
fn long_is_not_deep() {
    let count = 5000;
    let bodies = [
        lines(count, |k| format!("x * {k} +")) + "x",
        format!("({} true) as i32", lines(count, |k| format!("x != {k} &&"))),
        lines(count, |k| format!("if x == {k} {{ {k} }} else")) + "{ 0 }",
        format!("match x {{ {} _ => 0 }}", lines(count, |k| format!("{k} => x + {k},"))),
        lines(count, |k| format!("let x = x + {k};")) + "x",
        format!("[{}][0]", lines(count, |_| "x,".to_owned())),
    ];
    for body in bodies {
        lower(&format!("fn f(x: i32) -> i32 {{ {body} }}")).unwrap();
    }
    lower(
        &(lines(count, |k| format!("fn f{k}() {{ f{}() }}", k + 1)) + &format!("fn f{count}() {{}} fn f() {{ f0() }}")),
    )
    .unwrap();
}

#[test]
fn what_grows_exponentially_is_refused() {
    with_deep_stack(|| {
        let doubling = lines(64, |_| "let x = (x, x);".to_owned());
        assert_error(lower(&format!("fn f(x: u8) {{ {doubling} }}")), "the limit is 4096 parts");
        let inferred = lines(64, |k| format!("let mut v{} = any(); v{k} = (v{0}, v{0});", k + 1));
        assert_error(
            lower(&format!("fn any<T>() -> T {{ panic!() }} fn f() {{ let mut v0 = any(); {inferred} v64 = 1; }}")),
            "4096 parts",
        );
        let structs = lines(64, |k| format!("struct S{k}(S{0}, S{0});", k + 1));
        assert_error(lower(&format!("{structs} struct S64(u8); fn f(s: S0) {{}}")), "4096 parts");
        let padding = "let _ = [x, x, x, x, x, x, x, x];".repeat(8);
        let tree = format!("fn g<const N: u64>(x: u8) {{ {padding} g::<{{ 2 * N }}>(x); g::<{{ 2 * N + 1 }}>(x); }}");
        assert_error(lower(&format!("{tree} fn f() {{ g::<1>(0) }}")), "one million instructions");
    });
}

#[test]
fn definitions_nest_only_so_deep() {
    with_deep_stack(|| {
        let chain = |count, depth| {
            let link = |k: usize| {
                format!("const C{k}: i32 = {}C{}{};", "{ let y = ".repeat(depth), k + 1, "; y }".repeat(depth))
            };
            lines(count, link) + &format!("const C{count}: i32 = 1; fn f() -> i32 {{ C0 }}")
        };
        lower(&chain(250, 1)).unwrap();
        assert_error(lower(&chain(1000, 0)), "the limit is 256");
        assert_error(lower("fn f(xs: [u8; f]) {}"), "the limit is 256");
        assert_error(lower(&chain(100, 250)), "the limit is 256");
        assert_error(lower("fn g() -> usize { [0; g()].len() } fn f() { g(); }"), "the limit is 256");
    });
}

#[test]
fn source_has_a_limit() {
    assert_error(lower(&" ".repeat((16 << 20) + 1)), "the limit is 16 MiB");
}
