//! Help, manual pages and the command reference, all made from the command table.

pub mod screen;
