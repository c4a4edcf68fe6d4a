//! Sessions over NATS JetStream.
