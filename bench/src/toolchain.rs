//! Finds the other compilers, and builds the contents of `peers/` with them.

use std::ffi::c_void;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

use crate::clock;

const INSTALL: &str = "on Debian or Ubuntu: apt-get install clang-22 llvm-22-dev";
pub const UNOPTIMIZED: &[&str] = &["-O0", "-ffp-contract=off"];
pub const OPTIMIZED: &[&str] = &["-O3", "-march=native"];
pub const FAST_MATH: &[&str] = &["-O3", "-march=native", "-ffast-math", "-fveclib=libmvec"];

pub struct Toolchain {
    clang: String,
    clang_version: String,
    cpu: String,
    /// What Swath compiles for. The C gets no wider vectors.
    pub target: swath::Target,
    /// Where built files are kept, each under a hash of all that went into it.
    cache: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Compiler {
    Clang,
    Gcc,
}

/// A shared library, which stays loaded until the process ends.
#[derive(Clone, Copy)]
pub struct Library(&'static libloading::Library);

/// A file of the benchmark's folder.
pub fn locate(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(file)
}

pub fn read(file: &str) -> Result<String> {
    fs::read_to_string(locate(file)).with_context(|| format!("cannot read {}", locate(file).display()))
}

impl Toolchain {
    pub fn find() -> Result<Toolchain> {
        let has_avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        ensure!(has_avx2, "the benchmark needs a CPU with AVX2 and FMA");
        let (clang, clang_version) = find_tool("CLANG", &["clang-22", "clang"], INSTALL)?;
        let cpus = fs::read_to_string("/proc/cpuinfo").context("the benchmark needs Linux")?;
        let cpu = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
        let cache = env::current_exe()?.with_file_name("peers");
        fs::create_dir_all(&cache)?;
        let cpu = cpu.map_or("an unknown CPU", |(_, name)| name).into();
        Ok(Toolchain { clang, clang_version, cpu, target: swath::Target::native(), cache })
    }

    pub fn without_avx512(self) -> Result<Toolchain> {
        Ok(Toolchain { target: "native,-avx512f".parse()?, ..self })
    }

    pub fn describe(&self) -> String {
        let (target, cranelift) = (self.target, cranelift_codegen::VERSION);
        format!("{}; Swath for `{target}`; {}; Cranelift {cranelift}.", self.cpu, self.clang_version)
    }

    pub fn describe_with_gcc(&self) -> Result<String> {
        let (_, version) = find_gcc()?;
        Ok(format!("{}; Swath for `{}`; {}; gcc {version}.", self.cpu, self.target, self.clang_version))
    }

    pub fn c_library(&self, file: &str, flags: &[&str]) -> Result<Library> {
        self.c_library_by(Compiler::Clang, file, flags)
    }

    /// Compiles and links apart: linking with `-ffast-math` could turn on flush-to-zero for every contender.
    pub fn c_library_by(&self, compiler: Compiler, file: &str, flags: &[&str]) -> Result<Library> {
        self.link(&self.build(&mut self.c_command(compiler, flags)?, &locate(file))?, &["-lmvec", "-lm"])
    }

    /// The CPU time that `compiler` takes to make an object file.
    pub fn compile_seconds(&self, compiler: Compiler, file: &str, flags: &[&str]) -> Result<f64> {
        let mut command = self.c_command(compiler, flags)?;
        let (object, seconds) = clock::timed_children(|| self.fresh_object(command.arg(locate(file))));
        object.map(|_| seconds)
    }

    /// The unoptimized IR of one function of `file`.
    pub fn bitcode(&self, file: &str, function: &str, flags: &[&str]) -> Result<Vec<u8>> {
        let mut command = self.clang();
        command.args(flags).args(["-w", "-fPIC", "-c", "-emit-llvm", "-Xclang", "-disable-llvm-passes"]);
        Ok(fs::read(self.build(command.arg(format!("-DONLY={function}")), &locate(file))?)?)
    }

    pub fn orc_library(&self) -> Result<Library> {
        let (llvm_config, _) = find_tool("LLVM_CONFIG", &["llvm-config-22", "llvm-config"], INSTALL)?;
        let ask = |question| output(Command::new(&llvm_config).arg(question));
        let (headers, libraries, llvm) = (ask("--includedir")?, ask("--libdir")?, ask("--libs")?);
        ensure!(Path::new(&headers).join("llvm-c/LLJIT.h").exists(), "LLVM's headers are missing; {INSTALL}");
        let object = self.build(self.clang().args(["-O2", "-fPIC", "-c", "-I", &headers]), &locate("peers/orc.c"))?;
        let search = ["-L", &libraries, "-Xlinker", "-rpath", "-Xlinker", &libraries];
        self.link(&object, &search.into_iter().chain(llvm.split_whitespace()).collect::<Vec<_>>())
    }

    pub fn rust_library(&self, file: &str) -> Result<Library> {
        let (rustc, version) = find_tool("RUSTC", &["rustc"], "see https://rustup.rs")?;
        let mut command = Command::new(rustc);
        command.args(["--edition=2024", "--crate-type=cdylib", "-Copt-level=3", "-Ctarget-cpu=native"]);
        // The version is part of the command only so that it reaches the cache's key.
        Library::open(&self.build(command.arg(format!("-Cmetadata={version}")), &locate(file))?)
    }

    pub fn swath_library(&self, command: &mut Command) -> Result<Library> {
        self.link(&self.keep(&self.fresh_object(command)?, "o")?, &[])
    }

    /// Runs a compiler such as `swath build`, without the cache.
    pub fn fresh_object(&self, command: &mut Command) -> Result<Vec<u8>> {
        let object = self.cache.join(format!("fresh-{}.o", std::process::id()));
        output(command.arg("-o").arg(&object))?;
        let bytes = fs::read(&object)?;
        fs::remove_file(object)?;
        Ok(bytes)
    }

    /// A file that holds `content`.
    pub fn keep(&self, content: &[u8], extension: &str) -> Result<PathBuf> {
        let mut key = DefaultHasher::new();
        content.hash(&mut key);
        let path = self.cache.join(format!("{:016x}.{extension}", key.finish()));
        fs::write(&path, content)?;
        Ok(path)
    }

    pub fn aarch64_object(&self, source: &Path, flags: &[&str]) -> Result<PathBuf> {
        self.build(self.clang().args(["--target=aarch64-linux-gnu", "-c"]).args(flags), source)
    }

    /// It is linked statically, so that little else runs.
    pub fn aarch64_program(&self, source: &str, object: &Path) -> Result<PathBuf> {
        const REMEDY: &str = "apt-get install gcc-aarch64-linux-gnu libc6-dev-arm64-cross";
        let (gcc, _) = find_tool("AARCH64_GCC", &["aarch64-linux-gnu-gcc"], REMEDY)?;
        let mut command = Command::new(gcc);
        command.arg("-static").arg(object).args(["-lm", "-x", "c"]);
        self.build(&mut command, &self.keep(source.as_bytes(), "c")?)
    }

    fn c_command(&self, compiler: Compiler, flags: &[&str]) -> Result<Command> {
        let mut command = match compiler {
            Compiler::Clang => self.clang(),
            Compiler::Gcc => {
                let (gcc, version) = find_gcc()?;
                let mut command = Command::new(gcc);
                // The version is part of the command only so that it reaches the cache's key.
                command.env("GCC_VERSION", version);
                command
            }
        };
        let narrowing = (!self.target.satisfies("avx512f")?).then_some("-mno-avx512f");
        command.args(flags).args(narrowing).args(["-fPIC", "-c"]);
        Ok(command)
    }

    fn clang(&self) -> Command {
        Command::new(&self.clang)
    }

    fn link(&self, object: &Path, flags: &[&str]) -> Result<Library> {
        Library::open(&self.build(self.clang().args(["-shared", "-Wl,--no-as-needed"]).args(flags), object)?)
    }

    /// Runs `COMMAND INPUT -o OUTPUT`, unless an earlier run has left that output.
    fn build(&self, command: &mut Command, input: &Path) -> Result<PathBuf> {
        let mut key = DefaultHasher::new();
        let source = fs::read(input).with_context(|| format!("cannot read {}", input.display()))?;
        (
            format!("{command:?}"),
            source,
            read("peers/convention.h")?,
            read("peers/twins.h")?,
            read("peers/loops.h")?,
            read("records.swath")?,
            &self.clang_version,
            &self.cpu,
        )
            .hash(&mut key);
        let built = self.cache.join(format!("{:016x}", key.finish()));
        if !built.exists() {
            let unfinished = built.with_extension(std::process::id().to_string());
            output(command.arg(input).arg("-o").arg(&unfinished))?;
            fs::rename(unfinished, &built)?;
        }
        Ok(built)
    }
}

impl Library {
    fn open(path: &Path) -> Result<Library> {
        // SAFETY: the library was built from this repository, and its initializers only fill tables.
        let library = unsafe { libloading::Library::new(path) }?;
        Ok(Library(Box::leak(Box::new(library))))
    }

    pub fn address(self, symbol: &str) -> Result<*const c_void> {
        // SAFETY: any symbol has an address.
        Ok(*unsafe { self.0.get::<*const c_void>(symbol.as_bytes()) }?)
    }
}

/// The command, and its version.
fn find_gcc() -> Result<(String, String)> {
    let (gcc, _) = find_tool("GCC", &["gcc"], "on Debian or Ubuntu: apt-get install gcc")?;
    let version = output(Command::new(&gcc).arg("-dumpfullversion"))?;
    Ok((gcc, version))
}

/// The command that `variable` names, or else the first of `names` that runs, and its version.
fn find_tool(variable: &str, names: &[&str], remedy: &str) -> Result<(String, String)> {
    let chosen = env::var(variable).ok();
    let candidates = chosen.as_deref().map_or(names.to_vec(), |chosen| vec![chosen]);
    for name in &candidates {
        if let Ok(version) = output(Command::new(name).arg("--version")) {
            return Ok((name.to_string(), version.split(['\n', '(']).next().unwrap_or_default().trim().into()));
        }
    }
    bail!("cannot run `{}`: install it ({remedy}), or set {variable} to its path", candidates.join("` or `"))
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr).trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}
