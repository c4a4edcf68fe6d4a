//! Places a sequence diagram: a column for each role, and the rows one below the other.

use super::scene::{MARGIN, Plate, Scene, Stroke, Style};
use super::sequence::{Frame, Row, Sequence};
use super::text::Text;
use crate::automaton::Rows;

/// How far a frame lies inside the one around it.
const INSET: i64 = 10;
/// Between two rows.
const GAP: i64 = 10;
/// Beside a label, and between two roles.
const CLEARANCE: i64 = 28;
/// A diagram taller than this names its roles at the bottom too.
const SCREEN: i64 = 700;

pub fn scene(sequence: &Sequence) -> Scene {
    let Sequence { roles, rows } = sequence;
    let heads = || roles.iter().map(|role| Plate::around(role, Style::Role));
    let (columns, width) = columns(sequence, &Vec::from_iter(heads().map(|head| head.width)));
    let head_height = heads().map(|head| head.height).max().unwrap_or(0);
    let mut scene = Scene { width, ..Scene::default() };
    let (mut y, mut tops, mut frames) = (MARGIN + head_height + GAP, Vec::new(), Vec::new());
    for row in rows {
        let depth = tops.len() - usize::from(matches!(row, Row::Or | Row::Close));
        let left = MARGIN + INSET * depth as i64;
        match row {
            Row::Message { from, to, text } => {
                let (from, to) = (columns[*from], columns[*to]);
                let label = Plate::around(text, Style::Label).hang((from + to) / 2, y);
                y += label.height + 4;
                scene.line((from, y), (to, y), Stroke::Arrow);
                scene.plates.push(label);
            }
            Row::Open(..) => tops.push(y),
            Row::Or => scene.line((left, y), (width - left, y), Stroke::Divider),
            Row::Close => {
                let top = tops.pop().unwrap_or(y);
                let frame = Plate::around(&Text::default(), Style::Frame);
                frames.push(
                    Plate { width: width - 2 * left, height: y - top, ..frame }
                        .hang(width / 2, top),
                );
            }
            Row::Note(_) => {}
        }
        if let Some(plate) = caption(row) {
            let (x, height) = (left + plate.width / 2, plate.height);
            scene.plates.push(plate.hang(x, y));
            y += height;
        }
        y += GAP;
    }
    scene.plates.splice(..0, frames);
    let ends = [Some(MARGIN), (y > SCREEN).then_some(y)];
    for (&x, role) in columns.iter().zip(roles) {
        scene.line((x, MARGIN + head_height), (x, y), Stroke::Lifeline);
        let head = |&top| Plate::around(role, Style::Role).hang(x, top);
        scene.plates.extend(ends.iter().flatten().map(head));
    }
    scene.height = y + MARGIN + if y > SCREEN { head_height } else { 0 };
    scene
}

/// What a row says at the left edge of its frame.
fn caption(row: &Row) -> Option<Plate> {
    let tag = match row {
        Row::Message { .. } | Row::Close => return None,
        Row::Note(text) => return Some(Plate::around(text, Style::Note)),
        Row::Open(Frame::Choice, role) => Text::join(&["choice at ", role.as_str()]),
        Row::Open(Frame::Loop, name) => Text::join(&["loop ", name.as_str()]),
        Row::Open(Frame::Call, call) => call.clone(),
        Row::Or => Text::new("or"),
    };
    Some(Plate::around(&tag, Style::Tag))
}

/// Where each lifeline runs, as far left as the labels allow, and the width of the whole.
fn columns(Sequence { rows, .. }: &Sequence, heads: &[i64]) -> (Vec<i64>, i64) {
    let (mut depth, mut deepest, mut least_width) = (0, 0, 0);
    let mut labels = Vec::new();
    for row in rows {
        match row {
            Row::Message { from, to, text } => {
                labels.push((*from.min(to), *from.max(to), text.width()))
            }
            Row::Open(..) => depth += 1,
            Row::Close => depth -= 1,
            Row::Or | Row::Note(_) => {}
        }
        deepest = depth.max(deepest);
        let needed = caption(row).map_or(0, |plate| plate.width + 2 * INSET * depth);
        least_width = needed.max(least_width);
    }
    let ending_at = Rows::invert(heads.len(), labels.iter().map(|&(_, right, _)| right));
    let border = |head: i64| MARGIN + (head / 2).max(INSET * (deepest + 1));
    let mut columns: Vec<i64> = Vec::with_capacity(heads.len());
    for (column, &head) in heads.iter().enumerate() {
        let beside = match columns.last() {
            Some(previous) => previous + (heads[column - 1] + head) / 2 + CLEARANCE,
            None => border(head),
        };
        let labels = ending_at[column].iter().map(|&label| labels[label as usize]);
        columns.push(
            labels.map(|(left, _, width)| columns[left] + width + CLEARANCE).fold(beside, i64::max),
        );
    }
    let width = columns.last().zip(heads.last()).map_or(2 * MARGIN, |(x, &head)| x + border(head));
    let spare = (least_width + 2 * MARGIN - width).max(0);
    columns.iter_mut().for_each(|x| *x += spare / 2);
    (columns, width + spare)
}
