//! For the JIT, the task of each `#[parallel]` loop is code of its own, which threads enter from C.

use crate::{Code, Options, Task, compile_whole};
use swath_ir::{Error, Module};
use swath_target::Target;

/// Compiles `module` with its launchers as imports. Inside a task they stay, so nested loops keep to their thread.
pub fn compile(module: &Module, target: &Target, options: &Options) -> Result<Code, Box<Error>> {
    let mut outer = module.clone();
    outer.functions.iter_mut().for_each(|function| function.attributes.external |= function.attributes.launches);
    let mut code = compile_whole(&outer, target, options)?;
    for import in
        code.imports.iter().filter(|import| !import.is_runtime() && module[import.function].attributes.launches)
    {
        let launcher = &module[import.function];
        let task = launcher[launcher.direct_calls()[0]].function();
        let mut inner = module.reached_from(task);
        inner.functions[0].attributes.flush_denormals = module.functions[0].attributes.flush_denormals;
        let own = compile_whole(&inner, target, &Options { distrusts_caller: false, ..options.clone() })?;
        code.tasks.push(Task {
            launcher: import.function,
            words: launcher.params().len(),
            pos: launcher.pos,
            code: own,
        });
    }
    Ok(code)
}
