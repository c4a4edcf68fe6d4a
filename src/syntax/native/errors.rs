//! What to say about text that did not parse.

use pest::Parser;

use super::{Grammar, Pair, Rule};
use crate::diagnostic::Diagnostic;
use crate::source::{Source, Span};
use crate::syntax::expected::{expected, stop};

const KEYWORDS: [&str; 10] = [
    "protocol",
    "message",
    "import",
    "choice",
    "system",
    "capability",
    "jsonrpc",
    "type",
    "role",
    "ambient",
];

const AFTER_KEYWORD: [Rule; 5] =
    [Rule::want_at, Rule::string, Rule::type_name, Rule::protocol_name, Rule::capability_name];

/// Parses `junk` again as what should have stood there, to see how far that gets.
pub fn explain(source: &Source, junk: &Pair) -> Diagnostic {
    let (rule, whole) = match junk.as_rule() {
        Rule::bad_statement => (Rule::statement, "a step such as `A → B: Hello`, or a declaration"),
        Rule::bad_step => (Rule::step, "a step such as `A → B: Hello`"),
        Rule::bad_arm => (Rule::arm, "a label to start a branch"),
        Rule::bad_entry => (Rule::entry, "an entry such as `role A = B!Hello.End`"),
        _ => (Rule::rpc_entry, "a binding such as `Look = request \"tools/call\"`"),
    };
    let (start, text) = (junk.as_span().start(), junk.as_str());
    let (at, mut rules) = Grammar::parse(rule, text).map_or_else(stop, |_| (0, Vec::new()));
    // After a keyword, what the keyword needs is likelier than a role or a loop of that name.
    let opens_with_keyword = KEYWORDS.contains(&text[..at].trim_end());
    if opens_with_keyword
        && let Some(&rule) = rules.iter().find(|rule| AFTER_KEYWORD.contains(rule))
    {
        rules = vec![rule];
    }
    let wanted = if at == 0 { vec![whole] } else { words(&rules) };
    let mut error = expected(source, start + at, &wanted);
    error.help = hint(junk.as_rule(), text, at, &rules);
    error
}

pub fn protobuf(source: &Source) -> Diagnostic {
    let message = "this is a Protocol Buffers file, not a session protocol";
    Diagnostic::error("protobuf", source.span_of(0..0), message)
        .help("the two share the `.proto` extension; mpst reads steps such as `A → B: Request`")
}

pub fn split_steps(span: Span) -> Diagnostic {
    Diagnostic::error("syntax", span, "a declaration separates this step from the steps before it")
        .help("move the declaration above the first step")
}

fn words(rules: &[Rule]) -> Vec<&'static str> {
    // A lone name could start many things; naming them all would bury the likely one.
    for likely in [Rule::want_arrow, Rule::want_local, Rule::want_step_end] {
        if rules.contains(&likely) {
            return word(likely).into_iter().collect();
        }
    }
    rules.iter().filter_map(|&rule| word(rule)).collect()
}

fn word(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::role | Rule::party => "a role name",
        Rule::label | Rule::option => "a message label",
        Rule::loop_name => "a name for the loop",
        Rule::type_name | Rule::type_use => "a type",
        Rule::field_name | Rule::named_field | Rule::key | Rule::condition => "a field name",
        Rule::protocol_name => "a protocol name",
        Rule::capability_name => "a capability name",
        Rule::string => "text in double quotes",
        Rule::literal => "a number, `true`, `false`, `null`",
        Rule::pattern => "`request`, `notification`, `result`, `error` or `eof`",
        Rule::local | Rule::want_local => "a local type such as `!Ask.?Answer.End`",
        Rule::arms | Rule::block | Rule::want_open => "`{`",
        Rule::want_arrow => "`→` (or `->`)",
        Rule::want_colon => "`:`",
        Rule::want_equals => "`=`",
        Rule::want_at => "`at`",
        Rule::want_close => "`}`",
        Rule::roles | Rule::want_open_paren => "`(`",
        Rule::want_close_paren => "`)`",
        Rule::want_close_angle => "`>`",
        Rule::want_comma => "`,`",
        Rule::want_step_end => "`.` or a new line",
        Rule::want_arm_end => "`:`, `,` or `}`",
        _ => return None,
    })
}

/// Advice for the slips that people make most.
fn hint(place: Rule, text: &str, at: usize, rules: &[Rule]) -> Option<String> {
    let rest = &text[at..];
    let mut words = text.split_whitespace().take(8);
    let first = words.next()?;
    let after_first_word = rules.contains(&Rule::want_arrow);
    let is_near = |keyword: &&&str| {
        first.len() < 16 && strsim::osa_distance(&first.to_lowercase(), keyword) <= 1
    };
    let advice = if rest.starts_with(['“', '”', '‘', '’', '\'']) {
        "use plain double quotes: \""
    } else if rest.starts_with('>') && text[..at].ends_with('=') {
        "an arrow is written `→` or `->`"
    } else if rest.starts_with('#') {
        "a comment starts with `//`"
    } else if first == "global" || words.any(|word| word == "from") {
        "this looks like Scribble, which mpst reads from files that end in `.scr`"
    } else if first == "rec" && rest.starts_with('{') {
        "a loop has no braces: `rec X.` reaches to the end of its block"
    } else if first == "continue" {
        "to go round a loop again, write just its name"
    } else if first == "or" {
        "`or { … }` follows a branch of `choice at A { … }`, with no `.` between them"
    } else if place == Rule::bad_step && after_first_word && rest.starts_with(':') {
        "if this starts a new branch, end the one before it with `,`"
    } else if place == Rule::bad_arm && rest.starts_with(['→', '-']) {
        "a branch starts with its label, as in `{ Yes: B → C: Go, No }`"
    } else if rules.contains(&Rule::want_step_end) && rest.starts_with('-') && !after_first_word {
        "a name has only letters, digits and `_`; a label in quotes may hold anything"
    } else if let Some(keyword) = KEYWORDS.iter().find(is_near).filter(|_| after_first_word) {
        return Some(match *keyword == first {
            true => format!("`{keyword}` cannot be used here"),
            false => format!("did you mean `{keyword}`?"),
        });
    } else {
        return None;
    };
    Some(advice.into())
}
