//! Roles that were built from different versions of a protocol.

use std::collections::{BTreeMap, HashMap, VecDeque};

use fastrand::Rng;
use mpst::Analysis;
use mpst::breaking::{Status, compare};
use mpst::codegen::contract;
use mpst::contract::{Direction, Protocol};
use mpst::runtime::generated::Spec;
use mpst::runtime::net::Peers;
use mpst::runtime::wire::{Line, Member, Opening};
use mpst::runtime::{Cause, Failure, Transport};
use serde_json::json;

use crate::random;
use crate::support::{Port, outcome, over_tcp, soon};

fn contracts(text: &str) -> Protocol {
    let analysis = Analysis::of_text("p.proto", text);
    contract(&analysis.verified().unwrap_or_else(|| panic!("{:?}", analysis.diagnostics()))[0])
}

fn talks(protocol: &Protocol, role: &str, peer: &str) -> bool {
    protocol.role(role).unwrap().states.iter().flatten().any(|step| step.peer == peer)
}

/// Runs the opening exchange, with lines arriving in a random order. A role that is still waiting
/// at the end runs out of time.
fn open(mix: &[(&str, &Protocol)], rng: &mut Rng) -> Vec<Result<(), Failure>> {
    let mut openings = Vec::from_iter(mix.iter().map(|(role, own)| Opening::new("s", role, own)));
    let mut wires = BTreeMap::<_, VecDeque<Line>>::new();
    for (from, &(role, ours)) in mix.iter().enumerate() {
        for (to, &(peer, theirs)) in mix.iter().enumerate() {
            if talks(ours, role, peer) && talks(theirs, peer, role) {
                wires.insert((from, to), [Line::Hello(openings[from].hello(peer).into())].into());
            }
        }
    }
    let decided = |opening: &Opening| opening.verdict().map(|go| go.then_some(())).transpose();
    let mut verdicts = Vec::from_iter(openings.iter().map(decided));
    loop {
        let busy = wires.iter().filter(|(_, lines)| !lines.is_empty()).map(|(&ends, _)| ends);
        let Some((from, to)) = rng.choice(Vec::from_iter(busy)) else { break };
        let mut bytes = Vec::new();
        wires.get_mut(&(from, to)).unwrap().pop_front().unwrap().encode(&mut bytes);
        if verdicts[to].is_some() {
            continue;
        }
        let received = openings[to].receive(mix[from].0, Line::decode(&bytes).unwrap());
        for (peer, lines) in openings[to].outgoing() {
            let peer = mix.iter().position(|(role, _)| *role == peer).unwrap();
            wires.get_mut(&(to, peer)).unwrap().extend(lines);
        }
        verdicts[to] =
            received.map_or_else(|failure| Some(Err(failure)), |_| decided(&openings[to]));
        if let Some(Err(failure)) = &verdicts[to] {
            let own = wires.iter_mut().filter(|((from, _), _)| *from == to);
            own.for_each(|(_, lines)| lines.push_back(Line::Failed(failure.clone().into())));
        }
    }
    let late = |opening: &Opening| Err(Failure::new(opening.obstacle()?, Cause::TimedOut, ""));
    verdicts.into_iter().zip(&openings).map(|(it, role)| it.unwrap_or_else(|| late(role))).collect()
}

/// The verdict of every role, which must be the same in whatever order lines arrive.
fn verdict(mix: &[(&str, &str)]) -> Result<(), String> {
    let versions = Vec::from_iter(mix.iter().map(|(_, text)| contracts(text)));
    let mix = Vec::from_iter(mix.iter().map(|(role, _)| *role).zip(&versions));
    let mut verdicts =
        Vec::from_iter((0..20).flat_map(|seed| open(&mix, &mut Rng::with_seed(seed))));
    verdicts.dedup();
    assert_eq!(verdicts.len(), 1, "{verdicts:#?}");
    verdicts.remove(0).map_err(|failure| failure.to_string())
}

