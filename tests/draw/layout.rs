//! The geometry of the SVG images, read back from their text.

use std::collections::HashMap;

use mpst::draw::View;
use roxmltree::{Document, Node};
use unicode_width::UnicodeWidthStr;

use crate::{Drawn, analyse, examples, pictures, random_protocols};

/// Of DejaVu Sans Mono and Menlo at 13 pixels, the widest of the fonts that the image asks for.
const ADVANCE: f64 = 7.83;

type Point = (f64, f64);

#[derive(Clone, Copy, Debug)]
struct Area<'a> {
    class: &'a str,
    from: Point,
    to: Point,
}

struct Image<'a> {
    paper: Area<'a>,
    /// All boxes but frames, in order.
    boxes: Vec<Area<'a>>,
    /// Each line of text, with the box that it is written on.
    texts: Vec<(Area<'a>, Area<'a>)>,
    /// Each path's class, and points along it.
    paths: Vec<(&'a str, Vec<Point>)>,
}

#[test]
fn nothing_overlaps_or_is_clipped_and_each_arrow_arrives() {
    let exits: String =
        (0..10).map(|n| format!("A → B: {{ Quit{n}: End, Back{n}: X, On }}.")).collect();
    let merging = analyse(&format!("μX. {exits} μY. B → A: {{ Again: Y, More: Y, Done }}"));
    let random = random_protocols().into_iter().map(|(analysis, _)| analysis);
    for analysis in examples().into_iter().chain([merging]).chain(random) {
        for Drawn { view, svg, dot, .. } in pictures(&analysis) {
            let document = Document::parse(&svg).unwrap();
            let image = Image::read(&document);
            assert_eq!(image.fault(view), None, "{svg}");
            if view != View::Sequence {
                assert_eq!(image.arrows(), edges(&dot), "{svg}");
            }
        }
    }
}

impl<'a> Image<'a> {
    fn read(document: &'a Document) -> Self {
        let (mut boxes, mut texts, mut paths) = (Vec::new(), Vec::new(), Vec::new());
        for node in document.root_element().children() {
            let class = node.attribute("class").unwrap_or_default();
            let (x, y) = (number(node, "x"), number(node, "y"));
            match node.tag_name().name() {
                "rect" if class != "frame" => {
                    let to = (x + number(node, "width"), y + number(node, "height"));
                    boxes.push(Area { class, from: (x, y), to });
                }
                "text" => {
                    let half = ADVANCE * node.text().unwrap().width() as f64 / 2.0;
                    let text = Area { class, from: (x - half, y - 11.0), to: (x + half, y + 3.0) };
                    texts.push((text, *boxes.last().unwrap()));
                }
                "path" => paths.push((class, points(node.attribute("d").unwrap()))),
                _ => {}
            }
        }
        Self { paper: boxes.remove(0), boxes, texts, paths }
    }

    fn fault(&self, view: View) -> Option<String> {
        let Self { paper, boxes, texts, paths } = self;
        let mut nested = texts.iter().copied().chain(boxes.iter().map(|&area| (area, *paper)));
        if let Some(pair) = nested.find(|(inner, outer)| !outer.holds(inner.from, inner.to)) {
            return Some(format!("clipped: {pair:?}"));
        }
        for (index, area) in boxes.iter().enumerate() {
            if let Some(other) = boxes[..index].iter().find(|other| other.meets(area.from, area.to))
            {
                return Some(format!("{area:?} overlaps {other:?}"));
            }
        }
        for (class, points) in paths.iter().filter(|path| !matches!(path.0, "lifeline" | "divider"))
        {
            let is_own = |label: &Area| {
                let middle = (label.from.0 + label.to.0) / 2.0;
                view != View::Sequence && points.iter().all(|point| (point.0 - middle).abs() < 1.0)
            };
            let mut foreign =
                texts.iter().filter(|(_, area)| area.class != "label" || !is_own(area));
            let is_off = points.iter().any(|&point| !paper.holds(point, point));
            if is_off || foreign.any(|(text, _)| points.iter().any(|&at| text.meets(at, at))) {
                return Some(format!("the {class} from {:?} crosses text or the edge", points[0]));
            }
        }
        None
    }

    /// Follows each line from the node that it leaves to its arrowhead.
    fn arrows(&self) -> Vec<(usize, usize)> {
        let key = |point: &Point| (point.0.round() as i64, point.1.round() as i64);
        let nodes: Vec<_> = self.boxes.iter().filter(|area| area.class != "label").collect();
        let node_at = |&(x, y): &Point| {
            nodes.iter().position(|node| node.meets((x - 2.0, y - 2.0), (x + 2.0, y + 2.0)))
        };
        // A shaft through a layer is written downwards, whichever way its arrow goes.
        let mut onward = HashMap::<_, Vec<_>>::new();
        for (index, (class, points)) in self.paths.iter().enumerate() {
            let (first, last) = (&points[0], &points[points.len() - 1]);
            onward.entry(key(first)).or_default().push((index, last));
            if *class == "shaft" {
                onward.entry(key(last)).or_default().push((index, first));
            }
        }
        let mut arrows = Vec::new();
        for (mut index, (_, points)) in self.paths.iter().enumerate() {
            let Some(from) = node_at(&points[0]) else { continue };
            let mut end = &points[points.len() - 1];
            while self.paths[index].0 != "arrow" {
                let ways = onward[&key(end)].iter().filter(|way| way.0 != index);
                (index, end) = *ways.max_by_key(|way| way.0).unwrap();
            }
            arrows.push((from, node_at(end).unwrap()));
        }
        arrows.sort_unstable();
        arrows
    }
}

impl Area<'_> {
    fn holds(&self, from: Point, to: Point) -> bool {
        self.from.0 <= from.0 && self.from.1 <= from.1 && to.0 <= self.to.0 && to.1 <= self.to.1
    }

    fn meets(&self, from: Point, to: Point) -> bool {
        self.from.0 < to.0 && self.from.1 < to.1 && from.0 < self.to.0 && from.1 < self.to.1
    }
}

fn number(node: Node, name: &str) -> f64 {
    node.attribute(name).map_or(0.0, |value| value.parse().unwrap())
}

/// Samples one line or Bézier curve.
fn points(path: &str) -> Vec<Point> {
    let numbers = path[1..].split(['L', 'C', ' ']).map(|number| number.parse().unwrap());
    let controls: Vec<Point> = Vec::from_iter(numbers).chunks(2).map(|xy| (xy[0], xy[1])).collect();
    let at = |step| {
        let (t, mut points) = (f64::from(step) / 16.0, controls.clone());
        while points.len() > 1 {
            let between = |ab: &[Point]| {
                (ab[0].0 + t * (ab[1].0 - ab[0].0), ab[0].1 + t * (ab[1].1 - ab[0].1))
            };
            points = points.windows(2).map(between).collect();
        }
        points[0]
    };
    (0..=16).map(at).collect()
}

fn edges(dot: &str) -> Vec<(usize, usize)> {
    let edge = |line: &str| {
        let (from, to) = line.strip_prefix("  n")?.split_once(" -> n")?;
        Some((from.parse().ok()?, to.split(' ').next()?.parse().ok()?))
    };
    let mut edges: Vec<_> = dot.lines().filter_map(edge).collect();
    edges.sort_unstable();
    edges
}
