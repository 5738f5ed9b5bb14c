//! Every operation on packed vectors, and the patterns that back ends fuse, on each processor against `eval_packed`.

use lanewise_filetests::Runner;
use lanewise_kir::{
    Align, Builder, Flags, Function, Op, SecondaryMap, Space, Type, Value, Values, bytes_of_lanes, eval_packed,
    lanes_of_bytes,
};
use lanewise_machine::Callees;
use lanewise_native::{Processor, with_float_mode_entry};

const POINTER: Type = Type::ptr64(Space::Global);
/// Each case reads this much and writes this much: four of the widest registers.
const CASE_BYTES: usize = 256;
const ROUNDS: usize = 24;

const BINARY: [Op; 18] = {
    use Op::*;
    [
        Add, Sub, Mul, And, Or, Xor, SMin, SMax, UMin, UMax, SAddSat, UAddSat, SSubSat, USubSat, UAvg, MaskEq, MaskSgt,
        MaskUgt,
    ]
};
const COMPARISONS: [Op; 3] = [Op::MaskEq, Op::MaskSgt, Op::MaskUgt];
const NARROWINGS: [Op; 4] = [Op::Narrow, Op::NarrowSigned, Op::NarrowSignedToUnsigned, Op::NarrowUnsigned];
const EXTENSIONS: [Op; 4] = [Op::ZextLow, Op::ZextHigh, Op::SextLow, Op::SextHigh];

fn random(state: &mut u64) -> u64 {
    *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    *state >> 32
}

/// Whether a load may become an operand of the instruction that uses it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Operands {
    InMemory,
    InRegisters,
}

/// Builds one case. Nothing is folded, so that the function says what the test means.
struct Site<'a> {
    b: Builder<'a>,
    register_bits: u32,
    operands: Operands,
    next_input: i64,
}

impl Site<'_> {
    fn vector(&self, lane: Type) -> Type {
        lane.with_lanes((self.register_bits / lane.bits()) as u8)
    }

    fn inst(&mut self, op: Op, args: &[Value], results: &[Type]) -> Values {
        let inst = self.b.inst(op, Flags::NONE, args, results);
        self.b.func.insts[inst].results().collect()
    }

    fn to(&mut self, op: Op, args: &[Value], lane: Type) -> Value {
        self.inst(op, args, &[self.vector(lane)])[0]
    }

    fn op(&mut self, op: Op, args: &[Value]) -> Value {
        self.to(op, args, self.b.ty(args[0]).lane())
    }

    fn with(&mut self, op: Op, x: Value, number: i64) -> Value {
        let constant = self.constant(self.b.ty(x).lane(), number);
        self.op(op, &[x, constant])
    }

    fn constant(&mut self, lane: Type, number: i64) -> Value {
        self.b.constant(self.vector(lane), number as u64 & lane.mask())
    }

    fn pointer(&mut self, param: usize, offset: i64) -> Value {
        let base = self.b.func.params()[param];
        self.b.ptr_add_const(base, offset)
    }

    fn input_pointer(&mut self) -> Value {
        self.next_input = (self.next_input + i64::from(self.register_bits / 8)) % CASE_BYTES as i64;
        self.pointer(0, self.next_input)
    }

    fn mask(&mut self, ty: Type, bits: u64) -> Value {
        let ty = ty.with_scalar(Type::I1);
        if bits == u64::MAX { self.b.constant(ty, 1) } else { self.b.lanes(ty, |lane| bits >> lane & 1) }
    }

    fn load_under(&mut self, lane: Type, bits: u64) -> Value {
        let args = [self.input_pointer(), self.mask(self.vector(lane), bits)];
        self.to(Op::LoadLanes, &args, lane)
    }

    fn input(&mut self, lane: Type) -> Value {
        let loaded = self.load_under(lane, u64::MAX);
        if self.operands == Operands::InRegisters { self.with(Op::Xor, loaded, -1) } else { loaded }
    }

    fn inputs<const N: usize>(&mut self, lane: Type) -> [Value; N] {
        std::array::from_fn(|_| self.input(lane))
    }

    fn scalar(&mut self, ty: Type) -> Value {
        let pointer = self.input_pointer();
        let loaded = self.inst(Op::Load(Align::of(1)), &[pointer], &[ty])[0];
        if self.operands == Operands::InRegisters { self.b.not(loaded) } else { loaded }
    }

    fn store_under(&mut self, value: Value, bits: u64) {
        let args = [self.pointer(1, 0), value, self.mask(self.b.ty(value), bits)];
        self.inst(Op::StoreLanes, &args, &[]);
    }

    fn extend(&mut self, op: Op, x: Value) -> Value {
        self.to(op, &[x], wider(self.b.ty(x)))
    }

    fn narrow(&mut self, op: Op, args: [Value; 2]) -> Value {
        self.to(op, &args, Type::int(self.b.ty(args[0]).bits() / 2).unwrap())
    }

    fn extended_input(&mut self, op: Op, lane: Type) -> Value {
        let x = self.input(lane);
        self.extend(op, x)
    }

    fn shuffle(&mut self, sources: [Value; 2], pick: impl FnMut(u64) -> u64) -> Value {
        let table = self.b.func.table((0..self.b.ty(sources[0]).lanes.into()).map(pick).collect());
        self.op(Op::Shuffle(table), &sources)
    }
}

