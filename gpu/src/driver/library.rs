//! Libraries that are loaded at run time, and tables of their functions.

use std::ffi::{CStr, c_char};
use std::path::{Path, PathBuf};

use libloading::Library;
use spectile_core::Fault;

use super::{Failure, Outcome};

/// Loads the first of `names` that the system finds, or that lies under one of `roots`, each of which is an
/// environment variable or a path. It is never unloaded.
pub fn load(names: &[&str], roots: &[&str], missing: Fault) -> Outcome<&'static Library> {
    let root = |root: &&str| std::env::var_os(root).map(PathBuf::from).or(Some(root.into()));
    let roots = roots.iter().filter_map(root).filter(|root| root.is_absolute());
    let folders = roots.flat_map(|root| ["lib64", "lib", "bin", "bin/x64"].map(|folder| root.join(folder)));
    let mut paths = std::iter::once(PathBuf::new())
        .chain(folders)
        .flat_map(|folder| names.iter().map(move |name| Path::join(&folder, name)));
    // SAFETY: these are the vendors' libraries, whose initialisers are fit to run.
    let library = paths.find_map(|path| unsafe { Library::new(path.as_os_str()) }.ok());
    let missing = || Failure::new(missing, format!("looked for {}", names.join(", ")));
    Ok(Box::leak(Box::new(library.ok_or_else(missing)?)))
}

/// Declares a table of C functions. Each has one name for each vendor whose library has it.
macro_rules! functions {
    ($table:ident { $($field:ident = $($name:literal)|+: fn($($argument:ty),*) $(-> $result:ty)?;)* }) => {
        pub struct $table {
            $(pub $field: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl $table {
            pub fn load(library: &'static libloading::Library, vendor: usize) -> $crate::driver::Outcome<Self> {
                Ok(Self {$($field: {
                    let name = [$($name),+][vendor];
                    // SAFETY: the type is that of the vendor's header.
                    *unsafe { library.get(name) }.map_err(|_| {
                        $crate::driver::Failure::new(spectile_core::Fault::DriverTooOld, format!("it has no {name}"))
                    })?
                },)*})
            }

            /// Each function's name and its arguments' types, for tests to check against the header.
            #[allow(dead_code)]
            pub fn declarations(vendor: usize) -> Vec<(&'static str, Vec<&'static str>)> {
                vec![$(([$($name),+][vendor], vec![$(stringify!($argument)),*]),)*]
            }
        }
    };
}
pub(super) use functions;

/// # Safety
/// `text` is null, or a C string.
pub unsafe fn string(text: *const c_char) -> String {
    if text.is_null() {
        String::new()
    } else {
        // SAFETY: the caller's promise.
        unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
    }
}
