//! Draws from NumPy's generators, through their C interface, so the stream is NumPy's.
//!
//! The first draw takes the generator's lock, which is held until Python runs again. `_routines.py` has the distributions.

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
}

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
        Ok(Locked { source: source.clone().unbind(), owner: owner.unbind(), bits, spare })
    }

    pub fn serves(&self, source: &Py<PyAny>, wants_spare: bool) -> bool {
        self.source.is(source) && (self.spare.is_some() || !wants_spare)
    }

    pub fn release(self, py: Python<'_>) -> PyResult<()> {
        self.owner.getattr(py, "lock")?.call_method0(py, "release")?;
        helper(py).call_method1("give_back", (&self.source, &self.owner))?;
        self.spare
            .flatten()
            .map_or(Ok(()), |spare| helper(py).call_method1("swap_spare", (self.source, spare)).map(drop))
    }

    pub fn uniform(&mut self) -> f64 {
        // SAFETY: `owner` keeps the state alive, and its lock is held.
        unsafe { (self.bits.next_double)(self.bits.state) }
    }

    /// A number from 0 to `most`. Draws are cut to its width, until one is small enough.
    pub fn up_to(&mut self, most: u64) -> u64 {
        let Some(mask) = u64::MAX.checked_shr(most.leading_zeros()) else { return 0 };
        let Bits { state, next_uint64, next_uint32, .. } = self.bits;
        // SAFETY: as in `uniform`.
        let draw = || mask & unsafe { if most >> 32 == 0 { next_uint32(state).into() } else { next_uint64(state) } };
        std::iter::repeat_with(draw).find(|&drawn| drawn <= most).expect("the draws never end")
    }

    /// By Marsaglia's polar method, whose results NumPy promises never to change.
    pub fn normal(&mut self) -> f64 {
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
