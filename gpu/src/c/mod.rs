//! Prints a kernel's WGSL as C, which a short prelude adapts to CUDA, HIP and OpenCL.
//!
//! It takes only the WGSL that the kernels use. C has no global buffers, so every function is given them all.

mod expressions;
mod types;

use std::collections::HashMap;

use naga::valid::{Capabilities, FunctionInfo, ValidationFlags, Validator};
use naga::{
    AddressSpace, AtomicFunction, Block, Expression, Function, Handle, Statement, StorageAccess, TypeInner,
};

use crate::kernels::Source;
use types::Types;

/// The name of the kernel in the C. It takes the buffers, and then each parameter as a word.
pub const ENTRY: &std::ffi::CStr = c"spectile";

/// Which compiler the C is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// NVRTC, and hiprtc too.
    Cuda,
    /// OpenCL C 1.2.
    OpenCl,
}

/// What the emitter does not take.
type Unsupported = String;

/// The C for `source`.
///
/// # Errors
/// If the WGSL is not valid, or uses more of the language than the emitter takes.
pub fn translate(source: &Source, dialect: Dialect) -> Result<String, Unsupported> {
    let wgsl = &source.wgsl;
    let module = naga::front::wgsl::parse_str(wgsl).map_err(|error| error.emit_to_string(wgsl))?;
    let mut validator =
        Validator::new(ValidationFlags::all(), Capabilities::FLOAT64 | Capabilities::SHADER_INT64);
    let info = validator.validate(&module).map_err(|error| error.emit_to_string(wgsl))?;
    let entry = module.entry_points.first().ok_or("a module with no entry point")?;

    let mut types = Types::new(&module);
    let globals = Globals::new(&module, &mut types)?;
    let mut functions = String::new();
    let all = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    for (function, info) in all.chain([(&entry.function, info.get_entry_point(0))]) {
        let (temporaries, text) = (HashMap::new(), String::new());
        let printer = Printer {
            module: &module,
            function,
            info,
            types: &mut types,
            globals: &globals,
            temporaries,
            text,
        };
        functions += &printer.function()?;
    }
    let group = types.vector(naga::VectorSize::Tri, naga::Scalar::U32)?;
    let prelude = match dialect {
        Dialect::Cuda => include_str!("cuda.h"),
        Dialect::OpenCl => include_str!("opencl.h"),
    };
    let Globals { names, arguments, declarations, .. } = &globals;
    Ok(format!(
        "{prelude}\n{}{functions}KERNEL({}) {}({}) {{\n{declarations}f_main({names}, THREAD, make_{group}(GROUP, 0u, 0u));\n}}\n",
        types.definitions,
        source.threads,
        ENTRY.to_string_lossy(),
        arguments.join(", "),
    ))
}

/// The module's buffers, shared arrays and parameters.
#[derive(Default)]
struct Globals {
    /// As each function declares them, and as it passes them on.
    declared: String,
    names: String,
    /// The kernel's own arguments, and the statements that make the rest from them.
    arguments: Vec<String>,
    declarations: String,
}

impl Globals {
    fn new(module: &naga::Module, types: &mut Types<'_>) -> Result<Self, Unsupported> {
        let (mut globals, mut declared, mut names, mut words) = (Self::default(), vec![], vec![], vec![]);
        let mut variables: Vec<_> = module.global_variables.iter().map(|(_, variable)| variable).collect();
        variables.sort_by_key(|variable| variable.binding.map(|binding| binding.binding));
        for variable in variables {
            let name = format!("g_{}", variable.name.as_deref().unwrap_or_default());
            declared.push(match (variable.space, &module.types[variable.ty].inner) {
                (AddressSpace::Storage { access }, &TypeInner::Array { base, .. }) => {
                    let constant = if access.contains(StorageAccess::STORE) { "" } else { "const " };
                    let pointer = format!("GLOBAL {constant}{}*", types.name(base)?);
                    globals.arguments.push(format!("{pointer} RESTRICT {name}"));
                    format!("{pointer} {name}")
                }
                (AddressSpace::WorkGroup, &TypeInner::Array { base, .. }) => {
                    globals.declarations += &format!("SHARED {};\n", types.declare(variable.ty, &name)?);
                    format!("LOCAL {}* {name}", types.name(base)?)
                }
                (AddressSpace::Uniform, TypeInner::Struct { members, .. }) => {
                    words = (0..members.len()).map(|index| format!("p{index}")).collect();
                    let ty = types.name(variable.ty)?;
                    globals.declarations +=
                        &format!("const {ty} {name} = make_{ty}({});\n", words.join(", "));
                    format!("const {ty} {name}")
                }
                other => return Err(format!("the global {other:?}")),
            });
            names.push(name);
        }
        globals.arguments.extend(words.iter().map(|word| format!("u32 {word}")));
        Ok(Self { declared: declared.join(", "), names: names.join(", "), ..globals })
    }
}

