//! From names in a protocol to Rust identifiers.

use heck::{ToSnakeCase, ToUpperCamelCase};
use pest::unicode::{XID_CONTINUE, XID_START};
use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;

/// Rust's keywords, sorted.
const KEYWORDS: [&str; 52] = [
    "Self", "abstract", "as", "async", "await", "become", "box", "break", "const", "continue",
    "crate", "do", "dyn", "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if",
    "impl", "in", "let", "loop", "macro", "match", "mod", "move", "mut", "override", "priv", "pub",
    "ref", "return", "self", "static", "struct", "super", "trait", "true", "try", "type", "typeof",
    "unsafe", "unsized", "use", "virtual", "where", "while", "yield",
];

/// A name in both cases, to build identifiers from. Either may be a keyword or start with a digit.
#[derive(Clone, Default)]
pub struct Words {
    pub camel: String,
    pub snake: String,
}

/// Names that must differ from one another.
#[derive(Default)]
pub struct Scope {
    /// Each name that is taken, with the last number that was put after it.
    taken: FxHashMap<String, u32>,
    reserved: &'static [&'static str],
}

impl Scope {
    /// A scope in which the `reserved` names are treated as keywords.
    pub fn reserving(reserved: &'static [&'static str]) -> Self {
        Self { reserved, ..Self::default() }
    }

    /// `words` as an identifier of its own.
    pub fn claim(&mut self, mut words: String) -> String {
        if !words.starts_with(|c: char| c.is_ascii_alphabetic() || XID_START(c)) {
            words.insert(0, '_');
        } else if is_keyword(&words) || self.reserved.contains(&words.as_str()) {
            words.push('_');
        }
        self.number(words)
    }

    /// `words` as the name of a module, and so of a file.
    pub fn claim_module(&mut self, words: &str) -> String {
        let stem = words.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_windows_device =
            matches!((stem, words.len()), ("con" | "prn" | "aux" | "nul", 3) | ("com" | "lpt", 4));
        self.claim(format!("{}{}", cut(words, 200), if is_windows_device { "_" } else { "" }))
    }

    /// `name`, with a number after it if it is taken.
    fn number(&mut self, name: String) -> String {
        let mut candidate = name.clone();
        while self.taken.contains_key(&candidate) {
            let last = self.taken.entry(name.clone()).or_default();
            *last += 1;
            candidate = format!("{}{last}", name.trim_end_matches('_'));
        }
        self.taken.insert(candidate.clone(), 1);
        candidate
    }
}

/// Distinct words for each of `names`, which do not depend on their order. Where several convert
/// alike, the one that was already spelt so goes without a number.
pub fn distinct(names: &[&str]) -> Vec<Words> {
    let in_case = |convert: fn(&str) -> String| {
        let mut words = Vec::from_iter(names.iter().map(|name| convert(name)));
        let mut order = Vec::from_iter(0..names.len());
        order.sort_by_key(|&at| (words[at] != names[at], names[at]));
        let mut scope = Scope::default();
        for at in order {
            words[at] = scope.number(std::mem::take(&mut words[at]));
        }
        words
    };
    in_case(camel)
        .into_iter()
        .zip(in_case(snake))
        .map(|(camel, snake)| Words { camel, snake })
        .collect()
}

/// `get_x` as `GetX`.
pub fn camel(name: &str) -> String {
    legal(name.to_upper_camel_case(), "Empty")
}

/// `GetX` as `get_x`.
pub fn snake(name: &str) -> String {
    legal(name.to_snake_case(), "empty")
}

/// A path that the user wrote, with its keywords made raw.
pub fn path(path: &str) -> String {
    let segment = |segment| match segment {
        "crate" | "self" | "super" | "Self" => segment.into(),
        _ if is_keyword(segment) => format!("r#{segment}"),
        _ => segment.into(),
    };
    Vec::from_iter(path.split("::").map(segment)).join("::")
}

/// At most `bytes` of `text`.
pub fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

fn is_keyword(word: &str) -> bool {
    KEYWORDS.binary_search(&word).is_ok()
}

/// Keeps what an identifier may hold, in the form in which rustc compares it.
fn legal(mut words: String, blank: &str) -> String {
    if !words.is_ascii() {
        words = words.nfkc().filter(|&c| XID_CONTINUE(c)).nfc().collect();
    }
    if words.trim_matches('_').is_empty() { blank.into() } else { words }
}
