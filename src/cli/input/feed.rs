//! How commands get from their reader to what runs them.

use crate::engine::Lines;
use crate::error::Result;

/// Takes the commands that have been read so far.
pub type Take<'a> = dyn FnMut(Lines) -> Result + 'a;

/// Reads all the input, and hands over what it has before each wait for more.
pub trait Feed: FnOnce(&mut Take) -> Result + Send + 'static {}

impl<F: FnOnce(&mut Take) -> Result + Send + 'static> Feed for F {}