fn wider(ty: Type) -> Type {
    Type::int(2 * ty.bits()).unwrap()
}

/// Functions from an input pointer to an output pointer.
struct Cases {
    register_bits: u32,
    all: Vec<Function>,
}

impl Cases {
    fn add_storing(&mut self, build: impl Fn(&mut Site)) {
        for operands in [Operands::InMemory, Operands::InRegisters] {
            let mut func = Function::new("case", &[POINTER; 2], &[]);
            let b = Builder::new(&mut func, Function::ENTRY);
            let mut site = Site { b, register_bits: self.register_bits, operands, next_input: 0 };
            build(&mut site);
            site.b.ret(&[]);
            lanewise_kir::verify_function(&func).unwrap();
            self.all.push(func);
        }
    }

    fn add(&mut self, build: impl Fn(&mut Site) -> Value) {
        self.add_storing(|site| {
            let value = build(site);
            site.store_under(value, u64::MAX);
        });
    }

    /// An operation on `N` inputs.
    fn add_plain<const N: usize>(&mut self, op: Op, from: Type, to: Type) {
        self.add(|site| {
            let args: [Value; N] = site.inputs(from);
            site.to(op, &args, to)
        });
    }

    fn add_with_constant(&mut self, op: Op, lane: Type, number: i64) {
        self.add(|site| {
            let x = site.input(lane);
            site.with(op, x, number)
        });
    }

    fn arithmetic(&mut self, lane: Type) {
        let of_words = [Op::SMulHi, Op::UMulHi].into_iter().filter(|_| lane == Type::I16);
        for op in BINARY.into_iter().chain(of_words) {
            self.add_plain::<2>(op, lane, lane);
            [3, -100].into_iter().for_each(|number| self.add_with_constant(op, lane, number));
        }
        for op in [Op::Shl, Op::LShr, Op::AShr] {
            [1, 3, lane.bits() - 1].into_iter().for_each(|count| self.add_with_constant(op, lane, count.into()));
        }
        self.add_plain::<1>(Op::Abs, lane, lane);
        self.add_plain::<1>(Op::Reinterpret, lane, wider(lane));
        self.add(|site| {
            let one = site.scalar(lane);
            site.to(Op::Splat, &[one], lane)
        });
        self.add(|site| {
            let args = [site.input(lane), site.b.lanes(site.vector(lane), |index| (37 * index) & lane.mask())];
            site.op(Op::Add, &args)
        });
    }

    fn blends(&mut self, lane: Type) {
        for op in COMPARISONS {
            for constant in [None, Some((0, 0)), Some((1, 0)), Some((0, -1)), Some((1, 7))] {
                self.add(|site| {
                    let [a, b, mut arms @ ..]: [Value; 4] = site.inputs(lane);
                    constant.into_iter().for_each(|(arm, number)| arms[arm] = site.constant(lane, number));
                    let mask = site.op(op, &[a, b]);
                    site.op(Op::Blend, &[mask, arms[0], arms[1]])
                });
            }
        }
        self.add(|site| {
            let [a, b, c] = site.inputs(lane);
            let masks = [site.op(Op::MaskSgt, &[a, b]), site.op(Op::MaskUgt, &[c, b])];
            let mask = site.op(Op::And, &masks);
            site.op(Op::Blend, &[mask, a, c])
        });
    }

    fn resizing(&mut self, lane: Type) {
        let wide = wider(lane);
        EXTENSIONS.into_iter().for_each(|op| self.add_plain::<1>(op, lane, wide));
        let bits = i64::from(lane.bits());
        for op in NARROWINGS {
            self.add_plain::<2>(op, wide, lane);
            // These bound the operands, just within the narrow range or just beyond it.
            for (shift, count) in [(Op::LShr, bits), (Op::LShr, bits - 1), (Op::AShr, bits), (Op::AShr, bits - 1)] {
                self.add(|site| {
                    let args = site.inputs(wide).map(|x| site.with(shift, x, count));
                    site.narrow(op, args)
                });
            }
            self.add(|site| {
                let args = site.inputs(wide).map(|x| {
                    let raised = site.with(Op::Add, x, 16);
                    site.with(Op::AShr, raised, 5)
                });
                site.narrow(op, args)
            });
        }
    }

