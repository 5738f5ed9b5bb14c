//! The attributes that have a keyword, and the encodings of those that hold a set.

use std::sync::LazyLock;

use Shape::*;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Flag,
    Int,
    Type,
    Range,
    Ranges,
}

pub const FUNCTION: u8 = 1;
pub const PARAMETER: u8 = 2;
pub const RESULT: u8 = 4;

pub struct Row {
    pub name: &'static str,
    pub shape: Shape,
    /// Where it may stand.
    pub places: u8,
    /// Its place in LLVM's order of printing.
    pub rank: u8,
}

const fn row(name: &'static str, shape: Shape, places: u8, rank: u8) -> Row {
    Row { name, shape, places, rank }
}

/// In the order of their numbers in bitcode, from 1, which is also the order of their arrival.
static ROWS: [Row; 105] = [
    row("align", Int, PARAMETER | RESULT, 92),
    row("alwaysinline", Flag, FUNCTION, 2),
    row("byval", Type, PARAMETER, 87),
    row("inlinehint", Flag, FUNCTION, 19),
    row("inreg", Flag, PARAMETER | RESULT, 16),
    row("minsize", Flag, FUNCTION, 21),
    row("naked", Flag, FUNCTION, 23),
    row("nest", Flag, PARAMETER, 24),
    row("noalias", Flag, PARAMETER | RESULT, 25),
    row("nobuiltin", Flag, FUNCTION, 26),
    row("nocapture", Flag, PARAMETER, 28),
    row("noduplicate", Flag, FUNCTION, 32),
    row("noimplicitfloat", Flag, FUNCTION, 35),
    row("noinline", Flag, FUNCTION, 36),
    row("nonlazybind", Flag, FUNCTION, 47),
    row("noredzone", Flag, FUNCTION, 40),
    row("noreturn", Flag, FUNCTION, 41),
    row("nounwind", Flag, FUNCTION, 46),
    row("optsize", Flag, FUNCTION, 52),
    row("readnone", Flag, FUNCTION | PARAMETER, 55),
    row("readonly", Flag, FUNCTION | PARAMETER, 56),
    row("returned", Flag, PARAMETER, 57),
    row("returns_twice", Flag, FUNCTION, 58),
    row("signext", Flag, PARAMETER | RESULT, 59),
    row("alignstack", Int, FUNCTION | PARAMETER | RESULT, 100),
    row("ssp", Flag, FUNCTION, 75),
    row("sspreq", Flag, FUNCTION, 76),
    row("sspstrong", Flag, FUNCTION, 77),
    row("sret", Type, PARAMETER, 91),
    row("sanitize_address", Flag, FUNCTION, 61),
    row("sanitize_thread", Flag, FUNCTION, 69),
    row("sanitize_memory", Flag, FUNCTION, 65),
    row("uwtable", Int, FUNCTION, 101),
    row("zeroext", Flag, PARAMETER | RESULT, 85),
    row("builtin", Flag, FUNCTION, 4),
    row("cold", Flag, FUNCTION, 5),
    row("optnone", Flag, FUNCTION, 53),
    row("inalloca", Type, PARAMETER, 89),
    row("nonnull", Flag, PARAMETER | RESULT, 48),
    row("jumptable", Flag, FUNCTION, 20),
    row("dereferenceable", Int, PARAMETER | RESULT, 96),
    row("dereferenceable_or_null", Int, PARAMETER | RESULT, 97),
    row("convergent", Flag, FUNCTION, 6),
    row("safestack", Flag, FUNCTION, 60),
    row("argmemonly", Flag, FUNCTION, 3),
    row("swiftself", Flag, PARAMETER, 81),
    row("swifterror", Flag, PARAMETER, 80),
    row("norecurse", Flag, FUNCTION, 39),
    row("inaccessiblememonly", Flag, FUNCTION, 17),
    row("inaccessiblemem_or_argmemonly", Flag, FUNCTION, 18),
    row("allocsize", Int, FUNCTION, 94),
    row("writeonly", Flag, FUNCTION | PARAMETER, 84),
    row("speculatable", Flag, FUNCTION, 73),
    row("strictfp", Flag, FUNCTION, 78),
    row("sanitize_hwaddress", Flag, FUNCTION, 63),
    row("nocf_check", Flag, FUNCTION, 29),
    row("optforfuzzing", Flag, FUNCTION, 50),
    row("shadowcallstack", Flag, FUNCTION, 71),
    row("speculative_load_hardening", Flag, FUNCTION, 74),
    row("immarg", Flag, PARAMETER, 15),
    row("willreturn", Flag, FUNCTION, 82),
    row("nofree", Flag, FUNCTION | PARAMETER, 34),
    row("nosync", Flag, FUNCTION, 44),
    row("sanitize_memtag", Flag, FUNCTION, 64),
    row("preallocated", Type, FUNCTION | PARAMETER, 90),
    row("nomerge", Flag, FUNCTION, 37),
    row("null_pointer_is_valid", Flag, FUNCTION, 49),
    row("noundef", Flag, PARAMETER | RESULT, 45),
    row("byref", Type, PARAMETER, 86),
    row("mustprogress", Flag, FUNCTION, 22),
    row("nocallback", Flag, FUNCTION, 27),
    row("hot", Flag, FUNCTION, 13),
    row("noprofile", Flag, FUNCTION, 38),
    row("vscale_range", Int, FUNCTION, 102),
    row("swiftasync", Flag, PARAMETER, 79),
    row("nosanitize_coverage", Flag, FUNCTION, 43),
    row("elementtype", Type, PARAMETER, 88),
    row("disable_sanitizer_instrumentation", Flag, FUNCTION, 11),
    row("nosanitize_bounds", Flag, FUNCTION, 42),
    row("allocalign", Flag, PARAMETER, 0),
    row("allocptr", Flag, PARAMETER, 1),
    row("allockind", Int, FUNCTION, 93),
    row("presplitcoroutine", Flag, FUNCTION, 54),
    row("fn_ret_thunk_extern", Flag, FUNCTION, 12),
    row("skipprofile", Flag, FUNCTION, 72),
    row("memory", Int, FUNCTION, 98),
    row("nofpclass", Int, PARAMETER | RESULT, 99),
    row("optdebug", Flag, FUNCTION, 51),
    row("writable", Flag, PARAMETER, 83),
    row("coro_only_destroy_when_complete", Flag, FUNCTION, 7),
    row("dead_on_unwind", Flag, PARAMETER, 10),
    row("range", Range, PARAMETER | RESULT, 103),
    row("sanitize_numerical_stability", Flag, FUNCTION, 66),
    row("initializes", Ranges, PARAMETER, 104),
    row("hybrid_patchable", Flag, FUNCTION, 14),
    row("sanitize_realtime", Flag, FUNCTION, 67),
    row("sanitize_realtime_blocking", Flag, FUNCTION, 68),
    row("coro_elide_safe", Flag, FUNCTION, 8),
    row("noext", Flag, PARAMETER | RESULT, 33),
    row("nodivergencesource", Flag, FUNCTION, 31),
    row("sanitize_type", Flag, FUNCTION, 70),
    row("captures", Int, PARAMETER, 95),
    row("dead_on_return", Flag, PARAMETER, 9),
    row("sanitize_alloc_token", Flag, FUNCTION, 62),
    row("nocreateundeforpoison", Flag, FUNCTION, 30),
];

