//! `jsonrpc` blocks: how a protocol's labels map to JSON-RPC traffic.

use crate::diagnostic::Diagnostic;
use crate::model::Protocol;
use crate::syntax::ast::JsonRpc;

/// A checked `jsonrpc` block.
#[derive(Debug)]
pub struct Binding;

/// Checks each block against its protocol, and attaches it. `protocols` holds only those that passed.
pub(crate) fn bind(
    blocks: &[&JsonRpc],
    _protocols: &mut [Protocol],
    diagnostics: &mut Vec<Diagnostic>,
) {
    for block in blocks {
        diagnostics.push(Diagnostic::error(
            "unsupported",
            block.protocol.span,
            "bindings are not read yet",
        ));
    }
}