/// Runs the roles at random, and fails at a deadlock or at a message that is left over.
fn execute(mix: &[(&str, &Protocol)], rng: &mut Rng) {
    let mut states = vec![0; mix.len()];
    let mut queues = BTreeMap::<_, VecDeque<_>>::new();
    for _ in 0..60 {
        let moves = |at: usize| mix[at].1.role(mix[at].0).unwrap().moves(states[at]);
        let offered = (0..mix.len()).flat_map(|at| moves(at).iter().map(move |step| (at, step)));
        let possible = offered.clone().filter(|(at, step)| {
            let head = queues.get(&(&*step.peer, mix[*at].0)).and_then(VecDeque::front);
            step.direction == Direction::Send || head == Some(&(&step.label, &step.payload))
        });
        let Some((at, step)) = rng.choice(Vec::from_iter(possible)) else {
            assert_eq!(offered.count(), 0, "deadlock: {mix:?}");
            return assert!(queues.values().all(VecDeque::is_empty), "orphan: {mix:?}");
        };
        match step.direction {
            Direction::Send => {
                let queue = queues.entry((mix[at].0, &*step.peer)).or_default();
                queue.push_back((&step.label, &step.payload));
            }
            Direction::Receive => {
                _ = queues.get_mut(&(&*step.peer, mix[at].0)).unwrap().pop_front()
            }
        }
        states[at] = step.target;
    }
}

/// The protocol of `graph`, unfolded, and without one edge.
fn without(graph: &[Vec<random::Edge>], gone: Option<(usize, usize)>) -> String {
    fn write(graph: &[Vec<random::Edge>], path: &mut Vec<usize>, node: usize) -> String {
        if node == 0 || path.contains(&node) {
            return if node == 0 { "End".into() } else { format!("X{node}") };
        }
        path.push(node);
        let branches = Vec::from_iter(graph[node].iter().map(|edge| {
            let (from, to) = (random::ROLES[edge.from], random::ROLES[edge.to]);
            let rest = write(graph, path, edge.target);
            format!("{{ {from} → {to}: {}. {rest} }}", random::LABELS[edge.label])
        }));
        path.pop();
        let body = match &branches[..] {
            [only] => only[1..only.len() - 1].to_owned(),
            _ => format!(
                "choice at {} {}",
                random::ROLES[graph[node][0].from],
                branches.join(" or ")
            ),
        };
        if body.contains(&format!("X{node} ")) { format!("μX{node}. {body}") } else { body }
    }
    let mut graph = graph.to_vec();
    if let Some((node, edge)) = gone {
        graph[node].remove(edge);
    }
    write(&graph, &mut Vec::new(), 1)
}

#[test]
fn the_opening_agrees_with_breaking_and_admits_only_what_runs() {
    let (mut safe, mut refused, mut starving) = (0, 0, 0);
    // Most of these are incoherent, and no time should go into proposing repairs for them.
    let mut options = mpst::Options::default();
    options.limits.effort = 2000;
    for seed in 0..1000 {
        let (graph, mut rng) = (random::protocol(seed).graph, Rng::with_seed(seed));
        let choices = (0..graph.len()).filter(|&node| graph[node].len() > 1);
        let Some(node) = rng.choice(Vec::from_iter(choices)) else { continue };
        let mut texts =
            [None, Some((node, rng.usize(..graph[node].len())))].map(|gone| without(&graph, gone));
        rng.shuffle(&mut texts);
        let analyse = |text: &String| {
            Analysis::new("p.proto".as_ref(), text.clone().into(), &HashMap::new(), &options)
        };
        let analyses = texts.each_ref().map(analyse);
        let [Some([old]), Some([new])] = analyses.each_ref().map(Analysis::verified) else {
            continue;
        };
        let changes = compare(old, new, Default::default());
        let (old, new) = (contract(old), contract(new));

        for kept in 1..1_u32 << new.roles.len() {
            let is_kept = |at: usize| kept >> at & 1 == 1 && changes[at].status != Status::Added;
            let version = |at| if is_kept(at) { &old } else { &new };
            let mix =
                Vec::from_iter((0..new.roles.len()).map(|at| (&*new.roles[at].role, version(at))));
            let verdicts = open(&mix, &mut rng);
            let case = || format!("{texts:#?}, keeping {kept:b}: {changes:#?} {verdicts:#?}");
            let broken = (0..mix.len()).find(|&at| is_kept(at) && changes[at].status.is_breaking());
            let is_admitted = verdicts.iter().all(Result::is_ok);
            if is_admitted {
                (0..5).for_each(|_| execute(&mix, &mut rng));
            }
            match broken {
                None => {
                    assert!(is_admitted, "{}", case());
                    safe += (0..mix.len())
                        .any(|at| is_kept(at) && changes[at].status == Status::Safe)
                        as u32;
                }
                // An upgraded role that could just as well be the old one makes this the old system.
                Some(at) if kept.count_ones() == 1 && !fits(&mix, &old) => {
                    assert!(verdicts[at].is_err(), "{}", case());
                    refused += 1;
                    starving += format!("{verdicts:?}").contains("it lacks the send") as u32;
                }
                Some(_) => {}
            }
        }
    }
    assert!(safe > 100 && refused > 100 && starving > 0, "{safe} {refused} {starving}");
}

