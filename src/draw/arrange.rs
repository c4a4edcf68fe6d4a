//! Arranges the cells of each layer from left to right, with few crossings and straight lines.
//! On a large graph, each step is a fixed number of passes over the cells.

use crate::automaton::{Rows, components};

/// Between two cells of a layer.
const GAP: i64 = 20;
const SWEEPS: usize = 4;
/// A small graph is ordered from several starts, until this many cells have been.
const CELLS_TO_TRY: usize = 4_000;
const NUDGES: usize = 8;

/// The middle of each cell, counted from the left edge of the whole. `links` join cells of
/// neighbouring layers.
pub fn arrange(layers: &[usize], widths: &[i64], links: &[(usize, usize)]) -> Vec<i64> {
    let downward = |&(a, b): &(usize, usize)| if layers[a] < layers[b] { (a, b) } else { (b, a) };
    let links: Vec<_> = links.iter().map(downward).collect();
    let below = adjacent(layers.len(), links.iter().copied());
    let above = adjacent(layers.len(), links.iter().map(|&(upper, lower)| (lower, upper)));
    let mut best = order(layers, &above, &below, 0);
    let mut fewest = None;
    for attempt in 1..CELLS_TO_TRY / (layers.len() + 1) {
        let fewest = fewest.get_or_insert_with(|| crossings(&best, &below));
        if *fewest == 0 {
            break;
        }
        let other = order(layers, &above, &below, attempt as u32);
        let count = crossings(&other, &below);
        if count < *fewest {
            (best, *fewest) = (other, count);
        }
    }
    let Order { rows, places } = best;
    let (column, count) = columns(&rows, &places, &above, &below);
    let spacing: Vec<_> = rows
        .iter()
        .flat_map(|row| row.windows(2))
        .map(|pair| {
            (column[pair[0]], column[pair[1]], (widths[pair[0]] + widths[pair[1]]) / 2 + GAP)
        })
        .collect();
    let pulls = links.iter().map(|&(a, b)| (column[a], column[b])).filter(|(a, b)| a != b);
    let xs = place(count, &spacing, &adjacent(count, pulls.flat_map(|(a, b)| [(a, b), (b, a)])));
    let edges = column.iter().zip(widths).map(|(&column, width)| xs[column] - width / 2);
    let left = edges.min().unwrap_or(0);
    column.iter().map(|&column| xs[column] - left).collect()
}

/// Row `a` lists each `b` of the `pairs` `(a, b)`.
fn adjacent(count: usize, pairs: impl Iterator<Item = (usize, usize)>) -> Rows<u32> {
    let pairs: Vec<_> = pairs.collect();
    let mut rows = Rows::invert(count, pairs.iter().map(|&(a, _)| a));
    rows.items_mut().iter_mut().for_each(|item| *item = pairs[*item as usize].1 as u32);
    rows
}

fn mean(items: &[u32], value: impl Fn(usize) -> i64) -> Option<f64> {
    let sum: f64 = items.iter().map(|&item| value(item as usize) as f64).sum();
    (!items.is_empty()).then(|| sum / items.len() as f64)
}

struct Order {
    /// The cells of each layer, from the left.
    rows: Vec<Vec<usize>>,
    /// Each cell's place in its row.
    places: Vec<i64>,
}

/// Sweeps down and up, sorting each layer by where its cells' neighbours are in the layer before.
/// The first `attempt` starts from the order of the source, and each other from a shuffle of it.
fn order(layers: &[usize], above: &Rows<u32>, below: &Rows<u32>, attempt: u32) -> Order {
    let mut cells = Vec::from_iter(0..layers.len());
    let stride = attempt.wrapping_mul(0x9e37_79b9);
    cells.sort_by_key(|&cell| stride.wrapping_mul(cell as u32));
    let mut rows = vec![Vec::new(); layers.iter().max().map_or(0, |last| last + 1)];
    let mut places = vec![0; layers.len()];
    for cell in cells {
        places[cell] = rows[layers[cell]].len() as i64;
        rows[layers[cell]].push(cell);
    }
    let mut keyed = Vec::new();
    let mut sort = |row: &mut Vec<usize>, neighbours: &Rows<u32>| {
        // A cell without neighbours on that side stays beside the one to its left.
        let mut key = -1.0;
        keyed.extend(row.drain(..).map(|cell| {
            key = mean(&neighbours[cell], |other| places[other]).unwrap_or(key);
            (key, cell)
        }));
        keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
        row.extend(keyed.drain(..).map(|(_, cell)| cell));
        row.iter().zip(0..).for_each(|(&cell, place)| places[cell] = place);
    };
    for sweep in 0..=2 * SWEEPS {
        match sweep % 2 {
            0 => rows.iter_mut().for_each(|row| sort(row, above)),
            _ => rows.iter_mut().rev().for_each(|row| sort(row, below)),
        }
    }
    Order { rows, places }
}

