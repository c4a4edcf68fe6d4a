//! The examples in docs/generated-code.md.

use crate::generate;
use crate::page::tagged;
use crate::scratch::Scratch;

const PAGE: &str = include_str!("../../docs/generated-code.md");

/// The Rust example that is the file `name`.
pub fn example(name: &str) -> String {
    tagged(PAGE, "rust").find(|text| text.starts_with(&format!("// {name}"))).unwrap().into()
}

#[test]
fn the_examples_run() {
    let scratch = Scratch::new("manual", &["runtime"]);
    scratch.write("review.proto", tagged(PAGE, "mpst").next().unwrap());
    generate(&scratch.folder, &["review.proto", "--out", "src/protocols"]);
    // The other examples are functions that take a fresh session.
    let more = Vec::from_iter(tagged(PAGE, "rust").filter(|text| !text.starts_with("// ")));
    let names =
        more.iter().map(|text| text.split("async fn ").nth(1).unwrap().split('(').next().unwrap());
    let calls = String::from_iter(names.map(|name| format!("{name}().await?;\n")));
    assert!(more.len() > 2);
    let main = example("src/main.rs").replace("    Ok(())\n}", &format!("{calls}    Ok(())\n}}"));
    scratch.write("src/main.rs", &format!("{main}\n{}", more.join("\n")));
    let printed = String::from_iter(tagged(PAGE, "output"));
    assert_eq!(scratch.cargo(&["run"]), printed);
}
