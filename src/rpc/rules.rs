//! Which label a message has, and which message a label stands for.

use std::collections::HashMap;
use std::fmt;
use std::mem::discriminant;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::json::Object;
use super::{Side, Traffic};

/// A checked `jsonrpc` block, as plain data.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rules {
    /// One for each pattern and each side that sends its label, in source order.
    pub rules: Vec<Rule>,
    /// The methods that may pass at any time. A final `*` stands for any ending.
    pub ambient: Vec<String>,
}

/// One way in which a label travels.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    /// The label.
    pub label: String,
    /// Who sends it.
    pub from: Side,
    /// The kind of message.
    pub traffic: Traffic,
    /// What its body must hold.
    pub conditions: Vec<Condition>,
}

/// `a.b = value`
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Condition {
    /// The keys that lead to the field.
    pub path: Vec<String>,
    /// A string, a number, a boolean, or `null`, which an absent field also equals.
    pub value: Value,
}

/// What a message is to a protocol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Class<'r> {
    /// It passes at any time.
    Ambient,
    /// It must be a step of the protocol, with one of these labels. There may be none, and no
    /// state offers more than one.
    Governed(Vec<&'r str>),
}

impl Rules {
    /// Classifies a message. Fails if its receiver might read a tested field in another way.
    pub fn classify(
        &self,
        from: Side,
        traffic: &Traffic,
        body: Option<&RawValue>,
    ) -> Result<Class<'_>, String> {
        let labels = self.labels(from, traffic, body)?;
        // A server may well run a request that comes without its id.
        let is_disguised = |method| {
            let alike = |rule: &Rule| rule.from == from && rule.traffic.method() == Some(method);
            self.rules.iter().any(|rule| alike(rule) && rule.traffic != *traffic)
        };
        let passes = |method| labels.is_empty() && self.is_ambient(method) && !is_disguised(method);
        Ok(if traffic.method().is_some_and(passes) {
            Class::Ambient
        } else {
            Class::Governed(labels)
        })
    }

    /// The labels of the most specific rules that a message matches.
    pub fn labels(
        &self,
        from: Side,
        traffic: &Traffic,
        body: Option<&RawValue>,
    ) -> Result<Vec<&str>, String> {
        let rules =
            || self.rules.iter().filter(|rule| rule.from == from && rule.traffic == *traffic);
        // Each tested field, and whether some test expects a value of its type.
        let mut fields = HashMap::new();
        for Condition { path, value } in rules().flat_map(|rule| &rule.conditions) {
            let read = || (field(body, path, traffic.is_reply()), false);
            if let (Ok(found), expected) = fields.entry(path).or_insert_with(read) {
                *expected |= found.is_null()
                    || value.is_null()
                    || discriminant(found) == discriminant(value);
            }
        }
        let holds = |test: &Condition| match &fields[&test.path] {
            (Ok(found), true) => Ok(test.accepts(found)),
            // A lenient receiver reads "true" as true, and ["x"] as "x".
            (Ok(_), false) => Err(format!("`{}` has the wrong type", test.path.join("."))),
            (Err(doubt), _) => Err(doubt.clone()),
        };
        let mut matches = Vec::new();
        for rule in rules() {
            let outcomes = || rule.conditions.iter().map(holds);
            if !outcomes().any(|outcome| outcome == Ok(false)) {
                outcomes().try_for_each(|outcome| outcome.map(drop))?;
                matches.push(rule);
            }
        }
        let is_best = |rule: &&&Rule| !matches.iter().any(|other| other.refines(rule));
        Ok(matches.iter().filter(is_best).map(|rule| rule.label.as_str()).collect())
    }

    /// The rules by which `from` sends `label`.
    pub fn of(&self, from: Side, label: &str) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.from == from && rule.label == label)
    }

    fn is_ambient(&self, method: &str) -> bool {
        self.ambient.iter().any(|entry| match entry.strip_suffix('*') {
            Some(prefix) => method.starts_with(prefix),
            None => method == entry,
        })
    }
}

impl Rule {
    /// Whether it makes every test that `other` makes, and more.
    pub fn refines(&self, other: &Self) -> bool {
        self.conditions.len() > other.conditions.len()
            && other.conditions.iter().all(|test| self.conditions.contains(test))
    }

    /// `body`, with the tested fields that it lacks filled in. `None` if it fails a test.
    pub fn complete(&self, mut body: Value) -> Option<Value> {
        for test in &self.conditions {
            let found = test.path.iter().fold(&body, |value, key| &value[key]);
            if found.is_null() && !test.value.is_null() {
                let place = test.path.iter().try_fold(&mut body, |value, key| {
                    (value.is_null() || value.is_object()).then(|| &mut value[key])
                });
                *place? = test.value.clone();
            } else if !test.accepts(found) {
                return None;
            }
        }
        Some(body)
    }
}

impl Condition {
    /// Whether `found` passes the test. `1.0` equals `1`.
    pub fn accepts(&self, found: &Value) -> bool {
        match (&self.value, found) {
            (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
                a.as_f64() == b.as_f64()
            }
            _ => self.value == *found,
        }
    }

    /// Whether no message can pass both tests.
    pub fn contradicts(&self, other: &Self) -> bool {
        let within = |outer: &Self, inner: &Self| {
            inner.path.starts_with(&outer.path) && !inner.value.is_null()
        };
        match self.path == other.path {
            true => !self.accepts(&other.value),
            false => within(self, other) || within(other, self),
        }
    }
}

impl PartialEq for Condition {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path && self.accepts(&other.value)
    }
}

/// The scalar at `path`: `null` if there is none, and an empty array for anything larger.
fn field(body: Option<&RawValue>, path: &[String], is_reply: bool) -> Result<Value, String> {
    let mut json = body.map_or("null", RawValue::get);
    for key in path {
        // Results come in all shapes, but params in an array may well be read by position.
        if json == "null" || (is_reply && !json.starts_with('{')) {
            return Ok(Value::Null);
        }
        let mut object = Object::default();
        object.read(json).map_err(|_| format!("`{key}` is expected in an object"))?;
        json = object.get(key)?.map_or("null", RawValue::get);
    }
    serde_json::from_str(if json.starts_with(['[', '{']) { "[]" } else { json })
        .map_err(|error| format!("`{}` cannot be read: {error}", path.join(".")))
}

/// As the pattern is written in a `jsonrpc` block.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.traffic.fmt(f)?;
        for (index, Condition { path, value }) in self.conditions.iter().enumerate() {
            let is_plain = |key: &str| key.chars().all(|c| c.is_alphanumeric() || c == '_');
            let spell = |key: &String| if is_plain(key) { key.clone() } else { format!("{key:?}") };
            let path = Vec::from_iter(path.iter().map(spell)).join(".");
            write!(f, " {} {path} = {value}", if index == 0 { "where" } else { "and" })?;
        }
        Ok(())
    }
}
