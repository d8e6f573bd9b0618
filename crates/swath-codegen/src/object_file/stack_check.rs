//! The [stack check](crate::stack_check) of an object file, which has no Swath runtime to ask.
//!
//! It is compiled from IR, whose first part asks the system for the bounds of the thread's stack.

use super::{Writer, thread_local};
use crate::stack_check::{STACK_CHECK_NAME, STACK_MARGIN_BYTES};
use crate::{Linkage, Options};
use object::SymbolScope;
use swath_target::{Arch, System, Target};

/// `word` is the type of an address, and `MARGIN` is `STACK_MARGIN_BYTES`. `BOUNDS` defines `low` and `size`.
const CHECK: &str = "
fn @check(budget_limit: word, need: word, here: word) -> word USIZE {
  zero: word = const 0
  one: word = const 1
  two: word = const 2
  most: word = const MARGIN
  BOUNDS
  quarter: word = shr_u size, two
  margin: word = min_u quarter, most
  threads_floor: word = add low, margin
  height: word = sub here, low
  is_on_thread: bool = lt_u height, size
  floor: word = select is_on_thread, threads_floor, zero
  lowest: word = add floor, need
  has_room: bool = le_u lowest, here
  check stack_exhausted has_room
  limit: word = max_u lowest, budget_limit
  return limit
}
";

/// How to ask one system, and the functions that this calls.
struct Bounds {
    instructions: &'static str,
    imports: &'static [&'static str],
}

/// Asking can take a hundred microseconds, so each thread keeps the answer. A size of 0 has not been asked for yet.
const LINUX: Bounds = Bounds {
    instructions: "
  attributes: *mut.i64 = alloca #16
  bounds: *mut.word = call_direct @swath.stack_bounds
  known: word = read bounds, one
  is_first: bool = eq known, zero
  if 'first is_first {
    write bounds, one, one
    thread: word = call_direct @pthread_self
    status: i32 = call_direct @pthread_getattr_np thread, attributes
    success: i32 = const 0
    has_answer: bool = eq status, success
    if 'answer has_answer {
      second: *mut.word = offset bounds, one
      call_direct @pthread_attr_getstack attributes, bounds, second
      call_direct @pthread_attr_destroy attributes
      break 'answer
    } else {
      break 'answer
    }
    break 'first
  } else {
    break 'first
  }
  low: word = read bounds, zero
  size: word = read bounds, one",
    imports: &[
        "swath.stack_bounds() -> *mut.word",
        "pthread_self() -> word",
        "pthread_getattr_np(thread: word, attributes: *mut.i64) -> i32",
        "pthread_attr_getstack(attributes: *mut.i64, low: *mut.word, size: *mut.word)",
        "pthread_attr_destroy(attributes: *mut.i64)",
    ],
};

const WINDOWS: Bounds = Bounds {
    instructions: "
  limits: *mut.word = alloca #2
  second: *mut.word = offset limits, one
  call_direct @GetCurrentThreadStackLimits limits, second
  low: word = read limits, zero
  high: word = read limits, one
  size: word = sub high, low",
    imports: &["GetCurrentThreadStackLimits(low: *mut.word, high: *mut.word)"],
};

const MAC_OS: Bounds = Bounds {
    instructions: "
  thread: word = call_direct @pthread_self
  high: word = call_direct @pthread_get_stackaddr_np thread
  size: word = call_direct @pthread_get_stacksize_np thread
  low: word = sub high, size",
    imports: &[
        "pthread_self() -> word",
        "pthread_get_stackaddr_np(thread: word) -> word",
        "pthread_get_stacksize_np(thread: word) -> word",
    ],
};

pub fn add(writer: &mut Writer) {
    let Writer { arch, system, .. } = *writer;
    let bounds = match system {
        System::Linux => LINUX,
        System::Windows => WINDOWS,
        System::MacOs => MAC_OS,
    };
    let mut source = CHECK.replace("BOUNDS", bounds.instructions).replace("MARGIN", &STACK_MARGIN_BYTES.to_string());
    source.extend(bounds.imports.iter().map(|import| format!("fn @{import} USIZE external {{\n  return\n}}\n")));
    let (word, usize) = if arch == Arch::Armv7 { ("i32", "usize32") } else { ("i64", "") };
    let module = swath_ir::parse(&source.replace("word", word).replace("USIZE", usize)).expect("the source is valid");
    let (_, weakest) = Target::NAMED.iter().find(|(_, target)| target.arch == arch).expect("each has a named target");
    let options = Options { linkage: Linkage::Object, system, ..Options::default() };
    let code = crate::compile(&module, weakest, &options).expect("the check's operations are legal on every target");
    writer.add_code(STACK_CHECK_NAME, &code, SymbolScope::Compilation);
    if system == System::Linux {
        thread_local::add_stack_bounds(writer);
    }
}
