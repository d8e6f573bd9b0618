//! The bodies of `math` instructions. Each is lowered from `library/math` when it is first needed, once in a process.

mod flatten;

use crate::check::Instance;
use crate::diagnostic::{Result, mistake};
use crate::lower::Lowerer;
use crate::session::Session;
use crate::source::Span;
use crate::types::Ty;
use crate::{Program, Scalar, library};
use std::sync::{LazyLock, OnceLock};
use swath_ir::{Elem, FuncId, MathFn, MathKey, Module, Type};
use swath_target::Target;

/// Gives every `math` instruction of `module` its body.
pub fn link_math(module: &mut Module) {
    let is_narrow = module.functions.first().is_some_and(|function| function.usize == Type::I32);
    module.link_math(|key| {
        let library = body(key, is_narrow).as_ref().unwrap_or_else(|error| {
            panic!("the math library is faulty: {}", crate::Diagnostic::new(error.clone(), library::files()))
        });
        (library, FuncId(0))
    });
}

/// `is_narrow` says that `usize` has 32 bits.
fn body(key: MathKey, is_narrow: bool) -> &'static Result<Module> {
    const COUNT: usize = 8 * MathFn::ALL.len();
    static BODIES: [OnceLock<Result<Module>>; COUNT] = [const { OnceLock::new() }; COUNT];
    let choices = [key.elem == Elem::F64, key.quick, is_narrow];
    BODIES[choices.into_iter().fold(key.function as usize, |index, choice| 2 * index + usize::from(choice))]
        .get_or_init(|| {
            // No user's file can reach into a body, so an empty program serves. It keeps the library's constants.
            static EMPTY: LazyLock<Program> = LazyLock::new(Program::default);
            let unit = library::unit(&format!("math/{}", key.function.name()))?;
            let named = |name| unit.and_then(|unit| unit.named(name).next());
            let def = named("quick").filter(|_| key.quick).or_else(|| named("precise"));
            let def = def.ok_or_else(|| mistake(Span::NONE, format!("`{}` has no body", key.function.name())))?;
            let elem = Ty::scalar(if key.elem == Elem::F64 { Scalar::F64 } else { Scalar::F32 });
            // A body is scalar code that asks for features at run time, so only the width of `usize` shows in it.
            let mut session = Session::new(&EMPTY, if is_narrow { &Target::ARMV7 } else { &Target::SSE42 })?;
            let instance = Instance { def, arguments: [elem].into_iter().collect() };
            let (module, body) = Lowerer::new(&mut session).library_function(instance)?;
            Ok(flatten::flatten(&module, body))
        })
}
