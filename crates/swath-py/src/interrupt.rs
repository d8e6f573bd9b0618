//! Ctrl-C, and other ways of stopping a call.
//!
//! Python runs its signal handlers on the main thread, between bytecodes. So while that thread is in a kernel, a *ticker*
//! thread pauses the kernel now and then, and the handlers run. If one raises an exception, the call ends with it.
//! Swath thus installs no handler of its own, and serves those of every signal, on every system.

use crate::{lock, python::imports};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{LazyLock, Mutex};
use std::{thread, time::Duration};

/// At each tick the kernel waits for the GIL, which a busy thread keeps for 5 ms.
const TICK: Duration = Duration::from_millis(25);
/// The ticker ends when it has found no call this many times in a row.
const IDLE_TICKS: u32 = 40;

/// `CALL` for each call that the main thread is in, plus `TICKING` while there is a ticker.
static STATE: AtomicUsize = AtomicUsize::new(0);
const TICKING: usize = 1;
const CALL: usize = 2;

static PAUSE: LazyLock<swath::Canceller> = LazyLock::new(swath::Canceller::new);
static TICKER: Mutex<Option<thread::JoinHandle<()>>> = Mutex::new(None);
/// Asks an idle ticker to end now.
static IS_DISMISSED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether this is Python's main thread, once that has been asked.
    static IS_MAIN: Cell<Option<bool>> = const { Cell::new(None) };
    /// Those whose `run` this thread is in. They are entered only around a kernel, since Python code may switch stacks.
    static CANCELLERS: RefCell<Vec<swath::Canceller>> = const { RefCell::new(Vec::new()) };
}

/// Runs `call` without the GIL. The error is the exception of a signal handler, which has stopped it.
pub fn detached<T: Send>(py: Python<'_>, call: impl FnOnce() -> T + Send) -> PyResult<T> {
    let cancellers = CANCELLERS.with_borrow(Vec::clone);
    let call = move || inside(&cancellers, call);
    if !is_main_thread(py)? {
        return Ok(py.detach(call));
    }
    let _ticked = Ticked::start();
    py.detach(|| {
        let raised = Cell::new(None);
        let run_handlers = || Python::attach(|py| py.check_signals()).map_err(|e| raised.set(Some(e))).is_err();
        let result = PAUSE.run_confirming(run_handlers, call);
        raised.take().map_or(Ok(result), Err)
    })
}

fn inside<T>(cancellers: &[swath::Canceller], call: impl FnOnce() -> T) -> T {
    match cancellers {
        [] => call(),
        [first, rest @ ..] => first.run(|| inside(rest, call)),
    }
}

fn is_main_thread(py: Python<'_>) -> PyResult<bool> {
    if IS_MAIN.get().is_none() {
        let threading = imports(py).threading.bind(py);
        let main = threading.call_method0("main_thread")?.getattr("ident")?;
        IS_MAIN.set(Some(main.eq(threading.call_method0("get_ident")?)?));
    }
    Ok(IS_MAIN.get() == Some(true))
}

/// There is a ticker while this lives.
struct Ticked;

impl Ticked {
    fn start() -> Ticked {
        if STATE.fetch_add(CALL, SeqCst) & TICKING == 0 {
            // If the system refuses the thread, the next call asks again.
            let ticker = thread::Builder::new().name("swath-signals".into()).spawn(tick).ok();
            STATE.fetch_or(if ticker.is_some() { TICKING } else { 0 }, SeqCst);
            *lock(&TICKER) = ticker;
        }
        Ticked
    }
}

impl Drop for Ticked {
    fn drop(&mut self) {
        STATE.fetch_sub(CALL, SeqCst);
    }
}

fn tick() {
    let mut idle = 0;
    let try_to_end = || STATE.compare_exchange(TICKING, 0, SeqCst, SeqCst).is_ok();
    while !((idle >= IDLE_TICKS || IS_DISMISSED.load(SeqCst)) && try_to_end()) {
        thread::park_timeout(TICK);
        idle += 1;
        if STATE.load(SeqCst) >= CALL {
            PAUSE.cancel();
            idle = 0;
        }
    }
}

/// Called before a `fork`, of which Python warns if there are other threads. No call starts meanwhile: this has the GIL.
#[pyfunction]
fn dismiss_ticker() {
    let Some(ticker) = lock(&TICKER).take_if(|_| STATE.load(SeqCst) < CALL) else { return };
    IS_DISMISSED.store(true, SeqCst);
    ticker.thread().unpark();
    let _ = ticker.join();
    IS_DISMISSED.store(false, SeqCst);
}

/// Called in the child of a `fork`, which has no ticker, and whose one thread is now the main one.
#[pyfunction]
fn start_over() {
    let was_main = IS_MAIN.replace(Some(true)) == Some(true);
    std::mem::forget(lock(&TICKER).take());
    STATE.fetch_and(if was_main { !TICKING } else { 0 }, SeqCst);
}

/// Called once, when the package is imported.
pub fn prepare(py: Python<'_>) -> PyResult<()> {
    LazyLock::force(&PAUSE);
    // A system without `fork` does not have the function.
    if let Some(register) = py.import("os")?.getattr_opt("register_at_fork")? {
        let hooks = PyDict::new(py);
        hooks.set_item("before", wrap_pyfunction!(dismiss_ticker, py)?)?;
        hooks.set_item("after_in_child", wrap_pyfunction!(start_over, py)?)?;
        register.call((), Some(&hooks))?;
    }
    Ok(())
}

/// Stops calls from another thread. Ctrl-C reaches only those of the main thread.
#[pyclass(frozen, module = "swath")]
pub struct Canceller(swath::Canceller);

#[pymethods]
impl Canceller {
    #[new]
    fn new() -> Canceller {
        Canceller(swath::Canceller::new())
    }

    /// Calls `function`. The kernels and expressions that it runs on this thread raise a `Trap` soon after `cancel`.
    #[pyo3(signature = (function, /, *args, **kwargs))]
    fn run<'py>(
        &self,
        function: &Bound<'py, PyAny>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        CANCELLERS.with_borrow_mut(|cancellers| cancellers.push(self.0.clone()));
        let result = function.call(args, kwargs);
        CANCELLERS.with_borrow_mut(Vec::pop);
        result
    }

    /// Stops the calls inside `run`, those that start later included. It does not wait for them.
    fn cancel(&self) {
        self.0.cancel();
    }

    /// Takes back `cancel`, so that the canceller can be used again.
    fn reset(&self) {
        self.0.reset();
    }
}