/// Prints one function. Each value is computed where WGSL computes it, into a temporary.
struct Printer<'a, 'module> {
    module: &'module naga::Module,
    function: &'module Function,
    info: &'a FunctionInfo,
    types: &'a mut Types<'module>,
    globals: &'a Globals,
    temporaries: HashMap<Handle<Expression>, String>,
    text: String,
}

impl Printer<'_, '_> {
    fn function(mut self) -> Result<String, Unsupported> {
        let function = self.function;
        let result =
            function.result.as_ref().map_or(Ok("void".into()), |result| self.types.name(result.ty))?;
        let name = function.name.as_deref().unwrap_or_default();
        self.text = format!("FUNCTION {result} f_{name}({}", self.globals.declared);
        for (index, argument) in function.arguments.iter().enumerate() {
            self.text += &format!(", {} a{index}", self.types.name(argument.ty)?);
        }
        self.text += ") {\n";
        for (handle, variable) in function.local_variables.iter() {
            let declared = self.types.declare(variable.ty, &format!("l{}", handle.index()))?;
            let value = variable.init.map_or(Ok("{0}".into()), |init| self.value(init))?;
            self.text += &format!("{declared} = {value};\n");
        }
        self.block(&function.body)?;
        Ok(self.text + "}\n")
    }

    fn define(&mut self, handle: Handle<Expression>, value: &str) -> Result<String, Unsupported> {
        let name = format!("e{}", handle.index());
        let ty = self.types.resolved(&self.info[handle].ty)?;
        self.temporaries.insert(handle, name.clone());
        Ok(format!("const {ty} {name} = {value};"))
    }

    fn block(&mut self, block: &Block) -> Result<(), Unsupported> {
        block.iter().try_for_each(|statement| self.statement(statement))
    }

    fn braced(&mut self, head: &str, block: &Block) -> Result<(), Unsupported> {
        self.text.extend([head, "{\n"]);
        self.block(block)
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), Unsupported> {
        let line = match *statement {
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    // A pointer is printed where it is used, as the place that it names.
                    if self.type_of(handle).pointer_space().is_none() {
                        let value = self.value(handle)?;
                        let line = self.define(handle, &value)?;
                        self.text.extend([&line, "\n"]);
                    }
                }
                return Ok(());
            }
            Statement::Block(ref block) => self.braced("", block).map(|()| "}".into())?,
            Statement::If { condition, ref accept, ref reject } => {
                let head = format!("if ({}) ", self.value(condition)?);
                self.braced(&head, accept)?;
                self.braced("} else ", reject).map(|()| "}".into())?
            }
            Statement::Loop { ref body, ref continuing, break_if: None } => {
                self.braced("for (;;) ", body)?;
                self.block(continuing).map(|()| "}".into())?
            }
            Statement::Break => "break;".into(),
            Statement::Return { value } => {
                format!("return {};", value.map_or(Ok(String::new()), |value| self.value(value))?)
            }
            Statement::ControlBarrier(naga::Barrier::WORK_GROUP) => "BARRIER();".into(),
            Statement::Store { pointer, value } => {
                format!("{} = {};", self.value(pointer)?, self.value(value)?)
            }
            Statement::Atomic {
                pointer,
                fun: fun @ (AtomicFunction::Add | AtomicFunction::Max),
                value,
                result,
            } => {
                let name = if fun == AtomicFunction::Add { "ATOMIC_ADD" } else { "ATOMIC_MAX" };
                let call = format!("{name}(&{}, {})", self.value(pointer)?, self.value(value)?);
                result.map_or(Ok(format!("{call};")), |result| self.define(result, &call))?
            }
            Statement::Call { function, ref arguments, result } => {
                let name = self.module.functions[function].name.as_deref().unwrap_or_default();
                let mut call = format!("f_{name}({}", self.globals.names);
                for &argument in arguments {
                    call += &format!(", {}", self.value(argument)?);
                }
                call += ")";
                result.map_or(Ok(format!("{call};")), |result| self.define(result, &call))?
            }
            ref other => return Err(format!("the statement {other:?}")),
        };
        self.text.extend([&line, "\n"]);
        Ok(())
    }
}
