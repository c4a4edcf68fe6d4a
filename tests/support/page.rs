//! The fenced blocks of a page of the docs.
#![allow(dead_code, reason = "each test binary uses a part")]

/// The words after each opening fence, and the text inside it, with its last line break.
pub fn blocks(page: &str) -> impl Iterator<Item = (Vec<&str>, &str)> {
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    blocks.map(|(tags, text)| (tags.split(' ').collect(), text))
}

/// The text of each block that has the word `tag` after its fence.
pub fn tagged<'a>(page: &'a str, tag: &'a str) -> impl Iterator<Item = &'a str> {
    blocks(page).filter(move |(tags, _)| tags.contains(&tag)).map(|(_, text)| text)
}
