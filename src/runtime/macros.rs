//! The macros that generated code and build scripts rely on.

/// Includes the modules that `mpst::build` generated from a build script.
///
/// ```ignore
/// mod protocols {
///     mpst::include_protocols!();
/// }
/// ```
#[macro_export]
macro_rules! include_protocols {
    () => {
        ::core::include!(::core::concat!(::core::env!("OUT_DIR"), "/mpst/mod.rs"));
    };
}
