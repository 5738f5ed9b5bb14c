//! Reads what a script has told the host.

use lanewise_base::Result;
use lanewise_renderscript::Scalar;
use lanewise_renderscript::abi::{self, LOG_HEADER_BYTES, Record};
use lanewise_rs_entries::Entry;

use super::{Objects, words_of};
use crate::Buffer;

pub const LOG_BYTES: usize = 4 << 20;
const MAX_TEXT_BYTES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The text and the values of an `rsDebug`.
    Debug(String),
    Message {
        id: i32,
        data: Vec<u8>,
    },
    /// One run said more than the log holds.
    Lost,
}

pub fn new_log(room: usize) -> Result<Buffer> {
    Buffer::zeroed(LOG_HEADER_BYTES + room)
        .inspect(|log| log.write([0, room as u32].map(u32::to_le_bytes).as_flattened()))
}

fn text_at(objects: &Objects, handle: u32, offset: usize) -> Option<String> {
    let data = objects.get(handle)?.data.as_ref()?;
    let bytes = data.slice(offset, data.len().checked_sub(offset)?.min(MAX_TEXT_BYTES))?.to_vec();
    Some(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).into())
}

fn debug_line(objects: &Objects, words: &[u32]) -> Option<String> {
    let &[offset, handle, data_type, count, ref values @ ..] = words else { return None };
    let is = |scalars: &[Scalar]| scalars.iter().any(|&scalar| abi::data_type(scalar) == data_type);
    let show = |&[low, high]: &[u32; 2]| match u64::from(high) << 32 | u64::from(low) {
        bits if data_type == 0 => format!("{bits:#x}"),
        bits if is(&[Scalar::Half, Scalar::Float]) => format!("{:?}", f64::from_bits(bits) as f32),
        bits if is(&[Scalar::Double]) => format!("{:?}", f64::from_bits(bits)),
        bits if is(&[Scalar::Char, Scalar::Short, Scalar::Int, Scalar::Long]) => (bits as i64).to_string(),
        bits => bits.to_string(),
    };
    let values = values.as_chunks().0.iter().take(count as usize).map(show).collect::<Vec<_>>().join(", ");
    let text = text_at(objects, handle, offset as usize).unwrap_or_default();
    Some(if count == 1 { format!("{text} {values}") } else { format!("{text} {{{values}}}") })
}

/// Empties the log. Fails at a fault that it holds.
pub fn drain(log: &Buffer, entry: &Entry, objects: &Objects, events: &mut Vec<Event>) -> Result<()> {
    let claimed = words_of(log, 0, 1)[0] as usize;
    let room = log.len() - LOG_HEADER_BYTES;
    if claimed == 0 {
        return Ok(());
    }
    let words = words_of(log, LOG_HEADER_BYTES, claimed.min(room) / 4);
    log.slice(LOG_HEADER_BYTES, claimed.min(room)).inspect(|used| used.fill(&[0]));
    log.write(&[0; 4]);
    let mut rest = &words[..];
    while let [kind @ (1..), size, ..] = *rest
        && let Some(record) = rest.get(2..size as usize / 4)
    {
        match record {
            _ if kind == Record::Fault as u32 || kind == Record::TooLong as u32 => {
                entry.fault(record).map_or(Ok(()), Err)?
            }
            &[id, length, ref data @ ..] if kind == Record::Message as u32 => {
                let data = data.iter().flat_map(|word| word.to_le_bytes()).take(length as usize).collect();
                events.push(Event::Message { id: id as i32, data });
            }
            _ => events.extend(debug_line(objects, record).map(Event::Debug)),
        }
        rest = &rest[size as usize / 4..];
    }
    events.extend((claimed > room).then_some(Event::Lost));
    Ok(())
}
