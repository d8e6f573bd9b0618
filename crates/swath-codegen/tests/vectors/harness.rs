//! Builds a loop around a piece of lowered IR, and compares its machine code with the interpreter.

use crate::decode;
use crate::guarded::{Guarded, PAGE};
use crate::inputs::{self, COUNT, INPUTS, Random};
use crate::job::{self, Job, Lanes};
use crate::qemu::Qemu;
use std::{env, panic::catch_unwind};
use swath_ir::{Argument, Buffer, Settings, interpret};
use swath_ir::{Builder, Elem, FuncId, Function, Hints, Module, Op, Pos, Stage, Type, Value};
use swath_target::Target;

pub const INTEGERS: [Elem; 4] = [Elem::I8, Elem::I16, Elem::I32, Elem::I64];
pub const NUMBERS: [Elem; 6] = [Elem::I8, Elem::I16, Elem::I32, Elem::I64, Elem::F32, Elem::F64];

/// The named targets, and the switches and tunings that pick other sequences.
const TARGETS: [&str; 10] = [
    "sse4.2",
    "avx",
    "avx2",
    "avx2,-fma,-bmi2,-popcnt,tune=intel",
    "avx2,+avxvnni,tune=zen3",
    "avx512",
    "avx512,width=256",
    "avx512,+avx512vbmi,+avx512bitalg,+avx512vpopcntdq,+avx512vnni",
    "aarch64,+dotprod",
    "armv7",
];

/// Every lane count of each of these elements.
pub fn types(elems: &[Elem]) -> impl Iterator<Item = Type> {
    elems.iter().flat_map(|&elem| (0..=Type::MAX_LANES.ilog2()).map(move |power| Type::vector(elem, 1 << power)))
}

/// Decides which cases run, and collects their failures.
pub struct Matrix {
    /// None if all cases run.
    one_in: Option<u64>,
    filter: Option<String>,
    random: Random,
    targets: Vec<Target>,
    inputs: Guarded,
    /// None if there is no emulator to wait for.
    waiting: Option<Vec<Job>>,
    /// For each target, what runs it if it is an ARM one.
    emulators: Vec<Option<Qemu>>,
    failures: Vec<String>,
}

/// The emulator holds a batch in its memory several times over.
const BATCH_BYTES: usize = 32 << 20;

impl Matrix {
    /// Runs `cases`, or by default one in `one_in` of them, each on a third of the targets.
    pub fn run(one_in: u64, cases: impl FnOnce(&mut Matrix)) {
        let [filter, target, full, emulates] =
            ["CASE", "TARGET", "FULL", "EMULATE"].map(|name| env::var(format!("SWATH_{name}")).ok());
        let names = target.as_deref().map_or(TARGETS.to_vec(), |name| vec![name]);
        let mut matrix = Matrix {
            one_in: (filter.is_none() && full.is_none()).then_some(one_in),
            filter,
            random: Random(one_in),
            targets: names.iter().map(|name| name.parse().unwrap()).collect(),
            inputs: Guarded::new(&INPUTS),
            waiting: emulates.map(|_| Vec::new()),
            emulators: Vec::new(),
            failures: Vec::new(),
        };
        for target in &matrix.targets {
            let qemu = target.arch.is_arm().then(|| Qemu::start(target.arch)).transpose();
            match qemu {
                Err(tool) if env::var_os("CI").is_some() => panic!("{tool} is not installed"),
                Err(tool) => eprintln!("skipped: running code for {target}, which needs {tool}"),
                Ok(None) if !is_executable(target) && !is_emulated(target) => {
                    eprintln!("skipped: running code for {target}, which this CPU and the emulator lack");
                }
                Ok(None) if !is_executable(target) && matrix.waiting.is_none() => {
                    eprintln!("skipped: running code for {target}, which this CPU lacks; SWATH_EMULATE=1 runs it");
                }
                Ok(_) => {}
            }
            matrix.emulators.push(qemu.unwrap_or(None));
        }
        cases(&mut matrix);
        matrix.emulate_above(0);
        let shown: Vec<&str> = matrix.failures.iter().take(40).map(String::as_str).collect();
        assert!(shown.is_empty(), "{} failures:\n{}", matrix.failures.len(), shown.join("\n"));
    }