/// Quadratic in the width of a layer, so it is for small graphs only.
fn crossings(Order { rows, places }: &Order, below: &Rows<u32>) -> usize {
    let mut count = 0;
    for row in rows {
        let mut reached = Vec::new();
        for &cell in row {
            let ends = below[cell].iter().map(|&other| places[other as usize]);
            count += ends.clone().flat_map(|end| reached.iter().filter(move |&&x| x > end)).count();
            reached.extend(ends);
        }
    }
    count
}

/// Joins cells into columns that are drawn straight, and gives each cell's column and their number.
/// A cell continues the column of the one above if each is the other's middle neighbour. Columns
/// never cross.
fn columns(
    rows: &[Vec<usize>],
    places: &[i64],
    above: &Rows<u32>,
    below: &Rows<u32>,
) -> (Vec<usize>, usize) {
    let middles = |neighbours: &Rows<u32>| -> Vec<Option<usize>> {
        let mut cells = Vec::new();
        let middle = |cell| {
            cells.clear();
            cells.extend(neighbours[cell].iter().map(|&other| other as usize));
            cells.sort_by_key(|&other| places[other]);
            (cells.len() % 2 == 1).then(|| cells[cells.len() / 2])
        };
        (0..places.len()).map(middle).collect()
    };
    let (upper, lower) = (middles(above), middles(below));
    let (mut column, mut count) = (vec![0; places.len()], 0);
    for row in rows {
        let mut taken = -1;
        for &cell in row {
            match upper[cell].filter(|&other| lower[other] == Some(cell) && places[other] > taken) {
                Some(other) => (column[cell], taken) = (column[other], places[other]),
                None => (column[cell], count) = (count, count + 1),
            }
        }
    }
    (column, count)
}

/// Where each column is. `spacing` gives the least distance from one column to another on its
/// right. Each starts halfway between packed left and packed right, then moves as near to the
/// columns that it `pulls` on as its neighbours let it.
fn place(count: usize, spacing: &[(usize, usize, i64)], pulls: &Rows<u32>) -> Vec<i64> {
    let to_right = Rows::invert(count, spacing.iter().map(|&(left, ..)| left));
    let to_left = Rows::invert(count, spacing.iter().map(|&(_, right, _)| right));
    let rights = |column: usize| to_right[column].iter().map(|&rule| spacing[rule as usize]);
    let lefts = |column: usize| to_left[column].iter().map(|&rule| spacing[rule as usize]);
    let least = |xs: &[i64], column| lefts(column).map(|(left, _, room)| xs[left] + room).max();
    let most = |xs: &[i64], column| rights(column).map(|(_, right, room)| xs[right] - room).min();

    let mut leftward = Vec::with_capacity(count);
    let successors = |column: u32| rights(column as usize).map(|(_, right, _)| right as u32);
    components(count, successors, |found| leftward.push(found[0] as usize));
    let (mut low, mut high) = (vec![0; count], vec![0; count]);
    leftward.iter().rev().for_each(|&column| low[column] = least(&low, column).unwrap_or(0));
    leftward.iter().for_each(|&column| high[column] = most(&high, column).unwrap_or(0));
    let mut xs: Vec<_> =
        low.iter().zip(high).map(|(low, high)| (low + high).div_euclid(2)).collect();
    for _ in 0..NUDGES {
        for &column in leftward.iter().chain(leftward.iter().rev()) {
            let wish =
                mean(&pulls[column], |other| xs[other]).map_or(xs[column], |x| x.round() as i64);
            let wish = wish.max(least(&xs, column).unwrap_or(wish));
            xs[column] = wish.min(most(&xs, column).unwrap_or(wish));
        }
    }
    xs
}
