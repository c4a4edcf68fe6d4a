//! A hash that is the same on every machine and in every release.

use std::fmt::{self, Display, Write};
use std::num::ParseIntError;

use serde::{Deserialize, Serialize};

/// A 64-bit FNV-1a hash of a sequence of texts, written as 16 hexadecimal digits.
///
/// It notices accidental differences. It is not cryptographic, and authenticates nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Digest(u64);

impl Digest {
    /// The digest of these texts, in this order.
    pub fn of(parts: impl IntoIterator<Item = impl Display>) -> Self {
        let mut digest = Self::default();
        parts.into_iter().for_each(|part| digest.add(part));
        digest
    }

    /// Appends one text.
    pub fn add(&mut self, part: impl Display) {
        struct Feed<'a>(&'a mut Digest);
        impl Write for Feed<'_> {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                text.bytes().for_each(|byte| self.0.add_byte(byte));
                Ok(())
            }
        }
        let _never_fails = write!(Feed(self), "{part}");
        // No UTF-8 text holds this byte, so "ab", "c" differs from "a", "bc".
        self.add_byte(0xff);
    }

    fn add_byte(&mut self, byte: u8) {
        self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    }
}

/// The digest of no texts.
impl Default for Digest {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

impl TryFrom<String> for Digest {
    type Error = ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&text, 16).map(Self)
    }
}
