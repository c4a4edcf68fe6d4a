//! `mpst breaking`

mod git;
mod versions;

use std::fmt::Write;
use std::path::PathBuf;

use mpst::Analysis;
use mpst::breaking::{self, Change, Status, Version};
use mpst::diagnostic::{Event, count};
use mpst::report::{self, Finding, Place};
use serde::Serialize;
use versions::File;

use super::input::{Input, is_stdin};
use super::{Failure, Outcome, output};

/// Say which deployed roles a change breaks
#[derive(clap::Args)]
#[command(
    override_usage = "mpst breaking [OPTIONS] <OLD> <NEW>
       mpst breaking [OPTIONS] --against <GIT_REF> [PATH]...",
    after_help = "Examples:
  mpst breaking handoff-v1.proto handoff-v2.proto
  mpst breaking --against origin/main protocols/
  mpst breaking --against HEAD --format json handoff.proto

It exits with 1 if any role must be redeployed or is removed."
)]
pub struct Args {
    /// OLD and NEW, as files or folders; with --against, the new ones (by default `.`)
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take the old version, and its imports, from this commit, branch or tag
    #[arg(long, value_name = "GIT_REF")]
    against: Option<String>,
    /// Only the protocol that has or had this name
    #[arg(long)]
    protocol: Option<String>,
    /// How to report the verdicts
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Human,
    Json,
}

#[derive(Serialize)]
struct Report<'a> {
    breaking: bool,
    protocols: Vec<ProtocolReport<'a>>,
    /// The errors that kept the versions from being compared.
    diagnostics: Vec<Finding>,
}

/// A name and a file are missing for the version that lacks the protocol.
#[derive(Serialize)]
struct ProtocolReport<'a> {
    name: Option<&'a str>,
    file: Option<String>,
    old_name: Option<&'a str>,
    old_file: Option<String>,
    roles: Vec<RoleReport>,
}

#[derive(Serialize)]
struct RoleReport {
    name: String,
    status: Status,
    #[serde(flatten)]
    cause: Option<CauseReport>,
}

#[derive(Serialize)]
struct CauseReport {
    reason: String,
    #[serde(flatten)]
    place: Place,
    run: Vec<Event>,
}

/// A protocol, with the analysis that it comes from.
type Found<'a> = (Version<'a>, &'a Analysis);

impl Args {
    pub fn run(self) -> Outcome {
        // They last until the process ends, which frees them faster than `drop` does.
        let [old, new] = self.versions()?.map(|files| &*files.leak());
        let diagnostics = self.errors(old, new);
        let protocols = if diagnostics.is_empty() { self.compare(old, new)? } else { Vec::new() };
        let roles = protocols.iter().flat_map(|protocol| &protocol.roles);
        let broken = roles.filter(|role| role.status.is_breaking()).count();
        let breaking = broken > 0 || !diagnostics.is_empty();
        match self.format {
            Format::Json => output::print_json(&Report { breaking, protocols, diagnostics })?,
            Format::Human if diagnostics.is_empty() => {
                let verdict = match broken {
                    0 => "ok: every deployed role can be left running".into(),
                    _ => format!(
                        "breaking: {} cannot be left running",
                        count(broken, "deployed role")
                    ),
                };
                let text = protocols.iter().map(describe).collect::<String>() + &verdict + "\n";
                output::print(&report::plain(&text))?;
            }
            Format::Human => {}
        }
        if breaking { Err(Failure::Findings) } else { Ok(()) }
    }

    fn versions(&self) -> Outcome<[Vec<File>; 2]> {
        let trouble = |text: &str| Err(Failure::Trouble(text.into()));
        let inputs = self.paths.iter().filter(|path| is_stdin(path)).count();
        match (&self.against, self.paths.as_slice()) {
            (Some(_), _) if inputs > 0 => {
                trouble("--against looks files up by path, so it cannot take `-`")
            }
            (Some(reference), []) => versions::against(reference, &[".".into()], &self.input),
            (Some(reference), paths) => versions::against(reference, paths, &self.input),
            (None, [old, new]) if inputs < 2 => {
                Ok([versions::in_path(old, &self.input)?, versions::in_path(new, &self.input)?])
            }
            (None, _) => trouble(
                "give two versions, as `OLD NEW`, or take the old one from git with `--against GIT_REF`",
            ),
        }
    }

