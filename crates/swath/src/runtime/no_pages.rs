//! Stands in for executable memory on the systems where Swath only interprets.

use std::io;

pub enum Pages {}

impl Pages {
    pub fn publish(_code: &[u8]) -> io::Result<Pages> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn reserve_for_ever(&mut self) {}

    pub fn start(&self) -> *const u8 {
        match *self {}
    }
}
