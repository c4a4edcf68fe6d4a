//! A picture with everything in its place, in pixels from the top left.

use std::fmt::{self, Display};

use super::text::{LINE, Text};

/// The space around a picture.
pub const MARGIN: i64 = 16;

pub type Point = (i64, i64);

/// Lines are drawn first, and plates over them.
#[derive(Default)]
pub struct Scene {
    pub width: i64,
    pub height: i64,
    pub lines: Vec<Line>,
    pub plates: Vec<Plate>,
}

pub struct Line {
    pub from: Point,
    /// The two control points of a Bézier curve, unless it is straight.
    pub bend: Option<[Point; 2]>,
    pub to: Point,
    pub stroke: Stroke,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stroke {
    Arrow,
    /// An arrow's course before its last stretch.
    Shaft,
    Lifeline,
    /// Between the branches of a choice.
    Divider,
}

/// A box, with its text in the middle.
pub struct Plate {
    pub centre: Point,
    pub width: i64,
    pub height: i64,
    pub text: Text,
    pub style: Style,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Role,
    State,
    Start,
    End,
    /// A message, on a box that only hides the lines behind it.
    Label,
    Frame,
    /// The heading of a frame.
    Tag,
    Note,
}

impl Scene {
    pub fn line(&mut self, from: Point, to: Point, stroke: Stroke) {
        self.lines.push(Line { from, bend: None, to, stroke });
    }
}

impl Line {
    /// As an SVG path.
    pub fn path(&self) -> impl Display {
        let Self { from: (x, y), to: (end_x, end_y), .. } = *self;
        fmt::from_fn(move |f| match self.bend {
            Some([(ax, ay), (bx, by)]) => write!(f, "M{x} {y}C{ax} {ay} {bx} {by} {end_x} {end_y}"),
            None => write!(f, "M{x} {y}L{end_x} {end_y}"),
        })
    }

    pub fn class(&self) -> &'static str {
        match self.stroke {
            Stroke::Arrow => "arrow",
            Stroke::Shaft => "shaft",
            Stroke::Lifeline => "lifeline",
            Stroke::Divider => "divider",
        }
    }
}

impl Plate {
    /// One that just holds `text`, yet to be placed.
    pub fn around(text: &Text, style: Style) -> Self {
        let (extra_width, extra_height) = match style {
            Style::Role => (28, 16),
            Style::State | Style::End => (20, 12),
            Style::Start => (12, 12),
            Style::Label | Style::Frame => (6, 2),
            Style::Tag | Style::Note => (16, 6),
        };
        let (width, height) = (text.width() + extra_width, text.height() + extra_height);
        Self { centre: (0, 0), width, height, text: text.clone(), style }
    }

    /// Puts the middle of its top edge at `(x, top)`.
    pub fn hang(self, x: i64, top: i64) -> Self {
        Self { centre: (x, top + self.height / 2), ..self }
    }

    pub fn left(&self) -> i64 {
        self.centre.0 - self.width / 2
    }

    pub fn top(&self) -> i64 {
        self.centre.1 - self.height / 2
    }

    /// Of its corners.
    pub fn radius(&self) -> i64 {
        match self.style {
            Style::Label | Style::Frame | Style::Tag => 0,
            Style::Role => 6,
            Style::State | Style::Start | Style::End | Style::Note => self.height.min(28) / 2,
        }
    }

    /// Each line of its text, with its baseline.
    pub fn lines(&self) -> impl Iterator<Item = (&str, i64)> {
        let first = self.centre.1 - self.text.height() / 2 + LINE * 3 / 4;
        self.text.lines().zip((first..).step_by(LINE as usize))
    }

    /// Its size as Graphviz takes it.
    pub fn inches(&self) -> impl Display {
        let (width, height) = (self.width as f64 / 72.0, self.height as f64 / 72.0);
        fmt::from_fn(move |f| write!(f, "width={width:.3} height={height:.3}"))
    }

    pub fn class(&self) -> &'static str {
        match self.style {
            Style::Role => "role",
            Style::State => "state",
            Style::Start => "start",
            Style::End => "end",
            Style::Label => "label",
            Style::Frame => "frame",
            Style::Tag => "tag",
            Style::Note => "note",
        }
    }
}
