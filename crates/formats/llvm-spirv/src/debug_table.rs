//! How debug nodes correspond to the instructions of `OpenCL.DebugInfo.100` and `NonSemantic.Shader.DebugInfo`.

use crate::DebugFormat;
use crate::enumerants::{DebugOp, SourceLanguage};

/// `DW_TAG` numbers.
pub mod tag {
    pub const ARRAY: u64 = 0x01;
    pub const CLASS: u64 = 0x02;
    pub const ENUMERATION: u64 = 0x04;
    pub const IMPORTED_DECLARATION: u64 = 0x08;
    pub const MEMBER: u64 = 0x0d;
    pub const POINTER: u64 = 0x0f;
    pub const REFERENCE: u64 = 0x10;
    pub const STRUCTURE: u64 = 0x13;
    pub const TYPEDEF: u64 = 0x16;
    pub const UNION: u64 = 0x17;
    pub const INHERITANCE: u64 = 0x1c;
    pub const POINTER_TO_MEMBER: u64 = 0x1f;
    pub const BASE: u64 = 0x24;
    pub const CONST: u64 = 0x26;
    pub const TEMPLATE_VALUE: u64 = 0x30;
    pub const VARIABLE: u64 = 0x34;
    pub const VOLATILE: u64 = 0x35;
    pub const RESTRICT: u64 = 0x37;
    pub const IMPORTED_MODULE: u64 = 0x3a;
    pub const UNSPECIFIED: u64 = 0x3b;
    pub const RVALUE_REFERENCE: u64 = 0x42;
    pub const ATOMIC: u64 = 0x47;
    pub const TEMPLATE_TEMPLATE: u64 = 0x4106;
    pub const PARAMETER_PACK: u64 = 0x4107;
}

pub struct Row {
    pub instruction: DebugOp,
    pub kind: &'static str,
    /// The DWARF tags that it covers, if the kind has others. Their order is that of a `#tag` operand.
    pub tags: &'static [u64],
    /// The operands. Each is a sign and a field: `"` a string, `@` a node, `#` a number (an id in the non-semantic
    /// formats), `=` an integer constant, `*` a list to the end. A word without a sign has code of its own.
    /// `?` in front marks one that may be left off the end, `-` one of the OpenCL format only, `+` one of the others,
    /// `2` one of version 200.
    operands: &'static str,
}

