//! The methods of `ScriptIntrinsicBLAS`, from the table in `java/blas.txt`.

use crate::values::method;

const TABLE: &str = include_str!("../java/blas.txt");

struct NumberType {
    letter: char,
    /// The field that holds its `Algebra`.
    algebra: &'static str,
    number: &'static str,
    real: &'static str,
}

const TYPES: [NumberType; 4] = [
    NumberType { letter: 'S', algebra: "floats", number: "float", real: "float" },
    NumberType { letter: 'D', algebra: "doubles", number: "double", real: "double" },
    NumberType { letter: 'C', algebra: "complexFloats", number: "Float2", real: "float" },
    NumberType { letter: 'Z', algebra: "complexDoubles", number: "Double2", real: "double" },
];

pub fn routines() -> String {
    let lines: Vec<&str> = TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let mut text = String::new();
    for [head, call] in lines.as_chunks().0 {
        let (letters, rest) = head.split_once(' ').expect("the letters come first");
        let (name, parameters) = rest.split_once(' ').expect("the parameters follow the name");
        let types = TYPES.iter().filter(|ty| letters.contains(ty.letter));
        text.extend(types.map(|ty| ty.routine(name, parameters, call)));
    }
    text
}

impl NumberType {
    fn is_complex(&self) -> bool {
        self.number != self.real
    }

    fn name(&self, pattern: &str) -> String {
        match pattern.split(['[', '|', ']']).collect::<Vec<_>>()[..] {
            [start, _, complex, end] if self.is_complex() => format!("{}{start}{complex}{end}", self.letter),
            [start, real, _, end] => format!("{}{start}{real}{end}", self.letter),
            _ => format!("{}{pattern}", self.letter),
        }
    }

    fn routine(&self, name: &str, parameters: &str, call: &str) -> String {
        let declared = |parameter: &str| match parameter.contains(' ') {
            true => parameter.replace("Number", self.number).replace("Real", self.real),
            false => format!("Allocation {parameter}"),
        };
        let parameters: Vec<String> = parameters.split(", ").map(declared).collect();
        let mirror = if self.is_complex() { "HERMITIAN" } else { "SYMMETRIC" };
        let call = call.replace("Mirror", mirror).replace("alpha", "number(alpha)").replace("beta", "number(beta)");
        method(&format!("void {}({})", self.name(name), parameters.join(", ")), &format!("{}.{call}", self.algebra))
    }
}
