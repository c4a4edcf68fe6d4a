fn main() -> Result<(), mpst::build::Error> {
    let ten = std::env::var("OUT_DIR").unwrap() + "/ten";
    mpst::build::Config::new().out_dir(ten).compile(&["typecheck/ten.proto"])?;
    mpst::build::compile(&["workloads.proto"])
}
