//! Memory that both the host and the device reach, through which every upload and download goes.

use std::sync::Arc;

use lanewise_base::Result;

use super::arena::{Arena, Span};
use super::gpu::Gpu;
use crate::Buffer;

const SMALLEST_ARENA: u64 = 1 << 20;
const CACHE_LINE: u64 = 64;

#[derive(Default)]
pub struct Staging {
    /// One is free when no span refers to it.
    arenas: Vec<Arc<Arena>>,
    /// What is left of the arena that was used last.
    rest: Option<Span>,
}

/// Some of the host's bytes, and room for them on their way.
#[derive(Clone)]
pub struct Staged {
    pub span: Span,
    host: Buffer,
}

impl Staging {
    pub fn stage(&mut self, gpu: &Gpu, host: &Buffer) -> Result<Staged> {
        let size = (host.len() as u64).next_multiple_of(CACHE_LINE);
        let span = match self.rest.take().filter(|rest| rest.offset + size <= rest.arena.size) {
            Some(rest) => rest,
            None => Span::whole(self.free_arena(gpu, size)?),
        };
        self.rest = Some(span.at(size));
        Ok(Staged { span, host: host.clone() })
    }

    fn free_arena(&mut self, gpu: &Gpu, size: u64) -> Result<Arc<Arena>> {
        let is_free = |arena: &Arc<Arena>| Arc::strong_count(arena) == 1;
        let fitting = self.arenas.iter().filter(|arena| is_free(arena) && arena.size >= size);
        if let Some(arena) = fitting.min_by_key(|arena| arena.size) {
            return Ok(arena.clone());
        }
        // The new one can do all that the free ones could.
        self.arenas.retain(|arena| !is_free(arena));
        let arena = Arc::new(Arena::new(gpu, size.max(SMALLEST_ARENA), true)?);
        self.arenas.push(arena.clone());
        Ok(arena)
    }
}

impl Staged {
    pub fn size(&self) -> u64 {
        self.host.len() as u64
    }

    /// The host's bytes, and the room. The caller has seen to where the newest are, and may hold the lock that says so.
    fn sides(&self) -> (Buffer, Buffer) {
        // SAFETY: the callers drop both before they return.
        (unsafe { self.host.unguarded() }, self.span.arena.part(self.span.offset, self.host.len()))
    }

    pub fn copy_from_host(&self) {
        let (host, room) = self.sides();
        room.copy_from(&host);
    }

    pub fn copy_to_host(&self) {
        let (host, room) = self.sides();
        host.copy_from(&room);
    }
}