const fn row(instruction: DebugOp, kind: &'static str, tags: &'static [u64], operands: &'static str) -> Row {
    Row { instruction, kind, tags, operands }
}

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    row(DebugOp::DebugCompilationUnit, "DICompileUnit", &[],
        "version dwarf @file language 2\"producer"),
    row(DebugOp::DebugTypeBasic, "DIBasicType", &[],
        "\"name =size encoding +flags"),
    row(DebugOp::DebugTypePointer, "DIDerivedType", &[tag::POINTER, tag::REFERENCE, tag::RVALUE_REFERENCE],
        "@baseType space flags"),
    row(DebugOp::DebugTypeQualifier, "DIDerivedType", &[tag::CONST, tag::VOLATILE, tag::RESTRICT, tag::ATOMIC],
        "@baseType #tag"),
    row(DebugOp::DebugTypedef, "DIDerivedType", &[tag::TYPEDEF],
        "\"name @baseType @file #line #column @scope"),
    row(DebugOp::DebugTypeMember, "DIDerivedType", &[tag::MEMBER, tag::VARIABLE],
        "\"name @baseType @file #line #column -@scope =offset =size flags ?=extraData"),
    row(DebugOp::DebugTypeInheritance, "DIDerivedType", &[tag::INHERITANCE],
        "-@scope @baseType =offset =size flags"),
    row(DebugOp::DebugTypePtrToMember, "DIDerivedType", &[tag::POINTER_TO_MEMBER],
        "@baseType @extraData"),
    row(DebugOp::DebugTypeArray, "DICompositeType", &[tag::ARRAY],
        "@baseType bounds"),
    row(DebugOp::DebugTypeVector, "DICompositeType", &[tag::ARRAY],
        "@baseType lanes"),
    row(DebugOp::DebugTypeEnum, "DICompositeType", &[tag::ENUMERATION],
        "\"name @baseType @file #line #column @scope =size flags enumerators"),
    row(DebugOp::DebugTypeComposite, "DICompositeType", &[tag::CLASS, tag::STRUCTURE, tag::UNION],
        "\"name #tag @file #line #column @scope \"identifier =size flags *elements"),
    row(DebugOp::DebugTypeFunction, "DISubroutineType", &[],
        "flags *types"),
    row(DebugOp::DebugTypeTemplateParameter, "DITemplateTypeParameter", &[],
        "\"name @type =value @file #line #column"),
    row(DebugOp::DebugTypeTemplateParameter, "DITemplateValueParameter", &[tag::TEMPLATE_VALUE],
        "\"name @type =value @file #line #column"),
    row(DebugOp::DebugTypeTemplateTemplateParameter, "DITemplateValueParameter", &[tag::TEMPLATE_TEMPLATE],
        "\"name \"value @file #line #column"),
    row(DebugOp::DebugTypeTemplateParameterPack, "DITemplateValueParameter", &[tag::PARAMETER_PACK],
        "\"name @file #line #column *value"),
    row(DebugOp::DebugGlobalVariable, "DIGlobalVariable", &[],
        "\"name @type @file #line #column @scope \"linkageName owner flags ?@declaration"),
    row(DebugOp::DebugFunctionDeclaration, "DISubprogram", &[],
        "\"name @type @file #line #column @scope \"linkageName flags"),
    row(DebugOp::DebugFunction, "DISubprogram", &[],
        "\"name @type @file #line #column @scope \"linkageName flags #scopeLine -owner ?@declaration"),
    row(DebugOp::DebugLexicalBlock, "DILexicalBlock", &[],
        "@file #line #column @scope"),
    row(DebugOp::DebugLexicalBlock, "DINamespace", &[],
        "@file #line #column @scope \"name 2=exportSymbols"),
    row(DebugOp::DebugLexicalBlockDiscriminator, "DILexicalBlockFile", &[],
        "@file #discriminator @scope"),
    row(DebugOp::DebugLocalVariable, "DILocalVariable", &[],
        "\"name @type @file #line #column @scope flags ?#arg"),
    row(DebugOp::DebugImportedEntity, "DIImportedEntity", &[tag::IMPORTED_MODULE, tag::IMPORTED_DECLARATION],
        "\"name #tag @file @entity #line #column @scope"),
];

impl Row {
    /// Each operand's sign, or 0, and its field, with whether it is optional.
    pub fn operands(&self, format: DebugFormat) -> impl Iterator<Item = (u8, &'static str, bool)> + use<> {
        self.operands.split(' ').filter_map(move |word| {
            let (mark, rest) = word.split_at(usize::from(word.starts_with(['?', '-', '+', '2'])));
            let is_there = match mark {
                "-" => !format.is_non_semantic(),
                "+" => format.is_non_semantic(),
                _ => mark != "2" || format == DebugFormat::Shader200,
            };
            let (sign, field) = rest.split_at(usize::from(!rest.starts_with(char::is_alphabetic)));
            is_there.then(|| (sign.bytes().next().unwrap_or(0), field, mark == "?"))
        })
    }
}

pub const SETS: [(DebugFormat, &str); 4] = [
    (DebugFormat::Legacy, "SPIRV.debug"),
    (DebugFormat::OpenCl100, "OpenCL.DebugInfo.100"),
    (DebugFormat::Shader100, "NonSemantic.Shader.DebugInfo.100"),
    (DebugFormat::Shader200, "NonSemantic.Shader.DebugInfo.200"),
];

impl DebugFormat {
    pub(crate) fn is_non_semantic(self) -> bool {
        matches!(self, DebugFormat::Shader100 | DebugFormat::Shader200)
    }
}

/// `DIFlag` bits and SPIR-V's. The two lowest, for private and protected, change places.
#[rustfmt::skip]
pub const FLAGS: [(u64, u64); 14] = [
    (1, 2), (2, 1), (1 << 2, 1 << 4), (1 << 6, 1 << 5), (1 << 7, 1 << 6), (1 << 8, 1 << 7), (1 << 10, 1 << 8),
    (1 << 12, 1 << 9), (1 << 13, 1 << 11), (1 << 14, 1 << 12), (1 << 24, 1 << 14), (1 << 22, 1 << 15),
    (1 << 23, 1 << 16), (1 << 19, 1 << 18),
];
// Of `DIFlag`.
pub const VECTOR_FLAG: u64 = 1 << 11;
pub const BIT_FIELD_FLAG: u64 = 1 << 19;
// Of SPIR-V's flags, for a pointer type.
pub const LVALUE_REFERENCE: u64 = 1 << 11;
pub const RVALUE_REFERENCE: u64 = 1 << 12;
// These are the same bits in `spFlags`, but for the last.
pub const LOCAL: u64 = 4;
pub const DEFINITION: u64 = 8;
pub const OPTIMIZED: (u64, u64) = (16, 1 << 13);

