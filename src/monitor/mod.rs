//! Checks traffic against a protocol.
