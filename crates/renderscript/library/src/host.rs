//! What needs the host: launches, messages, `rsDebug` and the time.

use lanewise_builtins::{self as builtins, Scalar};
use lanewise_kir::{Flags, Op, Type};
use lanewise_library::Num;
use lanewise_renderscript::MAX_INPUTS;
use lanewise_renderscript::abi::{self, Call, Record, Request};

use crate::object::word;
use crate::{Machine, Results, Use, load, matrix, store};

const SECONDS_PER_DAY: i64 = 86_400;

#[derive(Default)]
struct Launch<'a> {
    script: Option<Num<'a>>,
    slot: Option<Num<'a>>,
    inputs: Vec<Num<'a>>,
    output: Option<Num<'a>>,
    user_data: Option<Num<'a>>,
    /// A pointer to an `rs_script_call_t`, or null.
    options: Option<Num<'a>>,
}

fn launch<'a>(m: Machine<'a>, launch: Launch<'a>) {
    let zero = m.int(0);
    let write = |place, index, value: Option<Num<'a>>| m.call_word(place, index).store(value.unwrap_or(zero));
    let limits = launch.options.map(|options| {
        let is_given = m.halves(options)[1].ne(0);
        is_given.then([zero; 6], || std::array::from_fn(|index| word(options, 1 + index)))
    });
    for axis in 0..3 {
        write(Call::Start, axis, limits.map(|limits| limits[2 * axis]));
        write(Call::End, axis, limits.map(|limits| limits[2 * axis + 1]));
    }
    (0..MAX_INPUTS).for_each(|index| write(Call::Inputs, index, launch.inputs.get(index).copied()));
    (0..2).for_each(|half| write(Call::UserData, half, launch.user_data.map(|pointer| m.halves(pointer)[half])));
    write(Call::Output, 0, launch.output);
    write(Call::Script, 0, launch.script);
    write(Call::Slot, 0, launch.slot);
    m.suspend(Request::Launch);
}

fn describe_launch<'a>(m: Machine<'a>, call: &Use<'_, 'a>) -> Option<Launch<'a>> {
    let of_kernel = |slot, has_output: Num<'a>, options, mut inputs: Vec<Num<'a>>| {
        let output = if has_output.as_const()? != 0 { Some(inputs.pop()?) } else { None };
        (inputs.len() <= MAX_INPUTS).then(|| Launch { slot: Some(slot), inputs, output, options, ..Launch::default() })
    };
    match (call.name, call.shape.trim_end_matches('o'), call.firsts) {
        (
            "rsForEach",
            "" | "ooop" | "ooopi" | "ooopl" | "ooopp" | "ooopip" | "oooplp",
            &[script, input, output, ref rest @ ..],
        ) => {
            let user_data = rest.first().copied();
            let options = rest.iter().skip(1).copied().find(|x| x.ty().is_ptr());
            Some(Launch {
                script: Some(script),
                slot: None,
                inputs: vec![input],
                output: Some(output),
                user_data,
                options,
            })
        }
        ("rsForEach", "ii", &[slot, has_output, ref cells @ ..]) => of_kernel(slot, has_output, None, cells.to_vec()),
        ("rsForEachWithOptions", "iip", &[slot, has_output, options, ref cells @ ..]) => {
            of_kernel(slot, has_output, Some(options), cells.to_vec())
        }
        ("rsForEachInternal", "ipiip", &[slot, options, has_output, inputs, objects]) => {
            let count = inputs.as_const().filter(|&count| count <= MAX_INPUTS as u64)? + has_output.as_const()?.min(1);
            let words_each = if m.pointer.bits() == 64 { 8 } else { 1 };
            let cells = (0..count as usize).map(|index| word(objects, index * words_each)).collect();
            of_kernel(slot, has_output, Some(options), cells)
        }
        _ => None,
    }
}

fn debug<'a>(m: Machine<'a>, call: &Use<'_, 'a>) -> Option<()> {
    let text = *call.firsts.first().filter(|text| text.ty() == m.pointer)?;
    let declared = call.types.get(1)?;
    let (scalar, values) = match (declared, &call.shape[1..]) {
        (builtins::Type::Pointer(_), "p") => match matrix::size_of(declared) {
            Some(size) => (Some(Scalar::Float), load(call.firsts[1], Type::F32, size * size)),
            None => (None, vec![call.firsts[1].bits()]),
        },
        (_, shape) if shape.contains(['p', '?']) => return None,
        _ => (Some(declared.scalar()?), call.args[1..].concat()),
    };
    let mut words = m.halves(text).to_vec();
    words.extend([scalar.map_or(0, abi::data_type), values.len() as u32].map(|word| m.int(word)));
    for value in values {
        let wide = match value.ty().is_float() {
            // Not every device has doubles, so they are not made where the script has none.
            true if value.ty() != Type::F64 => double_bits(value.to(Type::F32)),
            true => halves(value.bits()),
            false if value.ty() == Type::I64 => halves(value),
            false => {
                let is_signed = scalar.is_some_and(Scalar::is_signed);
                let low = |signed| value.resize(Type::I32, signed);
                [low(is_signed), if is_signed { low(true).sar(31) } else { m.int(0) }]
            }
        };
        words.extend(wide);
    }
    m.log(Record::Debug, &words, m.int(0), |_| {});
    Some(())
}

