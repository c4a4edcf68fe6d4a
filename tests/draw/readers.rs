//! Graphviz and Mermaid read our output, and show the same words as our own SVG.

use std::fs;
use std::process::Command;

use mpst::draw::View;

use crate::command::folder;
use crate::{Drawn, examples, pictures, words};

fn all() -> Vec<Drawn> {
    examples().iter().flat_map(pictures).collect()
}

#[test]
#[ignore = "needs Graphviz"]
fn graphviz_shows_the_same_words() {
    for Drawn { svg, dot, .. } in all() {
        let files = folder(&[("picture.dot", &dot)]);
        let ran = Command::new("dot").args(["-Tsvg", "picture.dot"]).current_dir(&files).output();
        let ran = ran.expect("`dot` is installed");
        assert_eq!(String::from_utf8_lossy(&ran.stderr), "", "{dot}");
        assert_eq!(words(&String::from_utf8(ran.stdout).unwrap()), words(&svg), "{dot}");
    }
}

#[test]
#[ignore = "needs Chromium, and tests/draw/install-mermaid.sh"]
fn mermaid_shows_the_same_words() {
    let all = all();
    let diagrams = all.iter().map(|drawn| drawn.mermaid.as_str());
    let mut shown = render(diagrams.chain(["flowchart\n a(\"<b>unescaped</b>\")"]).collect());
    assert_eq!(shown.pop().unwrap(), "unescaped", "markup would not go unnoticed");
    assert_eq!(shown.len(), all.len());
    // Mermaid breaks lines where it likes.
    let squeeze = |text: &str| String::from_iter(text.split_whitespace());
    for (Drawn { view, svg, mermaid, .. }, shown) in all.iter().zip(shown) {
        assert!(!shown.starts_with("refused"), "{mermaid}\n{shown}");
        for word in
            words(svg).iter().filter(|word| (*view, word.as_str()) != (View::Sequence, "or"))
        {
            let word = word.trim_start_matches("loop ");
            assert!(squeeze(&shown).contains(&squeeze(word)), "{mermaid}\nno {word} in {shown}");
        }
    }
}

/// The text that a browser shows for each diagram.
fn render(diagrams: Vec<&str>) -> Vec<String> {
    let script = format!("const diagrams = {};", serde_json::json!(diagrams));
    let files = folder(&[("diagrams.js", &script), ("page.html", include_str!("mermaid.html"))]);
    fs::copy("target/mermaid/mermaid.min.js", files.path().join("mermaid.min.js"))
        .expect("install-mermaid.sh has been run");
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--no-first-run", "--user-data-dir=profile"]);
    chromium.args(["--disable-background-networking", "--disable-component-update"]);
    chromium.args(["--disable-sync", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]);
    // Chromium does not start as root with its sandbox.
    if Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n") {
        chromium.arg("--no-sandbox");
    }
    chromium
        .args(["--virtual-time-budget=600000", "--dump-dom"])
        .arg(files.path().join("page.html"));
    let ran = chromium.current_dir(&files).output().expect("`chromium` is installed");
    let page = String::from_utf8(ran.stdout).unwrap();
    let answer = page.split_once("<output>").and_then(|(_, rest)| rest.split_once("</output>"));
    let answer = answer.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&ran.stderr))).0;
    serde_json::from_slice(&Vec::from_iter(percent_encoding::percent_decode_str(answer))).unwrap()
}
