//! WGSL's types in C. Vectors are structs, as the dialects' own differ, with WGSL's alignment.

use std::collections::HashSet;

use naga::proc::TypeResolution;
use naga::{ArraySize, Handle, Module, Scalar, Type, TypeInner, VectorSize};

use super::Unsupported;

pub const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

pub fn scalar(scalar: Scalar) -> Result<&'static str, Unsupported> {
    match scalar {
        Scalar::BOOL => Ok("bool"),
        Scalar::U32 => Ok("u32"),
        Scalar::U64 => Ok("u64"),
        Scalar::I32 => Ok("i32"),
        Scalar::F32 => Ok("float"),
        Scalar::F64 => Ok("double"),
        other => Err(format!("the type {other:?}")),
    }
}

/// Defines each struct `T` when it is first named, with the functions `make_T` and `zero_T`.
pub struct Types<'a> {
    module: &'a Module,
    defined: HashSet<String>,
    pub definitions: String,
}

impl<'a> Types<'a> {
    pub fn new(module: &'a Module) -> Self {
        Self { module, defined: HashSet::new(), definitions: String::new() }
    }

    fn define(&mut self, name: String, alignment: &str, fields: &[(String, String)]) -> String {
        if self.defined.insert(name.clone()) {
            let declared: Vec<_> = fields.iter().map(|(ty, field)| format!("{ty} {field}")).collect();
            let names: Vec<_> = fields.iter().map(|(_, field)| field.as_str()).collect();
            let (members, arguments, names) = (declared.join("; "), declared.join(", "), names.join(", "));
            self.definitions += &format!(
                "typedef struct {alignment} {{ {members}; }} {name};\n\
                 FUNCTION {name} make_{name}({arguments}) {{ {name} made = {{{names}}}; return made; }}\n\
                 FUNCTION {name} zero_{name}(void) {{ {name} made = {{0}}; return made; }}\n"
            );
        }
        name
    }

    pub fn vector(&mut self, size: VectorSize, component: Scalar) -> Result<String, Unsupported> {
        let (len, ty) = (size as usize, scalar(component)?);
        let fields: Vec<_> = COMPONENTS[..len].iter().map(|&field| (ty.into(), field.into())).collect();
        let alignment = format!("ALIGNED({})", len.next_power_of_two() * usize::from(component.width));
        Ok(self.define(format!("{ty}x{len}"), &alignment, &fields))
    }

    fn plain(&mut self, inner: &TypeInner) -> Result<String, Unsupported> {
        match *inner {
            TypeInner::Scalar(ty) | TypeInner::Atomic(ty) => scalar(ty).map(String::from),
            TypeInner::Vector { size, scalar } => self.vector(size, scalar),
            ref other => Err(format!("a value of the type {other:?}")),
        }
    }

    pub fn name(&mut self, handle: Handle<Type>) -> Result<String, Unsupported> {
        let ty = &self.module.types[handle];
        let TypeInner::Struct { members, .. } = &ty.inner else { return self.plain(&ty.inner) };
        let name = format!("s_{}", ty.name.as_deref().unwrap_or_default());
        if self.defined.contains(&name) {
            return Ok(name);
        }
        let field =
            |(index, member): (_, &naga::StructMember)| Ok((self.name(member.ty)?, format!("m{index}")));
        let fields: Vec<_> = members.iter().enumerate().map(field).collect::<Result<_, Unsupported>>()?;
        Ok(self.define(name, "", &fields))
    }

    pub fn resolved(&mut self, ty: &TypeResolution) -> Result<String, Unsupported> {
        match ty {
            TypeResolution::Handle(handle) => self.name(*handle),
            TypeResolution::Value(inner) => self.plain(inner),
        }
    }

    /// Declares a variable, which unlike a value may be an array.
    pub fn declare(&mut self, ty: Handle<Type>, name: &str) -> Result<String, Unsupported> {
        match self.module.types[ty].inner {
            TypeInner::Array { base, size: ArraySize::Constant(len), .. } => {
                Ok(format!("{} {name}[{len}]", self.name(base)?))
            }
            _ => Ok(format!("{} {name}", self.name(ty)?)),
        }
    }
}
