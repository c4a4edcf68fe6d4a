//! The runtime, through generated code and through the transport trait.
#![cfg(feature = "runtime")]

use mpst::runtime::{conformance, memory};

#[tokio::test]
async fn the_memory_transport_conforms() {
    conformance::check(async |_, roles| memory::session(roles)).await;
}
