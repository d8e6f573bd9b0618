//! Turns lowered IR into operations that the target has.
//!
//! Afterwards every vector fits one register, and a narrow one leaves the rest of its register unspecified. A mask is
//! integer lanes, all ones or all zeros, or `bool` lanes where the target has mask registers. Each instruction on
//! vectors or floats is a generic one that the back end selects directly, or a `native`.
//!
//! This is a pass over the IR, and not a part of instruction selection, so that the builder folds, shares and hoists
//! the pieces of an expansion, and so that all targets share the portable ones. `walk` and `operation` take the old
//! function apart; `parts`, `masks`, `lanes`, `across` and `memory` cut operations to the size of a register; the
//! target's `Isa` gets the first say on each piece, and `expand` has the rest. `records` finds interleaved accesses.

mod across;
mod arm;
mod bytes;
mod demand;
mod emit;
mod expand;
mod isa;
mod lanes;
mod masks;
mod memory;
mod operation;
mod parts;
mod records;
mod val;
mod walk;
mod x86;

pub use arm::needs_ftz;

use crate::copier::{self, Verbatim};
use emit::Emitter;
use rustc_hash::FxHashSet;
use swath_ir::{Builder, Error, Flags, Folding, Function, Fusion, Module, Op, Pos, Rule, Type, Value};
use swath_target::{Arch, Target};
use walk::{Emulation, Walk};

/// Makes every function of `module` legal. `remark` hears of each operation that is emulated or done lane by lane.
pub fn run(
    module: &mut Module,
    target: &Target,
    forbids_lane_by_lane: bool,
    mut remark: Option<&mut dyn FnMut(Pos, String)>,
) -> Result<(), Box<Error>> {
    let isa: &dyn isa::Isa = match target.arch {
        Arch::X86_64 => &x86::X86,
        Arch::OpenCl => return contract(module),
        Arch::Aarch64 | Arch::Armv7 => &arm::Neon,
    };
    let flush = module.functions[0].attributes.flush_denormals;
    for function in module.functions.iter_mut().filter(|function| !function.attributes.external) {
        let mut e = Emitter::new(function.outline(), std::mem::take(&mut module.tables), target, isa, flush);
        e.forbids_lane_by_lane = forbids_lane_by_lane;
        // A loop's body and its tail are one place in the source.
        let mut told = FxHashSet::default();
        for Emulation { value, per_register } in Walk::run(function, &e, remark.is_some())? {
            let inst = &function[value];
            if !told.insert((inst.pos, inst.op, inst.ty.elem(), per_register.is_some())) {
                continue;
            }
            let (pos, what) = (inst.pos, describe(function, value));
            let is_curable = per_register.is_none() && !flush && is_for_want_of_ftz(function, value, target);
            let text = match per_register {
                Some(count) => format!("{what} is emulated, in {count} instructions a register"),
                None if forbids_lane_by_lane => {
                    let error = Error::new(pos, format!("{what} would be done lane by lane on {target}"));
                    let other = "use another operation or element type, or allow lane-by-lane code";
                    return Err(error.help(if is_curable { FTZ_CURE } else { other }));
                }
                None if is_curable => format!("{what} is done lane by lane; {FTZ_CURE}"),
                None => format!("{what} is done lane by lane"),
            };
            remark.iter_mut().for_each(|remark| remark(pos, text.clone()));
        }
        (*function, module.tables) = e.finish();
        function.sweep();
        debug_assert!(fits_registers(function, target), "a vector is wider than a register in `{}`", function.name);
    }
    Ok(())
}

/// A back end would encode a wider vector as something else.
fn fits_registers(function: &Function, target: &Target) -> bool {
    let is_wide = |ty: Type| ty.is_vector() && !ty.is_bool() && ty.bits() > target.shape().float_vector_bits;
    !function.contains(function.body(), &mut |value| function.args(value).iter().any(|&arg| is_wide(function.ty(arg))))
}

const FTZ_CURE: &str = "NEON flushes subnormals on ARMv7, which `#[fp(ftz)]` allows";

fn is_for_want_of_ftz(function: &Function, value: Value, target: &Target) -> bool {
    let inst = &function[value];
    let op = if matches!(inst.op, Op::ReduceBy | Op::ScanBy) { inst.combiner() } else { inst.op };
    needs_ftz(target, op, function.ty(function.arg(value, 0)), inst.ty, inst.flags)
}

/// OpenCL C can spell every operation. It fuses none, so this is where `contract` takes effect.
fn contract(module: &mut Module) -> Result<(), Box<Error>> {
    let flush = module.functions[0].attributes.flush_denormals;
    let folding = Folding { tables: &module.tables, flush, fusion: Fusion::Products, legal: false };
    for function in &mut module.functions {
        if function.contains(function.body(), &mut |value| function[value].flags.has(Flags::CONTRACT)) {
            *function = copier::rebuild(function, Builder::folding(function.outline(), folding), &mut Verbatim)?;
        }
    }
    Ok(())
}

/// An instruction by its name and the type of its data.
fn describe(function: &Function, value: Value) -> String {
    let (op, ty) = (function.op(value), function.ty(value));
    let operands = function.args(value).iter().map(|&arg| function.ty(arg));
    match op {
        Op::WriteMasked | Op::WriteCompressed | Op::WriteEach | Op::Write => {
            format!("`{}` of {}", op.name(), function.ty(function.arg(value, 2)))
        }
        _ => match operands.filter(|ty| ty.has_lanes()).find(|operand| operand.lanes() >= ty.lanes()) {
            Some(from) if matches!(op.rule(), Rule::Convert(..)) => {
                format!("`{}` from {from} to {ty}", op.name())
            }
            Some(from) if ty.is_bool() || ty.is_scalar() => format!("`{}` of {from}", op.name()),
            _ => format!("`{}` of {ty}", op.name()),
        },
    }
}