    /// A case whose operands have the lane count of `ty`, and whose `memory` has its element.
    pub fn case(&mut self, name: &str, ty: Type, body: impl Fn(&mut Kernel)) {
        let name = format!("{name} of {ty}");
        // Many lanes take long, and mostly repeat what fewer do.
        let odds = self.one_in.map_or(1, |one_in| one_in * u64::from(ty.lanes().div_ceil(16)));
        if self.random.below(odds) != 0 || self.filter.as_ref().is_some_and(|text| !name.contains(text)) {
            return;
        }
        let (mut cases, third) = ([None, None], self.random.below(3) as usize);
        let step = if self.one_in.is_some() && self.targets.len() > 1 { 3 } else { 1 };
        for (target, qemu) in self.targets.iter().zip(&mut self.emulators).skip(third % step).step_by(step) {
            let usize = Elem::int(target.shape().usize_bits);
            let case = &*cases[usize::from(usize == Elem::I64)].get_or_insert_with(|| Case::new(ty, usize, &body));
            let name = format!("{name} on {target}");
            match catch_unwind(|| case.compile(target)).unwrap_or(Err("the compiler panicked".into())) {
                Err(problem) => self.failures.push(format!("{name}: {problem}")),
                Ok((code, meets_fault)) => {
                    let flushes_early = target.arch.is_arm() && case.module.functions[0].attributes.flush_denormals;
                    let (first_memory, expected) = (case.first_memory.clone(), case.expected.clone());
                    let job = Job { name, code, first_memory, expected, flushes_early };
                    if is_executable(target) {
                        self.failures.extend(job.run(&mut self.inputs));
                    } else if target.arch.is_arm() {
                        self.failures.extend(qemu.as_mut().and_then(|qemu| qemu.run(&job)));
                    } else if let Some(waiting) = self.waiting.as_mut().filter(|_| !meets_fault && is_emulated(target))
                    {
                        waiting.push(job);
                    }
                }
            }
        }
        self.emulate_above(BATCH_BYTES);
    }

    fn emulate_above(&mut self, bytes: usize) {
        if let Some(waiting) = self.waiting.as_mut().filter(|jobs| jobs.iter().map(Job::size).sum::<usize>() > bytes) {
            self.failures.extend(job::emulate(std::mem::take(waiting)));
        }
    }
}

fn is_executable(target: &Target) -> bool {
    target.missing_on_host().iter().next().is_none()
}

fn is_emulated(target: &Target) -> bool {
    Target::AVX512.features.contains(target.features)
}

/// The body of a loop that runs once for each vector of inputs.
pub struct Kernel {
    pub b: Builder<'static>,
    pub round: Value,
    /// One page, between two that are unmapped.
    pub memory: Value,
    /// Whether the function runs with subnormals flushed.
    pub flush: bool,
    lanes: u32,
    rounds: usize,
    inputs: Value,
    results: Value,
    result_types: Vec<Type>,
}

impl Kernel {
    /// Operand 0, 1 or 2.
    pub fn input(&mut self, ty: Type, operand: usize) -> Value {
        if ty.is_bool() {
            return self.mask(ty.with_elem(Elem::I32), operand);
        }
        let (size, pool) = (u64::from(ty.elem().bytes()), inputs::start(ty.elem(), operand));
        let first = self.b.binary_imm(Op::Mul, self.round, u64::from(self.lanes.max(ty.lanes())) * size);
        let first = self.b.binary_imm(Op::And, first, COUNT as u64 * size - 1);
        let index = self.b.binary_imm(Op::Add, first, pool as u64);
        self.b.emit(Op::Read, ty, &[self.inputs, index], 0)
    }

    /// A mask that comes from comparing lanes of type `ty`.
    pub fn mask(&mut self, ty: Type, operand: usize) -> Value {
        let (a, b) = (self.input(ty, operand), self.input(ty, (operand + 1) % 3));
        self.b.binary(if ty.is_float() { Op::FLt } else { Op::LtS }, a, b)
    }

