//! The half of the verifier that looks at how the functions of input IR fit together.
//!
//! It checks that:
//! - a closure captures what its function's first parameters take, so no shared slice becomes mutable there;
//! - a substitute has its original's signature, so whatever may call the one may call the other.

use crate::{Error, Function, Module, Op, Value};

/// Each function has passed `verify_function`.
pub fn verify_links(module: &Module) -> Result<(), Box<Error>> {
    for func in &module.functions {
        let mut closures = (0..func.value_count() as u32).map(Value).filter(|&value| func.op(value) == Op::Closure);
        if let Some(closure) = closures.find(|&value| !captures_fit(func, value, &module[func[value].function()])) {
            let name = &module[func[closure].function()].name;
            return Err(func.invalid(closure, &format!("`{name}` does not take these captures")));
        }
    }
    for substitute in &module.substitutes {
        let (original, replacement) = (&module[substitute.original], &module[substitute.replacement]);
        if !original.param_types().eq(replacement.param_types()) || original.result_types != replacement.result_types {
            let (own, name) = (&replacement.name, &original.name);
            return Err(Error::new(substitute.pos, format!("invalid IR: `{own}` lacks the signature of `{name}`")));
        }
    }
    Ok(())
}

fn captures_fit(func: &Function, closure: Value, named: &Function) -> bool {
    let captures = func.args(closure);
    captures.len() <= named.params().len()
        && named.param_types().zip(captures).all(|(wanted, &capture)| wanted.accepts(func.ty(capture)))
}
