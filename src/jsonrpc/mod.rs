//! `jsonrpc` blocks: how a protocol's labels map to JSON-RPC traffic.
//!
//! A protocol that has a [`Binding`] has two roles and a pattern for each label. No message fits
//! two labels of one state, each reply has a request to answer, and each side has at most one
//! request open.

mod ties;
mod turns;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::diagnostic::{Diagnostic, count};
use crate::model::{Direction, Machine, Protocol, StateId, Transition};
use crate::resolve::Speller;
/// A checked `jsonrpc` block.
pub use crate::rpc::Rules as Binding;
use crate::rpc::{CANCELLED, Condition, Rule, Side, Traffic};
use crate::source::Span;
use crate::syntax::ast::{self, JsonRpc, Literal, Name, Pattern, RpcEntry};

/// The most patterns and tests in one block: each is compared with every other.
const MOST_TERMS: usize = 4_000;

/// A label as one side sends it.
#[derive(Default)]
struct Use {
    /// The client's states that offer it, in order.
    states: Vec<StateId>,
    /// Its first step.
    span: Span,
    /// Its patterns, with their places.
    rules: Vec<(Rule, Span)>,
}

type Uses<'p> = IndexMap<(Side, &'p str), Use>;

/// Checks each block against its protocol, and attaches it. `protocols` holds only those that passed.
pub(crate) fn bind(
    blocks: &[&JsonRpc],
    protocols: &mut [Protocol],
    diagnostics: &mut Vec<Diagnostic>,
) {
    let all_passed = !diagnostics.iter().any(Diagnostic::is_error);
    let names: FxHashMap<_, _> = protocols.iter().map(|p| p.name.clone()).zip(0..).collect();
    let (mut speller, mut bound) = (Speller::default(), FxHashMap::default());
    for block in blocks {
        let name = &block.protocol;
        if let Some(first) = bound.insert(&name.text, name.span) {
            diagnostics.push(bound_twice(name, first, "merge the two blocks"));
        } else if let Some(&index) = names.get(&name.text) {
            let checked = check(block, &protocols[index], &mut speller, diagnostics);
            protocols[index].binding = checked;
        } else if all_passed {
            let known = protocols.iter().map(|protocol| protocol.name.as_str());
            diagnostics.push(speller.unknown("unknown-protocol", "protocol", name, known));
        }
    }
}

/// The conversation as the client has it: who sends which label in each step out of `state`.
pub(crate) fn steps(
    protocol: &Protocol,
    state: StateId,
) -> impl Iterator<Item = (Side, &str, &Transition)> {
    client(protocol).transitions(state).iter().map(|step| {
        let from = match step.action.direction {
            Direction::Send => Side::Client,
            Direction::Receive => Side::Server,
        };
        (from, protocol.vocabulary.label_of(step.action.message).as_str(), step)
    })
}

fn client(protocol: &Protocol) -> &Machine {
    &protocol.roles[0].machine
}