    fn errors(&self, old: &[File], new: &[File]) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (files, version) in [(old, self.against.as_deref().unwrap_or("old")), (new, "new")] {
            let before = findings.len();
            for File { analysis, .. } in
                files.iter().filter(|file| file.analysis.verified().is_none())
            {
                let (diagnostics, sources) = (analysis.diagnostics(), analysis.sources());
                findings
                    .extend(diagnostics.iter().map(|diagnostic| Finding::new(diagnostic, sources)));
                if self.format == Format::Human {
                    output::tell(&output::draw(diagnostics, sources));
                }
            }
            if findings.len() > before {
                output::say(format_args!(
                    "the {version} version does not check, so nothing was compared"
                ));
            }
        }
        findings
    }

    fn compare<'a>(&self, old: &'a [File], new: &'a [File]) -> Outcome<Vec<ProtocolReport<'a>>> {
        let (old, new) = (protocols(old), protocols(new));
        let [before, after] =
            [&old, &new].map(|all| Vec::from_iter(all.iter().map(|found| found.0)));
        let mut old = Vec::from_iter(old.into_iter().map(Some));
        let partners = breaking::pair(&before, &after).into_iter().map(|at| old[at?].take());
        let mut pairs = Vec::from_iter(partners.zip(new.into_iter().map(Some)));
        pairs.extend(old.into_iter().flatten().map(|removed| (Some(removed), None)));
        if let Some(name) = &self.protocol {
            pairs.retain(|(old, new)| {
                old.iter()
                    .chain(new)
                    .any(|(found, _)| found.protocol.name.eq_ignore_ascii_case(name))
            });
            if pairs.is_empty() {
                return Err(Failure::Trouble(format!("neither version has a protocol `{name}`")));
            }
        }
        Ok(pairs.into_iter().map(|(old, new)| self.report(old, new)).collect())
    }

    fn report<'a>(&self, old: Option<Found<'a>>, new: Option<Found<'a>>) -> ProtocolReport<'a> {
        let all = |found: Option<Found>, status| {
            let roles = found.iter().flat_map(|(version, _)| &version.protocol.roles);
            roles
                .map(|role| RoleReport { name: role.name.to_string(), status, cause: None })
                .collect()
        };
        let roles = match (old, new) {
            (Some((old, _)), Some((new, analysis))) => {
                let changes =
                    breaking::compare(old.protocol, new.protocol, self.input.options().limits);
                let role =
                    |Change { role, status, cause }| {
                        let cause = cause.map(|breaking::Cause { reason, run, span }| {
                            CauseReport { reason, place: Place::new(span, analysis.sources()), run }
                        });
                        RoleReport { name: role.into(), status, cause }
                    };
                changes.into_iter().map(role).collect()
            }
            (_, None) => all(old, Status::Removed),
            (None, _) => all(new, Status::Added),
        };
        let [old_name, name] = [old, new].map(|found| Some(found?.0.protocol.name.as_str()));
        let [old_file, file] = [old, new]
            .map(|found| Some(found?.1.sources().files()[0].path().display().to_string()));
        ProtocolReport { name, file, old_name, old_file, roles }
    }
}

fn protocols(files: &[File]) -> Vec<Found<'_>> {
    let each = files.iter().flat_map(|File { key, analysis }| {
        let own = analysis.verified().unwrap_or_default().iter();
        own.map(move |protocol| (Version { file: key, protocol }, analysis))
    });
    each.collect()
}

fn describe(protocol: &ProtocolReport) -> String {
    let ProtocolReport { name, file, old_name, old_file, roles } = protocol;
    let file = file.as_deref().or(old_file.as_deref()).unwrap_or_default();
    let mut text = match (old_name, name) {
        (Some(old), Some(new)) if old != new => format!("{new} in {file}, once {old}\n"),
        _ => format!("{} in {file}\n", name.or(*old_name).unwrap_or_default()),
    };
    let width = roles.iter().map(|role| role.name.chars().count()).max().unwrap_or(0).min(24);
    for RoleReport { name, status, cause } in roles {
        let status = match status {
            Status::Unchanged => "unchanged",
            Status::Safe => "safe to leave running",
            Status::Redeploy => "must be redeployed",
            Status::Added => "added",
            Status::Removed => "removed",
        };
        // Writing to a string cannot fail.
        let _ = write!(text, "  {name:width$}  {status}");
        if let Some(CauseReport { reason, place: Place { file, line, column, .. }, run }) = cause {
            let _ = write!(text, ": {reason}\n    at: {file}:{line}:{column}");
            text.extend(report::advice(run, None).lines().flat_map(|line| ["\n  ", line]));
        }
        text += "\n";
    }
    text + "\n"
}
