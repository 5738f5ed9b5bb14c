//! The fields of each `!DI...` node.

use Form::*;
use lanewise_llvm::{DebugNode, Field};

use super::dwarf::{self, Names};

#[derive(Clone, Copy)]
pub enum Form {
    Node,
    Str,
    List,
    Bool,
    /// With its largest value.
    Unsigned(u64),
    /// With its smallest value.
    Signed(i64),
    /// A signed number, no less than this, or a node.
    Bound(i64),
    /// An unsigned number or a node.
    Size,
    /// A number of any width.
    Wide,
    /// With its largest value.
    Named(&'static Names, u64),
    FlagSet(&'static Names),
}

impl Form {
    fn holds(self, number: u64) -> bool {
        match self {
            Unsigned(most) | Named(_, most) => number <= most,
            Signed(least) | Bound(least) => number as i64 >= least,
            FlagSet(_) => u32::try_from(number).is_ok(),
            Bool | Size | Wide => true,
            Node | Str | List => false,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Spec {
    pub name: &'static str,
    pub form: Form,
    pub required: bool,
    pub non_null: bool,
    /// Printed even when it has its default value.
    pub always: bool,
    /// Being absent differs from being 0.
    pub optional: bool,
    pub default: u64,
    /// The first of the written dialects that has it; `u8::MAX` if only older releases do.
    pub since: u8,
}

const fn field(name: &'static str, form: Form) -> Spec {
    let optional = matches!(form, Bound(_));
    Spec { name, form, required: false, non_null: false, always: false, optional, default: 0, since: 7 }
}

impl Spec {
    const fn required(self) -> Spec {
        Spec { required: true, always: true, ..self }
    }

    const fn non_null(self) -> Spec {
        Spec { non_null: true, ..self.required() }
    }

    const fn always(self) -> Spec {
        Spec { always: true, ..self }
    }

    const fn optional(self) -> Spec {
        Spec { optional: true, ..self }
    }

    const fn default(self, default: u64) -> Spec {
        Spec { default, ..self }
    }

    const fn since(self, since: u8) -> Spec {
        Spec { since, ..self }
    }

    const fn legacy(self) -> Spec {
        self.optional().since(u8::MAX)
    }
}

pub struct Schema {
    pub kind: &'static str,
    /// The record's code in bitcode.
    pub code: u32,
    pub since: u8,
    /// In the order of printing.
    pub fields: &'static [Spec],
    /// The fields of the newest record, after its first word. `-` is a word that is not simply a field.
    pub record: &'static str,
}

impl Schema {
    pub fn spec(&self, name: &str) -> Option<&'static Spec> {
        self.fields.iter().find(|spec| spec.name == name)
    }

    /// Puts the fields in order and drops zeros, so that equal nodes compare equal. A number that is too large for its
    /// field becomes unknown.
    pub fn normalize(&self, node: &mut DebugNode) {
        let kept = |spec: &Spec| {
            let field = node.take(spec.name).filter(|field| match *field {
                Field::Int(number) => spec.form.holds(number) && (spec.optional || number != 0),
                _ => true,
            })?;
            Some((spec.name, field))
        };
        node.fields = self.fields.iter().filter_map(kept).collect();
    }
}

pub fn by_kind(kind: &str) -> Option<&'static Schema> {
    SCHEMAS.iter().find(|schema| schema.kind == kind)
}

pub fn by_code(code: u32) -> Option<&'static Schema> {
    SCHEMAS.iter().find(|schema| schema.code == code)
}

const fn node(name: &'static str) -> Spec {
    field(name, Node)
}

const fn string(name: &'static str) -> Spec {
    field(name, Str)
}

const fn boolean(name: &'static str) -> Spec {
    field(name, Bool)
}

const fn word(name: &'static str) -> Spec {
    field(name, Unsigned(u32::MAX as u64))
}

const fn bound(name: &'static str) -> Spec {
    field(name, Bound(i64::MIN))
}

const TAG: Spec = field("tag", Named(&dwarf::TAGS, 0xffff));
const NAME: Spec = string("name");
const SCOPE: Spec = node("scope");
const FILE: Spec = node("file");
const LINE: Spec = word("line");
const COLUMN: Spec = field("column", Unsigned(0xffff));
const TYPE: Spec = node("type");
const SIZE: Spec = field("size", Size);
const ALIGN: Spec = word("align");
const OFFSET: Spec = field("offset", Size);
const FLAGS: Spec = field("flags", FlagSet(&dwarf::FLAGS));
const ENCODING: Spec = field("encoding", Named(&dwarf::ENCODINGS, 0xff));
const ANNOTATIONS: Spec = node("annotations").since(14);
const EXTRA_INHABITANTS: Spec = word("num_extra_inhabitants").since(22);
const LANGUAGE: Form = Named(&dwarf::LANGUAGES, 0xffff);
const MACRO_KIND: Spec = field("type", Named(&dwarf::MACRO_KINDS, 0xff));

const fn schema(kind: &'static str, code: u32, since: u8, fields: &'static [Spec], record: &'static str) -> Schema {
    Schema { kind, code, since, fields, record }
}

#[rustfmt::skip]
static SCHEMAS: [Schema; 31] = [
    schema("DILocation", 7, 7, &[
        LINE.always(), COLUMN, SCOPE.non_null(), node("inlinedAt"), boolean("isImplicitCode").since(14),
        field("atomGroup", Unsigned(u64::MAX)).since(22), field("atomRank", Unsigned(0xff)).since(22),
    ], ""),
    schema("GenericDINode", 12, 7, &[TAG.required(), string("header"), field("operands", List)], "tag - header"),
    schema("DISubrange", 13, 7, &[
        field("count", Bound(-1)), bound("lowerBound"), bound("upperBound").since(14), bound("stride").since(14),
    ], "count lowerBound upperBound stride"),
    schema("DIEnumerator", 14, 7, &[NAME.required(), field("value", Wide).required(), boolean("isUnsigned")], "- name"),
    schema("DIBasicType", 15, 7, &[
        TAG.default(0x24), NAME, SIZE, ALIGN, word("dataSize").since(22), ENCODING, EXTRA_INHABITANTS, FLAGS.since(14),
    ], "tag name size align encoding flags num_extra_inhabitants dataSize"),
    schema("DIFile", 16, 7, &[
        string("filename").required(), string("directory").required(),
        field("checksumkind", Named(&dwarf::CHECKSUM_KINDS, 3)), string("checksum"), string("source").optional(),
    ], "filename directory checksumkind checksum source"),
    schema("DIDerivedType", 17, 7, &[
        TAG.required(), NAME, SCOPE, FILE, LINE, node("baseType").required(), SIZE, ALIGN, OFFSET, FLAGS,
        node("extraData"), word("dwarfAddressSpace").optional(), ANNOTATIONS,
    ], "tag name file line scope baseType size align offset flags extraData dwarfAddressSpace annotations"),
    schema("DICompositeType", 18, 7, &[
        TAG.required(), NAME, SCOPE, FILE, LINE, node("baseType"), SIZE, ALIGN, OFFSET, EXTRA_INHABITANTS, FLAGS,
        node("elements"), field("runtimeLang", LANGUAGE), node("vtableHolder"), node("templateParams"),
        string("identifier"), node("discriminator"), node("dataLocation").since(14), node("associated").since(14),
        node("allocated").since(14), bound("rank").since(14), ANNOTATIONS, node("specification").since(22),
        field("enumKind", Named(&dwarf::ENUM_KINDS, 1)).optional().since(22), node("bitStride").since(22),
    ], "tag name file line scope baseType size align offset flags elements runtimeLang vtableHolder templateParams \
        identifier discriminator dataLocation associated allocated rank annotations num_extra_inhabitants \
        specification enumKind bitStride"),
    schema("DISubroutineType", 19, 7, &[
        FLAGS, field("cc", Named(&dwarf::CONVENTIONS, 0xff)), node("types").required(),
    ], "flags types cc"),
    schema("DICompileUnit", 20, 7, &[
        field("language", LANGUAGE), field("sourceLanguageName", Named(&dwarf::LANGUAGE_NAMES, 0xffff)).since(22),
        word("sourceLanguageVersion").since(22), FILE.non_null(), string("producer"), boolean("isOptimized").always(),
        string("flags"), word("runtimeVersion").always(), string("splitDebugFilename"),
        field("emissionKind", Named(&dwarf::EMISSION_KINDS, 3)).always(), node("enums"), node("retainedTypes"),
        node("subprograms").legacy(), node("globals"), node("imports"), node("macros"),
        field("dwoId", Unsigned(u64::MAX)), boolean("splitDebugInlining").default(1), boolean("debugInfoForProfiling"),
        boolean("gnuPubnames").legacy(), field("nameTableKind", Named(&dwarf::NAME_TABLE_KINDS, 3)).since(14),
        boolean("rangesBaseAddress").since(14), string("sysroot").since(14), string("sdk").since(14),
    ], "language file producer isOptimized flags runtimeVersion splitDebugFilename emissionKind enums retainedTypes \
        subprograms globals imports dwoId macros splitDebugInlining debugInfoForProfiling nameTableKind \
        rangesBaseAddress sysroot sdk sourceLanguageVersion"),
    schema("DISubprogram", 21, 7, &[
        NAME, string("linkageName"), SCOPE.always(), FILE, LINE, TYPE, boolean("isLocal").legacy(),
        boolean("isDefinition").legacy(), word("scopeLine"), node("containingType"),
        field("virtuality", Named(&dwarf::VIRTUALITIES, 2)).legacy(), word("virtualIndex"),
        field("thisAdjustment", Signed(i32::MIN as i64)), FLAGS, boolean("isOptimized").legacy(),
        field("spFlags", FlagSet(&dwarf::SUBPROGRAM_FLAGS)).always().optional().since(14), node("function").legacy(),
        node("unit"), node("templateParams"), node("declaration"), node("variables").legacy(), node("retainedNodes"),
        node("thrownTypes"), ANNOTATIONS, string("targetFuncName").since(22), boolean("keyInstructions").since(22),
    ], "scope name linkageName file line type scopeLine containingType spFlags virtualIndex flags unit templateParams \
        declaration retainedNodes thisAdjustment thrownTypes annotations targetFuncName keyInstructions"),
    schema("DILexicalBlock", 22, 7, &[SCOPE.non_null(), FILE, LINE, COLUMN], "scope file line column"),
    schema("DILexicalBlockFile", 23, 7, &[
        SCOPE.non_null(), FILE, word("discriminator").required(),
    ], "scope file discriminator"),
    schema("DINamespace", 24, 7, &[
        NAME, SCOPE.required(), FILE.legacy(), LINE.legacy(), boolean("exportSymbols"),
    ], "scope name"),
    schema("DITemplateTypeParameter", 25, 7, &[
        NAME, TYPE.required(), boolean("defaulted").since(14),
    ], "name type defaulted"),
    schema("DITemplateValueParameter", 26, 7, &[
        TAG.default(0x30), NAME, TYPE, boolean("defaulted").since(14), node("value").required(),
    ], "tag name type defaulted value"),
    schema("DIGlobalVariable", 27, 7, &[
        NAME, string("linkageName"), SCOPE.always(), FILE, LINE, TYPE, boolean("isLocal").always(),
        boolean("isDefinition").default(1).always(), node("variable").legacy(), node("expr").legacy(),
        node("declaration"), node("templateParams").since(14), ALIGN, ANNOTATIONS,
    ], "scope name linkageName file line type isLocal isDefinition declaration templateParams align annotations"),
    schema("DILocalVariable", 28, 7, &[
        TAG.legacy(), NAME, field("arg", Unsigned(0xffff)), SCOPE.non_null(), FILE, LINE, TYPE, FLAGS, ALIGN,
        ANNOTATIONS,
    ], "scope name file line type arg flags align annotations"),
    schema("DIObjCProperty", 30, 7, &[
        NAME, FILE, LINE, string("setter"), string("getter"), word("attributes"), TYPE,
    ], "name file line setter getter attributes type"),
    schema("DIImportedEntity", 31, 7, &[
        TAG.required(), NAME, SCOPE.required(), node("entity"), FILE, LINE, node("elements").since(14),
    ], "tag scope entity line name file elements"),
    schema("DIModule", 32, 7, &[
        SCOPE.required(), NAME.required(), string("configMacros"), string("includePath"), string("isysroot").legacy(),
        string("sysroot").legacy(), string("apinotes").since(14), FILE.since(14), LINE.since(14),
        boolean("isDecl").since(14),
    ], "file scope name configMacros includePath apinotes line isDecl"),
    schema("DIMacro", 33, 7, &[MACRO_KIND.required(), LINE, NAME.required(), string("value")], "type line name value"),
    schema("DIMacroFile", 34, 7, &[MACRO_KIND.default(3), LINE, FILE.required(), node("nodes")], "type line file nodes"),
    schema("DIGlobalVariableExpression", 37, 7, &[node("var").required(), node("expr")], "var expr"),
    schema("DILabel", 40, 7, &[
        SCOPE.non_null(), NAME.required(), FILE.required(), LINE.required(), COLUMN.since(22),
        boolean("isArtificial").since(22), word("coroSuspendIdx").optional().since(22),
    ], "scope name file line column coroSuspendIdx"),
    schema("DIStringType", 41, 14, &[
        TAG.default(0x12), NAME, node("stringLength"), node("stringLengthExpression"),
        node("stringLocationExpression"), SIZE, ALIGN, ENCODING,
    ], "tag name stringLength stringLengthExpression stringLocationExpression size align encoding"),
    schema("DICommonBlock", 44, 14, &[
        SCOPE.required(), node("declaration").always(), NAME, FILE, LINE,
    ], "scope declaration name file line"),
    schema("DIGenericSubrange", 45, 14, &[
        bound("count"), bound("lowerBound"), bound("upperBound"), bound("stride"),
    ], "count lowerBound upperBound stride"),
    schema("DIAssignID", 47, 22, &[], ""),
    schema("DISubrangeType", 48, 22, &[
        NAME, SCOPE, FILE, LINE, SIZE, ALIGN, FLAGS, node("baseType"), bound("lowerBound"), bound("upperBound"),
        bound("stride"), bound("bias"),
    ], "name file line scope size align flags baseType lowerBound upperBound stride bias"),
    schema("DIFixedPointType", 49, 22, &[
        TAG.default(0x24), NAME, SIZE, ALIGN, ENCODING, FLAGS, field("kind", Named(&dwarf::FIXED_POINT_KINDS, 2)).always(),
        field("factor", Signed(i32::MIN as i64)), field("numerator", Wide), field("denominator", Wide),
    ], "tag name size align encoding flags kind factor"),
];

/// How many operands follow a DWARF operation in a `!DIExpression`.
pub fn operand_count(operation: u64) -> usize {
    match operation {
        0x1000 | 0x1001 | 0x1006 | 0x1007 | 0x92 | 0x9d => 2,
        0x10 | 0x11 | 0x23 | 0x70..=0x90 | 0x94 | 0x1002 | 0x1003 | 0x1005 => 1,
        _ => 0,
    }
}
