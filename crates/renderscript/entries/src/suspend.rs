//! Lets an entry with one work-item return to the host in the middle, and go on from there when it is run again.
//!
//! A value that is used after such a point is kept in the call block. Needs split pointers, so that those are numbers.

use lanewise_base::Result;
use lanewise_kir::{Align, Block, Builder, Cfg, Dominators, Edge, Function, SecondaryMap, Type, Value, Values};
use lanewise_opt::rewrite;
use lanewise_renderscript::abi::{Call, Request};
use lanewise_rs_library::{CALL_HANDLE, Primitive};

use crate::Frame;
use crate::split::inside;

fn address(b: &mut Builder, offset: usize) -> Value {
    let call = b.i32(CALL_HANDLE);
    let offset = b.i32(offset as i32);
    inside(b, call, offset)
}

fn write(b: &mut Builder, offset: usize, value: Value) {
    let value = if b.ty(value).is_bool() { b.resize(value, Type::I32, false) } else { value };
    let address = address(b, offset);
    b.store(address, value, Align::of(b.ty(value).bytes().into()));
}

fn read(b: &mut Builder, offset: usize, ty: Type) -> Value {
    let address = address(b, offset);
    let stored = if ty.is_bool() { Type::I32 } else { ty };
    let value = b.load(stored, address, Align::of(stored.bytes().into()));
    if ty.is_bool() { b.resize(value, ty, false) } else { value }
}

/// Moves the code of the entry block to a new one, which it gives, and leaves the entry block without an end.
pub fn vacate_entry(func: &mut Function) -> Block {
    let body = func.add_block();
    func.blocks[body].insts = std::mem::take(&mut func.blocks[Function::ENTRY].insts);
    func.blocks[body].terminator = std::mem::take(&mut func.blocks[Function::ENTRY].terminator);
    body
}

pub fn allow_suspension(func: &mut Function, frame: &mut Frame) -> Result<()> {
    let mut resumptions: Vec<(u64, Edge)> = Vec::new();
    rewrite(func, |b, data| {
        if Primitive::of(b.func, data)? != Primitive::Suspend {
            return None;
        }
        let number = resumptions.len() as u64 + 1;
        let next = b.func.add_block();
        resumptions.push((number, next.into()));
        let number = b.constant(Type::I32, number);
        write(b, Call::Request.offset(), data.args[0]);
        write(b, Call::Resume.offset(), number);
        b.ret(&[]);
        b.block = next;
        Some(Values::new())
    });
    if resumptions.is_empty() {
        return Ok(());
    }
    let start = vacate_entry(func);
    let b = &mut Builder::new(func, Function::ENTRY);
    let none = b.i32(Request::None as i32);
    let number = read(b, Call::Resume.offset(), Type::I32);
    write(b, Call::Request.offset(), none);
    b.switch(number, &mut resumptions, &start.into());
    keep_values(func, frame)
}

/// Stores each value that no longer dominates all its uses as it is made, and loads it at those uses.
fn keep_values(func: &mut Function, frame: &mut Frame) -> Result<()> {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let mut homes = SecondaryMap::<Value, Option<Block>>::new();
    for &block in &cfg.order {
        let results: Values = func.insts_in(&[block]).flat_map(|data| data.results()).collect();
        func.blocks[block].params.iter().chain(&results).for_each(|&value| homes[value] = Some(block));
    }
    let is_lost = |value: Value, block| homes[value].is_some_and(|home| !dominators.dominates(home, block));
    let mut cells = SecondaryMap::<Value, Option<u32>>::new();
    for &block in &cfg.order {
        for value in func.uses_in(block).filter(|&value| is_lost(value, block)) {
            if cells[value].is_none() {
                cells[value] = Some(frame.reserve(8, 8)?);
            }
        }
    }
    for &block in &cfg.order {
        let mut lost: Vec<Value> = func.uses_in(block).filter(|&value| is_lost(value, block)).collect();
        lost.sort();
        lost.dedup();
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let mut b = Builder::new(func, block);
        let cell = |value: Value| cells[value].map(|offset| offset as usize);
        let reload = |&value: &Value| {
            let ty = b.ty(value);
            read(&mut b, cell(value).expect("it is kept"), ty)
        };
        let loaded: Vec<Value> = lost.iter().map(reload).collect();
        let keep = |b: &mut Builder, made: Values| {
            for value in made {
                if let Some(offset) = cell(value) {
                    write(b, offset, value);
                }
            }
        };
        let params = Values::from_slice(&b.func.blocks[block].params);
        keep(&mut b, params);
        for inst in insts {
            b.func.blocks[block].insts.push(inst);
            let results = b.func.insts[inst].results().collect();
            keep(&mut b, results);
        }
        func.map_uses_in(block, |value| lost.binary_search(&value).map_or(value, |index| loaded[index]));
    }
    Ok(())
}