/// The attribute's number in bitcode, and its row.
pub fn by_name(name: &str) -> Option<(u64, &'static Row)> {
    static INDEX: LazyLock<FxHashMap<&str, (u64, &Row)>> =
        LazyLock::new(|| (1..).zip(&ROWS).map(|(code, row)| (row.name, (code, row))).collect());
    INDEX.get(name).copied()
}

pub fn by_code(code: u64) -> Option<&'static Row> {
    ROWS.get(usize::try_from(code.checked_sub(1)?).ok()?)
}

/// `memory(...)` has two bits for each of these. The empty name stands for all other memory.
pub const MEMORY_LOCATIONS: [&str; 6] = ["argmem", "inaccessiblemem", "errnomem", "", "target_mem0", "target_mem1"];
pub const MEMORY_ACCESSES: [&str; 4] = ["none", "read", "write", "readwrite"];
/// Multiplying an access by this gives it to every location.
pub const EVERY_LOCATION: u64 = 0x555;

/// `captures(...)` has four bits for the result, and above them four for all other ways out.
pub const CAPTURES: [(&str, u64); 5] =
    [("address", 3), ("address_is_null", 1), ("provenance", 12), ("read_provenance", 4), ("none", 0)];

pub const FLOAT_CLASSES: [(&str, u64); 16] = [
    ("all", 0x3ff),
    ("nan", 3),
    ("snan", 1),
    ("qnan", 2),
    ("inf", 0x204),
    ("ninf", 4),
    ("pinf", 0x200),
    ("zero", 0x60),
    ("nzero", 0x20),
    ("pzero", 0x40),
    ("sub", 0x90),
    ("nsub", 0x10),
    ("psub", 0x80),
    ("norm", 0x108),
    ("nnorm", 8),
    ("pnorm", 0x100),
];

pub const ALLOCATION_KINDS: [(&str, u64); 6] =
    [("alloc", 1), ("realloc", 2), ("free", 4), ("uninitialized", 8), ("zeroed", 16), ("aligned", 32)];

/// Whether text can spell this value of an attribute that holds a set.
pub fn is_spelled(name: &str, bits: u64) -> bool {
    match name {
        // Each second bit includes the one below it.
        "captures" => bits < 0x100 && (bits & 0xaa) >> 1 & !bits == 0,
        "nofpclass" => (1..0x400).contains(&bits),
        "allockind" => (1..0x40).contains(&bits),
        "uwtable" => (1..=2).contains(&bits),
        _ => true,
    }
}
