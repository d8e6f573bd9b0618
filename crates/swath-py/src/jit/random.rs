//! Draws from NumPy's generators, through their C interface, so the stream is NumPy's.
//!
//! The first draw takes the generator's lock, which is held until Python runs again. `_jit/routines.py` has the distributions.
//!
//! A call of the host costs more than a draw. So after many draws of one kind, the next ones are made ahead, into a *pool*
//! that the kernel reads by itself. Before the generator is used in any other way, it is wound back to the last one taken.

#![allow(unsafe_code)]

use pyo3::prelude::*;
use std::ffi::c_void;

/// `bitgen_t` of NumPy's `bitgen.h`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bits {
    state: *mut c_void,
    next_uint64: unsafe extern "C" fn(*mut c_void) -> u64,
    next_uint32: unsafe extern "C" fn(*mut c_void) -> u32,
    next_double: unsafe extern "C" fn(*mut c_void) -> f64,
}

/// A generator whose lock is held.
pub struct Locked {
    /// A `Generator`, a `RandomState` as `np.random` has one, or a `Random` as Python's `random` has one.
    source: Py<PyAny>,
    owner: Py<PyAny>,
    bits: Bits,
    /// The older generators make normal numbers in pairs, and keep the second. It is taken over when it is first needed.
    spare: Option<Option<f64>>,
    /// The kind of the latest draws, and how many there have been.
    run: (Kind, usize),
    checkpoint: Option<Checkpoint>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Uniform,
    Normal,
    Integer,
}

/// The generator as it was after so many draws of the run.
struct Checkpoint {
    state: Py<PyAny>,
    spare: Option<Option<f64>>,
    draws: usize,
}

/// The kernel takes the element at `pool[0]`, and counts that down, if it is over 1 and `pool[1]` names its kind of draw.
pub const POOL_WORDS: usize = 256;
/// Winding back costs as much as a few hundred draws.
const LONG_RUN: usize = 2000;

fn helper<'py>(py: Python<'py>) -> &'py Bound<'py, PyAny> {
    crate::python::imports(py).jit.bind(py)
}

impl Locked {
    pub fn new(source: &Bound<'_, PyAny>, wants_spare: bool) -> PyResult<Locked> {
        let py = source.py();
        let spare = wants_spare.then(|| helper(py).call_method1("swap_spare", (source, py.None()))?.extract());
        let (spare, owner) = (spare.transpose()?, helper(py).call_method1("bit_generator", (source,))?);
        let capsule = owner.getattr("capsule")?;
        // SAFETY: Python checks the capsule's type and name, and NumPy documents what one of that name points to.
        let bits = unsafe {
            pyo3::ffi::PyCapsule_GetPointer(capsule.as_ptr(), c"BitGenerator".as_ptr()).cast::<Bits>().as_ref()
        };
        let bits = *bits.ok_or_else(|| PyErr::fetch(py))?;
        owner.getattr("lock")?.call_method0("acquire")?;
        Ok(Locked {
            source: source.clone().unbind(),
            owner: owner.unbind(),
            bits,
            spare,
            run: (Kind::Uniform, 0),
            checkpoint: None,
        })
    }

    pub fn serves(&self, source: &Py<PyAny>, kind: Kind) -> bool {
        self.source.is(source)
            && (self.spare.is_some() || kind != Kind::Normal)
            && (self.checkpoint.is_none() || self.run.0 == kind)
    }

    /// Draws one float, and fills `pool` if the run is long. `name` is the kernel's for this kind of draw.
    pub fn draw(&mut self, kind: Kind, name: u64, pool: &mut [u64]) -> PyResult<f64> {
        let draws = if self.run.0 == kind { self.run.1 } else { 0 };
        let is_due = self.checkpoint.as_ref().is_none_or(|checkpoint| draws - checkpoint.draws > draws / 8);
        if draws >= LONG_RUN && is_due {
            let state = Python::attach(|py| self.owner.getattr(py, "state"))?;
            self.checkpoint = Some(Checkpoint { state, spare: self.spare, draws });
        }
        let first = self.float(kind);
        self.run = (kind, draws + 1);
        if self.checkpoint.is_some() {
            pool[2..].iter_mut().rev().for_each(|word| *word = self.float(kind).to_bits());
            (pool[0], pool[1], self.run.1) = (POOL_WORDS as u64 - 1, name, draws + POOL_WORDS - 1);
        }
        Ok(first)
    }

    fn float(&mut self, kind: Kind) -> f64 {
        if kind == Kind::Normal { self.normal() } else { self.uniform() }
    }

    /// `left` is `pool[0]`.
    pub fn release(mut self, py: Python<'_>, left: u64) -> PyResult<()> {
        if let Some(Checkpoint { state, spare, draws }) = self.checkpoint.take() {
            self.owner.setattr(py, "state", state)?;
            self.spare = spare;
            (draws..self.run.1 + 1 - left as usize).for_each(|_| _ = self.float(self.run.0));
        }
        self.owner.getattr(py, "lock")?.call_method0(py, "release")?;
        helper(py).call_method1("give_back", (&self.source, &self.owner))?;
        self.spare
            .flatten()
            .map_or(Ok(()), |spare| helper(py).call_method1("swap_spare", (self.source, spare)).map(drop))
    }

    fn uniform(&mut self) -> f64 {
        // SAFETY: `owner` keeps the state alive, and its lock is held.
        unsafe { (self.bits.next_double)(self.bits.state) }
    }

    /// A number from 0 to `most`. Draws are cut to its width, until one is small enough.
    pub fn up_to(&mut self, most: u64) -> u64 {
        self.run = (Kind::Integer, 0);
        let Some(mask) = u64::MAX.checked_shr(most.leading_zeros()) else { return 0 };
        let Bits { state, next_uint64, next_uint32, .. } = self.bits;
        // SAFETY: as in `uniform`.
        let draw = || mask & unsafe { if most >> 32 == 0 { next_uint32(state).into() } else { next_uint64(state) } };
        std::iter::repeat_with(draw).find(|&drawn| drawn <= most).expect("the draws never end")
    }

    /// By Marsaglia's polar method, whose results NumPy promises never to change.
    fn normal(&mut self) -> f64 {
        if let Some(spare) = self.spare.replace(None).flatten() {
            return spare;
        }
        loop {
            let [x, y] = [(); 2].map(|()| 2.0 * self.uniform() - 1.0);
            let square = x * x + y * y;
            if square < 1.0 && square != 0.0 {
                let scale = (-2.0 * square.ln() / square).sqrt();
                self.spare = Some(Some(scale * x));
                return scale * y;
            }
        }
    }
}
