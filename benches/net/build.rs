fn main() -> Result<(), mpst::build::Error> {
    mpst::build::compile(&["workloads.proto"])
}
