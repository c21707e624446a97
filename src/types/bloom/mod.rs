//! The bloom type.
