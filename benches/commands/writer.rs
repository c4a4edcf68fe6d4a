//! Writes a protocol in either notation, straight to a file.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

/// Which file to make of a family.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Native,
    Scribble,
    /// After its last message, a role has to act on a choice that it is not told of.
    Faulty,
    /// Its last message has another label.
    Changed,
}

pub struct Writer {
    out: BufWriter<File>,
    form: Form,
    /// How many more messages there are, if that is known.
    remaining: usize,
}

/// Writes the protocol that `family` describes. It runs twice, first to find the last message.
pub fn write(path: &Path, form: Form, family: impl Fn(&mut Writer)) {
    let mut remaining = usize::MAX;
    for _ in 0..2 {
        let mut writer =
            Writer { out: BufWriter::new(File::create(path).unwrap()), form, remaining };
        family(&mut writer);
        writer.out.flush().unwrap();
        remaining -= writer.remaining;
    }
}

impl Writer {
    /// Starts the protocol `P`. Like [`Self::aux`] and [`Self::choice`], it opens a
    /// block.
    pub fn protocol(&mut self, roles: impl IntoIterator<Item = impl Display>) {
        let mut roles: Vec<_> = roles.into_iter().map(|role| role.to_string()).collect();
        roles.extend((self.form == Form::Faulty).then(|| "Late".into()));
        self.header("", "P", &roles);
    }

    pub fn aux(&mut self, name: impl Display) {
        self.header("aux ", name, &["A".into(), "B".into()]);
    }

    pub fn send(&mut self, from: impl Display, to: impl Display, label: impl Display) {
        self.remaining -= 1;
        let is_last = self.remaining == 0;
        let suffix = if is_last && self.form == Form::Changed { "x" } else { "" };
        self.line(
            format_args!("{from} → {to}: {label}{suffix}."),
            format_args!("{label}() from {from} to {to};"),
        );
        if is_last && self.form == Form::Faulty {
            self.both(format_args!(
                "{from} → {to}: {{ yes: Late → {to}: a, no: Late → {to}: b }}."
            ));
        }
    }

    pub fn choice(&mut self, at: impl Display) {
        self.both(format_args!("choice at {at} {{"));
    }

    pub fn or(&mut self) {
        self.both("} or {");
    }

    pub fn close(&mut self) {
        self.both("}");
    }

    /// Starts a loop, which [`Self::end_loop`] ends.
    pub fn repeat(&mut self, name: impl Display) {
        self.line(format_args!("μ{name}."), format_args!("rec {name} {{"));
    }

    pub fn end_loop(&mut self) {
        self.line("", "}");
    }

    pub fn jump(&mut self, name: impl Display) {
        self.line(&name, format_args!("continue {name};"));
    }

    pub fn call(&mut self, name: impl Display, roles: &str) {
        self.both(format_args!("do {name}({roles});"));
    }

    fn header(&mut self, aux: &str, name: impl Display, roles: &[String]) {
        self.line(
            format_args!("{aux}protocol {name}({}) {{", roles.join(", ")),
            format_args!("{aux}global protocol {name}(role {}) {{", roles.join(", role ")),
        );
    }

    fn both(&mut self, text: impl Display) {
        self.line(&text, &text);
    }

    fn line(&mut self, native: impl Display, scribble: impl Display) {
        let text: &dyn Display = if self.form == Form::Scribble { &scribble } else { &native };
        writeln!(self.out, "{text}").unwrap();
    }
}
