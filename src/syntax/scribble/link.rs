//! What each name means in its module, and which instances of the protocols there are.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smol_str::SmolStr;

use super::module::{External, Kind, Module, Template};
use super::names::{Names, identifier};
use super::{payloads, statements};
use crate::diagnostic::{Diagnostic, list};
use crate::limits::{Limit, Limits};
use crate::model::Scalar;
use crate::resolve::{Speller, Table};
use crate::source::Span;
use crate::syntax::ast::{File, Item, ItemKind, Name};

/// What a declared name or an argument stands for. Types are [spelt](payloads).
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Meaning {
    Type(SmolStr),
    /// A label, and the name and type of each value.
    Message(SmolStr, Vec<(Option<SmolStr>, SmolStr)>),
}

/// A protocol, by the position of its module and its position there.
pub type ProtocolId = (usize, usize);

pub struct Linker<'a> {
    pub modules: &'a [Module<'a>],
    pub speller: Speller,
    scopes: Vec<Scope<'a>>,
    /// The name of each protocol with its arguments. They are read in this order.
    instances: IndexMap<(ProtocolId, Vec<Meaning>), SmolStr, FxBuildHasher>,
    /// The protocols that have an instance.
    used: FxHashSet<ProtocolId>,
    protocol_names: Names,
    /// Where an error was reported. All instances of a protocol share their places.
    junk: BTreeSet<Span>,
    diagnostics: &'a mut Vec<Diagnostic>,
}

/// The names that one module declares.
#[derive(Default)]
struct Scope<'a> {
    imports: Table<'a>,
    externals: Table<'a>,
    meanings: Vec<Meaning>,
    protocols: Table<'a>,
    /// The name of each protocol's first instance.
    first_names: Vec<SmolStr>,
}

/// Gives `file` the items of all `modules`, in source order.
pub fn link<'a>(
    modules: &'a [Module<'a>],
    limits: &Limits,
    file: &mut File,
    diagnostics: &'a mut Vec<Diagnostic>,
) {
    let known = diagnostics.len();
    let mut linker = Linker {
        modules,
        speller: Speller::default(),
        scopes: Vec::new(),
        instances: IndexMap::default(),
        used: FxHashSet::default(),
        protocol_names: Names::default(),
        junk: file.junk.iter().copied().collect(),
        diagnostics,
    };
    linker.declare(&mut file.items);
    if linker.diagnostics.len() == known {
        linker.read_protocols(limits, &mut file.items);
    }
    file.items.sort_by_key(|item| item.span);
    file.junk = linker.junk.into_iter().collect();
}

impl<'a> Linker<'a> {
    pub fn template(&self, (module, index): ProtocolId) -> &'a Template<'a> {
        &self.modules[module].protocols[index]
    }

    /// Reports an error inside a protocol, which is then not checked further.
    pub fn reject(&mut self, error: Diagnostic) {
        if self.junk.insert(error.span) {
            self.diagnostics.push(error);
        }
    }

    /// The name that `protocol` has with these arguments.
    pub fn instance(&mut self, protocol: ProtocolId, arguments: Vec<Meaning>) -> SmolStr {
        let first = &self.scopes[protocol.0].first_names[protocol.1];
        let name = || match self.used.insert(protocol) {
            true => first.clone(),
            false => self.protocol_names.fresh(first.clone()),
        };
        self.instances.entry((protocol, arguments)).or_insert_with(name).clone()
    }

    /// The protocol that `path` names in `module`.
    pub fn find_protocol(&mut self, module: usize, path: &Name) -> Option<ProtocolId> {
        let (module, name) = self.home(module, path)?;
        let protocols = &self.scopes[module].protocols;
        let found = protocols.find(&name, "unknown-protocol", "protocol", &mut self.speller);
        found.map(|index| (module, index)).map_err(|error| self.reject(*error)).ok()
    }

    /// What `path` means in `module`, where a `kind` of thing is needed. A file without a `module`
    /// line is nuscr's, and need not declare anything.
    pub fn find(&mut self, module: usize, path: &Name, kind: Kind) -> Option<Meaning> {
        let is_strict = self.modules[module].header.name.is_some();
        let (module, name) = match path.text.rsplit_once('.') {
            Some((prefix, last))
                if !is_strict && self.scopes[module].imports.get(prefix).is_none() =>
            {
                return Some(kind.undeclared(last));
            }
            _ => self.home(module, path)?,
        };
        let scope = &self.scopes[module];
        if let Some(index) = scope.externals.get(&name.text) {
            return Some(scope.meanings[index].clone());
        }
        let is_primitive = kind == Kind::Type
            && name.text.starts_with(char::is_lowercase)
            && payloads::usual(&name.text).is_some();
        if !is_strict || is_primitive {
            return Some(kind.undeclared(&name.text));
        }
        let known = scope.externals.names().iter().map(|name| name.text.as_str());
        let (keyword, text) = (kind.keyword(), &name.text);
        let mut error = self.speller.unknown("unknown-type", &format!("`{keyword}`"), &name, known);
        error.help.get_or_insert_with(|| {
            let declare = format!("declare it: `{keyword} <rust> \"crate::{text}\" as {text};`");
            match kind {
                Kind::Type => declare,
                Kind::Signature => format!("write `{text}()` if it carries nothing, or {declare}"),
            }
        });
        self.reject(error);
        None
    }

