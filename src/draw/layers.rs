//! Places a graph in layers, from the top down.
//!
//! Nodes take the even layers, and an arrow's label takes the layer next to the node that it
//! leaves. An arrow has a cell of its own in each layer that it passes, and bends only between
//! layers, so no line crosses any text. Where many arrows go to one node they share their cells:
//! a hundred ways to give up make one line to `End`.

use rustc_hash::FxHashMap;

use super::arrange::arrange;
use super::graph::{Graph, Kind};
use super::scene::{Line, MARGIN, Plate, Point, Scene, Stroke, Style};
use super::text::Text;
use super::{Refusal, Room};
use crate::automaton::Rows;

/// Half the width of the turn in an arrow from a node to itself.
const TURN: i64 = 14;
/// The room for one arrow at a node.
const PORT: i64 = 18;
/// More arrows than this to one node merge on their way.
const MOST_APART: usize = 8;

pub fn scene(graph: &Graph, room: &mut Room) -> Result<Scene, Refusal> {
    let mut grid = Grid::new(graph, room)?;
    let layers: Vec<_> = grid.cells.iter().map(|cell| cell.layer).collect();
    let widths: Vec<_> = grid.cells.iter().map(|cell| cell.plate.width).collect();
    let xs = arrange(&layers, &widths, &grid.links);
    let bands = grid.bands(&xs);
    for (cell, x) in grid.cells.iter_mut().zip(xs) {
        let (top, bottom) = bands[cell.layer];
        let y = if cell.is_loop { top + TURN + cell.plate.height / 2 } else { (top + bottom) / 2 };
        cell.plate.centre = (MARGIN + x, y);
    }
    let right = grid.cells.iter().map(|cell| cell.plate.left() + cell.plate.width).max();
    let mut scene = Scene {
        width: right.unwrap_or(MARGIN) + MARGIN,
        height: bands.last().map_or(MARGIN, |&(_, bottom)| bottom) + MARGIN,
        ..Scene::default()
    };
    for (&(from, to), leans) in grid.links.iter().zip(grid.leans()) {
        connect(&mut scene, [&grid.cells[from], &grid.cells[to]], leans, &bands);
    }
    for Cell { plate, layer, is_loop } in grid.cells {
        let ((x, _), (top, bottom)) = (plate.centre, bands[layer]);
        if plate.style == Style::Label && !is_loop {
            scene.line((x, top), (x, bottom), Stroke::Shaft);
        }
        if plate.style != Style::Label || !plate.text.is_empty() {
            scene.plates.push(plate);
        }
    }
    Ok(scene)
}

/// A node, a label, or a label without text where an arrow only passes through.
struct Cell {
    plate: Plate,
    layer: usize,
    /// Whether it labels an arrow from a node to itself.
    is_loop: bool,
}

/// The first cells are the graph's nodes.
struct Grid {
    cells: Vec<Cell>,
    /// Between cells of neighbouring layers, the way that the arrow goes.
    links: Vec<(usize, usize)>,
}

impl Grid {
    fn new(graph: &Graph, room: &mut Room) -> Result<Self, Refusal> {
        let cells = graph.nodes.iter().zip(ranks(graph)).map(|(node, rank)| {
            let style = match node.kind {
                Kind::Start => Style::Start,
                Kind::State => Style::State,
                Kind::End => Style::End,
                Kind::Role => Style::Role,
            };
            Cell { plate: Plate::around(&node.text, style), layer: 2 * rank, is_loop: false }
        });
        let mut grid = Self { cells: cells.collect(), links: Vec::new() };
        let arriving = Rows::invert(graph.nodes.len(), graph.arrows.iter().map(|arrow| arrow.to));
        let mut shared = FxHashMap::default();
        for arrow in &graph.arrows {
            let (goal, is_loop) = (grid.cells[arrow.to].layer, arrow.from == arrow.to);
            let onward = |layer: usize| if goal < layer { layer - 1 } else { layer + 1 };
            let mut layer = onward(grid.cells[arrow.from].layer);
            let plate = Plate::around(&arrow.text, Style::Label);
            let mut last = grid.extend(arrow.from, Cell { plate, layer, is_loop });
            if is_loop {
                continue;
            }
            loop {
                layer = onward(layer);
                let known =
                    if layer == goal { Some(&arrow.to) } else { shared.get(&(arrow.to, layer)) };
                if let Some(&known) = known {
                    grid.links.push((last, known));
                    break;
                }
                let plate = Plate::around(&Text::default(), Style::Label);
                room.take(&plate.text)?;
                last = grid.extend(last, Cell { plate, layer, is_loop });
                if arriving[arrow.to].len() > MOST_APART {
                    shared.insert((arrow.to, layer), last);
                }
            }
        }
        grid.widen(graph.nodes.len());
        Ok(grid)
    }

