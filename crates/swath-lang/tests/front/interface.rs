use crate::{assert_error, lower, lower_request, parse};
use swath_ir::{Argument, Buffer, Flags, Op, Settings, interpret};
use swath_lang::{HostType, Lowered, Request, Scalar, Severity, Slot};
use swath_target::Target;

const FOLD: &str = "
    fn fold<T, const N: usize>(xs: &[T], op: fn(T, T) -> T) -> T { reduce(load::<N>(xs, 0), op) }
    fn gcd(a: u8, b: u8) -> u8 { if b == 0 { a } else { gcd(b, a % b) } }";

fn run(lowered: &Lowered, arguments: Vec<Argument>) -> Vec<u64> {
    interpret(&lowered.module, lowered.entry, arguments, Settings::new(Target::AVX2.features)).unwrap().concat()
}

#[test]
fn a_program_can_be_shared_between_threads() {
    fn require<T: Send + Sync>(_: T) {}
    require(parse(FOLD));
}

#[test]
fn a_declaration_says_what_to_bind() {
    let program = parse(FOLD).unwrap();
    let fold = program.function("fold").unwrap();
    let described: Vec<_> =
        fold.parameters.iter().map(|it| (it.name, it.text, it.is_function, it.element_generic)).collect();
    assert_eq!(described, [("xs", "&[T]", false, Some("T")), ("op", "fn(T, T) -> T", true, None)]);
    assert!(fold.generics == ["T", "N"] && fold.parameters.iter().any(|parameter| parameter.is_function));
    assert_error(program.function("fodl"), "did you mean `fold`?");
}

#[test]
fn a_bound_function_may_fix_a_generic() {
    let (program, functions) = (parse(FOLD).unwrap(), [("op", "gcd", Flags::NONE)]);
    let request = Request { generics: &[("N", "2")], functions: &functions, ..Request::new("fold", &Target::AVX2) };
    let lowered = lower_request(&program, &request).unwrap();
    let [Slot::Slice { elem: Scalar::U8, .. }, Slot::Function(op, flags)] = lowered.signature.slots[..] else {
        panic!()
    };
    assert_eq!(run(&lowered, vec![Argument::Memory(Buffer::Shared(&[12, 18])), Argument::Function(op, flags)]), [6]);
}

#[test]
fn a_wrong_request_is_the_hosts_mistake() {
    let program = parse(FOLD).unwrap();
    let cases = [
        (&[("N", "4")], "max", "nothing says what `T` is"),
        (&[("T", "f24")], "max", "`T` must be a type"),
        (&[("N", "-1")], "max", "`N` must be a `usize`"),
        (&[("U", "u8")], "max", "has no generic `U`"),
        (&[("T", "f32")], "xor", "`xor` needs an integer or `bool`"),
        (&[("T", "f32")], "gcd", "expected `fn(f32, f32) -> f32`"),
        (&[("T", "f32")], "mxa", "did you mean `max`?"),
    ];
    for (generics, op, words) in cases {
        let outcome = program.lower(&Request {
            generics,
            functions: &[("op", op, Flags::NONE)],
            ..Request::new("fold", &Target::AVX2)
        });
        assert_eq!(outcome.as_ref().unwrap_err().severity(), Severity::Usage);
        assert_error(outcome, words);
    }
}

