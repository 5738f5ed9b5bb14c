//! Tokens, and the table that gives each spelling a number.

use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use crate::sources::Position;
use crate::{Dialect, Language, handle};

handle!(
    /// The spelling of a name or of a literal.
    Symbol
);

impl Symbol {
    pub const EMPTY: Symbol = Symbol(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Alignas,
    Alignof,
    Asm,
    Attribute,
    Auto,
    AutoType,
    Bool,
    Break,
    Case,
    Char,
    Const,
    Constant,
    Continue,
    Default,
    Do,
    Double,
    Else,
    Enum,
    Extension,
    Extern,
    False,
    Float,
    For,
    FunctionName,
    Generic,
    GenericSelection,
    Global,
    Goto,
    Half,
    If,
    Inline,
    Int,
    Int128,
    Kernel,
    Local,
    LocalLabel,
    Long,
    Noreturn,
    Private,
    ReadOnly,
    ReadWrite,
    Restrict,
    Return,
    Short,
    Signed,
    Sizeof,
    Static,
    StaticAssert,
    Struct,
    Switch,
    True,
    Typedef,
    Typeof,
    TypeofUnqualified,
    Union,
    Unsigned,
    /// A part of C or of OpenCL C that is refused by its name.
    Unsupported,
    VecStep,
    Void,
    Volatile,
    While,
    WriteOnly,
}

fn keyword_of_c(text: &[u8]) -> Option<Keyword> {
    use Keyword::*;
    Some(match text {
        b"_Alignas" => Alignas,
        b"_Alignof" | b"__alignof" | b"__alignof__" => Alignof,
        b"__asm" | b"__asm__" => Asm,
        b"__attribute" | b"__attribute__" => Attribute,
        b"auto" | b"register" => Auto,
        b"__auto_type" => AutoType,
        b"_Bool" => Bool,
        b"break" => Break,
        b"case" => Case,
        b"char" => Char,
        b"const" | b"__const" | b"__const__" => Const,
        b"continue" => Continue,
        b"default" => Default,
        b"do" => Do,
        b"double" => Double,
        b"else" => Else,
        b"enum" => Enum,
        b"__extension__" => Extension,
        b"extern" => Extern,
        b"float" => Float,
        b"for" => For,
        b"__func__" | b"__FUNCTION__" | b"__PRETTY_FUNCTION__" => FunctionName,
        b"_Generic" => GenericSelection,
        b"goto" => Goto,
        b"__fp16" | b"_Float16" => Half,
        b"if" => If,
        b"inline" | b"__inline" | b"__inline__" => Inline,
        b"int" => Int,
        b"__int128" => Int128,
        b"__label__" => LocalLabel,
        b"long" => Long,
        b"_Noreturn" => Noreturn,
        b"restrict" | b"__restrict" | b"__restrict__" => Restrict,
        b"return" => Return,
        b"short" => Short,
        b"signed" | b"__signed" | b"__signed__" => Signed,
        b"sizeof" => Sizeof,
        b"static" => Static,
        b"_Static_assert" => StaticAssert,
        b"struct" => Struct,
        b"switch" => Switch,
        b"typedef" => Typedef,
        b"__typeof" | b"__typeof__" => Typeof,
        b"__typeof_unqual" | b"__typeof_unqual__" => TypeofUnqualified,
        b"union" => Union,
        b"unsigned" => Unsigned,
        b"_Atomic" | b"_BitInt" | b"_Complex" | b"__complex__" | b"_Imaginary" | b"_Thread_local" | b"__thread" => {
            Unsupported
        }
        b"void" => Void,
        b"volatile" | b"__volatile" | b"__volatile__" => Volatile,
        b"while" => While,
        _ => return None,
    })
}

fn keyword_of_opencl(text: &[u8], version: u32) -> Option<Keyword> {
    use Keyword::*;
    Some(match text {
        b"constant" | b"__constant" => Constant,
        b"false" => False,
        b"__generic" => Generic,
        b"generic" if version >= 200 => Generic,
        b"global" | b"__global" => Global,
        b"kernel" | b"__kernel" => Kernel,
        b"local" | b"__local" => Local,
        b"pipe" if version >= 200 => Unsupported,
        b"private" | b"__private" => Private,
        b"read_only" | b"__read_only" => ReadOnly,
        b"read_write" | b"__read_write" => ReadWrite,
        b"true" => True,
        b"vec_step" => VecStep,
        b"write_only" | b"__write_only" => WriteOnly,
        _ => return None,
    })
}

struct Spelling {
    text: Rc<[u8]>,
    keyword: Option<Keyword>,
}

pub struct Names {
    spellings: PrimaryMap<Symbol, Spelling>,
    by_text: FxHashMap<Rc<[u8]>, Symbol>,
    dialect: Dialect,
    level: u32,
}

impl Names {
    pub fn new(language: &Language) -> Names {
        let mut names = Names {
            spellings: PrimaryMap::with_capacity(256),
            by_text: FxHashMap::with_capacity_and_hasher(256, Default::default()),
            dialect: language.dialect,
            level: language.level,
        };
        names.intern(b"");
        names
    }

