//! What each name means at the present point of the source.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::token::Symbol;
use crate::tree::{Bits, FunctionId, LabelId, VariableId};
use crate::types::{Scalar, Ty};

#[derive(Clone, Copy)]
pub enum Entity {
    Variable(VariableId),
    /// Those that [`Scopes::functions`] lists for the name.
    Functions,
    Typedef(Ty),
    Constant(Scalar, Bits),
    /// Its declaration had an error, so its uses fail without a message.
    Broken,
}

/// With the depth of the scope that gave it.
type Meaning<T> = Option<(T, u32)>;

/// One of C's name spaces. A name has one slot, and what an inner scope hides is put back when that closes.
struct NameSpace<T: Copy> {
    meanings: SecondaryMap<Symbol, Meaning<T>>,
    /// Each name that was bound, what it meant before, and the depth at which it was hidden.
    hidden: Vec<(Symbol, Meaning<T>, u32)>,
}

impl<T: Copy> Default for NameSpace<T> {
    fn default() -> Self {
        NameSpace { meanings: SecondaryMap::new(), hidden: Vec::new() }
    }
}

impl<T: Copy> NameSpace<T> {
    fn get(&self, name: Symbol, from_depth: u32) -> Option<T> {
        self.meanings[name].filter(|&(_, depth)| depth >= from_depth).map(|(meaning, _)| meaning)
    }

    fn bind(&mut self, name: Symbol, meaning: T, depth: u32) {
        self.hidden.push((name, self.meanings[name].replace((meaning, depth)), depth));
    }

    fn close(&mut self, closing: u32) {
        while let Some((name, outer, _)) = self.hidden.pop_if(|(_, _, depth)| *depth == closing) {
            self.meanings[name] = outer;
        }
    }
}

#[derive(Default)]
pub struct Scopes {
    ordinary: NameSpace<Entity>,
    tags: NameSpace<Ty>,
    /// From GNU's `__label__`.
    local_labels: NameSpace<LabelId>,
    /// The language's own declarations are at 0, and the file's at 1.
    depth: u32,
    /// The functions of each name, and the variables that have linkage, in whichever scope they were declared.
    pub functions: FxHashMap<Symbol, SmallVec<[FunctionId; 2]>>,
    pub variables: FxHashMap<Symbol, VariableId>,
}

impl Scopes {
    pub fn open(&mut self) {
        self.depth += 1;
    }

    pub fn close(&mut self) {
        self.ordinary.close(self.depth);
        self.tags.close(self.depth);
        self.local_labels.close(self.depth);
        self.depth -= 1;
    }

    #[inline]
    pub fn get(&self, name: Symbol) -> Option<Entity> {
        self.ordinary.get(name, 0)
    }

    /// Only from the innermost scope.
    pub fn own(&self, name: Symbol) -> Option<Entity> {
        self.ordinary.get(name, self.depth).filter(|entity| !matches!(entity, Entity::Broken))
    }

    pub fn bind(&mut self, name: Symbol, entity: Entity) {
        self.ordinary.bind(name, entity, self.depth);
    }

    pub fn tag(&self, name: Symbol) -> Option<Ty> {
        self.tags.get(name, 0)
    }

    pub fn own_tag(&self, name: Symbol) -> Option<Ty> {
        self.tags.get(name, self.depth)
    }

    pub fn bind_tag(&mut self, name: Symbol, ty: Ty) {
        self.tags.bind(name, ty, self.depth);
    }

    pub fn local_label(&self, name: Symbol) -> Option<LabelId> {
        self.local_labels.get(name, 0)
    }

    pub fn bind_local_label(&mut self, name: Symbol, label: LabelId) {
        self.local_labels.bind(name, label, self.depth);
    }
}
