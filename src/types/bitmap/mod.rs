//! The bitmap type.
