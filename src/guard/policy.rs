//! Where the protocol stands, and how to tell that to whoever was refused.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::diagnostic::list;
use crate::jsonrpc::steps;
use crate::model::{Protocol, RoleId};
use crate::monitor::{Monitor, Operation};
use crate::rpc::{Rules, Side, Traffic, code, write};

/// The most alternatives that a refusal lists.
const MOST_LISTED: usize = 100;

#[derive(Debug)]
pub struct Policy<'p> {
    pub rules: &'p Rules,
    protocol: &'p Protocol,
    monitor: Monitor<'p>,
    /// A request failed where the protocol has no branch for that. It may have had its effect,
    /// so no state is safe to go on from.
    pub is_lost: bool,
}

impl<'p> Policy<'p> {
    pub fn new(protocol: &'p Protocol) -> Option<Self> {
        let rules = protocol.binding.as_ref()?;
        Some(Self { rules, protocol, monitor: Monitor::new(protocol), is_lost: false })
    }

    pub fn role(&self, side: Side) -> &'p str {
        &self.protocol.roles[side as usize].name
    }

    /// The step that `from` may take now with one of `labels`.
    pub fn offer(&self, from: Side, labels: &[&str]) -> Option<Operation<'p>> {
        let offer =
            |label: &&str| self.monitor.offer(self.role(from), self.role(from.other()), label);
        labels.iter().find_map(offer).filter(|_| !self.is_lost)
    }

    /// As [`offer`](Self::offer), for a message whose body must fit the declared payload.
    pub fn admit(
        &self,
        from: Side,
        labels: &[&str],
        body: Option<&RawValue>,
    ) -> Result<Operation<'p>, String> {
        let name = &self.protocol.name;
        let step = self.offer(from, labels).ok_or_else(|| match labels {
            _ if self.is_lost => format!("protocol {name} has no way on from an earlier failure"),
            [] => format!("protocol {name} never allows it"),
            _ => format!(
                "protocol {name} does not allow {} now{}",
                labels[0],
                self.way_to(from, labels)
            ),
        })?;
        if !self.protocol.vocabulary.message(step.message).payload.is_empty() {
            match body {
                Some(body) => step.check_payload(body.get()),
                None => step.check_payload("null").or_else(|_| step.check_payload("{}")),
            }
            .map_err(|fault| format!("{} does not carry what it should: {fault}", step.label))?;
        }
        Ok(step)
    }

    pub fn take(&mut self, step: Operation<'p>) {
        self.monitor.step(step.from, step.to, step.label);
    }

    pub fn unfinished(&self) -> Option<String> {
        self.monitor.unfinished().filter(|_| !self.is_lost).map(|violation| violation.message)
    }

    /// The error for a refused call. Many clients show a model only its message, so that says it all.
    pub fn refusal(&self, from: Side, verdict: &str) -> Value {
        let open = if self.is_lost { Vec::new() } else { self.monitor.allowed(self.role(from)) };
        let rules = open.iter().flat_map(|step| self.rules.of(from, step.label));
        let calls: Vec<_> =
            rules.filter(|rule| rule.traffic.method().is_some()).take(MOST_LISTED).collect();
        let spelt = Vec::from_iter(calls.iter().map(|rule| format!("{} = {rule}", rule.label)));
        let spelt = if spelt.is_empty() { "nothing".into() } else { spelt.join("; ") };
        let message = format!("mpst guard: {verdict}. Allowed now: {spelt}.");
        let allowed = calls.iter().map(|rule| {
            let (method, params) = (rule.traffic.method(), rule.complete(json!({})));
            json!({ "label": rule.label, "method": method, "params": params })
        });
        let mut fault = write::fault(code::INVALID_REQUEST, &message);
        fault["data"] =
            json!({ "protocol": &*self.protocol.name, "allowed": Value::from_iter(allowed) });
        fault
    }

    /// The shortest conversation after which `from` could send one of `labels`, as a clause.
    fn way_to(&self, from: Side, labels: &[&str]) -> String {
        let mut pending = VecDeque::from_iter(self.monitor.states(RoleId::new(0)));
        let mut came_by = FxHashMap::from_iter(pending.iter().map(|&state| (state, None)));
        while let Some(state) = pending.pop_front() {
            for (by, label, step) in steps(self.protocol, state) {
                if by == from && labels.contains(&label) {
                    let back =
                        std::iter::successors(came_by[&state], |(earlier, _)| came_by[earlier]);
                    let way: Vec<&str> = back.map(|(_, label)| label).collect();
                    let way = list(way.iter().rev(), "and then");
                    return if way.is_empty() { way } else { format!(", only after {way}") };
                }
                came_by.entry(step.target).or_insert_with(|| {
                    pending.push_back(step.target);
                    Some((state, label))
                });
            }
        }
        " or later".into()
    }

    /// The step that stands for `traffic` with this body, if `from` may take it now.
    pub fn offer_for(&self, from: Side, traffic: &Traffic, body: &Value) -> Option<Operation<'p>> {
        let body = serde_json::value::to_raw_value(body).ok()?;
        self.offer(from, &self.rules.labels(from, traffic, Some(&body)).ok()?)
    }
}
