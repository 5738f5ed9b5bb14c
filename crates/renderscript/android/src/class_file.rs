//! Java's class files (chapter 4 of the JVM's specification). Every name that a class uses is in its constant pool,
//! so that is all that is ever changed.

use lanewise_base::{Diagnostic, Place, Result};

const MAGIC: [u8; 4] = [0xca, 0xfe, 0xba, 0xbe];
/// The magic number and the version.
const HEADER_BYTES: usize = 8;

const TEXT: u8 = 1;
const INTEGER: u8 = 3;
const CLASS: u8 = 7;
const METHOD: u8 = 10;
const NAME_AND_TYPE: u8 = 12;

pub struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Reader { bytes, at: 0 }
    }

    pub fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        let taken = self.bytes.get(self.at..)?.get(..count)?;
        self.at += count;
        Some(taken)
    }

    pub fn byte(&mut self) -> Option<u8> {
        self.take(1).map(|bytes| bytes[0])
    }

    pub fn short(&mut self) -> Option<u16> {
        self.take(2).map(|bytes| u16::from_be_bytes([bytes[0], bytes[1]]))
    }

    /// Bytes after their number, which has 32 bits.
    fn counted(&mut self) -> Option<&'a [u8]> {
        let count = u32::from_be_bytes(*self.take(4)?.first_chunk()?);
        self.take(count as usize)
    }
}

/// A tag of 0 stands for an index that holds nothing: the first, and the one after a long or a double.
#[derive(Clone, Default)]
struct Constant {
    tag: u8,
    /// A text's are without its length.
    bytes: Vec<u8>,
}

pub struct Method<'a> {
    pub name: &'a [u8],
    pub code: &'a [u8],
}

pub struct ClassFile<'a> {
    header: &'a [u8],
    constants: Vec<Constant>,
    /// All that follows the constants.
    rest: &'a [u8],
}

impl<'a> ClassFile<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let mut reader = Reader::new(bytes);
        let class = Self::read_from(&mut reader);
        class.ok_or_else(|| Diagnostic::invalid("the class is damaged").at(Place::byte(reader.at as u64)))
    }

    fn read_from(reader: &mut Reader<'a>) -> Option<Self> {
        let header = reader.take(HEADER_BYTES).filter(|header| header.starts_with(&MAGIC))?;
        let count = reader.short()?.into();
        let mut constants = vec![Constant::default()];
        while constants.len() < count {
            let tag = reader.byte()?;
            let length = match tag {
                TEXT => reader.short()?.into(),
                7 | 8 | 16 | 19 | 20 => 2,
                15 => 3,
                3 | 4 | 9..=12 | 17 | 18 => 4,
                5 | 6 => 8,
                _ => return None,
            };
            constants.push(Constant { tag, bytes: reader.take(length)?.to_vec() });
            constants.extend(matches!(tag, 5 | 6).then(Constant::default));
        }
        Some(ClassFile { header, constants, rest: &reader.bytes[reader.at..] })
    }

    pub fn write(&self) -> Result<Vec<u8>> {
        let short = |number: usize| {
            let limit = |_| Diagnostic::limit("the class has no room left for the new names");
            u16::try_from(number).map(u16::to_be_bytes).map_err(limit)
        };
        let mut bytes = [self.header, &short(self.constants.len())?].concat();
        for constant in self.constants.iter().filter(|constant| constant.tag != 0) {
            bytes.push(constant.tag);
            if constant.tag == TEXT {
                bytes.extend(short(constant.bytes.len())?);
            }
            bytes.extend(&constant.bytes);
        }
        bytes.extend(self.rest);
        Ok(bytes)
    }

    fn constant(&self, index: u16, tag: u8) -> Option<&[u8]> {
        self.constants.get(usize::from(index)).filter(|constant| constant.tag == tag).map(|found| &found.bytes[..])
    }

    /// The constant's `position`th reference to another.
    fn reference(&self, index: u16, tag: u8, position: usize) -> Option<u16> {
        Reader::new(self.constant(index, tag)?.get(2 * position..)?).short()
    }

    fn class_name(&self, index: u16) -> Option<&[u8]> {
        self.constant(self.reference(index, CLASS, 0)?, TEXT)
    }

    pub fn integer(&self, index: u16) -> Option<i32> {
        self.constant(index, INTEGER)?.first_chunk().copied().map(i32::from_be_bytes)
    }

    /// Names, descriptors and the program's strings.
    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.constants.iter().filter(|constant| constant.tag == TEXT).map(|constant| &constant.bytes[..])
    }

    pub fn change_texts(&mut self, change: impl Fn(&[u8]) -> Vec<u8>) {
        for constant in self.constants.iter_mut().filter(|constant| constant.tag == TEXT) {
            constant.bytes = change(&constant.bytes);
        }
    }

    /// The classes that its code or its declaration uses, with slashes in their names.
    pub fn classes(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.constants.len()).filter_map(|index| self.class_name(index as u16))
    }

    /// Sends calls to other methods of the same class and type. `rename` gets the names of the class and the method.
    pub fn redirect_calls(&mut self, rename: impl Fn(&[u8], &[u8]) -> Option<Vec<u8>>) {
        for index in 0..self.constants.len() as u16 {
            let redirected = || {
                let class = self.class_name(self.reference(index, METHOD, 0)?)?;
                let name_and_type = self.reference(index, METHOD, 1)?;
                let name = self.constant(self.reference(name_and_type, NAME_AND_TYPE, 0)?, TEXT)?;
                Some((rename(class, name)?, self.reference(name_and_type, NAME_AND_TYPE, 1)?))
            };
            // Others may share the old constants, so new ones are added.
            let Some((name, descriptor)) = redirected() else { continue };
            let name = self.add(TEXT, name);
            let name_and_type = self.add(NAME_AND_TYPE, [name, descriptor.to_be_bytes()].concat());
            self.constants[usize::from(index)].bytes[2..].copy_from_slice(&name_and_type);
        }
    }

    /// Gives the index. If that overflows, `write` fails.
    fn add(&mut self, tag: u8, bytes: Vec<u8>) -> [u8; 2] {
        self.constants.push(Constant { tag, bytes });
        ((self.constants.len() - 1) as u16).to_be_bytes()
    }

    /// Those that have code. None if the class is damaged.
    pub fn methods(&self) -> Option<Vec<Method<'_>>> {
        let mut reader = Reader::new(self.rest);
        let _access_and_two_classes = reader.take(6)?;
        let interface_count = reader.short()?;
        reader.take(2 * usize::from(interface_count))?;
        let _fields = self.members(&mut reader)?;
        self.members(&mut reader)
    }

    fn members<'s>(&'s self, reader: &mut Reader<'s>) -> Option<Vec<Method<'s>>> {
        let mut methods = Vec::new();
        for _ in 0..reader.short()? {
            let _access = reader.short()?;
            let name = self.constant(reader.short()?, TEXT)?;
            let _descriptor = reader.short()?;
            for _ in 0..reader.short()? {
                let attribute = self.constant(reader.short()?, TEXT)?;
                let mut contents = Reader::new(reader.counted()?);
                if attribute == b"Code" {
                    let _stack_and_locals = contents.take(4)?;
                    methods.push(Method { name, code: contents.counted()? });
                }
            }
        }
        Some(methods)
    }
}
