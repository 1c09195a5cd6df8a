//! FFTW, loaded at run time.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::path::PathBuf;

use libloading::Library;
use spectile::Complex;

const MEASURE: c_uint = 0;
const FORWARD: c_int = -1;

/// A measured, out-of-place forward transform, and its buffers.
pub struct Fftw<T> {
    library: Library,
    plan: *mut c_void,
    execute: unsafe extern "C" fn(*mut c_void),
    execute_real: unsafe extern "C" fn(*mut c_void, *const T, *mut T),
    input: Aligned<T>,
    output: Aligned<T>,
}

/// Values that start on a cache line.
pub struct Aligned<T> {
    values: Vec<T>,
    range: std::ops::Range<usize>,
}

impl<T: bytemuck::Pod> Aligned<T> {
    pub fn new(len: usize) -> Self {
        let values = vec![T::zeroed(); len + 64];
        let start = values.as_ptr().align_offset(64);
        Self { values, range: start..start + len }
    }

    pub fn get(&mut self) -> &mut [T] {
        &mut self.values[self.range.clone()]
    }
}

fn symbol<T, Function: Copy>(library: &Library, name: &str) -> Function {
    let prefix = if size_of::<T>() == 4 { "fftwf" } else { "fftw" };
    // SAFETY: each caller gives the signature that fftw3.h declares for the name.
    *unsafe { library.get(format!("{prefix}_{name}").as_bytes()) }.expect("FFTW has this function")
}

impl<T: bytemuck::Pod> Fftw<T> {
    /// Plans for an array with these `dims`. Plans are kept beside the program, as large ones take minutes to measure.
    pub fn new(dims: &[usize], complex: bool) -> Self {
        let (len, last) = (dims.iter().product::<usize>(), dims[dims.len() - 1]);
        let name = if size_of::<T>() == 4 { "libfftw3f.so.3" } else { "libfftw3.so.3" };
        // SAFETY: FFTW runs nothing when it is loaded.
        let library = unsafe { Library::new(name) }.expect("FFTW is installed; benches/run does that");
        let wisdom: PathBuf =
            std::env::current_exe().expect("a program path").with_file_name(format!("{name}.wisdom"));
        let wisdom = CString::new(wisdom.into_os_string().into_encoded_bytes()).expect("a path with no NUL");
        let mut input = Aligned::new(if complex { 2 * len } else { len });
        let mut output = Aligned::new(2 * if complex { len } else { len / last * (last / 2 + 1) });
        let (from, to) = (input.get().as_mut_ptr(), output.get().as_mut_ptr());
        let dims: Vec<_> = dims.iter().map(|&dim| dim as c_int).collect();
        let (rank, dims) = (dims.len() as c_int, dims.as_ptr());

        type File = unsafe extern "C" fn(*const c_char) -> c_int;
        type PlanComplex<T> =
            unsafe extern "C" fn(c_int, *const c_int, *mut T, *mut T, c_int, c_uint) -> *mut c_void;
        type PlanReal<T> = unsafe extern "C" fn(c_int, *const c_int, *mut T, *mut T, c_uint) -> *mut c_void;
        // SAFETY: the buffers have the lengths that FFTW documents, and outlive the plan.
        let plan = unsafe {
            symbol::<T, File>(&library, "import_wisdom_from_filename")(wisdom.as_ptr());
            let plan = match complex {
                true => {
                    symbol::<T, PlanComplex<T>>(&library, "plan_dft")(rank, dims, from, to, FORWARD, MEASURE)
                }
                false => symbol::<T, PlanReal<T>>(&library, "plan_dft_r2c")(rank, dims, from, to, MEASURE),
            };
            symbol::<T, File>(&library, "export_wisdom_to_filename")(wisdom.as_ptr());
            plan
        };
        assert!(!plan.is_null(), "FFTW could not plan {len} samples");
        let (execute, execute_real) =
            (symbol::<T, _>(&library, "execute"), symbol::<T, _>(&library, "execute_dft_r2c"));
        Self { execute, execute_real, library, plan, input, output }
    }

    /// The input, which a transform preserves.
    pub fn input(&mut self) -> &mut [T] {
        self.input.get()
    }

    pub fn transform(&mut self) -> &[Complex<T>] {
        // SAFETY: the plan and its buffers are alive, and nothing else borrows them.
        unsafe { (self.execute)(self.plan) };
        bytemuck::cast_slice(self.output.get())
    }

    /// Transforms real `samples` where they lie, with a plan for real ones.
    pub fn transform_from(&mut self, samples: &[T]) -> &[Complex<T>] {
        assert!(samples.len() == self.input.get().len() && samples.as_ptr().addr().is_multiple_of(16));
        // SAFETY: they have the length and the alignment that FFTW planned for, and it only reads them.
        unsafe { (self.execute_real)(self.plan, samples.as_ptr(), self.output.get().as_mut_ptr()) };
        bytemuck::cast_slice(self.output.get())
    }
}

impl<T> Drop for Fftw<T> {
    fn drop(&mut self) {
        // SAFETY: the plan is FFTW's, and is not used again.
        unsafe { symbol::<T, unsafe extern "C" fn(*mut c_void)>(&self.library, "destroy_plan")(self.plan) };
    }
}