fn fits(mix: &[(&str, &Protocol)], version: &Protocol) -> bool {
    mix.iter().all(|(role, own)| {
        let contracts = own.role(role).zip(version.role(role));
        contracts.is_none_or(|(own, expected)| mpst::contract::departure(own, expected).is_none())
    })
}

const TWO: &str = "A → B: { Get, Put }. B → C: Log. C → D: Log";
const THREE: &str = "A → B: { Get, Put, Delete }. B → C: Log. C → D: Log";

#[test]
fn a_role_far_from_the_change_hears_the_verdict_too() {
    assert_eq!(verdict(&[("A", TWO), ("B", THREE), ("C", TWO), ("D", TWO)]), Ok(()));
    assert_eq!(
        verdict(&[("A", THREE), ("B", TWO), ("C", THREE), ("D", THREE)]).unwrap_err(),
        "B was refused: its version of P does not fit the one that A runs: \
         at the start, it cannot handle Delete from A, which may arrive there"
    );
}

#[test]
fn roles_that_fit_in_pairs_must_also_fit_together() {
    // Any two of these fit one version, in which the third starts. Together, they all wait.
    let steps = ["A → B: X", "B → C: Y", "C → A: Z"];
    let [a, b, c] = [0, 1, 2].map(|first| [0, 1, 2].map(|at| steps[(first + at) % 3]).join(". "));
    assert_eq!(verdict(&[("A", &a), ("B", &c), ("C", &a)]), Ok(()));
    assert!(verdict(&[("A", &b), ("B", &c), ("C", &a)]).unwrap_err().contains("was refused"));
}

#[test]
fn a_role_whose_queues_are_too_short_is_refused() {
    let (old, new) = (contracts(TWO), Protocol { queue_bound: 3, ..contracts(THREE) });
    let verdicts =
        open(&[("A", &new), ("B", &new), ("C", &old), ("D", &new)], &mut Rng::with_seed(0));
    assert!(
        verdicts[0].clone().unwrap_err().detail.ends_with("its queues hold 1, and must hold 3")
    );
}

#[test]
fn a_peer_must_back_up_what_it_announces() {
    let (ours, theirs) = (contracts(TWO), contracts(THREE));
    let after_hello = |lines: Vec<Line>| {
        let mut opening = Opening::new("s", "A", &ours);
        opening
            .receive("B", Line::Hello(Opening::new("s", "B", &theirs).hello("A").into()))
            .unwrap();
        lines.into_iter().find_map(|line| opening.receive("B", line).err()).unwrap().detail
    };
    let joined = |role: &str, hash| Line::Joined(Member { role: role.into(), hash }.into());
    let version = |n| Line::Contracts(contracts(&format!("A → B: Go{n}")).into());
    assert!(after_hello(vec![Line::End]).ends_with("and it sent no contracts"));
    assert!(after_hello(vec![joined("C", theirs.hash())]).contains("but no contract for it"));
    assert!(after_hello(vec![joined("Z", ours.hash())]).contains("but no contract for it"));
    let twice = vec![Line::Contracts(theirs.clone().into()), joined("A", theirs.hash())];
    assert_eq!(after_hello(twice), "it knows of a second A, on another version");
    assert!(after_hello((0..16).map(version).collect()).ends_with("past 16 versions"));
}

