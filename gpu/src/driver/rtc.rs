//! NVRTC and hiprtc, which compile C for a card at run time, through the same calls.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use spectile_core::Fault;

use super::library::{functions, load, string};
use super::{Failure, Outcome};

functions!(Calls {
    create = "nvrtcCreateProgram" | "hiprtcCreateProgram":
        fn(*mut *mut c_void, *const c_char, *const c_char, c_int, *const *const c_char, *const *const c_char) -> c_int;
    compile = "nvrtcCompileProgram" | "hiprtcCompileProgram": fn(*mut c_void, c_int, *const *const c_char) -> c_int;
    log_len = "nvrtcGetProgramLogSize" | "hiprtcGetProgramLogSize": fn(*mut c_void, *mut usize) -> c_int;
    log = "nvrtcGetProgramLog" | "hiprtcGetProgramLog": fn(*mut c_void, *mut c_char) -> c_int;
    code_len = "nvrtcGetCUBINSize" | "hiprtcGetCodeSize": fn(*mut c_void, *mut usize) -> c_int;
    code = "nvrtcGetCUBIN" | "hiprtcGetCode": fn(*mut c_void, *mut c_char) -> c_int;
    destroy = "nvrtcDestroyProgram" | "hiprtcDestroyProgram": fn(*mut *mut c_void) -> c_int;
});

#[cfg(feature = "cuda")]
functions!(NvidiaCalls {
    count = "nvrtcGetNumSupportedArchs": fn(*mut c_int) -> c_int;
    architectures = "nvrtcGetSupportedArchs": fn(*mut c_int) -> c_int;
    ptx_len = "nvrtcGetPTXSize": fn(*mut c_void, *mut usize) -> c_int;
    ptx = "nvrtcGetPTX": fn(*mut c_void, *mut c_char) -> c_int;
});

/// A compiler, set up for one card.
pub struct Compiler {
    calls: Calls,
    /// What it is given each time.
    pub options: Vec<CString>,
}

impl Compiler {
    /// An NVRTC that knows the card, such as 90 for sm_90, and is no newer than a driver for CUDA `major`.
    #[cfg(feature = "cuda")]
    pub fn nvidia(card: c_int, major: c_int) -> Outcome<Self> {
        const NAMES: [(c_int, [&str; 2]); 3] = [
            (13, ["libnvrtc.so.13", "nvrtc64_130_0.dll"]),
            (12, ["libnvrtc.so.12", "nvrtc64_120_0.dll"]),
            (11, ["libnvrtc.so.11.2", "nvrtc64_112_0.dll"]),
        ];
        let mut failure =
            Failure::new(Fault::NoCompiler, format!("looked for NVRTC 11.2 to {}", major.min(13)));
        for (version, names) in NAMES.into_iter().filter(|&(version, _)| version <= major) {
            let roots = ["CUDA_PATH", "CUDA_HOME", "/usr/local/cuda"];
            let Ok(library) = load(&names, &roots, Fault::NoCompiler) else { continue };
            let (mut calls, nvidia) = (Calls::load(library, 0)?, NvidiaCalls::load(library, 0)?);
            let mut count = 0;
            // SAFETY: the list has the length that the library asks for.
            let known = unsafe {
                (nvidia.count)(&mut count);
                let mut known = vec![0; count as usize];
                (nvidia.architectures)(known.as_mut_ptr());
                known
            };
            let option = match known.into_iter().filter(|&known| known <= card).max() {
                Some(known) if known == card => format!("--gpu-architecture=sm_{card}"),
                // The driver finishes the job for a card that is newer than the compiler.
                Some(older) => {
                    (calls.code_len, calls.code) = (nvidia.ptx_len, nvidia.ptx);
                    format!("--gpu-architecture=compute_{older}")
                }
                None => {
                    failure.message =
                        format!("NVRTC {version} does not compile for sm_{card}: install an older one");
                    continue;
                }
            };
            return Ok(Self { calls, options: CString::new(option).into_iter().collect() });
        }
        Err(failure)
    }

    /// hiprtc, which compiles for the current device unless an option names another.
    #[cfg(feature = "hip")]
    pub fn amd() -> Outcome<Self> {
        let names = ["libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so"];
        let calls = Calls::load(load(&names, super::hip::ROOTS, Fault::NoCompiler)?, 1)?;
        Ok(Self { calls, options: vec![c"-O3".into()] })
    }

    /// The code for the driver to load, and the compiler's log.
    pub fn compile(&self, code: &str) -> Outcome<(Vec<u8>, String)> {
        let code = CString::new(code).map_err(|error| Failure::new(Fault::Compile, error))?;
        let options: Vec<_> = self.options.iter().map(|option| option.as_ptr()).collect();
        let (calls, mut program) = (&self.calls, null_mut());
        // SAFETY: the strings outlive the program, and each output has the length that the library gives.
        unsafe {
            let status =
                (calls.create)(&mut program, code.as_ptr(), c"spectile.cu".as_ptr(), 0, null(), null());
            if status != 0 {
                return Err(Failure::new(Fault::Compile, format!("error {status}")));
            }
            let status = (calls.compile)(program, options.len() as c_int, options.as_ptr());
            let [log, image] =
                [(calls.log_len, calls.log), (calls.code_len, calls.code)].map(|(len_of, fetch)| {
                    let mut len = 0;
                    len_of(program, &mut len);
                    let mut bytes = vec![0u8; len + 1];
                    if len > 0 {
                        fetch(program, bytes.as_mut_ptr().cast());
                    }
                    bytes
                });
            (calls.destroy)(&mut program);
            let log = string(log.as_ptr().cast());
            if status == 0 { Ok((image, log)) } else { Err(Failure::new(Fault::Compile, log)) }
        }
    }
}

/// The declarations that are used of hiprtc.
#[cfg(feature = "hip")]
pub(super) fn amd_declarations() -> Vec<(&'static str, Vec<&'static str>)> {
    Calls::declarations(1)
}
