//! A script's types in Java: their names, their elements, and statements that move their values.
//!
//! The statements write to a `Packer` named `packer`, and read from a `ByteBuffer` named `bytes`.

use lanewise_renderscript::{DataType, Member, ObjectKind, Scalar, Struct, TypeKind};

use crate::names::{identifier, suffix};

const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

/// The primitive type of the same size.
pub fn stored(scalar: Scalar) -> &'static str {
    match (scalar, scalar.bits()) {
        (Scalar::Float, _) => "float",
        (Scalar::Double, _) => "double",
        (_, ..=8) => "byte",
        (_, 16) => "short",
        (_, 32) => "int",
        _ => "long",
    }
}

/// The primitive type that holds every value, if there is one.
fn primitive(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Bool => "boolean",
        Scalar::UChar => "short",
        Scalar::UShort => "int",
        Scalar::UInt => "long",
        _ => stored(scalar),
    }
}

fn is_widened(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::UChar | Scalar::UShort | Scalar::UInt)
}

pub fn capitalized(word: &str) -> String {
    word[..1].to_uppercase() + &word[1..]
}

/// What follows `get` and `put` in the names of `ByteBuffer`'s methods.
fn accessor(scalar: Scalar) -> String {
    if scalar.bits() <= 8 { String::new() } else { capitalized(stored(scalar)) }
}

/// The name of the method of `Element`.
pub fn element_name(scalar: Scalar, components: u32) -> String {
    let letter = if scalar.is_float() { 'F' } else { ['U', 'I'][usize::from(scalar.is_signed())] };
    match (scalar, components) {
        (Scalar::Bool, _) => "BOOLEAN".to_owned(),
        (_, 1) => format!("{letter}{}", scalar.bits()),
        _ => format!("{letter}{}_{components}", scalar.bits()),
    }
}

pub fn field_class(body: &Struct) -> String {
    format!("ScriptField_{}", suffix(&body.name))
}

fn object_class(kind: ObjectKind) -> String {
    capitalized(&kind.name()["rs_".len()..])
}

/// None for what Java cannot hold.
pub fn java_type(ty: &DataType) -> Option<String> {
    Some(match &ty.kind {
        &TypeKind::Number(scalar, 1) => primitive(scalar).to_owned(),
        &TypeKind::Number(scalar, count @ 2..=4) if scalar != Scalar::Bool => {
            format!("{}{count}", capitalized(primitive(scalar)))
        }
        TypeKind::Matrix(size) => format!("Matrix{size}f"),
        &TypeKind::Object(kind) => object_class(kind),
        TypeKind::Array(inner, 1..) => java_type(inner)? + "[]",
        TypeKind::Struct(body) if !body.name.is_empty() && ty.bytes > 0 => field_class(body) + ".Item",
        _ => return None,
    })
}

/// The members that Java holds, each with its name there.
pub fn members(body: &Struct) -> impl Iterator<Item = (&Member, String)> {
    let is_held = |member: &&Member| !member.name.is_empty() && java_type(&member.ty).is_some();
    body.members.iter().filter(is_held).map(|member| (member, identifier(&member.name)))
}

/// An expression in a context named `rs`. None for an array, and for what Java cannot hold.
pub fn element(ty: &DataType) -> Option<String> {
    java_type(ty)?;
    Some(match &ty.kind {
        &TypeKind::Number(scalar, components) => format!("Element.{}(rs)", element_name(scalar, components)),
        TypeKind::Matrix(size) => format!("Element.MATRIX_{size}X{size}(rs)"),
        &TypeKind::Object(kind) => format!("Element.{}(rs)", object_class(kind).to_uppercase()),
        TypeKind::Struct(body) => format!("{}.createElement(rs)", field_class(body)),
        _ => return None,
    })
}

/// An `Object` as a value of this type.
pub fn cast(ty: &DataType, object: &str) -> Option<String> {
    Some(match ty.kind {
        TypeKind::Number(Scalar::Bool, 1) => format!("(java.lang.Boolean) {object}"),
        TypeKind::Number(scalar, 1) => format!("((java.lang.Number) {object}).{}Value()", primitive(scalar)),
        _ => format!("({}) {object}", java_type(ty)?),
    })
}

/// A scalar or a vector with the value in `bytes`.
pub fn literal(ty: &DataType, bytes: &[u8]) -> Option<String> {
    let (&TypeKind::Number(scalar, count), class) = (&ty.kind, java_type(ty)?) else { return None };
    let number = |bytes: &[u8]| {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = if is_widened(scalar) { 0 } else { 64 - scalar.bits() };
        let class = primitive(scalar);
        let float = if scalar == Scalar::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
        match scalar {
            Scalar::Bool => (bits != 0).to_string(),
            Scalar::Float if float.is_finite() => format!("{:?}f", float as f32),
            Scalar::Double if float.is_finite() => format!("{float:?}"),
            Scalar::Float | Scalar::Double => format!("{}f / 0", if float.is_nan() { 0.0 } else { float.signum() }),
            _ if class == "long" => format!("{}L", bits as i64),
            _ if class == "int" => format!("{}", (bits << unused) as i64 >> unused),
            _ => format!("({class}) {}", (bits << unused) as i64 >> unused),
        }
    };
    let numbers: Vec<String> =
        bytes.chunks(scalar.bits().div_ceil(8) as usize).take(count as usize).map(number).collect();
    Some(if count == 1 { numbers.concat() } else { format!("new {class}({})", numbers.join(", ")) })
}

/// A value in Java, and where it lies in native memory.
#[derive(Clone)]
pub struct Site<'a> {
    pub ty: &'a DataType,
    pub value: String,
    offset: String,
    loops: usize,
}

