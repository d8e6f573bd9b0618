//! `swath build --system`: COFF objects that run under Wine, and Mach-O ones that link.

use crate::Folder;
use crate::build::{LIBRARY, PROGRAM, compile, link_and_run_on_windows, link_and_run_with};
use crate::build_frames::{BUILD, FRAMES};
use crate::build_versions::{VERSIONS, own_level};
use swath::Target;

#[test]
fn a_coff_object_runs_on_windows() {
    let folder = Folder::new(LIBRARY);
    folder.check("build k.swath -o k.obj --header k.h --system windows", "");
    link_and_run_on_windows(&folder, "c", PROGRAM);
}

/// `clang-cl` and `lld-link` stand in for Microsoft's tools, which have no `__asm__` to rename a function with.
#[test]
fn microsofts_tools_find_functions_whose_names_c_reserves() {
    let folder = Folder::new("extern fn float() -> f32; fn double(near: u8, small: u8) -> f32 { 2.0 * float() }");
    folder.check("build k.swath -o k.obj --header k.h --system windows", "");
    let program = "#define near\n#define small char\n#include \"k.h\"
        int _fltused;
        float float_(void) { return 1; }
        __declspec(dllexport) int call(float *result) { return double_(1, 2, result); }";
    folder.write("main.c", program);
    if compile(
        &folder,
        "clang-22",
        "--target=x86_64-pc-windows-msvc -ffreestanding -D__asm__(x)=error -c main.c -o main.obj",
    ) {
        folder.tool("lld-link-22 /dll /noentry /nodefaultlib /wx /cetcompat main.obj k.obj");
    }
}

/// The C library of macOS, as far as an object needs it.
const SYSTEM_LIBRARY: &str = "--- !tapi-tbd
tbd-version: 4
targets: [ x86_64-macos, arm64-macos ]
install-name: /usr/lib/libSystem.B.dylib
exports:
  - targets: [ x86_64-macos, arm64-macos ]
    symbols: [ _pthread_self, _pthread_get_stackaddr_np, _pthread_get_stacksize_np, dyld_stub_binder ]
...
";

/// Links `k.o` and `own.c` into `k.dylib`. `false` if a tool is missing.
fn link_for_mac_os(folder: &Folder, arch: &str, own: &str) -> bool {
    folder.write("own.c", own);
    folder.write("libSystem.tbd", SYSTEM_LIBRARY);
    let link = format!("ld64.lld-22 -arch {arch} -platform_version macos 11.0 11.0 -fatal_warnings -dead_strip -dylib");
    compile(folder, "clang-22", &format!("--target={arch}-apple-macos11 -ffreestanding -c own.c"))
        && folder.tool(&format!("{link} own.o k.o libSystem.tbd -o k.dylib")).is_some()
}

/// The encoding in the unwind table of `file` for each function with a frame. The table may also be the linked one.
fn unwind_encodings(folder: &Folder, file: &str) -> Vec<u32> {
    let table = folder.tool(&format!("llvm-objdump-22 --unwind-info {file}")).unwrap_or_default();
    let encodings = table.lines().filter(|line| line.contains("encoding")).filter_map(|line| line.rsplit_once("0x"));
    encodings.filter_map(|(_, digits)| u32::from_str_radix(digits, 16).ok()).collect()
}

#[test]
fn a_mach_o_object_links_with_its_unwind_table() {
    let folder = Folder::new(FRAMES);
    let own =
        "#include \"k.h\"\nvoid visit(void) {} size_t integer(void) { return 1; } double float_(void) { return 1; }";
    // Frames with rbx and r12 to r15, pushed in that order; and with x19 to x28 and d8 to d15.
    for (arch, targets, fullest) in
        [("x86_64", "--target sse4.2 --target avx2", 0x0105_14e5), ("arm64", "--target aarch64", 0x0400_0f1f)]
    {
        folder.check(&format!("{BUILD} -o k.o --system macos {targets}"), "");
        if link_for_mac_os(&folder, arch, own) {
            assert!(unwind_encodings(&folder, "k.dylib").contains(&fullest), "{arch}");
        }
    }
}

/// A library that imports nothing needs no loader, and x86-64 has one convention on macOS and Linux.
#[test]
fn a_linked_mach_o_library_chooses_its_version() {
    let folder = Folder::new(VERSIONS);
    let targets = "--target sse4.2 --target avx --target avx2 --target avx512";
    folder.check(&format!("build k.swath -o k.o --header k.h --system macos {targets}"), "");
    if !link_for_mac_os(&folder, "x86_64", "") {
        return;
    }
    let Some(symbols) = folder.tool("llvm-nm-22 k.dylib") else { return };
    let offset = symbols.lines().find_map(|line| line.strip_suffix(" T _which")).unwrap();
    let program = format!(
        r#"#include "k.h"
        #include <fcntl.h>
        #include <sys/mman.h>
        #include <unistd.h>
        int main(void) {{
            char *image = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            uint64_t level;
            return read(open("{}", O_RDONLY), image, 1 << 20) <= 0
                || ((typeof(which) *)(image + 0x{offset}))(1, 2, 3, 4, 0.5, 5, 6, &level) || level != {};
        }}"#,
        folder.path().join("k.dylib").display(),
        own_level()
    );
    link_and_run_with(&folder, Target::native(), &program, &["main.c -o main"]);
}

#[test]
fn a_system_that_does_not_fit_is_refused() {
    let folder = Folder::new("fn f() {}");
    for (arguments, words) in [
        ("-o k.o --system windows --target aarch64", "cannot write `aarch64` code for the system `windows`"),
        ("-o k.o --system macos --target armv7", "cannot write `armv7` code for the system `macos`"),
        ("-o k.o --system window", "did you mean `windows`?"),
        ("-o k.swbc --system linux", "--system goes only with an object file"),
    ] {
        folder.check_failure(&format!("build k.swath {arguments}"), 2, &[words]);
    }
}