    pub fn intern(&mut self, text: &[u8]) -> Symbol {
        if let Some(&known) = self.by_text.get(text) {
            return known;
        }
        let keyword = match self.dialect {
            Dialect::OpenCl => keyword_of_c(text).or_else(|| keyword_of_opencl(text, self.level)),
            Dialect::RenderScript => keyword_of_c(text),
        };
        let text: Rc<[u8]> = text.into();
        let symbol = self.spellings.push(Spelling { text: text.clone(), keyword });
        self.by_text.insert(text, symbol);
        symbol
    }

    pub fn bytes(&self, symbol: Symbol) -> &[u8] {
        &self.spellings[symbol].text
    }

    /// Names are always UTF-8. Of a literal that is not, this is the beginning.
    pub fn text(&self, symbol: Symbol) -> &str {
        self.bytes(symbol).utf8_chunks().next().map_or("", |chunk| chunk.valid())
    }

    pub fn keyword(&self, symbol: Symbol) -> Option<Keyword> {
        self.spellings[symbol].keyword
    }

    pub fn all(&self) -> impl Iterator<Item = Symbol> + use<> {
        self.spellings.keys()
    }
}

macro_rules! token_kinds {
    ({ $($others:tt)* } $($name:ident $spelling:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum TokenKind { $($others)* $($name,)* }

        impl TokenKind {
            /// Of a punctuator.
            pub fn spelling(self) -> Option<&'static str> {
                match self { $(TokenKind::$name => Some($spelling),)* _ => None }
            }
        }
    };
}

token_kinds!(
    {
        Identifier,
        /// Only the parser tells these from identifiers.
        Keyword(Keyword),
        Number,
        Character,
        String,
        /// What begins no token of C, or a quote that is not closed.
        Stray,
        /// Its `text` is an index into the preprocessor's list of pragmas.
        Pragma,
        End,
        /// In a macro's body. Its `text` is the parameter's index.
        Parameter,
        /// `#` and a parameter.
        Stringized,
        /// `__VA_OPT__(`. Its `text` is the index of its end in the body.
        OptionalStart,
        OptionalEnd,
        /// After the last token of an expansion. Its `text` is the macro's name.
        EndOfMacro,
    }
    LeftParen "(" RightParen ")" LeftBracket "[" RightBracket "]" LeftBrace "{" RightBrace "}"
    Dot "." Arrow "->" Ellipsis "..." Comma "," Semicolon ";" Colon ":" Question "?" Hash "#" HashHash "##"
    Plus "+" Minus "-" Star "*" Slash "/" Percent "%" Ampersand "&" Bar "|" Caret "^" Tilde "~" Bang "!"
    ShiftLeft "<<" ShiftRight ">>" Increment "++" Decrement "--" AndAnd "&&" OrOr "||"
    Less "<" Greater ">" LessEqual "<=" GreaterEqual ">=" Equal "==" NotEqual "!="
    Assign "=" PlusAssign "+=" MinusAssign "-=" StarAssign "*=" SlashAssign "/=" PercentAssign "%="
    AmpersandAssign "&=" BarAssign "|=" CaretAssign "^=" ShiftLeftAssign "<<=" ShiftRightAssign ">>="
);

impl TokenKind {
    /// Of a binary operator: the higher binds the tighter.
    pub fn precedence(self) -> Option<u8> {
        use TokenKind::*;
        Some(match self {
            OrOr => 1,
            AndAnd => 2,
            Bar => 3,
            Caret => 4,
            Ampersand => 5,
            Equal | NotEqual => 6,
            Less | Greater | LessEqual | GreaterEqual => 7,
            ShiftLeft | ShiftRight => 8,
            Plus | Minus => 9,
            Star | Slash | Percent => 10,
            _ => return None,
        })
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Marks: u8 {
        const STARTS_LINE = 1;
        const AFTER_SPACE = 2;
        /// It named a macro within that macro's own expansion, and so is never expanded.
        const FINAL = 4;
        /// In a macro's body, `##` follows.
        const PASTES = 8;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub marks: Marks,
    pub text: Symbol,
    pub at: Position,
}

const _: () = assert!(size_of::<Token>() == 16);

impl Token {
    pub fn new(kind: TokenKind, text: Symbol, at: Position) -> Token {
        Token { kind, marks: Marks::empty(), text, at }
    }

    pub fn spelling<'a>(&self, names: &'a Names) -> &'a [u8] {
        match self.kind {
            TokenKind::Pragma | TokenKind::End => b"",
            kind => kind.spelling().map_or_else(|| names.bytes(self.text), str::as_bytes),
        }
    }
}

/// The tokens as they were written, with one space wherever there was any.
pub fn spell(tokens: &[Token], names: &Names) -> Vec<u8> {
    let mut text = Vec::new();
    for token in tokens {
        if token.marks.contains(Marks::AFTER_SPACE) && !text.is_empty() {
            text.push(b' ');
        }
        text.extend(token.spelling(names));
    }
    text
}
