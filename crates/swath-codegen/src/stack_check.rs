//! Makes a call trap where the caller's thread has too little stack for it.
//!
//! The budget alone cannot: it is fixed when the code is compiled, and threads have anything from 16 KiB up. So an
//! entry that may recurse, or whose callees take much stack, starts by asking the import [`STACK_CHECK`]:
//!
//! ```c
//! uint32_t check(size_t budget_limit, size_t need, size_t here, size_t *limit);
//! ```
//!
//! That finds the *floor*, the lowest address that may be used on the stack that `here` lies in, or 0 if it does not
//! know that stack. It fails unless `floor + need <= here`, and sets `limit`, which recursive functions compare the stack
//! pointer with, to the higher of `floor + need` and `budget_limit`. The JIT's loader supplies it, and an object file has
//! its own (`object_file/stack_check.rs`).

use crate::calls::ENTRY;
use swath_ir::{Builder, FuncId, Module};

/// Stands for the check among the imports.
pub const STACK_CHECK: FuncId = FuncId(u32::MAX);
pub const STACK_CHECK_NAME: &str = "swath.stack_check";

/// What any thread is trusted to have left, as it would be for a call of a C function.
pub const SMALL_STACK_BYTES: u64 = 16 << 10;

/// The floor leaves this much of a thread's stack, or a quarter if that is less, to host functions and signal handlers.
pub const STACK_MARGIN_BYTES: usize = 64 << 10;

/// The same program with an entry that only calls the old one. An entry's own frame is made before it can check.
pub fn behind_small_entry(module: &Module) -> Module {
    let (mut module, inner) = (module.clone(), FuncId(module.functions.len() as u32));
    module
        .functions
        .iter_mut()
        .for_each(|function| function.rename_functions(|id| if id == ENTRY { inner } else { id }));
    let old = &module[ENTRY];
    let mut b = Builder::plain(old.outline());
    b.pos = old.pos;
    let params: Vec<_> = old.param_types().map(|ty| b.param(ty)).collect();
    let results = b.invoke(inner, &params, &old.result_types);
    b.ret(&results);
    module.functions.push(b.finish());
    module.functions.swap(ENTRY.0 as usize, inner.0 as usize);
    module
}