fn check(
    block: &JsonRpc,
    protocol: &Protocol,
    speller: &mut Speller,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Binding> {
    if let Some(error) = check_size(block, protocol) {
        diagnostics.push(error);
        return None;
    }
    let mut uses = Uses::new();
    for state in client(protocol).states() {
        for (from, label, &Transition { span, .. }) in steps(protocol, state) {
            uses.entry((from, label)).or_insert(Use { span, ..Use::default() }).states.push(state);
        }
    }

    let (mut binding, mut errors) = (Binding::default(), Vec::new());
    let mut bound = FxHashMap::default();
    for (_, entry) in &block.entries {
        let (label, patterns) = match entry {
            RpcEntry::Binding(label, patterns) => (label, patterns),
            RpcEntry::Ambient(methods) => {
                errors.extend(methods.iter().filter_map(check_ambient));
                binding.ambient.extend(methods.iter().map(|method| method.text.to_string()));
                continue;
            }
        };
        if let Some(first) = bound.insert(label.text.as_str(), label.span) {
            errors.push(bound_twice(label, first, "join the patterns with `or`"));
        }
        let senders = Side::BOTH.map(|from| uses.get_index_of(&(from, label.text.as_str())));
        if senders == [None, None] {
            let known = uses.keys().map(|&(_, label)| label);
            errors.push(speller.unknown("unknown-label", "label", label, known));
        }
        for (from, index) in Side::BOTH.into_iter().filter_map(|from| Some((from, senders[from]?)))
        {
            for pattern in patterns {
                match rule(label, from, pattern) {
                    Ok(rule) => {
                        binding.rules.push(rule.clone());
                        uses[index].rules.push((rule, pattern.span));
                    }
                    Err(error) => errors.push(*error),
                }
            }
        }
    }
    // A misspelt label would be reported twice.
    if errors.is_empty() {
        let unbound = uses.iter().filter(|(_, used)| used.rules.is_empty());
        errors.extend(unbound.map(|((_, label), used)| {
            Diagnostic::error("unbound-label", used.span, format!("`{label}` has no JSON-RPC form"))
                .label(block.protocol.span, "this block does not bind it")
                .help(format!(
                    "add a line such as `{label} = request \"method\"` or `{label} = result`"
                ))
        }));
    }
    if errors.is_empty() {
        errors.extend(ties::check(&uses));
        errors.extend(turns::check(protocol, &uses));
    }
    let is_sound = !errors.iter().any(Diagnostic::is_error);
    diagnostics.append(&mut errors);
    is_sound.then_some(binding)
}

fn check_size(block: &JsonRpc, protocol: &Protocol) -> Option<Diagnostic> {
    let span = block.protocol.span;
    if protocol.roles.len() != 2 {
        let roles = count(protocol.roles.len(), "role");
        let message = format!("JSON-RPC joins two roles, and {} has {roles}", protocol.name);
        return Some(bad(span, message, "bind a protocol of just the client and the server"));
    }
    let terms = block.entries.iter().map(|(_, entry)| match entry {
        RpcEntry::Binding(_, patterns) => patterns.iter().map(|p| 1 + p.conditions.len()).sum(),
        RpcEntry::Ambient(methods) => methods.len(),
    });
    let message = format!("this block has more than {MOST_TERMS} patterns and tests");
    (terms.sum::<usize>() > MOST_TERMS).then(|| Diagnostic::error("limit", span, message))
}

fn check_ambient(method: &Name) -> Option<Diagnostic> {
    let is_misplaced = method.text.strip_suffix('*').unwrap_or(&method.text).contains('*');
    is_misplaced
        .then(|| bad(method.span, "`*` stands only for an ending", "write it as in \"tools/*\""))
}

fn rule(label: &Name, from: Side, pattern: &Pattern) -> Result<Rule, Box<Diagnostic>> {
    let traffic = match &pattern.traffic {
        ast::Traffic::Request(method) => Traffic::Request(method.text.to_string()),
        ast::Traffic::Notification(method) => Traffic::Notification(method.text.to_string()),
        ast::Traffic::Result => Traffic::Result,
        ast::Traffic::Error => Traffic::Error,
        ast::Traffic::Eof => Traffic::Eof,
    };
    let refuse = |message, help| Err(Box::new(bad(pattern.span, message, help)));
    if traffic.method() == Some(CANCELLED) {
        return refuse("a cancellation has no label", "it counts as an `error` reply; bind that");
    }
    if traffic.method().is_some_and(|method| method.contains('*')) {
        return refuse("`*` works only after `ambient`", "name each method, joined with `or`");
    }
    if traffic == Traffic::Eof && !pattern.conditions.is_empty() {
        return refuse("`eof` has no fields to test", "remove the `where`");
    }
    let mut conditions = Vec::<Condition>::new();
    for (path, literal) in &pattern.conditions {
        let value = match literal {
            Literal::String(string) => Value::from(string.text.as_str()),
            Literal::Scalar(Name { text, span }) => text.parse().map_err(|_| {
                let help = "remove any leading zeros, or quote it";
                Box::new(bad(*span, "this is not a JSON number", help))
            })?,
        };
        let test = Condition { path: path.iter().map(|key| key.text.to_string()).collect(), value };
        if conditions.iter().any(|earlier| earlier.contradicts(&test)) {
            return refuse("no message can pass all these tests", "join alternatives with `or`");
        }
        if !conditions.contains(&test) {
            conditions.push(test);
        }
    }
    Ok(Rule { label: label.text.to_string(), from, traffic, conditions })
}

fn bad(span: Span, message: impl Into<String>, help: &str) -> Diagnostic {
    Diagnostic::error("bad-binding", span, message).help(help)
}

fn bound_twice(name: &Name, first: Span, help: &str) -> Diagnostic {
    Diagnostic::error("duplicate-name", name.span, format!("`{}` is bound twice", name.text))
        .label(first, "first here")
        .label(name.span, "and again here")
        .help(help)
}