    /// Makes each of the `nodes` wide enough for the arrowheads on its busier side.
    fn widen(&mut self, nodes: usize) {
        let mut sides = vec![[0; 2]; nodes];
        for (node, other) in self.links.iter().flat_map(|&(from, to)| [(from, to), (to, from)]) {
            let (cell, other) = (&self.cells[node], &self.cells[other]);
            if let Some(sides) = sides.get_mut(node) {
                sides[usize::from(cell.layer < other.layer)] += 1 + i64::from(other.is_loop);
            }
        }
        for (cell, [above, below]) in self.cells.iter_mut().zip(sides) {
            cell.plate.width = cell.plate.width.max(PORT * (above.max(below) - 1));
        }
    }

    fn extend(&mut self, from: usize, cell: Cell) -> usize {
        self.links.push((from, self.cells.len()));
        self.cells.push(cell);
        self.cells.len() - 1
    }

    /// Where each link meets the nodes at its two ends, from -1 at the left to 1 at the right. The
    /// links on one side of a node are spread over it in order, so that their heads stay apart.
    fn leans(&self) -> Vec<[f64; 2]> {
        let mut ends = Vec::with_capacity(self.links.len());
        for (link, &(from, to)) in self.links.iter().enumerate() {
            let turn = if self.cells[to].is_loop { TURN } else { 0 };
            let mut add = |node: usize, other: usize, shift, end| {
                let Cell { plate, layer, .. } = &self.cells[other];
                let across = plate.centre.0 + shift - self.cells[node].plate.centre.0;
                ends.push(((node, *layer), across, link, end));
            };
            if self.cells[from].plate.style != Style::Label {
                add(from, to, -turn, 0);
            }
            match self.cells[to].plate.style {
                Style::Label if turn > 0 => add(from, to, turn, 1),
                Style::Label => {}
                _ => add(to, from, 0, 1),
            }
        }
        ends.sort_unstable();
        let mut leans = vec![[0.0; 2]; self.links.len()];
        for side in ends.chunk_by(|a, b| a.0 == b.0) {
            let (count, mut previous) = (side.len() as f64, f64::MIN);
            let apart = (2.0 / count).min(0.6);
            for (place, &(_, across, link, end)) in side.iter().enumerate() {
                let facing = across as f64 / (across.abs() as f64 + 40.0);
                let rightmost = 1.0 - apart * (count - 1.0 - place as f64);
                previous = facing.max(previous + apart).min(rightmost);
                leans[link][end] = previous;
            }
        }
        leans
    }

    /// The top and bottom of each layer. Lines that go far sideways get more room to do it in.
    fn bands(&self, xs: &[i64]) -> Vec<(i64, i64)> {
        let count = self.cells.iter().map(|cell| cell.layer + 1).max().unwrap_or(0);
        let (mut heights, mut gaps) = (vec![0; count], vec![0; count]);
        for cell in &self.cells {
            let height = cell.plate.height + if cell.is_loop { TURN } else { 0 };
            heights[cell.layer] = height.max(heights[cell.layer]);
        }
        for &(from, to) in &self.links {
            let (from_cell, to_cell) = (&self.cells[from], &self.cells[to]);
            let least = if to_cell.plate.style == Style::Label { 12 } else { 20 };
            let gap = &mut gaps[from_cell.layer.min(to_cell.layer)];
            *gap = (least + (xs[from] - xs[to]).abs() / 6).min(140).max(*gap);
        }
        let mut y = MARGIN;
        let band = |(height, gap)| {
            let top = y;
            y += height + gap;
            (top, top + height)
        };
        heights.into_iter().zip(gaps).map(band).collect()
    }
}

