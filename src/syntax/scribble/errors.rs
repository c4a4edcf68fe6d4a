//! What to say about text that did not parse.

use pest::Parser;

use super::{Grammar, Pair, Rule};
use crate::diagnostic::Diagnostic;
use crate::source::Source;
use crate::syntax::expected::{expected, stop};

const KEYWORDS: [&str; 9] =
    ["choice", "rec", "continue", "global", "protocol", "aux", "module", "import", "type"];

/// A longer line was not written by a person, and is not worth searching.
const LONGEST_LINE: usize = 10_000;

/// The error for the first construct in `text`, at byte `start`, that mpst does not model.
pub fn unsupported(source: &Source, start: usize, text: &str) -> Option<Diagnostic> {
    let sign = Grammar::parse(Rule::search, text).ok()?.next_back()?;
    let (feature, advice) = match sign.as_rule() {
        Rule::connection => (
            "explicit connections (`explicit`, `connect`, `disconnect`, `wrap`)",
            "all roles are connected for the whole session, so send a message in place of \
             `connect` and leave out the rest",
        ),
        Rule::parallel => (
            "parallel composition (`par`)",
            "write the blocks one after the other; steps that share no role can still overlap",
        ),
        Rule::interrupt => (
            "interrupts (`interruptible`)",
            "offer the interrupt as a branch of a `choice`, wherever it may happen",
        ),
        Rule::timing => (
            "timing constraints (`within`)",
            "remove the constraint; generated code can put a deadline on each receive",
        ),
        Rule::delegation => (
            "delegation (`Protocol@Role`)",
            "declare the role that takes over in this protocol, and let it send the later messages",
        ),
        Rule::annotation => (
            "assertions and other annotations (`@`)",
            "turn it into a comment, and test the values in the role's code",
        ),
        Rule::refinement => (
            "refinement types (`{…}` after a type, `[…]` after a loop's name)",
            "remove the refinement, and test the values in the role's code",
        ),
        Rule::nesting => (
            "nested protocols (`nested protocol`, `calls`, `new role`)",
            "declare every role in the calling protocol, and run an `aux` protocol with `do`",
        ),
        Rule::family => (
            "parameterised roles (`W[i]`, `foreach`)",
            "declare each role by name, and share their steps in an `aux` protocol",
        ),
        Rule::crash => (
            "crash handling (`reliable role`)",
            "remove the `crash` branches; at run time a role's failure is an error for its peers",
        ),
        Rule::local => (
            "local protocols (`local protocol`)",
            "remove it; `mpst project` prints the local types of a global protocol",
        ),
        Rule::instance => (
            "protocol instances (`instantiates`)",
            "give the protocol a body that runs the other with `do`",
        ),
        Rule::member_import => (
            "importing one member (`from … import`)",
            "write `import a.b.Module as M;`, and name the member `M.Name`",
        ),
        _ => ("named arguments (`A as B`)", "give the arguments in the order they are declared"),
    };
    let at = start + sign.as_span().start();
    let span = source.span_of(at..at + sign.as_str().trim_end().len());
    let message = format!("mpst does not support {feature}");
    Some(Diagnostic::error("unsupported", span, message).help(advice))
}

/// Some of those constructs have brackets or quotes that do not pair up, as `within [0;1)` has.
pub fn unsupported_on_line(source: &Source, error: &Diagnostic) -> Option<Diagnostic> {
    let line = source.line(source.position(error.span.start).line);
    let line = line.filter(|line| line.len() <= LONGEST_LINE)?;
    let text = source.text()[line.clone()].split("//").next()?;
    unsupported(source, line.start, text).filter(|found| found.span.start <= error.span.start)
}

/// Parses `junk` again as what its first word promises, to see how far that gets.
pub fn explain(source: &Source, junk: &Pair) -> Diagnostic {
    let (start, text) = (junk.as_span().start(), junk.as_str());
    let is_statement = junk.as_rule() == Rule::bad_statement;
    let first = text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or(text);
    let rule = match (is_statement, first) {
        (true, "choice") => Rule::choice,
        (true, "rec") => Rule::recursion,
        (true, "continue") => Rule::jump,
        (true, "do") => Rule::call,
        (true, _) => Rule::transfer,
        (false, "module") => Rule::module,
        (false, "import") => Rule::import,
        (false, _) => Rule::declaration,
    };
    let (mut at, rules) = Grammar::parse(rule, text).map_or_else(stop, |_| (0, Vec::new()));
    let wanted = match (at, is_statement) {
        (0, true) => vec!["a statement such as `Hello() from A to B;`"],
        (0, false) => vec!["a declaration such as `global protocol P(role A, role B) { … }`"],
        _ => rules.iter().filter_map(|&rule| word(rule)).collect(),
    };
    let mut error = expected(source, start + at, &wanted);
    error.help = hint(text, first, at, is_statement);
    // A `;` is missed where the statement ends, not where the next one starts.
    let written = text[..at].trim_end().len();
    if rules.contains(&Rule::want_semicolon) && source.text()[start..][written..at].contains('\n') {
        at = start + written;
        error = Diagnostic::error("syntax", source.span_of(at..at), "this line needs a `;`");
    }
    error
}

fn word(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::role => "a role name",
        Rule::name => "a name",
        Rule::language => "a language such as `java`",
        Rule::loop_name => "the name of a loop",
        Rule::protocol_name | Rule::callee => "a protocol name",
        Rule::module_name => "a module name",
        Rule::type_name => "a type",
        Rule::argument => "a message or a type",
        Rule::kind | Rule::parameter => "`sig` or `type`",
        Rule::string => "text in double quotes",
        Rule::want_protocol => "`global protocol`",
        Rule::want_role_word => "`role`",
        Rule::want_from => "`from`",
        Rule::want_to => "`to`",
        Rule::want_at => "`at`",
        Rule::want_as => "`as`",
        Rule::want_semicolon => "`;`",
        Rule::want_comma => "`,`",
        Rule::block | Rule::want_open => "`{`",
        Rule::roles | Rule::want_open_paren => "`(`",
        Rule::want_close_paren => "`)`",
        Rule::want_open_angle => "`<`",
        Rule::want_close_angle => "`>`",
        _ => return None,
    })
}

/// Advice for the slips that people make most.
fn hint(text: &str, first: &str, at: usize, is_statement: bool) -> Option<String> {
    let is_near = |keyword: &&&str| {
        first.len() < 16
            && first != **keyword
            && strsim::osa_distance(&first.to_lowercase(), keyword) <= 1
    };
    let advice = if text[at..].starts_with(['“', '”', '‘', '’', '\'']) {
        "use plain double quotes: \""
    } else if text.contains('→') || text.contains("->") {
        "Scribble writes `Hello() from A to B;`; arrows belong in a file that ends in `.proto`"
    } else if first == "or" {
        "`or { … }` comes straight after a branch of `choice at A { … }`"
    } else if text.starts_with(';') {
        "remove it; no `;` follows a `}`"
    } else if is_statement && ["global", "aux", "protocol", "type", "sig"].contains(&first) {
        "a declaration stands outside any protocol"
    } else if ["module", "import"].contains(&first) && at == 0 {
        "a file starts with at most one `module` line, then has all of its imports"
    } else {
        let keyword =
            KEYWORDS.iter().find(is_near).filter(|_| text[..at].trim().len() <= first.len());
        return keyword.map(|keyword| format!("did you mean `{keyword}`?"));
    };
    Some(advice.into())
}
