//! The passes of the Swath compiler: from input IR to lowered IR that a back end can select.
//!
//! This crate is internal to Swath and promises no compatibility. It never sees an encoding.

mod analysis;
mod arrays;
mod canonical;
mod copier;
mod counted;
mod counters;
mod factor;
mod formulas;
mod forward;
mod fuse;
mod heap;
mod jam;
pub mod legalize;
mod lift;
mod log;
mod loops;
mod pack;
mod panels;
mod parallel;
mod roll;
mod specialize;
mod split;
mod strength;
mod strips;
mod threading;
mod unit_stride;
mod unroll;
mod version;
mod widen;

pub use log::{Log, Remark, Topic};

use rustc_hash::{FxHashMap, FxHashSet};
use std::time::Instant;
use swath_ir::{Binding, Builder, Error, Folding, FuncId, Function, Module, Pos, Room, Stage, Table};
use swath_target::{Arch, Target};

pub struct Pass {
    pub name: &'static str,
    /// Whether it can find a mistake that the interpreter must report too.
    checks_program: bool,
    run: fn(&mut Module, &mut Context) -> Outcome,
}

/// Each pass leaves no dead code, so the next needs no liveness of its own. The test below has the reasons for the order.
pub const PASSES: &[Pass] = &[
    Pass { name: "specialize", checks_program: true, run: specialize::run },
    Pass { name: "counted", checks_program: true, run: counted::run },
    Pass { name: "unroll", checks_program: true, run: unroll::run },
    Pass { name: "arrays", checks_program: true, run: arrays::run },
    Pass { name: "lift", checks_program: true, run: lift::run },
    Pass { name: "canonical", checks_program: true, run: canonical::run },
    Pass { name: "parallel", checks_program: true, run: parallel::run },
    Pass { name: "roll", checks_program: false, run: roll::run },
    Pass { name: "fuse", checks_program: false, run: fuse::run },
    Pass { name: "threading", checks_program: false, run: threading::run },
    Pass { name: "edges", checks_program: false, run: run_edges },
    Pass { name: "strips", checks_program: false, run: strips::run },
    Pass { name: "version", checks_program: false, run: run_version },
    Pass { name: "strides", checks_program: false, run: unit_stride::run },
    Pass { name: "forward", checks_program: false, run: forward::run },
    Pass { name: "factor", checks_program: false, run: factor::run },
    Pass { name: "jam", checks_program: false, run: jam::run },
    Pass { name: "panels", checks_program: false, run: panels::run },
    Pass { name: "loops", checks_program: false, run: loops::run },
    Pass { name: "pack", checks_program: false, run: pack::run },
    Pass { name: "strength", checks_program: false, run: strength::run },
    Pass { name: "heap", checks_program: false, run: heap::run },
    Pass { name: "legalize", checks_program: false, run: run_legalize },
];

/// What `Options::disable` can switch off. `hoist`, `vectorize` and `tune` are the three parts of the pass `loops`.
/// What an attribute or a later pass needs is still done.
pub const OPTIONAL: &[&str] = &[
    "inline",
    "counted",
    "unroll",
    "arrays",
    "canonical",
    "roll",
    "fuse",
    "threading",
    "edges",
    "strips",
    "version",
    "promote",
    "interchange",
    "strides",
    "forward",
    "factor",
    "jam",
    "panels",
    "hoist",
    "vectorize",
    "tune",
    "pack",
    "strength",
];

/// The pass that is called `name`, or that `name` is an optional part of.
pub fn pass_of(name: &str) -> Option<&'static str> {
    match name {
        "inline" => Some("specialize"),
        "promote" | "interchange" => Some("version"),
        "hoist" | "vectorize" | "tune" => Some("loops"),
        _ => PASSES.iter().map(|pass| pass.name).find(|&pass| pass == name),
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// A bit for each of `OPTIONAL`.
    disabled: u32,
    /// Makes it an error that an operation on vectors has to be done lane by lane.
    pub forbid_lane_by_lane: bool,
    /// Stop once the program's own mistakes have been found, as for the interpreter.
    pub check_only: bool,
    /// Stop before `heap`, with IR that the interpreter can still run.
    pub portable: bool,
    /// The work from which a `#[parallel]` loop is cut into chunks, if it is not to be the usual one.
    pub threaded_work: Option<u32>,
}

