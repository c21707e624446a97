//! The hyperloglog type.
