//! Strongly connected components by Gabow's path-based method. petgraph's one-pass algorithm
//! recurses, and its other allocates for each component.

/// Calls `found` with each component of the nodes `0..count`, after all those that it leads to.
pub fn components<I: Iterator<Item = u32>>(
    count: usize,
    successors: impl Fn(u32) -> I,
    mut found: impl FnMut(&[u32]),
) {
    const NEW: u32 = u32::MAX;
    const DONE: u32 = u32::MAX - 1;
    // For a node on `open`, its position there.
    let mut place = vec![NEW; count];
    let (mut open, mut boundaries, mut path) = (Vec::new(), Vec::new(), Vec::new());
    for root in 0..count as u32 {
        let mut entering = (place[root as usize] == NEW).then_some(root);
        loop {
            if let Some(node) = entering.take() {
                place[node as usize] = open.len() as u32;
                boundaries.push(open.len() as u32);
                path.push((open.len() as u32, successors(node)));
                open.push(node);
            }
            let Some((start, rest)) = path.last_mut() else { break };
            match rest.next().map(|next| (next, place[next as usize])) {
                Some((next, NEW)) => entering = Some(next),
                Some((_, position)) => {
                    while boundaries.pop_if(|last| *last > position).is_some() {}
                }
                None => {
                    if boundaries.pop_if(|last| last == start).is_some() {
                        found(&open[*start as usize..]);
                        open.drain(*start as usize..).for_each(|node| place[node as usize] = DONE);
                    }
                    path.pop();
                }
            }
        }
    }
}
