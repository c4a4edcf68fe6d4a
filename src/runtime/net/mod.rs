//! Sessions over byte streams: TCP, Unix sockets, a child's standard streams, or any of your own.
//!
//! Each pair of roles that talk has one connection. [`Peers`] says how a role reaches each of its
//! peers, and is the transport to give to `Endpoint::connect`. A [`Listener`] takes the connections
//! of many sessions at one address.
//!
//! ```
//! use mpst::runtime::net::{Listener, Peers};
//! use mpst::runtime::{Transport, conformance::ROLES};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let [a, b, c] = ROLES;
//! let (at_b, at_c) = (Listener::new(b), Listener::new(c));
//! let b_address = at_b.bind_tcp("127.0.0.1:0").await?;
//! let c_address = at_c.bind_tcp("127.0.0.1:0").await?;
//!
//! // A starts a session. B takes the next one to arrive, and C expects this one.
//! let mut first = Peers::new("job-7").tcp("B", b_address).tcp("C", c_address);
//! let second = async { at_b.accept().await.tcp("C", c_address).open(b).await };
//! let mut third = at_c.session("job-7");
//! tokio::try_join!(first.open(a), second, third.open(c))?;
//! # Ok(()) }
//! ```
//!
//! Nothing here authenticates or encrypts. Lay TLS underneath with [`Peers::dial`] and
//! [`Listener::serve`], or keep to loopback and Unix sockets.

mod connection;
mod inbox;
mod links;
mod listener;
mod peers;
mod route;

pub use listener::Listener;
pub use peers::Peers;
