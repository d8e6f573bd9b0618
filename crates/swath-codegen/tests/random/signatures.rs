//! Random signatures under each system's calling convention, against a C compiler that knows it.
//!
//! C calls an entry, which hands its arguments in reverse to a C function, which compares them. Any compiler can use
//! the Windows convention on Linux, and clang can put Apple's in an ELF file, which qemu runs.

use fastrand::Rng;
use std::{fmt::Write, fs, io, path::Path, process::Command};
use swath_codegen::{Linkage, Options, compile};
use swath_target::{Arch, System, Target};

/// A type in the IR and in C, and a value for it that fills its bytes. `K` is the parameter's place.
type Type = (&'static str, &'static str, &'static str);

const TYPES: [Type; 7] = [
    ("bool", "_Bool", "K % 2"),
    ("i8", "unsigned char", "0x80 + K"),
    ("i16", "unsigned short", "0x8181 + K"),
    ("i32", "unsigned", "0x82828282 + K"),
    ("i64", "unsigned long long", "0x8383838383838383 + K"),
    ("f32", "float", "0.1f * (K + 1)"),
    ("f64", "double", "0.1 * (K + 1)"),
];

#[test]
fn windows_passes_arguments_by_position() {
    check(System::Windows, Target::AVX, &["gcc -c main.c", "gcc main.o code.s -o main", "./main"]);
}

#[test]
fn apple_packs_arguments_on_the_stack() {
    let compile = "clang-22 --target=arm64-apple-macos-elf -O1 -fno-stack-protector -c main.c";
    let link = "aarch64-linux-gnu-gcc -static main.o code.s -o main";
    check(System::MacOs, Target::AARCH64, &[compile, link, "qemu-aarch64 main"]);
}

/// `commands` build `main.c` and `code.s`, and run them. The program's status is the seed that failed.
fn check(system: System, target: Target, commands: &[&str]) {
    let mut c = format!("#define ABI {}\n", if system == System::Windows { "__attribute__((ms_abi))" } else { "" });
    let (mut calls, mut assembly) = (String::new(), ".section .note.GNU-stack,\"\"\n.text\n".to_string());
    for seed in 1..=100 {
        let mut random = Rng::with_seed(seed);
        // Each class of registers runs out first in some.
        let choices = &TYPES[[0..7, 0..5, 4..7][seed as usize % 3].clone()];
        let types: Vec<_> = (0..random.usize(1..26)).map(|_| choices[random.usize(..choices.len())]).collect();
        let each = |text: &dyn Fn(usize, Type) -> String| -> Vec<String> {
            types.iter().enumerate().map(|(k, &ty)| text(k, ty)).collect()
        };
        let reversed = |list: &[String]| list.iter().rev().cloned().collect::<Vec<_>>().join(", ");

        let (params, names) = (each(&|k, ty| format!("x{k}: {}", ty.0)), each(&|k, _| format!("x{k}")));
        let source = format!(
            "fn @entry({}) -> i32 {{\n same: i32 = call_direct @host{seed} {}\n return same\n}}
            fn @host{seed}({}) -> i32 external {{\n return\n}}",
            params.join(", "),
            reversed(&names),
            reversed(&params),
        );
        assembly += &assembled(&format!("entry{seed}"), &source, system, target);

        let declared = each(&|k, ty| format!("{} x{k}", ty.1));
        let values = each(&|k, ty| ty.2.replace('K', &k.to_string()));
        let all_same = each(&|k, _| format!("x{k} == {}", values[k])).join(" && ");
        writeln!(c, "ABI int entry{seed}({}, int *same);", declared.join(", ")).unwrap();
        writeln!(c, "ABI int host{seed}({}) {{ return {all_same}; }}", reversed(&declared)).unwrap();
        writeln!(calls, "same = 0; if (entry{seed}({}, &same) || !same) return {seed};", values.join(", ")).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("main.c"), format!("{c}int main(void) {{ int same;\n{calls}}}\n")).unwrap();
    fs::write(folder.path().join("code.s"), assembly).unwrap();
    run(folder.path(), commands);
}

/// The machine code of `source`, as assembly that defines `name`.
fn assembled(name: &str, source: &str, system: System, target: Target) -> String {
    let options = Options { system, linkage: Linkage::Object, ..Options::default() };
    let code = compile(&swath_ir::parse(source).unwrap(), &target, &options).unwrap();
    let bytes: Vec<String> = code.bytes.iter().map(u8::to_string).collect();
    let mut text = format!(".balign 64\n.globl {name}\n{name}: .byte {}\n", bytes.join(","));
    let (kind, addend) = if target.arch == Arch::X86_64 { ("R_X86_64_PLT32", -4) } else { ("R_AARCH64_CALL26", 0) };
    for import in &code.imports {
        writeln!(text, ".reloc {name} + {}, {kind}, {} + {addend}", import.offset, import.name).unwrap();
    }
    text
}

fn run(folder: &Path, commands: &[&str]) {
    for line in commands {
        let words: Vec<&str> = line.split(' ').collect();
        match Command::new(words[0]).args(&words[1..]).current_dir(folder).output() {
            Err(error) if error.kind() == io::ErrorKind::NotFound && std::env::var_os("CI").is_none() => {
                return eprintln!("skipped: {} is not installed", words[0]);
            }
            output => {
                let output = output.unwrap();
                assert!(output.status.success(), "{line}: {}\n{}", output.status, output.stderr.escape_ascii());
            }
        }
    }
}