fn halves(long: Num) -> [Num; 2] {
    [long, long >> 32].map(|half| half.resize(Type::I32, false))
}

/// The two words of the double that equals a float.
fn double_bits(float: Num) -> [Num; 2] {
    let sign = float.bits() & 0x8000_0000u32;
    let size = float.bits() & 0x7fff_ffff;
    let shift = (size.clz() - 8).max(0);
    let normal = size << shift;
    let bias = ((size.like(1023 - 127) - shift) << 20).unless(size.uge(0x7f80_0000), 0x7000_0000).unless(size.eq(0), 0);
    [normal << 29, sign | ((normal >> 3) + bias)]
}

fn clock<'a>(m: Machine<'a>, which: Call) -> Num<'a> {
    m.suspend(Request::Pause);
    m.call_word(which, 0).load(Type::I64, Flags::NONE)
}

/// The members of an `rs_tm`. Years are counted from March here, so that a leap day ends one.
fn calendar(seconds: Num) -> [Num; 9] {
    // Whole cycles of 400 years are added, so that all that is divided is positive.
    const CYCLES: i64 = 1000;
    let since = seconds + (719_468 + CYCLES * 146_097) * SECONDS_PER_DAY;
    let [days, time] = [Op::UDiv, Op::URem].map(|op| since.binary(op, SECONDS_PER_DAY).resize(Type::I32, false));
    let cycle = days / 146_097;
    let day = days.binary(Op::URem, 146_097);
    let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
    let day = day - (year * 365 + year / 4 - year / 100);
    let month = (day * 5 + 2) / 153;
    let is_next_year = month.ge(10);
    let is_leap = (year & 3).eq(0) & (year.binary(Op::URem, 100).ne(0) | year.eq(0));
    [
        time.binary(Op::URem, 60),
        (time / 60).binary(Op::URem, 60),
        time / 3600,
        day - (month * 153 + 2) / 5 + 1,
        is_next_year.select(month - 10, month + 2),
        (cycle - CYCLES) * 400 + year + is_next_year.to(Type::I32) - 1900,
        (days + 3).binary(Op::URem, 7),
        is_next_year.select(day - 306, day + 59 + is_leap.to(Type::I32)),
        day.like(0),
    ]
}

pub(super) fn lower<'a>(m: Machine<'a>, call: &Use<'_, 'a>) -> Results<'a> {
    let seconds_type = m.pointer.as_int();
    Some(match (call.name, call.shape, call.firsts) {
        ("rsDebug", ..) => debug(m, call).map(|()| Vec::new())?,
        ("rsSendToClient" | "rsSendToClientBlocking", "i" | "ipi", &[id, ref data @ ..]) => {
            let size = data.get(1).copied().unwrap_or(m.int(0));
            m.log(Record::Message, &[id, size], size, |room| {
                data.iter().take(1).for_each(|&x| m.copy_bytes(room, x, size))
            });
            m.suspend(Request::Pause);
            Vec::from_iter((call.name == "rsSendToClient").then(|| m.site.constant(Type::I1, 1)))
        }
        ("rsUptimeNanos", "", _) => vec![clock(m, Call::Uptime)],
        ("rsUptimeMillis", "", _) => vec![clock(m, Call::Uptime) / 1_000_000],
        ("rsTime", "p", &[copy]) => {
            let now = clock(m, Call::Time).resize(seconds_type, true);
            m.halves(copy)[1].ne(0).guard(|| copy.store(now));
            vec![now]
        }
        ("rsLocaltime", "pp", &[parts, time]) => {
            let seconds = time.load(seconds_type, Flags::NONE).to(Type::I64) + m.read(Call::TimeZone, 0).to(Type::I64);
            store(parts, &calendar(seconds));
            vec![parts]
        }
        _ => describe_launch(m, call).map(|described| launch(m, described)).map(|()| Vec::new())?,
    })
}