    fn two_levels(&mut self) {
        for (inner, outer) in (0..4).flat_map(|inner| (0..4).map(move |outer| (inner, outer))) {
            self.add(|site| {
                let words = site.extended_input(EXTENSIONS[inner], Type::I8);
                site.extend(EXTENSIONS[outer], words)
            });
            self.add(|site| {
                let halves = [(); 2].map(|()| {
                    let args = site.inputs(Type::I32);
                    site.narrow(NARROWINGS[inner], args)
                });
                site.narrow(NARROWINGS[outer], halves)
            });
        }
    }

    fn products(&mut self, lane: Type) {
        let limit = lane.sign_bit() as i64;
        let pairs = [
            [3, 5],
            [-limit, limit - 1],
            [limit / 2, limit / 2],
            [limit / 2 + 1, limit / 2],
            [-limit, -limit],
            [limit, 1],
        ];
        for op in EXTENSIONS {
            for factors in pairs {
                self.add(|site| {
                    let terms = factors.map(|factor| {
                        let x = site.extended_input(op, lane);
                        site.with(Op::Mul, x, factor)
                    });
                    site.op(Op::Add, &terms)
                });
            }
            for extension in [Op::Sext, Op::Zext] {
                self.add(|site| {
                    let first = site.input(wider(lane));
                    (0..3).fold(first, |sum, _| {
                        let factor = site.scalar(lane);
                        let factor = site.b.cast(extension, factor, wider(lane));
                        let args = [site.extended_input(op, lane), site.to(Op::Splat, &[factor], wider(lane))];
                        let product = site.op(Op::Mul, &args);
                        site.op(Op::Add, &[sum, product])
                    })
                });
            }
            for (other, combine) in
                EXTENSIONS.into_iter().flat_map(|other| [Op::Mul, Op::Add, Op::Sub].map(|op| (other, op)))
            {
                self.add(|site| {
                    let args = [op, other].map(|op| site.extended_input(op, lane));
                    site.op(combine, &args)
                });
            }
        }
    }

    fn shuffles(&mut self, lane: Type) {
        let count = u64::from(self.register_bits / lane.bits());
        let per_block = u64::from(128 / lane.bits());
        let patterns: [&dyn Fn(u64) -> u64; 11] = [
            &|at| at + 1,
            &|at| at + count - 3,
            &|at| at + 4,
            &|at| 2 * at + 1,
            &|at| at / 2 + at % 2 * count,
            &|at| (count + at) / 2 + at % 2 * count,
            &|at| count - 1 - at,
            &|at| at ^ 1,
            &|at| at / 3,
            &|at| at + at % 2 * count,
            &|at| if at % 4 == 3 { count } else { at / per_block * per_block + (at + 2) % per_block },
        ];
        let scrambled = |seed: u64| move |at: u64| random(&mut (seed * 1000 + at * at)) % (2 * count);
        let scrambles = [1, 2, 3].map(scrambled);
        for pick in patterns.into_iter().chain(scrambles.iter().map(|pick| pick as &dyn Fn(u64) -> u64)) {
            for second in 0..3 {
                self.add(|site| {
                    let [a, b] = site.inputs(lane);
                    let sources = [a, [b, a, site.constant(lane, 0)][second]];
                    site.shuffle(sources, pick)
                });
            }
        }
    }

    fn planes(&mut self, lane: Type) {
        for count in 2..=4 {
            for plane in 0..count {
                self.add(|site| {
                    let pointer = site.pointer(0, 0);
                    site.inst(Op::LoadPlanes, &[pointer], &vec![site.vector(lane); count])[plane]
                });
            }
            self.add_storing(|site| {
                let mut args = vec![site.pointer(1, 0)];
                args.extend(&site.inputs::<4>(lane)[..count]);
                site.inst(Op::StorePlanes, &args, &[]);
            });
        }
    }

    fn constant_masks(&mut self) {
        for bits in [0b1, 0b11, 0b111, 0b1110, 0b1010, 0xf, 0x7f, 0xff, 0xfe, 0x5555] {
            self.add(|site| site.load_under(Type::I32, bits));
            self.add_storing(|site| {
                let x = site.input(Type::I32);
                site.store_under(x, bits);
            });
        }
    }
}

fn cases(processor: Processor) -> Vec<Function> {
    let mut cases = Cases { register_bits: 32 * u32::from(processor.vectors().lanes), all: Vec::new() };
    for lane in [Type::I8, Type::I16] {
        cases.arithmetic(lane);
        cases.blends(lane);
        cases.resizing(lane);
        cases.products(lane);
        cases.shuffles(lane);
        cases.planes(lane);
    }
    cases.two_levels();
    cases.constant_masks();
    cases.all
}

