//! Multiparty session types: write a conversation once, check it, project it to each role, and
//! generate Rust in which a step out of order does not compile.
//!
//! `Analysis` runs the compiler. Its verified protocols go to `local` to be printed, to `codegen`
//! to become Rust, to `draw` and to `monitor`. Generated code needs only `runtime`.
//!
//! ```
//! # #[cfg(feature = "build")] {
//! let analysis = mpst::Analysis::of_text("ask.proto", "A → B: Request. B → A: Response");
//! let protocol = &analysis.verified().expect("it is coherent")[0];
//! let b = protocol.find_role("B").expect("B is a role");
//! assert_eq!(mpst::local::local_type(protocol, b), "role B = A?Request.A!Response.End\n");
//!
//! let analysis = mpst::Analysis::of_text("lost.proto", "A → B: { Yes: B → C: Go, No }");
//! assert_eq!(analysis.diagnostics()[0].message, "deadlock: C can wait forever for Go");
//! # }
//! ```
//!
//! | Feature | Gives |
//! |---|---|
//! | `runtime` | what generated code needs, with sessions in one process |
//! | `net`, `nats`, `mcp` | sessions over byte streams, NATS JetStream and JSON-RPC |
//! | `tracing` | an event for each message |
//! | `build` | the compiler and the monitor, for build scripts and other tools |
//! | `cli` (default) | the `mpst` command |

#[cfg(any(feature = "build", feature = "runtime"))]
pub mod contract;
#[cfg(any(feature = "build", feature = "mcp"))]
pub mod rpc;
#[cfg(feature = "runtime")]
pub mod runtime;

#[cfg(feature = "build")]
mod analysis;
#[cfg(feature = "build")]
mod automaton;
#[cfg(feature = "build")]
pub mod breaking;
#[cfg(feature = "build")]
pub mod build;
#[cfg(feature = "build")]
mod check;
#[cfg(feature = "build")]
pub mod codegen;
#[cfg(feature = "build")]
pub mod diagnostic;
#[cfg(feature = "build")]
pub mod draw;
#[cfg(feature = "build")]
pub mod explain;
#[cfg(feature = "build")]
pub mod files;
#[cfg(feature = "build")]
pub mod global;
#[cfg(feature = "build")]
pub mod guard;
#[cfg(feature = "build")]
mod id;
#[cfg(feature = "build")]
pub mod jsonrpc;
#[cfg(feature = "build")]
pub mod limits;
#[cfg(feature = "build")]
mod load;
#[cfg(feature = "build")]
pub mod local;
#[cfg(feature = "build")]
pub mod model;
#[cfg(feature = "build")]
pub mod monitor;
#[cfg(feature = "build")]
pub mod repair;
#[cfg(feature = "build")]
pub mod report;
#[cfg(feature = "build")]
mod resolve;
#[cfg(feature = "build")]
pub mod source;
#[cfg(feature = "build")]
pub mod syntax;

#[cfg(feature = "build")]
pub use analysis::{Analysis, Options};
