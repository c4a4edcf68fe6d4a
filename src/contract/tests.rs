use super::*;

/// States are separated by `|`, and a move is written `B!Label(payload)>target`.
fn contract(text: &str) -> Contract {
    let step = |text: &str| {
        let (action, target) = text.split_once('>').unwrap();
        let (peer, message) = action.split_once(['!', '?']).unwrap();
        let (label, payload) = message.split_once('(').unwrap_or((message, ""));
        Move {
            direction: if action.contains('!') { Direction::Send } else { Direction::Receive },
            peer: peer.into(),
            label: label.into(),
            payload: Payload { text: payload.trim_end_matches(')').into(), types: None },
            target: target.parse().unwrap(),
        }
    };
    let states = text.split('|').map(|state| state.split_whitespace().map(step).collect());
    Contract { role: "A".into(), states: states.collect() }
}

fn verdict(actual: &str, expected: &str) -> String {
    departure(&contract(actual), &contract(expected)).map_or("safe".into(), |why| why.to_string())
}

#[test]
fn a_replacement_may_send_fewer_and_receive_more_from_its_one_peer() {
    assert_eq!(verdict("B!x>1 |", "B!x>1 C!y>1 |"), "safe");
    assert_eq!(verdict("B?x>1 B?y>0 |", "B?x>1 |"), "safe");
    assert_eq!(verdict("B!x>1 | B!x>0", "B!x>0"), "safe");
}

#[test]
fn each_departure_is_explained() {
    for (actual, expected, why) in [
        ("B!x>1 B!y>1 |", "B!x>1 |", "may send y to B"),
        ("", "B!x>1 |", "sends nothing"),
        ("B?x>1 |", "B!x>1 |", "sends nothing"),
        ("B?x>1 |", "B?x>1 B?y>1 |", "cannot handle y from B"),
        ("B?x>1 |", "", "waits for x from B"),
        ("B?x>1 C?y>1 |", "B?x>1 |", "waits for y from C"),
        ("B?x>1 C?y>1 B?z>1 |", "B?x>1 C?y>1 |", "waits for z from B"),
        ("B!x(u8)>1 |", "B!x(u16)>1 |", "has B!x(u8) where B!x(u16) is expected"),
        ("B!x>7", "B!x>0", "after B!x, it sends nothing"),
    ] {
        let found = verdict(actual, expected);
        assert!(found.contains(why), "{actual} for {expected}: {found}");
    }
}

#[test]
fn the_run_is_a_shortest_one() {
    let actual = "B?far>1 B?near>2 | B?on>2 | B!bad>3 |";
    let expected = "B?far>1 B?near>2 | B?on>2 | B!good>3 |";
    assert!(verdict(actual, expected).starts_with("after B?near, it may send bad"));
}

#[test]
fn the_hash_follows_structure_and_not_numbering() {
    let hash = |text| contract(text).hash();
    let original = hash("B!x>1 B!y>2 | B?z>0 |");
    assert_eq!(original, hash("B!y>1 B!x>2 | | B?z>0"));
    for changed in ["B!x>2 B!y>1 | B?z>0 |", "B!x>1 B!y>2 | B!z>0 |", "B!x(x)>1 B!y>2 | B?z>0 |"] {
        assert_ne!(original, hash(changed), "{changed}");
    }
}

#[test]
fn contracts_survive_json() {
    let mut original = contract("B!x(Task)>1 B!y>1 |");
    original.states[0][0].payload.types = Some(Digest::of(["Task"]));
    let json = serde_json::to_string(&original).unwrap();
    assert_eq!(serde_json::from_str::<Contract>(&json).unwrap(), original);
}
