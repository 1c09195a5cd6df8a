//! The bytes of a file as they go by: counted, and fed to any digests.

use std::cell::RefCell;
use std::io::{self, Read};
use std::rc::Rc;

use super::digest::Check;
use super::stream::read_some;
use super::{Problem, Progress};

/// One clone goes to the format's reader, and the other stays to finish the checks.
#[derive(Clone)]
pub(super) struct Tap<'a>(Rc<RefCell<State<'a>>>);

struct State<'a> {
    reader: Box<dyn Read + 'a>,
    checks: Vec<Check>,
    progress: Progress,
    longest_read: usize,
}

impl<'a> Tap<'a> {
    pub fn new(
        reader: Box<dyn Read + 'a>,
        checks: Vec<Check>,
        progress: Progress,
        longest_read: usize,
    ) -> Self {
        Self(Rc::new(RefCell::new(State { reader, checks, progress, longest_read })))
    }

    /// Reads whatever the digests have yet to see, and compares them.
    pub fn finish(&mut self) -> Result<(), Problem> {
        if !self.0.borrow().checks.is_empty() {
            let mut buffer = vec![0; self.0.borrow().longest_read];
            while self.read(&mut buffer)? > 0 {}
        }
        self.0.borrow_mut().checks.drain(..).try_for_each(Check::finish)
    }
}

impl Read for Tap<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let State { reader, checks, progress, longest_read } = &mut *self.0.borrow_mut();
        let len = out.len().min(*longest_read);
        let count = read_some(reader, &mut out[..len])?;
        checks.iter_mut().for_each(|check| check.update(&out[..count]));
        progress.add(count);
        Ok(count)
    }
}