impl Options {
    /// Switches off an optional pass, and says whether `name` is one.
    pub fn disable(&mut self, name: &str) -> bool {
        let found = OPTIONAL.iter().position(|&known| known == name);
        self.disabled |= found.map_or(0, |index| 1 << index);
        found.is_some()
    }

    fn is_enabled(&self, name: &str) -> bool {
        self.disabled == 0
            || OPTIONAL.iter().position(|&known| known == name).is_none_or(|index| self.disabled >> index & 1 == 0)
    }
}

/// Compiles `entry`, which has one binding for each parameter. In the result it is function 0.
pub fn optimize(
    input: &Module,
    entry: FuncId,
    bindings: &[Binding],
    target: &Target,
    options: &Options,
    log: &mut Log,
) -> Outcome<Module> {
    let flush = input[entry].attributes.flush_denormals;
    let mut options = *options;
    if target.arch == Arch::OpenCl {
        // A device spreads work items over its lanes.
        ["edges", "strips", "version", "promote", "strides", "forward", "factor", "threading", "vectorize", "strength"]
            .into_iter()
            .for_each(|pass| _ = options.disable(pass));
        options.forbid_lane_by_lane = false;
    }
    let options = &options;
    let mut context = Context {
        input,
        entry,
        bindings,
        target,
        options,
        log,
        flush,
        kept_scalar: FxHashSet::default(),
        unrolled: FxHashMap::default(),
    };
    let mut module = Module { tables: input.tables.clone(), ..Module::default() };
    for (index, pass) in PASSES.iter().enumerate() {
        let is_last = index + 1 == PASSES.len();
        if (options.check_only && !pass.checks_program) || (options.portable && pass.name == "heap") {
            break;
        }
        let start = context.log.times.is_some().then(Instant::now);
        Room::to_walk(&module.functions).run(|| (pass.run)(&mut module, &mut context))??;
        context.log.record(pass.name, start, &module);
        let stage = if is_last { Stage::Legal } else { Stage::Lowered };
        if cfg!(debug_assertions)
            && let Err(error) = Room::to_walk(&module.functions).run(|| swath_ir::verify(&module, stage))?
        {
            panic!("after `{}`: {}\n{module}", pass.name, error.message);
        }
    }
    Ok(module)
}

type Outcome<T = ()> = Result<T, Box<Error>>;

/// What every pass is given.
struct Context<'a> {
    input: &'a Module,
    entry: FuncId,
    bindings: &'a [Binding],
    target: &'a Target,
    options: &'a Options,
    log: &'a mut Log,
    flush: bool,
    /// The positions of what stood in `#[vectorize(never)]` loops that have been unrolled.
    kept_scalar: FxHashSet<Pos>,
    /// For the position of each scalar loop that `loops` has unrolled: how many iterations its body now holds.
    unrolled: FxHashMap<Pos, u32>,
}

/// The most instructions that a kernel may have.
const MAX_INSTRUCTIONS: usize = 1_000_000;

impl Context<'_> {
    /// A folding builder for a new version of `source`.
    fn builder<'m>(&self, source: &Function, tables: &'m [Table]) -> Builder<'m> {
        let mut builder =
            Builder::folding(source.outline(), Folding { tables, flush: self.flush, ..Folding::default() });
        builder.reserve(source.value_count() + 16);
        builder
    }
}

fn too_many_instructions(pos: Pos) -> Box<Error> {
    Error::new(
        pos,
        "the kernel has more than one million instructions after inlining and unrolling, which is the limit",
    )
}

