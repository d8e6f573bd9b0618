//! Random programs. Each function takes a pointer to the one memory, and may call the functions after it.

use fastrand::Rng;
use std::marker::Copy;
use swath_ir::{Builder, Elem, FuncId, Function, Hints, Module, Op, Op::*, Pos, TrapKind, Type, Value};
use swath_target::{Arch, Feature, Target};

/// Indexes stay below 512, and the widest access has 64 bytes.
const MEMORY_BYTES: usize = 640;
const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const BINARY: &[Op] = &[
    Add,
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Shl,
    ShrS,
    ShrU,
    RotateLeft,
    RotateRight,
    MinS,
    MinU,
    MaxS,
    MaxU,
    MulHighS,
    MulHighU,
];
const TESTS: &[Op] = &[
    Eq,
    Ne,
    LtS,
    LtU,
    LeS,
    LeU,
    AddOverflowsS,
    AddOverflowsU,
    SubOverflowsS,
    SubOverflowsU,
    MulOverflowsS,
    MulOverflowsU,
];

pub fn memory(seed: u64) -> Vec<u8> {
    let mut random = Rng::with_seed(seed);
    (0..MEMORY_BYTES / 8).flat_map(|_| edge(&mut random, Elem::I64).to_le_bytes()).collect()
}

fn edge(random: &mut Rng, elem: Elem) -> u64 {
    let power = 1u64 << random.u32(..elem.bits());
    let choices = [0, 1, u64::MAX, elem.sign_bit(), power, power - 1, random.u64(..10), random.u64(..), random.u64(..)];
    choices[random.usize(..choices.len())] & elem.ones()
}

pub fn module(seed: u64, target: &Target) -> Module {
    let mut random = Rng::with_seed(seed);
    let mut types =
        [&INTEGERS[..], &[Type::I64, Type::BOOL, Type::F32, Type::F64, Type::vector(Elem::I32, 4)]].concat();
    types.push(Type::vector(Elem::I32, target.shape().lanes(32, false)));
    // Some programs crowd one class of registers.
    match random.u8(..4) {
        0 => types.truncate(6),
        1 => drop(types.drain(..5)),
        _ => {}
    }
    let mut signatures = vec![(Vec::new(), vec![Type::I64])];
    for _ in 0..random.usize(..3) {
        signatures.push((some_types(&mut random, &types), some_types(&mut random, &types)));
    }
    let (mut module, usize) = (Module::default(), Elem::int(target.shape().usize_bits));
    for (index, (params, results)) in signatures.iter().enumerate() {
        let mut builder = Builder::plain(Function::new(format!("f{index}").into(), Pos(1), usize));
        builder.set_result_types(results.clone());
        let memory = builder.param(Type::pointer(Elem::I8, true));
        let values = params.iter().map(|&ty| builder.param(ty)).collect();
        let (random, labels) = (random.fork(), Vec::new());
        let mut generator = Generator {
            builder,
            random,
            target,
            types: &types,
            signatures: &signatures,
            index,
            memory,
            values,
            labels,
            counters: Vec::new(),
            last_index: None,
        };
        generator.statements(3);
        let results = generator.picks(results);
        generator.builder.ret(&results);
        module.add_function(generator.builder.finish());
    }
    let mut host = Builder::plain(Function::new("host".into(), Pos(1), usize));
    host.set_result_types(vec![Type::I64]);
    [Type::I8, Type::I64].into_iter().for_each(|ty| _ = host.param(ty));
    host.trap(TrapKind::HostFailed);
    let id = module.add_function(host.finish());
    module.functions[id.0 as usize].attributes.external = true;
    module.functions[0].attributes.flush_denormals = random.u8(..8) == 0;
    module
}

fn some_types(random: &mut Rng, types: &[Type]) -> Vec<Type> {
    let count = if random.u8(..4) == 0 { random.usize(..40) } else { random.usize(..5) };
    (0..count).map(|_| types[random.usize(..types.len())]).collect()
}

