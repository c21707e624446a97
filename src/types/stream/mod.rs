//! The stream type.
