//! Sessions over byte streams.