/// `DW_ATE` numbers, by SPIR-V's.
pub const ENCODINGS: [u64; 9] = [0, 1, 2, 4, 5, 6, 7, 8, 3];
/// `DW_ATE_unsigned` and `DW_ATE_unsigned_char`.
pub const UNSIGNED_ENCODINGS: [u64; 2] = [7, 8];
/// `DW_LANG_OpenCL`, which stands for a language that is not known.
pub const DEFAULT_LANGUAGE: u64 = 0x15;
/// Runs of operations: SPIR-V's first number, the first `DW_OP`, their length, and the count of operands of each.
#[rustfmt::skip]
const OPERATIONS: [(u64, u64, u64, usize); 27] = [
    (0, 0x06, 1, 0), (1, 0x22, 1, 0), (2, 0x1c, 1, 0), (3, 0x23, 1, 1), (4, 0x9d, 1, 2), (5, 0x16, 1, 0), (6, 0x18, 1, 0),
    (7, 0x9f, 1, 0), (8, 0x10, 1, 1), (9, 0x1000, 2, 2), (20, 0x11, 1, 1), (21, 0x12, 3, 0), (25, 0x17, 1, 0),
    (26, 0x19, 3, 0), (29, 0x1d, 5, 0), (34, 0x24, 4, 0), (39, 0x29, 6, 0), (46, 0x30, 64, 0), (110, 0x70, 33, 1),
    (144, 0x92, 1, 2), (145, 0x93, 3, 1), (148, 0x96, 2, 0), (153, 0x9b, 2, 0), (164, 0xa9, 1, 1), (165, ARGUMENT, 1, 1),
    (166, 0x1004, 1, 0), (167, 0x1002, 1, 1),
];

/// The operations that `OpenCL.DebugInfo.100` lists have numbers below this.
pub const LISTED_OPERATIONS: u64 = 10;

/// `DW_OP_LLVM_arg`, which picks a value from a list.
pub const ARGUMENT: u64 = 0x1005;

/// `DW_OP_deref`
pub const DEREFERENCE: u64 = 0x06;

/// `DW_OP_consts`, whose operand has a sign.
pub const SIGNED_CONSTANT: u64 = 0x11;

/// SPIR-V's number for a `DW_OP`, and its count of operands.
pub fn spirv_operation(code: u64) -> Option<(u64, usize)> {
    let &(number, first, _, count) =
        OPERATIONS.iter().find(|&&(_, first, length, _)| (first..first + length).contains(&code))?;
    Some((number + code - first, count))
}

pub fn dwarf_operation(number: u64) -> Option<u64> {
    let &(first, code, ..) =
        OPERATIONS.iter().find(|&&(first, _, length, _)| (first..first + length).contains(&number))?;
    Some(code + number - first)
}
/// `DW_LANG` numbers and source languages. The first row for a source language is the one that it reads back as.
pub const LANGUAGES: [(u64, u32); 7] = [
    (0x15, SourceLanguage::OpenCL_C as u32),
    (0x21, SourceLanguage::CPP_for_OpenCL as u32),
    (0x21, SourceLanguage::OpenCL_CPP as u32),
    (0x04, SourceLanguage::CPP_for_OpenCL as u32),
    (0x19, SourceLanguage::CPP_for_OpenCL as u32),
    (0x1a, SourceLanguage::CPP_for_OpenCL as u32),
    (0x15, SourceLanguage::Unknown as u32),
];
/// The further languages of version 200.
#[rustfmt::skip]
pub const MORE_LANGUAGES: [(u64, u32); 16] = [
    (0x14, 101), (0x1f, 102), (0x1c, 103), (0x13, 104), (0x07, 201), (0x08, 202), (0x0e, 203), (0x22, 204), (0x23, 205),
    (0x02, 301), (0x0c, 302), (0x1d, 303), (0x04, 401), (0x19, 402), (0x1a, 403), (0x21, 404),
];
pub const CHECKSUMS: [&str; 3] = ["//__CSK_MD5:", "//__CSK_SHA1:", "//__CSK_SHA256:"];
pub const PRODUCER: &str = "Debug info producer: ";
