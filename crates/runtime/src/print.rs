//! Turns the records of a kernel's `printf` calls into text. C's `snprintf` formats each value.

use std::ffi::{CString, c_char, c_int};

use lanewise_base::Diagnostic;
use lanewise_kir::{PRINT_BUFFER_BYTES, PrintArgument, PrintFormat, Type, float_value};

unsafe extern "C" {
    fn snprintf(text: *mut c_char, room: usize, format: *const c_char, ...) -> c_int;
}

/// Where one formatted value is cut off.
const MAX_VALUE_BYTES: usize = 1 << 16;

#[derive(Default)]
pub struct Output {
    pub text: Vec<u8>,
    /// Says what is missing from the text.
    pub loss: Option<Diagnostic>,
}

impl Output {
    fn cut(&mut self, what: &str, bytes: usize) {
        self.loss.get_or_insert_with(|| Diagnostic::limit(format!("`printf` cut {what} at {bytes} bytes")));
    }
}

enum Value {
    Text(Vec<u8>),
    /// The start of a string that filled its room in the record.
    CutText(Vec<u8>),
    Numbers(Type, Vec<u64>),
}

/// `%[flags][width][.precision][vN][length]letter`
struct Conversion<'a> {
    /// The flags, width and precision: only characters that take no argument.
    layout: &'a [u8],
    /// What `hh`, `h`, `hl` or `l` asks for.
    bits: Option<u32>,
    letter: u8,
}

/// Reads what follows a `%`.
fn conversion<'a>(text: &mut &'a [u8]) -> Option<Conversion<'a>> {
    let mut take = |allowed: &[u8]| text.split_off(..text.iter().take_while(|byte| allowed.contains(byte)).count());
    let layout = take(b"-+ #0123456789.")?;
    take(b"v0123456789")?;
    let bits = match take(b"hlz")? {
        b"" => None,
        b"hh" => Some(8),
        b"h" => Some(16),
        b"hl" => Some(32),
        _ => Some(64),
    };
    Some(Conversion { layout, bits, letter: *text.split_off_first()? })
}

impl Conversion<'_> {
    fn precision(&self) -> Option<usize> {
        str::from_utf8(self.layout).ok()?.split_once('.')?.1.parse().ok()
    }

    fn write(&self, length: &str, out: &mut Output, print: impl Fn(*mut c_char, usize, *const c_char) -> c_int) {
        let Ok(format) = CString::new([b"%", self.layout, length.as_bytes(), &[self.letter]].concat()) else { return };
        let needed = usize::try_from(print(std::ptr::null_mut(), 0, format.as_ptr())).unwrap_or(usize::MAX);
        if needed > MAX_VALUE_BYTES {
            out.cut("a value", MAX_VALUE_BYTES);
        }
        let needed = needed.min(MAX_VALUE_BYTES);
        let mut text = vec![0u8; needed + 1];
        print(text.as_mut_ptr().cast(), text.len(), format.as_ptr());
        out.text.extend(&text[..needed]);
    }

    fn number(&self, ty: Type, bits: u64, out: &mut Output) -> Option<()> {
        let int = Type::int(self.bits.unwrap_or(64).min(ty.bits()))?;
        // SAFETY, for each call: the format has one conversion, and the argument has the type that it takes.
        match self.letter {
            b'd' | b'i' => {
                self.write("ll", out, |to, room, format| unsafe { snprintf(to, room, format, int.signed(bits)) })
            }
            b'o' | b'u' | b'x' | b'X' => {
                self.write("ll", out, |to, room, format| unsafe { snprintf(to, room, format, bits & int.mask()) })
            }
            b'c' => self.write("", out, |to, room, format| unsafe { snprintf(to, room, format, bits as c_int) }),
            b'p' => out.text.extend(format!("{bits:#x}").bytes()),
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' if ty.is_float() => {
                self.write("", out, |to, room, format| unsafe { snprintf(to, room, format, float_value(ty, bits)) });
            }
            _ => return None,
        }
        Some(())
    }

    fn value(&self, value: &Value, out: &mut Output) -> Option<()> {
        match value {
            Value::Text(text) | Value::CutText(text) => {
                if matches!(value, Value::CutText(_)) && self.precision().is_none_or(|most| most > text.len()) {
                    out.cut("a string that is not a literal in the call", text.len());
                }
                let text = CString::new(text.as_slice()).ok().filter(|_| self.letter == b's')?;
                // SAFETY: the format has one conversion, which takes a string.
                self.write("", out, |to, room, format| unsafe { snprintf(to, room, format, text.as_ptr()) });
                Some(())
            }
            Value::Numbers(ty, components) => components.iter().enumerate().try_for_each(|(index, &bits)| {
                out.text.extend((index > 0).then_some(b','));
                self.number(*ty, bits, out)
            }),
        }
    }
}

/// A conversion that does not fit its argument is printed as it stands.
fn write_record(mut text: &[u8], values: Vec<Value>, out: &mut Output) {
    let mut values = values.iter();
    while let Some(&byte) = text.split_off_first() {
        if byte != b'%' || text.first() == Some(&b'%') {
            text = &text[usize::from(byte == b'%')..];
            out.text.push(byte);
            continue;
        }
        let whole = text;
        if conversion(&mut text).and_then(|conversion| conversion.value(values.next()?, out)).is_none() {
            out.text.push(b'%');
            out.text.extend(&whole[..whole.len() - text.len()]);
        }
    }
}

pub fn format_records(buffer: &[u8], formats: &[PrintFormat]) -> Output {
    let mut slots = buffer.as_chunks().0.iter().skip(1).map(|&slot| u64::from_le_bytes(slot));
    let mut out = Output::default();
    if buffer[4..8] != [0; 4] {
        let message =
            format!("`printf` filled its buffer of {} MiB, and later output is lost", PRINT_BUFFER_BYTES >> 20);
        out.loss = Some(Diagnostic::limit(message).help("print from fewer work-items, or split the launch"));
    }
    while let Some(format) = slots.next().and_then(|number| formats.get((number as usize).checked_sub(1)?)) {
        let values = format.arguments.iter().map(|argument| match argument {
            PrintArgument::Text(text) => Value::Text(text.clone()),
            &PrintArgument::Copied(count) => {
                let bytes: Vec<u8> = slots.by_ref().take(count).flat_map(u64::to_le_bytes).collect();
                match bytes.iter().position(|&byte| byte == 0) {
                    Some(length) => Value::Text(bytes[..length].to_vec()),
                    None => Value::CutText(bytes),
                }
            }
            &PrintArgument::Values(ty, count) => Value::Numbers(ty, slots.by_ref().take(count).collect()),
        });
        write_record(&format.text, values.collect(), &mut out);
    }
    out
}
