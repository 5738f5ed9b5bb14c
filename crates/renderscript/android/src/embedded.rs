//! From API 21 on, the SDK's compiler put a script's bitcode in a class, as methods that each build an array of bytes.
//! A shrinker may have renamed the class and its methods, so the arrays are known by what they hold.

use crate::class_file::{ClassFile, Reader};

/// The wrapper's magic number, and the bytes that end with its fields for the bitcode's offset and size.
const MAGIC: [u8; 4] = [0xde, 0xc0, 0x17, 0x0b];
const WRAPPER_BYTES: usize = 16;

const ICONST_M1: u8 = 0x02;
const ICONST_5: u8 = 0x08;
const BIPUSH: u8 = 0x10;
const SIPUSH: u8 = 0x11;
const LDC: u8 = 0x12;
const LDC_W: u8 = 0x13;
const ALOAD_0: u8 = 0x2a;
const ASTORE_0: u8 = 0x4b;
const BASTORE: u8 = 0x54;
const DUP: u8 = 0x59;
const ARETURN: u8 = 0xb0;
const NEWARRAY: u8 = 0xbc;
const OF_BYTES: u8 = 8;

/// The result of a method that does nothing but fill a new array of bytes with constants.
fn array_made_by(class: &ClassFile, code: &[u8]) -> Option<Vec<u8>> {
    let mut reader = Reader::new(code);
    let mut numbers: Vec<i32> = Vec::new();
    let mut array = None;
    loop {
        match reader.byte()? {
            op @ ICONST_M1..=ICONST_5 => numbers.push(i32::from(op - ICONST_M1) - 1),
            BIPUSH => numbers.push((reader.byte()? as i8).into()),
            SIPUSH => numbers.push((reader.short()? as i16).into()),
            LDC => numbers.push(class.integer(reader.byte()?.into())?),
            LDC_W => numbers.push(class.integer(reader.short()?)?),
            NEWARRAY if array.is_none() && reader.byte()? == OF_BYTES => {
                array = Some(vec![0; u16::try_from(numbers.pop()?).ok()?.into()]);
            }
            BASTORE => {
                let value = numbers.pop()?;
                let index = usize::try_from(numbers.pop()?).ok()?;
                *array.as_mut()?.get_mut(index)? = value as u8;
            }
            // These move only the array.
            DUP | ALOAD_0 | ASTORE_0 => {}
            ARETURN => return array,
            _ => return None,
        }
    }
}

/// The size of the whole file that starts so.
fn wrapped_size(start: &[u8]) -> Option<usize> {
    let words = start.get(..WRAPPER_BYTES).filter(|_| start.starts_with(&MAGIC))?.as_chunks().0;
    Some(u32::from_le_bytes(words[2]) as usize + u32::from_le_bytes(words[3]) as usize)
}

/// `getSegment64_12` is (64, 12).
fn segment_number(name: &[u8]) -> Option<(u32, u32)> {
    let (width, number) = str::from_utf8(name).ok()?.strip_prefix("getSegment")?.split_once('_')?;
    Some((width.parse().ok()?, number.parse().ok()?))
}

/// The files of bitcode in a class: none, or one for each width. The last may be cut short if the class is damaged.
pub fn bitcode_in(class: &ClassFile) -> Vec<Vec<u8>> {
    let mut methods = class.methods().unwrap_or_default();
    // Renamed methods stay in the order of their declaration.
    methods.sort_by_key(|method| segment_number(method.name));
    let mut files: Vec<Vec<u8>> = Vec::new();
    for segment in methods.iter().filter_map(|method| array_made_by(class, method.code)) {
        match files.last_mut().filter(|file| wrapped_size(file) > Some(file.len())) {
            Some(unfinished) => unfinished.extend(segment),
            None => files.extend(wrapped_size(&segment).map(|_| segment)),
        }
    }
    files
}
