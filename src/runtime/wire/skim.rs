//! Finding a message's payload without parsing it.
//!
//! The session parses each payload anyway, into its type. Parsing it twice shows even beside the cost
//! of a socket.

use memchr::memchr2;

/// The label and payload of a message that is written exactly as [`Line::encode`] writes it, and
/// else `None`. If the payload proves to be JSON, [`Line::decode`] would give the same.
///
/// [`Line::encode`]: super::Line::encode
/// [`Line::decode`]: super::Line::decode
pub fn skim(line: &[u8]) -> Option<(&str, Option<&str>)> {
    let inside = line.strip_prefix(br#"{"label":""#)?.strip_suffix(b"}\n")?;
    let inside = str::from_utf8(inside).ok()?;
    let length = inside.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?;
    match inside.split_at(length) {
        (label, "\"") => Some((label, None)),
        (label, rest) => {
            let payload = rest.strip_prefix(r#"","payload":"#)?;
            is_one_value(payload.as_bytes()).then_some((label, Some(payload)))
        }
    }
}

/// Whether nothing follows the value that `json` starts with, going by quotes and brackets alone.
fn is_one_value(json: &[u8]) -> bool {
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(&byte) = json.get(at) {
        at += 1;
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth > 1 => depth -= 1,
            b'}' | b']' => return depth == 1 && at == json.len(),
            b',' if depth == 0 => return false,
            b'"' => loop {
                let Some(found) = json.get(at..).and_then(|rest| memchr2(b'"', b'\\', rest)) else {
                    return false;
                };
                at += found + 1;
                if json[at - 1] == b'"' {
                    break;
                }
                at += 1;
            },
            _ => {}
        }
    }
    depth == 0
}