/// How far down each node is: below all that lead to it, leaving out the arrows that close a cycle.
fn ranks(graph: &Graph) -> Vec<usize> {
    let count = graph.nodes.len();
    let leaving = Rows::invert(count, graph.arrows.iter().map(|arrow| arrow.from));
    let targets = |node: usize| leaving[node].iter().map(|&arrow| graph.arrows[arrow as usize].to);
    let (mut seen, mut finished) = (vec![false; count], Vec::with_capacity(count));
    for root in 0..count {
        let mut path = Vec::new();
        let mut entering = Some(root);
        loop {
            if let Some(node) = entering.filter(|&node| !std::mem::replace(&mut seen[node], true)) {
                path.push((node, targets(node)));
            }
            let Some((node, rest)) = path.last_mut() else { break };
            entering = rest.next();
            if entering.is_none() {
                finished.push(*node);
                path.pop();
            }
        }
    }
    let (mut ranks, mut is_placed) = (vec![0; count], vec![false; count]);
    for &node in finished.iter().rev() {
        is_placed[node] = true;
        for target in targets(node).filter(|&target| !is_placed[target]) {
            ranks[target] = ranks[target].max(ranks[node] + 1);
        }
    }
    ranks
}

/// Draws the stretch of an arrow between two cells.
fn connect(scene: &mut Scene, [from, to]: [&Cell; 2], leans: [f64; 2], bands: &[(i64, i64)]) {
    let down = if from.layer < to.layer { 1 } else { -1 };
    let edge = |cell: &Cell, way| if way > 0 { bands[cell.layer].1 } else { bands[cell.layer].0 };
    let (middle, arrival) = ((edge(from, down) + edge(to, -down)) / 2, edge(to, -down));
    // Where a line meets `cell`, heading `way` towards `x`, and its control point there.
    let end = |cell: &Cell, way, x, lean| match cell.plate.style {
        Style::Label => ((cell.plate.centre.0, edge(cell, way)), (cell.plate.centre.0, middle)),
        _ => port(&cell.plate, (x, middle), lean),
    };
    let mut curve = |(from, near): (Point, Point), (to, far): (Point, Point), stroke| {
        let bend = [from.0, near.0, far.0].iter().any(|&x| x != to.0).then_some([near, far]);
        scene.lines.push(Line { from, bend, to, stroke });
    };
    let x = to.plate.centre.0;
    if to.is_loop {
        let [left, right] = [x - TURN, x + TURN].map(|x| move |y| ((x, arrival), (x, y)));
        curve(end(from, down, x - TURN, leans[0]), left(middle), Stroke::Shaft);
        curve(left(arrival + TURN), right(arrival + TURN), Stroke::Shaft);
        curve(right(middle), end(from, down, x + TURN, leans[1]), Stroke::Arrow);
    } else {
        let stroke = if to.plate.style == Style::Label { Stroke::Shaft } else { Stroke::Arrow };
        curve(end(from, down, x, leans[0]), end(to, -down, from.plate.centre.0, leans[1]), stroke);
    }
}

/// The point of a node's outline at `lean` on the side of `goal`, and a control point level with
/// `goal`.
fn port(node: &Plate, goal: Point, lean: f64) -> (Point, Point) {
    let ((x, y), radius) = (node.centre, node.radius() as f64);
    let straight = |length: i64| length as f64 / 2.0 - radius;
    let dx = lean * (straight(node.width) + 0.9 * radius);
    let round = (dx.abs() - straight(node.width)).max(0.0);
    let dy = straight(node.height) + (radius * radius - round * round).sqrt();
    let port = (x + dx.round() as i64, y + dy.round() as i64 * (goal.1 - y).signum());
    (port, (port.0 + (goal.0 - port.0) / 3, goal.1))
}
