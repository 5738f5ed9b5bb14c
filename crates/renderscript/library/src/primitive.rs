//! The few operations that RenderScript's library is written in. They are `kir` intrinsics, to which the code that
//! makes a script's entries gives a meaning. Handles and offsets are `i32`s.

use lanewise_kir::{AtomicOp, Builder, Effects, Flags, Function, InstData, Op, Ordering, Scope, Type, Value};
use lanewise_library::{Num, Site};
use lanewise_renderscript::abi::{self, Field, Record, Request};

/// The handles of the call block and the log, which no script can name.
pub const CALL_HANDLE: i32 = -1;
pub const LOG_HANDLE: i32 = -2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    /// (handle, the constant index of a [`Field`])
    Field,
    /// (handle, offset) to a pointer whose accesses need a check.
    Pointer,
    /// (handle, offset) to a pointer whose accesses are known to be inside the object.
    Inside,
    /// (pointer)
    HandleOf,
    OffsetOf,
    /// (a constant [`Request`]): lets the host act.
    Suspend,
    /// 32 random bits.
    Random,
    /// (handle, whether it is a write): an element was out of range.
    Fault,
    /// (the address of a slot, bytes): an array of variable length begins there.
    Array,
    /// (the constant limit in bytes): such an array did not fit.
    TooLong,
}

impl Primitive {
    const ALL: [(Primitive, &str); 10] = [
        (Primitive::Field, "rs.field"),
        (Primitive::Pointer, "rs.pointer"),
        (Primitive::Inside, "rs.inside"),
        (Primitive::HandleOf, "rs.handle_of"),
        (Primitive::OffsetOf, "rs.offset_of"),
        (Primitive::Suspend, "rs.suspend"),
        (Primitive::Random, "rs.random"),
        (Primitive::Fault, "rs.fault"),
        (Primitive::Array, "rs.array"),
        (Primitive::TooLong, "rs.too_long"),
    ];

    pub fn of(func: &Function, data: &InstData) -> Option<Primitive> {
        let Op::Intrinsic(symbol, _) = data.op else { return None };
        Self::ALL.iter().find(|row| func.symbols[symbol] == row.1).map(|row| row.0)
    }

    pub fn emit(self, b: &mut Builder, args: &[Value], result: Option<Type>) -> Option<Value> {
        let acts = matches!(
            self,
            Primitive::Suspend | Primitive::Random | Primitive::Fault | Primitive::Array | Primitive::TooLong
        );
        let op = b.func.intrinsic(Self::ALL[self as usize].1, if acts { Effects::Writes } else { Effects::None });
        b.emit(op, Flags::NONE, args, result.as_slice()).first().copied()
    }
}

/// Builds the primitives at a site.
#[derive(Clone, Copy)]
pub struct Machine<'a> {
    pub site: Site<'a>,
    /// The type of the script's pointers.
    pub pointer: Type,
}

impl<'a> Machine<'a> {
    pub fn value(self, primitive: Primitive, args: &[Num<'a>], ty: Type) -> Num<'a> {
        let args: Vec<Value> = args.iter().map(|arg| arg.value).collect();
        self.site.make(|b| primitive.emit(b, &args, Some(ty)).expect("it has a result"))
    }

    pub fn int(self, value: u32) -> Num<'a> {
        self.site.i32(value as i32)
    }

    pub fn field(self, handle: Num<'a>, field: Field) -> Num<'a> {
        self.value(Primitive::Field, &[handle, self.int(field as u32)], Type::I32)
    }

    pub fn pointer(self, handle: Num<'a>, offset: Num<'a>) -> Num<'a> {
        self.value(Primitive::Pointer, &[handle, offset], self.pointer)
    }

    pub fn inside(self, handle: Num<'a>, offset: Num<'a>) -> Num<'a> {
        self.value(Primitive::Inside, &[handle, offset], self.pointer)
    }

    /// An offset, then a handle.
    pub fn halves(self, pointer: Num<'a>) -> [Num<'a>; 2] {
        [Primitive::OffsetOf, Primitive::HandleOf].map(|half| self.value(half, &[pointer], Type::I32))
    }

    /// The address of the word that is `index` words after `word` in the call block.
    pub fn call_word(self, word: abi::Call, index: usize) -> Num<'a> {
        self.inside(self.site.i32(CALL_HANDLE), self.int((word.offset() + 4 * index) as u32))
    }

    pub fn read(self, word: abi::Call, index: usize) -> Num<'a> {
        self.call_word(word, index).load(Type::I32, Flags::NONE)
    }

    pub fn suspend(self, request: Request) {
        let request = self.int(request as u32).value;
        self.site.with(|b| Primitive::Suspend.emit(b, &[request], None));
    }

    /// Runs `body` for each number below `count`.
    pub fn for_each(self, count: Num<'a>, body: impl FnOnce(Num<'a>)) {
        count.ne(0).guard(|| {
            self.site.repeat([self.int(0)], |[index]| {
                body(index);
                ((index + 1).ult(count), [index + 1])
            });
        });
    }

    /// Adds a record to the log if there is room. After the `words` come `extra` bytes, which `fill` gets the address of.
    pub fn log(self, kind: Record, words: &[Num<'a>], extra: Num<'a>, fill: impl FnOnce(Num<'a>)) {
        let log = self.site.i32(LOG_HANDLE);
        let fixed = 8 + 4 * words.len() as u32;
        let counter = self.inside(log, self.int(0));
        let room = self.inside(log, self.int(4)).load(Type::I32, Flags::NONE);
        let size = (extra.umin(room) + (fixed + 7)) & !7u32;
        // Looking first keeps a flood of records from wrapping the counter.
        room.uge(atomic(AtomicOp::Load, &[counter])).guard(|| {
            let start = atomic(AtomicOp::Add, &[counter, size]);
            (room.uge(start) & (room - start).uge(size)).guard(|| {
                let record = self.inside(log, start + abi::LOG_HEADER_BYTES as u32);
                for (word, index) in [self.int(kind as u32), size].iter().chain(words).zip(0..) {
                    record.offset_by(4 * index).store(*word);
                }
                fill(record.offset_by(fixed.into()));
            });
        });
    }
}

/// On an `i32`.
pub fn atomic<'a>(op: AtomicOp, args: &[Num<'a>]) -> Num<'a> {
    let values: Vec<Value> = args.iter().map(|arg| arg.value).collect();
    let op = Op::Atomic(op, Ordering::Relaxed, Scope::Device);
    args[0].site.make(|b| b.emit(op, Flags::NONE, &values, &[Type::I32])[0])
}
