//! The Rust type that a payload type stands for.
//!
//! A Rust type is kept as its spelling, such as `i32`, `Vec<u8>` or `crate::Order`.

use smol_str::{SmolStr, format_smolstr};

use super::module::External;
use super::names::identifier;
use crate::model::Scalar;
use crate::source::Span;
use crate::syntax::ast::{Name, Type};
use crate::syntax::is_name;

/// What several languages agree on, in lower case.
const USUAL: [(&[&str], &str); 14] = [
    (&["int", "integer", "long", "int64"], "i64"),
    (&["int32"], "i32"),
    (&["short", "int16"], "i16"),
    (&["int8"], "i8"),
    (&["usize", "uint", "uint64"], "u64"),
    (&["uint32"], "u32"),
    (&["uint16"], "u16"),
    (&["byte", "uint8"], "u8"),
    (&["float", "double", "float64"], "f64"),
    (&["float32"], "f32"),
    (&["bool", "boolean"], "bool"),
    (&["string", "str"], "String"),
    (&["char", "character"], "std::primitive::char"),
    (&["unit", "void"], "()"),
];

/// Where Java differs.
const JAVA: [(&[&str], &str); 3] =
    [(&["int", "integer"], "i32"), (&["float"], "f32"), (&["byte"], "i8")];

/// The type that needs no declaration to be called `name`.
pub fn usual(name: &str) -> Option<SmolStr> {
    Scalar::named(name).map(|_| name).or_else(|| look_up(&USUAL, name)).map(SmolStr::new)
}

/// The type that the user supplies for `name`.
pub fn supplied(name: &str) -> SmolStr {
    format_smolstr!("crate::{}", identifier(name.into()))
}

/// The type that a declaration names, if it is a usual one, an array of those or a Rust path.
pub fn declared(External { language, foreign, .. }: &External) -> Option<SmolStr> {
    let is_in = |name| language.text.eq_ignore_ascii_case(name);
    let foreign = foreign.text.as_str();
    if is_in("rust") && foreign.contains("::") && foreign.split("::").all(is_name) {
        return Some(foreign.into());
    }
    let name = foreign.trim_start_matches("java.lang.").trim_start_matches("System.");
    let item = name.strip_suffix("[]").or_else(|| name.strip_prefix("[]"));
    let single = |name| match is_in("java").then(|| look_up(&JAVA, name)).flatten() {
        Some(java) => Some(java.into()),
        None => usual(name),
    };
    match item {
        Some("byte") => Some("Vec<u8>".into()),
        Some(item) => Some(format_smolstr!("Vec<{}>", single(item)?)),
        None => single(name),
    }
}

/// A spelling as a tree, all of it at `span`.
pub fn tree(spelling: &str, span: Span) -> Type {
    let (path, arguments) = match spelling.strip_suffix('>').and_then(|rest| rest.split_once('<')) {
        Some((path, argument)) => (path, vec![tree(argument, span)]),
        None => (spelling, Vec::new()),
    };
    let parts = path.split("::").filter(|&part| part != "()");
    Type { span, path: parts.map(|part| Name { text: part.into(), span }).collect(), arguments }
}

fn look_up(table: &[(&[&str], &'static str)], name: &str) -> Option<&'static str> {
    let is_listed = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    table.iter().find(|(names, _)| is_listed(names)).map(|&(_, rust)| rust)
}
