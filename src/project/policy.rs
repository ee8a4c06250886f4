//! Who decides what, where a project and a compiler-style call differ.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    /// offcc names the files, so that they are the same in every checkout. Otherwise they keep the caller's names.
    pub names_files: bool,
    /// offcc's defaults and checks hold. Otherwise the vendor's compiler's do.
    pub has_own_defaults: bool,
    /// Advice names settings, and not a compiler's options.
    pub advises_settings: bool,
}

impl Policy {
    pub const PROJECT: Self = Self { names_files: true, has_own_defaults: true, advises_settings: true };
    pub const CALL: Self = Self { names_files: false, has_own_defaults: false, advises_settings: false };
}