    /// A `usize` below `end`. It takes every such value, or with many lanes a spread that includes the last ones.
    pub fn counter(&mut self, end: u32) -> Value {
        let step = if end as usize > self.rounds { 37 } else { 1 };
        let spread = self.b.binary_imm(Op::Mul, self.round, step);
        let spread = self.b.binary_imm(Op::RemU, spread, end.into());
        let last = self.b.usize(u64::from(end) - 1);
        self.b.binary(Op::Sub, last, spread)
    }

    /// Emits an instruction and keeps its result.
    pub fn keep(&mut self, op: Op, ty: Type, args: &[Value], imm: u64) {
        let result = self.b.emit(op, ty, args, imm);
        self.result(result);
    }

    pub fn result(&mut self, value: Value) {
        let start: usize = self.result_types.iter().map(|&ty| bytes(ty) * self.rounds).sum();
        let offset = self.b.binary_imm(Op::Mul, self.round, bytes(self.b.ty(value)) as u64);
        let index = self.b.binary_imm(Op::Add, offset, start as u64);
        self.b.emit(Op::Write, Type::VOID, &[self.results, index, value], 0);
        self.result_types.push(self.b.ty(value));
    }
}

fn bytes(ty: Type) -> usize {
    (ty.lanes() * ty.elem().bytes()) as usize
}

struct Case {
    module: Module,
    first_memory: Vec<u8>,
    expected: Vec<Lanes>,
}

impl Case {
    fn new(ty: Type, usize: Elem, body: impl FnOnce(&mut Kernel)) -> Case {
        let mut b = Builder::plain(Function::new("case".into(), Pos::NONE, usize));
        let [inputs, results, memory] = [(Elem::I8, false), (Elem::I8, true), (ty.elem(), true)]
            .map(|(elem, mutable)| b.param(Type::pointer(elem, mutable)));
        let rounds = (COUNT / ty.lanes() as usize).max(ty.lanes().min(32) as usize + 3);
        let range = [0, rounds as u64, 1].map(|number| b.usize(number));
        let round = b.begin_for(range, &[], &[], Hints::default()).1[0];
        let mut kernel =
            Kernel { b, round, memory, flush: false, lanes: ty.lanes(), rounds, inputs, results, result_types: vec![] };
        body(&mut kernel);
        kernel.b.end(&[]);
        let mut module = Module::default();
        module.add_function(kernel.b.finish());
        module.functions[0].attributes.flush_denormals = kernel.flush;
        module.functions[0].sweep();
        swath_ir::verify(&module, Stage::Lowered).unwrap();

        let sizes = kernel.result_types.iter().map(|&ty| (ty.elem(), bytes(ty) * rounds));
        let mut random = Random(7);
        let first_memory: Vec<u8> = (0..PAGE).map(|_| random.next() as u8 & ty.elem().ones() as u8).collect();
        let (mut results, mut memory) = (vec![0; sizes.clone().map(|(_, size)| size).sum()], first_memory.clone());
        let buffers = [Buffer::Shared(&INPUTS), Buffer::Mutable(&mut results), Buffer::Mutable(&mut memory)];
        let settings = Settings::new(Target::SSE42.features);
        interpret(&module, FuncId(0), buffers.map(Argument::Memory).into(), settings).unwrap();
        let results = sizes.map(|(elem, size)| Lanes { elem: elem as usize, bytes: results.drain(..size).collect() });
        let expected = results.chain([Lanes { elem: ty.elem() as usize, bytes: memory }]).collect();
        Case { module, first_memory, expected }
    }

    /// The code, and whether the emulator gets one of its instructions wrong.
    fn compile(&self, target: &Target) -> Result<(Vec<u8>, bool), String> {
        let mut module = self.module.clone();
        swath_opt::legalize::run(&mut module, target, false, None).map_err(|error| error.message)?;
        swath_ir::verify(&module, Stage::Legal).map_err(|error| error.message)?;
        let code = swath_codegen::compile(&module, target, &Default::default()).map_err(|error| error.message)?;
        let text = &code.bytes[..code.text_len as usize];
        if env::var_os("SWATH_SHOW").is_some() {
            println!("{module}{}", if target.arch.is_arm() { String::new() } else { decode::listing(text) });
        }
        if target.arch.is_arm() {
            return Ok((code.bytes, false));
        }
        decode::check_features(text, target)?;
        let meets_fault = decode::meets_emulator_fault(text);
        Ok((code.bytes, meets_fault))
    }
}
