//! One role's behaviour as plain data, shared by the compiler and the runtime.
