//! `lanewise-emulate PROCESSOR` runs kernels under QEMU for `scripts/test_random.py`.
//!
//! It reads one launch after another from its input, and answers each with an error's text, or an empty one and then
//! the memory. A number is 8 bytes, little-endian, and bytes or a list follow their count.

use std::io::{Read, Write};
use std::sync::Arc;

use lanewise_driver::BuildOptions;
use lanewise_filetests::{Emulated, Outcome};
use lanewise_input::Input;
use lanewise_native::Processor;
use lanewise_runtime::{Argument, Buffer, Program, Range, on_large_stack};

/// In place of a memory's number: the argument is a value.
const VALUE: u64 = u64::MAX;

/// Of the kernel `k`.
struct Launch {
    source: Vec<u8>,
    options: String,
    small_objects: bool,
    range: Range,
    memories: Vec<Buffer>,
    arguments: Vec<Argument>,
}

fn number() -> Outcome<u64> {
    let mut bytes = [0; 8];
    std::io::stdin().read_exact(&mut bytes)?;
    Ok(u64::from_le_bytes(bytes))
}

fn list<T>(item: impl Fn() -> Outcome<T>) -> Outcome<Vec<T>> {
    (0..number()?).map(|_| item()).collect()
}

fn bytes() -> Outcome<Vec<u8>> {
    let mut bytes = vec![0; number()? as usize];
    std::io::stdin().read_exact(&mut bytes)?;
    Ok(bytes)
}

fn range() -> Outcome<Range> {
    let padded = |given: &[u64], rest| [0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(rest));
    let size = list(number)?;
    let offset = list(number)?;
    let group = list(number)?;
    Ok(Range {
        dimensions: size.len() as u32,
        size: padded(&size, 1),
        offset: padded(&offset, 0),
        group: (!group.is_empty()).then(|| padded(&group, 1)),
    })
}

fn argument(memories: &[Buffer]) -> Outcome<Argument> {
    let which = number()?;
    if which == VALUE {
        return Ok(Argument::Bytes(bytes()?));
    }
    let memory = &memories[which as usize];
    let origin = number()? as usize;
    Ok(Argument::Buffer(memory.slice(origin, memory.len() - origin)))
}

impl Launch {
    fn read() -> Outcome<Launch> {
        let source = bytes()?;
        let options = String::from_utf8(bytes()?)?;
        let small_objects = number()? != 0;
        let range = range()?;
        let memories = list(|| Ok(Buffer::from_bytes(&bytes()?)?))?;
        let arguments = list(|| argument(&memories))?;
        Ok(Launch { source, options, small_objects, range, memories, arguments })
    }

    fn run(&self, mut device: Emulated) -> lanewise_base::Result<()> {
        device.small_objects = self.small_objects;
        let options = BuildOptions::parse(&self.options)?;
        let module =
            Input { path: "k.cl".into(), bytes: self.source.clone() }.load(&options.source, &mut Default::default())?;
        let program = Program::new(Arc::new(device), &[module], "k.cl", &options)?;
        program.kernel("k")?.bind(&self.range, &self.arguments)?.run(&mut Vec::new())
    }
}

fn main() -> Outcome {
    let name = std::env::args().nth(1).ok_or("name a processor")?;
    let device = Emulated::new(Processor::from_name(&name)?)?;
    let mut output = std::io::stdout();
    while let Ok(launch) = Launch::read() {
        let answer = match on_large_stack(|| launch.run(device.clone())) {
            Ok(()) => std::iter::once(Vec::new()).chain(launch.memories.iter().map(Buffer::to_vec)).collect(),
            Err(error) => vec![error.to_string().into_bytes()],
        };
        for part in answer {
            output.write_all(&[&(part.len() as u64).to_le_bytes(), &part[..]].concat())?;
        }
        output.flush()?;
    }
    Ok(())
}
