//! The geo type.
