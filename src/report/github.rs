//! Workflow commands, which GitHub Actions shows as annotations.

use super::{Finding, Place, plain};

/// One `::error` or `::warning` line for each finding.
pub fn github(findings: &[Finding]) -> String {
    findings.iter().map(annotation).collect()
}

fn annotation(finding: &Finding) -> String {
    let Place { file, line, column, end_line, end_column } = &finding.place;
    let file =
        data(file.strip_prefix("./").unwrap_or(file)).replace(':', "%3A").replace(',', "%2C");
    // GitHub takes columns only within one line.
    let columns = if line == end_line {
        format!(",col={column},endColumn={end_column}")
    } else {
        String::new()
    };
    let (severity, code, text) = (finding.severity, finding.code, data(&finding.text()));
    format!(
        "::{severity} file={file},line={line},endLine={end_line}{columns},title=mpst {code}::{text}\n"
    )
}

fn data(text: &str) -> String {
    plain(text).replace('%', "%25").replace('\n', "%0A")
}
