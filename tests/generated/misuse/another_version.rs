mod protocols {
    ::mpst::generated! {
        format 0;
        pub mod handoff;
    }
}

use protocols::handoff::{self, target};

fn main() {
    let _: target::Endpoint = handoff::in_process().target;
}
