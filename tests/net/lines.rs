//! The two ways of reading a line agree.

use fastrand::Rng;
use mpst::runtime::wire::{Line, skim};
use serde_json::Value;

#[test]
fn skimming_reads_what_decoding_does() {
    let payloads = [r#"{"a":"}\"","b":[1,{"c":"\\"}]}"#, r#""x,y""#, "null", "[[],[]]", "-1.5e3"];
    let pieces = ["{", "}", "[", "]", "\"", "\\", ",", ":", " ", "é", "\t", r#","end":true"#];
    let (mut rng, mut skimmed, mut left) = (Rng::with_seed(0), 0, 0);
    for _ in 0..20_000 {
        let payload = rng.choice(payloads).unwrap();
        let mut line = format!(r#"{{"label":"Go","payload":{payload}}}"#).into_bytes();
        for _ in 0..rng.usize(..3) {
            let at = rng.usize(..line.len());
            line.splice(at..at + rng.usize(..2), rng.choice(pieces).unwrap().bytes());
        }
        line.push(b'\n');
        let value = |json: Option<&str>| serde_json::from_str::<Value>(json.unwrap_or("null")).ok();
        let decoded = match Line::decode(&line) {
            Ok(Line::Frame(frame)) => {
                Some((frame.label.into_owned(), value(frame.payload.as_ref().map(|raw| raw.get()))))
            }
            _ => None,
        };
        let Some((label, payload)) = skim(&line) else {
            left += 1;
            continue;
        };
        let read = value(payload).map(|value| (label.to_owned(), Some(value)));
        assert_eq!(read, decoded, "{}", String::from_utf8_lossy(&line));
        skimmed += 1;
    }
    assert!(skimmed > 5000 && left > 5000, "{skimmed} {left}");
}
