//! What each diagnostic code means: the pages in `docs/diagnostics`.

/// An explanation, a failing example and its repair.
#[derive(Debug)]
pub struct Page {
    /// The diagnostic code.
    pub code: &'static str,
    /// The page as it is written.
    pub markdown: &'static str,
}

macro_rules! pages {
    ($($code:literal)*) => {
        &[$(Page { code: $code, markdown: include_str!(concat!("../docs/diagnostics/", $code, ".md")) }),*]
    };
}

/// Every page, by code.
pub const PAGES: &[Page] = pages! {
    "ambiguous-binding" "bad-binding" "bad-call" "bad-type" "dead-code" "deadlock" "departure"
    "duplicate-label" "duplicate-name" "empty-branch" "empty-capability" "empty-file"
    "empty-loop" "encoding" "hidden-choice" "import" "inconclusive" "limit" "mixed-choice"
    "near-miss" "no-error-branch" "non-tail-call" "not-held" "orphaned-send" "payload-clash"
    "protobuf" "race" "self-message" "starvation" "syntax" "unbound-label" "unexpected-message"
    "unknown-capability" "unknown-choice" "unknown-label" "unknown-loop" "unknown-protocol"
    "unknown-role" "unknown-type" "unsupported" "unused-definition" "unused-role"
    "wrong-chooser"
};

/// The page for `code`.
pub fn page(code: &str) -> Option<&'static Page> {
    PAGES.iter().find(|page| page.code == code)
}

impl Page {
    /// Its first sentence.
    pub fn summary(&self) -> String {
        let words: Vec<_> =
            self.markdown.lines().skip(2).take_while(|line| !line.is_empty()).collect();
        let paragraph = words.join(" ");
        paragraph.split_inclusive(". ").next().unwrap_or_default().trim_end().into()
    }

    /// The page for a terminal: examples are indented, not fenced.
    pub fn plain(&self) -> String {
        let (mut text, mut indent) = (String::new(), "");
        for line in self.markdown.trim_start_matches("# ").lines() {
            match line {
                _ if line.starts_with("```") => {
                    indent = if indent.is_empty() { "    " } else { "" }
                }
                "" => text += "\n",
                _ => text += &format!("{indent}{line}\n"),
            }
        }
        text
    }
}
