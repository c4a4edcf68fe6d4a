#[path = "../../runtime/protocols/mod.rs"]
mod protocols;

mod payloads {
    pub struct Handle;
    pub struct Point;
}

async fn join(transport: mpst::runtime::memory::Memory) {
    let _ = protocols::loan::a::Endpoint::connect(transport);
}

fn main() {}
