//! WGSL's expressions in C. Arithmetic on vectors is written out, component by component.

use naga::{BinaryOperator, Expression, Handle, Literal, MathFunction, ScalarKind, TypeInner, UnaryOperator};

use super::types::{COMPONENTS, scalar};
use super::{Printer, Unsupported};

type Printed = Result<String, Unsupported>;

impl Printer<'_, '_> {
    pub fn type_of(&self, handle: Handle<Expression>) -> &TypeInner {
        self.info[handle].ty.inner_with(&self.module.types)
    }

    /// A value or, for a pointer, the place that it names.
    pub fn value(&mut self, handle: Handle<Expression>) -> Printed {
        if let Some(name) = self.temporaries.get(&handle) {
            return Ok(name.clone());
        }
        Ok(match self.function.expressions[handle] {
            Expression::Literal(value) => literal(value)?,
            Expression::Constant(constant) => {
                match self.module.global_expressions[self.module.constants[constant].init] {
                    Expression::Literal(value) => literal(value)?,
                    ref other => return Err(format!("the constant {other:?}")),
                }
            }
            Expression::ZeroValue(ty) => match self.module.types[ty].inner {
                TypeInner::Scalar(ty) => format!("({})0", scalar(ty)?),
                _ => format!("zero_{}()", self.types.name(ty)?),
            },
            Expression::Compose { ty, ref components } => {
                let parts: Vec<_> =
                    components.iter().map(|&part| self.value(part)).collect::<Result<_, _>>()?;
                format!("make_{}({})", self.types.name(ty)?, parts.join(", "))
            }
            Expression::FunctionArgument(index) => format!("a{index}"),
            Expression::LocalVariable(variable) => format!("l{}", variable.index()),
            Expression::GlobalVariable(variable) => {
                format!("g_{}", self.module.global_variables[variable].name.as_deref().unwrap_or_default())
            }
            Expression::Load { pointer } => self.value(pointer)?,
            Expression::Access { base, index } if matches!(self.pointee(base), TypeInner::Array { .. }) => {
                format!("{}[{}]", self.value(base)?, self.value(index)?)
            }
            Expression::AccessIndex { base, index } => {
                let suffix = match self.pointee(base) {
                    TypeInner::Array { .. } => format!("[{index}]"),
                    TypeInner::Struct { .. } => format!(".m{index}"),
                    _ => format!(".{}", COMPONENTS[index as usize]),
                };
                self.value(base)? + &suffix
            }
            Expression::Bitcast { expr, .. } => self.bitcast(expr, handle)?,
            Expression::Splat { value, .. } => self.each(handle, &[value], |x| x[0].clone())?,
            Expression::As { expr, target } if target.kind == ScalarKind::Float || !self.is_float(expr) => {
                let ty = scalar(target)?;
                self.each(handle, &[expr], |x| format!("({ty}){}", x[0]))?
            }
            Expression::Unary { op, expr } => {
                let sign = match op {
                    UnaryOperator::Negate => "-",
                    UnaryOperator::LogicalNot => "!",
                    UnaryOperator::BitwiseNot => "~",
                };
                self.each(handle, &[expr], |x| format!("{sign}{}", x[0]))?
            }
            Expression::Binary { op, left, right }
                if op != BinaryOperator::Modulo || !self.is_float(left) =>
            {
                self.each(handle, &[left, right], |x| format!("{} {} {}", x[0], operator(op), x[1]))?
            }
            Expression::Select { condition, accept, reject } => {
                self.each(handle, &[condition, accept, reject], |x| {
                    format!("{} ? {} : {}", x[0], x[1], x[2])
                })?
            }
            Expression::Math { fun, arg, arg1, arg2, .. } => {
                let name = match (fun, self.is_float(arg)) {
                    (MathFunction::Min, false) => "min",
                    (MathFunction::Max, false) => "max",
                    (MathFunction::Min, true) => "fmin",
                    (MathFunction::Max, true) => "fmax",
                    (MathFunction::Abs, true) => "fabs",
                    (MathFunction::Sqrt, true) => "sqrt",
                    (MathFunction::Fma, true) => "fma",
                    _ => return Err(format!("the function {fun:?}")),
                };
                let arguments: Vec<_> = [Some(arg), arg1, arg2].into_iter().flatten().collect();
                self.each(handle, &arguments, |x| format!("{name}({})", x.join(", ")))?
            }
            ref other => return Err(format!("the expression {other:?}")),
        })
    }

