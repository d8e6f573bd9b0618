//! Four kernels of the suite as Cranelift IR. Cranelift has no vectorizer and no vector math, so they are vectorized
//! by hand, to its 128 bits.

use std::ffi::c_void;

use anyhow::Result;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F32X4, I32, I32X4, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Type, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};

const MEMORY: MemFlagsData = MemFlagsData::new().with_notrap();

/// The C parameters of a kernel whose second parameter is its number of four-byte elements, and its body.
#[derive(Clone, Copy)]
pub struct Recipe(&'static [Type], fn(&mut Builder, &[Value]));

pub fn recipe(name: &str) -> Option<Recipe> {
    Some(match name {
        "fold_add_i32" => Recipe(&[I64; 3], |b, parameters| sum(b, parameters, I32)),
        "sum_f32" => Recipe(&[I64; 3], |b, parameters| sum(b, parameters, F32)),
        "saxpy_f32" => Recipe(&[I64, I64, I64, I64, F32], saxpy),
        "black_scholes_f32" => Recipe(&[I64, I64, I64, I64, I64, I64, I64, I64, I64, I64, F32, F32], black_scholes),
        _ => return None,
    })
}

/// Its code is never freed.
pub struct Compiler {
    module: JITModule,
    context: cranelift_codegen::Context,
    scratch: FunctionBuilderContext,
}

impl Compiler {
    pub fn new() -> Result<Compiler> {
        let flags = [("opt_level", "speed"), ("enable_verifier", "false")];
        let module = JITModule::new(JITBuilder::with_flags(&flags, default_libcall_names())?);
        Ok(Compiler { context: module.make_context(), scratch: FunctionBuilderContext::new(), module })
    }

    /// Builds the IR, compiles it and makes it executable.
    pub fn compile(&mut self, Recipe(types, body): Recipe) -> Result<*const c_void> {
        self.module.clear_context(&mut self.context);
        let signature = &mut self.context.func.signature;
        signature.params.extend(types.iter().map(|&ty| AbiParam::new(ty)));
        signature.returns.push(AbiParam::new(I32));

        let mut ir = FunctionBuilder::new(&mut self.context.func, &mut self.scratch);
        let entry = ir.create_block();
        ir.append_block_params_for_function_params(entry);
        ir.switch_to_block(entry);
        let parameters = ir.block_params(entry).to_vec();
        let (zero, end) = (ir.ins().iconst(I64, 0), ir.ins().ishl_imm_u(parameters[1], 2));
        let offset = ir.declare_var(I64);
        ir.def_var(offset, zero);
        let mut builder = Builder { ir, offset, end };
        body(&mut builder, &parameters);
        let mut ir = builder.ir;
        let success = ir.ins().iconst(I32, 0);
        ir.ins().return_(&[success]);
        ir.seal_all_blocks();
        ir.finalize(self.module.target_config());

        let id = self.module.declare_anonymous_function(&self.context.func.signature)?;
        self.module.define_function(id, &mut self.context)?;
        self.module.finalize_definitions()?;
        Ok(self.module.get_finalized_function(id).cast())
    }
}

/// `op!(b.fmul(x, y))` evaluates its operands first, so that they can nest.
macro_rules! op {
    ($b:ident.$name:ident($($operand:expr),*)) => { op!(@bind $b.$name [] $($operand,)*) };
    (@bind $b:ident.$name:ident [$($bound:ident)*] $next:expr, $($rest:expr,)*) => {{
        let operand = $next;
        op!(@bind $b.$name [$($bound)* operand] $($rest,)*)
    }};
    (@bind $b:ident.$name:ident [$($bound:ident)*]) => { $b.ir.ins().$name($($bound),*) };
}

/// Four accumulators, then a scalar tail.
fn sum(b: &mut Builder, parameters: &[Value], ty: Type) {
    let add = |b: &mut Builder, x, y| if ty == I32 { op!(b.iadd(x, y)) } else { op!(b.fadd(x, y)) };
    let accumulate = |b: &mut Builder, sum, ty, displacement| {
        let (old, x) = (b.ir.use_var(sum), b.load(ty, parameters[0], displacement));
        let new = add(b, old, x);
        b.ir.def_var(sum, new);
    };
    let (wide, zero) = if ty == I32 { (I32X4, op!(b.iconst(I32, 0))) } else { (F32X4, op!(b.f32const(0.0))) };
    let zeros = op!(b.splat(wide, zero));
    let sums = [(); 4].map(|()| b.variable(zeros));
    b.repeat(64, |b| (0..4).for_each(|part| accumulate(b, sums[part], wide, 16 * part as i32)));
    let [first, rest @ ..] = sums.map(|sum| b.ir.use_var(sum));
    let vector = rest.into_iter().fold(first, |x, y| add(b, x, y));
    let [first, rest @ ..] = [0u8, 1, 2, 3].map(|lane| op!(b.extractlane(vector, lane)));
    let total = rest.into_iter().fold(first, |x, y| add(b, x, y));
    let sum = b.variable(total);
    b.repeat(4, |b| accumulate(b, sum, ty, 0));
    op!(b.store(MEMORY, b.ir.use_var(sum), parameters[2], 0));
}

fn saxpy(b: &mut Builder, parameters: &[Value]) {
    let (ys, xs, a) = (parameters[0], parameters[2], parameters[4]);
    for (ty, a, step) in [(F32X4, op!(b.splat(F32X4, a)), 64), (F32, a, 4)] {
        b.repeat(step, |b| {
            for displacement in (0..step as i32).step_by(16) {
                let y = op!(b.fma(a, b.load(ty, xs, displacement), b.load(ty, ys, displacement)));
                b.store(y, ys, displacement);
            }
        });
    }
}

/// A vector loop, then the same body on one broadcast element at a time.
fn black_scholes(b: &mut Builder, parameters: &[Value]) {
    let [rate, vol] = [10, 11].map(|index| op!(b.splat(F32X4, parameters[index])));
    let drift = op!(b.fma(op!(b.fmul(vol, vol)), b.floats(0.5), rate));
    for step in [16, 4] {
        b.repeat(step, |b| {
            let [spot, strike, years] = [4, 6, 8].map(|index| match step {
                16 => b.load(F32X4, parameters[index], 0),
                _ => op!(b.splat(F32X4, b.load(F32, parameters[index], 0))),
            });
            let (spread, ratio) = (op!(b.fmul(vol, op!(b.sqrt(years)))), op!(b.fdiv(spot, strike)));
            let d1 = op!(b.fdiv(op!(b.fma(drift, years, ln(b, ratio))), spread));
            let (d2, decay) = (op!(b.fsub(d1, spread)), op!(b.fmul(op!(b.fneg(rate)), years)));
            let (n1, n2, discounted, one) = (cnd(b, d1), cnd(b, d2), op!(b.fmul(strike, exp(b, decay))), b.floats(1.0));
            let call = op!(b.fsub(op!(b.fmul(spot, n1)), op!(b.fmul(discounted, n2))));
            let (m1, m2) = (op!(b.fsub(one, n1)), op!(b.fsub(one, n2)));
            let put = op!(b.fsub(op!(b.fmul(discounted, m2)), op!(b.fmul(spot, m1))));
            for (price, out) in [(call, parameters[0]), (put, parameters[2])] {
                let price = if step == 16 { price } else { op!(b.extractlane(price, 0)) };
                b.store(price, out, 0);
            }
        });
    }
}

fn cnd(b: &mut Builder, d: Value) -> Value {
    let (one, floor) = (b.floats(1.0), b.floats(-80.0));
    let k = op!(b.fdiv(one, op!(b.fma(op!(b.fabs(d)), b.floats(0.2316419), one))));
    let poly = op!(b.fmul(b.polynomial(k, &[1.3302745, -1.8212559, 1.7814779, -0.35656378, 0.31938154]), k));
    let power = op!(b.fmul(op!(b.fmul(d, d)), b.floats(-0.5)));
    let power = b.select(FloatCC::LessThan, [power, floor], floor, power);
    let tail = op!(b.fmul(exp(b, power), op!(b.fmul(poly, b.floats(0.3989423)))));
    let (zero, complement) = (b.floats(0.0), op!(b.fsub(one, tail)));
    b.select(FloatCC::GreaterThan, [d, zero], complement, tail)
}

/// The algorithm of `peers/hand_avx2.c`.
fn exp(b: &mut Builder, x: Value) -> Value {
    let shifted = op!(b.fma(x, b.floats(std::f32::consts::LOG2_E), b.floats(12582912.0)));
    let k = op!(b.fsub(shifted, b.floats(12582912.0)));
    let r = op!(b.fma(k, b.floats(-1.4286068e-6), op!(b.fma(k, b.floats(-0.69314575), x))));
    let p = b.polynomial(r, &[0.0013814559, 0.008368735, 0.04166839, 0.16666521, 0.49999994, 1.0, 1.0]);
    let bits = op!(b.iadd(b.cast(I32X4, p), op!(b.ishl(b.cast(I32X4, shifted), op!(b.iconst(I32, 23))))));
    b.cast(F32X4, bits)
}

/// The algorithm of `peers/hand_avx2.c`.
fn ln(b: &mut Builder, x: Value) -> Value {
    const COEFFICIENTS: [f32; 9] =
        [-0.07634493, 0.12761575, -0.13160183, 0.14201759, -0.16623357, 0.20001227, -0.2500082, 0.3333333, -0.5];
    let (bits, shift) = (b.cast(I32X4, x), op!(b.iconst(I32, 23)));
    let exponent = op!(b.sshr(op!(b.isub(bits, op!(b.splat(I32X4, op!(b.iconst(I32, 0x3f3504f3)))))), shift));
    let mantissa = op!(b.isub(bits, op!(b.ishl(exponent, shift))));
    let f = op!(b.fsub(b.cast(F32X4, mantissa), b.floats(1.0)));
    let small = op!(b.fma(b.polynomial(f, &COEFFICIENTS), op!(b.fmul(f, f)), f));
    op!(b.fma(op!(b.fcvt_from_sint(F32X4, exponent)), b.floats(std::f32::consts::LN_2), small))
}

struct Builder<'a> {
    ir: FunctionBuilder<'a>,
    /// How many bytes of each slice the loops have covered, and how many there are.
    offset: Variable,
    end: Value,
}