fn run_edges(module: &mut Module, context: &mut Context) -> Outcome {
    let has_short_loops = split::run(module, context)?;
    if has_short_loops { unroll::run(module, context) } else { Ok(()) }
}

fn run_version(module: &mut Module, context: &mut Context) -> Outcome {
    // Copies of a statement that counted in a narrow type can now be seen to reach neighbours.
    let has_widened = version::run(module, context)?;
    if has_widened { roll::run(module, context) } else { Ok(()) }
}

fn run_legalize(module: &mut Module, context: &mut Context) -> Outcome {
    // Splitting a vector parameter moves the ones after it.
    let with_vectors = module.functions.iter_mut().filter(|function| function.param_types().any(|ty| ty.is_vector()));
    with_vectors.for_each(|function| function.extents.clear());
    let (listens, log) = (context.log.remarks.is_some(), &mut *context.log);
    // Unrolling and inlining repeat an operation, and once is enough to hear of it.
    let mut heard = FxHashSet::default();
    let mut remark = |pos, text: String| {
        if heard.insert((pos, text.clone())) {
            log.remark(Topic::Operation, pos, || text);
        }
    };
    let remark = listens.then_some(&mut remark as &mut dyn FnMut(_, _));
    legalize::run(module, context.target, context.options.forbid_lane_by_lane, remark)
}

#[cfg(test)]
mod tests {
    /// A pass, one that must come after it, and the reason.
    const ORDER: &[(&str, &str, &str)] = &[
        ("specialize", "unroll", "inlining shows true sizes and trip counts"),
        ("counted", "unroll", "only `for` loops are unrolled"),
        ("unroll", "arrays", "unrolling makes indexes constant"),
        ("arrays", "lift", "lanes cannot share an array in memory"),
        ("arrays", "version", "a whole array in registers is better than its elements one by one"),
        ("lift", "canonical", "a function that is applied to lanes is widened as it was written"),
        ("canonical", "parallel", "an induction that is a formula is no obstacle to the proof"),
        ("unroll", "edges", "unrolling lays a filter's taps out"),
        ("parallel", "edges", "the proof wants one loop, with its accesses in their places"),
        ("canonical", "roll", "an index that is stepped by hand has become a formula"),
        ("parallel", "roll", "the proof speaks of the iterations as they were written"),
        ("roll", "forward", "the copies still read memory, and carry nothing from one to the next"),
        ("roll", "fuse", "a loop that has been rolled up has the range of its neighbours"),
        ("fuse", "edges", "a range that has been cut is no longer that of its neighbours"),
        ("edges", "strips", "a strip is too short to have edges"),
        ("edges", "version", "the interior has affine indexes"),
        ("version", "strides", "a stride in a narrow type has been widened, and no access is under a branch yet"),
        ("strides", "forward", "a stride of 1 makes distances constant"),
        ("version", "factor", "a sum in memory has become a carried value"),
        ("forward", "jam", "a row has only one write to carry"),
        ("jam", "panels", "the rows share one read of a panel"),
        ("panels", "loops", "a panel spares the lanes a gather"),
        ("forward", "loops", "a carried value can be a scan, and a read of the last write cannot"),
        ("loops", "pack", "a loop that fills its vectors from several iterations needs no shuffles"),
        ("pack", "strength", "neighbours are found by their indexes as products"),
        ("threading", "edges", "the count of an inner loop is still plain to see"),
        ("loops", "strength", "analysis wants indexes as products, and unrolling makes the copies that share one"),
        ("strength", "heap", "a block is known to overlap nothing only until it comes from a call"),
        ("loops", "legalize", "unrolling is width, which `legalize` splits"),
    ];

    #[test]
    fn the_passes_are_in_order() {
        let place = |name: &str| super::PASSES.iter().position(|pass| pass.name == name).expect(name);
        for (earlier, later, reason) in ORDER {
            assert!(place(earlier) < place(later), "`{earlier}` must precede `{later}`: {reason}");
        }
    }
}