#[test]
fn the_version_that_suits_all_may_be_a_third() {
    let version = |first, second| format!("A → B: {{ {first} }}. C → B: {{ {second} }}");
    let (a, b, c) = (version("X", "X, Y"), version("X, Y", "X, Y"), version("X, Y", "X"));
    assert_eq!(verdict(&[("A", &a), ("B", &b), ("C", &c)]), Ok(()));
    assert!(verdict(&[("A", &b), ("B", &a), ("C", &c)]).is_err());
}

#[test]
fn a_role_that_never_leaves_a_loop_is_refused_if_another_waits_for_that() {
    let old = "C → B: Hi. μX. A → B: Ping. X";
    let new = "C → B: Hi. μX. A → B: { Ping: X, Stop: B → C: Bye }";
    assert_eq!(
        verdict(&[("A", old), ("B", new), ("C", new)]).unwrap_err(),
        "A was refused: its version of P does not fit the one that B runs: \
         it lacks the send B!Stop, so C can wait forever"
    );
    let alone = "C → B: Hi. μX. A → B: { Ping: X, Stop }";
    assert_eq!(verdict(&[("A", old), ("B", alone), ("C", alone)]), Ok(()));
}

#[test]
fn payloads_count_and_names_and_layout_do_not() {
    let sends = |name, payload| format!("protocol {name}(A, B) {{ A → B: Go({payload}) }}");
    assert_eq!(verdict(&[("A", &sends("P", "u32")), ("B", &sends("Q", " u32 "))]), Ok(()));
    let refusal = verdict(&[("A", &sends("P", "u32")), ("B", &sends("Q", "String"))]).unwrap_err();
    assert!(refusal.contains("it follows") && refusal.contains("Go(String)"), "{refusal}");
}

macro_rules! spec {
    ($text:expr) => {{
        static SPEC: Spec = Spec::new(|| {
            let protocol = contracts($text);
        json!({"protocol": protocol, "state_names": [], "messages": []}).to_string().leak()
        });
        |index| SPEC.role(index)
    }};
}

#[tokio::test]
async fn versions_meet_over_tcp() {
    let (two, three) = (spec!(TWO), spec!(THREE));
    let rerouted = spec!("A → B: { Get, Put }. B → C: Log. C → D: Log. A → D: Hi");
    for (roles, expected) in [
        ([two(0), three(1), three(2), two(3)], None),
        ([three(0), two(1), three(2), three(3)], Some("B")),
        ([rerouted(0), two(1), two(2), two(3)], Some("A")),
    ] {
        let run = async |(mut peers, role): (Peers, _)| match peers.open(role).await {
            Ok(()) => peers.finish().await.err(),
            Err(failure) => {
                peers.fail(&failure).await;
                Some(failure)
            }
        };
        let ends = over_tcp("s", roles).await.into_iter().zip(roles);
        for failure in soon(futures_util::future::join_all(ends.map(run))).await {
            let blame = failure.as_ref().map(|failure| (&*failure.role, failure.cause));
            assert_eq!(blame, expected.map(|role| (role, Cause::Refused)), "{failure:?}");
        }
    }
}

#[tokio::test]
async fn the_python_agent_is_judged_like_any_other() {
    const HANDOFF: &str = include_str!("../../protocols/handoff.proto");
    const DEFER: &str =
        "Defer: Source → Lead: Failed. Source → Lead: Progress(note: String), Decline";
    let wider = spec!(&HANDOFF.replace("Decline", DEFER));
    let renamed = spec!(&HANDOFF.replace("Confirm", "Confirmed"));
    for ([lead, source], expected) in [
        ([0, 1].map(wider), "Source: aborted: it was let in"),
        ([0, 1].map(renamed), "Target: refused: its version of Handoff does not fit"),
    ] {
        let port = Port::new();
        let target = crate::examples::python("s", &port.address().to_string());
        let run = async |peers: Peers, role| {
            let mut peers = peers.tcp("Target", port.address());
            let let_in = Failure::new("Source", Cause::Aborted, "it was let in");
            let failure = peers.open(role).await.err().unwrap_or(let_in);
            peers.fail(&failure).await;
        };
        let [near, far] = over_tcp("s", [lead, source]).await;
        soon(async { tokio::join!(run(near, lead), run(far, source)) }).await;
        let said = outcome(target).await.unwrap_err();
        assert!(said.starts_with(expected), "{said}");
    }
}
