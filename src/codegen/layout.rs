//! The few lines whose layout depends on the length of a name, as rustfmt breaks them.
//!
//! Where rustfmt would have to break inside a type, the item is marked for it to skip.

const MAX_WIDTH: usize = 100;
/// How wide the inside of a tuple may be on one line.
const TUPLE_WIDTH: usize = 60;
const SKIP: &str = "#[rustfmt::skip]\n";

/// The head of a method, up to its brace. Its future gives the tuple of `outputs`, or the only one.
pub fn method(name: &str, parameters: &[String], outputs: &[&str]) -> String {
    let tuple = outputs.join(", ");
    let output = match outputs {
        [only] => format!(") -> impl Future<Output = Result<{only}>> {{"),
        _ => format!(") -> impl Future<Output = Result<({tuple})>> {{"),
    };
    let listed = String::from_iter(parameters.iter().flat_map(|parameter| [", ", parameter]));
    let mut head = format!("    pub fn {name}(self{listed}{output}");
    let mut is_sure = outputs.len() == 1 || tuple.len() <= TUPLE_WIDTH;
    if head.len() > MAX_WIDTH {
        let lines = parameters.iter().flat_map(|parameter| ["        ", parameter, ",\n"]);
        let lines = String::from_iter(lines);
        head = format!("    pub fn {name}(\n        self,\n{lines}    {output}");
        is_sure &= head.is_ascii() && head.lines().all(|line| line.len() < MAX_WIDTH - 4);
    }
    if is_sure { head } else { format!("    {SKIP}{head}") }
}

/// A tuple struct or a variant, from its name on.
pub fn tuple(indent: &str, head: &str, fields: &[String], end: char) -> String {
    let inside = fields.join(", ");
    let line = format!("{indent}{head}({inside}){end}");
    if inside.len() <= TUPLE_WIDTH && line.len() < MAX_WIDTH {
        return line;
    }
    let lines = String::from_iter(fields.iter().flat_map(|field| [indent, "    ", field, ",\n"]));
    let broken = format!("{indent}{head}(\n{lines}{indent}){end}");
    let is_sure = fields.len() > 1 && inside.len() > TUPLE_WIDTH && broken.is_ascii();
    match is_sure && skip(&broken).is_empty() {
        true => broken,
        false => format!("{indent}{SKIP}{broken}"),
    }
}

/// What to put before an item, so that rustfmt leaves its `lines` as they are.
pub fn skip(lines: &str) -> &'static str {
    // An attribute has less room than other lines.
    let room = |line: &str| if line.trim_start().starts_with("#[") { 80 } else { MAX_WIDTH };
    let is_long = |line: &str| !line.trim_start().starts_with("//") && line.len() >= room(line);
    if lines.lines().any(is_long) { SKIP } else { "" }
}
