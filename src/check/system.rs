//! Systems of local types.

use crate::diagnostic::Diagnostic;
use crate::limits::Budget;
use crate::model::Protocol;
use crate::resolve::Program;

/// `globals` holds, by `GlobalId`, each global type that passed.
pub fn check(
    program: &Program,
    _globals: &[Option<Protocol>],
    _: &mut Budget,
    _: &mut Vec<Diagnostic>,
) -> Vec<Protocol> {
    let _ = &program.systems;
    Vec::new()
}
