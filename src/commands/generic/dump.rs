//! DUMP and RESTORE.

use crate::commands::prelude::*;

pub const COMMANDS: &[Command] = &[];
