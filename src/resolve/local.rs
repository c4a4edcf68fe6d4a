//! Local types and systems.

use super::Resolver;
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Item, ItemKind};

pub struct System;

pub fn resolve<'a>(resolver: &mut Resolver<'a>, items: &[&'a Item]) -> Vec<System> {
    for item in items {
        if let ItemKind::Definition(_) | ItemKind::System(_) = item.kind {
            resolver.report(Diagnostic::error(
                "unsupported",
                item.span,
                "local types are not read yet",
            ));
        }
    }
    Vec::new()
}