impl Builder<'_> {
    /// Emits `while offset + step <= end { body; offset += step }`, tested at the bottom.
    fn repeat(&mut self, step: i64, body: impl FnOnce(&mut Self)) {
        let (top, exit) = (self.ir.create_block(), self.ir.create_block());
        let last = op!(self.iadd_imm_s(self.end, -step));
        let branch = |b: &mut Self| {
            let more = op!(b.icmp(IntCC::SignedLessThanOrEqual, b.ir.use_var(b.offset), last));
            b.ir.ins().brif(more, top, &[], exit, &[]);
        };
        branch(self);
        self.ir.switch_to_block(top);
        body(self);
        let next = op!(self.iadd_imm_s(self.ir.use_var(self.offset), step));
        self.ir.def_var(self.offset, next);
        branch(self);
        self.ir.switch_to_block(exit);
    }

    fn variable(&mut self, initial: Value) -> Variable {
        let variable = self.ir.declare_var(self.ir.func.dfg.value_type(initial));
        self.ir.def_var(variable, initial);
        variable
    }

    fn load(&mut self, ty: Type, slice: Value, displacement: i32) -> Value {
        op!(self.load(ty, MEMORY, op!(self.iadd(slice, self.ir.use_var(self.offset))), displacement))
    }

    fn store(&mut self, value: Value, slice: Value, displacement: i32) {
        op!(self.store(MEMORY, value, op!(self.iadd(slice, self.ir.use_var(self.offset))), displacement));
    }

    fn floats(&mut self, value: f32) -> Value {
        op!(self.vconst(F32X4, self.ir.func.dfg.constants.insert(value.to_le_bytes().repeat(4).into())))
    }

    fn cast(&mut self, ty: Type, value: Value) -> Value {
        op!(self.bitcast(ty, MemFlagsData::new(), value))
    }

    fn select(&mut self, condition: FloatCC, [left, right]: [Value; 2], then: Value, otherwise: Value) -> Value {
        let mask = op!(self.fcmp(condition, left, right));
        op!(self.bitselect(self.cast(F32X4, mask), then, otherwise))
    }

    /// The coefficients begin with that of the highest power.
    fn polynomial(&mut self, x: Value, coefficients: &[f32]) -> Value {
        let leading = self.floats(coefficients[0]);
        coefficients[1..].iter().fold(leading, |sum, &coefficient| op!(self.fma(sum, x, self.floats(coefficient))))
    }
}
