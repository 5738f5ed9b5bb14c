//! The regular methods of `FieldPacker`, and those of `Script` that take a variable's slot.

use crate::values::{block, capitalized, method};

const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

/// A type that a `FieldPacker` takes.
struct Packed {
    /// What follows `add`.
    name: &'static str,
    /// The primitive type of the value in Java.
    held: &'static str,
    /// That of the same size as in a script.
    stored: &'static str,
    bytes: u32,
}

const fn packed(name: &'static str, held: &'static str, stored: &'static str, bytes: u32) -> Packed {
    Packed { name, held, stored, bytes }
}

const NUMBERS: [Packed; 10] = [
    packed("I8", "byte", "byte", 1),
    packed("I16", "short", "short", 2),
    packed("I32", "int", "int", 4),
    packed("I64", "long", "long", 8),
    packed("F32", "float", "float", 4),
    packed("F64", "double", "double", 8),
    packed("U8", "short", "byte", 1),
    packed("U16", "int", "short", 2),
    packed("U32", "long", "int", 4),
    packed("U64", "long", "long", 8),
];

impl Packed {
    fn is_unsigned(&self) -> bool {
        self.name.starts_with('U')
    }

    /// What follows `get` and `put` in the names of `ByteBuffer`'s methods.
    fn accessor(&self) -> String {
        if self.bytes == 1 { String::new() } else { capitalized(self.stored) }
    }

    fn vector_class(&self, count: usize) -> String {
        format!("{}{count}", capitalized(self.held))
    }

    fn add_methods(&self) -> String {
        let Packed { name, held, stored, bytes } = self;
        let value = match self.is_unsigned() {
            true if *stored == "long" => "unsigned(value, 64)".to_owned(),
            true => format!("({stored}) unsigned(value, {})", 8 * bytes),
            false => "value".to_owned(),
        };
        let put = format!("bytes.put{}(advance({bytes}), {value})", self.accessor());
        let mut text = method(&format!("void add{name}({held} value)"), &put);
        for count in 2..=4 {
            let lines: Vec<String> = COMPONENTS[..count].iter().map(|own| format!("add{name}(value.{own});")).collect();
            text += &block(1, &format!("public void add{name}({} value)", self.vector_class(count)), &lines);
        }
        text
    }

    fn sub_methods(&self) -> String {
        let Packed { name, held, bytes, .. } = self;
        let get = format!("return bytes.get{}(retreat({bytes}))", self.accessor());
        let mut text = method(&format!("{held} sub{name}()"), &get);
        for count in 2..=4 {
            let class = self.vector_class(count);
            let mut lines = vec![format!("{class} value = new {class}();")];
            lines.extend(COMPONENTS[..count].iter().rev().map(|own| format!("value.{own} = sub{name}();")));
            lines.push("return value;".to_owned());
            text += &block(1, &format!("public {class} sub{class}()"), &lines);
        }
        text
    }
}

fn signed() -> impl Iterator<Item = &'static Packed> {
    NUMBERS.iter().filter(|number| !number.is_unsigned())
}

pub fn numbers() -> String {
    let matrix = |size: u32| {
        let class = format!("Matrix{size}f");
        method(&format!("void addMatrix({class} value)"), "addFloats(value.getArray())")
            + &method(&format!("{class} sub{class}()"), &format!("return new {class}(subFloats({}))", size * size))
    };
    let adds = NUMBERS.iter().map(Packed::add_methods);
    adds.chain(signed().map(Packed::sub_methods)).chain([2, 3, 4].map(matrix)).collect()
}

/// The statements that add `value` if it is a boxed number or a vector.
pub fn objects() -> String {
    let mut text = "\n".to_owned();
    for number in signed() {
        let boxed = if number.held == "int" { "Integer".to_owned() } else { capitalized(number.held) };
        for class in (2..=4).map(|count| number.vector_class(count)).chain([boxed]) {
            let add = format!("add{}(({class}) value);", number.name);
            text += &format!(
                "        if (value instanceof {class}) {{\n            {add}\n            return;\n        }}\n"
            );
        }
    }
    text
}

pub fn variables_by_slot() -> String {
    let types = [
        ("float", 'F', "getFloat()"),
        ("double", 'D', "getDouble()"),
        ("int", 'I', "getInt()"),
        ("long", 'J', "getLong()"),
        ("boolean", 'B', "get() != 0"),
    ];
    let methods = |(ty, letter, read): (&str, char, &str)| {
        method(&format!("void setVar(int slot, {ty} value)"), "setValue(slot, value)")
            + &method(&format!("{ty} getVar{letter}(int slot)"), &format!("return bytesOf(slot).{read}"))
    };
    types.map(methods).concat()
}