#[test]
fn the_host_passes_only_scalars_and_slices() {
    let lowered = lower(
        "struct State { count: u8, seen: [u8; 2] }
        fn f(state: &mut State, (step, v): (u8, vec<u8, 2>)) -> (u8, vec<u8, 2>) {
            state.count += step;
            state.seen = v.to_array();
            (state.count, v + step)
        }",
    )
    .unwrap();
    let bytes = |length, mutable| Slot::Slice { elem: Scalar::U8, mutable, length: Some(length) };
    let signature = &lowered.signature;
    assert_eq!(
        signature.slots,
        [bytes(1, true), bytes(2, true), Slot::Scalar(Scalar::U8), bytes(2, false), bytes(1, true), bytes(2, true)]
    );
    assert_eq!((signature.parameters[1].slots.clone(), signature.result_slots.clone()), (2..4, 4..6));
    assert_eq!(signature.parameters[0].ty.to_string(), "&mut State");

    let (mut count, mut seen, mut first, mut second) = ([1], [0; 2], [0], [0; 2]);
    let out = |bytes| Argument::Memory(Buffer::Mutable(bytes));
    let v = Argument::Memory(Buffer::Shared(&[7, 8]));
    run(
        &lowered,
        vec![out(&mut count), out(&mut seen), Argument::Lanes(vec![2]), v, out(&mut first), out(&mut second)],
    );
    assert_eq!((count, seen, first, second), ([3], [7, 8], [3], [9, 10]));
}

#[test]
fn only_what_the_entry_reaches_is_checked() {
    let text = "extern fn log(x: f32, text: &[u8]) -> u8; extern fn unused(); fn broken() -> u8 { 1.5 } fn f() { log(1.0, b\"\"); }";
    let lowered = lower(text).unwrap();
    let [log] = &lowered.externs[..] else { panic!("{:?}", lowered.externs) };
    assert_eq!(log.parameters, [HostType::Scalar(Scalar::F32), HostType::Slice { elem: Scalar::U8, mutable: false }]);
    assert_eq!((&*log.name, log.result, lowered.module.functions.len()), ("log", Some(Scalar::U8), 2));
    assert_eq!(parse(text).unwrap().check(&Target::AVX2).len(), 1);
}

#[test]
fn the_host_can_add_substitutes_and_get_at_their_originals() {
    let mut program = parse("fn f() -> u8 { 1 } fn g() -> u8 { 2 } fn h() -> u8 { 3 } fn wide() -> u16 { 4 }").unwrap();
    program.add_substitute("f", "g", "bmi1").unwrap();
    assert_error(program.add_substitute("f", "h", "avx"), "neither wins");
    assert_error(program.add_substitute("f", "wide", "avx"), "different signature");
    assert_error(program.add_substitute("f", "h", "axv"), "did you mean `avx`?");
    assert_eq!((program.substitutes().len(), program.warnings().len()), (1, 1));
    let result = |entry, original| {
        run(&lower_request(&program, &Request { original, ..Request::new(entry, &Target::AVX2) }).unwrap(), vec![])
    };
    assert_eq!([result("f", false), result("g", true)], [[2], [1]]);
}

#[test]
fn flags_go_to_what_is_written_inside_and_no_further() {
    let lowered = lower(
        "fn callee(x: f32) -> f32 { x - x }
        #[fp(nsz)]
        fn f(x: f32) -> f32 {
            #[fp(contract)]
            let y = { let square = |x| x * x; square(callee(x)) };
            let z = #[fp(strict, ftz)] { y / x };
            y + z
        }",
    )
    .unwrap();
    let flags_of = |op: Op| {
        let mut found = Vec::new();
        for function in &lowered.module.functions {
            function.walk(function.body(), &mut |value| {
                found.extend((function.op(value) == op).then(|| function[value].flags))
            });
        }
        found
    };
    let expected = [Flags::NONE, Flags::NSZ | Flags::CONTRACT, Flags::FTZ, Flags::NSZ];
    assert_eq!([Op::FSub, Op::FMul, Op::FDiv, Op::FAdd].map(flags_of), expected.map(|flags| [flags]));
}

#[test]
fn a_loop_carries_only_the_fields_that_it_changes() {
    let lowered =
        lower("struct S { gain: f32, last: f32 } fn f(mut s: S, n: usize) { for _ in 0..n { s.last *= s.gain; } }")
            .unwrap();
    let (function, mut carried) = (&lowered.module[lowered.entry], Vec::new());
    function.walk(function.body(), &mut |value| {
        carried.extend((function.op(value) == Op::For).then(|| function.carried(value).0.len()))
    });
    assert_eq!(carried, [1]);
}
