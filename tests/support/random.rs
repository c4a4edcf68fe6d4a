//! Random global types, each with its graph, which owes nothing to the compiler.

use fastrand::Rng;

pub const ROLES: [&str; 4] = ["A", "B", "C", "D"];
pub const LABELS: [&str; 3] = ["Go", "Ask", "Tell"];

/// `from → to: label`, by positions in [`ROLES`] and [`LABELS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub label: usize,
    pub target: usize,
}

pub struct Random {
    /// A bare global type. It may be incoherent, or have a step that nothing reaches.
    pub text: String,
    /// The edges out of each node. Node 0 is the end, and node 1 the start.
    pub graph: Vec<Vec<Edge>>,
}

pub fn protocol(seed: u64) -> Random {
    let mut rng = Rng::with_seed(seed);
    let (roles, fuel) = (rng.usize(2..=4).max(rng.usize(2..=3)), rng.usize(2..14));
    let mut writer = Writer { rng, roles, fuel, loops: Vec::new(), graph: vec![Vec::new()] };
    let text = writer.block(0, 0).0;
    Random { text, graph: writer.graph }
}

struct Writer {
    rng: Rng,
    roles: usize,
    fuel: usize,
    loops: Vec<usize>,
    graph: Vec<Vec<Edge>>,
}

impl Writer {
    /// At least one step, leading to `exit`. The role that `heard` last is likely to speak.
    fn block(&mut self, heard: usize, exit: usize) -> (String, usize) {
        let (node, outer_loops) = (self.graph.len(), self.loops.len());
        self.graph.push(Vec::new());
        self.fuel = self.fuel.saturating_sub(1);
        let mut text = String::new();
        if self.rng.u8(..5) == 0 {
            self.loops.push(node);
            text += &format!("μX{node}.\n");
        }
        let from = if self.rng.u8(..4) == 0 { self.rng.usize(..self.roles) } else { heard };
        let mut options: Vec<_> = (0..self.roles)
            .filter(|&to| to != from)
            .flat_map(|to| (0..LABELS.len()).map(move |label| (to, label)))
            .collect();
        self.rng.shuffle(&mut options);
        options.truncate([1, 1, 1, 2, 2, 3][self.rng.usize(..6)]);
        let sequel = (options.len() > 1 && self.fuel > 0 && self.rng.u8(..3) == 0)
            .then(|| self.block(from, exit));
        let exit = sequel.as_ref().map_or(exit, |(_, node)| *node);
        let mut branches = Vec::new();
        for &(to, label) in &options {
            let (rest, target) = self.rest(to, exit);
            self.graph[node].push(Edge { from, to, label, target });
            branches.push((ROLES[to], LABELS[label], rest));
        }
        let from = ROLES[from];
        text += &if let [(to, label, rest)] = branches.as_slice() {
            format!("{from} → {to}: {label}.\n{rest}")
        } else if branches.iter().all(|branch| branch.0 == branches[0].0) {
            let arm = |(_, label, rest): &(_, &str, String)| {
                if rest.is_empty() { label.to_string() } else { format!("{label}: {rest}") }
            };
            format!(
                "{from} → {}: {{ {} }}",
                branches[0].0,
                branches.iter().map(arm).collect::<Vec<_>>().join(", ")
            )
        } else {
            let blocks: Vec<_> = branches
                .iter()
                .map(|(to, label, rest)| format!("{{ {from} → {to}: {label}.\n{rest} }}"))
                .collect();
            format!("choice at {from} {}", blocks.join(" or "))
        };
        text.extend(sequel.map(|(sequel, _)| format!(".\n{sequel}")));
        self.loops.truncate(outer_loops);
        (text, node)
    }

    fn rest(&mut self, heard: usize, exit: usize) -> (String, usize) {
        if self.fuel > 0 && self.rng.u8(..5) > 0 {
            return self.block(heard, exit);
        }
        match (self.rng.u8(..8), self.rng.choice(&self.loops)) {
            (0, _) => ("End".into(), 0),
            (1..6, Some(&node)) => (format!("X{node}"), node),
            _ => (String::new(), exit),
        }
    }
}