impl<'a> Site<'a> {
    pub fn new(ty: &'a DataType, value: impl ToString, offset: impl ToString) -> Site<'a> {
        Site { ty, value: value.to_string(), offset: offset.to_string(), loops: 0 }
    }

    fn part(&self, ty: &'a DataType, name: &str, offset: u32) -> Site<'a> {
        let offset = if offset == 0 { self.offset.clone() } else { format!("{} + {offset}", self.offset) };
        Site { ty, value: format!("{}.{name}", self.value), offset, loops: self.loops }
    }

    /// The value and the offset of each scalar.
    fn components(&self, scalar: Scalar, count: u32) -> Vec<Site<'a>> {
        let component = |index: u32| self.part(self.ty, COMPONENTS[index as usize], index * scalar.bits() / 8);
        if count == 1 { vec![self.clone()] } else { (0..count).map(component).collect() }
    }

    fn for_each(&self, inner: &'a DataType, count: u32, body: fn(&Site<'a>) -> Vec<String>) -> Vec<String> {
        let index = format!("i{}", self.loops);
        let value = format!("{}[{index}]", self.value);
        let offset = format!("{} + {} * {index}", self.offset, inner.bytes);
        let lines = body(&Site { ty: inner, value, offset, loops: self.loops + 1 });
        let head = format!("for (int {index} = 0; {index} < {count}; {index}++) {{");
        let is_empty = lines.is_empty();
        let all = [head].into_iter().chain(lines.into_iter().map(|line| format!("    {line}"))).chain(["}".into()]);
        all.filter(|_| !is_empty).collect()
    }

    /// Makes the objects that hold zeros. A number and a script's object need none.
    pub fn initialize(&self) -> Vec<String> {
        let value = &self.value;
        let class = java_type(self.ty).unwrap_or_default();
        match &self.ty.kind {
            TypeKind::Number(_, 1) | TypeKind::Object(_) => Vec::new(),
            &TypeKind::Array(ref inner, count) => {
                let made = format!("{value} = new {};", class.replacen("[]", &format!("[{count}]"), 1));
                [vec![made], self.for_each(inner, count, Site::initialize)].concat()
            }
            _ => vec![format!("{value} = new {class}();")],
        }
    }

    pub fn write(&self) -> Vec<String> {
        let Site { value, offset, .. } = self;
        match &self.ty.kind {
            &TypeKind::Number(scalar, count) => {
                let put = |Site { value, offset, .. }: Site| {
                    let number = match scalar {
                        Scalar::Bool => format!("(byte) ({value} ? 1 : 0)"),
                        Scalar::UInt => format!("(int) {value}"),
                        _ if is_widened(scalar) => {
                            format!("({}) Packer.unsigned({value}, {})", stored(scalar), scalar.bits())
                        }
                        _ => value,
                    };
                    format!("packer.bytes.put{}({offset}, {number});", accessor(scalar))
                };
                self.components(scalar, count).into_iter().map(put).collect()
            }
            TypeKind::Matrix(_) => vec![format!("packer.putMatrix({offset}, {value}.getArray());")],
            TypeKind::Object(_) => vec![format!("packer.putObject({offset}, {value});")],
            &TypeKind::Array(ref inner, count) => [
                vec![format!("Packer.checkLength({value}.length, {count});")],
                self.for_each(inner, count, Site::write),
            ]
            .concat(),
            TypeKind::Struct(body) => vec![format!("{}.write(packer, {offset}, {value});", field_class(body))],
            TypeKind::Pointer(_) | TypeKind::Opaque => Vec::new(),
        }
    }

    /// Fills a value that was initialised. A script's objects stay null.
    pub fn read(&self) -> Vec<String> {
        let Site { value, offset, .. } = self;
        match &self.ty.kind {
            &TypeKind::Number(scalar, count) => {
                let get = |Site { value, offset, .. }: Site| {
                    let bits = format!("bytes.get{}({offset})", accessor(scalar));
                    let mask = u64::MAX >> (64 - scalar.bits());
                    match scalar {
                        Scalar::Bool => format!("{value} = {bits} != 0;"),
                        Scalar::UInt => format!("{value} = {bits} & {mask:#x}L;"),
                        _ if is_widened(scalar) => format!("{value} = ({}) ({bits} & {mask:#x}L);", primitive(scalar)),
                        _ => format!("{value} = {bits};"),
                    }
                };
                self.components(scalar, count).into_iter().map(get).collect()
            }
            TypeKind::Matrix(size) => (0..size * size)
                .map(|at| format!("{value}.getArray()[{at}] = bytes.getFloat({offset} + {});", 4 * at))
                .collect(),
            &TypeKind::Array(ref inner, count) => self.for_each(inner, count, Site::read),
            TypeKind::Struct(body) => {
                members(body).flat_map(|(x, name)| self.part(&x.ty, &name, x.offset).read()).collect()
            }
            TypeKind::Object(_) | TypeKind::Pointer(_) | TypeKind::Opaque => Vec::new(),
        }
    }
}

/// Statements that make a `Packer` of one value.
pub fn packed(ty: &DataType, value: &str) -> Vec<String> {
    [vec![format!("Packer packer = new Packer({});", ty.bytes)], Site::new(ty, value, 0).write()].concat()
}

/// A member of a class, with a blank line before it. `depth` counts the classes around it.
pub fn block(depth: usize, head: &str, lines: &[String]) -> String {
    let margin = "    ".repeat(depth);
    let body: String = lines.iter().map(|line| format!("{margin}    {line}\n")).collect();
    format!("\n{margin}{head} {{\n{body}{margin}}}\n")
}

/// A public method of one statement.
pub fn method(head: &str, statement: &str) -> String {
    block(1, &format!("public {head}"), &[format!("{statement};")])
}
