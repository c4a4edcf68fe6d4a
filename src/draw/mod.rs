//! Pictures of protocols.