    fn is_float(&self, handle: Handle<Expression>) -> bool {
        self.type_of(handle).scalar_kind() == Some(ScalarKind::Float)
    }

    fn pointee(&self, handle: Handle<Expression>) -> &TypeInner {
        match self.type_of(handle) {
            TypeInner::Pointer { base, .. } => &self.module.types[*base].inner,
            other => other,
        }
    }

    /// Applies `print` to the operands, or to each of their components if `result` is a vector.
    fn each(
        &mut self,
        result: Handle<Expression>,
        operands: &[Handle<Expression>],
        print: impl Fn(&[String]) -> String,
    ) -> Printed {
        let values: Vec<_> = operands.iter().map(|&operand| self.value(operand)).collect::<Result<_, _>>()?;
        let TypeInner::Vector { size, scalar } = *self.type_of(result) else {
            return Ok(format!("({})", print(&values)));
        };
        let component = |name| {
            let of = |(&operand, value): (_, &String)| match self.type_of(operand) {
                TypeInner::Vector { .. } => format!("{value}.{name}"),
                _ => value.clone(),
            };
            print(&operands.iter().zip(&values).map(of).collect::<Vec<_>>())
        };
        let components: Vec<_> = COMPONENTS[..size as usize].iter().map(component).collect();
        Ok(format!("make_{}({})", self.types.vector(size, scalar)?, components.join(", ")))
    }

    fn bitcast(&mut self, from: Handle<Expression>, to: Handle<Expression>) -> Printed {
        let (x, ty) = (self.value(from)?, self.types.resolved(&self.info[to].ty)?);
        let from = self.types.resolved(&self.info[from].ty)?;
        match (from.as_str(), ty.as_str()) {
            ("u32", "i32") | ("i32", "u32") => Ok(format!("({ty}){x}")),
            ("u32", "float") | ("float", "u32") | ("u64", "double") | ("double", "u64") => {
                Ok(format!("{ty}_of_bits({x})"))
            }
            _ => Err(format!("a bitcast from {from} to {ty}")),
        }
    }
}

fn literal(literal: Literal) -> Printed {
    match literal {
        Literal::Bool(value) => Ok(value.to_string()),
        Literal::U32(value) => Ok(format!("{value}u")),
        Literal::I32(value) => Ok(format!("({value})")),
        Literal::F32(value) => Ok(format!("({value:e}f)")),
        Literal::F64(value) => Ok(format!("({value:e})")),
        other => Err(format!("the literal {other:?}")),
    }
}

fn operator(operator: BinaryOperator) -> &'static str {
    match operator {
        BinaryOperator::Add => "+",
        BinaryOperator::Subtract => "-",
        BinaryOperator::Multiply => "*",
        BinaryOperator::Divide => "/",
        BinaryOperator::Modulo => "%",
        BinaryOperator::Equal => "==",
        BinaryOperator::NotEqual => "!=",
        BinaryOperator::Less => "<",
        BinaryOperator::LessEqual => "<=",
        BinaryOperator::Greater => ">",
        BinaryOperator::GreaterEqual => ">=",
        BinaryOperator::And => "&",
        BinaryOperator::ExclusiveOr => "^",
        BinaryOperator::InclusiveOr => "|",
        BinaryOperator::LogicalAnd => "&&",
        BinaryOperator::LogicalOr => "||",
        BinaryOperator::ShiftLeft => "<<",
        BinaryOperator::ShiftRight => ">>",
    }
}