/// What a case leaves in its output, which starts as zeros.
fn expected(func: &Function, input: &[u8]) -> Vec<u8> {
    let mut memory = [input, &[0; CASE_BYTES]].concat();
    let mut known = SecondaryMap::<Value, Vec<u64>>::new();
    known[func.params()[0]] = vec![0];
    known[func.params()[1]] = vec![CASE_BYTES as u64];
    for data in func.insts_in(&[Function::ENTRY]) {
        let lanes_of =
            |&arg: &Value| func.as_const(arg).map_or(known[arg].clone(), |bits| vec![bits; func.ty(arg).lanes.into()]);
        let args: Vec<Vec<u64>> = data.args.iter().map(lanes_of).collect();
        match data.op {
            Op::Load(_) | Op::LoadLanes | Op::LoadPlanes => {
                let count = data.results().len();
                for (plane, result) in data.results().enumerate() {
                    let all = lanes_of_bytes(func.ty(result), &memory[args[0][0] as usize..]);
                    let lane = |lane: usize| all[count * lane + plane] * args.get(1).map_or(1, |mask| mask[lane]);
                    known[result] = (0..func.ty(result).lanes.into()).map(lane).collect();
                }
            }
            Op::StoreLanes | Op::StorePlanes => {
                let lanes = 0..args[1].len();
                let stored: Vec<u64> = match data.op {
                    Op::StoreLanes => lanes.map(|lane| args[1][lane] * args[2][lane]).collect(),
                    _ => lanes.flat_map(|lane| args[1..].iter().map(move |plane| plane[lane])).collect(),
                };
                let bytes = bytes_of_lanes(func.ty(data.args[1]), &stored);
                memory[args[0][0] as usize..][..bytes.len()].copy_from_slice(&bytes);
            }
            _ => known[data.result()] = eval_packed(func, data, &args).unwrap(),
        }
    }
    memory.split_off(CASE_BYTES)
}

/// Some rounds are random, and the others mix the edges of one width, which often makes lanes equal.
fn input_of(round: usize) -> Vec<u8> {
    let mut state = round as u64;
    let lane = [Type::I8, Type::I16, Type::I32][round % 3];
    let edges = [0, 1, 2, 0x7f, 0x80, 0xff, 0x100, 0x7fff, 0x8000, 0xffff, 0x1_0000, 0x7fff_ffff];
    let mut next = || {
        let number = random(&mut state);
        if round % 4 == 3 { number } else { edges[(number / 2) as usize % edges.len()] ^ (number % 2).wrapping_neg() }
    };
    bytes_of_lanes(lane, &(0..CASE_BYTES / lane.bytes() as usize).map(|_| next()).collect::<Vec<_>>())
}

/// Calls every case for every round. The outputs of one round follow each other.
fn caller(callees: &Callees) -> Function {
    let mut func = Function::new("all", &[POINTER; 3], &[]);
    let first = [func.params()[0], func.params()[1]];
    let end = func.params()[2];
    let mut b = Builder::new(&mut func, Function::ENTRY);
    b.do_while(&first, |b, carried| {
        let mut output = carried[1];
        for id in callees.keys() {
            b.inst(Op::Call(id), Flags::NONE, &[carried[0], output], &[]);
            output = b.ptr_add_const(output, CASE_BYTES as i64);
        }
        let input = b.ptr_add_const(carried[0], CASE_BYTES as i64);
        (b.icmp(lanewise_kir::IntCond::Ne, input, end), [input, output].into_iter().collect())
    });
    b.ret(&[]);
    func
}

#[test]
fn packed_operations_give_the_reference_lanes() {
    let inputs: Vec<u8> = (0..ROUNDS).flat_map(input_of).collect();
    for processor in Processor::ALL {
        let callees: Callees = cases(processor).into_iter().collect();
        let back_end = processor.back_end();
        let code = back_end.kernel(caller(&callees), &callees).unwrap();
        assert!(!back_end.assembly(&code).contains("(bad)"), "{processor:?}");
        let Ok(runner) = Runner::new(processor) else { continue };
        let mut image = runner.empty_image();
        let input = image.place(&inputs, 0);
        let output_bytes = callees.len() * inputs.len();
        let output = image.place(&[], output_bytes as u64);
        let bytes = with_float_mode_entry(processor, &code.bytes);
        runner.call(&mut image, &bytes, code.frame_bytes, [input, output, input + inputs.len() as u64]);

        let mut outputs = image.at(output, output_bytes).chunks(CASE_BYTES);
        for input in inputs.chunks(CASE_BYTES) {
            for (func, given) in callees.values().zip(outputs.by_ref()) {
                assert_eq!(given, expected(func, input), "on {processor:?}, from {input:?}:\n{func}");
            }
        }
    }
}
