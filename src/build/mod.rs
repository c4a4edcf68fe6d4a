//! Generating code from a build script.
