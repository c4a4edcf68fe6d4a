//! The JSON-RPC transport.