    /// The module that the start of `path` names, and the rest of it.
    fn home(&mut self, module: usize, path: &Name) -> Option<(usize, Name)> {
        let Some((prefix, last)) = path.text.rsplit_once('.') else {
            return Some((module, path.clone()));
        };
        let (header, imports) = (self.modules[module].header, &self.scopes[module].imports);
        let is_own = |own: &Name| own.text == prefix || own.text.rsplit('.').next() == Some(prefix);
        let imported = imports.get(prefix).map(|index| header.imports[index].1);
        let home = imported.or(header.name.as_ref().is_some_and(is_own).then_some(module));
        if home.is_none() {
            let message = format!("no module is imported as `{prefix}`");
            let help = match list(imports.names().iter().map(|name| &name.text), "and") {
                none if none.is_empty() => format!("add `import {prefix};` at the top"),
                names => format!("this file imports {names}"),
            };
            self.reject(Diagnostic::error("import", path.span, message).help(help));
        }
        Some((home?, Name { text: last.into(), span: path.span }))
    }

    /// Fills in the scopes. Where modules declare the same name, the earlier one keeps it.
    fn declare(&mut self, items: &mut Vec<Item>) {
        let built_in = Scalar::ALL.iter().map(|&(name, _)| name).chain(["Vec", "Option", "Map"]);
        let (mut types, mut labels) = (Names::without(built_in), Names::default());
        for module in self.modules {
            let mut scope = Scope::default();
            for (name, _) in &module.header.imports {
                scope.imports.declare(name, self.diagnostics);
            }
            for external in &module.externals {
                scope.externals.declare(&external.name, self.diagnostics);
                let ty = alias(external, &mut types, items);
                scope.meanings.push(match external.kind {
                    Kind::Type => Meaning::Type(ty),
                    Kind::Signature => {
                        Meaning::Message(labels.fresh(external.name.text.clone()), vec![(None, ty)])
                    }
                });
            }
            for Template { name, parameters, .. } in &module.protocols {
                scope.protocols.declare(name, self.diagnostics);
                scope.first_names.push(self.protocol_names.fresh(identifier(name.text.clone())));
                let mut table = Table::default();
                for (_, parameter) in parameters {
                    table.declare(parameter, self.diagnostics);
                }
            }
            self.scopes.push(scope);
        }
    }

    /// Reads each protocol that is checked and all that those call, then any that nothing calls.
    /// Without a caller, a parameter is a label or a type of its own name.
    fn read_protocols(&mut self, limits: &Limits, items: &mut Vec<Item>) {
        let ids = self.modules.iter().enumerate().flat_map(|(position, module)| {
            (0..module.protocols.len()).map(move |index| (position, index))
        });
        let (mut read, mut copied) = (0, 0);
        let mut originals = FxHashSet::default();
        for is_aux in [false, true] {
            let checked = self.instances.len()..;
            for id in ids.clone() {
                let template = self.template(id);
                if template.is_aux == is_aux && !self.used.contains(&id) {
                    let own = |(kind, name): &(Kind, Name)| kind.undeclared(&name.text);
                    self.instance(id, template.parameters.iter().map(own).collect());
                }
            }
            let checked = checked.start..if is_aux { 0 } else { self.instances.len() };
            while let Some(((id, arguments), name)) = self.instances.get_index(read) {
                let (id, arguments, name) = (*id, arguments.clone(), name.clone());
                let span = self.template(id).span;
                // The first instance is as large as its text, unless its arguments are large.
                let text = if originals.insert(id) { (span.end - span.start) as usize } else { 0 };
                let room = (limits.expansion - copied).saturating_add(text);
                let is_checked = checked.contains(&read);
                let Some((protocol, size)) =
                    statements::protocol(self, id, name, &arguments, is_checked, room)
                else {
                    let refusal = limits.refuse(Limit::Expansion, self.template(id).name.span);
                    return self.diagnostics.push(refusal);
                };
                items.push(Item { span, kind: ItemKind::Protocol(protocol) });
                (read, copied) = (read + 1, copied + size.saturating_sub(text));
            }
        }
    }
}

impl Meaning {
    /// The length of its text.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Type(ty) => ty.len(),
            Self::Message(label, values) => {
                let value = |(name, ty): &(Option<SmolStr>, SmolStr)| {
                    name.as_ref().map_or(0, SmolStr::len) + ty.len()
                };
                label.len() + values.iter().map(value).sum::<usize>()
            }
        }
    }
}

impl Kind {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Type => "type",
            Self::Signature => "sig",
        }
    }

    /// What `name` means without a declaration.
    pub fn undeclared(self, name: &str) -> Meaning {
        match self {
            Self::Type => {
                Meaning::Type(payloads::usual(name).unwrap_or_else(|| payloads::supplied(name)))
            }
            Self::Signature => Meaning::Message(name.into(), Vec::new()),
        }
    }
}

/// Declares the type of `external`, and gives its name.
fn alias(external: &External, names: &mut Names, items: &mut Vec<Item>) -> SmolStr {
    let (rust, Name { text, span }) = (payloads::declared(external), external.name.clone());
    if rust.as_ref() == Some(&text) {
        return text;
    }
    let text = names.fresh(identifier(text));
    let ty = payloads::tree(&rust.unwrap_or_else(|| payloads::supplied(&text)), span);
    let kind = ItemKind::Alias(Name { text: text.clone(), span }, ty);
    items.push(Item { span: external.span, kind });
    text
}