struct Generator<'a> {
    builder: Builder<'a>,
    random: Rng,
    target: &'a Target,
    types: &'a [Type],
    signatures: &'a [(Vec<Type>, Vec<Type>)],
    index: usize,
    memory: Value,
    /// Those in scope.
    values: Vec<Value>,
    /// The open constructs, the types of their results, and whether `continue` may name them.
    labels: Vec<(Value, Vec<Type>, bool)>,
    /// The counters of the open loops that stay below 15, each with an invariant that is 15 or 16.
    counters: Vec<[Value; 2]>,
    /// What the last index added to its constant, if anything, and that constant.
    last_index: Option<(Option<Value>, u64)>,
}

impl Generator<'_> {
    fn choose<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn statements(&mut self, depth: u32) {
        let first = self.values.len();
        for _ in 0..self.random.u32(..10 + 12 * depth) {
            self.builder.pos = Pos(self.random.u32(1..1000));
            match self.random.u8(..40) {
                0 | 1 if depth > 0 => self.conditional(depth - 1),
                2 | 3 if depth > 0 => self.repeat(depth - 1),
                4 if depth > 0 => self.cases(),
                5 => self.call(),
                6 => self.way_out(),
                7 | 8 => {
                    let ty = self.choose(self.types);
                    let value = self.pick(ty);
                    self.write(value);
                }
                9 => self.update(),
                _ => {
                    let ty = self.choose(self.types);
                    let value = self.compute(ty);
                    self.values.push(value);
                }
            }
        }
        for place in first..self.values.len() {
            if self.random.bool() {
                self.write(self.values[place]);
            }
        }
    }

    fn pick(&mut self, ty: Type) -> Value {
        let fitting: Vec<Value> = self.values.iter().copied().filter(|&value| self.builder.ty(value) == ty).collect();
        match self.random.u8(..10) {
            0 => self.constant(ty),
            1 => self.compute(ty),
            _ if fitting.is_empty() => self.read(ty),
            2 => self.read(ty),
            3..6 => fitting[fitting.len() - 1],
            _ => self.choose(&fitting),
        }
    }

    fn picks(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.pick(ty)).collect()
    }

    fn constant(&mut self, ty: Type) -> Value {
        let lane = if ty.is_float() {
            ty.elem().float_lane(self.choose(&[0.0, -0.0, 1.5, -3.0, f64::NAN, 1e-40]))
        } else {
            edge(&mut self.random, ty.elem())
        };
        self.builder.constant(ty, lane)
    }

    /// Often next to the last one, so that accesses can be joined.
    fn index(&mut self) -> Value {
        let is_in_scope = |part: Value| self.values.contains(&part);
        let (part, constant) = match self.last_index.filter(|(part, _)| part.is_none_or(is_in_scope)) {
            Some((part, last)) if self.random.bool() => (part, last ^ self.choose(&[0, 4, 8, 16])),
            _ => (self.index_part(), self.random.u64(..256) & self.choose(&[0, 0x30, 0xf8, 0xff])),
        };
        self.last_index = Some((part, constant));
        let constant = self.builder.usize(constant);
        part.map_or(constant, |part| self.builder.binary(Add, part, constant))
    }

    /// A number below 256.
    fn index_part(&mut self) -> Option<Value> {
        let usize = Elem::int(self.target.shape().usize_bits);
        let part = if let Some(&[counter, invariant]) = self.counters.last().filter(|_| self.random.u8(..4) > 0) {
            let (scale, top) = (self.choose(&[1, 1, 3, 4, 8, 16]), self.builder.usize(240));
            let scaled = self.builder.binary_imm(Mul, counter, scale);
            match self.choose(&[Const, Const, Const, Const, Xor, Add, Sub, Mul]) {
                Const => scaled,
                Xor => self.builder.binary(Sub, top, scaled),
                op => self.builder.binary(op, invariant, counter),
            }
        } else {
            let fitting: Vec<Value> =
                self.values.iter().copied().filter(|&value| self.builder.ty(value) == Type::I64).collect();
            let any = self.random.choice(fitting).filter(|_| self.random.bool())?;
            let any = self.builder.resize(any, usize, false);
            let small = self.builder.binary_imm(And, any, 31);
            self.builder.binary_imm(Shl, small, self.random.u64(..4))
        };
        self.values.push(part);
        Some(part)
    }

    fn read(&mut self, ty: Type) -> Value {
        if ty.is_bool() {
            let byte = self.read(Type::I8);
            return self.builder.binary_imm(LtS, byte, 1);
        }
        let index = self.index();
        self.builder.emit(Read, ty, &[self.memory, index], 0)
    }

    /// Hides the payload of a NaN, which is unspecified.
    fn write(&mut self, mut value: Value) {
        let ty = self.builder.ty(value);
        if ty.is_float() {
            let (is_nan, stand_in) = (self.builder.unary(IsNan, value), self.builder.float(ty, 7.0));
            value = self.builder.select(is_nan, stand_in, value);
        } else if ty.is_bool() {
            value = self.builder.convert(self.random.choice([ExtendU, ExtendS]).unwrap(), value, Elem::I16);
        }
        let index = self.index();
        self.builder.emit(Write, Type::VOID, &[self.memory, index, value], 0);
    }

    fn update(&mut self) {
        let (ty, op, index) = (self.choose(&INTEGERS), self.choose(&[Add, Sub, And, Or, Xor]), self.index());
        let (other, old) = (self.pick(ty), self.builder.emit(Read, ty, &[self.memory, index], 0));
        let new =
            if self.random.bool() { self.builder.binary(op, old, other) } else { self.builder.binary(op, other, old) };
        self.builder.emit(Write, Type::VOID, &[self.memory, index, new], 0);
    }

    fn apply(&mut self, ops: &[Op], types: &[Type]) -> Value {
        let (op, args) = (self.choose(ops), self.picks(types));
        self.builder.apply(op, &args)
    }

    fn compute(&mut self, ty: Type) -> Value {
        let (other, float) = (self.choose(&INTEGERS), self.choose(&[Type::F32, Type::F64]));
        match self.random.u8(..12) {
            _ if ty.is_vector() => self.apply(&[Add, Sub, Xor, MinS], &[ty, ty]),
            4..8 if self.target.arch != Arch::X86_64 && !ty.is_bool() && self.random.bool() => self.only_on_arm(ty),
            0 => {
                let args = self.picks(&[Type::BOOL, ty, ty]);
                self.builder.select(args[0], args[1], args[2])
            }
            1..4 if ty.is_bool() => self.apply(&[And, Or, Xor, Eq, Ne], &[ty, ty]),
            4 | 5 if ty.is_bool() => self.apply(&[FEq, FNe, FLt, FLe], &[float, float]),
            6 | 7 if ty.is_bool() => {
                let bits = self.idiom(other);
                self.builder.binary_imm(self.random.choice([Eq, Ne, LtS, LeS, LeU]).unwrap(), bits, 0)
            }
            _ if ty.is_bool() => self.apply(TESTS, &[other, other]),
            1 | 2 if ty.is_float() => self.apply(&[FNeg, FAbs, Sqrt, Floor, Ceil, Trunc, RoundEven], &[ty]),
            3 | 4 if ty.is_float() && self.target.has(Feature::Fma) => self.apply(&[MulAdd], &[ty, ty, ty]),
            5 | 6 if ty.is_float() => {
                let (op, from) = if float == ty { (SToFloat, other) } else { (FloatToFloat, float) };
                let value = self.pick(from);
                self.builder.convert(op, value, ty.elem())
            }
            _ if ty.is_float() => self.apply(&[FAdd, FSub, FMul, FDiv], &[ty, ty]),
            1 => {
                let value = self.pick(other);
                self.builder.resize(value, ty.elem(), self.random.bool())
            }
            2 if self.target.has(Feature::Popcnt) => self.apply(&[CountOnes, Abs, SwapBytes], &[ty]),
            3 => self.apply(&[LeadingZeros, TrailingZeros], &[ty]),
            4 if self.target.has(Feature::Bmi2) => self.apply(&[Pext, Pdep], &[ty, ty]),
            5 => {
                let (op, args) = (self.choose(&[DivS, DivU, RemS, RemU]), self.picks(&[ty, ty]));
                let divisor = self.builder.binary_imm(Or, args[1], 1);
                self.builder.binary(op, args[0], divisor)
            }
            6 | 7 => self.idiom(ty),
            _ => {
                let rotates = self.target.arch == Arch::X86_64 || ty.bits() >= 32;
                let ops = BINARY.iter().copied().filter(|op| rotates || !matches!(op, RotateLeft | RotateRight));
                self.apply(&ops.collect::<Vec<Op>>(), &[ty, ty])
            }
        }
    }

    /// What is legal there and not on x86, and the spellings that only their selection looks for.
    fn only_on_arm(&mut self, ty: Type) -> Value {
        let (other, float) = (self.choose(&INTEGERS), self.choose(&[Type::F32, Type::F64]));
        match self.random.u8(..6) {
            0 if ty.is_float() => {
                let value = self.pick(other);
                self.builder.convert(UToFloat, value, ty.elem())
            }
            1 if ty.is_float() => self.apply(&[MulAdd], &[ty, ty, ty]),
            2 if ty.is_float() => self.apply(&[Round], &[ty]),
            3 if ty.is_float() => {
                // The sign of a NaN is unspecified.
                let (magnitude, sign) = (self.pick(ty), self.read(ty));
                self.builder.binary(CopySign, magnitude, sign)
            }
            _ if ty.is_float() => self.apply(&[FMin, FMax, FMinNum, FMaxNum], &[ty, ty]),
            0 if ty.bits() >= 32 => {
                let value = self.pick(float);
                self.builder.convert(self.random.choice([FloatToS, FloatToU]).unwrap(), value, ty.elem())
            }
            0 | 1 => self.apply(&[CountOnes, Abs, SwapBytes, ReverseBits], &[ty]),
            _ => {
                let (x, y) = (self.pick(ty), self.modified(ty));
                let x = if self.random.u8(..4) == 0 { self.modified(ty) } else { x };
                let [a, b] = self.choose(&[[x, y], [y, x]]);
                match self.choose(&[Add, Sub, Mul, And, Or, Xor, LtS, LeU, Select]) {
                    Select => {
                        let condition = self.pick(Type::BOOL);
                        self.builder.select(condition, a, b)
                    }
                    op @ (LtS | LeU) => {
                        let holds = self.builder.binary(op, a, b);
                        self.builder.convert(ExtendU, holds, ty.elem())
                    }
                    op => self.builder.binary(op, a, b),
                }
            }
        }
    }

    /// A new value that an operand may be able to absorb.
    fn modified(&mut self, ty: Type) -> Value {
        let other = self.choose(&INTEGERS);
        let (x, count) = (self.pick(other), self.random.u64(..64) & self.choose(&[3, 63]));
        let x = self.builder.resize(x, ty.elem(), self.random.bool());
        match self.choose(&[Shl, ShrS, ShrU, RotateLeft, Xor, Sub, Add, Mul, And]) {
            Xor => self.builder.not(x),
            Sub => self.builder.neg(x),
            Add => self.builder.binary_imm(Add, x, 1),
            And => x,
            op => self.builder.binary_imm(op, x, count),
        }
    }

    /// The spellings that selection looks for, and their near misses.
    fn idiom(&mut self, ty: Type) -> Value {
        let (x, n, op) = (self.pick(ty), self.pick(ty), self.choose(&[And, And, And, Or, Xor, Add]));
        let (constant, choice, builder) = (self.constant(ty), self.random.u8(..10), &mut self.builder);
        let (one, ones) = (builder.constant(ty, 1), builder.constant(ty, ty.elem().ones()));
        let y = match choice {
            0 => builder.binary(Add, x, ones),
            1 => builder.neg(x),
            2 => builder.not(n),
            3..7 => {
                let shifted = builder.binary(Shl, if choice == 6 { ones } else { one }, n);
                match choice {
                    3 => shifted,
                    4 => builder.binary(Sub, shifted, one),
                    _ => builder.not(shifted),
                }
            }
            7 => {
                let shifted = builder.binary(ShrU, x, n);
                return builder.binary(op, shifted, constant);
            }
            8 => {
                let is_less = builder.binary(LtU, n, constant);
                let bit = builder.convert(ExtendU, is_less, ty.elem());
                return builder.binary(self.random.choice([Add, Sub]).unwrap(), x, bit);
            }
            _ => builder.binary_imm(Shl, n, self.random.u64(..5)),
        };
        if self.random.bool() { builder.binary(op, x, y) } else { builder.binary(op, y, x) }
    }

    /// A region's statements, and its values of `types`.
    fn region(&mut self, depth: u32, params: &[Value], types: &[Type]) -> Vec<Value> {
        if params.is_empty() && self.random.u8(..3) == 0 {
            return types.iter().map(|&ty| self.constant(ty)).collect();
        }
        let scope = self.values.len();
        self.values.extend(params);
        self.statements(depth);
        let results = self.picks(types);
        self.values.truncate(scope);
        results
    }

    fn close(&mut self, values: &[Value]) {
        self.labels.pop();
        let results = self.builder.end(values);
        self.values.extend(results);
    }

    /// Sometimes the result of an `if`, as `&&` and `||` give.
    fn condition(&mut self, depth: u32) -> Value {
        if depth == 0 || self.random.u8(..3) > 0 {
            return self.compute(Type::BOOL);
        }
        let first = self.condition(depth - 1);
        self.builder.begin_if(first);
        let (scope, second) = (self.values.len(), self.condition(depth - 1));
        self.values.truncate(scope);
        self.builder.begin_else(&[second]);
        let otherwise = self.pick(Type::BOOL);
        self.values.truncate(scope);
        let joined = self.builder.end(&[otherwise])[0];
        if self.random.bool() { joined } else { self.builder.not(joined) }
    }

    fn conditional(&mut self, depth: u32) {
        let (condition, types) = (self.condition(2), some_types(&mut self.random, self.types));
        let label =
            self.builder.begin_if_hinted(condition, Hints { cold: self.random.u8(..5) == 0, ..Hints::default() });
        self.labels.push((label, types.clone(), false));
        let first = self.region(depth, &[], &types);
        self.builder.begin_else(&first);
        let second = self.region(0, &[], &types);
        self.close(&second);
    }

    /// A chain of `if`s on one value, nested or in a row, which may become a jump table.
    fn cases(&mut self) {
        let (ty, types) = (self.choose(&INTEGERS), vec![self.choose(self.types)]);
        let (any, lowest, is_nested) = (self.pick(ty), edge(&mut self.random, ty.elem()), self.random.bool());
        let small = self.builder.binary_imm(And, any, 15);
        let subject = self.builder.binary_imm(Add, small, lowest.wrapping_sub(2));
        let (block, count) = (self.builder.begin_block(), self.random.usize(3..10));
        self.labels.push((block, types.clone(), false));
        for _ in 0..count {
            let near = lowest.wrapping_add(self.random.u64(..12));
            let key = if self.random.u8(..6) == 0 { edge(&mut self.random, ty.elem()) } else { near };
            let is_case = self.builder.binary_imm(Eq, subject, key);
            self.builder.begin_if(is_case);
            let values = self.region(0, &[], &types);
            if is_nested {
                self.builder.begin_else(&values);
            } else {
                self.builder.break_to(block, &values);
                self.builder.end(&[]);
            }
        }
        let (scope, mut values) = (self.values.len(), self.picks(&types));
        self.values.truncate(scope);
        for _ in 0..count * usize::from(is_nested) {
            values = self.builder.end(&values).to_vec();
        }
        self.close(&values);
    }

    fn repeat(&mut self, depth: u32) {
        // On ARMv7 a pass sees to it that loops count in `usize`.
        let counters = if self.target.arch == Arch::Armv7 { &[Type::I32] } else { &INTEGERS[..] };
        let (ty, types) = (self.choose(counters), some_types(&mut self.random, self.types));
        let (first, start, any) = (self.picks(&types), self.pick(ty), self.pick(ty));
        let hints = Hints { cold: self.random.u8(..5) == 0, ..Hints::default() };
        let length = self.builder.binary_imm(And, any, self.random.choice([3, 4, 7]).unwrap());
        if self.random.u8(..3) == 0 {
            return self.sweep(depth, [start, length], &first, &types);
        }
        if self.random.bool() {
            let (end, odd) = (self.builder.binary(Add, start, length), self.builder.binary_imm(Or, length, 1));
            let step = self.random.choice([1, 1, 2, 3, 4]).map(|step| self.builder.constant(ty, step));
            let step = step.filter(|_| self.random.u8(..5) > 0).unwrap_or(odd);
            let (label, params) = self.builder.begin_for([start, end, step], &first, &[], hints);
            self.labels.push((label, types.clone(), true));
            let next = self.region(depth, &params, &types);
            return self.close(&next);
        }
        let (label, params) = self.builder.begin_loop(&[&[length], &first[..]].concat(), &[], hints);
        self.labels.push((label, types.clone(), false));
        let is_done = self.builder.binary_imm(Eq, params[0], 0);
        self.builder.begin_if(is_done);
        self.builder.break_to(label, &params[1..]);
        self.builder.end(&[]);
        let next = self.region(depth, &params, &types);
        let left = self.builder.binary_imm(Sub, params[0], 1);
        self.close(&[&[left], &next[..]].concat());
    }

    /// A `for` whose counter is an index. Sometimes it is nothing else.
    fn sweep(&mut self, depth: u32, bounds: [Value; 2], first: &[Value], types: &[Type]) {
        let usize = Elem::int(self.target.shape().usize_bits);
        let [start, length] = bounds.map(|bound| self.builder.resize(bound, usize, false));
        let odd = self.builder.binary_imm(And, start, 1);
        let invariant = self.builder.binary_imm(Add, odd, 15);
        let start = if self.random.bool() { self.builder.usize(0) } else { self.builder.binary_imm(And, start, 7) };
        let (end, step) = (self.builder.binary(Add, start, length), self.builder.usize(self.random.u64(1..5)));
        let (label, params) = self.builder.begin_for([start, end, step], first, &[], Hints::default());
        self.labels.push((label, types.to_vec(), true));
        self.counters.push([params[0], invariant]);
        let (depth, hidden) = (self.choose(&[0, depth]), usize::from(self.random.bool()));
        let next = self.region(depth, &params[hidden..], types);
        self.counters.pop();
        self.close(&next);
    }

    /// A conditional `break`, `continue`, `return` or trap.
    fn way_out(&mut self) {
        let condition = self.compute(Type::BOOL);
        let choice = self.random.u8(..30);
        if choice == 0 {
            return self.builder.check(condition, TrapKind::AssertionFailed);
        }
        let label = self.random.choice(&self.labels).cloned();
        if label.is_none() && choice > 3 {
            return;
        }
        self.builder.begin_if(condition);
        match label.filter(|_| choice > 3) {
            Some((label, types, may_continue)) => {
                let values = self.region(0, &[], &types);
                if may_continue && self.random.bool() {
                    self.builder.continue_to(label, &values)
                } else {
                    self.builder.break_to(label, &values)
                }
            }
            None => {
                let (scope, values) = (self.values.len(), self.picks(&self.signatures[self.index].1));
                self.values.truncate(scope);
                self.builder.ret(&values);
            }
        }
        self.builder.end(&[]);
    }

    fn call(&mut self) {
        let callee = self.random.usize(self.index + 1..=self.signatures.len());
        let (args, results) = match self.signatures.get(callee) {
            // Calls in nested loops would multiply the interpreter's time.
            Some(_) if self.builder.open_loops() > 1 => return,
            Some((params, results)) => ([&[self.memory], &self.picks(params)[..]].concat(), &results[..]),
            None => (self.picks(&[Type::I8, Type::I64]), &[Type::I64][..]),
        };
        let results = self.builder.invoke(FuncId(callee as u32), &args, results);
        self.values.extend(results);
    }
}
