//! Coherent protocols that grow with a number.

use fastrand::Rng;

use crate::writer::Writer;

pub struct Family {
    pub name: &'static str,
    pub write: fn(&mut Writer, usize),
    /// The size at which it has about 100,000 messages, or is nested as deep as real use goes.
    pub large: usize,
}

pub const FAMILIES: [Family; 11] = [
    Family { name: "chain", write: chain, large: 100_000 },
    Family { name: "ring", write: ring, large: 50_000 },
    Family { name: "star", write: star, large: 30_000 },
    Family { name: "wide", write: wide, large: 30_000 },
    Family { name: "nest", write: nest, large: 900 },
    Family { name: "diamonds", write: diamonds, large: 15_000 },
    Family { name: "balancer", write: balancer, large: 50_000 },
    Family { name: "random", write: random, large: 100_000 },
    Family { name: "bystanders", write: bystanders, large: 25_000 },
    Family { name: "racers", write: racers, large: 30_000 },
    Family { name: "calls", write: calls, large: 50_000 },
];

const THREE: [&str; 3] = ["A", "B", "C"];

fn with_workers(others: &[&str], n: usize) -> impl Iterator<Item = String> {
    others.iter().map(|&role| role.into()).chain((0..n).map(worker))
}

fn worker(i: usize) -> String {
    format!("W{i}")
}

/// Passes `label` round three roles.
fn tell(w: &mut Writer, label: &str) {
    (0..3).for_each(|i| w.send(THREE[i], THREE[(i + 1) % 3], label));
}

/// A choice with a branch for each of `0..n`.
fn choose(w: &mut Writer, at: &str, n: usize, mut branch: impl FnMut(&mut Writer, usize)) {
    w.choice(at);
    for i in 0..n {
        if i > 0 {
            w.or();
        }
        branch(w, i);
    }
    w.close();
}

/// The rest of the protocol is the loop `X`.
fn looping(w: &mut Writer, body: impl FnOnce(&mut Writer)) {
    w.repeat("X");
    body(w);
    w.end_loop();
    w.close();
}

/// `n` messages in a row.
fn chain(w: &mut Writer, n: usize) {
    w.protocol(THREE);
    (0..n).for_each(|i| w.send(THREE[i % 3], THREE[(i + 1) % 3], format_args!("m{i}")));
    w.close();
}

/// `n` roles pass a decision round.
fn ring(w: &mut Writer, n: usize) {
    let around = |w: &mut Writer, label| {
        (0..n).for_each(|i| w.send(worker(i), worker((i + 1) % n), label));
    };
    w.protocol(with_workers(&[], n));
    looping(w, |w| {
        w.choice("W0");
        around(w, "more");
        w.jump("X");
        w.or();
        around(w, "stop");
        w.close();
    });
}

/// Scatter and gather over `n` workers.
fn star(w: &mut Writer, n: usize) {
    w.protocol(with_workers(&["M"], n));
    looping(w, |w| {
        w.choice("M");
        (0..n).for_each(|i| w.send("M", worker(i), "task"));
        (0..n).for_each(|i| w.send(worker(i), "M", "result"));
        w.jump("X");
        w.or();
        (0..n).for_each(|i| w.send("M", worker(i), "stop"));
        w.close();
    });
}

/// One choice with `n` branches.
fn wide(w: &mut Writer, n: usize) {
    w.protocol(THREE);
    looping(w, |w| {
        choose(w, "A", n, |w, i| {
            if i + 1 == n {
                return tell(w, "stop");
            }
            tell(w, &format!("m{i}"));
            w.jump("X");
        })
    });
}

/// `n` loops, each inside the last.
fn nest(w: &mut Writer, n: usize) {
    w.protocol(THREE);
    for i in 0..n {
        w.repeat(format_args!("X{i}"));
        w.choice("A");
        tell(w, &format!("down{i}"));
    }
    tell(w, "stop");
    for i in (0..n).rev() {
        for (label, target) in [("again", Some(i)), ("up", i.checked_sub(1))] {
            let Some(target) = target else { continue };
            w.or();
            tell(w, &format!("{label}{i}"));
            w.jump(format_args!("X{target}"));
        }
        w.close();
        w.end_loop();
    }
    w.close();
}

/// `n` choices in a row, which make 2ⁿ paths.
fn diamonds(w: &mut Writer, n: usize) {
    w.protocol(THREE);
    (0..n).for_each(|i| choose(w, "A", 2, |w, side| tell(w, &format!("{}{i}", ["l", "r"][side]))));
    w.close();
}

/// A client hears from whichever of `n` workers got its job.
fn balancer(w: &mut Writer, n: usize) {
    jobs(w, n, |_, _| {});
}

/// The same, but the client answers the worker, so each of the `n` senders has its own sequel to
/// search for races.
fn racers(w: &mut Writer, n: usize) {
    jobs(w, n, |w, i| w.send("C", worker(i), "thanks"));
}

fn jobs(w: &mut Writer, n: usize, after: fn(&mut Writer, usize)) {
    w.protocol(with_workers(&["C", "S"], n));
    looping(w, |w| {
        w.send("C", "S", "job");
        choose(w, "S", n, |w, i| {
            w.send("S", worker(i), "job");
            w.send(worker(i), "C", "reply");
            after(w, i);
            w.jump("X");
        });
    });
}

/// `n` roles and `n` choices, each of which matters to one of them.
fn bystanders(w: &mut Writer, n: usize) {
    w.protocol(with_workers(&["A", "B"], n));
    for i in 0..n {
        choose(w, "A", 2, |w, side| {
            w.send("A", "B", ["l", "r"][side]);
            w.send("B", worker(i), ["l", "r"][side]);
        });
    }
    w.close();
}

/// Calls `n` deep, with steps before and after each.
fn calls(w: &mut Writer, n: usize) {
    for i in 0..n {
        w.aux(format_args!("Q{i}"));
        w.send("A", "B", format_args!("ask{i}"));
        if i + 1 < n {
            w.call(format_args!("Q{}", i + 1), "B, A");
        }
        w.send("B", "A", "answer");
        w.close();
    }
    w.protocol(["A", "B"]);
    w.call("Q0", "A, B");
    w.send("A", "B", "bye");
    w.close();
}

/// About `n` messages among 12 roles, in choices and loops that each concern a few of them.
fn random(w: &mut Writer, n: usize) {
    let mut roles: Vec<_> = with_workers(&[], 12).collect();
    w.protocol(&roles);
    let (mut rng, mut sent) = (Rng::with_seed(n as u64), 0);
    while sent < n {
        sent += random_step(w, &mut rng, &mut roles, 3);
    }
    w.close();
}

/// Returns how many messages it wrote. A chooser tells all whom its choice concerns.
fn random_step(w: &mut Writer, rng: &mut Rng, roles: &mut [String], depth: u8) -> usize {
    rng.shuffle(roles);
    if depth == 0 || rng.u8(..4) > 0 {
        w.send(&roles[0], &roles[1], format_args!("m{}", rng.u8(..40)));
        return 1;
    }
    let mut concerned = roles[..rng.usize(2..=roles.len().min(5))].to_vec();
    let (told, mut sent) = (concerned.clone(), 0);
    choose(w, &told[0], rng.usize(2..4), |w, branch| {
        told[1..].iter().for_each(|role| w.send(&told[0], role, format_args!("b{branch}")));
        sent += told.len() - 1;
        if branch == 0 {
            w.repeat(format_args!("X{depth}"));
            w.choice(&told[0]);
            w.send(&told[0], &told[1], "again");
            w.jump(format_args!("X{depth}"));
            w.or();
            w.send(&told[0], &told[1], "enough");
            w.close();
        }
        for _ in 0..rng.u8(..4) {
            sent += random_step(w, rng, &mut concerned, depth - 1);
        }
        if branch == 0 {
            w.end_loop();
        }
    });
    sent
}
